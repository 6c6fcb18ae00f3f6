//! Kernel launches, function attributes and occupancy.

use std::cell::RefCell;

use cumbia_ptx::{Kernel, Launch, Memory, Module};

use crate::device::{
    MAX_BLOCK, MAX_BLOCKS_PER_PROCESSOR, MAX_GRID, MAX_THREADS, MAX_THREADS_PER_PROCESSOR, SHARED_PER_BLOCK,
    SHARED_PER_PROCESSOR, architecture,
};
use crate::error::{Error, Result, put, require};
use crate::registry::Registry;
use crate::{runtime, unsupported};

#[derive(Clone, Copy)]
#[repr(C)]
struct Dim3([u32; 3]);

/// `cudaLaunchConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Configuration {
    grid: Dim3,
    block: Dim3,
    shared_size: u64,
    stream: usize,
    attributes: usize,
    attribute_count: u32,
}

impl Configuration {
    fn new(grid: Dim3, block: Dim3, shared_size: u64, stream: usize) -> Configuration {
        Configuration { grid, block, shared_size, stream, attributes: 0, attribute_count: 0 }
    }
}

/// `cudaFuncAttributes`.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    shared_size: u64,
    constant_size: u64,
    local_size: u64,
    max_threads: u32,
    registers: u32,
    ptx_version: u32,
    binary_version: u32,
    cache_mode: u32,
    dynamic_shared_limit: u32,
    rest: [u32; 23],
}

thread_local! {
    static CONFIGURATIONS: RefCell<Vec<Configuration>> = const { RefCell::new(Vec::new()) };
}

/// A kernel, its module, and how much dynamic shared memory it may use.
fn find<'r>(registry: &'r mut Registry, memory: &mut Memory, stub: usize) -> Result<(&'r Kernel, &'r Module, u64)> {
    let (symbol, module) = registry.find(memory, stub, Error::INVALID_FUNCTION)?;
    let kernel = module.kernel(&symbol.name).ok_or(Error::INVALID_FUNCTION)?;
    Ok((kernel, module, symbol.dynamic_shared_limit.unwrap_or(SHARED_PER_BLOCK.saturating_sub(kernel.shared_size()))))
}

unsafe fn launch(stub: usize, configuration: Configuration, pointers: *const *const u8) -> Result {
    let Configuration { grid: Dim3(grid), block: Dim3(block), shared_size, stream, .. } = configuration;
    let runtime = &mut *runtime::usable()?;
    let is_skipped = runtime.has_pending_fault();
    runtime.streams.check(stream)?;
    let (kernel, module, shared_limit) = find(&mut runtime.registry, &mut runtime.memory, stub)?;
    let fits = |size: [u32; 3], limit: [u32; 3]| (0..3).all(|axis| (1..=limit[axis]).contains(&size[axis]));
    require(fits(grid, MAX_GRID) && fits(block, MAX_BLOCK), Error::INVALID_CONFIGURATION)?;
    let threads: u32 = block.iter().product();
    require(threads <= MAX_THREADS, Error::INVALID_CONFIGURATION)?;
    let is_in_bounds =
        u64::from(threads) <= kernel.max_threads && kernel.required_block.is_none_or(|size| size == block);
    let has_arguments = !pointers.is_null() || kernel.parameters.is_empty();
    require(is_in_bounds && has_arguments && shared_size <= shared_limit, Error::INVALID_VALUE)?;

    let mut arguments = Vec::new();
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        arguments.resize(parameter.offset as usize, 0);
        // SAFETY: The program passes a pointer to each of the kernel's parameters.
        arguments.extend(unsafe { std::slice::from_raw_parts(*pointers.add(index), parameter.size as usize) });
    }
    if !is_skipped {
        let launch = Launch { kernel, grid, block, shared_size, arguments: &arguments };
        let outcome = cumbia_ptx::launch(module, &runtime.memory, launch);
        runtime.finish_launch(outcome);
    }
    Ok(())
}

fn attributes(stub: usize) -> Result<Attributes> {
    let runtime = &mut *runtime::usable()?;
    let (kernel, module, shared_limit) = find(&mut runtime.registry, &mut runtime.memory, stub)?;
    Ok(Attributes {
        shared_size: kernel.shared_size(),
        local_size: kernel.local_size,
        max_threads: kernel.max_threads.min(MAX_THREADS.into()) as u32,
        // PTX has no register allocation. This many never limits occupancy.
        registers: 32,
        ptx_version: module.architecture,
        binary_version: architecture(),
        dynamic_shared_limit: shared_limit as u32,
        ..Attributes::default()
    })
}

fn occupancy(stub: usize, threads: u32, dynamic_shared: u64) -> Result<u32> {
    let attributes = attributes(stub)?;
    require(threads as i32 > 0, Error::INVALID_VALUE)?;
    if threads > attributes.max_threads || dynamic_shared > attributes.dynamic_shared_limit.into() {
        return Ok(0);
    }
    let by_shared = SHARED_PER_PROCESSOR / (attributes.shared_size + dynamic_shared).max(1);
    Ok((MAX_THREADS_PER_PROCESSOR / threads.next_multiple_of(32)).min(by_shared as u32).min(MAX_BLOCKS_PER_PROCESSOR))
}

api! {
    fn __cudaPushCallConfiguration(grid: Dim3, block: Dim3, shared_size: u64, stream: usize) {
        CONFIGURATIONS.with_borrow_mut(|stack| stack.push(Configuration::new(grid, block, shared_size, stream)));
        Ok(())
    }
    fn __cudaPopCallConfiguration(grid: &mut Dim3, block: &mut Dim3, shared_size: &mut u64, stream: &mut usize) {
        let top = CONFIGURATIONS.with_borrow_mut(Vec::pop).ok_or(Error::MISSING_CONFIGURATION)?;
        (*grid, *block, *shared_size, *stream) = (top.grid, top.block, top.shared_size, top.stream);
        Ok(())
    }
    // A kernel's handle is the address of its stub.
    fn __cudaGetKernel[cudaGetKernel](handle: Option<&mut usize>, stub: usize) {
        put(handle, stub)
    }
    fn __cudaLaunchKernel[__cudaLaunchKernel_ptsz](
        stub: usize, grid: Dim3, block: Dim3, arguments: *const *const u8, shared_size: u64, stream: usize
    ) {
        launch(stub, Configuration::new(grid, block, shared_size, stream), arguments)
    }
    fn cudaLaunchKernel[cudaLaunchKernel_ptsz](
        stub: usize, grid: Dim3, block: Dim3, arguments: *const *const u8, shared_size: u64, stream: usize
    ) {
        launch(stub, Configuration::new(grid, block, shared_size, stream), arguments)
    }
    fn cudaLaunchKernelExC[cudaLaunchKernelExC_ptsz](
        configuration: Option<&Configuration>, stub: usize, arguments: *const *const u8
    ) {
        match *configuration.ok_or(Error::INVALID_VALUE)? {
            configuration @ Configuration { attribute_count: 0, .. } => launch(stub, configuration, arguments),
            _ => unsupported::refuse("launch attributes in `cudaLaunchKernelEx`"),
        }
    }
    fn cudaFuncGetAttributes(result: Option<&mut Attributes>, stub: usize) {
        put(result, attributes(stub)?)
    }
    fn cudaFuncSetAttribute(stub: usize, attribute: u32, value: u32) {
        const MAX_DYNAMIC_SHARED: u32 = 8;
        const PREFERRED_CARVEOUT: u32 = 9;
        let static_size = attributes(stub)?.shared_size;
        match attribute {
            MAX_DYNAMIC_SHARED => {
                require(static_size + u64::from(value) <= SHARED_PER_PROCESSOR, Error::INVALID_VALUE)?;
                let symbols = &mut runtime::usable()?.registry.symbols;
                symbols.entry(stub).and_modify(|symbol| symbol.dynamic_shared_limit = Some(value.into()));
                Ok(())
            }
            PREFERRED_CARVEOUT => Ok(()),
            _ => unsupported::refuse("cluster attributes in `cudaFuncSetAttribute`"),
        }
    }
    fn cudaFuncSetCacheConfig[cudaFuncSetSharedMemConfig](stub: usize) {
        attributes(stub).map(drop)
    }
    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor[cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags](
        result: Option<&mut u32>, stub: usize, threads: u32, dynamic_shared: u64
    ) {
        put(result, occupancy(stub, threads, dynamic_shared)?)
    }
}
