//! What must run when control leaves a scope, by falling out, by a jump or by an exception.
//!
//! Scopes form a stack. A jump or an exception that leaves one goes to a block of that scope, which is filled in when
//! the scope is popped: it runs the cleanup and goes on outwards. So each cleanup is written once for each destination.

use std::rc::Rc;

use crate::prelude::*;

#[derive(Default)]
pub(crate) struct Scopes {
    stack: Vec<Scope>,
    /// How many branches of the current full-expression are open.
    conditional_depth: u32,
    /// Where a landing pad leaves the exception and its selector.
    slots: Option<[Value; 2]>,
    resume: Option<Block>,
}

impl Scopes {
    pub(crate) fn depth(&self) -> usize {
        self.stack.len()
    }
}

/// Somewhere to jump to. The depth of a label is unknown until it is reached.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) block: Block,
    pub(crate) depth: Option<usize>,
}

struct Scope {
    kind: ScopeKind,
    landing_pad: Option<Block>,
    /// Where an exception goes once it is in the slots.
    unwind: Option<Block>,
    /// The jumps that leave this scope, and the block that each goes through.
    exits: Vec<(Target, Block)>,
}

enum ScopeKind {
    Cleanup(Cleanup),
    /// The type information of each handler; `None` catches everything.
    Catch(Vec<Option<Value>>),
    Terminate,
}

type Action = Rc<dyn Fn(&mut Lowering<'_, '_>, &[Value])>;

struct Cleanup {
    when: When,
    action: Action,
    operands: Vec<Operand>,
    /// Points to whether the cleanup is due. It is false whenever control is outside the scope.
    flag: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    Always,
    OnException,
}

/// A value that was computed in a branch does not dominate the cleanup, so it is passed through memory.
enum Operand {
    Direct(Value),
    Spilled(Value, ir::Type),
}

/// A cleanup for an exception that can be called off.
pub(crate) struct Guard {
    index: usize,
    flag: Option<Value>,
}

impl Lowering<'_, '_> {
    pub(crate) fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.scopes.depth();
        let outer = std::mem::take(&mut self.scopes.conditional_depth);
        let result = build(self);
        self.pop_scopes(depth);
        self.scopes.conditional_depth = outer;
        result
    }

    pub(crate) fn conditionally<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.conditional_depth += 1;
        let result = build(self);
        self.scopes.conditional_depth -= 1;
        result
    }

    /// A flag that is true from here on, if this is a branch of a full-expression.
    pub(crate) fn conditional_flag(&mut self) -> Option<Value> {
        (self.scopes.conditional_depth > 0).then(|| self.raised_flag())
    }

    pub(crate) fn raised_flag(&mut self) -> Value {
        let flag = self.b.alloca(1, 1);
        let lowered = self.b.bool(false);
        self.b.visit(Block::ENTRY, |builder| builder.store(flag, lowered));
        self.set_flag(flag, true);
        flag
    }

    pub(crate) fn set_flag(&mut self, flag: Value, is_raised: bool) {
        let value = self.b.bool(is_raised);
        self.b.store(flag, value);
    }

    pub(crate) fn push_cleanup(
        &mut self,
        when: When,
        flag: Option<Value>,
        operands: &[Value],
        action: impl Fn(&mut Lowering<'_, '_>, &[Value]) + 'static,
    ) {
        if when == When::OnException && self.cx.is_device {
            return;
        }
        let save = |&value: &Value| match self.b.operation(value) {
            Operation::Alloca { .. } | Operation::Parameter(_) => Operand::Direct(value),
            operation if operation.is_constant() || flag.is_none() => Operand::Direct(value),
            _ => Operand::Spilled(self.spill(value), self.b.type_of(value)),
        };
        let operands = operands.iter().map(save).collect();
        self.push_scope(ScopeKind::Cleanup(Cleanup { when, action: Rc::new(action), operands, flag }));
    }

    pub(crate) fn push_guard(
        &mut self,
        operands: &[Value],
        action: impl Fn(&mut Lowering<'_, '_>, &[Value]) + 'static,
    ) -> Guard {
        let guard = Guard { index: self.scopes.depth(), flag: (!self.cx.is_device).then(|| self.raised_flag()) };
        self.push_cleanup(When::OnException, guard.flag, operands, action);
        guard
    }

    pub(crate) fn dismiss(&mut self, guard: Guard) {
        let Some(flag) = guard.flag else { return };
        self.set_flag(flag, false);
        // Otherwise temporaries outlive it, and it stays until they go.
        if guard.index + 1 == self.scopes.depth() {
            self.pop_scopes(guard.index);
        }
    }

    pub(crate) fn push_terminate(&mut self) {
        self.push_scope(ScopeKind::Terminate);
    }

    /// Runs `build` with handlers for `types`. Returns the block that exceptions reach, if anything can throw.
    pub(crate) fn catching(&mut self, types: Vec<Option<Value>>, build: impl FnOnce(&mut Self)) -> Option<Block> {
        self.push_scope(ScopeKind::Catch(types));
        self.scoped(build);
        self.scopes.stack.pop()?.unwind
    }

    fn push_scope(&mut self, kind: ScopeKind) {
        self.scopes.stack.push(Scope { kind, landing_pad: None, unwind: None, exits: Vec::new() });
    }

    pub(crate) fn pop_scopes(&mut self, depth: usize) {
        while self.scopes.depth() > depth {
            let Some(scope) = self.scopes.stack.pop() else { return };
            if let ScopeKind::Cleanup(cleanup) = &scope.kind
                && cleanup.when == When::Always
            {
                self.run_cleanup(cleanup);
            }
            let current = self.b.current_block();
            self.finish_scope(scope);
            self.b.switch_to(current);
        }
    }

    fn finish_scope(&mut self, scope: Scope) {
        if let ScopeKind::Cleanup(cleanup) = &scope.kind {
            for &(target, through) in &scope.exits {
                self.b.switch_to(through);
                self.run_cleanup(cleanup);
                self.jump_out(target);
            }
        }
        let Some(unwind) = scope.unwind else { return };
        self.b.switch_to(unwind);
        if let ScopeKind::Cleanup(cleanup) = &scope.kind {
            // A second exception while the first is in flight ends the program.
            self.scoped(|this| {
                this.push_terminate();
                this.run_cleanup(cleanup);
            });
            self.keep_unwinding();
        } else {
            let [exception, _] = self.exception();
            self.call_runtime("__cxa_begin_catch", ir::Type::PTR, &[exception]);
            self.call_runtime("_ZSt9terminatev", ir::Type::Void, &[]);
            self.b.terminate(Terminator::Unreachable);
        }
    }

    fn run_cleanup(&mut self, cleanup: &Cleanup) {
        let run = |this: &mut Self| {
            let restore = |operand: &Operand| match operand {
                Operand::Direct(value) => *value,
                Operand::Spilled(slot, ty) => this.b.load(ty.clone(), *slot),
            };
            let operands: Vec<_> = cleanup.operands.iter().map(restore).collect();
            (cleanup.action)(this, &operands);
        };
        let Some(flag) = cleanup.flag else { return run(self) };
        let is_due = self.b.load(ir::Type::BOOL, flag);
        self.when(is_due, |this| {
            this.set_flag(flag, false);
            run(this);
        });
    }

    pub(crate) fn new_target(&mut self) -> Target {
        Target { block: self.b.new_block(), depth: Some(self.scopes.depth()) }
    }

    /// Jumps to `target`, through the cleanups on the way.
    pub(crate) fn jump_out(&mut self, target: Target) {
        let mut left = self.scopes.stack.iter_mut().skip(target.depth.unwrap_or(0));
        let has_work =
            |scope: &&mut Scope| matches!(&scope.kind, ScopeKind::Cleanup(cleanup) if cleanup.when == When::Always);
        let Some(scope) = left.rfind(has_work) else { return self.b.jump(target.block) };
        let known = scope.exits.iter().find(|exit| exit.0.block == target.block).map(|exit| exit.1);
        let through = known.unwrap_or_else(|| {
            let through = self.b.new_block();
            scope.exits.push((target, through));
            through
        });
        self.b.jump(through);
    }

    /// Falls into a label, which ends the jumps to it that were waiting on the scopes that it turns out to be in.
    pub(crate) fn enter_label(&mut self, label: Block) {
        for scope in &mut self.scopes.stack {
            for (_, through) in scope.exits.extract_if(.., |exit| exit.0.block == label) {
                self.b.visit(through, |builder| builder.jump(label));
            }
        }
        self.b.enter(label);
    }

    /// Where a call from here goes if it throws.
    pub(crate) fn landing_pad(&mut self) -> Option<Block> {
        if let Some(pad) = self.scopes.stack.last()?.landing_pad {
            return Some(pad);
        }
        let (mut clauses, mut is_cleanup, mut catches_all) = (Vec::new(), false, false);
        for scope in self.scopes.stack.iter().rev() {
            match &scope.kind {
                ScopeKind::Cleanup(_) => is_cleanup = true,
                ScopeKind::Terminate => catches_all = true,
                ScopeKind::Catch(types) => {
                    clauses.extend(types.iter().map_while(|ty| *ty));
                    catches_all = types.contains(&None);
                }
            }
            if catches_all {
                clauses.push(self.b.null());
                is_cleanup = false;
                break;
            }
        }
        let (pad, unwind, slots) = (self.b.new_block(), self.unwind_block(), self.exception_slots());
        self.b.visit(pad, |builder| {
            let ty = ir::Type::tuple([ir::Type::PTR, ir::Type::I32]);
            let landed = builder.push(ty, Operation::LandingPad { clauses: clauses.into(), is_cleanup });
            for (index, slot) in (0..).zip(slots) {
                let part = builder.extract(landed, index);
                builder.store(slot, part);
            }
            builder.jump(unwind);
        });
        self.scopes.stack.last_mut()?.landing_pad = Some(pad);
        Some(pad)
    }

    /// Passes the exception in the slots to the innermost scope, or to the caller.
    pub(crate) fn keep_unwinding(&mut self) {
        let block = self.unwind_block();
        self.b.jump(block);
    }

    fn unwind_block(&mut self) -> Block {
        if let Some(scope) = self.scopes.stack.last_mut() {
            return *scope.unwind.get_or_insert_with(|| self.b.new_block());
        }
        let slots = self.exception_slots();
        *self.scopes.resume.get_or_insert_with(|| {
            let block = self.b.new_block();
            self.b.visit(block, |builder| {
                let parts = load_exception(builder, slots);
                let exception = builder.tuple(&parts);
                builder.terminate(Terminator::Resume(exception));
            });
            block
        })
    }

    fn exception_slots(&mut self) -> [Value; 2] {
        *self.scopes.slots.get_or_insert_with(|| [self.b.alloca(8, 8), self.b.alloca(4, 4)])
    }

    /// The exception in flight and its selector.
    pub(crate) fn exception(&mut self) -> [Value; 2] {
        let slots = self.exception_slots();
        load_exception(&mut self.b, slots)
    }
}

fn load_exception(builder: &mut ir::Builder, slots: [Value; 2]) -> [Value; 2] {
    [builder.load(ir::Type::PTR, slots[0]), builder.load(ir::Type::I32, slots[1])]
}
