//! Divides device code into modules, which ptxas assembles and the driver loads one by one, and each module into
//! pieces, which LLVM compiles one by one.
//!
//! A piece is usually one kernel with its own copy of all that it calls. Each module has its own copy of a variable,
//! so the kernels that reach one are put in the same module, where a first piece defines it. The address of a function
//! means something only in its module, and can travel through memory, so all code that makes or uses one forms one
//! piece.

use std::sync::Arc;

use cumbia_ir::{AddressSpace, Callee, DeclarationKind, Definition, Function, Operation};

use crate::graph::{Graph, Node, Part};

/// Up to this many groups of kernels get a module each.
const FEW_GROUPS: usize = 4;

/// Roots that must be in one module.
#[derive(Default)]
struct Group {
    kernels: Vec<Arc<Node>>,
    /// Variables, and functions that are kept although no kernel calls them.
    others: Vec<Arc<Node>>,
    uses_function_addresses: bool,
}

/// The pieces of each module.
pub(crate) fn device_modules(graph: &Graph) -> Vec<Vec<Part>> {
    let (groups, idle): (Vec<_>, Vec<_>) = groups(graph).into_iter().partition(|group| !group.kernels.is_empty());
    // More modules make an edit cheaper, and a cold build dearer by the start-up of ptxas.
    let count = (2 * groups.len().isqrt()).next_power_of_two().max(FEW_GROUPS);
    let are_few = groups.len() <= FEW_GROUPS;
    let mut modules: Vec<Vec<Group>> = std::iter::repeat_with(Vec::new).take(count).collect();
    for (index, group) in groups.into_iter().enumerate() {
        modules[if are_few { index } else { group.kernels[0].name_hash() as usize % count }].push(group);
    }
    let first = modules.iter().position(|module| !module.is_empty()).unwrap_or(0);
    modules[first].extend(idle);
    modules.into_iter().filter(|module| !module.is_empty()).map(|module| pieces(graph, module)).collect()
}

/// The pieces of all device code as one module.
pub(crate) fn whole_module(graph: &Graph) -> Vec<Part> {
    pieces(graph, groups(graph))
}

fn pieces(graph: &Graph, groups: Vec<Group>) -> Vec<Part> {
    let piece = |roots| Part::new(graph.closure(roots, |node| !is_root(node)));
    let (mut variables, mut pieces) = (Vec::new(), Vec::new());
    for group in groups {
        if group.uses_function_addresses {
            pieces.push(piece([group.kernels, group.others].concat()));
        } else {
            variables.extend(group.others.into_iter().map(retained));
            pieces.extend(group.kernels.into_iter().map(|kernel| piece(vec![kernel])));
        }
    }
    if !variables.is_empty() {
        pieces.insert(0, piece(variables));
    }
    pieces
}

/// The variable, made visible to the other pieces.
fn retained(node: Arc<Node>) -> Arc<Node> {
    match &*node.definition {
        Definition::Global(global) if !global.header.is_retained => {
            let mut global = global.clone();
            global.header.is_retained = true;
            Node::new(Arc::new(Definition::Global(global)))
        }
        _ => node,
    }
}

/// Whether there must be exactly one of it. Shared memory belongs to a launch, so each kernel can have its own.
fn is_root(node: &Node) -> bool {
    match &*node.definition {
        Definition::Function(function) => function.kernel.is_some() || function.header.is_retained,
        Definition::Global(global) => {
            global.storage.space != AddressSpace::Shared && (global.header.is_retained || !global.storage.is_read_only)
        }
    }
}

/// In the order of their first roots.
fn groups(graph: &Graph) -> Vec<Group> {
    let roots: Vec<_> = graph.nodes.iter().enumerate().filter(|(_, node)| is_root(node)).collect();
    // One more set than there are nodes: that of the code which uses the addresses of functions.
    let indirect = graph.nodes.len();
    let mut sets = Sets((0..=indirect).collect());
    let mut is_indirect = vec![None; graph.nodes.len()];
    for &(index, root) in &roots {
        for node in graph.closure(vec![root.clone()], |node| !is_root(node)) {
            let position = graph.position(node.name()).unwrap_or(index);
            if *is_indirect[position].get_or_insert_with(|| uses_function_addresses(&node.definition)) {
                sets.join(index, indirect);
            }
            let referenced = node.definition.references().iter().filter_map(|reference| graph.position(reference.name));
            referenced.filter(|&other| is_root(&graph.nodes[other])).for_each(|other| sets.join(index, other));
        }
    }

    let (mut groups, mut group_of_set) = (Vec::new(), vec![None; indirect + 1]);
    for (index, root) in roots {
        let set = sets.find(index);
        let position = *group_of_set[set].get_or_insert_with(|| {
            groups.push(Group { uses_function_addresses: set == sets.find(indirect), ..Group::default() });
            groups.len() - 1
        });
        let group = &mut groups[position];
        if root.definition.is_kernel() { &mut group.kernels } else { &mut group.others }.push(root.clone());
    }
    groups
}

fn uses_function_addresses(definition: &Definition) -> bool {
    let functions =
        definition.references().iter().filter(|reference| matches!(reference.kind, DeclarationKind::Function(_)));
    let functions: Vec<_> = functions.map(|reference| reference.name).collect();
    let Definition::Function(Function { header, kernel, code, .. }) = definition else { return !functions.is_empty() };
    let mut found = header.is_retained && kernel.is_none();
    let mut examine = |operand: cumbia_ir::Value| {
        if let Operation::Address(address) = &code.instructions[operand.0 as usize].operation {
            address.visit_symbols(&mut |name| found |= functions.contains(&name));
        }
    };
    for instruction in &code.instructions {
        match &instruction.operation {
            Operation::Call(call) => {
                if matches!(call.callee, Callee::Pointer(target) if !code.instructions[target.0 as usize].operation.is_constant())
                {
                    return true;
                }
                call.arguments.iter().copied().for_each(&mut examine);
            }
            operation => operation.visit_operands(&mut examine),
        }
    }
    code.blocks.iter().for_each(|(_, terminator)| terminator.visit_operands(&mut examine));
    found
}

/// Disjoint sets of numbers, each of which leads to its set's representative.
struct Sets(Vec<usize>);

impl Sets {
    fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn join(&mut self, first: usize, second: usize) {
        let (first, second) = (self.find(first), self.find(second));
        self.0[first] = second;
    }
}
