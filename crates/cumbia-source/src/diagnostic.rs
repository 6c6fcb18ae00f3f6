//! Errors and warnings as plain data, generic over how a place in the program is named.
//!
//! Analysis uses locations that survive edits, and maps them to spans when the diagnostic is printed.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// A place, and what is said about it. The text may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label<L = Span> {
    pub at: L,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic<L = Span> {
    pub severity: Severity,
    /// A stable name in kebab case, such as `host-call`.
    pub code: &'static str,
    pub message: String,
    pub primary: Label<L>,
    /// Secondary labels.
    pub labels: Vec<Label<L>>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// Edits that together would put it right.
    pub fixes: Vec<Fix<L>>,
}

/// Text to put in place of some tokens, or before one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fix<L = Span> {
    first: L,
    /// Absent for an insertion.
    last: Option<L>,
    pub text: String,
}

impl<L> Fix<L> {
    pub fn insert(before: L, text: impl Into<String>) -> Self {
        Fix { first: before, last: None, text: text.into() }
    }

    pub fn replace(first: L, last: L, text: impl Into<String>) -> Self {
        Fix { first, last: Some(last), text: text.into() }
    }
}

impl Fix {
    /// The bytes that the text replaces.
    pub fn range(&self) -> Span {
        self.last.map_or(Span { end: self.first.start, ..self.first }, |last| self.first.cover(last))
    }
}

impl<L> Diagnostic<L> {
    pub fn error(code: &'static str, message: impl Into<String>, at: L) -> Self {
        Diagnostic {
            severity: Severity::Error,
            code,
            message: message.into(),
            primary: Label { at, text: String::new() },
            labels: Vec::new(),
            notes: Vec::new(),
            help: None,
            fixes: Vec::new(),
        }
    }

    pub fn warning(code: &'static str, message: impl Into<String>, at: L) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(code, message, at) }
    }

    /// Sets the text of the main label.
    pub fn primary(mut self, text: impl Into<String>) -> Self {
        self.primary.text = text.into();
        self
    }

    /// Adds a secondary label.
    pub fn label(mut self, at: L, text: impl Into<String>) -> Self {
        self.labels.push(Label { at, text: text.into() });
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn map_locations<M>(self, mut f: impl FnMut(L) -> M) -> Diagnostic<M> {
        let fixes = self.fixes.into_iter();
        let fixes = fixes.map(|fix| Fix { first: f(fix.first), last: fix.last.map(&mut f), text: fix.text }).collect();
        let mut map = |label: Label<L>| Label { at: f(label.at), text: label.text };
        Diagnostic {
            severity: self.severity,
            code: self.code,
            message: self.message,
            primary: map(self.primary),
            labels: self.labels.into_iter().map(map).collect(),
            notes: self.notes,
            help: self.help,
            fixes,
        }
    }
}
