//! The builtin and C library functions that can be called in a constant expression.

use std::cmp::Ordering;
use std::num::FpCategory;

use rustc_apfloat::{Round, Status};

use super::arithmetic::{compare, wrap};
use super::expr::boolean;
use super::{Machine, Outcome, UNSUPPORTED, float};
use crate::prelude::*;

pub(super) const NOT_CONSTEXPR: &str = "it calls a function that is not constexpr";

impl Machine<'_> {
    pub(super) fn builtin(&mut self, name: &str, args: &[Expr], ty: Type) -> Outcome<Value> {
        let name = name.strip_prefix("__builtin_").unwrap_or(name);
        match (name, args) {
            ("is_constant_evaluated", _) => Ok(boolean(true)),
            ("constant_p", [arg]) => {
                // The operand is not evaluated, so it runs apart from every object that it could change.
                Ok(boolean(matches!(self.checker.evaluate(arg), Ok(Value::Int(_) | Value::Float(_) | Value::Null))))
            }
            ("expect" | "expect_with_probability" | "launder" | "assume_aligned", [value, others @ ..]) => {
                let value = self.operand(value)?;
                others.iter().try_for_each(|other| self.discard(other)).map(|()| value)
            }
            ("addressof", [object]) => self.operand(object),
            ("assume", _) => Ok(Value::Indeterminate),
            ("__atomic_always_lock_free" | "__atomic_is_lock_free", [size, _]) => match self.integer(size)? {
                1 | 2 | 4 | 8 => Ok(boolean(true)),
                _ if name == "__atomic_always_lock_free" => Ok(boolean(false)),
                _ => Err(NOT_CONSTEXPR),
            },
            (_, [left, right, result]) if name.contains("_overflow") => self.overflow(name, left, right, result),
            _ => self.library_function(name, args, ty),
        }
    }

    /// `ty` is the type of the result.
    pub(super) fn library_function(&mut self, name: &str, args: &[Expr], ty: Type) -> Outcome<Value> {
        let values = args.iter().map(|arg| self.operand(arg)).collect::<Outcome<SmallVec<[Value; 3]>>>()?;
        let result = match values[..] {
            [] if name.starts_with("huge_val") || name.starts_with("inf") => Some(Value::Float(float::infinity(ty))),
            [Value::Int(value)] => {
                integer_function(name, value, self.checker.bit_width(args[0].ty)).map(|result| self.int(result, ty))
            }
            [.., Value::Float(bits)] if name == "fpclassify" && values.len() == 6 => {
                use FpCategory::*;
                let class = float::classify(bits, args[5].ty);
                [Nan, Infinite, Normal, Subnormal, Zero]
                    .iter()
                    .position(|&other| other == class)
                    .map(|index| values[index].clone())
            }
            [Value::Float(bits), ref others @ ..] => {
                let suffix = if args[0].ty.unqualified() == Type::FLOAT { "f" } else { "l" };
                let apply = |name| float_function(name, bits, others, args[0].ty);
                apply(name).or_else(|| apply(name.strip_suffix(suffix)?))
            }
            [Value::Address(_), ..] => return self.string_function(name, &values, args[0].ty, ty),
            _ => None,
        };
        result.ok_or(NOT_CONSTEXPR)
    }

    fn overflow(&mut self, name: &str, left: &Expr, right: &Expr, result: &Expr) -> Outcome<Value> {
        let mut exact = |operand: &Expr| match self.integer(operand)? {
            // FIXME: an `unsigned __int128` of 2^127 or more needs wider arithmetic.
            value if value < 0 && !self.checker.is_signed(operand.ty) => Err(UNSUPPORTED),
            value => Ok(value),
        };
        let (left, right) = (exact(left)?, exact(right)?);
        let (value, has_overflowed) = match name {
            _ if name.contains("add") => left.overflowing_add(right),
            _ if name.contains("sub") => left.overflowing_sub(right),
            _ => left.overflowing_mul(right),
        };
        let ty = self.checker.pointee(result.ty).unwrap_or(result.ty);
        if has_overflowed && self.checker.underlying_type(ty) == Type::builtin(Builtin::UnsignedInt128) {
            return Err(UNSUPPORTED);
        }
        if !name.ends_with("_p") {
            let pointer = self.value(result)?;
            self.store(&self.target(pointer)?, self.int(value, ty))?;
        }
        Ok(boolean(has_overflowed || !self.checker.can_represent(ty, value)))
    }

    /// The code unit `index` places after `start`, and its address. Bytes compare as unsigned.
    fn unit_at(&mut self, start: &Value, index: i128, width: u32) -> Outcome<(i128, Value)> {
        let first = self.target(start.clone())?;
        let unit = self.type_at(&first.base, &first.path).ok_or(UNSUPPORTED)?;
        if self.checker.bit_width(unit) != width {
            return Err(UNSUPPORTED);
        }
        let pointer = self.advance(start.clone(), unit, index)?;
        match self.load(&self.target(pointer.clone())?, unit)? {
            Value::Int(value) => Ok((wrap(value, width, width > 8), pointer)),
            _ => Err(UNSUPPORTED),
        }
    }

    fn string_function(&mut self, name: &str, values: &[Value], pointer: Type, ty: Type) -> Outcome<Value> {
        let is_wide = self.checker.pointee(pointer).is_some_and(|unit| unit.as_builtin() == Some(Builtin::WChar));
        let width = if is_wide { 32 } else { 8 };
        let ends_at_zero = !name.contains("mem");
        let limit = if let Some(&Value::Int(limit)) = values.get(2) { limit } else { i128::MAX };
        match (name, values) {
            ("strlen" | "wcslen", [text]) => Ok(Value::Int(self.units(text, width)?.len() as i128)),
            ("strcmp" | "strncmp" | "memcmp" | "wcscmp" | "wcsncmp" | "wmemcmp", [left, right, ..]) => {
                for index in 0..limit {
                    let (left, right) = (self.unit_at(left, index, width)?.0, self.unit_at(right, index, width)?.0);
                    if left != right || (left == 0 && ends_at_zero) {
                        return Ok(Value::Int((left - right).signum()));
                    }
                }
                Ok(Value::Int(0))
            }
            ("strchr" | "memchr" | "char_memchr" | "wcschr" | "wmemchr", [text, Value::Int(wanted), ..]) => {
                for index in 0..limit {
                    match self.unit_at(text, index, width)? {
                        (unit, found) if unit == wrap(*wanted, width, is_wide) => return Ok(found),
                        (0, _) if ends_at_zero => break,
                        _ => {}
                    }
                }
                Ok(Value::Null)
            }
            (_, [text]) if name.starts_with("nan") && ty.is_floating() => {
                let text: String = self.units(text, 8)?.into_iter().map(|unit| char::from(unit as u8)).collect();
                let payload = match text.strip_prefix("0x") {
                    _ if text.is_empty() => None,
                    Some(digits) => Some(u128::from_str_radix(digits, 16)),
                    None => Some(u128::from_str_radix(&text, if text.starts_with('0') { 8 } else { 10 })),
                };
                let make = if name.starts_with("nans") { float::signaling_nan } else { float::quiet_nan };
                Ok(Value::Float(make(payload.transpose().map_err(|_| NOT_CONSTEXPR)?, ty)))
            }
            _ => Err(NOT_CONSTEXPR),
        }
    }

    /// The code units before the terminator.
    fn units(&mut self, text: &Value, width: u32) -> Outcome<Vec<i128>> {
        let mut units = Vec::new();
        loop {
            self.charge(1)?;
            match self.unit_at(text, units.len() as i128, width)?.0 {
                0 => return Ok(units),
                unit => units.push(unit),
            }
        }
    }
}

fn integer_function(name: &str, value: i128, width: u32) -> Option<i128> {
    let bits = wrap(value, width, false) as u128;
    let leading_zeros = |bits: u128| bits.leading_zeros() - (128 - width);
    let count = match name.trim_end_matches('l') {
        "abs" | "labs" | "llabs" => return value.checked_abs().filter(|&result| result == wrap(result, width, true)),
        "bswap16" | "bswap32" | "bswap64" | "bswap128" => return Some((bits.swap_bytes() >> (128 - width)) as i128),
        "clz" if bits != 0 => leading_zeros(bits),
        "ctz" if bits != 0 => bits.trailing_zeros(),
        "clrsb" => leading_zeros(if value < 0 { !value } else { value } as u128) - 1,
        "ffs" if bits == 0 => 0,
        "ffs" => bits.trailing_zeros() + 1,
        "popcount" => bits.count_ones(),
        "parity" => bits.count_ones() % 2,
        _ => return None,
    };
    Some(count.into())
}

// FIXME: GCC also folds the functions that IEEE 754 does not round exactly, such as `exp`, `log`, `pow` and `sin`.
fn float_function(name: &str, bits: u128, others: &[Value], ty: Type) -> Option<Value> {
    let (sign, class) = (float::sign_bit(ty), float::classify(bits, ty));
    let is_negative = bits & sign != 0;
    let result = match (name, others) {
        ("isnan", []) => return Some(boolean(class == FpCategory::Nan)),
        ("isinf", []) => return Some(boolean(class == FpCategory::Infinite)),
        ("isinf_sign", []) => {
            return Some(Value::Int(i128::from(class == FpCategory::Infinite) * if is_negative { -1 } else { 1 }));
        }
        ("isfinite" | "finite", []) => return Some(boolean(!matches!(class, FpCategory::Nan | FpCategory::Infinite))),
        ("isnormal", []) => return Some(boolean(class == FpCategory::Normal)),
        ("signbit", []) => return Some(boolean(is_negative)),
        ("fabs", []) => bits & !sign,
        ("sqrt", []) => float::square_root(bits, ty)?,
        ("floor", []) => float::round(bits, ty, Round::TowardNegative),
        ("ceil", []) => float::round(bits, ty, Round::TowardPositive),
        ("trunc", []) => float::round(bits, ty, Round::TowardZero),
        ("round", []) => float::round(bits, ty, Round::NearestTiesToAway),
        ("ldexp" | "scalbn", &[Value::Int(exponent)]) => {
            float::scale(bits, ty, exponent.clamp(-1 << 20, 1 << 20) as i32)
        }
        ("copysign", &[Value::Float(other)]) => bits & !sign | other & sign,
        ("fmod", &[Value::Float(other)]) => {
            float::arithmetic(BinaryOp::Rem, bits, other, ty)
                .filter(|result| !result.status.contains(Status::INVALID_OP))?
                .value
        }
        (_, &[Value::Float(other)]) => match (name, float::order(bits, other, ty)) {
            ("fmin" | "fmax", None) if class == FpCategory::Nan => other,
            ("fmin", Some(Ordering::Greater)) | ("fmax", Some(Ordering::Less)) => other,
            ("fmin" | "fmax", _) => bits,
            ("isgreater", order) => return compare(BinaryOp::Gt, order),
            ("isgreaterequal", order) => return compare(BinaryOp::Ge, order),
            ("isless", order) => return compare(BinaryOp::Lt, order),
            ("islessequal", order) => return compare(BinaryOp::Le, order),
            ("islessgreater", order) => return Some(boolean(order.is_some_and(Ordering::is_ne))),
            ("isunordered", order) => return Some(boolean(order.is_none())),
            _ => return None,
        },
        _ => return None,
    };
    Some(Value::Float(result))
}
