//! The values and types of literals.

use std::sync::Arc;

use cumbia_preprocess::{Encoding, QuotedLiteral};
use smallvec::SmallVec;

use super::prelude::*;

impl Parser<'_> {
    pub(super) fn number(&mut self) -> Parse<ExprKind> {
        let text = self.token().text.as_bytes();
        let number = Numeral::split(text).or_else(|message| self.invalid(self.at.index, message))?;
        let literal = match number.value() {
            Ok(Some(literal)) => literal,
            Ok(None) => self.user_literal(number.widest(), &text[..text.len() - number.suffix.len()], number.suffix),
            Err(message) => return self.invalid(self.at.index, message),
        };
        self.bump();
        Ok(literal)
    }

    fn user_literal(&self, kind: ExprKind, spelling: &[u8], suffix: &[u8]) -> ExprKind {
        if suffix.is_empty() {
            return kind;
        }
        let (spelling, suffix) = (Symbol::intern_bytes(spelling), Symbol::intern_bytes(suffix));
        ExprKind::UserLiteral { literal: P::new(Expr { kind, loc: self.loc() }), spelling, suffix }
    }

    fn quoted_user_literal(&self, kind: ExprKind, suffix: &[u8]) -> ExprKind {
        let text = self.token().text.as_bytes();
        self.user_literal(kind, text.strip_suffix(suffix).unwrap_or(text), suffix)
    }

    fn unit_type(&self, encoding: Encoding) -> Builtin {
        match encoding {
            Encoding::Utf8 if self.input.standard >= Standard::Cxx20 => Builtin::Char8,
            Encoding::Ordinary | Encoding::Utf8 => Builtin::Char,
            Encoding::Utf16 => Builtin::Char16,
            Encoding::Utf32 => Builtin::Char32,
            Encoding::Wide => Builtin::WChar,
        }
    }

    fn invalid_literal<T>(&self, index: usize, message: &str) -> Parse<T> {
        self.invalid(index, Symbol::intern(message).as_str())
    }

    pub(super) fn character(&mut self) -> Parse<ExprKind> {
        let literal = QuotedLiteral::split(self.token().text);
        let (value, is_several) =
            literal.character().or_else(|message| self.invalid_literal(self.at.index, &message))?;
        let ty = if is_several { Builtin::Int } else { self.unit_type(literal.encoding) };
        let literal = self.quoted_user_literal(ExprKind::Int(value.into(), ty), literal.suffix);
        self.bump();
        Ok(literal)
    }

    /// Adjacent string literals.
    pub(super) fn string(&mut self) -> Parse<ExprKind> {
        let start = self.at.index;
        let tokens = self.tokens.0[start..].iter().take_while(|token| token.kind == StringLit);
        let pieces: SmallVec<[_; 2]> = tokens.map(|token| QuotedLiteral::split(token.text)).collect();
        let prefixed = pieces.iter().map(|piece| piece.encoding).find(|&encoding| encoding != Encoding::Ordinary);
        let encoding = prefixed.unwrap_or(Encoding::Ordinary);
        let suffix = pieces.iter().map(|piece| piece.suffix).find(|suffix| !suffix.is_empty()).unwrap_or_default();
        let mut units = Vec::new();
        for (index, piece) in (start..).zip(&pieces) {
            if ![Encoding::Ordinary, encoding].contains(&piece.encoding) || ![&[], suffix].contains(&piece.suffix) {
                return self.invalid(index, "these strings differ in prefix or suffix, and cannot be joined");
            }
            piece.decode(encoding, &mut units).or_else(|message| self.invalid_literal(index, &message))?;
        }
        let bytes = units.iter().flat_map(|unit| unit.to_le_bytes().into_iter().take(encoding.unit_bytes())).collect();
        let literal = self.quoted_user_literal(ExprKind::String(bytes, self.unit_type(encoding)), suffix);
        self.at.index += pieces.len();
        Ok(literal)
    }

    /// A string with neither prefix nor suffix.
    pub(super) fn plain_string(&mut self) -> Parse<Arc<[u8]>> {
        let start = self.at.index;
        if self.kind() != StringLit {
            return self.expected("a string");
        }
        match self.string()? {
            ExprKind::String(bytes, Builtin::Char) => Ok(bytes),
            _ => self.invalid(start, "this string can have no prefix or suffix"),
        }
    }
}

/// The parts of a numeric literal.
struct Numeral {
    radix: u32,
    /// All but the suffix and the separators.
    spelling: SmallVec<[u8; 32]>,
    prefix_length: usize,
    is_float: bool,
    suffix: &'static [u8],
}

impl Numeral {
    fn split(text: &'static [u8]) -> Result<Numeral, &'static str> {
        let (radix, prefix_length) = match text {
            [b'0', b'x' | b'X', ..] => (16, 2),
            [b'0', b'b' | b'B', ..] => (2, 2),
            _ => (10, 0),
        };
        let after_digits = |start: usize, radix: u32| {
            start + text[start..].iter().take_while(|&&byte| byte == b'\'' || char::from(byte).is_digit(radix)).count()
        };
        let mut end = after_digits(prefix_length, radix.max(10));
        let has_point = radix != 2 && text.get(end) == Some(&b'.');
        if has_point {
            end = after_digits(end + 1, radix);
        }
        if end == prefix_length + usize::from(has_point) {
            return Err("this number has no digits");
        }
        let has_exponent = matches!((radix, text.get(end)), (10, Some(b'e' | b'E')) | (16, Some(b'p' | b'P')));
        if has_exponent {
            let digits = end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
            end = after_digits(digits, 10);
            if end == digits {
                return Err("this exponent has no digits");
            }
        } else if has_point && radix == 16 {
            return Err("a hexadecimal floating-point number needs an exponent");
        }
        let suffix = &text[end..];
        if suffix.iter().any(|byte| matches!(byte, b'.' | b'+' | b'-' | b'\'')) {
            return Err("this is not a number");
        }
        let is_float = has_point || has_exponent;
        let radix = if radix == 10 && text[0] == b'0' && !is_float { 8 } else { radix };
        let spelling: SmallVec<_> = text[..end].iter().copied().filter(|&byte| byte != b'\'').collect();
        if !is_float && !spelling[prefix_length..].iter().all(|&digit: &u8| char::from(digit).is_digit(radix)) {
            return Err(if radix == 8 { "an octal number has no digit above 7" } else { "a binary digit is 0 or 1" });
        }
        Ok(Numeral { radix, spelling, prefix_length, is_float, suffix })
    }

    fn integer(&self) -> Option<u64> {
        self.spelling[self.prefix_length..].iter().try_fold(0u64, |sum, &digit| {
            sum.checked_mul(self.radix.into())?.checked_add(char::from(digit).to_digit(self.radix)?.into())
        })
    }

    fn float(&self, ty: Builtin) -> ExprKind {
        ExprKind::Float(Symbol::intern_bytes(&self.spelling), ty)
    }

    /// What a literal operator is given. One that takes a number too large for that reads its spelling.
    fn widest(&self) -> ExprKind {
        match self.is_float {
            true => self.float(Builtin::LongDouble),
            false => ExprKind::Int(self.integer().unwrap_or(u64::MAX).into(), Builtin::UnsignedLongLong),
        }
    }

    /// `None` if the suffix is not the language's.
    fn value(&self) -> Result<Option<ExprKind>, &'static str> {
        if self.is_float {
            return Ok(Some(self.float(match self.suffix {
                b"" => Builtin::Double,
                b"f" | b"F" => Builtin::Float,
                b"l" | b"L" | b"w" | b"W" => Builtin::LongDouble,
                b"q" | b"Q" => Builtin::Float128,
                _ => return Ok(None),
            })));
        }
        let (is_unsigned, length) = match self.suffix {
            [b'u' | b'U', length @ ..] | [length @ .., b'u' | b'U'] => (true, length),
            length => (false, length),
        };
        if !matches!(length, b"" | b"l" | b"L" | b"ll" | b"LL") {
            return Ok(None);
        }
        let value = self.integer().ok_or("this number is too large for any integer type")?;
        let ranks = [
            (Builtin::Int, Builtin::UnsignedInt, u64::from(u32::MAX)),
            (Builtin::Long, Builtin::UnsignedLong, u64::MAX),
            (Builtin::LongLong, Builtin::UnsignedLongLong, u64::MAX),
        ];
        let ty = ranks[length.len()..].iter().find_map(|&(signed, unsigned, max)| match value {
            _ if !is_unsigned && value <= max / 2 => Some(signed),
            _ if (is_unsigned || self.radix != 10) && value <= max => Some(unsigned),
            _ => None,
        });
        // Like nvcc, take a decimal number that fits no signed type as unsigned.
        Ok(Some(ExprKind::Int(value.into(), ty.unwrap_or(ranks[length.len().max(1)].1))))
    }
}
