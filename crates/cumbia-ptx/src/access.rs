//! Checked loads, stores and atomics.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::fault::{FaultKind, LaneFault};
use crate::grid::Block;
use crate::instruction::{Lanes, lanes};
use crate::memory::{Allocation, LOCAL_WINDOW, Memory, MemoryKind, PARAMETER_WINDOW, SHARED_WINDOW, WINDOW_SIZE};

/// The local memory of a warp: one stack for each lane, `stride` bytes apart.
#[derive(Default)]
pub(crate) struct Stacks {
    words: Vec<u128>,
    stride: u64,
}

impl Stacks {
    pub(crate) fn reserve(&mut self, size: u64) {
        if size <= self.stride {
            return;
        }
        let stride = size.max(2 * self.stride).next_multiple_of(16);
        let (old, new) = (self.stride as usize / 16, stride as usize / 16);
        let mut words = vec![0; 32 * new];
        for lane in 0..32 {
            words[lane * new..][..old].copy_from_slice(&self.words[lane * old..][..old]);
        }
        *self = Stacks { words, stride };
    }

    pub(crate) fn bytes(&mut self, lane: usize) -> &mut [u8] {
        let length = self.stride as usize / 16;
        // SAFETY: Any integer can be viewed as bytes.
        unsafe { self.words[lane * length..][..length].align_to_mut().1 }
    }
}

/// A range of generic addresses, and where it is in this process.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub(crate) start: u64,
    pub(crate) size: u64,
    pub(crate) host: u64,
    pub(crate) lane_stride: u64,
    pub(crate) is_writable: bool,
    pub(crate) name: &'static str,
}

impl Region {
    pub(crate) fn new(start: u64, size: u64, host: u64, name: &'static str) -> Region {
        Region { start, size, host, lane_stride: 0, is_writable: true, name }
    }

    fn of(allocation: &Allocation) -> Region {
        let region = Region::new(allocation.address, allocation.size, allocation.host, "allocation");
        match allocation.kind {
            MemoryKind::Constant => Region { is_writable: false, name: "constant variable", ..region },
            MemoryKind::Variable => Region { name: "device variable", ..region },
            _ => region,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// All the memory that the lanes of one call can reach.
pub(crate) struct View<'a> {
    block: &'a Block<'a>,
    local: Region,
}

impl<'a> View<'a> {
    pub(crate) fn new(block: &'a Block<'a>, stacks: &mut Stacks, stack_top: u64) -> View<'a> {
        let local = Region::new(LOCAL_WINDOW, stack_top, stacks.words.as_mut_ptr() as u64, "stack");
        View { block, local: Region { lane_stride: stacks.stride, ..local } }
    }

    /// The region that holds `address`, or that it has most likely run off the end of.
    fn region(&self, address: u64) -> Option<Region> {
        let memory = self.block.memory;
        match address & !(WINDOW_SIZE - 1) {
            LOCAL_WINDOW => Some(self.local),
            PARAMETER_WINDOW => Some(self.block.parameters),
            SHARED_WINDOW => self.block.shared.iter().rfind(|region| region.start <= address).copied(),
            _ => {
                memory.table.nearest(address).map(Region::of).or_else(|| memory.heap().nearest(address).map(Region::of))
            }
        }
    }

    /// Turns the generic addresses of the lanes in `mask` into host addresses. `size` is a power of two.
    #[inline(always)]
    pub(crate) fn resolve(
        &self,
        addresses: &mut Lanes,
        mask: u32,
        size: u64,
        direction: Direction,
    ) -> Result<(), LaneFault> {
        let usable = |address| {
            self.region(address)
                .filter(|region| region.size >= size && (region.is_writable || direction == Direction::Read))
        };
        let is_bad = |region: &Region, address: u64| {
            (address.wrapping_sub(region.start) > region.size - size) | (address & (size - 1) != 0)
        };
        let translate = |region: &Region, address: u64, lane: usize| {
            address.wrapping_sub(region.start).wrapping_add(region.host + lane as u64 * region.lane_stride)
        };
        let mut region = usable(addresses[mask.trailing_zeros() as usize % 32]);
        if let Some(region) = &region
            && mask == u32::MAX
            && !addresses.iter().fold(false, |any, &address| any | is_bad(region, address))
        {
            *addresses = std::array::from_fn(|lane| translate(region, addresses[lane], lane));
            return Ok(());
        }
        for lane in lanes(mask) {
            let address = addresses[lane];
            if region.as_ref().is_none_or(|region| is_bad(region, address)) {
                region = usable(address).filter(|region| !is_bad(region, address));
            }
            let Some(region) = &region else { return Err(self.fault(lane, address, size, direction)) };
            addresses[lane] = translate(region, address, lane);
        }
        Ok(())
    }

    pub(crate) fn read(&self, lane: usize, address: u64, size: u64) -> Result<u64, LaneFault> {
        let mut addresses = [address; 32];
        self.resolve(&mut addresses, 1 << lane, size, Direction::Read)?;
        // SAFETY: `resolve` checked the address.
        Ok(unsafe { load(addresses[lane], size) })
    }

    #[cold]
    fn fault(&self, lane: usize, address: u64, size: u64, direction: Direction) -> LaneFault {
        let access = format!("{size}-byte {}", if direction == Direction::Read { "read" } else { "write" });
        let Some(region) = self.region(address) else {
            let reason = match address {
                0..4096 => "through a null pointer",
                _ if Memory::is_device_address(address) => "outside every live allocation",
                _ => "through a pointer that is not to device memory",
            };
            return LaneFault::new(
                FaultKind::IllegalAddress,
                lane,
                format!("invalid {access} {reason} ({address:#x})"),
            );
        };
        let offset = address - region.start;
        let (kind, adjective) = match () {
            _ if offset + size > region.size => (FaultKind::IllegalAddress, "out-of-bounds"),
            _ if !address.is_multiple_of(size) => (FaultKind::MisalignedAddress, "misaligned"),
            _ => (FaultKind::IllegalAddress, "forbidden"),
        };
        LaneFault::new(
            kind,
            lane,
            format!("{adjective} {access} at offset {offset} of the {}-byte {}", region.size, region.name),
        )
    }
}

// Blocks on other threads may use the same bytes, so every access is atomic. On x86-64 that costs nothing.
macro_rules! with_cell {
    ($host:expr, $size:expr, |$cell:ident| $body:expr) => {
        match $size {
            1 => with_cell!(AtomicU8, $host, $cell, $body),
            2 => with_cell!(AtomicU16, $host, $cell, $body),
            4 => with_cell!(AtomicU32, $host, $cell, $body),
            _ => with_cell!(AtomicU64, $host, $cell, $body),
        }
    };
    ($atomic:ident, $host:expr, $cell:ident, $body:expr) => {{
        // SAFETY: The caller passes an address from `View::resolve`.
        let $cell = unsafe { $atomic::from_ptr($host as *mut _) };
        $body
    }};
}

#[inline(always)]
pub(crate) unsafe fn load(host: u64, size: u64) -> u64 {
    with_cell!(host, size, |cell| cell.load(Acquire) as _)
}

#[inline(always)]
pub(crate) unsafe fn store(host: u64, size: u64, value: u64) {
    with_cell!(host, size, |cell| cell.store(value as _, Release))
}

/// Returns the old value.
pub(crate) unsafe fn update(host: u64, size: u64, new: impl Fn(u64) -> u64) -> u64 {
    with_cell!(host, size, |cell| cell.update(SeqCst, SeqCst, |old| new(old as _) as _) as _)
}

/// Calls `f` with each lane in `mask` and with `size`, in loops that are specialised for the common cases.
#[inline(always)]
pub(crate) fn for_each_lane(mask: u32, size: u64, mut f: impl FnMut(usize, u64)) {
    match (mask, size) {
        (u32::MAX, 4) => (0..32).for_each(|lane| f(lane, 4)),
        (u32::MAX, 8) => (0..32).for_each(|lane| f(lane, 8)),
        _ => lanes(mask).for_each(|lane| f(lane, size)),
    }
}
