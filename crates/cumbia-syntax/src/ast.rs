//! The compact tree that the parser hands to the checker.
//!
//! A node records what was written and no semantic fact, so one tree serves every instantiation of a template.
//! Class bodies, blocks and function bodies are left as token ranges: the checker has them parsed one member or
//! statement at a time, once it knows the names that the earlier ones declare, and keeps the result in the node.

use std::sync::{Arc, OnceLock};

use cumbia_source::Symbol;

/// A shared node. The checker keeps parts of a tree, such as default arguments, for later.
pub type P<T> = Arc<T>;

/// A token buffer: a segment of the view, or an opaque body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loc {
    pub source: SourceId,
    pub token: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TokenRange {
    pub source: SourceId,
    pub start: u32,
    pub end: u32,
}

impl TokenRange {
    pub fn loc(self) -> Loc {
        Loc { source: self.source, token: self.start }
    }
}

/// Tokens that are parsed when they are first checked.
#[derive(Debug)]
pub struct Deferred<T> {
    pub range: TokenRange,
    pub parsed: OnceLock<T>,
}

impl<T> Deferred<T> {
    pub fn new(range: TokenRange) -> Self {
        Self { range, parsed: OnceLock::new() }
    }
}

/// The identifiers in the pattern of a pack expansion that may name a pack: those that begin a name and are not
/// inside a nested expansion or `sizeof...`. A lambda's unparsed body contributes all of its identifiers.
pub type PackNames = Arc<[Symbol]>;

// Names.

/// `::a::b<int>::c`.
#[derive(Debug)]
pub struct Name {
    pub is_global: bool,
    pub qualifiers: Vec<Segment>,
    pub last: Segment,
}

impl Name {
    pub fn is_qualified(&self) -> bool {
        self.is_global || !self.qualifiers.is_empty()
    }

    /// The identifier, if the name is nothing more.
    pub fn as_identifier(&self) -> Option<Symbol> {
        match self.last.id {
            Id::Ident(name) if !self.is_qualified() && self.last.args.is_none() => Some(name),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub id: Id,
    pub args: Option<P<[TemplateArg]>>,
    pub loc: Loc,
}

#[derive(Clone, Debug)]
pub enum Id {
    /// Also the name of a constructor or deduction guide.
    Ident(Symbol),
    Operator(Operator),
    Conversion(P<TypeExpr>),
    /// `~T`; the arguments of `~T<int>` are the segment's.
    Destructor(Symbol),
    LiteralOperator(Symbol),
    /// `decltype(e)::`, as the first qualifier.
    Decltype(P<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    New,
    NewArray,
    Delete,
    DeleteArray,
    /// Also names the unary `+`, `-`, `*` and `&`.
    Binary(BinaryOp),
    CompoundAssign(BinaryOp),
    Assign,
    Not,
    Complement,
    Increment,
    Decrement,
    Arrow,
    Call,
    Subscript,
    CoAwait,
}

#[derive(Debug)]
pub enum TemplateArg {
    Type(P<TypeExpr>),
    Expr(P<Expr>),
    /// A name alone, with no `typename`. The checker finds out whether it is a type, a template or a value.
    Name(P<Name>),
    Expansion(Box<TemplateArg>, PackNames),
}

// Types.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Void,
    Bool,
    Char,
    SignedChar,
    UnsignedChar,
    WChar,
    Char8,
    Char16,
    Char32,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Int128,
    UnsignedInt128,
    Float,
    Double,
    LongDouble,
    Float128,
    NullPtr,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Specifiers: u32 {
        const CONST = 1;
        const VOLATILE = 1 << 1;
        const RESTRICT = 1 << 2;
        const STATIC = 1 << 3;
        const EXTERN = 1 << 4;
        const THREAD_LOCAL = 1 << 5;
        const MUTABLE = 1 << 6;
        const TYPEDEF = 1 << 7;
        const INLINE = 1 << 8;
        const VIRTUAL = 1 << 9;
        const EXPLICIT = 1 << 10;
        const FRIEND = 1 << 11;
        const CONSTEXPR = 1 << 12;
        const CONSTEVAL = 1 << 13;
        const CONSTINIT = 1 << 14;
        const COMPLEX = 1 << 15;
        const REGISTER = 1 << 16;
    }
}

/// A GNU or standard attribute, `alignas`, or the `__noinline__` specifier.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// Without `gnu::` and surrounding underscores. `alignas` is `aligned`.
    pub name: Symbol,
    /// Expressions; a bare identifier is a name expression, and `alignas(T)` holds `alignof(T)`.
    pub args: Vec<P<Expr>>,
    pub loc: Loc,
}

#[derive(Debug)]
pub struct DeclSpecs {
    pub flags: Specifiers,
    pub ty: TypeSpec,
    /// Includes those written before the declaration.
    pub attributes: Vec<Attribute>,
    pub explicit_condition: Option<P<Expr>>,
    pub loc: Loc,
}

#[derive(Debug)]
pub enum TypeSpec {
    /// A constructor, destructor, conversion function or deduction guide.
    None,
    Builtin(Builtin),
    /// With or without `typename`. A template's name alone asks for class template argument deduction.
    Name(P<Name>),
    /// A definition, or `struct X` with no body.
    Class(P<ClassSpec>),
    Enum(P<EnumSpec>),
    Decltype(P<Expr>),
    TypeofExpr(P<Expr>),
    TypeofType(P<TypeExpr>),
    UnderlyingType(P<TypeExpr>),
    Auto {
        constraint: Option<P<Name>>,
    },
    DecltypeAuto,
}

#[derive(Debug)]
pub struct TypeExpr {
    pub specs: DeclSpecs,
    pub declarator: Declarator,
}

#[derive(Debug, Default)]
pub struct Declarator {
    pub name: Option<P<Name>>,
    /// In the order in which they apply to the specifiers' type: `*a[3]` is pointer, then array.
    pub ops: Vec<DeclaratorOp>,
    /// Those written anywhere in or after the declarator.
    pub attributes: Vec<Attribute>,
    pub asm_label: Option<Symbol>,
    /// The names of a structured binding.
    pub bindings: Vec<(Symbol, Loc)>,
    pub loc: Loc,
}

#[derive(Debug)]
pub enum DeclaratorOp {
    Pointer(Specifiers),
    LvalueRef,
    RvalueRef,
    /// The name is the class's.
    MemberPointer(P<Name>, Specifiers),
    Array(Option<P<Expr>>),
    Function(P<FunctionDeclarator>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RefQualifier {
    #[default]
    None,
    Lvalue,
    Rvalue,
}

#[derive(Debug, Default)]
pub struct FunctionDeclarator {
    /// Empty for `(void)`.
    pub params: Vec<P<Param>>,
    pub is_variadic: bool,
    pub cv: Specifiers,
    pub ref_qualifier: RefQualifier,
    pub noexcept: NoexceptSpec,
    pub trailing_return: Option<P<TypeExpr>>,
}

#[derive(Debug, Default)]
pub enum NoexceptSpec {
    /// Also `throw(X)`.
    #[default]
    None,
    /// Also `throw()`.
    Always,
    When(P<DeferredExpr>),
}

/// An expression or braced list that may use members declared after it, or that is rarely needed.
pub type DeferredExpr = Deferred<P<Expr>>;

#[derive(Debug)]
pub struct Param {
    pub ty: TypeExpr,
    /// Present when `...` is written in or directly after the declarator, with no comma before it.
    pub pack: Option<PackNames>,
    pub default: Option<P<DeferredExpr>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClassKey {
    Struct,
    Class,
    Union,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Access {
    Public,
    Protected,
    Private,
}

#[derive(Debug)]
pub struct ClassSpec {
    pub key: ClassKey,
    pub name: Option<P<Name>>,
    /// Includes the GNU attributes that follow the closing brace.
    pub attributes: Vec<Attribute>,
    pub is_final: bool,
    pub bases: Vec<BaseSpec>,
    /// The tokens between the braces.
    pub body: Option<Deferred<Vec<P<Declaration>>>>,
    pub loc: Loc,
}

#[derive(Debug)]
pub struct BaseSpec {
    pub ty: TypeSpec,
    pub access: Option<Access>,
    pub is_virtual: bool,
    pub pack: Option<PackNames>,
    pub loc: Loc,
}

#[derive(Debug)]
pub struct EnumSpec {
    pub name: Option<P<Name>>,
    pub is_scoped: bool,
    pub underlying: Option<P<TypeExpr>>,
    pub attributes: Vec<Attribute>,
    pub enumerators: Option<Vec<Enumerator>>,
    pub loc: Loc,
}

#[derive(Debug)]
pub struct Enumerator {
    pub name: Symbol,
    pub value: Option<P<Expr>>,
    pub loc: Loc,
}

// Declarations.

#[derive(Debug)]
pub struct Declaration {
    /// The template headers, outermost first. `template<>` has no parameters.
    pub headers: Vec<P<TemplateHeader>>,
    pub kind: DeclarationKind,
    pub loc: Loc,
}

#[derive(Debug)]
pub enum DeclarationKind {
    /// Variables, functions (one, if it has a body), typedefs, classes, enumerations, friends and deduction guides.
    Simple(P<SimpleDeclaration>),
    /// `template ...;` or `extern template ...;`.
    Instantiation {
        is_extern: bool,
        declaration: P<SimpleDeclaration>,
    },
    Alias {
        name: Symbol,
        ty: P<TypeExpr>,
    },
    Concept {
        name: Symbol,
        constraint: P<Expr>,
    },
    Using(Vec<(P<Name>, Option<PackNames>)>),
    UsingEnum(P<Name>),
    UsingNamespace(P<Name>),
    NamespaceAlias {
        name: Symbol,
        target: P<Name>,
    },
    StaticAssert {
        condition: P<Expr>,
        message: Option<P<Expr>>,
    },
    Access(Access),
    /// `asm("...");` at namespace scope.
    Asm(Arc<[u8]>),
    Empty,
    /// The parser has reported an error and skipped the declaration.
    Error,
}

#[derive(Debug)]
pub struct SimpleDeclaration {
    pub specs: DeclSpecs,
    pub declarators: Vec<InitDeclarator>,
}

#[derive(Debug)]
pub struct InitDeclarator {
    pub declarator: Declarator,
    pub init: Initializer,
    pub bit_width: Option<P<Expr>>,
    pub requires: Option<P<Expr>>,
    pub is_override: bool,
    pub is_final: bool,
}

#[derive(Clone, Debug)]
pub enum Initializer {
    None,
    /// `= e` or `= {...}`.
    Copy(P<Expr>),
    /// `(a, b)`.
    Parens(P<[P<Expr>]>),
    /// `{a, b}`, an `ExprKind::List`.
    Braces(P<Expr>),
    /// A non-static data member's `= e`, `= {...}` (both copies) or `{...}`.
    Member {
        value: P<DeferredExpr>,
        is_copy: bool,
    },
    /// `= 0` on a function.
    Pure,
    Default,
    Delete,
    Body(BodySource),
}

/// A function's body from its `try`, `:` or `{` to its end, handlers included.
#[derive(Clone, Debug)]
pub enum BodySource {
    Tokens(P<Deferred<P<FunctionBody>>>),
    /// Cut out of the skeleton; holds its key.
    Opaque(Symbol),
}

#[derive(Debug)]
pub struct FunctionBody {
    pub member_inits: Vec<MemberInit>,
    pub block: P<Block>,
    /// Those of a function try block.
    pub handlers: Vec<Handler>,
}

#[derive(Debug)]
pub struct MemberInit {
    /// A field's name is a `TypeSpec::Name` too.
    pub target: TypeSpec,
    /// `Parens` or `Braces`.
    pub init: Initializer,
    pub pack: Option<PackNames>,
    pub loc: Loc,
}

#[derive(Debug, Default)]
pub struct TemplateHeader {
    pub params: Vec<TemplateParam>,
    pub requires: Option<P<Expr>>,
}

#[derive(Clone, Debug)]
pub struct TemplateParam {
    pub name: Option<Symbol>,
    pub kind: TemplateParamKind,
    pub is_pack: bool,
    pub default: Option<P<TemplateArg>>,
    pub loc: Loc,
}

#[derive(Clone, Debug)]
pub enum TemplateParamKind {
    Type { constraint: Option<P<Name>> },
    Value(P<TypeExpr>),
    Template(P<TemplateHeader>),
}

// Statements.

/// The tokens between a pair of braces.
pub type Block = Deferred<Vec<Stmt>>;

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub loc: Loc,
}

#[derive(Debug)]
pub enum StmtKind {
    Empty,
    Expr(P<Expr>),
    Declaration(P<Declaration>),
    Block(P<Block>),
    /// A substatement without braces, where the head declares a name or belongs to `if constexpr`.
    Deferred(Box<Deferred<Stmt>>),
    If {
        is_constexpr: bool,
        init: Option<Box<Stmt>>,
        condition: Condition,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    Switch {
        init: Option<Box<Stmt>>,
        condition: Condition,
        body: Box<Stmt>,
    },
    While {
        condition: Condition,
        body: Box<Stmt>,
    },
    Do {
        body: Box<Stmt>,
        condition: P<Expr>,
    },
    For {
        init: Option<Box<Stmt>>,
        condition: Option<Condition>,
        step: Option<P<Expr>>,
        body: Box<Stmt>,
    },
    RangeFor {
        init: Option<Box<Stmt>>,
        variable: P<SimpleDeclaration>,
        range: P<Expr>,
        body: Box<Stmt>,
    },
    /// A run of labels, flat so that a long one does not nest, and the statement that follows.
    Labeled {
        labels: Vec<(Label, Loc)>,
        body: Box<Stmt>,
    },
    Break,
    Continue,
    Goto(Symbol),
    Return(Option<P<Expr>>),
    CoReturn(Option<P<Expr>>),
    Try {
        block: P<Block>,
        handlers: Vec<Handler>,
    },
    Asm(Box<Asm>),
    /// `#pragma unroll`, with its count, and the statement that follows.
    Unroll {
        count: Option<P<Expr>>,
        body: Box<Stmt>,
    },
    /// The parser has reported an error and skipped the statement.
    Error,
}

#[derive(Debug)]
pub enum Label {
    Named(Symbol),
    /// The second expression ends a GNU range.
    Case(P<Expr>, Option<P<Expr>>),
    Default,
}

#[derive(Debug)]
pub enum Condition {
    Expr(P<Expr>),
    Declaration(P<SimpleDeclaration>),
}

#[derive(Debug)]
pub struct Handler {
    /// Absent for `catch (...)`.
    pub param: Option<P<SimpleDeclaration>>,
    pub block: P<Block>,
}

#[derive(Debug)]
pub struct Asm {
    pub is_volatile: bool,
    /// False for basic asm, which has no colon and so no `%` escapes.
    pub is_extended: bool,
    pub template: Arc<[u8]>,
    pub outputs: Vec<AsmOperand>,
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<(Symbol, Loc)>,
}

#[derive(Debug)]
pub struct AsmOperand {
    pub name: Option<Symbol>,
    pub constraint: Symbol,
    pub value: P<Expr>,
}

// Expressions.

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// The operator's token, else the first one.
    pub loc: Loc,
}

#[derive(Debug)]
pub enum ExprKind {
    /// An integer, character or boolean literal, with its type on LP64. A negative character is sign-extended.
    Int(i128, Builtin),
    /// The spelling, decimal or hexadecimal, without suffix or separators.
    Float(Symbol, Builtin),
    /// Concatenated and encoded, little-endian, without the terminator; the type is that of a code unit.
    String(Arc<[u8]>, Builtin),
    /// A literal with a user-defined suffix, and its spelling without the suffix.
    UserLiteral {
        literal: P<Expr>,
        spelling: Symbol,
        suffix: Symbol,
    },
    NullPtr,
    /// `__null`.
    GnuNull,
    This,
    /// Also `__func__` and its kin.
    Name(P<Name>),
    Paren(P<Expr>),
    Unary(UnaryOp, P<Expr>),
    Binary(BinaryOp, P<Expr>, P<Expr>),
    /// `a = b`, or `a op= b`.
    Assign(Option<BinaryOp>, P<Expr>, P<Expr>),
    /// The middle operand is absent in GNU's `a ?: b`.
    Conditional(P<Expr>, Option<P<Expr>>, P<Expr>),
    /// Also `T(x)`, when the parser does not know `T` to be a type.
    Call(P<Expr>, Vec<P<Expr>>),
    Launch {
        kernel: P<Expr>,
        config: Vec<P<Expr>>,
        args: Vec<P<Expr>>,
    },
    Subscript(P<Expr>, P<Expr>),
    Member {
        object: P<Expr>,
        is_arrow: bool,
        name: P<Name>,
    },
    /// The operand is a `List` in a compound literal.
    Cast(CastKind, P<TypeExpr>, P<Expr>),
    /// `T(a, b)` or `T{a, b}`.
    Construct(P<TypeExpr>, Initializer),
    List(Vec<P<Expr>>),
    /// `.name = value` or `.name{value}` in a list.
    Designated(Symbol, P<Expr>),
    Expansion(P<Expr>, PackNames),
    /// `init` is the operand without the pack. A left fold is `(... op pattern)` or `(init op ... op pattern)`.
    Fold {
        op: Operator,
        pattern: P<Expr>,
        packs: PackNames,
        init: Option<P<Expr>>,
        is_left: bool,
    },
    Sizeof(TypeOrExpr),
    Alignof(TypeOrExpr),
    Typeid(TypeOrExpr),
    SizeofPack(Symbol),
    Noexcept(P<Expr>),
    New(Box<New>),
    Delete {
        is_global: bool,
        is_array: bool,
        operand: P<Expr>,
    },
    Throw(Option<P<Expr>>),
    CoAwait(P<Expr>),
    CoYield(P<Expr>),
    Lambda(P<Lambda>),
    Requires(P<Requires>),
    /// GNU's `({ ... })`.
    Statements(P<Block>),
    /// `__is_class(T)` and the other type traits, those of nvcc (`__nv_is_extended_...`) included.
    Trait(Symbol, Vec<TemplateArg>),
    /// The designator is a chain of `Member` and `Subscript` on a `Name`.
    Offsetof(P<TypeExpr>, P<Expr>),
    VaArg(P<Expr>, P<TypeExpr>),
}

#[derive(Debug)]
pub enum TypeOrExpr {
    Type(P<TypeExpr>),
    Expr(P<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    Complement,
    Deref,
    AddressOf,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
    Real,
    Imag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Gt,
    Le,
    Ge,
    Spaceship,
    LogicalAnd,
    LogicalOr,
    Comma,
    DotStar,
    ArrowStar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastKind {
    CStyle,
    Static,
    Dynamic,
    Const,
    Reinterpret,
    /// `__builtin_bit_cast(T, e)`.
    Bit,
}

#[derive(Debug)]
pub struct New {
    pub is_global: bool,
    pub placement: Vec<P<Expr>>,
    /// The last declarator operator holds the length of an array, which need not be constant.
    pub ty: P<TypeExpr>,
    /// `None`, `Parens` or `Braces`.
    pub init: Initializer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureMode {
    Copy,
    Reference,
}

#[derive(Debug)]
pub struct Lambda {
    pub default_capture: Option<CaptureMode>,
    pub captures: Vec<Capture>,
    /// The call operator, as if it were declared in the closure: `auto operator()(params) const -> T { body }`, with
    /// a header if the lambda has one. It is `const` unless the lambda is `mutable`; its specifiers hold the lambda's
    /// `constexpr` and attributes, and its body is `BodySource::Tokens`.
    pub call_operator: P<Declaration>,
    pub body: TokenRange,
}

#[derive(Debug)]
pub struct Capture {
    /// Absent for `this` (a reference) and `*this` (a copy).
    pub name: Option<Symbol>,
    pub mode: CaptureMode,
    pub init: Initializer,
    pub pack: Option<PackNames>,
    pub loc: Loc,
}

#[derive(Debug)]
pub struct Requires {
    pub params: Vec<P<Param>>,
    pub requirements: Vec<Requirement>,
}

#[derive(Debug)]
pub enum Requirement {
    /// `e;` or `{ e } noexcept -> C<Args>;`.
    Expr {
        value: P<Expr>,
        is_noexcept: bool,
        constraint: Option<P<Name>>,
    },
    Type(P<Name>),
    Nested(P<Expr>),
}
