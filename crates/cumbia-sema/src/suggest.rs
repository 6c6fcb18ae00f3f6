//! Finds the declared name that a misspelt one was probably meant to be.

use crate::names::NameScope;
use crate::prelude::*;
use crate::scope::ScopeKind;

impl Checker {
    pub(crate) fn similar_name(&mut self, wanted: Symbol, scope: Option<NameScope>, loc: Loc) -> Option<Symbol> {
        let mut names = Vec::new();
        match scope {
            Some(NameScope::Class(class)) => self.member_names(class, &mut names),
            Some(NameScope::Enum(id)) => names.extend(self[id].enumerators.keys()),
            Some(_) => names.extend(self.skeleton.declared_names()),
            None => {
                for scope in self.scopes.chain(self.env.scope) {
                    match &scope.kind {
                        ScopeKind::Block(block) => names.extend(block.identifiers()),
                        ScopeKind::Template(header, _) => {
                            names.extend(header.params.iter().filter_map(|param| param.name))
                        }
                        &(ScopeKind::Class(class) | ScopeKind::EnteredClass(class)) => {
                            self.member_names(class, &mut names)
                        }
                        _ => {}
                    }
                }
                names.extend(self.skeleton.declared_names());
            }
        }
        let (text, limit) = (wanted.as_str(), wanted.as_str().len() / 3);
        let near =
            names.into_iter().filter(|name| *name != wanted && name.as_str().len().abs_diff(text.len()) <= limit);
        let mut ranked: Vec<_> = near
            .map(|name| (strsim::osa_distance(text, name.as_str()), name.as_str(), name))
            .filter(|entry| entry.0 <= limit)
            .collect();
        ranked.sort_by_key(|entry| (entry.0, entry.1));
        ranked.into_iter().map(|entry| entry.2).find(|&name| {
            let found = self.quietly(|checker| {
                checker.lookup_in(scope, DeclName::Ident(name), crate::lookup::Wanted::Anything, loc)
            });
            found.is_some_and(|found| found.iter().any(|binding| binding.entity != Entity::Error))
        })
    }

    fn member_names(&self, class: ClassId, names: &mut Vec<Symbol>) {
        names.extend(
            self[class]
                .state
                .members
                .keys()
                .filter_map(|name| if let DeclName::Ident(name) = name { Some(name) } else { None }),
        );
        self[class].bases.iter().for_each(|base| self.member_names(base.class, names));
    }
}
