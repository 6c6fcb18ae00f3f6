//! C++20's destructors and dynamic allocation. An evaluation must free all that it allocates.

use super::memory::{Lifetime, inside, pointer};
use super::{Machine, Outcome, UNSUPPORTED};
use crate::prelude::*;

impl Machine<'_> {
    pub(super) fn require_cxx20(&self, reason: &'static str) -> Outcome<()> {
        if self.checker.standard() >= Standard::Cxx20 { Ok(()) } else { Err(reason) }
    }

    pub(super) fn destroy(&mut self, object: &Address, ty: Type) -> Outcome<()> {
        let class = self.checker.as_class(self.checker.innermost_element(ty));
        let Some(destructor) = class.and_then(|class| self.checker.destructor(class)) else { return Ok(()) };
        match self.checker[ty] {
            TypeKind::Array(element, length) => (0..length.unwrap_or(0))
                .rev()
                .try_for_each(|index| self.destroy(&inside(object, Step::Index(element, index)), element)),
            _ => self.invoke(destructor, Some(object.clone()), &[], None).map(drop),
        }
    }

    /// What follows a destructor's body.
    pub(super) fn destroy_subobjects(&mut self, object: &Address, class: ClassId) -> Outcome<()> {
        if self.checker[class].key == ClassKey::Union {
            return Ok(());
        }
        for field in self.checker[class].fields.clone().into_iter().rev() {
            self.destroy(&inside(object, Step::Field(field)), self.checker[field].ty)?;
        }
        for (index, base) in self.checker[class].bases.clone().into_iter().enumerate().rev() {
            self.destroy(&inside(object, Step::Base(class, index as u32)), self.checker.class_type(base.class))?;
        }
        Ok(())
    }

    /// Whether it is one of the global functions for these operators that take no placement.
    pub(super) fn is_global_operator(&self, function: FunctionId, operators: [Operator; 2]) -> bool {
        let declared = &self.checker[function];
        declared.class().is_none()
            && operators.map(DeclName::Operator).contains(&declared.name)
            && !self.takes_place(function)
    }

    fn takes_place(&self, function: FunctionId) -> bool {
        self.checker.signature(function).params.get(1).is_some_and(|&ty| self.checker.pointee(ty).is_some())
    }

    fn allocate(&mut self, ty: Type) -> Outcome<Address> {
        self.require_cxx20("it allocates memory")?;
        Ok(self.push_object(ty, Lifetime::Heap, Value::Indeterminate))
    }

    /// `static_cast<T*>(operator new(size))`, as `std::allocator` spells it, gives room for an array of `T`.
    pub(super) fn typed_allocation(&mut self, call: &Expr, pointer_type: Type) -> Option<Outcome<Value>> {
        let ExprKind::Call { callee: Callee::Function(function), args } = &call.kind else { return None };
        let element = self
            .checker
            .pointee(pointer_type)
            .filter(|_| self.is_global_operator(*function, [Operator::New, Operator::NewArray]))?;
        Some(self.integer(&args[0]).and_then(|size| {
            let length = size as u64 / self.checker.size_of(element).max(1);
            let array = self.checker.array_of(element, Some(length));
            Ok(pointer(inside(&self.allocate(array)?, Step::Index(element.unqualified(), 0))))
        }))
    }

    pub(super) fn new_object(&mut self, new: &New) -> Outcome<Value> {
        if self.checker[new.allocate].class().is_some() {
            return Err("it calls a class's `operator new`");
        }
        if let ([place], None, true) = (&new.placement[..], &new.count, self.takes_place(new.allocate)) {
            self.require_cxx20("it uses placement `new`")?;
            let place = self.value(place).and_then(|place| self.target(place))?;
            return self.initialize(&place, &new.value).map(|()| pointer(place));
        }
        let Some(count) = &new.count else {
            let object = self.allocate(new.ty)?;
            return self.initialize(&object, &new.value).map(|()| pointer(object));
        };
        let length = u64::try_from(self.integer(count)?).map_err(|_| UNSUPPORTED)?;
        let ty = self.checker.array_of(new.ty, Some(length));
        let array = self.allocate(ty)?;
        self.initialize(&array, &Expr { ty, ..new.value.clone() })?;
        Ok(pointer(inside(&array, Step::Index(new.ty.unqualified(), 0))))
    }

    pub(super) fn delete_object(&mut self, delete: &Delete) -> Outcome<Value> {
        let value = self.value(&delete.pointer)?;
        if let Value::Address(address) = &value {
            let whole = super::memory::whole(address.base.clone());
            self.destroy(&whole, self.type_at(&whole.base, &[]).ok_or("it deletes an object twice")?)?;
        }
        self.free(&value)
    }
}
