//! Joins the user's segments into one buffer whose braces balance.
//!
//! A system segment between two declarations is left out, and a `HeaderName` token marks its place. Any other,
//! such as a table that is included into an initializer, is copied in as if the user had written it.

use std::sync::Arc;

use cumbia_preprocess::{Pragma, Preprocessed, Segment};
use cumbia_source::TokenKind::*;
use cumbia_source::{Diagnostic, Token};

use crate::outline::{BlockHead, Outline};
use crate::scan::Tokens;

/// A segment of the view and a token in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Origin {
    pub(super) segment: u32,
    pub(super) token: u32,
}

#[derive(Default)]
pub(super) struct UserText {
    pub(super) tokens: Vec<Token>,
    pub(super) origins: Vec<Origin>,
    pub(super) pragmas: Vec<(u32, Pragma)>,
    /// The segment of each marker.
    pub(super) headers: Vec<Arc<Segment>>,
    pub(super) diagnostics: Vec<Diagnostic<Origin>>,
}

pub(super) fn outline_of(segment: &Segment) -> Arc<Outline> {
    segment.derived(|segment| Outline::new(&segment.tokens))
}

impl UserText {
    pub(super) fn new(view: &Preprocessed) -> UserText {
        let mut text = UserText::default();
        let mut nesting = Nesting::default();
        for (segment_index, segment) in (0..).zip(&view.segments) {
            let origin = |token| Origin { segment: segment_index, token };
            if segment.is_system && !segment.tokens.is_empty() {
                nesting.advance(Tokens(&text.tokens), text.tokens.len());
                let is_between_items = nesting.is_at_namespace_scope()
                    && text.tokens.last().is_none_or(|last| matches!(last.kind, Semi | LBrace | RBrace | HeaderName));
                if is_between_items && outline_of(segment).is_self_contained {
                    text.tokens.push(Token::of_kind(HeaderName));
                    text.origins.push(origin(0));
                    text.headers.push(segment.clone());
                    continue;
                }
            }
            let offset = text.tokens.len() as u32;
            text.pragmas.extend(segment.pragmas.iter().map(|&(token, pragma)| (offset + token, pragma)));
            text.tokens.extend_from_slice(&segment.tokens);
            text.origins.extend((0..segment.tokens.len() as u32).map(origin));
        }
        nesting.advance(Tokens(&text.tokens), text.tokens.len());
        for &stray in &nesting.strays {
            text.diagnostics.push(Diagnostic::error(
                "unbalanced-braces",
                "this `}` closes nothing",
                text.origins[stray],
            ));
            text.tokens[stray] = Token::of_kind(Semi);
        }
        if !nesting.open.is_empty() {
            text.close_braces(&nesting);
        }
        text
    }

    /// Supplies the missing braces before the first declaration that cannot be nested, or else at the end.
    fn close_braces(&mut self, at_end: &Nesting) {
        let tokens = Tokens(&self.tokens);
        let mut nesting = Nesting::default();
        let mut end = self.tokens.len();
        let mut declaration_start = 0;
        for index in 0..self.tokens.len() {
            if matches!(tokens.kind(index), Semi | LBrace | RBrace) {
                declaration_start = index + 1;
            } else if needs_namespace_scope(tokens, index) {
                nesting.advance(tokens, declaration_start);
                if !nesting.is_at_namespace_scope() {
                    end = declaration_start;
                    break;
                }
            }
        }
        nesting.advance(tokens, end);
        let missing = at_end.open.len();
        let early = missing.min(nesting.open.len() - nesting.blocks);
        let unclosed = if early > 0 { nesting.open[nesting.open.len() - early] } else { at_end.open[missing - 1] };
        let error = Diagnostic::error("unbalanced-braces", "this `{` is never closed", self.origins[unclosed]);
        self.diagnostics.push(error.label(self.origins[end - 1], "a `}` is missing before or after this"));
        self.insert_braces(self.tokens.len(), missing - early);
        self.insert_braces(end, early);
    }

    fn insert_braces(&mut self, index: usize, count: usize) {
        let origin = self.origins[index - 1];
        self.tokens.splice(index..index, std::iter::repeat_n(Token::of_kind(RBrace), count));
        self.origins.splice(index..index, std::iter::repeat_n(origin, count));
        for (token, _) in self.pragmas.iter_mut().filter(|(token, _)| *token as usize >= index) {
            *token += count as u32;
        }
    }
}

fn needs_namespace_scope(tokens: Tokens<'_>, index: usize) -> bool {
    match (tokens.kind(index), tokens.get(index + 1).text.as_str()) {
        (KwAttribute, _) => tokens.get(index + 3).text.as_str() == "global",
        (KwInt, "main") => tokens.kind(index + 2) == LParen,
        (KwNamespace, _) => BlockHead::at(tokens, index).is_some(),
        _ => false,
    }
}

/// The braces that are open at some point of a buffer.
#[derive(Default)]
struct Nesting {
    index: usize,
    open: Vec<usize>,
    /// How many of the outermost belong to namespaces and linkage specifications.
    blocks: usize,
    strays: Vec<usize>,
}

impl Nesting {
    fn is_at_namespace_scope(&self) -> bool {
        self.open.len() == self.blocks
    }

    fn advance(&mut self, tokens: Tokens<'_>, end: usize) {
        while self.index < end {
            match tokens.kind(self.index) {
                LBrace => self.open.push(self.index),
                RBrace if self.open.pop().is_none() => self.strays.push(self.index),
                RBrace => self.blocks = self.blocks.min(self.open.len()),
                KwNamespace | KwExtern if self.is_at_namespace_scope() => {
                    if let Some(head) = BlockHead::at(tokens, self.index) {
                        self.index = head.end - 1;
                        self.open.push(self.index);
                        self.blocks += 1;
                    }
                }
                _ => {}
            }
            self.index += 1;
        }
    }
}
