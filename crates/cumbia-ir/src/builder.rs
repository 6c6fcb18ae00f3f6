//! Appends instructions to a function.
//!
//! The builder is always in some block: after a terminator it opens one that nothing reaches. Branches on constants
//! become jumps, and [`Builder::finish`] drops what cannot be reached, so dead code mentions no symbol.

use std::sync::Arc;

use cumbia_source::Symbol;

use crate::*;

const ENTRY: Block = Block::ENTRY;
const NOWHERE: Block = Block(u32::MAX);

pub struct Builder {
    instructions: Vec<Instruction>,
    terminators: Vec<Option<Terminator>>,
    layout: Vec<Block>,
    current: Block,
    /// That of the instructions to come.
    pub place: u32,
}

impl Default for Builder {
    fn default() -> Builder {
        Builder { instructions: Vec::new(), terminators: vec![None], layout: vec![ENTRY], current: ENTRY, place: 0 }
    }
}

impl Builder {
    pub fn finish(mut self) -> Code {
        let mut is_reachable = vec![false; self.terminators.len()];
        let mut pending = vec![ENTRY];
        let mut blocks = Vec::new();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_reachable[block.0 as usize], true)
                && let Some(terminator) = &self.terminators[block.0 as usize]
            {
                terminator.visit_successors(|successor| pending.push(successor));
            }
        }
        let reaches = |block: Block| is_reachable.get(block.0 as usize) == Some(&true);

        let mut is_used = vec![false; self.instructions.len()];
        for (index, instruction) in self.instructions.iter_mut().enumerate() {
            if !reaches(instruction.block) {
                continue;
            }
            if let Operation::Phi(incoming) = &mut instruction.operation {
                let is_edge = |&&(from, _): &&(Block, Value)| {
                    let mut found = false;
                    if let Some(terminator) = &self.terminators[from.0 as usize] {
                        terminator.visit_successors(|successor| found |= successor == instruction.block);
                    }
                    found && reaches(from)
                };
                *incoming = incoming.iter().filter(is_edge).copied().collect();
            }
            is_used[index] = true;
            instruction.operation.visit_operands(|operand| is_used[operand.0 as usize] = true);
        }

        let mut is_placed = vec![false; self.terminators.len()];
        let never_entered = (0..self.terminators.len() as u32).map(Block);
        for block in self.layout.iter().copied().chain(never_entered) {
            if reaches(block) && !std::mem::replace(&mut is_placed[block.0 as usize], true) {
                let terminator = self.terminators[block.0 as usize].take().unwrap_or(Terminator::Unreachable);
                terminator.visit_operands(|operand| is_used[operand.0 as usize] = true);
                blocks.push((block, terminator));
            }
        }

        for (instruction, is_used) in self.instructions.iter_mut().zip(is_used) {
            if !is_used {
                *instruction =
                    Instruction { block: NOWHERE, ty: Type::Void, operation: Operation::Undefined, place: 0 };
            } else if !instruction.operation.is_constant() && !reaches(instruction.block) {
                instruction.operation = Operation::Undefined;
            }
        }
        Code { instructions: self.instructions, blocks, block_count: self.terminators.len() as u32 }
    }

    pub fn new_block(&mut self) -> Block {
        self.terminators.push(None);
        Block(self.terminators.len() as u32 - 1)
    }

    pub fn current_block(&self) -> Block {
        self.current
    }

    /// Continues in `block`. If it has been ended already, instructions go before its terminator.
    pub fn switch_to(&mut self, block: Block) {
        self.layout.push(block);
        self.current = block;
    }

    /// Runs `build` in `block`, then comes back.
    pub fn visit<T>(&mut self, block: Block, build: impl FnOnce(&mut Builder) -> T) -> T {
        let current = std::mem::replace(&mut self.current, block);
        let result = build(self);
        self.current = current;
        result
    }

    /// Falls through into `block`.
    pub fn enter(&mut self, block: Block) {
        self.jump(block);
        self.switch_to(block);
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.terminators[self.current.0 as usize] = Some(terminator);
        self.current = self.new_block();
    }

    pub fn jump(&mut self, target: Block) {
        self.terminate(Terminator::Jump(target, None));
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        match self.as_int(condition) {
            Some(0) => self.jump(if_false),
            Some(_) => self.jump(if_true),
            None => self.terminate(Terminator::Branch(condition, if_true, if_false)),
        }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.instructions[value.0 as usize].ty.clone()
    }

    pub fn operation(&self, value: Value) -> &Operation {
        &self.instructions[value.0 as usize].operation
    }

    /// The value of an integer constant, zero-extended.
    pub fn as_int(&self, value: Value) -> Option<u128> {
        match self.instructions[value.0 as usize] {
            Instruction { ty: Type::Int(_), operation: Operation::Bits([low, high]), .. } => {
                Some(u128::from(high) << 64 | u128::from(low))
            }
            _ => None,
        }
    }

    /// The value of an integer constant, sign-extended.
    pub fn as_signed(&self, value: Value) -> Option<i128> {
        let constant = self.as_int(value)?;
        let unused = 128 - self.type_of(value).bits();
        Some((constant << unused) as i128 >> unused)
    }

    pub fn push(&mut self, ty: Type, operation: Operation) -> Value {
        let block = match operation {
            _ if operation.is_constant() => NOWHERE,
            Operation::Parameter(_) | Operation::Alloca { .. } => ENTRY,
            _ => self.current,
        };
        self.instructions.push(Instruction { block, ty, operation, place: self.place });
        Value(self.instructions.len() as u32 - 1)
    }

    /// An integer, or a floating-point number with this encoding. Bits that do not fit are dropped.
    pub fn bits(&mut self, ty: Type, bits: u128) -> Value {
        let bits = bits & (u128::MAX >> (128 - ty.bits().clamp(1, 128)));
        self.push(ty, Operation::Bits([bits as u64, (bits >> 64) as u64]))
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.bits(ty, i128::from(value) as u128)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Type::BOOL, value.into())
    }

    pub fn i32(&mut self, value: i32) -> Value {
        self.int(Type::I32, value.into())
    }

    pub fn i64(&mut self, value: i64) -> Value {
        self.int(Type::I64, value)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        if matches!(ty, Type::Int(_)) { self.int(ty, 0) } else { self.push(ty, Operation::Zero) }
    }

    pub fn null(&mut self) -> Value {
        self.zero(Type::PTR)
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.push(ty, Operation::Undefined)
    }

    pub fn address(&mut self, address: Address) -> Value {
        self.push(Type::PTR, Operation::Address(address))
    }

    pub fn alloca(&mut self, size: u64, align: u64) -> Value {
        self.push(Type::PTR, Operation::Alloca { size, align })
    }

    /// Loads from a naturally aligned address.
    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        let access = Access::aligned(ty.size());
        self.push(ty, Operation::Load { pointer, access })
    }

    /// Stores to a naturally aligned address.
    pub fn store(&mut self, pointer: Value, value: Value) {
        let access = Access::aligned(self.type_of(value).size());
        self.push(Type::Void, Operation::Store { pointer, value, access });
    }

    pub fn index(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        if self.as_int(index) == Some(0) {
            return pointer;
        }
        self.push(self.type_of(pointer), Operation::Offset { pointer, index, stride })
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let index = self.i64(bytes);
        self.index(pointer, index, 1)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let ty = self.type_of(left);
        if let (Some(a), Some(b)) = (self.as_int(left), self.as_int(right)) {
            match op {
                BinaryOp::Add | BinaryOp::SignedAdd => return self.bits(ty, a.wrapping_add(b)),
                BinaryOp::Sub | BinaryOp::SignedSub => return self.bits(ty, a.wrapping_sub(b)),
                BinaryOp::Mul | BinaryOp::SignedMul => return self.bits(ty, a.wrapping_mul(b)),
                BinaryOp::And => return self.bits(ty, a & b),
                BinaryOp::Or => return self.bits(ty, a | b),
                BinaryOp::Xor => return self.bits(ty, a ^ b),
                _ => {}
            }
        }
        self.push(ty, Operation::Binary(op, left, right))
    }

    /// `left op right`, with `right` in the type of `left`.
    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: i64) -> Value {
        let right = self.int(self.type_of(left), right);
        self.binary(op, left, right)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_with(BinaryOp::Xor, value, -1)
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        if let (Some(a), Some(b)) = (self.as_signed(left), self.as_signed(right)) {
            let (x, y) = (a as u128, b as u128);
            match predicate {
                Predicate::Equal => return self.bool(a == b),
                Predicate::NotEqual => return self.bool(a != b),
                Predicate::SignedLess => return self.bool(a < b),
                Predicate::SignedLessEqual => return self.bool(a <= b),
                Predicate::SignedGreater => return self.bool(a > b),
                Predicate::SignedGreaterEqual => return self.bool(a >= b),
                Predicate::UnsignedLess => return self.bool(x < y),
                Predicate::UnsignedLessEqual => return self.bool(x <= y),
                Predicate::UnsignedGreater => return self.bool(x > y),
                Predicate::UnsignedGreaterEqual => return self.bool(x >= y),
                _ => {}
            }
        }
        self.push(Type::BOOL, Operation::Compare(predicate, left, right))
    }

    pub fn is_nonzero(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        if ty == Type::BOOL {
            return value;
        }
        let predicate = if ty.is_float() { Predicate::FloatNotEqual } else { Predicate::NotEqual };
        let zero = self.zero(ty);
        self.compare(predicate, value, zero)
    }

    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        match (op, self.as_int(value), self.as_signed(value)) {
            (CastOp::Truncate | CastOp::ZeroExtend, Some(constant), _) => self.bits(ty, constant),
            (CastOp::SignExtend, _, Some(constant)) => self.bits(ty, constant as u128),
            _ => self.push(ty, Operation::Cast(op, value)),
        }
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        let op = match (ty.bits() < self.type_of(value).bits(), is_signed) {
            (true, _) => CastOp::Truncate,
            (false, true) => CastOp::SignExtend,
            (false, false) => CastOp::ZeroExtend,
        };
        self.cast(op, value, ty)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.push(self.type_of(if_true), Operation::Select(condition, if_true, if_false))
    }

    /// Must come first in its block, with at least one incoming value.
    pub fn phi(&mut self, incoming: &[(Block, Value)]) -> Value {
        self.push(self.type_of(incoming[0].1), Operation::Phi(incoming.into()))
    }

    pub fn extract(&mut self, tuple: Value, index: u32) -> Value {
        let Type::Tuple(elements) = self.type_of(tuple) else { panic!("only tuples have elements") };
        self.push(elements[index as usize].clone(), Operation::Extract(tuple, index))
    }

    pub fn tuple(&mut self, elements: &[Value]) -> Value {
        let ty = Type::tuple(elements.iter().map(|&element| self.type_of(element)));
        let mut tuple = self.undefined(ty.clone());
        for (index, &element) in (0..).zip(elements) {
            tuple = self.push(ty.clone(), Operation::Insert { tuple, element, index });
        }
        tuple
    }

    /// Calls `callee`, going to `landing_pad` if it throws. Parameters from `fixed_count` on are variadic.
    pub fn call(
        &mut self,
        callee: Callee,
        signature: Arc<Signature>,
        fixed_count: usize,
        arguments: &[Value],
        landing_pad: Option<Block>,
    ) -> Value {
        let edges = landing_pad.map(|pad| (self.new_block(), pad));
        let (ty, may_return) = (signature.result.ty.clone(), signature.may_return);
        let call = Call { callee, signature, fixed_count: fixed_count as u32, arguments: arguments.into(), edges };
        let result = self.push(ty, Operation::Call(Box::new(call)));
        if let Some((next, pad)) = edges {
            self.terminate(Terminator::Invoke(next, pad));
            self.switch_to(next);
        }
        if !may_return {
            self.terminate(Terminator::Unreachable);
        }
        result
    }

    /// The signature of a function that takes `arguments` as they are, and does not throw.
    pub fn signature_for(&self, result: Type, arguments: &[Value]) -> Signature {
        Signature::new(result, arguments.iter().map(|&argument| self.type_of(argument)))
    }

    pub fn intrinsic(&mut self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let signature = Arc::new(self.signature_for(result, arguments));
        self.call(Callee::Intrinsic(Symbol::intern(name)), signature, arguments.len(), arguments, None)
    }

    pub fn assembly(
        &mut self,
        text: &str,
        constraints: &str,
        has_side_effects: bool,
        result: Type,
        arguments: &[Value],
    ) -> Value {
        let signature = Arc::new(self.signature_for(result, arguments));
        let callee = Callee::Assembly { text: text.into(), constraints: constraints.into(), has_side_effects };
        self.call(callee, signature, arguments.len(), arguments, None)
    }
}
