//! The conditional operator, which must find one type and category for its two arms.

use crate::conversion::{Bound, User};
use crate::prelude::*;

impl Checker {
    pub(super) fn conditional_expr(
        &mut self,
        condition: &ast::Expr,
        then: Option<&ast::Expr>,
        otherwise: &ast::Expr,
        loc: Loc,
    ) -> Checked<Expr> {
        let condition = self.typed_expr(condition)?;
        let Some(then) = then else {
            // GNU's `a ?: b` evaluates `a` once.
            let (mut saved, is_temporary) = (super::saved::Saved::default(), !condition.is_lvalue());
            let (value, otherwise) = (self.save(&mut saved, condition)?, self.typed_expr(otherwise)?);
            let chosen = self.conditional(value.clone(), value, otherwise, loc)?;
            if chosen.is_lvalue() && !is_temporary {
                let address = self.address_of(chosen);
                return Ok(self.deref(saved.finish(address)));
            }
            let ty = self.decayed(chosen.ty);
            return self.convert(chosen, ty).map(|chosen| saved.finish(chosen));
        };
        let (then, otherwise) = (self.typed_expr(then)?, self.typed_expr(otherwise)?);
        self.conditional(condition, then, otherwise, loc)
    }

    pub(super) fn conditional(&mut self, condition: Expr, then: Expr, otherwise: Expr, loc: Loc) -> Checked<Expr> {
        if self.as_vector(condition.ty).is_some() {
            return self.vector_select(condition, then, otherwise, loc);
        }
        let condition = self.condition(condition)?;
        let [then, otherwise] = self.unify_arms([then, otherwise], loc)?;
        let model = if matches!(then.kind, ExprKind::Throw(_)) { &otherwise } else { &then };
        let (ty, category) = (model.ty, model.category);
        Ok(Expr::new(
            ExprKind::Conditional(Box::new(condition), Box::new(then), Box::new(otherwise)),
            ty,
            category,
            loc,
        ))
    }

    fn unify_arms(&mut self, [mut left, mut right]: [Expr; 2], loc: Loc) -> Checked<[Expr; 2]> {
        if [&left, &right].iter().any(|arm| matches!(arm.kind, ExprKind::Throw(_)))
            || (left.ty.is_void() && right.ty.is_void())
        {
            return Ok([left, right]);
        }
        let has_class = self.as_class(left.ty).or(self.as_class(right.ty)).is_some();
        let differ_in_qualifiers =
            left.is_glvalue() && left.category == right.category && left.ty.unqualified() == right.ty.unqualified();
        if left.ty != right.ty && (has_class || differ_in_qualifiers) {
            match (self.arm_target(&left, &right), self.arm_target(&right, &left)) {
                (Some(_), Some(_)) => return Err(self.invalid_operands("?:", &[left, right], loc)),
                (Some(ty), None) => left = self.convert(left, ty)?,
                (None, Some(ty)) => right = self.convert(right, ty)?,
                (None, None) => {}
            }
        }
        let is_bit_field = self.bit_field_width(&left).or(self.bit_field_width(&right)).is_some();
        if left.is_glvalue() && (left.ty, left.category) == (right.ty, right.category) && !is_bit_field {
            return Ok([left, right]);
        }
        if left.ty.unqualified() != right.ty.unqualified() && has_class {
            (left, right) = (self.contextual(left, Self::is_scalar)?, self.contextual(right, Self::is_scalar)?);
        }
        let (left, right) = (self.rvalue(left)?, self.rvalue(right)?);
        let ty = if left.ty.unqualified() == right.ty.unqualified() {
            Some(left.ty.with_cv(right.ty.cv()))
        } else if self.is_arithmetic_like(left.ty) && self.is_arithmetic_like(right.ty) {
            Some(self.common_arithmetic_type(self.promoted_operand(&left), self.promoted_operand(&right)))
        } else {
            self.composite_pointer_type(&left, &right)
        };
        let Some(ty) = ty else { return Err(self.invalid_operands("?:", &[left, right], loc)) };
        Ok([self.convert(left, ty)?, self.convert(right, ty)?])
    }

    /// The type that `arm` can be converted to so as to match `other`.
    fn arm_target(&mut self, arm: &Expr, other: &Expr) -> Option<Type> {
        if other.is_glvalue() {
            let reference = self.type_with_category(other);
            let binds = match self.reference_plan(reference, arm, User::Implicit) {
                Some(Bound::Directly) => arm.category == other.category || (!other.is_lvalue() && !arm.is_lvalue()),
                Some(Bound::Through(candidate)) => candidate
                    .result
                    .and_then(|steps| steps.reference)
                    .is_some_and(|binding| binding.binds_rvalue != other.is_lvalue()),
                _ => false,
            };
            if binds {
                return Some(reference);
            }
        }
        if self.as_class(arm.ty).is_some()
            && (self.is_same_or_derived(arm.ty, other.ty) || self.derives_from(other.ty, arm.ty))
        {
            return (self.is_same_or_derived(arm.ty, other.ty) && other.ty.cv().contains(arm.ty.cv()))
                .then_some(other.ty);
        }
        let ty = if self.as_class(other.ty).is_some() { other.ty } else { self.decayed(other.ty) };
        let has_class = self.as_class(arm.ty).or(self.as_class(other.ty)).is_some();
        (has_class && self.implicit_conversion(arm, ty, User::Implicit).is_some()).then_some(ty)
    }
}
