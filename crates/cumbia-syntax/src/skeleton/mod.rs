//! One view's declarations without the user's opaque function bodies: the checker's input.
//!
//! A skeleton holds no position, so it stays equal when a body is edited or text moves. Source 0 is all of the
//! user's text; each further source is a system segment, whose outline is shared and never copied.

mod bodies;
mod build;
mod positions;
mod pragmas;
mod user_text;

use std::sync::Arc;

use cumbia_source::{Symbol, Token};
use smallvec::SmallVec;

use crate::ast::{Loc, SourceId, TokenRange};
use crate::outline::{Context, Index, IndexName, ItemKind, Outline};
pub use build::{Outlined, outline};
pub use positions::Positions;
use pragmas::PragmaStates;

/// An item's ordinal in translation order, which is also a position for lookup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub u32);

/// An index into `Skeleton::namespaces`. 0 is the global namespace, and a parent precedes its children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamespaceId(pub u32);

/// A declaration at namespace scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub namespace: NamespaceId,
    pub tokens: TokenRange,
    pub kind: ItemKind,
    pub is_system: bool,
    pub c_linkage: bool,
    /// As in `extern "C" int x;`, which is no definition.
    pub in_linkage_spec_without_braces: bool,
    pub pack: Option<u32>,
    /// From the attribute of an enclosing namespace, or else from `#pragma GCC visibility`.
    pub visibility: Option<Symbol>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    pub parent: Option<NamespaceId>,
    pub name: Option<Symbol>,
    pub is_inline: bool,
    pub abi_tags: Vec<Symbol>,
    /// The first item after the namespace was first opened.
    pub first_item: ItemId,
}

pub struct Skeleton {
    sources: Vec<Source>,
    /// Stretches of consecutive items from one source, in order.
    runs: Vec<Run>,
    user_item_ids: Vec<ItemId>,
    namespaces: Vec<Namespace>,
    item_count: u32,
}

struct Source {
    tokens: Arc<[Token]>,
    outline: Arc<Outline>,
    /// The view's namespace for each `Context::namespace` of the outline.
    namespaces: Vec<NamespaceId>,
    /// What surrounds the `#include`.
    context: Context,
    first_item: ItemId,
    pragmas: PragmaStates,
}

struct Run {
    first: ItemId,
    source: SourceId,
    first_local: u32,
}

impl Skeleton {
    pub fn source_count(&self) -> usize {
        self.sources.len()
    }

    pub fn is_system_source(&self, source: SourceId) -> bool {
        source.0 != 0
    }

    pub fn tokens(&self, source: SourceId) -> &Arc<[Token]> {
        &self.sources[source.0 as usize].tokens
    }

    pub fn item_count(&self) -> usize {
        self.item_count as usize
    }

    pub fn item(&self, id: ItemId) -> Item {
        let run = &self.runs[self.runs.partition_point(|run| run.first <= id) - 1];
        let source = &self.sources[run.source.0 as usize];
        let item = &source.outline.items[(run.first_local + id.0 - run.first.0) as usize];
        let pragmas = source.pragmas.at(item.start);
        Item {
            namespace: source.namespaces[item.context.namespace as usize],
            tokens: TokenRange { source: run.source, start: item.start, end: item.end },
            kind: item.kind,
            is_system: self.is_system_source(run.source),
            c_linkage: item.context.c_linkage.or(source.context.c_linkage).unwrap_or(false),
            in_linkage_spec_without_braces: item.has_own_linkage,
            pack: pragmas.pack,
            visibility: item.context.visibility.or(pragmas.visibility).or(source.context.visibility),
        }
    }

    pub fn namespaces(&self) -> &[Namespace] {
        &self.namespaces
    }

    /// The items of any namespace and kind that may declare `name`, in order.
    pub fn items_named(&self, name: IndexName) -> impl DoubleEndedIterator<Item = ItemId> + use<> {
        self.look_up(name, |outline| &outline.names).into_iter()
    }

    /// Every identifier that some item may declare, in no order.
    pub fn declared_names(&self) -> impl Iterator<Item = Symbol> {
        let names = self.sources.iter().flat_map(|source| source.outline.names.keys());
        names.filter_map(|name| if let IndexName::Ident(name) = name { Some(*name) } else { None })
    }

    /// The items that say `struct name` other than to define it, in order. The first may declare the class.
    pub fn items_mentioning_class(&self, name: Symbol) -> impl DoubleEndedIterator<Item = ItemId> + use<> {
        self.look_up(name, |outline| &outline.class_mentions).into_iter()
    }

    /// The items that are checked whether or not a lookup reaches them, in order: the user's, using-directives,
    /// and the system's that may emit something.
    pub fn eager_items(&self) -> impl Iterator<Item = ItemId> + use<> {
        let mut items = self.user_item_ids.clone();
        for source in &self.sources[1..] {
            items.extend(source.outline.roots.iter().map(|local| ItemId(source.first_item.0 + local)));
        }
        items.sort_unstable();
        items.into_iter()
    }

    /// The `#pragma pack` in force at a token, for a class that is nested in an item.
    pub fn pack_at(&self, loc: Loc) -> Option<u32> {
        self.sources.get(loc.source.0 as usize)?.pragmas.at(loc.token).pack
    }

    /// Whether `#pragma nv_exec_check_disable` stands before one of the tokens of `range`.
    pub fn disables_exec_check(&self, range: TokenRange) -> bool {
        let source = self.sources.get(range.source.0 as usize);
        source.is_some_and(|source| source.pragmas.disables_exec_check(range.start..range.end))
    }

    fn look_up<K: Eq + std::hash::Hash>(&self, key: K, index: impl Fn(&Outline) -> &Index<K>) -> SmallVec<[ItemId; 8]> {
        let mut items = SmallVec::new();
        for source in &self.sources[1..] {
            if let Some(locals) = index(&source.outline).get(&key) {
                items.extend(locals.iter().map(|local| ItemId(source.first_item.0 + local)));
            }
        }
        if let Some(locals) = index(&self.sources[0].outline).get(&key) {
            items.extend(locals.iter().map(|&local| self.user_item_ids[local as usize]));
            items.sort();
        }
        items
    }
}

/// All else in a skeleton follows from its sources' tokens and pragmas.
impl PartialEq for Skeleton {
    fn eq(&self, other: &Skeleton) -> bool {
        let is_same = |(a, b): (&Source, &Source)| {
            (Arc::ptr_eq(&a.tokens, &b.tokens) || a.tokens == b.tokens) && a.pragmas == b.pragmas
        };
        self.sources.len() == other.sources.len() && self.sources.iter().zip(&other.sources).all(is_same)
    }
}

impl Eq for Skeleton {}

impl std::fmt::Debug for Skeleton {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Skeleton({} items in {} sources)", self.item_count, self.sources.len())
    }
}
