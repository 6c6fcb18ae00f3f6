//! Exact floating point on the bits of the target's four formats, whatever the machine that compiles does.

use std::cmp::Ordering;
use std::num::FpCategory;

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Category, Float, FloatConvert, Round, Status, StatusAnd};

use crate::model::{BinaryOp, Builtin, Type, Value};

/// Evaluates `$body` with `$format` naming the format of the type `$ty`.
macro_rules! in_format {
    ($ty:expr, $format:ident => $body:expr) => {
        match $ty.as_builtin() {
            Some(Builtin::Float) => in_format!(@with $format = Single, $body),
            Some(Builtin::LongDouble) => in_format!(@with $format = X87DoubleExtended, $body),
            Some(Builtin::Float128) => in_format!(@with $format = Quad, $body),
            _ => in_format!(@with $format = Double, $body),
        }
    };
    (@with $format:ident = $actual:ty, $body:expr) => {{
        type $format = $actual;
        $body
    }};
}

pub(crate) fn float_literal(spelling: cumbia_source::Symbol, builtin: Builtin) -> Value {
    // A hexadecimal literal ends with a decimal exponent, so any letters at the end are a suffix.
    let digits = spelling.as_str().trim_end_matches(char::is_alphabetic).replace('\'', "");
    let quick = match builtin {
        Builtin::Float => digits.parse::<f32>().ok().map(|value| value.to_bits().into()),
        Builtin::Double => digits.parse::<f64>().ok().map(|value| value.to_bits().into()),
        _ => None,
    };
    let general = || in_format!(Type::builtin(builtin), F => digits.parse::<F>().map_or(0, Float::to_bits));
    Value::Float(quick.unwrap_or_else(general))
}

/// Whether the value is still in range after conversion.
pub(crate) fn float_fits(value: u128, from: Type, to: Type) -> bool {
    !convert(value, from, to).status.contains(Status::OVERFLOW)
}

/// Whether the floating type has exactly this value.
pub(crate) fn int_fits_float(value: i128, to: Type) -> bool {
    from_int(value, true, to).status == Status::OK
}

pub(super) fn convert(bits: u128, from: Type, to: Type) -> StatusAnd<u128> {
    if from.unqualified() == to.unqualified() {
        return Status::OK.and(bits);
    }
    in_format!(from, F => in_format!(to, T => F::from_bits(bits).convert(&mut false).map(T::to_bits)))
}

pub(super) fn from_int(value: i128, is_signed: bool, to: Type) -> StatusAnd<u128> {
    in_format!(to, F => if is_signed { F::from_i128(value) } else { F::from_u128(value as u128) }.map(Float::to_bits))
}

/// Truncates. `None` if the result is out of range.
pub(super) fn to_int(bits: u128, from: Type, width: u32, is_signed: bool) -> Option<i128> {
    let whole = round(bits, from, Round::TowardZero);
    let whole = if classify(whole, from) == FpCategory::Zero { 0 } else { whole };
    let result = in_format!(from, F => match is_signed {
        true => F::from_bits(whole).to_i128(width as usize),
        false => F::from_bits(whole).to_u128(width as usize).map(|value| value as i128),
    });
    (!result.status.contains(Status::INVALID_OP)).then_some(result.value)
}

/// `Rem` is C's `fmod`. `None` for an operator that is not arithmetic.
pub(super) fn arithmetic(op: BinaryOp, left: u128, right: u128, ty: Type) -> Option<StatusAnd<u128>> {
    in_format!(ty, F => {
        let (left, right) = (F::from_bits(left), F::from_bits(right));
        let result = match op {
            BinaryOp::Add => left + right,
            BinaryOp::Sub => left - right,
            BinaryOp::Mul => left * right,
            BinaryOp::Div => left / right,
            BinaryOp::Rem => left % right,
            _ => return None,
        };
        Some(result.map(Float::to_bits))
    })
}

pub(super) fn order(left: u128, right: u128, ty: Type) -> Option<Ordering> {
    in_format!(ty, F => F::from_bits(left).partial_cmp(&F::from_bits(right)))
}

pub(super) fn round(bits: u128, ty: Type, direction: Round) -> u128 {
    in_format!(ty, F => F::from_bits(bits).round_to_integral(direction).value.to_bits())
}

/// Multiplies by a power of two.
pub(super) fn scale(bits: u128, ty: Type, exponent: i32) -> u128 {
    in_format!(ty, F => F::from_bits(bits).scalbn(exponent).to_bits())
}

/// IEEE 754 fixes the result, so the compiling machine's is the target's.
pub(super) fn square_root(bits: u128, ty: Type) -> Option<u128> {
    let root = match ty.as_builtin()? {
        Builtin::Float => f32::from_bits(bits as u32).sqrt().to_bits().into(),
        Builtin::Double => f64::from_bits(bits as u64).sqrt().to_bits().into(),
        _ => return None,
    };
    (classify(root, ty) != FpCategory::Nan).then_some(root)
}

pub(super) fn classify(bits: u128, ty: Type) -> FpCategory {
    in_format!(ty, F => match F::from_bits(bits).category() {
        Category::NaN => FpCategory::Nan,
        Category::Infinity => FpCategory::Infinite,
        Category::Zero => FpCategory::Zero,
        Category::Normal if F::from_bits(bits).is_denormal() => FpCategory::Subnormal,
        Category::Normal => FpCategory::Normal,
    })
}

pub(super) fn sign_bit(ty: Type) -> u128 {
    in_format!(ty, F => 1 << (F::BITS - 1))
}

pub(super) fn infinity(ty: Type) -> u128 {
    in_format!(ty, F => F::INFINITY.to_bits())
}

pub(super) fn quiet_nan(payload: Option<u128>, ty: Type) -> u128 {
    in_format!(ty, F => F::qnan(payload).to_bits())
}

pub(super) fn signaling_nan(payload: Option<u128>, ty: Type) -> u128 {
    in_format!(ty, F => F::snan(payload).to_bits())
}
