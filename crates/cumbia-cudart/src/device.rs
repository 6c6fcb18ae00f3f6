//! The one simulated device: its properties, limits and flags.

use std::sync::LazyLock;

use crate::error::{Error, Result, put, require};
use crate::runtime;

pub(crate) const TOTAL_MEMORY: u64 = 16 << 30;
pub(crate) const MAX_THREADS: u32 = 1024;
pub(crate) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub(crate) const MAX_THREADS_PER_PROCESSOR: u32 = 2048;
pub(crate) const MAX_BLOCKS_PER_PROCESSOR: u32 = 32;
pub(crate) const SHARED_PER_BLOCK: u64 = 48 << 10;
pub(crate) const SHARED_PER_PROCESSOR: u64 = 227 << 10;

const VERSION: u32 = 13000;
const NAME: &str = "cumbia simulator";
const PROPERTIES_SIZE: usize = 1008;
const TOTAL_MEMORY_OFFSET: usize = 288;
const LAST_ATTRIBUTE: u32 = 147;
const HEAP_LIMIT: usize = 2;
/// By `cudaLimit`.
const DEFAULT_LIMITS: [u64; 7] = [1024, 1 << 20, 8 << 20, 2, 2048, 64, 0];

/// The compute capability times ten.
pub(crate) fn architecture() -> u32 {
    static CHOSEN: LazyLock<Option<u32>> = LazyLock::new(|| std::env::var("CUMBIA_SIM_ARCH").ok()?.parse().ok());
    CHOSEN.unwrap_or(75)
}

/// Each fact's `cudaDeviceAttr`, its offset in `cudaDeviceProp`, and its value. All others are 0.
fn facts() -> Vec<(u32, Option<usize>, u32)> {
    vec![
        (1, Some(320), MAX_THREADS),                  // maxThreadsPerBlock
        (2, Some(324), MAX_BLOCK[0]),                 // maxThreadsDim[0]
        (3, Some(328), MAX_BLOCK[1]),                 // maxThreadsDim[1]
        (4, Some(332), MAX_BLOCK[2]),                 // maxThreadsDim[2]
        (5, Some(336), MAX_GRID[0]),                  // maxGridSize[0]
        (6, Some(340), MAX_GRID[1]),                  // maxGridSize[1]
        (7, Some(344), MAX_GRID[2]),                  // maxGridSize[2]
        (8, Some(296), SHARED_PER_BLOCK as u32),      // sharedMemPerBlock
        (9, Some(352), 64 << 10),                     // totalConstMem
        (10, Some(308), 32),                          // warpSize
        (11, Some(312), i32::MAX as u32),             // memPitch
        (12, Some(304), 64 << 10),                    // regsPerBlock
        (13, None, 1_000_000),                        // cudaDevAttrClockRate
        (14, Some(368), 512),                         // textureAlignment
        (15, None, 1),                                // cudaDevAttrGpuOverlap
        (16, Some(384), 4),                           // multiProcessorCount
        (19, Some(392), 1),                           // canMapHostMemory
        (31, Some(560), 1),                           // concurrentKernels
        (36, None, 1_000_000),                        // cudaDevAttrMemoryClockRate
        (37, Some(592), 256),                         // memoryBusWidth
        (38, Some(596), 4 << 20),                     // l2CacheSize
        (39, Some(604), MAX_THREADS_PER_PROCESSOR),   // maxThreadsPerMultiProcessor
        (40, Some(584), 2),                           // asyncEngineCount
        (41, Some(588), 1),                           // unifiedAddressing
        (51, Some(376), 32),                          // texturePitchAlignment
        (75, Some(360), architecture() / 10),         // major
        (76, Some(364), architecture() % 10),         // minor
        (78, Some(608), 1),                           // streamPrioritiesSupported
        (81, Some(624), SHARED_PER_PROCESSOR as u32), // sharedMemPerMultiprocessor
        (82, Some(632), 64 << 10),                    // regsPerMultiprocessor
        (83, Some(636), 1),                           // managedMemory
        (87, None, 1),                                // cudaDevAttrSingleToDoublePrecisionPerfRatio
        (89, Some(656), 1),                           // concurrentManagedAccess
        (91, Some(664), 1),                           // canUseHostPointerForRegisteredMem
        (97, Some(672), SHARED_PER_PROCESSOR as u32), // sharedMemPerBlockOptin
        (99, Some(704), 1),                           // hostRegisterSupported
        (106, Some(688), MAX_BLOCKS_PER_PROCESSOR),   // maxBlocksPerMultiProcessor
    ]
}

fn check(device: u32) -> Result {
    require(device == 0, Error::INVALID_DEVICE)
}

api! {
    fn cudaGetDeviceCount(result: Option<&mut u32>) {
        put(result, 1)
    }
    fn cudaGetDevice[cudaChooseDevice](result: Option<&mut u32>) {
        put(result, 0)
    }
    fn cudaSetDevice[cudaInitDevice](device: u32) {
        check(device)
    }
    fn cudaDeviceCanAccessPeer(result: Option<&mut u32>, device: u32, peer: u32) {
        check(device).and(check(peer)).and_then(|()| put(result, 0))
    }
    fn cudaGetDeviceProperties(result: Option<&mut [u8; PROPERTIES_SIZE]>, device: u32) {
        check(device)?;
        let mut properties = [0; PROPERTIES_SIZE];
        let mut write = |offset: usize, bytes: &[u8]| properties[offset..][..bytes.len()].copy_from_slice(bytes);
        write(0, NAME.as_bytes());
        write(TOTAL_MEMORY_OFFSET, &TOTAL_MEMORY.to_le_bytes());
        for (_, offset, value) in facts() {
            offset.inspect(|&offset| write(offset, &value.to_le_bytes()));
        }
        put(result, properties)
    }
    fn cudaDeviceGetAttribute(result: Option<&mut u32>, attribute: u32, device: u32) {
        check(device).and(require((1..=LAST_ATTRIBUTE).contains(&attribute), Error::INVALID_VALUE))?;
        put(result, facts().iter().find(|fact| fact.0 == attribute).map_or(0, |fact| fact.2))
    }
    fn cudaRuntimeGetVersion[cudaDriverGetVersion](result: Option<&mut u32>) {
        put(result, VERSION)
    }
    fn cudaSetDeviceFlags(flags: u32) {
        runtime::usable().map(|mut runtime| runtime.flags = flags)
    }
    fn cudaGetDeviceFlags(result: Option<&mut u32>) {
        put(result, runtime::usable()?.flags)
    }
    fn cudaDeviceSetLimit(limit: u32, value: u64) {
        let mut runtime = runtime::usable()?;
        *runtime.limits.get_mut(limit as usize).ok_or(Error::UNSUPPORTED_LIMIT)? = Some(value);
        runtime.memory.heap_limit = runtime.limits[HEAP_LIMIT].unwrap_or(DEFAULT_LIMITS[HEAP_LIMIT]);
        Ok(())
    }
    fn cudaDeviceGetLimit(result: Option<&mut u64>, limit: u32) {
        let default = *DEFAULT_LIMITS.get(limit as usize).ok_or(Error::UNSUPPORTED_LIMIT)?;
        put(result, runtime::usable()?.limits[limit as usize].unwrap_or(default))
    }
    fn cudaDeviceSynchronize() {
        runtime::synchronized().map(drop)
    }
    fn cudaDeviceReset() {
        runtime::lock().reset();
        Ok(())
    }
    // There is no cache to configure and no profiler to tell.
    fn cudaDeviceSetCacheConfig[cudaDeviceSetSharedMemConfig]() {
        runtime::usable().map(drop)
    }
    fn cudaDeviceGetCacheConfig[cudaDeviceGetSharedMemConfig](result: Option<&mut u32>) {
        put(result, 0)
    }
    fn cudaProfilerStart[cudaProfilerStop]() {
        Ok(())
    }
}
