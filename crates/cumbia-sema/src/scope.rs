//! Scopes, what names are bound to, and the environment in which a piece of syntax is checked.
//!
//! Scopes form a tree that only grows, so an [`Env`] can be kept with unchecked syntax and still mean the same later.

use cumbia_syntax::Skeleton;
use rustc_hash::FxHashMap;

use crate::prelude::*;

/// Blocks with more names than this get an index.
const LINEAR_LIMIT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entity {
    Namespace(NamespaceId),
    /// A class or enumeration by its own name, which a function or variable of the same scope hides.
    Tag(Type),
    Typedef(Type),
    Template(TemplateId),
    Function(FunctionId),
    Variable(VariableId),
    Field(FieldId),
    Enumerator(EnumeratorId),
    /// What a template parameter is bound to.
    Arg(Arg),
    /// A parameter outside its function's body, where only its type matters. For a pack this is a pack of types.
    Parameter(u16, Arg),
    /// An index into `Scopes::variable_packs`.
    VariablePack(u32),
    /// A member or friend function that nothing has looked up yet; an index into `Scopes::pending`.
    Pending(u32),
    /// Its declaration had an error.
    Error,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    pub(crate) entity: Entity,
    pub(crate) owner: Owner,
    pub(crate) access: Access,
    /// The item that declares it.
    pub(crate) position: u32,
    /// Orders the bindings that one item, or one class, makes.
    pub(crate) sequence: u32,
}

pub(crate) type Found = SmallVec<[Binding; 1]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScopeId(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Env {
    pub(crate) scope: ScopeId,
    /// The item that holds the text. Later items are not visible.
    pub(crate) position: u32,
    /// Bindings of the same item, or of an enclosing class, are visible below this sequence number.
    pub(crate) limit: u32,
    pub(crate) pack: PackIndex,
    pub(crate) is_unevaluated: bool,
    /// In an expression that must be constant, and so captures nothing.
    pub(crate) is_constant: bool,
    /// In the specifiers of an out-of-line member, which do not see into its class.
    pub(crate) is_before_declarator: bool,
    /// In the qualifier of a type's name, as against a declarator's, which may be private.
    pub(crate) is_naming_type: bool,
    /// Set when a lookup finds a template parameter or a member of a class template.
    pub(crate) saw_template_param: bool,
}

impl Env {
    /// The same place, seeing all of its own item and of the enclosing classes, as a function's body does.
    pub(crate) fn complete(self) -> Env {
        Env { limit: u32::MAX, is_unevaluated: false, is_constant: false, is_before_declarator: false, ..self }
    }
}

/// Which element the packs of the innermost expansion stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PackIndex {
    None,
    At(u32),
    /// The expansion cannot be carried out yet.
    Retained,
}

pub(crate) struct Scope {
    pub(crate) kind: ScopeKind,
    pub(crate) parent: Option<ScopeId>,
    /// How many of its parent's local names had been declared when it opened.
    pub(crate) visible_in_parent: u32,
    /// What a declaration here belongs to.
    pub(crate) owner: Owner,
    /// The type of `*this`, where there is one.
    pub(crate) this: Option<Type>,
    /// Whether some template parameter in view is not bound to a concrete argument.
    pub(crate) is_dependent: bool,
}

pub(crate) enum ScopeKind {
    Namespace(NamespaceId),
    Class(ClassId),
    /// The class that a qualified declarator names.
    EnteredClass(ClassId),
    Enum(EnumId),
    /// The arguments may be fewer than the parameters, while defaults are being filled in.
    Template(P<ast::TemplateHeader>, Args),
    Block(Box<Block>),
    /// Declares nothing, and only changes the owner or `this`.
    Empty,
}

#[derive(Default)]
pub(crate) struct Block {
    names: Vec<(DeclName, Entity)>,
    index: FxHashMap<DeclName, SmallVec<[u32; 1]>>,
    pub(crate) directives: Vec<NamespaceId>,
}

impl Block {
    /// What `name` is bound to among the first `visible` names.
    pub(crate) fn get(&self, name: DeclName, visible: u32) -> SmallVec<[Entity; 2]> {
        if self.names.len() <= LINEAR_LIMIT {
            let names = self.names.iter().take(visible as usize);
            return names.filter(|entry| entry.0 == name).map(|entry| entry.1).collect();
        }
        let indices = self.index.get(&name).into_iter().flatten();
        indices.filter(|&&index| index < visible).map(|&index| self.names[index as usize].1).collect()
    }

    pub(crate) fn identifiers(&self) -> impl Iterator<Item = Symbol> {
        self.names.iter().filter_map(|entry| if let DeclName::Ident(name) = entry.0 { Some(name) } else { None })
    }

    fn insert(&mut self, name: DeclName, entity: Entity) {
        self.names.push((name, entity));
        let unindexed = match self.names.len() {
            length if length <= LINEAR_LIMIT => return,
            length if length == LINEAR_LIMIT + 1 => 0,
            length => length - 1,
        };
        for (index, entry) in self.names.iter().enumerate().skip(unindexed) {
            self.index.entry(entry.0).or_default().push(index as u32);
        }
    }
}

pub(crate) struct Scopes {
    /// The first ones are the namespaces', in the same order.
    all: Vec<Scope>,
    next_sequence: u32,
    pub(crate) variable_packs: Vec<Vec<VariableId>>,
    pub(crate) pending: Vec<crate::class::PendingFunction>,
}

impl Scopes {
    pub(crate) fn new(skeleton: &Skeleton) -> Scopes {
        let namespaces = skeleton.namespaces().iter().zip(0..);
        let all = namespaces.map(|(namespace, index)| Scope {
            kind: ScopeKind::Namespace(NamespaceId(index)),
            parent: namespace.parent.map(|parent| ScopeId(parent.0)),
            visible_in_parent: 0,
            owner: Owner::Namespace(NamespaceId(index)),
            this: None,
            is_dependent: false,
        });
        Scopes { all: all.collect(), next_sequence: 0, variable_packs: Vec::new(), pending: Vec::new() }
    }

    pub(crate) fn namespace_env(&self, namespace: NamespaceId, position: u32) -> Env {
        Env {
            scope: ScopeId(namespace.0),
            position,
            limit: u32::MAX,
            pack: PackIndex::None,
            is_unevaluated: false,
            is_constant: false,
            is_before_declarator: false,
            is_naming_type: false,
            saw_template_param: false,
        }
    }

    pub(crate) fn get(&self, id: ScopeId) -> &Scope {
        &self.all[id.0 as usize]
    }

    /// Lets `inner` see all that `outer` declares, also after the scopes between them opened.
    pub(crate) fn reveal(&mut self, mut inner: ScopeId, outer: ScopeId) {
        while let Some(parent) = self.get(inner).parent.filter(|_| inner != outer) {
            self.all[inner.0 as usize].visible_in_parent = u32::MAX;
            inner = parent;
        }
    }

    /// `id` and the scopes around it, innermost first.
    pub(crate) fn chain(&self, id: ScopeId) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self.get(id)), |scope| scope.parent.map(|parent| self.get(parent)))
    }
}

impl Checker {
    pub(crate) fn with_env<T>(&mut self, env: Env, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.env, env);
        let result = work(self);
        self.env = outer;
        result
    }

    /// Runs `work` in a scope inside the present one.
    pub(crate) fn in_scope<T>(&mut self, kind: ScopeKind, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.env.scope;
        self.env = self.child_env(self.env, kind);
        let result = work(self);
        self.env.scope = outer;
        result
    }

    pub(crate) fn in_block<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.in_scope(ScopeKind::Block(Box::default()), work)
    }

    pub(crate) fn unevaluated<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.env.is_unevaluated, true);
        let result = work(self);
        self.env.is_unevaluated = outer;
        result
    }

    /// Runs `work` on an expression that must be constant, which is evaluated even inside an operand that is not.
    pub(crate) fn as_constant<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let Env { is_unevaluated, is_constant, .. } = self.env;
        (self.env.is_unevaluated, self.env.is_constant) = (false, true);
        let result = work(self);
        (self.env.is_unevaluated, self.env.is_constant) = (is_unevaluated, is_constant);
        result
    }

    pub(crate) fn scope(&self) -> &Scope {
        self.scopes.get(self.env.scope)
    }

    pub(crate) fn scope_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.scopes.all[id.0 as usize]
    }

    pub(crate) fn owner(&self) -> Owner {
        self.scope().owner
    }

    /// The present environment, blind to whatever is declared from now on.
    pub(crate) fn frozen_env(&self) -> Env {
        Env { limit: self.env.limit.min(self.scopes.next_sequence), ..self.env }
    }

    pub(crate) fn child_env(&mut self, env: Env, kind: ScopeKind) -> Env {
        let parent = self.scopes.get(env.scope);
        let mut scope = Scope {
            parent: Some(env.scope),
            visible_in_parent: if let ScopeKind::Block(block) = &parent.kind { block.names.len() as u32 } else { 0 },
            owner: parent.owner,
            this: parent.this,
            is_dependent: parent.is_dependent,
            kind,
        };
        match scope.kind {
            ScopeKind::Class(class) | ScopeKind::EnteredClass(class) => {
                scope.owner = Owner::Class(class);
                if self[class].state.closure.is_none() {
                    scope.this = None;
                }
            }
            ScopeKind::Template(_, args) => scope.is_dependent |= self.args_are_dependent(args),
            _ => {}
        }
        self.scopes.all.push(scope);
        Env { scope: ScopeId(self.scopes.all.len() as u32 - 1), ..env }
    }

    pub(crate) fn template_env(&mut self, env: Env, header: &P<ast::TemplateHeader>, args: Args) -> Env {
        self.child_env(env, ScopeKind::Template(header.clone(), args))
    }

    /// `env`, where `*this` has this type.
    pub(crate) fn this_env(&mut self, env: Env, this: Type) -> Env {
        let env = self.child_env(env, ScopeKind::Empty);
        self.scope_mut(env.scope).this = Some(this);
        env
    }

    /// The environment after a declarator that is qualified by `owner`. The template parameters in view stay so.
    pub(crate) fn entered_env(&mut self, env: Env, owner: Owner) -> Env {
        let mut classes = Vec::new();
        let mut outermost = owner;
        while let Owner::Class(class) = outermost {
            classes.push(class);
            outermost = self[class].owner;
        }
        let mut entered = env;
        if let Owner::Namespace(namespace) = outermost {
            let headers = self.scopes.chain(env.scope).filter_map(|scope| match &scope.kind {
                ScopeKind::Template(header, args) => Some((header.clone(), *args)),
                _ => None,
            });
            let headers: Vec<_> = headers.collect();
            entered.scope = ScopeId(namespace.0);
            for (header, args) in headers.into_iter().rev() {
                entered = self.template_env(entered, &header, args);
            }
        }
        classes.into_iter().rev().fold(entered, |env, class| self.child_env(env, ScopeKind::EnteredClass(class)))
    }

    pub(crate) fn enclosing_namespace(&self, mut owner: Owner) -> NamespaceId {
        loop {
            owner = match owner {
                Owner::Namespace(namespace) => return namespace,
                Owner::Class(class) => self[class].owner,
                Owner::Function(function) => self[function].owner,
                Owner::Variable(variable) => self[variable].owner,
            };
        }
    }

    pub(crate) fn new_binding(&mut self, entity: Entity, owner: Owner, access: Access) -> Binding {
        self.scopes.next_sequence += 1;
        Binding { entity, owner, access, position: self.env.position, sequence: self.scopes.next_sequence - 1 }
    }

    /// The innermost scope that declarations go into.
    pub(crate) fn declaring_scope(&self) -> ScopeId {
        let mut id = self.env.scope;
        loop {
            match self.scopes.get(id) {
                Scope {
                    kind: ScopeKind::Template(..) | ScopeKind::Empty | ScopeKind::Enum(_),
                    parent: Some(parent),
                    ..
                } => {
                    id = *parent;
                }
                _ => return id,
            }
        }
    }

    pub(crate) fn is_in_block(&self) -> bool {
        matches!(self.scopes.get(self.declaring_scope()).kind, ScopeKind::Block(_))
    }

    /// Binds `name` in the innermost namespace, class or block.
    pub(crate) fn bind(&mut self, name: DeclName, entity: Entity, access: Access) {
        let id = self.declaring_scope();
        match &mut self.scope_mut(id).kind {
            ScopeKind::Block(block) => block.insert(name, entity),
            &mut ScopeKind::Namespace(namespace) => self.bind_in_namespace(namespace, name, entity),
            &mut (ScopeKind::Class(class) | ScopeKind::EnteredClass(class)) => {
                self.bind_member(class, name, entity, access)
            }
            _ => {}
        }
    }

    pub(crate) fn bind_member(&mut self, class: ClassId, name: DeclName, entity: Entity, access: Access) {
        let binding = self.new_binding(entity, Owner::Class(class), access);
        self[class].state.members.entry(name).or_default().push(binding);
    }

    /// What `name` has been declared as in the innermost namespace, class or block.
    pub(crate) fn declared_here(&mut self, name: DeclName) -> SmallVec<[Entity; 2]> {
        match &self.scopes.get(self.declaring_scope()).kind {
            ScopeKind::Block(block) => block.get(name, u32::MAX),
            &ScopeKind::Namespace(namespace) => self.declared_in_namespace(namespace, name),
            &(ScopeKind::Class(class) | ScopeKind::EnteredClass(class)) => {
                self[class].state.members.get(&name).into_iter().flatten().map(|binding| binding.entity).collect()
            }
            _ => SmallVec::new(),
        }
    }
}
