//! Glvalues: where an object is, and how to read and write it.

use cumbia_sema::FieldId;

use crate::prelude::*;

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) pointer: Value,
    pub(crate) ty: Type,
    pub(crate) align: u64,
    pub(crate) kind: PlaceKind,
}

#[derive(Clone, Copy)]
pub(crate) enum PlaceKind {
    Complete,
    /// `offset` counts bits within the byte that the pointer addresses.
    BitField {
        offset: u32,
        width: u32,
    },
    /// A member whose tail padding may hold other objects.
    Overlapping,
    /// A base under construction or destruction, with its part of the VTT if it has virtual bases.
    Base {
        vtt: Option<Value>,
    },
}

impl Place {
    pub(crate) fn new(pointer: Value, ty: Type, align: u64) -> Place {
        Place { pointer, ty, align, kind: PlaceKind::Complete }
    }

    fn access(self) -> ir::Access {
        ir::Access { is_volatile: self.ty.is_volatile(), ..ir::Access::aligned(self.align) }
    }
}

impl Lowering<'_, '_> {
    pub(crate) fn place(&mut self, expr: &Expr) -> Place {
        self.at(expr.loc);
        let ty = expr.ty;
        let place = match &expr.kind {
            ExprKind::Variable(variable) => self.variable(*variable),
            ExprKind::Function(function) => Place::new(self.function_pointer(*function, Structor::Complete), ty, 1),
            ExprKind::String(units) => {
                let address = self.cx.literal(ir::Data::from_bytes(&units[..]), ty);
                let pointer = self.b.address(address);
                self.place_at(pointer, ty)
            }
            ExprKind::Deref(pointer) => {
                let pointer = self.scalar(pointer);
                self.place_at(pointer, ty)
            }
            ExprKind::Field(object, field) => {
                let place = self.builtin_variable_field(object, *field).unwrap_or_else(|| {
                    let object = self.place(object);
                    self.field(object, *field)
                });
                self.through_reference(place)
            }
            ExprKind::MemberPointerField(object, pointer) => {
                let (object, offset) = (self.place(object), self.scalar(pointer));
                let pointer = self.b.index(object.pointer, offset, 1);
                self.place_at(pointer, ty)
            }
            ExprKind::ComplexPart { value, is_imaginary } => {
                let whole = self.place(value);
                self.complex_part(whole, *is_imaginary)
            }
            ExprKind::Materialize { value, is_extended: true } if self.extending.is_some() => {
                self.extended_temporary(value)
            }
            ExprKind::Materialize { value, .. } => self.materialize(value),
            ExprKind::Assign(target, value) => self.assign(target, value),
            ExprKind::Update { yields_old: false, .. } => self.update(expr).0,
            ExprKind::TypeInfo(described) => Place::new(self.type_info(*described), ty, 8),
            ExprKind::DynamicTypeInfo(object) => Place::new(self.dynamic_type_info(object), ty, 8),
            ExprKind::CaughtException => {
                let pointer = self.caught.unwrap_or_else(|| self.b.null());
                self.place_at(pointer, ty)
            }
            ExprKind::ArraySource => self.array_source.unwrap_or_else(|| self.temporary(ty)),
            ExprKind::Throw(operand) => {
                self.throw(operand.as_deref());
                Place::new(self.b.undefined(ir::Type::PTR), ty, 1)
            }
            // A prvalue, where only its address will do.
            _ if !expr.is_glvalue() => self.materialize(expr),
            ExprKind::Convert(conversion, operand) => self.convert_place(conversion, operand, ty),
            ExprKind::Conditional(condition, then, otherwise) => self.conditional_place(condition, then, otherwise, ty),
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.place(second)
            }
            ExprKind::Call { callee, args } => {
                let pointer = self.call(callee, args, None);
                self.place_at(pointer, ty)
            }
            _ => {
                self.cx.unsupported("this kind of lvalue");
                self.temporary(ty)
            }
        };
        Place { ty, ..place }
    }

    fn conditional_place(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr, ty: Type) -> Place {
        let condition = self.scalar(condition);
        let align = std::cell::Cell::new(u64::MAX);
        let arm = |this: &mut Self, arm: &Expr| {
            let place = this.place(arm);
            if let PlaceKind::BitField { .. } = place.kind {
                this.cx.unsupported("a conditional expression that names a bit-field");
            }
            align.set(align.get().min(place.align));
            Some(place.pointer)
        };
        let pointer = self.choose(condition, |this| arm(this, then), |this| arm(this, otherwise));
        Place::new(pointer.unwrap_or_else(|| self.b.null()), ty, align.get())
    }

    fn assign(&mut self, target: &Expr, value: &Expr) -> Place {
        if !self.cx.is_aggregate(target.ty) {
            let value = self.scalar(value);
            let place = self.place(target);
            self.at(target.loc);
            self.store(place, value);
            return place;
        }
        let source = self.place(value);
        let place = self.place(target);
        // The target may be a base, whose tail padding belongs to another object.
        let size = self.owned_size(Place { kind: PlaceKind::Overlapping, ..place });
        self.copy(place, source, size);
        place
    }

    /// A temporary that dies with the full-expression.
    pub(crate) fn materialize(&mut self, value: &Expr) -> Place {
        let place = self.temporary(value.ty);
        self.initialize(place, value);
        if self.cx.destructor_of(value.ty).is_some() {
            let flag = self.conditional_flag();
            self.push_destruction(crate::cleanup::When::Always, flag, place);
        }
        place
    }

    /// Uninitialized storage.
    pub(crate) fn temporary(&mut self, ty: Type) -> Place {
        let (size, align) = (self.size_of(ty), self.cx.checker.align_of(ty));
        Place::new(self.b.alloca(size, align), ty, align)
    }

    /// The object that `pointer` points to, aligned as its type promises.
    pub(crate) fn place_at(&mut self, pointer: Value, ty: Type) -> Place {
        let align = match self.cx.checker.as_class(ty) {
            Some(class) => self.cx.checker.class_layout(class).base_align,
            None => self.cx.checker.align_of(ty),
        };
        Place::new(pointer, ty, align)
    }

    /// If `place` holds a reference, what that is bound to.
    pub(crate) fn through_reference(&mut self, place: Place) -> Place {
        let Some(referent) = self.cx.checker.referent(place.ty) else { return place };
        let pointer = self.load(place);
        self.place_at(pointer, referent)
    }

    pub(crate) fn subobject(&mut self, whole: Place, offset: u64, ty: Type) -> Place {
        Place::new(self.b.offset(whole.pointer, offset as i64), ty, common_alignment(whole.align, offset))
    }

    pub(crate) fn element(&mut self, array: Place, index: Value, element: Type) -> Place {
        let stride = self.size_of(element);
        Place::new(self.b.index(array.pointer, index, stride), element, common_alignment(array.align, stride))
    }

    pub(crate) fn field(&mut self, object: Place, field: FieldId) -> Place {
        let bits = self.cx.checker.field_offset_bits(field);
        let field = &self.cx.checker[field];
        let kind = match field.bit_width {
            Some(width) => {
                PlaceKind::BitField { offset: (bits % 8) as u32, width: width.min(self.cx.checker.bit_width(field.ty)) }
            }
            None if field.attrs.has(AttrFlags::NO_UNIQUE_ADDRESS) => PlaceKind::Overlapping,
            None => PlaceKind::Complete,
        };
        let ty = field.ty;
        Place { kind, ..self.subobject(object, bits / 8, ty) }
    }

    /// How many bytes may be overwritten without harming a neighbour.
    pub(crate) fn owned_size(&mut self, place: Place) -> u64 {
        let layout = self.cx.checker.as_class(place.ty).map(|class| self.cx.checker.class_layout(class));
        match (layout, place.kind) {
            (Some(layout), _) if layout.is_empty => 0,
            (Some(layout), PlaceKind::Overlapping) => layout.data_size,
            (Some(layout), PlaceKind::Base { .. }) => layout.base_size.min(layout.data_size),
            _ => self.size_of(place.ty),
        }
    }

    /// Reads a scalar.
    pub(crate) fn load(&mut self, place: Place) -> Value {
        let ty = self.cx.scalar_type(place.ty);
        let is_signed = self.cx.is_signed(place.ty);
        let value = match place.kind {
            PlaceKind::BitField { offset, width } => {
                let bits = (offset + width).next_multiple_of(8);
                let unit = self.load_raw(ir::Type::Int(bits), place);
                let topmost = self.b.binary_with(Op::ShiftLeft, unit, (bits - offset - width).into());
                let shift = if is_signed { Op::SignedShiftRight } else { Op::UnsignedShiftRight };
                self.b.binary_with(shift, topmost, (bits - width).into())
            }
            _ if ty == ir::Type::BOOL => self.load_raw(ir::Type::I8, place),
            _ => return self.load_raw(ty, place),
        };
        self.b.resize(value, ty, is_signed)
    }

    /// Writes a scalar.
    pub(crate) fn store(&mut self, place: Place, value: Value) {
        let value = match place.kind {
            PlaceKind::BitField { width: 0, .. } => return,
            PlaceKind::BitField { offset, width } => {
                let ty = ir::Type::Int((offset + width).next_multiple_of(8));
                let [bits, mask] = [value, self.b.int(ir::Type::Int(width), -1)].map(|part| {
                    let part = self.b.resize(part, ir::Type::Int(width), false);
                    let part = self.b.resize(part, ty.clone(), false);
                    self.b.binary_with(Op::ShiftLeft, part, offset.into())
                });
                let (old, others) = (self.load_raw(ty, place), self.b.not(mask));
                let kept = self.b.binary(Op::And, old, others);
                self.b.binary(Op::Or, kept, bits)
            }
            _ if self.b.type_of(value) == ir::Type::BOOL => self.b.resize(value, ir::Type::I8, false),
            _ => value,
        };
        self.store_raw(place, value);
    }

    pub(crate) fn load_raw(&mut self, ty: ir::Type, place: Place) -> Value {
        self.b.push(ty, Operation::Load { pointer: place.pointer, access: place.access() })
    }

    pub(crate) fn store_raw(&mut self, place: Place, value: Value) {
        self.b.push(ir::Type::Void, Operation::Store { pointer: place.pointer, value, access: place.access() });
    }

    /// Reads a naturally aligned word of a table or of a structure that the ABI defines.
    pub(crate) fn load_at(&mut self, ty: ir::Type, base: Value, offset: i64) -> Value {
        let pointer = self.b.offset(base, offset);
        self.b.load(ty, pointer)
    }

    pub(crate) fn load_pieces(&mut self, object: Place, pieces: &[(u64, ir::Type)]) -> Vec<Value> {
        let load = |(offset, ty): &(u64, ir::Type)| {
            let piece = self.subobject(object, *offset, POINTER);
            self.load_raw(ty.clone(), piece)
        };
        pieces.iter().map(load).collect()
    }

    pub(crate) fn copy(&mut self, target: Place, source: Place, size: u64) {
        if size > 0 {
            let (size, align) = (self.b.i64(size as i64), [target.align as u32, source.align as u32]);
            let copy =
                Operation::Copy { target: target.pointer, source: source.pointer, size, align, may_overlap: false };
            self.b.push(ir::Type::Void, copy);
        }
    }

    pub(crate) fn clear(&mut self, target: Place, size: Value) {
        if self.b.as_int(size) != Some(0) {
            let byte = self.b.zero(ir::Type::I8);
            self.b.push(
                ir::Type::Void,
                Operation::Fill { target: target.pointer, byte, size, align: target.align as u32 },
            );
        }
    }

    pub(crate) fn size_constant(&mut self, ty: Type) -> Value {
        let size = self.size_of(ty);
        self.b.i64(size as i64)
    }
}

fn common_alignment(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}
