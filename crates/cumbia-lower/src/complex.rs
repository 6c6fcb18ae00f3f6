//! GNU's `_Complex` numbers, which `std::complex` is built on.

use cumbia_sema::Conversion;

use crate::prelude::*;

/// The real part, then the imaginary.
type Parts = [Value; 2];

impl Lowering<'_, '_> {
    fn part_type(&self, ty: Type) -> Type {
        match self.cx.checker[ty] {
            TypeKind::Complex(part) => Type::builtin(part),
            _ => ty,
        }
    }

    pub(crate) fn complex_part(&mut self, whole: Place, is_imaginary: bool) -> Place {
        let part = self.part_type(whole.ty);
        let offset = if is_imaginary { self.size_of(part) } else { 0 };
        self.subobject(whole, offset, part)
    }

    fn load_complex(&mut self, place: Place) -> Parts {
        if !self.cx.is_aggregate(place.ty) {
            let real = self.load(place);
            return [real, self.b.zero(self.b.type_of(real))];
        }
        [false, true].map(|is_imaginary| {
            let part = self.complex_part(place, is_imaginary);
            self.load(part)
        })
    }

    pub(crate) fn store_complex(&mut self, place: Place, parts: Parts) {
        let count = if self.cx.is_aggregate(place.ty) { 2 } else { 1 };
        for (is_imaginary, value) in [false, true].into_iter().zip(parts).take(count) {
            let part = self.complex_part(place, is_imaginary);
            self.store(part, value);
        }
    }

    /// The parts of a number, which may be real.
    pub(crate) fn complex(&mut self, expr: &Expr) -> Parts {
        let part = self.part_type(expr.ty);
        match &expr.kind {
            _ if !self.cx.is_aggregate(expr.ty) => {
                let real = self.scalar(expr);
                [real, self.b.zero(self.b.type_of(real))]
            }
            ExprKind::Negate(operand) => self.complex(operand).map(|value| self.negate(value, part)),
            ExprKind::Complement(operand) => {
                let [real, imaginary] = self.complex(operand);
                [real, self.negate(imaginary, part)]
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.complex(left), self.complex(right));
                self.operate_complex(*op, left, right, expr.ty)
            }
            ExprKind::Convert(Conversion::Arithmetic, operand) => {
                let parts = self.complex(operand);
                self.convert_parts(parts, operand.ty, expr.ty)
            }
            _ => {
                let place = self.place(expr);
                self.load_complex(place)
            }
        }
    }

    fn convert_parts(&mut self, parts: Parts, from: Type, to: Type) -> Parts {
        let (from, to) = (self.part_type(from), self.part_type(to));
        parts.map(|value| self.convert_arithmetic(value, from, to))
    }

    pub(crate) fn complex_to_scalar(&mut self, operand: &Expr, ty: Type) -> Value {
        let parts = self.complex(operand);
        let [real, imaginary] = self.convert_parts(parts, operand.ty, ty);
        if self.b.type_of(real) == ir::Type::BOOL { self.b.binary(Op::Or, real, imaginary) } else { real }
    }

    pub(crate) fn complex_equal(&mut self, left: &Expr, right: &Expr) -> Value {
        let (a, b, part) = (self.complex(left), self.complex(right), self.part_type(left.ty));
        let [real, imaginary] = [0, 1].map(|index| self.operate(BinaryOp::Eq, a[index], b[index], part));
        self.b.binary(Op::And, real, imaginary)
    }

    pub(crate) fn update_complex(&mut self, op: BinaryOp, target: &Expr, value: &Expr, operation: Type) -> Place {
        let operand = self.complex(value);
        let place = self.place(target);
        let old = self.load_complex(place);
        let old = self.convert_parts(old, target.ty, operation);
        let new = self.operate_complex(op, old, operand, operation);
        let new = self.convert_parts(new, operation, target.ty);
        self.store_complex(place, new);
        place
    }

    fn operate_complex(&mut self, op: BinaryOp, [a, b]: Parts, [c, d]: Parts, ty: Type) -> Parts {
        let part = self.part_type(ty);
        let name = match op {
            BinaryOp::Mul => "mul",
            BinaryOp::Div => "div",
            _ => return [self.operate(op, a, c, part), self.operate(op, b, d, part)],
        };
        let mode = match self.cx.scalar_type(part) {
            _ if self.cx.is_device => None,
            ir::Type::F32 => Some("sc"),
            ir::Type::F64 => Some("dc"),
            ir::Type::F80 => Some("xc"),
            _ => None,
        };
        // libgcc's functions get infinities and extreme magnitudes right.
        if let Some(mode) = mode {
            let result = self.temporary(ty);
            self.call_library(&format!("__{name}{mode}3"), ty, &[part; 4], &[a, b, c, d], Some(result));
            return self.load_complex(result);
        }
        let mut apply = |op, left, right| self.operate(op, left, right, part);
        let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| apply(BinaryOp::Mul, x, y));
        if op == BinaryOp::Mul {
            return [apply(BinaryOp::Sub, ac, bd), apply(BinaryOp::Add, ad, bc)];
        }
        let [cc, dd] = [c, d].map(|x| apply(BinaryOp::Mul, x, x));
        let norm = apply(BinaryOp::Add, cc, dd);
        [apply(BinaryOp::Add, ac, bd), apply(BinaryOp::Sub, bc, ad)].map(|x| apply(BinaryOp::Div, x, norm))
    }
}
