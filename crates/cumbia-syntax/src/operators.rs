//! Operators, specifiers and fundamental types: their tokens, precedence and spelling.

use cumbia_source::TokenKind;

use crate::ast::{BinaryOp, Builtin, Operator, Specifiers, UnaryOp};
use crate::scan::Tokens;

macro_rules! binary_operators {
    ($($operator:ident $token:ident $precedence:literal $($compound:ident)?,)*) => {
        impl BinaryOp {
            pub(crate) fn of_token(kind: TokenKind) -> Option<BinaryOp> {
                match kind {
                    $(TokenKind::$token => Some(BinaryOp::$operator),)*
                    _ => None,
                }
            }

            /// The operator of an assignment such as `+=`.
            pub(crate) fn of_compound_token(kind: TokenKind) -> Option<BinaryOp> {
                match kind {
                    $($(TokenKind::$compound => Some(BinaryOp::$operator),)?)*
                    _ => None,
                }
            }

            /// Higher binds tighter.
            pub fn precedence(self) -> u8 {
                match self {
                    $(BinaryOp::$operator => $precedence,)*
                }
            }

            pub fn spelling(self) -> &'static str {
                match self {
                    $(BinaryOp::$operator => TokenKind::$token.symbol().as_str(),)*
                }
            }

            fn compound_spelling(self) -> &'static str {
                match self {
                    $($(BinaryOp::$operator => TokenKind::$compound.symbol().as_str(),)?)*
                    _ => self.spelling(),
                }
            }
        }
    };
}

binary_operators! {
    Comma Comma 0,
    LogicalOr PipePipe 1,
    LogicalAnd AmpAmp 2,
    Or Pipe 3 PipeEq,
    Xor Caret 4 CaretEq,
    And Amp 5 AmpEq,
    Eq EqEq 6,
    Ne BangEq 6,
    Lt Lt 7,
    Gt Gt 7,
    Le LtEq 7,
    Ge GtEq 7,
    Spaceship Spaceship 8,
    Shl Shl 9 ShlEq,
    Shr Shr 9 ShrEq,
    Add Plus 10 PlusEq,
    Sub Minus 10 MinusEq,
    Mul Star 11 StarEq,
    Div Slash 11 SlashEq,
    Rem Percent 11 PercentEq,
    DotStar DotStar 12,
    ArrowStar ArrowStar 12,
}

impl Operator {
    /// An operator that takes two operands, as in a fold.
    pub(crate) fn of_infix_token(kind: TokenKind) -> Option<Operator> {
        let binary = BinaryOp::of_token(kind).map(Operator::Binary);
        let compound = BinaryOp::of_compound_token(kind).map(Operator::CompoundAssign);
        binary.or(compound).or((kind == TokenKind::Eq).then_some(Operator::Assign))
    }

    /// The operator that is named at `index`, after the keyword `operator`, and how many tokens spell it.
    pub(crate) fn named_at(tokens: Tokens<'_>, index: usize) -> Option<(Operator, usize)> {
        use TokenKind::*;
        Some(match (tokens.kind(index), tokens.kind(index + 1), tokens.kind(index + 2)) {
            (KwNew, LBracket, RBracket) => (Operator::NewArray, 3),
            (KwDelete, LBracket, RBracket) => (Operator::DeleteArray, 3),
            (LParen, RParen, _) => (Operator::Call, 2),
            (LBracket, RBracket, _) => (Operator::Subscript, 2),
            (KwNew, ..) => (Operator::New, 1),
            (KwDelete, ..) => (Operator::Delete, 1),
            (Bang, ..) => (Operator::Not, 1),
            (Tilde, ..) => (Operator::Complement, 1),
            (PlusPlus, ..) => (Operator::Increment, 1),
            (MinusMinus, ..) => (Operator::Decrement, 1),
            (Arrow, ..) => (Operator::Arrow, 1),
            (KwCoAwait, ..) => (Operator::CoAwait, 1),
            (kind, ..) => (Operator::of_infix_token(kind)?, 1),
        })
    }

    /// What follows `operator` in the function's name.
    pub fn spelling(self) -> &'static str {
        match self {
            Operator::New => "new",
            Operator::NewArray => "new[]",
            Operator::Delete => "delete",
            Operator::DeleteArray => "delete[]",
            Operator::Binary(operator) => operator.spelling(),
            Operator::CompoundAssign(operator) => operator.compound_spelling(),
            Operator::Assign => "=",
            Operator::Not => "!",
            Operator::Complement => "~",
            Operator::Increment => "++",
            Operator::Decrement => "--",
            Operator::Arrow => "->",
            Operator::Call => "()",
            Operator::Subscript => "[]",
            Operator::CoAwait => "co_await",
        }
    }
}

impl UnaryOp {
    pub fn spelling(self) -> &'static str {
        match self {
            UnaryOp::Plus => "+",
            UnaryOp::Minus => "-",
            UnaryOp::Not => "!",
            UnaryOp::Complement => "~",
            UnaryOp::Deref => "*",
            UnaryOp::AddressOf => "&",
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => "++",
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => "--",
            UnaryOp::Real => "__real__",
            UnaryOp::Imag => "__imag__",
        }
    }
}

impl Builtin {
    pub fn spelling(self) -> &'static str {
        match self {
            Builtin::Void => "void",
            Builtin::Bool => "bool",
            Builtin::Char => "char",
            Builtin::SignedChar => "signed char",
            Builtin::UnsignedChar => "unsigned char",
            Builtin::WChar => "wchar_t",
            Builtin::Char8 => "char8_t",
            Builtin::Char16 => "char16_t",
            Builtin::Char32 => "char32_t",
            Builtin::Short => "short",
            Builtin::UnsignedShort => "unsigned short",
            Builtin::Int => "int",
            Builtin::UnsignedInt => "unsigned int",
            Builtin::Long => "long",
            Builtin::UnsignedLong => "unsigned long",
            Builtin::LongLong => "long long",
            Builtin::UnsignedLongLong => "unsigned long long",
            Builtin::Int128 => "__int128",
            Builtin::UnsignedInt128 => "unsigned __int128",
            Builtin::Float => "float",
            Builtin::Double => "double",
            Builtin::LongDouble => "long double",
            Builtin::Float128 => "__float128",
            Builtin::NullPtr => "std::nullptr_t",
        }
    }
}

impl Specifiers {
    pub(crate) fn of_keyword(kind: TokenKind) -> Option<Specifiers> {
        use TokenKind::*;
        Some(match kind {
            KwConst => Specifiers::CONST,
            KwVolatile => Specifiers::VOLATILE,
            KwRestrict => Specifiers::RESTRICT,
            KwStatic => Specifiers::STATIC,
            KwExtern => Specifiers::EXTERN,
            KwThreadLocal | KwThread => Specifiers::THREAD_LOCAL,
            KwMutable => Specifiers::MUTABLE,
            KwTypedef => Specifiers::TYPEDEF,
            KwInline => Specifiers::INLINE,
            KwVirtual => Specifiers::VIRTUAL,
            KwExplicit => Specifiers::EXPLICIT,
            KwFriend => Specifiers::FRIEND,
            KwConstexpr => Specifiers::CONSTEXPR,
            KwConsteval => Specifiers::CONSTEVAL,
            KwConstinit => Specifiers::CONSTINIT,
            KwComplex => Specifiers::COMPLEX,
            _ => return None,
        })
    }
}
