//! Tokens as small values without a position, and the symbols that are known before anything is read.

use crate::Symbol;

/// One token. Its position is kept in a parallel array, so moving text does not change its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    pub kind: TokenKind,
    /// Empty in the preprocessor's output.
    pub flags: TokenFlags,
    /// The whole spelling, with a literal's prefix and suffix.
    pub text: Symbol,
}

impl Token {
    pub const EOF: Token = Token::new(TokenKind::Eof, sym::EMPTY);

    pub const fn new(kind: TokenKind, text: Symbol) -> Token {
        Token { kind, flags: TokenFlags::empty(), text }
    }

    /// A punctuator or keyword in its usual spelling.
    pub const fn of_kind(kind: TokenKind) -> Token {
        Token::new(kind, kind.symbol())
    }
}

bitflags::bitflags! {
    /// What the preprocessor needs to know about a token's surroundings.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct TokenFlags: u8 {
        const LEADING_SPACE = 1;
        const LINE_START = 2;
        /// A macro's name met inside its own expansion, which is never expanded again.
        const NO_EXPAND = 4;
    }
}

/// A C++ standard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standard {
    Cxx11,
    Cxx14,
    #[default]
    Cxx17,
    Cxx20,
}

/// What `-std` selects. The default is `gnu++17`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dialect {
    pub standard: Standard,
    /// `c++NN` as opposed to `gnu++NN`.
    pub is_strict: bool,
    /// The version of OpenCL C, such as 120, if that is the language. Its prelude is C++ of `standard`.
    pub opencl: Option<u32>,
}

macro_rules! vocabulary {
    (
        punctuators { $($punctuator:ident $punctuator_text:literal,)* }
        keywords { $($keyword:ident $keyword_text:literal,)* }
        alternate_spellings { $($alternate_text:literal $alternate:ident,)* }
        symbols { $($symbol:ident $symbol_text:literal,)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum TokenKind {
            $($punctuator,)*
            $($keyword,)*
            Ident,
            Number,
            CharLit,
            StringLit,
            /// `<name>` after `#include`. It never leaves the preprocessor.
            HeaderName,
            /// A stray character or an unterminated quote. It never leaves the preprocessor.
            Unknown,
            /// `#pragma unroll`, followed by its operand, if any, and `PragmaEnd`. `nounroll` has the operand `1`.
            PragmaUnroll,
            PragmaEnd,
            /// A function body that was cut out of the skeleton. Its text is the body's key.
            OpaqueBody,
            Eof,
        }

        const PUNCTUATOR_COUNT: usize = [$($punctuator_text,)*].len();
        const FIXED_COUNT: usize = TokenKind::Ident as usize;

        /// The kind of each predefined symbol that spells a token, by the symbol's index.
        const KINDS: &[TokenKind] = &[$(TokenKind::$punctuator,)* $(TokenKind::$keyword,)* $(TokenKind::$alternate,)*];

        pub(crate) const PREDEFINED: &[&str] =
            &[$($punctuator_text,)* $($keyword_text,)* $($alternate_text,)* $($symbol_text,)*];

        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum SymbolOrdinal { $($symbol,)* }

        /// Symbols that can be used as patterns.
        pub mod sym {
            use super::{KINDS, Symbol, SymbolOrdinal};

            $(pub const $symbol: Symbol = Symbol::predefined(KINDS.len() as u32 + SymbolOrdinal::$symbol as u32);)*
        }
    };
}

vocabulary! {
    punctuators {
        LParen "(", RParen ")", LBracket "[", RBracket "]", LBrace "{", RBrace "}", Semi ";", Colon ":",
        ColonColon "::", Comma ",", Dot ".", DotStar ".*", Ellipsis "...", Arrow "->", ArrowStar "->*", Question "?",
        Plus "+", Minus "-", Star "*", Slash "/", Percent "%", Amp "&", Pipe "|", Caret "^", Tilde "~", Bang "!",
        Eq "=", Lt "<", Gt ">", PlusEq "+=", MinusEq "-=", StarEq "*=", SlashEq "/=", PercentEq "%=", AmpEq "&=",
        PipeEq "|=", CaretEq "^=", EqEq "==", BangEq "!=", LtEq "<=", GtEq ">=", Spaceship "<=>", AmpAmp "&&",
        PipePipe "||", Shl "<<", Shr ">>", ShlEq "<<=", ShrEq ">>=", PlusPlus "++", MinusMinus "--", Hash "#",
        HashHash "##",
    }
    keywords {
        KwAlignas "alignas", KwAlignof "alignof", KwAsm "asm", KwAuto "auto", KwBool "bool", KwBreak "break",
        KwCase "case", KwCatch "catch", KwChar "char", KwChar8 "char8_t", KwChar16 "char16_t", KwChar32 "char32_t",
        KwClass "class", KwConcept "concept", KwConst "const", KwConsteval "consteval", KwConstexpr "constexpr",
        KwConstinit "constinit", KwConstCast "const_cast", KwContinue "continue", KwCoAwait "co_await",
        KwCoReturn "co_return", KwCoYield "co_yield", KwDecltype "decltype", KwDefault "default", KwDelete "delete",
        KwDo "do", KwDouble "double", KwDynamicCast "dynamic_cast", KwElse "else", KwEnum "enum", KwExplicit "explicit",
        KwExport "export", KwExtern "extern", KwFalse "false", KwFloat "float", KwFor "for", KwFriend "friend",
        KwGoto "goto", KwIf "if", KwInline "inline", KwInt "int", KwLong "long", KwMutable "mutable",
        KwNamespace "namespace", KwNew "new", KwNoexcept "noexcept", KwNullptr "nullptr", KwOperator "operator",
        KwPrivate "private", KwProtected "protected", KwPublic "public", KwRegister "register",
        KwReinterpretCast "reinterpret_cast", KwRequires "requires", KwReturn "return", KwShort "short",
        KwSigned "signed", KwSizeof "sizeof", KwStatic "static", KwStaticAssert "static_assert",
        KwStaticCast "static_cast", KwStruct "struct", KwSwitch "switch", KwTemplate "template", KwThis "this",
        KwThreadLocal "thread_local", KwThrow "throw", KwTrue "true", KwTry "try", KwTypedef "typedef",
        KwTypeid "typeid", KwTypename "typename", KwUnion "union", KwUnsigned "unsigned", KwUsing "using",
        KwVirtual "virtual", KwVoid "void", KwVolatile "volatile", KwWchar "wchar_t", KwWhile "while",
        KwAttribute "__attribute__", KwComplex "__complex__", KwExtension "__extension__", KwGnuAlignof "__alignof__",
        KwImag "__imag__", KwInt128 "__int128", KwLabel "__label__", KwNoinline "__noinline__", KwNull "__null",
        KwReal "__real__", KwRestrict "__restrict__", KwThread "__thread", KwTypeof "__typeof__",
    }
    alternate_spellings {
        "and" AmpAmp, "and_eq" AmpEq, "bitand" Amp, "bitor" Pipe, "compl" Tilde, "not" Bang, "not_eq" BangEq,
        "or" PipePipe, "or_eq" PipeEq, "xor" Caret, "xor_eq" CaretEq, "typeof" KwTypeof, "__typeof" KwTypeof,
        "__alignof" KwGnuAlignof, "__asm" KwAsm, "__asm__" KwAsm, "__attribute" KwAttribute, "__complex" KwComplex,
        "_Complex" KwComplex, "__const" KwConst, "__const__" KwConst, "__constinit" KwConstinit,
        "__decltype" KwDecltype, "__imag" KwImag, "__real" KwReal, "__inline" KwInline, "__inline__" KwInline,
        "__int128__" KwInt128, "__restrict" KwRestrict, "__signed" KwSigned, "__signed__" KwSigned,
        "__volatile" KwVolatile, "__volatile__" KwVolatile,
    }
    symbols {
        EMPTY "", ZERO "0", ONE "1", DEFINE "define", UNDEF "undef", INCLUDE "include", INCLUDE_NEXT "include_next",
        IMPORT "import", IFDEF "ifdef", IFNDEF "ifndef", ELIF "elif", ELIFDEF "elifdef", ELIFNDEF "elifndef",
        ENDIF "endif", LINE "line", ERROR "error", WARNING "warning", PRAGMA "pragma",
        PRAGMA_OPERATOR "_Pragma", DEFINED "defined",
        VA_ARGS "__VA_ARGS__", VA_OPT "__VA_OPT__", FINAL "final", GNU_FINAL "__final", OVERRIDE "override", STD "std",
        MAIN "main",
    }
}

impl TokenKind {
    /// What an identifier is once preprocessing is over: a keyword, an operator such as `and`, or still `Ident`.
    #[inline]
    pub fn of_identifier(name: Symbol, dialect: Dialect) -> TokenKind {
        use TokenKind::*;
        let Some(&kind) = KINDS.get(name.index()) else { return Ident };
        match kind {
            _ if dialect.opencl.is_some() && !kind.is_opencl_keyword() && !name.as_str().starts_with('_') => Ident,
            KwChar8 | KwConcept | KwConsteval | KwConstinit | KwCoAwait | KwCoReturn | KwCoYield | KwRequires
                if dialect.standard < Standard::Cxx20 && name == kind.symbol() =>
            {
                Ident
            }
            KwTypeof if dialect.is_strict && name.as_str() == "typeof" => Ident,
            _ => kind,
        }
    }

    fn is_opencl_keyword(self) -> bool {
        use TokenKind::*;
        matches!(self, KwBool | KwChar | KwDouble | KwFloat | KwInt | KwLong | KwShort | KwSigned | KwUnsigned | KwVoid)
            || matches!(self, KwConst | KwEnum | KwExtern | KwInline | KwRegister | KwStatic | KwStruct | KwTypedef)
            || matches!(self, KwUnion | KwVolatile | KwBreak | KwCase | KwContinue | KwDefault | KwDo | KwElse | KwFor)
            || matches!(self, KwGoto | KwIf | KwReturn | KwSwitch | KwWhile | KwFalse | KwSizeof | KwTrue | KwAsm)
    }

    /// The usual spelling of a punctuator or keyword; the empty symbol for any other kind.
    pub const fn symbol(self) -> Symbol {
        if (self as usize) < FIXED_COUNT { Symbol::predefined(self as u32) } else { sym::EMPTY }
    }

    pub const fn is_punctuator(self) -> bool {
        (self as usize) < PUNCTUATOR_COUNT
    }

    pub const fn is_keyword(self) -> bool {
        !self.is_punctuator() && (self as usize) < FIXED_COUNT
    }
}
