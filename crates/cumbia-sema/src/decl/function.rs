//! Function declarations: their signatures, redeclarations, specializations, definitions and exception specifications.

use cumbia_source::Diagnostic;

use super::TagUse;
use crate::display::name_text;
use crate::lookup::Wanted;
use crate::names::decl_name;
use crate::prelude::*;
use crate::scope::ScopeKind;

impl Checker {
    pub(super) fn declare_function(
        &mut self,
        mut syntax: Syntax,
        is_specialization: bool,
        access: Access,
    ) -> Checked<()> {
        let Some(name) = syntax.declarator().name.clone() else {
            bail!(self, syntax.loc(), "syntax", "this function has no name")
        };
        syntax.env = self.frozen_env();
        let is_in_class = matches!(self.scopes.get(self.declaring_scope()).kind, ScopeKind::Class(_));
        if is_specialization {
            let (function, new) = self.specialized_function(&syntax)?;
            if !self[function].is(FunctionFlags::EXPLICIT_SPECIALIZATION) {
                let old = &mut self[function];
                old.flags = (old.flags - FunctionFlags::INLINE - FunctionFlags::DELETED)
                    | FunctionFlags::EXPLICIT_SPECIALIZATION;
                old.state.definition = None;
                old.loc = new.loc;
            }
            return self.redeclare_function(function, new);
        }
        if let (true, Owner::Class(class)) = (is_in_class, self.owner()) {
            return self.declare_member_function(class, syntax, access);
        }
        if name.is_qualified() {
            return self.declare_qualified_function(&name, syntax);
        }
        if matches!(syntax.specs().ty, ast::TypeSpec::None)
            && syntax.function().is_some_and(|function| function.trailing_return.is_some())
        {
            return self.declare_guide(syntax);
        }
        let entity = self.declare_in_namespace(&syntax)?;
        self.bind(decl_name(&name.last.id), entity, access);
        Ok(())
    }

    /// Finds or adds the function of the enclosing namespace that `syntax` declares, without making it visible.
    pub(crate) fn declare_in_namespace(&mut self, syntax: &Syntax) -> Checked<Entity> {
        self.note_namespace_declaration(syntax.loc());
        let namespace = self.enclosing_namespace(self.owner());
        let mut new = self.function_from(syntax, Owner::Namespace(namespace), Access::Public)?;
        self.check_configurator(&new);
        new.state.is_templated_friend = new.state.definition.is_some() && self.is_templated(self.owner());
        let c_name = match new.name {
            DeclName::Ident(name) if new.is(FunctionFlags::C_LINKAGE) => Some(name),
            _ => None,
        };
        let mut earlier = self.declared_in_namespace(namespace, new.name);
        if earlier
            .iter()
            .any(|entity| matches!(entity, Entity::Variable(_) | Entity::Typedef(_) | Entity::Enumerator(_)))
        {
            bail!(self, new.loc, "redefinition", "`{}` is already declared as something else", name_text(new.name));
        }
        earlier.extend(c_name.and_then(|name| self.c_names.get(&name)).into_iter().flatten().copied());
        for &entity in &earlier {
            if let Some(function) = self.function_or_pattern(entity)
                && self.is_same_function(function, &new)
                && !self.overloads_by_side(function, &new)
            {
                self.redeclare_function(function, new)?;
                return Ok(entity);
            }
        }
        self.check_side_overloads(&earlier, &new)?;
        let name = new.name;
        let entity = self.add_function_entity(new);
        if self.owner() != Owner::Namespace(namespace) {
            self.bind_hidden(namespace, name, entity);
        }
        if let Some(name) = c_name {
            self.c_names.entry(name).or_default().push(entity);
        }
        Ok(entity)
    }

    fn declare_qualified_function(&mut self, name: &ast::Name, syntax: Syntax) -> Checked<()> {
        let new = self.function_from(&syntax, self.owner(), Access::Public)?;
        let mut earlier = self.redeclarable(name, new.name);
        // A member may be declared once for each side.
        let target = cumbia_rules::function_target(new.attrs.flags, false);
        earlier
            .sort_by_key(|&entity| self.function_or_pattern(entity).map(|f| self.declared_target(f)) != Some(target));
        for entity in earlier {
            if let Some(function) = self.function_or_pattern(entity)
                && self.is_same_function(function, &new)
            {
                let is_specialized = self[function].is(FunctionFlags::EXPLICIT_SPECIALIZATION);
                return if is_specialized && self.is_in_template() {
                    Ok(())
                } else {
                    self.redeclare_function(function, new)
                };
            }
        }
        let place = self.owner_prefix(self.owner());
        bail!(self, new.loc, "no-declaration", "no declaration of `{place}{}` has this signature", name_text(new.name))
    }

    /// The functions that a qualified declarator, specialization or instantiation can refer to, from its entered scope.
    fn redeclarable(&mut self, written: &ast::Name, name: DeclName) -> Vec<Entity> {
        let found = match self.owner() {
            Owner::Class(class) => self.own_members(class, name, Wanted::Anything, u32::MAX),
            Owner::Namespace(namespace) if written.is_qualified() => {
                self.lookup_in_namespace(namespace, name, Wanted::Anything)
            }
            _ => self.lookup(name, Wanted::Anything),
        };
        found.iter().map(|binding| binding.entity).collect()
    }

    /// The function that an explicit specialization or instantiation names, and what its declaration says.
    pub(crate) fn specialized_function(&mut self, syntax: &Syntax) -> Checked<(FunctionId, Function)> {
        let name = syntax.declarator().name.as_ref().ok_or(Failed)?;
        let is_entered = matches!(self.scope().kind, ScopeKind::EnteredClass(_));
        let env = if is_entered { self.env } else { self.qualified_env(name)? };
        self.with_env(env, |checker| {
            let new = checker.function_from(&Syntax { env, ..syntax.clone() }, checker.owner(), Access::Public)?;
            let explicit = name.last.args.as_ref().map(|args| checker.written_args(args)).transpose()?;
            let wanted = checker[new.signature].clone();
            let mut matches = Vec::new();
            for entity in checker.redeclarable(name, new.name) {
                let function = match entity {
                    Entity::Function(function)
                        if explicit.is_none() && checker.is_templated(Owner::Function(function)) =>
                    {
                        Some(function)
                    }
                    Entity::Function(function) => {
                        Some(function).filter(|&function| checker[function].is(FunctionFlags::EXPLICIT_SPECIALIZATION))
                    }
                    Entity::Template(template) => {
                        checker.deduce_from_signature(template, explicit.as_deref(), Some(&wanted), new.loc)
                    }
                    _ => None,
                };
                matches.extend(function.filter(|&function| {
                    same_parameters(checker.signature(function), &wanted)
                        && checker[function].declared_result == new.declared_result
                }));
            }
            checker.retain_same_side(&mut matches, &new);
            match checker.most_specialized(&matches) {
                Some(function) => Ok((function, new)),
                None => bail!(
                    checker,
                    new.loc,
                    "no-declaration",
                    "this matches {} template named `{}`",
                    if matches.is_empty() { "no" } else { "more than one" },
                    name_text(new.name)
                ),
            }
        })
    }

    /// What one declaration says about a function.
    pub(crate) fn function_from(&mut self, syntax: &Syntax, owner: Owner, access: Access) -> Checked<Function> {
        let env = match &syntax.header {
            Some(header) => self.dependent_env(syntax.env, header),
            None => syntax.env,
        };
        self.with_env(env, |checker| {
            let name = checker.function_decl_name(syntax, owner);
            let mut flags = checker.function_flags(syntax, name, owner)?;
            let class = if let Owner::Class(class) = owner { Some(class) } else { None };
            let (signature, required_params) =
                checker.declared_signature(syntax, name, class.filter(|_| flags.contains(FunctionFlags::HAS_THIS)))?;
            let is_first = !matches!(checker.scopes.get(checker.declaring_scope()).kind, ScopeKind::EnteredClass(_));
            let definition = match syntax.init_declarator().init {
                ast::Initializer::Body(_) => Some(Definition::Written(syntax.clone())),
                ast::Initializer::Default => {
                    flags.set(
                        FunctionFlags::DEFAULTED | FunctionFlags::CONSTEXPR | FunctionFlags::INLINE,
                        is_first || flags.contains(FunctionFlags::INLINE),
                    );
                    flags.set(FunctionFlags::DEFAULTED, is_first);
                    Some(Definition::Defaulted)
                }
                _ => None,
            };
            let mut function = Function {
                name,
                owner,
                loc: syntax.loc(),
                declared_result: signature.result,
                signature: checker.intern_signature(signature),
                flags,
                attrs: checker.syntax_attributes(syntax)?,
                access,
                instance: None,
                inherited: None,
                state: FunctionState {
                    declarations: smallvec![syntax.clone()],
                    definition,
                    required_params,
                    ..FunctionState::default()
                },
            };
            checker.check_cuda_function(syntax, &mut function);
            checker.validate_function(&function, syntax).map(|()| function)
        })
    }

    pub(crate) fn function_decl_name(&self, syntax: &Syntax, owner: Owner) -> DeclName {
        let name = syntax.declarator().name.as_ref().map_or(DeclName::Constructor, |name| decl_name(&name.last.id));
        match (name, &syntax.specs().ty, owner) {
            (DeclName::Ident(_), ast::TypeSpec::None, Owner::Class(_)) => DeclName::Constructor,
            _ => name,
        }
    }

    fn declared_signature(
        &mut self,
        syntax: &Syntax,
        name: DeclName,
        class: Option<ClassId>,
    ) -> Checked<(Signature, usize)> {
        let (declarator, loc) = (syntax.declarator(), syntax.loc());
        let Some(function) = syntax.function() else {
            let ty = self.declared_type(syntax)?;
            let signature = Signature { noexcept: Noexcept::No, ..self.as_function(ty).ok_or(Failed)?.clone() };
            let count = signature.params.len();
            return Ok((signature, count));
        };
        let result = match (declarator.name.as_ref().map(|name| &name.last.id), &syntax.specs().ty) {
            (Some(ast::Id::Conversion(ty)), _) => self.type_expr(ty)?,
            (_, ast::TypeSpec::None) if !matches!(name, DeclName::Operator(_)) => Type::VOID,
            _ => {
                let outer = std::mem::replace(&mut self.env.is_before_declarator, true);
                let base = self.specs_type(syntax.specs(), TagUse::Mention);
                self.env.is_before_declarator = outer;
                base?
            }
        };
        let result = self.apply_ops(result, &declarator.ops[..declarator.ops.len() - 1], loc)?;
        self.function_signature(result, function, class, loc)
    }

    fn function_flags(&mut self, syntax: &Syntax, name: DeclName, owner: Owner) -> Checked<FunctionFlags> {
        let (specifiers, declarator) = (syntax.specs().flags, syntax.init_declarator());
        let is_member = matches!(owner, Owner::Class(_));
        let is_allocation = matches!(
            name,
            DeclName::Operator(Operator::New | Operator::NewArray | Operator::Delete | Operator::DeleteArray)
        );
        let is_in_class = matches!(self.scopes.get(self.declaring_scope()).kind, ScopeKind::Class(_));
        let is_constexpr = specifiers.intersects(Specifiers::CONSTEXPR | Specifiers::CONSTEVAL);
        let is_explicit = match &syntax.specs().explicit_condition {
            Some(condition) => !self.scope().is_dependent && self.constant_condition(condition)?,
            None => specifiers.contains(Specifiers::EXPLICIT),
        };
        let is_static = specifiers.contains(Specifiers::STATIC);
        let has_c_linkage =
            !is_member && !is_in_class && !is_static && !self.is_in_template() && matches!(name, DeclName::Ident(_));
        let rules = [
            (FunctionFlags::HAS_THIS, is_member && !is_static && !is_allocation),
            (FunctionFlags::INTERNAL, !is_member && is_static),
            (FunctionFlags::C_LINKAGE, has_c_linkage && self.item().is_some_and(|item| item.c_linkage)),
            (
                FunctionFlags::INLINE,
                is_constexpr
                    || specifiers.contains(Specifiers::INLINE)
                    || (is_in_class && matches!(declarator.init, ast::Initializer::Body(_))),
            ),
            (FunctionFlags::CONSTEXPR, is_constexpr),
            (FunctionFlags::CONSTEVAL, specifiers.contains(Specifiers::CONSTEVAL)),
            (FunctionFlags::VIRTUAL, specifiers.contains(Specifiers::VIRTUAL)),
            (FunctionFlags::PURE, matches!(declarator.init, ast::Initializer::Pure)),
            (FunctionFlags::FINAL, declarator.is_final),
            (FunctionFlags::EXPLICIT, is_explicit),
            (FunctionFlags::DELETED, matches!(declarator.init, ast::Initializer::Delete)),
            (FunctionFlags::SYSTEM, self.in_system_item()),
        ];
        Ok(rules.into_iter().filter(|rule| rule.1).map(|rule| rule.0).collect())
    }

    /// Adds a function, or the template whose pattern it is.
    pub(crate) fn add_function_entity(&mut self, function: Function) -> Entity {
        let Function { name, owner, loc, .. } = function;
        self.validate_defaults(&function.state.declarations[0]);
        let Syntax { header, env, .. } = function.state.declarations[0].clone();
        let function = self.add_function(function);
        let Some(header) = header else {
            self.record_function(function);
            return Entity::Function(function);
        };
        let state = TemplateState::new(header, env, TemplateBody::None);
        let template = self.add_template(Template {
            name,
            owner,
            loc,
            kind: TemplateOf::Function(function),
            attrs: Attrs::default(),
            state,
        });
        self[function].state.template = Some(template);
        Entity::Template(template)
    }

    fn record_function(&mut self, function: FunctionId) {
        let is_local =
            self[function].class().is_some_and(|class| !matches!(self.outermost_owner(class), Owner::Namespace(_)));
        if !is_local && !self.is_in_block() && !self.is_templated(Owner::Function(function)) {
            self.record_decl(Decl::Function(function));
        }
    }

    /// A function that no declaration spells.
    pub(crate) fn synthesize_function(
        &mut self,
        name: DeclName,
        owner: Owner,
        signature: Signature,
        flags: FunctionFlags,
        loc: Loc,
    ) -> FunctionId {
        let function = Function {
            name,
            owner,
            loc,
            declared_result: signature.result,
            state: FunctionState { required_params: signature.params.len(), ..FunctionState::default() },
            signature: self.intern_signature(signature),
            flags,
            attrs: Attrs::default(),
            access: Access::Public,
            instance: None,
            inherited: None,
        };
        self.add_function(function)
    }

    pub(crate) fn is_same_function(&mut self, function: FunctionId, new: &Function) -> bool {
        if !same_parameters(self.signature(function), &self[new.signature]) {
            return false;
        }
        let same_result = self[function].declared_result == new.declared_result;
        let syntax = new.state.declarations[0].clone();
        let Some(earlier) = self[function].state.declarations.first().cloned() else { return syntax.header.is_none() };
        match (&earlier.header, &syntax.header) {
            (None, None) => {
                (same_result || new.name != DeclName::Conversion)
                    && self.template_key(&earlier) == self.template_key(&syntax)
            }
            // Two definitions can differ in what an alias like `void_t` hides.
            (Some(_), Some(_)) if matches!((&self[function].state.definition, &new.state.definition), (Some(Definition::Written(old)), Some(_)) if old.loc() != syntax.loc() && self.is_system(new.loc)) => {
                false
            }
            (Some(_), Some(_)) => same_result && self.template_key(&earlier) == self.template_key(&syntax),
            _ => false,
        }
    }

    /// What, beyond the signature, tells function templates apart: their parameters and constraints.
    pub(crate) fn template_key(&mut self, syntax: &Syntax) -> Vec<(u8, Option<Arg>)> {
        let mut key = Vec::new();
        let env = match &syntax.header {
            Some(header) => self.dependent_env(syntax.env, header),
            None if syntax.init_declarator().requires.is_some() => syntax.env,
            None => return key,
        };
        self.with_env(env, |checker| {
            for param in syntax.header.iter().flat_map(|header| &header.params) {
                let (kind, detail) = match &param.kind {
                    ast::TemplateParamKind::Type { constraint } => {
                        let concept = constraint.as_ref().map(|name| TermOp::Name {
                            name: decl_name(&name.last.id),
                            has_qualifier: false,
                            has_args: false,
                        });
                        (0, concept.map(|concept| Arg::Term(checker.intern_term(concept, &[]))))
                    }
                    ast::TemplateParamKind::Value(ty) => {
                        (2, checker.quietly(|checker| checker.type_expr(ty)).map(Arg::Type))
                    }
                    ast::TemplateParamKind::Template(_) => (4, None),
                };
                key.push((kind + u8::from(param.is_pack), detail));
            }
            for clause in
                syntax.header.iter().flat_map(|header| &header.requires).chain(&syntax.init_declarator().requires)
            {
                key.push((6, checker.quietly(|checker| checker.term(clause))));
            }
        });
        key
    }

    fn redeclare_function(&mut self, function: FunctionId, mut new: Function) -> Checked<()> {
        let old_result = self[function].declared_result;
        if old_result != new.declared_result && self[function].instance.is_none() {
            let message =
                format!("`{}` was declared to return `{}`", self.function_name(function), self.type_name(old_result));
            return Err(self
                .emit(Diagnostic::error("redefinition", message, new.loc).label(self[function].loc, "declared here")));
        }
        if let (Some(old), Some(_)) = (&self[function].state.definition, &new.state.definition) {
            if self[function].loc == new.loc {
                return Ok(());
            }
            if !(matches!(old, Definition::Written(_)) && self[function].attrs.has(AttrFlags::GNU_INLINE)) {
                let diagnostic = Diagnostic::error(
                    "redefinition",
                    format!("`{}` is defined twice", self.function_name(function)),
                    new.loc,
                );
                return Err(self.emit(diagnostic.label(self[function].loc, "first defined here")));
            }
            self[function].attrs.flags -= AttrFlags::GNU_INLINE;
        }
        self.check_redeclared_attrs(Decl::Function(function), &new.attrs, new.loc);
        let syntax = new.state.declarations.remove(0);
        self.validate_redeclaration(function, &syntax)?;
        if let (Some(template), Some(header)) = (self[function].state.template, &syntax.header) {
            self.add_default_template_args(template, header, syntax.env);
        }
        let old = &mut self[function];
        old.flags |= new.flags & (FunctionFlags::INLINE | FunctionFlags::CONSTEXPR | FunctionFlags::DELETED);
        old.attrs.merge(&new.attrs);
        if new.state.definition.is_some() {
            old.state.definition = new.state.definition;
            old.state.is_templated_friend |= new.state.is_templated_friend;
            old.loc = new.loc;
        }
        if old.state.declarations.is_empty()
            || syntax.function().is_some_and(|function| function.params.iter().any(|param| param.default.is_some()))
        {
            old.state.required_params = old.state.required_params.min(new.state.required_params);
            old.state.declarations.push(syntax);
        }
        self.record_function(function);
        Ok(())
    }

    pub(crate) fn load_function_redeclarations(&mut self, function: FunctionId) {
        if self[function].state.has_loaded_redeclarations || self[function].is(FunctionFlags::IMPLICIT) {
            return;
        }
        self[function].state.has_loaded_redeclarations = self.items.horizon == u32::MAX;
        self.load_related(self[function].owner, self[function].name);
        self.load_friend_definitions(function);
        let Some(instance) =
            self[function].instance.filter(|_| !self[function].is(FunctionFlags::EXPLICIT_SPECIALIZATION))
        else {
            return;
        };
        let Some(pattern) = self.function_or_pattern(Entity::Template(instance.template)) else { return };
        let (attrs, flags) =
            (self[pattern].attrs.clone(), self[pattern].flags & (FunctionFlags::INLINE | FunctionFlags::CONSTEXPR));
        self[function].attrs.merge(&attrs);
        self[function].flags |= flags;
        if let (None, Some(Definition::Written(syntax))) =
            (&self[function].state.definition, self[pattern].state.definition.clone())
            && let Some(header) = &syntax.header
        {
            let env = self.template_env(syntax.env, header, instance.args);
            let syntax = Syntax { header: None, env, ..syntax };
            if let Ok(attrs) = self.with_env(env, |checker| checker.syntax_attributes(&syntax)) {
                self[function].attrs.merge(&attrs);
            }
            self[function].loc = syntax.loc();
            self[function].state.definition = Some(Definition::Written(syntax));
        }
    }

    /// A function that is declared in one place may be defined as a friend in a class that its signature mentions.
    fn load_friend_definitions(&mut self, function: FunctionId) {
        let declared = self[function]
            .instance
            .and_then(|instance| self.function_or_pattern(Entity::Template(instance.template)))
            .unwrap_or(function);
        if self[function].class().is_some()
            || self[function].is(FunctionFlags::C_LINKAGE)
            || self[declared].state.definition.is_some()
        {
            return;
        }
        let Signature { result, params, .. } = self.signature(function).clone();
        for ty in params.iter().chain([&result]) {
            let Some(class) = self.as_class(self.non_reference(*ty)) else { continue };
            // Only what calling the function completes anyway may be instantiated.
            if self[class].instance.is_none() || !self.is_reference(*ty) {
                self.is_complete(self.class_type(class));
            }
            for (name, friend) in self[class].state.friend_functions.clone() {
                if name == self[function].name {
                    self.resolve_pending(friend);
                }
            }
        }
        // An inline function must have a definition somewhere, so a search of all classes is worth its while.
        if let DeclName::Ident(name) = self[function].name
            && self[declared].is(FunctionFlags::INLINE)
            && self[declared].state.definition.is_none()
        {
            self.load_classes_befriending(name);
        }
    }

    pub(crate) fn definition_of(&mut self, function: FunctionId) -> Option<Definition> {
        // Nothing can replace the definition of a function that is not from a template.
        if self[function].state.definition.is_none() || self.is_templated(Owner::Function(function)) {
            self.load_function_redeclarations(function);
        }
        self[function].state.definition.clone().filter(|_| !self[function].is(FunctionFlags::DELETED))
    }

    /// Checks the default argument of a parameter anew, so that each call has its own temporaries.
    pub(crate) fn default_argument(&mut self, function: FunctionId, index: usize, loc: Loc) -> Checked<Expr> {
        if let Some(base) = self[function].inherited {
            return self.default_argument(base, index, loc);
        }
        let params = self.signature(function).params.clone();
        let written = self[function].state.declarations.iter().find_map(|syntax| {
            let written = &syntax.function()?.params;
            let is_after_pack = written.iter().take(index + 1).any(|param| param.pack.is_some());
            let index = if is_after_pack { (index + written.len()).checked_sub(params.len())? } else { index };
            Some((written.get(index)?.default.clone()?, syntax.env))
        });
        let (default, env) = written.ok_or_else(|| {
            error!(self, loc, "argument-count", "too few arguments for `{}`", self.function_name(function))
        })?;
        let env = Env { is_unevaluated: self.env.is_unevaluated, ..env.complete() };
        self.at_call_site(loc, |checker| {
            checker.with_env(env, |checker| {
                let value = checker.force_expr(&default).and_then(|default| checker.expr(default))?;
                checker.convert(value, params[index])
            })
        })
    }

    pub fn is_noexcept(&mut self, function: FunctionId) -> bool {
        match self[function].state.noexcept {
            Lazy::Done(is_noexcept) => return is_noexcept,
            Lazy::InProgress | Lazy::Failed => return false,
            Lazy::Waiting => self[function].state.noexcept = Lazy::InProgress,
        }
        let syntax = self[function].state.declarations.first().cloned();
        let declarator = syntax.as_ref().and_then(|syntax| Some((syntax.function()?, syntax.env)));
        let is_noexcept = match declarator.map(|(declarator, env)| (&declarator.noexcept, declarator, env)) {
            Some((ast::NoexceptSpec::Always, ..)) => true,
            Some((spec @ ast::NoexceptSpec::When(_), declarator, env)) => {
                let class = self[function].this_class();
                let spec = self.on_demand(Demand::Function(function), self[function].loc, env, |checker| {
                    checker.in_prototype(declarator, class, |checker, _, _| {
                        checker.with_env(checker.env.complete(), |checker| checker.noexcept_spec(spec))
                    })
                });
                matches!(spec, Ok(Noexcept::Yes))
            }
            _ if self[function].name == DeclName::Destructor || self[function].is(FunctionFlags::DEFAULTED) => {
                self.is_implicitly_noexcept(function)
            }
            _ => {
                matches!(self[function].name, DeclName::Operator(Operator::Delete | Operator::DeleteArray))
                    || matches!(self[function].state.definition, Some(Definition::ClosureConversion(_)))
                    || self[function].attrs.has(AttrFlags::NOTHROW)
            }
        };
        self[function].state.noexcept = Lazy::Done(is_noexcept);
        is_noexcept
    }

    pub fn function_type(&mut self, function: FunctionId) -> Type {
        let noexcept = if self.is_noexcept(function) { Noexcept::Yes } else { Noexcept::No };
        self.function_of(Signature { noexcept, ..self.signature(function).clone() })
    }

    pub fn overrides(&self, derived: FunctionId, base: FunctionId) -> bool {
        let (left, right) = (self.signature(derived), self.signature(base));
        self[derived].name == self[base].name
            && same_parameters(left, right)
            && (self[derived].name != DeclName::Conversion || left.result == right.result)
    }
}

fn same_parameters(left: &Signature, right: &Signature) -> bool {
    (&left.params, left.is_variadic, left.cv, left.ref_qualifier)
        == (&right.params, right.is_variadic, right.cv, right.ref_qualifier)
}
