//! `throw` and `try`, on top of libstdc++'s `__cxa_*` functions.

use cumbia_sema::Handler;

use crate::cleanup::When;
use crate::prelude::*;

impl Lowering<'_, '_> {
    pub(crate) fn throw(&mut self, operand: Option<&Expr>) {
        match operand {
            // A library's throw that device code reaches is a trap, as a call to its throwing helpers is.
            _ if self.cx.is_device && self.cx.checker.is_system(self.cx.loc) => {
                _ = self.b.intrinsic("llvm.trap", ir::Type::Void, &[])
            }
            _ if self.cx.refuse_on_device("'throw'") => {}
            None => _ = self.call_throwing("__cxa_rethrow", ir::Type::Void, &[]),
            Some(operand) => {
                let ty = operand.ty.unqualified();
                let size = self.size_constant(ty);
                let object = self.call_runtime("__cxa_allocate_exception", ir::Type::PTR, &[size]);
                let guard = self.push_guard(&[object], |this, operands| {
                    this.call_runtime("__cxa_free_exception", ir::Type::Void, operands);
                });
                let place = self.place_at(object, ty);
                self.initialize(place, operand);
                self.dismiss(guard);
                let destructor = match self.cx.destructor_of(ty) {
                    Some(destructor) => self.function_pointer(destructor, Structor::Complete),
                    None => self.b.null(),
                };
                let type_info = self.type_info(ty);
                self.call_throwing("__cxa_throw", ir::Type::Void, &[object, type_info, destructor]);
            }
        }
        self.b.terminate(Terminator::Unreachable);
    }

    /// Runs `build` in a scope that `handlers` cover. Those of a constructor or destructor end by rethrowing.
    pub(crate) fn try_block(&mut self, handlers: &[Handler], rethrows: bool, build: impl FnOnce(&mut Self)) {
        // Nothing throws on the device.
        if handlers.is_empty() || self.cx.is_device {
            return self.scoped(build);
        }
        let types: Vec<_> = handlers.iter().map(|handler| handler.caught.map(|ty| self.type_info(ty))).collect();
        let Some(dispatch) = self.catching(types.clone(), build) else { return };
        let done = self.b.new_block();
        self.b.jump(done);
        self.b.switch_to(dispatch);
        let [exception, selector] = self.exception();
        for (handler, type_info) in handlers.iter().zip(types) {
            let (matched, next) = (self.b.new_block(), self.b.new_block());
            let is_match = match type_info {
                Some(type_info) => {
                    let expected = self.b.intrinsic("llvm.eh.typeid.for.p0", ir::Type::I32, &[type_info]);
                    self.b.compare(Predicate::Equal, selector, expected)
                }
                None => self.b.bool(true),
            };
            self.b.branch(is_match, matched, next);
            self.b.switch_to(matched);
            self.scoped(|this| {
                this.handler(handler, exception);
                if rethrows {
                    this.throw(None);
                }
            });
            self.b.jump(done);
            self.b.switch_to(next);
        }
        self.keep_unwinding();
        self.b.switch_to(done);
    }

    fn handler(&mut self, handler: &Handler, exception: Value) {
        let caught = self.call_runtime("__cxa_begin_catch", ir::Type::PTR, &[exception]);
        self.push_cleanup(When::Always, None, &[], |this, _| {
            _ = this.call_throwing("__cxa_end_catch", ir::Type::Void, &[])
        });
        if let Some(variable) = handler.variable {
            // The runtime returns a thrown pointer itself, not its address.
            let is_pointer = handler.caught.is_some_and(|ty| self.cx.checker.pointee(ty).is_some());
            self.caught = Some(if is_pointer { self.spill(caught) } else { caught });
            self.declare(variable);
        }
        self.statement(&handler.block);
    }
}
