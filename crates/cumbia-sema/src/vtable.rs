//! Virtual tables and tables of virtual tables (VTTs), following the Itanium ABI.
//!
//! Everything is derived from a [`Hierarchy`]: the dynamic subobjects of a class, placed as in a complete object of
//! that class or, for a construction table, of a more derived one.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::layout::{ClassLayout, PrimaryBase};
use crate::{BaseStep, Checker, ClassFlags, ClassId, DeclName, FunctionFlags, FunctionId};

const ENTRY_SIZE: i64 = 8;

#[derive(Default)]
pub(crate) struct VirtualTables {
    slots: FxHashMap<ClassId, Arc<[Slot]>>,
    tables: FxHashMap<ClassId, Arc<VirtualTable>>,
    pointers: FxHashMap<ClassId, Arc<TablePointers>>,
}

/// A function's place in the primary table of a class.
#[derive(Clone, Copy)]
struct Slot {
    /// The declaration that made the slot, whose result type its callers expect.
    function: FunctionId,
    is_deleting: bool,
}

/// The tables of all subobjects of a class, one after another.
#[derive(Debug, Default)]
pub struct VirtualTable {
    pub entries: Vec<TableEntry>,
    /// For the offset of each vtable pointer in the object, the entry that it points to.
    address_points: Vec<(u64, usize)>,
}

impl VirtualTable {
    /// In bytes from the start of the table.
    pub fn address_point(&self, pointer_offset: u64) -> u64 {
        let point = self.address_points.iter().find(|point| point.0 == pointer_offset);
        point.map_or(0, |point| point.1 as u64 * ENTRY_SIZE as u64)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum TableEntry {
    /// Also zero for a function that cannot be called through this table.
    Offset(i64),
    TypeInfo(ClassId),
    Function(TableFunction),
}

#[derive(Clone, Copy, Debug)]
pub struct TableFunction {
    pub function: FunctionId,
    pub is_deleting: bool,
    /// The fixed part is applied first.
    pub this: Adjustment,
    /// The virtual part is applied first.
    pub result: Adjustment,
}

/// What a thunk adds to a pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Adjustment {
    pub fixed: i64,
    /// Where a further amount is found, in bytes from the address point of the object's table.
    pub from_table: Option<i64>,
}

/// What the constructors and destructors of a class need to set its vtable pointers.
#[derive(Debug, Default)]
pub struct TablePointers {
    pub pointers: Vec<TablePointer>,
    /// The VTT, which is empty without virtual bases: an index into `construction_tables` or none for the class's own
    /// table, and the offset of an address point there.
    pub vtt: Vec<(Option<usize>, u64)>,
    /// For each base that has virtual bases: its class, its offset, and its table while it is being constructed.
    pub construction_tables: Vec<ConstructionTable>,
}

#[derive(Debug)]
pub struct ConstructionTable {
    pub base: ClassId,
    pub offset: u64,
    /// Where the base's part of the VTT starts.
    pub vtt_index: usize,
    pub table: VirtualTable,
}

#[derive(Clone, Copy, Debug)]
pub struct TablePointer {
    /// In a complete object.
    pub offset: u64,
    /// The innermost virtual base that holds it.
    pub virtual_base: Option<ClassId>,
    /// Where its value is in the VTT, if that depends on the complete object.
    pub vtt_index: Option<usize>,
}

impl Checker {
    pub fn is_abstract(&mut self, class: ClassId) -> bool {
        self[class].flags.contains(ClassFlags::POLYMORPHIC)
            && self.virtual_table(class).entries.iter().any(|entry| match entry {
                TableEntry::Function(entry) => self[entry.function].is(FunctionFlags::PURE),
                _ => false,
            })
    }

    /// If the method's class is a base more than once, this answers for the first.
    pub fn final_overrider(&mut self, complete: ClassId, method: FunctionId) -> FunctionId {
        let hierarchy = Hierarchy::complete(self, complete);
        let start = hierarchy.nodes.iter().position(|node| Some(node.class) == self[method].class());
        start.map_or(method, |start| hierarchy.final_overrider(self, start, method).1)
    }

    /// The entries by which virtual bases can reach `function`. A base that shares its class's address needs none in
    /// that class's own table, but may lie elsewhere in a derived class, whose unit expects this one to have the thunk.
    pub fn virtual_thunks(&mut self, function: FunctionId) -> Vec<TableFunction> {
        let Some(class) = self[function].class() else { return Vec::new() };
        let (hierarchy, mut thunks) = (Hierarchy::complete(self, class), Vec::new());
        for (index, node) in hierarchy.nodes.iter().enumerate().filter(|(_, node)| node.root != 0) {
            for &slot in self.slots(node.class).iter() {
                if self.same_slot(function, slot.function) && self.declared_overrider(node.class, function).is_some() {
                    let this = hierarchy.virtual_adjustment(self, index, function);
                    let result = self.result_adjustment(function, slot.function);
                    thunks.push(TableFunction { function, is_deleting: slot.is_deleting, this, result });
                }
            }
        }
        thunks
    }

    pub fn virtual_table(&mut self, class: ClassId) -> Arc<VirtualTable> {
        if let Some(table) = self.layouts.tables.tables.get(&class) {
            return table.clone();
        }
        let table = Arc::new(Hierarchy::complete(self, class).table(self));
        if !table.entries.is_empty() {
            self.layouts.tables.tables.insert(class, table.clone());
        }
        table
    }

    /// The offset of a virtual function's entry from the address point of its class. A destructor's deleting variant
    /// is in the next entry.
    pub fn virtual_function_offset(&mut self, method: FunctionId) -> i64 {
        let Some(class) = self[method].class() else { return 0 };
        let slots = self.slots(class);
        let index = slots.iter().rposition(|slot| !slot.is_deleting && self.same_slot(method, slot.function));
        index.unwrap_or(0) as i64 * ENTRY_SIZE
    }

    /// Where the offset of the virtual `base` is found, from the address point of `class`.
    pub fn virtual_base_offset_offset(&mut self, class: ClassId, base: ClassId) -> i64 {
        let prefix = Hierarchy::complete(self, class).prefix(self, 0, false);
        prefix_offset(prefix.iter().position(|entry| *entry == Prefix::VirtualBase(base)))
    }

    /// How to convert a pointer along `path` when the complete object is not known.
    pub fn base_adjustment(&mut self, path: &[BaseStep]) -> Adjustment {
        let mut adjustment = Adjustment::default();
        for &(class, index) in path {
            let base = self[class].bases[index as usize];
            if base.is_virtual {
                let from_table = Some(self.virtual_base_offset_offset(path[0].0, base.class));
                adjustment = Adjustment { fixed: 0, from_table };
            } else {
                adjustment.fixed += self.base_offset(class, index) as i64;
            }
        }
        adjustment
    }

    pub fn table_pointers(&mut self, class: ClassId) -> Arc<TablePointers> {
        if let Some(pointers) = self.layouts.tables.pointers.get(&class) {
            return pointers.clone();
        }
        let (layout, table) = (self.class_layout(class), self.virtual_table(class));
        let hierarchy = Hierarchy::complete(self, class);
        let mut result = TablePointers::default();
        let mut vtt_indices = FxHashMap::default();
        if !layout.virtual_bases.is_empty() {
            vtt_indices = hierarchy.add_to_vtt(self, &layout, (None, &table), &mut result);
            for &(base, offset) in &layout.virtual_bases {
                add_base_to_vtt(self, &layout, base, offset, &mut result);
            }
        }
        for (index, node) in hierarchy.nodes.iter().enumerate().filter(|(_, node)| !node.is_nonvirtual_primary) {
            let virtual_base = (node.root != 0).then(|| hierarchy.nodes[node.root].class);
            result.pointers.push(TablePointer {
                offset: node.offset,
                virtual_base,
                vtt_index: vtt_indices.get(&index).copied(),
            });
        }
        let result = Arc::new(result);
        self.layouts.tables.pointers.insert(class, result.clone());
        result
    }

    fn same_slot(&self, a: FunctionId, b: FunctionId) -> bool {
        a == b || (self[a].name == self[b].name && self.overrides(a, b))
    }

    fn declared_overrider(&self, class: ClassId, method: FunctionId) -> Option<FunctionId> {
        self[class].virtual_functions.iter().copied().find(|&function| self.same_slot(function, method))
    }

    fn slots(&mut self, class: ClassId) -> Arc<[Slot]> {
        if let Some(slots) = self.layouts.tables.slots.get(&class) {
            return slots.clone();
        }
        let inherited =
            self.class_layout(class).primary_base.map(|primary| self.slots(primary.class)).unwrap_or_default();
        let mut slots = inherited.to_vec();
        for function in self[class].virtual_functions.clone() {
            let overridden = inherited.iter().rfind(|slot| self.same_slot(function, slot.function));
            if overridden.is_some_and(|slot| self.result_adjustment(function, slot.function) == Adjustment::default()) {
                continue;
            }
            slots.push(Slot { function, is_deleting: false });
            if self[function].name == DeclName::Destructor {
                slots.push(Slot { function, is_deleting: true });
            }
        }
        let slots = Arc::<[Slot]>::from(slots);
        self.layouts.tables.slots.insert(class, slots.clone());
        slots
    }

    /// Converts the result of `overrider` to that of `overridden`.
    fn result_adjustment(&mut self, overrider: FunctionId, overridden: FunctionId) -> Adjustment {
        let classes = [overrider, overridden].map(|function| {
            let result = self.signature(function).result;
            self.as_class(self.pointee(result).or(self.referent(result))?)
        });
        let path = match classes {
            [Some(derived), Some(base)] if derived != base && self.is_complete(self.class_type(derived)) => {
                self.base_path(derived, base)
            }
            _ => None,
        };
        path.map_or(Adjustment::default(), |path| self.base_adjustment(&path))
    }
}

fn add_base_to_vtt(
    checker: &mut Checker,
    complete: &ClassLayout,
    base: ClassId,
    offset: u64,
    result: &mut TablePointers,
) {
    if !checker[base].flags.contains(ClassFlags::HAS_VIRTUAL_BASES) {
        return;
    }
    let hierarchy = Hierarchy::new(checker, base, offset, complete);
    let index = result.construction_tables.len();
    let vtt_index = result.vtt.len();
    result.construction_tables.push(ConstructionTable { base, offset, vtt_index, table: VirtualTable::default() });
    let table = hierarchy.table(checker);
    hierarchy.add_to_vtt(checker, complete, (Some(index), &table), result);
    result.construction_tables[index].table = table;
}

/// An entry before the offset to the top. They are listed from the address point backwards.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prefix {
    VirtualBase(ClassId),
    /// The distance to the final overrider of this function of this node.
    VirtualCall(usize, FunctionId),
}

fn prefix_offset(position: Option<usize>) -> i64 {
    -(3 + position.unwrap_or(0) as i64) * ENTRY_SIZE
}

/// The dynamic subobjects of a class in inheritance graph order, the class itself first.
struct Hierarchy {
    nodes: Vec<Node>,
    virtual_base_offsets: Vec<(ClassId, u64)>,
}

struct Node {
    class: ClassId,
    offset: u64,
    /// The innermost virtual base that holds it, or else node zero. A virtual base is its own root.
    root: usize,
    bases: Vec<usize>,
    derived: Vec<usize>,
    primary: Option<usize>,
    is_nonvirtual_primary: bool,
}

impl Hierarchy {
    fn complete(checker: &mut Checker, class: ClassId) -> Hierarchy {
        let layout = checker.class_layout(class);
        Hierarchy::new(checker, class, 0, &layout)
    }

    fn new(checker: &mut Checker, class: ClassId, offset: u64, complete: &ClassLayout) -> Hierarchy {
        let mut hierarchy = Hierarchy { nodes: Vec::new(), virtual_base_offsets: complete.virtual_bases.clone() };
        if checker.class_layout(class).is_dynamic {
            hierarchy.add(checker, class, offset, None, complete);
        }
        hierarchy
    }

    fn add(
        &mut self,
        checker: &mut Checker,
        class: ClassId,
        offset: u64,
        root: Option<usize>,
        complete: &ClassLayout,
    ) -> usize {
        let index = self.nodes.len();
        let root = root.unwrap_or(index);
        let (bases, derived) = (Vec::new(), Vec::new());
        self.nodes.push(Node { class, offset, root, bases, derived, primary: None, is_nonvirtual_primary: false });
        let layout = checker.class_layout(class);
        for (base, base_offset) in checker[class].bases.clone().into_iter().zip(&layout.base_offsets) {
            if !checker.class_layout(base.class).is_dynamic {
                continue;
            }
            let child = match base.is_virtual {
                false => self.add(checker, base.class, offset + base_offset, Some(root), complete),
                true => self.virtual_base(base.class).unwrap_or_else(|| {
                    self.add(checker, base.class, complete.virtual_base_offset(base.class), None, complete)
                }),
            };
            self.nodes[index].bases.push(child);
            self.nodes[child].derived.push(index);
            if !base.is_virtual && layout.primary_base == Some(PrimaryBase { class: base.class, is_virtual: false }) {
                self.nodes[index].primary = Some(child);
                self.nodes[child].is_nonvirtual_primary = true;
            }
        }
        if let Some(PrimaryBase { class: primary, is_virtual: true }) = layout.primary_base {
            self.nodes[index].primary = self.virtual_base(primary);
        }
        index
    }

    fn is_virtual(&self, node: usize) -> bool {
        node != 0 && self.nodes[node].root == node
    }

    fn virtual_base(&self, class: ClassId) -> Option<usize> {
        (0..self.nodes.len()).find(|&node| self.is_virtual(node) && self.nodes[node].class == class)
    }

    /// `start` and every subobject that holds it.
    fn holders(&self, start: usize) -> Vec<usize> {
        let mut holders = vec![start];
        let mut next = 0;
        while let Some(&node) = holders.get(next) {
            for derived in &self.nodes[node].derived {
                if !holders.contains(derived) {
                    holders.push(*derived);
                }
            }
            next += 1;
        }
        holders
    }

    fn final_overrider(&self, checker: &Checker, start: usize, method: FunctionId) -> (usize, FunctionId) {
        let mut best = (start, method);
        for node in self.holders(start) {
            if let Some(function) = checker.declared_overrider(self.nodes[node].class, method)
                && self.holders(best.0).contains(&node)
            {
                best = (node, function);
            }
        }
        best
    }

    fn prefix(&self, checker: &mut Checker, node: usize, is_virtual: bool) -> Vec<Prefix> {
        let Some(Node { class, primary, .. }) = self.nodes.get(node) else { return Vec::new() };
        let mut prefix =
            primary.map(|primary| self.prefix(checker, primary, self.is_virtual(primary))).unwrap_or_default();
        for &(base, _) in &checker.class_layout(*class).virtual_bases {
            if !prefix.contains(&Prefix::VirtualBase(base)) {
                prefix.push(Prefix::VirtualBase(base));
            }
        }
        if is_virtual {
            self.add_virtual_calls(checker, node, &mut prefix);
        }
        prefix
    }

    fn add_virtual_calls(&self, checker: &Checker, node: usize, prefix: &mut Vec<Prefix>) {
        let Node { class, primary, ref bases, .. } = self.nodes[node];
        if let Some(primary) = primary.filter(|&primary| !self.is_virtual(primary)) {
            self.add_virtual_calls(checker, primary, prefix);
        }
        for &function in &checker[class].virtual_functions {
            if virtual_call_position(checker, prefix, function).is_none() {
                prefix.push(Prefix::VirtualCall(node, function));
            }
        }
        for &base in bases.iter().filter(|&&base| !self.is_virtual(base) && Some(base) != primary) {
            self.add_virtual_calls(checker, base, prefix);
        }
    }

    fn table(&self, checker: &mut Checker) -> VirtualTable {
        let shares_table = |index: usize| {
            self.nodes.iter().any(|other| other.primary == Some(index) && other.offset == self.nodes[index].offset)
        };
        let mut owners: Vec<_> = (0..self.nodes.len()).filter(|&index| !shares_table(index)).collect();
        owners.sort_by_key(|&index| self.nodes[index].root);

        let mut table = VirtualTable::default();
        for index in owners {
            let node = &self.nodes[index];
            let distance_to = |offset: u64| TableEntry::Offset(offset as i64 - node.offset as i64);
            for entry in self.prefix(checker, index, self.is_virtual(index)).into_iter().rev() {
                table.entries.push(distance_to(match entry {
                    Prefix::VirtualBase(base) => {
                        self.virtual_base_offsets.iter().find(|entry| entry.0 == base).map_or(0, |entry| entry.1)
                    }
                    Prefix::VirtualCall(start, function) => {
                        self.nodes[self.final_overrider(checker, start, function).0].offset
                    }
                }));
            }
            table.entries.extend([distance_to(self.nodes[0].offset), TableEntry::TypeInfo(self.nodes[0].class)]);
            table.address_points.push((node.offset, table.entries.len()));
            for &slot in checker.slots(node.class).iter() {
                table.entries.push(self.function_entry(checker, index, slot));
            }
        }
        table
    }

    fn function_entry(&self, checker: &mut Checker, owner: usize, slot: Slot) -> TableEntry {
        // Callers convert to the class that declares the function, so a primary base that lives elsewhere is not asked here.
        let declarer = std::iter::successors(Some(owner), |&node| self.nodes[node].primary)
            .find(|&node| checker.declared_overrider(self.nodes[node].class, slot.function).is_some())
            .filter(|&node| self.nodes[node].offset == self.nodes[owner].offset);
        let Some(declarer) = declarer else { return TableEntry::Offset(0) };
        let (overrider, function) = self.final_overrider(checker, declarer, slot.function);
        let (from, to) = (&self.nodes[declarer], &self.nodes[overrider]);
        let this = if from.offset == to.offset || from.root == to.root {
            Adjustment { fixed: to.offset as i64 - from.offset as i64, from_table: None }
        } else {
            self.virtual_adjustment(checker, declarer, function)
        };
        let result = checker.result_adjustment(function, slot.function);
        TableEntry::Function(TableFunction { function, is_deleting: slot.is_deleting, this, result })
    }

    /// From a subobject in a virtual base to the overrider of `function`, wherever that is.
    fn virtual_adjustment(&self, checker: &mut Checker, node: usize, function: FunctionId) -> Adjustment {
        let from = &self.nodes[node];
        let prefix = self.prefix(checker, from.root, true);
        let from_table = Some(prefix_offset(virtual_call_position(checker, &prefix, function)));
        Adjustment { fixed: self.nodes[from.root].offset as i64 - from.offset as i64, from_table }
    }

    /// Appends this class's part of a VTT, and returns where each node's pointer went.
    fn add_to_vtt(
        &self,
        checker: &mut Checker,
        complete: &ClassLayout,
        (table_index, table): (Option<usize>, &VirtualTable),
        result: &mut TablePointers,
    ) -> FxHashMap<usize, usize> {
        let mut indices = FxHashMap::default();
        let mut add = |node: usize, result: &mut TablePointers| {
            indices.insert(node, result.vtt.len());
            result.vtt.push((table_index, table.address_point(self.nodes[node].offset)));
        };
        add(0, result);
        for &base in self.nodes[0].bases.iter().filter(|&&base| !self.is_virtual(base)) {
            add_base_to_vtt(checker, complete, self.nodes[base].class, self.nodes[base].offset, result);
        }
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            let varies = node.root != 0 || checker[node.class].flags.contains(ClassFlags::HAS_VIRTUAL_BASES);
            if varies && !node.is_nonvirtual_primary {
                add(index, result);
            }
        }
        indices
    }
}

fn virtual_call_position(checker: &Checker, prefix: &[Prefix], function: FunctionId) -> Option<usize> {
    prefix
        .iter()
        .position(|entry| matches!(*entry, Prefix::VirtualCall(_, other) if checker.same_slot(function, other)))
}
