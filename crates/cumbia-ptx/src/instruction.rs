//! Decoded functions, in the form that warps execute.
//!
//! Every register is 64 bits wide in each of 32 lanes. The bits above a value's type are arbitrary, so whoever reads
//! a register masks or extends it.

use std::collections::BTreeSet;

use crate::module::Slot;
use crate::number::Type;

pub(crate) type Lanes = [u64; 32];
pub(crate) type Register = usize;

/// The lanes in `mask`, lowest first.
pub(crate) fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < 32).then_some(lane)
    })
}

#[inline(always)]
pub(crate) fn mask_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | u32::from(test(lane)) << lane)
}

/// A pure operation on whole warps. It also runs on the garbage in inactive lanes, so it must never panic.
pub(crate) type Computation = Box<dyn Fn(&Lanes, &Lanes, &Lanes, &Lanes, &mut Lanes) + Send + Sync>;

pub(crate) fn quaternary(f: impl Fn(u64, u64, u64, u64) -> u64 + Copy + Send + Sync + 'static) -> Computation {
    Box::new(move |a, b, c, d, result| {
        for lane in 0..32 {
            result[lane] = f(a[lane], b[lane], c[lane], d[lane]);
        }
    })
}

pub(crate) fn ternary(f: impl Fn(u64, u64, u64) -> u64 + Copy + Send + Sync + 'static) -> Computation {
    quaternary(move |a, b, c, _| f(a, b, c))
}

pub(crate) fn binary(f: impl Fn(u64, u64) -> u64 + Copy + Send + Sync + 'static) -> Computation {
    quaternary(move |a, b, _, _| f(a, b))
}

pub(crate) fn unary(f: impl Fn(u64) -> u64 + Copy + Send + Sync + 'static) -> Computation {
    quaternary(move |a, _, _, _| f(a))
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Register(Register),
    /// An index into the function's constants.
    Constant(usize),
}

impl Source {
    pub(crate) const ZERO: Source = Source::Constant(0);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    Local,
    /// Local memory, counted from the start of the current call's frame.
    Frame,
}

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) space: Space,
    pub(crate) base: Source,
    pub(crate) offset: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
    DynamicSharedSize,
    Clock,
    ActiveMask,
    Frame,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exchange {
    Synchronize,
    ShuffleUp,
    ShuffleDown,
    ShuffleButterfly,
    ShuffleIndex,
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny(Type),
    MatchAll(Type),
    Sum,
    Minimum(Type),
    Maximum(Type),
    And,
    Or,
    Xor,
}

/// An operation for which the lanes in `members` meet.
pub(crate) struct Collective {
    pub(crate) exchange: Exchange,
    pub(crate) value: Register,
    pub(crate) predicate: Register,
    pub(crate) sources: [Source; 3],
    pub(crate) members: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BarrierMode {
    Wait,
    Arrive,
    Count,
    All,
    Any,
}

pub(crate) struct Barrier {
    pub(crate) mode: BarrierMode,
    pub(crate) id: Source,
    /// How many threads meet; 0 stands for the whole block.
    pub(crate) threads: Source,
    pub(crate) vote: Source,
    pub(crate) result: Register,
}

/// Gives the new content of memory from the old one and the two operands.
pub(crate) type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

/// A pure operation on any number of registers of a whole warp. The outputs start as zeros.
pub(crate) type Combination = Box<dyn Fn(&[&Lanes], &mut [Lanes]) + Send + Sync>;

pub(crate) enum Operation {
    Compute { result: Register, sources: [Source; 4], computation: Computation },
    Combine { results: Vec<Register>, sources: Vec<Source>, combination: Combination },
    Read { result: Register, special: Special },
    Load { results: Vec<Register>, address: Address, ty: Type, is_poll: bool },
    Store { values: Vec<Source>, address: Address, ty: Type },
    Atomic { result: Register, address: Address, ty: Type, operands: [Source; 2], update: Update },
    Fence,
    Branch(usize),
    Switch { index: Source, targets: Vec<usize> },
    Call { callee: Source, arguments: Vec<Slot>, results: Vec<Slot> },
    Return,
    Exit,
    Trap,
    Barrier(Barrier),
    Collective(Collective),
    Unsupported(String),
}

pub(crate) struct Instruction {
    pub(crate) operation: Operation,
    /// For a `Branch`: a predicate, and the value for which the branch is taken.
    pub(crate) guard: Option<(Register, bool)>,
    pub(crate) ptx_line: u32,
    /// The file number and line of the last `.loc`.
    pub(crate) source_line: Option<(u32, u32)>,
}

#[derive(Default)]
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) parameters: Vec<Slot>,
    pub(crate) results: Vec<Slot>,
    /// Empty if the function is only declared.
    pub(crate) code: Vec<Instruction>,
    pub(crate) constants: Vec<Lanes>,
    pub(crate) register_count: usize,
    pub(crate) frame_size: u64,
    pub(crate) frame_alignment: u64,
    pub(crate) functions_used: BTreeSet<usize>,
    pub(crate) addresses_taken: BTreeSet<usize>,
    pub(crate) shared_used: BTreeSet<usize>,
}
