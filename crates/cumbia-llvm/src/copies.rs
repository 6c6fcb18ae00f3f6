//! Moves aligned blocks sixteen bytes at a time, as programs expect of `float4` and its kin.
//!
//! NVPTX's own expansion of `memcpy` stops at eight. This runs after the optimiser, which can take a `memcpy` apart
//! and knows the most about alignment by then.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::module::Module;
use inkwell::values::AsValueRef;

const WIDTH: u64 = 16;
const LONGEST: u64 = 128;

pub(crate) fn widen(module: &Module<'_>) {
    let context = module.get_context();
    let (builder, word) = (context.create_builder(), context.i32_type().vec_type(4));
    let copies = module.get_functions().filter(|function| function.get_name().to_bytes().starts_with(b"llvm.memcpy."));
    for call in copies.flat_map(|function| crate::module::calls_of(function.as_value_ref())).collect::<Vec<_>>() {
        // SAFETY: `call` is a live call of `llvm.memcpy`, whose operands are the target, the source, the size and
        // whether it is volatile.
        unsafe {
            let [target, source, size, is_volatile] = [0, 1, 2, 3].map(|index| LLVMGetOperand(call, index));
            let size = if LLVMIsAConstantInt(size).is_null() { u64::MAX } else { LLVMConstIntGetZExtValue(size) };
            let is_aligned = [1, 2].into_iter().all(|position| alignment(call, position) >= WIDTH);
            if size > LONGEST || !size.is_multiple_of(WIDTH) || !is_aligned || LLVMIsNull(is_volatile) == 0 {
                continue;
            }
            let (b, word) = (builder.as_mut_ptr(), inkwell::types::AsTypeRef::as_type_ref(&word));
            LLVMPositionBuilderBefore(b, call);
            let at = |base, index| {
                let mut index = context.i64_type().const_int(index, false).as_value_ref();
                LLVMBuildInBoundsGEP2(b, word, base, &mut index, 1, c"".as_ptr())
            };
            let words: Vec<_> =
                (0..size / WIDTH).map(|index| LLVMBuildLoad2(b, word, at(source, index), c"".as_ptr())).collect();
            for (index, value) in (0..).zip(words) {
                LLVMBuildStore(b, value, at(target, index));
            }
            LLVMInstructionEraseFromParent(call);
        }
    }
}

/// # Safety
/// `call` must be a live call.
unsafe fn alignment(call: LLVMValueRef, position: u32) -> u64 {
    unsafe {
        let attribute = LLVMGetCallSiteEnumAttribute(call, position, crate::module::Attributes::kind("align"));
        if attribute.is_null() { 1 } else { LLVMGetEnumAttributeValue(attribute) }
    }
}
