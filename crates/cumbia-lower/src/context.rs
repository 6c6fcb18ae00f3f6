//! The state of lowering one declaration: the definitions so far, and the symbols that they mention.

use cumbia_rules::{CudaTarget, LinkageInfo};
use cumbia_sema::{Checker, ClassFlags};
use cumbia_source::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::prelude::*;
use crate::{Lowered, Options};

/// Stands for any pointer type where only its representation matters.
pub(crate) const POINTER: Type = Type::NULLPTR;

pub(crate) struct Context<'a> {
    pub(crate) checker: &'a mut Checker,
    pub(crate) options: Options,
    pub(crate) is_device: bool,
    /// Where the construct being lowered is.
    pub(crate) loc: Loc,
    declarations: FxHashMap<Symbol, ir::Declaration>,
    pub(crate) definitions: Vec<ir::Definition>,
    claimed: FxHashSet<Symbol>,
    uses: Vec<(Symbol, Decl, Loc)>,
    places: Vec<Loc>,
    diagnostics: Vec<Diagnostic<Loc>>,
}

/// The linkage and visibility of a definition.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub(crate) linkage: ir::Linkage,
    pub(crate) visibility: ir::Visibility,
}

impl Binding {
    pub(crate) const INTERNAL: Binding = Binding::new(ir::Linkage::Internal);
    pub(crate) const LINK_ONCE: Binding = Binding::new(ir::Linkage::LinkOnce);

    pub(crate) const fn new(linkage: ir::Linkage) -> Binding {
        Binding { linkage, visibility: ir::Visibility::Default }
    }

    /// `None` if the definition is in another object.
    pub(crate) fn of(info: LinkageInfo) -> Option<Binding> {
        use cumbia_rules::{Linkage, Visibility};
        let linkage = match info.linkage {
            Linkage::Imported => return None,
            Linkage::External => ir::Linkage::External,
            Linkage::Weak => ir::Linkage::Weak,
            Linkage::LinkOnceOdr => ir::Linkage::LinkOnce,
            Linkage::WeakOdr => ir::Linkage::WeakOdr,
            Linkage::Internal => ir::Linkage::Internal,
        };
        let visibility = match info.visibility {
            Visibility::Default => ir::Visibility::Default,
            Visibility::Protected => ir::Visibility::Protected,
            Visibility::Hidden => ir::Visibility::Hidden,
        };
        Some(Binding { linkage, visibility })
    }

    pub(crate) fn header(self, name: Symbol) -> ir::Header {
        ir::Header { visibility: self.visibility, ..ir::Header::new(name, self.linkage) }
    }

    /// Whether other objects may rely on this definition.
    pub(crate) fn is_exported(self) -> bool {
        !matches!(self.linkage, ir::Linkage::Internal | ir::Linkage::LinkOnce)
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(checker: &'a mut Checker, options: Options, loc: Loc) -> Context<'a> {
        Context {
            is_device: checker.target().is_device(),
            checker,
            options,
            loc,
            declarations: FxHashMap::default(),
            definitions: Vec::new(),
            claimed: FxHashSet::default(),
            uses: Vec::new(),
            places: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    pub(crate) fn finish(mut self) -> Lowered {
        let mut mentioned = FxHashSet::default();
        for definition in &mut self.definitions {
            definition.declare_references(|name| self.declarations[&name].clone());
            mentioned.extend(definition.references().iter().map(|declaration| declaration.name));
        }
        let mut seen = FxHashSet::default();
        let mut uses = Vec::new();
        for (name, decl, loc) in std::mem::take(&mut self.uses) {
            if mentioned.contains(&name) && seen.insert(decl) {
                self.check_device_definition(decl, loc);
                uses.push((decl, loc));
            }
        }
        // A constructor's body is lowered once for each variant.
        let mut seen = FxHashSet::default();
        self.diagnostics.retain(|diagnostic| seen.insert(diagnostic.clone()));
        Lowered {
            definitions: self.definitions,
            uses,
            places: self.places,
            initializer: None,
            diagnostics: self.diagnostics,
        }
    }

    /// Nothing is linked to device code, so whatever it uses must be defined here.
    fn check_device_definition(&mut self, decl: Decl, loc: Loc) {
        if !self.is_device {
            return;
        }
        let attrs = self.checker.decl_attrs(decl);
        let target = cumbia_rules::cuda_target_of(&attrs);
        if attrs.is_defined || attrs.attrs.has(AttrFlags::SHARED) || target == CudaTarget::Host {
            return;
        }
        let (name, declared_at) = (self.checker.decl_name(decl), self.checker.decl_loc(decl));
        let diagnostic = match attrs.attrs.has(AttrFlags::DEVICE_BUILTIN) || self.checker.is_system(declared_at) {
            true => Diagnostic::error("unsupported", format!("'{name}' is not supported in device code yet"), loc),
            false => {
                Diagnostic::error("undefined-device-symbol", format!("'{name}' has no definition for the device"), loc)
                    .help("device code can use only what its own translation unit defines")
            }
        };
        self.diagnostics.push(diagnostic.label(declared_at, "declared here"));
    }

    pub(crate) fn is_amd(&self) -> bool {
        self.checker.target().is_amd()
    }

    /// The number of the current place, if it is one that line tables show. Code from a system header has none, and
    /// so counts as the line that it is inlined into.
    pub(crate) fn place_number(&mut self) -> Option<u32> {
        if !(self.options.line_info && self.is_device) || self.checker.is_system(self.loc) {
            return None;
        }
        if self.places.last() != Some(&self.loc) {
            self.places.push(self.loc);
        }
        Some(self.places.len() as u32)
    }

    pub(crate) fn error(&mut self, code: &'static str, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(code, message, self.loc));
    }

    pub(crate) fn unsupported(&mut self, what: impl std::fmt::Display) {
        self.error("unsupported", format!("{what} is not supported yet"));
    }

    /// Reports `what` if this is the device, and says whether it did.
    pub(crate) fn refuse_on_device(&mut self, what: &str) -> bool {
        if self.is_device {
            self.error("host-only-feature", format!("{what} cannot be used in device code"));
        }
        self.is_device
    }

    /// As `refuse_on_device`, for what a GPU can do but is not compiled yet.
    pub(crate) fn is_unsupported_on_device(&mut self, what: &str) -> bool {
        if self.is_device {
            self.unsupported(format_args!("{what} in device code"));
        }
        self.is_device
    }

    /// Whether `name` is yet to be defined. The caller must then define it.
    pub(crate) fn claim(&mut self, name: Symbol) -> bool {
        self.claimed.insert(name)
    }

    pub(crate) fn declare(&mut self, declaration: ir::Declaration) -> ir::Address {
        let name = declaration.name;
        self.declarations.entry(name).or_insert(declaration);
        ir::Address::symbol(name)
    }

    pub(crate) fn declare_use(&mut self, decl: Decl, declaration: ir::Declaration) -> ir::Address {
        self.uses.push((declaration.name, decl, self.loc));
        self.declare(declaration)
    }

    /// Declares a table or descriptor whose size does not matter to its users.
    pub(crate) fn declare_table(&mut self, name: Symbol) -> ir::Address {
        self.declare(ir::Declaration::variable(name, ir::Storage::new(0, 8).read_only()))
    }

    pub(crate) fn add_function(&mut self, function: ir::Function) -> ir::Address {
        let address = self.declare(ir::Declaration::function(function.header.name, function.signature.clone()));
        self.definitions.push(ir::Definition::Function(function));
        address
    }

    pub(crate) fn add_global(&mut self, global: ir::Global) -> ir::Address {
        let address = self.declare(ir::Declaration::variable(global.header.name, global.storage));
        self.definitions.push(ir::Definition::Global(global));
        address
    }

    pub(crate) fn add_data(
        &mut self,
        name: Symbol,
        binding: Binding,
        storage: ir::Storage,
        data: ir::Data,
    ) -> ir::Address {
        self.add_global(ir::Global::new(binding.header(name), storage, data))
    }

    /// Whether values of `ty` are handled through their addresses.
    pub(crate) fn is_aggregate(&self, ty: Type) -> bool {
        match self.checker[ty] {
            TypeKind::Class(_) | TypeKind::Array(..) | TypeKind::Complex(_) => true,
            _ => self.is_method_pointer(ty),
        }
    }

    pub(crate) fn is_method_pointer(&self, ty: Type) -> bool {
        matches!(self.checker[ty], TypeKind::MemberPointer { member, .. } if matches!(self.checker[member], TypeKind::Function(_)))
    }

    pub(crate) fn is_field_pointer(&self, ty: Type) -> bool {
        matches!(self.checker[ty], TypeKind::MemberPointer { .. }) && !self.is_method_pointer(ty)
    }

    pub(crate) fn has_virtual_bases(&self, class: ClassId) -> bool {
        self.checker[class].flags.contains(ClassFlags::HAS_VIRTUAL_BASES)
    }

    /// The type of a scalar in a register. References and aggregates are pointers.
    pub(crate) fn scalar_type(&self, ty: Type) -> ir::Type {
        match self.checker[ty] {
            TypeKind::Builtin(Builtin::Void) => ir::Type::Void,
            TypeKind::Builtin(Builtin::Float) => ir::Type::F32,
            TypeKind::Builtin(Builtin::LongDouble) if !self.is_device => ir::Type::F80,
            TypeKind::Builtin(Builtin::Double | Builtin::LongDouble) => ir::Type::F64,
            TypeKind::Builtin(Builtin::Float128) => ir::Type::F128,
            TypeKind::Builtin(Builtin::NullPtr) => ir::Type::PTR,
            TypeKind::Builtin(_) | TypeKind::Enum(_) => ir::Type::Int(self.checker.bit_width(ty)),
            _ if self.is_field_pointer(ty) => ir::Type::I64,
            _ => ir::Type::PTR,
        }
    }

    pub(crate) fn is_signed(&self, ty: Type) -> bool {
        let ty = self.checker.underlying_type(ty);
        ty.is_integral() && self.checker.is_signed(ty)
    }

    /// The class that `ty` is, or points to.
    pub(crate) fn class_behind(&self, ty: Type) -> Option<ClassId> {
        self.checker.as_class(self.checker.pointee(ty).unwrap_or(ty))
    }

    /// The innermost element type of an array and how many there are; or any other type and 1.
    pub(crate) fn flatten(&self, mut ty: Type) -> (Type, u64) {
        let mut count = 1_u64;
        while let TypeKind::Array(element, length) = self.checker[ty] {
            count = count.saturating_mul(length.unwrap_or(0));
            ty = element.with_cv(ty.cv());
        }
        (ty, count)
    }

    /// The types and byte offsets of a class's direct bases and then its fields.
    pub(crate) fn members(&mut self, class: ClassId) -> Vec<(Type, u64)> {
        let layout = self.checker.class_layout(class);
        let checker = &*self.checker;
        let bases = checker[class].bases.iter().map(|base| checker.class_type(base.class));
        let fields = checker[class].fields.iter().map(|&field| checker[field].ty);
        let offsets = layout.base_offsets.iter().copied().chain(layout.field_offsets.iter().map(|bits| bits / 8));
        bases.chain(fields).zip(offsets).collect()
    }
}

/// The name of a companion of `symbol`, such as its guard: `_Z`, `prefix`, then the symbol's own encoding.
pub(crate) fn special_name(prefix: &str, symbol: Symbol) -> Symbol {
    let text = symbol.as_str();
    match text.strip_prefix("_Z") {
        Some(encoding) => Symbol::intern(&format!("_Z{prefix}{encoding}")),
        None => Symbol::intern(&format!("_Z{prefix}{}{text}", text.len())),
    }
}
