//! The questions that the parser asks the checker, because C++ cannot be parsed without knowing what names mean.
//!
//! The checker drives the parser: it has one declaration or statement parsed, checks it, and asks for the next. So the
//! oracle knows every name declared before the construct at hand. Names that the construct itself declares (template
//! and function parameters, earlier declarators, enumerators, a loop's variable, the class or template being declared)
//! are tracked by the parser, which never asks about a name that mentions one of them: what follows a qualifier that
//! does is `Unknown`.

use cumbia_source::Symbol;

use crate::ast::{Expr, P, Segment, TokenRange};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Namespace,
    Type,
    /// A class or alias template, a template template parameter, or the name of a specialization inside itself.
    TypeTemplate,
    /// A variable template, or functions of which one is a template.
    ValueTemplate,
    Concept,
    Value,
    /// Dependent or undeclared. The parser goes by `typename`, `template` and what can follow.
    Unknown,
}

/// The `::a::b<int>::` before a name. It is empty for an unqualified one.
#[derive(Clone, Copy)]
pub struct Qualifier<'a> {
    pub is_global: bool,
    pub segments: &'a [Segment],
    pub tokens: TokenRange,
}

/// An answer may load declarations or instantiate a class, so the parser asks only when the grammar leaves a choice.
/// It need not ask where only a type can stand (a parameter, a base, a member's specifiers, after `typename`), before
/// `::`, or about a template argument that is a name alone.
pub trait Oracle {
    fn classify(&mut self, qualifier: Qualifier<'_>, name: Symbol) -> NameKind;

    /// What `name` is in `object.name <` or `object->name <`. Asked only if template arguments can follow.
    fn classify_member(&mut self, object: &P<Expr>, is_arrow: bool, name: Symbol) -> NameKind;

    /// Asked about the operands of a fold that has two, of which one holds the pack.
    fn is_pack(&mut self, name: Symbol) -> bool;

    /// What follows a qualified declarator or class head is looked up in the qualifier's scope, until `leave_scope`.
    /// Called even if the qualifier mentions the declaration's template parameters.
    fn enter_scope(&mut self, qualifier: Qualifier<'_>);

    fn leave_scope(&mut self);
}

/// Knows no name.
pub struct NoNames;

impl Oracle for NoNames {
    fn classify(&mut self, _: Qualifier<'_>, _: Symbol) -> NameKind {
        NameKind::Unknown
    }

    fn classify_member(&mut self, _: &P<Expr>, _: bool, _: Symbol) -> NameKind {
        NameKind::Unknown
    }

    fn is_pack(&mut self, _: Symbol) -> bool {
        false
    }

    fn enter_scope(&mut self, _: Qualifier<'_>) {}

    fn leave_scope(&mut self) {}
}
