//! The database and the front-end queries: from files and options to IR and diagnostics.
//!
//! A *view* is one translation unit seen from the host or from one GPU. Its queries form a chain:
//!
//! ```text
//! preprocess -> outline -> skeleton -> declarations      an edit inside a function body stops before `declarations`
//!                       -> body_tokens -> check_body -> function_ir -> emitted -> launched_kernels
//! ```
//!
//! Queries read no disk, clock or environment. A file becomes an input when it is first asked for, and changes only
//! through [`Database::refresh`] or [`Database::set_file`]. [`Database::analyze`] runs the views side by side, and
//! gives the same [`Program`] whatever was analyzed before.

mod checker;
mod database;
mod decl;
mod diagnostics;
mod driver;
mod emission;
mod explain;
mod interface;
mod launch;
mod options;
mod sides;
mod source;
mod tools;

pub use cumbia_sema::Usage;

pub use crate::checker::Answer;
pub use crate::database::{Database, Db, Disk, Execution};
pub use crate::decl::{Decl, cuda_target_of, decl_attrs, decl_must_be_emitted, linkage_visibility, unit_decls};
pub use crate::driver::{DeviceCode, Program};
pub use crate::options::{Cuda, Options};
pub use crate::source::{Unit, View};
pub use crate::tools::{Call, calls, declaration_starts, emitted_decls, syntax_tree};
