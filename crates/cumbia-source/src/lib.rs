//! Files, symbols, tokens, spans and diagnostics as plain data.
//!
//! Every other crate builds on these types. None of them touches a disk.

mod diagnostic;
mod span;
mod symbol;
mod token;
mod warnings;

pub use diagnostic::{Diagnostic, Fix, Label, Severity};
pub use span::{FileId, LineColumn, LineIndex, Span};
pub use symbol::Symbol;
pub use token::{Dialect, Standard, Token, TokenFlags, TokenKind, sym};
pub use warnings::{Code, Warnings};
