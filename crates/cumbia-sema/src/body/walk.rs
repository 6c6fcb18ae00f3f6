//! Searches typed expressions, and tells which can throw.

use crate::prelude::*;

type Test<'a> = dyn FnMut(&mut Checker, &Expr) -> bool + 'a;

impl Checker {
    pub(crate) fn can_throw(&mut self, expr: &Expr) -> bool {
        self.expr_has(expr, &mut Self::throws_itself)
    }

    /// Whether this one node can throw, whatever its operands do.
    pub(crate) fn throws_itself(&mut self, expr: &Expr) -> bool {
        let function = match &expr.kind {
            ExprKind::Throw(_) | ExprKind::DynamicTypeInfo(_) => return true,
            ExprKind::Statements(statements, _) => {
                return statements.iter().any(|statement| {
                    !matches!(statement.kind, StmtKind::Declare(_))
                        || self.stmt_has(statement, &mut Self::throws_itself)
                });
            }
            ExprKind::Convert(Conversion::Dynamic, _) => return expr.is_glvalue(),
            ExprKind::Call { callee: Callee::Pointer(pointer) | Callee::MemberPointer { pointer, .. }, .. } => {
                let (TypeKind::Pointer(ty) | TypeKind::MemberPointer { member: ty, .. }) = self[pointer.ty] else {
                    return true;
                };
                return self.as_function(ty).is_none_or(|signature| signature.noexcept != Noexcept::Yes);
            }
            ExprKind::Call { callee: Callee::Function(function) | Callee::Method { method: function, .. }, .. }
            | ExprKind::Construct { constructor: function, .. } => Some(*function),
            ExprKind::New(new) => Some(new.allocate),
            ExprKind::Materialize { .. } => self.as_class(expr.ty).and_then(|class| self.destructor(class)),
            ExprKind::Delete(delete) => self
                .pointee(delete.pointer.ty)
                .and_then(|ty| self.as_class(ty))
                .and_then(|class| self.destructor(class)),
            _ => None,
        };
        function.is_some_and(|function| !self.is_noexcept(function))
    }

    /// For the bodies of defaulted members, which have only blocks, loops, expressions and returns.
    pub(crate) fn body_has(&mut self, body: &Body, test: &mut Test<'_>) -> bool {
        body.inits.iter().any(|init| self.expr_has(&init.value, test)) || self.stmt_has(&body.block, test)
    }

    fn stmt_has(&mut self, statement: &Stmt, test: &mut Test<'_>) -> bool {
        match &statement.kind {
            StmtKind::Block(statements) => statements.iter().any(|inner| self.stmt_has(inner, test)),
            StmtKind::Loop { body, .. } => self.stmt_has(body, test),
            StmtKind::Expr(expr) | StmtKind::Return(Some(expr)) => self.expr_has(expr, test),
            StmtKind::Declare(variable) => {
                self.variable_initializer(*variable).is_some_and(|value| self.expr_has(&value, test))
            }
            _ => false,
        }
    }

    pub(crate) fn expr_has(&mut self, expr: &Expr, test: &mut Test<'_>) -> bool {
        test(self, expr) || operands(expr).into_iter().any(|operand| self.expr_has(operand, test))
    }
}

pub(crate) fn operands(expr: &Expr) -> SmallVec<[&Expr; 4]> {
    use ExprKind::*;
    match &expr.kind {
        Deref(inner)
        | Field(inner, _)
        | DynamicTypeInfo(inner)
        | AddressOf(inner)
        | Load(inner)
        | Negate(inner)
        | Complement(inner)
        | Not(inner)
        | Union(_, inner)
        | VaArg(inner)
        | Convert(_, inner)
        | DefaultMemberInit(inner)
        | ComplexPart { value: inner, .. }
        | Materialize { value: inner, .. }
        | Throw(Some(inner))
        | Statements(_, Some(inner)) => smallvec![&**inner],
        MemberPointerField(left, right)
        | Assign(left, right)
        | Binary(_, left, right)
        | Comma(left, right)
        | Update { target: left, value: right, .. }
        | ArrayCopy { source: left, element: right }
        | Launch { configure: left, call: right } => {
            smallvec![&**left, &**right]
        }
        Conditional(condition, then, otherwise) => smallvec![&**condition, &**then, &**otherwise],
        Construct { args, .. } | Record(args) | Builtin { args, .. } => args.iter().collect(),
        Array { elements, filler } => elements.iter().chain(filler.as_deref()).collect(),
        Call { callee, args } => {
            let callee: SmallVec<[&Expr; 2]> = match callee {
                Callee::Function(_) => smallvec![],
                Callee::Pointer(inner) | Callee::Method { object: inner, .. } => smallvec![&**inner],
                Callee::MemberPointer { object, pointer } => smallvec![&**object, &**pointer],
            };
            callee.into_iter().chain(args).collect()
        }
        New(new) => new.count.iter().chain(&new.placement).chain([&new.value]).collect(),
        Delete(delete) => smallvec![&delete.pointer],
        Variable(_)
        | Function(_)
        | String(_)
        | TypeInfo(_)
        | CaughtException
        | Constant(_)
        | Zero
        | Uninitialized
        | This
        | ArraySource
        | Throw(None)
        | Statements(_, None)
        | Unresolved(_) => smallvec![],
    }
}
