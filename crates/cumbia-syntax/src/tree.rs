//! Lossless rowan trees, for tools. A compile never builds one.
//!
//! A tree's text is that of one file, so its offsets are the file's. Its shape is that of the preprocessed tokens: a
//! macro's invocation is one leaf, which stands where the first token of its expansion would.

use std::cmp::Reverse;
use std::ops::Range;

use cumbia_source::{Diagnostic, TokenKind};
use rowan::GreenNodeBuilder;

pub type SyntaxNode = rowan::SyntaxNode<Cuda>;
pub type SyntaxToken = rowan::SyntaxToken<Cuda>;

pub struct SyntaxTree {
    /// `Trivia` leaves hold blanks, comments, directives and the text that conditionals leave out. A byte that is not
    /// UTF-8 reads as `?`.
    pub root: SyntaxNode,
    pub errors: Vec<Diagnostic>,
}

macro_rules! syntax_kinds {
    ($($kind:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum SyntaxKind { $($kind,)* }

        const KINDS: &[SyntaxKind] = &[$(SyntaxKind::$kind,)*];
    };
}

syntax_kinds! {
    Keyword Punctuator Identifier Literal MacroCall Trivia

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

/// The text that a token came from.
pub(crate) struct Leaf {
    pub(crate) token: usize,
    pub(crate) kind: SyntaxKind,
    pub(crate) bytes: Range<usize>,
}

/// `leaves` are in order and do not overlap. Of two `extents` that cover the same tokens, the earlier is the parent.
pub(crate) fn build(text: &[u8], leaves: &[Leaf], mut extents: Vec<Extent>) -> SyntaxNode {
    let raw = <Cuda as rowan::Language>::kind_to_raw;
    let piece = |bytes: Range<usize>| -> String {
        text[bytes].utf8_chunks().map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len())).collect()
    };
    extents.sort_by_key(|extent| (extent.start, Reverse(extent.end)));
    let mut extents = extents.into_iter().peekable();
    let mut builder = GreenNodeBuilder::new();
    let (mut open_ends, mut offset) = (Vec::new(), 0);
    builder.start_node(raw(SyntaxKind::Root));
    for leaf in leaves.iter().map(Some).chain([None]) {
        let (token, start) = leaf.map_or((usize::MAX, text.len()), |leaf| (leaf.token, leaf.bytes.start));
        while open_ends.pop_if(|end| *end <= token).is_some() {
            builder.finish_node();
        }
        if offset < start {
            builder.token(raw(SyntaxKind::Trivia), &piece(offset..start));
        }
        let Some(leaf) = leaf else { break };
        // A node that ended before this leaf has no text of its own in the file.
        for extent in std::iter::from_fn(|| extents.next_if(|extent| extent.start <= token)).filter(|it| it.end > token)
        {
            builder.start_node(raw(extent.kind));
            open_ends.push(extent.end);
        }
        builder.token(raw(leaf.kind), &piece(leaf.bytes.clone()));
        offset = leaf.bytes.end;
    }
    builder.finish_node();
    SyntaxNode::new_root(builder.finish())
}

impl SyntaxKind {
    pub(crate) fn of_token(kind: TokenKind) -> SyntaxKind {
        match kind {
            TokenKind::Ident => SyntaxKind::Identifier,
            _ if kind.is_keyword() => SyntaxKind::Keyword,
            _ if kind.is_punctuator() => SyntaxKind::Punctuator,
            _ => SyntaxKind::Literal,
        }
    }
}
