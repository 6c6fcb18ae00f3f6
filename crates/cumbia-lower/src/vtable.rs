//! Defines vtables, VTTs and thunks from the layouts that the checker computes.

use cumbia_rules::{TemplateKind, Visibility};
use cumbia_sema::{Adjustment, TableEntry, TableFunction, VirtualTable};

use crate::context::{Binding, special_name};
use crate::prelude::*;

impl Context<'_> {
    /// How this unit defines the vtable and type information of a dynamic class, or `None` if it leaves them to the
    /// definition of the key function or to an explicit instantiation.
    pub(crate) fn class_binding(&mut self, class: ClassId) -> Option<Binding> {
        let linkage = self.checker.class_linkage(class);
        if linkage.is_internal || self.is_device {
            return Some(Binding::INTERNAL);
        }
        let key = linkage.key_function.map(|key| self.checker.decl_attrs(Decl::Function(key)));
        match (linkage.template, key) {
            (TemplateKind::ExplicitDeclaration, _) => None,
            (TemplateKind::ExplicitDefinition, _) => Some(Binding::new(ir::Linkage::WeakOdr)),
            (TemplateKind::None, Some(key)) if !key.is_defined => None,
            (TemplateKind::None, Some(key)) if !key.is_inline => Some(Binding::new(ir::Linkage::External)),
            _ => Some(Binding::LINK_ONCE),
        }
    }

    pub(crate) fn class_symbol(&mut self, prefix: &str, class: ClassId) -> Symbol {
        Symbol::intern(&format!("{prefix}{}", self.checker.mangled_type(self.checker.class_type(class))))
    }

    /// Defines what other units expect to find beside a virtual function.
    pub(crate) fn export_virtual_function(&mut self, function: FunctionId) {
        let Some(class) = self.checker[function].class() else { return };
        let linkage = self.checker.class_linkage(class);
        if linkage.key_function == Some(function) || linkage.template == TemplateKind::ExplicitDefinition {
            self.address_point(class, 0);
            if self.has_virtual_bases(class) {
                self.vtt(class);
            }
        }
        for entry in &self.checker.virtual_table(class).entries {
            if let TableEntry::Function(entry) = entry
                && entry.function == function
            {
                self.table_function(entry);
            }
        }
        for entry in self.checker.virtual_thunks(function) {
            self.table_function(&entry);
        }
    }

    /// What the vtable pointer at `offset` in a complete object of `class` points to.
    pub(crate) fn address_point(&mut self, class: ClassId, offset: u64) -> ir::Address {
        let table = self.checker.virtual_table(class);
        self.vtable(class).plus(table.address_point(offset) as i64)
    }

    fn vtable(&mut self, class: ClassId) -> ir::Address {
        let name = self.class_symbol("_ZTV", class);
        if self.claim(name)
            && let Some(binding) = self.class_binding(class)
        {
            let table = self.checker.virtual_table(class);
            self.define_table(name, binding, &table);
        }
        self.declare_table(name)
    }

    pub(crate) fn vtt(&mut self, class: ClassId) -> ir::Address {
        let name = self.class_symbol("_ZTT", class);
        if self.claim(name)
            && let Some(binding) = self.class_binding(class)
        {
            let pointers = self.checker.table_pointers(class);
            let mut tables = Vec::new();
            for construction in &pointers.construction_tables {
                // Compilers differ on their layout, and only the VTT refers to them.
                let name = self.checker.construction_vtable_symbol(class, construction.offset, construction.base);
                tables.push(self.define_table(name, Binding::INTERNAL, &construction.table));
            }
            let mut data = ir::Data::default();
            for (index, &(table, offset)) in (0..).zip(&pointers.vtt) {
                let table = table.map_or_else(|| self.vtable(class), |table| tables[table].clone());
                data.write_address(index * 8, table.plus(offset as i64));
            }
            self.add_data(name, binding, ir::Storage::new(pointers.vtt.len() as u64 * 8, 8).read_only(), data);
        }
        self.declare_table(name)
    }

    fn define_table(&mut self, name: Symbol, binding: Binding, table: &VirtualTable) -> ir::Address {
        let mut data = ir::Data::default();
        for (index, entry) in (0..).zip(&table.entries) {
            let address = match entry {
                TableEntry::Offset(offset) => {
                    data.write(index * 8, &offset.to_le_bytes());
                    None
                }
                TableEntry::TypeInfo(class) => {
                    (!self.is_device).then(|| self.type_info(self.checker.class_type(*class)))
                }
                TableEntry::Function(entry) => self.table_function(entry),
            };
            if let Some(address) = address {
                data.write_address(index * 8, address);
            }
        }
        self.add_data(name, binding, ir::Storage::new(table.entries.len() as u64 * 8, 8).read_only(), data)
    }

    /// `None` for a function that cannot be called on this side.
    fn table_function(&mut self, entry: &TableFunction) -> Option<ir::Address> {
        let function = entry.function;
        for (flag, handler) in
            [(FunctionFlags::PURE, "__cxa_pure_virtual"), (FunctionFlags::DELETED, "__cxa_deleted_virtual")]
        {
            if self.checker[function].is(flag) {
                let declaration = ir::Declaration::function(
                    Symbol::intern(handler),
                    Arc::new(ir::Signature::new(ir::Type::Void, [])),
                );
                return (!self.is_device).then(|| self.declare(declaration));
            }
        }
        let (attrs, side) = (self.checker.decl_attrs(Decl::Function(function)), self.checker.target().side());
        if !cumbia_rules::exists_on(&attrs, side) {
            return None;
        }
        let variant = if entry.is_deleting { Structor::Deleting } else { Structor::Complete };
        if entry.this == Adjustment::default() && entry.result == Adjustment::default() {
            return Some(self.function_address(function, variant));
        }
        let binding = match Binding::of(cumbia_rules::linkage_visibility(&attrs, side, Visibility::Default)) {
            Some(binding) if binding.is_exported() => Binding { linkage: ir::Linkage::WeakOdr, ..binding },
            binding => binding.unwrap_or(Binding::LINK_ONCE),
        };
        Some(self.thunk(entry, variant, binding))
    }

    fn thunk(&mut self, entry: &TableFunction, variant: Structor, binding: Binding) -> ir::Address {
        let TableFunction { function, this, result, .. } = *entry;
        let prefix = match result == Adjustment::default() {
            true => format!("T{}", call_offset(this)),
            false => format!("Tc{}{}", call_offset(this), call_offset(result)),
        };
        let name = special_name(&prefix, self.function_symbol(function, variant));
        if !self.claim(name) {
            return ir::Address::symbol(name);
        }
        if self.checker.signature(function).is_variadic {
            self.unsupported("a virtual function with '...' that overrides one of a secondary base");
        }
        let abi = self.function_abi(function, variant);
        let definition = self.build_function(binding.header(name), &abi, |lowering, arguments| {
            let mut arguments = arguments.to_vec();
            let moved = lowering.b.offset(arguments[0], this.fixed);
            arguments[0] = lowering.add_from_table(moved, this.from_table);
            let mut value = lowering.call_function(function, variant, &arguments, &[], lowering.result);
            if result != Adjustment::default() {
                let pointer = value;
                value = lowering.unless_null(pointer, |lowering| lowering.adjust_to_base(pointer, result));
            }
            lowering.forward_result(value);
        });
        self.add_function(definition)
    }
}

/// The mangling of an adjustment.
fn call_offset(adjustment: Adjustment) -> String {
    let number = |value: i64| format!("{}{}", if value < 0 { "n" } else { "" }, value.unsigned_abs());
    match adjustment.from_table {
        None => format!("h{}_", number(adjustment.fixed)),
        Some(position) => format!("v{}_{}_", number(adjustment.fixed), number(position)),
    }
}
