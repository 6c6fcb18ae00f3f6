//! Resolves a written name, qualifiers and all, to a scope, a type or the declarations that it finds.

use cumbia_source::Diagnostic;

use crate::display::name_text;
use crate::lookup::Wanted;
use crate::prelude::*;

/// What stands before `::`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NameScope {
    Namespace(NamespaceId),
    Class(ClassId),
    Enum(EnumId),
    Dependent(Type),
}

pub(crate) enum Resolved {
    /// Possibly nothing. The last segment's template arguments have not been applied.
    Found(Found, Option<NameScope>),
    /// A member of this dependent type.
    Dependent(Type),
}

impl Checker {
    /// `object` is the class of the object before `.` or `->`, where the first qualifier is looked for first.
    pub(crate) fn qualifier_scope(&mut self, name: &ast::Name, object: Option<ClassId>) -> Checked<Option<NameScope>> {
        self.segments_scope(name.is_global, &name.qualifiers, object)
    }

    pub(crate) fn segments_scope(
        &mut self,
        is_global: bool,
        segments: &[ast::Segment],
        object: Option<ClassId>,
    ) -> Checked<Option<NameScope>> {
        let mut scope = is_global.then_some(NameScope::Namespace(NamespaceId(0)));
        for segment in segments {
            scope = Some(self.segment_scope(scope, segment, object)?);
        }
        Ok(scope)
    }

    pub(crate) fn segment_scope(
        &mut self,
        outer: Option<NameScope>,
        segment: &ast::Segment,
        object: Option<ClassId>,
    ) -> Checked<NameScope> {
        let ty = match (&segment.id, outer) {
            (ast::Id::Decltype(expr), _) => self.decltype(expr)?,
            (_, Some(NameScope::Dependent(owner))) => self.dependent_member(owner, segment)?,
            _ => {
                let name = decl_name(&segment.id);
                let mut found = match (outer, object) {
                    (None, Some(class)) => self.lookup_member(class, name, Wanted::Scope),
                    _ => Found::new(),
                };
                if found.is_empty() {
                    found = self.lookup_in(outer, name, Wanted::Scope, segment.loc)?;
                }
                if let Some(Entity::Namespace(namespace)) = found.first().map(|binding| binding.entity) {
                    return Ok(NameScope::Namespace(namespace));
                }
                if self.env.is_naming_type {
                    self.check_type_access(&found, outer, segment)?;
                }
                self.found_type(&found, outer, segment)?
            }
        };
        match self[ty] {
            TypeKind::Class(class) => Ok(NameScope::Class(class)),
            TypeKind::Enum(id) => Ok(NameScope::Enum(id)),
            _ if self.is_dependent(ty) => Ok(NameScope::Dependent(ty.unqualified())),
            _ => bail!(self, segment.loc, "not-a-scope", "`{}` has no members", self.type_name(ty)),
        }
    }

    pub(crate) fn lookup_in(
        &mut self,
        scope: Option<NameScope>,
        name: DeclName,
        wanted: Wanted,
        loc: Loc,
    ) -> Checked<Found> {
        Ok(match scope {
            None => self.lookup(name, wanted),
            Some(NameScope::Namespace(namespace)) => self.lookup_in_namespace(namespace, name, wanted),
            Some(NameScope::Class(class)) => {
                if !matches!(self[class].state.progress, Lazy::InProgress) {
                    self.require_complete(self.class_type(class), loc)?;
                }
                let found = self.lookup_member(class, name, wanted);
                match self[class].state.progress {
                    Lazy::InProgress if found.is_empty() => self.mark_order_dependent(),
                    Lazy::InProgress => self.note_cycle(class),
                    _ => {}
                }
                found
            }
            Some(NameScope::Enum(id)) => {
                let entity = self.enumerator_named(id, name);
                entity.map(|entity| self.new_binding(entity, self[id].owner, Access::Public)).into_iter().collect()
            }
            Some(NameScope::Dependent(_)) => Found::new(),
        })
    }

    pub(crate) fn resolve_name(&mut self, name: &ast::Name, wanted: Wanted) -> Checked<Resolved> {
        Ok(match self.qualifier_scope(name, None)? {
            Some(NameScope::Dependent(owner)) => Resolved::Dependent(owner),
            scope => Resolved::Found(self.lookup_in(scope, decl_name(&name.last.id), wanted, name.last.loc)?, scope),
        })
    }

    /// A template's name alone gives a `TypeKind::Deduced`.
    pub(crate) fn name_type(&mut self, name: &ast::Name, wanted: Wanted) -> Checked<Type> {
        if let ast::Id::Decltype(expr) = &name.last.id {
            return self.decltype(expr);
        }
        let outer = std::mem::replace(&mut self.env.is_naming_type, true);
        let resolved = self.resolve_name(name, wanted);
        self.env.is_naming_type = outer;
        match resolved? {
            Resolved::Dependent(owner) => self.dependent_member(owner, &name.last),
            Resolved::Found(found, scope) => {
                self.check_type_access(&found, scope, &name.last)?;
                self.found_type(&found, scope, &name.last)
            }
        }
    }

    /// What a declaration at namespace scope may name depends on its declarator, which comes later.
    fn check_type_access(&mut self, found: &Found, scope: Option<NameScope>, segment: &ast::Segment) -> Checked<()> {
        match (found.first(), scope) {
            (Some(member), Some(NameScope::Class(naming)))
                if self.is_quiet() || !matches!(self.owner(), Owner::Namespace(_)) =>
            {
                self.check_access(member.owner, member.access, Some(naming), decl_name(&segment.id), segment.loc)
            }
            _ => Ok(()),
        }
    }

    fn dependent_member(&mut self, owner: Type, segment: &ast::Segment) -> Checked<Type> {
        let ast::Id::Ident(name) = segment.id else {
            bail!(self, segment.loc, "not-a-type", "expected the name of a type")
        };
        let args = match &segment.args {
            Some(args) => Some(self.free_args(args)?),
            None => None,
        };
        let args = args.map(|args| self.intern_args(&args));
        Ok(self.intern_type(TypeKind::Member { owner, name, args }))
    }

    /// The one thing that a lookup found, with a pack replaced by its present element.
    pub(crate) fn only_entity(
        &mut self,
        found: &Found,
        scope: Option<NameScope>,
        segment: &ast::Segment,
    ) -> Checked<Entity> {
        let name = decl_name(&segment.id);
        match found[..] {
            [] => Err(self.not_found(name, scope, segment.loc)),
            [Binding { entity: Entity::Error, .. }, ..] => Err(Failed),
            [binding] => self.pack_element(binding.entity, segment.loc),
            // The names of several specializations of one template, each inside itself, all name that template.
            [first, ..] if segment.args.is_some() && self.injected_template(first.entity).is_some() => Ok(first.entity),
            _ => bail!(self, segment.loc, "ambiguous-name", "`{}` is ambiguous", name_text(name)),
        }
    }

    pub(crate) fn not_found(&mut self, name: DeclName, scope: Option<NameScope>, loc: Loc) -> Failed {
        let place = match scope {
            _ if self.is_quiet() => return Failed,
            // A class that has had an error may have lost the member with it.
            Some(NameScope::Class(class)) if matches!(self[class].state.progress, Lazy::Failed) => return Failed,
            Some(NameScope::Class(class)) => self.type_name(self.class_type(class)),
            Some(NameScope::Enum(id)) => self[id].name.unwrap_or_default().to_string(),
            Some(NameScope::Namespace(id)) if id.0 != 0 => {
                self.owner_prefix(Owner::Namespace(id)).trim_end_matches(':').to_owned()
            }
            _ => String::new(),
        };
        let mut diagnostic = match place.is_empty() {
            true => Diagnostic::error("undeclared", format!("`{}` is not declared", name_text(name)), loc),
            false => Diagnostic::error("no-member", format!("`{place}` has no member `{}`", name_text(name)), loc),
        };
        if let DeclName::Ident(wanted) = name
            && !self.is_system(loc)
        {
            if let Some(similar) = self.similar_name(wanted, scope, loc) {
                diagnostic = diagnostic.help(format!("did you mean `{similar}`?"));
            }
            // Later uses of the name in this block give no further error.
            if scope.is_none() && self.is_in_block() {
                self.bind(name, Entity::Error, Access::Public);
            }
        }
        self.emit(diagnostic)
    }

    pub(crate) fn injected_template(&self, entity: Entity) -> Option<TemplateId> {
        let Entity::Tag(ty) = entity else { return None };
        match self[ty] {
            TypeKind::Specialization { template: Arg::Template(template), .. } => Some(template),
            _ => Some(self[self.as_class(ty)?].instance?.template),
        }
    }

    pub(crate) fn found_type(
        &mut self,
        found: &Found,
        scope: Option<NameScope>,
        segment: &ast::Segment,
    ) -> Checked<Type> {
        if found.len() > 1 && self.function_or_pattern(found[0].entity).is_some() {
            bail!(self, segment.loc, "not-a-type", "`{}` is not a type", name_text(decl_name(&segment.id)));
        }
        let entity = self.only_entity(found, scope, segment)?;
        self.entity_type(entity, segment)?.ok_or_else(|| {
            error!(self, segment.loc, "not-a-type", "`{}` is not a type", name_text(decl_name(&segment.id)))
        })
    }

    /// The type that `entity` and the segment's template arguments name, if they name one.
    pub(crate) fn entity_type(&mut self, entity: Entity, segment: &ast::Segment) -> Checked<Option<Type>> {
        let template = match (entity, &segment.args) {
            (Entity::Tag(ty) | Entity::Typedef(ty) | Entity::Arg(Arg::Type(ty)), None) => return Ok(Some(ty)),
            (Entity::Template(template) | Entity::Arg(Arg::Template(template)), _) => template,
            (Entity::Arg(template @ Arg::DependentTemplate(_)), Some(args)) => {
                let args = self.free_args(args)?;
                let args = self.intern_args(&args);
                return Ok(Some(self.intern_type(TypeKind::Specialization { template, args })));
            }
            _ => match self.injected_template(entity) {
                Some(template) => template,
                None => return Ok(None),
            },
        };
        if !matches!(self[template].kind, TemplateOf::Class | TemplateOf::Alias) {
            return Ok(None);
        }
        let Some(written) = &segment.args else { return Ok(Some(self.intern_type(TypeKind::Deduced(template)))) };
        let args = self.template_args(template, written, segment.loc)?;
        self.specialization_type(template, args, segment.loc).map(Some)
    }

    /// Whether a lookup found a type or the template of one, as against a value.
    pub(crate) fn found_is_type(&self, found: &Found) -> bool {
        let is_type = |arg| matches!(arg, Arg::Type(_) | Arg::Template(_) | Arg::DependentTemplate(_));
        found.first().is_some_and(|binding| match binding.entity {
            Entity::Tag(_) | Entity::Typedef(_) => true,
            Entity::Template(template) => matches!(self[template].kind, TemplateOf::Class | TemplateOf::Alias),
            Entity::Arg(Arg::Pack(pack)) => {
                self[pack].first().is_some_and(|&first| is_type(self.expansion_pattern(first).unwrap_or(first)))
            }
            Entity::Arg(arg) => is_type(arg),
            _ => false,
        })
    }
}

pub(crate) fn decl_name(id: &ast::Id) -> DeclName {
    match *id {
        ast::Id::Ident(name) => DeclName::Ident(name),
        ast::Id::Operator(operator) => DeclName::Operator(operator),
        ast::Id::Conversion(_) => DeclName::Conversion,
        ast::Id::Destructor(_) => DeclName::Destructor,
        ast::Id::LiteralOperator(suffix) => DeclName::LiteralOperator(suffix),
        ast::Id::Decltype(_) => DeclName::Ident(Symbol::default()),
    }
}
