//! Initializes objects in place, which is how every prvalue of class or array type is evaluated.

use cumbia_sema::{Conversion, FieldId};

use crate::cleanup::Guard;
use crate::place::PlaceKind;
use crate::prelude::*;

/// Longer arrays of constants are copied from a table.
const MOST_STORED_CONSTANTS: usize = 16;

impl Lowering<'_, '_> {
    pub(crate) fn initialize(&mut self, place: Place, value: &Expr) {
        self.at(value.loc);
        if let ExprKind::DefaultMemberInit(value) = &value.kind {
            return self.in_default_member_initializer(|this| this.initialize(place, value));
        }
        if self.cx.checker.is_reference(place.ty) {
            let pointer = self.place(value).pointer;
            return self.store(place, pointer);
        }
        match &value.kind {
            ExprKind::Uninitialized => {}
            ExprKind::Throw(operand) => self.throw(operand.as_deref()),
            _ if !self.cx.is_aggregate(place.ty) => {
                let value = self.scalar(value);
                self.store(place, value);
            }
            _ if value.is_glvalue() => self.initialize_by_copy(place, value),
            ExprKind::Load(source) | ExprKind::Convert(Conversion::BitCast, source) => {
                self.initialize_by_copy(place, source)
            }
            ExprKind::Zero => self.zero(place),
            ExprKind::Constant(constant) => {
                let data = self.cx.constant_data(constant, place.ty);
                self.initialize_from_data(place, data);
            }
            ExprKind::Construct { constructor, args, zero_first } => {
                if *zero_first {
                    self.zero(place);
                }
                self.construct(place, *constructor, args);
            }
            ExprKind::Record(values) => match self.cx.checker.as_class(place.ty) {
                Some(class) => self.initialize_record(place, class, values),
                None => {
                    let parts = [0, 1].map(|index| self.scalar(&values[index]));
                    self.store_complex(place, parts);
                }
            },
            ExprKind::Union(field, value) => self.initialize_union(place, *field, value),
            ExprKind::Array { .. } | ExprKind::ArrayCopy { .. } => {
                let TypeKind::Array(element, length) = self.cx.checker[place.ty] else {
                    return self.cx.unsupported("this initializer");
                };
                let length = self.b.i64(length.unwrap_or(0) as i64);
                self.initialize_elements(place, element, length, value);
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let condition = self.scalar(condition);
                let arm = |this: &mut Self, arm| {
                    this.initialize(place, arm);
                    None
                };
                self.choose(condition, |this| arm(this, then), |this| arm(this, otherwise));
            }
            ExprKind::Comma(first, second) => {
                self.discard(first);
                self.initialize(place, second);
            }
            ExprKind::Statements(statements, result) => self.scoped(|this| {
                this.statements(statements);
                result.iter().for_each(|result| this.initialize(place, result));
            }),
            ExprKind::Call { callee, args } => {
                self.receive(place, |this, target| _ = this.call(callee, args, Some(target)))
            }
            ExprKind::Builtin { name, args } => _ = self.library_builtin(*name, args, value.ty, Some(place)),
            ExprKind::VaArg(list) => {
                let list = self.scalar(list);
                let (source, size) = (self.next_variadic_argument(list, value.ty), self.owned_size(place));
                self.copy(place, source, size);
            }
            ExprKind::Convert(Conversion::Identity | Conversion::Reinterpret, operand) => {
                self.initialize(place, operand)
            }
            ExprKind::Convert(Conversion::MemberPointer(distance), operand) => {
                let [function, adjustment] = self.method_pointer(operand);
                let adjustment = self.b.binary_with(Op::Add, adjustment, *distance);
                for (offset, word) in [(0, function), (8, adjustment)] {
                    let target = self.subobject(place, offset, POINTER);
                    self.store_raw(target, word);
                }
            }
            ExprKind::Negate(_)
            | ExprKind::Complement(_)
            | ExprKind::Binary(..)
            | ExprKind::Convert(Conversion::Arithmetic, _) => {
                let parts = self.complex(value);
                self.store_complex(place, parts);
            }
            _ => self.cx.unsupported("this initializer"),
        }
    }

    /// Lets `produce` write a whole object of the place's type, without harming what lies in its tail padding.
    fn receive(&mut self, place: Place, produce: impl FnOnce(&mut Self, Place)) {
        let size = self.owned_size(place);
        let can_be_copied =
            self.cx.checker.as_class(place.ty).is_none_or(|class| self.cx.checker.is_trivial_for_calls(class));
        if matches!(place.kind, PlaceKind::Complete) || !can_be_copied || size == self.size_of(place.ty) {
            return produce(self, place);
        }
        let temporary = self.temporary(place.ty);
        produce(self, temporary);
        self.copy(place, temporary, size);
    }

    fn initialize_by_copy(&mut self, place: Place, source: &Expr) {
        if let ExprKind::String(units) = &source.kind {
            let length = units.len().min(self.size_of(place.ty) as usize);
            return self.initialize_from_data(place, ir::Data::from_bytes(&units[..length]));
        }
        let (source, size) = (self.place(source), self.owned_size(place));
        self.copy(place, source, size);
    }

    pub(crate) fn zero(&mut self, place: Place) {
        if self.cx.is_aggregate(place.ty) {
            let data = self.cx.zero_data(place.ty);
            return self.initialize_from_data(place, data);
        }
        let zero = self.scalar_constant(&Constant::Null, place.ty);
        self.store(place, zero);
    }

    fn initialize_from_data(&mut self, place: Place, data: ir::Data) {
        let size = self.owned_size(place);
        if data.is_zero() {
            let size = self.b.i64(size as i64);
            return self.clear(place, size);
        }
        let address = self.cx.literal(data, place.ty);
        let source = self.b.address(address);
        let source = self.place_at(source, place.ty);
        self.copy(place, source, size);
    }

    fn initialize_record(&mut self, place: Place, class: ClassId, values: &[Expr]) {
        let outer = self.initialized_object;
        let base_count = self.cx.checker[class].bases.len();
        let mut guards = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let member = match index.checked_sub(base_count) {
                Some(field) => self.field(place, self.cx.checker[class].fields[field]),
                None => self.direct_base(place, class, index as u32, None),
            };
            self.initialized_object = Some(place.pointer);
            self.initialize(member, value);
            if index + 1 < values.len() && self.cx.destructor_of(member.ty).is_some() {
                guards.push(self.push_guard(&[member.pointer], move |this, operands| {
                    this.destroy(Place { pointer: operands[0], ..member })
                }));
            }
        }
        self.initialized_object = outer;
        guards.into_iter().rev().for_each(|guard| self.dismiss(guard));
    }

    fn initialize_union(&mut self, place: Place, field: FieldId, value: &Expr) {
        if matches!(value.kind, ExprKind::Zero) {
            self.initialize_from_data(place, ir::Data::default());
        }
        let outer = self.initialized_object.replace(place.pointer);
        let member = self.field(place, field);
        self.initialize(member, value);
        self.initialized_object = outer;
    }

    /// Initializes `length` elements, the first at `start`, by an `Array` or `ArrayCopy` expression.
    pub(crate) fn initialize_elements(&mut self, start: Place, element: Type, length: Value, value: &Expr) {
        let (elements, filler, source) = match &value.kind {
            ExprKind::Array { elements, filler } => (&elements[..], filler.as_deref(), None),
            ExprKind::ArrayCopy { source, element } => (&[][..], Some(&**element), Some(self.place(source))),
            ExprKind::Zero | ExprKind::Uninitialized => (&[][..], Some(value), None),
            _ => return self.cx.unsupported("this initializer of an array"),
        };
        let done = self.counter(0);
        let guard: Option<Guard> = self.cx.destructor_of(element).map(|_| {
            self.push_guard(&[start.pointer, done], move |this, operands| {
                let count = this.b.load(ir::Type::I64, operands[1]);
                this.destroy_elements(Place { pointer: operands[0], ..start }, element, count);
            })
        });
        let stride = self.size_of(element);
        if !self.copy_constant_elements(start, element, elements) {
            for (index, value) in (0..).zip(elements) {
                let target = self.subobject(start, index * stride, element);
                self.initialize(target, value);
                if guard.is_some() {
                    let count = self.b.i64(index as i64 + 1);
                    self.b.store(done, count);
                }
            }
        }

        let given = self.b.i64(elements.len() as i64);
        match filler {
            None | Some(Expr { kind: ExprKind::Uninitialized, .. }) => {}
            Some(Expr { kind: ExprKind::Zero, .. }) if self.cx.zero_data(element).is_zero() => {
                let rest = self.subobject(start, elements.len() as u64 * stride, element);
                let count = self.b.binary(Op::Sub, length, given);
                let size = self.b.binary_with(Op::Mul, count, stride as i64);
                self.clear(rest, size);
            }
            Some(filler) => {
                self.b.store(done, given);
                let outer = self.array_source;
                self.count_up(done, length, |this, index| {
                    this.array_source = source.map(|source| this.element(source, index, element)).or(outer);
                    let target = this.element(start, index, element);
                    this.initialize(target, filler);
                });
                self.array_source = outer;
            }
        }
        guard.into_iter().for_each(|guard| self.dismiss(guard));
    }

    fn copy_constant_elements(&mut self, start: Place, element: Type, elements: &[Expr]) -> bool {
        if elements.len() <= MOST_STORED_CONSTANTS || !element.is_arithmetic() {
            return false;
        }
        let is_literal = |mut value: &Expr| loop {
            match &value.kind {
                ExprKind::Convert(Conversion::Arithmetic, operand) | ExprKind::Negate(operand) => value = operand,
                kind => break matches!(kind, ExprKind::Constant(_)),
            }
        };
        let evaluate = |value: &Expr| is_literal(value).then(|| self.cx.checker.evaluate(value).ok())?;
        let Some(values) = elements.iter().map(evaluate).collect::<Option<Vec<_>>>() else { return false };
        let ty = self.cx.checker.intern_type(TypeKind::Array(element.unqualified(), Some(values.len() as u64)));
        let data = self.cx.constant_data(&Constant::Array(values, Box::new(Constant::Indeterminate)), ty);
        self.initialize_from_data(Place::new(start.pointer, ty, start.align), data);
        true
    }
}
