//! Constant bytes and addresses.

use std::sync::Arc;

use cumbia_source::Symbol;

/// The contents of an object. Whatever lies beyond `bytes` is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// Pointers at these offsets replace eight bytes each. Sorted by offset.
    pub relocations: Vec<(u64, Address)>,
}

impl Data {
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Data {
        Data { bytes: bytes.into(), relocations: Vec::new() }
    }

    pub fn is_zero(&self) -> bool {
        self.relocations.is_empty() && self.bytes.iter().all(|&byte| byte == 0)
    }

    /// Merges `bytes` into what is there with a bitwise or, which lets bit-fields share a byte.
    pub fn write(&mut self, offset: u64, bytes: &[u8]) {
        let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return };
        let start = offset as usize;
        if self.bytes.len() <= start + last {
            self.bytes.resize(start + last + 1, 0);
        }
        for (target, byte) in self.bytes[start..].iter_mut().zip(bytes) {
            *target |= byte;
        }
    }

    /// Puts a pointer at `offset`, replacing any that is there.
    pub fn write_address(&mut self, offset: u64, address: Address) {
        match self.relocations.binary_search_by_key(&offset, |relocation| relocation.0) {
            Ok(index) => self.relocations[index].1 = address,
            Err(index) => self.relocations.insert(index, (offset, address)),
        }
    }
}

/// An address that is known at link time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub offset: i64,
}

impl Address {
    pub fn symbol(name: Symbol) -> Address {
        Address { base: Base::Symbol(name), offset: 0 }
    }

    pub fn literal(data: Data, size: u64, align: u64) -> Address {
        Address { base: Base::Literal(Arc::new(Literal { data, size, align })), offset: 0 }
    }

    /// The address of `text` followed by a zero byte.
    pub fn c_string(text: &[u8]) -> Address {
        Address::literal(Data::from_bytes(text), text.len() as u64 + 1, 1)
    }

    pub fn plus(self, offset: i64) -> Address {
        Address { base: self.base, offset: self.offset.wrapping_add(offset) }
    }

    /// Calls `visit` with each symbol that this address, or a literal behind it, mentions.
    pub fn visit_symbols(&self, visit: &mut impl FnMut(Symbol)) {
        match &self.base {
            Base::Symbol(name) => visit(*name),
            Base::Literal(literal) => {
                for (_, address) in &literal.data.relocations {
                    address.visit_symbols(visit);
                }
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Symbol(Symbol),
    Literal(Arc<Literal>),
}

/// A nameless read-only object, which may share its address with an equal one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    pub data: Data,
    pub size: u64,
    pub align: u64,
}
