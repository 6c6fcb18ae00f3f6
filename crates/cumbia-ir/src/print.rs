//! The text form of the IR. It leaves nothing out, so it serves both for snapshots and for keys on disk.

use std::fmt::{self, Display, Formatter};

use crate::*;

impl Display for Definition {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for declaration in self.references() {
            write!(f, "declare{} {}", Binding(declaration.linkage, declaration.visibility), declaration.name)?;
            match &declaration.kind {
                DeclarationKind::Function(signature) => writeln!(f, "{signature}")?,
                DeclarationKind::Variable(storage) => writeln!(f, ": {storage}")?,
            }
        }
        match self {
            Definition::Function(function) => function.fmt(f),
            Definition::Global(global) => global.fmt(f),
        }
    }
}

impl Display for Global {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "global{}: {}{}", self.header, self.storage, word(self.is_managed, " managed"))?;
        match &self.initializer {
            Some(data) => writeln!(f, " = {data}"),
            None => writeln!(f),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", if self.kernel.is_some() { "kernel" } else { "function" }, self.header, self.signature)?;
        if self.inlining != Inlining::Default {
            write!(f, " inline={:?}", self.inlining)?;
        }
        if let Some(kernel) = self.kernel.filter(|kernel| *kernel != Kernel::default()) {
            write!(f, " {kernel:?}")?;
        }
        for (name, priority) in [("constructor", self.constructor), ("destructor", self.destructor)] {
            if let Some(priority) = priority {
                write!(f, " {name}={priority}")?;
            }
        }
        writeln!(f, " {{\n{}}}", self.code)
    }
}

fn word(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

fn list<T: Display>(items: impl IntoIterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        for (index, item) in items.clone().into_iter().enumerate() {
            write!(f, "{}{item}", word(index > 0, ", "))?;
        }
        Ok(())
    })
}

struct Binding(Linkage, Visibility);

impl Display for Binding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Linkage::External => "",
            Linkage::Internal => " internal",
            Linkage::LinkOnce => " linkonce",
            Linkage::WeakOdr => " weak_odr",
            Linkage::Weak => " weak",
        })?;
        f.write_str(match self.1 {
            Visibility::Default => "",
            Visibility::Protected => " protected",
            Visibility::Hidden => " hidden",
        })
    }
}

impl Display for Header {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Binding(self.linkage, self.visibility), word(self.is_retained, " retained"))?;
        if let Some(section) = self.section {
            write!(f, " section({section})")?;
        }
        write!(f, " {}", self.name)
    }
}

impl Display for Storage {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "size {} align {}", self.size, self.align)?;
        if self.space != AddressSpace::Generic {
            write!(f, " in {:?}", self.space)?;
        }
        write!(f, "{}{}", word(self.is_read_only, " read_only"), word(self.is_thread_local, " thread_local"))
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "({}{}) -> {}", list(&self.parameters), word(self.is_variadic, " ..."), self.result)?;
        write!(f, "{}{}", word(self.may_unwind, " unwinds"), word(!self.may_return, " noreturn"))?;
        f.write_str(word(self.returns_twice, " returns_twice"))
    }
}

impl Display for Parameter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.ty.fmt(f)?;
        match self.passing {
            Passing::Plain => Ok(()),
            Passing::SignExtend => f.write_str(" signext"),
            Passing::ZeroExtend => f.write_str(" zeroext"),
            Passing::NoAlias => f.write_str(" noalias"),
            Passing::ByValue { size, align } => write!(f, " byval({size}, {align})"),
            Passing::GridConstant { size, align } => write!(f, " grid_constant({size}, {align})"),
            Passing::Result { size, align } => write!(f, " result({size}, {align})"),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => f.write_str("void"),
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::F16 | Type::F32 | Type::F64 | Type::F80 | Type::F128 => write!(f, "f{}", self.bits()),
            Type::Pointer(AddressSpace::Generic) => f.write_str("ptr"),
            Type::Pointer(space) => write!(f, "ptr({space:?})"),
            Type::Vector(element, count) => write!(f, "<{count} x {element}>"),
            Type::Tuple(elements) => write!(f, "({})", list(elements.iter())),
        }
    }
}

impl Display for Data {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.bytes.escape_ascii())?;
        self.relocations.iter().try_for_each(|(offset, address)| write!(f, " [{offset}: {address}]"))
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.base {
            Base::Symbol(name) => write!(f, "@{name}")?,
            Base::Literal(literal) => write!(f, "literal({}, {}, {})", literal.data, literal.size, literal.align)?,
        }
        if self.offset == 0 { Ok(()) } else { write!(f, "{:+}", self.offset) }
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "align {}{}", self.align, word(self.is_volatile, " volatile"))?;
        self.ordering.map_or(Ok(()), |ordering| write!(f, " {ordering:?}"))
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut contents = vec![Vec::new(); self.block_count as usize];
        for (index, instruction) in self.instructions.iter().enumerate() {
            if !instruction.operation.is_constant() && !matches!(instruction.operation, Operation::Parameter(_)) {
                contents[instruction.block.0 as usize].push((index, instruction));
            }
        }
        for (block, terminator) in &self.blocks {
            writeln!(f, "{block}:")?;
            for (index, instruction) in &contents[block.0 as usize] {
                f.write_str("  ")?;
                if instruction.ty != Type::Void {
                    write!(f, "%{index}: {} = ", instruction.ty)?;
                }
                self.write_operation(f, instruction)?;
                if instruction.place == 0 { writeln!(f) } else { writeln!(f, " at {}", instruction.place) }?;
            }
            self.write_terminator(f, terminator)?;
        }
        Ok(())
    }
}

impl Code {
    fn operand(&self, value: Value) -> impl Display {
        let instruction = &self.instructions[value.0 as usize];
        fmt::from_fn(move |f| match instruction.operation {
            Operation::Parameter(_) => self.write_operation(f, instruction),
            _ if instruction.operation.is_constant() => self.write_operation(f, instruction),
            _ => write!(f, "%{}", value.0),
        })
    }

    fn write_operation(&self, f: &mut Formatter<'_>, instruction: &Instruction) -> fmt::Result {
        let v = |value: &Value| self.operand(*value);
        let ty = &instruction.ty;
        match &instruction.operation {
            &Operation::Bits([low, high]) => {
                let bits = u128::from(high) << 64 | u128::from(low);
                if ty.is_float() { write!(f, "{ty} {bits:#x}") } else { write!(f, "{ty} {bits}") }
            }
            Operation::Zero => write!(f, "{ty} zero"),
            Operation::Undefined => write!(f, "{ty} undefined"),
            Operation::Address(address) => address.fmt(f),
            Operation::Parameter(index) => write!(f, "${index}"),
            Operation::Alloca { size, align } => write!(f, "Alloca {size} align {align}"),
            Operation::DynamicAlloca { size, align } => write!(f, "DynamicAlloca {} align {align}", v(size)),
            Operation::Load { pointer, access } => write!(f, "Load {} {access}", v(pointer)),
            Operation::Store { pointer, value, access } => write!(f, "Store {} <- {} {access}", v(pointer), v(value)),
            Operation::Offset { pointer, index, stride } => {
                write!(f, "Offset {} + {} * {stride}", v(pointer), v(index))
            }
            Operation::Copy { target, source, size, align, may_overlap } => {
                let name = if *may_overlap { "Move" } else { "Copy" };
                write!(f, "{name} {} <- {}, {} align {align:?}", v(target), v(source), v(size))
            }
            Operation::Fill { target, byte, size, align } => {
                write!(f, "Fill {} <- {}, {} align {align}", v(target), v(byte), v(size))
            }
            Operation::Binary(op, left, right) => write!(f, "{op:?} {}, {}", v(left), v(right)),
            Operation::FloatNegate(value) => write!(f, "FloatNegate {}", v(value)),
            Operation::Compare(predicate, left, right) => write!(f, "{predicate:?} {}, {}", v(left), v(right)),
            Operation::Cast(op, value) => write!(f, "{op:?} {}", v(value)),
            Operation::Select(condition, a, b) => write!(f, "Select {}, {}, {}", v(condition), v(a), v(b)),
            Operation::Phi(incoming) => {
                f.write_str("Phi")?;
                incoming.iter().try_for_each(|(block, value)| write!(f, " [{block}: {}]", v(value)))
            }
            Operation::Extract(tuple, index) => write!(f, "Extract {}.{index}", v(tuple)),
            Operation::Insert { tuple, element, index } => write!(f, "Insert {}.{index} <- {}", v(tuple), v(element)),
            Operation::Call(call) => {
                match &call.callee {
                    Callee::Pointer(pointer) => write!(f, "Call {}", v(pointer))?,
                    Callee::Intrinsic(name) => write!(f, "Call {name}")?,
                    Callee::Assembly { text, constraints, has_side_effects } => {
                        write!(f, "Assembly{} {text:?} {constraints:?} ", word(*has_side_effects, " volatile"))?;
                    }
                }
                write!(f, "({}) as {}", list(call.arguments.iter().map(v)), call.signature)?;
                if call.signature.is_variadic { write!(f, " fixed {}", call.fixed_count) } else { Ok(()) }
            }
            Operation::AtomicUpdate { op, pointer, value, ordering, scope } => {
                write!(f, "Atomic{op:?} {}, {} {ordering:?} {scope:?}", v(pointer), v(value))
            }
            Operation::CompareExchange { pointer, expected, new, ordering, scope } => {
                write!(f, "CompareExchange {}, {}, {} {ordering:?} {scope:?}", v(pointer), v(expected), v(new))
            }
            Operation::Fence(ordering, scope) => write!(f, "Fence {ordering:?} {scope:?}"),
            Operation::LandingPad { clauses, is_cleanup } => {
                write!(f, "LandingPad [{}]{}", list(clauses.iter().map(v)), word(*is_cleanup, " cleanup"))
            }
        }
    }

    fn write_terminator(&self, f: &mut Formatter<'_>, terminator: &Terminator) -> fmt::Result {
        let v = |value: &Value| self.operand(*value);
        match terminator {
            Terminator::Jump(target, None) => writeln!(f, "  Jump {target}"),
            Terminator::Jump(target, Some(unroll)) => writeln!(f, "  Jump {target} unroll={unroll:?}"),
            Terminator::Branch(condition, a, b) => writeln!(f, "  Branch {}, {a}, {b}", v(condition)),
            Terminator::Switch { value, cases, default } => {
                write!(f, "  Switch {}", v(value))?;
                cases.iter().try_for_each(|(case, block)| write!(f, " [{}: {block}]", v(case)))?;
                writeln!(f, " else {default}")
            }
            Terminator::Return(None) => writeln!(f, "  Return"),
            Terminator::Return(Some(value)) => writeln!(f, "  Return {}", v(value)),
            Terminator::Invoke(next, pad) => writeln!(f, "    then {next}, unwind {pad}"),
            Terminator::Resume(value) => writeln!(f, "  Resume {}", v(value)),
            Terminator::Unreachable => writeln!(f, "  Unreachable"),
        }
    }
}
