//! The meaning of floating-point instructions and of conversions.
//!
//! The general path computes in double precision and rounds to the instruction's format. Approximate instructions
//! give the accurate result, which lies within the error that PTX allows them.

use std::cmp::Ordering;

use crate::instruction::{Computation, Update, binary, ternary, unary};
use crate::number::{self, Format, Rounding, Type};
use crate::syntax::Opcode;

/// How an instruction reads its operands and writes its result.
#[derive(Clone, Copy)]
struct Mode {
    format: Format,
    rounding: Rounding,
    flushes: bool,
    /// The range that `.sat` or `.relu` clamps to, with what a NaN becomes.
    clamp: Option<(f64, f64)>,
}

impl Mode {
    fn plain(format: Format) -> Mode {
        Mode { format, rounding: Rounding::Nearest, flushes: false, clamp: None }
    }

    fn parse(opcode: &mut Opcode<'_>, format: Format) -> Mode {
        let rounding = match opcode.take_any(&["rn", "rz", "rm", "rp", "approx", "full"]) {
            Some("rz") => Rounding::Zero,
            Some("rm") => Rounding::Down,
            Some("rp") => Rounding::Up,
            _ => Rounding::Nearest,
        };
        let range = |name| if name == "sat" { (1.0, 0.0) } else { (f64::INFINITY, f64::NAN) };
        Mode { format, rounding, flushes: opcode.take("ftz"), clamp: opcode.take_any(&["sat", "relu"]).map(range) }
    }

    #[inline(always)]
    fn flush(self, bits: u64) -> u64 {
        if self.flushes { self.format.flush(bits) } else { bits }
    }

    #[inline(always)]
    fn read(self, bits: u64) -> f64 {
        self.format.decode(self.flush(bits))
    }

    #[inline(always)]
    fn write(self, value: f64) -> u64 {
        let value = match self.clamp {
            Some((_, for_nan)) if value.is_nan() => for_nan,
            Some(_) if value <= 0.0 => 0.0,
            Some((top, _)) => value.min(top),
            None => value,
        };
        self.flush(self.format.encode(value, self.rounding))
    }
}

/// Applies `f` to a scalar, or to both halves of a packed value.
#[inline(always)]
fn each_half(ty: Type, [a, b, c]: [u64; 3], f: impl Fn(u64, u64, u64) -> u64) -> u64 {
    let low = f(a, b, c);
    if ty.is_packed() { low & 0xffff | f(a >> 16, b >> 16, c >> 16) << 16 } else { low }
}

/// The common case, with loops that vectorise.
fn native(name: &str, mode: Mode) -> Option<Computation> {
    macro_rules! table {
        ($read:expr, $write:expr) => {{
            let (read, write) = ($read, $write);
            Some(match name {
                "add" => binary(move |a, b| write(read(a) + read(b))),
                "sub" => binary(move |a, b| write(read(a) - read(b))),
                "mul" => binary(move |a, b| write(read(a) * read(b))),
                "div" => binary(move |a, b| write(read(a) / read(b))),
                "sqrt" => unary(move |a| write(read(a).sqrt())),
                "fma" | "mad" => ternary(move |a, b, c| write(read(a).mul_add(read(b), read(c)))),
                _ => return None,
            })
        }};
    }
    let read = |bits: u64| f32::from_bits(bits as u32);
    let write = |value: f32| u64::from(if value.is_nan() { 0x7fff_ffff } else { value.to_bits() });
    match mode {
        _ if mode.rounding != Rounding::Nearest || mode.clamp.is_some() => None,
        Mode { format: Format::DOUBLE, .. } => table!(f64::from_bits, f64::to_bits),
        Mode { format: Format::SINGLE, flushes: false, .. } => table!(read, write),
        Mode { format: Format::SINGLE, .. } => {
            table!(move |bits| read(Format::SINGLE.flush(bits)), move |value| Format::SINGLE.flush(write(value)))
        }
        _ => None,
    }
}

pub(crate) fn computation(opcode: &mut Opcode<'_>, ty: Type, format: Format) -> Option<Computation> {
    let mode = Mode::parse(opcode, format);
    if let Some(computation) = native(opcode.name, mode) {
        return Some(computation);
    }
    let name = opcode.name;
    let signs = if ty.is_packed() { 0x8000_8000 } else { format.sign() };
    let function: fn(f64, f64, f64, Rounding) -> f64 = match name {
        "neg" if !mode.flushes => return Some(unary(move |a| a ^ signs)),
        "abs" if !mode.flushes => return Some(unary(move |a| a & !signs)),
        "copysign" => return Some(binary(move |a, b| a & signs | b & !signs)),
        "testp" => return classification(opcode, format),
        "neg" => |a, _, _, _| -a,
        "abs" => |a, _, _, _| a.abs(),
        "add" => number::add,
        "sub" => number::subtract,
        "mul" => number::multiply,
        "div" => number::divide,
        // FIXME: `fma.bf16` rounds twice, which is wrong when a tiny addend should break a tie.
        "fma" | "mad" => number::multiply_add,
        "sqrt" => number::square_root,
        "rcp" => |a, _, _, rounding| number::divide(1.0, a, 0.0, rounding),
        "rsqrt" => |a, _, _, _| a.sqrt().recip(),
        "sin" => |a, _, _, _| a.sin(),
        "cos" => |a, _, _, _| a.cos(),
        "tanh" => |a, _, _, _| a.tanh(),
        "lg2" => |a, _, _, _| a.log2(),
        "ex2" => |a, _, _, _| a.exp2(),
        "min" if opcode.take("NaN") => |a, b, _, _| if a.is_nan() || b.is_nan() { a + b } else { minimum(a, b) },
        "max" if opcode.take("NaN") => |a, b, _, _| if a.is_nan() || b.is_nan() { a + b } else { -minimum(-a, -b) },
        "min" => |a, b, _, _| minimum(a, b),
        "max" => |a, b, _, _| -minimum(-a, -b),
        _ => return None,
    };
    let scalar = move |a, b, c| mode.write(function(mode.read(a), mode.read(b), mode.read(c), mode.rounding));
    Some(ternary(move |a, b, c| each_half(ty, [a, b, c], scalar)))
}

/// Ignores a NaN, and takes -0 to be less than +0.
fn minimum(a: f64, b: f64) -> f64 {
    if a < b || b.is_nan() || (a == b && a.is_sign_negative()) { a } else { b }
}

fn classification(opcode: &mut Opcode<'_>, format: Format) -> Option<Computation> {
    let (infinity, sign) = (format.infinity(), format.sign());
    let least_normal = sign - infinity;
    let class = opcode.take_any(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])?;
    let (start, end) = match class {
        "finite" => (0, infinity),
        "infinite" => (infinity, infinity + 1),
        "number" => (0, infinity + 1),
        "notanumber" => (infinity + 1, sign),
        "normal" => (least_normal, infinity),
        _ => (1, least_normal),
    };
    // PTX counts zero as normal.
    let takes_zero = class == "normal";
    Some(unary(move |a| ((start..end).contains(&(a & (sign - 1))) || (takes_zero && a & (sign - 1) == 0)).into()))
}

/// Gives 1 or 0; for a packed type, the answer for the upper half is in bit 16.
pub(crate) fn comparison(opcode: &mut Opcode<'_>, ty: Type, format: Format) -> Option<Computation> {
    // A relation's index is the set of outcomes for which it holds: less 1, equal 2, greater 4, unordered 8.
    const RELATIONS: [&str; 15] =
        ["", "lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"];
    let outcomes = RELATIONS.iter().position(|relation| opcode.take(relation))? as u64;
    let mode = Mode { flushes: opcode.take("ftz"), ..Mode::plain(format) };
    let holds = move |a: f64, b: f64| match a.partial_cmp(&b) {
        Some(Ordering::Less) => outcomes & 1,
        Some(Ordering::Equal) => outcomes >> 1 & 1,
        Some(Ordering::Greater) => outcomes >> 2 & 1,
        None => outcomes >> 3,
    };
    Some(match format {
        Format::SINGLE if !mode.flushes => {
            binary(move |a, b| holds(Format::SINGLE.decode(a), Format::SINGLE.decode(b)))
        }
        _ => binary(move |a, b| each_half(ty, [a, b, 0], |a, b, _| holds(mode.read(a), mode.read(b)))),
    })
}

pub(crate) fn conversion(opcode: &mut Opcode<'_>, to: Type, from: Type) -> Option<Computation> {
    let Some(format) = to.format.or(from.format) else {
        return Some(match opcode.take("sat") {
            true => unary(move |a| to.saturate(from.value(a))),
            false => unary(move |a| to.extend(from.extend(a))),
        });
    };
    let mode = Mode::parse(opcode, format);
    let only_single = |format| Mode { format, flushes: mode.flushes && format == Format::SINGLE, ..mode };
    let output = only_single(format);
    let Some(input) = from.format.map(only_single) else {
        return Some(unary(move |a| match from.value(a) {
            value if from.bits <= 32 => output.write(value as i64 as f64),
            value => {
                output.write(format.decode(format.round(value < 0, value.unsigned_abs() as u64, 0, mode.rounding)))
            }
        }));
    };
    let integral: fn(f64) -> f64 = match opcode.take_any(&["rni", "rzi", "rmi", "rpi"]) {
        Some("rni") => f64::round_ties_even,
        Some("rzi") => f64::trunc,
        Some("rmi") => f64::floor,
        Some(_) => f64::ceil,
        None => |value| value,
    };
    Some(if to.format.is_none() {
        let for_nan = if to.bits == 64 || from.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
        unary(move |a| match integral(input.read(a)) {
            value if value.is_nan() => for_nan,
            value => to.saturate(value as i128),
        })
    } else if to.is_packed() {
        binary(move |a, b| output.write(input.read(a)) << 16 | output.write(input.read(b)))
    } else {
        unary(move |a| output.write(integral(input.read(a))))
    })
}

pub(crate) fn atomic_update(opcode: &mut Opcode<'_>, ty: Type, format: Format) -> Option<Update> {
    opcode.take("noftz");
    // FIXME: On global memory a GPU flushes the subnormals of `atom.add.f32`.
    let mode = Mode::plain(format);
    let sum = move |a, b, _| mode.write(mode.read(a) + mode.read(b));
    opcode.take("add").then(|| Box::new(move |old, b, _| each_half(ty, [old, b, 0], sum)) as Update)
}
