//! Checks written template arguments and matches them with a template's parameters.

use crate::display::name_text;
use crate::lookup::Wanted;
use crate::names::Resolved;
use crate::prelude::*;

/// The longest pack that `__integer_pack` makes.
const MAX_INTEGER_PACK: i128 = 1 << 20;

/// An argument that has not met its parameter yet.
#[derive(Clone, Debug)]
pub(crate) enum Written {
    Arg(Arg),
    /// It is converted to the parameter's type before it is evaluated.
    Expr(Expr),
    /// The name of a specialization inside itself, which is also the name of its template.
    Injected(Type, TemplateId),
}

impl Checker {
    pub(crate) fn written_args(&mut self, args: &[ast::TemplateArg]) -> Checked<Vec<Written>> {
        let mut written = Vec::with_capacity(args.len());
        for arg in args {
            let ast::TemplateArg::Expansion(pattern, names) = arg else {
                written.push(self.written_arg(arg)?);
                continue;
            };
            if let Some(count) = integer_pack_count(pattern) {
                self.integer_pack(count, &mut written)?;
                continue;
            }
            self.expand_all(names, arg_loc(pattern), |checker, is_expansion| {
                let mut element = checker.written_arg(pattern)?;
                if is_expansion {
                    let pattern = checker.free_arg(&element)?;
                    element = Written::Arg(checker.expansion_of(pattern));
                }
                written.push(element);
                Ok(())
            })?;
        }
        Ok(written)
    }

    fn integer_pack(&mut self, count: &ast::Expr, written: &mut Vec<Written>) -> Checked<()> {
        if let Some(count) = self.dependent_term(count)? {
            let name =
                TermOp::Name { name: crate::lookup::ident("__integer_pack"), has_qualifier: false, has_args: false };
            let callee = Arg::Term(self.intern_term(name, &[]));
            let call = Arg::Term(self.intern_term(TermOp::Call, &[callee, Arg::Term(count)]));
            written.push(Written::Arg(self.expansion_of(call)));
            return Ok(());
        }
        let count = self.expr(count)?;
        let ty = count.ty;
        let count = self.integer_operand(count)?;
        let length = self.constant_int(&count)?;
        if !(0..=MAX_INTEGER_PACK).contains(&length) {
            bail!(self, count.loc, "limit", "a pack can have from 0 to {MAX_INTEGER_PACK} elements");
        }
        for index in 0..length {
            written.push(Written::Arg(self.constant_arg(ty, Value::Int(index))));
        }
        Ok(())
    }

    fn written_arg(&mut self, arg: &ast::TemplateArg) -> Checked<Written> {
        match arg {
            ast::TemplateArg::Type(ty) => Ok(Written::Arg(match (self.type_expr(ty)?, &ty.specs.ty) {
                (bare, ast::TypeSpec::Name(_)) if let TypeKind::Deduced(template) = self[bare] => {
                    Arg::Template(template)
                }
                (other, _) => Arg::Type(self.reject_placeholder(other, ty.specs.loc)?),
            })),
            ast::TemplateArg::Expr(expr) => match self.dependent_term(expr)? {
                Some(term) => Ok(Written::Arg(Arg::Term(term))),
                None => self.as_constant(|checker| checker.expr(expr)).map(Written::Expr),
            },
            ast::TemplateArg::Name(name) => self.written_name(name),
            ast::TemplateArg::Expansion(pattern, _) => {
                bail!(self, arg_loc(pattern), "no-pack", "a pack cannot be expanded here")
            }
        }
    }

    fn written_name(&mut self, name: &ast::Name) -> Checked<Written> {
        let resolved = self.resolve_name(name, Wanted::Anything)?;
        if let Resolved::Found(found, scope) = &resolved {
            let is_param = matches!(found[..], [Binding { entity: Entity::Arg(_), .. }]);
            if is_param || self.found_is_type(found) {
                let entity = self.only_entity(found, *scope, &name.last)?;
                return Ok(match (entity, &name.last.args) {
                    (Entity::Arg(arg), None) => Written::Arg(arg),
                    (Entity::Template(template), None) => Written::Arg(Arg::Template(template)),
                    (Entity::Tag(ty), None) if let Some(template) = self.injected_template(entity) => {
                        Written::Injected(ty, template)
                    }
                    _ => Written::Arg(Arg::Type(self.found_type(found, *scope, &name.last)?)),
                });
            }
        }
        if self.scope().is_dependent {
            let term = self.resolved_name_term(name, &resolved)?;
            if self.arg_is_dependent(term) {
                return Ok(Written::Arg(term));
            }
        }
        self.as_constant(|checker| checker.resolved_name_expr(name, resolved)).map(Written::Expr)
    }

    /// Arguments for a template that is not known.
    pub(crate) fn free_args(&mut self, args: &[ast::TemplateArg]) -> Checked<Vec<Arg>> {
        self.written_args(args)?.iter().map(|written| self.free_arg(written)).collect()
    }

    fn free_arg(&mut self, written: &Written) -> Checked<Arg> {
        match written {
            Written::Arg(arg) => Ok(*arg),
            Written::Injected(ty, _) => Ok(Arg::Type(*ty)),
            Written::Expr(expr) => self.value_arg(expr.clone(), Type::AUTO),
        }
    }

    pub(crate) fn template_args(&mut self, template: TemplateId, args: &[ast::TemplateArg], loc: Loc) -> Checked<Args> {
        let written = self.written_args(args)?;
        self.match_args(template, &written, loc)
    }

    /// One argument for each parameter. If an expansion meets a parameter that is not a pack, the list stays as written.
    pub(crate) fn match_args(&mut self, template: TemplateId, written: &[Written], loc: Loc) -> Checked<Args> {
        let plain: Option<SmallVec<[Arg; 8]>> =
            written.iter().map(|arg| if let Written::Arg(arg) = arg { Some(*arg) } else { None }).collect();
        let key = plain.map(|plain| self.intern_args(&plain));
        if let Some(&args) = key.and_then(|key| self[template].state.resolved_args.get(&key)) {
            return Ok(args);
        }
        let (header, env) = (self[template].state.header.clone(), self[template].state.env);
        let mut args: SmallVec<[Arg; 8]> = SmallVec::new();
        let mut rest = written;
        for (index, param) in header.params.iter().enumerate() {
            let arg = match rest {
                _ if param.is_pack => {
                    let elements = std::mem::take(&mut rest)
                        .iter()
                        .map(|element| self.convert_arg(&header, env, &args, element, loc));
                    let elements = elements.collect::<Checked<SmallVec<[Arg; 8]>>>()?;
                    Arg::Pack(self.intern_args(&elements))
                }
                [Written::Arg(Arg::Expansion(_)), ..] => {
                    for written in rest {
                        args.push(self.free_arg(written)?);
                    }
                    return Ok(self.intern_args(&args));
                }
                [first, others @ ..] => {
                    rest = others;
                    self.convert_arg(&header, env, &args, first, loc)?
                }
                [] => match self.default_template_arg(template, index, &args) {
                    Some(default) => default?,
                    None => bail!(
                        self,
                        loc,
                        "template-arguments",
                        "too few template arguments for `{}`",
                        name_text(self[template].name)
                    ),
                },
            };
            args.push(arg);
        }
        if rest.iter().any(|extra| !matches!(extra, Written::Arg(Arg::Expansion(_)))) {
            bail!(
                self,
                loc,
                "template-arguments",
                "too many template arguments for `{}`",
                name_text(self[template].name)
            );
        }
        let args = self.intern_args(&args);
        if let Some(key) = key {
            self[template].state.resolved_args.insert(key, args);
        }
        Ok(args)
    }

    pub(crate) fn default_template_arg(
        &mut self,
        template: TemplateId,
        index: usize,
        earlier: &[Arg],
    ) -> Option<Checked<Arg>> {
        let state = &self[template].state;
        let mut headers = std::iter::once((&state.header, state.env))
            .chain(state.more_defaults.iter().map(|entry| (&entry.0, entry.1)));
        let (header, env) =
            headers.find(|(header, _)| header.params.get(index).is_some_and(|param| param.default.is_some()))?;
        let header = header.clone();
        let param = &header.params[index];
        let bound = self.intern_args(earlier);
        let inner = self.template_env(env, &header, bound);
        let written =
            self.with_env(inner, |checker| param.default.as_ref().map(|default| checker.written_arg(default)))?;
        Some(written.and_then(|written| self.convert_arg(&header, env, earlier, &written, param.loc)))
    }

    /// Converts an argument, or an element of a pack, for the parameter that follows the `earlier` ones.
    pub(crate) fn convert_arg(
        &mut self,
        header: &P<ast::TemplateHeader>,
        env: Env,
        earlier: &[Arg],
        written: &Written,
        loc: Loc,
    ) -> Checked<Arg> {
        use ast::TemplateParamKind as Kind;
        match (&header.params[earlier.len()].kind, written) {
            (_, &Written::Arg(arg @ Arg::Expansion(_)))
            | (Kind::Type { .. }, &Written::Arg(arg @ Arg::Type(_)))
            | (Kind::Value(_), &Written::Arg(arg @ Arg::Term(_)))
            | (Kind::Template(_), &Written::Arg(arg @ Arg::DependentTemplate(_))) => Ok(arg),
            (Kind::Type { .. }, &Written::Injected(ty, _)) => Ok(Arg::Type(ty)),
            (Kind::Template(_), &Written::Arg(Arg::Term(term))) => Ok(Arg::DependentTemplate(term)),
            (Kind::Template(wanted), &(Written::Arg(Arg::Template(template)) | Written::Injected(_, template))) => {
                if !accepts_all(&self[template].state.header, wanted) && self[template].state.more_defaults.is_empty() {
                    bail!(
                        self,
                        loc,
                        "template-arguments",
                        "`{}` has other parameters than are needed",
                        name_text(self[template].name)
                    );
                }
                Ok(Arg::Template(template))
            }
            // An empty bound pack does not show what kind its elements would be.
            (Kind::Value(_), &Written::Arg(Arg::Type(ty))) if let TypeKind::Decltype(term) = self[ty] => {
                Ok(Arg::Term(term))
            }
            (Kind::Value(ty), &Written::Arg(arg @ Arg::Value(constant))) => {
                let ty = self.value_param_type(ty, header, env, earlier)?;
                if ty == self[constant].ty {
                    return Ok(arg);
                }
                let expr = self.constant_expr(constant, loc)?;
                self.value_arg(expr, ty)
            }
            (Kind::Value(ty), Written::Expr(expr)) => {
                let ty = self.value_param_type(ty, header, env, earlier)?;
                self.value_arg(expr.clone(), ty)
            }
            (Kind::Type { .. }, _) => {
                bail!(self, loc, "template-arguments", "template argument {} must be a type", earlier.len() + 1)
            }
            (Kind::Value(_), _) => {
                bail!(self, loc, "template-arguments", "template argument {} must be a value", earlier.len() + 1)
            }
            (Kind::Template(_), _) => {
                bail!(self, loc, "template-arguments", "template argument {} must be a template", earlier.len() + 1)
            }
        }
    }

    pub(crate) fn value_param_type(
        &mut self,
        ty: &ast::TypeExpr,
        header: &P<ast::TemplateHeader>,
        env: Env,
        earlier: &[Arg],
    ) -> Checked<Type> {
        if let (ast::TypeSpec::Builtin(builtin), []) = (&ty.specs.ty, &ty.declarator.ops[..]) {
            return Ok(Type::builtin(*builtin));
        }
        let earlier = self.intern_args(earlier);
        let env = self.template_env(env, header, earlier);
        let declared = self.with_env(env, |checker| checker.type_expr(ty))?;
        if declared.is_void() {
            bail!(self, ty.specs.loc, "invalid-type", "a template parameter cannot be `void`");
        }
        Ok(self.decayed(declared))
    }

    fn value_arg(&mut self, expr: Expr, mut ty: Type) -> Checked<Arg> {
        if self.is_dependent(ty) {
            ty = Type::AUTO;
        }
        if self.placeholder_in(ty).is_some() {
            ty = self.deduce_placeholder(ty, std::slice::from_ref(&expr), crate::init::InitKind::Copy, expr.loc)?;
        }
        let value = self.converted_constant(expr, ty)?;
        Ok(self.constant_arg(ty, value))
    }
}

/// Whether a template can be given any arguments that fit `wanted`.
fn accepts_all(template: &ast::TemplateHeader, wanted: &ast::TemplateHeader) -> bool {
    let same_kind = |left: &ast::TemplateParam, right: &ast::TemplateParam| {
        std::mem::discriminant(&left.kind) == std::mem::discriminant(&right.kind)
    };
    let mut params = template.params.iter().peekable();
    for wanted in &wanted.params {
        if wanted.is_pack {
            return params.all(|param| same_kind(param, wanted));
        }
        if !params.peek().is_some_and(|param| same_kind(param, wanted)) {
            return false;
        }
        params.next_if(|param| !param.is_pack);
    }
    params.all(|param| param.is_pack || param.default.is_some())
}

/// The `n` of GCC's `__integer_pack(n)...`.
fn integer_pack_count(pattern: &ast::TemplateArg) -> Option<&ast::Expr> {
    let ast::TemplateArg::Expr(expr) = pattern else { return None };
    let ast::ExprKind::Call(callee, args) = &expr.kind else { return None };
    let ast::ExprKind::Name(name) = &callee.kind else { return None };
    (name.as_identifier()?.as_str() == "__integer_pack").then(|| args.first().map(|count| &**count))?
}

fn arg_loc(arg: &ast::TemplateArg) -> Loc {
    match arg {
        ast::TemplateArg::Type(ty) => ty.specs.loc,
        ast::TemplateArg::Expr(expr) => expr.loc,
        ast::TemplateArg::Name(name) => name.last.loc,
        ast::TemplateArg::Expansion(pattern, _) => arg_loc(pattern),
    }
}
