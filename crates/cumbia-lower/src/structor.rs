//! Constructors and destructors: their variants, the work that precedes their bodies, and calls to them.
//!
//! Without virtual bases the complete-object and base-object variants are the same function. Code from here then calls
//! the base one, and the other is defined only where another object could ask for it.

use cumbia_sema::{Body, ClassKey, Subobject};

use crate::cleanup::When;
use crate::context::Binding;
use crate::place::PlaceKind;
use crate::prelude::*;

impl Context<'_> {
    fn structor_class(&self, function: FunctionId) -> Option<ClassId> {
        let source = &self.checker[function];
        source.class().filter(|_| matches!(source.name, DeclName::Constructor | DeclName::Destructor))
    }

    /// Without virtual bases one function serves for both variants, but a library may export only the complete one.
    pub(crate) fn callable_variant(&mut self, function: FunctionId, variant: Structor) -> Structor {
        if variant != Structor::Complete
            || self.structor_class(function).is_none_or(|class| self.has_virtual_bases(class))
        {
            return variant;
        }
        let attrs = self.checker.decl_attrs(Decl::Function(function));
        if attrs.is_defined && attrs.template != cumbia_rules::TemplateKind::ExplicitDeclaration {
            Structor::Base
        } else {
            variant
        }
    }

    pub(crate) fn takes_vtt(&self, function: FunctionId, variant: Structor) -> bool {
        variant == Structor::Base && self.structor_class(function).is_some_and(|class| self.has_virtual_bases(class))
    }

    /// The destructor that must run for each object in `ty`.
    pub(crate) fn destructor_of(&mut self, ty: Type) -> Option<FunctionId> {
        let class = self.checker.as_class(self.flatten(ty).0)?;
        self.checker.destructor(class)
    }

    pub(crate) fn define_structors(&mut self, function: FunctionId, body: &Body, binding: Binding) {
        let Some(class) = self.structor_class(function) else { return };
        self.define_body(function, Structor::Base, body, binding);
        if self.has_virtual_bases(class) || (binding.is_exported() && self.checker.signature(function).is_variadic) {
            self.define_body(function, Structor::Complete, body, binding);
        } else if binding.is_exported() && !self.is_device {
            self.define_variant(function, Structor::Complete, binding, |this, arguments| {
                this.call_function(function, Structor::Base, arguments, &[], None);
            });
        }
        if self.checker[function].is(FunctionFlags::VIRTUAL) {
            self.define_variant(function, Structor::Deleting, binding, |this, arguments| {
                let ty = this.cx.checker.class_type(class);
                if let Some(deallocate) = this.cx.checker.class_deallocation_function(class) {
                    let size = this.size_constant(ty);
                    this.push_deallocation(deallocate, arguments[0], size, ty);
                }
                this.call_function(function, Structor::Complete, arguments, &[], None);
            });
        }
    }

    fn define_variant(
        &mut self,
        function: FunctionId,
        variant: Structor,
        binding: Binding,
        build: impl FnOnce(&mut Lowering<'_, '_>, &[Value]),
    ) {
        let (header, abi) =
            (binding.header(self.function_symbol(function, variant)), self.function_abi(function, variant));
        let definition = self.build_function(header, &abi, build);
        self.add_function(definition);
    }

    /// The virtual bases in the order of their construction.
    fn virtual_bases_in_order(&self, class: ClassId, order: &mut Vec<ClassId>) {
        for base in &self.checker[class].bases {
            if base.is_virtual && order.contains(&base.class) {
                continue;
            }
            if self.has_virtual_bases(base.class) {
                self.virtual_bases_in_order(base.class, order);
            }
            if base.is_virtual {
                order.push(base.class);
            }
        }
    }
}

impl Lowering<'_, '_> {
    /// Initializes the subobjects, or arranges their destruction. `hidden` holds `this`, then the VTT if one is passed.
    pub(crate) fn structor_prologue(&mut self, function: FunctionId, variant: Structor, body: &Body, hidden: &[Value]) {
        let Some(class) = self.cx.checker[function].class() else { return };
        let mut object = self.place_at(hidden[0], self.cx.checker.class_type(class));
        let is_complete = variant == Structor::Complete;
        if !is_complete {
            object.kind = PlaceKind::Base { vtt: hidden.get(1).copied() };
        }
        let vtt = hidden.get(1).copied().or_else(|| self.own_vtt(class));
        if self.cx.checker[function].name == DeclName::Destructor {
            self.set_table_pointers(object, class);
            return self.push_subobject_destructions(object, class, vtt, is_complete);
        }

        let mut has_table_pointers = false;
        for init in &body.inits {
            let target = match init.target {
                Subobject::This => {
                    has_table_pointers = true;
                    object
                }
                Subobject::VirtualBase(_) if !is_complete => continue,
                Subobject::VirtualBase(base) => self.virtual_base(object, class, base, vtt),
                Subobject::Base(index) => self.direct_base(object, class, index, vtt),
                Subobject::Field(ref path) => {
                    if !std::mem::replace(&mut has_table_pointers, true) {
                        self.set_table_pointers(object, class);
                    }
                    path.iter().fold(object, |outer, &field| self.field(outer, field))
                }
            };
            self.scoped(|this| this.initialize(target, &init.value));
            if !self.cx.is_device && self.cx.destructor_of(target.ty).is_some() {
                self.push_destruction(When::OnException, None, target);
            }
        }
        if !has_table_pointers {
            self.set_table_pointers(object, class);
        }
    }

    fn push_subobject_destructions(&mut self, object: Place, class: ClassId, vtt: Option<Value>, is_complete: bool) {
        if self.cx.checker[class].key == ClassKey::Union {
            return;
        }
        let mut subobjects = Vec::new();
        if is_complete {
            let mut order = Vec::new();
            self.cx.virtual_bases_in_order(class, &mut order);
            subobjects.extend(order.into_iter().map(|base| self.virtual_base(object, class, base, vtt)));
        }
        for (index, base) in (0..).zip(self.cx.checker[class].bases.clone()) {
            if !base.is_virtual {
                subobjects.push(self.direct_base(object, class, index, vtt));
            }
        }
        for field in self.cx.checker[class].fields.clone() {
            let ty = self.cx.checker[field].ty;
            let is_variant = self.cx.checker[field].name.is_none()
                && self.cx.checker.as_class(ty).is_some_and(|class| self.cx.checker[class].key == ClassKey::Union);
            if !is_variant && self.cx.destructor_of(ty).is_some() {
                subobjects.push(self.field(object, field));
            }
        }
        for subobject in subobjects {
            if self.cx.destructor_of(subobject.ty).is_some() {
                self.push_destruction(When::Always, None, subobject);
            }
        }
    }

    fn own_vtt(&mut self, class: ClassId) -> Option<Value> {
        let address = self.cx.has_virtual_bases(class).then(|| self.cx.vtt(class))?;
        Some(self.b.address(address))
    }

    pub(crate) fn direct_base(&mut self, object: Place, class: ClassId, index: u32, vtt: Option<Value>) -> Place {
        let offset = self.cx.checker.base_offset(class, index);
        self.base_at(object, class, self.cx.checker[class].bases[index as usize].class, offset, vtt)
    }

    fn virtual_base(&mut self, object: Place, class: ClassId, base: ClassId, vtt: Option<Value>) -> Place {
        let offset = self.cx.checker.class_layout(class).virtual_base_offset(base);
        self.base_at(object, class, base, offset, vtt)
    }

    fn base_at(&mut self, object: Place, class: ClassId, base: ClassId, offset: u64, vtt: Option<Value>) -> Place {
        let vtt = vtt.and_then(|vtt| {
            let pointers = self.cx.checker.table_pointers(class);
            let table =
                pointers.construction_tables.iter().find(|table| table.base == base && table.offset == offset)?;
            Some(self.b.offset(vtt, table.vtt_index as i64 * 8))
        });
        Place { kind: PlaceKind::Base { vtt }, ..self.subobject(object, offset, self.cx.checker.class_type(base)) }
    }

    fn set_table_pointers(&mut self, object: Place, class: ClassId) {
        let layout = self.cx.checker.class_layout(class);
        if !layout.is_dynamic {
            return;
        }
        let vtt = if let PlaceKind::Base { vtt } = object.kind { vtt } else { None };
        for pointer in &self.cx.checker.table_pointers(class).pointers {
            let table = match vtt.zip(pointer.vtt_index) {
                Some((vtt, index)) => self.load_at(ir::Type::PTR, vtt, index as i64 * 8),
                None => {
                    let address = self.cx.address_point(class, pointer.offset);
                    self.b.address(address)
                }
            };
            // The object's own pointer is set first, and says where its virtual bases are.
            let site = match pointer.virtual_base.filter(|_| vtt.is_some()) {
                Some(base) => {
                    let from_table = Some(self.cx.checker.virtual_base_offset_offset(class, base));
                    let fixed = (pointer.offset - layout.virtual_base_offset(base)) as i64;
                    self.adjust_to_base(object.pointer, cumbia_sema::Adjustment { fixed, from_table })
                }
                None => self.b.offset(object.pointer, pointer.offset as i64),
            };
            self.b.store(site, table);
        }
    }

    pub(crate) fn construct(&mut self, place: Place, constructor: FunctionId, args: &[Expr]) {
        let loc = self.cx.loc;
        let (variant, mut arguments) = hidden_arguments(place);
        let extra = self.arguments(&self.cx.checker.signature(constructor).params.clone(), args, &mut arguments);
        self.at(loc);
        self.call_function(constructor, variant, &arguments, &extra, None);
    }

    pub(crate) fn push_destruction(&mut self, when: When, flag: Option<Value>, place: Place) {
        let loc = self.cx.loc;
        self.push_cleanup(when, flag, &[place.pointer], move |this, operands| {
            this.at(loc);
            this.destroy(Place { pointer: operands[0], ..place });
        });
    }

    pub(crate) fn destroy(&mut self, place: Place) {
        let Some(destructor) = self.cx.destructor_of(place.ty) else { return };
        if let TypeKind::Array(element, length) = self.cx.checker[place.ty] {
            let count = self.b.i64(length.unwrap_or(0) as i64);
            return self.destroy_elements(place, element, count);
        }
        let (variant, arguments) = hidden_arguments(place);
        self.call_function(destructor, variant, &arguments, &[], None);
    }

    /// Destroys `count` elements, the last first.
    // FIXME: if a destructor that is `noexcept(false)` throws, the earlier elements are not destroyed.
    pub(crate) fn destroy_elements(&mut self, start: Place, element: Type, count: Value) {
        let (counter, last) = (self.counter(0), self.b.binary_with(Op::Sub, count, 1));
        self.count_up(counter, count, |this, step| {
            let index = this.b.binary(Op::Sub, last, step);
            let place = this.element(start, index, element);
            this.destroy(place);
        });
    }
}

fn hidden_arguments(place: Place) -> (Structor, Vec<Value>) {
    match place.kind {
        PlaceKind::Base { vtt } => (Structor::Base, [place.pointer].into_iter().chain(vtt).collect()),
        _ => (Structor::Complete, vec![place.pointer]),
    }
}
