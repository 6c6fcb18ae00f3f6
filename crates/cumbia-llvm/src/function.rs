//! Translates the instructions of one function. The `unsafe` blocks rest on the same fact as those of [`crate::module`].

use std::ffi::c_char;
use std::ptr::null_mut;

use cumbia_ir::*;
use cumbia_source::Symbol;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{
    LLVMDIBuilderCreateDebugLocation, LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode,
};
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMAttributeFunctionIndex, LLVMFastMathAllowContract,
    LLVMFastMathApproxFunc, LLVMInlineAsmDialect, LLVMIntPredicate, LLVMOpcode, LLVMRealPredicate,
};

use crate::module::Translator;

const UNNAMED: *const c_char = c"".as_ptr();

pub(crate) fn translate(
    module: &mut Translator<'_>,
    builder: LLVMBuilderRef,
    function: &Function,
    value: LLVMValueRef,
    line_scope: Option<LLVMMetadataRef>,
) {
    let code = &function.code;
    let mut blocks = vec![null_mut(); code.block_count as usize];
    for (block, _) in &code.blocks {
        blocks[block.0 as usize] = unsafe { LLVMAppendBasicBlockInContext(module.context, value, UNNAMED) };
    }
    let values = Vec::with_capacity(code.instructions.len());
    let amd_kernel = function.kernel.filter(|_| module.is_amd()).map(|_| &*function.signature);
    let mut translator =
        FunctionTranslator { module, builder, function: value, amd_kernel, line_scope, blocks, values };
    // A terminator takes the place of the last instruction before it.
    let mut last_places = vec![0; code.block_count as usize];
    for instruction in &code.instructions {
        if !instruction.operation.is_constant() {
            translator.position(instruction.block, instruction.place);
            last_places[instruction.block.0 as usize] = instruction.place;
        }
        let result = unsafe { translator.instruction(instruction) };
        translator.values.push(result);
    }
    for (block, terminator) in &code.blocks {
        translator.position(*block, last_places[block.0 as usize]);
        unsafe { translator.terminator(terminator) };
    }
}

struct FunctionTranslator<'a, 'b> {
    module: &'a mut Translator<'b>,
    builder: LLVMBuilderRef,
    function: LLVMValueRef,
    /// The signature, if this is a kernel for an AMD GPU.
    amd_kernel: Option<&'a Signature>,
    line_scope: Option<LLVMMetadataRef>,
    blocks: Vec<LLVMBasicBlockRef>,
    values: Vec<LLVMValueRef>,
}

#[allow(unsafe_op_in_unsafe_fn)]
impl FunctionTranslator<'_, '_> {
    fn value(&self, value: Value) -> LLVMValueRef {
        self.values[value.0 as usize]
    }

    fn block(&self, block: Block) -> LLVMBasicBlockRef {
        self.blocks[block.0 as usize]
    }

    fn position(&self, block: Block, place: u32) {
        unsafe {
            LLVMPositionBuilderAtEnd(self.builder, self.block(block));
            let location = |scope| LLVMDIBuilderCreateDebugLocation(self.module.context, place, 0, scope, null_mut());
            LLVMSetCurrentDebugLocation2(self.builder, self.line_scope.map_or(null_mut(), location));
        }
    }

    /// Makes a pointer to a new stack slot generic, which on an AMD GPU it is not.
    unsafe fn slot(&self, alloca: LLVMValueRef, align: u64) -> LLVMValueRef {
        LLVMSetAlignment(alloca, align as u32);
        LLVMBuildPointerCast(self.builder, alloca, self.module.ty(&Type::PTR), UNNAMED)
    }

    unsafe fn parameter(&self, index: u32, ty: LLVMTypeRef) -> LLVMValueRef {
        let value = LLVMGetParam(self.function, index);
        match self.amd_kernel.map(|signature| signature.parameters[index as usize].passing.copied()) {
            Some(Some((size, align))) => {
                let copy = self.slot(LLVMBuildAlloca(self.builder, self.module.bytes_type(size), UNNAMED), align);
                LLVMBuildMemCpy(
                    self.builder,
                    copy,
                    align as u32,
                    value,
                    align as u32,
                    self.module.int(&Type::I64, size),
                );
                copy
            }
            Some(None) if LLVMTypeOf(value) != ty => LLVMBuildPointerCast(self.builder, value, ty, UNNAMED),
            _ => value,
        }
    }

    unsafe fn instruction(&mut self, instruction: &Instruction) -> LLVMValueRef {
        let (b, context) = (self.builder, self.module.context);
        let ty = self.module.ty(&instruction.ty);
        match instruction.operation {
            Operation::Bits(ref words) => {
                let integer = LLVMIntTypeInContext(context, instruction.ty.bits());
                LLVMConstBitCast(LLVMConstIntOfArbitraryPrecision(integer, 2, words.as_ptr()), ty)
            }
            Operation::Zero => LLVMConstNull(ty),
            Operation::Undefined if instruction.ty == Type::Void => null_mut(),
            Operation::Undefined => LLVMGetUndef(ty),
            Operation::Address(ref address) => self.module.address(address),
            Operation::Parameter(index) => self.parameter(index, ty),
            Operation::Alloca { size, align } => {
                self.slot(LLVMBuildAlloca(b, self.module.bytes_type(size), UNNAMED), align)
            }
            Operation::DynamicAlloca { size, align } => {
                self.slot(LLVMBuildArrayAlloca(b, self.module.ty(&Type::I8), self.value(size), UNNAMED), align)
            }
            Operation::Load { pointer, access } => {
                with_access(LLVMBuildLoad2(b, ty, self.value(pointer), UNNAMED), access)
            }
            Operation::Store { pointer, value, access } => {
                with_access(LLVMBuildStore(b, self.value(value), self.value(pointer)), access)
            }
            Operation::Offset { pointer, index, stride } => {
                let element = if stride == 1 { self.module.ty(&Type::I8) } else { self.module.bytes_type(stride) };
                LLVMBuildInBoundsGEP2(b, element, self.value(pointer), &mut self.value(index), 1, UNNAMED)
            }
            Operation::Copy { target, source, size, align, may_overlap } => {
                let build = if may_overlap { LLVMBuildMemMove } else { LLVMBuildMemCpy };
                build(b, self.value(target), align[0], self.value(source), align[1], self.value(size))
            }
            Operation::Fill { target, byte, size, align } => {
                LLVMBuildMemSet(b, self.value(target), self.value(byte), self.value(size), align)
            }
            Operation::Binary(op, left, right) => self.binary(op, left, right, &instruction.ty),
            Operation::FloatNegate(value) => LLVMBuildFNeg(b, self.value(value), UNNAMED),
            Operation::Compare(predicate, left, right) => compare(b, predicate, self.value(left), self.value(right)),
            Operation::Cast(op, value) => LLVMBuildCast(b, cast_opcode(op), self.value(value), ty, UNNAMED),
            Operation::Select(condition, if_true, if_false) => {
                LLVMBuildSelect(b, self.value(condition), self.value(if_true), self.value(if_false), UNNAMED)
            }
            Operation::Phi(ref incoming) => {
                let phi = LLVMBuildPhi(b, ty, UNNAMED);
                for &(block, value) in incoming {
                    LLVMAddIncoming(phi, &mut self.value(value), &mut self.block(block), 1);
                }
                phi
            }
            Operation::Extract(tuple, index) => LLVMBuildExtractValue(b, self.value(tuple), index, UNNAMED),
            Operation::Insert { tuple, element, index } => {
                LLVMBuildInsertValue(b, self.value(tuple), self.value(element), index, UNNAMED)
            }
            Operation::Call(ref call) => self.call(call),
            Operation::AtomicUpdate { op, pointer, value, ordering, scope } => {
                let (pointer, value, ordering) = (self.value(pointer), self.value(value), atomic_ordering(ordering));
                LLVMBuildAtomicRMWSyncScope(b, atomic_opcode(op), pointer, value, ordering, self.scope(scope))
            }
            Operation::CompareExchange { pointer, expected, new, ordering, scope } => {
                let on_failure = match ordering {
                    Ordering::Release => Ordering::Relaxed,
                    Ordering::AcquireRelease => Ordering::Acquire,
                    other => other,
                };
                let [success, failure] = [ordering, on_failure].map(atomic_ordering);
                let [pointer, expected, new] = [pointer, expected, new].map(|value| self.value(value));
                LLVMBuildAtomicCmpXchgSyncScope(b, pointer, expected, new, success, failure, self.scope(scope))
            }
            Operation::Fence(ordering, scope) => {
                LLVMBuildFenceSyncScope(b, atomic_ordering(ordering), self.scope(scope), UNNAMED)
            }
            Operation::LandingPad { ref clauses, is_cleanup } => {
                let signature = LLVMFunctionType(self.module.ty(&Type::I32), null_mut(), 0, 1);
                let personality = self.module.implicit_function(Symbol::intern("__gxx_personality_v0"), signature);
                let pad = LLVMBuildLandingPad(b, ty, personality, clauses.len() as u32, UNNAMED);
                clauses.iter().for_each(|&clause| LLVMAddClause(pad, self.value(clause)));
                LLVMSetCleanup(pad, is_cleanup.into());
                pad
            }
        }
    }

    unsafe fn scope(&self, scope: Scope) -> u32 {
        let name = match (scope, self.module.is_amd()) {
            (Scope::System, _) => "",
            (Scope::Device, false) => "device",
            (Scope::Device, true) => "agent",
            (Scope::Block, false) => "block",
            (Scope::Block, true) => "workgroup",
        };
        LLVMGetSyncScopeID(self.module.context, name.as_ptr().cast(), name.len())
    }

    unsafe fn binary(&self, op: BinaryOp, left: Value, right: Value, ty: &Type) -> LLVMValueRef {
        let build = match op {
            BinaryOp::Add => LLVMBuildAdd,
            BinaryOp::Sub => LLVMBuildSub,
            BinaryOp::Mul => LLVMBuildMul,
            BinaryOp::SignedAdd => LLVMBuildNSWAdd,
            BinaryOp::SignedSub => LLVMBuildNSWSub,
            BinaryOp::SignedMul => LLVMBuildNSWMul,
            BinaryOp::SignedDiv => LLVMBuildSDiv,
            BinaryOp::ExactDiv => LLVMBuildExactSDiv,
            BinaryOp::SignedRem => LLVMBuildSRem,
            BinaryOp::UnsignedDiv => LLVMBuildUDiv,
            BinaryOp::UnsignedRem => LLVMBuildURem,
            BinaryOp::ShiftLeft => LLVMBuildShl,
            BinaryOp::SignedShiftRight => LLVMBuildAShr,
            BinaryOp::UnsignedShiftRight => LLVMBuildLShr,
            BinaryOp::And => LLVMBuildAnd,
            BinaryOp::Or => LLVMBuildOr,
            BinaryOp::Xor => LLVMBuildXor,
            BinaryOp::FloatAdd => LLVMBuildFAdd,
            BinaryOp::FloatSub => LLVMBuildFSub,
            BinaryOp::FloatMul => LLVMBuildFMul,
            BinaryOp::FloatDiv => LLVMBuildFDiv,
        };
        let result = build(self.builder, self.value(left), self.value(right), UNNAMED);
        if self.module.is_device() && ty.is_float() && !LLVMIsAInstruction(result).is_null() {
            let math = self.module.options.math;
            let is_approximate = op == BinaryOp::FloatDiv && *ty == Type::F32 && !math.precise_division;
            let contract = if math.contract { LLVMFastMathAllowContract } else { 0 };
            LLVMSetFastMathFlags(result, contract | if is_approximate { LLVMFastMathApproxFunc } else { 0 });
        }
        result
    }

    unsafe fn call(&mut self, call: &Call) -> LLVMValueRef {
        let ty = self.module.function_type(&call.signature, call.fixed_count as usize);
        let callee = match &call.callee {
            Callee::Pointer(pointer) => self.value(*pointer),
            Callee::Intrinsic(name) => self.module.implicit_function(*name, ty),
            Callee::Assembly { text, constraints, has_side_effects } => LLVMGetInlineAsm(
                ty,
                text.as_ptr().cast(),
                text.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                (*has_side_effects).into(),
                0,
                LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
                0,
            ),
        };
        let mut arguments: Vec<_> = call.arguments.iter().map(|&argument| self.value(argument)).collect();
        let (list, count) = (arguments.as_mut_ptr(), arguments.len() as u32);
        let result = match call.edges {
            Some((next, pad)) => {
                LLVMBuildInvoke2(self.builder, ty, callee, list, count, self.block(next), self.block(pad), UNNAMED)
            }
            None => LLVMBuildCall2(self.builder, ty, callee, list, count, UNNAMED),
        };
        let add = |index, attribute| LLVMAddCallSiteAttribute(result, index, attribute);
        if !matches!(call.callee, Callee::Intrinsic(_)) {
            self.module.signature_attributes(&call.signature, add);
        }
        if let Callee::Assembly { constraints, has_side_effects, .. } = &call.callee {
            // Operands in memory are marked with `*`, and LLVM wants a type for each.
            let operands = constraints.split(',').filter(|text| text.contains('*') || !text.starts_with(['=', '~']));
            for (index, _) in (1..).zip(operands).filter(|(_, text)| text.contains('*')) {
                add(index, self.module.attributes.typed("elementtype", self.module.ty(&Type::I8)));
            }
            if !has_side_effects && !constraints.contains('*') && !constraints.contains("~{memory}") {
                add(LLVMAttributeFunctionIndex, self.module.attributes.number("memory", 0));
            }
        }
        result
    }

    unsafe fn terminator(&self, terminator: &Terminator) {
        let b = self.builder;
        match *terminator {
            Terminator::Jump(target, unroll) => {
                let jump = LLVMBuildBr(b, self.block(target));
                if let Some(unroll) = unroll {
                    self.request_unrolling(jump, unroll);
                }
            }
            Terminator::Branch(condition, if_true, if_false) => {
                LLVMBuildCondBr(b, self.value(condition), self.block(if_true), self.block(if_false));
            }
            Terminator::Switch { value, ref cases, default } => {
                let switch = LLVMBuildSwitch(b, self.value(value), self.block(default), cases.len() as u32);
                cases.iter().for_each(|&(case, block)| LLVMAddCase(switch, self.value(case), self.block(block)));
            }
            Terminator::Return(None) => _ = LLVMBuildRetVoid(b),
            Terminator::Return(Some(value)) => _ = LLVMBuildRet(b, self.value(value)),
            Terminator::Invoke(..) => {}
            Terminator::Resume(value) => _ = LLVMBuildResume(b, self.value(value)),
            Terminator::Unreachable => _ = LLVMBuildUnreachable(b),
        }
    }

    unsafe fn request_unrolling(&self, jump: LLVMValueRef, unroll: Unroll) {
        let context = self.module.context;
        let text = |text: &str| LLVMMDStringInContext2(context, text.as_ptr().cast(), text.len());
        let node =
            |operands: &mut [LLVMMetadataRef]| LLVMMDNodeInContext2(context, operands.as_mut_ptr(), operands.len());
        let request = match unroll {
            Unroll::Enable => node(&mut [text("llvm.loop.unroll.enable")]),
            Unroll::Disable => node(&mut [text("llvm.loop.unroll.disable")]),
            Unroll::Count(count) => node(&mut [
                text("llvm.loop.unroll.count"),
                LLVMValueAsMetadata(self.module.int(&Type::I32, count.into())),
            ]),
        };
        // A loop's identity is a node whose first operand is itself.
        let placeholder = LLVMTemporaryMDNode(context, null_mut(), 0);
        let identity = node(&mut [placeholder, request]);
        LLVMMetadataReplaceAllUsesWith(placeholder, identity);
        let kind = "llvm.loop";
        let kind = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
        LLVMSetMetadata(jump, kind, LLVMMetadataAsValue(context, identity));
    }
}

fn with_access(instruction: LLVMValueRef, access: Access) -> LLVMValueRef {
    unsafe {
        LLVMSetAlignment(instruction, access.align);
        LLVMSetVolatile(instruction, access.is_volatile.into());
        if let Some(ordering) = access.ordering {
            LLVMSetOrdering(instruction, atomic_ordering(ordering));
        }
    }
    instruction
}

fn compare(builder: LLVMBuilderRef, predicate: Predicate, left: LLVMValueRef, right: LLVMValueRef) -> LLVMValueRef {
    use LLVMIntPredicate::*;
    use LLVMRealPredicate::*;
    let integers = |predicate| unsafe { LLVMBuildICmp(builder, predicate, left, right, UNNAMED) };
    let floats = |predicate| unsafe { LLVMBuildFCmp(builder, predicate, left, right, UNNAMED) };
    match predicate {
        Predicate::Equal => integers(LLVMIntEQ),
        Predicate::NotEqual => integers(LLVMIntNE),
        Predicate::SignedLess => integers(LLVMIntSLT),
        Predicate::SignedLessEqual => integers(LLVMIntSLE),
        Predicate::SignedGreater => integers(LLVMIntSGT),
        Predicate::SignedGreaterEqual => integers(LLVMIntSGE),
        Predicate::UnsignedLess => integers(LLVMIntULT),
        Predicate::UnsignedLessEqual => integers(LLVMIntULE),
        Predicate::UnsignedGreater => integers(LLVMIntUGT),
        Predicate::UnsignedGreaterEqual => integers(LLVMIntUGE),
        Predicate::FloatEqual => floats(LLVMRealOEQ),
        Predicate::FloatNotEqual => floats(LLVMRealUNE),
        Predicate::FloatLess => floats(LLVMRealOLT),
        Predicate::FloatLessEqual => floats(LLVMRealOLE),
        Predicate::FloatGreater => floats(LLVMRealOGT),
        Predicate::FloatGreaterEqual => floats(LLVMRealOGE),
        Predicate::FloatLessOrGreater => floats(LLVMRealONE),
        Predicate::FloatUnordered => floats(LLVMRealUNO),
    }
}

fn cast_opcode(op: CastOp) -> LLVMOpcode {
    match op {
        CastOp::Truncate => LLVMOpcode::LLVMTrunc,
        CastOp::ZeroExtend => LLVMOpcode::LLVMZExt,
        CastOp::SignExtend => LLVMOpcode::LLVMSExt,
        CastOp::FloatTruncate => LLVMOpcode::LLVMFPTrunc,
        CastOp::FloatExtend => LLVMOpcode::LLVMFPExt,
        CastOp::FloatToSigned => LLVMOpcode::LLVMFPToSI,
        CastOp::FloatToUnsigned => LLVMOpcode::LLVMFPToUI,
        CastOp::SignedToFloat => LLVMOpcode::LLVMSIToFP,
        CastOp::UnsignedToFloat => LLVMOpcode::LLVMUIToFP,
        CastOp::PointerToInt => LLVMOpcode::LLVMPtrToInt,
        CastOp::IntToPointer => LLVMOpcode::LLVMIntToPtr,
        CastOp::Reinterpret => LLVMOpcode::LLVMBitCast,
        CastOp::AddressSpace => LLVMOpcode::LLVMAddrSpaceCast,
    }
}

fn atomic_opcode(op: AtomicOp) -> LLVMAtomicRMWBinOp {
    use LLVMAtomicRMWBinOp::*;
    match op {
        AtomicOp::Exchange => LLVMAtomicRMWBinOpXchg,
        AtomicOp::Add => LLVMAtomicRMWBinOpAdd,
        AtomicOp::Sub => LLVMAtomicRMWBinOpSub,
        AtomicOp::And => LLVMAtomicRMWBinOpAnd,
        AtomicOp::Nand => LLVMAtomicRMWBinOpNand,
        AtomicOp::Or => LLVMAtomicRMWBinOpOr,
        AtomicOp::Xor => LLVMAtomicRMWBinOpXor,
        AtomicOp::SignedMax => LLVMAtomicRMWBinOpMax,
        AtomicOp::SignedMin => LLVMAtomicRMWBinOpMin,
        AtomicOp::UnsignedMax => LLVMAtomicRMWBinOpUMax,
        AtomicOp::UnsignedMin => LLVMAtomicRMWBinOpUMin,
        AtomicOp::FloatAdd => LLVMAtomicRMWBinOpFAdd,
        AtomicOp::WrappingIncrement => LLVMAtomicRMWBinOpUIncWrap,
        AtomicOp::WrappingDecrement => LLVMAtomicRMWBinOpUDecWrap,
    }
}

fn atomic_ordering(ordering: Ordering) -> LLVMAtomicOrdering {
    match ordering {
        Ordering::Relaxed => LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic,
        Ordering::Acquire => LLVMAtomicOrdering::LLVMAtomicOrderingAcquire,
        Ordering::Release => LLVMAtomicOrdering::LLVMAtomicOrderingRelease,
        Ordering::AcquireRelease => LLVMAtomicOrdering::LLVMAtomicOrderingAcquireRelease,
        Ordering::Sequential => LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent,
    }
}
