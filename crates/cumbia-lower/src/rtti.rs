//! Type information in the layout of libstdc++'s `__cxxabiv1` classes, and the operators that read it.

use cumbia_sema::{Access, Cv, Noexcept};
use rustc_hash::FxHashSet;

use crate::context::Binding;
use crate::prelude::*;

/// The size of a `std::type_info`, which the fields of its derived classes follow.
const HEADER_SIZE: u64 = 16;
const OFFSET_TO_TOP: i64 = -16;
const TYPE_INFO_ENTRY: i64 = -8;

impl Context<'_> {
    pub(crate) fn type_info(&mut self, ty: Type) -> ir::Address {
        let ty = ty.unqualified();
        let mangled = self.checker.mangled_type(ty);
        let name = Symbol::intern(&format!("_ZTI{mangled}"));
        if !self.refuse_on_device("run-time type information")
            && self.claim(name)
            && let Some(binding) = self.type_info_binding(ty)
        {
            let mut data = ir::Data::default();
            let (kind, size) = self.describe_type(ty, &mut data);
            let table = Symbol::intern(&format!("_ZTVN10__cxxabiv1{}{kind}E", kind.len()));
            data.write_address(0, self.declare_table(table).plus(16));
            // libstdc++ compares names by address when they start with `*`.
            let text = if self.checker.type_is_internal(ty) { format!("*{mangled}") } else { mangled.clone() };
            let storage = ir::Storage::new(text.len() as u64 + 1, 1).read_only();
            let text =
                self.add_data(Symbol::intern(&format!("_ZTS{mangled}")), binding, storage, ir::Data::from_bytes(text));
            data.write_address(8, text);
            self.add_data(name, binding, ir::Storage::new(size, 8).read_only(), data);
        }
        self.declare_table(name)
    }

    /// `None` if another object defines it.
    fn type_info_binding(&mut self, ty: Type) -> Option<Binding> {
        let is_in_library = |ty: Type| ty.as_builtin().is_some() && !ty.is_volatile();
        if is_in_library(ty) || self.checker.pointee(ty).is_some_and(is_in_library) {
            return None;
        }
        if self.checker.type_is_internal(ty) || self.mentions_incomplete_class(ty) {
            return Some(Binding::INTERNAL);
        }
        match self.checker.as_class(ty) {
            Some(class) if self.checker.class_layout(class).is_dynamic => self.class_binding(class),
            _ => Some(Binding::LINK_ONCE),
        }
    }

    fn mentions_incomplete_class(&mut self, ty: Type) -> bool {
        match self.checker[ty] {
            TypeKind::Class(_) => !self.checker.is_complete(ty),
            TypeKind::Pointer(pointee) => self.mentions_incomplete_class(pointee),
            TypeKind::MemberPointer { class, member } => {
                self.mentions_incomplete_class(class) || self.mentions_incomplete_class(member)
            }
            _ => false,
        }
    }

    /// Writes the fields after the header. Returns the name of the descriptor's class, and its size.
    fn describe_type(&mut self, ty: Type, data: &mut ir::Data) -> (&'static str, u64) {
        match self.checker[ty] {
            TypeKind::Class(class) => self.describe_class(class, data),
            TypeKind::Pointer(pointee) => {
                self.describe_pointee(pointee, data);
                ("__pointer_type_info", HEADER_SIZE + 16)
            }
            TypeKind::MemberPointer { class, member } => {
                self.describe_pointee(member, data);
                data.write_address(HEADER_SIZE + 16, self.type_info(class));
                ("__pointer_to_member_type_info", HEADER_SIZE + 24)
            }
            TypeKind::Array(..) => ("__array_type_info", HEADER_SIZE),
            TypeKind::Function(_) => ("__function_type_info", HEADER_SIZE),
            TypeKind::Enum(_) => ("__enum_type_info", HEADER_SIZE),
            _ => ("__fundamental_type_info", HEADER_SIZE),
        }
    }

    fn describe_pointee(&mut self, mut pointee: Type, data: &mut ir::Data) {
        const INCOMPLETE: u8 = 0x8;
        const NOEXCEPT: u8 = 0x40;
        let mut flags = (pointee.cv() & (Cv::CONST | Cv::VOLATILE)).bits();
        if self.mentions_incomplete_class(pointee) {
            flags |= INCOMPLETE;
        }
        if let TypeKind::Function(signature) = self.checker[pointee]
            && self.checker[signature].noexcept == Noexcept::Yes
        {
            flags |= NOEXCEPT;
            let signature = cumbia_sema::Signature { noexcept: Noexcept::No, ..self.checker[signature].clone() };
            pointee = self.checker.function_of(signature);
        }
        data.write(HEADER_SIZE, &[flags]);
        data.write_address(HEADER_SIZE + 8, self.type_info(pointee));
    }

    fn describe_class(&mut self, class: ClassId, data: &mut ir::Data) -> (&'static str, u64) {
        const VIRTUAL: i64 = 1;
        const PUBLIC: i64 = 2;
        let bases = self.checker[class].bases.clone();
        let mut entries = Vec::new();
        for (index, base) in (0..).zip(&bases) {
            let position = match base.is_virtual {
                true => self.checker.virtual_base_offset_offset(class, base.class) << 8 | VIRTUAL,
                false => (self.checker.base_offset(class, index) as i64) << 8,
            };
            let access = if base.access == Access::Public { PUBLIC } else { 0 };
            entries.push((self.type_info(self.checker.class_type(base.class)), position | access));
        }
        match &entries[..] {
            [] => ("__class_type_info", HEADER_SIZE),
            [(base, PUBLIC)] => {
                data.write_address(HEADER_SIZE, base.clone());
                ("__si_class_type_info", HEADER_SIZE + 8)
            }
            _ => {
                data.write(HEADER_SIZE, &self.repetition_flags(class).to_le_bytes());
                data.write(HEADER_SIZE + 4, &(entries.len() as u32).to_le_bytes());
                let mut end = HEADER_SIZE + 8;
                for (base, flags) in entries {
                    data.write_address(end, base);
                    data.write(end + 8, &flags.to_le_bytes());
                    end += 16;
                }
                ("__vmi_class_type_info", end)
            }
        }
    }

    fn repetition_flags(&self, class: ClassId) -> u32 {
        const DISTINCT_REPEAT: u32 = 1;
        const DIAMOND: u32 = 2;
        let (mut flags, mut seen) = (0, FxHashSet::default());
        let mut pending = self.checker[class].bases.clone();
        while let Some(base) = pending.pop() {
            let is_new = seen.insert((base.class, base.is_virtual));
            if seen.contains(&(base.class, !base.is_virtual)) || (!is_new && !base.is_virtual) {
                flags |= DISTINCT_REPEAT;
            }
            if base.is_virtual && !is_new {
                flags |= DIAMOND;
            } else {
                pending.extend(&self.checker[base.class].bases);
            }
        }
        flags
    }
}

impl Lowering<'_, '_> {
    pub(crate) fn type_info(&mut self, ty: Type) -> Value {
        let address = self.cx.type_info(ty);
        self.b.address(address)
    }

    pub(crate) fn dynamic_type_info(&mut self, object: &Expr) -> Value {
        let pointer = self.place(object).pointer;
        if !self.cx.refuse_on_device("'typeid'") && matches!(object.kind, ExprKind::Deref(_)) {
            self.throw_if_null(pointer, "__cxa_bad_typeid");
        }
        let table = self.b.load(ir::Type::PTR, pointer);
        self.load_at(ir::Type::PTR, table, TYPE_INFO_ENTRY)
    }

    pub(crate) fn most_derived_object(&mut self, pointer: Value) -> Value {
        self.add_from_table(pointer, Some(OFFSET_TO_TOP))
    }

    /// `from` and `to` are classes or pointers, and `pointer` is not null.
    pub(crate) fn dynamic_cast(&mut self, pointer: Value, from: Type, to: Type) -> Value {
        let (Some(from), Some(to)) = (self.cx.class_behind(from), self.cx.class_behind(to)) else {
            return self.most_derived_object(pointer);
        };
        if self.cx.refuse_on_device("'dynamic_cast'") {
            return pointer;
        }
        let [from, to] = [from, to].map(|class| self.type_info(self.cx.checker.class_type(class)));
        let no_hint = self.b.i64(-1);
        self.call_runtime("__dynamic_cast", ir::Type::PTR, &[pointer, from, to, no_hint])
    }

    pub(crate) fn throw_if_null(&mut self, pointer: Value, thrower: &str) {
        let null = self.b.null();
        let is_null = self.b.compare(Predicate::Equal, pointer, null);
        self.when(is_null, |this| {
            this.call_throwing(thrower, ir::Type::Void, &[]);
            this.b.terminate(Terminator::Unreachable);
        });
    }
}
