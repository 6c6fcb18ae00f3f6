//! Turns specifiers and declarators into types.

use crate::decl::TagUse;
use crate::lookup::Wanted;
use crate::prelude::*;
use crate::types::cv_of;

/// The largest object, in bytes, that the address space can hold.
const MAX_OBJECT_SIZE: u64 = 1 << 47;

/// What one written parameter declares: one parameter, or a pack of them.
pub(crate) struct ParamGroup {
    /// Decayed, with their qualifiers.
    pub(crate) types: SmallVec<[Type; 1]>,
    pub(crate) is_pack: bool,
}

impl Checker {
    pub(crate) fn type_expr(&mut self, ty: &ast::TypeExpr) -> Checked<Type> {
        let base = self.specs_type(&ty.specs, TagUse::Mention)?;
        self.apply_ops(base, &ty.declarator.ops, ty.specs.loc)
    }

    /// A type where nothing can deduce a placeholder.
    pub(crate) fn plain_type(&mut self, written: &ast::TypeExpr) -> Checked<Type> {
        let ty = self.type_expr(written)?;
        self.reject_placeholder(ty, written.specs.loc)
    }

    pub(crate) fn reject_placeholder(&mut self, ty: Type, loc: Loc) -> Checked<Type> {
        match self.placeholder_in(ty).map(|placeholder| self[placeholder]) {
            None => Ok(ty),
            Some(TypeKind::Deduced(_)) => {
                bail!(self, loc, "template-arguments", "`{}` needs template arguments", self.type_name(ty))
            }
            Some(_) => bail!(self, loc, "placeholder", "`auto` cannot be deduced here"),
        }
    }

    pub(crate) fn specs_type(&mut self, specs: &ast::DeclSpecs, tag_use: TagUse) -> Checked<Type> {
        let mut ty = self.type_spec(&specs.ty, tag_use, specs.loc)?;
        if specs.flags.contains(Specifiers::COMPLEX) {
            ty = self.intern_type(TypeKind::Complex(ty.as_builtin().unwrap_or(Builtin::Double)));
        }
        Ok(self.qualified(ty, cv_of(specs.flags)))
    }

    pub(crate) fn type_spec(&mut self, spec: &ast::TypeSpec, tag_use: TagUse, loc: Loc) -> Checked<Type> {
        match spec {
            ast::TypeSpec::None => bail!(self, loc, "missing-type", "this declaration has no type"),
            ast::TypeSpec::Builtin(builtin) => Ok(Type::builtin(*builtin)),
            ast::TypeSpec::Name(name) => self.name_type(name, Wanted::Anything),
            ast::TypeSpec::Class(class) => self.class_specifier(class, tag_use),
            ast::TypeSpec::Enum(enumeration) => self.enum_specifier(enumeration, tag_use),
            ast::TypeSpec::Decltype(expr) => self.decltype(expr),
            ast::TypeSpec::TypeofExpr(expr) => self.decltype(expr).map(|ty| self.non_reference(ty)),
            ast::TypeSpec::TypeofType(ty) => self.plain_type(ty),
            ast::TypeSpec::UnderlyingType(written) => {
                let ty = self.plain_type(written)?;
                if self.is_dependent(ty) {
                    let term = self.intern_term(TermOp::Trait(Symbol::intern("__underlying_type")), &[Arg::Type(ty)]);
                    return Ok(self.intern_type(TypeKind::Decltype(term)));
                }
                if self.as_enum(ty).is_none() {
                    bail!(self, loc, "not-an-enum", "`{}` is not an enumeration", self.type_name(ty));
                }
                Ok(self.underlying_type(ty))
            }
            // FIXME: the constraint of a result's or a non-local variable's `auto` is not checked.
            ast::TypeSpec::Auto { .. } => Ok(Type::AUTO),
            ast::TypeSpec::DecltypeAuto => Ok(Type::DECLTYPE_AUTO),
        }
    }

    pub(crate) fn decltype(&mut self, expr: &ast::Expr) -> Checked<Type> {
        if let Some(term) = self.dependent_term(expr)? {
            return Ok(self.intern_type(TypeKind::Decltype(term)));
        }
        let checked = self.unevaluated(|checker| checker.expr(expr).and_then(|checked| checker.resolved(checked)))?;
        Ok(self.decltype_of(expr, &checked))
    }

    /// The declared type of what an unparenthesized name or member access names; else the type with its category.
    pub(crate) fn decltype_of(&mut self, written: &ast::Expr, checked: &Expr) -> Type {
        if let ast::ExprKind::Name(name) = &written.kind
            && let Some(identifier) = name.as_identifier()
            && let [binding] = self.lookup(DeclName::Ident(identifier), Wanted::Anything)[..]
        {
            match self.pack_element(binding.entity, written.loc) {
                Ok(Entity::Parameter(_, Arg::Type(ty))) => return ty,
                Ok(Entity::Variable(variable)) => {
                    return self[variable].state.binding_type.unwrap_or(self[variable].ty);
                }
                _ => {}
            }
        }
        if matches!(written.kind, ast::ExprKind::Name(_) | ast::ExprKind::Member { .. }) {
            let mut named = checked;
            while let ExprKind::Comma(_, right) = &named.kind {
                named = right;
            }
            match named.kind {
                ExprKind::Variable(variable) => return self[variable].ty,
                ExprKind::Field(_, field) => return self[field].ty,
                ExprKind::Function(_) => return named.ty,
                _ => {}
            }
        }
        self.type_with_category(checked)
    }

    pub(crate) fn type_with_category(&mut self, expr: &Expr) -> Type {
        match expr.category {
            Category::Prvalue => expr.ty,
            Category::Lvalue => self.lvalue_ref_to(expr.ty),
            Category::Xvalue => self.rvalue_ref_to(expr.ty),
        }
    }

    pub(crate) fn apply_ops(&mut self, base: Type, ops: &[ast::DeclaratorOp], loc: Loc) -> Checked<Type> {
        ops.iter().try_fold(base, |ty, op| self.apply_op(ty, op, loc))
    }

    fn apply_op(&mut self, ty: Type, op: &ast::DeclaratorOp, loc: Loc) -> Checked<Type> {
        let is_qualified_function = self
            .as_function(ty)
            .is_some_and(|signature| !signature.cv.is_empty() || signature.ref_qualifier != RefQualifier::None);
        let invalid = |checker: &mut Self, what: &str| {
            error!(checker, loc, "invalid-type", "there is no {what} `{}`", checker.type_name(ty))
        };
        match op {
            ast::DeclaratorOp::Pointer(_) if self.is_reference(ty) || is_qualified_function => {
                Err(invalid(self, "pointer to"))
            }
            ast::DeclaratorOp::Pointer(cv) => Ok(self.pointer_to(ty).with_cv(cv_of(*cv))),
            ast::DeclaratorOp::LvalueRef | ast::DeclaratorOp::RvalueRef if ty.is_void() || is_qualified_function => {
                Err(invalid(self, "reference to"))
            }
            ast::DeclaratorOp::LvalueRef => Ok(self.lvalue_ref_to(ty)),
            ast::DeclaratorOp::RvalueRef => Ok(self.rvalue_ref_to(ty)),
            ast::DeclaratorOp::MemberPointer(..) if ty.is_void() || self.is_reference(ty) => {
                Err(invalid(self, "member pointer to"))
            }
            ast::DeclaratorOp::MemberPointer(name, cv) => {
                let class = self.name_type(name, Wanted::Scope)?.unqualified();
                if self.as_class(class).is_none() && !self.is_dependent(class) {
                    bail!(self, loc, "not-a-class", "`{}` is not a class", self.type_name(class));
                }
                Ok(self.intern_type(TypeKind::MemberPointer { class, member: ty }).with_cv(cv_of(*cv)))
            }
            ast::DeclaratorOp::Array(_)
                if ty.is_void()
                    || self.is_reference(ty)
                    || matches!(self[ty], TypeKind::Function(_) | TypeKind::Array(_, None)) =>
            {
                Err(invalid(self, "array of"))
            }
            ast::DeclaratorOp::Array(None) => Ok(self.array_of(ty, None)),
            ast::DeclaratorOp::Array(Some(length)) => self.sized_array(ty, length),
            ast::DeclaratorOp::Function(function) => {
                let (mut signature, _) = self.function_signature(ty, function, None, loc)?;
                signature.noexcept = self.noexcept_spec(&function.noexcept)?;
                Ok(self.function_of(signature))
            }
        }
    }

    fn sized_array(&mut self, element: Type, written: &ast::Expr) -> Checked<Type> {
        if let Some(term) = self.dependent_term(written)? {
            return Ok(self.intern_type(TypeKind::DependentArray(element.unqualified(), term)).with_cv(element.cv()));
        }
        let length = self.as_constant(|checker| checker.expr(written))?;
        let length = self.integer_operand(length)?;
        if !self.is_quiet() && self.is_in_block() && self.evaluate(&length).is_err() {
            return Err(
                self.unsupported(written.loc, "a length that is not constant, other than a local array's first, is")
            );
        }
        let length = self.constant_int(&length)?;
        // GNU allows an empty array, except in substitution.
        if length < 0 || (length == 0 && self.is_quiet()) {
            bail!(self, written.loc, "array-length", "the length of an array must be positive");
        }
        let is_sized = !self.is_dependent(element)
            && self.placeholder_in(element).is_none()
            && self.as_class(self.innermost_element(element)).is_none();
        let element_size = if is_sized { self.size_of(element) } else { 1 };
        if length.saturating_mul(element_size.into()) > i128::from(MAX_OBJECT_SIZE) {
            bail!(self, written.loc, "array-length", "this array is too large");
        }
        Ok(self.array_of(element, Some(length as u64)))
    }

    pub(crate) fn noexcept_spec(&mut self, spec: &ast::NoexceptSpec) -> Checked<Noexcept> {
        let condition = match spec {
            ast::NoexceptSpec::None => return Ok(Noexcept::No),
            ast::NoexceptSpec::Always => return Ok(Noexcept::Yes),
            ast::NoexceptSpec::When(condition) => self.force_expr(condition)?,
        };
        if let Some(term) = self.dependent_term(condition)? {
            return Ok(Noexcept::When(term));
        }
        Ok(if self.constant_condition(condition)? { Noexcept::Yes } else { Noexcept::No })
    }

    /// The signature without its `noexcept`, and how many parameters lack a default. `class` gives `this` a type.
    pub(crate) fn function_signature(
        &mut self,
        result: Type,
        function: &ast::FunctionDeclarator,
        class: Option<ClassId>,
        loc: Loc,
    ) -> Checked<(Signature, usize)> {
        self.in_prototype(function, class, |checker, groups, is_variadic| {
            let result = match &function.trailing_return {
                Some(trailing) => checker.type_expr(trailing)?,
                None => result,
            };
            if matches!(checker[result], TypeKind::Function(_) | TypeKind::Array(..)) {
                bail!(checker, loc, "invalid-type", "a function cannot return `{}`", checker.type_name(result));
            }
            let needed = groups.iter().zip(&function.params).take_while(|(_, param)| param.default.is_none());
            let required = needed
                .flat_map(|(group, _)| &group.types)
                .filter(|&&ty| !matches!(checker[ty], TypeKind::Expansion(_)))
                .count();
            let params = groups.iter().flat_map(|group| &group.types).map(|ty| ty.unqualified()).collect();
            let (cv, ref_qualifier) = (cv_of(function.cv), function.ref_qualifier);
            Ok((Signature { result, params, is_variadic, cv, ref_qualifier, noexcept: Noexcept::No }, required))
        })
    }

    /// Runs `work` where the function's parameters, and `this` if there is a `class`, can be named.
    pub(crate) fn in_prototype<T>(
        &mut self,
        function: &ast::FunctionDeclarator,
        class: Option<ClassId>,
        work: impl FnOnce(&mut Self, &[ParamGroup], bool) -> Checked<T>,
    ) -> Checked<T> {
        self.in_block(|checker| {
            let (groups, has_ellipsis) = checker.parameters(&function.params)?;
            if let Some(class) = class.filter(|&class| checker[class].state.closure.is_none()) {
                checker.scope_mut(checker.env.scope).this = Some(checker.class_type(class).with_cv(cv_of(function.cv)));
            }
            work(checker, &groups, function.is_variadic || has_ellipsis)
        })
    }

    /// Declares the parameters in the present block. Also tells whether the last `...` turned out to be C's.
    pub(crate) fn parameters(&mut self, params: &[P<ast::Param>]) -> Checked<(SmallVec<[ParamGroup; 4]>, bool)> {
        let mut groups = SmallVec::new();
        let mut has_ellipsis = false;
        for (index, param) in params.iter().enumerate() {
            let invented = is_auto_param(param).then(|| invented_name(index));
            let mut group = ParamGroup { types: SmallVec::new(), is_pack: false };
            if let Some(names) = &param.pack {
                let names: SmallVec<[Symbol; 4]> = names.iter().copied().chain(invented).collect();
                group.is_pack = self.expand(&names, param.ty.specs.loc, |checker, is_expansion| {
                    let ty = checker.param_type(param, invented)?;
                    group.types.push(if is_expansion {
                        checker.intern_type(TypeKind::Expansion(ty.unqualified()))
                    } else {
                        ty
                    });
                    Ok(())
                })?;
                has_ellipsis = !group.is_pack;
            }
            if !group.is_pack {
                group.types.push(self.param_type(param, invented)?);
            }
            if params.len() == 1
                && group.types[..] == [Type::VOID]
                && !group.is_pack
                && !self.is_quiet()
                && param.ty.declarator.name.is_none()
            {
                break;
            }
            if group.types.iter().any(|ty| ty.is_void()) {
                bail!(self, param.ty.specs.loc, "invalid-type", "a parameter cannot be `void`");
            }
            if let Some(name) = declared_identifier(&param.ty.declarator) {
                let mut arg = Arg::Type(group.types.first().copied().unwrap_or(Type::ERROR));
                if group.is_pack {
                    let elements: Vec<_> = group.types.iter().map(|&ty| self.param_as_arg(ty)).collect();
                    arg = Arg::Pack(self.intern_args(&elements));
                }
                self.bind(DeclName::Ident(name), Entity::Parameter(index as u16, arg), Access::Public);
            }
            groups.push(group);
        }
        Ok((groups, has_ellipsis))
    }

    /// A parameter's type as an element of a pack, where an expansion is an `Arg::Expansion`.
    pub(crate) fn param_as_arg(&mut self, ty: Type) -> Arg {
        match self[ty] {
            TypeKind::Expansion(pattern) => self.expansion_of(Arg::Type(pattern)),
            _ => Arg::Type(ty),
        }
    }

    fn param_type(&mut self, param: &ast::Param, invented: Option<Symbol>) -> Checked<Type> {
        let ast::TypeExpr { specs, declarator } = &param.ty;
        let bound = invented.and_then(|name| self.lookup(DeclName::Ident(name), Wanted::Anything).pop());
        let base = match bound.map(|binding| self.pack_element(binding.entity, specs.loc)).transpose()? {
            Some(Entity::Arg(Arg::Type(ty))) => self.qualified(ty, cv_of(specs.flags)),
            _ => self.specs_type(specs, TagUse::Mention)?,
        };
        let ty = self.apply_ops(base, &declarator.ops, specs.loc)?;
        let ty = self.reject_placeholder(ty, specs.loc)?;
        Ok(if self.element_type(ty).is_some() || self.as_function(ty).is_some() { self.decayed(ty) } else { ty })
    }
}

pub(crate) fn declared_identifier(declarator: &ast::Declarator) -> Option<Symbol> {
    match declarator.name.as_ref()?.last.id {
        ast::Id::Ident(name) => Some(name),
        _ => None,
    }
}

fn is_auto_param(param: &ast::Param) -> bool {
    let has_trailing_return = |op: &ast::DeclaratorOp| matches!(op, ast::DeclaratorOp::Function(function) if function.trailing_return.is_some());
    matches!(param.ty.specs.ty, ast::TypeSpec::Auto { .. }) && !param.ty.declarator.ops.iter().any(has_trailing_return)
}

/// The name, which no program can spell, of the template parameter for an `auto` function parameter.
fn invented_name(index: usize) -> Symbol {
    Symbol::intern(&format!("auto:{index}"))
}

/// `header` with a parameter added for each of the function's `auto` parameters.
pub(crate) fn with_invented_params(
    header: Option<P<ast::TemplateHeader>>,
    function: &ast::FunctionDeclarator,
) -> Option<P<ast::TemplateHeader>> {
    let invented = function.params.iter().enumerate().filter_map(|(index, param)| match &param.ty.specs.ty {
        ast::TypeSpec::Auto { constraint } if is_auto_param(param) => Some(ast::TemplateParam {
            name: Some(invented_name(index)),
            kind: ast::TemplateParamKind::Type { constraint: constraint.clone() },
            is_pack: param.pack.is_some(),
            default: None,
            loc: param.ty.specs.loc,
        }),
        _ => None,
    });
    let invented: Vec<_> = invented.collect();
    if invented.is_empty() {
        return header;
    }
    let header = header.unwrap_or_default();
    let params = header.params.iter().cloned().chain(invented).collect();
    Some(P::new(ast::TemplateHeader { params, requires: header.requires.clone() }))
}
