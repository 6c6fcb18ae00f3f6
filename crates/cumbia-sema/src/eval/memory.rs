//! The objects of one evaluation, and reading, writing and comparing through addresses.
//!
//! An object's value is a tree that grows as it is written: an indeterminate aggregate has no parts yet.

use super::{Machine, Outcome, UNSUPPORTED};
use crate::prelude::*;

/// The base of a glvalue about which nothing is known. It may be bound and passed on, but never read.
pub(super) const UNKNOWN: AddressBase = AddressBase::Transient(u32::MAX);

const NOT_CONSTANT: &str = "it reads a variable that is not constant";
const OUT_OF_BOUNDS: &str = "it goes outside the bounds of an object";

pub(super) struct Object {
    serial: u32,
    ty: Type,
    lifetime: Lifetime,
    pub(super) value: Value,
    /// It has been constructed, and has a destructor that has not run.
    awaits_destructor: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lifetime {
    FullExpression,
    Scope,
    Variable(VariableId),
    Heap,
    Freed,
}

pub(super) fn whole(base: AddressBase) -> Address {
    Address { base, path: Vec::new() }
}

pub(super) fn inside(address: &Address, step: Step) -> Address {
    Address { base: address.base.clone(), path: address.path.iter().copied().chain([step]).collect() }
}

pub(super) fn pointer(address: Address) -> Value {
    Value::Address(Arc::new(address))
}

impl Machine<'_> {
    pub(super) fn push_object(&mut self, ty: Type, lifetime: Lifetime, value: Value) -> Address {
        let serial = self.next_serial;
        self.next_serial += 1;
        self.objects.push(Object { serial, ty, lifetime, value, awaits_destructor: false });
        whole(AddressBase::Transient(serial))
    }

    /// Makes an object and initializes it.
    pub(super) fn create(&mut self, ty: Type, lifetime: Lifetime, initializer: &Expr) -> Outcome<Address> {
        if !self.needs_object(initializer) {
            let value = self.operand(initializer)?;
            return Ok(self.push_object(ty, lifetime, value));
        }
        let class = self.checker.as_class(self.checker.innermost_element(ty));
        let has_destructor = class.is_some_and(|class| self.checker.destructor(class).is_some());
        if has_destructor {
            self.require_cxx20("it makes an object that has a destructor")?;
        }
        let (index, address) = (self.objects.len(), self.push_object(ty, lifetime, Value::Indeterminate));
        self.initialize(&address, initializer)?;
        self.objects[index].awaits_destructor = has_destructor;
        Ok(address)
    }

    pub(super) fn scope<T>(&mut self, run: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.region(|lifetime| !matches!(lifetime, Lifetime::Heap | Lifetime::Freed), run)
    }

    pub(super) fn full_expression<T>(&mut self, run: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.region(|lifetime| lifetime == Lifetime::FullExpression, run)
    }

    /// Runs `run`, and then ends the objects that it made with such a lifetime, last first.
    fn region<T>(&mut self, ends: impl Fn(Lifetime) -> bool, run: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let count = self.objects.len();
        let outcome = run(self)?;
        for index in (count..self.objects.len()).rev() {
            let Object { serial, ty, lifetime, awaits_destructor, .. } = self.objects[index];
            if awaits_destructor && ends(lifetime) {
                self.destroy(&whole(AddressBase::Transient(serial)), ty)?;
            }
        }
        self.objects
            .extract_if(count.., |object| ends(object.lifetime) || object.lifetime == Lifetime::Freed)
            .for_each(drop);
        Ok(outcome)
    }

    pub(super) fn free(&mut self, pointer: &Value) -> Outcome<Value> {
        if let Value::Address(address) = pointer {
            let index =
                self.object_index(&address.base).filter(|&index| self.objects[index].lifetime == Lifetime::Heap);
            self.objects[index.ok_or("it frees memory that it did not allocate")?].lifetime = Lifetime::Freed;
        }
        Ok(Value::Indeterminate)
    }

    pub(super) fn has_leaked(&self) -> bool {
        self.objects.iter().any(|object| object.lifetime == Lifetime::Heap)
    }

    /// Gives a parameter the object that the caller made for it.
    pub(super) fn bind_parameter(&mut self, variable: VariableId, object: &Address) {
        if let AddressBase::Transient(serial) = object.base {
            self.frame.params.push((variable, serial));
        }
    }

    pub(super) fn variable(&mut self, variable: VariableId) -> Outcome<Address> {
        let param = self.frame.params.iter().find(|param| param.0 == variable).map(|param| param.1);
        let mut locals = self.objects[self.frame.first_object..].iter();
        let serial =
            param.or_else(|| Some(locals.rfind(|object| object.lifetime == Lifetime::Variable(variable))?.serial));
        let base = serial.map_or(AddressBase::Variable(variable), AddressBase::Transient);
        if !self.checker.is_reference(self.checker[variable].ty) {
            return Ok(whole(base));
        }
        let bound = match self.object_index(&base) {
            Some(index) => Some(&self.objects[index].value),
            None => self.checker.initialized(variable).filter(|known| !known.is_folded).map(|known| &known.value),
        };
        Ok(match bound {
            Some(Value::Address(address)) => Address::clone(address),
            _ => whole(UNKNOWN),
        })
    }

    /// The object that a pointer points to.
    pub(super) fn target(&self, pointer: Value) -> Outcome<Address> {
        match pointer {
            // A folded cast may have given the pointer a type that its target does not have.
            Value::Address(_) if self.has_folded => Err(UNSUPPORTED),
            Value::Address(address) => Ok(Arc::unwrap_or_clone(address)),
            _ => Err("it goes through a null pointer"),
        }
    }

    fn object_index(&self, base: &AddressBase) -> Option<usize> {
        match *base {
            AddressBase::Transient(serial) => {
                let index = self.objects.binary_search_by_key(&serial, |object| object.serial).ok();
                index.filter(|&index| self.objects[index].lifetime != Lifetime::Freed)
            }
            AddressBase::Variable(variable) if self.initializing == Some(variable) => Some(0),
            _ => None,
        }
    }

    pub(super) fn type_at(&self, base: &AddressBase, path: &[Step]) -> Option<Type> {
        match (path.last(), base) {
            (Some(&Step::Field(field)), _) => Some(self.checker[field].ty),
            (Some(&Step::Base(class, index)), _) => {
                Some(self.checker.class_type(self.checker[class].bases[index as usize].class))
            }
            (Some(&(Step::Index(ty, _) | Step::PastEnd(ty))), _) => Some(ty),
            (None, &AddressBase::Variable(variable)) => Some(self.checker[variable].ty),
            (None, _) => self.object_index(base).map(|index| self.objects[index].ty),
        }
    }

    /// The length of the array at `path`, if that is known.
    fn length_at(&self, base: &AddressBase, path: &[Step]) -> Option<u64> {
        if let AddressBase::String(bytes, unit) = base {
            return Some((bytes.len() / self.unit_size(*unit)) as u64 + 1);
        }
        match self.checker[self.type_at(base, path)?] {
            TypeKind::Array(_, length) => length,
            _ => None,
        }
    }

    fn check_bounds(&self, Address { base, path }: &Address) -> Outcome<()> {
        let is_outside = |(depth, step): (usize, &Step)| match *step {
            Step::Index(_, index) => self.length_at(base, &path[..depth]).is_some_and(|length| index >= length),
            Step::PastEnd(_) => true,
            _ => false,
        };
        if path.iter().enumerate().any(is_outside) { Err(OUT_OF_BOUNDS) } else { Ok(()) }
    }

    fn unit_size(&self, unit: Type) -> usize {
        self.checker.bit_width(unit) as usize / 8
    }

    fn code_unit(&self, bytes: &[u8], unit: Type, index: u64) -> Value {
        let stored = bytes.chunks(self.unit_size(unit)).nth(index as usize).unwrap_or_default();
        self.int(stored.iter().rfold(0, |value, &byte| value << 8 | i128::from(byte)), unit)
    }

    /// The value of the object of type `ty` at `address`.
    pub(super) fn load(&mut self, address: &Address, ty: Type) -> Outcome<Value> {
        if ty.is_volatile() {
            return Err("it reads a volatile object");
        }
        // Copying an empty class, or `nullptr`, reads nothing.
        if ty.unqualified() == Type::NULLPTR
            || self.checker.as_class(ty).is_some_and(|class| self.checker.is_empty_class(class))
        {
            return Ok(self.checker.zero_value(ty));
        }
        match self.read(address, ty)? {
            Value::Indeterminate if !self.is_aggregate(ty) => Err("it reads an object that is not initialized"),
            value => Ok(value),
        }
    }

    fn read(&mut self, address: &Address, ty: Type) -> Outcome<Value> {
        self.check_bounds(address)?;
        let mut value = match (self.object_index(&address.base), &address.base) {
            (Some(index), _) => &self.objects[index].value,
            (None, &AddressBase::Variable(variable)) => {
                self.require_constant(variable, &address.path)?;
                &self.checker.evaluator.initializers[&variable].as_ref().ok_or(NOT_CONSTANT)?.value
            }
            (None, AddressBase::String(bytes, unit)) => {
                if let [Step::Index(_, index)] = address.path[..] {
                    return Ok(self.code_unit(bytes, *unit, index));
                }
                let TypeKind::Array(element, length) = self.checker[ty] else { return Err(UNSUPPORTED) };
                let count = length.unwrap_or(u64::MAX).min((bytes.len() / self.unit_size(*unit)) as u64);
                let units = (0..count).map(|index| self.code_unit(bytes, element, index)).collect();
                return Ok(Value::Array(units, Box::new(Value::Int(0))));
            }
            (None, &UNKNOWN) => return Err(NOT_CONSTANT),
            (None, AddressBase::Transient(_)) => return Err("it reads an object whose lifetime has ended"),
            (None, _) => return Err(UNSUPPORTED),
        };
        for &step in &address.path {
            value = match (value, step) {
                (Value::Indeterminate, _) => break,
                (Value::Record(parts), _) => parts.get(self.checker.part_index(step)).ok_or(UNSUPPORTED)?,
                (Value::Array(elements, filler), Step::Index(_, index)) => {
                    elements.get(index as usize).unwrap_or(filler)
                }
                (Value::Union(Some(member)), Step::Field(field)) if member.0 == field => &member.1,
                _ => return Err("it reads a member of a union that is not the active one"),
            };
        }
        let value = value.clone();
        self.charge(weight(&value))?;
        Ok(value)
    }

    /// Makes sure that this part of a variable outside the evaluation may be read, and that its value is cached.
    fn require_constant(&mut self, id: VariableId, path: &[Step]) -> Outcome<()> {
        let variable = &self.checker[id];
        let is_readable = (variable.is(VariableFlags::CONSTEXPR) || variable.ty.is_const())
            && !variable.ty.is_volatile()
            && !path.iter().any(|step| matches!(*step, Step::Field(field) if self.checker[field].is_mutable));
        let is_known = is_readable && self.checker.initialized(id).is_some_and(|known| !known.is_folded);
        if is_known { Ok(()) } else { Err(NOT_CONSTANT) }
    }

    /// Replaces the value at `address`. Each union on the way takes the member that the path names as its active one.
    pub(super) fn store(&mut self, address: &Address, mut value: Value) -> Outcome<()> {
        self.check_bounds(address)?;
        let index = self.object_index(&address.base).ok_or("it modifies an object that it did not create")?;
        let checker = &*self.checker;
        if let (Some(&Step::Field(field)), Value::Int(int)) = (address.path.last(), &mut value)
            && let Some(width) = checker[field].bit_width
        {
            *int = super::arithmetic::wrap(*int, width, checker.is_signed(checker[field].ty));
        }
        let mut slot = &mut self.objects[index].value;
        for &step in &address.path {
            match (&*slot, step) {
                (Value::Union(Some(member)), Step::Field(field)) if member.0 == field => {}
                (_, Step::Field(field)) if checker[checker[field].class].key == ClassKey::Union => {
                    *slot = Value::Union(Some(Box::new((field, Value::Indeterminate))));
                }
                (Value::Indeterminate, Step::Field(field)) => *slot = checker.blank_value(checker[field].class),
                (Value::Indeterminate, Step::Base(class, _)) => *slot = checker.blank_value(class),
                (Value::Indeterminate, _) => *slot = Value::Array(Vec::new(), Box::new(Value::Indeterminate)),
                _ => {}
            }
            slot = match (slot, step) {
                (Value::Record(parts), _) => parts.get_mut(checker.part_index(step)).ok_or(UNSUPPORTED)?,
                (Value::Union(Some(member)), _) => &mut member.1,
                (Value::Array(elements, filler), Step::Index(_, index)) => {
                    let missing = index.saturating_add(1).saturating_sub(elements.len() as u64);
                    if missing > 0 {
                        self.steps = self.steps.saturating_add(missing.saturating_mul(weight(filler)));
                        if self.steps > super::MAX_STEPS {
                            return Err("it makes too large an array");
                        }
                        elements.resize(index as usize + 1, Value::clone(filler));
                    }
                    &mut elements[index as usize]
                }
                _ => return Err(UNSUPPORTED),
            };
        }
        *slot = value;
        Ok(())
    }

    /// Moves a pointer to `element` by `count` elements.
    pub(super) fn advance(&mut self, start: Value, element: Type, count: i128) -> Outcome<Value> {
        if count == 0 {
            return Ok(start);
        }
        let mut address = self.target(start)?;
        let (index, is_in_array) = match address.path.last() {
            Some(&Step::Index(ty, index)) if !element.is_void() || self.checker.size_of(ty) == 1 => (index, true),
            _ if element.is_void() => return Err(UNSUPPORTED),
            Some(Step::PastEnd(_)) => (1, false),
            _ => (0, false),
        };
        let last = if is_in_array || index == 1 { address.path.pop() } else { None };
        let length = if is_in_array { self.length_at(&address.base, &address.path) } else { Some(1) };
        let index = u64::try_from(i128::from(index).saturating_add(count)).map_err(|_| OUT_OF_BOUNDS)?;
        if length.is_some_and(|length| index > length) {
            return Err(OUT_OF_BOUNDS);
        }
        match last {
            Some(Step::Index(ty, _)) => address.path.push(Step::Index(ty, index)),
            _ if index == 1 => address.path.push(Step::PastEnd(element.unqualified())),
            _ => {}
        }
        Ok(pointer(address))
    }

    /// How many bytes `left` lies after `right`, if they point into one object.
    pub(super) fn distance(&mut self, left: &Value, right: &Value) -> Outcome<Option<i64>> {
        match (left, right) {
            (Value::Null, Value::Null) => Ok(Some(0)),
            (Value::Address(left), Value::Address(right)) if left.base == UNKNOWN || right.base == UNKNOWN => {
                Err(NOT_CONSTANT)
            }
            (Value::Address(left), Value::Address(right)) if left.base == right.base => {
                Ok(Some(self.checker.address_offset(left).wrapping_sub(self.checker.address_offset(right))))
            }
            _ => Ok(None),
        }
    }

    /// Whether an address is known not to be null. That of a weak symbol is settled by the linker.
    pub(super) fn is_non_null(&self, value: &Value) -> Outcome<bool> {
        let Value::Address(address) = value else { return Ok(*value != Value::Null) };
        let is_weak = match address.base {
            AddressBase::Variable(variable) => self.checker[variable].attrs.has(AttrFlags::WEAK),
            AddressBase::Function(function) => self.checker[function].attrs.has(AttrFlags::WEAK),
            _ => false,
        };
        if is_weak { Err("it tests the address of a weak symbol") } else { Ok(true) }
    }
}

pub(super) fn any_address(value: &Value, test: &impl Fn(&Address) -> bool) -> bool {
    match value {
        Value::Address(address) => test(address),
        Value::Record(parts) => parts.iter().any(|part| any_address(part, test)),
        Value::Union(Some(member)) => any_address(&member.1, test),
        Value::Array(elements, filler) => elements.iter().chain([&**filler]).any(|element| any_address(element, test)),
        _ => false,
    }
}

/// How many steps it costs to copy a value.
fn weight(value: &Value) -> u64 {
    match value {
        Value::Record(parts) | Value::Array(parts, _) => parts.iter().map(weight).sum::<u64>() + 1,
        Value::Union(Some(member)) => weight(&member.1),
        _ => 1,
    }
}

impl Checker {
    /// Where a step leads in a `Value::Record`.
    fn part_index(&self, step: Step) -> usize {
        match step {
            Step::Field(field) => self[self[field].class].bases.len() + self[field].index as usize,
            Step::Base(_, index) => index as usize,
            Step::Index(_, index) => index as usize,
            Step::PastEnd(_) => usize::MAX,
        }
    }

    /// An object of the class, none of whose parts is initialized.
    pub(super) fn blank_value(&self, class: ClassId) -> Value {
        match &self[class] {
            class if class.key == ClassKey::Union => Value::Union(None),
            class => Value::Record(vec![Value::Indeterminate; class.bases.len() + class.fields.len()]),
        }
    }

    pub(super) fn zero_value(&self, ty: Type) -> Value {
        match self[ty] {
            TypeKind::Class(class) if self[class].key == ClassKey::Union => {
                let is_member = |&&field: &&FieldId| self[field].name.is_some() || self[field].bit_width.is_none();
                let first = self[class].fields.iter().find(is_member);
                Value::Union(first.map(|&field| Box::new((field, self.zero_value(self[field].ty)))))
            }
            TypeKind::Class(class) => {
                let bases = self[class].bases.iter().map(|base| self.class_type(base.class));
                let fields = self[class].fields.iter().map(|&field| self[field].ty);
                Value::Record(bases.chain(fields).map(|part| self.zero_value(part)).collect())
            }
            TypeKind::Array(element, _) => Value::Array(Vec::new(), Box::new(self.zero_value(element))),
            TypeKind::Complex(part) => Value::Record(vec![self.zero_value(Type::builtin(part)); 2]),
            TypeKind::Enum(_) => Value::Int(0),
            _ if ty.is_integral() => Value::Int(0),
            _ if ty.is_floating() => Value::Float(0),
            _ if ty.is_void() => Value::Indeterminate,
            _ => Value::Null,
        }
    }
}
