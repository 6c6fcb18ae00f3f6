//! Typed bodies to cumbia's IR: the Itanium C++ ABI, the calling conventions, builtins, and CUDA's host interface.
//!
//! [`lower`] handles one function or variable, and says which others it uses, so the caller's worklist decides what is
//! emitted. Objects that have no declaration of their own (vtables, type information, thunks) come along with each
//! declaration that needs them. Two definitions with one name are therefore equal, and either may be dropped.
//!
//! Lowering never fails: what it cannot translate becomes a diagnostic, and the definitions are then of no use.

mod abi;
mod allocation;
mod arithmetic;
mod assembly;
mod atomic;
mod builtin;
mod call;
mod cleanup;
mod complex;
mod constant;
mod context;
mod convert;
mod coroutine;
mod device;
mod exception;
mod function;
mod host_math;
mod initialize;
mod launch;
mod place;
mod rtti;
mod scalar;
mod statement;
mod structor;
mod variable;
mod vtable;

use cumbia_rules::LinkageInfo;
use cumbia_sema::Checker;
use cumbia_source::Diagnostic;

pub use crate::launch::{DeviceModule, RegisteredKernel, RegisteredVariable, VariableKind};
pub use crate::launch::{registered_variable, registration};
use crate::prelude::*;

/// The names that most modules need. Where the IR and the checker share a name, the checker's has no prefix.
mod prelude {
    pub(crate) use std::sync::Arc;

    pub(crate) use cumbia_ir::{self as ir, BinaryOp as Op, Block, CastOp, Operation, Predicate, Terminator, Value};
    pub(crate) use cumbia_rules::AttrFlags;
    pub(crate) use cumbia_sema::{
        BinaryOp, Builtin, ClassId, Decl, DeclName, Expr, ExprKind, FunctionFlags, FunctionId, Loc, Structor, Type,
        TypeKind, Value as Constant, VariableId,
    };
    pub(crate) use cumbia_source::Symbol;

    pub(crate) use crate::context::{Context, POINTER};
    pub(crate) use crate::function::Lowering;
    pub(crate) use crate::place::Place;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// `--use_fast_math`: `sinf`, `expf` and their kin are approximate on the device.
    pub fast_math: bool,
    /// `--default-stream per-thread`.
    pub per_thread_stream: bool,
    /// Gives device instructions their places.
    pub line_info: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lowered {
    pub definitions: Vec<ir::Definition>,
    /// What the definitions refer to, each with its first use.
    pub uses: Vec<(Decl, Loc)>,
    /// What the place numbers of instructions stand for.
    pub places: Vec<Loc>,
    /// For a variable, the function that must run at start-up; see [`unit_initializer`].
    pub initializer: Option<Symbol>,
    pub diagnostics: Vec<Diagnostic<Loc>>,
}

/// Defines `decl` for the checker's target. On the host a kernel is its stub, and a device variable its shadow.
pub fn lower(checker: &mut Checker, decl: Decl, linkage: LinkageInfo, options: &Options) -> Lowered {
    let Some(binding) = context::Binding::of(linkage) else { return Lowered::default() };
    let loc = checker.decl_loc(decl);
    let mut cx = Context::new(checker, *options, loc);
    let mut initializer = None;
    match decl {
        Decl::Function(function) => cx.define_function(function, binding),
        Decl::Variable(variable) => initializer = cx.define_variable(variable, binding),
    }
    Lowered { initializer, ..cx.finish() }
}

/// A stand-in for a function that is called on a side where it does not exist.
pub fn trap(checker: &mut Checker, function: FunctionId) -> ir::Definition {
    let loc = checker[function].loc;
    let mut cx = Context::new(checker, Options::default(), loc);
    let variant = cx.callable_variant(function, Structor::Complete);
    let header = ir::Header::new(cx.function_symbol(function, variant), ir::Linkage::Internal);
    let signature = cx.function_abi(function, variant).signature;
    let mut builder = ir::Builder::default();
    builder.intrinsic("llvm.trap", ir::Type::Void, &[]);
    ir::Definition::Function(ir::Function::new(header, signature, builder.finish()))
}

/// The function that runs the initializers of a unit's variables of one priority, in the order given.
pub fn unit_initializer(initializers: &[Symbol], priority: Option<u16>) -> ir::Definition {
    let mut function = launch::PlainFunction::default();
    for initializer in initializers {
        function.call(initializer.as_str(), ir::Type::Void, &[]);
    }
    let mut function =
        function.finish(&format!("__cumbia_initialize{}", priority.map(|p| p.to_string()).unwrap_or_default()));
    function.constructor = Some(priority.unwrap_or(ir::DEFAULT_PRIORITY));
    ir::Definition::Function(function)
}
