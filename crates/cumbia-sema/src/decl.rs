//! Checks one declaration in a namespace, class or block, and hands each kind to its module.

mod bindings;
mod enums;
mod function;
mod local;
mod tags;
mod validity;
mod variable;

pub(crate) use tags::TagUse;
pub(crate) use variable::is_restrict;

use crate::display::name_text;
use crate::lookup::{Wanted, ident};
use crate::names::{NameScope, Resolved, decl_name};
use crate::prelude::*;
use crate::scope::ScopeKind;
use crate::type_expr::{declared_identifier, with_invented_params};

impl Checker {
    /// `headers` are the declaration's template headers that the present scope does not bind.
    pub(crate) fn declare(
        &mut self,
        declaration: &ast::Declaration,
        headers: &[P<ast::TemplateHeader>],
        access: Access,
    ) -> Checked<()> {
        let loc = declaration.loc;
        match &declaration.kind {
            ast::DeclarationKind::Simple(simple) => self.declare_simple(simple, headers.last(), access),
            ast::DeclarationKind::Instantiation { is_extern, declaration } => self.declare_instantiation(
                declaration,
                if *is_extern { TemplateKind::ExplicitDeclaration } else { TemplateKind::ExplicitDefinition },
            ),
            ast::DeclarationKind::Alias { name, ty } => match headers.last() {
                Some(header) => self.declare_simple_template(
                    *name,
                    TemplateOf::Alias,
                    header,
                    TemplateBody::Alias(ty.clone()),
                    access,
                    loc,
                ),
                None => {
                    let aliased = self
                        .plain_type(ty)
                        .and_then(|aliased| self.attributed_type(aliased, &ty.specs, &ty.declarator));
                    self.declare_typedef(*name, aliased, access, loc)
                }
            },
            ast::DeclarationKind::Concept { name, constraint } => {
                let body = TemplateBody::Concept(constraint.clone());
                self.declare_simple_template(
                    *name,
                    TemplateOf::Concept,
                    headers.last().ok_or(Failed)?,
                    body,
                    access,
                    loc,
                )
            }
            ast::DeclarationKind::Using(names) => names.iter().try_for_each(|(name, packs)| {
                self.once_or_expand(packs.as_ref(), loc, |checker| checker.declare_using(name, access))
            }),
            ast::DeclarationKind::UsingEnum(name) => {
                let ty = self.name_type(name, Wanted::Scope)?;
                let id = self.as_enum(ty).ok_or_else(|| {
                    error!(self, loc, "not-an-enum", "`{}` is not an enumeration", self.type_name(ty))
                })?;
                for (name, enumerator) in self[id].enumerators.clone() {
                    self.bind(DeclName::Ident(name), Entity::Enumerator(enumerator), access);
                }
                Ok(())
            }
            ast::DeclarationKind::UsingNamespace(name) => {
                let (target, position) = (self.namespace_named(name)?, self.env.position);
                let scope = self.declaring_scope();
                match &mut self.scope_mut(scope).kind {
                    ScopeKind::Block(block) => block.directives.push(target),
                    &mut ScopeKind::Namespace(namespace) => {
                        let home = self.items.home(namespace);
                        self.items.directives[home.0 as usize].push((target, position));
                    }
                    _ => bail!(self, loc, "misplaced", "a using-directive cannot be in a class"),
                }
                Ok(())
            }
            ast::DeclarationKind::NamespaceAlias { name, target } => {
                let target = self.namespace_named(target)?;
                self.bind(DeclName::Ident(*name), Entity::Namespace(target), access);
                Ok(())
            }
            ast::DeclarationKind::StaticAssert { condition, message } => {
                if self.constant_condition(condition)? {
                    return Ok(());
                }
                match message.as_ref().map(|message| &message.kind) {
                    Some(ast::ExprKind::String(text, _)) => {
                        bail!(self, loc, "static-assert", "static assertion failed: {}", String::from_utf8_lossy(text))
                    }
                    _ => bail!(self, loc, "static-assert", "static assertion failed"),
                }
            }
            ast::DeclarationKind::Asm(_) => Err(self.unsupported(loc, "`asm` outside a function is")),
            ast::DeclarationKind::Access(_) | ast::DeclarationKind::Empty => Ok(()),
            ast::DeclarationKind::Error => Err(Failed),
        }
    }

    fn declare_simple_template(
        &mut self,
        name: Symbol,
        kind: TemplateOf,
        header: &P<ast::TemplateHeader>,
        body: TemplateBody,
        access: Access,
        loc: Loc,
    ) -> Checked<()> {
        let name = DeclName::Ident(name);
        let template = match self.declared_here(name)[..] {
            [Entity::Template(earlier), ..] if self[earlier].kind == kind => earlier,
            [] => self.new_template(name, kind, header, body, loc),
            _ => bail!(self, loc, "redefinition", "`{}` is already declared as something else", name_text(name)),
        };
        self.bind(name, Entity::Template(template), access);
        Ok(())
    }

    pub(crate) fn declare_simple(
        &mut self,
        simple: &P<ast::SimpleDeclaration>,
        header: Option<&P<ast::TemplateHeader>>,
        access: Access,
    ) -> Checked<()> {
        let specs = &simple.specs;
        if specs.flags.contains(Specifiers::FRIEND) {
            return self.declare_friend(simple, header);
        }
        if simple.declarators.is_empty() {
            return self.declare_tag(specs, header, access);
        }
        let is_specialization = header.is_some_and(|header| header.params.is_empty());
        let header = header.filter(|_| !is_specialization).cloned();
        let is_typedef = specs.flags.contains(Specifiers::TYPEDEF);
        let mut base = None;
        let mut result = Ok(());
        for index in 0..simple.declarators.len() {
            let mut syntax = Syntax { declaration: simple.clone(), index, header: header.clone(), env: self.env };
            let function = syntax.function().filter(|_| !is_typedef).cloned();
            if let Some(function) = &function {
                syntax.header = with_invented_params(syntax.header.take(), function);
            } else if syntax.header.is_none() && base.is_none() {
                base = Some(self.specs_type(specs, TagUse::Definition(access)));
            }
            let declared = self.declarator_env(&syntax).and_then(|env| {
                syntax.env = env;
                self.with_env(env, |checker| match base {
                    _ if function.is_some() => checker.declare_function(syntax.clone(), is_specialization, access),
                    None => checker.declare_variable_template(syntax.clone(), access),
                    Some(base) => checker.declare_object(syntax.clone(), base, is_specialization, access),
                })
            });
            // Later uses of a name whose declaration failed give no further error.
            if declared.is_err()
                && let Some(name) = syntax.declarator().name.as_ref().and_then(|name| name.as_identifier())
                && self.declared_here(DeclName::Ident(name)).is_empty()
            {
                self.bind(DeclName::Ident(name), Entity::Error, access);
            }
            result = result.and(declared);
        }
        result
    }

    /// Where what follows the declarator's name is looked up.
    fn declarator_env(&mut self, syntax: &Syntax) -> Checked<Env> {
        match &syntax.declarator().name {
            Some(name) => self.qualified_env(name),
            None => Ok(self.env),
        }
    }

    pub(crate) fn qualified_env(&mut self, name: &ast::Name) -> Checked<Env> {
        let owner = match self.qualifier_scope(name, None)? {
            None => return Ok(self.env),
            Some(NameScope::Namespace(namespace)) => Owner::Namespace(namespace),
            Some(NameScope::Class(class)) if self.owner() == Owner::Class(class) => return Ok(self.env),
            Some(NameScope::Class(class)) => {
                self.require_complete(self.class_type(class), name.last.loc)?;
                Owner::Class(class)
            }
            Some(_) => bail!(self, name.last.loc, "not-a-scope", "nothing can be declared in this scope"),
        };
        Ok(self.entered_env(self.env, owner))
    }

    /// A declarator that is not written as a function's.
    fn declare_object(
        &mut self,
        syntax: Syntax,
        base: Checked<Type>,
        is_specialization: bool,
        access: Access,
    ) -> Checked<()> {
        if let Some(length) = self.variable_length(&syntax)? {
            return self.declare_variable_array(&syntax, base?, length);
        }
        let ty = base.and_then(|base| self.declarator_type(base, &syntax));
        let flags = syntax.specs().flags;
        if flags.contains(Specifiers::TYPEDEF) {
            let name = declared_identifier(syntax.declarator())
                .ok_or_else(|| error!(self, syntax.loc(), "syntax", "a typedef needs a name"))?;
            if let Ok(ty) = ty {
                self.align_typedef(name, ty, &syntax)?;
            }
            return self.declare_typedef(name, ty, access, syntax.loc());
        }
        let ty = ty?;
        match self.scopes.get(self.declaring_scope()).kind {
            _ if self.as_function(ty).is_some() => self.declare_function(syntax, is_specialization, access),
            ScopeKind::Class(class) if !flags.contains(Specifiers::STATIC) => {
                self.declare_field(class, &syntax, ty, access)
            }
            _ => self.declare_variable(syntax, ty, is_specialization, access),
        }
    }

    fn declarator_type(&mut self, base: Type, syntax: &Syntax) -> Checked<Type> {
        let ty = self.apply_ops(base, &syntax.declarator().ops, syntax.loc())?;
        let ty = self.attributed_type(ty, syntax.specs(), syntax.declarator())?;
        Ok(if syntax.specs().flags.contains(Specifiers::CONSTEXPR) { self.qualified(ty, Cv::CONST) } else { ty })
    }

    pub(crate) fn declared_type(&mut self, syntax: &Syntax) -> Checked<Type> {
        let base = self.specs_type(syntax.specs(), TagUse::Mention)?;
        self.declarator_type(base, syntax)
    }

    fn declare_typedef(&mut self, name: Symbol, ty: Checked<Type>, access: Access, loc: Loc) -> Checked<()> {
        let key = DeclName::Ident(name);
        let Ok(ty) = ty else {
            self.bind(key, Entity::Error, access);
            return Err(Failed);
        };
        let conflicts = |&earlier: &Entity| !matches!(earlier, Entity::Tag(same) | Entity::Typedef(same) if same == ty);
        if !self.is_system(loc) && self.declared_here(key).iter().any(conflicts) {
            bail!(self, loc, "redefinition", "`{name}` is already declared as something else");
        }
        // The first typedef of an unnamed type is its name for linkage.
        let owner = self.owner();
        match self[ty] {
            TypeKind::Class(class) if self[class].owner == owner && self[class].call_operator.is_none() => {
                _ = self[class].name.get_or_insert(name)
            }
            TypeKind::Enum(id) if self[id].owner == owner => _ = self[id].name.get_or_insert(name),
            _ => {}
        }
        self.bind(key, Entity::Typedef(ty), access);
        Ok(())
    }

    fn declare_using(&mut self, name: &ast::Name, access: Access) -> Checked<()> {
        let key = decl_name(&name.last.id);
        let scope = self.qualifier_scope(name, None)?;
        if let (Some(NameScope::Class(base)), Owner::Class(class), DeclName::Ident(last)) = (scope, self.owner(), key) {
            let repeats_qualifier = name.qualifiers.last().is_some_and(|segment| decl_name(&segment.id) == key);
            if (repeats_qualifier || self[base].name == Some(last))
                && self[class].bases.iter().any(|direct| direct.class == base)
            {
                self[class].state.inherits_constructors.push(base);
                return Ok(());
            }
        }
        let found = self.lookup_in(scope, key, Wanted::Anything, name.last.loc)?;
        if found.is_empty() {
            return Err(self.not_found(key, scope, name.last.loc));
        }
        let hidden_tags = self.lookup_in(scope, key, Wanted::Scope, name.last.loc)?;
        let hidden_tags = hidden_tags.iter().filter(|tag| found.iter().all(|binding| binding.entity != tag.entity));
        for binding in found.iter().chain(hidden_tags) {
            self.bind(key, binding.entity, access);
        }
        Ok(())
    }

    fn namespace_named(&mut self, name: &ast::Name) -> Checked<NamespaceId> {
        let Resolved::Found(found, scope) = self.resolve_name(name, Wanted::Scope)? else { return Err(Failed) };
        match self.only_entity(&found, scope, &name.last)? {
            Entity::Namespace(namespace) => Ok(namespace),
            _ => bail!(
                self,
                name.last.loc,
                "not-a-namespace",
                "`{}` is not a namespace",
                name_text(decl_name(&name.last.id))
            ),
        }
    }

    /// The built-in templates, which are declared first.
    pub(crate) const VECTOR: TemplateId = TemplateId(0);
    pub(crate) const PARAMETER_OBJECT: TemplateId = TemplateId(1);

    /// Declares what every unit has without saying so.
    pub(crate) fn declare_implicit_names(&mut self) {
        let (global, loc) = (Owner::Namespace(NamespaceId(0)), Loc::default());
        for (name, kind, count) in
            [("__builtin_vector", TemplateOf::Class, 3), ("__builtin_parameter_object", TemplateOf::Variable, 1)]
        {
            let param = ast::TemplateParamKind::Type { constraint: None };
            let param = ast::TemplateParam { name: None, kind: param, is_pack: false, default: None, loc };
            let header = P::new(ast::TemplateHeader { params: vec![param; count], requires: None });
            let template = self.new_template(ident(name), kind, &header, TemplateBody::None, loc);
            self.bind(ident(name), Entity::Template(template), Access::Public);
        }
        let void_pointer = self.pointer_to(Type::VOID);
        let tag = self.new_class(Some(Symbol::intern("__va_list_tag")), global, ClassKey::Struct, loc);
        for (name, ty) in [
            ("gp_offset", Type::UNSIGNED),
            ("fp_offset", Type::UNSIGNED),
            ("overflow_arg_area", void_pointer),
            ("reg_save_area", void_pointer),
        ] {
            self.push_field(tag, Some(Symbol::intern(name)), ty, loc);
        }
        self[tag].state.progress = Lazy::Done(());
        let va_list = self.array_of(self.class_type(tag), Some(1));
        let typedefs = [
            ("__builtin_va_list", va_list),
            ("__int128_t", Type::builtin(Builtin::Int128)),
            ("__uint128_t", Type::builtin(Builtin::UnsignedInt128)),
        ];
        for (name, ty) in typedefs {
            self.bind(ident(name), Entity::Typedef(ty), Access::Public);
        }
        let allocation = [
            (Operator::New, void_pointer, vec![Type::SIZE]),
            (Operator::NewArray, void_pointer, vec![Type::SIZE]),
            (Operator::Delete, Type::VOID, vec![void_pointer]),
            (Operator::DeleteArray, Type::VOID, vec![void_pointer]),
        ];
        let sized = [Operator::Delete, Operator::DeleteArray]
            .map(|operator| (operator, Type::VOID, vec![void_pointer, Type::SIZE]));
        let sized = (self.standard() >= Standard::Cxx14).then_some(sized);
        for (operator, result, params) in allocation.into_iter().chain(sized.into_iter().flatten()) {
            let name = DeclName::Operator(operator);
            let function =
                self.synthesize_function(name, global, Signature::plain(result, &params), FunctionFlags::SYSTEM, loc);
            self[function].attrs.flags = AttrFlags::HOST | AttrFlags::DEVICE;
            self.bind(name, Entity::Function(function), Access::Public);
        }
    }
}

impl Signature {
    pub(crate) fn plain(result: Type, params: &[Type]) -> Signature {
        Signature {
            result,
            params: params.into(),
            is_variadic: false,
            cv: Cv::empty(),
            ref_qualifier: RefQualifier::None,
            noexcept: Noexcept::No,
        }
    }
}
