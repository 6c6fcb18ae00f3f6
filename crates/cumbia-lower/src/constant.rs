//! The results of constant evaluation, as bytes and as operands.

use cumbia_sema::{Address, AddressBase, ClassKey, FieldId, Member};
use rustc_apfloat::ieee::{Double, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use crate::prelude::*;

impl Context<'_> {
    pub(crate) fn constant_data(&mut self, value: &Constant, ty: Type) -> ir::Data {
        let mut data = ir::Data::default();
        self.write_constant(&mut data, 0, value, ty);
        data
    }

    /// The contents of a zero-initialized object, in which a null pointer to a field is not zero.
    pub(crate) fn zero_data(&mut self, ty: Type) -> ir::Data {
        let mut data = ir::Data::default();
        self.write_zero(&mut data, 0, ty);
        data
    }

    /// The address of a read-only object with these contents.
    pub(crate) fn literal(&mut self, data: ir::Data, ty: Type) -> ir::Address {
        ir::Address::literal(data, self.checker.size_of(ty), self.checker.align_of(ty))
    }

    pub(crate) fn string_literal(&mut self, units: &[u8], unit: Type) -> ir::Address {
        let unit_size = self.checker.size_of(unit);
        ir::Address::literal(ir::Data::from_bytes(units), units.len() as u64 + unit_size, unit_size)
    }

    fn write_zero(&mut self, data: &mut ir::Data, offset: u64, ty: Type) {
        let (element, count) = self.flatten(ty);
        let mut one = ir::Data::default();
        if self.is_field_pointer(element) {
            one.write(0, &(-1_i64).to_le_bytes());
        } else if let Some(class) = self.checker.as_class(element) {
            let initialized = if self.checker[class].key == ClassKey::Union { 1 } else { usize::MAX };
            for (member, at) in self.members(class).into_iter().take(initialized) {
                self.write_zero(&mut one, at, member);
            }
        }
        self.write_repeated(data, offset, &one, element, count);
    }

    fn write_repeated(&mut self, data: &mut ir::Data, offset: u64, one: &ir::Data, element: Type, count: u64) {
        if one.is_zero() {
            return;
        }
        let stride = self.checker.size_of(element);
        for start in (0..count).map(|index| offset + index * stride) {
            data.write(start, &one.bytes);
            for (at, address) in &one.relocations {
                data.write_address(start + at, address.clone());
            }
        }
    }

    fn write_constant(&mut self, data: &mut ir::Data, offset: u64, value: &Constant, ty: Type) {
        match value {
            Constant::Indeterminate | Constant::Union(None) => {}
            Constant::Null => self.write_zero(data, offset, ty),
            Constant::Int(_) | Constant::Float(_) | Constant::MemberPointer(Member::Field(_), _) => {
                let bytes = self.scalar_bits(value, ty).to_le_bytes();
                data.write(offset, &bytes[..(self.checker.size_of(ty) as usize).min(bytes.len())]);
            }
            Constant::Address(address) => data.write_address(offset, self.constant_address(address)),
            &Constant::MemberPointer(Member::Function(method), adjustment) => {
                if self.checker[method].is(FunctionFlags::VIRTUAL) {
                    data.write(offset, &(self.checker.virtual_function_offset(method) + 1).to_le_bytes());
                } else {
                    data.write_address(offset, self.function_address(method, Structor::Complete));
                }
                data.write(offset + 8, &adjustment.to_le_bytes());
            }
            Constant::Union(Some(member)) => self.write_field(data, offset, member.0, &member.1),
            Constant::Record(values) => match self.checker[ty] {
                TypeKind::Class(class) => {
                    self.write_record(data, offset, values, class);
                    if self.checker.class_layout(class).is_dynamic {
                        for pointer in &self.checker.table_pointers(class).pointers {
                            data.write_address(offset + pointer.offset, self.address_point(class, pointer.offset));
                        }
                    }
                }
                TypeKind::Complex(part) => self.write_elements(data, offset, values, Type::builtin(part)),
                _ => self.unsupported("this constant"),
            },
            Constant::Array(values, filler) => {
                let TypeKind::Array(element, length) = self.checker[ty] else {
                    return self.unsupported("this constant");
                };
                let length = length.unwrap_or(0);
                let values = &values[..values.len().min(length as usize)];
                self.write_elements(data, offset, values, element);
                let given = values.len() as u64;
                if given < length {
                    let (one, start) =
                        (self.constant_data(filler, element), offset + given * self.checker.size_of(element));
                    self.write_repeated(data, start, &one, element, length - given);
                }
            }
        }
    }

    fn write_elements(&mut self, data: &mut ir::Data, offset: u64, values: &[Constant], element: Type) {
        let stride = self.checker.size_of(element);
        for (index, value) in (0..).zip(values) {
            self.write_constant(data, offset + index * stride, value, element);
        }
    }

    /// Leaves out the vtable pointers, which are those of the complete object.
    fn write_record(&mut self, data: &mut ir::Data, offset: u64, values: &[Constant], class: ClassId) {
        let (bases, fields) = (self.checker[class].bases.clone(), self.checker[class].fields.clone());
        for ((index, base), value) in (0..).zip(&bases).zip(values) {
            if let Constant::Record(values) = value {
                let at = offset + self.checker.base_offset(class, index);
                self.write_record(data, at, values, base.class);
            }
        }
        for (&field, value) in fields.iter().zip(values.iter().skip(bases.len())) {
            self.write_field(data, offset, field, value);
        }
    }

    fn write_field(&mut self, data: &mut ir::Data, offset: u64, field: FieldId, value: &Constant) {
        let (bits, ty) = (self.checker.field_offset_bits(field), self.checker[field].ty);
        match (self.checker[field].bit_width, value) {
            (Some(width), &Constant::Int(value)) => {
                for bit in (0..u64::from(width.min(128))).filter(|bit| value >> bit & 1 != 0) {
                    data.write(offset + (bits + bit) / 8, &[1 << ((bits + bit) % 8)]);
                }
            }
            (Some(_), _) => {}
            (None, _) => self.write_constant(data, offset + bits / 8, value, ty),
        }
    }

    fn scalar_bits(&mut self, value: &Constant, ty: Type) -> u128 {
        match *value {
            Constant::Int(value) => value as u128,
            Constant::Float(bits) if self.is_device && ty.as_builtin() == Some(Builtin::LongDouble) => {
                let narrowed: Double = X87DoubleExtended::from_bits(bits).convert(&mut false).value;
                narrowed.to_bits()
            }
            Constant::Float(bits) => bits,
            Constant::MemberPointer(Member::Field(field), adjustment) => {
                ((self.checker.field_offset_bits(field) / 8) as i64 + adjustment) as u128
            }
            _ => u128::MAX,
        }
    }

    fn constant_address(&mut self, address: &Address) -> ir::Address {
        let base = match address.base {
            AddressBase::Variable(variable) => self.constant_variable_address(variable),
            AddressBase::Function(function) => self.function_address(function, Structor::Complete),
            AddressBase::String(ref units, unit) => self.string_literal(units, unit),
            AddressBase::TypeInfo(ty) => self.type_info(ty),
            AddressBase::Transient(_) => {
                self.unsupported("a constant that points to a temporary");
                ir::Address::c_string(b"")
            }
        };
        base.plus(self.checker.address_offset(address))
    }
}

impl Lowering<'_, '_> {
    pub(crate) fn scalar_constant(&mut self, value: &Constant, ty: Type) -> Value {
        let lowered = self.cx.scalar_type(ty);
        match value {
            Constant::Address(address) => {
                let base = match address.base {
                    // A local or a managed variable has no address at link time.
                    AddressBase::Variable(variable) => self.variable_storage(variable).pointer,
                    _ => {
                        let address = self.cx.constant_address(address);
                        return self.b.address(address);
                    }
                };
                let offset = self.cx.checker.address_offset(address);
                let pointer = self.b.offset(base, offset);
                self.reinterpret(pointer, lowered, false)
            }
            Constant::Int(_) if lowered == ir::Type::PTR => {
                let address = self.scalar_constant(value, Type::SIZE);
                self.b.cast(CastOp::IntToPointer, address, lowered)
            }
            Constant::Null if self.cx.is_field_pointer(ty) => self.b.i64(-1),
            Constant::Int(_) | Constant::Float(_) | Constant::MemberPointer(..) => {
                let bits = self.cx.scalar_bits(value, ty);
                self.b.bits(lowered, bits)
            }
            _ if lowered == ir::Type::Void => self.nothing(),
            _ => self.b.zero(lowered),
        }
    }

    /// A floating-point constant of any type.
    pub(crate) fn float(&mut self, ty: ir::Type, value: f64) -> Value {
        let double = self.b.bits(ir::Type::F64, value.to_bits().into());
        self.resize_float(double, ty)
    }
}
