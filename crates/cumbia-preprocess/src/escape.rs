//! Character and string literals: their parts, their escapes, and making one from text.

use cumbia_source::{Symbol, Token, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Ordinary,
    Utf8,
    Utf16,
    Utf32,
    Wide,
}

impl Encoding {
    pub fn unit_bytes(self) -> usize {
        match self {
            Encoding::Ordinary | Encoding::Utf8 => 1,
            Encoding::Utf16 => 2,
            Encoding::Utf32 | Encoding::Wide => 4,
        }
    }

    fn encode(self, character: char, units: &mut Vec<u32>) {
        match self.unit_bytes() {
            1 => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            2 => units.extend(character.encode_utf16(&mut [0; 2]).iter().map(|&unit| u32::from(unit))),
            _ => units.push(character.into()),
        }
    }
}

/// The parts of a character or string literal.
pub struct QuotedLiteral {
    pub encoding: Encoding,
    /// The user-defined suffix, or nothing.
    pub suffix: &'static [u8],
    content: &'static [u8],
    is_raw: bool,
}

impl QuotedLiteral {
    /// Splits the text of a `CharLit` or `StringLit` token.
    pub fn split(text: Symbol) -> QuotedLiteral {
        let text = text.as_bytes();
        let is_quote = |byte: &u8| matches!(byte, b'"' | b'\'');
        let open = text.iter().position(is_quote).unwrap_or(0);
        let close = text.iter().rposition(is_quote).unwrap_or(0);
        let prefix = &text[..open];
        let is_raw = prefix.ends_with(b"R");
        let mut content = text.get(open + 1..close).unwrap_or_default();
        if is_raw {
            let delimiter = content.iter().position(|&byte| byte == b'(').map_or(0, |paren| paren + 1);
            content = content.get(delimiter..content.len() - delimiter).unwrap_or_default();
        }
        let encoding = match prefix {
            [b'u', b'8', ..] => Encoding::Utf8,
            [b'u', ..] => Encoding::Utf16,
            [b'U', ..] => Encoding::Utf32,
            [b'L', ..] => Encoding::Wide,
            _ => Encoding::Ordinary,
        };
        QuotedLiteral { encoding, suffix: text.get(close + 1..).unwrap_or_default(), content, is_raw }
    }

    /// Appends the code units of the content in `encoding`, which concatenation may have widened.
    pub fn decode(&self, encoding: Encoding, units: &mut Vec<u32>) -> Result<(), String> {
        let mut rest = self.content;
        while let [first, tail @ ..] = rest {
            rest = match (first, tail) {
                (b'\\', [_, ..]) if !self.is_raw => escape(tail, encoding, units)?,
                (b'\r', [b'\n', ..]) => tail,
                _ if first.is_ascii() || encoding.unit_bytes() == 1 => {
                    units.push((*first).into());
                    tail
                }
                _ => {
                    let chunk = rest[..rest.len().min(4)].utf8_chunks().next();
                    let character = chunk.and_then(|chunk| chunk.valid().chars().next());
                    let character = character.ok_or("this literal is not valid UTF-8")?;
                    encoding.encode(character, units);
                    &rest[character.len_utf8()..]
                }
            };
        }
        Ok(())
    }

    /// The value of a character literal, and whether it has several characters and so has type `int`.
    pub fn character(&self) -> Result<(i64, bool), String> {
        let mut units = Vec::new();
        self.decode(self.encoding, &mut units)?;
        match (self.encoding, units.as_slice()) {
            (_, []) => Err("this character literal is empty".into()),
            (Encoding::Ordinary, &[unit]) => Ok(((unit as i8).into(), false)),
            (Encoding::Ordinary, _) => {
                Ok((units.iter().fold(0, |sum: i32, &unit| sum << 8 | unit as i32).into(), true))
            }
            (Encoding::Wide, &[unit]) => Ok(((unit as i32).into(), false)),
            (_, &[unit]) => Ok((unit.into(), false)),
            _ => Err("this character literal does not fit one code unit".into()),
        }
    }
}

/// Decodes the escape that `text` starts with, after its backslash, and returns what follows.
fn escape<'a>(text: &'a [u8], encoding: Encoding, units: &mut Vec<u32>) -> Result<&'a [u8], String> {
    let number = |text: &'a [u8], radix: u32, most: usize| {
        let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) = digits.fold((0, 0u64), |(count, value), digit| {
            (count + 1, value.saturating_mul(radix.into()).saturating_add(digit.into()))
        });
        (count, value, &text[count..])
    };
    let (value, rest) = match text[0] {
        b'0'..=b'7' => {
            let (_, value, rest) = number(text, 8, 3);
            (value, rest)
        }
        b'x' => match number(&text[1..], 16, usize::MAX) {
            (0, ..) => return Err("`\\x` needs hexadecimal digits".into()),
            (_, value, rest) => (value, rest),
        },
        letter @ (b'u' | b'U') => {
            let expected = if letter == b'u' { 4 } else { 8 };
            let (count, value, rest) = number(&text[1..], 16, expected);
            let character = char::from_u32(value as u32).filter(|_| count == expected);
            encoding.encode(character.ok_or("this universal character name is not valid")?, units);
            return Ok(rest);
        }
        letter => {
            let value = match letter {
                b'a' => 7,
                b'b' => 8,
                b'e' | b'E' => 27,
                b'f' => 12,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'v' => 11,
                other => other,
            };
            (value.into(), &text[1..])
        }
    };
    // Like GCC, keep the low bits of a value that does not fit.
    units.push(value as u32 & u32::MAX >> (32 - 8 * encoding.unit_bytes()));
    Ok(rest)
}

pub(crate) fn push_escaped(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            _ => out.push(byte),
        }
    }
}

/// The string literal whose value is `text`.
pub(crate) fn quote(text: &[u8]) -> Token {
    let mut literal = vec![b'"'];
    push_escaped(text, &mut literal);
    literal.push(b'"');
    Token::new(TokenKind::StringLit, Symbol::intern_bytes(&literal))
}

/// A string literal's content with `\"` and `\\` undone, as `_Pragma` reads it.
pub(crate) fn destringize(text: Symbol) -> Vec<u8> {
    let literal = QuotedLiteral::split(text);
    let mut bytes = literal.content.iter().copied().peekable();
    let mut out = Vec::with_capacity(literal.content.len());
    while let Some(byte) = bytes.next() {
        let is_escape = byte == b'\\' && !literal.is_raw;
        out.push(bytes.next_if(|next| is_escape && matches!(next, b'"' | b'\\')).unwrap_or(byte));
    }
    out
}
