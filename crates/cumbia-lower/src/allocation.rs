//! `new` and `delete`.

use cumbia_sema::{Delete, New};

use crate::cleanup::When;
use crate::prelude::*;

impl Lowering<'_, '_> {
    pub(crate) fn new_expression(&mut self, new: &New) -> Value {
        let loc = self.cx.loc;
        let count = new.count.as_ref().map(|count| self.scalar(count));
        let cookie_size = if new.has_cookie { self.cookie_size(new.ty) } else { 0 };
        let size = match count {
            Some(count) => self.checked_array_size(new, count, cookie_size),
            None => self.size_constant(new.ty),
        };
        let mut arguments = vec![size];
        if new.passes_alignment {
            let align = self.cx.checker.align_of(new.ty);
            arguments.push(self.b.i64(align as i64));
        }
        let params = self.cx.checker.signature(new.allocate).params.clone();
        let extra = self.arguments(&params[arguments.len().min(params.len())..], &new.placement, &mut arguments);
        self.at(loc);

        // The standard's placement form cannot be replaced, and returns its argument.
        let is_in_place = self.cx.checker[new.allocate].class().is_none()
            && matches!(params[..], [_, pointer] if self.cx.checker.pointee(pointer) == Some(Type::VOID));
        if is_in_place {
            return self.initialize_allocation(new, arguments[1], count, 0);
        }
        let memory = self.call_function(new.allocate, Structor::Complete, &arguments, &extra, None);
        let construct = |this: &mut Self| {
            let operands = [&[memory][..], &arguments].concat();
            let (ty, is_usual) = (new.ty, new.placement.is_empty());
            let guard = new.deallocate.map(|deallocate| {
                this.push_guard(&operands, move |this, operands| match is_usual {
                    true => this.deallocate(deallocate, operands[0], operands[1], ty),
                    false => {
                        let arguments = [&operands[..1], &operands[2..]].concat();
                        this.call_function(deallocate, Structor::Complete, &arguments, &extra, None);
                    }
                })
            });
            let pointer = this.initialize_allocation(new, memory, count, cookie_size);
            guard.into_iter().for_each(|guard| this.dismiss(guard));
            pointer
        };
        let may_be_null = self.cx.is_device || self.cx.checker.is_noexcept(new.allocate);
        if may_be_null { self.unless_null(memory, construct) } else { construct(self) }
    }

    fn initialize_allocation(&mut self, new: &New, memory: Value, count: Option<Value>, cookie_size: u64) -> Value {
        let pointer = self.b.offset(memory, cookie_size as i64);
        let place = self.place_at(pointer, new.ty);
        let Some(count) = count else {
            self.initialize(place, &new.value);
            return pointer;
        };
        if cookie_size > 0 {
            let total = self.b.binary_with(Op::Mul, count, self.cx.flatten(new.ty).1 as i64);
            let cookie = self.b.offset(pointer, -8);
            self.b.store(cookie, total);
        }
        self.initialize_elements(place, new.ty, count, &new.value);
        pointer
    }

    fn cookie_size(&mut self, element: Type) -> u64 {
        self.cx.checker.align_of(element).max(8)
    }

    /// The bytes for `count` elements. A count that is too large, or too small for the initializers, throws.
    fn checked_array_size(&mut self, new: &New, count: Value, cookie_size: u64) -> Value {
        let stride = self.size_of(new.ty);
        let least = if let ExprKind::Array { elements, .. } = &new.value.kind { elements.len() as i64 } else { 0 };
        let most = (i64::MAX - cookie_size as i64) / stride.max(1) as i64;
        let (excess, limit) = (self.b.binary_with(Op::Sub, count, least), self.b.i64(most - least));
        let is_invalid = self.b.compare(Predicate::UnsignedGreater, excess, limit);
        let size = self.b.binary_with(Op::Mul, count, stride as i64);
        let size = self.b.binary_with(Op::Add, size, cookie_size as i64);
        if self.cx.is_device || self.cx.checker.is_noexcept(new.allocate) {
            let impossible = self.b.i64(-1);
            return self.b.select(is_invalid, impossible, size);
        }
        self.when(is_invalid, |this| {
            this.call_throwing("__cxa_throw_bad_array_new_length", ir::Type::Void, &[]);
            this.b.terminate(Terminator::Unreachable);
        });
        size
    }

    pub(crate) fn delete_expression(&mut self, delete: &Delete) {
        let loc = self.cx.loc;
        let pointer = self.scalar(&delete.pointer);
        self.at(loc);
        let ty = self.cx.checker.pointee(delete.pointer.ty).unwrap_or(Type::VOID);
        let is_set = self.b.is_nonzero(pointer);
        self.when(is_set, |this| {
            this.scoped(|this| {
                if delete.is_array {
                    this.delete_array(delete, pointer, ty)
                } else {
                    this.delete_object(delete, pointer, ty)
                }
            });
        });
    }

    fn complete_destructor(&mut self, ty: Type) -> Option<FunctionId> {
        self.cx.checker.is_complete(ty).then(|| self.cx.destructor_of(ty))?
    }

    fn delete_object(&mut self, delete: &Delete, pointer: Value, ty: Type) {
        let destructor = self.complete_destructor(ty);
        let size = self.size_constant(ty);
        match destructor.filter(|&destructor| self.cx.checker[destructor].is(FunctionFlags::VIRTUAL)) {
            Some(destructor) if delete.is_global => {
                let whole = self.most_derived_object(pointer);
                self.push_deallocation(delete.deallocate, whole, size, ty);
                self.call_virtual(destructor, Structor::Complete, &[pointer], &[], None);
            }
            Some(destructor) => _ = self.call_virtual(destructor, Structor::Deleting, &[pointer], &[], None),
            None => {
                self.push_deallocation(delete.deallocate, pointer, size, ty);
                if let Some(destructor) = destructor {
                    self.call_function(destructor, Structor::Complete, &[pointer], &[], None);
                }
            }
        }
    }

    fn delete_array(&mut self, delete: &Delete, pointer: Value, ty: Type) {
        let element = self.cx.flatten(ty).0;
        if !delete.has_cookie {
            let size = self.size_constant(element);
            return self.deallocate(delete.deallocate, pointer, size, element);
        }
        let (cookie_size, stride) = (self.cookie_size(element) as i64, self.size_of(element));
        let (count, memory) = (self.load_at(ir::Type::I64, pointer, -8), self.b.offset(pointer, -cookie_size));
        let size = self.b.binary_with(Op::Mul, count, stride as i64);
        let size = self.b.binary_with(Op::Add, size, cookie_size);
        self.push_deallocation(delete.deallocate, memory, size, element);
        if self.complete_destructor(element).is_some() {
            let start = self.place_at(pointer, element);
            self.destroy_elements(start, element, count);
        }
    }

    /// The memory is freed even if the destructor throws.
    pub(crate) fn push_deallocation(&mut self, function: FunctionId, memory: Value, size: Value, ty: Type) {
        self.push_cleanup(When::Always, None, &[memory, size], move |this, operands| {
            this.deallocate(function, operands[0], operands[1], ty)
        });
    }

    /// Calls a usual deallocation function with whichever of the size and the alignment it takes.
    fn deallocate(&mut self, function: FunctionId, memory: Value, size: Value, ty: Type) {
        let align = self.cx.checker.align_of(ty);
        let align = self.b.i64(align as i64);
        let rest = self.cx.checker.signature(function).params.iter().skip(1);
        let arguments: Vec<_> =
            [memory].into_iter().chain(rest.map(|&param| if param == Type::SIZE { size } else { align })).collect();
        self.call_function(function, Structor::Complete, &arguments, &[], None);
    }
}
