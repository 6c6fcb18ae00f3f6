//! Loops, which all become one form.

use crate::lookup::{Wanted, ident};
use crate::prelude::*;

impl Checker {
    pub(super) fn loop_body(&mut self, body: &ast::Stmt) -> Box<Stmt> {
        self.frame().loop_depth += 1;
        let body = self.substatement(body);
        self.frame().loop_depth -= 1;
        body
    }

    pub(super) fn repeat(
        &mut self,
        condition: Option<&ast::Condition>,
        step: Option<&ast::Expr>,
        body: &ast::Stmt,
        unroll: Option<Unroll>,
    ) -> Checked<StmtKind> {
        let mut prelude = Vec::new();
        let condition = condition.map(|condition| self.tested(condition, &mut prelude)).transpose();
        let body = self.loop_body(body);
        let step = step.map(|step| self.expr(step).and_then(|step| self.discarded(step))).transpose();
        Ok(StmtKind::Loop { prelude, condition: condition?, body, step: step?, unroll })
    }

    pub(super) fn unroll_count(&mut self, count: Option<&ast::Expr>) -> Checked<Unroll> {
        let Some(count) = count else { return Ok(Unroll::Fully) };
        let count = self.expr(count).and_then(|count| self.integer_operand(count))?;
        // As in nvcc, a count that is not positive asks for nothing.
        Ok(u32::try_from(self.constant_int(&count)?)
            .ok()
            .filter(|&count| count > 0)
            .map_or(Unroll::Times(1), Unroll::Times))
    }

    pub(super) fn range_for(
        &mut self,
        variable: &P<ast::SimpleDeclaration>,
        range: &ast::Expr,
        body: &ast::Stmt,
        unroll: Option<Unroll>,
        head: &mut Vec<Stmt>,
    ) -> Checked<StmtKind> {
        let loc = range.loc;
        let [next, end] = self.declaring(head, |checker| {
            let (range, reference) = (checker.expr(range)?, checker.rvalue_ref_to(Type::AUTO));
            let size = if let ExprKind::Variable(array) = range.kind { checker[array].state.size } else { None };
            let range = checker.declare_hidden(reference, range)?;
            checker[range].state.size = size;
            let bounds = checker.range_bounds(checker.variable_expr(range, loc))?;
            let [next, end] = bounds.map(|bound| {
                checker.declare_hidden(Type::AUTO, bound).map(|variable| checker.variable_expr(variable, loc))
            });
            Ok([next?, end?])
        })?;
        let condition = self.binary(BinaryOp::Ne, next.clone(), end, loc).and_then(|test| self.condition(test))?;
        let step = self.unary(UnaryOp::PreIncrement, next.clone(), loc).and_then(|step| self.discarded(step))?;
        let element = self.unary(UnaryOp::Deref, next, loc)?;
        let mut round = Vec::new();
        self.in_block(|checker| {
            checker.declaring(&mut round, |checker| checker.declare_initialized(variable, element))?;
            round.push(*checker.loop_body(body));
            Ok(())
        })?;
        Ok(StmtKind::Loop {
            prelude: Vec::new(),
            condition: Some(condition),
            body: Box::new(Stmt::block(round, body.loc)),
            step: Some(step),
            unroll,
        })
    }

    fn range_bounds(&mut self, range: Expr) -> Checked<[Expr; 2]> {
        let loc = range.loc;
        if let (Some(size), Some(element)) = (self.variable_size(&range), self.element_type(range.ty)) {
            let each = Expr::int(self.size_of(element).into(), Type::SIZE, loc);
            let length = self.binary(BinaryOp::Div, size, each, loc)?;
            return Ok([range.clone(), self.binary(BinaryOp::Add, range, length, loc)?]);
        }
        self.require_complete(range.ty, loc)?;
        if let TypeKind::Array(_, Some(length)) = self[range.ty] {
            return Ok([
                range.clone(),
                self.binary(BinaryOp::Add, range, Expr::int(length.into(), Type::LONG, loc), loc)?,
            ]);
        }
        let names = [ident("begin"), ident("end")];
        let has_members = self.as_class(range.ty).is_some_and(|class| {
            names.iter().all(|&name| !self.lookup_member(class, name, Wanted::Anything).is_empty())
        });
        let mut bound = |name| match has_members {
            true => self.call_member(range.clone(), name, Vec::new(), false, loc),
            false => self.call_by_arguments(name, vec![range.clone()], loc),
        };
        Ok([bound(names[0])?, bound(names[1])?])
    }
}
