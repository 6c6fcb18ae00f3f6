//! A PTX interpreter that checks every memory access.
//!
//! [`Module::load`] decodes PTX text once, and [`launch`] runs one of its kernels: a warp at a time, with blocks
//! spread over threads. This crate uses only `std`, because `cumbia-sim` compiles it with a bare `rustc`.

mod access;
mod collective;
mod decode;
mod fault;
mod float;
mod grid;
mod instruction;
mod integer;
mod library;
mod memory;
mod module;
mod number;
mod scope;
mod syntax;
mod warp;

pub use fault::{Fault, FaultKind};
pub use grid::{Launch, Outcome, launch};
pub use memory::{Allocation, Memory, MemoryKind};
pub use module::{Kernel, Module, Slot};
