//! The address space that kernels see.
//!
//! Device memory has addresses that are not mapped in the host process. They are never reused and lie far apart, so
//! a stray or stale pointer hits nothing. Memory that both sides can reach has its host address.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

pub(crate) const WINDOW_SIZE: u64 = 1 << 32;
pub(crate) const SHARED_WINDOW: u64 = 0x1000_0000_0000;
pub(crate) const LOCAL_WINDOW: u64 = 0x1100_0000_0000;
pub(crate) const PARAMETER_WINDOW: u64 = 0x1200_0000_0000;
pub(crate) const FUNCTION_WINDOW: u64 = 0x1300_0000_0000;
const HEAP_START: u64 = 0x1800_0000_0000;
const DEVICE_START: u64 = 0x2000_0000_0000;
const GAP: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    /// A module's `.global` variable.
    Variable,
    Constant,
    Managed,
    Pinned,
    /// Host memory that the program owns.
    Registered,
}

#[derive(Debug)]
pub struct Allocation {
    pub address: u64,
    pub size: u64,
    pub kind: MemoryKind,
    /// Where the bytes are in this process.
    pub host: u64,
    owned: Option<(u64, Layout)>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some((block, layout)) = self.owned {
            // SAFETY: `Table::allocate` obtained the block with this layout.
            unsafe { alloc::dealloc(block as *mut u8, layout) }
        }
    }
}

pub(crate) struct Table {
    allocations: BTreeMap<u64, Allocation>,
    next_address: u64,
    pub(crate) used: u64,
}

impl Table {
    fn new(next_address: u64) -> Table {
        Table { allocations: BTreeMap::new(), next_address, used: 0 }
    }

    pub(crate) fn allocate(&mut self, size: u64, kind: MemoryKind) -> Option<u64> {
        // Aligning by hand lets the system allocator hand out untouched zero pages.
        let layout = Layout::from_size_align(size.checked_add(512)? as usize, 16).ok()?;
        // SAFETY: The layout is not empty.
        let block = unsafe { alloc::alloc_zeroed(layout) } as u64;
        if block == 0 {
            return None;
        }
        let host = block.next_multiple_of(256);
        let address = if matches!(kind, MemoryKind::Managed | MemoryKind::Pinned) { host } else { self.next_address };
        self.next_address += size.next_multiple_of(GAP) + GAP;
        self.insert(Allocation { address, size, kind, host, owned: Some((block, layout)) });
        Some(address)
    }

    fn insert(&mut self, allocation: Allocation) {
        self.used += allocation.size;
        self.allocations.insert(allocation.address, allocation);
    }

    pub(crate) fn free(&mut self, address: u64) -> bool {
        self.allocations.remove(&address).map(|allocation| self.used -= allocation.size).is_some()
    }

    /// The allocation that holds `address`, or that it has most likely run off the end of.
    pub(crate) fn nearest(&self, address: u64) -> Option<&Allocation> {
        let allocation = self.allocations.range(..=address).next_back()?.1;
        (address - allocation.address < allocation.size + GAP / 2).then_some(allocation)
    }
}

pub struct Memory {
    pub(crate) table: Table,
    heap: Mutex<Table>,
    /// How many bytes kernels may take with `malloc`.
    pub heap_limit: u64,
}

impl Default for Memory {
    fn default() -> Memory {
        Memory { table: Table::new(DEVICE_START), heap: Mutex::new(Table::new(HEAP_START)), heap_limit: 8 << 20 }
    }
}

impl Memory {
    /// Whether `address` lies in the range that only kernels can use.
    pub fn is_device_address(address: u64) -> bool {
        (SHARED_WINDOW..2 * DEVICE_START).contains(&address)
    }

    pub fn allocate(&mut self, size: u64, kind: MemoryKind) -> Option<u64> {
        self.table.allocate(size, kind)
    }

    /// Lets kernels reach a range of host memory, unless it overlaps one that they already reach.
    ///
    /// # Safety
    /// The range must stay valid for reads and writes until it is freed.
    pub unsafe fn register(&mut self, address: u64, size: u64) -> bool {
        let last = self.table.allocations.range(..address.saturating_add(size)).next_back();
        let is_free = last.is_none_or(|(start, last)| start + last.size <= address);
        if is_free {
            self.table.insert(Allocation { address, size, kind: MemoryKind::Registered, host: address, owned: None });
        }
        is_free
    }

    pub fn free(&mut self, address: u64) -> bool {
        self.table.free(address)
    }

    pub fn find(&self, address: u64) -> Option<&Allocation> {
        self.table.nearest(address).filter(|allocation| address - allocation.address < allocation.size)
    }

    /// Where a range that lies within one allocation is in this process.
    pub fn translate(&self, address: u64, size: u64) -> Option<*mut u8> {
        let allocation = self.find(address)?;
        let offset = address - allocation.address;
        (size <= allocation.size - offset).then_some((allocation.host + offset) as *mut u8)
    }

    pub fn used(&self) -> u64 {
        self.table.used
    }

    pub(crate) fn heap(&self) -> MutexGuard<'_, Table> {
        self.heap.lock().unwrap_or_else(|poison| poison.into_inner())
    }
}
