//! The parser: recursive descent, one declaration or statement at a time.
//!
//! Whatever is nested in braces is left as a range of tokens, for the checker to ask for when it knows the names.
//! An error abandons the declaration or statement that holds it, and no more. `whole` drives the same parser through
//! all that is nested, for those who have no checker.

mod ambiguity;
mod attributes;
mod cursor;
mod declarations;
mod declarators;
mod expressions;
mod lambdas;
mod literals;
mod names;
mod primaries;
mod specifiers;
mod statements;
mod tags;
mod templates;
mod whole;

use cumbia_preprocess::Preprocessed;
use cumbia_source::{Diagnostic, FileId, Standard, Symbol, Token};

use crate::ast::{Declaration, Expr, FunctionBody, Loc, P, Stmt, TokenRange};
use crate::tree::{Leaf, build};
use crate::{NoNames, Oracle, SyntaxKind, SyntaxTree};
use cursor::Parser;
use whole::{Nested, Reading};

/// What the parser's modules share.
mod prelude {
    pub(super) use cumbia_source::TokenKind::{self, *};
    pub(super) use cumbia_source::{Standard, Symbol, sym};

    pub(super) use super::ambiguity::Likelihood;
    pub(super) use super::cursor::{Parse, Parser};
    pub(super) use super::declarators::Certainty;
    pub(super) use super::names::NameUse;
    pub(super) use super::whole::Nested;
    pub(super) use crate::ast::*;
    pub(super) use crate::{NameKind, SyntaxKind};
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// All of the range's source.
    pub tokens: &'a [Token],
    pub range: TokenRange,
    pub standard: Standard,
}

pub struct Parsed<T> {
    pub node: T,
    /// The index after the node, which is past its start unless the range is empty.
    pub end: u32,
    pub errors: Vec<Diagnostic<Loc>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclarationContext {
    Namespace,
    /// Holds the class's name, which tells its constructors.
    Class(Option<Symbol>),
    Block,
}

/// The first declaration of the input.
pub fn declaration(input: Input<'_>, context: DeclarationContext, oracle: &mut dyn Oracle) -> Parsed<P<Declaration>> {
    run(input, oracle, |parser| parser.recovering_declaration(context))
}

/// The first statement of the input.
pub fn statement(input: Input<'_>, oracle: &mut dyn Oracle) -> Parsed<Stmt> {
    run(input, oracle, |parser| parser.recovering_statement())
}

/// An assignment expression or a braced list.
pub fn initializer_clause(input: Input<'_>, oracle: &mut dyn Oracle) -> Parsed<Option<P<Expr>>> {
    run(input, oracle, |parser| parser.recovering(Parser::initializer_clause, |tokens, _| tokens.0.len()))
}

pub fn function_body(input: Input<'_>, oracle: &mut dyn Oracle) -> Parsed<Option<P<FunctionBody>>> {
    run(input, oracle, |parser| parser.recovering(Parser::function_body, |tokens, _| tokens.0.len()))
}

/// The errors, at any depth, that the declarations have whatever their names mean.
pub fn check_declaration(input: Input<'_>, context: DeclarationContext) -> Vec<Diagnostic<Loc>> {
    whole::read(input, Nested::Declarations(context), Reading::Check, &mut NoNames).errors
}

/// The errors, at any depth, that the body has whatever its names mean.
pub fn check_function_body(input: Input<'_>) -> Vec<Diagnostic<Loc>> {
    whole::read(input, Nested::FunctionBody, Reading::Check, &mut NoNames).errors
}

/// The lossless tree of `file`, one of the user's files in `view`. What `oracle` does not know is guessed.
pub fn tree(view: &Preprocessed, file: FileId, text: &[u8], standard: Standard, oracle: &mut dyn Oracle) -> SyntaxTree {
    let (mut tokens, mut positions) = (Vec::new(), Vec::new());
    for segment in view.segments.iter().filter(|segment| !segment.is_system) {
        tokens.extend_from_slice(&segment.tokens);
        positions.extend((0..segment.tokens.len() as u32).map(|token| segment.position(token)));
    }
    let mut leaves: Vec<Leaf> = Vec::new();
    for (token, position) in positions.iter().enumerate() {
        let span = position.expansion.unwrap_or(position.spelling);
        let is_next = leaves.last().is_none_or(|last| last.bytes.end <= span.range().start);
        if span.file == file && is_next && span.start < span.end && span.range().end <= text.len() {
            let kind = position.expansion.map_or(SyntaxKind::of_token(tokens[token].kind), |_| SyntaxKind::MacroCall);
            leaves.push(Leaf { token, kind, bytes: span.range() });
        }
    }
    let input =
        Input { tokens: &tokens, range: TokenRange { end: tokens.len() as u32, ..TokenRange::default() }, standard };
    let Parsed { node, errors, .. } = whole::read(input, Nested::Items, Reading::Tree, oracle);
    let span = |loc: Loc| positions.get(loc.token as usize).or(positions.last()).copied().unwrap_or_default().span();
    let errors = errors.into_iter().map(|error| error.map_locations(span)).collect();
    SyntaxTree { root: build(text, &leaves, node), errors }
}

fn run<T>(input: Input<'_>, oracle: &mut dyn Oracle, rule: impl FnOnce(&mut Parser<'_>) -> T) -> Parsed<T> {
    let mut parser = Parser::new(input, Reading::Compile, oracle);
    let node = rule(&mut parser);
    Parsed { node, end: parser.end() as u32, errors: parser.errors }
}
