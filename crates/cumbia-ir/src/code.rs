//! The instructions of a function.
//!
//! Instructions are kept in one list in the order in which they were made, so each comes after its operands. Each
//! names the block that it belongs to. Operations mean what their namesakes in LLVM do.

use std::sync::Arc;

use cumbia_source::Symbol;

use crate::{Address, Signature, Type};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    /// The reachable blocks in the order of layout, the entry first.
    pub blocks: Vec<(Block, Terminator)>,
    /// One more than the highest block number.
    pub block_count: u32,
}

/// The index of the instruction that computes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub u32);

impl Block {
    pub const ENTRY: Block = Block(0);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub block: Block,
    pub ty: Type,
    pub operation: Operation,
    /// Counts from 1 in a table of source positions that is kept beside the IR. 0 is no place.
    pub place: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// An integer, or the encoding of a floating-point number: the low word, then the high.
    Bits([u64; 2]),
    Zero,
    Undefined,
    Address(Address),
    Parameter(u32),
    Alloca {
        size: u64,
        align: u64,
    },
    DynamicAlloca {
        size: Value,
        align: u64,
    },
    Load {
        pointer: Value,
        access: Access,
    },
    Store {
        pointer: Value,
        value: Value,
        access: Access,
    },
    /// `pointer + index * stride`, within one object.
    Offset {
        pointer: Value,
        index: Value,
        stride: u64,
    },
    Copy {
        target: Value,
        source: Value,
        size: Value,
        align: [u32; 2],
        may_overlap: bool,
    },
    Fill {
        target: Value,
        byte: Value,
        size: Value,
        align: u32,
    },
    Binary(BinaryOp, Value, Value),
    FloatNegate(Value),
    Compare(Predicate, Value, Value),
    Cast(CastOp, Value),
    Select(Value, Value, Value),
    Phi(Box<[(Block, Value)]>),
    Extract(Value, u32),
    Insert {
        tuple: Value,
        element: Value,
        index: u32,
    },
    Call(Box<Call>),
    AtomicUpdate {
        op: AtomicOp,
        pointer: Value,
        value: Value,
        ordering: Ordering,
        scope: Scope,
    },
    /// Yields the old value and whether it was replaced.
    CompareExchange {
        pointer: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
        scope: Scope,
    },
    Fence(Ordering, Scope),
    /// Yields the exception and its selector. A clause is a type's descriptor, or null for any type.
    LandingPad {
        clauses: Box<[Value]>,
        is_cleanup: bool,
    },
}

impl Operation {
    /// Whether the value exists without any code being run.
    pub fn is_constant(&self) -> bool {
        matches!(self, Operation::Bits(_) | Operation::Zero | Operation::Undefined | Operation::Address(_))
    }

    pub fn visit_operands(&self, mut visit: impl FnMut(Value)) {
        let mut each = |values: &[Value]| values.iter().copied().for_each(&mut visit);
        match *self {
            Operation::Bits(_)
            | Operation::Zero
            | Operation::Undefined
            | Operation::Address(_)
            | Operation::Parameter(_)
            | Operation::Alloca { .. }
            | Operation::Fence(..) => {}
            Operation::DynamicAlloca { size: a, .. }
            | Operation::Load { pointer: a, .. }
            | Operation::FloatNegate(a)
            | Operation::Cast(_, a)
            | Operation::Extract(a, _) => each(&[a]),
            Operation::Store { pointer: a, value: b, .. }
            | Operation::Offset { pointer: a, index: b, .. }
            | Operation::Binary(_, a, b)
            | Operation::Compare(_, a, b)
            | Operation::Insert { tuple: a, element: b, .. }
            | Operation::AtomicUpdate { pointer: a, value: b, .. } => each(&[a, b]),
            Operation::Copy { target: a, source: b, size: c, .. }
            | Operation::Fill { target: a, byte: b, size: c, .. }
            | Operation::Select(a, b, c)
            | Operation::CompareExchange { pointer: a, expected: b, new: c, .. } => each(&[a, b, c]),
            Operation::Phi(ref incoming) => incoming.iter().for_each(|&(_, value)| each(&[value])),
            Operation::LandingPad { ref clauses, .. } => each(clauses),
            Operation::Call(ref call) => {
                if let Callee::Pointer(pointer) = call.callee {
                    each(&[pointer]);
                }
                each(&call.arguments);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: u32,
    pub is_volatile: bool,
    pub ordering: Option<Ordering>,
}

impl Access {
    pub fn aligned(align: u64) -> Access {
        Access { align: align as u32, is_volatile: false, ordering: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    /// Lists every argument, also those that a variadic callee has no parameter for.
    pub signature: Arc<Signature>,
    /// How many of the signature's parameters the callee declares.
    pub fixed_count: u32,
    pub arguments: Box<[Value]>,
    /// Where to go on a return and on an exception. Such a call ends its block.
    pub edges: Option<(Block, Block)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Pointer(Value),
    /// An LLVM intrinsic by its full name.
    Intrinsic(Symbol),
    /// Text and constraints are in LLVM's syntax.
    Assembly {
        text: Arc<str>,
        constraints: Arc<str>,
        has_side_effects: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Terminator {
    Jump(Block, Option<Unroll>),
    Branch(Value, Block, Block),
    /// The cases are integer constants.
    Switch {
        value: Value,
        cases: Box<[(Value, Block)]>,
        default: Block,
    },
    Return(Option<Value>),
    /// The block's last instruction is a call with these edges.
    Invoke(Block, Block),
    Resume(Value),
    Unreachable,
}

impl Terminator {
    pub fn visit_successors(&self, mut visit: impl FnMut(Block)) {
        match *self {
            Terminator::Jump(target, _) => visit(target),
            Terminator::Branch(_, a, b) | Terminator::Invoke(a, b) => [a, b].into_iter().for_each(visit),
            Terminator::Switch { ref cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([default]).for_each(visit);
            }
            Terminator::Return(_) | Terminator::Resume(_) | Terminator::Unreachable => {}
        }
    }

    pub fn visit_operands(&self, mut visit: impl FnMut(Value)) {
        match *self {
            Terminator::Branch(value, ..) | Terminator::Return(Some(value)) | Terminator::Resume(value) => visit(value),
            Terminator::Switch { value, ref cases, .. } => {
                cases.iter().map(|case| case.0).chain([value]).for_each(visit)
            }
            Terminator::Jump(..) | Terminator::Return(None) | Terminator::Invoke(..) | Terminator::Unreachable => {}
        }
    }
}

/// A request on the jump that closes a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unroll {
    Enable,
    Disable,
    Count(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Signed overflow is undefined for the `Signed` forms.
    SignedAdd,
    SignedSub,
    SignedMul,
    SignedDiv,
    /// The remainder is known to be zero.
    ExactDiv,
    SignedRem,
    UnsignedDiv,
    UnsignedRem,
    ShiftLeft,
    SignedShiftRight,
    UnsignedShiftRight,
    And,
    Or,
    Xor,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
}

/// Of the floating-point predicates, only `FloatNotEqual` and `FloatUnordered` hold for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Equal,
    NotEqual,
    SignedLess,
    SignedLessEqual,
    SignedGreater,
    SignedGreaterEqual,
    UnsignedLess,
    UnsignedLessEqual,
    UnsignedGreater,
    UnsignedGreaterEqual,
    FloatEqual,
    FloatNotEqual,
    FloatLess,
    FloatLessEqual,
    FloatGreater,
    FloatGreaterEqual,
    FloatLessOrGreater,
    FloatUnordered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastOp {
    Truncate,
    ZeroExtend,
    SignExtend,
    FloatTruncate,
    FloatExtend,
    FloatToSigned,
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
    PointerToInt,
    IntToPointer,
    Reinterpret,
    AddressSpace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SignedMax,
    SignedMin,
    UnsignedMax,
    UnsignedMin,
    FloatAdd,
    WrappingIncrement,
    WrappingDecrement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// The threads for which an operation is atomic or ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Block,
    Device,
    System,
}
