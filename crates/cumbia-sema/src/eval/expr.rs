//! Evaluates glvalues to addresses, and prvalues that need no object of their own to values.

use super::memory::{Lifetime, UNKNOWN, pointer, whole};
use super::stmt::Flow;
use super::{Machine, Outcome, UNSUPPORTED};
use crate::prelude::*;

const REINTERPRETS: &str = "it reinterprets a pointer or a reference";

impl Machine<'_> {
    pub(super) fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.checker[ty], TypeKind::Class(_) | TypeKind::Array(..))
    }

    /// Whether the expression is a recipe for `initialize`.
    pub(super) fn needs_object(&self, expr: &Expr) -> bool {
        !expr.is_glvalue() && self.is_aggregate(expr.ty)
    }

    /// What the expression gives to an object or a reference that it initializes.
    pub(super) fn operand(&mut self, expr: &Expr) -> Outcome<Value> {
        if expr.is_glvalue() {
            self.place(expr).map(pointer)
        } else if self.is_aggregate(expr.ty) {
            let temporary = self.create(expr.ty, Lifetime::FullExpression, expr)?;
            self.load(&temporary, expr.ty.unqualified())
        } else {
            self.value(expr)
        }
    }

    pub(super) fn discard(&mut self, expr: &Expr) -> Outcome<()> {
        if expr.is_glvalue() { self.place(expr).map(drop) } else { self.operand(expr).map(drop) }
    }

    pub(super) fn integer(&mut self, expr: &Expr) -> Outcome<i128> {
        match self.value(expr)? {
            Value::Int(value) => Ok(value),
            _ => Err(UNSUPPORTED),
        }
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Outcome<bool> {
        Ok(self.integer(expr)? != 0)
    }

    /// Evaluates an expression of any category that only passes on an operand, which it gives to `finish`.
    pub(super) fn forward<T>(
        &mut self,
        expr: &Expr,
        finish: impl FnOnce(&mut Self, &Expr) -> Outcome<T>,
    ) -> Outcome<T> {
        match &expr.kind {
            ExprKind::Convert(Conversion::Identity, operand) => finish(self, operand),
            ExprKind::Conditional(condition, then, otherwise) => {
                let chosen = if self.condition(condition)? { then } else { otherwise };
                finish(self, chosen)
            }
            ExprKind::Comma(left, right) => {
                self.discard(left)?;
                finish(self, right)
            }
            ExprKind::DefaultMemberInit(value) => {
                let object = self.frame.aggregate.clone();
                let this = std::mem::replace(&mut self.frame.this, object);
                let outcome = finish(self, value);
                self.frame.this = this;
                outcome
            }
            ExprKind::Statements(statements, last) => self.scope(|machine| {
                // FIXME: a jump out of a statement expression is not followed.
                let Flow::Next = machine.statements(statements)? else { return Err(UNSUPPORTED) };
                let nothing = Expr { kind: ExprKind::Zero, ty: Type::VOID, category: Category::Prvalue, loc: expr.loc };
                finish(machine, last.as_deref().unwrap_or(&nothing))
            }),
            ExprKind::Throw(_) => Err("it throws an exception"),
            _ => Err(UNSUPPORTED),
        }
    }

    pub(super) fn place(&mut self, expr: &Expr) -> Outcome<Address> {
        self.step(expr, |machine| machine.place_of(expr))
    }

    fn place_of(&mut self, expr: &Expr) -> Outcome<Address> {
        match &expr.kind {
            &ExprKind::Variable(variable) => self.variable(variable),
            &ExprKind::Function(function) => Ok(whole(AddressBase::Function(function))),
            ExprKind::String(bytes) => {
                Ok(whole(AddressBase::String(bytes.clone(), self.checker.innermost_element(expr.ty).unqualified())))
            }
            ExprKind::Deref(operand) => {
                let value = self.value(operand)?;
                self.target(value)
            }
            ExprKind::Field(object, field) => {
                let object = self.place(object)?;
                self.field(object, *field)
            }
            ExprKind::MemberPointerField(object, member) => match self.member_of(object, member)? {
                (object, Member::Field(field)) => self.field(object, field),
                _ => Err(UNSUPPORTED),
            },
            ExprKind::ComplexPart { value, is_imaginary } => {
                let mut address = self.place(value)?;
                address.path.push(Step::Index(expr.ty.unqualified(), u64::from(*is_imaginary)));
                Ok(address)
            }
            ExprKind::Materialize { value, is_extended: true }
                if let (Some((owner, index)), false) = (self.extending, self.frame.is_call) =>
            {
                self.static_temporary(owner, index, expr.ty, value)
            }
            ExprKind::Materialize { value, is_extended } => {
                self.create(expr.ty, if *is_extended { Lifetime::Scope } else { Lifetime::FullExpression }, value)
            }
            ExprKind::Assign(target, source) => {
                let value = if source.is_glvalue() { self.loaded(source)? } else { self.operand(source)? };
                let address = self.place(target)?;
                self.store(&address, value)?;
                Ok(address)
            }
            ExprKind::Update { op, target, value, operation, .. } => Ok(self.update(*op, target, value, *operation)?.0),
            &ExprKind::TypeInfo(ty) => Ok(whole(AddressBase::TypeInfo(ty))),
            ExprKind::DynamicTypeInfo(object) => {
                let object = self.place(object)?;
                let class = self.most_derived(&object)?.1;
                Ok(whole(AddressBase::TypeInfo(self.checker.class_type(class))))
            }
            ExprKind::CaughtException => Ok(whole(UNKNOWN)),
            ExprKind::ArraySource => self.frame.array_source.clone().ok_or(UNSUPPORTED),
            ExprKind::Convert(conversion @ (Conversion::ToBase(_) | Conversion::ToDerived(_)), operand) => {
                let address = self.place(operand)?;
                change_class(address, conversion)
            }
            ExprKind::Convert(Conversion::Reinterpret, _) => Err(REINTERPRETS),
            ExprKind::Call { callee, args } => {
                let value = self.call(expr, callee, args, None)?;
                self.target(value)
            }
            ExprKind::Builtin { name, args } => {
                let value = self.builtin(name.as_str(), args, expr.ty)?;
                self.target(value)
            }
            _ => self.forward(expr, Self::place),
        }
    }

    fn field(&mut self, mut object: Address, field: FieldId) -> Outcome<Address> {
        object.path.push(Step::Field(field));
        let ty = self.checker[field].ty;
        if !self.checker.is_reference(ty) {
            return Ok(object);
        }
        let bound = self.load(&object, ty)?;
        self.target(bound)
    }

    fn loaded(&mut self, glvalue: &Expr) -> Outcome<Value> {
        let address = self.place(glvalue)?;
        self.load(&address, glvalue.ty)
    }

    /// Gives the target and its old value.
    fn update(&mut self, op: BinaryOp, target: &Expr, operand: &Expr, operation: Type) -> Outcome<(Address, Value)> {
        let right = self.value(operand)?;
        let address = self.place(target)?;
        let old = self.load(&address, target.ty)?;
        let new = if self.checker.pointee(target.ty).is_some() {
            self.binary(op, target.ty, old.clone(), right)?
        } else {
            let left = self.convert(old.clone(), target.ty, operation)?;
            let result = self.binary(op, operation, left, right)?;
            self.convert(result, operation, target.ty)?
        };
        self.store(&address, new)?;
        Ok((address, old))
    }

    /// The value of a prvalue of scalar or `void` type.
    pub(super) fn value(&mut self, expr: &Expr) -> Outcome<Value> {
        self.step(expr, |machine| machine.value_of(expr))
    }

    fn value_of(&mut self, expr: &Expr) -> Outcome<Value> {
        match &expr.kind {
            ExprKind::Constant(value) => Ok(value.clone()),
            ExprKind::Zero => Ok(self.checker.zero_value(expr.ty)),
            ExprKind::Uninitialized => Ok(Value::Indeterminate),
            ExprKind::This => Ok(pointer(self.frame.this.clone().unwrap_or(whole(UNKNOWN)))),
            ExprKind::New(new) => self.new_object(new),
            ExprKind::Delete(delete) => self.delete_object(delete),
            ExprKind::AddressOf(operand) => self.place(operand).map(pointer),
            ExprKind::Load(operand) => self.loaded(operand),
            ExprKind::Not(operand) => self.condition(operand).map(|holds| boolean(!holds)),
            ExprKind::Negate(operand) => self.value(operand).and_then(|value| self.negate(value, expr.ty)),
            ExprKind::Complement(operand) => self.value(operand).and_then(|value| self.complement(value, expr.ty)),
            ExprKind::Binary(op, left, right) => self.operation(*op, left, right),
            ExprKind::Update { op, target, value, operation, .. } => {
                self.update(*op, target, value, *operation).map(|(_, old)| old)
            }
            ExprKind::ComplexPart { value, is_imaginary } => self.complex_part(value, *is_imaginary),
            ExprKind::Record(parts) => {
                parts.iter().map(|part| self.value(part)).collect::<Outcome<_>>().map(Value::Record)
            }
            ExprKind::Convert(conversion, operand) if !matches!(conversion, Conversion::Identity) => {
                self.conversion(conversion, operand, expr.ty)
            }
            ExprKind::Call { callee, args } => self.call(expr, callee, args, None),
            ExprKind::Builtin { name, args } => self.builtin(name.as_str(), args, expr.ty),
            _ => self.forward(expr, Self::operand),
        }
    }

    fn operation(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Outcome<Value> {
        match op {
            BinaryOp::LogicalAnd => Ok(boolean(self.condition(left)? && self.condition(right)?)),
            BinaryOp::LogicalOr => Ok(boolean(self.condition(left)? || self.condition(right)?)),
            _ => {
                let (first, second) = (self.value(left)?, self.value(right)?);
                self.binary(op, left.ty, first, second)
            }
        }
    }

    fn complex_part(&mut self, complex: &Expr, is_imaginary: bool) -> Outcome<Value> {
        match self.value(complex)? {
            Value::Record(mut parts) => Ok(parts.swap_remove(usize::from(is_imaginary))),
            _ => Err(UNSUPPORTED),
        }
    }

    fn conversion(&mut self, conversion: &Conversion, operand: &Expr, to: Type) -> Outcome<Value> {
        match conversion {
            Conversion::ToVoid => return self.discard(operand).map(|()| Value::Indeterminate),
            Conversion::Decay => {
                let mut address = self.place(operand)?;
                address
                    .path
                    .extend(self.checker.element_type(operand.ty).map(|element| Step::Index(element.unqualified(), 0)));
                return Ok(pointer(address));
            }
            Conversion::Reinterpret if let Some(allocated) = self.typed_allocation(operand, to) => return allocated,
            Conversion::BitCast => {
                let value = self.loaded(operand)?;
                return self.bit_cast(value, operand.ty, to);
            }
            _ => {}
        }
        let is_to_pointer = self.checker.pointee(to).is_some();
        match (conversion, self.value(operand)?) {
            (Conversion::Arithmetic, value) => self.convert(value, operand.ty, to),
            (Conversion::PointerToBool, value) => self.is_non_null(&value).map(boolean),
            (Conversion::Reinterpret, Value::Null) if to.is_integral() => Ok(Value::Int(0)),
            (_, Value::Null) => Ok(Value::Null),
            (Conversion::ToBase(_) | Conversion::ToDerived(_), value) => {
                change_class(self.target(value)?, conversion).map(pointer)
            }
            (&Conversion::MemberPointer(more), Value::MemberPointer(member, offset)) => {
                Ok(Value::MemberPointer(member, offset + more))
            }
            (Conversion::Reinterpret, Value::Int(0)) if is_to_pointer => Ok(Value::Null),
            // As in C++26, `void*` converts back to the object's own type. `std::source_location` relies on it.
            (Conversion::Reinterpret, Value::Address(address))
                if self.checker.pointee(operand.ty).is_some_and(Type::is_void)
                    && is_to_pointer
                    && self.type_at(&address.base, &address.path).map(Type::unqualified)
                        == self.checker.pointee(to).map(Type::unqualified) =>
            {
                Ok(Value::Address(address))
            }
            (Conversion::Reinterpret, value @ Value::Address(_)) if is_to_pointer => {
                self.fold(REINTERPRETS).map(|()| value)
            }
            (Conversion::Reinterpret, _) => Err(REINTERPRETS),
            // FIXME: C++20 allows `dynamic_cast`.
            _ => Err(UNSUPPORTED),
        }
    }
}

pub(super) fn boolean(value: bool) -> Value {
    Value::Int(value.into())
}

pub(super) fn to_base(mut address: Address, path: &[BaseStep]) -> Address {
    address.path.extend(path.iter().map(|&(class, index)| Step::Base(class, index)));
    address
}

fn change_class(mut address: Address, conversion: &Conversion) -> Outcome<Address> {
    match conversion {
        Conversion::ToBase(path) => return Ok(to_base(address, path)),
        Conversion::ToDerived(path) => {
            for &(class, index) in path.iter().rev() {
                if address.path.pop() != Some(Step::Base(class, index)) && address.base != UNKNOWN {
                    return Err("it casts an object to a derived class that it is not part of");
                }
            }
        }
        _ => {}
    }
    Ok(address)
}
