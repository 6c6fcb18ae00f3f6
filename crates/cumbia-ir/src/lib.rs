//! A small typed IR that refers to symbols by name.
//!
//! This is the last form of a program that cumbia makes before LLVM's, and the key of every cache after it. A
//! [`Definition`] is plain data with no positions, and carries a [`Declaration`] of each symbol that it mentions, so
//! any set of definitions makes a module.
//!
//! Memory is untyped: objects have a size and an alignment, and addresses are computed in bytes. The address of a
//! symbol is always a generic pointer, whatever [`AddressSpace`] it lives in.
//!
//! `Hash` covers the ids of interned symbols, which differ between processes. A key that outlives the process should
//! be made from the `Display` form, which spells out everything.

mod builder;
mod code;
mod data;
mod print;
mod resumable;

use std::sync::Arc;

use cumbia_source::Symbol;
use rustc_hash::FxHashSet;

pub use crate::builder::Builder;
pub use crate::code::*;
pub use crate::data::{Address, Base, Data, Literal};
pub use crate::resumable::Frame;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Function(Function),
    Global(Global),
}

impl Definition {
    pub fn name(&self) -> Symbol {
        self.header().name
    }

    pub fn header(&self) -> &Header {
        match self {
            Definition::Function(function) => &function.header,
            Definition::Global(global) => &global.header,
        }
    }

    /// The symbols that this definition mentions, in order of first use.
    pub fn references(&self) -> &[Declaration] {
        &self.header().references
    }

    /// Sets the references to the declarations of the symbols that the code or the initializer mentions.
    pub fn declare_references(&mut self, mut declaration_of: impl FnMut(Symbol) -> Declaration) {
        let mut seen = FxHashSet::default();
        let mut references = Vec::new();
        let mut visit = |name| references.extend(seen.insert(name).then(|| declaration_of(name)));
        let header = match self {
            Definition::Function(function) => {
                for instruction in &function.code.instructions {
                    if let Operation::Address(address) = &instruction.operation {
                        address.visit_symbols(&mut visit);
                    }
                }
                &mut function.header
            }
            Definition::Global(global) => {
                for (_, address) in global.initializer.iter().flat_map(|data| &data.relocations) {
                    address.visit_symbols(&mut visit);
                }
                &mut global.header
            }
        };
        header.references = references;
    }

    /// Whether this is a function that need not exist once every call to it has been inlined.
    pub fn is_discardable(&self) -> bool {
        matches!(self, Definition::Function(function)
            if matches!(function.header.linkage, Linkage::Internal | Linkage::LinkOnce)
                && !function.header.is_retained
                && function.inlining != Inlining::Never
                && function.constructor.or(function.destructor).is_none())
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self, Definition::Function(function) if function.kernel.is_some())
    }
}

/// How a symbol is spelled in PTX, whose identifiers hold only ASCII letters, digits, `_` and `$`.
pub fn ptx_name(name: Symbol) -> Symbol {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    if name.as_bytes().iter().all(is_allowed) {
        return name;
    }
    let spell = |byte: &u8| if is_allowed(byte) { char::from(*byte).to_string() } else { format!("${byte:02x}") };
    Symbol::intern(&name.as_bytes().iter().map(spell).collect::<String>())
}

/// What functions and variables have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    pub name: Symbol,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub section: Option<Symbol>,
    /// Survives optimisation even when nothing refers to it. On a GPU it also stays visible to the loader.
    pub is_retained: bool,
    pub references: Vec<Declaration>,
}

impl Header {
    pub fn new(name: Symbol, linkage: Linkage) -> Header {
        let visibility = Visibility::Default;
        Header { name, linkage, visibility, section: None, is_retained: false, references: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linkage {
    External,
    Internal,
    /// Defined alike in every unit that uses it.
    LinkOnce,
    /// As `LinkOnce`, but other units may rely on this one's definition.
    WeakOdr,
    /// May be replaced by a different definition. On a declaration: may be missing.
    Weak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Visibility {
    #[default]
    Default,
    Protected,
    Hidden,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declaration {
    pub name: Symbol,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub kind: DeclarationKind,
}

impl Declaration {
    pub fn function(name: Symbol, signature: Arc<Signature>) -> Declaration {
        Declaration::external(name, DeclarationKind::Function(signature))
    }

    pub fn variable(name: Symbol, storage: Storage) -> Declaration {
        Declaration::external(name, DeclarationKind::Variable(storage))
    }

    fn external(name: Symbol, kind: DeclarationKind) -> Declaration {
        Declaration { name, linkage: Linkage::External, visibility: Visibility::Default, kind }
    }

    pub fn with_linkage(self, linkage: Linkage) -> Declaration {
        Declaration { linkage, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DeclarationKind {
    Function(Arc<Signature>),
    Variable(Storage),
}

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Storage {
    pub size: u64,
    pub align: u64,
    pub space: AddressSpace,
    pub is_read_only: bool,
    pub is_thread_local: bool,
}

impl Storage {
    pub fn new(size: u64, align: u64) -> Storage {
        Storage { size, align, space: AddressSpace::Generic, is_read_only: false, is_thread_local: false }
    }

    pub fn read_only(self) -> Storage {
        Storage { is_read_only: true, ..self }
    }
}

/// The discriminants are NVPTX's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    Generic = 0,
    Global = 1,
    Shared = 3,
    Constant = 4,
    Local = 5,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    pub header: Header,
    pub storage: Storage,
    /// `None` leaves the contents undefined, as shared memory requires.
    pub initializer: Option<Data>,
    pub is_managed: bool,
}

impl Global {
    pub fn new(header: Header, storage: Storage, data: Data) -> Global {
        Global { header, storage, initializer: Some(data), is_managed: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub header: Header,
    pub signature: Arc<Signature>,
    pub inlining: Inlining,
    pub kernel: Option<Kernel>,
    /// Runs at start-up with this priority; lower runs first, and [`DEFAULT_PRIORITY`] last.
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    pub code: Code,
}

impl Function {
    pub fn new(header: Header, signature: Arc<Signature>, code: Code) -> Function {
        let inlining = Inlining::Default;
        Function { header, signature, inlining, kernel: None, constructor: None, destructor: None, code }
    }
}

pub const DEFAULT_PRIORITY: u16 = u16::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Inlining {
    #[default]
    Default,
    Hint,
    Always,
    Never,
}

/// The limits that a kernel is compiled under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub max_threads: Option<u32>,
    pub min_blocks: Option<u32>,
    pub max_cluster_blocks: Option<u32>,
    pub max_registers: Option<u32>,
    pub cluster_dimensions: Option<[u32; 3]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Parameter,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    pub may_unwind: bool,
    pub may_return: bool,
    pub returns_twice: bool,
}

impl Signature {
    /// The signature of a C function that takes and returns plain scalars, and does not throw.
    pub fn new(result: Type, parameters: impl IntoIterator<Item = Type>) -> Signature {
        Signature {
            result: result.into(),
            parameters: parameters.into_iter().map(Parameter::from).collect(),
            is_variadic: false,
            may_unwind: false,
            may_return: true,
            returns_twice: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub ty: Type,
    pub passing: Passing,
}

impl From<Type> for Parameter {
    fn from(ty: Type) -> Parameter {
        Parameter { ty, passing: Passing::Plain }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    Plain,
    SignExtend,
    ZeroExtend,
    /// A pointer through which alone its target is accessed.
    NoAlias,
    /// A pointer to an object that the call copies.
    ByValue {
        size: u64,
        align: u64,
    },
    /// As `ByValue`, for a kernel that promises not to write to the copy.
    GridConstant {
        size: u64,
        align: u64,
    },
    /// A pointer to where the result goes.
    Result {
        size: u64,
        align: u64,
    },
}

impl Passing {
    /// The size and alignment of the object that the call copies, if it does.
    pub fn copied(self) -> Option<(u64, u64)> {
        match self {
            Passing::ByValue { size, align } | Passing::GridConstant { size, align } => Some((size, align)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(u32),
    F16,
    F32,
    F64,
    F80,
    F128,
    Pointer(AddressSpace),
    Vector(Arc<Type>, u32),
    /// Several results of one call.
    Tuple(Arc<[Type]>),
}

impl Type {
    pub const BOOL: Type = Type::Int(1);
    pub const I8: Type = Type::Int(8);
    pub const I16: Type = Type::Int(16);
    pub const I32: Type = Type::Int(32);
    pub const I64: Type = Type::Int(64);
    pub const PTR: Type = Type::Pointer(AddressSpace::Generic);

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        Type::Tuple(elements.into_iter().collect())
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Type::F16 | Type::F32 | Type::F64 | Type::F80 | Type::F128)
    }

    /// The number of significant bits; 0 for `Void` and tuples.
    pub fn bits(&self) -> u32 {
        match self {
            Type::Void | Type::Tuple(_) => 0,
            Type::Int(bits) => *bits,
            Type::F16 => 16,
            Type::F32 => 32,
            Type::F64 | Type::Pointer(_) => 64,
            Type::F80 => 80,
            Type::F128 => 128,
            Type::Vector(element, count) => element.bits() * count,
        }
    }

    /// The size in memory of a scalar or vector, which is also its natural alignment.
    pub fn size(&self) -> u64 {
        u64::from(self.bits().div_ceil(8).next_power_of_two())
    }
}
