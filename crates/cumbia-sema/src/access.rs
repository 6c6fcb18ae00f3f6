//! Access control: who may name a private or protected member.

use crate::display::name_text;
use crate::prelude::*;
use crate::scope::ScopeKind;

impl Checker {
    /// `naming` is the class of the object, or the one that qualifies the name.
    pub(crate) fn check_access(
        &mut self,
        owner: Owner,
        access: Access,
        naming: Option<ClassId>,
        name: DeclName,
        loc: Loc,
    ) -> Checked<()> {
        let Owner::Class(class) = owner else { return Ok(()) };
        if self.has_access(class, access, naming) {
            return Ok(());
        }
        let word = if access == Access::Private { "private" } else { "protected" };
        bail!(
            self,
            loc,
            "access",
            "`{}` is a {word} member of `{}`",
            name_text(name),
            self.type_name(self.class_type(class))
        )
    }

    /// What a non-static member needs beyond its own access: a way to the base that has it, and if it is protected,
    /// an object of the class that has the access.
    pub(crate) fn check_object_access(
        &mut self,
        member: Binding,
        object: ClassId,
        name: DeclName,
        loc: Loc,
    ) -> Checked<()> {
        let Owner::Class(class) = member.owner else { return Ok(()) };
        if !self.is_base_of(class, object) && class != object {
            return Ok(());
        }
        let is_open = |path: &Vec<BaseStep>| {
            path.iter().all(|&step| self.has_access(step.0, self.base_at(step).access, Some(object)))
        };
        let is_trusted = |between: ClassId| {
            (between == class || self.is_base_of(class, between)) && self.has_access(between, Access::Private, None)
        };
        if !self.base_paths(object, class).iter().any(is_open)
            || (member.access == Access::Protected && !self.any_class_in_hierarchy(object, &is_trusted))
        {
            bail!(
                self,
                loc,
                "access",
                "`{}` cannot be reached through a `{}` here",
                name_text(name),
                self.type_name(self.class_type(object))
            );
        }
        Ok(())
    }

    pub(crate) fn has_access(&self, class: ClassId, access: Access, naming: Option<ClassId>) -> bool {
        if access == Access::Public {
            return true;
        }
        let is_trusted_by = |granter: ClassId| {
            self.contexts().any(|context| context == Owner::Class(granter) || self.is_friend(context, granter))
        };
        if is_trusted_by(class) {
            return true;
        }
        access == Access::Protected
            && (self.contexts().any(|context| matches!(context, Owner::Class(inner) if self.is_base_of(class, inner)))
                || naming.is_some_and(|naming| {
                    self.any_class_in_hierarchy(naming, &|between| {
                        self.is_base_of(class, between) && is_trusted_by(between)
                    })
                }))
    }

    /// The functions and classes that the present text is part of.
    fn contexts(&self) -> impl Iterator<Item = Owner> {
        self.scopes
            .chain(self.env.scope)
            .filter(|scope| !matches!(scope.kind, ScopeKind::Namespace(_)))
            .map(|scope| scope.owner)
    }

    fn is_friend(&self, context: Owner, class: ClassId) -> bool {
        let name = match context {
            Owner::Class(inner) => self[inner].name.map(DeclName::Ident),
            Owner::Function(function) => Some(self[function].name),
            _ => None,
        };
        self[class].state.friends.iter().any(|&friend| match friend {
            Friend::Class(friend) => context == Owner::Class(friend),
            Friend::Named(friend) => name == Some(friend),
        })
    }
}
