//! The parser's state, and the means to move through tokens, go back, and fail.

use cumbia_source::{Diagnostic, Token};
use rustc_hash::FxHashMap;

use super::Input;
use super::ambiguity::Locals;
use super::names::{Expansion, Remembered};
use super::prelude::*;
use super::whole::{Event, Reading};
use crate::Oracle;
use crate::scan::Tokens;
use crate::tree::Extent;

/// How deep brackets, statements and prefix operators may nest. The standard recommends this number.
pub(super) const MAX_NESTING: u32 = 256;
/// How many links of a chain, such as `a + b + c` or `else if`, weigh as much as one level of nesting.
const LINKS_PER_LEVEL: u32 = 32;
/// How many tokens one declaration or statement may read again. Only contrived text comes near it.
const MAX_REREAD: usize = 1 << 21;

pub(super) type Parse<T> = Result<T, Error>;

/// Cheap to make, because most errors only end a reading that was being tried.
#[derive(Clone, Copy)]
pub(super) struct Error {
    at: u32,
    problem: Problem,
}

#[derive(Clone, Copy)]
enum Problem {
    Expected(&'static str),
    ExpectedToken(TokenKind),
    Invalid(&'static str),
    Unsupported(&'static str),
    Limit(&'static str),
}

impl Error {
    /// Whether no other reading is worth trying.
    fn is_final(self) -> bool {
        matches!(self.problem, Problem::Limit(_))
    }
}

/// The state that going back restores.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) index: usize,
    /// Whether the first half of the `>>` at `index` has closed a list.
    pub(super) is_split: bool,
    /// Whether `>` ends an expression.
    pub(super) in_angles: bool,
    /// The innermost of `Parser::locals`.
    pub(super) scope: u32,
    depth: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) place: Place,
    pub(super) events: usize,
    errors: usize,
    entered: usize,
}

pub(super) struct Parser<'a> {
    pub(super) input: Input<'a>,
    /// They end where the range does.
    pub(super) tokens: Tokens<'a>,
    pub(super) at: Place,
    pub(super) reading: Reading,
    pub(super) oracle: &'a mut dyn Oracle,
    pub(super) errors: Vec<Diagnostic<Loc>>,
    pub(super) locals: Locals,
    /// The qualified names being declared, whose scopes are searched first.
    pub(super) entered: Vec<(P<Name>, TokenRange)>,
    /// By first token. They keep names that hold names from being read an exponential number of times.
    pub(super) remembered: FxHashMap<usize, Remembered>,
    pub(super) answers: FxHashMap<usize, NameKind>,
    pub(super) expansions: Vec<Expansion>,
    /// Always empty in a compile.
    pub(super) events: Vec<Event>,
    /// Each `<` whose meaning was guessed, and the one for which the opposite is being tried.
    pub(super) guesses: Vec<usize>,
    pub(super) inverted_guess: Option<usize>,
    /// Of the readings that failed, the one that came furthest. It is likeliest to be what was meant.
    furthest: Option<Error>,
    open_attempts: u32,
    reread: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(input: Input<'a>, reading: Reading, oracle: &'a mut dyn Oracle) -> Parser<'a> {
        Parser {
            input,
            tokens: Tokens(&input.tokens[..input.range.end as usize]),
            at: Place { index: input.range.start as usize, ..Place::default() },
            reading,
            oracle,
            errors: Vec::new(),
            locals: Locals::default(),
            entered: Vec::new(),
            remembered: FxHashMap::default(),
            answers: FxHashMap::default(),
            expansions: Vec::new(),
            events: Vec::new(),
            guesses: Vec::new(),
            inverted_guess: None,
            furthest: None,
            open_attempts: 0,
            reread: 0,
        }
    }

    #[inline]
    pub(super) fn kind(&self) -> TokenKind {
        if self.at.is_split { Gt } else { self.tokens.kind(self.at.index) }
    }

    #[inline]
    pub(super) fn nth(&self, distance: usize) -> TokenKind {
        self.tokens.kind(self.at.index + distance)
    }

    #[inline]
    pub(super) fn token(&self) -> Token {
        self.tokens.get(self.at.index)
    }

    #[inline]
    pub(super) fn bump(&mut self) {
        self.at.index += 1;
        self.at.is_split = false;
    }

    #[inline]
    pub(super) fn eat(&mut self, kind: TokenKind) -> bool {
        let is_there = self.kind() == kind;
        if is_there {
            self.bump();
        }
        is_there
    }

    #[inline]
    pub(super) fn expect(&mut self, kind: TokenKind) -> Parse<()> {
        if self.eat(kind) { Ok(()) } else { self.fail(Problem::ExpectedToken(kind)) }
    }

    pub(super) fn at_closing_angle(&self) -> bool {
        matches!(self.kind(), Gt | Shr)
    }

    pub(super) fn expect_closing_angle(&mut self) -> Parse<()> {
        if self.kind() == Shr {
            self.at.is_split = true;
            return Ok(());
        }
        self.expect(Gt)
    }

    /// A forgotten `;` is reported, but what precedes it is kept, so that the names it declares give no more errors.
    pub(super) fn expect_semicolon(&mut self) -> Parse<()> {
        match self.expect(Semi) {
            Err(error) if self.open_attempts == 0 && !self.kind().is_punctuator() => self.report(error),
            result => result?,
        }
        Ok(())
    }

    pub(super) fn eat_identifier(&mut self) -> Option<Symbol> {
        let text = self.token().text;
        self.eat(Ident).then_some(text)
    }

    pub(super) fn identifier(&mut self) -> Parse<Symbol> {
        self.eat_identifier().map_or_else(|| self.expected("a name"), Ok)
    }

    /// The identifier here if it is one of those that belong to the compiler, and else the empty string.
    #[inline]
    pub(super) fn reserved_word(&self) -> &'static str {
        let token = self.token();
        let text = if token.kind == Ident { token.text.as_str() } else { "" };
        if text.starts_with("__") { text } else { "" }
    }

    pub(super) fn loc(&self) -> Loc {
        self.loc_at(self.at.index)
    }

    pub(super) fn loc_at(&self, index: usize) -> Loc {
        Loc { source: self.input.range.source, token: index as u32 }
    }

    pub(super) fn range(&self, start: usize, end: usize) -> TokenRange {
        TokenRange { source: self.input.range.source, start: start as u32, end: end as u32 }
    }

    /// The index after the last token of which anything has been read.
    pub(super) fn end(&self) -> usize {
        self.at.index + usize::from(self.at.is_split)
    }

    /// Notes that the tokens from `start` to here are a node of the lossless tree.
    #[inline]
    pub(super) fn node(&mut self, kind: SyntaxKind, start: usize) {
        if self.reading == Reading::Tree {
            self.events.push(Event::Node(Extent { kind, start, end: self.end() }));
        }
    }

    /// Leaves the tokens from here to `end` for later.
    pub(super) fn defer<T>(&mut self, what: Nested, end: usize) -> Deferred<T> {
        let range = self.range(self.at.index, end);
        if self.reading != Reading::Compile {
            self.events.push(Event::Nested { what, range, scope: self.at.scope });
        }
        self.at.index = end;
        Deferred::new(range)
    }

    /// Leaves what is between the braces here for later.
    pub(super) fn defer_braces<T>(&mut self, what: Nested, kind: SyntaxKind) -> Parse<Deferred<T>> {
        let start = self.at.index;
        self.expect(LBrace)?;
        let mut depth = 1;
        for (index, token) in self.tokens.0.iter().enumerate().skip(start + 1) {
            depth = depth + u32::from(token.kind == LBrace) - u32::from(token.kind == RBrace);
            if depth > MAX_NESTING {
                return self.too_deep(index);
            }
            if depth == 0 {
                let deferred = self.defer(what, index);
                self.bump();
                self.node(kind, start);
                return Ok(deferred);
            }
        }
        self.invalid(start, "this `{` is never closed")
    }

    /// Runs a rule that may come to call itself.
    #[inline]
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        let depth = self.at.depth;
        self.deepen(LINKS_PER_LEVEL)?;
        let result = rule(self);
        self.at.depth = depth;
        result
    }

    /// Runs a rule that calls `link` for each step of a chain, which is read in a loop but is a deep tree all the same.
    #[inline]
    pub(super) fn chained<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        let depth = self.at.depth;
        let result = rule(self);
        self.at.depth = depth;
        result
    }

    pub(super) fn link(&mut self) -> Parse<()> {
        self.deepen(1)
    }

    #[inline]
    fn deepen(&mut self, amount: u32) -> Parse<()> {
        self.at.depth += amount;
        if self.at.depth > (MAX_NESTING + 1) * LINKS_PER_LEVEL { self.too_deep(self.at.index) } else { Ok(()) }
    }

    pub(super) fn too_deep<T>(&self, index: usize) -> Parse<T> {
        Err(Error { at: index as u32, problem: Problem::Limit("this is nested too deeply") })
    }

    /// Runs a rule between `open` and `close`. Only if they are angle brackets does `>` end an expression there.
    #[inline]
    pub(super) fn between<T>(
        &mut self,
        open: TokenKind,
        close: TokenKind,
        rule: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<T> {
        self.expect(open)?;
        let outer = std::mem::replace(&mut self.at.in_angles, open == Lt);
        let node = self.nested(rule)?;
        self.at.in_angles = outer;
        if close == Gt { self.expect_closing_angle() } else { self.expect(close) }?;
        Ok(node)
    }

    #[inline]
    pub(super) fn in_parens<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.between(LParen, RParen, rule)
    }

    /// One or more elements with commas between them.
    pub(super) fn separated<T>(&mut self, mut element: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut elements = Vec::new();
        loop {
            elements.push(element(self)?);
            if !self.eat(Comma) {
                return Ok(elements);
            }
        }
    }

    /// Any number of elements with commas between them, in brackets. Braces allow a comma after the last.
    pub(super) fn list<T>(
        &mut self,
        open: TokenKind,
        close: TokenKind,
        mut element: impl FnMut(&mut Self) -> Parse<T>,
    ) -> Parse<Vec<T>> {
        self.between(open, close, |parser| {
            let mut elements = Vec::new();
            let mut has_more = parser.kind() != close && !(close == Gt && parser.at_closing_angle());
            while has_more {
                elements.push(element(parser)?);
                has_more = parser.eat(Comma) && !(close == RBrace && parser.kind() == RBrace);
            }
            Ok(elements)
        })
    }

    /// The rule's node, if `introducer` is here to start it.
    pub(super) fn after<T>(
        &mut self,
        introducer: TokenKind,
        rule: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<Option<T>> {
        if self.eat(introducer) { rule(self).map(Some) } else { Ok(None) }
    }

    /// The rule's node, unless `follower` is already here.
    pub(super) fn unless_at<T>(
        &mut self,
        follower: TokenKind,
        rule: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<Option<T>> {
        if self.kind() == follower { Ok(None) } else { rule(self).map(Some) }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { place: self.at, events: self.events.len(), errors: self.errors.len(), entered: self.entered.len() }
    }

    pub(super) fn rewind(&mut self, mark: Mark) {
        self.reread += self.at.index.saturating_sub(mark.place.index);
        self.at = mark.place;
        self.events.truncate(mark.events);
        self.errors.truncate(mark.errors);
        self.entered.truncate(mark.entered);
    }

    /// Runs a rule, and goes back if it fails.
    pub(super) fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<Option<T>> {
        if self.reread > MAX_REREAD {
            return self.fail(Problem::Limit("this can be read in too many ways"));
        }
        let mark = self.mark();
        self.open_attempts += 1;
        let result = rule(self);
        self.open_attempts -= 1;
        match result {
            Ok(node) => Ok(Some(node)),
            Err(error) if error.is_final() => Err(error),
            Err(error) => {
                self.furthest = self.furthest.filter(|furthest| furthest.at >= error.at).or(Some(error));
                self.rewind(mark);
                Ok(None)
            }
        }
    }

    /// Runs the rule for a whole declaration or statement. If it fails, reports why and goes on from `skip`'s index.
    pub(super) fn recovering<T>(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Parse<T>,
        skip: impl FnOnce(Tokens<'_>, usize) -> usize,
    ) -> Option<T> {
        let mark = self.mark();
        let result = rule(self);
        if let Err(error) = result {
            self.rewind(mark);
            self.report(self.furthest.filter(|furthest| furthest.at > error.at && !error.is_final()).unwrap_or(error));
            let start = self.at.index;
            self.at.index = skip(self.tokens, start).max(start + 1).min(self.tokens.0.len());
            self.node(SyntaxKind::Error, start);
        }
        result.ok()
    }

    /// Forgets what was learnt from the last declaration or statement.
    pub(super) fn forget(&mut self) {
        self.remembered.clear();
        self.answers.clear();
        self.expansions.clear();
        self.guesses.clear();
        (self.furthest, self.reread) = (None, 0);
    }

    fn fail<T>(&self, problem: Problem) -> Parse<T> {
        Err(Error { at: self.at.index as u32, problem })
    }

    pub(super) fn expected<T>(&self, what: &'static str) -> Parse<T> {
        self.fail(Problem::Expected(what))
    }

    pub(super) fn invalid<T>(&self, index: usize, message: &'static str) -> Parse<T> {
        Err(Error { at: index as u32, problem: Problem::Invalid(message) })
    }

    /// `subject` ends in its verb, as in "modules are".
    pub(super) fn unsupported<T>(&self, subject: &'static str) -> Parse<T> {
        self.fail(Problem::Unsupported(subject))
    }

    #[cold]
    pub(super) fn report(&mut self, error: Error) {
        let index = error.at as usize;
        let loc = self.loc_at(index);
        let found = match self.input.tokens.get(index).map_or(Eof, |token| token.kind) {
            Eof => "the end of the input".to_owned(),
            HeaderName => "`#include`".to_owned(),
            OpaqueBody => "a function's body".to_owned(),
            PragmaUnroll => "`#pragma unroll`".to_owned(),
            PragmaEnd => "the end of the line".to_owned(),
            _ => format!("`{}`", self.input.tokens[index].text),
        };
        self.errors.push(match error.problem {
            // What follows is often on another line, and innocent.
            Problem::ExpectedToken(Semi) => {
                let last = self.loc_at(index.saturating_sub(1));
                Diagnostic::error("syntax", format!("expected `;` before {found}"), last).primary("add `;` after this")
            }
            Problem::ExpectedToken(kind) => {
                Diagnostic::error("syntax", format!("expected `{}`, found {found}", kind.symbol()), loc)
            }
            Problem::Expected(what) => Diagnostic::error("syntax", format!("expected {what}, found {found}"), loc),
            Problem::Invalid(message) => Diagnostic::error("syntax", message, loc),
            Problem::Unsupported(subject) => {
                Diagnostic::error("unsupported", format!("{subject} not supported yet"), loc)
            }
            Problem::Limit(message) => Diagnostic::error("limit", message, loc),
        });
    }
}
