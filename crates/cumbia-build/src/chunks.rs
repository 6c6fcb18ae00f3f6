//! Divides host code into chunks, so that an edit recompiles a small one and a cold build keeps every core busy.
//!
//! Definitions are sorted by name, and whether a chunk ends after one depends on that definition alone. So the chunks
//! are a function of the program, and adding, removing or editing a definition disturbs only its neighbours.

use std::sync::Arc;

use cumbia_ir::{Definition, Inlining, Linkage};
use cumbia_target::OptLevel;

use crate::graph::{Graph, Node, Part};

/// The average weight of a chunk. Each costs LLVM as much to set up as a few hundred instructions do to compile.
const USUAL_WEIGHT: u64 = 1500;
/// Optimising an instruction takes ten times as long, but each chunk repeats the work on the functions that it inlines.
const OPTIMIZED_WEIGHT: u64 = 800;
/// A heavier function is seldom inlined, so it is compiled once, and an edit to it or its caller spares the other.
const HEAVIEST_BORROWED: u64 = 400;

pub(crate) fn host_chunks(graph: &Graph, level: OptLevel) -> Vec<Part> {
    let is_optimized = level > OptLevel::O0;
    let usual_weight = if is_optimized { OPTIMIZED_WEIGHT } else { USUAL_WEIGHT };
    // Most of what is link-once comes from libraries, and is kept apart from what gets edited.
    let (mut ordered, mut own, mut shared) = (Vec::new(), Vec::new(), Vec::new());
    for node in &graph.nodes {
        match &*node.definition {
            Definition::Function(function) if function.constructor.or(function.destructor).is_some() => {
                ordered.push(node.clone());
            }
            definition if is_optimized && definition.is_discardable() && is_worth_borrowing(node) => {}
            definition if definition.header().linkage == Linkage::LinkOnce => shared.push(node.clone()),
            _ => own.push(node.clone()),
        }
    }

    let mut chunks = vec![ordered];
    for nodes in [own, shared] {
        divide(nodes, usual_weight, &mut chunks);
    }
    let part = |owned: Vec<Arc<Node>>| {
        if !is_optimized {
            return Part::new(owned);
        }
        let borrowed = graph.closure(owned.clone(), is_worth_borrowing).split_off(owned.len());
        Part { owned, borrowed }
    };
    chunks.into_iter().filter(|chunk| !chunk.is_empty()).map(part).collect()
}

fn divide(mut nodes: Vec<Arc<Node>>, usual_weight: u64, chunks: &mut Vec<Vec<Arc<Node>>>) {
    nodes.sort_by_cached_key(|node| node.name().as_bytes());
    let mut chunk = Vec::new();
    for node in nodes {
        if node.weight() >= usual_weight / 2 {
            chunks.push(vec![node]);
            continue;
        }
        let is_last = node.name_hash() % usual_weight < node.weight();
        chunk.push(node);
        if is_last {
            chunks.push(std::mem::take(&mut chunk));
        }
    }
    chunks.push(chunk);
}

fn is_worth_borrowing(node: &Node) -> bool {
    let is_light = node.weight() <= HEAVIEST_BORROWED;
    match &*node.definition {
        definition if definition.header().linkage == Linkage::Weak => false,
        Definition::Function(function) => match function.inlining {
            Inlining::Always => true,
            Inlining::Never => false,
            Inlining::Default | Inlining::Hint => is_light,
        },
        Definition::Global(global) => global.storage.is_read_only && is_light,
    }
}
