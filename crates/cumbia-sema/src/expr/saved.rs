//! Operands that an expansion reads several times, and that must be evaluated once.

use crate::prelude::*;

/// The declarations of the variables that hold them, and whatever else runs before the result.
#[derive(Default)]
pub(super) struct Saved(pub(super) Vec<Stmt>);

impl Saved {
    pub(super) fn finish(self, value: Expr) -> Expr {
        let (ty, loc) = (value.ty, value.loc);
        if self.0.is_empty() {
            value
        } else {
            Expr::prvalue(ExprKind::Statements(self.0, Some(Box::new(value))), ty, loc)
        }
    }
}

impl Checker {
    pub(super) fn save(&mut self, saved: &mut Saved, operand: Expr) -> Checked<Expr> {
        if matches!(operand.kind, ExprKind::Variable(_) | ExprKind::Constant(_)) {
            return Ok(operand);
        }
        let (loc, ty) = (operand.loc, self.type_with_category(&operand));
        let variable = self.new_local(None, ty, Some(operand), loc);
        saved.0.push(Stmt { kind: StmtKind::Declare(variable), loc });
        Ok(self.variable_expr(variable, loc))
    }

    /// `target op= value`, spelled as `target = target op value`.
    pub(super) fn expanded_update(&mut self, op: BinaryOp, target: Expr, value: Expr, loc: Loc) -> Checked<Expr> {
        let mut saved = Saved::default();
        let (value, target) = (self.save(&mut saved, value)?, self.save(&mut saved, target)?);
        let value = self.binary(op, target.clone(), value, loc)?;
        let assigned = self.assignment(None, target, value, loc)?;
        let address = self.address_of(assigned);
        Ok(self.deref(saved.finish(address)))
    }
}
