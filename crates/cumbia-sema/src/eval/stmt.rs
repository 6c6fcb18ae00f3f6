//! Runs statements. A `switch` reaches its label by walking its body and skipping everything before the label.

use super::memory::Lifetime;
use super::{Machine, Outcome};
use crate::prelude::*;

pub(super) enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

impl Machine<'_> {
    pub(super) fn statements(&mut self, statements: &[Stmt]) -> Outcome<Flow> {
        for statement in statements {
            match self.statement(statement)? {
                Flow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    pub(super) fn statement(&mut self, statement: &Stmt) -> Outcome<Flow> {
        self.charge(1)?;
        match &statement.kind {
            StmtKind::Block(statements) => self.scope(|machine| machine.statements(statements)),
            &StmtKind::Declare(variable) => self.declare(variable).map(|()| Flow::Next),
            StmtKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise.as_deref()),
            StmtKind::Loop { prelude, condition, body, step, .. } => self.repeat(|machine| {
                machine.statements(prelude)?;
                if !machine.may_enter(condition.as_ref())? {
                    return Ok(Flow::Break);
                }
                let flow = machine.statement(body)?;
                if let (Flow::Next | Flow::Continue, Some(step), None) = (&flow, step, machine.frame.seeking) {
                    machine.full_expression(|machine| machine.discard(step))?;
                }
                Ok(flow)
            }),
            StmtKind::DoWhile { body, condition, .. } => self.repeat(|machine| match machine.statement(body)? {
                Flow::Next | Flow::Continue if !machine.may_enter(Some(condition))? => Ok(Flow::Break),
                flow => Ok(flow),
            }),
            &StmtKind::Label(label) => {
                self.frame.seeking.take_if(|sought| *sought == label);
                Ok(Flow::Next)
            }
            StmtKind::Try { block, .. } => self.statement(block),
            _ if self.frame.seeking.is_some() => Ok(Flow::Next),
            StmtKind::Expr(expr) => self.full_expression(|machine| machine.discard(expr)).map(|()| Flow::Next),
            StmtKind::Switch { value, cases, default, body } => self.switch(value, cases, *default, body),
            StmtKind::Break => Ok(Flow::Break),
            StmtKind::Continue => Ok(Flow::Continue),
            StmtKind::Return(None) => Ok(Flow::Return(Value::Indeterminate)),
            StmtKind::Return(Some(expr)) => match self.frame.result.clone() {
                Some(result) => self.initialize(&result, expr).map(|()| Flow::Return(Value::Indeterminate)),
                None => self.operand(expr).map(Flow::Return),
            },
            StmtKind::Goto(_) => Err("it runs a `goto`"),
            StmtKind::Asm(_) => Err("it runs inline assembly"),
        }
    }

    fn declare(&mut self, variable: VariableId) -> Outcome<()> {
        let ty = self.checker[variable].ty;
        if self.checker[variable].storage != Storage::Automatic {
            let is_done = self.checker.initialized(variable).is_some();
            return if is_done { Ok(()) } else { Err("it initializes a static variable") };
        }
        let lifetime = Lifetime::Variable(variable);
        match self.checker.variable_initializer(variable).filter(|_| self.frame.seeking.is_none()) {
            Some(initializer) => self.full_expression(|machine| machine.create(ty, lifetime, &initializer))?,
            None => self.push_object(ty, lifetime, Value::Indeterminate),
        };
        Ok(())
    }

    /// Tests a condition, unless a label is sought.
    fn may_enter(&mut self, condition: Option<&Expr>) -> Outcome<bool> {
        match (condition, self.frame.seeking) {
            (Some(condition), None) => self.full_expression(|machine| machine.condition(condition)),
            _ => Ok(true),
        }
    }

    fn branch(&mut self, condition: &Expr, then: &Stmt, otherwise: Option<&Stmt>) -> Outcome<Flow> {
        if self.may_enter(Some(condition))? {
            let flow = self.statement(then)?;
            if self.frame.seeking.is_none() {
                return Ok(flow);
            }
        }
        otherwise.map_or(Ok(Flow::Next), |otherwise| self.statement(otherwise))
    }

    fn repeat(&mut self, mut round: impl FnMut(&mut Self) -> Outcome<Flow>) -> Outcome<Flow> {
        loop {
            match self.scope(&mut round)? {
                Flow::Next | Flow::Continue if self.frame.seeking.is_none() => {}
                flow @ Flow::Return(_) => return Ok(flow),
                _ => return Ok(Flow::Next),
            }
        }
    }

    fn switch(&mut self, value: &Expr, cases: &[Case], default: Option<LabelId>, body: &Stmt) -> Outcome<Flow> {
        let value = self.full_expression(|machine| machine.integer(value))?;
        let case = cases.iter().find(|case| (case.low..=case.high).contains(&value));
        let Some(label) = case.map(|case| case.label).or(default) else { return Ok(Flow::Next) };
        self.frame.seeking = Some(label);
        Ok(match self.statement(body)? {
            Flow::Break => Flow::Next,
            flow => flow,
        })
    }
}
