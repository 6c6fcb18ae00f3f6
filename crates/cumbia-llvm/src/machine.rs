//! Runs LLVM's optimiser and code generators, and turns their failures into values.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use cumbia_target::{OptLevel, Target};
use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::LLVMDiagnosticSeverity;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::error::{LLVMConsumeError, LLVMErrorRef};
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target_machine::{LLVMCodeGenFileType, LLVMTargetMachineRef};
use inkwell::llvm_sys::transforms::pass_builder::LLVMPassBuilderOptionsRef;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, InitializationConfig, RelocMode, TargetMachine, TargetTriple};

use crate::{Error, Options};

// LLVM exits when its fatal-error handler returns, so ours unwinds. These are declared again to allow that.
#[allow(clashing_extern_declarations)]
unsafe extern "C-unwind" {
    fn LLVMInstallFatalErrorHandler(handler: extern "C-unwind" fn(*const c_char));
    fn LLVMRunPasses(
        module: LLVMModuleRef,
        passes: *const c_char,
        machine: LLVMTargetMachineRef,
        options: LLVMPassBuilderOptionsRef,
    ) -> LLVMErrorRef;
    fn LLVMTargetMachineEmitToMemoryBuffer(
        machine: LLVMTargetMachineRef,
        module: LLVMModuleRef,
        file_type: LLVMCodeGenFileType,
        message: *mut *mut c_char,
        buffer: *mut LLVMMemoryBufferRef,
    ) -> LLVMBool;
}

pub(crate) struct Machine {
    machine: TargetMachine,
    target: Target,
    opt_level: OptLevel,
}

thread_local! {
    /// Building a machine's tables takes as long as compiling a small function.
    static IDLE: RefCell<Vec<Machine>> = const { RefCell::new(Vec::new()) };
}

impl Machine {
    pub(crate) fn take(options: &Options) -> Result<Machine, Error> {
        let fits = |machine: &mut Machine| (machine.target, machine.opt_level) == (options.target, options.opt_level);
        IDLE.with_borrow_mut(|idle| idle.extract_if(.., fits).next()).map_or_else(|| Machine::new(options), Ok)
    }

    pub(crate) fn put_back(self) {
        // NVPTX's machine numbers the calls that it has seen, which would show in later output.
        if self.target == Target::Host {
            IDLE.with_borrow_mut(|idle| idle.push(self));
        }
    }

    fn new(options: &Options) -> Result<Machine, Error> {
        static INITIALIZE: Once = Once::new();
        INITIALIZE.call_once(|| {
            let config = InitializationConfig { disassembler: false, ..InitializationConfig::default() };
            targets::Target::initialize_x86(&config);
            targets::Target::initialize_nvptx(&config);
            // Registering a target while another thread looks one up would be a race, so this cannot wait for need.
            targets::Target::initialize_amd_gpu(&config);
            // SAFETY: the handler has the signature that LLVM expects.
            unsafe { LLVMInstallFatalErrorHandler(on_fatal_error) };
        });
        let (cpu, features) = match options.target {
            Target::Host => ("x86-64".to_owned(), String::new()),
            Target::Gpu(arch) if arch.is_amd() => (arch.to_string(), String::new()),
            Target::Gpu(arch) => (arch.to_string(), format!("+ptx{}", arch.ptx_version())),
        };
        let level = match options.opt_level {
            OptLevel::O0 => OptimizationLevel::None,
            OptLevel::O1 => OptimizationLevel::Less,
            OptLevel::O2 => OptimizationLevel::Default,
            OptLevel::O3 => OptimizationLevel::Aggressive,
        };
        let triple = TargetTriple::create(options.target.triple());
        let machine = targets::Target::from_triple(&triple)
            .map_err(|message| Error::new(message.to_string()))?
            .create_target_machine(&triple, &cpu, &features, level, RelocMode::PIC, CodeModel::Default)
            .ok_or_else(|| Error::new(format_args!("LLVM cannot generate code for {}", options.target)))?;
        Ok(Machine { machine, target: options.target, opt_level: options.opt_level })
    }

    pub(crate) fn optimize(&self, module: &Module<'_>, options: &Options) {
        let passes = match (options.opt_level, self.target) {
            // Folding the branches on `__nvvm_reflect` removes instructions that this architecture may lack.
            (OptLevel::O0, Target::Gpu(_)) => "always-inline,function(sroa,instsimplify,simplifycfg),globaldce".into(),
            (OptLevel::O0, Target::Host) => return,
            (level, _) => format!("default<O{}>", level.number()),
        };
        let passes = CString::new(passes).expect("pass names hold no zero byte");
        let tuning = PassBuilderOptions::create();
        let vectorize = self.target == Target::Host && options.opt_level >= OptLevel::O2;
        tuning.set_loop_vectorization(vectorize);
        tuning.set_loop_slp_vectorization(vectorize);
        tuning.set_loop_interleaving(vectorize);
        // SAFETY: all four objects are alive.
        unsafe {
            let error =
                LLVMRunPasses(module.as_mut_ptr(), passes.as_ptr(), self.machine.as_mut_ptr(), tuning.as_mut_ptr());
            if !error.is_null() {
                LLVMConsumeError(error);
                panic!("LLVM does not know the pipeline {passes:?}");
            }
        }
    }

    pub(crate) fn emit(&self, module: &Module<'_>) -> Result<Vec<u8>, Error> {
        let file_type = match self.target {
            Target::Gpu(arch) if !arch.is_amd() => LLVMCodeGenFileType::LLVMAssemblyFile,
            _ => LLVMCodeGenFileType::LLVMObjectFile,
        };
        let (mut message, mut buffer) = (std::ptr::null_mut(), std::ptr::null_mut());
        let (machine, module) = (self.machine.as_mut_ptr(), module.as_mut_ptr());
        // SAFETY: LLVM sets `message` on failure and `buffer` on success, and hands over their ownership.
        unsafe {
            if LLVMTargetMachineEmitToMemoryBuffer(machine, module, file_type, &mut message, &mut buffer) != 0 {
                return Err(take_message(message));
            }
            let bytes =
                std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            Ok(bytes)
        }
    }
}

/// Runs `work`, failing with the first error that LLVM reports meanwhile. The outer error is a fatal one, after which
/// the context must not be used or destroyed.
pub(crate) fn collecting_errors<T>(
    context: &Context,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<Result<T, Error>, Error> {
    let first_error = RefCell::new(None::<Error>);
    let slot = std::ptr::from_ref(&first_error).cast_mut().cast();
    // SAFETY: the handler is removed before `first_error` dies.
    unsafe { LLVMContextSetDiagnosticHandler(context.raw(), Some(on_diagnostic), slot) };
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    // SAFETY: the context is alive.
    unsafe { LLVMContextSetDiagnosticHandler(context.raw(), None, std::ptr::null_mut()) };
    match result {
        Ok(result) => Ok(first_error.into_inner().map_or(result, Err)),
        Err(payload) => Err(*payload.downcast::<Error>().unwrap_or_else(|other| panic::resume_unwind(other))),
    }
}

extern "C" fn on_diagnostic(info: LLVMDiagnosticInfoRef, slot: *mut c_void) {
    // SAFETY: `slot` is the cell that `collecting_errors` registered, and LLVM owns `info` for the call.
    unsafe {
        if LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
            let error = take_message(LLVMGetDiagInfoDescription(info));
            (*slot.cast::<RefCell<Option<Error>>>()).borrow_mut().get_or_insert(error);
        }
    }
}

extern "C-unwind" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let error = Error::new(unsafe { CStr::from_ptr(reason) }.to_string_lossy());
    panic::resume_unwind(Box::new(error));
}

/// # Safety
/// `message` must be a string that LLVM allocated for the caller.
unsafe fn take_message(message: *mut c_char) -> Error {
    unsafe {
        let error = Error::new(CStr::from_ptr(message).to_string_lossy());
        LLVMDisposeMessage(message);
        error
    }
}
