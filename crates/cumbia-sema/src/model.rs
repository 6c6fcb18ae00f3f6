//! What the checker knows about a program: types, entities, typed bodies and constants.
//!
//! All of it is named by small ids into the checker's arenas, read with `checker[id]`. An id means nothing to another
//! checker, and its number depends on the order of demands, so no output may be ordered by it.

mod body;
mod entities;
mod types;
mod value;

pub use body::*;
pub use entities::*;
pub use types::*;
pub use value::*;

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub(crate) u32);
    )*};
}

ids!(ClassId, EnumId, EnumeratorId, FieldId, FunctionId, TemplateId, VariableId);
ids!(Args, ConstantId, SignatureId, TermId);
