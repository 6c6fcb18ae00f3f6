//! The math functions that the toolkit declares for both sides and that the C library lacks.
//!
//! Each is computed in `double` from the C library's functions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI, SQRT_2};

use crate::prelude::*;

const PROVIDED: [&str; 10] =
    ["rsqrt", "rcbrt", "sinpi", "cospi", "sincospi", "normcdf", "erfcx", "erfinv", "erfcinv", "normcdfinv"];

fn double_name(name: &str) -> Option<&'static str> {
    PROVIDED.into_iter().find(|&provided| matches!(name.strip_prefix(provided), Some("" | "f")))
}

pub(crate) fn is_provided(name: &str) -> bool {
    double_name(name).is_some()
}

impl Lowering<'_, '_> {
    pub(crate) fn host_math(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let ty = Some(self.b.type_of(*arguments.first()?)).filter(ir::Type::is_float)?;
        let x = self.resize_float(arguments[0], ir::Type::F64);
        let result = match (double_name(name)?, arguments) {
            (name @ ("rsqrt" | "rcbrt"), _) => {
                let (one, root) = (self.double(1.0), self.libm(&name[1..], &[x]));
                self.b.binary(Op::FloatDiv, one, root)
            }
            ("sinpi", _) => self.sine_and_cosine_of_half_turns(x)[0],
            ("cospi", _) => self.sine_and_cosine_of_half_turns(x)[1],
            ("sincospi", &[_, sine, cosine]) => {
                for (pointer, value) in [sine, cosine].into_iter().zip(self.sine_and_cosine_of_half_turns(x)) {
                    let value = self.resize_float(value, ty.clone());
                    self.b.store(pointer, value);
                }
                return Some(self.nothing());
            }
            ("normcdf", _) => {
                let scaled = self.apply(Op::FloatMul, x, -FRAC_1_SQRT_2);
                let tail = self.libm("erfc", &[scaled]);
                self.apply(Op::FloatMul, tail, 0.5)
            }
            ("erfcx", _) => self.scaled_erfc(x),
            ("erfcinv", _) => self.inverse_erfc(x),
            ("erfinv", _) => self.inverse_erf(x),
            ("normcdfinv", _) => {
                let doubled = self.apply(Op::FloatMul, x, 2.0);
                let inverse = self.inverse_erfc(doubled);
                self.apply(Op::FloatMul, inverse, -SQRT_2)
            }
            _ => return None,
        };
        Some(self.resize_float(result, ty))
    }

    fn double(&mut self, value: f64) -> Value {
        self.float(ir::Type::F64, value)
    }

    fn libm(&mut self, name: &str, arguments: &[Value]) -> Value {
        self.call_runtime(name, ir::Type::F64, arguments)
    }

    fn apply(&mut self, op: Op, left: Value, right: f64) -> Value {
        let right = self.double(right);
        self.b.binary(op, left, right)
    }

    fn subtract_from(&mut self, left: f64, right: Value) -> Value {
        let left = self.double(left);
        self.b.binary(Op::FloatSub, left, right)
    }

    fn select_if(&mut self, predicate: Predicate, value: Value, bound: f64, then: Value, otherwise: Value) -> Value {
        let bound = self.double(bound);
        let holds = self.b.compare(predicate, value, bound);
        self.b.select(holds, then, otherwise)
    }

    /// The argument is reduced exactly, so that whole and half turns give exact results.
    fn sine_and_cosine_of_half_turns(&mut self, x: Value) -> [Value; 2] {
        let two = self.double(2.0);
        let reduced = self.libm("remainder", &[x, two]);
        let magnitude = self.overloaded("fabs", &[reduced]);
        let mirrored = self.subtract_from(1.0, magnitude);
        let nearest = self.select_if(Predicate::FloatGreater, magnitude, 0.5, mirrored, magnitude);
        [self.overloaded("copysign", &[nearest, reduced]), self.subtract_from(0.5, magnitude)].map(|turns| {
            let angle = self.apply(Op::FloatMul, turns, PI);
            self.libm("sin", &[angle])
        })
    }

    /// `exp(x * x) * erfc(x)`, by its continued fraction where `erfc` would underflow.
    fn scaled_erfc(&mut self, x: Value) -> Value {
        let square = self.b.binary(Op::FloatMul, x, x);
        let (growth, tail) = (self.libm("exp", &[square]), self.libm("erfc", &[x]));
        let direct = self.b.binary(Op::FloatMul, growth, tail);
        let mut denominator = x;
        for index in (1..=12).rev() {
            let term = self.double(f64::from(index) / 2.0);
            let quotient = self.b.binary(Op::FloatDiv, term, denominator);
            denominator = self.b.binary(Op::FloatAdd, x, quotient);
        }
        let scale = self.double(FRAC_2_SQRT_PI / 2.0);
        let fraction = self.b.binary(Op::FloatDiv, scale, denominator);
        self.select_if(Predicate::FloatGreater, x, 10.0, fraction, direct)
    }

    /// Finds the `x >= 0` at which `function` crosses `target`, by bisecting the encodings of doubles.
    fn invert(&mut self, function: &str, is_short: Predicate, target: Value) -> Value {
        let (found, counter, steps) = (self.counter(0), self.counter(0), self.b.i64(63));
        self.count_up(counter, steps, |this, step| {
            let (top, known) = (this.b.i64(1 << 62), this.b.load(ir::Type::I64, found));
            let bit = this.b.binary(Op::UnsignedShiftRight, top, step);
            let candidate = this.b.binary(Op::Or, known, bit);
            let x = this.b.cast(CastOp::Reinterpret, candidate, ir::Type::F64);
            let value = this.libm(function, &[x]);
            let is_short = this.b.compare(is_short, value, target);
            let next = this.b.select(is_short, candidate, known);
            this.b.store(found, next);
        });
        self.b.load(ir::Type::F64, found)
    }

    /// The `x >= 0` with `erf(x) == below` and `erfc(x) == above`, from whichever of the two is more precise.
    fn inverse_of_halves(&mut self, below: Value, above: Value) -> Value {
        let near = self.invert("erf", Predicate::FloatLessEqual, below);
        let far = self.invert("erfc", Predicate::FloatGreaterEqual, above);
        let x = self.select_if(Predicate::FloatLess, below, 0.5, near, far);
        let (infinity, nan) = (self.double(f64::INFINITY), self.double(f64::NAN));
        let at_the_end = self.select_if(Predicate::FloatEqual, above, 0.0, infinity, nan);
        self.select_if(Predicate::FloatGreater, above, 0.0, x, at_the_end)
    }

    fn inverse_erf(&mut self, y: Value) -> Value {
        let below = self.overloaded("fabs", &[y]);
        let above = self.subtract_from(1.0, below);
        let x = self.inverse_of_halves(below, above);
        self.overloaded("copysign", &[x, y])
    }

    fn inverse_erfc(&mut self, y: Value) -> Value {
        let (signed, mirrored) = (self.subtract_from(1.0, y), self.subtract_from(2.0, y));
        let (below, above) =
            (self.overloaded("fabs", &[signed]), self.select_if(Predicate::FloatGreater, y, 1.0, mirrored, y));
        let x = self.inverse_of_halves(below, above);
        self.overloaded("copysign", &[x, signed])
    }
}
