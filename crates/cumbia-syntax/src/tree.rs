//! Lossless rowan trees, for tools. A compile never builds one.
//!
//! The leaves are the preprocessor's tokens, all of them and in order, so a leaf's ordinal gives its position.

use std::cmp::Reverse;

use cumbia_source::{Token, TokenKind};
use rowan::GreenNodeBuilder;

pub type SyntaxNode = rowan::SyntaxNode<Cuda>;
pub type SyntaxToken = rowan::SyntaxToken<Cuda>;

macro_rules! syntax_kinds {
    ($($kind:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum SyntaxKind { $($kind,)* }

        const KINDS: &[SyntaxKind] = &[$(SyntaxKind::$kind,)*];
    };
}

syntax_kinds! {
    Keyword Punctuator Identifier Literal Marker

    Root Error Namespace Name TemplateArgs Attributes Type Specifiers Declarator Params Param Class Base Enum Enumerator
    Members TemplateHeader TemplateParam RequiresClause Initializer FunctionBody MemberInit Handler Capture Requirement

    SimpleDecl InstantiationDecl AliasDecl ConceptDecl UsingDecl NamespaceAliasDecl StaticAssertDecl AccessDecl AsmDecl
    EmptyDecl

    EmptyStmt ExprStmt Block IfStmt SwitchStmt WhileStmt DoStmt ForStmt RangeForStmt LabeledStmt JumpStmt TryStmt
    AsmStmt UnrollStmt

    LiteralExpr ThisExpr NameExpr ParenExpr UnaryExpr BinaryExpr AssignExpr ConditionalExpr CallExpr LaunchExpr
    SubscriptExpr MemberExpr CastExpr ConstructExpr ListExpr DesignatedExpr ExpansionExpr FoldExpr QueryExpr NewExpr
    DeleteExpr ThrowExpr LambdaExpr RequiresExpr StatementsExpr BuiltinExpr
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cuda {}

impl rowan::Language for Cuda {
    type Kind = SyntaxKind;

    fn kind_from_raw(raw: rowan::SyntaxKind) -> SyntaxKind {
        KINDS[usize::from(raw.0)]
    }

    fn kind_to_raw(kind: SyntaxKind) -> rowan::SyntaxKind {
        rowan::SyntaxKind(kind as u16)
    }
}

/// The tokens that a node covers. A `>>` that closes two lists belongs to the inner one.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) kind: SyntaxKind,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

/// Of two `extents` that cover the same tokens, the earlier is the parent.
pub(crate) fn build(tokens: &[Token], range: std::ops::Range<usize>, mut extents: Vec<Extent>) -> SyntaxNode {
    let raw = <Cuda as rowan::Language>::kind_to_raw;
    extents.sort_by_key(|extent| (extent.start, Reverse(extent.end)));
    let mut extents = extents.into_iter().filter(|extent| extent.start < extent.end).peekable();
    let mut builder = GreenNodeBuilder::new();
    let mut open_ends = Vec::new();
    builder.start_node(raw(SyntaxKind::Root));
    for (index, token) in range.clone().zip(&tokens[range]) {
        while let Some(extent) = extents.next_if(|extent| extent.start <= index) {
            builder.start_node(raw(extent.kind));
            open_ends.push(extent.end);
        }
        builder.token(raw(leaf_kind(token.kind)), token.text.as_str());
        while open_ends.pop_if(|end| *end <= index + 1).is_some() {
            builder.finish_node();
        }
    }
    builder.finish_node();
    SyntaxNode::new_root(builder.finish())
}

fn leaf_kind(kind: TokenKind) -> SyntaxKind {
    match kind {
        TokenKind::Ident => SyntaxKind::Identifier,
        TokenKind::Number | TokenKind::CharLit | TokenKind::StringLit => SyntaxKind::Literal,
        _ if kind.is_keyword() => SyntaxKind::Keyword,
        _ if kind.is_punctuator() => SyntaxKind::Punctuator,
        _ => SyntaxKind::Marker,
    }
}
