//! Allocating and freeing memory, and asking about pointers and symbols.

use cumbia_ptx::{MemoryKind, Slot};

use crate::device::TOTAL_MEMORY;
use crate::error::{Error, Result, put, require};
use crate::runtime::{self, Guard};

const PITCH_ALIGNMENT: u64 = 512;

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct PitchedPointer {
    pub(crate) address: u64,
    pub(crate) pitch: u64,
    pub(crate) width: u64,
    pub(crate) height: u64,
}

/// `cudaExtent` and `cudaPos`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Extent(pub(crate) [u64; 3]);

/// `cudaPointerAttributes`.
#[repr(C)]
struct PointerAttributes {
    kind: u32,
    device: i32,
    device_pointer: u64,
    host_pointer: u64,
}

fn allocate(size: u64, kind: MemoryKind) -> Result<u64> {
    let memory = &mut runtime::usable()?.memory;
    require(size <= TOTAL_MEMORY.saturating_sub(memory.used()), Error::OUT_OF_MEMORY)?;
    if size == 0 { Ok(0) } else { memory.allocate(size, kind).ok_or(Error::OUT_OF_MEMORY) }
}

fn allocate_pitched(Extent([width, height, depth]): Extent) -> Result<PitchedPointer> {
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OUT_OF_MEMORY)?;
    let address = allocate(pitch.saturating_mul(height).saturating_mul(depth), MemoryKind::Device)?;
    Ok(PitchedPointer { address, pitch, width, height })
}

fn free(mut runtime: Guard, address: u64, kinds: &[MemoryKind]) -> Result {
    let is_right_kind = runtime.memory.find(address).is_some_and(|allocation| kinds.contains(&allocation.kind));
    require(address == 0 || (is_right_kind && runtime.memory.free(address)), Error::INVALID_VALUE)
}

fn kind_at(address: u64) -> Result<Option<MemoryKind>> {
    Ok(runtime::usable()?.memory.find(address).map(|allocation| allocation.kind))
}

pub(crate) fn symbol(host: usize) -> Result<Slot> {
    let runtime = &mut *runtime::usable()?;
    runtime.registry.variable(&mut runtime.memory, host)
}

api! {
    fn cudaMalloc(result: Option<&mut u64>, size: u64) {
        put(result, allocate(size, MemoryKind::Device)?)
    }
    fn cudaMallocAsync[cudaMallocAsync_ptsz](result: Option<&mut u64>, size: u64, stream: usize) {
        runtime::usable()?.streams.check(stream)?;
        put(result, allocate(size, MemoryKind::Device)?)
    }
    fn cudaMallocManaged(result: Option<&mut u64>, size: u64) {
        put(result, allocate(size, MemoryKind::Managed)?)
    }
    fn cudaMallocHost[cudaHostAlloc](result: Option<&mut u64>, size: u64) {
        put(result, allocate(size, MemoryKind::Pinned)?)
    }
    fn cudaMallocPitch(result: Option<&mut u64>, pitch: Option<&mut u64>, width: u64, height: u64) {
        let pointer = allocate_pitched(Extent([width, height, 1]))?;
        put(result, pointer.address).and(put(pitch, pointer.pitch))
    }
    fn cudaMalloc3D(result: Option<&mut PitchedPointer>, extent: Extent) {
        put(result, allocate_pitched(extent)?)
    }
    fn cudaFree(address: u64) {
        free(runtime::synchronized()?, address, &[MemoryKind::Device, MemoryKind::Managed])
    }
    fn cudaFreeAsync[cudaFreeAsync_ptsz](address: u64, stream: usize) {
        runtime::usable()?.streams.check(stream)?;
        free(runtime::usable()?, address, &[MemoryKind::Device])
    }
    fn cudaFreeHost(address: u64) {
        free(runtime::synchronized()?, address, &[MemoryKind::Pinned])
    }
    fn cudaHostRegister(address: u64, size: u64) {
        require(address != 0 && size != 0, Error::INVALID_VALUE)?;
        require(runtime::usable()?.memory.register(address, size), Error::ALREADY_REGISTERED)
    }
    fn cudaHostUnregister(address: u64) {
        free(runtime::usable()?, address, &[MemoryKind::Registered]).or(Err(Error::NOT_REGISTERED))
    }
    fn cudaHostGetDevicePointer(result: Option<&mut u64>, address: u64) {
        require(matches!(kind_at(address)?, Some(MemoryKind::Pinned | MemoryKind::Registered)), Error::INVALID_VALUE)?;
        put(result, address)
    }
    fn cudaMemGetInfo(free: Option<&mut u64>, total: Option<&mut u64>) {
        put(free, TOTAL_MEMORY.saturating_sub(runtime::usable()?.memory.used())).and(put(total, TOTAL_MEMORY))
    }
    fn cudaPointerGetAttributes(result: Option<&mut PointerAttributes>, address: u64) {
        let (kind, device, device_pointer, host_pointer) = match kind_at(address)? {
            None => (0, -2, 0, address),
            Some(MemoryKind::Pinned | MemoryKind::Registered) => (1, 0, address, address),
            Some(MemoryKind::Managed) => (3, 0, address, address),
            Some(_) => (2, 0, address, 0),
        };
        put(result, PointerAttributes { kind, device, device_pointer, host_pointer })
    }
    // Managed memory never moves, so hints about where it should be have nothing to do.
    fn cudaMemPrefetchAsync[cudaMemPrefetchAsync_ptsz](address: u64) {
        require(kind_at(address)? == Some(MemoryKind::Managed), Error::INVALID_VALUE)
    }
    fn cudaMemAdvise(address: u64) {
        require(kind_at(address)? == Some(MemoryKind::Managed), Error::INVALID_VALUE)
    }
    fn cudaStreamAttachMemAsync[cudaStreamAttachMemAsync_ptsz](stream: usize) {
        runtime::usable()?.streams.check(stream)
    }
    fn cudaGetSymbolAddress(result: Option<&mut u64>, host: usize) {
        put(result, symbol(host)?.offset)
    }
    fn cudaGetSymbolSize(result: Option<&mut u64>, host: usize) {
        put(result, symbol(host)?.size)
    }
}
