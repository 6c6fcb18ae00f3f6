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

    // FIXME: a member that is inherited through a private or protected base keeps its own access.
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
