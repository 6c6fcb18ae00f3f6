//! Copying and filling memory. Every shape is treated as a box of rows.

use cumbia_ptx::Memory;

use crate::error::{Error, Result, require};
use crate::memory::{Extent, PitchedPointer, symbol};
use crate::{runtime, unsupported};

const HOST_TO_DEVICE: u32 = 1;
const DEVICE_TO_HOST: u32 = 2;
const DEVICE_TO_DEVICE: u32 = 3;
const DEFAULT: u32 = 4;

#[repr(C)]
struct Endpoint {
    array: usize,
    position: Extent,
    pointer: PitchedPointer,
}

/// `cudaMemcpy3DParms`.
#[repr(C)]
struct Parameters {
    source: Endpoint,
    target: Endpoint,
    extent: Extent,
    kind: u32,
}

/// The stream of an asynchronous call, or `None` for a call that waits.
type Stream = Option<usize>;

fn rows(address: u64, pitch: u64, height: u64) -> PitchedPointer {
    PitchedPointer { address, pitch, width: pitch, height }
}

fn offset(pointer: PitchedPointer, [x, y, z]: [u64; 3]) -> u64 {
    z.saturating_mul(pointer.height).saturating_add(y).saturating_mul(pointer.pitch).saturating_add(x)
}

/// The start of each row in this process, once the whole box is known to be in bounds.
fn locate(
    memory: &Memory,
    pointer: PitchedPointer,
    extent: Extent,
    is_device: bool,
) -> Result<impl Iterator<Item = *mut u8>> {
    let Extent([width, height, depth]) = extent;
    require(width <= pointer.pitch, Error::INVALID_PITCH)?;
    let is_tracked = is_device || Memory::is_device_address(pointer.address);
    let start = match memory.translate(pointer.address, offset(pointer, [width, height - 1, depth - 1])) {
        Some(start) => start,
        None if is_tracked || pointer.address == 0 => return Err(Error::INVALID_VALUE),
        None => pointer.address as *mut u8,
    };
    Ok((0..depth).flat_map(move |z| (0..height).map(move |y| start.wrapping_add(offset(pointer, [0, y, z]) as usize))))
}

fn device(stream: Stream) -> Result<runtime::Guard> {
    let Some(stream) = stream else { return runtime::synchronized() };
    let runtime = runtime::usable()?;
    runtime.streams.check(stream).map(|()| runtime)
}

unsafe fn copy(target: PitchedPointer, source: PitchedPointer, extent: Extent, kind: u32, stream: Stream) -> Result {
    let memory = &device(stream)?.memory;
    require(kind <= DEFAULT, Error::INVALID_DIRECTION)?;
    if extent.0.contains(&0) {
        return Ok(());
    }
    let targets = locate(memory, target, extent, matches!(kind, HOST_TO_DEVICE | DEVICE_TO_DEVICE))?;
    let sources = locate(memory, source, extent, matches!(kind, DEVICE_TO_HOST | DEVICE_TO_DEVICE))?;
    // SAFETY: Device rows were checked, and the program vouches for host rows.
    targets.zip(sources).for_each(|(target, source)| unsafe { target.copy_from(source, extent.0[0] as usize) });
    Ok(())
}

unsafe fn copy_bytes(target: u64, source: u64, size: u64, kind: u32, stream: Stream) -> Result {
    // SAFETY: As for `copy`.
    unsafe { copy(rows(target, size, 1), rows(source, size, 1), Extent([size, 1, 1]), kind, stream) }
}

unsafe fn copy_box(parameters: Option<&Parameters>, stream: Stream) -> Result {
    let Parameters { source, target, extent, kind } = parameters.ok_or(Error::INVALID_VALUE)?;
    if source.array != 0 || target.array != 0 {
        return unsupported::refuse("CUDA arrays in `cudaMemcpy3D`");
    }
    let [target, source] = [target, source].map(|&Endpoint { pointer, position, .. }| PitchedPointer {
        address: pointer.address.saturating_add(offset(pointer, position.0)),
        ..pointer
    });
    // SAFETY: As for `copy`.
    unsafe { copy(target, source, *extent, *kind, stream) }
}

fn fill(target: PitchedPointer, value: u32, extent: Extent, stream: usize) -> Result {
    let memory = &device(Some(stream))?.memory;
    if !extent.0.contains(&0) {
        // SAFETY: The rows were checked.
        locate(memory, target, extent, true)?
            .for_each(|row| unsafe { row.write_bytes(value as u8, extent.0[0] as usize) });
    }
    Ok(())
}

fn within_symbol(host: usize, offset: u64, size: u64) -> Result<u64> {
    let variable = symbol(host)?;
    require(offset.saturating_add(size) <= variable.size, Error::INVALID_VALUE).map(|()| variable.offset + offset)
}

api! {
    fn cudaMemcpy[cudaMemcpy_ptds](target: u64, source: u64, size: u64, kind: u32) {
        copy_bytes(target, source, size, kind, None)
    }
    fn cudaMemcpyAsync[cudaMemcpyAsync_ptsz](target: u64, source: u64, size: u64, kind: u32, stream: usize) {
        copy_bytes(target, source, size, kind, Some(stream))
    }
    fn cudaMemcpy2D[cudaMemcpy2D_ptds](
        target: u64, target_pitch: u64, source: u64, source_pitch: u64, width: u64, height: u64, kind: u32
    ) {
        let (target, source) = (rows(target, target_pitch, height), rows(source, source_pitch, height));
        copy(target, source, Extent([width, height, 1]), kind, None)
    }
    fn cudaMemcpy2DAsync[cudaMemcpy2DAsync_ptsz](
        target: u64, target_pitch: u64, source: u64, source_pitch: u64, width: u64, height: u64, kind: u32,
        stream: usize
    ) {
        let (target, source) = (rows(target, target_pitch, height), rows(source, source_pitch, height));
        copy(target, source, Extent([width, height, 1]), kind, Some(stream))
    }
    fn cudaMemcpy3D[cudaMemcpy3D_ptds](parameters: Option<&Parameters>) {
        copy_box(parameters, None)
    }
    fn cudaMemcpy3DAsync[cudaMemcpy3DAsync_ptsz](parameters: Option<&Parameters>, stream: usize) {
        copy_box(parameters, Some(stream))
    }
    fn cudaMemcpyToSymbol[cudaMemcpyToSymbol_ptds](host: usize, source: u64, size: u64, offset: u64, kind: u32) {
        copy_bytes(within_symbol(host, offset, size)?, source, size, kind, None)
    }
    fn cudaMemcpyToSymbolAsync[cudaMemcpyToSymbolAsync_ptsz](
        host: usize, source: u64, size: u64, offset: u64, kind: u32, stream: usize
    ) {
        copy_bytes(within_symbol(host, offset, size)?, source, size, kind, Some(stream))
    }
    fn cudaMemcpyFromSymbol[cudaMemcpyFromSymbol_ptds](target: u64, host: usize, size: u64, offset: u64, kind: u32) {
        copy_bytes(target, within_symbol(host, offset, size)?, size, kind, None)
    }
    fn cudaMemcpyFromSymbolAsync[cudaMemcpyFromSymbolAsync_ptsz](
        target: u64, host: usize, size: u64, offset: u64, kind: u32, stream: usize
    ) {
        copy_bytes(target, within_symbol(host, offset, size)?, size, kind, Some(stream))
    }
    fn cudaMemset[cudaMemset_ptds](target: u64, value: u32, size: u64) {
        fill(rows(target, size, 1), value, Extent([size, 1, 1]), 0)
    }
    fn cudaMemsetAsync[cudaMemsetAsync_ptsz](target: u64, value: u32, size: u64, stream: usize) {
        fill(rows(target, size, 1), value, Extent([size, 1, 1]), stream)
    }
    fn cudaMemset2D[cudaMemset2D_ptds](target: u64, pitch: u64, value: u32, width: u64, height: u64) {
        fill(rows(target, pitch, height), value, Extent([width, height, 1]), 0)
    }
    fn cudaMemset2DAsync[cudaMemset2DAsync_ptsz](
        target: u64, pitch: u64, value: u32, width: u64, height: u64, stream: usize
    ) {
        fill(rows(target, pitch, height), value, Extent([width, height, 1]), stream)
    }
    fn cudaMemset3D[cudaMemset3D_ptds](target: PitchedPointer, value: u32, extent: Extent) {
        fill(target, value, extent, 0)
    }
    fn cudaMemset3DAsync[cudaMemset3DAsync_ptsz](target: PitchedPointer, value: u32, extent: Extent, stream: usize) {
        fill(target, value, extent, stream)
    }
}
