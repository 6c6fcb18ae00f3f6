//! Prvalues that fit in a register, and expressions whose value is discarded.

use cumbia_sema::Conversion;

use crate::prelude::*;

impl Lowering<'_, '_> {
    pub(crate) fn scalar(&mut self, expr: &Expr) -> Value {
        if expr.is_glvalue() {
            return self.read(expr);
        }
        self.at(expr.loc);
        let ty = expr.ty;
        match &expr.kind {
            ExprKind::Constant(value) => self.scalar_constant(value, ty),
            ExprKind::Zero => self.scalar_constant(&Constant::Null, ty),
            ExprKind::Uninitialized => self.placeholder(ty),
            ExprKind::This => self.this.unwrap_or_else(|| {
                self.cx.unsupported("'this' here");
                self.placeholder(ty)
            }),
            ExprKind::AddressOf(operand) => self.place(operand).pointer,
            ExprKind::Load(operand) => self.read(operand),
            ExprKind::ComplexPart { value, is_imaginary } => self.complex(value)[usize::from(*is_imaginary)],
            ExprKind::Negate(operand) => {
                let value = self.scalar(operand);
                self.negate(value, ty)
            }
            ExprKind::Complement(operand) | ExprKind::Not(operand) => {
                let value = self.scalar(operand);
                self.b.not(value)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Update { .. } => self.update(expr).1,
            ExprKind::Convert(conversion, operand) => self.convert(conversion, operand, ty),
            ExprKind::Conditional(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise, ty, Self::scalar)
            }
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.scalar(second)
            }
            ExprKind::Call { callee, args } => self.call(callee, args, None),
            ExprKind::Builtin { name, args } => self.builtin(*name, args, expr),
            ExprKind::DefaultMemberInit(value) => self.in_default_member_initializer(|this| this.scalar(value)),
            ExprKind::New(new) => self.new_expression(new),
            ExprKind::VaArg(list) => {
                let list = self.scalar(list);
                let place = self.next_variadic_argument(list, ty);
                self.load(place)
            }
            ExprKind::Statements(statements, result) => self.scoped(|this| {
                this.statements(statements);
                match result {
                    Some(result) => this.scalar(result),
                    None => this.nothing(),
                }
            }),
            other => {
                match other {
                    ExprKind::Delete(delete) => self.delete_expression(delete),
                    ExprKind::Throw(operand) => self.throw(operand.as_deref()),
                    ExprKind::Launch { configure, call } => self.launch(configure, call),
                    _ => self.cx.unsupported("this kind of expression"),
                }
                self.placeholder(ty)
            }
        }
    }

    /// The value of a scalar glvalue. Reading a constant does not need the object, which may have no definition.
    fn read(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Variable(variable) => {
                if let Some(value) = self.known_value(*variable) {
                    return self.scalar_constant(&value, expr.ty);
                }
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                return self.conditional(condition, then, otherwise, expr.ty, Self::scalar);
            }
            ExprKind::Convert(Conversion::Identity, operand) if operand.is_glvalue() && !expr.ty.is_volatile() => {
                return self.read(operand);
            }
            ExprKind::Comma(first, second) => {
                self.discard(first);
                return self.scalar(second);
            }
            _ => {}
        }
        let place = self.place(expr);
        self.load(place)
    }

    fn conditional(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
        ty: Type,
        value_of: fn(&mut Self, &Expr) -> Value,
    ) -> Value {
        let condition = self.scalar(condition);
        let arm = |this: &mut Self, arm: &Expr| {
            let value = value_of(this, arm);
            (this.b.type_of(value) != ir::Type::Void).then_some(value)
        };
        let value = self.choose(condition, |this| arm(this, then), |this| arm(this, otherwise));
        value.unwrap_or_else(|| self.placeholder(ty))
    }

    pub(crate) fn discard(&mut self, expr: &Expr) {
        match &expr.kind {
            // Naming a variable is no use of it.
            ExprKind::Variable(_) | ExprKind::Function(_) => {}
            ExprKind::Conditional(condition, then, otherwise) if expr.is_glvalue() => {
                self.conditional(condition, then, otherwise, Type::VOID, |this, arm| {
                    this.discard(arm);
                    this.nothing()
                });
            }
            _ if expr.is_glvalue() || self.cx.is_aggregate(expr.ty) => _ = self.place(expr),
            _ => _ = self.scalar(expr),
        }
    }

    pub(crate) fn in_default_member_initializer<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.this;
        self.this = self.initialized_object.or(outer);
        let result = build(self);
        self.this = outer;
        result
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Value {
        if let BinaryOp::LogicalAnd | BinaryOp::LogicalOr = op {
            let condition = self.scalar(left);
            let evaluate = |this: &mut Self| Some(this.scalar(right));
            let value = match op {
                BinaryOp::LogicalAnd => self.choose(condition, evaluate, |this| Some(this.b.bool(false))),
                _ => self.choose(condition, |this| Some(this.b.bool(true)), evaluate),
            };
            return value.unwrap_or(condition);
        }
        if self.cx.is_aggregate(left.ty) {
            let is_equal = match self.cx.is_method_pointer(left.ty) {
                true => self.method_pointers_equal(left, right),
                false => self.complex_equal(left, right),
            };
            return if op == BinaryOp::Eq { is_equal } else { self.b.not(is_equal) };
        }
        let (a, b) = (self.scalar(left), self.scalar(right));
        self.operate(op, a, b, left.ty)
    }

    fn method_pointers_equal(&mut self, left: &Expr, right: &Expr) -> Value {
        let (a, b) = (self.method_pointer(left), self.method_pointer(right));
        let [same_function, same_adjustment] = [0, 1].map(|part| self.b.compare(Predicate::Equal, a[part], b[part]));
        let is_set = self.b.is_nonzero(a[0]);
        let is_null = self.b.not(is_set);
        let adjustments_agree = self.b.binary(Op::Or, is_null, same_adjustment);
        self.b.binary(Op::And, same_function, adjustments_agree)
    }

    /// The two words of a pointer to a member function: the address or one more than the vtable offset, and the
    /// adjustment of `this`.
    pub(crate) fn method_pointer(&mut self, expr: &Expr) -> [Value; 2] {
        let pointer = self.place(expr).pointer;
        [0, 8].map(|offset| self.load_at(ir::Type::I64, pointer, offset))
    }

    /// Performs a compound assignment. Returns the target, and its old value if that is a scalar.
    pub(crate) fn update(&mut self, expr: &Expr) -> (Place, Value) {
        let ExprKind::Update { op, ref target, ref value, operation, .. } = expr.kind else {
            unreachable!("not an update")
        };
        if self.cx.is_aggregate(operation) {
            return (self.update_complex(op, target, value, operation), self.nothing());
        }
        let operand = self.scalar(value);
        let place = self.place(target);
        let old = self.load(place);
        let new = if self.cx.checker.pointee(target.ty).is_some() {
            self.operate(op, old, operand, target.ty)
        } else {
            let widened = self.convert_arithmetic(old, target.ty, operation);
            let result = self.operate(op, widened, operand, operation);
            self.convert_arithmetic(result, operation, target.ty)
        };
        self.store(place, new);
        (place, old)
    }
}
