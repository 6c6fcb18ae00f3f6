//! The GNU preprocessor, as nvcc runs it for one view of a translation unit.
//!
//! The result is a list of shared segments. Each system header that user code includes is one segment, which
//! is reused for as long as the macros and files that it read stay the same. The user's text lies between them.
//! The cache changes only how long a run takes, never its result.

mod cache;
mod condition;
mod directive;
mod engine;
mod escape;
mod expand;
mod features;
mod files;
mod include;
mod lexer;
mod macros;
mod options;
mod output;
mod pragma;
mod print;
mod source_file;

pub use cache::Cache;
pub use engine::preprocess;
pub use escape::{Encoding, QuotedLiteral};
pub use files::{DiskFiles, Files, MemoryFiles};
pub use lexer::comments;
pub use options::{CudaArch, CudaOptions, GccVersion, MacroOption, Options};
pub use output::{Position, Pragma, Preprocessed, Segment, WarningAction, WarningPragma};
