//! The ways in which a kernel can stop, and how they are reported.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    IllegalAddress,
    MisalignedAddress,
    InvalidCall,
    StackOverflow,
    Deadlock,
    Trap,
    Assertion,
    Unsupported,
}

/// A fault, placed in the grid and in the program.
#[derive(Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub kernel: String,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    /// `file:line` if the PTX has line information, else the line of the PTX text.
    pub location: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fault { message, kernel, block: [bx, by, bz], thread: [tx, ty, tz], location, .. } = self;
        write!(f, "{message}\n  in kernel {kernel}, block ({bx},{by},{bz}), thread ({tx},{ty},{tz})\n  at {location}")
    }
}

/// A fault as an instruction sees it, before it is placed.
pub(crate) struct LaneFault {
    pub(crate) kind: FaultKind,
    pub(crate) lane: usize,
    pub(crate) message: String,
}

impl LaneFault {
    pub(crate) fn new(kind: FaultKind, lane: usize, message: impl Into<String>) -> LaneFault {
        LaneFault { kind, lane, message: message.into() }
    }
}
