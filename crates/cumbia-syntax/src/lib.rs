//! The outline, which splits a view into items without knowing any name, and the parser.
//!
//! Neither knows of a database, and a tree holds no semantic fact.

pub mod ast;
mod operators;
mod oracle;
mod outline;
pub mod parse;
mod scan;
mod skeleton;
mod tree;

pub use oracle::{NameKind, NoNames, Oracle, Qualifier};
pub use outline::{IndexName, ItemKind};
pub use skeleton::{Item, ItemId, Namespace, NamespaceId, Outlined, Positions, Skeleton, outline};
pub use tree::{Cuda, SyntaxKind, SyntaxNode, SyntaxToken, SyntaxTree};
