//! Checks statements. An error ends only the statement that has it.

mod asm;
mod coroutine;
mod flow;
mod jumps;
mod loops;

use rustc_hash::FxHashMap;

use crate::prelude::*;

/// What the statements of one function's body share.
pub(crate) struct Frame {
    function: FunctionId,
    labels: FxHashMap<Symbol, jumps::NamedLabel>,
    label_count: u32,
    switches: Vec<jumps::Switch>,
    loop_depth: u32,
    /// In the branch that `if constexpr` does not take, where `return` deduces nothing.
    is_discarded: bool,
    has_return: bool,
    promise: Option<coroutine::Promise>,
    locals: Vec<VariableId>,
    /// Some text that can name the locals has not been checked: a discarded branch, or a generic lambda's body.
    has_unchecked_text: bool,
}

impl Stmt {
    fn block(statements: Vec<Stmt>, loc: Loc) -> Stmt {
        Stmt { kind: StmtKind::Block(statements), loc }
    }
}

impl Checker {
    /// Runs `work`, which checks the function's statements.
    pub(crate) fn in_frame(
        &mut self,
        function: FunctionId,
        work: impl FnOnce(&mut Self) -> Checked<Body>,
    ) -> Checked<Body> {
        let frame = Frame {
            function,
            labels: FxHashMap::default(),
            label_count: 0,
            switches: Vec::new(),
            loop_depth: 0,
            is_discarded: false,
            has_return: false,
            promise: None,
            locals: Vec::new(),
            has_unchecked_text: false,
        };
        self.bodies.frames.push(frame);
        let body = work(self).and_then(|body| self.finish_coroutine(body));
        let frame = self.bodies.frames.pop().ok_or(Failed)?;
        self.check_labels(&frame)?;
        if !frame.has_return && self.placeholder_in(self.signature(function).result).is_some() {
            self.deduce_result(function, Type::VOID, self[function].loc)?;
        }
        let body = body?;
        if !self[function].is(FunctionFlags::SYSTEM) && !self.has_reported_errors() {
            self.check_jumps(&body.block)?;
            if body.coroutine.is_none() {
                self.check_result(function, &body.block);
            }
            frame.locals.iter().filter(|_| !frame.has_unchecked_text).for_each(|&variable| self.check_unused(variable));
        }
        Ok(body)
    }

    fn frame(&mut self) -> &mut Frame {
        self.bodies.frames.last_mut().expect("statements are checked inside a frame")
    }

    /// Whether the present text runs at most once, and only after the text before it, for each life of the variable.
    pub(crate) fn runs_once_after(&self, variable: VariableId) -> bool {
        self.bodies
            .frames
            .last()
            .is_some_and(|frame| frame.labels.is_empty() && frame.loop_depth == self[variable].state.loop_depth)
    }

    pub(crate) fn note_unchecked_text(&mut self) {
        self.bodies.frames.iter_mut().for_each(|frame| frame.has_unchecked_text = true);
    }

    /// The statements of a block, in the present scope.
    pub(crate) fn block(&mut self, block: &ast::Block) -> Stmt {
        let mut statements = Vec::new();
        self.for_each_statement(block, |checker, statement| _ = checker.statement(statement, None, &mut statements));
        Stmt::block(statements, block.range.loc())
    }

    /// GNU's `({ ...; value; })`.
    pub(crate) fn statement_expr(&mut self, block: &ast::Block, loc: Loc) -> Checked<Expr> {
        if self.bodies.frames.last().is_none_or(|frame| Owner::Function(frame.function) != self.owner()) {
            bail!(self, loc, "misplaced", "a statement expression must be in a function");
        }
        let outer = std::mem::take(&mut self.bodies.declared);
        let (mut statements, mut last, mut result) = (Vec::new(), None, Ok(()));
        let value = self.in_block(|checker| {
            checker.for_each_statement(block, |checker, statement| {
                let flushed = last.take().map_or(Ok(()), |value| checker.expr_statement(value, &mut statements));
                result = result.and(flushed).and(match &statement.kind {
                    ast::StmtKind::Expr(expr) => checker.typed_expr(expr).map(|value| last = Some(value)),
                    _ => checker.statement(statement, None, &mut statements),
                });
            });
            result?;
            match last {
                Some(value) if !value.ty.is_void() => {
                    let ty = checker.decayed(value.ty);
                    checker.convert(value, ty).map(Some)
                }
                Some(value) => checker.expr_statement(value, &mut statements).map(|()| None),
                None => Ok(None),
            }
        });
        self.bodies.declared = outer;
        let value = value?;
        let ty = value.as_ref().map_or(Type::VOID, |value| value.ty);
        Ok(Expr::prvalue(ExprKind::Statements(statements, value.map(Box::new)), ty, loc))
    }

    fn expr_statement(&mut self, expr: Expr, out: &mut Vec<Stmt>) -> Checked<()> {
        let loc = expr.loc;
        self.discarded(expr).map(|expr| out.push(Stmt { kind: StmtKind::Expr(expr), loc }))
    }

    /// A statement that is part of another, and so has a scope of its own.
    fn substatement(&mut self, statement: &ast::Stmt) -> Box<Stmt> {
        let mut statements = Vec::new();
        let _ = self.in_block(|checker| checker.statement(statement, None, &mut statements));
        let only = statements.pop_if(|only| matches!(only.kind, StmtKind::Block(_)));
        Box::new(match only {
            Some(block) if statements.is_empty() => block,
            last => Stmt::block(statements.into_iter().chain(last).collect(), statement.loc),
        })
    }

    /// Runs `work`, which declares variables, and adds a statement for each of them.
    fn declaring<T>(&mut self, out: &mut Vec<Stmt>, work: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let outer = std::mem::take(&mut self.bodies.declared);
        let result = work(self);
        let declared = std::mem::replace(&mut self.bodies.declared, outer);
        self.frame().locals.extend(&declared);
        for &variable in &declared {
            self[variable].state.loop_depth = self.frame().loop_depth;
        }
        out.extend(
            declared.into_iter().map(|variable| Stmt { kind: StmtKind::Declare(variable), loc: self[variable].loc }),
        );
        result
    }

    /// Runs `work` in a new scope, and adds its statements as one block.
    fn scoped(
        &mut self,
        loc: Loc,
        out: &mut Vec<Stmt>,
        work: impl FnOnce(&mut Self, &mut Vec<Stmt>) -> Checked<StmtKind>,
    ) -> Checked<()> {
        let mut statements = Vec::new();
        let kind = self.in_block(|checker| work(checker, &mut statements))?;
        statements.push(Stmt { kind, loc });
        out.push(Stmt::block(statements, loc));
        Ok(())
    }

    fn statement(&mut self, statement: &ast::Stmt, unroll: Option<Unroll>, out: &mut Vec<Stmt>) -> Checked<()> {
        use ast::StmtKind as Kind;
        let loc = statement.loc;
        let kind = match &statement.kind {
            Kind::Empty => return Ok(()),
            Kind::Error => return Err(Failed),
            Kind::Expr(expr) => return self.expr(expr).and_then(|expr| self.expr_statement(expr, out)),
            Kind::Declaration(declaration) => {
                return self
                    .declaring(out, |checker| checker.declare(declaration, &declaration.headers, Access::Public));
            }
            Kind::Block(block) => self.in_block(|checker| checker.block(block)).kind,
            Kind::Deferred(deferred) => {
                return self.force_statement(deferred).and_then(|inner| self.statement(inner, unroll, out));
            }
            Kind::If { is_constexpr, init, condition, then, otherwise } => {
                return self.scoped(loc, out, |checker, head| {
                    checker.init_statement(init.as_deref(), head)?;
                    let mut test = |checker: &mut Self| checker.tested(condition, head);
                    let condition = if *is_constexpr { checker.as_constant(test) } else { test(checker) };
                    checker.if_statement(*is_constexpr, condition, then, otherwise.as_deref())
                });
            }
            Kind::Switch { init, condition, body } => {
                return self.scoped(loc, out, |checker, head| {
                    checker.init_statement(init.as_deref(), head)?;
                    let value = checker.condition_value(condition, head)?;
                    checker.switch_statement(value, body)
                });
            }
            Kind::While { condition, body } => {
                return self.scoped(loc, out, |checker, _| checker.repeat(Some(condition), None, body, unroll));
            }
            Kind::For { init, condition, step, body } => {
                return self.scoped(loc, out, |checker, head| {
                    checker.init_statement(init.as_deref(), head)?;
                    checker.repeat(condition.as_ref(), step.as_deref(), body, unroll)
                });
            }
            Kind::RangeFor { init, variable, range, body } => {
                return self.scoped(loc, out, |checker, head| {
                    checker.init_statement(init.as_deref(), head)?;
                    checker.range_for(variable, range, body, unroll, head)
                });
            }
            Kind::Do { body, condition } => {
                let body = self.loop_body(body);
                StmtKind::DoWhile {
                    body,
                    condition: self.expr(condition).and_then(|condition| self.condition(condition))?,
                    unroll,
                }
            }
            Kind::Unroll { count, body } => {
                let unroll = self.unroll_count(count.as_deref());
                return self.statement(body, unroll.ok(), out).and(unroll.map(drop));
            }
            Kind::Labeled { labels, body } => {
                for (label, loc) in labels {
                    out.extend(
                        self.label(label, *loc).ok().map(|label| Stmt { kind: StmtKind::Label(label), loc: *loc }),
                    );
                }
                return self.statement(body, unroll, out);
            }
            Kind::Break if self.frame().loop_depth > 0 || !self.frame().switches.is_empty() => StmtKind::Break,
            Kind::Break => bail!(self, loc, "misplaced", "`break` is outside any loop or `switch`"),
            Kind::Continue if self.frame().loop_depth > 0 => StmtKind::Continue,
            Kind::Continue => bail!(self, loc, "misplaced", "`continue` is outside any loop"),
            Kind::Goto(name) => StmtKind::Goto(self.named_label(*name, loc).id),
            Kind::Return(value) => StmtKind::Return(self.returned_value(value.as_deref(), loc)?),
            Kind::CoReturn(value) => self.co_return(value.as_deref(), loc, out)?,
            Kind::Try { block, handlers } => {
                self.note_host_feature(crate::HostFeature::Try, loc);
                let block = Box::new(self.in_block(|checker| checker.block(block)));
                StmtKind::Try { block, handlers: self.handlers(handlers)? }
            }
            Kind::Asm(asm) => StmtKind::Asm(Box::new(self.asm_statement(asm)?)),
        };
        out.push(Stmt { kind, loc });
        Ok(())
    }

    fn init_statement(&mut self, init: Option<&ast::Stmt>, out: &mut Vec<Stmt>) -> Checked<()> {
        init.map_or(Ok(()), |init| self.statement(init, None, out))
    }

    /// The condition's expression, or the variable that it declares.
    fn condition_value(&mut self, condition: &ast::Condition, out: &mut Vec<Stmt>) -> Checked<Expr> {
        match condition {
            ast::Condition::Expr(expr) => self.expr(expr),
            ast::Condition::Declaration(declaration) => self.declaring(out, |checker| {
                checker.declare_simple(declaration, None, Access::Public)?;
                let variable = checker.bodies.declared.first().copied().ok_or_else(|| {
                    error!(checker, declaration.specs.loc, "syntax", "a condition must declare a variable")
                })?;
                Ok(checker.variable_expr(variable, checker[variable].loc))
            }),
        }
    }

    fn tested(&mut self, condition: &ast::Condition, out: &mut Vec<Stmt>) -> Checked<Expr> {
        let value = self.condition_value(condition, out)?;
        self.condition(value)
    }

    fn if_statement(
        &mut self,
        is_constexpr: bool,
        condition: Checked<Expr>,
        then: &ast::Stmt,
        otherwise: Option<&ast::Stmt>,
    ) -> Checked<StmtKind> {
        if !is_constexpr {
            let (then, otherwise) = (self.substatement(then), otherwise.map(|otherwise| self.substatement(otherwise)));
            return Ok(StmtKind::If { condition: condition?, then, otherwise });
        }
        let holds = self.constant_int(&condition?)? != 0;
        let mut kind = StmtKind::Block(Vec::new());
        for (branch, is_taken) in [(Some(then), holds), (otherwise, !holds)] {
            match branch {
                Some(branch) if is_taken => kind = self.substatement(branch).kind,
                Some(branch) if !self.is_in_template() => {
                    let outer = std::mem::replace(&mut self.frame().is_discarded, true);
                    self.substatement(branch);
                    self.frame().is_discarded = outer;
                }
                Some(_) => self.note_unchecked_text(),
                None => {}
            }
        }
        Ok(kind)
    }

    pub(crate) fn handlers(&mut self, handlers: &[ast::Handler]) -> Checked<Vec<Handler>> {
        let checked: Vec<_> =
            handlers.iter().map(|handler| self.in_block(|checker| checker.handler(handler))).collect();
        checked.into_iter().collect()
    }

    fn handler(&mut self, handler: &ast::Handler) -> Checked<Handler> {
        let Some(param) = &handler.param else {
            return Ok(Handler { caught: None, variable: None, block: self.block(&handler.block) });
        };
        let syntax = Syntax { declaration: param.clone(), index: 0, header: None, env: self.env };
        let (mut ty, loc) = (self.declared_type(&syntax)?, syntax.loc());
        self.reject_placeholder(ty, loc)?;
        if self.element_type(ty).is_some() || self.as_function(ty).is_some() {
            ty = self.decayed(ty);
        }
        let caught = self.non_reference(ty).unqualified();
        self.require_complete(caught, loc)?;
        let exception = Expr::lvalue(ExprKind::CaughtException, caught, loc);
        let variable =
            self.declaring(&mut Vec::new(), |checker| checker.declare_local(&syntax, ty, Some(exception)))?;
        self[variable].state.mentions += 1;
        Ok(Handler { caught: Some(caught), variable: Some(variable), block: self.block(&handler.block) })
    }
}
