//! Turns the statements of a function body into instructions.
//!
//! One PTX instruction may become several. A method that returns `None` has met a form that is not supported.

mod matrix;

use std::collections::HashMap;

use crate::instruction::{
    Address, Barrier, BarrierMode, Collective, Computation, Exchange, Function, Instruction, Operation, Register,
    Source, Space, Special, binary, quaternary, ternary, unary,
};
use crate::memory::{FUNCTION_WINDOW, LOCAL_WINDOW, SHARED_WINDOW, WINDOW_SIZE};
use crate::module::{Loader, Slot};
use crate::number::{Rounding, Type};
use crate::scope::{Binding, CARRY, SINK, Scopes};
use crate::syntax::{Cursor, Opcode, Operand, Result};
use crate::{float, integer};

/// Modifiers that change nothing on a machine with one coherent, strongly ordered memory.
const HINTS: [&str; 18] = [
    "weak", "release", "acq_rel", "sc", "cta", "cluster", "gpu", "gl", "sys", "nc", "ca", "cg", "cs", "lu", "cv", "wb",
    "wt", "mmio",
];

struct Decoder<'a, 'l, 'm> {
    loader: &'l mut Loader<'a, 'm>,
    scopes: Scopes<'a>,
    labels: HashMap<(usize, &'a str), usize>,
    target_lists: HashMap<&'a str, Vec<Operand<'a>>>,
    /// Branches to patch: the instruction, its scope, and the label that it names.
    jumps: Vec<(usize, usize, &'a str)>,
    guard: Option<(Register, bool)>,
    ptx_line: u32,
    source_line: Option<(u32, u32)>,
}

pub(crate) fn function<'a>(loader: &mut Loader<'a, '_>, scopes: Scopes<'a>, body: Cursor<'a>) -> Result<Function> {
    let (labels, target_lists, jumps) = Default::default();
    let mut decoder =
        Decoder { loader, scopes, labels, target_lists, jumps, guard: None, ptx_line: 0, source_line: None };
    decoder.statements(body)?;
    decoder.emit(Operation::Return);
    decoder.patch_jumps()?;
    Ok(decoder.scopes.function)
}

impl<'a> Decoder<'a, '_, '_> {
    fn statements(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        loop {
            (self.ptx_line, self.guard) = (cursor.line(), None);
            match cursor.bump()? {
                ";" => {}
                "{" => self.scopes.open(),
                "}" if self.scopes.current == 0 => return Ok(()),
                "}" => self.scopes.close(),
                ".reg" => self.scopes.declare_registers(&mut cursor)?,
                ".local" | ".param" => drop(self.scopes.declare_in_frame(&mut cursor)?),
                ".shared" => {
                    let (name, binding) = self.loader.variable(&mut cursor, ".shared")?;
                    self.scopes.bind(name, binding);
                }
                ".loc" => {
                    let (file, line) = (cursor.integer()? as u32, cursor.integer()? as u32);
                    self.source_line = Some((file, line)).filter(|_| line != 0).or(self.source_line);
                    cursor.skip_line(self.ptx_line);
                }
                ".pragma" | ".callprototype" | ".calltargets" => cursor.skip_past(";")?,
                label if cursor.eat(":") => {
                    self.labels.insert((self.scopes.current, label), self.scopes.function.code.len());
                    if cursor.eat(".branchtargets") {
                        self.target_lists.insert(label, cursor.operands(";")?);
                    }
                }
                "@" => {
                    let (wanted, start) = (!cursor.eat("!"), cursor);
                    let Some(Binding::Register(predicate)) = self.scopes.lookup(cursor.bump()?) else {
                        return start.error("a predicate");
                    };
                    self.guard = Some((predicate, wanted));
                    self.statement(cursor.bump()?, &mut cursor)?;
                }
                text => self.statement(text, &mut cursor)?,
            }
        }
    }

    fn statement(&mut self, text: &'a str, cursor: &mut Cursor<'a>) -> Result<()> {
        let (mut opcode, operands) = (Opcode::parse(text), cursor.operands(";")?);
        // Only a branch splits a warp, so any other guarded instruction is jumped over.
        let skip = self.guard.filter(|_| opcode.name != "bra").map(|(predicate, wanted)| {
            self.guard = Some((predicate, !wanted));
            self.emit(Operation::Branch(0));
            self.guard = None;
            self.scopes.function.code.len() - 1
        });
        let (start, jump_count) = (self.scopes.function.code.len(), self.jumps.len());
        let decoded = match opcode.name {
            "wmma" => self.matrix(text, &mut opcode, &operands),
            _ => self.instruction(&mut opcode, &operands),
        };
        if decoded.is_none() || !opcode.modifiers.is_empty() {
            self.scopes.function.code.truncate(start);
            self.jumps.truncate(jump_count);
            self.emit(Operation::Unsupported(text.to_owned()));
        }
        if let Some(skip) = skip {
            self.scopes.function.code[skip].operation = Operation::Branch(self.scopes.function.code.len());
        }
        Ok(())
    }

    fn patch_jumps(&mut self) -> Result<()> {
        for &(index, scope, label) in &self.jumps {
            let find = |label: &str| {
                let found = self.scopes.enclosing(scope).find_map(|scope| self.labels.get(&(scope, label)));
                found.copied().ok_or(format!("the label `{label}` is not defined"))
            };
            self.scopes.function.code[index].operation = match self.scopes.function.code[index].operation {
                Operation::Switch { index, .. } => {
                    let labels = self.target_lists.get(label).into_iter().flatten().filter_map(name);
                    Operation::Switch { index, targets: labels.map(find).collect::<Result<_>>()? }
                }
                _ => Operation::Branch(find(label)?),
            };
        }
        Ok(())
    }

    fn emit(&mut self, operation: Operation) {
        let Decoder { guard, ptx_line, source_line, .. } = *self;
        self.scopes.function.code.push(Instruction { operation, guard, ptx_line, source_line });
    }

    fn compute(&mut self, result: Register, sources: &[Source], computation: Computation) {
        let sources = std::array::from_fn(|index| sources.get(index).copied().unwrap_or(Source::ZERO));
        self.emit(Operation::Compute { result, sources, computation });
    }

    fn temporary(&mut self, sources: &[Source], computation: Computation) -> Source {
        let result = self.scopes.register();
        self.compute(result, sources, computation);
        Source::Register(result)
    }

    fn read(&mut self, special: Special) -> Source {
        let result = self.scopes.register();
        self.emit(Operation::Read { result, special });
        Source::Register(result)
    }

    fn binding(&mut self, name: &'a str) -> Option<Binding> {
        self.scopes.lookup(name).or_else(|| self.loader.globals.get(name).copied())
    }

    fn result(&mut self, operand: &Operand<'a>) -> Option<Register> {
        let [operand] = operand.items() else { return None };
        if let Binding::Register(register) = self.binding(name(operand)?)? { Some(register) } else { None }
    }

    fn sources(&mut self, operands: &[Operand<'a>], ty: Type) -> Option<Vec<Source>> {
        operands.iter().map(|operand| self.source(operand, ty)).collect()
    }

    fn source(&mut self, operand: &Operand<'a>, ty: Type) -> Option<Source> {
        let (name, offset) = match *operand {
            Operand::Name(name, offset) => (name, offset),
            Operand::Not(name) => {
                let source = self.source(&Operand::Name(name, 0), ty)?;
                return Some(self.temporary(&[source], unary(|a| !a)));
            }
            _ => return Some(self.scopes.constant(operand.literal(ty)?)),
        };
        let address = match self.binding(name) {
            None => return self.special(name),
            Some(Binding::Register(register)) if offset == 0 => return Some(Source::Register(register)),
            Some(Binding::Register(_) | Binding::Family) => return None,
            Some(Binding::Frame(slot)) => {
                let (frame, offset) = (self.read(Special::Frame), slot.offset.wrapping_add(offset));
                return Some(self.temporary(&[frame], unary(move |frame| frame.wrapping_add(offset))));
            }
            Some(Binding::Address(address)) => address,
            Some(Binding::Shared(index)) => {
                self.scopes.function.shared_used.insert(index);
                self.loader.module.shared[index].offset
            }
            Some(Binding::Function(index)) => {
                self.scopes.function.addresses_taken.insert(index);
                FUNCTION_WINDOW + index as u64
            }
        };
        Some(self.scopes.constant(address.wrapping_add(offset)))
    }

    fn special(&mut self, name: &str) -> Option<Source> {
        if let Some(relation) = name.strip_prefix("%lanemask_") {
            let computation = match relation {
                "eq" => unary(|lane| 1 << (lane & 31)),
                "lt" => unary(|lane| !(u64::MAX << (lane & 31))),
                "le" => unary(|lane| !(u64::MAX << 1 << (lane & 31))),
                "ge" => unary(|lane| u64::MAX << (lane & 31)),
                "gt" => unary(|lane| u64::MAX << 1 << (lane & 31)),
                _ => return None,
            };
            let lane = self.read(Special::Lane);
            return Some(self.temporary(&[lane], computation));
        }
        let (name, axis) = name.split_once('.').unwrap_or((name, "x"));
        let axis = ["x", "y", "z"].iter().position(|&candidate| candidate == axis)?;
        let special = match name {
            "%tid" => Special::Thread(axis),
            "%ntid" => Special::BlockSize(axis),
            "%ctaid" => Special::Block(axis),
            "%nctaid" => Special::GridSize(axis),
            "%laneid" => Special::Lane,
            "%warpid" => Special::Warp,
            "%dynamic_smem_size" => Special::DynamicSharedSize,
            "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => Special::Clock,
            "WARP_SZ" | "%nwarpid" => return Some(self.scopes.constant(32)),
            "%nsmid" => return Some(self.scopes.constant(1)),
            "%smid" | "%gridid" => return Some(Source::ZERO),
            _ => return None,
        };
        Some(self.read(special))
    }

    fn space(&self, opcode: &mut Opcode<'_>) -> Space {
        match opcode.take_any(&[
            "global",
            "const",
            "shared",
            "shared::cta",
            "local",
            "param",
            "param::func",
            "param::entry",
        ]) {
            Some("global" | "const") => Space::Global,
            Some("shared" | "shared::cta") => Space::Shared,
            Some("local") => Space::Local,
            Some(_) if !self.scopes.is_kernel => Space::Local,
            _ => Space::Generic,
        }
    }

    fn address(&mut self, opcode: &mut Opcode<'_>, operand: &Operand<'a>) -> Option<Address> {
        let is_cache_policy = |modifier: &str| modifier.starts_with("L1::") || modifier.starts_with("L2::");
        opcode.modifiers.retain(|modifier| !HINTS.contains(modifier) && !is_cache_policy(modifier));
        let space = self.space(opcode);
        let Operand::Address(inner) = operand else { return None };
        let Operand::Name(name, offset) = **inner else {
            return Some(Address { space, base: Source::ZERO, offset: inner.literal(Type::B64)? });
        };
        if let Binding::Frame(slot) = self.binding(name)? {
            return Some(Address { space: Space::Frame, base: Source::ZERO, offset: slot.offset.wrapping_add(offset) });
        }
        Some(Address { space, base: self.source(&Operand::Name(name, 0), Type::B64)?, offset })
    }

    fn instruction(&mut self, opcode: &mut Opcode<'a>, operands: &[Operand<'a>]) -> Option<()> {
        let operation = match (opcode.name, operands) {
            ("bra" | "brx", [.., label]) => {
                opcode.modifiers.clear();
                let operation = match operands {
                    [index, _] => Operation::Switch { index: self.source(index, Type::B64)?, targets: Vec::new() },
                    _ => Operation::Branch(0),
                };
                self.jumps.push((self.scopes.function.code.len(), self.scopes.current, name(label)?));
                operation
            }
            ("call", _) => self.call(opcode, operands)?,
            ("ret" | "exit" | "trap" | "brkpt" | "membar" | "fence" | "nanosleep" | "prefetch" | "prefetchu", _) => {
                opcode.modifiers.clear();
                match opcode.name {
                    "ret" => Operation::Return,
                    "exit" => Operation::Exit,
                    "trap" | "brkpt" => Operation::Trap,
                    _ => Operation::Fence,
                }
            }
            ("activemask", [result]) => Operation::Read { result: self.result(result)?, special: Special::ActiveMask },
            ("ld" | "ldu" | "st" | "atom" | "red", _) => self.access(opcode, operands)?,
            ("bar", [_]) if opcode.take("warp") => self.collective(opcode, operands)?,
            ("shfl" | "vote" | "match" | "redux", _) => self.collective(opcode, operands)?,
            ("bar" | "barrier", _) => self.barrier(opcode, operands)?,
            (_, [result, inputs @ ..]) if inputs.len() <= 4 => return self.arithmetic(opcode, result, inputs),
            _ => return None,
        };
        self.emit(operation);
        Some(())
    }

    fn call(&mut self, opcode: &mut Opcode<'a>, operands: &[Operand<'a>]) -> Option<Operation> {
        opcode.take("uni");
        let (results, rest) = match operands {
            [Operand::List(results), rest @ ..] => (self.slots(results)?, rest),
            _ => (Vec::new(), operands),
        };
        let callee = match self.binding(name(rest.first()?)?)? {
            Binding::Function(index) => {
                self.scopes.function.functions_used.insert(index);
                self.scopes.constant(FUNCTION_WINDOW + index as u64)
            }
            _ => self.source(&rest[0], Type::B64)?,
        };
        let arguments = if let Some(Operand::List(arguments)) = rest.get(1) { self.slots(arguments)? } else { vec![] };
        Some(Operation::Call { callee, arguments, results })
    }

    fn slots(&mut self, operands: &[Operand<'a>]) -> Option<Vec<Slot>> {
        let slot = |binding| if let Binding::Frame(slot) = binding { Some(slot) } else { None };
        operands.iter().map(|operand| slot(self.binding(name(operand)?)?)).collect()
    }

    fn access(&mut self, opcode: &mut Opcode<'a>, operands: &[Operand<'a>]) -> Option<Operation> {
        let ty = *opcode.types.first()?;
        let is_poll = opcode.take_any(&["volatile", "relaxed", "acquire", "cv", "cg"]).is_some();
        let (result, rest) = match opcode.name {
            "st" | "red" => (None, operands),
            _ => (operands.first(), operands.get(1..)?),
        };
        let (address, inputs) = (self.address(opcode, rest.first()?)?, &rest[1..]);
        if matches!(opcode.name, "atom" | "red") {
            let update = match ty.format {
                Some(format) => float::atomic_update(opcode, ty, format)?,
                None => integer::atomic_update(opcode, ty)?,
            };
            let result = result.map_or(Some(SINK), |result| self.result(result))?;
            let inputs = self.sources(inputs, ty)?;
            return Some(Operation::Atomic {
                result,
                address,
                ty,
                operands: [*inputs.first()?, *inputs.last()?],
                update,
            });
        }
        opcode.take_any(&["v2", "v4", "v8"]);
        let values = result.or(inputs.first())?.items();
        values.len().is_power_of_two().then_some(())?;
        if result.is_none() {
            return Some(Operation::Store { values: self.sources(values, ty)?, address, ty });
        }
        let results = values.iter().map(|result| self.result(result)).collect::<Option<_>>()?;
        Some(Operation::Load { results, address, ty, is_poll })
    }

    fn barrier(&mut self, opcode: &mut Opcode<'a>, operands: &[Operand<'a>]) -> Option<Operation> {
        opcode.modifiers.retain(|modifier| !["cta", "aligned", "red"].contains(modifier));
        let mode = match opcode.take_any(&["sync", "arrive", "popc", "and", "or"])? {
            "sync" => BarrierMode::Wait,
            "arrive" => BarrierMode::Arrive,
            "popc" => BarrierMode::Count,
            "and" => BarrierMode::All,
            _ => BarrierMode::Any,
        };
        let (result, rest, vote) = match (mode, operands) {
            (BarrierMode::Wait | BarrierMode::Arrive, _) => (SINK, operands, Source::ZERO),
            (_, [result, rest @ .., vote]) => (self.result(result)?, rest, self.source(vote, Type::B64)?),
            _ => return None,
        };
        let rest = self.sources(rest, Type::B64)?;
        let threads = rest.get(1).copied().unwrap_or(Source::ZERO);
        Some(Operation::Barrier(Barrier { mode, id: *rest.first()?, threads, vote, result }))
    }

    fn collective(&mut self, opcode: &mut Opcode<'a>, operands: &[Operand<'a>]) -> Option<Operation> {
        let ty = opcode.types.first().copied().unwrap_or(Type::B64);
        (opcode.take("sync") && ty.format.is_none()).then_some(())?;
        let exchange = match (opcode.name, opcode.modifiers.pop().unwrap_or("")) {
            ("bar", "") => Exchange::Synchronize,
            ("shfl", "up") => Exchange::ShuffleUp,
            ("shfl", "down") => Exchange::ShuffleDown,
            ("shfl", "bfly") => Exchange::ShuffleButterfly,
            ("shfl", "idx") => Exchange::ShuffleIndex,
            ("vote", "all") => Exchange::All,
            ("vote", "any") => Exchange::Any,
            ("vote", "uni") => Exchange::Uniform,
            ("vote", "ballot") => Exchange::Ballot,
            ("match", "any") => Exchange::MatchAny(ty),
            ("match", "all") => Exchange::MatchAll(ty),
            ("redux", "add") => Exchange::Sum,
            ("redux", "min") => Exchange::Minimum(ty),
            ("redux", "max") => Exchange::Maximum(ty),
            ("redux", "and") => Exchange::And,
            ("redux", "or") => Exchange::Or,
            ("redux", "xor") => Exchange::Xor,
            _ => return None,
        };
        let (members, rest) = operands.split_last()?;
        let (mut results, mut sources) = ([SINK; 2], [Source::ZERO; 3]);
        for (result, operand) in results.iter_mut().zip(rest.first().map_or(&[][..], Operand::items)) {
            *result = self.result(operand)?;
        }
        for (source, operand) in sources.iter_mut().zip(rest.iter().skip(1)) {
            *source = self.source(operand, ty)?;
        }
        let ([value, predicate], members) = (results, self.source(members, ty)?);
        Some(Operation::Collective(Collective { exchange, value, predicate, sources, members }))
    }

    fn arithmetic(&mut self, opcode: &mut Opcode<'a>, result: &Operand<'a>, inputs: &[Operand<'a>]) -> Option<()> {
        let ty = opcode.types.last().copied().or((opcode.name == "isspacep").then_some(Type::B64))?;
        let inputs = if opcode.name == "mov" { inputs.first()?.items() } else { inputs };
        let sources = self.sources(inputs, ty).filter(|sources| (1..=4).contains(&sources.len()))?;
        let computation = match opcode.name {
            "mov" if result.items().len() > 1 => {
                let width = ty.bits / result.items().len() as u32;
                for (index, part) in (0..).zip(result.items()) {
                    let part = self.result(part)?;
                    self.compute(part, &sources, unary(move |a| a >> (index * width)));
                }
                return Some(());
            }
            "mov" if sources.len() > 1 => {
                let width = ty.bits / sources.len() as u32;
                let place = move |part: u64, index| (part & !(u64::MAX << width)).unbounded_shl(index * width);
                quaternary(move |a, b, c, d| place(a, 0) | place(b, 1) | place(c, 2) | place(d, 3))
            }
            "mov" => unary(|a| a),
            "selp" => ternary(|a, b, c| if c & 1 != 0 { a } else { b }),
            "setp" | "set" => return self.comparison(opcode, result, &sources, ty),
            "cvt" => float::conversion(opcode, opcode.types[0], ty)?,
            "cvta" | "isspacep" => self.address_conversion(opcode)?,
            "addc" | "subc" | "madc" => return self.carry_chain(opcode, result, sources, ty),
            "add" | "sub" | "mad" if opcode.modifiers.contains(&"cc") => {
                return self.carry_chain(opcode, result, sources, ty);
            }
            "min" | "max" if sources.len() > 2 => return None,
            _ => match ty.format {
                Some(format) => float::computation(opcode, ty, format)?,
                None => integer::computation(opcode, opcode.types[0])?,
            },
        };
        let result = self.result(result)?;
        self.compute(result, &sources, computation);
        Some(())
    }

    fn address_conversion(&mut self, opcode: &mut Opcode<'a>) -> Option<Computation> {
        let is_global = opcode.modifiers.contains(&"global");
        let window = match self.space(opcode) {
            Space::Shared => SHARED_WINDOW,
            Space::Local => LOCAL_WINDOW,
            _ => 0,
        };
        let is_within = |address: u64, window: u64| address.wrapping_sub(window) < WINDOW_SIZE;
        let name = opcode.name;
        Some(match name {
            "isspacep" if is_global => {
                unary(move |a| (!is_within(a, SHARED_WINDOW) && !is_within(a, LOCAL_WINDOW)).into())
            }
            "isspacep" if window == 0 => return None,
            "isspacep" => unary(move |a| is_within(a, window).into()),
            _ if opcode.take("to") => unary(move |a| a.wrapping_sub(window)),
            _ => unary(move |a| a.wrapping_add(window)),
        })
    }

    fn comparison(
        &mut self,
        opcode: &mut Opcode<'a>,
        result: &Operand<'a>,
        sources: &[Source],
        ty: Type,
    ) -> Option<()> {
        let test = match ty.format {
            Some(format) => float::comparison(opcode, ty, format)?,
            None => integer::comparison(opcode, ty)?,
        };
        let connective = opcode.take_any(&["and", "or", "xor"]);
        if opcode.name == "setp" && connective.is_none() && result.items().len() == 1 {
            let result = self.result(result)?;
            self.compute(result, sources, test);
            return Some(());
        }
        let combine: fn(u64, u64) -> u64 = match connective {
            Some("and") => |test, other| test & other & 1,
            Some("or") => |test, other| (test | other) & 1,
            _ => |test, other| (test ^ other) & 1,
        };
        let other = self.temporary(sources.get(2..)?, unary(|a| a));
        let sources = [self.temporary(sources, test), other];
        let second = move |test: u64, other| combine(if ty.is_packed() { test >> 16 } else { !test }, other);
        let computations = if opcode.name == "setp" {
            vec![binary(combine), binary(second)]
        } else {
            let truth = opcode.types[0].format.map_or(u64::MAX, |format| format.encode(1.0, Rounding::Nearest));
            vec![binary(move |test, other| match ty.is_packed() {
                true => (combine(test, other) | second(test, other) << 16) * (truth & 0xffff),
                false => combine(test, other) * truth,
            })]
        };
        for (result, computation) in result.items().iter().zip(computations) {
            let result = self.result(result)?;
            self.compute(result, &sources, computation);
        }
        Some(())
    }

    fn carry_chain(
        &mut self,
        opcode: &mut Opcode<'a>,
        result: &Operand<'a>,
        mut sources: Vec<Source>,
        ty: Type,
    ) -> Option<()> {
        let name = opcode.name;
        if name.starts_with("mad") {
            opcode.name = "mul";
            sources = vec![self.temporary(sources.get(..2)?, integer::computation(opcode, ty)?), *sources.get(2)?];
        }
        if name.ends_with('c') {
            sources.push(Source::Register(CARRY));
        }
        let [sum, carry] = integer::carry_step(name, ty);
        let (sum, result) = (self.temporary(&sources, sum), self.result(result)?);
        if opcode.take("cc") {
            self.compute(CARRY, &sources, carry);
        }
        self.compute(result, &[sum], unary(|a| a));
        Some(())
    }
}

fn name<'a>(operand: &Operand<'a>) -> Option<&'a str> {
    if let Operand::Name(name, 0) = *operand { Some(name) } else { None }
}
