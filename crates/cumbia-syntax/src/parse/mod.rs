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

use cumbia_source::{Diagnostic, Standard, Symbol, Token};

use crate::ast::{Declaration, Expr, FunctionBody, Loc, P, Stmt, TokenRange};
use crate::{NoNames, Oracle, SyntaxNode};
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

/// The lossless tree of namespace-scope text. What `oracle` does not know is guessed.
pub fn tree(input: Input<'_>, oracle: &mut dyn Oracle) -> Parsed<SyntaxNode> {
    let Parsed { node, end, errors } = whole::read(input, Nested::Items, Reading::Tree, oracle);
    Parsed { node: crate::tree::build(input.tokens, input.range.start as usize..end as usize, node), end, errors }
}

fn run<T>(input: Input<'_>, oracle: &mut dyn Oracle, rule: impl FnOnce(&mut Parser<'_>) -> T) -> Parsed<T> {
    let mut parser = Parser::new(input, Reading::Compile, oracle);
    let node = rule(&mut parser);
    Parsed { node, end: parser.end() as u32, errors: parser.errors }
}
