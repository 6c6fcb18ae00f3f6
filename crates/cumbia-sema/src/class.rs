//! Completes classes: bases, fields, members and friends.
//!
//! A class is completed when something needs it to be. Its member functions are only listed then; each is given a
//! signature when its name is first looked up.

mod comparison;
mod properties;
mod special;

pub(crate) use special::{Defaults, Special};

use crate::body::Numbered;
use crate::decl::TagUse;
use crate::lookup::Wanted;
use crate::names::decl_name;
use crate::prelude::*;
use crate::scope::ScopeKind;
use crate::type_expr::{declared_identifier, with_invented_params};

pub(crate) struct PendingFunction {
    syntax: Syntax,
    class: ClassId,
    access: Access,
    entity: Lazy<Entity>,
}

impl Checker {
    pub(crate) fn new_class(&mut self, name: Option<Symbol>, owner: Owner, key: ClassKey, loc: Loc) -> ClassId {
        let discriminator = match (name, owner) {
            (Some(name), Owner::Function(_)) => self.next_discriminator(owner, Numbered::Type(name)),
            (Some(_), _) => 0,
            (None, _) => self.next_discriminator(owner, Numbered::Unnamed),
        };
        self.new_numbered_class(name, owner, key, discriminator, loc)
    }

    pub(crate) fn new_numbered_class(
        &mut self,
        name: Option<Symbol>,
        owner: Owner,
        key: ClassKey,
        discriminator: u32,
        loc: Loc,
    ) -> ClassId {
        let class = self.add_class(Class {
            name,
            owner,
            loc,
            key,
            attrs: Attrs::default(),
            instance: None,
            discriminator,
            call_operator: None,
            bases: Vec::new(),
            fields: Vec::new(),
            virtual_functions: Vec::new(),
            flags: ClassFlags::empty(),
            pack: None,
            state: ClassState::default(),
        });
        self[class].state.ty = Some(self.intern_type(TypeKind::Class(class)));
        if let Owner::Function(function) = owner {
            self.add_local_class(function, class);
        }
        class
    }

    pub fn is_complete(&mut self, ty: Type) -> bool {
        self.try_complete(ty, None)
    }

    pub(crate) fn try_complete(&mut self, ty: Type, loc: Option<Loc>) -> bool {
        match self[ty] {
            TypeKind::Class(class) => self.complete_class(class, loc.unwrap_or(self[class].loc)).is_ok(),
            TypeKind::Array(element, length) => length.is_some() && self.try_complete(element, loc),
            _ => !ty.is_void(),
        }
    }

    pub(crate) fn require_complete(&mut self, ty: Type, loc: Loc) -> Checked<()> {
        if self.try_complete(ty, Some(loc)) {
            return Ok(());
        }
        match self.as_class(self.innermost_element(ty)).map(|class| &self[class].state.progress) {
            Some(Lazy::Failed) => return Err(Failed),
            Some(Lazy::InProgress) => self.mark_order_dependent(),
            _ => {}
        }
        bail!(self, loc, "incomplete-type", "`{}` is incomplete here", self.type_name(ty))
    }

    /// Fails without a message if the class has no definition yet.
    pub(crate) fn complete_class(&mut self, class: ClassId, loc: Loc) -> Checked<()> {
        self.note_need(class);
        match self[class].state.progress {
            Lazy::InProgress | Lazy::Failed => return Err(Failed),
            Lazy::Done(()) => return self.rely_on(class),
            Lazy::Waiting => {}
        }
        if let Some(vector) = self.as_vector(self.class_type(class)) {
            self.complete_vector(class, vector);
            return Ok(());
        }
        let Some((spec, env)) = self.class_definition(class, loc)? else {
            // Loading its definition may have completed it.
            return if matches!(self[class].state.progress, Lazy::Done(())) {
                self.rely_on(class)
            } else {
                Err(Failed)
            };
        };
        self[class].state.progress = Lazy::InProgress;
        let selection_relies_on = self[class].state.relies_on;
        let outer = std::mem::replace(&mut self.items.relied_on, selection_relies_on);
        let result =
            self.on_demand(Demand::Class(class), loc, env.complete(), |checker| checker.check_class(class, &spec));
        self[class].state.relies_on = std::mem::replace(&mut self.items.relied_on, outer);
        if result.is_err() {
            self[class].state.progress = Lazy::Failed;
        }
        result.and_then(|()| self.rely_on(class))
    }

    /// Bodies are checked after all declarations, so a complete class may be one that their text cannot see yet.
    fn rely_on(&mut self, class: ClassId) -> Checked<()> {
        let ClassState { defined_at, relies_on, is_explicit_specialization, .. } = self[class].state;
        let position = relies_on.max(defined_at.unwrap_or(0));
        self.items.relied_on = self.items.relied_on.max(position);
        if position <= self.items.horizon {
            return Ok(());
        }
        let is_incomplete = defined_at.is_some_and(|position| position > self.items.horizon);
        if !is_incomplete || is_explicit_specialization || self.is_inside_demand() {
            self.mark_order_dependent();
        }
        if is_incomplete { Err(Failed) } else { Ok(()) }
    }

    fn class_definition(&mut self, class: ClassId, loc: Loc) -> Checked<Option<(P<ast::ClassSpec>, Env)>> {
        let Class { name, owner, instance, .. } = self[class];
        match (&self[class].state.definition, instance, name) {
            (None, Some(instance), _) => self.load_specializations(instance.template),
            (None, None, Some(name)) => self.load_related(owner, DeclName::Ident(name)),
            _ => {}
        }
        if let (None, Some(instance), false) =
            (&self[class].state.definition, instance, self[class].state.is_explicit_specialization)
        {
            // Matching the partial specializations may ask about this very class.
            self[class].state.progress = Lazy::InProgress;
            let outer = std::mem::take(&mut self.items.relied_on);
            let selected =
                self.on_demand(Demand::Class(class), loc, self.env, |checker| checker.select_pattern(instance, loc));
            self[class].state.relies_on = std::mem::replace(&mut self.items.relied_on, outer);
            self[class].state.progress = if selected.is_ok() { Lazy::Waiting } else { Lazy::Failed };
            if let (TemplateBody::Class(spec, header, env), pattern) = selected? {
                let env = self.template_env(env, &header, pattern.args);
                self[class].state.pattern = Some(pattern);
                self[class].state.definition = Some((spec, env));
            }
        }
        Ok(self[class].state.definition.clone().filter(|_| matches!(self[class].state.progress, Lazy::Waiting)))
    }

    fn check_class(&mut self, class: ClassId, spec: &ast::ClassSpec) -> Checked<()> {
        let attrs = self.attributes(&[&spec.attributes])?;
        let is_in_body = self.body_key(spec.loc.source).is_some();
        let pack = if is_in_body { self.item().and_then(|item| item.pack) } else { self.skeleton.pack_at(spec.loc) };
        let is_system = self.in_system_item();
        let entry = &mut self[class];
        entry.attrs.merge(&attrs);
        (entry.key, entry.loc, entry.pack) = (spec.key, spec.loc, pack);
        entry.flags.set(ClassFlags::FINAL, spec.is_final);
        entry.flags.set(ClassFlags::SYSTEM, is_system);
        let default_access = if spec.key == ClassKey::Class { Access::Private } else { Access::Public };
        for base in &spec.bases {
            self.once_or_expand(base.pack.as_ref(), base.loc, |checker| checker.add_base(class, base, default_access))?;
        }
        self.env = self.child_env(self.env, ScopeKind::Class(class));
        let name =
            spec.name.as_ref().and_then(|name| if let ast::Id::Ident(name) = name.last.id { Some(name) } else { None });
        if let Some(name) = name {
            self.bind_member(class, DeclName::Ident(name), Entity::Tag(self.class_type(class)), Access::Public);
        }
        let first_pending = self.scopes.pending.len();
        let mut access = default_access;
        self.for_each_member(spec.body.as_ref().ok_or(Failed)?, name, |checker, member| match member.kind {
            ast::DeclarationKind::Access(next) => access = next,
            _ => _ = checker.declare(member, &member.headers, access),
        });
        self[class].state.progress = Lazy::Done(());
        self.find_virtual_functions(class, first_pending);
        Ok(())
    }

    fn add_base(&mut self, class: ClassId, written: &ast::BaseSpec, default_access: Access) -> Checked<()> {
        self.env.saw_template_param = false;
        let ty = match &written.ty {
            ast::TypeSpec::Name(name) => self.name_type(name, Wanted::Scope)?,
            other => self.type_spec(other, TagUse::Mention, written.loc)?,
        };
        let is_dependent = self.env.saw_template_param;
        let Some(base) = self.as_class(ty) else {
            bail!(self, written.loc, "not-a-class", "`{}` is not a class", self.type_name(ty))
        };
        self.require_complete(ty, written.loc)?;
        if self[base].flags.contains(ClassFlags::FINAL) || self[base].key == ClassKey::Union {
            bail!(self, written.loc, "invalid-base", "`{}` cannot be derived from", self.type_name(ty));
        }
        if self[class].bases.iter().any(|earlier| earlier.class == base) {
            bail!(self, written.loc, "invalid-base", "`{}` is already a direct base", self.type_name(ty));
        }
        let mut inherited = self[base].flags & (ClassFlags::POLYMORPHIC | ClassFlags::HAS_VIRTUAL_BASES);
        inherited.set(
            ClassFlags::HAS_VIRTUAL_BASES,
            written.is_virtual || inherited.contains(ClassFlags::HAS_VIRTUAL_BASES),
        );
        self[class].flags |= inherited;
        self[class].bases.push(Base {
            class: base,
            access: written.access.unwrap_or(default_access),
            is_virtual: written.is_virtual,
            is_dependent,
        });
        Ok(())
    }

    pub(crate) fn push_field(&mut self, class: ClassId, name: Option<Symbol>, ty: Type, loc: Loc) -> FieldId {
        let index = self[class].fields.len() as u32;
        let (attrs, state) = (Attrs::default(), FieldState::default());
        let field = self.add_field(Field {
            name,
            class,
            index,
            ty,
            bit_width: None,
            is_mutable: false,
            access: Access::Public,
            attrs,
            loc,
            state,
        });
        self[class].fields.push(field);
        field
    }

    pub(crate) fn declare_field(&mut self, class: ClassId, syntax: &Syntax, ty: Type, access: Access) -> Checked<()> {
        let (name, loc, declarator) =
            (declared_identifier(syntax.declarator()), syntax.loc(), syntax.init_declarator());
        self.reject_placeholder(ty, loc)?;
        // GNU allows a last member of unknown length.
        let sized = if let TypeKind::Array(element, None) = self[ty] { element } else { ty };
        self.require_complete(sized, loc)?;
        let mut bit_width = None;
        if let Some(width) = &declarator.bit_width {
            let width = self.expr(width).and_then(|width| self.integer_operand(width))?;
            bit_width = u32::try_from(self.constant_int(&width)?).ok().filter(|&width| width > 0 || name.is_none());
            if bit_width.is_none() || !(ty.is_integral() || self.as_enum(ty).is_some()) {
                bail!(self, loc, "bit-field", "a bit-field needs an integer type and a positive width");
            }
        }
        if let Some(name) = name
            && self.declared_here(DeclName::Ident(name)).iter().any(|entity| !matches!(entity, Entity::Tag(_)))
        {
            bail!(self, loc, "redefinition", "`{name}` is already a member");
        }
        let attrs = self.syntax_attributes(syntax)?;
        let default = (!matches!(declarator.init, ast::Initializer::None)).then(|| (declarator.init.clone(), self.env));
        let field = self.push_field(class, name, ty, loc);
        let entry = &mut self[field];
        (entry.bit_width, entry.access, entry.attrs, entry.state.default) = (bit_width, access, attrs, default);
        entry.is_mutable = syntax.specs().flags.contains(Specifiers::MUTABLE);
        if let Some(name) = name {
            self.bind_member(class, DeclName::Ident(name), Entity::Field(field), access);
        }
        self.validate_field(field)
    }

    fn add_pending(&mut self, syntax: Syntax, class: ClassId, access: Access) -> Entity {
        self.scopes.pending.push(PendingFunction { syntax, class, access, entity: Lazy::Waiting });
        Entity::Pending(self.scopes.pending.len() as u32 - 1)
    }

    pub(crate) fn declare_member_function(&mut self, class: ClassId, syntax: Syntax, access: Access) -> Checked<()> {
        let name = self.function_decl_name(&syntax, Owner::Class(class));
        if let (DeclName::Constructor, Some(written)) = (name, declared_identifier(syntax.declarator()))
            && Some(written) != self[class].name
        {
            bail!(self, syntax.loc(), "missing-type", "`{written}` has no result type");
        }
        let pending = self.add_pending(syntax, class, access);
        self.bind_member(class, name, pending, access);
        Ok(())
    }

    pub(crate) fn declare_friend(
        &mut self,
        simple: &P<ast::SimpleDeclaration>,
        header: Option<&P<ast::TemplateHeader>>,
    ) -> Checked<()> {
        let Owner::Class(class) = self.owner() else {
            bail!(self, simple.specs.loc, "misplaced", "a friend must be declared in a class")
        };
        let Some(declarator) = simple.declarators.first() else {
            let friend = match &simple.specs.ty {
                ast::TypeSpec::Class(spec) => spec.name.as_ref().map(|name| Friend::Named(decl_name(&name.last.id))),
                _ => self.specs_type(&simple.specs, TagUse::Mention).map(|ty| self.as_class(ty).map(Friend::Class))?,
            };
            self[class].state.friends.extend(friend);
            return Ok(());
        };
        let name = declarator.declarator.name.as_ref().ok_or(Failed)?;
        let key = decl_name(&name.last.id);
        self[class].state.friends.push(Friend::Named(key));
        // A qualified name or a specialization refers to something that is declared elsewhere.
        if name.is_qualified() || name.last.args.is_some() {
            return Ok(());
        }
        let mut syntax =
            Syntax { declaration: simple.clone(), index: 0, header: header.cloned(), env: self.frozen_env() };
        if let Some(function) = syntax.function().cloned() {
            syntax.header = with_invented_params(syntax.header.take(), &function);
        }
        let pending = self.add_pending(syntax, class, Access::Public);
        self[class].state.friend_functions.push((key, pending));
        Ok(())
    }

    /// Gives a member or friend function its signature, if that has not been done.
    pub(crate) fn resolve_pending(&mut self, entity: Entity) -> Entity {
        let Entity::Pending(index) = entity else { return entity };
        let pending = &mut self.scopes.pending[index as usize];
        match pending.entity {
            Lazy::Done(entity) => return entity,
            Lazy::InProgress | Lazy::Failed => return Entity::Error,
            Lazy::Waiting => pending.entity = Lazy::InProgress,
        }
        let (syntax, class, access) = (pending.syntax.clone(), pending.class, pending.access);
        let declared = self.on_demand(Demand::Class(class), syntax.loc(), syntax.env, |checker| {
            if syntax.specs().flags.contains(Specifiers::FRIEND) {
                return checker.declare_in_namespace(&syntax);
            }
            let function = checker.function_from(&syntax, Owner::Class(class), access)?;
            Ok(checker.add_function_entity(function))
        });
        let entity = declared.unwrap_or(Entity::Error);
        self.scopes.pending[index as usize].entity = Lazy::Done(entity);
        entity
    }

    /// The member function that `entity` is or will be, unless it is a template.
    pub(crate) fn plain_function(&mut self, entity: Entity) -> Option<FunctionId> {
        if matches!(entity, Entity::Pending(index) if self.scopes.pending[index as usize].syntax.header.is_some()) {
            return None;
        }
        if let Entity::Function(function) = self.resolve_pending(entity) { Some(function) } else { None }
    }

    /// Declares every member and friend function, and gives all the members in order.
    pub(crate) fn declare_pending_members(&mut self, class: ClassId) -> Vec<Entity> {
        let mut members: Vec<_> = self[class].state.members.values().flatten().copied().collect();
        members.sort_by_key(|binding| binding.sequence);
        let members = members.into_iter().map(|binding| self.resolve_pending(binding.entity)).collect();
        for (_, friend) in self[class].state.friend_functions.clone() {
            self.resolve_pending(friend);
        }
        members
    }

    fn find_virtual_functions(&mut self, class: ClassId, first_pending: usize) {
        let mut inherited = Vec::new();
        self.inherited_virtual_functions(class, &mut inherited);
        for index in first_pending..self.scopes.pending.len() {
            let PendingFunction { syntax, class: owner, .. } = &self.scopes.pending[index];
            let (specifiers, claims_override) = (syntax.specs().flags, syntax.init_declarator().is_override);
            if *owner != class || specifiers.intersects(Specifiers::FRIEND | Specifiers::STATIC) {
                continue;
            }
            let name = self.function_decl_name(syntax, Owner::Class(class));
            if !specifiers.contains(Specifiers::VIRTUAL)
                && !claims_override
                && inherited.iter().all(|&base| self[base].name != name)
            {
                continue;
            }
            let Some(function) = self.plain_function(Entity::Pending(index as u32)) else { continue };
            let overridden = inherited.iter().copied().find(|&base| self.overrides(function, base));
            match overridden {
                Some(base) if self[base].is(FunctionFlags::FINAL) => {
                    error!(self, self[function].loc, "override", "`{}` is final", self.function_name(base));
                }
                Some(base) => self.validate_override(function, base),
                None if claims_override => {
                    _ = error!(
                        self,
                        self[function].loc,
                        "override",
                        "`{}` overrides nothing",
                        self.function_name(function)
                    )
                }
                _ => {}
            }
            if overridden.is_some() || self[function].is(FunctionFlags::VIRTUAL) {
                self.add_virtual_function(class, function);
            }
        }
        if inherited.iter().any(|&base| self[base].name == DeclName::Destructor)
            && let Some(destructor) = self.declared_destructor(class)
            && !self[destructor].is(FunctionFlags::VIRTUAL)
        {
            self.add_virtual_function(class, destructor);
        }
    }

    fn add_virtual_function(&mut self, class: ClassId, function: FunctionId) {
        self[function].flags |= FunctionFlags::VIRTUAL;
        self[class].flags |= ClassFlags::POLYMORPHIC;
        self[class].virtual_functions.push(function);
    }

    fn inherited_virtual_functions(&self, class: ClassId, functions: &mut Vec<FunctionId>) {
        for base in self[class].bases.iter().filter(|base| self[base.class].flags.contains(ClassFlags::POLYMORPHIC)) {
            functions.extend(&self[base.class].virtual_functions);
            self.inherited_virtual_functions(base.class, functions);
        }
    }
}
