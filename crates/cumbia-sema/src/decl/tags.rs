//! Finds or declares the class that `struct X` or `struct X { ... }` names.

use crate::display::name_text;
use crate::lookup::Wanted;
use crate::names::decl_name;
use crate::prelude::*;
use crate::scope::ScopeKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TagUse {
    /// Part of a type.
    Mention,
    /// The specifiers of a declaration with declarators, which may define the tag with this access.
    Definition(Access),
    /// The whole declaration, as in `struct X;`.
    Alone(Access),
}

impl TagUse {
    pub(crate) fn access(self) -> Access {
        match self {
            TagUse::Mention => Access::Public,
            TagUse::Definition(access) | TagUse::Alone(access) => access,
        }
    }
}

impl Checker {
    /// A declaration with no declarator.
    pub(super) fn declare_tag(
        &mut self,
        specs: &ast::DeclSpecs,
        header: Option<&P<ast::TemplateHeader>>,
        access: Access,
    ) -> Checked<()> {
        let ast::TypeSpec::Class(spec) = &specs.ty else {
            return self.specs_type(specs, TagUse::Alone(access)).map(drop);
        };
        match (header, &spec.name) {
            (Some(header), Some(name)) if !header.params.is_empty() => {
                let env = self.qualified_env(name)?;
                let body = match spec.body {
                    Some(_) => TemplateBody::Class(spec.clone(), header.clone(), env),
                    None => TemplateBody::None,
                };
                let template = self
                    .with_env(env, |checker| checker.declare_template(name, TemplateOf::Class, header, body, access))?;
                if name.last.args.is_none() {
                    let dependent = self.dependent_env(env, header);
                    let attrs = self.with_env(dependent, |checker| checker.attributes(&[&spec.attributes]))?;
                    self[template].attrs.merge(&attrs);
                }
                Ok(())
            }
            (Some(_), Some(name)) => {
                let env = self.qualified_env(name)?;
                let ty = self.with_env(env, |checker| checker.name_type(name, Wanted::Scope))?;
                let class = self
                    .as_class(ty)
                    .ok_or_else(|| error!(self, spec.loc, "not-a-class", "`{}` is not a class", self.type_name(ty)))?;
                if !self[class].state.is_explicit_specialization {
                    if !matches!(self[class].state.progress, Lazy::Waiting) {
                        bail!(
                            self,
                            spec.loc,
                            "late-specialization",
                            "`{}` is specialized after it was instantiated",
                            self.type_name(ty)
                        );
                    }
                    self[class].state.is_explicit_specialization = true;
                    self[class].state.definition = None;
                }
                self.define_class(class, spec, env)
            }
            (Some(_), None) => bail!(self, spec.loc, "syntax", "a class template needs a name"),
            (None, Some(_)) => self.class_specifier(spec, TagUse::Alone(access)).map(drop),
            (None, None) => {
                let ty = self.class_specifier(spec, TagUse::Alone(access))?;
                self.declare_anonymous(ty, specs, access)
            }
        }
    }

    pub(crate) fn class_specifier(&mut self, spec: &P<ast::ClassSpec>, tag_use: TagUse) -> Checked<Type> {
        let declares_here = spec.body.is_some() || matches!(tag_use, TagUse::Alone(_));
        let mut env = self.env;
        let ty = match spec.name.as_ref().map(|name| (name, name.as_identifier())) {
            None => {
                let class = self.new_class(None, self.owner(), spec.key, spec.loc);
                self.class_type(class)
            }
            Some((name, Some(identifier))) if declares_here => {
                self.tag_in_scope(identifier, spec, tag_use.access(), name.last.loc)?
            }
            Some((name, Some(identifier))) => match self.lookup(DeclName::Ident(identifier), Wanted::Scope) {
                found if found.is_empty() => self.declare_mentioned(identifier, spec)?,
                found => self.found_type(&found, None, &name.last)?,
            },
            Some((name, None)) => {
                if declares_here {
                    env = self.qualified_env(name)?;
                }
                self.name_type(name, Wanted::Scope)?
            }
        };
        match self.as_class(ty) {
            Some(class) if declares_here => self.define_class(class, spec, env)?,
            None if !self.is_dependent(ty) => {
                bail!(self, spec.loc, "not-a-class", "`{}` is not a class", self.type_name(ty))
            }
            _ => {}
        }
        Ok(ty)
    }

    fn tag_in_scope(&mut self, name: Symbol, spec: &ast::ClassSpec, access: Access, loc: Loc) -> Checked<Type> {
        let key = DeclName::Ident(name);
        let declared = self.declared_here(key);
        let earlier = declared.iter().find_map(|entity| if let Entity::Tag(ty) = entity { Some(*ty) } else { None });
        if earlier.is_none()
            && declared
                .iter()
                .any(|entity| matches!(entity, Entity::Typedef(_) | Entity::Template(_) | Entity::Namespace(_)))
        {
            bail!(self, loc, "redefinition", "`{name}` is already declared as something else");
        }
        let ty = earlier.unwrap_or_else(|| {
            let class = self.new_class(Some(name), self.owner(), spec.key, loc);
            self.class_type(class)
        });
        self.bind(key, Entity::Tag(ty), access);
        Ok(ty)
    }

    /// A class that is first named inside another declaration belongs to the namespace, or function, around it.
    fn declare_mentioned(&mut self, name: Symbol, spec: &ast::ClassSpec) -> Checked<Type> {
        let env = match self.owner() {
            Owner::Function(_) => self.env,
            owner => self.scopes.namespace_env(self.enclosing_namespace(owner), self.env.position),
        };
        let ty = self.with_env(env, |checker| checker.tag_in_scope(name, spec, Access::Public, spec.loc))?;
        // What is being declared was frozen before this binding, and must see it all the same.
        self.env.limit = u32::MAX;
        Ok(ty)
    }

    fn define_class(&mut self, class: ClassId, spec: &P<ast::ClassSpec>, env: Env) -> Checked<()> {
        if spec.body.is_none() {
            let attrs = self.attributes(&[&spec.attributes])?;
            self[class].attrs.merge(&attrs);
            return Ok(());
        }
        match &self[class].state.definition {
            Some((earlier, _)) if P::ptr_eq(earlier, spec) => return Ok(()),
            Some(_) => {
                let name = spec.name.as_ref().map(|name| name_text(decl_name(&name.last.id))).unwrap_or_default();
                bail!(self, spec.loc, "redefinition", "`{name}` is defined twice");
            }
            None => {}
        }
        self[class].state.definition = Some((spec.clone(), env));
        self[class].key = spec.key;
        self[class].loc = spec.loc;
        let is_local = matches!(self.outermost_owner(class), Owner::Function(_));
        let is_users = !self.in_system_item() && !self.is_templated(Owner::Class(class));
        if is_users && !is_local {
            self[class].state.defined_at = Some(self.env.position);
        }
        if is_users || is_local {
            self.complete_class(class, spec.loc)?;
        }
        if is_users {
            let members = self.declare_pending_members(class);
            self.validate_class(class, &members);
        }
        Ok(())
    }

    /// What the class, or the outermost class around it, belongs to.
    pub(crate) fn outermost_owner(&self, class: ClassId) -> Owner {
        match self[class].owner {
            Owner::Class(outer) => self.outermost_owner(outer),
            owner => owner,
        }
    }

    /// An unnamed union or struct with no declarator is an unnamed object whose members belong to the scope around it.
    fn declare_anonymous(&mut self, ty: Type, specs: &ast::DeclSpecs, access: Access) -> Checked<()> {
        let class = self.as_class(ty).ok_or(Failed)?;
        self.require_complete(ty, specs.loc)?;
        let object = match self.scopes.get(self.declaring_scope()).kind {
            ScopeKind::Class(outer) => {
                let field = self.push_field(outer, None, ty, specs.loc);
                self[field].access = access;
                Entity::Field(field)
            }
            _ => {
                let value = self.default_initialize(ty, specs.loc)?;
                let variable = self.new_local(None, ty, Some(value), specs.loc);
                self.bodies.declared.push(variable);
                let first = self[class].fields.iter().find_map(|&field| self[field].name).unwrap_or_default();
                self.place_hidden(variable, specs.flags, &format!("__union_{first}"));
                Entity::Variable(variable)
            }
        };
        self[class].state.anonymous_object = Some(object);
        self.bind_anonymous_members(class, access);
        Ok(())
    }

    fn bind_anonymous_members(&mut self, class: ClassId, access: Access) {
        for field in self[class].fields.clone() {
            match (self[field].name, self.as_class(self[field].ty)) {
                (Some(name), _) => self.bind(DeclName::Ident(name), Entity::Field(field), access),
                (None, Some(inner)) => self.bind_anonymous_members(inner, access),
                (None, None) => {}
            }
        }
    }
}
