//! Checks an expression, and hands each kind to its module.

mod allocation;
mod arithmetic;
mod builtins;
mod call;
mod cast;
mod conditional;
mod constant;
mod lambda;
pub(crate) mod location;
mod member;
mod name;
mod operator;
mod query;
mod saved;
mod traits;
mod vector;

pub use vector::Vector;

use crate::init::InitKind;
use crate::operand::UnresolvedKind;
use crate::prelude::*;

impl Checker {
    /// The result is unresolved only if it is a braced list, or a name whose function the context must pick.
    pub(crate) fn expr(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let checked = self.callee(expr)?;
        if let Some(set) = checked.as_overloads() {
            match set.functions[..] {
                [] => return Err(self.not_found(set.name, None, checked.loc)),
                [Binding { entity: Entity::Function(function), .. }] if set.explicit_args.is_none() => {
                    return self.overload_value(set, function, checked.loc);
                }
                _ => {}
            }
        }
        Ok(checked)
    }

    /// An expression that must have a type of its own.
    pub(crate) fn typed_expr(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let checked = self.expr(expr)?;
        self.resolved(checked)
    }

    /// As `expr`, but a function's name is left as an overload set, even an empty one.
    fn callee(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        use ast::ExprKind as Kind;
        let loc = expr.loc;
        match &expr.kind {
            &Kind::Int(value, ty) => Ok(Expr::int(value, Type::builtin(ty), loc)),
            &Kind::Float(spelling, ty) => {
                Ok(Expr::prvalue(ExprKind::Constant(crate::eval::float_literal(spelling, ty)), Type::builtin(ty), loc))
            }
            Kind::String(bytes, unit) => Ok(self.string(bytes.clone(), Type::builtin(*unit), loc)),
            Kind::UserLiteral { literal, spelling, suffix } => self.user_literal(literal, *spelling, *suffix, loc),
            Kind::NullPtr => Ok(Expr::prvalue(ExprKind::Constant(Value::Null), Type::NULLPTR, loc)),
            Kind::GnuNull => Ok(Expr::int(0, Type::LONG, loc)),
            Kind::This => self.this_expr(loc),
            Kind::Name(name) => {
                let resolved = self.resolve_name(name, crate::lookup::Wanted::Anything)?;
                self.name_expr(name, resolved)
            }
            Kind::Paren(inner) => {
                let mut inner = self.callee(inner)?;
                if let Some(set) = inner.overloads_mut() {
                    set.wants_adl = false;
                }
                Ok(inner)
            }
            Kind::Unary(UnaryOp::AddressOf, operand) => self.address_expr(operand, loc),
            Kind::Unary(op, operand) => {
                let operand = self.expr(operand)?;
                self.unary(*op, operand, loc)
            }
            Kind::Binary(..) => self.binary_chain(expr),
            Kind::Assign(op, left, right) => {
                let ((left, lanes), right) = (self.swizzled_target(left)?, self.expr(right)?);
                match lanes {
                    Some(lanes) => self.assign_lanes(*op, left, &lanes, right, loc),
                    None => self.assignment(*op, left, right, loc),
                }
            }
            Kind::Conditional(condition, then, otherwise) => {
                self.conditional_expr(condition, then.as_deref(), otherwise, loc)
            }
            Kind::Call(callee, args) => self.call_expr(callee, args, loc),
            Kind::Launch { kernel, config, args } => self.launch(kernel, config, args, loc),
            Kind::Subscript(array, index) => {
                let (array, index) = (self.expr(array)?, self.expr(index)?);
                self.subscript(array, index, loc)
            }
            Kind::Member { object, is_arrow, name } => {
                let object = self.member_object(object, *is_arrow)?;
                self.member_expr(object, name)
            }
            Kind::Cast(kind, ty, operand) => {
                let ty = self.plain_type(ty)?;
                if *kind == ast::CastKind::CStyle && self.as_vector(ty).is_some_and(|vector| vector.is_extended) {
                    return self.vector_cast(ty, operand, loc);
                }
                let operand = self.expr(operand)?;
                self.cast(*kind, ty, operand, loc)
            }
            Kind::Construct(ty, init) => {
                let (ty, (kind, args)) = (self.type_expr(ty)?, self.initializer_args(init)?);
                self.functional_cast(ty, kind, args, loc)
            }
            Kind::List(elements) => self.list_expr(elements, loc),
            Kind::Designated(_, value) => self.expr(value),
            Kind::Expansion(..) => bail!(self, loc, "no-pack", "a pack cannot be expanded here"),
            Kind::Fold { op, pattern, packs, init, is_left } => {
                self.fold(*op, pattern, packs, init.as_deref(), *is_left, loc)
            }
            Kind::Sizeof(operand) => self.sizeof_expr(operand, loc),
            Kind::Alignof(operand) => self.alignof_expr(operand, loc),
            Kind::Typeid(operand) => self.typeid_expr(operand, loc),
            Kind::SizeofPack(name) => match self.pack_named(*name) {
                Some(pack) => Ok(Expr::folded(Value::Int(self.pack_shape(pack).len() as i128), Type::SIZE, loc)),
                None => bail!(self, loc, "no-pack", "`{name}` is not a pack"),
            },
            Kind::Noexcept(operand) => {
                let operand =
                    self.unevaluated(|checker| checker.expr(operand).and_then(|operand| checker.discarded(operand)))?;
                Ok(Expr::bool(!self.can_throw(&operand), loc))
            }
            Kind::New(new) => self.new_expr(new, loc),
            Kind::Delete { is_global, is_array, operand } => self.delete_expr(*is_global, *is_array, operand, loc),
            Kind::Throw(operand) => {
                self.note_host_feature(crate::HostFeature::Throw, loc);
                let value = operand.as_ref().map(|operand| self.thrown_value(operand)).transpose()?;
                Ok(Expr::prvalue(ExprKind::Throw(value.map(Box::new)), Type::VOID, loc))
            }
            Kind::CoAwait(operand) | Kind::CoYield(operand) => {
                self.await_expr(operand, matches!(expr.kind, Kind::CoYield(_)), loc)
            }
            Kind::Lambda(lambda) => self.lambda(lambda, loc),
            Kind::Requires(requires) => Ok(self.requires_expr(requires, loc)),
            Kind::Statements(block) => self.statement_expr(block, loc),
            Kind::Trait(name, args) => self.trait_expr(*name, args, loc),
            Kind::Offsetof(ty, designator) => self.offsetof_expr(ty, designator, loc),
            Kind::VaArg(list, ty) => {
                let (list, ty) = (self.typed_expr(list)?, self.plain_type(ty)?);
                let list = self.va_list_pointer(list)?;
                self.require_complete(ty, loc)?;
                Ok(self.typed(ExprKind::VaArg(Box::new(list)), ty, loc))
            }
        }
    }

    /// `a + b + c + ...` nests to the left as deeply as it is long, so it is walked without recursion.
    fn binary_chain(&mut self, mut expr: &ast::Expr) -> Checked<Expr> {
        let mut links: SmallVec<[_; 4]> = SmallVec::new();
        while let ast::ExprKind::Binary(op, left, right) = &expr.kind {
            links.push((*op, right, expr.loc));
            expr = left;
        }
        let mut left = self.expr(expr)?;
        for (op, right, loc) in links.into_iter().rev() {
            let right = self.expr(right)?;
            left = self.binary(op, left, right, loc)?;
        }
        Ok(left)
    }

    /// Checks arguments or elements, and expands the packs among them.
    pub(crate) fn expr_list(&mut self, exprs: &[P<ast::Expr>]) -> Checked<Vec<Expr>> {
        let mut checked = Vec::with_capacity(exprs.len());
        for expr in exprs {
            match &expr.kind {
                ast::ExprKind::Expansion(pattern, names) => {
                    self.expand_all(names, expr.loc, |checker, _| {
                        checker.expr(pattern).map(|element| checked.push(element))
                    })?;
                }
                _ => checked.push(self.expr(expr)?),
            }
        }
        Ok(checked)
    }

    fn list_expr(&mut self, written: &[P<ast::Expr>], loc: Loc) -> Checked<Expr> {
        let designator = |element: &P<ast::Expr>| {
            if let ast::ExprKind::Designated(name, _) = element.kind { Some(name) } else { None }
        };
        let is_designated = written.iter().any(|element| designator(element).is_some());
        let designators = if is_designated { written.iter().map(designator).collect() } else { Vec::new() };
        Ok(Expr::unresolved(UnresolvedKind::List(self.expr_list(written)?, designators), loc))
    }

    fn fold(
        &mut self,
        op: Operator,
        pattern: &ast::Expr,
        packs: &[Symbol],
        init: Option<&ast::Expr>,
        is_left: bool,
        loc: Loc,
    ) -> Checked<Expr> {
        let mut operands = Vec::new();
        self.expand_all(packs, loc, |checker, _| checker.expr(pattern).map(|operand| operands.push(operand)))?;
        if !is_left {
            operands.reverse();
        }
        let init = init.map(|init| self.expr(init)).transpose()?;
        let mut operands = init.into_iter().chain(operands);
        let Some(first) = operands.next() else {
            return match op {
                Operator::Binary(op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr)) => {
                    Ok(Expr::bool(op == BinaryOp::LogicalAnd, loc))
                }
                Operator::Binary(BinaryOp::Comma) => Ok(Expr::void(loc)),
                _ => bail!(self, loc, "empty-fold", "`{}` has no value for an empty pack", op.spelling()),
            };
        };
        operands.try_fold(first, |folded, next| {
            let (left, right) = if is_left { (folded, next) } else { (next, folded) };
            match op {
                Operator::Binary(op) => self.binary(op, left, right, loc),
                Operator::CompoundAssign(op) => self.assignment(Some(op), left, right, loc),
                _ => self.assignment(None, left, right, loc),
            }
        })
    }

    pub(crate) fn string(&mut self, bytes: Arc<[u8]>, unit: Type, loc: Loc) -> Expr {
        let length = bytes.len() as u64 / u64::from(self.bit_width(unit) / 8) + 1;
        Expr::lvalue(ExprKind::String(bytes), self.array_of(unit.with_cv(Cv::CONST), Some(length)), loc)
    }

    fn thrown_value(&mut self, operand: &ast::Expr) -> Checked<Expr> {
        let value = self.typed_expr(operand)?;
        let ty = self.decayed(value.ty);
        self.require_object(ty, value.loc)?;
        self.convert(value, ty)
    }

    /// The prvalue that a scalar, array or function operand stands for. A class is left as it is.
    pub(crate) fn rvalue(&mut self, operand: Expr) -> Checked<Expr> {
        let operand = self.resolved(operand)?;
        let (ty, loc) = (self.decayed(operand.ty), operand.loc);
        match self[operand.ty] {
            TypeKind::Array(..) | TypeKind::Function(_) => {
                return Ok(operand.materialized().converted(Conversion::Decay, ty));
            }
            TypeKind::Class(_) | TypeKind::Builtin(Builtin::Void) => return Ok(operand),
            _ if !operand.is_glvalue() => return Ok(operand),
            _ => {}
        }
        self.check_initialized(&operand, false);
        // Reading a constant is no use of its variable, which may have no definition, or be on the other side.
        if let Some(value) = self.known_value(&operand) {
            return Ok(Expr::folded(value, ty, loc));
        }
        let kind = match operand.kind {
            ExprKind::Conditional(condition, then, otherwise) if self.bit_field_width(&then).is_none() => {
                ExprKind::Conditional(condition, Box::new(self.rvalue(*then)?), Box::new(self.rvalue(*otherwise)?))
            }
            ExprKind::Comma(left, right) => ExprKind::Comma(left, Box::new(self.rvalue(*right)?)),
            _ => ExprKind::Load(Box::new(operand)),
        };
        Ok(Expr::prvalue(kind, ty, loc))
    }

    /// An expression whose value is not wanted.
    pub(crate) fn discarded(&mut self, expr: Expr) -> Checked<Expr> {
        let expr = self.resolved(expr)?;
        match self[expr.ty] {
            TypeKind::Class(_) | TypeKind::Array(..) => self.temporary(expr),
            _ if matches!(expr.kind, ExprKind::Variable(_)) && !expr.ty.is_volatile() => Ok(Expr::void(expr.loc)),
            _ if expr.ty.is_volatile()
                && matches!(expr.kind, ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Field(..)) =>
            {
                self.rvalue(expr)
            }
            _ => Ok(expr),
        }
    }

    /// `value`, after the side effects of `first`.
    pub(crate) fn after(&mut self, first: Expr, value: Expr) -> Checked<Expr> {
        if is_inert(&first) {
            return Ok(value);
        }
        let (ty, category, loc) = (value.ty, value.category, value.loc);
        Ok(Expr::new(ExprKind::Comma(Box::new(self.discarded(first)?), Box::new(value)), ty, category, loc))
    }

    /// The contextual conversion to `bool`.
    pub(crate) fn condition(&mut self, operand: Expr) -> Checked<Expr> {
        let operand = self.resolved(operand)?;
        self.initialize_from(Type::BOOL, InitKind::Direct, operand)
    }

    /// A class operand as the one type, among those that `is_wanted`, that it implicitly converts to.
    pub(crate) fn contextual(&mut self, operand: Expr, is_wanted: impl Fn(&Self, Type) -> bool) -> Checked<Expr> {
        let operand = self.resolved(operand)?;
        let mut types = self.convertible_types(&operand);
        types.iter_mut().for_each(|ty| *ty = self.non_reference(*ty).unqualified());
        types.retain(|ty| is_wanted(self, *ty));
        types.dedup();
        match types[..] {
            [ty] => self.convert(operand, ty),
            _ => self.rvalue(operand),
        }
    }

    /// A promoted integer, as for a length or an index.
    pub(crate) fn integer_operand(&mut self, operand: Expr) -> Checked<Expr> {
        let operand = self.contextual(operand, Self::is_integer_like)?;
        if !self.is_integer_like(operand.ty) {
            bail!(
                self,
                operand.loc,
                "not-an-integer",
                "an integer is needed here, not `{}`",
                self.type_name(operand.ty)
            );
        }
        let ty = self.promoted_operand(&operand);
        self.convert(operand, ty)
    }
}

/// Whether evaluating it plainly does nothing.
fn is_inert(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Variable(_) | ExprKind::This | ExprKind::Constant(_) | ExprKind::Zero | ExprKind::CaughtException => {
            true
        }
        ExprKind::Field(inner, _)
        | ExprKind::Deref(inner)
        | ExprKind::Convert(Conversion::Identity | Conversion::ToBase(_), inner) => is_inert(inner),
        ExprKind::Load(inner) => !inner.ty.is_volatile() && is_inert(inner),
        _ => false,
    }
}

/// Whether it is made of literals and operators alone.
pub(crate) fn is_constant_tree(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Constant(_) | ExprKind::String(_) => true,
        ExprKind::Convert(_, inner) | ExprKind::Negate(inner) | ExprKind::Not(inner) | ExprKind::Complement(inner) => {
            is_constant_tree(inner)
        }
        ExprKind::Binary(_, left, right) => is_constant_tree(right) && is_constant_tree(left),
        _ => false,
    }
}
