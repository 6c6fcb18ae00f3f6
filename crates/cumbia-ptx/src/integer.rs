//! The meaning of integer and bitwise instructions.

use crate::instruction::{Computation, Update, binary, quaternary, ternary, unary};
use crate::number::Type;
use crate::syntax::Opcode;

pub(crate) fn computation(opcode: &mut Opcode<'_>, ty: Type) -> Option<Computation> {
    let (name, bits) = (opcode.name, u64::from(ty.bits));
    let amount = |b: u64| u64::from(b as u32);
    Some(match name {
        "add" if opcode.take("sat") => binary(move |a, b| ty.saturate(ty.value(a) + ty.value(b))),
        "sub" if opcode.take("sat") => binary(move |a, b| ty.saturate(ty.value(a) - ty.value(b))),
        "add" => binary(u64::wrapping_add),
        "sub" => binary(u64::wrapping_sub),
        "mul" | "mad" => match opcode.take_any(&["lo", "wide", "hi"])? {
            "lo" => ternary(|a, b, c| a.wrapping_mul(b).wrapping_add(c)),
            "wide" => ternary(move |a, b, c| ty.extend(a).wrapping_mul(ty.extend(b)).wrapping_add(c)),
            _ => ternary(move |a, b, c| ((ty.value(a).wrapping_mul(ty.value(b)) >> bits) as u64).wrapping_add(c)),
        },
        "mul24" | "mad24" => {
            let shift = if opcode.take_any(&["lo", "hi"])? == "hi" { 16 } else { 0 };
            let narrow = Type { mask: 0xff_ffff, sign: ty.sign >> 8, ..ty };
            ternary(move |a, b, c| (narrow.extend(a).wrapping_mul(narrow.extend(b)) >> shift).wrapping_add(c))
        }
        // A GPU does not trap on a division by zero.
        "div" => binary(move |a, b| ty.value(a).checked_div(ty.value(b)).unwrap_or(-1) as u64),
        "rem" => binary(move |a, b| ty.value(a).checked_rem(ty.value(b)).unwrap_or(-1) as u64),
        "sad" => ternary(move |a, b, c| ty.rank(a).abs_diff(ty.rank(b)).wrapping_add(c)),
        "abs" => unary(move |a| (ty.extend(a) as i64).unsigned_abs()),
        "neg" => unary(u64::wrapping_neg),
        "min" | "max" => {
            let (is_min, floor) = (opcode.name == "min", if opcode.take("relu") { ty.sign } else { 0 });
            let pick = move |a: u64, b: u64| if is_min { a.min(b) } else { a.max(b) };
            binary(move |a, b| pick(ty.rank(a), ty.rank(b)).max(floor) ^ ty.sign)
        }
        "and" => binary(|a, b| a & b),
        "or" => binary(|a, b| a | b),
        "xor" => binary(|a, b| a ^ b),
        "not" => unary(|a| !a),
        "cnot" => unary(move |a| u64::from(a & ty.mask == 0)),
        "shl" => binary(move |a, b| a.unbounded_shl(b as u32)),
        "shr" if ty.sign != 0 => binary(move |a, b| (ty.extend(a) as i64 >> amount(b).min(63)) as u64),
        "shr" => binary(move |a, b| (a & ty.mask).unbounded_shr(b as u32)),
        "shf" => {
            let (is_left, wraps) =
                (opcode.take_any(&["l", "r"])? == "l", opcode.take_any(&["wrap", "clamp"])? == "wrap");
            ternary(move |a, b, c| {
                let (joined, shift) = (b << 32 | amount(a), if wraps { c & 31 } else { amount(c).min(32) });
                if is_left { joined << shift >> 32 } else { joined >> shift }
            })
        }
        "popc" => unary(move |a| (a & ty.mask).count_ones().into()),
        "clz" => unary(move |a| u64::from((a & ty.mask).leading_zeros()) + bits - 64),
        "brev" => unary(move |a| a.reverse_bits() >> (64 - bits)),
        "bfind" => {
            let as_shift = opcode.take("shiftamt");
            unary(move |a| match ((if a & ty.sign == 0 { a } else { !a }) & ty.mask).checked_ilog2() {
                Some(top) if as_shift => bits - 1 - u64::from(top),
                top => top.unwrap_or(u32::MAX).into(),
            })
        }
        "bfe" => ternary(move |a, start, length| {
            let field = Type { mask: low_bits(length & 0xff), ..ty };
            let sign = if ty.sign == 0 { 0 } else { field.mask ^ field.mask >> 1 };
            Type { sign, ..field }.extend((ty.value(a) >> (start & 0xff).min(127)) as u64)
        }),
        "bfi" => quaternary(|a, b, start, length| {
            let start = start as u32 & 0xff;
            let field = low_bits(length & 0xff).unbounded_shl(start);
            a.unbounded_shl(start) & field | b & !field
        }),
        "bmsk" | "szext" => {
            let wraps = opcode.take_any(&["wrap", "clamp"])? == "wrap";
            let limit = move |n: u64| if wraps { n & 31 } else { amount(n).min(32) };
            if opcode.name == "bmsk" {
                return Some(binary(move |start, length| low_bits(limit(length)) << limit(start)));
            }
            binary(move |a, b| Type { mask: low_bits(limit(b)), sign: ty.sign << limit(b) >> 32, ..ty }.extend(a))
        }
        "fns" => ternary(|mask, base, offset| {
            let (base, offset, is_set) = (base & 31, offset as i32, |bit: &u64| mask >> bit & 1 != 0);
            let found = match offset {
                0 => Some(base).filter(is_set),
                1.. => (base..32).filter(is_set).nth(offset as usize - 1),
                _ => (0..=base).rev().filter(is_set).nth(offset.unsigned_abs() as usize - 1),
            };
            found.unwrap_or(u64::MAX)
        }),
        "lop3" => quaternary(|a, b, c, table| {
            let literal = |value: u64, row: u64, bit: u64| if row & bit != 0 { value } else { !value };
            let rows = (0..8).filter(|row| table >> row & 1 != 0);
            rows.fold(0, |result, row| result | literal(a, row, 4) & literal(b, row, 2) & literal(c, row, 1))
        }),
        "prmt" => {
            let selectors: Option<[u64; 4]> = match opcode.take_any(&["f4e", "b4e", "rc8", "ecl", "ecr", "rc16"]) {
                Some("f4e") => Some([0x3210, 0x4321, 0x5432, 0x6543]),
                Some("b4e") => Some([0x5670, 0x6701, 0x7012, 0x0123]),
                Some("rc8") => Some([0x0000, 0x1111, 0x2222, 0x3333]),
                Some("ecl") => Some([0x3210, 0x3211, 0x3222, 0x3333]),
                Some("ecr") => Some([0x0000, 0x1110, 0x2210, 0x3210]),
                mode => mode.map(|_| [0x1010, 0x3232, 0x1010, 0x3232]),
            };
            ternary(move |a, b, c| permute(b << 32 | amount(a), selectors.map_or(c, |table| table[c as usize & 3])))
        }
        "dp4a" | "dp2a" => {
            let (count, first) = match name {
                "dp4a" => (4, 0),
                _ => (2, if opcode.take_any(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
            };
            let other = *opcode.types.get(1)?;
            let part = |ty: Type, width: u64, value: u64, index: u64| {
                Type { mask: low_bits(width), sign: ty.sign >> (32 - width), ..ty }.extend(value >> (index * width))
            };
            ternary(move |a, b, c| {
                let product = |index| part(ty, 32 / count, a, index).wrapping_mul(part(other, 8, b, first + index));
                (0..count).map(product).fold(c, u64::wrapping_add)
            })
        }
        _ => return None,
    })
}

fn low_bits(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

fn permute(bytes: u64, selectors: u64) -> u64 {
    (0..4).fold(0, |result, index| {
        let selector = selectors >> (4 * index);
        let byte = bytes >> (8 * (selector & 7)) & 0xff;
        result | (if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * index)
    })
}

pub(crate) fn comparison(opcode: &mut Opcode<'_>, ty: Type) -> Option<Computation> {
    Some(match opcode.take_any(&["eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"])? {
        "eq" => binary(move |a, b| (ty.rank(a) == ty.rank(b)).into()),
        "ne" => binary(move |a, b| (ty.rank(a) != ty.rank(b)).into()),
        "lt" | "lo" => binary(move |a, b| (ty.rank(a) < ty.rank(b)).into()),
        "le" | "ls" => binary(move |a, b| (ty.rank(a) <= ty.rank(b)).into()),
        "gt" | "hi" => binary(move |a, b| (ty.rank(a) > ty.rank(b)).into()),
        _ => binary(move |a, b| (ty.rank(a) >= ty.rank(b)).into()),
    })
}

/// The result and the carry out of `a + b + carry`, or the result and the borrow out of `a - b - borrow`.
pub(crate) fn carry_step(name: &str, ty: Type) -> [Computation; 2] {
    let direction = if name.starts_with("sub") { -1 } else { 1 };
    let exact = move |a: u64, b: u64, carry: u64| {
        i128::from(a & ty.mask) + direction * (i128::from(b & ty.mask) + i128::from(carry & 1))
    };
    [ternary(move |a, b, c| exact(a, b, c) as u64), ternary(move |a, b, c| (exact(a, b, c) >> ty.bits) as u64)]
}

pub(crate) fn atomic_update(opcode: &mut Opcode<'_>, ty: Type) -> Option<Update> {
    Some(match opcode.take_any(&["add", "and", "or", "xor", "exch", "cas", "inc", "dec", "min", "max"])? {
        "add" => Box::new(|old, b, _| old.wrapping_add(b)),
        "and" => Box::new(|old, b, _| old & b),
        "or" => Box::new(|old, b, _| old | b),
        "xor" => Box::new(|old, b, _| old ^ b),
        "exch" => Box::new(|_, b, _| b),
        "cas" => Box::new(move |old, b, c| if old == b & ty.mask { c } else { old }),
        "inc" => Box::new(move |old, b, _| if old >= b & ty.mask { 0 } else { old + 1 }),
        "dec" => Box::new(move |old, b, _| if old == 0 || old > b & ty.mask { b } else { old - 1 }),
        "min" => Box::new(move |old, b, _| if ty.rank(b) < ty.rank(old) { b } else { old }),
        _ => Box::new(move |old, b, _| if ty.rank(b) > ty.rank(old) { b } else { old }),
    })
}
