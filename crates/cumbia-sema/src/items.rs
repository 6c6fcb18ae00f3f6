//! Loads the items of the skeleton: the user's in order, and a system header's when something reaches for it.
//!
//! An item is checked at its own position, so what it means does not depend on when it is loaded.

use cumbia_source::Diagnostic;
use cumbia_syntax::{IndexName, ItemId, ItemKind, Skeleton};
use rustc_hash::FxHashMap;

use crate::Declarations;
use crate::names::{NameScope, decl_name};
use crate::prelude::*;

pub(crate) struct Items {
    is_loaded: Vec<bool>,
    /// For each namespace, the nearest one around it that is neither inline nor unnamed. Buckets are kept there.
    homes: Vec<NamespaceId>,
    buckets: FxHashMap<(NamespaceId, DeclName), Bucket>,
    /// For each home, its using-directives and their positions.
    pub(crate) directives: Vec<Vec<(NamespaceId, u32)>>,
    /// Out-of-line members of class templates, which are checked once for each instantiation that needs them.
    templated_members: FxHashMap<ItemId, P<ast::Declaration>>,
    /// The user's text that caused the present work. Instantiation sees nothing that is declared after it.
    pub(crate) horizon: u32,
    /// The last of the user's items that the class being completed has relied on.
    pub(crate) relied_on: u32,
    /// What eager items have declared.
    decls: Vec<Decl>,
    eager_item: Option<u32>,
}

struct Bucket {
    /// Last first.
    unloaded: Vec<ItemId>,
    bindings: Vec<Binding>,
    /// Declared by a friend or in a block, and so found only by redeclarations.
    hidden: Vec<(NamespaceId, Entity)>,
}

impl Items {
    pub(crate) fn new(skeleton: &Skeleton) -> Items {
        let mut homes: Vec<NamespaceId> = Vec::new();
        for (namespace, index) in skeleton.namespaces().iter().zip(0..) {
            homes.push(match namespace.parent {
                Some(parent) if namespace.is_inline || namespace.name.is_none() => homes[parent.0 as usize],
                _ => NamespaceId(index),
            });
        }
        Items {
            is_loaded: vec![false; skeleton.item_count()],
            directives: vec![Vec::new(); homes.len()],
            homes,
            buckets: FxHashMap::default(),
            templated_members: FxHashMap::default(),
            horizon: 0,
            relied_on: 0,
            decls: Vec::new(),
            eager_item: None,
        }
    }

    pub(crate) fn home(&self, namespace: NamespaceId) -> NamespaceId {
        self.homes[namespace.0 as usize]
    }
}

impl Checker {
    /// Checks the user's declarations and the roots among the system's, but no function's body.
    pub fn check_declarations(&mut self) -> Declarations {
        let skeleton = self.skeleton.clone();
        let ((), diagnostics) = self.collecting(|checker| {
            for item in skeleton.eager_items() {
                checker.items.horizon = item.0;
                checker.items.eager_item = Some(item.0);
                checker.load_item(item);
            }
        });
        self.items.eager_item = None;
        self.items.horizon = u32::MAX;
        self.forget_order_dependence();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut decls = std::mem::take(&mut self.items.decls);
        decls.retain(|&decl| seen.insert(decl));
        Declarations { decls, diagnostics }
    }

    /// Checks every item that nothing has reached, with the bodies that are not templates.
    pub fn check_system_items(&mut self) -> Vec<Diagnostic<Loc>> {
        let ((), mut diagnostics) = self.collecting(|checker| {
            for item in 0..checker.skeleton.item_count() as u32 {
                checker.load_item(ItemId(item));
            }
            let mut index = 0;
            while index < checker.classes.len() {
                let class = ClassId(index as u32);
                if checker[class].state.definition.is_some() && !checker.is_templated(Owner::Class(class)) {
                    let _ = checker.complete_class(class, checker[class].loc);
                    checker.declare_pending_members(class);
                }
                index += 1;
            }
        });
        let functions = (0..self.functions.len() as u32).map(FunctionId);
        let functions = functions.filter(|&function| {
            self[function].is(FunctionFlags::SYSTEM)
                && matches!(self[function].state.definition, Some(Definition::Written(_)))
                && !self.is_templated(Owner::Function(function))
        });
        let variables = (0..self.variables.len() as u32).map(VariableId);
        let variables = variables
            .filter(|&variable| self.is_system(self[variable].loc) && !self.is_templated(Owner::Variable(variable)));
        for decl in functions.map(Decl::Function).chain(variables.map(Decl::Variable)).collect::<Vec<_>>() {
            diagnostics.extend(self.diagnostics(decl));
        }
        diagnostics
    }

    pub(crate) fn is_checking_declarations(&self) -> bool {
        self.items.eager_item.is_some()
    }

    pub(crate) fn item(&self) -> Option<cumbia_syntax::Item> {
        ((self.env.position as usize) < self.skeleton.item_count())
            .then(|| self.skeleton.item(ItemId(self.env.position)))
    }

    pub(crate) fn in_system_item(&self) -> bool {
        self.item().is_some_and(|item| item.is_system)
    }

    /// Lists `decl` among the unit's declarations if an eager item declares it.
    pub(crate) fn record_decl(&mut self, decl: Decl) {
        if self.items.eager_item == Some(self.env.position) {
            self.items.decls.push(decl);
        }
    }

    pub(crate) fn record_instantiation(&mut self, decl: Decl) {
        self.items.decls.push(decl);
    }

    pub(crate) fn load_item(&mut self, id: ItemId) {
        if std::mem::replace(&mut self.items.is_loaded[id.0 as usize], true) {
            return;
        }
        let item = self.skeleton.item(id);
        let env = self.scopes.namespace_env(item.namespace, id.0);
        let _ = self.on_demand(Demand::Item, item.tokens.loc(), env, |checker| {
            let (declarations, errors) = checker.parse_item(item.tokens, None);
            checker.emit_all(errors);
            for declaration in declarations {
                if !item.is_system && !declaration.headers.is_empty() {
                    checker.check_template_syntax(item.tokens);
                    checker.check_template_names(&declaration);
                }
                if !checker.is_member_of_class_template(&declaration) {
                    let _ = checker.declare(&declaration, &declaration.headers, Access::Public);
                }
            }
            Ok(())
        });
    }

    fn bucket(&mut self, home: NamespaceId, name: DeclName) -> &mut Bucket {
        let Checker { items: Items { buckets, homes, .. }, skeleton, .. } = self;
        buckets.entry((home, name)).or_insert_with(|| {
            let named = index_name(name, None).into_iter().flat_map(|name| skeleton.items_named(name));
            let mut unloaded: Vec<_> = named
                .filter(|&id| {
                    let item = skeleton.item(id);
                    item.kind == ItemKind::Ordinary && homes[item.namespace.0 as usize] == home
                })
                .collect();
            unloaded.reverse();
            let mut bindings = Vec::new();
            if let DeclName::Ident(name) = name {
                for (namespace, index) in skeleton.namespaces().iter().zip(0..) {
                    if namespace.name == Some(name)
                        && let Some(parent) = namespace.parent
                        && homes[parent.0 as usize] == home
                    {
                        let (entity, owner) = (Entity::Namespace(NamespaceId(index)), Owner::Namespace(parent));
                        let position = namespace.first_item.0;
                        bindings.push(Binding { entity, owner, access: Access::Public, position, sequence: 0 });
                    }
                }
            }
            Bucket { unloaded, bindings, hidden: Vec::new() }
        })
    }

    /// The bindings of `name` in `namespace` and the inline ones around and within it, with the items before
    /// `position` loaded. Later ones may be there too.
    pub(crate) fn load_bucket(&mut self, namespace: NamespaceId, name: DeclName, position: u32) -> &[Binding] {
        let home = self.items.home(namespace);
        while let Some(item) = self.bucket(home, name).unloaded.pop_if(|item| item.0 < position) {
            self.load_item(item);
        }
        &self.bucket(home, name).bindings
    }

    /// Loads the first item that may declare a class by mentioning it, as in `void f(struct S*)`.
    pub(crate) fn load_class_mentions(&mut self, name: Symbol) -> bool {
        let skeleton = self.skeleton.clone();
        let position = self.env.position;
        let item = skeleton
            .items_mentioning_class(name)
            .find(|item| item.0 < position && !self.items.is_loaded[item.0 as usize]);
        item.inspect(|&item| self.load_item(item)).is_some()
    }

    /// Declares the members and friends of each class, not a template, whose item has both `friend` and this name.
    pub(crate) fn load_classes_befriending(&mut self, name: Symbol) {
        let skeleton = self.skeleton.clone();
        for id in (0..self.items.horizon.min(skeleton.item_count() as u32)).map(ItemId) {
            let range = skeleton.item(id).tokens;
            let tokens = skeleton.tokens(range.source)[range.start as usize..range.end as usize].iter();
            if tokens
                .skip_while(|token| token.kind != cumbia_source::TokenKind::KwFriend)
                .all(|token| token.text != name)
            {
                continue;
            }
            self.load_item(id);
            for class in (0..self.classes.len() as u32).map(ClassId) {
                let is_here =
                    self[class].state.definition.as_ref().is_some_and(|definition| definition.1.position == id.0);
                if is_here && !self.is_templated(Owner::Class(class)) && self.is_complete(self.class_type(class)) {
                    self.declare_pending_members(class);
                }
            }
        }
    }

    pub(crate) fn bind_in_namespace(&mut self, namespace: NamespaceId, name: DeclName, entity: Entity) {
        let binding = self.new_binding(entity, Owner::Namespace(namespace), Access::Public);
        let bindings = &mut self.bucket(self.items.home(namespace), name).bindings;
        match bindings.iter_mut().find(|known| known.entity == entity && known.owner == binding.owner) {
            Some(known) if known.position > binding.position => *known = binding,
            Some(_) => {}
            None => {
                let index = bindings.partition_point(|known| known.position <= binding.position);
                bindings.insert(index, binding);
            }
        }
    }

    pub(crate) fn bind_hidden(&mut self, namespace: NamespaceId, name: DeclName, entity: Entity) {
        self.bucket(self.items.home(namespace), name).hidden.push((namespace, entity));
    }

    /// Everything that a declaration of `name` in `namespace` may be redeclaring.
    pub(crate) fn declared_in_namespace(&mut self, namespace: NamespaceId, name: DeclName) -> SmallVec<[Entity; 2]> {
        self.load_bucket(namespace, name, self.env.position);
        let bucket = self.bucket(self.items.home(namespace), name);
        let visible = bucket.bindings.iter().filter(|binding| binding.owner == Owner::Namespace(namespace));
        let hidden = bucket.hidden.iter().filter(|entry| entry.0 == namespace);
        visible.map(|binding| binding.entity).chain(hidden.map(|entry| entry.1)).collect()
    }

    /// The items that may define, specialize or instantiate `owner`'s member `name` from outside, last first.
    fn related_items(&self, owner: Owner, name: DeclName) -> Vec<ItemId> {
        let owner_name = match owner {
            Owner::Namespace(namespace) => self.skeleton.namespaces()[namespace.0 as usize].name,
            Owner::Class(class) => self[class].name,
            _ => return Vec::new(),
        };
        let home = self.items.home(self.enclosing_namespace(owner));
        let home_name = self.skeleton.namespaces()[home.0 as usize].name;
        let named = index_name(name, owner_name).into_iter().flat_map(|name| self.skeleton.items_named(name));
        let mut items: Vec<_> = named
            .filter(|&id| {
                let item = self.skeleton.item(id);
                let is_near = self.items.home(item.namespace) == home;
                match (item.kind, owner) {
                    (ItemKind::Member { qualifier, .. }, Owner::Class(_)) => Some(qualifier) == owner_name,
                    (ItemKind::Member { qualifier, .. }, _) => [owner_name, home_name].contains(&Some(qualifier)),
                    (ItemKind::Specialization | ItemKind::DeductionGuide, Owner::Namespace(_)) => is_near,
                    (ItemKind::Instantiation { .. }, _) => is_near,
                    _ => false,
                }
            })
            .collect();
        items.reverse();
        items
    }

    /// Loads whatever, up to the horizon, may redeclare, define, specialize or instantiate `owner`'s member `name`.
    pub(crate) fn load_related(&mut self, owner: Owner, name: DeclName) {
        let horizon = self.items.horizon;
        if let Owner::Namespace(namespace) = owner {
            self.load_bucket(namespace, name, horizon);
        }
        let templated_class = match owner {
            Owner::Class(class) if self.is_templated(owner) => Some(class),
            _ => None,
        };
        if let Some(class) = templated_class {
            if self[class].state.loaded_names.contains(&name) {
                return;
            }
            if horizon == u32::MAX {
                self[class].state.loaded_names.push(name);
            }
        }
        for id in self.related_items(owner, name).into_iter().rev().take_while(|item| item.0 < horizon) {
            match (templated_class, self.skeleton.item(id).kind) {
                (Some(class), ItemKind::Member { is_template: true, .. }) => self.instantiate_member_item(id, class),
                _ => self.load_item(id),
            }
        }
    }

    /// Loads the definition and specializations of a class or variable template.
    pub(crate) fn load_specializations(&mut self, template: TemplateId) {
        let Template { owner, name, .. } = self[template];
        if !matches!(owner, Owner::Namespace(_)) {
            return self.load_related(owner, name);
        }
        if self[template].state.related_items.is_none() {
            let mut items = self.related_items(owner, name);
            // Constructors are indexed under their class's name too.
            items.retain(|&id| {
                !matches!(self.skeleton.item(id).kind, ItemKind::Instantiation { .. } | ItemKind::DeductionGuide)
            });
            self[template].state.related_items = Some(items);
        }
        let horizon = self.items.horizon;
        if matches!(self[template].state.body, TemplateBody::None) {
            self.load_bucket(self.enclosing_namespace(owner), name, horizon);
        }
        while let Some(item) =
            self[template].state.related_items.as_mut().and_then(|items| items.pop_if(|item| item.0 < horizon))
        {
            self.load_item(item);
        }
    }

    /// Loads the explicit instantiations of a class template.
    pub(crate) fn load_instantiations(&mut self, template: TemplateId) {
        if !std::mem::replace(&mut self[template].state.has_loaded_instantiations, true) {
            let items = self
                .related_items(Owner::Namespace(self.enclosing_namespace(self[template].owner)), self[template].name);
            // One of a constructor is indexed under the same name, and has a declarator.
            let is_class = |checker: &Self, item: ItemId| {
                let item = checker.skeleton.item(item);
                let tokens =
                    &checker.skeleton.tokens(item.tokens.source)[item.tokens.start as usize..item.tokens.end as usize];
                matches!(item.kind, ItemKind::Instantiation { .. })
                    && tokens.iter().take(3).any(|token| matches!(token.text.as_str(), "class" | "struct" | "union"))
            };
            for item in items.into_iter().rev() {
                if is_class(self, item) {
                    self.load_item(item);
                }
            }
        }
    }

    /// The qualified name that a declaration declares.
    fn qualified_name(declaration: &ast::Declaration) -> Option<&P<ast::Name>> {
        let ast::DeclarationKind::Simple(simple) = &declaration.kind else { return None };
        let name = match (simple.declarators.first(), &simple.specs.ty) {
            (Some(first), _) => &first.declarator.name,
            (None, ast::TypeSpec::Class(class)) => &class.name,
            (None, ast::TypeSpec::Enum(enumeration)) => &enumeration.name,
            (None, _) => return None,
        };
        name.as_ref().filter(|name| !name.qualifiers.is_empty())
    }

    fn is_member_of_class_template(&mut self, declaration: &ast::Declaration) -> bool {
        let Some(name) = Self::qualified_name(declaration).filter(|_| !declaration.headers.is_empty()) else {
            return false;
        };
        let env = declaration.headers.iter().fold(self.env, |env, header| self.dependent_env(env, header));
        let scope = self.with_env(env, |checker| checker.quietly(|checker| checker.qualifier_scope(name, None)));
        matches!(scope, Some(Some(NameScope::Dependent(_))))
    }

    /// Checks an out-of-line member of a class template as a member of `class`, if it is one of `class`'s pattern.
    fn instantiate_member_item(&mut self, id: ItemId, class: ClassId) {
        let item = self.skeleton.item(id);
        let env = self.scopes.namespace_env(item.namespace, id.0);
        let _ = self.on_demand(Demand::Class(class), item.tokens.loc(), env, |checker| {
            let (declaration, errors) = match checker.items.templated_members.get(&id) {
                Some(declaration) => (declaration.clone(), Vec::new()),
                None => {
                    let (declarations, errors) = checker.parse_item(item.tokens, Some(class));
                    (declarations.into_iter().next().ok_or(Failed)?, errors)
                }
            };
            if !checker.is_member_of_class_template(&declaration) {
                checker.load_item(id);
                return Ok(());
            }
            let (env, own_headers) = checker.bind_member_headers(&declaration, class).ok_or(Failed)?;
            checker.emit_all(errors);
            checker.items.templated_members.insert(id, declaration.clone());
            checker.with_env(env, |checker| checker.declare(&declaration, own_headers, Access::Public))
        });
    }

    /// Binds the headers that belong to the class templates around `class`, and gives the ones that remain.
    fn bind_member_headers<'a>(
        &mut self,
        declaration: &'a ast::Declaration,
        class: ClassId,
    ) -> Option<(Env, &'a [P<ast::TemplateHeader>])> {
        let name = Self::qualified_name(declaration)?;
        let classes = std::iter::successors(Some(class), |&class| match self[class].owner {
            Owner::Class(outer) => Some(outer),
            _ => None,
        });
        let instantiations: Vec<_> =
            classes.filter_map(|class| self[class].instance.zip(self[class].state.pattern)).collect();
        let mut written =
            name.qualifiers.iter().filter_map(|segment| Some((decl_name(&segment.id), segment.args.as_ref()?)));
        let mut env = self.env;
        let mut headers = &declaration.headers[..];
        for (instance, pattern) in instantiations.into_iter().rev() {
            let (header, rest) = headers.split_first()?;
            let (template_name, written) = written.next()?;
            if template_name != self[instance.template].name || header.params.len() != self[pattern.args].len() {
                return None;
            }
            if !self[instance.template].state.partials.is_empty() {
                let dependent = self.dependent_env(env, header);
                let args = self.with_env(dependent, |checker| {
                    checker.quietly(|checker| checker.template_args(instance.template, written, declaration.loc))
                })?;
                if self[instance.template].state.partials.iter().position(|partial| partial.args == args)
                    != pattern.partial
                {
                    return None;
                }
            }
            env = self.template_env(env, header, pattern.args);
            headers = rest;
        }
        let scope = self.with_env(env, |checker| checker.quietly(|checker| checker.qualifier_scope(name, None)))?;
        (scope == Some(NameScope::Class(class))).then_some((env, headers))
    }
}

fn index_name(name: DeclName, class_name: Option<Symbol>) -> Option<IndexName> {
    Some(match name {
        DeclName::Ident(name) => IndexName::Ident(name),
        DeclName::Operator(operator) => IndexName::Operator(operator),
        DeclName::Constructor => IndexName::Ident(class_name?),
        DeclName::Destructor => IndexName::Destructor,
        DeclName::Conversion => IndexName::Conversion,
        DeclName::LiteralOperator(suffix) => IndexName::LiteralOperator(suffix),
    })
}
