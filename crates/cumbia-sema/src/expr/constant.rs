//! Where the language needs a constant: evaluating operands, and turning values back into expressions.

use cumbia_source::Diagnostic;

use crate::NotConstant;
use crate::prelude::*;

impl Checker {
    pub(crate) fn not_constant(&mut self, failure: NotConstant, loc: Loc) -> Failed {
        let mut diagnostic =
            Diagnostic::error("not-constant", format!("this is not a constant expression: {}", failure.reason), loc);
        if failure.loc != loc {
            diagnostic = diagnostic.label(failure.loc, "evaluation stops here");
        }
        self.emit(diagnostic)
    }

    pub(crate) fn constant_value(&mut self, expr: &Expr) -> Checked<Value> {
        self.evaluate(expr).map_err(|failure| self.not_constant(failure, expr.loc))
    }

    pub(crate) fn constant_int(&mut self, expr: &Expr) -> Checked<i128> {
        match self.constant_value(expr)? {
            Value::Int(value) => Ok(value),
            _ => bail!(self, expr.loc, "not-constant", "this is not an integer constant"),
        }
    }

    pub(crate) fn constant_condition(&mut self, written: &ast::Expr) -> Checked<bool> {
        let condition =
            self.as_constant(|checker| checker.expr(written).and_then(|condition| checker.condition(condition)))?;
        Ok(self.constant_int(&condition)? != 0)
    }

    /// The value of a template argument, an enumerator or a case label, which may not be narrowed.
    pub(crate) fn converted_constant(&mut self, expr: Expr, ty: Type) -> Checked<Value> {
        self.check_narrowing(&expr, ty)?;
        let converted = self.as_constant(|checker| checker.convert(expr, ty))?;
        self.constant_value(&converted)
    }

    /// A template parameter that is bound to this constant.
    pub(crate) fn constant_expr(&mut self, constant: ConstantId, loc: Loc) -> Checked<Expr> {
        let Constant { ty, value } = self[constant].clone();
        if self.as_class(ty).is_none() {
            return self.value_expr(value, ty, loc);
        }
        let args = self.intern_args(&[Arg::Value(constant)]);
        self.specialize_variable(Self::PARAMETER_OBJECT, args, loc).map(|object| self.variable_expr(object, loc))
    }

    /// A template argument of class type is one object for the whole program: an instance of this built-in template.
    pub(crate) fn parameter_object(&mut self, args: Args) -> Checked<VariableId> {
        let [Arg::Value(constant)] = self[args][..] else { return Err(Failed) };
        let Constant { ty, value } = self[constant].clone();
        let Template { name: DeclName::Ident(name), owner, .. } = self[Self::PARAMETER_OBJECT] else {
            return Err(Failed);
        };
        let loc = self[self.as_class(ty).ok_or(Failed)?].loc;
        let value = self.value_expr(value, ty, loc)?;
        let object = self.new_local(Some(name), ty.with_cv(Cv::CONST), Some(value), loc);
        let entry = &mut self[object];
        (entry.owner, entry.storage, entry.instance) =
            (owner, Storage::Static, Some(Instance { template: Self::PARAMETER_OBJECT, args }));
        entry.flags |= VariableFlags::CONSTEXPR | VariableFlags::INLINE;
        self[Self::PARAMETER_OBJECT].state.instances.insert(args, Some(Entity::Variable(object)));
        Ok(object)
    }

    /// The expression that makes an object with this value, or the glvalue that such a reference is bound to.
    pub(crate) fn value_expr(&mut self, value: Value, ty: Type, loc: Loc) -> Checked<Expr> {
        if let Some(referent) = self.referent(ty) {
            let pointer = Expr::prvalue(ExprKind::Constant(value), self.pointer_to(referent), loc);
            return Ok(self.deref(pointer));
        }
        let kind = match (value, self[ty]) {
            (Value::Indeterminate, _) if ty.is_void() => return Ok(Expr::void(loc)),
            (Value::Indeterminate | Value::Union(None), _) => ExprKind::Zero,
            (Value::Record(_), TypeKind::Class(class)) if self.is_dynamic(class) => {
                return Err(self.unsupported(loc, "using a constant of a class with virtual functions here is"));
            }
            (Value::Record(parts), kind) => {
                let types: Vec<_> = match kind {
                    TypeKind::Class(class) => {
                        let bases = self[class].bases.iter().map(|base| self.class_type(base.class));
                        bases.chain(self[class].fields.iter().map(|&field| self[field].ty)).collect()
                    }
                    TypeKind::Complex(part) => vec![Type::builtin(part); 2],
                    _ => return Err(Failed),
                };
                ExprKind::Record(
                    parts
                        .into_iter()
                        .zip(types)
                        .map(|(part, ty)| self.value_expr(part, ty, loc))
                        .collect::<Checked<_>>()?,
                )
            }
            (Value::Union(Some(member)), _) => {
                ExprKind::Union(member.0, Box::new(self.value_expr(member.1, self[member.0].ty, loc)?))
            }
            (Value::Array(elements, filler), TypeKind::Array(element, _)) => ExprKind::Array {
                elements: elements
                    .into_iter()
                    .map(|value| self.value_expr(value, element, loc))
                    .collect::<Checked<_>>()?,
                filler: Some(Box::new(self.value_expr(*filler, element, loc)?)),
            },
            (value, _) => return Ok(Expr::folded(value, ty.unqualified(), loc)),
        };
        Ok(Expr::prvalue(kind, ty, loc))
    }

    /// Whether the variable's value may be read in a constant expression, if its initializer is one.
    pub(crate) fn may_be_constant(&self, variable: VariableId) -> bool {
        let Variable { ty, storage, .. } = self[variable];
        storage != Storage::Parameter
            && ty.cv() == Cv::CONST
            && (self[variable].is(VariableFlags::CONSTEXPR) || self.is_scalar(ty))
    }

    /// The value of a scalar glvalue that names a constant or a member of one.
    pub(super) fn known_value(&mut self, operand: &Expr) -> Option<Value> {
        let variable = match &operand.kind {
            _ if operand.ty.is_volatile() => return None,
            ExprKind::Variable(variable) => *variable,
            ExprKind::Field(_, field) if let Some(Captured::Variable(variable)) = self.captured_by(*field) => variable,
            ExprKind::Field(..) => return self.known_member(operand),
            _ => return None,
        };
        // The host may overwrite a variable in device memory, even one that the device sees as `const`.
        let is_fixed =
            !self[variable].attrs.has(AttrFlags::DEVICE_MEMORY) || self[variable].is(VariableFlags::CONSTEXPR);
        if !self.may_be_constant(variable) || !is_fixed || matches!(self[operand.ty], TypeKind::Complex(_)) {
            return None;
        }
        // A run-time `const` variable is constant only if its initializer is one by the language's rules.
        self.constant_initializer(variable).filter(|value| !matches!(value, Value::Indeterminate))
    }

    fn known_member(&mut self, operand: &Expr) -> Option<Value> {
        let mut root = operand;
        while let ExprKind::Field(object, _) | ExprKind::Convert(Conversion::ToBase(_), object) = &root.kind {
            root = object;
        }
        let is_constant = matches!(root.kind, ExprKind::Variable(variable) if self.may_be_constant(variable));
        let load = || Expr::prvalue(ExprKind::Load(Box::new(operand.clone())), operand.ty.unqualified(), operand.loc);
        is_constant
            .then(|| self.evaluate(&load()).ok())?
            .filter(|value| matches!(value, Value::Int(_) | Value::Float(_)))
    }

    /// `call` as its value if `function` is `consteval` and the caller is not.
    pub(crate) fn immediate(&mut self, function: FunctionId, call: Expr) -> Checked<Expr> {
        let is_immediate = |function: FunctionId| self[function].is(FunctionFlags::CONSTEVAL);
        if !is_immediate(function)
            || self.env.is_unevaluated
            || matches!(self.owner(), Owner::Function(caller) if is_immediate(caller))
        {
            return Ok(call);
        }
        let (value, ty) = (self.constant_value(&call)?, self.type_with_category(&call));
        self.value_expr(value, ty, call.loc)
    }
}
