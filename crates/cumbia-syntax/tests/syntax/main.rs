//! Source text in; trees, errors and outlines out.

mod errors;
mod headers;
mod outlines;
mod trees;
mod values;

use std::sync::Arc;

use cumbia_preprocess::{Cache, MemoryFiles, Options, Preprocessed, preprocess};
use cumbia_source::{Dialect, FileId, Standard, Symbol, Token};
use cumbia_syntax::ast::{Expr, P, SourceId, TokenRange};
use cumbia_syntax::parse::{self, Input};
use cumbia_syntax::{NameKind, Oracle, Qualifier, SyntaxTree};

fn view(fixture: &str) -> Preprocessed {
    let dialect = Dialect { standard: Standard::Cxx20, ..Dialect::default() };
    let options = Options { dialect, system_dirs: vec!["/sys".into()], ..Options::default() };
    let view = preprocess(FileId::new("/main.cu"), &options, &MemoryFiles::from_fixture(fixture), &Cache::default());
    assert_eq!(view.diagnostics().next(), None);
    view
}

fn tokens(text: &str) -> Arc<[Token]> {
    view(text).segments.iter().flat_map(|segment| segment.tokens.iter().copied()).collect()
}

fn tree(text: &str) -> SyntaxTree {
    parse::tree(&view(text), FileId::new("/main.cu"), text.as_bytes(), Standard::Cxx20, &mut Conventions::default())
}

fn input(tokens: &[Token]) -> Input<'_> {
    let range = TokenRange { source: SourceId(0), start: 0, end: tokens.len() as u32 };
    Input { tokens, range, standard: Standard::Cxx20 }
}

fn spell(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Knows a name by its spelling, and notes each question.
#[derive(Default)]
struct Conventions {
    asked: Vec<Symbol>,
}

impl Oracle for Conventions {
    fn classify(&mut self, _: Qualifier<'_>, name: Symbol) -> NameKind {
        self.asked.push(name);
        match name.as_str() {
            "Vec" => NameKind::TypeTemplate,
            "get" => NameKind::ValueTemplate,
            "Small" => NameKind::Concept,
            "unknown" => NameKind::Unknown,
            name if name.starts_with(char::is_uppercase) => NameKind::Type,
            _ => NameKind::Value,
        }
    }

    fn classify_member(&mut self, _: &P<Expr>, _: bool, name: Symbol) -> NameKind {
        self.classify(Qualifier { is_global: false, segments: &[], tokens: TokenRange::default() }, name)
    }

    fn is_pack(&mut self, name: Symbol) -> bool {
        name.as_str().ends_with('s')
    }

    fn enter_scope(&mut self, _: Qualifier<'_>) {}

    fn leave_scope(&mut self) {}
}
