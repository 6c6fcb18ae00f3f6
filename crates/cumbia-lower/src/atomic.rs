//! GCC's `__atomic_*` and `__sync_*` builtins.

use cumbia_ir::{AtomicOp, Ordering, Scope};

use crate::prelude::*;

impl Lowering<'_, '_> {
    /// `name` has no prefix.
    pub(crate) fn atomic_builtin(
        &mut self,
        name: &str,
        args: &[Expr],
        values: &[Value],
        result: Type,
    ) -> Option<Value> {
        // The order comes last, except that a compare-exchange's order on failure follows it.
        let order_index = values.len().checked_sub(if name.starts_with("compare_exchange") { 2 } else { 1 })?;
        let ordering = match self.b.as_int(values[order_index]).map(|order| order & 0xffff) {
            Some(0) => Ordering::Relaxed,
            Some(1 | 2) => Ordering::Acquire,
            Some(3) => Ordering::Release,
            Some(4) => Ordering::AcquireRelease,
            _ => Ordering::Sequential,
        };
        let value = match (name, values) {
            ("thread_fence", _) => self.fence(ordering, Scope::System),
            ("signal_fence", _) => self.b.assembly("", "~{memory}", true, ir::Type::Void, &[]),
            ("always_lock_free" | "is_lock_free", &[size, _]) => {
                let limit = self.b.int(self.b.type_of(size), 8);
                let smaller = self.b.binary_with(Op::Sub, size, 1);
                let shared_bits = self.b.binary(Op::And, size, smaller);
                let (is_small, is_odd_size) =
                    (self.b.compare(Predicate::UnsignedLess, smaller, limit), self.b.is_nonzero(shared_bits));
                let is_power_of_two = self.b.not(is_odd_size);
                self.b.binary(Op::And, is_small, is_power_of_two)
            }
            ("test_and_set", &[pointer, _]) => {
                let set = self.b.int(ir::Type::I8, 1);
                let old = self.atomic_update(AtomicOp::Exchange, pointer, set, ordering, self.builtin_scope());
                self.b.is_nonzero(old)
            }
            ("clear", &[pointer, _]) => {
                let zero = self.b.zero(ir::Type::I8);
                self.atomic_store(pointer, zero, ordering)
            }
            _ => {
                let ty = self.atomic_type(args.first()?)?;
                self.atomic_access(name, ty, values, ordering)?
            }
        };
        Some(self.atomic_result(value, result))
    }

    fn atomic_access(&mut self, name: &str, ty: ir::Type, values: &[Value], ordering: Ordering) -> Option<Value> {
        // The forms without `_n` pass values through pointers, which need not be aligned.
        let operand = |this: &mut Self, value: Value| match name.ends_with("_n") {
            true => this.reinterpret(value, ty.clone(), false),
            false => this.load_raw(ty.clone(), Place::new(value, POINTER, 1)),
        };
        let (value, output) = match (name.trim_end_matches("_n"), values) {
            ("load", &[pointer, ref rest @ .., _]) => {
                let ordering = Some(if matches!(ordering, Ordering::Release | Ordering::AcquireRelease) {
                    Ordering::Sequential
                } else {
                    ordering
                });
                let access = ir::Access { ordering, ..ir::Access::aligned(ty.size()) };
                (self.b.push(ty, Operation::Load { pointer, access }), rest.first())
            }
            ("store", &[pointer, value, _]) => {
                let value = operand(self, value);
                (self.atomic_store(pointer, value, ordering), None)
            }
            ("exchange", &[pointer, value, ref rest @ .., _]) => {
                let value = operand(self, value);
                (self.atomic_update(AtomicOp::Exchange, pointer, value, ordering, self.builtin_scope()), rest.first())
            }
            ("compare_exchange", &[pointer, expected, desired, ..]) => {
                let slot = Place::new(expected, POINTER, 1);
                let (expected, desired) = (self.load_raw(ty.clone(), slot), operand(self, desired));
                let [old, has_succeeded] =
                    self.compare_exchange(pointer, expected, desired, ordering, self.builtin_scope());
                let has_failed = self.b.not(has_succeeded);
                self.when(has_failed, |this| this.store_raw(slot, old));
                (has_succeeded, None)
            }
            (_, &[pointer, value, _]) => (self.fetch_and_operate(name, pointer, value, ty, ordering)?, None),
            _ => return None,
        };
        if let Some(&output) = output {
            self.store_raw(Place::new(output, POINTER, 1), value);
        }
        Some(value)
    }

    pub(crate) fn sync_builtin(&mut self, name: &str, args: &[Expr], values: &[Value], result: Type) -> Option<Value> {
        if name == "synchronize" {
            return Some(self.fence(Ordering::Sequential, Scope::System));
        }
        let (ty, pointer) = (self.atomic_type(args.first()?)?, values[0]);
        let operands: Vec<_> = values[1..].iter().map(|&value| self.reinterpret(value, ty.clone(), true)).collect();
        let value = match (name, &operands[..]) {
            ("lock_release", _) => {
                let zero = self.b.zero(ty);
                self.atomic_store(pointer, zero, Ordering::Release)
            }
            ("lock_test_and_set", &[value]) => {
                self.atomic_update(AtomicOp::Exchange, pointer, value, Ordering::Sequential, self.builtin_scope())
            }
            ("val_compare_and_swap" | "bool_compare_and_swap", &[expected, desired]) => {
                self.compare_exchange(pointer, expected, desired, Ordering::Sequential, self.builtin_scope())
                    [usize::from(name.starts_with("bool"))]
            }
            (_, &[value]) => {
                self.fetch_and_operate(&name.replacen("_and_", "_", 1), pointer, value, ty, Ordering::Sequential)?
            }
            _ => return None,
        };
        Some(self.atomic_result(value, result))
    }

    /// The integer that holds what `pointer` points to.
    // FIXME: objects of other sizes need libatomic.
    fn atomic_type(&mut self, pointer: &Expr) -> Option<ir::Type> {
        let size = self.size_of(self.cx.checker.pointee(pointer.ty)?);
        matches!(size, 1 | 2 | 4 | 8 | 16).then(|| ir::Type::Int(size as u32 * 8))
    }

    fn builtin_scope(&self) -> Scope {
        if self.cx.is_device { Scope::Device } else { Scope::System }
    }

    fn atomic_result(&mut self, value: Value, ty: Type) -> Value {
        if ty.is_void() { self.nothing() } else { self.reinterpret(value, self.cx.scalar_type(ty), false) }
    }

    /// `fetch_add` yields the old value, and `add_fetch` the new.
    fn fetch_and_operate(
        &mut self,
        name: &str,
        pointer: Value,
        value: Value,
        ty: ir::Type,
        ordering: Ordering,
    ) -> Option<Value> {
        let (atomic, plain) = match name.strip_prefix("fetch_").or(name.strip_suffix("_fetch"))? {
            "add" => (AtomicOp::Add, Op::Add),
            "sub" => (AtomicOp::Sub, Op::Sub),
            "and" => (AtomicOp::And, Op::And),
            "nand" => (AtomicOp::Nand, Op::And),
            "or" => (AtomicOp::Or, Op::Or),
            "xor" => (AtomicOp::Xor, Op::Xor),
            _ => return None,
        };
        let value = self.reinterpret(value, ty, true);
        let old = self.atomic_update(atomic, pointer, value, ordering, self.builtin_scope());
        if name.starts_with("fetch_") {
            return Some(old);
        }
        let new = self.b.binary(plain, old, value);
        Some(if atomic == AtomicOp::Nand { self.b.not(new) } else { new })
    }

    pub(crate) fn fence(&mut self, ordering: Ordering, scope: Scope) -> Value {
        if ordering == Ordering::Relaxed {
            self.nothing()
        } else {
            self.b.push(ir::Type::Void, Operation::Fence(ordering, scope))
        }
    }

    fn atomic_store(&mut self, pointer: Value, value: Value, ordering: Ordering) -> Value {
        let ordering = Some(if matches!(ordering, Ordering::Acquire | Ordering::AcquireRelease) {
            Ordering::Sequential
        } else {
            ordering
        });
        let access = ir::Access { ordering, ..ir::Access::aligned(self.b.type_of(value).size()) };
        self.b.push(ir::Type::Void, Operation::Store { pointer, value, access })
    }

    pub(crate) fn atomic_update(
        &mut self,
        op: AtomicOp,
        pointer: Value,
        value: Value,
        ordering: Ordering,
        scope: Scope,
    ) -> Value {
        // LLVM 22 drops the ordering of such an update on NVPTX, so fences provide it.
        let fence = if self.cx.is_device && !self.cx.is_amd() { ordering } else { Ordering::Relaxed };
        self.fence(fence, scope);
        let old = self.b.push(self.b.type_of(value), Operation::AtomicUpdate { op, pointer, value, ordering, scope });
        self.fence(fence, scope);
        old
    }

    /// The old value, and whether it was replaced.
    pub(crate) fn compare_exchange(
        &mut self,
        pointer: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
        scope: Scope,
    ) -> [Value; 2] {
        let ty = ir::Type::tuple([self.b.type_of(new), ir::Type::BOOL]);
        let outcome = self.b.push(ty, Operation::CompareExchange { pointer, expected, new, ordering, scope });
        [0, 1].map(|index| self.b.extract(outcome, index))
    }
}
