//! Statements.

use cumbia_sema::{Body, Case, Conversion, LabelId, Stmt, StmtKind, Storage, Unroll};

use crate::cleanup::Target;
use crate::prelude::*;

impl Lowering<'_, '_> {
    pub(crate) fn statement(&mut self, statement: &Stmt) {
        self.at(statement.loc);
        match &statement.kind {
            StmtKind::Block(statements) => self.scoped(|this| this.statements(statements)),
            StmtKind::Expr(expr) => self.scoped(|this| this.discard(expr)),
            StmtKind::Declare(variable) => self.declare(*variable),
            StmtKind::If { condition, then, otherwise } => {
                let [first, second, done] = [(); 3].map(|()| self.b.new_block());
                self.branch_on(condition, first, if otherwise.is_some() { second } else { done });
                self.b.switch_to(first);
                self.statement(then);
                if let Some(otherwise) = otherwise {
                    self.b.jump(done);
                    self.b.switch_to(second);
                    self.statement(otherwise);
                }
                self.b.enter(done);
            }
            StmtKind::Loop { prelude, condition, body, step, unroll } => {
                let (start, done) = (self.b.new_block(), self.new_target());
                self.b.enter(start);
                self.scoped(|this| {
                    this.statements(prelude);
                    if let Some(condition) = condition {
                        this.leave_unless(condition, done);
                    }
                    this.loop_body(body, done);
                    if let Some(step) = step {
                        this.scoped(|this| this.discard(step));
                    }
                });
                self.close_loop(start, done, *unroll);
            }
            StmtKind::DoWhile { body, condition, unroll } => {
                let (start, done) = (self.b.new_block(), self.new_target());
                self.b.enter(start);
                self.loop_body(body, done);
                self.leave_unless(condition, done);
                self.close_loop(start, done, *unroll);
            }
            StmtKind::Switch { value, cases, default, body } => self.switch(value, cases, *default, body),
            StmtKind::Label(label) => {
                let block = self.label(*label).block;
                self.labels.insert(*label, Target { block, depth: Some(self.scopes.depth()) });
                self.enter_label(block);
            }
            StmtKind::Goto(label) => {
                let target = self.label(*label);
                self.jump_out(target);
            }
            StmtKind::Break => self.jump_out(self.break_target.unwrap_or(self.exit)),
            StmtKind::Continue => self.jump_out(self.continue_target.unwrap_or(self.exit)),
            StmtKind::Return(value) => {
                if let Some(value) = value {
                    self.scoped(|this| this.set_result(value));
                }
                self.jump_out(self.exit);
            }
            StmtKind::Try { block, handlers } => self.try_block(handlers, false, |this| this.statement(block)),
            StmtKind::Asm(asm) => self.scoped(|this| this.assembly(asm)),
        }
    }

    pub(crate) fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn branch_on(&mut self, condition: &Expr, if_true: Block, if_false: Block) {
        let value = self.scoped(|this| this.scalar(condition));
        self.b.branch(value, if_true, if_false);
    }

    fn leave_unless(&mut self, condition: &Expr, done: Target) {
        let stay = self.b.new_block();
        if done.depth == Some(self.scopes.depth()) {
            self.branch_on(condition, stay, done.block);
        } else {
            let leave = self.b.new_block();
            self.branch_on(condition, stay, leave);
            self.b.switch_to(leave);
            self.jump_out(done);
        }
        self.b.switch_to(stay);
    }

    fn loop_body(&mut self, body: &Stmt, done: Target) {
        let next = self.new_target();
        let outer = (self.break_target.replace(done), self.continue_target.replace(next));
        self.statement(body);
        (self.break_target, self.continue_target) = outer;
        self.b.enter(next.block);
    }

    fn close_loop(&mut self, start: Block, done: Target, unroll: Option<Unroll>) {
        let unroll = unroll.map(|unroll| match unroll {
            Unroll::Fully => ir::Unroll::Enable,
            Unroll::Times(0 | 1) => ir::Unroll::Disable,
            Unroll::Times(count) => ir::Unroll::Count(count),
        });
        self.b.terminate(Terminator::Jump(start, unroll));
        self.b.switch_to(done.block);
    }

    fn label(&mut self, label: LabelId) -> Target {
        *self.labels.entry(label).or_insert_with(|| Target { block: self.b.new_block(), depth: None })
    }

    fn switch(&mut self, value: &Expr, cases: &[Case], default: Option<LabelId>, body: &Stmt) {
        let value = self.scoped(|this| this.scalar(value));
        let (ty, done) = (self.b.type_of(value), self.new_target());
        let mut single = Vec::new();
        for case in cases.iter().filter(|case| case.low <= case.high) {
            let (low, block) = (self.b.bits(ty.clone(), case.low as u128), self.label(case.label).block);
            if case.low == case.high {
                single.push((low, block));
                continue;
            }
            let distance = self.b.binary(Op::Sub, value, low);
            let width = self.b.bits(ty.clone(), case.high.wrapping_sub(case.low) as u128);
            let (is_inside, next) = (self.b.compare(Predicate::UnsignedLessEqual, distance, width), self.b.new_block());
            self.b.branch(is_inside, block, next);
            self.b.switch_to(next);
        }
        let default = default.map_or(done.block, |label| self.label(label).block);
        match self.b.as_int(value) {
            Some(known) => {
                let chosen = single.iter().find(|case| self.b.as_int(case.0) == Some(known));
                self.b.jump(chosen.map_or(default, |case| case.1));
            }
            None => self.b.terminate(Terminator::Switch { value, cases: single.into(), default }),
        }
        let outer = self.break_target.replace(done);
        self.statement(body);
        self.break_target = outer;
        self.b.enter(done.block);
    }

    fn set_result(&mut self, value: &Expr) {
        match (self.result, self.named_result) {
            (None, _) => self.discard(value),
            (Some(_), Some((variable, flag))) if self.copied_variable(value) == Some(variable) => {
                flag.into_iter().for_each(|flag| self.set_flag(flag, false));
            }
            (Some(_), Some(_)) => self.cx.unsupported("this 'return' in a statement expression"),
            (Some(result), None) => self.initialize(result, value),
        }
    }

    /// The local of the outermost block that every `return` copies, which can therefore be built in the result.
    pub(crate) fn find_named_result(&self, body: &Body) -> Option<VariableId> {
        let StmtKind::Block(outermost) = &body.block.kind else { return None };
        let mut found = None;
        let mut pending: Vec<&Stmt> =
            outermost.iter().chain(body.handlers.iter().map(|handler| &handler.block)).collect();
        while let Some(statement) = pending.pop() {
            match &statement.kind {
                StmtKind::Block(statements) => pending.extend(statements),
                StmtKind::If { then, otherwise, .. } => {
                    pending.extend([then].into_iter().chain(otherwise).map(|arm| &**arm))
                }
                StmtKind::Loop { body, .. } | StmtKind::DoWhile { body, .. } | StmtKind::Switch { body, .. } => {
                    pending.push(body)
                }
                StmtKind::Try { block, handlers } => {
                    pending.extend(handlers.iter().map(|handler| &handler.block).chain([&**block]));
                }
                StmtKind::Return(value) => {
                    let variable = self.copied_variable(value.as_ref()?)?;
                    if *found.get_or_insert(variable) != variable {
                        return None;
                    }
                }
                _ => {}
            }
        }
        found.filter(|&found| {
            outermost.iter().any(|statement| matches!(statement.kind, StmtKind::Declare(variable) if variable == found))
        })
    }

    /// The automatic variable that `value` is a copy or a move of.
    fn copied_variable(&self, value: &Expr) -> Option<VariableId> {
        let checker = &*self.cx.checker;
        let mut source = match &value.kind {
            ExprKind::Construct { constructor, args, .. }
                if args.len() == 1 && checker[*constructor].instance.is_none() =>
            {
                &args[0]
            }
            ExprKind::Load(source) => source,
            _ => return None,
        };
        while let ExprKind::Convert(Conversion::Identity, inner) = &source.kind {
            source = inner;
        }
        let ExprKind::Variable(id) = source.kind else { return None };
        let variable = &checker[id];
        let is_plain =
            variable.storage == Storage::Automatic && variable.attrs.align.is_none() && !variable.ty.is_volatile();
        (is_plain && variable.ty.unqualified() == value.ty.unqualified()).then_some(id)
    }
}
