//! Translates symbols, types and constant data to LLVM's.
//!
//! Instructions and constants are made through the C API that inkwell re-exports, since the IR is dynamically typed and
//! needs several things that the typed wrappers lack. Every raw reference here belongs to the one context that the
//! translator borrows, which is what makes the `unsafe` blocks sound.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::hash::BuildHasher;
use std::sync::Arc;

use cumbia_ir::*;
use cumbia_source::Symbol;
use inkwell::context::Context;
use inkwell::llvm_sys::comdat::{LLVMGetOrInsertComdat, LLVMSetComdat};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv, LLVMLinkage, LLVMUnnamedAddr, LLVMVisibility};
use inkwell::module::Module;
use inkwell::targets::{TargetData, TargetTriple};
use inkwell::values::AsValueRef;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::lines::Lines;
use crate::{DeviceMath, Options, function};

pub(crate) fn translate<'ctx>(
    context: &'ctx Context,
    definitions: &[&Definition],
    borrowed: &[&Definition],
    options: &Options,
) -> Module<'ctx> {
    let module = context.create_module("cumbia");
    module.set_triple(&TargetTriple::create(options.target.triple()));
    module.set_data_layout(&TargetData::create(options.target.data_layout()).get_data_layout());
    let mut translator = Translator {
        context: context.raw(),
        module: module.as_mut_ptr(),
        options,
        attributes: Attributes::new(context),
        symbols: FxHashMap::default(),
        literals: FxHashMap::default(),
    };

    let mut defined = Vec::new();
    for &definition in definitions {
        if !translator.symbols.contains_key(&definition.name()) {
            defined.push((definition, translator.define(definition)));
        }
    }
    let owned_count = defined.len();
    defined.extend(borrowed.iter().map(|&definition| (definition, translator.borrow(definition))));
    for declaration in defined.iter().flat_map(|(definition, _)| definition.references()) {
        translator.declare(declaration);
    }
    let builder = context.create_builder();
    let mut lines = None;
    for (index, &(definition, value)) in defined.iter().enumerate() {
        match definition {
            Definition::Function(body) => {
                let has_places = body.code.instructions.iter().any(|instruction| instruction.place != 0);
                let scope = has_places.then(|| unsafe {
                    lines.get_or_insert_with(|| Lines::new(module.as_mut_ptr())).describe(value, index)
                });
                function::translate(&mut translator, builder.as_mut_ptr(), body, value, scope);
            }
            Definition::Global(global) => translator.initialize(global, value),
        }
    }
    drop(lines);
    translator.list_special_symbols(&defined[..owned_count]);
    module
}

/// Keeps the private names of one piece of PTX apart from those of the pieces that it is joined with.
pub(crate) fn add_suffix_to_internal_names(module: &Module<'_>, owner: Symbol) {
    let suffix = format!("${:012x}", FxBuildHasher.hash_one(owner.as_bytes()) >> 16);
    let functions = module.get_functions().map(|function| function.as_global_value());
    for value in functions.chain(module.get_globals()) {
        let is_internal =
            matches!(value.get_linkage(), inkwell::module::Linkage::Internal | inkwell::module::Linkage::Private);
        // Every unsized shared array starts at the same address, whatever its name and alignment.
        let space = value.as_pointer_value().get_type().get_address_space();
        if is_internal || space == inkwell::AddressSpace::from(AddressSpace::Shared as u16) {
            let name = [value.get_name().to_bytes(), suffix.as_bytes()].concat();
            unsafe { LLVMSetValueName2(value.as_value_ref(), name.as_ptr().cast(), name.len()) };
        }
    }
}

/// The call instructions that use a live function.
pub(crate) fn calls_of(function: LLVMValueRef) -> Vec<LLVMValueRef> {
    let live = |entry: LLVMUseRef| (!entry.is_null()).then_some(entry);
    unsafe {
        let uses = std::iter::successors(live(LLVMGetFirstUse(function)), |&entry| live(LLVMGetNextUse(entry)));
        uses.map(|entry| LLVMGetUser(entry)).filter(|&user| !LLVMIsACallInst(user).is_null()).collect()
    }
}

pub(crate) struct Translator<'a> {
    pub(crate) context: LLVMContextRef,
    module: LLVMModuleRef,
    pub(crate) options: &'a Options,
    pub(crate) attributes: Attributes,
    symbols: FxHashMap<Symbol, LLVMValueRef>,
    literals: FxHashMap<Arc<Literal>, LLVMValueRef>,
}

/// A stretch of an object's contents.
enum Piece<'a> {
    Bytes(&'a [u8]),
    Zeros(u64),
    Pointer(&'a Address),
}

impl Translator<'_> {
    pub(crate) fn is_device(&self) -> bool {
        self.options.target.is_device()
    }

    pub(crate) fn is_amd(&self) -> bool {
        self.options.target.is_amd()
    }

    pub(crate) fn ty(&self, ty: &Type) -> LLVMTypeRef {
        unsafe {
            match ty {
                Type::Void => LLVMVoidTypeInContext(self.context),
                Type::Int(bits) => LLVMIntTypeInContext(self.context, *bits),
                Type::F16 => LLVMHalfTypeInContext(self.context),
                Type::F32 => LLVMFloatTypeInContext(self.context),
                Type::F64 => LLVMDoubleTypeInContext(self.context),
                Type::F80 => LLVMX86FP80TypeInContext(self.context),
                Type::F128 => LLVMFP128TypeInContext(self.context),
                Type::Pointer(space) => LLVMPointerTypeInContext(self.context, *space as u32),
                Type::Vector(element, count) => LLVMVectorType(self.ty(element), *count),
                Type::Tuple(elements) => {
                    let mut types: Vec<_> = elements.iter().map(|element| self.ty(element)).collect();
                    LLVMStructTypeInContext(self.context, types.as_mut_ptr(), types.len() as u32, 0)
                }
            }
        }
    }

    pub(crate) fn bytes_type(&self, size: u64) -> LLVMTypeRef {
        unsafe { LLVMArrayType2(self.ty(&Type::I8), size) }
    }

    pub(crate) fn function_type(&self, signature: &Signature, fixed_count: usize) -> LLVMTypeRef {
        let mut types: Vec<_> =
            signature.parameters[..fixed_count].iter().map(|parameter| self.ty(&parameter.ty)).collect();
        let result = self.ty(&signature.result.ty);
        unsafe { LLVMFunctionType(result, types.as_mut_ptr(), types.len() as u32, signature.is_variadic.into()) }
    }

    pub(crate) fn int(&self, ty: &Type, value: u64) -> LLVMValueRef {
        unsafe { LLVMConstInt(self.ty(ty), value, 0) }
    }

    /// Calls `add` with the position and value of each attribute that `signature` implies.
    pub(crate) fn signature_attributes(&self, signature: &Signature, mut add: impl FnMut(u32, LLVMAttributeRef)) {
        let attributes = &self.attributes;
        for (index, parameter) in (0..).zip([&signature.result].into_iter().chain(&signature.parameters)) {
            let (name, size, align) = match parameter.passing {
                Passing::Plain => continue,
                Passing::SignExtend => ("signext", None, 0),
                Passing::ZeroExtend => ("zeroext", None, 0),
                Passing::NoAlias => ("noalias", None, 0),
                // These attributes need a pointer to the stack there. Every caller passes a temporary of its own.
                Passing::ByValue { .. } | Passing::GridConstant { .. } | Passing::Result { .. } if self.is_amd() => {
                    continue;
                }
                Passing::ByValue { size, align } | Passing::GridConstant { size, align } => {
                    ("byval", Some(size), align)
                }
                Passing::Result { size, align } => ("sret", Some(size), align),
            };
            let Some(size) = size else {
                add(index, attributes.flag(name));
                continue;
            };
            add(index, attributes.typed(name, self.bytes_type(size)));
            add(index, attributes.number("align", align));
            if let Passing::GridConstant { .. } = parameter.passing {
                add(index, attributes.text("nvvm.grid_constant", ""));
            }
        }
        for (applies, attribute) in [
            (!signature.may_unwind, attributes.no_unwind),
            (!signature.may_return, attributes.no_return),
            (signature.returns_twice, attributes.returns_twice),
            // Any function may hold a barrier until LLVM proves otherwise.
            (self.is_device(), attributes.convergent),
        ] {
            if applies {
                add(LLVMAttributeFunctionIndex, attribute);
            }
        }
    }

    fn add_function(&mut self, name: Symbol, signature: &Signature) -> LLVMValueRef {
        let ty = self.function_type(signature, signature.parameters.len());
        let function = unsafe { LLVMAddFunction(self.module, self.llvm_name(name).as_ptr(), ty) };
        self.signature_attributes(signature, |index, attribute| unsafe {
            LLVMAddAttributeAtIndex(function, index, attribute);
        });
        self.symbols.insert(name, function);
        function
    }

    /// Its pointers point to global memory, and an object is read from the constant segment that holds the arguments.
    fn add_amd_kernel(&mut self, function: &Function) -> LLVMValueRef {
        let mut signature = Signature::clone(&function.signature);
        for parameter in signature.parameters.iter_mut().filter(|parameter| parameter.ty == Type::PTR) {
            parameter.ty =
                Type::Pointer(parameter.passing.copied().map_or(AddressSpace::Global, |_| AddressSpace::Constant));
        }
        let value = self.add_function(function.header.name, &signature);
        for (index, parameter) in (1..).zip(&signature.parameters) {
            let Some((size, align)) = parameter.passing.copied() else { continue };
            for attribute in
                [self.attributes.typed("byref", self.bytes_type(size)), self.attributes.number("align", align)]
            {
                unsafe { LLVMAddAttributeAtIndex(value, index, attribute) };
            }
        }
        value
    }

    /// An intrinsic, or a function of the runtime that no definition needs to declare.
    pub(crate) fn implicit_function(&mut self, name: Symbol, ty: LLVMTypeRef) -> LLVMValueRef {
        let (module, llvm_name) = (self.module, || c_string(name.as_bytes()));
        *self.symbols.entry(name).or_insert_with(|| unsafe { LLVMAddFunction(module, llvm_name().as_ptr(), ty) })
    }

    fn llvm_name(&self, name: Symbol) -> CString {
        c_string(if self.is_device() { ptx_name(name) } else { name }.as_bytes())
    }

    fn add_variable(&self, name: &CString, ty: LLVMTypeRef, storage: &Storage) -> LLVMValueRef {
        let space = match storage.space {
            AddressSpace::Generic if self.is_device() => AddressSpace::Global,
            space => space,
        };
        unsafe {
            let variable = LLVMAddGlobalInAddressSpace(self.module, ty, name.as_ptr(), space as u32);
            LLVMSetAlignment(variable, storage.align as u32);
            LLVMSetGlobalConstant(variable, storage.is_read_only.into());
            LLVMSetThreadLocal(variable, storage.is_thread_local.into());
            variable
        }
    }

    fn declare(&mut self, declaration: &Declaration) {
        if self.symbols.contains_key(&declaration.name) {
            return;
        }
        let value = match &declaration.kind {
            DeclarationKind::Function(signature) => self.add_function(declaration.name, signature),
            DeclarationKind::Variable(storage) => {
                self.add_variable(&self.llvm_name(declaration.name), self.bytes_type(storage.size), storage)
            }
        };
        self.symbols.insert(declaration.name, value);
        match declaration.linkage {
            _ if self.is_device() => {}
            Linkage::Internal => set_visibility(value, Visibility::Hidden),
            Linkage::Weak => unsafe { LLVMSetLinkage(value, LLVMLinkage::LLVMExternalWeakLinkage) },
            _ => set_visibility(value, declaration.visibility),
        }
    }

    fn define(&mut self, definition: &Definition) -> LLVMValueRef {
        let header = definition.header();
        let value = match definition {
            Definition::Function(function) => {
                let value = match function.kernel {
                    Some(_) if self.is_amd() => self.add_amd_kernel(function),
                    _ => self.add_function(header.name, &function.signature),
                };
                self.describe_function(function, value);
                value
            }
            Definition::Global(global) => {
                let ty = match &global.initializer {
                    Some(data) => self.data_type(data, global.storage.size),
                    None => self.bytes_type(global.storage.size),
                };
                self.add_variable(&self.llvm_name(header.name), ty, &global.storage)
            }
        };
        self.symbols.insert(header.name, value);

        let is_loaded = self.is_device() && (header.is_retained || definition.is_kernel());
        let (linkage, visibility) = match header.linkage {
            // The loader finds these by name.
            linkage if is_loaded && (self.options.is_chunk || linkage == Linkage::Internal) => {
                (LLVMLinkage::LLVMExternalLinkage, header.visibility)
            }
            // Nothing is linked to device code.
            _ if self.is_device() && self.options.is_chunk => (LLVMLinkage::LLVMInternalLinkage, Visibility::Default),
            Linkage::Internal if self.options.is_chunk => (LLVMLinkage::LLVMExternalLinkage, Visibility::Hidden),
            Linkage::Internal => (LLVMLinkage::LLVMInternalLinkage, Visibility::Default),
            Linkage::External => (LLVMLinkage::LLVMExternalLinkage, header.visibility),
            Linkage::LinkOnce if !self.options.is_chunk => (LLVMLinkage::LLVMLinkOnceODRLinkage, header.visibility),
            Linkage::LinkOnce | Linkage::WeakOdr => (LLVMLinkage::LLVMWeakODRLinkage, header.visibility),
            Linkage::Weak => (LLVMLinkage::LLVMWeakAnyLinkage, header.visibility),
        };
        unsafe {
            LLVMSetLinkage(value, linkage);
            set_visibility(value, visibility);
            if self.is_device() {
                return value;
            }
            // A weak function is merely wasted when another is chosen, whereas a group costs two sections.
            if matches!(header.linkage, Linkage::LinkOnce | Linkage::WeakOdr) && !self.options.is_chunk {
                LLVMSetComdat(value, LLVMGetOrInsertComdat(self.module, self.llvm_name(header.name).as_ptr()));
            }
            if let Some(section) = header.section {
                LLVMSetSection(value, c_string(section.as_bytes()).as_ptr());
            }
        }
        value
    }

    fn borrow(&mut self, definition: &Definition) -> LLVMValueRef {
        let value = self.define(definition);
        let linkage = match definition.is_discardable() {
            true => LLVMLinkage::LLVMLinkOnceODRLinkage,
            false => LLVMLinkage::LLVMAvailableExternallyLinkage,
        };
        unsafe { LLVMSetLinkage(value, linkage) };
        value
    }

    fn describe_function(&self, function: &Function, value: LLVMValueRef) {
        let attributes = &self.attributes;
        let add = |attribute| unsafe { LLVMAddAttributeAtIndex(value, LLVMAttributeFunctionIndex, attribute) };
        match function.inlining {
            Inlining::Default => {}
            Inlining::Hint => add(attributes.flag("inlinehint")),
            Inlining::Always => add(attributes.flag("alwaysinline")),
            Inlining::Never => add(attributes.flag("noinline")),
        }
        if !self.is_device() {
            return add(attributes.number("uwtable", 2));
        }
        add(attributes.flag("mustprogress"));
        attributes.set_denormal_mode(value, self.options.math);
        let Some(kernel) = function.kernel else { return };
        if self.is_amd() {
            unsafe { LLVMSetFunctionCallConv(value, LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32) };
            add(attributes.text("amdgpu-flat-work-group-size", &format!("1,{}", kernel.max_threads.unwrap_or(1024))));
            return add(attributes.text("uniform-work-group-size", "true"));
        }
        unsafe { LLVMSetFunctionCallConv(value, LLVMCallConv::LLVMPTXKernelCallConv as u32) };
        for (name, limit) in [
            ("nvvm.maxntid", kernel.max_threads),
            ("nvvm.minctasm", kernel.min_blocks),
            ("nvvm.maxclusterrank", kernel.max_cluster_blocks),
            ("nvvm.maxnreg", kernel.max_registers),
        ] {
            if let Some(limit) = limit {
                add(attributes.text(name, &limit.to_string()));
            }
        }
        if let Some([x, y, z]) = kernel.cluster_dimensions {
            add(attributes.text("nvvm.cluster_dim", &format!("{x},{y},{z}")));
        }
        self.annotate(value, "kernel");
    }

    fn annotate(&self, value: LLVMValueRef, key: &str) {
        unsafe {
            let key = LLVMMDStringInContext2(self.context, key.as_ptr().cast(), key.len());
            let mut operands = [LLVMValueAsMetadata(value), key, LLVMValueAsMetadata(self.int(&Type::I32, 1))];
            let node = LLVMMDNodeInContext2(self.context, operands.as_mut_ptr(), operands.len());
            LLVMAddNamedMetadataOperand(
                self.module,
                c"nvvm.annotations".as_ptr(),
                LLVMMetadataAsValue(self.context, node),
            );
        }
    }

    fn initialize(&mut self, global: &Global, variable: LLVMValueRef) {
        let contents = match &global.initializer {
            Some(data) => self.data(data, global.storage.size),
            None => unsafe { LLVMGetUndef(self.bytes_type(global.storage.size)) },
        };
        unsafe { LLVMSetInitializer(variable, contents) };
        // The host may write to a variable that it can name.
        if self.is_device() && global.header.is_retained && !global.storage.is_read_only {
            unsafe { LLVMSetExternallyInitialized(variable, 1) };
        }
        if global.is_managed {
            self.annotate(variable, "managed");
        }
    }

    fn data_type(&self, data: &Data, size: u64) -> LLVMTypeRef {
        let piece_type = |piece: &Piece<'_>| match piece {
            Piece::Bytes(bytes) => self.bytes_type(bytes.len() as u64),
            Piece::Zeros(count) => self.bytes_type(*count),
            Piece::Pointer(_) => self.ty(&Type::PTR),
        };
        let mut types: Vec<_> = pieces(data, size).iter().map(piece_type).collect();
        match types[..] {
            [only] => only,
            _ => unsafe { LLVMStructTypeInContext(self.context, types.as_mut_ptr(), types.len() as u32, 1) },
        }
    }

    fn data(&mut self, data: &Data, size: u64) -> LLVMValueRef {
        let piece_value = |piece: &Piece<'_>| match piece {
            Piece::Bytes(bytes) => unsafe {
                LLVMConstStringInContext2(self.context, bytes.as_ptr().cast(), bytes.len(), 1)
            },
            Piece::Zeros(count) => unsafe { LLVMConstNull(self.bytes_type(*count)) },
            Piece::Pointer(address) => self.address(address),
        };
        let mut values: Vec<_> = pieces(data, size).iter().map(piece_value).collect();
        match values[..] {
            [only] => only,
            _ => unsafe { LLVMConstStructInContext(self.context, values.as_mut_ptr(), values.len() as u32, 1) },
        }
    }

    pub(crate) fn address(&mut self, address: &Address) -> LLVMValueRef {
        let base = match &address.base {
            Base::Symbol(name) => *self.symbols.get(name).unwrap_or_else(|| panic!("`{name}` is not declared")),
            Base::Literal(literal) => self.literal(literal),
        };
        let mut offset = self.int(&Type::I64, address.offset as u64);
        let base = self.generic_pointer(base);
        if address.offset == 0 { base } else { unsafe { LLVMConstGEP2(self.ty(&Type::I8), base, &mut offset, 1) } }
    }

    fn generic_pointer(&self, pointer: LLVMValueRef) -> LLVMValueRef {
        unsafe { LLVMConstPointerCast(pointer, self.ty(&Type::PTR)) }
    }

    fn literal(&mut self, literal: &Arc<Literal>) -> LLVMValueRef {
        if let Some(&variable) = self.literals.get(literal) {
            return variable;
        }
        let contents = self.data(&literal.data, literal.size);
        let name = c_string(format!("$literal{}", self.literals.len()).as_bytes());
        unsafe {
            let storage = Storage::new(literal.size, literal.align).read_only();
            let variable = self.add_variable(&name, LLVMTypeOf(contents), &storage);
            LLVMSetInitializer(variable, contents);
            LLVMSetLinkage(variable, LLVMLinkage::LLVMPrivateLinkage);
            LLVMSetUnnamedAddress(variable, LLVMUnnamedAddr::LLVMGlobalUnnamedAddr);
            self.literals.insert(literal.clone(), variable);
            variable
        }
    }

    /// Lists what must be kept, and what runs at start-up and exit.
    fn list_special_symbols(&self, defined: &[(&Definition, LLVMValueRef)]) {
        let (mut used, mut sections) = (Vec::new(), BTreeMap::<String, Vec<LLVMValueRef>>::new());
        for &(definition, value) in defined {
            if definition.header().is_retained || definition.is_kernel() {
                used.push(self.generic_pointer(value));
            }
            let Definition::Function(function) = definition else { continue };
            // Through the C API, LLVM would put `llvm.global_ctors` in `.ctors`, which only some linkers still run.
            for (priority, section) in [(function.constructor, ".init_array"), (function.destructor, ".fini_array")] {
                let section = match priority {
                    None => continue,
                    Some(DEFAULT_PRIORITY) => section.to_owned(),
                    Some(priority) => format!("{section}.{priority:05}"),
                };
                sections.entry(section).or_default().push(value);
            }
        }
        for (section, functions) in sections {
            let section = c_string(section.as_bytes());
            used.push(self.add_list(c"$functions", &section, LLVMLinkage::LLVMPrivateLinkage, functions));
        }
        if !used.is_empty() {
            // On the host `llvm.used` would give each symbol a section of its own.
            let name = if self.is_device() { c"llvm.used" } else { c"llvm.compiler.used" };
            self.add_list(name, c"llvm.metadata", LLVMLinkage::LLVMAppendingLinkage, used);
        }
    }

    fn add_list(
        &self,
        name: &CStr,
        section: &CStr,
        linkage: LLVMLinkage,
        mut pointers: Vec<LLVMValueRef>,
    ) -> LLVMValueRef {
        unsafe {
            let array = LLVMConstArray2(self.ty(&Type::PTR), pointers.as_mut_ptr(), pointers.len() as u64);
            let variable = LLVMAddGlobal(self.module, LLVMTypeOf(array), name.as_ptr());
            LLVMSetInitializer(variable, array);
            LLVMSetLinkage(variable, linkage);
            LLVMSetSection(variable, section.as_ptr());
            if linkage == LLVMLinkage::LLVMPrivateLinkage {
                // Any more would leave gaps between the lists of two objects.
                LLVMSetAlignment(variable, 8);
            }
            variable
        }
    }
}

fn pieces(data: &Data, size: u64) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let pointers = data.relocations.iter().map(|(offset, address)| (*offset, Some(address)));
    for (end, address) in pointers.chain([(size, None)]) {
        let stored_end = end.min(data.bytes.len() as u64).max(start);
        if stored_end > start {
            pieces.push(Piece::Bytes(&data.bytes[start as usize..stored_end as usize]));
        }
        if end > stored_end || size == 0 {
            pieces.push(Piece::Zeros(end - stored_end));
        }
        pieces.extend(address.map(Piece::Pointer));
        start = end + 8;
    }
    pieces
}

fn set_visibility(value: LLVMValueRef, visibility: Visibility) {
    let visibility = match visibility {
        Visibility::Default => LLVMVisibility::LLVMDefaultVisibility,
        Visibility::Protected => LLVMVisibility::LLVMProtectedVisibility,
        Visibility::Hidden => LLVMVisibility::LLVMHiddenVisibility,
    };
    unsafe { LLVMSetVisibility(value, visibility) };
}

/// An assembler name ends at its first zero byte, as it does for other compilers.
fn c_string(bytes: &[u8]) -> CString {
    CString::new(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default()
}

/// Makes attributes, keeping those that most calls need.
pub(crate) struct Attributes {
    context: LLVMContextRef,
    no_unwind: LLVMAttributeRef,
    no_return: LLVMAttributeRef,
    returns_twice: LLVMAttributeRef,
    convergent: LLVMAttributeRef,
}

impl Attributes {
    pub(crate) fn new(context: &Context) -> Attributes {
        let context = context.raw();
        let [no_unwind, no_return, returns_twice, convergent] = ["nounwind", "noreturn", "returns_twice", "convergent"]
            .map(|name| unsafe { LLVMCreateEnumAttribute(context, Self::kind(name), 0) });
        Attributes { context, no_unwind, no_return, returns_twice, convergent }
    }

    pub(crate) fn kind(name: &str) -> u32 {
        unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
    }

    fn flag(&self, name: &str) -> LLVMAttributeRef {
        self.number(name, 0)
    }

    pub(crate) fn number(&self, name: &str, value: u64) -> LLVMAttributeRef {
        unsafe { LLVMCreateEnumAttribute(self.context, Self::kind(name), value) }
    }

    pub(crate) fn typed(&self, name: &str, ty: LLVMTypeRef) -> LLVMAttributeRef {
        unsafe { LLVMCreateTypeAttribute(self.context, Self::kind(name), ty) }
    }

    fn text(&self, name: &str, value: &str) -> LLVMAttributeRef {
        let (name_length, value_length) = (name.len() as u32, value.len() as u32);
        unsafe {
            LLVMCreateStringAttribute(
                self.context,
                name.as_ptr().cast(),
                name_length,
                value.as_ptr().cast(),
                value_length,
            )
        }
    }

    pub(crate) fn set_denormal_mode(&self, function: LLVMValueRef, math: DeviceMath) {
        if math.flush_denormals {
            let attribute = self.text("denormal-fp-math-f32", "preserve-sign,preserve-sign");
            unsafe { LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute) };
        }
    }
}
