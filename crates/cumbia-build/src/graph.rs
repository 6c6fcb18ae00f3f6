//! The definitions of one view, and which of them refer to which.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use cumbia_ir::Definition;
use cumbia_source::Symbol;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::store::{self, Key};

/// A definition with what has been worked out about it, which is kept for as long as the front end keeps it.
pub(crate) struct Node {
    pub(crate) definition: Arc<Definition>,
    key: OnceLock<Key>,
}

impl Node {
    pub(crate) fn new(definition: Arc<Definition>) -> Arc<Node> {
        Arc::new(Node { definition, key: OnceLock::new() })
    }

    pub(crate) fn name(&self) -> Symbol {
        self.definition.name()
    }

    pub(crate) fn key(&self) -> Key {
        *self.key.get_or_init(|| store::key(format_args!("{}", self.definition), []))
    }

    /// A number that depends on the name alone.
    pub(crate) fn name_hash(&self) -> u64 {
        FxBuildHasher.hash_one(self.name().as_bytes())
    }

    /// Roughly the work of compiling it, in instructions.
    pub(crate) fn weight(&self) -> u64 {
        let weight = match &*self.definition {
            Definition::Function(function) => 20 + function.code.instructions.len(),
            Definition::Global(global) => {
                4 + global.initializer.as_ref().map_or(0, |data| data.relocations.len() + data.bytes.len() / 64)
            }
        };
        weight as u64
    }
}

/// What LLVM compiles as one module; see [`cumbia_llvm::compile`].
#[derive(Default)]
pub(crate) struct Part {
    pub(crate) owned: Vec<Arc<Node>>,
    pub(crate) borrowed: Vec<Arc<Node>>,
}

impl Part {
    pub(crate) fn new(owned: Vec<Arc<Node>>) -> Part {
        Part { owned, borrowed: Vec::new() }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Arc<Node>> {
        self.owned.iter().chain(&self.borrowed)
    }

    pub(crate) fn kernels(&self) -> impl Iterator<Item = Symbol> {
        self.owned.iter().filter(|node| node.definition.is_kernel()).map(|node| node.name())
    }
}

#[derive(Default)]
pub(crate) struct Graph {
    /// In the front end's order.
    pub(crate) nodes: Vec<Arc<Node>>,
    positions: FxHashMap<Symbol, usize>,
}

impl Graph {
    /// Takes over the nodes of `previous` whose definitions are unchanged.
    pub(crate) fn new(definitions: &[Arc<Definition>], previous: &Graph) -> Graph {
        let node = |definition: &Arc<Definition>| match previous.get(definition.name()) {
            // Comparing is much faster than making a key, and immediate for the same pointer.
            Some(node) if node.definition == *definition => node.clone(),
            _ => Node::new(definition.clone()),
        };
        let positions = definitions.iter().enumerate().map(|(index, definition)| (definition.name(), index)).collect();
        Graph { nodes: definitions.iter().map(node).collect(), positions }
    }

    pub(crate) fn position(&self, name: Symbol) -> Option<usize> {
        self.positions.get(&name).copied()
    }

    pub(crate) fn get(&self, name: Symbol) -> Option<&Arc<Node>> {
        self.position(name).map(|index| &self.nodes[index])
    }

    /// `roots`, then what they reach through nodes that `follow` accepts, in an order that depends on those alone.
    pub(crate) fn closure(&self, roots: Vec<Arc<Node>>, mut follow: impl FnMut(&Node) -> bool) -> Vec<Arc<Node>> {
        let mut seen: FxHashSet<_> = roots.iter().map(|node| node.name()).collect();
        let (mut found, mut next) = (roots, 0);
        while let Some(node) = found.get(next).cloned() {
            let unseen = node.definition.references().iter().filter(|reference| seen.insert(reference.name));
            found.extend(unseen.filter_map(|reference| self.get(reference.name)).filter(|node| follow(node)).cloned());
            next += 1;
        }
        found
    }
}
