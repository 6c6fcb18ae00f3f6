//! Coroutines: spells `co_await`, `co_yield`, `co_return` and the code around the body as calls of the promise.

use crate::init::InitKind;
use crate::lookup::{Wanted, ident};
use crate::names::NameScope;
use crate::prelude::*;
use crate::template::Written;

/// Made when the body first uses one of the keywords.
#[derive(Clone, Copy)]
pub(super) struct Promise {
    variable: VariableId,
    class: ClassId,
    /// Where `co_return` goes.
    end: LabelId,
}

fn builtin(name: &str, args: Vec<Expr>, ty: Type, loc: Loc) -> Expr {
    Expr::prvalue(ExprKind::Builtin { name: Symbol::intern(&format!("__builtin_coro_{name}")), args }, ty, loc)
}

impl Checker {
    /// `std::template<types...>::member`.
    fn coroutine_member(&mut self, template: &str, types: &[Type], member: &str, loc: Loc) -> Checked<Found> {
        let Some(Entity::Template(template)) = self.std_entity(template) else {
            bail!(self, loc, "missing-header", "a coroutine needs `#include <coroutine>`")
        };
        let args =
            self.match_args(template, &types.iter().map(|&ty| Written::Arg(Arg::Type(ty))).collect::<Vec<_>>(), loc)?;
        let scope = self.specialization_type(template, args, loc).map(|ty| self.as_class(ty).map(NameScope::Class))?;
        let found = self.lookup_in(scope, ident(member), Wanted::Anything, loc)?;
        if found.is_empty() { Err(self.not_found(ident(member), scope, loc)) } else { Ok(found) }
    }

    fn promise(&mut self, loc: Loc) -> Checked<Promise> {
        let frame = self
            .bodies
            .frames
            .last()
            .filter(|frame| Owner::Function(frame.function) == self.owner() && !self.env.is_unevaluated);
        let Some(&super::Frame { function, promise, .. }) = frame else {
            bail!(self, loc, "misplaced", "only a function's own body can suspend it")
        };
        if let Some(promise) = promise {
            return Ok(promise);
        }
        let signature = self.signature(function).clone();
        if matches!(self[function].name, DeclName::Constructor | DeclName::Destructor)
            || self.placeholder_in(signature.result).is_some()
        {
            bail!(self, loc, "misplaced", "a coroutine needs a declared result type");
        }
        let class = self[function].this_class();
        let object = class.map(|class| self.lvalue_ref_to(self.class_type(class).with_cv(signature.cv)));
        let types: Vec<_> =
            [signature.result].into_iter().chain(object).chain(signature.params.iter().copied()).collect();
        let (Entity::Typedef(ty) | Entity::Tag(ty)) =
            self.coroutine_member("coroutine_traits", &types, "promise_type", loc)?[0].entity
        else {
            return Err(Failed);
        };
        self.require_object(ty, loc)?;
        let class = self
            .as_class(ty)
            .ok_or_else(|| error!(self, loc, "not-a-class", "the promise `{}` is not a class", self.type_name(ty)))?;
        let promise = Promise { variable: self.new_local(None, ty, None, loc), class, end: self.frame().new_label() };
        self.frame().promise = Some(promise);
        Ok(promise)
    }

    fn call_promise(&mut self, name: &str, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let promise = self.promise(loc)?.variable;
        self.call_member(self.variable_expr(promise, loc), ident(name), args, false, loc)
    }

    fn promise_has(&mut self, promise: Promise, name: &str) -> bool {
        !self.lookup_member(promise.class, ident(name), Wanted::Anything).is_empty()
    }

    pub(crate) fn await_expr(&mut self, operand: &ast::Expr, is_yield: bool, loc: Loc) -> Checked<Expr> {
        let (promise, mut operand) = (self.promise(loc)?, self.expr(operand)?);
        if is_yield || self.promise_has(promise, "await_transform") {
            operand =
                self.call_promise(if is_yield { "yield_value" } else { "await_transform" }, vec![operand], loc)?;
        }
        self.suspend_on(operand, loc)
    }

    fn suspend_on(&mut self, awaitable: Expr, loc: Loc) -> Checked<Expr> {
        let awaiter = self.awaiter(awaitable, loc).and_then(|awaiter| self.temporary(awaiter))?;
        let reference = self.lvalue_ref_to(awaiter.ty);
        let name = self.new_local(None, reference, None, loc);
        let name = self.variable_expr(name, loc);
        let call =
            |checker: &mut Self, member, args| checker.call_member(name.clone(), ident(member), args, false, loc);
        let is_ready = call(self, "await_ready", Vec::new()).and_then(|is_ready| self.condition(is_ready))?;

        let promise = self.promise(loc).map(|promise| self.class_type(promise.class))?;
        let from_address = OverloadSet::free(
            ident("from_address"),
            self.coroutine_member("coroutine_handle", &[promise], "from_address", loc)?,
        );
        let frame = builtin("frame", Vec::new(), self.pointer_to(Type::VOID), loc);
        let handle = self.call(
            Expr::unresolved(crate::operand::UnresolvedKind::Overloads(from_address), loc),
            vec![frame],
            loc,
        )?;
        let stays_suspended = match call(self, "await_suspend", vec![handle])? {
            answer if answer.ty == Type::BOOL => answer,
            nothing if nothing.ty.is_void() => self.after(nothing, Expr::bool(true, loc))?,
            // FIXME: the next coroutine is resumed by a plain call, so a long chain of transfers grows the stack.
            next => self
                .call_member(next, ident("resume"), Vec::new(), false, loc)
                .and_then(|resume| self.after(resume, Expr::bool(true, loc)))?,
        };
        let value = call(self, "await_resume", Vec::new())?;
        self.after(builtin("await", vec![name, awaiter, is_ready, stays_suspended], Type::VOID, loc), value)
    }

    pub(super) fn co_return(&mut self, value: Option<&ast::Expr>, loc: Loc, out: &mut Vec<Stmt>) -> Checked<StmtKind> {
        let end = self.promise(loc)?.end;
        let call = match value.map(|value| self.expr(value)).transpose()? {
            Some(value) if !value.ty.is_void() || value.as_unresolved().is_some() => {
                let moved = self.is_expiring(&value).then(|| {
                    self.quietly(|checker| checker.call_promise("return_value", vec![value.clone().moved()], loc))
                });
                moved.flatten().map_or_else(|| self.call_promise("return_value", vec![value], loc), Ok)?
            }
            value => {
                value.map_or(Ok(()), |value| self.expr_statement(value, out))?;
                self.call_promise("return_void", Vec::new(), loc)?
            }
        };
        self.expr_statement(call, out).map(|()| StmtKind::Goto(end))
    }

    /// Gives a body that has turned out to be a coroutine's the code that surrounds it.
    pub(super) fn finish_coroutine(&mut self, mut body: Body) -> Checked<Body> {
        let super::Frame { function, promise: Some(promise), has_return, .. } = *self.frame() else { return Ok(body) };
        let loc = self[function].loc;
        if has_return {
            bail!(self, loc, "return", "a coroutine must use `co_return`, not `return`");
        }
        if self.promise_has(promise, "get_return_object_on_allocation_failure") || !body.handlers.is_empty() {
            return Err(self.unsupported(
                loc,
                "a coroutine with a function `try` block, or that survives a failed allocation, is",
            ));
        }
        let mut copies = Vec::new();
        for &param in body.params.iter().filter(|&&param| self.as_class(self[param].ty).is_some()).collect::<Vec<_>>() {
            let copy = self.initialize_from(self[param].ty, InitKind::Direct, self.forwarded(param, loc))?;
            copies.push((param, self.new_local(None, self[param].ty, Some(copy), loc)));
        }
        let class = self[function].this_class();
        let object = class.map(|class| self.this_object(class, self.signature(function).cv, loc));
        let args: Vec<_> =
            object.into_iter().chain(body.params.iter().map(|&param| self.variable_expr(param, loc))).collect();
        let ty = self.class_type(promise.class);
        let takes_args = !args.is_empty() && !self.is_aggregate(promise.class);
        let made = takes_args
            .then(|| self.quietly(|checker| checker.initialize(ty, InitKind::Direct, args.clone(), loc)))
            .flatten();
        let made = made.map_or_else(|| self.default_initialize(ty, loc), Ok)?;
        self[promise.variable].state.initializer = Lazy::Done(Some(Arc::new(made)));

        let (size, frame) = (
            builtin("size", Vec::new(), Type::SIZE, loc),
            builtin("frame", Vec::new(), self.pointer_to(Type::VOID), loc),
        );
        let (allocate, deallocate) = self.frame_memory(promise.class, size, frame, args, loc)?;
        let (object, declared) =
            (self.call_promise("get_return_object", Vec::new(), loc)?, self.signature(function).result);
        let result = if declared.is_void() { self.discarded(object)? } else { self.convert(object, declared)? };
        let [initial, last] = ["initial_suspend", "final_suspend"].map(|name| {
            self.call_promise(name, Vec::new(), loc)
                .and_then(|awaitable| self.suspend_on(awaitable, loc))
                .and_then(|value| self.discarded(value))
        });

        let (mut guarded, mut handler) = (vec![body.block], Vec::new());
        if self.promise_has(promise, "return_void") {
            self.co_return(None, loc, &mut guarded)?;
        }
        self.call_promise("unhandled_exception", Vec::new(), loc)
            .and_then(|call| self.expr_statement(call, &mut handler))?;
        let handlers = vec![Handler { caught: None, variable: None, block: Stmt::block(handler, loc) }];
        let statements =
            [StmtKind::Try { block: Box::new(Stmt::block(guarded, loc)), handlers }, StmtKind::Label(promise.end)];
        body.block = Stmt::block(statements.map(|kind| Stmt { kind, loc }).into(), loc);
        body.coroutine = Some(Box::new(Coroutine {
            promise: promise.variable,
            copies,
            allocate,
            deallocate,
            result,
            initial: initial?,
            last: last?,
        }));
        Ok(body)
    }
}
