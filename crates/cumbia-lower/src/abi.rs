//! How arguments and results travel: the System V rules on the host, and NVPTX's on the device.
//!
//! FIXME: a device function returns a class through a pointer, not in a `.param`, so it cannot be linked with nvcc's.

use cumbia_sema::Signature;

use crate::prelude::*;

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

pub(crate) struct Abi {
    pub(crate) signature: Arc<ir::Signature>,
    /// How many of the signature's parameters are not variadic.
    pub(crate) fixed_count: usize,
    pub(crate) result: (Type, Pass),
    /// With `this` and the VTT where there are such.
    pub(crate) params: Vec<(Type, Pass)>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Pass {
    Scalar,
    /// Registers that hold the parts at these offsets. An empty class has none.
    Pieces(Vec<(u64, ir::Type)>),
    /// An argument that the call copies to memory.
    Copy,
    /// The address of an object that the caller owns.
    Indirect,
}

/// What is known of a callee beyond its type.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    /// The number of pointers that precede the declared parameters.
    pub(crate) hidden_count: usize,
    pub(crate) is_noexcept: bool,
    pub(crate) attributes: AttrFlags,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Class {
    None,
    Float,
    Integer,
}

impl Context<'_> {
    pub(crate) fn function_abi(&mut self, function: FunctionId, variant: Structor) -> Abi {
        self.call_abi(function, variant, &[])
    }

    /// `extra` are the types of the arguments for `...`.
    pub(crate) fn call_abi(&mut self, function: FunctionId, variant: Structor, extra: &[Type]) -> Abi {
        let has_this = self.checker[function].is(FunctionFlags::HAS_THIS);
        let traits = Traits {
            hidden_count: usize::from(has_this) + usize::from(self.takes_vtt(function, variant)),
            is_noexcept: self.is_device || self.checker.is_noexcept(function),
            attributes: self.checker[function].attrs.flags,
        };
        let signature = self.checker.signature(function).clone();
        self.abi(&signature, traits, extra)
    }

    pub(crate) fn abi(&mut self, source: &Signature, traits: Traits, extra: &[Type]) -> Abi {
        let is_kernel = self.is_device && traits.attributes.contains(AttrFlags::GLOBAL);
        let mut signature = ir::Signature {
            is_variadic: source.is_variadic,
            may_unwind: !(self.is_device || traits.is_noexcept || traits.attributes.contains(AttrFlags::NOTHROW)),
            may_return: !traits.attributes.contains(AttrFlags::NORETURN),
            returns_twice: traits.attributes.contains(AttrFlags::RETURNS_TWICE),
            ..ir::Signature::new(ir::Type::Void, [])
        };

        let result = self.result_pass(source.result);
        match &result {
            Pass::Scalar => signature.result = self.scalar_parameter(source.result),
            Pass::Pieces(pieces) if pieces.len() == 1 => signature.result = pieces[0].1.clone().into(),
            Pass::Pieces(pieces) if pieces.is_empty() => {}
            Pass::Pieces(pieces) => {
                signature.result = ir::Type::tuple(pieces.iter().map(|piece| piece.1.clone())).into()
            }
            Pass::Copy | Pass::Indirect => {
                let (size, align) = (self.checker.size_of(source.result), self.checker.align_of(source.result));
                signature
                    .parameters
                    .push(ir::Parameter { ty: ir::Type::PTR, passing: ir::Passing::Result { size, align } });
            }
        }

        let mut free = (INTEGER_REGISTERS - signature.parameters.len(), FLOAT_REGISTERS);
        let mut fixed_count = signature.parameters.len();
        let mut params = Vec::new();
        let hidden = std::iter::repeat_n(&POINTER, traits.hidden_count);
        for &ty in hidden.chain(source.params.iter()).chain(extra) {
            let mut pass = if is_kernel && self.is_aggregate(ty) { Pass::Copy } else { self.argument_pass(ty) };
            let needed = self.registers_for(ty, &pass);
            if needed.0 <= free.0 && needed.1 <= free.1 {
                free = (free.0 - needed.0, free.1 - needed.1);
            } else if matches!(pass, Pass::Pieces(_)) {
                pass = Pass::Copy;
            }
            match &pass {
                Pass::Scalar => signature.parameters.push(self.scalar_parameter(ty)),
                Pass::Pieces(pieces) => signature.parameters.extend(pieces.iter().map(|piece| piece.1.clone().into())),
                Pass::Indirect => signature.parameters.push(ir::Type::PTR.into()),
                Pass::Copy => {
                    let (size, align) = (self.checker.size_of(ty), self.copy_align(ty));
                    signature
                        .parameters
                        .push(ir::Parameter { ty: ir::Type::PTR, passing: ir::Passing::ByValue { size, align } });
                }
            }
            params.push((ty, pass));
            if params.len() <= traits.hidden_count + source.params.len() {
                fixed_count = signature.parameters.len();
            }
        }
        Abi { signature: Arc::new(signature), fixed_count, result: (source.result, result), params }
    }

    /// The alignment of an argument that is copied to memory.
    pub(crate) fn copy_align(&mut self, ty: Type) -> u64 {
        self.checker.align_of(ty).max(if self.is_device { 1 } else { 8 })
    }

    /// The number of integer registers, then of floating-point ones.
    pub(crate) fn registers_for(&self, ty: Type, pass: &Pass) -> (usize, usize) {
        let add = |(integers, floats): (usize, usize), ty: &ir::Type| match ty {
            ir::Type::F80 => (integers, floats),
            _ if ty.is_float() => (integers, floats + 1),
            _ => (integers + ty.size().div_ceil(8) as usize, floats),
        };
        match pass {
            Pass::Scalar | Pass::Indirect => add((0, 0), &self.scalar_type(ty)),
            Pass::Pieces(pieces) => pieces.iter().map(|piece| &piece.1).fold((0, 0), add),
            Pass::Copy => (0, 0),
        }
    }

    fn scalar_parameter(&self, ty: Type) -> ir::Parameter {
        let lowered = self.scalar_type(ty);
        let passing = match lowered {
            ir::Type::Int(..32) if self.is_signed(ty) => ir::Passing::SignExtend,
            ir::Type::Int(..32) => ir::Passing::ZeroExtend,
            _ => ir::Passing::Plain,
        };
        ir::Parameter { ty: lowered, passing }
    }

    fn result_pass(&mut self, ty: Type) -> Pass {
        match self.classify(ty) {
            Pass::Copy if !self.is_device && self.checker[ty] == TypeKind::Complex(Builtin::LongDouble) => {
                Pass::Pieces(vec![(0, ir::Type::F80), (16, ir::Type::F80)])
            }
            pass => pass,
        }
    }

    pub(crate) fn argument_pass(&mut self, ty: Type) -> Pass {
        match self.classify(ty) {
            Pass::Pieces(pieces) if pieces.iter().any(|piece| piece.1 == ir::Type::F80) => Pass::Copy,
            pass => pass,
        }
    }

    fn classify(&mut self, ty: Type) -> Pass {
        if !self.is_aggregate(ty) {
            return Pass::Scalar;
        }
        if let Some(class) = self.checker.as_class(ty) {
            // Only the address of such a function can be used.
            if !self.checker.is_complete(ty) || !self.checker.is_trivial_for_calls(class) {
                return Pass::Indirect;
            }
            if self.checker.class_layout(class).is_empty || (!self.is_device && self.is_all_padding(ty)) {
                return Pass::Pieces(Vec::new());
            }
        }
        let size = self.checker.size_of(ty);
        if self.is_device || size > 16 {
            return Pass::Copy;
        }
        let mut scalars = Vec::new();
        self.collect_scalars(ty, 0, &mut scalars);
        if scalars.iter().any(|(offset, scalar)| offset % scalar.size() != 0) {
            return Pass::Copy;
        }
        if let Some(wide) = scalars.iter().find(|scalar| matches!(scalar.1, ir::Type::F80 | ir::Type::F128)) {
            return if scalars.iter().all(|scalar| scalar == wide) {
                Pass::Pieces(vec![wide.clone()])
            } else {
                Pass::Copy
            };
        }
        let piece = |start: u64| {
            let overlapping =
                scalars.iter().filter(|(offset, scalar)| *offset < start + 8 && offset + scalar.size() > start);
            let classes = overlapping.map(|(_, scalar)| if scalar.is_float() { Class::Float } else { Class::Integer });
            let bytes = (size - start).min(8);
            match classes.fold(Class::None, |a, b| if a > b { a } else { b }) {
                Class::None => None,
                Class::Float => Some((start, if bytes <= 4 { ir::Type::F32 } else { ir::Type::F64 })),
                Class::Integer => Some((start, ir::Type::Int(bytes as u32 * 8))),
            }
        };
        Pass::Pieces((0..size).step_by(8).filter_map(piece).collect())
    }

    /// g++ passes and returns nothing for a class whose members are all empty, however large it is.
    fn is_all_padding(&self, ty: Type) -> bool {
        let checker = &*self.checker;
        checker.as_class(checker.innermost_element(ty)).is_some_and(|class| {
            let is_padding = |field: &cumbia_sema::Field| {
                (field.name.is_none() && field.bit_width.is_some()) || self.is_all_padding(field.ty)
            };
            checker[class].bases.iter().all(|base| self.is_all_padding(checker.class_type(base.class)))
                && checker[class].fields.iter().all(|&field| is_padding(&checker[field]))
        })
    }

    fn collect_scalars(&mut self, ty: Type, offset: u64, scalars: &mut Vec<(u64, ir::Type)>) {
        // A vector travels in one floating-point register, whatever its elements.
        match self.checker.as_vector(ty).map(|_| self.checker.size_of(ty)) {
            Some(8) => return scalars.push((offset, ir::Type::F64)),
            Some(16) => return scalars.push((offset, ir::Type::F128)),
            _ => {}
        }
        match self.checker[ty] {
            TypeKind::Class(class) => {
                let base_count = self.checker[class].bases.len();
                for (index, (member, at)) in self.members(class).into_iter().enumerate() {
                    let field = index.checked_sub(base_count).map(|index| self.checker[class].fields[index]);
                    match field.and_then(|field| Some((field, self.checker[field].bit_width?))) {
                        Some((_, 0)) => {}
                        Some((field, width)) => {
                            let end = (self.checker.field_offset_bits(field) + u64::from(width)).div_ceil(8);
                            scalars.extend((at..end).map(|byte| (offset + byte, ir::Type::I8)));
                        }
                        None => self.collect_scalars(member, offset + at, scalars),
                    }
                }
            }
            TypeKind::Array(element, _) => self.collect_elements(ty, element, offset, scalars),
            TypeKind::Complex(part) => self.collect_elements(ty, Type::builtin(part), offset, scalars),
            _ if self.is_method_pointer(ty) => self.collect_elements(ty, POINTER, offset, scalars),
            _ => scalars.push((offset, self.scalar_type(ty))),
        }
    }

    fn collect_elements(&mut self, whole: Type, element: Type, offset: u64, scalars: &mut Vec<(u64, ir::Type)>) {
        for at in (0..self.checker.size_of(whole)).step_by(self.checker.size_of(element).max(1) as usize) {
            self.collect_scalars(element, offset + at, scalars);
        }
    }
}

impl Lowering<'_, '_> {
    /// Fetches the next variadic argument from the `va_list` at `list`, and returns where it is.
    pub(crate) fn next_variadic_argument(&mut self, list: Value, ty: Type) -> Place {
        const SAVED_INTEGERS_END: i64 = 8 * INTEGER_REGISTERS as i64;
        const SAVED_FLOATS_END: i64 = SAVED_INTEGERS_END + 16 * FLOAT_REGISTERS as i64;
        let result = self.temporary(ty);
        if self.cx.is_unsupported_on_device("'va_arg'") {
            return result;
        }
        let pass = self.cx.argument_pass(ty);
        let (integers, floats) = self.cx.registers_for(ty, &pass);
        let pieces = match pass {
            Pass::Pieces(pieces) if pieces.is_empty() => return result,
            Pass::Pieces(pieces) => pieces,
            Pass::Scalar if integers + floats > 0 => vec![(0, self.cx.scalar_type(ty))],
            Pass::Scalar | Pass::Copy => Vec::new(),
            Pass::Indirect => {
                self.cx.unsupported("'va_arg' of a class that is not trivially copyable");
                return result;
            }
        };
        let [in_registers, on_stack, done] = [(); 3].map(|()| self.b.new_block());
        let cursors = [list, self.b.offset(list, 4)];
        let mut fits = self.b.bool(!pieces.is_empty());
        let limits = [SAVED_INTEGERS_END - 8 * integers as i64, SAVED_FLOATS_END - 16 * floats as i64];
        for (cursor, limit) in cursors.into_iter().zip(limits) {
            let (used, limit) = (self.b.load(ir::Type::I32, cursor), self.b.i32(limit as i32));
            let has_room = self.b.compare(Predicate::UnsignedLessEqual, used, limit);
            fits = self.b.binary(Op::And, fits, has_room);
        }
        self.b.branch(fits, in_registers, on_stack);

        self.b.switch_to(in_registers);
        let saved = self.load_at(ir::Type::PTR, list, 16);
        for (offset, piece) in pieces {
            let (cursor, step) = if piece.is_float() { (cursors[1], 16) } else { (cursors[0], piece.size().max(8)) };
            let used = self.b.load(ir::Type::I32, cursor);
            let source = self.b.index(saved, used, 1);
            let value = self.load_raw(piece, Place::new(source, POINTER, 8));
            let target = self.subobject(result, offset, POINTER);
            self.store_raw(target, value);
            let next = self.b.binary_with(Op::Add, used, step as i64);
            self.b.store(cursor, next);
        }
        self.b.jump(done);

        self.b.switch_to(on_stack);
        let (size, align) = (self.size_of(ty), self.cx.copy_align(ty) as i64);
        let cursor = self.b.offset(list, 8);
        let address = self.b.load(ir::Type::I64, cursor);
        let address = self.b.binary_with(Op::Add, address, align - 1);
        let address = self.b.binary_with(Op::And, address, -align);
        let source = self.b.cast(CastOp::IntToPointer, address, ir::Type::PTR);
        self.copy(result, Place::new(source, ty, 8), size);
        let next = self.b.offset(source, size.next_multiple_of(8) as i64);
        self.b.store(cursor, next);
        self.b.enter(done);
        result
    }
}
