//! PTX's scalar types, and rounding to its floating-point formats.

use std::arch::asm;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) bits: u32,
    /// The low `bits` bits.
    pub(crate) mask: u64,
    /// The sign bit of a signed integer, else 0.
    pub(crate) sign: u64,
    /// For a packed type, the format of each half.
    pub(crate) format: Option<Format>,
}

impl Type {
    pub(crate) const B64: Type = Type { bits: 64, mask: u64::MAX, sign: 0, format: None };

    pub(crate) fn parse(name: &str) -> Option<Type> {
        let (bits, format) = match name {
            "pred" => (1, None),
            "b8" | "u8" | "s8" => (8, None),
            "b16" | "u16" | "s16" => (16, None),
            "b32" | "u32" | "s32" => (32, None),
            "b64" | "u64" | "s64" => (64, None),
            "f16" => (16, Some(Format::HALF)),
            "f16x2" => (32, Some(Format::HALF)),
            "bf16" => (16, Some(Format::BRAIN)),
            "bf16x2" => (32, Some(Format::BRAIN)),
            "f32" => (32, Some(Format::SINGLE)),
            "f64" => (64, Some(Format::DOUBLE)),
            _ => return None,
        };
        let sign = u64::from(name.starts_with('s')) << (bits - 1);
        Some(Type { bits, mask: u64::MAX >> (64 - bits), sign, format })
    }

    pub(crate) fn size(self) -> u64 {
        self.bits.div_ceil(8).into()
    }

    pub(crate) fn is_packed(self) -> bool {
        self.bits == 32 && self.format.is_some_and(|format| format != Format::SINGLE)
    }

    /// Extends to 64 bits, by sign or by zero, without a branch.
    #[inline(always)]
    pub(crate) fn extend(self, bits: u64) -> u64 {
        self.rank(bits).wrapping_sub(self.sign)
    }

    /// An unsigned number that orders as the value does.
    #[inline(always)]
    pub(crate) fn rank(self, bits: u64) -> u64 {
        (bits & self.mask) ^ self.sign
    }

    pub(crate) fn value(self, bits: u64) -> i128 {
        i128::from(self.rank(bits)) - i128::from(self.sign)
    }

    pub(crate) fn saturate(self, value: i128) -> u64 {
        value.clamp(-i128::from(self.sign), (self.mask - self.sign).into()) as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Nearest,
    Down,
    Up,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    pub(crate) const HALF: Format = Format { exponent_bits: 5, fraction_bits: 10 };
    pub(crate) const BRAIN: Format = Format { exponent_bits: 8, fraction_bits: 7 };
    pub(crate) const SINGLE: Format = Format { exponent_bits: 8, fraction_bits: 23 };
    pub(crate) const DOUBLE: Format = Format { exponent_bits: 11, fraction_bits: 52 };

    pub(crate) fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub(crate) fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    /// Replaces a subnormal by the zero of the same sign.
    #[inline(always)]
    pub(crate) fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    #[inline(always)]
    pub(crate) fn decode(self, bits: u64) -> f64 {
        match self {
            Format::DOUBLE => f64::from_bits(bits),
            Format::SINGLE => f32::from_bits(bits as u32).into(),
            Format::BRAIN => f32::from_bits((bits as u32) << 16).into(),
            _ => {
                let fraction = (bits & 0x3ff) as f64;
                let magnitude = match bits >> 10 & 31 {
                    0 => fraction / f64::from(1 << 24),
                    31 if fraction == 0.0 => f64::INFINITY,
                    31 => f64::NAN,
                    exponent => (fraction + 1024.0) * f64::from_bits((exponent + 1023 - 25) << 52),
                };
                if bits & 0x8000 == 0 { magnitude } else { -magnitude }
            }
        }
    }

    #[inline(always)]
    pub(crate) fn encode(self, value: f64, rounding: Rounding) -> u64 {
        let (bits, is_negative) = (value.to_bits(), value.is_sign_negative());
        let (exponent, fraction) = ((bits >> 52 & 0x7ff) as i32, bits & ((1 << 52) - 1));
        match self {
            Format::DOUBLE => bits,
            _ if value.is_nan() => self.sign() - 1,
            Format::SINGLE if rounding == Rounding::Nearest => (value as f32).to_bits().into(),
            _ if value.is_infinite() => self.infinity() | (self.sign() * u64::from(is_negative)),
            _ if exponent == 0 => self.round(is_negative, fraction, -1074, rounding),
            _ => self.round(is_negative, fraction | 1 << 52, exponent - 1075, rounding),
        }
    }

    /// The bits of `magnitude * 2^scale`, rounded.
    pub(crate) fn round(self, is_negative: bool, magnitude: u64, scale: i32, rounding: Rounding) -> u64 {
        let sign = self.sign() * u64::from(is_negative);
        let Some(top) = magnitude.checked_ilog2() else { return sign };
        let least_exponent = 2 - (1 << (self.exponent_bits - 1));
        let exponent = (scale + top as i32).max(least_exponent);
        let dropped = (exponent - self.fraction_bits as i32 - scale + 60).min(127);
        let wide = u128::from(magnitude) << 60;
        let (kept, rest, half) = ((wide >> dropped) as u64, wide & ((1 << dropped) - 1), 1 << (dropped - 1));
        let is_outward = rounding == if is_negative { Rounding::Down } else { Rounding::Up };
        let is_nearest = rounding == Rounding::Nearest;
        let increment = if is_nearest { rest + u128::from(kept & 1) > half } else { is_outward && rest != 0 };
        // The leading one carries into the exponent field, which also turns the largest subnormal into a normal.
        let bits = (((exponent - least_exponent) as u64) << self.fraction_bits) + kept + u64::from(increment);
        sign | bits.min(self.infinity() - u64::from(!is_nearest && !is_outward))
    }
}

/// Defines double-precision arithmetic in any rounding mode. Rounding its result again in the same direction gives
/// the correctly rounded result of a narrower format.
macro_rules! directed {
    ($($name:ident: $instruction:literal, $nearest:expr;)*) => {$(
        #[inline(always)]
        pub(crate) fn $name(mut a: f64, b: f64, c: f64, rounding: Rounding) -> f64 {
            if rounding == Rounding::Nearest {
                return $nearest(a, b, c);
            }
            let mut control = [0x1f80 | (rounding as u32) << 13, 0];
            // SAFETY: The block restores the floating-point control register before it ends.
            unsafe {
                asm!(
                    "stmxcsr [{control} + 4]", "ldmxcsr [{control}]", $instruction, "ldmxcsr [{control} + 4]",
                    control = in(reg) control.as_mut_ptr(), inout("xmm0") a, in("xmm1") b, in("xmm2") c,
                    options(nostack),
                );
            }
            a
        }
    )*};
}

directed! {
    add: "addsd xmm0, xmm1", |a, b, _| a + b;
    subtract: "subsd xmm0, xmm1", |a, b, _| a - b;
    multiply: "mulsd xmm0, xmm1", |a, b, _| a * b;
    divide: "divsd xmm0, xmm1", |a, b, _| a / b;
    square_root: "sqrtsd xmm0, xmm0", |a: f64, _, _| a.sqrt();
    multiply_add: "vfmadd213sd xmm0, xmm1, xmm2", f64::mul_add;
}
