//! Function definitions: the state of lowering a body, its prologue and its epilogue.

use cumbia_sema::{Body, LabelId, VariableFlags};
use rustc_hash::FxHashMap;

use crate::abi::{Abi, Pass};
use crate::cleanup::{Scopes, Target};
use crate::context::Binding;
use crate::prelude::*;

pub(crate) struct Lowering<'a, 'c> {
    pub(crate) cx: &'a mut Context<'c>,
    pub(crate) b: ir::Builder,
    pub(crate) scopes: Scopes,
    /// For a reference, the place is what it is bound to.
    pub(crate) locals: FxHashMap<VariableId, Place>,
    pub(crate) this: Option<Value>,
    pub(crate) result: Option<Place>,
    pub(crate) exit: Target,
    /// The local that is built in the result, and whether it is still to be destroyed.
    pub(crate) named_result: Option<(VariableId, Option<Value>)>,
    pub(crate) labels: FxHashMap<LabelId, Target>,
    pub(crate) break_target: Option<Target>,
    pub(crate) continue_target: Option<Target>,
    /// The object that a default member initializer belongs to.
    pub(crate) initialized_object: Option<Value>,
    pub(crate) array_source: Option<Place>,
    /// What `__cxa_begin_catch` returned in the innermost handler.
    pub(crate) caught: Option<Value>,
    /// The variable whose initializer this is, and the temporaries that live as long.
    pub(crate) extending: Option<crate::variable::Extending>,
    pub(crate) coroutine: Option<crate::coroutine::Running>,
}

impl Context<'_> {
    pub(crate) fn define_function(&mut self, function: FunctionId, binding: Binding) {
        if !self.is_device && self.checker[function].attrs.has(AttrFlags::GLOBAL) {
            return self.define_stub(function, binding);
        }
        let Some(body) = self.checker.body(function) else { return };
        if self.checker.signature(function).is_variadic && self.is_unsupported_on_device("a function with '...'") {
            return;
        }
        match self.checker[function].name {
            DeclName::Constructor | DeclName::Destructor => self.define_structors(function, &body, binding),
            _ => self.define_body(function, Structor::Complete, &body, binding),
        }
        if self.checker[function].is(FunctionFlags::VIRTUAL) && binding.is_exported() && !self.is_device {
            self.export_virtual_function(function);
        }
    }

    pub(crate) fn define_body(&mut self, function: FunctionId, variant: Structor, body: &Body, binding: Binding) {
        let mut abi = self.function_abi(function, variant);
        self.describe_parameters(&mut abi, body, self.checker[function].attrs.has(AttrFlags::GLOBAL));
        let name = self.function_symbol(function, variant);
        let mut definition = self.build_function(binding.header(name), &abi, |lowering, arguments| {
            lowering.body(function, variant, body, &abi, arguments);
        });

        let source = &self.checker[function];
        let attrs = &source.attrs;
        definition.header.section = attrs.section;
        definition.header.is_retained = attrs.has(AttrFlags::USED);
        definition.inlining = match () {
            _ if attrs.has(AttrFlags::NOINLINE) => ir::Inlining::Never,
            _ if attrs.has(AttrFlags::ALWAYS_INLINE) => ir::Inlining::Always,
            _ if source.is(FunctionFlags::INLINE) => ir::Inlining::Hint,
            _ => ir::Inlining::Default,
        };
        if !self.is_device {
            let priority = attrs.priority.unwrap_or(ir::DEFAULT_PRIORITY);
            definition.constructor = attrs.has(AttrFlags::CONSTRUCTOR).then_some(priority);
            definition.destructor = attrs.has(AttrFlags::DESTRUCTOR).then_some(priority);
        } else if attrs.has(AttrFlags::GLOBAL) {
            let bound = |index: usize| attrs.launch_bounds.get(index).copied().filter(|&bound| bound > 0);
            let kernel = ir::Kernel::default();
            definition.kernel = Some(ir::Kernel {
                max_threads: bound(0),
                min_blocks: bound(1),
                max_cluster_blocks: bound(2),
                ..kernel
            });
        }
        self.add_function(definition);
    }

    /// Adds what only the definition's own parameters say.
    fn describe_parameters(&self, abi: &mut Abi, body: &Body, is_kernel: bool) {
        let mut parameters = Arc::make_mut(&mut abi.signature).parameters.iter_mut().rev();
        for ((_, pass), &variable) in abi.params.iter().rev().zip(body.params.iter().rev()) {
            let count = if let Pass::Pieces(pieces) = pass { pieces.len() } else { 1 };
            let variable = &self.checker[variable];
            for parameter in parameters.by_ref().take(count) {
                if self.is_amd() && is_kernel && variable.attrs.has(AttrFlags::LOCAL_POINTER) {
                    parameter.ty = ir::Type::Pointer(ir::AddressSpace::Shared);
                }
                parameter.passing = match parameter.passing {
                    ir::Passing::Plain if variable.is(VariableFlags::RESTRICT) && parameter.ty == ir::Type::PTR => {
                        ir::Passing::NoAlias
                    }
                    ir::Passing::ByValue { size, align }
                        if self.is_device && variable.attrs.has(AttrFlags::GRID_CONSTANT) =>
                    {
                        ir::Passing::GridConstant { size, align }
                    }
                    passing => passing,
                };
            }
        }
    }

    /// Makes a function whose body `build` writes, given the value of each scalar parameter and the address of each
    /// aggregate one. It leaves the result in `Lowering::result`.
    pub(crate) fn build_function(
        &mut self,
        header: ir::Header,
        abi: &Abi,
        build: impl FnOnce(&mut Lowering<'_, '_>, &[Value]),
    ) -> ir::Function {
        let mut lowering = Lowering::new(self);
        let arguments = lowering.prologue(abi);
        build(&mut lowering, &arguments);
        lowering.pop_scopes(0);
        lowering.epilogue(abi);
        ir::Function::new(header, abi.signature.clone(), lowering.b.finish())
    }

    /// Defines a function with no result, whose parameters are `pointer_count` pointers.
    pub(crate) fn define_helper(
        &mut self,
        header: ir::Header,
        pointer_count: usize,
        build: impl FnOnce(&mut Lowering<'_, '_>, &[Value]),
    ) -> ir::Address {
        let signature = ir::Signature::new(ir::Type::Void, vec![ir::Type::PTR; pointer_count]);
        let abi = Abi {
            signature: Arc::new(ir::Signature { may_unwind: true, ..signature }),
            fixed_count: pointer_count,
            result: (Type::VOID, Pass::Scalar),
            params: vec![(POINTER, Pass::Scalar); pointer_count],
        };
        let function = self.build_function(header, &abi, build);
        self.add_function(function)
    }
}

impl<'a, 'c> Lowering<'a, 'c> {
    fn new(cx: &'a mut Context<'c>) -> Lowering<'a, 'c> {
        let mut b = ir::Builder::default();
        let exit = Target { block: b.new_block(), depth: Some(0) };
        Lowering {
            cx,
            b,
            scopes: Scopes::default(),
            locals: FxHashMap::default(),
            this: None,
            result: None,
            exit,
            named_result: None,
            labels: FxHashMap::default(),
            break_target: None,
            continue_target: None,
            initialized_object: None,
            array_source: None,
            caught: None,
            extending: None,
            coroutine: None,
        }
    }

    fn prologue(&mut self, abi: &Abi) -> Vec<Value> {
        let types = (0..).zip(&abi.signature.parameters);
        let incoming: Vec<_> =
            types.map(|(index, parameter)| self.b.push(parameter.ty.clone(), Operation::Parameter(index))).collect();
        let mut incoming = incoming.into_iter();
        let mut next = || incoming.next().expect("the signature has a parameter for each piece");
        // The flags of cleanups are appended to the entry block, so it must hold no call that can throw.
        let start = self.b.new_block();
        self.b.enter(start);
        self.result = match abi.result {
            (ty, _) if ty.is_void() => None,
            (ty, Pass::Copy | Pass::Indirect) => Some(self.place_at(next(), ty)),
            (ty, _) => Some(self.temporary(ty)),
        };
        let mut arguments = Vec::with_capacity(abi.params.len());
        for (ty, pass) in &abi.params {
            arguments.push(match pass {
                Pass::Pieces(pieces) => {
                    let object = self.temporary(*ty);
                    for (offset, _) in pieces {
                        let piece = self.subobject(object, *offset, POINTER);
                        self.store_raw(piece, next());
                    }
                    object.pointer
                }
                _ => next(),
            });
        }
        arguments
    }

    fn epilogue(&mut self, abi: &Abi) {
        self.b.enter(self.exit.block);
        let value = match (self.result, &abi.result.1) {
            (Some(result), Pass::Scalar) => Some(self.load(result)),
            (Some(result), Pass::Pieces(pieces)) => match self.load_pieces(result, pieces)[..] {
                [] => None,
                [only] => Some(only),
                ref several => Some(self.b.tuple(several)),
            },
            _ => None,
        };
        self.b.terminate(Terminator::Return(value));
    }

    fn body(&mut self, function: FunctionId, variant: Structor, body: &Body, abi: &Abi, arguments: &[Value]) {
        let (hidden, declared) = arguments.split_at(arguments.len().saturating_sub(body.params.len()));
        self.this = hidden.first().copied();
        let is_kernel = self.cx.checker[function].attrs.has(AttrFlags::GLOBAL);
        for (&variable, &argument) in body.params.iter().zip(declared) {
            let is_local = is_kernel && self.cx.checker[variable].attrs.has(AttrFlags::LOCAL_POINTER);
            let argument = if is_local { self.local_memory_argument(argument) } else { argument };
            self.bind_parameter(variable, argument);
        }
        if !self.cx.is_device && !abi.signature.may_unwind {
            self.push_terminate();
        }
        if let Some(coroutine) = &body.coroutine {
            return self.start_coroutine(function, body, coroutine, arguments);
        }
        let source = &self.cx.checker[function];
        let name = source.name;
        let is_main = name == DeclName::Ident(Symbol::intern("main"))
            && self.cx.checker.symbol(Decl::Function(function)).as_str() == "main";
        if let Some(result) = self.result.filter(|_| is_main) {
            self.zero(result);
        }
        if matches!(abi.result.1, Pass::Indirect) {
            self.named_result = self.find_named_result(body).map(|variable| (variable, None));
        }

        let is_structor = matches!(name, DeclName::Constructor | DeclName::Destructor);
        self.try_block(&body.handlers, is_structor, |this| {
            if is_structor {
                this.structor_prologue(function, variant, body, hidden);
            }
            this.statement(&body.block);
        });
    }

    pub(crate) fn bind_parameter(&mut self, variable: VariableId, argument: Value) {
        let ty = self.cx.checker[variable].ty;
        let place = match self.cx.checker.referent(ty) {
            Some(referent) => self.place_at(argument, referent),
            None if self.cx.is_aggregate(ty) => self.place_at(argument, ty),
            None => {
                let place = self.temporary(ty);
                self.store(place, argument);
                place
            }
        };
        self.locals.insert(variable, place);
    }

    /// Makes `value`, as a call returned it, the result of this function.
    pub(crate) fn forward_result(&mut self, value: Value) {
        if let Some(result) = self.result.filter(|result| !self.cx.is_aggregate(result.ty)) {
            self.store(result, value);
        }
    }

    /// Says where the diagnostics and the instructions to come belong.
    pub(crate) fn at(&mut self, loc: Loc) {
        self.cx.loc = loc;
        self.b.place = self.cx.place_number().unwrap_or(self.b.place);
    }

    pub(crate) fn size_of(&mut self, ty: Type) -> u64 {
        self.cx.checker.size_of(ty)
    }

    /// The value of a `void` expression.
    pub(crate) fn nothing(&mut self) -> Value {
        self.b.undefined(ir::Type::Void)
    }

    /// Stands in for the value of an expression whose error has been reported.
    pub(crate) fn placeholder(&mut self, ty: Type) -> Value {
        self.b.undefined(self.cx.scalar_type(ty))
    }

    /// Runs `build` only if `condition` holds.
    pub(crate) fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let (then, done) = (self.b.new_block(), self.b.new_block());
        self.b.branch(condition, then, done);
        self.b.switch_to(then);
        self.conditionally(build);
        self.b.enter(done);
    }

    /// The value of `then` if `condition` holds, else that of `otherwise`. An arm that does not come back has none.
    pub(crate) fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Option<Value>,
        otherwise: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let [first, second, done] = [(); 3].map(|()| self.b.new_block());
        self.b.branch(condition, first, second);
        let mut incoming = Vec::new();
        let mut arm = |this: &mut Self, value: Option<Value>| {
            incoming.extend(value.map(|value| (this.b.current_block(), value)));
            this.b.jump(done);
        };
        self.b.switch_to(first);
        let first_value = self.conditionally(then);
        arm(self, first_value);
        self.b.switch_to(second);
        let second_value = self.conditionally(otherwise);
        arm(self, second_value);
        self.b.switch_to(done);
        match self.b.as_int(condition) {
            Some(0) => second_value,
            Some(_) => first_value,
            None => incoming.first().map(|_| self.b.phi(&incoming)),
        }
    }

    /// Runs `build` with each index from the one that `counter` points to, up to but not including `end`.
    pub(crate) fn count_up(&mut self, counter: Value, end: Value, build: impl FnOnce(&mut Self, Value)) {
        let [test, body, done] = [(); 3].map(|()| self.b.new_block());
        self.b.enter(test);
        let index = self.b.load(ir::Type::I64, counter);
        let is_inside = self.b.compare(Predicate::UnsignedLess, index, end);
        self.b.branch(is_inside, body, done);
        self.b.switch_to(body);
        self.scoped(|this| build(this, index));
        let next = self.b.binary_with(Op::Add, index, 1);
        self.b.store(counter, next);
        self.b.jump(test);
        self.b.switch_to(done);
    }

    /// A pointer to a new `i64` that holds `start`.
    pub(crate) fn counter(&mut self, start: i64) -> Value {
        let start = self.b.i64(start);
        self.spill(start)
    }

    /// The address of a new copy of `value`.
    pub(crate) fn spill(&mut self, value: Value) -> Value {
        let size = self.b.type_of(value).size();
        let slot = self.b.alloca(size, size);
        self.b.store(slot, value);
        slot
    }
}
