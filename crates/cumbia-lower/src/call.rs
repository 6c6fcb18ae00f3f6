//! Calls. An argument is the value of a scalar, or the address of an aggregate or of what a reference is bound to.

use cumbia_sema::{Callee, Cv, Noexcept, Operator, RefQualifier, Signature};

use crate::abi::{Abi, Pass, Traits};
use crate::prelude::*;

impl Context<'_> {
    pub(crate) fn function_symbol(&mut self, function: FunctionId, variant: Structor) -> Symbol {
        match self.checker[function].name {
            DeclName::Constructor | DeclName::Destructor => self.checker.structor_symbol(function, variant),
            _ => self.checker.symbol(Decl::Function(function)),
        }
    }

    pub(crate) fn function_address(&mut self, function: FunctionId, variant: Structor) -> ir::Address {
        if let Some(address) = self.provided_function_address(function) {
            return address;
        }
        let variant = self.callable_variant(function, variant);
        let signature = self.function_abi(function, variant).signature;
        self.declare_function(function, variant, signature)
    }

    fn declare_function(
        &mut self,
        function: FunctionId,
        variant: Structor,
        signature: Arc<ir::Signature>,
    ) -> ir::Address {
        let linkage = match &self.checker[function] {
            source if source.attrs.has(AttrFlags::WEAK) => ir::Linkage::Weak,
            _ => ir::Linkage::External,
        };
        let declaration = ir::Declaration::function(self.function_symbol(function, variant), signature);
        self.declare_use(Decl::Function(function), declaration.with_linkage(linkage))
    }

    /// If the compiler supplies the function's meaning, the address of a function that has that meaning.
    fn provided_function_address(&mut self, function: FunctionId) -> Option<ir::Address> {
        let name = self.provided_name(function).filter(|_| !self.checker.signature(function).is_variadic)?;
        let abi = self.function_abi(function, Structor::Complete);
        let symbol = Symbol::intern(&format!("__cumbia_{}", self.function_symbol(function, Structor::Complete)));
        let mut is_known = false;
        let definition =
            self.build_function(ir::Header::new(symbol, ir::Linkage::Internal), &abi, |this, arguments| {
                if let Some(value) = this.provided_call(name, arguments, abi.result.0) {
                    this.forward_result(value);
                    is_known = true;
                }
            });
        is_known.then(|| if self.claim(symbol) { self.add_function(definition) } else { ir::Address::symbol(symbol) })
    }

    /// The name to look for among the functions that the toolkit declares and leaves to the compiler.
    fn provided_name(&mut self, function: FunctionId) -> Option<&'static str> {
        let source = &self.checker[function];
        if source.class().is_some()
            || source.is(FunctionFlags::INLINE)
            || !source.is(FunctionFlags::SYSTEM | FunctionFlags::IMPLICIT | FunctionFlags::C_LINKAGE)
        {
            return None;
        }
        let is_implicit = source.is(FunctionFlags::IMPLICIT);
        let (name, is_operator) = match source.name {
            DeclName::Ident(name) if self.is_device || crate::host_math::is_provided(name.as_str()) => {
                (name.as_str(), false)
            }
            DeclName::Operator(Operator::New | Operator::NewArray) if self.is_device => ("malloc", true),
            DeclName::Operator(Operator::Delete | Operator::DeleteArray) if self.is_device => ("free", true),
            _ => return None,
        };
        // These take in the redeclarations that no lookup has reached, such as the toolkit's of glibc's functions.
        let merged = self.checker.decl_attrs(Decl::Function(function));
        let is_for_device =
            is_operator || is_implicit || merged.attrs.has(AttrFlags::DEVICE | AttrFlags::DEVICE_BUILTIN);
        // glibc's `extern inline` bodies are written for the host, so they do not count.
        (is_for_device && (!merged.is_defined || merged.attrs.has(AttrFlags::GNU_INLINE))).then_some(name)
    }
}

impl Lowering<'_, '_> {
    pub(crate) fn function_pointer(&mut self, function: FunctionId, variant: Structor) -> Value {
        let address = self.cx.function_address(function, variant);
        self.b.address(address)
    }

    /// Returns the result in the form of an argument. An aggregate is built in `destination`, or in a new temporary.
    pub(crate) fn call(&mut self, callee: &Callee, args: &[Expr], destination: Option<Place>) -> Value {
        let loc = self.cx.loc;
        match *callee {
            Callee::Function(function) => {
                let mut arguments = Vec::with_capacity(args.len());
                let params = self.cx.checker.signature(function).params.clone();
                let mut extra = Vec::new();
                if matches!(self.cx.checker[function].name, DeclName::Operator(Operator::CompoundAssign(_))) {
                    self.arguments(&params[1..], &args[1..], &mut arguments);
                    self.arguments(&params[..1], &args[..1], &mut arguments);
                    arguments.reverse();
                } else {
                    extra = self.arguments(&params, args, &mut arguments);
                }
                self.at(loc);
                self.call_function(function, Structor::Complete, &arguments, &extra, destination)
            }
            Callee::Method { ref object, method, is_virtual } => {
                let params = self.cx.checker.signature(method).params.clone();
                let name = self.cx.checker[method].name;
                // The right operand of an assignment is evaluated first.
                let is_assignment = matches!(name, DeclName::Operator(Operator::Assign | Operator::CompoundAssign(_)));
                let mut arguments = Vec::from_iter((!is_assignment).then(|| self.place(object).pointer));
                let extra = self.arguments(&params, args, &mut arguments);
                if is_assignment {
                    arguments.insert(0, self.place(object).pointer);
                }
                self.at(loc);
                if is_virtual {
                    return self.call_virtual(method, Structor::Complete, &arguments, &extra, destination);
                }
                if name == DeclName::Destructor && self.cx.checker[method].is(FunctionFlags::TRIVIAL) {
                    return self.nothing();
                }
                self.call_function(method, Structor::Complete, &arguments, &extra, destination)
            }
            Callee::Pointer(ref pointer) => {
                let ty = self.cx.checker.pointee(pointer.ty).unwrap_or(pointer.ty);
                let target = self.scalar(pointer);
                self.call_indirect(target, ty, Vec::new(), args, destination)
            }
            Callee::MemberPointer { ref object, ref pointer } => {
                let object = self.place(object).pointer;
                let [word, adjustment] = self.method_pointer(pointer);
                let this = self.b.index(object, adjustment, 1);
                let is_virtual = self.b.resize(word, ir::Type::BOOL, false);
                let from_table = |lowering: &mut Self| {
                    let (table, offset) =
                        (lowering.b.load(ir::Type::PTR, this), lowering.b.binary_with(Op::Sub, word, 1));
                    let entry = lowering.b.index(table, offset, 1);
                    Some(lowering.b.load(ir::Type::PTR, entry))
                };
                let target = self.choose(is_virtual, from_table, |this| {
                    Some(this.b.cast(CastOp::IntToPointer, word, ir::Type::PTR))
                });
                let TypeKind::MemberPointer { member, .. } = self.cx.checker[pointer.ty] else {
                    unreachable!("not a member pointer")
                };
                self.call_indirect(target.unwrap_or(this), member, vec![this], args, destination)
            }
        }
    }

    /// Evaluates `args` and appends them. Returns the types of those that `params` does not cover.
    pub(crate) fn arguments(&mut self, params: &[Type], args: &[Expr], arguments: &mut Vec<Value>) -> Vec<Type> {
        for (index, arg) in args.iter().enumerate() {
            let ty = params.get(index).copied().unwrap_or(arg.ty);
            arguments.push(match () {
                _ if self.cx.checker.is_reference(ty) => self.place(arg).pointer,
                _ if self.cx.is_aggregate(ty) => self.materialize(arg).pointer,
                _ => self.scalar(arg),
            });
        }
        args.iter().skip(params.len()).map(|arg| arg.ty).collect()
    }

    fn call_indirect(
        &mut self,
        target: Value,
        ty: Type,
        mut arguments: Vec<Value>,
        args: &[Expr],
        destination: Option<Place>,
    ) -> Value {
        let TypeKind::Function(signature) = self.cx.checker[ty] else { unreachable!("the callee is not a function") };
        let signature = self.cx.checker[signature].clone();
        let traits = Traits {
            hidden_count: arguments.len(),
            is_noexcept: signature.noexcept == Noexcept::Yes,
            ..Traits::default()
        };
        let extra = self.arguments(&signature.params, args, &mut arguments);
        let abi = self.cx.abi(&signature, traits, &extra);
        self.call_with_abi(target, &abi, &arguments, destination)
    }

    pub(crate) fn call_function(
        &mut self,
        function: FunctionId,
        variant: Structor,
        arguments: &[Value],
        extra: &[Type],
        destination: Option<Place>,
    ) -> Value {
        let result = self.cx.checker.signature(function).result;
        if let Some(name) = self.cx.provided_name(function)
            && let Some(value) = self.provided_call(name, arguments, result)
        {
            return value;
        }
        let variant = self.cx.callable_variant(function, variant);
        let abi = self.cx.call_abi(function, variant, extra);
        let declared =
            if extra.is_empty() { abi.signature.clone() } else { self.cx.function_abi(function, variant).signature };
        let address = self.cx.declare_function(function, variant, declared);
        let target = self.b.address(address);
        self.call_with_abi(target, &abi, arguments, destination)
    }

    fn provided_call(&mut self, name: &str, arguments: &[Value], result: Type) -> Option<Value> {
        if self.cx.is_aggregate(result) {
            return None;
        }
        let result = self.cx.scalar_type(result);
        if self.cx.is_device { self.device_function(name, arguments, result) } else { self.host_math(name, arguments) }
    }

    pub(crate) fn call_virtual(
        &mut self,
        method: FunctionId,
        variant: Structor,
        arguments: &[Value],
        extra: &[Type],
        destination: Option<Place>,
    ) -> Value {
        let offset =
            self.cx.checker.virtual_function_offset(method) + if variant == Structor::Deleting { 8 } else { 0 };
        let table = self.b.load(ir::Type::PTR, arguments[0]);
        let target = self.load_at(ir::Type::PTR, table, offset);
        let mut abi = self.cx.call_abi(method, variant, extra);
        // An overrider may return even if this declaration does not.
        Arc::make_mut(&mut abi.signature).may_return = true;
        self.call_with_abi(target, &abi, arguments, destination)
    }

    pub(crate) fn call_with_abi(
        &mut self,
        target: Value,
        abi: &Abi,
        arguments: &[Value],
        destination: Option<Place>,
    ) -> Value {
        let (result_type, result_pass) = &abi.result;
        let result =
            (*result_pass != Pass::Scalar).then(|| destination.unwrap_or_else(|| self.temporary(*result_type)));
        let mut values = Vec::from_iter(
            result.filter(|_| matches!(result_pass, Pass::Copy | Pass::Indirect)).map(|place| place.pointer),
        );
        for ((ty, pass), &argument) in abi.params.iter().zip(arguments) {
            match pass {
                Pass::Pieces(pieces) => {
                    let object = self.place_at(argument, *ty);
                    values.extend(self.load_pieces(object, pieces));
                }
                Pass::Copy if self.cx.copy_align(*ty) > self.cx.checker.align_of(*ty) => {
                    let (size, align) = (self.size_of(*ty), self.cx.copy_align(*ty));
                    let (aligned, source) =
                        (Place::new(self.b.alloca(size, align), *ty, align), self.place_at(argument, *ty));
                    self.copy(aligned, source, size);
                    values.push(aligned.pointer);
                }
                _ => values.push(argument),
            }
        }
        let landing_pad = if abi.signature.may_unwind { self.landing_pad() } else { None };
        let value =
            self.b.call(ir::Callee::Pointer(target), abi.signature.clone(), abi.fixed_count, &values, landing_pad);
        let Some(result) = result else { return value };
        if let Pass::Pieces(pieces) = result_pass {
            for (index, (offset, _)) in (0..).zip(pieces) {
                let piece = if pieces.len() == 1 { value } else { self.b.extract(value, index) };
                let target = self.subobject(result, *offset, POINTER);
                self.store_raw(target, piece);
            }
        }
        result.pointer
    }

    /// Calls a function of the C library by name. Arguments beyond `params` are not allowed; see `call_variadic`.
    pub(crate) fn call_library(
        &mut self,
        name: &str,
        result: Type,
        params: &[Type],
        arguments: &[Value],
        destination: Option<Place>,
    ) -> Value {
        self.call_variadic(name, result, params, None, arguments, destination)
    }

    /// As `call_library`; with `fixed_count`, the function takes `...` after that many parameters.
    pub(crate) fn call_variadic(
        &mut self,
        name: &str,
        result: Type,
        types: &[Type],
        fixed_count: Option<usize>,
        arguments: &[Value],
        destination: Option<Place>,
    ) -> Value {
        let (params, extra) = types.split_at(fixed_count.unwrap_or(types.len()).min(types.len()));
        let signature = Signature {
            result,
            params: params.into(),
            is_variadic: fixed_count.is_some(),
            cv: Cv::empty(),
            ref_qualifier: RefQualifier::None,
            noexcept: Noexcept::Yes,
        };
        let traits = Traits { is_noexcept: true, ..Traits::default() };
        let declared = self.cx.abi(&signature, traits, &[]).signature;
        let address = self.cx.declare(ir::Declaration::function(Symbol::intern(name), declared));
        let (target, abi) = (self.b.address(address), self.cx.abi(&signature, traits, extra));
        self.call_with_abi(target, &abi, arguments, destination)
    }

    /// Calls a function that takes `arguments` as they are, and does not throw.
    pub(crate) fn call_runtime(&mut self, name: &str, result: ir::Type, arguments: &[Value]) -> Value {
        let signature = self.b.signature_for(result, arguments);
        self.call_named(name, signature, arguments)
    }

    pub(crate) fn call_throwing(&mut self, name: &str, result: ir::Type, arguments: &[Value]) -> Value {
        let signature = ir::Signature { may_unwind: true, ..self.b.signature_for(result, arguments) };
        self.call_named(name, signature, arguments)
    }

    fn call_named(&mut self, name: &str, signature: ir::Signature, arguments: &[Value]) -> Value {
        let landing_pad = if signature.may_unwind { self.landing_pad() } else { None };
        let signature = Arc::new(signature);
        let address = self.cx.declare(ir::Declaration::function(Symbol::intern(name), signature.clone()));
        let target = self.b.address(address);
        self.b.call(ir::Callee::Pointer(target), signature, arguments.len(), arguments, landing_pad)
    }
}
