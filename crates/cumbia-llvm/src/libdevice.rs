//! Links a math library into GPU code: NVIDIA's libdevice, or libclc for AMD.

use cumbia_target::GpuArch;
use inkwell::context::Context;
use inkwell::llvm_sys::LLVMLinkage;
use inkwell::llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::linker::LLVMLinkModules2;
use inkwell::llvm_sys::prelude::*;
use inkwell::module::{Linkage, Module};
use inkwell::values::{AsValueRef, FunctionValue};

use crate::module::{Attributes, calls_of};
use crate::{DeviceMath, Error};

/// Whether a function that device code does not define is one of the math library's.
pub fn is_math_function(name: &[u8], arch: GpuArch) -> bool {
    name.starts_with(if arch.is_amd() { b"_Z" } else { b"__nv_" })
}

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
        .any(|function| is_math_function(function.get_name().to_bytes(), arch))
    {
        return Ok(());
    }
    let symbols = || module.get_functions().map(|function| function.as_global_value()).chain(module.get_globals());
    let own: Vec<_> = symbols().filter(|symbol| !symbol.is_declaration()).collect();
    // SAFETY: the library borrows `bitcode` and owns the buffer, and linking consumes it before this function returns.
    unsafe {
        let buffer =
            LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr().cast(), bitcode.len(), c"libdevice".as_ptr(), 0);
        let mut library = std::ptr::null_mut();
        if LLVMGetBitcodeModuleInContext2(context.raw(), buffer, &mut library) != 0 {
            return Err(Error::new("the math library is not valid bitcode"));
        }
        LLVMSetTarget(library, LLVMGetTarget(module.as_mut_ptr()));
        LLVMSetDataLayout(library, LLVMGetDataLayoutStr(module.as_mut_ptr()));
        // The linker reads the body of a `linkonce_odr` function only if something calls it.
        type Next = unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef;
        for (mut value, next) in [
            (LLVMGetFirstFunction(library), LLVMGetNextFunction as Next),
            (LLVMGetFirstGlobal(library), LLVMGetNextGlobal),
        ] {
            while !value.is_null() {
                if LLVMIsDeclaration(value) == 0 && LLVMGetLinkage(value) == LLVMLinkage::LLVMExternalLinkage {
                    LLVMSetLinkage(value, LLVMLinkage::LLVMLinkOnceODRLinkage);
                }
                value = next(value);
            }
        }
        if LLVMLinkModules2(module.as_mut_ptr(), library) != 0 {
            return Err(Error::new("the math library could not be linked"));
        }
    }
    for symbol in symbols().filter(|symbol| symbol.get_linkage() == Linkage::LinkOnceODR && !own.contains(symbol)) {
        symbol.set_linkage(Linkage::Internal);
    }
    let attributes = Attributes::new(context);
    for function in module.get_functions().filter(|function| !is_declaration(function)) {
        attributes.set_denormal_mode(function.as_value_ref(), math);
    }
    fold_reflection(module, arch, math);
    Ok(())
}

/// Answers libdevice's questions here, because LLVM's own pass would choose the approximate square root.
fn fold_reflection(module: &Module<'_>, arch: GpuArch, math: DeviceMath) {
    for reflect in ["__nvvm_reflect", "llvm.nvvm.reflect"].into_iter().filter_map(|name| module.get_function(name)) {
        for call in calls_of(reflect.as_value_ref()) {
            // SAFETY: the call is alive until it is erased here.
            unsafe {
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
