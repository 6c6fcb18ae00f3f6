//! The host/device rules, as pure functions of a declaration's attributes.
//!
//! The checker ranks overloads with these functions and the database answers its queries with them, so the two
//! cannot disagree. Nothing here knows types, syntax or salsa.

mod attrs;
mod emission;
mod linkage;
mod target;

pub use attrs::{AttrFlags, Attrs, DeclAttrs, DeclKind, TemplateKind, Visibility};
pub use emission::{decl_must_be_emitted, exists_on, is_loadable_kernel};
pub use linkage::{Linkage, LinkageInfo, is_hidable_inline, linkage_visibility};
pub use target::{CallPreference, CudaTarget, RuleOptions, call_preference, cuda_target_of, function_target};
