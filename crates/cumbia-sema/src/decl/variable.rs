//! Variables: their declarations, their initializers and structured bindings.

use cumbia_source::Diagnostic;

use super::TagUse;
use crate::body::Numbered;
use crate::init::InitKind;
use crate::lookup::Wanted;
use crate::names::decl_name;
use crate::prelude::*;
use crate::type_expr::declared_identifier;

impl Checker {
    pub(super) fn declare_variable_template(&mut self, syntax: Syntax, access: Access) -> Checked<()> {
        let (Some(name), Some(header)) = (&syntax.declarator().name, &syntax.header) else { return Err(Failed) };
        let is_redeclared_member =
            name.is_qualified() && matches!(syntax.init_declarator().init, ast::Initializer::None);
        let body = if is_redeclared_member { TemplateBody::None } else { TemplateBody::Variable(syntax.clone()) };
        self.declare_template(name, TemplateOf::Variable, header, body, access).map(drop)
    }

    pub(super) fn declare_variable(
        &mut self,
        syntax: Syntax,
        ty: Type,
        is_specialization: bool,
        access: Access,
    ) -> Checked<()> {
        if !syntax.declarator().bindings.is_empty() {
            return self.declare_bindings(&syntax, ty, None);
        }
        let Some(name) = syntax.declarator().name.clone() else {
            bail!(self, syntax.loc(), "syntax", "this declaration declares nothing")
        };
        let (key, loc) = (decl_name(&name.last.id), name.last.loc);
        if let Some(written) = &name.last.args {
            let template = self.specialized_template(&name, TemplateOf::Variable)?;
            let args = self.template_args(template, written, loc)?;
            let variable = self.variable_instance(Instance { template, args }, syntax)?;
            self[variable].flags |= VariableFlags::EXPLICIT_SPECIALIZATION;
            self.record_decl(Decl::Variable(variable));
            return Ok(());
        }
        let is_extern = syntax.specs().flags.contains(Specifiers::EXTERN);
        if self.is_in_block() && !is_extern {
            return self.declare_local(&syntax, ty, None).map(drop);
        }
        let owner =
            if self.is_in_block() { Owner::Namespace(self.enclosing_namespace(self.owner())) } else { self.owner() };
        let mut new = self.variable_from(&syntax, ty, owner)?;
        // Every `extern __shared__` array is the launch's dynamic memory, whatever its name and type.
        let is_dynamic_shared = is_extern && new.attrs.has(AttrFlags::SHARED);
        if !is_dynamic_shared {
            self.note_namespace_declaration(loc);
        }
        let mut earlier = match owner {
            Owner::Namespace(namespace) if name.is_qualified() => self
                .lookup_in_namespace(namespace, key, Wanted::Anything)
                .iter()
                .map(|binding| binding.entity)
                .collect(),
            Owner::Namespace(_) if is_dynamic_shared && self.is_in_block() => SmallVec::new(),
            Owner::Namespace(namespace) => self.declared_in_namespace(namespace, key),
            _ => self.declared_here(key),
        };
        earlier.retain(|entity| !matches!(entity, Entity::Tag(_)));
        let c_name = new.name.filter(|_| new.is(VariableFlags::C_LINKAGE));
        earlier.extend(c_name.and_then(|name| self.c_names.get(&name)).into_iter().flatten().copied());
        let variable = match earlier.first() {
            Some(&Entity::Variable(variable)) => {
                new.flags.set(VariableFlags::EXPLICIT_SPECIALIZATION, is_specialization);
                self.merge_variable(variable, new)?;
                variable
            }
            Some(Entity::Error) => return Err(Failed),
            Some(_) => bail!(
                self,
                loc,
                "redefinition",
                "`{}` is already declared as something else",
                new.name.unwrap_or_default()
            ),
            None if name.is_qualified() && !matches!(self.scope().kind, crate::scope::ScopeKind::Class(_)) => {
                let scope = self.qualifier_scope(&name, None)?;
                return Err(self.not_found(key, scope, loc));
            }
            None => {
                let variable = self.add_variable(new);
                if let Some(name) = c_name {
                    self.c_names.entry(name).or_default().push(Entity::Variable(variable));
                }
                if let (Owner::Namespace(namespace), true) = (owner, self.is_in_block() && !is_dynamic_shared) {
                    self.bind_hidden(namespace, key, Entity::Variable(variable));
                }
                variable
            }
        };
        if !name.is_qualified() {
            self.bind(key, Entity::Variable(variable), access);
        }
        // Variables are initialized in the order of their definitions.
        let is_defined = self[variable].is(VariableFlags::DEFINED);
        if is_defined && !self.is_in_block() && !self.is_templated(Owner::Variable(variable)) {
            self.record_decl(Decl::Variable(variable));
        }
        Ok(())
    }

    pub(crate) fn variable_from(&mut self, syntax: &Syntax, ty: Type, owner: Owner) -> Checked<Variable> {
        let (specifiers, loc) = (syntax.specs().flags, syntax.loc());
        if ty.is_void() {
            bail!(self, loc, "invalid-type", "a variable cannot be `void`");
        }
        let attrs = self.syntax_attributes(syntax)?;
        let item = self.item().filter(|_| matches!(owner, Owner::Namespace(_)));
        let has_initializer = !matches!(syntax.init_declarator().init, ast::Initializer::None);
        let is_extern =
            specifiers.contains(Specifiers::EXTERN) || item.is_some_and(|item| item.in_linkage_spec_without_braces);
        let is_in_class = matches!(self.scopes.get(self.declaring_scope()).kind, crate::scope::ScopeKind::Class(_));
        let is_inline =
            specifiers.contains(Specifiers::INLINE) || (is_in_class && specifiers.contains(Specifiers::CONSTEXPR));
        if is_in_class && has_initializer && !is_inline && !ty.is_const() && syntax.header.is_none() {
            bail!(
                self,
                loc,
                "invalid-member",
                "a static member must be `inline` or `const` to be initialized in its class"
            );
        }
        let is_const = ty.cv() == Cv::CONST && !is_extern && !is_inline && !self.is_opencl_text(loc);
        let mut flags = VariableFlags::empty();
        flags.set(VariableFlags::INTERNAL, item.is_some() && (specifiers.contains(Specifiers::STATIC) || is_const));
        flags.set(
            VariableFlags::C_LINKAGE,
            item.is_some_and(|item| item.c_linkage) && !flags.contains(VariableFlags::INTERNAL),
        );
        flags.set(VariableFlags::INLINE, is_inline);
        flags.set(VariableFlags::CONSTEXPR, specifiers.contains(Specifiers::CONSTEXPR));
        flags.set(VariableFlags::DEFINED, if is_in_class { is_inline } else { has_initializer || !is_extern });
        flags.set(VariableFlags::RESTRICT, is_restrict(syntax.specs(), syntax.declarator()));
        let storage = match owner {
            _ if specifiers.contains(Specifiers::THREAD_LOCAL) => Storage::Thread,
            Owner::Function(_) if !specifiers.contains(Specifiers::STATIC) && !attrs.has(AttrFlags::SHARED) => {
                Storage::Automatic
            }
            _ => Storage::Static,
        };
        let kept = Syntax { env: Env { limit: u32::MAX, ..self.env }, ..syntax.clone() };
        let state = VariableState {
            syntax: (!matches!(owner, Owner::Function(_))).then_some(kept),
            ..VariableState::default()
        };
        let name = declared_identifier(syntax.declarator());
        let mut variable =
            Variable { name, owner, loc, ty, storage, flags, attrs, instance: None, discriminator: 0, state };
        self.check_cuda_variable(syntax, &mut variable);
        if specifiers.contains(Specifiers::REGISTER) {
            self.check_register_variable(&variable)?;
        } else if storage == Storage::Automatic {
            variable.attrs.asm_label = None;
        }
        Ok(variable)
    }

    fn merge_variable(&mut self, variable: VariableId, new: Variable) -> Checked<()> {
        let (old_type, name) = (self[variable].ty, new.name.unwrap_or_default());
        let completes_array =
            self.element_type(old_type).is_some() && self.element_type(old_type) == self.element_type(new.ty);
        if old_type != new.ty
            && !completes_array
            && self.placeholder_in(old_type).or(self.placeholder_in(new.ty)).is_none()
        {
            bail!(self, new.loc, "redefinition", "`{name}` was declared with type `{}`", self.type_name(old_type));
        }
        let is_specialized = self[variable].is(VariableFlags::EXPLICIT_SPECIALIZATION);
        let is_definition = new.is(VariableFlags::DEFINED);
        if (is_specialized && !new.is(VariableFlags::EXPLICIT_SPECIALIZATION)) || self[variable].loc == new.loc {
            return Ok(());
        }
        let may_repeat = self[variable].is(VariableFlags::INLINE) || new.is(VariableFlags::EXPLICIT_SPECIALIZATION);
        if is_definition && self[variable].is(VariableFlags::DEFINED) && !may_repeat {
            let diagnostic = Diagnostic::error("redefinition", format!("`{name}` is defined twice"), new.loc);
            return Err(self.emit(diagnostic.label(self[variable].loc, "first defined here")));
        }
        if matches!(self[old_type], TypeKind::Array(_, None)) && self.placeholder_in(new.ty).is_none() {
            self[variable].ty = new.ty;
        }
        let has_initializer = |syntax: &Option<Syntax>| {
            syntax.as_ref().is_some_and(|syntax| !matches!(syntax.init_declarator().init, ast::Initializer::None))
        };
        let mut flags = new.flags - VariableFlags::INTERNAL - VariableFlags::C_LINKAGE;
        // `template<> int X<int>::n;` only declares.
        if new.is(VariableFlags::EXPLICIT_SPECIALIZATION) && !has_initializer(&new.state.syntax) {
            flags -= VariableFlags::DEFINED;
        }
        self.check_redeclared_attrs(Decl::Variable(variable), &new.attrs, new.loc);
        let old = &mut self[variable];
        old.flags |= flags;
        old.attrs.merge(&new.attrs);
        if is_definition {
            old.loc = new.loc;
        }
        if has_initializer(&new.state.syntax) || (is_definition && !has_initializer(&old.state.syntax)) {
            old.state.syntax = new.state.syntax;
            old.state.initializer = Lazy::Waiting;
        }
        Ok(())
    }

    /// Declares a variable in a block and checks its initializer, which is `value` if that is given.
    pub(crate) fn declare_local(&mut self, syntax: &Syntax, ty: Type, value: Option<Expr>) -> Checked<VariableId> {
        let owner = self.owner();
        let mut variable = self.variable_from(syntax, ty, owner)?;
        let name = variable.name;
        if let Some(name) = name {
            if self
                .declared_here(DeclName::Ident(name))
                .iter()
                .any(|entity| !matches!(entity, Entity::Tag(_) | Entity::Error))
            {
                bail!(self, syntax.loc(), "redefinition", "`{name}` is already declared in this scope");
            }
            if variable.storage != Storage::Automatic {
                variable.discriminator = self.next_discriminator(owner, Numbered::Variable(name));
            }
        }
        variable.state.initializer = Lazy::InProgress;
        let variable = self.add_variable(variable);
        if let Some(name) = name {
            self.bind(DeclName::Ident(name), Entity::Variable(variable), Access::Public);
        }
        let initializer = match value {
            Some(value) => self.initialize_variable(variable, InitKind::Copy, vec![value]),
            None if self[variable].is(VariableFlags::CONSTEXPR) => {
                self.as_constant(|checker| checker.check_initializer(variable, &syntax.init_declarator().init))
            }
            None => self.check_initializer(variable, &syntax.init_declarator().init),
        };
        self.finish_initializer(variable, initializer)?;
        self.check_auto_constraint(syntax.specs(), ty, self[variable].ty)?;
        self.attach_cleanup(variable, syntax)?;
        self.bodies.declared.push(variable);
        Ok(variable)
    }

    /// An automatic variable that the checker introduces, with an initializer that has its type already.
    pub(crate) fn new_local(&mut self, name: Option<Symbol>, ty: Type, value: Option<Expr>, loc: Loc) -> VariableId {
        let initializer = Lazy::Done(value.map(|value| Arc::new(self.extend_temporaries(value))));
        self.add_variable(Variable {
            name,
            owner: self.owner(),
            loc,
            ty,
            storage: Storage::Automatic,
            flags: VariableFlags::DEFINED,
            attrs: Attrs::default(),
            instance: None,
            discriminator: 0,
            state: VariableState { initializer, ..VariableState::default() },
        })
    }

    /// Declares `auto&& name = value`, or with another `declared` type, where the program cannot name it.
    pub(crate) fn declare_hidden(&mut self, declared: Type, value: Expr) -> Checked<VariableId> {
        let variable = self.new_local(None, declared, None, value.loc);
        let initializer = self.initialize_variable(variable, InitKind::Copy, vec![value]);
        self.finish_initializer(variable, initializer)?;
        self.bodies.declared.push(variable);
        Ok(variable)
    }

    /// Gives a hidden variable the storage that its declaration asks for, and a name for its symbol if it needs one.
    pub(super) fn place_hidden(&mut self, variable: VariableId, specifiers: Specifiers, name: &str) {
        let is_local = self.is_in_block();
        if is_local && !specifiers.intersects(Specifiers::STATIC | Specifiers::THREAD_LOCAL) {
            return;
        }
        let name = Symbol::intern(name);
        self[variable].name = Some(name);
        self[variable].storage =
            if specifiers.contains(Specifiers::THREAD_LOCAL) { Storage::Thread } else { Storage::Static };
        self[variable].state.mentions = 1;
        self.bind(DeclName::Ident(name), Entity::Variable(variable), Access::Public);
        if is_local {
            self[variable].discriminator = self.next_discriminator(self.owner(), Numbered::Variable(name));
        } else {
            self.bodies.declared.pop();
            self[variable].flags |= VariableFlags::INTERNAL;
            self.record_decl(Decl::Variable(variable));
        }
    }

    pub fn variable_initializer(&mut self, variable: VariableId) -> Option<Arc<Expr>> {
        match &self[variable].state.initializer {
            Lazy::Done(initializer) => return initializer.clone(),
            Lazy::InProgress => return None,
            Lazy::Failed => {
                self.replay(&self[variable].state.diagnostics.clone());
                return None;
            }
            Lazy::Waiting => {}
        }
        let has_initializer = |syntax: &Syntax| !matches!(syntax.init_declarator().init, ast::Initializer::None);
        if !self[variable].state.syntax.as_ref().is_some_and(has_initializer) {
            self.load_variable_redeclarations(variable);
        }
        let syntax = self[variable]
            .state
            .syntax
            .clone()
            .filter(|syntax| has_initializer(syntax) || self[variable].is(VariableFlags::DEFINED))?;
        self[variable].state.initializer = Lazy::InProgress;
        let mut env = self.child_env(syntax.env.complete(), crate::scope::ScopeKind::Empty);
        env.pack = crate::scope::PackIndex::None;
        self.scope_mut(env.scope).owner = Owner::Variable(variable);
        let (_, diagnostics) = self.collecting(|checker| {
            let checked = checker.on_demand(Demand::Variable(variable), syntax.loc(), env, |checker| {
                let initializer = checker.check_initializer(variable, &syntax.init_declarator().init);
                checker.finish_initializer(variable, initializer)
            });
            if checked.is_err() || checker.has_reported_errors() {
                checker[variable].state.initializer = Lazy::Failed;
            }
        });
        self[variable].state.diagnostics = diagnostics;
        self.variable_initializer(variable)
    }

    pub(crate) fn load_variable_redeclarations(&mut self, variable: VariableId) {
        if let Variable { name: Some(name), owner, .. } = self[variable]
            && !self[variable].state.has_loaded_redeclarations
        {
            self[variable].state.has_loaded_redeclarations = self.items.horizon == u32::MAX;
            self.load_related(owner, DeclName::Ident(name));
        }
    }

    fn check_initializer(&mut self, variable: VariableId, init: &ast::Initializer) -> Checked<Option<Expr>> {
        let (kind, args) = self.initializer_args(init)?;
        if let (Type::DECLTYPE_AUTO, ast::Initializer::Copy(written), [value]) =
            (self[variable].ty.unqualified(), init, &args[..])
        {
            self[variable].ty = self.decltype_of(written, value);
        }
        self.initialize_variable(variable, kind, args)
    }

    fn initialize_variable(&mut self, variable: VariableId, kind: InitKind, args: Vec<Expr>) -> Checked<Option<Expr>> {
        let Variable { ty: declared, loc, .. } = self[variable];
        let mut ty = self.deduce_placeholder(declared, &args, kind, loc)?;
        self[variable].ty = ty;
        if self[variable].attrs.has(AttrFlags::SHARED) {
            self.require_complete(ty, loc)?;
            if !args.is_empty() {
                bail!(self, loc, "shared-initializer", "a `__shared__` variable cannot have an initializer");
            }
            self.check_shared_construction(variable);
            return Ok(None);
        }
        if kind == InitKind::Default
            && ty.is_const()
            && self.is_scalar(self.innermost_element(ty))
            && !self[variable].attrs.has(AttrFlags::DEVICE_MEMORY)
        {
            bail!(self, loc, "uninitialized", "a `const` variable needs an initializer");
        }
        let value = self.initialize(ty, kind, args, loc)?;
        if matches!(self[ty], TypeKind::Array(_, None)) {
            ty = value.ty.unqualified().with_cv(ty.cv());
            self[variable].ty = ty;
        }
        self.require_object(ty, loc)?;
        self.check_device_lifetime(variable);
        Ok(Some(self.extend_temporaries(value)))
    }

    fn finish_initializer(&mut self, variable: VariableId, initializer: Checked<Option<Expr>>) -> Checked<()> {
        let Ok(initializer) = initializer else {
            self[variable].state.initializer = Lazy::Failed;
            return Err(Failed);
        };
        let initializer = initializer.map(Arc::new);
        self[variable].state.initializer = Lazy::Done(initializer.clone());
        if let Some(value) = initializer
            && self[variable].is(VariableFlags::CONSTEXPR)
            && self.constant_initializer(variable).is_none()
            && let Some(failure) = self.why_not_constant(variable)
        {
            self[variable].state.initializer = Lazy::Failed;
            return Err(self.not_constant(failure, value.loc));
        }
        Ok(())
    }

    /// The variable of a range-`for` or a handler, initialized by `value`.
    pub(crate) fn declare_initialized(&mut self, written: &P<ast::SimpleDeclaration>, value: Expr) -> Checked<()> {
        let syntax = Syntax { declaration: written.clone(), index: 0, header: None, env: self.env };
        let base = self.specs_type(&written.specs, TagUse::Mention)?;
        let ty = self.declarator_type(base, &syntax)?;
        if syntax.declarator().bindings.is_empty() {
            self.declare_local(&syntax, ty, Some(value)).map(drop)
        } else {
            self.declare_bindings(&syntax, ty, Some(value))
        }
    }
}

pub(crate) fn is_restrict(specs: &ast::DeclSpecs, declarator: &ast::Declarator) -> bool {
    match declarator.ops.last() {
        Some(ast::DeclaratorOp::Pointer(qualifiers)) => qualifiers.contains(Specifiers::RESTRICT),
        Some(_) => false,
        None => specs.flags.contains(Specifiers::RESTRICT),
    }
}
