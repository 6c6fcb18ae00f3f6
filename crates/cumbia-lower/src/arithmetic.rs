//! The built-in operators on scalars.

use crate::prelude::*;

impl Lowering<'_, '_> {
    /// Applies `op` to a value of type `ty` and another.
    pub(crate) fn operate(&mut self, op: BinaryOp, left: Value, right: Value, ty: Type) -> Value {
        let (is_float, is_signed) = (ty.is_floating(), self.cx.is_signed(ty));
        fn pick<T>(is_float: bool, is_signed: bool, float: T, signed: T, unsigned: T) -> T {
            match (is_float, is_signed) {
                (true, _) => float,
                (false, true) => signed,
                (false, false) => unsigned,
            }
        }
        use Predicate::*;
        let predicate = |float, signed, unsigned| Some(pick(is_float, is_signed, float, signed, unsigned));
        let predicate = match op {
            BinaryOp::Eq => predicate(FloatEqual, Equal, Equal),
            BinaryOp::Ne => predicate(FloatNotEqual, NotEqual, NotEqual),
            BinaryOp::Lt => predicate(FloatLess, SignedLess, UnsignedLess),
            BinaryOp::Le => predicate(FloatLessEqual, SignedLessEqual, UnsignedLessEqual),
            BinaryOp::Gt => predicate(FloatGreater, SignedGreater, UnsignedGreater),
            BinaryOp::Ge => predicate(FloatGreaterEqual, SignedGreaterEqual, UnsignedGreaterEqual),
            _ => None,
        };
        if let Some(predicate) = predicate {
            return self.b.compare(predicate, left, right);
        }
        if let Some(pointee) = self.cx.checker.pointee(ty) {
            return self.pointer_arithmetic(op, left, right, pointee);
        }
        let choose = |float, signed, unsigned| pick(is_float, is_signed, float, signed, unsigned);
        let operation = match op {
            BinaryOp::Add => choose(Op::FloatAdd, Op::SignedAdd, Op::Add),
            BinaryOp::Sub => choose(Op::FloatSub, Op::SignedSub, Op::Sub),
            BinaryOp::Mul => choose(Op::FloatMul, Op::SignedMul, Op::Mul),
            BinaryOp::Div => choose(Op::FloatDiv, Op::SignedDiv, Op::UnsignedDiv),
            BinaryOp::Rem if is_signed => Op::SignedRem,
            BinaryOp::Rem => Op::UnsignedRem,
            BinaryOp::Shr if is_signed => Op::SignedShiftRight,
            BinaryOp::Shr => Op::UnsignedShiftRight,
            BinaryOp::Shl => Op::ShiftLeft,
            BinaryOp::And => Op::And,
            BinaryOp::Or => Op::Or,
            BinaryOp::Xor => Op::Xor,
            _ => {
                self.cx.unsupported("this operator");
                return left;
            }
        };
        let right = match op {
            BinaryOp::Shl | BinaryOp::Shr => self.b.resize(right, self.b.type_of(left), false),
            _ => right,
        };
        self.b.binary(operation, left, right)
    }

    fn pointer_arithmetic(&mut self, op: BinaryOp, pointer: Value, right: Value, pointee: Type) -> Value {
        let stride = self.size_of(pointee);
        if self.b.type_of(right) == ir::Type::PTR {
            let [left, right] =
                [pointer, right].map(|pointer| self.b.cast(CastOp::PointerToInt, pointer, ir::Type::I64));
            let bytes = self.b.binary(Op::Sub, left, right);
            return if stride <= 1 { bytes } else { self.b.binary_with(Op::ExactDiv, bytes, stride as i64) };
        }
        let index = if op == BinaryOp::Sub { self.negate(right, Type::SIZE) } else { right };
        self.b.index(pointer, index, stride)
    }

    pub(crate) fn negate(&mut self, value: Value, ty: Type) -> Value {
        let lowered = self.b.type_of(value);
        if lowered.is_float() {
            return self.b.push(lowered, Operation::FloatNegate(value));
        }
        let zero = self.b.zero(lowered);
        self.operate(BinaryOp::Sub, zero, value, ty)
    }

    /// Converts between integers, enumerations and floating-point numbers.
    pub(crate) fn convert_arithmetic(&mut self, value: Value, from: Type, to: Type) -> Value {
        let (source, target) = (self.b.type_of(value), self.cx.scalar_type(to));
        let op = match (source.is_float(), target.is_float()) {
            _ if target == ir::Type::BOOL => return self.b.is_nonzero(value),
            (false, false) => return self.b.resize(value, target, self.cx.is_signed(from)),
            (true, true) => return self.resize_float(value, target),
            (true, false) if self.cx.is_signed(to) => CastOp::FloatToSigned,
            (true, false) => CastOp::FloatToUnsigned,
            (false, true) if self.cx.is_signed(from) => CastOp::SignedToFloat,
            (false, true) => CastOp::UnsignedToFloat,
        };
        if let CastOp::FloatToSigned | CastOp::FloatToUnsigned = op
            && self.cx.is_device
            && matches!(target, ir::Type::Int(32 | 64))
        {
            // A GPU saturates, and programs rely on it; LLVM's own conversion would be undefined out of range.
            if self.cx.is_amd() {
                let sign = if op == CastOp::FloatToSigned { 's' } else { 'u' };
                return self.b.intrinsic(&format!("llvm.fpto{sign}i.sat.{target}.{source}"), target, &[value]);
            }
            let from = if source == ir::Type::F32 { "f" } else { "d" };
            let sign = if op == CastOp::FloatToUnsigned { "u" } else { "" };
            let to = if target == ir::Type::I32 { "i" } else { "ll" };
            return self.b.intrinsic(&format!("llvm.nvvm.{from}2{sign}{to}.rz"), target, &[value]);
        }
        self.b.cast(op, value, target)
    }

    pub(crate) fn resize_float(&mut self, value: Value, ty: ir::Type) -> Value {
        let op = if ty.bits() < self.b.type_of(value).bits() { CastOp::FloatTruncate } else { CastOp::FloatExtend };
        self.b.cast(op, value, ty)
    }

    /// The same bits in another type, truncated or extended as an integer would be.
    pub(crate) fn reinterpret(&mut self, value: Value, ty: ir::Type, is_signed: bool) -> Value {
        let source = self.b.type_of(value);
        if source == ty {
            return value;
        }
        let is_pointer = |ty: &ir::Type| matches!(ty, ir::Type::Pointer(_));
        let to_integer = if is_pointer(&source) { CastOp::PointerToInt } else { CastOp::Reinterpret };
        let integer = self.b.cast(to_integer, value, ir::Type::Int(source.bits()));
        let integer = self.b.resize(integer, ir::Type::Int(ty.bits()), is_signed);
        self.b.cast(if is_pointer(&ty) { CastOp::IntToPointer } else { CastOp::Reinterpret }, integer, ty)
    }
}
