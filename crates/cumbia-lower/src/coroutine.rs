//! Coroutines, with the frame that GCC's and Clang's have: two function pointers, and then the promise.
//!
//! The whole body is one function of the frame, which starts by jumping to where it last stopped. The function that
//! the program calls only makes the frame, leaves its arguments there, and runs the body for the first time.

use cumbia_sema::{Body, Coroutine};

use crate::cleanup::When;
use crate::context::Binding;
use crate::prelude::*;

const DESTROY_POINTER: i64 = 8;
const PROMISE: u64 = 16;
/// The room for each word that follows the promise, and the alignment that `operator new` gives.
const SLOT: u64 = 16;

/// What follows the promise. The arguments come after these.
#[derive(Clone, Copy)]
enum Slot {
    /// Twice the number of the point to go on from, plus one to destroy the frame from there.
    State,
    Size,
    Result,
}

const FIRST_ARGUMENT: u64 = 3;

pub(crate) struct Running {
    frame: Value,
    size: Option<Value>,
    slots: u64,
    /// The block for each state.
    entries: Vec<Block>,
    is_final: bool,
    transient: Vec<std::ops::Range<u32>>,
}

impl Lowering<'_, '_> {
    fn slot(&mut self, frame: Value, slots: u64, index: u64) -> Value {
        self.b.offset(frame, (slots + index * SLOT) as i64)
    }

    pub(crate) fn start_coroutine(
        &mut self,
        function: FunctionId,
        body: &Body,
        coroutine: &Coroutine,
        arguments: &[Value],
    ) {
        if self.cx.refuse_on_device("a coroutine") {
            return;
        }
        let promise = self.cx.checker[coroutine.promise].ty;
        let slots = (PROMISE + self.size_of(promise)).next_multiple_of(SLOT);
        let size = slots + (FIRST_ARGUMENT + arguments.len() as u64) * SLOT;
        let mut layout =
            ir::Frame { size, align: self.cx.checker.align_of(promise), pinned: None, transient: Vec::new() };
        let name = self.cx.function_symbol(function, Structor::Complete);
        let header = |suffix| Binding::INTERNAL.header(Symbol::intern(&format!("{name}.{suffix}")));
        let (types, result): (Vec<_>, _) =
            (arguments.iter().map(|&argument| self.b.type_of(argument)).collect(), self.result);
        let resume = self.cx.define_helper(header("resume"), 1, |this, frame| {
            this.coroutine = Some(Running {
                frame: frame[0],
                size: None,
                slots,
                entries: Vec::new(),
                is_final: false,
                transient: Vec::new(),
            });
            this.resumable_body(body, coroutine, &types, result);
            layout.pinned = this.locals.get(&coroutine.promise).map(|promise| (promise.pointer, PROMISE));
            layout.transient = this.coroutine.take().map(|running| running.transient).unwrap_or_default();
        });
        let mut has_dynamic_stack = false;
        if let Some(ir::Definition::Function(resume)) = self.cx.definitions.last_mut() {
            has_dynamic_stack = resume
                .code
                .instructions
                .iter()
                .any(|instruction| matches!(instruction.operation, Operation::DynamicAlloca { .. }));
            layout.adopt(&mut resume.code);
        }
        if layout.align > SLOT || has_dynamic_stack {
            return self.cx.unsupported("an over-aligned or variable-length object in a coroutine");
        }
        let destroy = self.cx.define_helper(header("destroy"), 1, |this, frame| {
            let slot = this.slot(frame[0], slots, Slot::State as u64);
            let state = this.b.load(ir::Type::I32, slot);
            let state = this.b.binary_with(Op::Add, state, 1);
            this.b.store(slot, state);
            this.run_frame(resume.clone(), frame[0]);
        });

        let size = self.b.i64(layout.size as i64);
        self.coroutine = Some(Running {
            frame: size,
            size: Some(size),
            slots,
            entries: Vec::new(),
            is_final: false,
            transient: Vec::new(),
        });
        let frame = self.scoped(|this| this.scalar(&coroutine.allocate));
        let byte = self.b.zero(ir::Type::I8);
        self.b.push(ir::Type::Void, Operation::Fill { target: frame, byte, size, align: 1 });
        for (offset, function) in [(0, resume.clone()), (DESTROY_POINTER, destroy)] {
            let (pointer, function) = (self.b.offset(frame, offset), self.b.address(function));
            self.b.store(pointer, function);
        }
        let fixed =
            [(Slot::Size as u64, size)].into_iter().chain(result.map(|result| (Slot::Result as u64, result.pointer)));
        for (index, value) in fixed.chain((FIRST_ARGUMENT..).zip(arguments.iter().copied())) {
            let slot = self.slot(frame, slots, index);
            self.b.store(slot, value);
        }
        self.run_frame(resume, frame);
    }

    fn run_frame(&mut self, resume: ir::Address, frame: Value) {
        let signature = Arc::new(ir::Signature { may_unwind: true, ..self.b.signature_for(ir::Type::Void, &[frame]) });
        let (callee, landing_pad) = (ir::Callee::Pointer(self.b.address(resume)), self.landing_pad());
        self.b.call(callee, signature, 1, &[frame], landing_pad);
    }

    fn running(&mut self) -> &mut Running {
        self.coroutine.as_mut().expect("the checker puts a coroutine's builtins only in a coroutine")
    }

    fn load_slot(&mut self, ty: ir::Type, index: u64) -> Value {
        let Running { frame, slots, .. } = *self.running();
        let slot = self.slot(frame, slots, index);
        self.b.load(ty, slot)
    }

    fn resumable_body(&mut self, body: &Body, coroutine: &Coroutine, arguments: &[ir::Type], result: Option<Place>) {
        // An exception in flight outlives the frame, so its slots are made now, on the stack.
        self.exception();
        let (dispatch, state, first) =
            (self.b.current_block(), self.load_slot(ir::Type::I32, Slot::State as u64), self.b.new_block());
        self.running().transient.push(0..state.0 + 1);
        self.running().entries = vec![first, first];
        self.b.switch_to(first);

        let deallocate = coroutine.deallocate.clone();
        self.push_cleanup(When::Always, None, &[], move |this, _| this.scoped(|this| this.discard(&deallocate)));
        let arguments: Vec<_> =
            (FIRST_ARGUMENT..).zip(arguments).map(|(index, ty)| self.load_slot(ty.clone(), index)).collect();
        let (hidden, declared) = arguments.split_at(arguments.len() - body.params.len());
        self.this = hidden.first().copied();
        body.params.iter().zip(declared).for_each(|(&variable, &argument)| self.bind_parameter(variable, argument));
        for &(param, copy) in &coroutine.copies {
            self.declare(copy);
            self.locals.insert(param, self.locals[&copy]);
        }
        self.declare(coroutine.promise);
        let result =
            result.map(|result| Place { pointer: self.load_slot(ir::Type::PTR, Slot::Result as u64), ..result });
        self.scoped(|this| match result {
            Some(result) => this.initialize(result, &coroutine.result),
            None => this.discard(&coroutine.result),
        });
        self.scoped(|this| this.discard(&coroutine.initial));

        // An exception that the promise throws on leaves the frame whole, and done.
        let (failed, _) = self.suspension_point();
        self.scoped(|this| {
            this.push_cleanup(When::OnException, None, &[], move |this, _| {
                this.stop_at(failed, true);
                let parts = this.exception();
                let exception = this.b.tuple(&parts);
                this.b.terminate(Terminator::Resume(exception));
            });
            this.statement(&body.block);
        });
        self.running().is_final = true;
        self.scoped(|this| this.discard(&coroutine.last));

        self.pop_scopes(0);

        let entries = std::mem::take(&mut self.running().entries);
        self.b.visit(dispatch, |b| {
            let cases = (0..).zip(entries).skip(2).map(|(state, block)| (b.i32(state), block)).collect();
            b.terminate(Terminator::Switch { value: state, cases, default: first });
        });
    }

    /// A new state, and the block that resuming it enters. Destroying it leaves all the present scopes.
    fn suspension_point(&mut self) -> (i32, Block) {
        let (current, [resumed, destroyed]) = (self.b.current_block(), [(); 2].map(|()| self.b.new_block()));
        self.b.switch_to(destroyed);
        self.jump_out(self.exit);
        self.b.switch_to(current);
        let entries = &mut self.running().entries;
        entries.extend([resumed, destroyed]);
        (entries.len() as i32 - 2, resumed)
    }

    fn stop_at(&mut self, state: i32, is_done: bool) {
        let Running { frame, slots, .. } = *self.running();
        let (slot, state, null) = (self.slot(frame, slots, Slot::State as u64), self.b.i32(state), self.b.null());
        self.b.store(slot, state);
        if is_done {
            self.b.store(frame, null);
        }
    }

    pub(crate) fn coroutine_builtin(&mut self, name: &str, args: &[Expr]) -> Option<Value> {
        let Running { frame, size, is_final, .. } = *self.coroutine.as_ref()?;
        Some(match (name, args) {
            ("coro_frame", []) => frame,
            ("coro_size", []) => size.unwrap_or_else(|| self.load_slot(ir::Type::I64, Slot::Size as u64)),
            ("coro_await", [Expr { kind: ExprKind::Variable(name), .. }, awaiter, is_ready, stays_suspended]) => {
                let awaiter = self.place(awaiter);
                self.locals.insert(*name, awaiter);
                let (is_ready, suspend) = (self.scoped(|this| this.scalar(is_ready)), self.b.new_block());
                let (state, resumed) = self.suspension_point();
                self.b.branch(is_ready, resumed, suspend);
                self.b.switch_to(suspend);
                self.stop_at(state, is_final);
                // Once the awaiter has the handle, anyone may resume the coroutine, or free its frame.
                let first = self.nothing().0;
                let stays_suspended = self.scoped(|this| this.scalar(stays_suspended));
                let end = self.nothing().0;
                self.running().transient.push(first..end);
                self.b.branch(stays_suspended, self.exit.block, resumed);
                self.b.switch_to(resumed);
                self.nothing()
            }
            _ => return None,
        })
    }
}
