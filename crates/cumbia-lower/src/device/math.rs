//! Math on the device. Most functions are libdevice's of the same name, with `__nv_` for any leading underscores.

use crate::prelude::*;

/// Each has a `double` form, and a `float` form that ends in `f`.
const BOTH_PRECISIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi cyl_bessel_i0 \
    cyl_bessel_i1 erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot \
    ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb modf nan nearbyint nextafter norm norm3d \
    norm4d normcdf normcdfinv pow powi rcbrt remainder remquo rhypot rint rnorm rnorm3d rnorm4d round rsqrt scalbn \
    sin sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc y0 y1 yn";

/// Each has a form for each rounding mode.
const ROUNDED: &str = "dadd ddiv dmul double2float double2int double2ll double2uint double2ull drcp dsqrt dsub fadd \
    fdiv float2int float2ll float2uint float2ull fma fmaf fmaf_ieee fmul frcp fsqrt fsub int2float ll2double ll2float \
    uint2float ull2double ull2float";

const OTHERS: &str = "byte_perm double2hiint double2loint frsqrt_rn hadd hiloint2double int2double_rn llabs mul24 \
    mul64hi mulhi rhadd sad saturatef uhadd uint2double_rn umul24 umul64hi umulhi urhadd usad";

/// With leading underscores, or under `--use_fast_math`, these are libdevice's `fast_` forms.
const APPROXIMATE: &str = "cosf exp10f expf fdividef log10f log2f logf powf sincosf sinf tanf tanhf";

pub(super) fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry == name)
}

fn is_in_libdevice(name: &str) -> bool {
    is_listed(BOTH_PRECISIONS, name)
        || is_listed(OTHERS, name)
        || name.strip_suffix('f').is_some_and(|stem| is_listed(BOTH_PRECISIONS, stem))
        || name
            .rsplit_once('_')
            .is_some_and(|(stem, mode)| matches!(mode, "rn" | "rz" | "ru" | "rd") && is_listed(ROUNDED, stem))
}

impl Lowering<'_, '_> {
    /// The common functions that are one instruction. Most kernels call no others, and are spared loading libdevice.
    fn instruction(&mut self, name: &str, arguments: &[Value], result: &ir::Type) -> Option<Value> {
        let intrinsic = match name {
            "min" | "llmin" => "smin",
            "max" | "llmax" => "smax",
            "umin" | "ullmin" => "umin",
            "umax" | "ullmax" => "umax",
            "fma" | "fmaf" => "fma",
            "fmin" | "fminf" => "minimumnum",
            "fmax" | "fmaxf" => "maximumnum",
            "brev" | "brevll" => "bitreverse",
            "popc" | "popcll" => return self.bit_builtin("popcount", arguments, result),
            "abs" | "llabs" | "clz" | "clzll" | "ffs" | "ffsll" => return self.bit_builtin(name, arguments, result),
            "float_as_int" | "float_as_uint" | "int_as_float" | "uint_as_float" | "double_as_longlong"
            | "longlong_as_double" => return arguments.first().copied(),
            _ => return None,
        };
        Some(self.overloaded(intrinsic, arguments))
    }

    pub(super) fn device_math(&mut self, full_name: &str, arguments: &[Value], result: &ir::Type) -> Option<Value> {
        let name = full_name.trim_start_matches('_');
        if let Some(value) = self.float_builtin(name, arguments, result) {
            return Some(value);
        }
        if let Some(value) = self.instruction(name, arguments, result) {
            return Some(value);
        }
        if is_listed(APPROXIMATE, name) && (name != full_name || self.cx.options.fast_math) {
            return Some(self.call_runtime(&format!("__nv_fast_{name}"), result.clone(), arguments));
        }
        let mut arguments = arguments.to_vec();
        // `long double` is computed as `double`, and `long` is `long long`.
        let name = name.strip_suffix('l').filter(|_| !is_in_libdevice(name)).unwrap_or(name);
        let name = match (name, &mut arguments[..]) {
            ("fdivide" | "fdividef", &mut [left, right]) => return Some(self.b.binary(Op::FloatDiv, left, right)),
            ("labs" | "lround" | "lroundf" | "lrint" | "lrintf", _) => format!("l{name}"),
            ("scalbln" | "scalblnf", [_, exponent]) => {
                let (low, high) = (self.b.i64(i32::MIN.into()), self.b.i64(i32::MAX.into()));
                let clamped = self.overloaded("smax", &[*exponent, low]);
                let clamped = self.overloaded("smin", &[clamped, high]);
                *exponent = self.b.resize(clamped, ir::Type::I32, true);
                name.replace("scalbln", "scalbn")
            }
            _ if is_in_libdevice(name) => name.to_owned(),
            _ => return None,
        };
        Some(self.call_runtime(&format!("__nv_{name}"), result.clone(), &arguments))
    }
}
