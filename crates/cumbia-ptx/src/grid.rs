//! Runs the blocks of a launch on several threads, and the warps of a block in turn.
//!
//! Blocks start in order, so one may wait for an earlier one. Output and faults are ordered by block, which keeps
//! them independent of timing.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use crate::access::Region;
use crate::fault::Fault;
use crate::memory::{Memory, PARAMETER_WINDOW, SHARED_WINDOW};
use crate::module::{DYNAMIC_SHARED, Kernel, Module};
use crate::warp::{Arrivals, Warp};

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The size of dynamic shared memory.
    pub shared_size: u64,
    /// The arguments, laid out as `Kernel::parameters` says.
    pub arguments: &'a [u8],
}

#[derive(Default)]
pub struct Outcome {
    /// What the kernel printed.
    pub output: Vec<u8>,
    pub fault: Option<Box<Fault>>,
}

/// What the warps of a running block share.
pub(crate) struct Block<'a> {
    pub(crate) module: &'a Module,
    pub(crate) memory: &'a Memory,
    pub(crate) launch: Launch<'a>,
    pub(crate) index: [u32; 3],
    pub(crate) parameters: Region,
    /// Ordered by address.
    pub(crate) shared: Vec<Region>,
    pub(crate) output: RefCell<Vec<u8>>,
}

struct Progress {
    next_block: AtomicU64,
    /// The number of blocks, until a fault lowers it to that of the faulting block.
    end: AtomicU64,
}

pub fn launch(module: &Module, memory: &Memory, launch: Launch<'_>) -> Outcome {
    static CORES: LazyLock<u64> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get() as u64));
    let block_count = volume(launch.grid);
    let progress = Progress { next_block: AtomicU64::new(0), end: AtomicU64::new(block_count) };
    // Starting a thread costs as much as running a few small blocks.
    let workers = CORES.min(block_count / 4).max(2).min(block_count);
    let work = || run_blocks(module, memory, launch, &progress);
    let mut outcomes = thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..workers).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let mut outcomes = work();
        for helper in helpers {
            outcomes.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        outcomes
    });
    outcomes.sort_by_key(|&(block, _)| block);
    let mut total = Outcome::default();
    for (_, outcome) in outcomes {
        if total.fault.is_none() {
            total.output.extend(outcome.output);
            total.fault = outcome.fault;
        }
    }
    total
}

fn run_blocks(module: &Module, memory: &Memory, launch: Launch<'_>, progress: &Progress) -> Vec<(u64, Outcome)> {
    let mut storage = Vec::new();
    let mut allocate = |start, size: u64, name| {
        storage.push(vec![0u128; size.div_ceil(16) as usize]);
        Region::new(start, size, storage.last_mut().map_or(0, |words| words.as_mut_ptr() as u64), name)
    };
    let statics = launch.kernel.shared.iter();
    let mut shared: Vec<_> =
        statics.map(|slot| allocate(SHARED_WINDOW + slot.offset, slot.size, "shared variable")).collect();
    shared.push(allocate(SHARED_WINDOW + DYNAMIC_SHARED, launch.shared_size, "dynamic shared array"));
    let parameters = allocate(PARAMETER_WINDOW, launch.arguments.len() as u64, "parameter list");
    // SAFETY: The region was just allocated with this size.
    unsafe { (parameters.host as *mut u8).copy_from(launch.arguments.as_ptr(), launch.arguments.len()) };
    let parameters = Region { is_writable: false, ..parameters };
    let mut block = Block { module, memory, launch, index: [0; 3], parameters, shared, output: RefCell::default() };

    let threads = volume(launch.block) as usize;
    let mut warps: Vec<_> = (0..threads.div_ceil(32)).map(|index| Warp::new(index, launch.block)).collect();
    let mut outcomes = Vec::new();
    loop {
        let number = progress.next_block.fetch_add(1, Relaxed);
        if number >= progress.end.load(Relaxed) {
            return outcomes;
        }
        block.index = coordinates(number, launch.grid);
        for (index, warp) in warps.iter_mut().enumerate() {
            warp.start(&module.functions[launch.kernel.function], u32::MAX >> (32 - (threads - 32 * index).min(32)));
        }
        let fault = run_block(&block, &mut warps, progress).err();
        if fault.is_some() {
            progress.end.fetch_min(number, Relaxed);
        }
        let output = block.output.take();
        if fault.is_some() || !output.is_empty() {
            outcomes.push((number, Outcome { output, fault }));
        }
    }
}

fn run_block<'a>(block: &Block<'a>, warps: &mut [Warp<'a>], progress: &Progress) -> Result<(), Box<Fault>> {
    /// How long a block may poll after a fault elsewhere, which may have stopped the block that it waits for.
    const TURNS_AFTER_FAULT: u32 = 1000;
    let (mut barriers, mut turns_after_fault) = ([Arrivals::default(); 16], 0);
    while turns_after_fault < TURNS_AFTER_FAULT {
        let mut can_go_on = false;
        for index in 0..warps.len() {
            can_go_on |= warps[index].run(block, &mut barriers)?;
            let live: u32 = warps.iter().map(|warp| warp.live.count_ones()).sum();
            for (id, arrivals) in barriers.iter_mut().enumerate() {
                // A thread that has exited is not waited for.
                let expected = if arrivals.expected == 0 { live } else { arrivals.expected.min(live) };
                if arrivals.count > 0 && arrivals.count >= expected {
                    let arrivals = std::mem::take(arrivals);
                    warps.iter_mut().for_each(|warp| warp.release(id, arrivals));
                    can_go_on = true;
                }
            }
        }
        if !can_go_on {
            return warps.iter().find_map(|warp| warp.deadlock(block)).map_or(Ok(()), Err);
        }
        turns_after_fault += u32::from(progress.end.load(Relaxed) < volume(block.launch.grid));
    }
    Ok(())
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

pub(crate) fn coordinates(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [index % width, index / width % height, index / width / height].map(|coordinate| coordinate as u32)
}

pub(crate) fn nanoseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
