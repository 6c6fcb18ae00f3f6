//! Reads a range with all that is nested in it, doing the checker's part of asking for each deferred piece.
//!
//! Little is known of names here. So the parser guesses what `<` means, and a declaration or statement is in error only
//! if it stays so with each of its guesses inverted.

use super::cursor::MAX_NESTING;
use super::prelude::*;
use super::{DeclarationContext, Input, Parsed};
use crate::Oracle;
use crate::outline::{BlockHead, Shape};
use crate::scan::Tokens;
use crate::tree::Extent;

const MAX_INVERTED_GUESSES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// For the checker, whose answers are to be trusted.
    Compile,
    Check,
    Tree,
}

/// What a deferred range holds.
#[derive(Clone, Copy)]
pub(super) enum Nested {
    /// Declarations and namespaces.
    Items,
    Declarations(DeclarationContext),
    Statements,
    FunctionBody,
    Clause,
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    Node(Extent),
    Nested { what: Nested, range: TokenRange, scope: u32 },
}

pub(super) fn read(input: Input<'_>, what: Nested, reading: Reading, oracle: &mut dyn Oracle) -> Parsed<Vec<Extent>> {
    let mut parser = Parser::new(input, reading, oracle);
    let mut extents = Vec::new();
    let mut pending = vec![(what, input.range, 0, 0)];
    while let Some((what, range, scope, depth)) = pending.pop() {
        parser.tokens = Tokens(&input.tokens[..range.end as usize]);
        (parser.at.index, parser.at.scope) = (range.start as usize, scope);
        // A function's body and its block are a level each.
        if depth > 2 * MAX_NESTING {
            parser.recovering(|parser| parser.too_deep::<()>(parser.at.index), |tokens, _| tokens.0.len());
        }
        while parser.kind() != Eof {
            match what {
                Nested::Items => parser.item(),
                _ => parser.with_any_guesses(what),
            }
        }
        for event in parser.events.drain(..).rev() {
            match event {
                Event::Node(extent) => extents.push(extent),
                Event::Nested { what, range, scope } => pending.push((what, range, scope, depth + 1)),
            }
        }
    }
    parser.errors.sort_by_key(|error| error.primary.at);
    Parsed { node: extents, end: input.range.end, errors: parser.errors }
}

impl Parser<'_> {
    fn item(&mut self) {
        let start = self.at.index;
        let head = BlockHead::at(self.tokens, start);
        if let Some((open, close)) = head.and_then(|head| Some((head.end, self.tokens.closing_brace(head.end - 1)?))) {
            self.at.index = open;
            self.defer::<()>(Nested::Items, close);
            self.bump();
            self.node(SyntaxKind::Namespace, start);
        } else if !self.eat(HeaderName) {
            let end = Shape::scan(self.tokens, start, None).end;
            self.defer::<()>(Nested::Declarations(DeclarationContext::Namespace), end);
        }
    }

    fn with_any_guesses(&mut self, what: Nested) {
        let mark = self.mark();
        if self.one(what, None) {
            return;
        }
        let mut guesses = std::mem::take(&mut self.guesses);
        guesses.sort_unstable();
        guesses.dedup();
        for guess in guesses.into_iter().rev().take(MAX_INVERTED_GUESSES) {
            self.rewind(mark);
            if self.one(what, Some(guess)) {
                return;
            }
        }
        self.rewind(mark);
        self.one(what, None);
    }

    /// Returns whether there was no error.
    fn one(&mut self, what: Nested, inverted_guess: Option<usize>) -> bool {
        self.forget();
        self.inverted_guess = inverted_guess;
        let errors = self.errors.len();
        match what {
            Nested::Items => self.item(),
            Nested::Declarations(context) => _ = self.recovering_declaration(context),
            Nested::Statements => _ = self.recovering_statement(),
            Nested::FunctionBody => self.rest(Self::function_body),
            Nested::Clause => self.rest(Self::initializer_clause),
        }
        self.errors.len() == errors
    }

    fn rest<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) {
        let to_the_end = |parser: &mut Self| {
            rule(parser)?;
            if parser.kind() == Eof { Ok(()) } else { parser.expected("nothing more") }
        };
        self.recovering(to_the_end, |tokens, _| tokens.0.len());
    }
}
