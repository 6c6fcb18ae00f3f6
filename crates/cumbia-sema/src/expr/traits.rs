//! The type traits that the compiler answers, on which `<type_traits>` is built.

use crate::init::InitKind;
use crate::prelude::*;

impl Checker {
    pub(super) fn trait_expr(&mut self, name: Symbol, args: &[ast::TemplateArg], loc: Loc) -> Checked<Expr> {
        let types = self.free_args(args)?.into_iter().map(|arg| if let Arg::Type(ty) = arg { Some(ty) } else { None });
        let Some(types) = types.collect::<Option<SmallVec<[Type; 4]>>>() else {
            bail!(self, loc, "not-a-type", "`{name}` takes only types")
        };
        // A trait sees what unrelated code would, whatever the class or function that asks.
        let env = Env { is_unevaluated: true, ..self.scopes.namespace_env(NamespaceId(0), self.env.position) };
        let holds = self.with_env(env, |checker| checker.type_trait(name.as_str(), &types, loc))?;
        Ok(Expr::bool(holds, loc))
    }

    fn type_trait(&mut self, name: &str, types: &[Type], loc: Loc) -> Checked<bool> {
        let stem = name.trim_start_matches('_');
        let is_union = |checker: &Self, ty| checker.as_class(ty).map(|class| checker[class].key == ClassKey::Union);
        Ok(match (stem, types) {
            ("is_same" | "is_same_as", [left, right]) => left == right,
            ("is_enum", &[ty]) => self.as_enum(ty).is_some(),
            ("is_class" | "is_union", &[ty]) => {
                // An instantiation has its template's key, which is known only from the pattern.
                let is_union = match self
                    .as_class(ty)
                    .and_then(|class| self[class].instance)
                    .map(|instance| &self[instance.template].state.body)
                {
                    Some(TemplateBody::Class(spec, ..)) => Some(spec.key == ClassKey::Union),
                    _ => is_union(self, ty),
                };
                is_union == Some(stem == "is_union") && self.as_vector(ty).is_none()
            }
            ("is_base_of", &[base, derived])
                if is_union(self, base) == Some(false) && is_union(self, derived) == Some(false) =>
            {
                let is_same = base.unqualified() == derived.unqualified();
                if !is_same
                    && !self
                        .as_class(derived)
                        .is_some_and(|class| matches!(self[class].state.progress, Lazy::InProgress))
                {
                    self.require_complete(derived, loc)?;
                }
                is_same || self.derives_from(derived, base)
            }
            ("is_base_of", [_, _]) => false,
            (_, [ty, args @ ..]) if let Some(how) = stem.strip_suffix("constructible") => {
                let value = self.trait_construction(*ty, args, loc);
                self.operation_holds(value, how)
            }
            (_, &[target, value]) if let Some(how) = stem.strip_suffix("assignable") => {
                let (target, value) = (self.declval(target, loc), self.declval(value, loc));
                let assignment = self.quietly(|checker| checker.assignment(None, target, value, loc));
                self.operation_holds(assignment, how)
            }
            ("is_convertible" | "is_nothrow_convertible", &[from, to]) => {
                let value = self.declval(from, loc);
                let converted =
                    self.quietly(
                        |checker| if from.is_void() && to.is_void() { Ok(value) } else { checker.convert(value, to) },
                    );
                self.operation_holds(converted, stem)
            }
            (_, &[ty]) if let Some(what) = stem.strip_prefix("nv_is_extended_") => self.is_extended_lambda(ty, what),
            (_, &[ty]) => {
                let element = self.innermost_element(ty);
                if self.as_class(element).is_some() {
                    self.require_complete(element, loc)?;
                }
                self.property(stem, ty, loc).ok_or_else(|| self.unsupported(loc, &format!("`{name}` is")))?
            }
            _ => return Err(self.unsupported(loc, &format!("`{name}` with these arguments is"))),
        })
    }

    /// The making of a temporary `ty` from operands of these types, and so also its destruction.
    fn trait_construction(&mut self, ty: Type, args: &[Type], loc: Loc) -> Option<Expr> {
        if self.as_function(ty).is_some() || args.iter().any(|arg| arg.is_void()) {
            return None;
        }
        let args = args.iter().map(|&arg| self.declval(arg, loc)).collect();
        self.quietly(|checker| {
            checker.require_complete(ty, loc)?;
            let value = checker.initialize(ty, InitKind::Direct, args, loc)?;
            checker.temporary(value)
        })
    }

    /// Whether an operation is valid, and also trivial or non-throwing if the trait's name says so.
    fn operation_holds(&mut self, operation: Option<Expr>, name: &str) -> bool {
        let runs_code = &mut |checker: &mut Self, expr: &Expr| match expr.kind {
            ExprKind::Call { .. } | ExprKind::Construct { .. } => true,
            ExprKind::Materialize { .. } => checker
                .as_class(checker.innermost_element(expr.ty))
                .is_some_and(|class| checker.destructor(class).is_some()),
            _ => false,
        };
        match operation {
            None => false,
            Some(operation) if name.contains("trivial") => !self.expr_has(&operation, runs_code),
            Some(operation) if name.contains("nothrow") => !self.can_throw(&operation),
            Some(_) => true,
        }
    }

    fn property(&mut self, name: &str, ty: Type, loc: Loc) -> Option<bool> {
        let element = self.innermost_element(ty);
        let (own, class, is_scalar) = (self.as_class(ty), self.as_class(element), self.is_scalar(element));
        Some(match name {
            "is_abstract" => own.is_some_and(|class| self.is_abstract(class)),
            "is_polymorphic" => own.is_some_and(|class| self[class].flags.contains(ClassFlags::POLYMORPHIC)),
            "is_final" => own.is_some_and(|class| self[class].flags.contains(ClassFlags::FINAL)),
            "is_empty" => own.is_some_and(|class| self[class].key != ClassKey::Union && self.is_empty_class(class)),
            "is_aggregate" => element != ty || own.is_some_and(|class| self.is_aggregate(class)),
            "has_virtual_destructor" => own
                .and_then(|class| self.declared_destructor(class))
                .is_some_and(|function| self[function].is(FunctionFlags::VIRTUAL)),
            "is_standard_layout" => class.map_or(is_scalar, |class| self.is_standard_layout(class)),
            "is_trivially_copyable" => class.map_or(is_scalar, |class| self.is_trivially_copyable(class)),
            "has_trivial_constructor" => class.map_or(is_scalar, |class| self.has_trivial_default_constructor(class)),
            "has_trivial_destructor" => {
                class.map_or(is_scalar || self.is_reference(ty), |class| self.destructor(class).is_none())
            }
            "is_trivial" => {
                self.property("is_trivially_copyable", ty, loc)? && self.property("has_trivial_constructor", ty, loc)?
            }
            "is_pod" => self.property("is_trivial", ty, loc)? && self.property("is_standard_layout", ty, loc)?,
            "is_literal_type" => {
                class.is_none_or(|class| self.is_literal_class(class)) && self.as_function(ty).is_none()
            }
            "has_unique_object_representations" => {
                self.unique_bits(element).is_some_and(|bits| bits == 8 * self.size_of(element))
            }
            "has_nothrow_constructor" => {
                let value = self.trait_construction(element, &[], loc);
                self.operation_holds(value, name)
            }
            "has_trivial_copy" | "has_nothrow_copy" | "has_trivial_assign" | "has_nothrow_assign" => {
                let (target, source) =
                    (self.lvalue_ref_to(element), self.lvalue_ref_to(self.qualified(element, Cv::CONST)));
                let (target, source) = (self.declval(target, loc), self.declval(source, loc));
                let operation = self.quietly(|checker| match name.ends_with("copy") {
                    true => checker.initialize_from(element, InitKind::Direct, source),
                    false => checker.assignment(None, target, source, loc),
                });
                self.operation_holds(operation, name)
            }
            _ => return None,
        })
    }

    fn is_literal_class(&mut self, class: ClassId) -> bool {
        let can_be_made = |checker: &mut Self| {
            checker.constructors(class).iter().filter_map(|binding| checker.function_or_pattern(binding.entity)).any(
                |constructor| {
                    let copies = checker
                        .special_kind(constructor)
                        .is_some_and(|kind| kind != crate::class::Special::DefaultConstructor);
                    checker[constructor].is(FunctionFlags::CONSTEXPR) && !copies
                },
            )
        };
        self.destructor(class).is_none_or(|destructor| {
            self.standard() >= Standard::Cxx20 && self[destructor].is(FunctionFlags::CONSTEXPR)
        }) && (self.is_aggregate(class) || self[class].state.closure.is_some() || can_be_made(self))
            && self.subobject_classes(class).into_iter().all(|inner| self.is_literal_class(inner))
    }

    /// How many bits of the type take part in its value, unless two equal values can differ in them.
    fn unique_bits(&mut self, ty: Type) -> Option<u64> {
        let class = match self[ty] {
            TypeKind::Array(element, length) => return Some(self.unique_bits(element)? * length?),
            TypeKind::Class(class) => class,
            TypeKind::Complex(_) | TypeKind::Builtin(Builtin::NullPtr) => return None,
            _ => return (self.is_scalar(ty) && !ty.is_floating()).then(|| 8 * self.size_of(ty)),
        };
        let mut parts = Vec::new();
        for base in self[class].bases.clone() {
            parts.push(self.unique_bits(self.class_type(base.class))?);
        }
        for field in self.value_fields(class) {
            parts.push(self[field].bit_width.map(u64::from).or_else(|| self.unique_bits(self[field].ty))?);
        }
        let bits = if self[class].key == ClassKey::Union { parts.into_iter().min()? } else { parts.into_iter().sum() };
        self.is_trivially_copyable(class).then_some(bits)
    }

    /// nvcc's traits for lambdas that host code marks for the device.
    fn is_extended_lambda(&self, ty: Type, what: &str) -> bool {
        let Some((class, operator)) = self.as_class(ty).and_then(|class| Some((class, self[class].call_operator?)))
        else {
            return false;
        };
        let sides = self[operator].attrs.flags & AttrFlags::EXECUTION_SPACE;
        let has_trailing_return = self[class].state.closure.as_ref().is_some_and(|closure| closure.has_trailing_return);
        match what {
            "host_device_lambda_closure_type" => sides == AttrFlags::HOST | AttrFlags::DEVICE,
            "device_lambda_closure_type" => sides == AttrFlags::DEVICE,
            _ => sides == AttrFlags::DEVICE && has_trailing_return,
        }
    }
}
