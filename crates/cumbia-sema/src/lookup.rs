//! Name lookup: unqualified, in a namespace, in a class, and by arguments.

use crate::prelude::*;
use crate::scope::{ScopeId, ScopeKind};

/// Which declarations a lookup sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Anything,
    /// Before `::`, after `struct`, or among bases: only namespaces, types and their templates.
    Scope,
    /// An operator's functions, for which the classes around are not searched.
    NonMember,
}

impl Checker {
    pub(crate) fn lookup(&mut self, name: DeclName, wanted: Wanted) -> Found {
        loop {
            let found = self.lookup_unqualified(name, wanted);
            let DeclName::Ident(identifier) = name else { return found };
            if !found.is_empty() || !self.load_class_mentions(identifier) {
                return found;
            }
        }
    }

    fn lookup_unqualified(&mut self, name: DeclName, wanted: Wanted) -> Found {
        let env = self.env;
        // Each nominated namespace, with the one whose members its own appear among.
        let mut nominated: SmallVec<[(NamespaceId, NamespaceId); 4]> = SmallVec::new();
        let (mut next, mut visible) = (Some(env.scope), u32::MAX);
        while let Some(id) = next {
            let scope = self.scopes.get(id);
            let (owner, parent, visible_in_parent) = (scope.owner, scope.parent, scope.visible_in_parent);
            let local = |entity| Binding { entity, owner, access: Access::Public, position: 0, sequence: 0 };
            let mut found = Found::new();
            match &scope.kind {
                ScopeKind::Block(block) => {
                    found.extend(block.get(name, visible).into_iter().map(local));
                    for target in block.directives.clone() {
                        self.nominate(self.enclosing_namespace(owner), target, &mut nominated);
                    }
                }
                ScopeKind::Template(..) => {
                    if let Some(arg) = self.template_param(id, name) {
                        found.push(local(Entity::Arg(arg)));
                        self.env.saw_template_param = true;
                    }
                }
                &ScopeKind::Enum(id) => found.extend(self.enumerator_named(id, name).map(local)),
                ScopeKind::EnteredClass(_) if env.is_before_declarator => {}
                ScopeKind::Class(_) | ScopeKind::EnteredClass(_) if wanted == Wanted::NonMember => {}
                &(ScopeKind::Class(class) | ScopeKind::EnteredClass(class)) => {
                    let limit = if matches!(scope.kind, ScopeKind::Class(_)) { env.limit } else { u32::MAX };
                    found = self.own_members(class, name, wanted, limit);
                    if found.is_empty() {
                        found = self.inherited_members(class, name, wanted, true);
                    } else if self.is_templated(owner) {
                        self.env.saw_template_param = true;
                    }
                }
                &ScopeKind::Namespace(namespace) => {
                    self.namespace_members(namespace, name, env.position, &mut found);
                    for index in 0..self.items.directives[namespace.0 as usize].len() {
                        let (target, position) = self.items.directives[namespace.0 as usize][index];
                        if position < env.position {
                            self.nominate(namespace, target, &mut nominated);
                        }
                    }
                    for &(target, _) in nominated.iter().filter(|entry| entry.1 == namespace) {
                        self.namespace_members(target, name, env.position, &mut found);
                    }
                }
                ScopeKind::Empty => {}
            }
            self.narrow(&mut found, wanted);
            if !found.is_empty() {
                return found;
            }
            (next, visible) = (parent, visible_in_parent);
        }
        Found::new()
    }

    pub(crate) fn template_param(&self, scope: ScopeId, name: DeclName) -> Option<Arg> {
        let (ScopeKind::Template(header, args), DeclName::Ident(name)) = (&self.scopes.get(scope).kind, name) else {
            return None;
        };
        let index = header.params.iter().position(|param| param.name == Some(name))?;
        self[*args].get(index).copied()
    }

    pub(crate) fn enumerator_named(&self, id: EnumId, name: DeclName) -> Option<Entity> {
        let DeclName::Ident(name) = name else { return None };
        self[id].enumerators.get(&name).map(|&enumerator| Entity::Enumerator(enumerator))
    }

    fn nominate(
        &self,
        from: NamespaceId,
        target: NamespaceId,
        nominated: &mut SmallVec<[(NamespaceId, NamespaceId); 4]>,
    ) {
        if nominated.iter().any(|entry| entry.0 == target) {
            return;
        }
        let common = self.namespace_chain(from).find(|&outer| self.namespace_chain(target).any(|other| other == outer));
        nominated.push((target, common.unwrap_or(NamespaceId(0))));
        for &(further, position) in &self.items.directives[target.0 as usize] {
            if position < self.env.position {
                self.nominate(from, further, nominated);
            }
        }
    }

    pub(crate) fn namespace_chain(&self, namespace: NamespaceId) -> impl Iterator<Item = NamespaceId> {
        std::iter::successors(Some(namespace), |id| self.skeleton.namespaces()[id.0 as usize].parent)
    }

    /// Adds the members of `namespace` and its inline namespaces that are declared by `position`.
    fn namespace_members(&mut self, namespace: NamespaceId, name: DeclName, position: u32, found: &mut Found) {
        let limit = self.env.limit;
        let is_visible = |binding: &&Binding| {
            binding.position < position || (binding.position == position && binding.sequence < limit)
        };
        let start = found.len();
        found.extend(self.load_bucket(namespace, name, position).iter().filter(is_visible).copied());
        if self.items.home(namespace) != namespace {
            let mut index = 0;
            found.retain(|binding| {
                index += 1;
                index <= start
                    || self.namespace_chain(self.enclosing_namespace(binding.owner)).any(|outer| outer == namespace)
            });
        }
    }

    pub(crate) fn lookup_in_namespace(&mut self, namespace: NamespaceId, name: DeclName, wanted: Wanted) -> Found {
        let mut found = Found::new();
        let mut queue: SmallVec<[NamespaceId; 4]> = smallvec![namespace];
        let mut index = 0;
        while let Some(&next) = queue.get(index) {
            index += 1;
            let mut here = Found::new();
            self.namespace_members(next, name, self.env.position, &mut here);
            self.narrow(&mut here, wanted);
            if here.is_empty() {
                for &(target, position) in &self.items.directives[next.0 as usize] {
                    if position < self.env.position && !queue.contains(&target) {
                        queue.push(target);
                    }
                }
            }
            found.extend(here);
        }
        if let DeclName::Ident(identifier) = name
            && found.is_empty()
            && self.load_class_mentions(identifier)
        {
            return self.lookup_in_namespace(namespace, name, wanted);
        }
        self.narrow(&mut found, wanted);
        found
    }

    /// Drops what `wanted` does not see, hidden class names, and repeats.
    fn narrow(&self, found: &mut Found, wanted: Wanted) {
        if wanted == Wanted::Scope {
            found.retain(|binding| self.names_scope(binding.entity));
        }
        if found.len() < 2 {
            return;
        }
        if found.iter().any(|binding| !self.names_scope(binding.entity)) {
            found.retain(|binding| !matches!(binding.entity, Entity::Tag(_)));
        }
        let canonical = |entity| match entity {
            Entity::Typedef(ty) => Entity::Tag(ty),
            entity => entity,
        };
        let mut index = 1;
        while index < found.len() {
            let entity = canonical(found[index].entity);
            if found[..index].iter().any(|earlier| canonical(earlier.entity) == entity) {
                found.remove(index);
            } else {
                index += 1;
            }
        }
    }

    fn names_scope(&self, entity: Entity) -> bool {
        match entity {
            Entity::Namespace(_) | Entity::Tag(_) | Entity::Typedef(_) | Entity::Arg(_) | Entity::Error => true,
            Entity::Template(template) => matches!(self[template].kind, TemplateOf::Class | TemplateOf::Alias),
            _ => false,
        }
    }

    /// The class must be complete or in progress.
    pub(crate) fn lookup_member(&mut self, class: ClassId, name: DeclName, wanted: Wanted) -> Found {
        let found = self.own_members(class, name, wanted, u32::MAX);
        if found.is_empty() && !matches!(name, DeclName::Constructor | DeclName::Destructor) {
            return self.inherited_members(class, name, wanted, false);
        }
        found
    }

    pub(crate) fn own_members(&mut self, class: ClassId, name: DeclName, wanted: Wanted, limit: u32) -> Found {
        if !matches!(name, DeclName::Ident(_)) {
            self.declare_implicit_members(class, name);
        }
        let Some(bindings) = self[class].state.members.get(&name) else { return Found::new() };
        let mut found: Found = bindings.iter().filter(|binding| binding.sequence < limit).copied().collect();
        if wanted == Wanted::Anything {
            for binding in &mut found {
                binding.entity = self.resolve_pending(binding.entity);
            }
            if found.len() > 1 {
                found.retain(|binding| binding.entity != Entity::Error);
                self.hide_used_functions(class, &mut found);
            }
        }
        self.narrow(&mut found, wanted);
        found
    }

    /// A member function hides one with the same parameters that a using-declaration brings from a base.
    fn hide_used_functions(&self, class: ClassId, found: &mut Found) {
        let is_own = |function: FunctionId| self[function].class() == Some(class);
        if found.iter().all(|binding| self.function_or_pattern(binding.entity).is_none_or(is_own)) {
            return;
        }
        let own: Vec<_> = found
            .iter()
            .filter_map(|binding| self.function_or_pattern(binding.entity))
            .filter(|&f| is_own(f))
            .collect();
        found.retain(|binding| {
            self.function_or_pattern(binding.entity).is_none_or(|used| {
                is_own(used)
                    || !own.iter().any(|&function| {
                        self[function].state.template.is_some() == self[used].state.template.is_some()
                            && self.overrides(function, used)
                            && !self.are_side_overloads(function, used)
                    })
            })
        });
    }

    pub(crate) fn function_or_pattern(&self, entity: Entity) -> Option<FunctionId> {
        match entity {
            Entity::Function(function) => Some(function),
            Entity::Template(template) => match self[template].kind {
                TemplateOf::Function(pattern) => Some(pattern),
                _ => None,
            },
            _ => None,
        }
    }

    fn inherited_members(&mut self, class: ClassId, name: DeclName, wanted: Wanted, skips_dependent: bool) -> Found {
        let mut found = Found::new();
        for index in 0..self[class].bases.len() {
            let base = self[class].bases[index];
            if skips_dependent && base.is_dependent {
                continue;
            }
            let more = self.lookup_member(base.class, name, wanted);
            // Through a virtual base, the declaration in the more derived class dominates.
            match (found.first().map(|binding| binding.owner), more.first().map(|binding| binding.owner)) {
                (Some(Owner::Class(old)), Some(Owner::Class(new))) if self.is_base_of(new, old) => {}
                (Some(Owner::Class(old)), Some(Owner::Class(new))) if self.is_base_of(old, new) => found = more,
                _ => found.extend(more),
            }
        }
        self.narrow(&mut found, wanted);
        found
    }

    /// Adds the functions that argument-dependent lookup finds.
    pub(crate) fn lookup_by_arguments(&mut self, name: DeclName, args: &[Expr], found: &mut Found) {
        let mut associated = Associated::default();
        for arg in args {
            self.associate(arg.ty, arg.loc, &mut associated);
            for binding in arg.as_overloads().map(|set| set.functions.clone()).unwrap_or_default() {
                if let Entity::Function(function) = binding.entity {
                    let ty = self.intern_type(TypeKind::Function(self[function].signature));
                    self.associate(ty, arg.loc, &mut associated);
                }
            }
        }
        // In a template the lookup is made from the point of instantiation.
        let position =
            if self.is_in_template() { self.items.horizon.max(self.env.position) } else { self.env.position };
        for namespace in associated.namespaces {
            self.namespace_members(namespace, name, position, found);
        }
        for class in associated.classes {
            for index in 0..self[class].state.friend_functions.len() {
                let (friend_name, entity) = self[class].state.friend_functions[index];
                if friend_name == name {
                    let entity = self.resolve_pending(entity);
                    let owner = Owner::Namespace(self.enclosing_namespace(Owner::Class(class)));
                    found.push(Binding { entity, owner, access: Access::Public, position: 0, sequence: 0 });
                }
            }
        }
        found.retain(|binding| self.function_or_pattern(binding.entity).is_some());
        self.narrow(found, Wanted::Anything);
    }

    fn associate(&mut self, ty: Type, loc: Loc, associated: &mut Associated) {
        match self[ty] {
            TypeKind::Pointer(inner)
            | TypeKind::LvalueRef(inner)
            | TypeKind::RvalueRef(inner)
            | TypeKind::Array(inner, _) => {
                self.associate(inner, loc, associated);
            }
            TypeKind::MemberPointer { class, member } => {
                self.associate(class, loc, associated);
                self.associate(member, loc, associated);
            }
            TypeKind::Function(signature) => {
                let signature = self[signature].clone();
                for &ty in signature.params.iter().chain([&signature.result]) {
                    self.associate(ty, loc, associated);
                }
            }
            TypeKind::Enum(id) => self.associate_owner(self[id].owner, associated),
            TypeKind::Class(class) if associated.visited.insert(class) => {
                let _ = self.complete_class(class, loc);
                self.associate_with_bases(class, associated);
                self.associate_owner(self[class].owner, associated);
                for arg in self[class].instance.map(|instance| self.flattened(instance.args)).unwrap_or_default() {
                    match arg {
                        Arg::Type(ty) => self.associate(ty, loc, associated),
                        Arg::Template(template) => self.associate_owner(self[template].owner, associated),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn associate_with_bases(&self, class: ClassId, associated: &mut Associated) {
        self.associate_owner(Owner::Class(class), associated);
        for base in &self[class].bases {
            self.associate_with_bases(base.class, associated);
        }
    }

    fn associate_owner(&self, owner: Owner, associated: &mut Associated) {
        if let Owner::Class(class) = owner
            && !self[class].state.friend_functions.is_empty()
            && !associated.classes.contains(&class)
        {
            associated.classes.push(class);
        }
        let namespace = self.items.home(self.enclosing_namespace(owner));
        if !associated.namespaces.contains(&namespace) {
            associated.namespaces.push(namespace);
        }
    }

    /// `std::name`, wherever it is declared, for the constructs that the language defines by the library.
    pub(crate) fn std_entity(&mut self, name: &str) -> Option<Entity> {
        let env = self.scopes.namespace_env(NamespaceId(0), self.items.horizon.max(self.env.position));
        self.with_env(env, |checker| {
            let std = checker.lookup_in_namespace(NamespaceId(0), ident("std"), Wanted::Scope);
            let Entity::Namespace(std) = std.first()?.entity else { return None };
            checker.lookup_in_namespace(std, ident(name), Wanted::Anything).first().map(|binding| binding.entity)
        })
    }

    pub fn is_std(&self, owner: Owner) -> bool {
        let Owner::Namespace(id) = owner else { return false };
        let namespace = &self.skeleton.namespaces()[id.0 as usize];
        namespace.parent == Some(NamespaceId(0)) && namespace.name.is_some_and(|name| name.as_str() == "std")
    }
}

#[derive(Default)]
struct Associated {
    namespaces: SmallVec<[NamespaceId; 4]>,
    /// Only those that have friend functions.
    classes: SmallVec<[ClassId; 4]>,
    visited: rustc_hash::FxHashSet<ClassId>,
}

pub(crate) fn ident(text: &str) -> DeclName {
    DeclName::Ident(Symbol::intern(text))
}
