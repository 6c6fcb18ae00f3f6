//! Operators and conversions on scalar values.

use std::cmp::Ordering;

use super::expr::boolean;
use super::{Machine, Outcome, UNSUPPORTED, float};
use crate::prelude::*;

const OVERFLOW: &str = "it overflows";
const DIVIDES_BY_ZERO: &str = "it divides by zero";

/// The low `width` bits of `value`, extended.
pub(super) fn wrap(value: i128, width: u32, is_signed: bool) -> i128 {
    match 128_u32.saturating_sub(width) {
        128 => 0,
        spare if is_signed => value << spare >> spare,
        spare => ((value as u128) << spare >> spare) as i128,
    }
}

/// The result of a comparison, given how its operands are ordered. `None` if `op` does not compare.
pub(super) fn compare(op: BinaryOp, order: Option<Ordering>) -> Option<Value> {
    Some(boolean(match op {
        BinaryOp::Eq => order == Some(Ordering::Equal),
        BinaryOp::Ne => order != Some(Ordering::Equal),
        BinaryOp::Lt => order.is_some_and(Ordering::is_lt),
        BinaryOp::Gt => order.is_some_and(Ordering::is_gt),
        BinaryOp::Le => order.is_some_and(Ordering::is_le),
        BinaryOp::Ge => order.is_some_and(Ordering::is_ge),
        _ => return None,
    }))
}

impl Machine<'_> {
    /// `value` modulo the range of an integer type.
    pub(super) fn int(&self, value: i128, ty: Type) -> Value {
        Value::Int(wrap(value, self.checker.bit_width(ty), self.checker.is_signed(ty)))
    }

    fn part_type(&self, ty: Type) -> Option<Type> {
        match self.checker[ty] {
            TypeKind::Complex(part) => Some(Type::builtin(part)),
            _ => None,
        }
    }

    pub(super) fn convert(&mut self, value: Value, from: Type, to: Type) -> Outcome<Value> {
        let is_to_bool = self.checker.underlying_type(to) == Type::BOOL;
        match (value, self.part_type(from), self.part_type(to)) {
            (Value::Record(parts), Some(from), Some(to)) => {
                parts.into_iter().map(|part| self.convert(part, from, to)).collect::<Outcome<_>>().map(Value::Record)
            }
            (Value::Record(mut parts), Some(from), None) => match self.convert(parts.swap_remove(0), from, to)? {
                Value::Int(0) if is_to_bool => self.convert(parts.swap_remove(0), from, to),
                real => Ok(real),
            },
            (value, _, Some(to)) => {
                Ok(Value::Record(vec![self.convert(value, from, to)?, self.checker.zero_value(to)]))
            }
            (Value::Int(value), ..) if is_to_bool => Ok(boolean(value != 0)),
            (Value::Int(value), ..) if to.is_floating() => {
                Ok(Value::Float(float::from_int(value, self.checker.is_signed(from), to).value))
            }
            (Value::Int(value), ..) => Ok(self.int(value, to)),
            (Value::Float(bits), ..) if is_to_bool => Ok(boolean(float::order(bits, 0, from) != Some(Ordering::Equal))),
            (Value::Float(bits), ..) if to.is_floating() => Ok(Value::Float(float::convert(bits, from, to).value)),
            (Value::Float(bits), ..) => {
                float::to_int(bits, from, self.checker.bit_width(to), self.checker.is_signed(to))
                    .map(Value::Int)
                    .ok_or(OVERFLOW)
            }
            _ => Err(UNSUPPORTED),
        }
    }

    pub(super) fn bit_cast(&mut self, value: Value, from: Type, to: Type) -> Outcome<Value> {
        // FIXME: classes and arrays are not taken apart into bytes.
        let bits = match value {
            Value::Int(value) => wrap(value, self.checker.bit_width(from), false),
            Value::Float(bits) => bits as i128,
            _ => return Err(UNSUPPORTED),
        };
        match self.checker.zero_value(to) {
            Value::Int(_) => Ok(self.int(bits, to)),
            Value::Float(_) => Ok(Value::Float(bits as u128)),
            _ => Err(UNSUPPORTED),
        }
    }

    pub(super) fn negate(&mut self, value: Value, ty: Type) -> Outcome<Value> {
        match (value, self.part_type(ty)) {
            (Value::Int(value), _) => self.integer_operation(BinaryOp::Sub, ty, 0, value),
            (Value::Float(bits), _) => Ok(Value::Float(bits ^ float::sign_bit(ty))),
            (Value::Record(parts), Some(ty)) => {
                parts.into_iter().map(|part| self.negate(part, ty)).collect::<Outcome<_>>().map(Value::Record)
            }
            _ => Err(UNSUPPORTED),
        }
    }

    /// Of a complex number, this is the conjugate.
    pub(super) fn complement(&mut self, value: Value, ty: Type) -> Outcome<Value> {
        match (value, self.part_type(ty)) {
            (Value::Int(value), _) => Ok(self.int(!value, ty)),
            (Value::Record(parts), Some(ty)) => {
                Ok(Value::Record(vec![parts[0].clone(), self.negate(parts[1].clone(), ty)?]))
            }
            _ => Err(UNSUPPORTED),
        }
    }

    /// `ty` is the type of the left operand.
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Type, left: Value, right: Value) -> Outcome<Value> {
        match (&left, &right) {
            (&Value::Int(left), &Value::Int(right)) => self.integer_operation(op, ty, left, right),
            (&Value::Float(left), &Value::Float(right)) => self.float_operation(op, ty, left, right),
            (Value::Record(left), Value::Record(right)) => self.complex_operation(op, ty, left, right),
            _ => match self.checker.pointee(ty) {
                Some(element) => self.pointer_operation(op, element, left, right),
                None => compare(op, (left == right).then_some(Ordering::Equal)).ok_or(UNSUPPORTED),
            },
        }
    }

    fn integer_operation(&self, op: BinaryOp, ty: Type, left: i128, right: i128) -> Outcome<Value> {
        let (width, is_signed) = (self.checker.bit_width(ty), self.checker.is_signed(ty));
        let (left_bits, right_bits) = (left as u128, right as u128);
        let (result, has_overflowed) = match op {
            BinaryOp::Add => left.overflowing_add(right),
            BinaryOp::Sub => left.overflowing_sub(right),
            BinaryOp::Mul => left.overflowing_mul(right),
            BinaryOp::Div | BinaryOp::Rem if right == 0 => return Err(DIVIDES_BY_ZERO),
            BinaryOp::Div if is_signed => left.overflowing_div(right),
            BinaryOp::Div => ((left_bits / right_bits) as i128, false),
            // The remainder is undefined where the quotient overflows.
            BinaryOp::Rem if is_signed => (left.wrapping_rem(right), right == -1 && left == i128::MIN >> (128 - width)),
            BinaryOp::Rem => ((left_bits % right_bits) as i128, false),
            BinaryOp::And => (left & right, false),
            BinaryOp::Or => (left | right, false),
            BinaryOp::Xor => (left ^ right, false),
            BinaryOp::Shl | BinaryOp::Shr if right_bits >= width.into() => {
                return Err("it shifts by a negative count, or by the width of the type or more");
            }
            // This is C++20's rule, which real code relies on in every standard.
            BinaryOp::Shl => (wrap(left << right, width, is_signed), false),
            BinaryOp::Shr if is_signed => (left >> right, false),
            BinaryOp::Shr => ((left_bits >> right) as i128, false),
            _ => {
                return compare(op, Some(if is_signed { left.cmp(&right) } else { left_bits.cmp(&right_bits) }))
                    .ok_or(UNSUPPORTED);
            }
        };
        let wrapped = wrap(result, width, is_signed);
        if is_signed && (has_overflowed || wrapped != result) { Err(OVERFLOW) } else { Ok(Value::Int(wrapped)) }
    }

    fn float_operation(&mut self, op: BinaryOp, ty: Type, left: u128, right: u128) -> Outcome<Value> {
        let Some(result) = float::arithmetic(op, left, right, ty) else {
            return compare(op, float::order(left, right, ty)).ok_or(UNSUPPORTED);
        };
        if result.status.contains(rustc_apfloat::Status::DIV_BY_ZERO) {
            self.fold(DIVIDES_BY_ZERO)?;
        } else if result.status.contains(rustc_apfloat::Status::INVALID_OP) {
            self.fold("its result is not a number")?;
        }
        Ok(Value::Float(result.value))
    }

    fn complex_operation(&mut self, op: BinaryOp, ty: Type, left: &[Value], right: &[Value]) -> Outcome<Value> {
        use BinaryOp::{Add, Div, Eq, Mul, Ne, Sub};
        let (Some(part), [a, b], [c, d]) = (self.part_type(ty), left, right) else { return Err(UNSUPPORTED) };
        let mut apply = |op, left: &Value, right: &Value| self.binary(op, part, left.clone(), right.clone());
        let mut products = |op, [w, x, y, z]: [&Value; 4]| {
            let (first, second) = (apply(Mul, w, x)?, apply(Mul, y, z)?);
            apply(op, &first, &second)
        };
        Ok(Value::Record(match op {
            Mul => vec![products(Sub, [a, c, b, d])?, products(Add, [a, d, b, c])?],
            Div => {
                let norm = products(Add, [c, c, d, d])?;
                let (real, imaginary) = (products(Add, [a, c, b, d])?, products(Sub, [b, c, a, d])?);
                vec![apply(Div, &real, &norm)?, apply(Div, &imaginary, &norm)?]
            }
            Add | Sub => vec![apply(op, a, c)?, apply(op, b, d)?],
            Eq | Ne => {
                let is_equal = apply(Eq, a, c)? == boolean(true) && apply(Eq, b, d)? == boolean(true);
                return Ok(boolean(is_equal == (op == Eq)));
            }
            _ => return Err(UNSUPPORTED),
        }))
    }

    fn pointer_operation(&mut self, op: BinaryOp, element: Type, left: Value, right: Value) -> Outcome<Value> {
        const UNRELATED: &str = "it orders or subtracts pointers to different objects";
        match (op, &right) {
            (BinaryOp::Add, &Value::Int(count)) => self.advance(left, element, count),
            (BinaryOp::Sub, &Value::Int(count)) => self.advance(left, element, count.saturating_neg()),
            (BinaryOp::Sub, _) => {
                let distance = self.distance(&left, &right)?.ok_or(UNRELATED)?;
                Ok(Value::Int(i128::from(distance) / i128::from(self.checker.size_of(element).max(1))))
            }
            _ => {
                self.is_non_null(&left).and(self.is_non_null(&right))?;
                match self.distance(&left, &right)? {
                    None if !matches!(op, BinaryOp::Eq | BinaryOp::Ne) => Err(UNRELATED),
                    distance => compare(op, distance.map(|distance| distance.cmp(&0))).ok_or(UNSUPPORTED),
                }
            }
        }
    }
}
