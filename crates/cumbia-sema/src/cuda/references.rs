//! Lists the functions and variables that a typed body refers to, with the calls that the language makes unasked.

use crate::body::operands;
use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// A function, or a variable with static or thread storage.
    pub decl: Decl,
    pub loc: Loc,
    pub how: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    Call,
    Launch,
    /// The variable, or a part of it, is loaded.
    Read,
    Write,
    /// Anything else, such as binding a reference.
    Address,
}

impl Checker {
    /// The references in a function's body or a variable's initializer, in order. The bodies of its lambdas and local
    /// classes are not entered; nor are unevaluated operands and template arguments.
    pub fn references(&mut self, decl: Decl) -> Vec<Reference> {
        let mut walk = Walk { checker: self, found: Vec::new() };
        match decl {
            Decl::Function(function) => walk.function(function),
            Decl::Variable(variable) => walk.declaration(variable),
        }
        walk.found
    }
}

struct Walk<'a> {
    checker: &'a mut Checker,
    found: Vec<Reference>,
}

impl Walk<'_> {
    fn call(&mut self, function: FunctionId, loc: Loc) {
        self.found.push(Reference { decl: Decl::Function(function), loc, how: Usage::Call });
    }

    fn destroy(&mut self, ty: Type, loc: Loc) {
        let class = self.checker.as_class(self.checker.innermost_element(ty));
        if let Some(destructor) = class.and_then(|class| self.checker.destructor(class)) {
            self.call(destructor, loc);
        }
    }

    fn function(&mut self, function: FunctionId) {
        let body = self.checker.body(function).or_else(|| self.checker[function].state.notes.remains.clone());
        let Some(body) = body else { return };
        body.inits.iter().for_each(|init| self.expr(&init.value, Usage::Address));
        if let Some(coroutine) = &body.coroutine {
            for part in
                [&coroutine.allocate, &coroutine.result, &coroutine.initial, &coroutine.last, &coroutine.deallocate]
            {
                self.expr(part, Usage::Address);
            }
        }
        self.statement(&body.block);
        self.handlers(&body.handlers);
        let Function { name, loc, .. } = self.checker[function];
        let class = self.checker[function]
            .class()
            .filter(|&class| name == DeclName::Destructor && self.checker[class].key != ClassKey::Union);
        for inner in class.map(|class| self.checker.subobject_classes(class)).unwrap_or_default() {
            self.destroy(self.checker.class_type(inner), loc);
        }
    }

    fn declaration(&mut self, variable: VariableId) {
        let Variable { ty, loc, storage, .. } = self.checker[variable];
        let Some(initializer) = self.checker.variable_initializer(variable) else { return };
        // What is done at compile time runs on neither side.
        if storage == Storage::Automatic && !self.checker[variable].is(VariableFlags::CONSTEXPR)
            || self.checker.constant_initializer(variable).is_none()
        {
            self.expr(&initializer, Usage::Address);
        }
        if !self.checker[variable].attrs.has(AttrFlags::DEVICE_MEMORY) {
            self.destroy(ty, loc);
        }
    }

    fn handlers(&mut self, handlers: &[Handler]) {
        for handler in handlers {
            handler.variable.into_iter().for_each(|variable| self.declaration(variable));
            self.statement(&handler.block);
        }
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr, Usage::Address));
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Block(statements) => statements.iter().for_each(|inner| self.statement(inner)),
            StmtKind::Expr(expr) | StmtKind::Return(Some(expr)) => self.expr(expr, Usage::Address),
            &StmtKind::Declare(variable) => self.declaration(variable),
            StmtKind::If { condition, then, otherwise } => {
                self.exprs([condition]);
                std::iter::once(then).chain(otherwise).for_each(|branch| self.statement(branch));
            }
            StmtKind::Loop { prelude, condition, body, step, .. } => {
                prelude.iter().for_each(|inner| self.statement(inner));
                self.exprs(condition.iter().chain(step));
                self.statement(body);
            }
            StmtKind::DoWhile { body, condition: value, .. } | StmtKind::Switch { value, body, .. } => {
                self.exprs([value]);
                self.statement(body);
            }
            StmtKind::Try { block, handlers } => {
                self.statement(block);
                self.handlers(handlers);
            }
            StmtKind::Asm(asm) => {
                asm.outputs.iter().for_each(|operand| self.expr(&operand.value, Usage::Write));
                self.exprs(asm.inputs.iter().map(|operand| &operand.value));
            }
            StmtKind::Label(_) | StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Return(None) => {}
        }
    }

    /// `how` is what is done to the object that `expr` names or points into.
    fn expr(&mut self, expr: &Expr, how: Usage) {
        let loc = expr.loc;
        match &expr.kind {
            &ExprKind::Variable(variable)
                if matches!(self.checker[variable].storage, Storage::Static | Storage::Thread) =>
            {
                self.found.push(Reference { decl: Decl::Variable(variable), loc, how });
            }
            &ExprKind::Function(function) => {
                self.found.push(Reference { decl: Decl::Function(function), loc, how: Usage::Address })
            }
            ExprKind::Load(object) => return self.expr(object, Usage::Read),
            ExprKind::Assign(target, value) | ExprKind::Update { target, value, .. } => {
                self.expr(target, Usage::Write);
                return self.expr(value, if value.is_glvalue() { Usage::Read } else { Usage::Address });
            }
            ExprKind::Field(inner, _)
            | ExprKind::Deref(inner)
            | ExprKind::Convert(Conversion::Decay | Conversion::Identity | Conversion::ToBase(_), inner) => {
                return self.expr(inner, how);
            }
            ExprKind::Binary(BinaryOp::Add, pointer, offset) if self.checker.pointee(pointer.ty).is_some() => {
                self.expr(pointer, how);
                return self.expr(offset, Usage::Address);
            }
            ExprKind::Launch { configure, call } => {
                self.expr(configure, Usage::Address);
                return self.expr(call, Usage::Launch);
            }
            &ExprKind::Call { callee: Callee::Function(function), .. } if how == Usage::Launch => {
                self.found.push(Reference { decl: Decl::Function(function), loc, how });
            }
            &ExprKind::Call {
                callee: Callee::Function(function) | Callee::Method { method: function, .. }, ..
            }
            | &ExprKind::Construct { constructor: function, .. } => self.call(function, loc),
            ExprKind::Materialize { .. } => self.destroy(expr.ty, loc),
            ExprKind::New(new) => self.call(new.allocate, loc),
            ExprKind::Delete(delete) => {
                self.destroy(self.checker.pointee(delete.pointer.ty).unwrap_or(Type::VOID), loc);
                self.call(delete.deallocate, loc);
            }
            ExprKind::Statements(statements, _) => statements.iter().for_each(|inner| self.statement(inner)),
            _ => {}
        }
        self.exprs(operands(expr));
    }
}
