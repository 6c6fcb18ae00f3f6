//! Sizes, alignments and the offsets of subobjects, following the Itanium ABI on x86-64.
//!
//! The device uses the same rules, so that a kernel's arguments can be copied. Layout reads member declarations and
//! never function bodies. Sizes saturate, which leaves the checker to refuse objects that are too large.

use std::sync::Arc;

use cumbia_rules::AttrFlags;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::vtable::VirtualTables;
use crate::{Address, Builtin, Checker, ClassFlags, ClassId, ClassKey, FieldId, Step, Type, TypeKind};

const POINTER_SIZE: u64 = 8;

#[derive(Default)]
pub(crate) struct Layouts {
    classes: FxHashMap<ClassId, Arc<ClassLayout>>,
    pub(crate) tables: VirtualTables,
}

#[derive(Debug, Default)]
pub struct ClassLayout {
    pub size: u64,
    pub align: u64,
    /// The size without the tail padding that other objects may use.
    pub data_size: u64,
    /// The size and alignment as a base, which leave out virtual bases.
    pub base_size: u64,
    pub base_align: u64,
    /// In bits.
    pub field_offsets: Vec<u64>,
    /// Of the direct bases, in a complete object.
    pub base_offsets: Vec<u64>,
    /// Direct or not, in inheritance graph order, with their offsets in a complete object.
    pub virtual_bases: Vec<(ClassId, u64)>,
    /// The base that shares the class's vtable pointer.
    pub primary_base: Option<PrimaryBase>,
    /// It has a vtable pointer, at offset zero.
    pub is_dynamic: bool,
    pub is_empty: bool,
    /// The size of its largest empty subobject, itself included, or zero.
    largest_empty: u64,
    /// The virtual bases that are the primary base of the class or of any of its bases.
    primary_virtual_bases: Vec<ClassId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrimaryBase {
    pub class: ClassId,
    pub is_virtual: bool,
}

impl ClassLayout {
    pub fn virtual_base_offset(&self, base: ClassId) -> u64 {
        self.virtual_bases.iter().find(|entry| entry.0 == base).map_or(0, |entry| entry.1)
    }

    fn is_nearly_empty(&self) -> bool {
        self.is_dynamic && self.base_size == POINTER_SIZE
    }
}

impl Checker {
    pub fn size_of(&mut self, ty: Type) -> u64 {
        match self[ty] {
            TypeKind::Array(element, length) => self.size_of(element).saturating_mul(length.unwrap_or(0)),
            TypeKind::Class(class) => self.class_layout(class).size,
            TypeKind::Complex(part) => 2 * builtin_size(part),
            TypeKind::MemberPointer { member, .. } if matches!(self[member], TypeKind::Function(_)) => 2 * POINTER_SIZE,
            _ => self.align_of(ty),
        }
    }

    pub fn align_of(&mut self, ty: Type) -> u64 {
        match self[ty] {
            TypeKind::Builtin(builtin) | TypeKind::Complex(builtin) => builtin_size(builtin),
            TypeKind::Pointer(_) | TypeKind::LvalueRef(_) | TypeKind::RvalueRef(_) | TypeKind::MemberPointer { .. } => {
                POINTER_SIZE
            }
            TypeKind::Array(element, _) => self.align_of(element),
            TypeKind::Class(class) => self.class_layout(class).align,
            TypeKind::Enum(enumeration) => self.align_of(self[enumeration].underlying),
            _ => 1,
        }
    }

    /// An incomplete class is laid out as an empty one, and that is not remembered.
    pub fn class_layout(&mut self, class: ClassId) -> Arc<ClassLayout> {
        if let Some(layout) = self.layouts.classes.get(&class) {
            return layout.clone();
        }
        if !self.is_complete(self.class_type(class)) {
            return Arc::new(ClassLayout { size: 1, align: 1, base_align: 1, ..ClassLayout::default() });
        }
        let layout = Arc::new(lay_out(self, class));
        self.layouts.classes.insert(class, layout.clone());
        layout
    }

    pub fn field_offset_bits(&mut self, field: FieldId) -> u64 {
        let (class, index) = (self[field].class, self[field].index);
        self.class_layout(class).field_offsets.get(index as usize).copied().unwrap_or(0)
    }

    /// The offset of a direct base in a complete object of `class`.
    pub fn base_offset(&mut self, class: ClassId, index: u32) -> u64 {
        self.class_layout(class).base_offsets.get(index as usize).copied().unwrap_or(0)
    }

    pub fn address_offset(&mut self, address: &Address) -> i64 {
        let mut offset = 0_u64;
        // A virtual base is placed by the most derived object that the path has entered.
        let mut complete = None;
        for &step in &address.path {
            let distance = match step {
                Step::Field(field) => self.field_offset_bits(field) / 8,
                Step::Index(element, index) => self.size_of(element).wrapping_mul(index),
                Step::PastEnd(ty) => self.size_of(ty),
                Step::Base(class, index) => {
                    let (outer, start) = *complete.get_or_insert((class, offset));
                    let base = self[class].bases[index as usize];
                    offset = match base.is_virtual {
                        true => start.wrapping_add(self.class_layout(outer).virtual_base_offset(base.class)),
                        false => offset.wrapping_add(self.base_offset(class, index)),
                    };
                    continue;
                }
            };
            complete = None;
            offset = offset.wrapping_add(distance);
        }
        offset as i64
    }
}

fn builtin_size(builtin: Builtin) -> u64 {
    use Builtin::*;
    match builtin {
        Void | Bool | Char | SignedChar | UnsignedChar | Char8 => 1,
        Char16 | Short | UnsignedShort => 2,
        WChar | Char32 | Int | UnsignedInt | Float => 4,
        Long | UnsignedLong | LongLong | UnsignedLongLong | Double | NullPtr => 8,
        Int128 | UnsignedInt128 | LongDouble | Float128 => 16,
    }
}

fn round_up(value: u64, align: u64) -> u64 {
    value.div_ceil(align).saturating_mul(align)
}

fn lay_out(checker: &mut Checker, class: ClassId) -> ClassLayout {
    let definition = &checker[class];
    let (bases, fields) = (definition.bases.clone(), definition.fields.clone());
    let declared_align = definition.attrs.align.map_or(1, u64::from);
    let is_dynamic = definition.flags.intersects(ClassFlags::POLYMORPHIC | ClassFlags::HAS_VIRTUAL_BASES);
    let mut placer = Placer {
        is_union: definition.key == ClassKey::Union,
        is_packed: definition.attrs.has(AttrFlags::PACKED),
        max_align: definition.pack.map(u64::from).filter(|&pack| pack > 0),
        data_bits: 0,
        size: 0,
        padded_size: 0,
        align: declared_align.max(1),
        largest_empty: 0,
        empty_subobjects: FxHashSet::default(),
        empty_end: 0,
        checker,
    };
    let mut layout = ClassLayout { is_dynamic, base_offsets: vec![0; bases.len()], ..ClassLayout::default() };

    for base in &bases {
        let inner = placer.checker.class_layout(base.class);
        let own = base.is_virtual.then_some(base.class);
        for virtual_base in own.into_iter().chain(inner.virtual_bases.iter().map(|entry| entry.0)) {
            if layout.virtual_bases.iter().all(|entry| entry.0 != virtual_base) {
                layout.virtual_bases.push((virtual_base, 0));
            }
        }
        for primary in &inner.primary_virtual_bases {
            if !layout.primary_virtual_bases.contains(primary) {
                layout.primary_virtual_bases.push(*primary);
            }
        }
        placer.largest_empty = placer.largest_empty.max(inner.largest_empty);
    }
    for &field in &fields {
        if let Some(inner) = placer.checker.as_class(placer.checker.innermost_element(placer.checker[field].ty)) {
            placer.largest_empty = placer.largest_empty.max(placer.checker.class_layout(inner).largest_empty);
        }
    }

    layout.primary_base = choose_primary_base(placer.checker, class, &layout);
    match layout.primary_base {
        Some(primary) => {
            placer.place_base(primary.class);
            if primary.is_virtual {
                layout.primary_virtual_bases.push(primary.class);
            }
        }
        None if is_dynamic => {
            placer.align = placer.align.max(if placer.is_packed { 1 } else { placer.limit(POINTER_SIZE) });
            placer.occupy(0, POINTER_SIZE, POINTER_SIZE);
        }
        None => {}
    }
    for (base, offset) in bases.iter().zip(&mut layout.base_offsets) {
        if !base.is_virtual && layout.primary_base != Some(PrimaryBase { class: base.class, is_virtual: false }) {
            *offset = placer.place_base(base.class);
        }
    }
    layout.field_offsets = fields.iter().map(|&field| placer.place_field(field)).collect();
    (layout.base_size, layout.base_align) = (placer.size, placer.align);

    for (base, offset) in &mut layout.virtual_bases {
        if !layout.primary_virtual_bases.contains(base) {
            *offset = placer.place_base(*base);
        }
    }
    let Placer { checker, data_bits, size, padded_size, align, largest_empty, .. } = placer;
    share_primary_virtual_bases(checker, class, &mut layout);
    for (index, base) in bases.iter().enumerate().filter(|(_, base)| base.is_virtual) {
        layout.base_offsets[index] = layout.virtual_base_offset(base.class);
    }

    layout.is_empty = checker.is_empty_class(class);
    // A class with nothing but arrays of length zero has no size, as in GNU C.
    layout.size = round_up(size.max(padded_size).max(layout.is_empty.into()), align);
    layout.align = align;
    layout.data_size = data_bits.div_ceil(8);
    layout.largest_empty = if layout.is_empty { layout.size } else { largest_empty };
    if !layout.is_empty && layout.data_size != layout.size && checker.is_pod_for_layout(class) {
        (layout.data_size, layout.base_size) = (layout.size, layout.size);
    }
    layout
}

fn choose_primary_base(checker: &mut Checker, class: ClassId, layout: &ClassLayout) -> Option<PrimaryBase> {
    for base in checker[class].bases.clone() {
        if !base.is_virtual && checker.class_layout(base.class).is_dynamic {
            return Some(PrimaryBase { class: base.class, is_virtual: false });
        }
    }
    let mut candidates: Vec<_> = layout.virtual_bases.iter().map(|entry| entry.0).collect();
    candidates.retain(|&base| checker.class_layout(base).is_nearly_empty());
    let unclaimed = candidates.iter().find(|base| !layout.primary_virtual_bases.contains(base));
    unclaimed.or(candidates.first()).map(|&class| PrimaryBase { class, is_virtual: true })
}

/// Puts each virtual base that is some subobject's primary base at the first such subobject.
fn share_primary_virtual_bases(checker: &mut Checker, class: ClassId, layout: &mut ClassLayout) {
    if layout.primary_virtual_bases.is_empty() {
        return;
    }
    // A position is an offset from a virtual base, or from the class itself.
    let mut claims = FxHashMap::<ClassId, (Option<ClassId>, u64)>::default();
    let mut visited = FxHashSet::default();
    let mut pending = vec![(class, None, 0)];
    while let Some((current, root, offset)) = pending.pop() {
        if root == Some(current) && !visited.insert(current) {
            continue;
        }
        let inner = (current != class).then(|| checker.class_layout(current));
        let inner = inner.as_deref().unwrap_or(layout);
        if let Some(PrimaryBase { class: primary, is_virtual: true }) = inner.primary_base {
            claims.entry(primary).or_insert((root, offset));
        }
        for (base, base_offset) in checker[current].bases.iter().zip(&inner.base_offsets).rev() {
            if checker[base.class].flags.contains(ClassFlags::HAS_VIRTUAL_BASES) {
                let position = if base.is_virtual { (Some(base.class), 0) } else { (root, offset + base_offset) };
                pending.push((base.class, position.0, position.1));
            }
        }
    }
    for index in 0..layout.virtual_bases.len() {
        let (mut root, mut offset) = (Some(layout.virtual_bases[index].0), 0);
        while let Some(claim) = root.and_then(|base| claims.get(&base)) {
            (root, offset) = (claim.0, offset + claim.1);
        }
        layout.virtual_bases[index].1 = offset + root.map_or(0, |base| layout.virtual_base_offset(base));
    }
}

/// Finds room for one component of a class after another.
struct Placer<'a> {
    checker: &'a mut Checker,
    is_union: bool,
    is_packed: bool,
    max_align: Option<u64>,
    data_bits: u64,
    size: u64,
    /// The end of the tail padding of `[[no_unique_address]]` members, which a derived class may use.
    padded_size: u64,
    align: u64,
    largest_empty: u64,
    /// Two objects of one class may not share an address, and only empty ones could.
    empty_subobjects: FxHashSet<(ClassId, u64)>,
    /// Beyond the offset of each of `empty_subobjects`.
    empty_end: u64,
}

/// Something to be placed.
#[derive(Clone, Copy)]
enum Component {
    Base(ClassId),
    Object(Type),
}

impl Placer<'_> {
    fn limit(&self, align: u64) -> u64 {
        self.max_align.map_or(align, |limit| align.min(limit))
    }

    fn occupy(&mut self, offset: u64, data_size: u64, size: u64) {
        if data_size > 0 {
            self.data_bits = self.data_bits.max(offset.saturating_add(data_size).saturating_mul(8));
        }
        self.size = self.size.max(offset.saturating_add(size));
    }

    fn place_base(&mut self, base: ClassId) -> u64 {
        let layout = self.checker.class_layout(base);
        let offset = self.find_room(Component::Base(base), self.limit(layout.base_align), layout.is_empty);
        match layout.is_empty {
            true => self.occupy(offset, 0, layout.size),
            false => self.occupy(offset, layout.base_size, layout.base_size),
        }
        offset
    }

    /// Returns the offset in bits.
    fn place_field(&mut self, id: FieldId) -> u64 {
        let field = &self.checker[id];
        let (ty, bit_width, is_named) = (field.ty, field.bit_width, field.name.is_some());
        let declared_align = field.attrs.align.map_or(1, u64::from).max(1);
        let is_packed = self.is_packed || field.attrs.has(AttrFlags::PACKED);
        let may_overlap = field.attrs.has(AttrFlags::NO_UNIQUE_ADDRESS);
        let (size, natural_align) = (self.checker.size_of(ty), self.checker.align_of(ty));
        let align = self.limit(if is_packed { declared_align } else { natural_align.max(declared_align) });

        if let Some(width) = bit_width.map(u64::from) {
            let mut offset = if self.is_union { 0 } else { self.data_bits };
            let straddles = offset % (natural_align * 8) + width > size * 8;
            if width == 0 || (straddles && !is_packed && self.max_align.is_none()) {
                offset = round_up(offset, natural_align * 8);
            }
            if declared_align > 1 {
                offset = round_up(offset, self.limit(declared_align) * 8);
            }
            if is_named {
                self.align = self.align.max(align);
            }
            self.data_bits = self.data_bits.max(offset.saturating_add(width));
            self.size = self.size.max(self.data_bits.div_ceil(8));
            return offset;
        }

        let overlapping =
            self.checker.as_class(ty).filter(|_| may_overlap).map(|class| self.checker.class_layout(class));
        let is_empty = overlapping.as_ref().is_some_and(|layout| layout.is_empty);
        let offset = self.find_room(Component::Object(ty), align, is_empty);
        match overlapping {
            Some(_) if is_empty => self.occupy(offset, 0, size),
            Some(layout) => {
                let used = layout.data_size.max(layout.base_size);
                self.occupy(offset, used, used);
                self.padded_size = self.padded_size.max(offset.saturating_add(size));
            }
            None => self.occupy(offset, size, size),
        }
        offset.saturating_mul(8)
    }

    fn find_room(&mut self, component: Component, align: u64, is_empty: bool) -> u64 {
        self.align = self.align.max(align);
        if self.is_union {
            return 0;
        }
        let mut offset = 0;
        if !is_empty || self.conflicts(component, 0) {
            offset = round_up(self.data_bits.div_ceil(8), align);
            while self.conflicts(component, offset) {
                offset += align;
            }
        }
        // Later components go at zero or after this one's data, so most subobjects of a full one cannot be met.
        let end = if is_empty { u64::MAX } else { self.largest_empty };
        for subobject in self.empty_subobjects_of(component, offset, end) {
            self.empty_end = self.empty_end.max(subobject.1 + 1);
            self.empty_subobjects.insert(subobject);
        }
        offset
    }

    fn conflicts(&mut self, component: Component, offset: u64) -> bool {
        let subobjects = self.empty_subobjects_of(component, offset, self.empty_end);
        subobjects.iter().any(|subobject| self.empty_subobjects.contains(subobject))
    }

    /// Those that would start before `end`.
    fn empty_subobjects_of(&mut self, component: Component, offset: u64, end: u64) -> Vec<(ClassId, u64)> {
        let checker = &mut *self.checker;
        let mut found = Vec::new();
        let mut pending = vec![(component, offset)];
        while let Some((component, offset)) = pending.pop() {
            let class = match component {
                Component::Base(class) => Some(class),
                Component::Object(ty) => checker.as_class(checker.innermost_element(ty)),
            };
            let Some(class) = class.filter(|_| offset < end) else { continue };
            let layout = checker.class_layout(class);
            if layout.largest_empty == 0 {
                continue;
            }
            if let Component::Object(ty) = component {
                let stop = end.min(offset.saturating_add(checker.size_of(ty)));
                for start in (offset..stop).step_by(layout.size.max(1) as usize) {
                    pending.push((Component::Base(class), start));
                    pending.extend(layout.virtual_bases.iter().map(|&(base, at)| (Component::Base(base), start + at)));
                }
                continue;
            }
            if layout.is_empty {
                found.push((class, offset));
            }
            let bases = checker[class].bases.iter().zip(&layout.base_offsets).filter(|(base, _)| !base.is_virtual);
            pending.extend(bases.map(|(base, at)| (Component::Base(base.class), offset + at)));
            let fields = checker[class].fields.iter().zip(&layout.field_offsets);
            pending.extend(fields.map(|(&field, at)| (Component::Object(checker[field].ty), offset + at / 8)));
        }
        found
    }
}
