//! The tokens of PTX text, and the pieces of grammar that modules and function bodies share.

use crate::number::{Format, Type};

pub(crate) type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    text: &'a str,
    line: u32,
}

pub(crate) fn tokenize(text: &str) -> Vec<Token<'_>> {
    let bytes = text.as_bytes();
    let at = |index: usize| bytes.get(index).copied().unwrap_or(0);
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let (mut tokens, mut end, mut line) = (Vec::new(), 0, 1);
    while end < bytes.len() {
        let (start, first) = (end, bytes[end]);
        let find = |closer: &str| text[start + 2..].find(closer).map_or(bytes.len(), |n| start + 2 + n + closer.len());
        end += 1;
        if first.is_ascii_whitespace() || first == 0 || (first == b'/' && matches!(at(end), b'/' | b'*')) {
            if first == b'/' {
                end = find(if at(end) == b'/' { "\n" } else { "*/" });
            }
            line += bytes[start..end].iter().filter(|&&byte| byte == b'\n').count() as u32;
            continue;
        }
        if first == b'"' {
            while end < bytes.len() && at(end) != b'"' {
                end += if at(end) == b'\\' { 2 } else { 1 };
            }
            end = bytes.len().min(end + 1);
        } else if is_word(first) || matches!(first, b'%' | b'.') {
            // An opcode keeps its dotted modifiers, but directives may be run together, as in `.reg.b32`.
            loop {
                let is_exponent_sign = matches!((at(end - 1), at(end)), (b'e' | b'E', b'+' | b'-'))
                    && first.is_ascii_digit()
                    && bytes[start..end].contains(&b'.');
                match at(end) {
                    b':' if at(end + 1) == b':' => end += 2,
                    byte if is_word(byte) || is_exponent_sign || (byte == b'.' && first != b'.') => end += 1,
                    _ => break,
                }
            }
        }
        tokens.push(Token { text: &text[start..end], line });
    }
    tokens
}

#[derive(Clone, Debug)]
pub(crate) enum Operand<'a> {
    /// A register, variable, function or label, plus a byte offset.
    Name(&'a str, u64),
    Not(&'a str),
    Integer(u64),
    Single(u32),
    Double(f64),
    Address(Box<Operand<'a>>),
    /// Anything in braces or parentheses, and the two sides of `a|b`.
    List(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    pub(crate) fn items(&self) -> &[Operand<'a>] {
        if let Operand::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    /// The bits of a literal, when it is used as a `ty`.
    pub(crate) fn literal(&self, ty: Type) -> Option<u64> {
        Some(match (self, ty.format) {
            (&Operand::Integer(bits), _) => bits,
            (&Operand::Single(bits), Some(Format::DOUBLE)) => f64::from(f32::from_bits(bits)).to_bits(),
            (&Operand::Single(bits), _) => bits.into(),
            (&Operand::Double(value), Some(Format::SINGLE)) => (value as f32).to_bits().into(),
            (&Operand::Double(value), _) => value.to_bits(),
            _ => return None,
        })
    }
}

/// What precedes the names in a declaration.
#[derive(Clone, Copy)]
pub(crate) struct Specifiers {
    pub(crate) ty: Type,
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    pub(crate) is_managed: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [Token<'a>]);

impl<'a> Cursor<'a> {
    /// The next token, which is empty at the end of the text.
    pub(crate) fn peek(&self) -> &'a str {
        self.0.first().map_or("", |token| token.text)
    }

    pub(crate) fn line(&self) -> u32 {
        self.0.first().map_or(0, |token| token.line)
    }

    pub(crate) fn bump(&mut self) -> Result<&'a str> {
        let (token, rest) = self.0.split_first().ok_or("the PTX text ends too early")?;
        self.0 = rest;
        Ok(token.text)
    }

    pub(crate) fn eat(&mut self, text: &str) -> bool {
        self.peek() == text && self.bump().is_ok()
    }

    pub(crate) fn error<T>(&self, expected: &str) -> Result<T> {
        Err(format!("PTX line {}: expected {expected}, found `{}`", self.line(), self.peek()))
    }

    pub(crate) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.error(&format!("`{text}`")) }
    }

    pub(crate) fn skip_line(&mut self, line: u32) {
        while self.line() == line && self.bump().is_ok() {}
    }

    pub(crate) fn skip_past(&mut self, text: &str) -> Result<()> {
        while self.bump()? != text {}
        Ok(())
    }

    /// Skips to just after the brace that closes one already read.
    pub(crate) fn skip_block(&mut self) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            match self.bump()? {
                "{" => depth += 1,
                "}" => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn integer(&mut self) -> Result<u64> {
        let start = *self;
        if let Operand::Integer(value) = self.operand()? { Ok(value) } else { start.error("an integer") }
    }

    /// Operands separated by commas, up to and including `closer`.
    pub(crate) fn operands(&mut self, closer: &str) -> Result<Vec<Operand<'a>>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.operand()?);
        }
        Ok(items)
    }

    pub(crate) fn operand(&mut self) -> Result<Operand<'a>> {
        let start = *self;
        let operand = match self.bump()? {
            "{" => Operand::List(self.operands("}")?),
            "(" => Operand::List(self.operands(")")?),
            "[" => {
                let mut items = self.operands("]")?;
                Operand::Address(Box::new(if items.len() == 1 { items.remove(0) } else { Operand::List(items) }))
            }
            "!" => Operand::Not(self.bump()?),
            "-" => match self.operand()? {
                Operand::Integer(value) => Operand::Integer(value.wrapping_neg()),
                Operand::Double(value) => Operand::Double(-value),
                _ => return start.error("a number"),
            },
            text if text.starts_with(|first: char| first.is_ascii_digit()) => match number(text) {
                Some(number) => number,
                None => return start.error("a number"),
            },
            name => {
                let has_offset = self.eat("+") || self.peek() == "-";
                Operand::Name(name, if has_offset { self.integer()? } else { 0 })
            }
        };
        Ok(if self.eat("|") { Operand::List(vec![operand, self.operand()?]) } else { operand })
    }

    pub(crate) fn specifiers(&mut self) -> Result<Specifiers> {
        let (mut ty, mut alignment, mut count, mut is_pointer, mut is_managed) = (None, 1, 1, false, false);
        while self.peek().starts_with('.') {
            match &self.bump()?[1..] {
                // After `.ptr`, the alignment is that of the pointee.
                "align" if is_pointer => drop(self.integer()?),
                "align" => alignment = self.integer()?,
                "ptr" => is_pointer = true,
                "v2" => count = 2,
                "v4" => count = 4,
                "attribute" => {
                    is_managed |= self.eat("(") && self.eat(".managed");
                    self.skip_past(")")?;
                }
                word => ty = Type::parse(word).or(ty),
            }
        }
        let Some(ty) = ty else { return self.error("a type that the simulator supports") };
        let size = ty.size() * count;
        Ok(Specifiers { ty, size, alignment: alignment.max(size), is_managed })
    }

    /// A declared name and its size in bytes, which is 0 for an array of unknown bound.
    pub(crate) fn declarator(&mut self, specifiers: Specifiers) -> Result<(&'a str, u64)> {
        let (name, mut size) = (self.bump()?, specifiers.size);
        while self.eat("[") {
            size = size.saturating_mul(if self.peek() == "]" { 0 } else { self.integer()? });
            self.expect("]")?;
        }
        if size >> 40 == 0 { Ok((name, size)) } else { self.error("a smaller array") }
    }
}

fn number(text: &str) -> Option<Operand<'static>> {
    let text = text.trim_end_matches('U');
    let digits = |start: usize, radix| u64::from_str_radix(&text[start..], radix).ok();
    Some(match text.as_bytes() {
        [b'0', b'f' | b'F', ..] => Operand::Single(digits(2, 16)? as u32),
        [b'0', b'd' | b'D', ..] => Operand::Double(f64::from_bits(digits(2, 16)?)),
        [b'0', b'x' | b'X', ..] => Operand::Integer(digits(2, 16)?),
        [b'0', b'b' | b'B', ..] => Operand::Integer(digits(2, 2)?),
        _ if text.contains('.') => Operand::Double(text.parse().ok()?),
        [b'0', ..] => Operand::Integer(digits(0, 8)?),
        _ => Operand::Integer(digits(0, 10)?),
    })
}

/// An instruction's name and modifiers, such as `add.rn.f32`.
pub(crate) struct Opcode<'a> {
    pub(crate) name: &'a str,
    pub(crate) modifiers: Vec<&'a str>,
    pub(crate) types: Vec<Type>,
}

impl<'a> Opcode<'a> {
    pub(crate) fn parse(text: &'a str) -> Opcode<'a> {
        let mut parts = text.split('.');
        let mut opcode = Opcode { name: parts.next().unwrap_or(""), modifiers: Vec::new(), types: Vec::new() };
        for part in parts {
            match Type::parse(part) {
                Some(ty) => opcode.types.push(ty),
                None => opcode.modifiers.push(part),
            }
        }
        opcode
    }

    /// Consumes a modifier. One that nobody consumes makes the instruction unsupported, so none is ever ignored.
    pub(crate) fn take(&mut self, modifier: &str) -> bool {
        self.take_any(&[modifier]).is_some()
    }

    pub(crate) fn take_any(&mut self, choices: &[&str]) -> Option<&'a str> {
        let index = self.modifiers.iter().position(|modifier| choices.contains(modifier))?;
        Some(self.modifiers.remove(index))
    }
}
