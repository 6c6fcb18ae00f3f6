//! Moves a function's state from the stack to a frame, so that it can return and later go on from where it was.

use std::ops::Range;

use crate::*;

/// The frame is the function's first parameter, and is all zeros when the function first runs.
pub struct Frame {
    /// The bytes that are taken so far.
    pub size: u64,
    pub align: u64,
    /// An alloca whose place is fixed, and that offset.
    pub pinned: Option<(Value, u64)>,
    /// The instructions that stay as they are: what they make is needed only within one run, and perhaps after the
    /// frame has been freed.
    pub transient: Vec<Range<u32>>,
}

impl Frame {
    fn reserve(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.size.next_multiple_of(align);
        (self.size, self.align) = (offset + size, self.align.max(align));
        offset
    }

    /// Makes every alloca a part of the frame, and passes each value that another block uses through the frame too.
    pub fn adopt(&mut self, code: &mut Code) {
        let old = std::mem::take(&mut code.instructions);
        let is_transient = |value: Value| self.transient.iter().any(|range| range.contains(&value.0));
        let stays: Vec<_> = (0..old.len() as u32).map(|index| is_transient(Value(index))).collect();
        let mut slots = vec![None; old.len()];
        let mut note_use = |value: Value, block: Block| {
            let (index, made) = (value.0 as usize, &old[value.0 as usize]);
            let is_everywhere = made.operation.is_constant() || matches!(made.operation, Operation::Alloca { .. });
            if made.block != block && !is_everywhere && !stays[index] && slots[index].is_none() {
                slots[index] = Some(self.reserve(made.ty.size(), 16));
            }
        };
        for instruction in &old {
            match &instruction.operation {
                Operation::Phi(incoming) => incoming.iter().for_each(|&(from, value)| note_use(value, from)),
                operation => operation.visit_operands(|value| note_use(value, instruction.block)),
            }
        }
        code.blocks.iter().for_each(|(block, terminator)| terminator.visit_operands(|value| note_use(value, *block)));

        let mut rewriter = Rewriter { old: &old, slots, new: Vec::new(), renamed: Vec::new() };
        for (index, mut instruction) in old.iter().cloned().enumerate() {
            let block = instruction.block;
            let value = match instruction.operation {
                Operation::Alloca { size, align } if !stays[index] => {
                    let pinned = self.pinned.filter(|pinned| pinned.0.0 as usize == index).map(|pinned| pinned.1);
                    rewriter.address(Block::ENTRY, pinned.unwrap_or_else(|| self.reserve(size, align)))
                }
                // The entry clears the flags of cleanups, which must keep their values from one run to the next.
                Operation::Store { pointer, .. } if block == Block::ENTRY && !stays[pointer.0 as usize] => Value(0),
                _ => {
                    for (operand, from) in operands(&mut instruction.operation) {
                        *operand = rewriter.operand(*operand, from.unwrap_or(block));
                    }
                    rewriter.keep(index, instruction)
                }
            };
            rewriter.renamed.push(value);
        }
        for (block, terminator) in &mut code.blocks {
            let operands = match terminator {
                Terminator::Branch(value, ..) | Terminator::Return(Some(value)) | Terminator::Resume(value) => {
                    vec![value]
                }
                Terminator::Switch { value, cases, .. } => {
                    cases.iter_mut().map(|case| &mut case.0).chain([value]).collect()
                }
                _ => Vec::new(),
            };
            operands.into_iter().for_each(|operand| *operand = rewriter.operand(*operand, *block));
        }
        code.instructions = rewriter.new;
    }
}

struct Rewriter<'a> {
    old: &'a [Instruction],
    /// For each old value that goes through the frame, its offset.
    slots: Vec<Option<u64>>,
    new: Vec<Instruction>,
    renamed: Vec<Value>,
}

impl Rewriter<'_> {
    fn push(&mut self, block: Block, ty: Type, operation: Operation) -> Value {
        self.new.push(Instruction { block, ty, operation, place: 0 });
        Value(self.new.len() as u32 - 1)
    }

    fn address(&mut self, block: Block, offset: u64) -> Value {
        let index = self.push(block, Type::I64, Operation::Bits([offset, 0]));
        self.push(block, Type::PTR, Operation::Offset { pointer: Value(0), index, stride: 1 })
    }

    fn operand(&mut self, value: Value, block: Block) -> Value {
        let (index, made) = (value.0 as usize, &self.old[value.0 as usize]);
        let Some(offset) = self.slots[index].filter(|_| made.block != block) else { return self.renamed[index] };
        let pointer = self.address(block, offset);
        self.push(block, made.ty.clone(), Operation::Load { pointer, access: Access::aligned(16) })
    }

    fn keep(&mut self, index: usize, instruction: Instruction) -> Value {
        // A call that can throw ends its block, and has its result in the next.
        let block = match &instruction.operation {
            Operation::Call(call) => call.edges.map_or(instruction.block, |edges| edges.0),
            _ => instruction.block,
        };
        let value = Value(self.new.len() as u32);
        self.new.push(instruction);
        if let Some(offset) = self.slots[index] {
            let pointer = self.address(block, offset);
            self.push(block, Type::Void, Operation::Store { pointer, value, access: Access::aligned(16) });
        }
        value
    }
}

/// Each with the block that it is read in, if that is not the instruction's own.
fn operands(operation: &mut Operation) -> Vec<(&mut Value, Option<Block>)> {
    use Operation::*;
    let values = match operation {
        Phi(incoming) => return incoming.iter_mut().map(|(from, value)| (value, Some(*from))).collect(),
        Bits(_) | Zero | Undefined | Address(_) | Parameter(_) | Alloca { .. } | Fence(..) => Vec::new(),
        DynamicAlloca { size: a, .. } | Load { pointer: a, .. } | FloatNegate(a) | Cast(_, a) | Extract(a, _) => {
            vec![a]
        }
        Store { pointer: a, value: b, .. }
        | Offset { pointer: a, index: b, .. }
        | Binary(_, a, b)
        | Compare(_, a, b)
        | Insert { tuple: a, element: b, .. }
        | AtomicUpdate { pointer: a, value: b, .. } => vec![a, b],
        Copy { target: a, source: b, size: c, .. }
        | Fill { target: a, byte: b, size: c, .. }
        | Select(a, b, c)
        | CompareExchange { pointer: a, expected: b, new: c, .. } => vec![a, b, c],
        LandingPad { clauses, .. } => clauses.iter_mut().collect(),
        Call(call) => {
            let callee = if let Callee::Pointer(pointer) = &mut call.callee { Some(pointer) } else { None };
            call.arguments.iter_mut().chain(callee).collect()
        }
    };
    values.into_iter().map(|value| (value, None)).collect()
}
