//! cumbia's IR to x86-64 objects, PTX and AMDGPU objects, through LLVM.
//!
//! [`compile`] is a pure function from a set of definitions to bytes. Each call has an LLVM context of its own, so
//! calls may run on any number of threads. This is the only crate that links LLVM.

mod copies;
mod function;
mod libdevice;
mod lines;
mod machine;
mod module;

use std::fmt;
use std::mem::ManuallyDrop;

use cumbia_ir::Definition;
use cumbia_target::{OptLevel, Target};
use inkwell::context::Context;

pub use crate::libdevice::is_math_function;
use crate::machine::Machine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub target: Target,
    pub opt_level: OptLevel,
    pub output: Output,
    pub math: DeviceMath,
    /// The output will be joined with others. On the host, nothing is dropped for being unused, and internal symbols
    /// become hidden globals, which whoever merges the chunks makes local again. On a GPU, internal names get a suffix
    /// that is derived from the first definition's name.
    pub is_chunk: bool,
}

impl Options {
    pub fn new(target: Target, opt_level: OptLevel) -> Options {
        Options { target, opt_level, output: Output::Code, math: DeviceMath::PRECISE, is_chunk: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// A position-independent ELF object for the host or an AMD GPU, PTX text for an NVIDIA one.
    Code,
    /// The text of the optimised module.
    LlvmIr,
}

/// nvcc's `-ftz`, `-prec-div`, `-prec-sqrt` and `-fmad`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceMath {
    pub flush_denormals: bool,
    pub precise_division: bool,
    pub precise_square_root: bool,
    pub contract: bool,
}

impl DeviceMath {
    pub const PRECISE: DeviceMath =
        DeviceMath { flush_denormals: false, precise_division: true, precise_square_root: true, contract: true };
    pub const FAST: DeviceMath =
        DeviceMath { flush_denormals: true, precise_division: false, precise_square_root: false, contract: true };
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Error {
    pub message: String,
}

impl Error {
    fn new(message: impl fmt::Display) -> Error {
        Error { message: message.to_string().trim_end().to_owned() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Compiles `definitions` as one module. Of several with the same name, the first counts.
///
/// `borrowed` are there to be inlined or folded into a host chunk. One that [is discardable](Definition::is_discardable)
/// gets a weak copy if it is still needed after that; another chunk must define each of the others.
///
/// `libdevice` is the bitcode of the GPU's math library, which is read only if device code [calls into it](is_math_function).
///
/// In PTX, the place of an instruction becomes a `.loc` whose line is that number, in a file that is named after the
/// index of its definition.
pub fn compile(
    definitions: &[&Definition],
    borrowed: &[&Definition],
    options: &Options,
    libdevice: &[u8],
) -> Result<Vec<u8>, Error> {
    let machine = Machine::take(options)?;
    let context = Context::create();
    let result = machine::collecting_errors(&context, || {
        // The context destroys the module, unless a fatal error makes that unsafe.
        let module = ManuallyDrop::new(module::translate(&context, definitions, borrowed, options));
        // Lowering is checked by the tests; verifying would cost a release build a tenth of its time.
        if cfg!(debug_assertions) {
            module.verify().map_err(|message| Error::new(format_args!("invalid IR: {}", message.to_string())))?;
        }
        if let Some(arch) = options.target.gpu() {
            libdevice::link(&context, &module, libdevice, arch, options.math)?;
        }
        machine.optimize(&module, options);
        if options.target.is_device() && !options.target.is_amd() {
            copies::widen(&module);
        }
        if let Some(first) = definitions.first().filter(|_| options.is_chunk && options.target.is_device()) {
            module::add_suffix_to_internal_names(&module, first.name());
        }
        match options.output {
            Output::LlvmIr => Ok(module.print_to_string().to_bytes().to_vec()),
            Output::Code => machine.emit(&module),
        }
    });
    match result {
        Ok(result) => {
            machine.put_back();
            result
        }
        Err(fatal) => {
            // LLVM was left in mid-pass, so nothing that it owns can be destroyed safely.
            std::mem::forget((machine, context));
            Err(fatal)
        }
    }
}
