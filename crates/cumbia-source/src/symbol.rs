//! The process-wide interner of byte strings.
//!
//! Reading a symbol's text and finding one that exists take no lock. Nothing is ever freed. Ids depend on
//! thread timing, so symbols have no order and must never decide the order of output.

use std::fmt;
use std::hash::Hasher;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Mutex, PoisonError};

use crate::token::PREDEFINED;

/// An interned byte string.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub(crate) const fn predefined(index: u32) -> Symbol {
        Symbol(index)
    }

    #[inline]
    pub fn intern(text: &str) -> Symbol {
        Symbol::intern_bytes(text.as_bytes())
    }

    #[inline]
    pub fn intern_bytes(bytes: &[u8]) -> Symbol {
        let hash = hash(bytes);
        // SAFETY: a published table is leaked, so the pointer is null or valid for ever.
        if let Some(table) = unsafe { TABLE.load(Acquire).as_ref() }
            && let Some(symbol) = table.find(hash, bytes)
        {
            return symbol;
        }
        insert(hash, bytes)
    }

    /// The text, with U+FFFD in place of bytes that are not UTF-8.
    #[inline]
    pub fn as_str(self) -> &'static str {
        let entry = self.entry();
        let (offset, length) = match entry.lossy_length {
            0 => (0, entry.length),
            lossy_length => (entry.length, lossy_length),
        };
        // SAFETY: `Writer::store` checked the bytes, and put a valid copy after them if they are not UTF-8.
        unsafe {
            std::str::from_utf8_unchecked(std::slice::from_raw_parts(entry.start.add(offset as usize), length as usize))
        }
    }

    #[inline]
    pub fn as_bytes(self) -> &'static [u8] {
        let entry = self.entry();
        // SAFETY: an entry points at leaked bytes of this length.
        unsafe { std::slice::from_raw_parts(entry.start, entry.length as usize) }
    }

    /// A small number that is unique to this symbol, for tables kept as arrays.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    fn entry(self) -> Entry {
        if let Some(text) = PREDEFINED.get(self.index()) {
            return Entry { start: text.as_ptr(), length: text.len() as u32, lossy_length: 0 };
        }
        let chunk = CHUNKS[self.index() / CHUNK_LENGTH].load(Acquire);
        // SAFETY: a symbol exists only after its entry was written, and entries never change or move.
        unsafe { *chunk.add(self.index() % CHUNK_LENGTH) }
    }
}

impl Default for Symbol {
    fn default() -> Symbol {
        crate::sym::EMPTY
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

const CHUNK_LENGTH: usize = 1 << 16;
const ARENA_BLOCK: usize = 1 << 18;

static CHUNKS: [AtomicPtr<Entry>; 1 << 16] = [const { AtomicPtr::new(std::ptr::null_mut()) }; 1 << 16];
static TABLE: AtomicPtr<Table> = AtomicPtr::new(std::ptr::null_mut());
static WRITER: Mutex<Writer> = Mutex::new(Writer { count: PREDEFINED.len(), arena: &mut [], table: None });

#[derive(Clone, Copy)]
struct Entry {
    start: *const u8,
    length: u32,
    /// The length of the UTF-8 copy that follows the bytes, or 0 if they are UTF-8 themselves.
    lossy_length: u32,
}

/// An open-addressed table, at most half full. A slot holds a non-zero hash above a symbol's id, or 0.
struct Table(Box<[AtomicU64]>);

impl Table {
    fn with_slots(count: usize) -> Table {
        Table((0..count).map(|_| AtomicU64::new(0)).collect())
    }

    #[inline]
    fn find(&self, hash: u32, bytes: &[u8]) -> Option<Symbol> {
        let mask = self.0.len() - 1;
        let mut index = hash as usize & mask;
        loop {
            let slot = self.0[index].load(Acquire);
            if slot == 0 {
                return None;
            }
            if (slot >> 32) as u32 == hash && Symbol(slot as u32).as_bytes() == bytes {
                return Some(Symbol(slot as u32));
            }
            index = (index + 1) & mask;
        }
    }

    fn add(&self, hash: u32, id: u32) {
        let mask = self.0.len() - 1;
        let mut index = hash as usize & mask;
        while self.0[index].load(Relaxed) != 0 {
            index = (index + 1) & mask;
        }
        self.0[index].store(u64::from(hash) << 32 | u64::from(id), Release);
    }
}

struct Writer {
    count: usize,
    arena: &'static mut [u8],
    table: Option<&'static Table>,
}

impl Writer {
    fn table_with_room(&mut self) -> &'static Table {
        let table = match self.table {
            Some(table) if self.count * 2 < table.0.len() => return table,
            Some(full) => {
                let table = Table::with_slots(full.0.len() * 4);
                for slot in full.0.iter().map(|slot| slot.load(Relaxed)).filter(|&slot| slot != 0) {
                    table.add((slot >> 32) as u32, slot as u32);
                }
                table
            }
            None => {
                let table = Table::with_slots(1 << 16);
                for (id, text) in PREDEFINED.iter().enumerate() {
                    table.add(hash(text.as_bytes()), id as u32);
                }
                table
            }
        };
        // The old table is leaked because readers may still be probing it.
        let table: &'static Table = Box::leak(Box::new(table));
        TABLE.store(std::ptr::from_ref(table).cast_mut(), Release);
        self.table = Some(table);
        table
    }

    fn store(&mut self, bytes: &[u8]) -> Entry {
        let lossy = if bytes.is_ascii() { None } else { Some(String::from_utf8_lossy(bytes)) };
        let lossy = lossy.as_deref().map(str::as_bytes).filter(|&lossy| lossy != bytes).unwrap_or_default();
        let size = bytes.len() + lossy.len();
        if self.arena.len() < size {
            self.arena = vec![0; size.max(ARENA_BLOCK)].leak();
        }
        let (stored, rest) = std::mem::take(&mut self.arena).split_at_mut(size);
        self.arena = rest;
        stored[..bytes.len()].copy_from_slice(bytes);
        stored[bytes.len()..].copy_from_slice(lossy);
        Entry { start: stored.as_ptr(), length: bytes.len() as u32, lossy_length: lossy.len() as u32 }
    }
}

#[cold]
fn insert(hash: u32, bytes: &[u8]) -> Symbol {
    let mut writer = WRITER.lock().unwrap_or_else(PoisonError::into_inner);
    let table = writer.table_with_room();
    if let Some(symbol) = table.find(hash, bytes) {
        return symbol;
    }
    let id = writer.count;
    writer.count += 1;
    let entry = writer.store(bytes);
    let chunk = &CHUNKS[id / CHUNK_LENGTH];
    if chunk.load(Relaxed).is_null() {
        chunk.store(Box::leak(Box::<[Entry]>::new_uninit_slice(CHUNK_LENGTH)).as_mut_ptr().cast(), Release);
    }
    // SAFETY: the slot lies inside the chunk, and no reader knows this id yet.
    unsafe { chunk.load(Relaxed).add(id % CHUNK_LENGTH).write(entry) };
    table.add(hash, id as u32);
    Symbol(id as u32)
}

#[inline]
fn hash(bytes: &[u8]) -> u32 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(bytes);
    hasher.finish() as u32 | 1 << 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_agree_while_the_table_grows() {
        let intern_all = || (0..100_000).map(|n| Symbol::intern(&format!("name{n}"))).collect::<Vec<_>>();
        let other = std::thread::spawn(intern_all);
        let symbols = intern_all();
        assert_eq!(symbols, other.join().unwrap());
        assert_eq!(symbols[77_777].as_str(), "name77777");
    }

    #[test]
    fn predefined_symbols_are_found_by_their_text() {
        for (index, text) in PREDEFINED.iter().enumerate() {
            assert_eq!(Symbol::intern(text).index(), index, "{text}");
        }
    }

    #[test]
    fn bytes_need_not_be_utf8() {
        let symbol = Symbol::intern_bytes(b"caf\xe9");
        assert_eq!(symbol.as_bytes(), b"caf\xe9");
        assert_eq!(symbol.as_str(), "caf\u{fffd}");
    }
}
