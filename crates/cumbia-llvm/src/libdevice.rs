//! Links NVIDIA's math library into GPU code.

use cumbia_target::GpuArch;
use inkwell::context::Context;
use inkwell::llvm_sys::LLVMLinkage;
use inkwell::llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::linker::LLVMLinkModules2;
use inkwell::llvm_sys::prelude::*;
use inkwell::module::{Linkage, Module};
use inkwell::values::{AsValueRef, FunctionValue};

use crate::module::Attributes;
use crate::{DeviceMath, Error};

/// Gives `module` internal copies of the libdevice functions that it calls.
pub(crate) fn link(
    context: &Context,
    module: &Module<'_>,
    bitcode: &[u8],
    arch: GpuArch,
    math: DeviceMath,
) -> Result<(), Error> {
    let is_declaration = |function: &FunctionValue<'_>| function.as_global_value().is_declaration();
    if !module
        .get_functions()
        .filter(is_declaration)
        .any(|function| function.get_name().to_bytes().starts_with(b"__nv_"))
    {
        return Ok(());
    }
    // SAFETY: the library borrows `bitcode` and owns the buffer, and linking consumes it before this function returns.
    unsafe {
        let buffer =
            LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr().cast(), bitcode.len(), c"libdevice".as_ptr(), 0);
        let mut library = std::ptr::null_mut();
        if LLVMGetBitcodeModuleInContext2(context.raw(), buffer, &mut library) != 0 {
            return Err(Error::new("the toolkit's libdevice is not valid bitcode"));
        }
        LLVMSetTarget(library, LLVMGetTarget(module.as_mut_ptr()));
        LLVMSetDataLayout(library, LLVMGetDataLayoutStr(module.as_mut_ptr()));
        // The linker reads the body of a `linkonce_odr` function only if something calls it.
        let mut function = LLVMGetFirstFunction(library);
        while !function.is_null() {
            if LLVMIsDeclaration(function) == 0 && LLVMGetLinkage(function) == LLVMLinkage::LLVMExternalLinkage {
                LLVMSetLinkage(function, LLVMLinkage::LLVMLinkOnceODRLinkage);
            }
            function = LLVMGetNextFunction(function);
        }
        if LLVMLinkModules2(module.as_mut_ptr(), library) != 0 {
            return Err(Error::new("libdevice could not be linked"));
        }
    }
    let attributes = Attributes::new(context);
    for function in module.get_functions().filter(|function| !is_declaration(function)) {
        if function.get_linkage() == Linkage::LinkOnceODR {
            function.set_linkage(Linkage::Internal);
        }
        attributes.set_denormal_mode(function.as_value_ref(), math);
    }
    fold_reflection(module, arch, math);
    Ok(())
}

/// Answers libdevice's questions here, because LLVM's own pass would choose the approximate square root.
fn fold_reflection(module: &Module<'_>, arch: GpuArch, math: DeviceMath) {
    for reflect in ["__nvvm_reflect", "llvm.nvvm.reflect"].into_iter().filter_map(|name| module.get_function(name)) {
        // SAFETY: each user is checked to be a call, and is erased only after the next use has been fetched.
        unsafe {
            let mut next = LLVMGetFirstUse(reflect.as_value_ref());
            while !next.is_null() {
                let call = LLVMGetUser(next);
                next = LLVMGetNextUse(next);
                if LLVMIsACallInst(call).is_null() {
                    continue;
                }
                let answer = match string_behind(LLVMGetOperand(call, 0)).as_slice() {
                    b"__CUDA_ARCH\0" => arch.cuda_arch(),
                    b"__CUDA_FTZ\0" => math.flush_denormals.into(),
                    b"__CUDA_PREC_DIV\0" => math.precise_division.into(),
                    b"__CUDA_PREC_SQRT\0" => math.precise_square_root.into(),
                    _ => continue,
                };
                LLVMReplaceAllUsesWith(call, LLVMConstInt(LLVMTypeOf(call), answer.into(), 0));
                LLVMInstructionEraseFromParent(call);
            }
        }
    }
}

/// The constant string that `pointer` points to through any casts, or nothing.
///
/// # Safety
/// `pointer` must be alive.
unsafe fn string_behind(mut pointer: LLVMValueRef) -> Vec<u8> {
    unsafe {
        while !pointer.is_null() && LLVMIsAConstantDataSequential(pointer).is_null() {
            let has_operand = !LLVMIsAUser(pointer).is_null() && LLVMGetNumOperands(pointer) > 0;
            pointer = if has_operand { LLVMGetOperand(pointer, 0) } else { std::ptr::null_mut() };
        }
        if pointer.is_null() || LLVMIsConstantString(pointer) == 0 {
            return Vec::new();
        }
        let mut length = 0;
        let start = LLVMGetAsString(pointer, &mut length);
        std::slice::from_raw_parts(start.cast(), length).to_vec()
    }
}
