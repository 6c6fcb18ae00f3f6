//! Conversions of scalars and glvalues.

use cumbia_sema::{Adjustment, BaseStep, Conversion};

use crate::prelude::*;

impl Lowering<'_, '_> {
    /// A conversion whose result is a scalar prvalue.
    pub(crate) fn convert(&mut self, conversion: &Conversion, operand: &Expr, ty: Type) -> Value {
        match conversion {
            Conversion::Identity => self.scalar(operand),
            Conversion::Decay => self.place(operand).pointer,
            Conversion::ToVoid => {
                self.discard(operand);
                self.nothing()
            }
            Conversion::Arithmetic if self.cx.is_aggregate(operand.ty) => self.complex_to_scalar(operand, ty),
            Conversion::Arithmetic => {
                let value = self.scalar(operand);
                self.convert_arithmetic(value, operand.ty, ty)
            }
            Conversion::PointerToBool if self.cx.is_method_pointer(operand.ty) => {
                let [function, _] = self.method_pointer(operand);
                self.b.is_nonzero(function)
            }
            Conversion::PointerToBool => {
                let (value, null) = (self.scalar(operand), self.scalar_constant(&Constant::Null, operand.ty));
                self.b.compare(Predicate::NotEqual, value, null)
            }
            Conversion::MemberPointer(distance) => {
                let (value, null) = (self.scalar(operand), self.b.i64(-1));
                let (is_null, moved) =
                    (self.b.compare(Predicate::Equal, value, null), self.b.binary_with(Op::Add, value, *distance));
                self.b.select(is_null, null, moved)
            }
            Conversion::Reinterpret => {
                let value = self.scalar(operand);
                self.reinterpret(value, self.cx.scalar_type(ty), self.cx.is_signed(operand.ty))
            }
            Conversion::BitCast => {
                let source = self.place(operand);
                self.load(Place { ty, ..source })
            }
            Conversion::ToBase(path) | Conversion::ToDerived(path) => {
                let adjustment = self.class_adjustment(conversion, path);
                let pointer = self.scalar(operand);
                if adjustment == Adjustment::default()
                    || matches!(operand.kind, ExprKind::This | ExprKind::AddressOf(_))
                {
                    return self.adjust_to_base(pointer, adjustment);
                }
                self.unless_null(pointer, |this| this.adjust_to_base(pointer, adjustment))
            }
            Conversion::Dynamic => {
                let pointer = self.scalar(operand);
                self.unless_null(pointer, |this| this.dynamic_cast(pointer, operand.ty, ty))
            }
        }
    }

    pub(crate) fn convert_place(&mut self, conversion: &Conversion, operand: &Expr, ty: Type) -> Place {
        let source = self.place(operand);
        let pointer = match conversion {
            Conversion::Identity => return source,
            Conversion::ToBase(path) | Conversion::ToDerived(path) => match self.class_adjustment(conversion, path) {
                Adjustment { fixed, from_table: None } => return self.subobject(source, fixed as u64, ty),
                adjustment => self.adjust_to_base(source.pointer, adjustment),
            },
            Conversion::Dynamic => {
                let pointer = self.dynamic_cast(source.pointer, operand.ty, ty);
                self.throw_if_null(pointer, "__cxa_bad_cast");
                pointer
            }
            // A programmer who names a type here vouches for its alignment.
            _ => source.pointer,
        };
        self.place_at(pointer, ty)
    }

    fn class_adjustment(&mut self, conversion: &Conversion, path: &[BaseStep]) -> Adjustment {
        let adjustment = self.cx.checker.base_adjustment(path);
        match conversion {
            Conversion::ToDerived(_) => Adjustment { fixed: -adjustment.fixed, from_table: None },
            _ => adjustment,
        }
    }

    pub(crate) fn adjust_to_base(&mut self, pointer: Value, adjustment: Adjustment) -> Value {
        let pointer = self.add_from_table(pointer, adjustment.from_table);
        self.b.offset(pointer, adjustment.fixed)
    }

    /// Adds to `pointer` the offset that its vtable holds at `position`.
    pub(crate) fn add_from_table(&mut self, pointer: Value, position: Option<i64>) -> Value {
        let Some(position) = position else { return pointer };
        let table = self.b.load(ir::Type::PTR, pointer);
        let offset = self.load_at(ir::Type::I64, table, position);
        self.b.index(pointer, offset, 1)
    }

    /// Null if `pointer` is, and otherwise the pointer that `convert` makes.
    pub(crate) fn unless_null(&mut self, pointer: Value, convert: impl FnOnce(&mut Self) -> Value) -> Value {
        let is_set = self.b.is_nonzero(pointer);
        self.choose(is_set, |this| Some(convert(this)), |this| Some(this.b.null())).unwrap_or(pointer)
    }
}
