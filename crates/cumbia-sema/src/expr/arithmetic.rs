//! The built-in operators, on operands that are no longer classes.

use crate::prelude::*;

fn operation(op: BinaryOp, left: Expr, right: Expr, ty: Type, loc: Loc) -> Expr {
    Expr::prvalue(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, loc)
}

impl Checker {
    pub(super) fn invalid_operands(&mut self, operator: &str, operands: &[Expr], loc: Loc) -> Failed {
        error!(self, loc, "invalid-operands", "`{operator}` cannot be applied to ({})", self.operand_types(operands))
    }

    pub(super) fn builtin_unary(&mut self, op: UnaryOp, operand: Expr, loc: Loc) -> Checked<Expr> {
        use UnaryOp::*;
        let operand = self.resolved(operand)?;
        let value = match op {
            Not => return Ok(Expr::prvalue(ExprKind::Not(Box::new(self.condition(operand)?)), Type::BOOL, loc)),
            AddressOf if !operand.is_lvalue() || self.bit_field_width(&operand).is_some() => {
                bail!(self, loc, "invalid-operands", "this `{}` has no address", self.type_name(operand.ty));
            }
            AddressOf => return Ok(self.address_of(operand)),
            PreIncrement | PreDecrement | PostIncrement | PostDecrement if operand.ty.unqualified() != Type::BOOL => {
                let step = if matches!(op, PreIncrement | PostIncrement) { BinaryOp::Add } else { BinaryOp::Sub };
                let mut update = self.builtin_update(step, operand, Expr::int(1, Type::INT, loc), loc)?;
                if let (PostIncrement | PostDecrement, ExprKind::Update { yields_old, .. }) = (op, &mut update.kind) {
                    *yields_old = true;
                    (update.ty, update.category) = (update.ty.unqualified(), Category::Prvalue);
                }
                return Ok(update);
            }
            Real | Imag if let TypeKind::Complex(part) = self[operand.ty] => {
                let (ty, category) = (Type::builtin(part).with_cv(operand.ty.cv()), operand.category);
                return Ok(Expr::new(
                    ExprKind::ComplexPart { value: Box::new(operand), is_imaginary: op == Imag },
                    ty,
                    category,
                    loc,
                ));
            }
            _ => self.rvalue(operand)?,
        };
        let (ty, pointee) = (self.promoted_operand(&value), self.pointee(value.ty));
        let kind = match op {
            Deref if pointee.is_some_and(|pointee| !pointee.is_void()) => return Ok(Expr { loc, ..self.deref(value) }),
            Plus if pointee.is_some() => return Ok(value),
            Plus | Real if self.is_arithmetic_like(ty) => return self.convert(value, ty),
            Minus if self.is_arithmetic_like(ty) => ExprKind::Negate(Box::new(self.convert(value, ty)?)),
            Complement if self.is_arithmetic_like(ty) && !ty.is_floating() => {
                ExprKind::Complement(Box::new(self.convert(value, ty)?))
            }
            _ => return Err(self.invalid_operands(op.spelling(), &[value], loc)),
        };
        Ok(Expr::prvalue(kind, ty, loc))
    }

    pub(super) fn builtin_binary(&mut self, op: BinaryOp, left: Expr, right: Expr, loc: Loc) -> Checked<Expr> {
        use BinaryOp::*;
        match op {
            Comma => {
                let (left, right) = (self.discarded(left)?, self.resolved(right)?);
                let (ty, category) = (right.ty, right.category);
                return Ok(Expr::new(ExprKind::Comma(Box::new(left), Box::new(right)), ty, category, loc));
            }
            LogicalAnd | LogicalOr => {
                return Ok(operation(op, self.condition(left)?, self.condition(right)?, Type::BOOL, loc));
            }
            ArrowStar => {
                return self
                    .builtin_unary(UnaryOp::Deref, left, loc)
                    .and_then(|object| self.member_through_pointer(object, right, loc));
            }
            _ => {}
        }
        let (left, right) = (self.rvalue(left)?, self.rvalue(right)?);
        let compares = matches!(op, Eq | Ne | Lt | Gt | Le | Ge | Spaceship);
        if self.is_by_parts(op, left.ty, right.ty) {
            return self.complex_by_parts(op, left, right, loc);
        }
        let common = match (self.pointee(left.ty), self.pointee(right.ty)) {
            _ if compares && left.ty == right.ty && self.as_enum(left.ty).is_some() => Some(left.ty),
            _ if let Some([left_type, right_type]) = self.operand_conversions(op, &left, &right) => {
                if compares {
                    self.check_signs(&left, &right, left_type, loc);
                }
                let (left, right) = (self.convert(left, left_type)?, self.convert(right, right_type)?);
                return self.apply(op, left, right, if compares { Type::BOOL } else { left_type }, loc);
            }
            _ if compares => self
                .composite_pointer_type(&left, &right)
                .filter(|&ty| matches!(op, Eq | Ne) || self.pointee(ty).is_some()),
            (Some(_), None) if matches!(op, Add | Sub) && self.is_integer_like(right.ty) => {
                return self.offset_pointer(op, left, right, loc);
            }
            (None, Some(_)) if op == Add && self.is_integer_like(left.ty) => {
                return self.offset_pointer(op, right, left, loc);
            }
            (Some(first), Some(second)) if op == Sub && first.unqualified() == second.unqualified() => {
                self.require_stride(left.ty, loc)?;
                self.composite_pointer_type(&left, &right)
            }
            _ => None,
        };
        let Some(common) = common else { return Err(self.invalid_operands(op.spelling(), &[left, right], loc)) };
        let (left, right) = (self.convert(left, common)?, self.convert(right, common)?);
        self.apply(op, left, right, if compares { Type::BOOL } else { Type::LONG }, loc)
    }

    /// Making the real operand complex would turn an infinity times its zero part into a NaN.
    fn is_by_parts(&self, op: BinaryOp, left: Type, right: Type) -> bool {
        let scales = |complex: Type, real: Type| matches!(self[complex], TypeKind::Complex(_)) && real.is_arithmetic();
        (matches!(op, BinaryOp::Mul | BinaryOp::Div) && scales(left, right))
            || (op == BinaryOp::Mul && scales(right, left))
    }

    fn complex_by_parts(&mut self, op: BinaryOp, left: Expr, right: Expr, loc: Loc) -> Checked<Expr> {
        let (ty, mut saved) = (self.common_arithmetic_type(left.ty, right.ty), super::saved::Saved::default());
        let (complex, real) = if right.ty.is_arithmetic() { (left, right) } else { (right, left) };
        let (complex, real) = (self.convert(complex, ty)?, self.save(&mut saved, real)?);
        let complex = self.save(&mut saved, complex)?;
        let parts = [UnaryOp::Real, UnaryOp::Imag].map(|part| {
            self.builtin_unary(part, complex.clone(), loc).and_then(|part| self.binary(op, part, real.clone(), loc))
        });
        Ok(saved.finish(Expr::prvalue(ExprKind::Record(parts.into_iter().collect::<Checked<_>>()?), ty, loc)))
    }

    fn apply(&mut self, op: BinaryOp, left: Expr, right: Expr, ty: Type, loc: Loc) -> Checked<Expr> {
        if op == BinaryOp::Spaceship {
            self.three_way(left, right, loc)
        } else {
            Ok(operation(op, left, right, ty, loc))
        }
    }

    /// The types that two numbers are converted to for `op`.
    fn operand_conversions(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<[Type; 2]> {
        use BinaryOp::*;
        let [left, right] = [left, right].map(|operand| self.promoted_operand(operand));
        let accepts = |ty: Type| match op {
            Rem | And | Or | Xor | Shl | Shr => ty.is_integral(),
            Lt | Gt | Le | Ge | Spaceship => ty.is_arithmetic(),
            _ => self.is_arithmetic_like(ty),
        };
        if !accepts(left) || !accepts(right) {
            return None;
        }
        Some(if matches!(op, Shl | Shr) { [left, right] } else { [self.common_arithmetic_type(left, right); 2] })
    }

    /// GNU counts `void` in bytes, except in substitution.
    fn require_stride(&mut self, pointer: Type, loc: Loc) -> Checked<()> {
        match self.pointee(pointer).ok_or(Failed)? {
            ty if ty.is_void() && !self.is_quiet() => Ok(()),
            ty if self.as_function(ty).is_some() => {
                bail!(self, loc, "invalid-operands", "there is no arithmetic on a pointer to a function")
            }
            ty => self.require_complete(ty, loc),
        }
    }

    fn offset_pointer(&mut self, op: BinaryOp, pointer: Expr, count: Expr, loc: Loc) -> Checked<Expr> {
        let ty = pointer.ty;
        self.require_stride(ty, loc)?;
        Ok(operation(op, pointer, self.convert(count, Type::LONG)?, ty, loc))
    }

    pub(super) fn builtin_subscript(&mut self, array: Expr, index: Expr, loc: Loc) -> Checked<Expr> {
        let is_expiring = self.element_type(array.ty).is_some() && !array.is_lvalue();
        let (array, index) = (self.rvalue(array)?, self.rvalue(index)?);
        // In `index[pointer]` too, the left operand is evaluated first.
        let mut saved = super::saved::Saved::default();
        let (pointer, index) =
            if self.pointee(index.ty).is_some() { (index, self.save(&mut saved, array)?) } else { (array, index) };
        if self.pointee(pointer.ty).is_none_or(Type::is_void) || !self.is_integer_like(index.ty) {
            return Err(self.invalid_operands("[]", &[pointer, index], loc));
        }
        let address = self.offset_pointer(BinaryOp::Add, pointer, index, loc)?;
        let element = self.deref(saved.finish(address));
        Ok(if is_expiring { element.moved() } else { element })
    }

    pub(super) fn require_modifiable(&mut self, target: &Expr) -> Checked<()> {
        match target.ty {
            _ if !target.is_lvalue() => {
                bail!(self, target.loc, "not-assignable", "this is not an lvalue, so it cannot be changed")
            }
            ty if ty.is_const() || !self.is_scalar(ty) => {
                bail!(self, target.loc, "not-assignable", "a `{}` cannot be changed", self.type_name(ty))
            }
            _ => Ok(()),
        }
    }

    /// `target op= value`.
    pub(super) fn builtin_update(&mut self, op: BinaryOp, target: Expr, value: Expr, loc: Loc) -> Checked<Expr> {
        self.require_modifiable(&target)?;
        self.check_initialized(&target, true);
        let (ty, value) = (target.ty, self.rvalue(value)?);
        if self.is_by_parts(op, ty, value.ty) {
            return self.expanded_update(op, target, value, loc);
        }
        let [operation, value_type] = match self.operand_conversions(op, &target, &value) {
            Some(types) if self.as_enum(ty).is_none() => types,
            _ if self.pointee(ty).is_some()
                && matches!(op, BinaryOp::Add | BinaryOp::Sub)
                && self.is_integer_like(value.ty) =>
            {
                self.require_stride(ty, loc)?;
                [ty.unqualified(), Type::LONG]
            }
            _ => return Err(self.invalid_operands(Operator::CompoundAssign(op).spelling(), &[target, value], loc)),
        };
        let value = Box::new(self.convert(value, value_type)?);
        Ok(Expr::lvalue(
            ExprKind::Update { op, target: Box::new(target), value, operation, yields_old: false },
            ty,
            loc,
        ))
    }

    /// The type that two pointers, member pointers or null pointer constants both convert to.
    pub(super) fn composite_pointer_type(&mut self, left: &Expr, right: &Expr) -> Option<Type> {
        let is_pointer = |ty: Type| {
            matches!(
                self[ty],
                TypeKind::Pointer(_) | TypeKind::MemberPointer { .. } | TypeKind::Builtin(Builtin::NullPtr)
            )
        };
        match (is_pointer(left.ty), is_pointer(right.ty)) {
            (true, _) if right.is_null_pointer_constant() => return Some(left.ty),
            (_, true) if left.is_null_pointer_constant() => return Some(right.ty),
            (true, true) => {}
            _ => return None,
        }
        let merged =
            [(left.ty, right.ty), (right.ty, left.ty)].map(|(shape, other)| self.with_qualifiers_of(shape, other).0);
        merged
            .into_iter()
            .find(|&ty| self.standard_conversion(left, ty).is_some() && self.standard_conversion(right, ty).is_some())
    }

    /// `shape` with the qualifiers that `other` has at each level, and whether that added any.
    fn with_qualifiers_of(&mut self, shape: Type, other: Type) -> (Type, bool) {
        let (inner, other_inner) = match (self[shape], self[other]) {
            (TypeKind::Pointer(inner), TypeKind::Pointer(other)) => (inner, other),
            (TypeKind::MemberPointer { member: inner, .. }, TypeKind::MemberPointer { member: other, .. }) => {
                (inner, other)
            }
            _ => return (shape, false),
        };
        let (merged, differs_below) = self.with_qualifiers_of(inner, other_inner);
        let cv = inner.cv() | other_inner.cv() | if differs_below { Cv::CONST } else { Cv::empty() };
        let merged = self.qualified(merged, cv);
        let kind = match self[shape] {
            TypeKind::MemberPointer { class, .. } => TypeKind::MemberPointer { class, member: merged },
            _ => TypeKind::Pointer(merged),
        };
        (self.intern_type(kind), differs_below || inner.cv() != other_inner.cv())
    }
}
