//! Macro definitions, and a table of them that is cheap to copy.
//!
//! `__COUNTER__`, `#pragma once` and `push_macro` keep their state in the same table, under names that start
//! with `#`. One record of reads and writes then covers all that a header can observe.

use std::sync::Arc;

use cumbia_source::{FileId, Span, Symbol, TokenFlags};

use crate::output::Located;

pub(crate) type Binding = Option<Arc<Macro>>;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Macro {
    Defined(Definition),
    Builtin(Builtin),
    /// The next value of `__COUNTER__`.
    Counter(u32),
    /// The files with one content that `#pragma once` has closed.
    Once(Vec<FileId>),
    /// What `push_macro` saved for one name.
    Saved(Vec<Binding>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    File,
    FileName,
    Line,
    Counter,
    IncludeLevel,
    Pragma,
    HasInclude,
    HasIncludeNext,
    HasIntrinsic,
    HasAttribute,
}

impl Builtin {
    pub(crate) const ALL: [(&str, Builtin); 12] = [
        ("__FILE__", Builtin::File),
        ("__FILE_NAME__", Builtin::FileName),
        ("__LINE__", Builtin::Line),
        ("__COUNTER__", Builtin::Counter),
        ("__INCLUDE_LEVEL__", Builtin::IncludeLevel),
        ("_Pragma", Builtin::Pragma),
        ("__has_include", Builtin::HasInclude),
        ("__has_include_next", Builtin::HasIncludeNext),
        ("__has_builtin", Builtin::HasIntrinsic),
        ("__has_attribute", Builtin::HasAttribute),
        ("__has_cpp_attribute", Builtin::HasAttribute),
        ("__has_c_attribute", Builtin::HasAttribute),
    ];
}

#[derive(Debug)]
pub(crate) struct Definition {
    /// `None` for an object-like macro.
    pub(crate) parameters: Option<Box<[Symbol]>>,
    /// Whether the last parameter takes the remaining arguments.
    pub(crate) is_variadic: bool,
    pub(crate) body: Box<[Located]>,
    pub(crate) has_paste: bool,
    pub(crate) is_system: bool,
    pub(crate) name_span: Span,
}

impl Definition {
    /// Whether one may redefine the other without a warning.
    pub(crate) fn is_equivalent(&self, other: &Definition) -> bool {
        self.parameters == other.parameters
            && self.is_variadic == other.is_variadic
            && self.body.iter().map(|located| located.token).eq(other.body.iter().map(|located| located.token))
    }

    pub(crate) fn parameter_index(&self, name: Symbol) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|&parameter| parameter == name)
    }
}

/// Equal definitions give a system header the same tokens and positions. The positions in a user's macro do
/// not count, since they never reach a system segment.
impl PartialEq for Definition {
    fn eq(&self, other: &Definition) -> bool {
        self.is_system == other.is_system && self.is_equivalent(other) && (!self.is_system || self.body == other.body)
    }
}

impl Eq for Definition {}

pub(crate) fn with_spacing(mut located: Located, model: TokenFlags) -> Located {
    located.token.flags.set(TokenFlags::LEADING_SPACE, model.contains(TokenFlags::LEADING_SPACE));
    located
}

const CHUNK: usize = 64;

/// Bindings by symbol index, in chunks that copies share until one of them writes.
#[derive(Clone, Default)]
pub(crate) struct MacroTable(Vec<Option<Arc<[Binding; CHUNK]>>>);

impl MacroTable {
    #[inline]
    pub(crate) fn get(&self, name: Symbol) -> Option<&Arc<Macro>> {
        self.0.get(name.index() / CHUNK)?.as_ref()?[name.index() % CHUNK].as_ref()
    }

    pub(crate) fn set(&mut self, name: Symbol, binding: Binding) {
        let index = name.index() / CHUNK;
        if self.0.len() <= index {
            self.0.resize(index + 1, None);
        }
        let chunk = self.0[index].get_or_insert_with(|| Arc::new([const { None }; CHUNK]));
        Arc::make_mut(chunk)[name.index() % CHUNK] = binding;
    }
}

#[derive(Default)]
pub(crate) struct SymbolSet(Vec<u64>);

impl SymbolSet {
    #[inline]
    pub(crate) fn contains(&self, name: Symbol) -> bool {
        self.0.get(name.index() / 64).is_some_and(|word| word >> (name.index() % 64) & 1 != 0)
    }

    #[inline]
    pub(crate) fn insert(&mut self, name: Symbol) {
        let index = name.index() / 64;
        if self.0.len() <= index {
            self.0.resize(index + 1, 0);
        }
        self.0[index] |= 1 << (name.index() % 64);
    }

    #[inline]
    pub(crate) fn remove(&mut self, name: Symbol) {
        if let Some(word) = self.0.get_mut(name.index() / 64) {
            *word &= !(1 << (name.index() % 64));
        }
    }
}
