//! Names for entities and types that mean something outside one checker.
//!
//! A checker's ids die with it. A [`StructuralName`] says how to find the thing again: its scope, its signature and its
//! template arguments. So it can be the key of a query, and can carry a kernel from the host's view to a device's.
//! Names are interned for the life of the process, like symbols, so that comparing two never walks them.

mod naming;
mod resolve;

use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::prelude::*;

/// A token, named without the numbers that a checker gives to the versions of opaque bodies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TokenPlace {
    Skeleton(Loc),
    /// A body's key, and an index into its tokens.
    Body(Symbol, u32),
}

#[derive(Clone, Copy)]
pub struct StructuralName(&'static Node);

#[derive(PartialEq, Eq, Hash)]
struct Node {
    head: Head,
    children: Box<[StructuralName]>,
    bodies: Box<[Symbol]>,
    mentions_places: bool,
}

/// The children follow each variant in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Head {
    Global,
    /// `[parent]`
    Namespace(Option<Symbol>),
    /// A class or enumeration that can be looked up. `[owner]`
    Tag(Symbol),
    /// A local or unnamed class or enumeration, with its discriminator. `[owner]`
    SpelledTag(TokenPlace, u32),
    /// `[owner]`
    Variable(Symbol),
    /// A variable that a block declares. `[owner]`
    SpelledVariable(TokenPlace),
    /// `[class]`
    Field(u32),
    /// `[owner, signature]`
    Function(DeclName),
    /// `[class, the base's constructor]`
    Inheriting,
    /// `[owner]`, and for a function template `[owner, signature, header]`
    Template(DeclName),
    /// `[template, arguments]`
    Instance,
    /// Tells apart declarations that nothing else in their names does. It means nothing to another checker. `[name]`
    Twin(u32),

    Builtin(Builtin),
    Complex(Builtin),
    /// `[type]`
    Qualified(Cv),
    /// `[type]`
    Pointer,
    /// `[type]`
    LvalueRef,
    /// `[type]`
    RvalueRef,
    /// `[class, member]`
    MemberPointer,
    /// `[element]`
    Array(Option<u64>),
    /// `[result, parameters...]`
    Signature {
        is_variadic: bool,
        cv: Cv,
        ref_qualifier: RefQualifier,
        is_noexcept: bool,
    },
    /// `[arguments...]`
    Pack,

    /// `[type, value]`
    Constant,
    Indeterminate,
    Int(i128),
    Float(u128),
    Null,
    /// `[variable or function, steps...]`, where a step is a `Field` or one of the next three.
    Address,
    /// `[class]`
    BaseStep(u32),
    /// `[element type]`
    IndexStep(u64),
    /// `[type]`
    PastEndStep,
    /// `[field or function]`
    MemberValue(i64),
    /// `[values...]`
    Record,
    /// `[]` or `[field, value]`
    Union,
    /// `[filler, values...]`
    Elements,

    // The rest is only ever compared.
    Param(ParamRef),
    Member(Symbol),
    Term(TermOp),
    /// A template parameter of this kind, or a constraint.
    HeaderPart(u8),
    Other(&'static str),
}

impl StructuralName {
    fn new(head: Head, children: &[StructuralName]) -> StructuralName {
        static NODES: LazyLock<Mutex<FxHashSet<&'static Node>>> = LazyLock::new(Mutex::default);

        let place =
            if let Head::SpelledTag(place, _) | Head::SpelledVariable(place) = head { Some(place) } else { None };
        let mut bodies: Vec<_> = if let Some(TokenPlace::Body(key, _)) = place { vec![key] } else { Vec::new() };
        for key in children.iter().flat_map(|child| child.bodies()) {
            if !bodies.contains(key) {
                bodies.push(*key);
            }
        }
        let mentions_places = place.is_some() || children.iter().any(|child| child.mentions_places());
        let node = Node { head, children: children.into(), bodies: bodies.into(), mentions_places };
        let mut nodes = NODES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = nodes.get(&node) {
            return StructuralName(known);
        }
        let node = Box::leak(Box::new(node));
        nodes.insert(node);
        StructuralName(node)
    }

    /// The keys of the opaque bodies that declare something in this name. An edit to one changes what it means.
    pub fn bodies(self) -> &'static [Symbol] {
        &self.0.bodies
    }

    /// Whether some part is known only by where it is written.
    pub fn mentions_places(self) -> bool {
        self.0.mentions_places
    }

    fn parts(self) -> (Head, &'static [StructuralName]) {
        match self.0.head {
            Head::Twin(_) => self.0.children[0].parts(),
            head => (head, &self.0.children),
        }
    }
}

impl PartialEq for StructuralName {
    fn eq(&self, other: &StructuralName) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for StructuralName {}

impl Hash for StructuralName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// Shows the entity's own name and no more, since the whole can be exponentially long.
impl std::fmt::Debug for StructuralName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.parts() {
            (Head::Function(name) | Head::Template(name), _) => f.write_str(&crate::display::name_text(name)),
            (Head::Variable(name) | Head::Tag(name), _) => name.fmt(f),
            (Head::Instance, [template, _]) => write!(f, "{template:?}<>"),
            (Head::SpelledVariable(_), [owner]) => write!(f, "variable in {owner:?}"),
            (head, _) => head.fmt(f),
        }
    }
}

/// The names that one checker has given. No two declarations have the same one.
#[derive(Default)]
pub(crate) struct Names {
    of_args: FxHashMap<Arg, StructuralName>,
    of_decls: FxHashMap<Decl, StructuralName>,
    decls: FxHashMap<StructuralName, Decl>,
}

impl Names {
    /// Frees the names of what a body declared, for the entities of its next version.
    pub(crate) fn forget_body(&mut self, key: Symbol) {
        let is_kept = |name: &StructuralName| !name.bodies().contains(&key);
        self.of_args.retain(|_, name| is_kept(name));
        self.of_decls.retain(|_, name| is_kept(name));
        self.decls.retain(|name, _| is_kept(name));
    }
}

impl Checker {
    pub fn token_place(&self, loc: Loc) -> TokenPlace {
        self.body_key(loc.source).map_or(TokenPlace::Skeleton(loc), |key| TokenPlace::Body(key, loc.token))
    }
}
