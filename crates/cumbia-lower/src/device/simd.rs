//! The intrinsics on two halves or four bytes of a word, such as `__vaddss4`, computed lane by lane.

use crate::prelude::*;

const COMPARISONS: [(&str, Predicate); 6] = [
    ("eq", Predicate::Equal),
    ("ne", Predicate::NotEqual),
    ("lt", Predicate::SignedLess),
    ("le", Predicate::SignedLessEqual),
    ("gt", Predicate::SignedGreater),
    ("ge", Predicate::SignedGreaterEqual),
];

/// What is done with each pair of lanes, after both have been extended to 32 bits.
#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Add,
    Sub,
    Neg,
    Abs,
    AbsoluteDifference,
    Min,
    Max,
    /// Halves the sum, rounding away from zero.
    Average,
    /// Halves the sum, rounding down.
    HalvingAdd,
    /// Gives 1, or all ones if the flag is set.
    Compare(Predicate, bool),
}

impl Lowering<'_, '_> {
    pub(super) fn simd_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let name = name.strip_prefix("__v")?;
        let (name, bits) =
            name.strip_suffix('2').map(|name| (name, 16)).or(name.strip_suffix('4').map(|name| (name, 8)))?;
        let (lane, suffix) = parse(name)?;
        let is_unary = matches!(lane, Lane::Neg | Lane::Abs);
        if arguments.len() != if is_unary { 1 } else { 2 } || !matches!(suffix, "" | "s" | "u" | "ss" | "us") {
            return None;
        }
        let (is_signed, is_summed) = (is_unary || suffix.starts_with('s'), name.starts_with("sad"));
        let mut word = self.b.i32(0);
        for shift in (0..32).step_by(bits as usize) {
            let [a, b] = [arguments[0], arguments[arguments.len() - 1]].map(|operand| {
                let shifted = self.b.binary_with(Op::UnsignedShiftRight, operand, shift);
                let narrow = self.b.resize(shifted, ir::Type::Int(bits), false);
                self.b.resize(narrow, ir::Type::I32, is_signed)
            });
            let mut value = self.lane(lane, a, b);
            if suffix.len() == 2 {
                let (low, high) =
                    if is_signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
                let (low, high) = (self.b.i32(low), self.b.i32(high));
                value = self.overloaded("smax", &[value, low]);
                value = self.overloaded("smin", &[value, high]);
            }
            if !is_summed {
                value = self.b.binary_with(Op::And, value, (1 << bits) - 1);
                value = self.b.binary_with(Op::ShiftLeft, value, shift);
            }
            word = self.b.binary(Op::Add, word, value);
        }
        Some(word)
    }

    fn lane(&mut self, lane: Lane, a: Value, b: Value) -> Value {
        let is_minimum_undefined = self.b.bool(false);
        match lane {
            Lane::Add => self.b.binary(Op::Add, a, b),
            Lane::Sub => self.b.binary(Op::Sub, a, b),
            Lane::Neg => self.negate(a, Type::INT),
            Lane::Abs => self.overloaded("abs", &[a, is_minimum_undefined]),
            Lane::AbsoluteDifference => {
                let difference = self.b.binary(Op::Sub, a, b);
                self.overloaded("abs", &[difference, is_minimum_undefined])
            }
            Lane::Min => self.overloaded("smin", &[a, b]),
            Lane::Max => self.overloaded("smax", &[a, b]),
            Lane::Average | Lane::HalvingAdd => {
                let mut sum = self.b.binary(Op::Add, a, b);
                if lane == Lane::Average {
                    let zero = self.b.i32(0);
                    let rounds_up = self.b.compare(Predicate::SignedGreaterEqual, sum, zero);
                    let carry = self.b.resize(rounds_up, ir::Type::I32, false);
                    sum = self.b.binary(Op::Add, sum, carry);
                }
                self.b.binary_with(Op::SignedShiftRight, sum, 1)
            }
            Lane::Compare(predicate, is_mask) => {
                let holds = self.b.compare(predicate, a, b);
                self.b.resize(holds, ir::Type::I32, is_mask)
            }
        }
    }
}

/// The operation, and what follows its name: `s` or `u` for the signedness, and a further `s` to saturate.
fn parse(name: &str) -> Option<(Lane, &str)> {
    if let Some(rest) = name.strip_prefix("cmp").or(name.strip_prefix("set")) {
        let is_mask = name.starts_with("cmp");
        return COMPARISONS
            .iter()
            .find_map(|&(word, predicate)| Some((Lane::Compare(predicate, is_mask), rest.strip_prefix(word)?)));
    }
    let operations = [
        ("absdiff", Lane::AbsoluteDifference),
        ("sad", Lane::AbsoluteDifference),
        ("abs", Lane::Abs),
        ("add", Lane::Add),
        ("sub", Lane::Sub),
        ("neg", Lane::Neg),
        ("min", Lane::Min),
        ("max", Lane::Max),
        ("avg", Lane::Average),
        ("hadd", Lane::HalvingAdd),
    ];
    operations.into_iter().find_map(|(word, lane)| Some((lane, name.strip_prefix(word)?)))
}
