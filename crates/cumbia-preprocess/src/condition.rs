//! The constant expressions of `#if`, computed in 64 bits.

use cumbia_source::{Token, TokenKind, sym};

use crate::directive::Line;
use crate::engine::Engine;
use crate::escape::{Encoding, QuotedLiteral};
use crate::output::Located;

const MAX_NESTING: usize = 256;

impl Engine<'_> {
    pub(crate) fn condition(&mut self, line: &Line) -> bool {
        let tokens = self.condition_tokens(line);
        let mut evaluator = Evaluator { tokens: &tokens, index: 0, nesting: 0, is_live: true };
        let result = evaluator.binary(0).and_then(|value| match evaluator.peek().kind {
            TokenKind::Eof => Ok(value),
            _ => Err(format!("expected an operator before `{}`", evaluator.peek().text)),
        });
        result.map(Value::is_true).unwrap_or_else(|message| {
            let at = tokens.get(evaluator.index).or(tokens.last()).copied();
            self.error("invalid-condition", message, at.unwrap_or(line.name));
            false
        })
    }

    /// Expands the line and answers each `defined`, also one that a macro produced.
    fn condition_tokens(&mut self, line: &Line) -> Vec<Located> {
        let mut tokens = Vec::with_capacity(line.operands.len());
        if !self.expander.is_collecting_arguments() {
            self.expander.begin(self.expander.invocation);
        }
        self.expander.push_isolated(&line.operands);
        loop {
            let mut located = self.next_expanded();
            match located.token.kind {
                TokenKind::Eof => return tokens,
                TokenKind::Ident if located.token.text == sym::DEFINED => {
                    let is_defined = self.defined_operand().unwrap_or_else(|| {
                        self.error("invalid-condition", "`defined` needs the name of a macro", located);
                        false
                    });
                    located.token = Token::new(TokenKind::Number, if is_defined { sym::ONE } else { sym::ZERO });
                }
                TokenKind::Ident => {
                    located.token.kind = TokenKind::of_identifier(located.token.text, self.options.dialect)
                }
                _ => {}
            }
            tokens.push(located);
        }
    }

    fn defined_operand(&mut self) -> Option<bool> {
        let mut take = |kind| (self.peek_kind() == kind).then(|| self.next_raw());
        let has_parentheses = take(TokenKind::LParen).is_some();
        let name = take(TokenKind::Ident)?;
        if has_parentheses {
            take(TokenKind::RParen)?;
        }
        Some(self.is_defined(name.token.text))
    }
}

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
}

impl Value {
    fn of(holds: bool) -> Value {
        Value { bits: holds.into(), is_unsigned: false }
    }

    fn is_true(self) -> bool {
        self.bits != 0
    }

    fn widened(self, is_unsigned: bool) -> i128 {
        if is_unsigned { self.bits.into() } else { (self.bits as i64).into() }
    }
}

struct Evaluator<'a> {
    tokens: &'a [Located],
    index: usize,
    nesting: usize,
    /// False in an operand that is not evaluated, where dividing by zero is no error.
    is_live: bool,
}

impl Evaluator<'_> {
    fn peek(&self) -> Token {
        self.tokens.get(self.index).map_or(Token::EOF, |located| located.token)
    }

    fn expect(&mut self, kind: TokenKind) -> Result<(), String> {
        if self.peek().kind != kind {
            return Err(format!("expected `{}` in this condition", kind.symbol()));
        }
        self.index += 1;
        Ok(())
    }

    fn operand(&mut self, is_evaluated: bool, minimum: u8) -> Result<Value, String> {
        if self.nesting == MAX_NESTING {
            return Err("this condition is nested too deeply".into());
        }
        let was_live = self.is_live;
        self.is_live &= is_evaluated;
        self.nesting += 1;
        let value = self.binary(minimum);
        self.nesting -= 1;
        self.is_live = was_live;
        value
    }

    fn binary(&mut self, minimum: u8) -> Result<Value, String> {
        let mut left = self.unary()?;
        loop {
            let operator = self.peek().kind;
            let Some(level) = precedence(operator).filter(|&level| level >= minimum) else { return Ok(left) };
            self.index += 1;
            left = match operator {
                TokenKind::Question => {
                    let then = self.operand(left.is_true(), 0)?;
                    self.expect(TokenKind::Colon)?;
                    let otherwise = self.operand(!left.is_true(), level)?;
                    let bits = if left.is_true() { then.bits } else { otherwise.bits };
                    Value { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned }
                }
                TokenKind::AmpAmp => Value::of(self.operand(left.is_true(), level + 1)?.is_true() && left.is_true()),
                TokenKind::PipePipe => Value::of(self.operand(!left.is_true(), level + 1)?.is_true() || left.is_true()),
                _ => {
                    let right = self.operand(true, level + 1)?;
                    match apply(operator, left, right) {
                        None if self.is_live => return Err("this condition divides by zero".into()),
                        value => value.unwrap_or(left),
                    }
                }
            };
        }
    }

    fn unary(&mut self) -> Result<Value, String> {
        use TokenKind::*;
        let token = self.peek();
        let value = match token.kind {
            Plus | Minus | Tilde | Bang => {
                self.index += 1;
                let value = self.operand(true, u8::MAX)?;
                return Ok(match token.kind {
                    Minus => Value { bits: value.bits.wrapping_neg(), ..value },
                    Tilde => Value { bits: !value.bits, ..value },
                    Bang => Value::of(!value.is_true()),
                    _ => value,
                });
            }
            LParen => {
                self.index += 1;
                let value = self.operand(true, 0)?;
                return self.expect(RParen).map(|()| value);
            }
            Number => {
                integer(token.text.as_str()).ok_or_else(|| format!("`{}` is not a 64-bit integer", token.text))?
            }
            CharLit => {
                let literal = QuotedLiteral::split(token.text);
                let is_unsigned = matches!(literal.encoding, Encoding::Utf16 | Encoding::Utf32);
                Value { bits: literal.character()?.0 as u64, is_unsigned }
            }
            KwTrue => Value::of(true),
            kind if kind == Ident || kind.is_keyword() => {
                if self.tokens.get(self.index + 1).is_some_and(|next| next.token.kind == LParen) {
                    return Err(format!("`{}` is not a function-like macro", token.text));
                }
                Value::of(false)
            }
            _ => return Err("expected a value in this condition".into()),
        };
        self.index += 1;
        Ok(value)
    }
}

fn precedence(operator: TokenKind) -> Option<u8> {
    use TokenKind::*;
    Some(match operator {
        Comma => 0,
        Question => 1,
        PipePipe => 2,
        AmpAmp => 3,
        Pipe => 4,
        Caret => 5,
        Amp => 6,
        EqEq | BangEq => 7,
        Lt | Gt | LtEq | GtEq => 8,
        Shl | Shr => 9,
        Plus | Minus => 10,
        Star | Slash | Percent => 11,
        _ => return None,
    })
}

/// `None` for a division by zero.
fn apply(operator: TokenKind, left: Value, right: Value) -> Option<Value> {
    use TokenKind::*;
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let (a, b) = (left.widened(is_unsigned), right.widened(is_unsigned));
    let result = match operator {
        EqEq => return Some(Value::of(a == b)),
        BangEq => return Some(Value::of(a != b)),
        Lt => return Some(Value::of(a < b)),
        Gt => return Some(Value::of(a > b)),
        LtEq => return Some(Value::of(a <= b)),
        GtEq => return Some(Value::of(a >= b)),
        Shl | Shr => {
            let (value, count) = (left.widened(left.is_unsigned), right.widened(right.is_unsigned));
            let distance = count.abs().min(64) as u32;
            let bits = if (operator == Shl) == (count >= 0) { value << distance } else { value >> distance };
            return Some(Value { bits: bits as u64, ..left });
        }
        Pipe => a | b,
        Caret => a ^ b,
        Amp => a & b,
        Plus => a + b,
        Minus => a - b,
        Star => a.wrapping_mul(b),
        Slash => a.checked_div(b)?,
        Percent => a.checked_rem(b)?,
        _ => return Some(right),
    };
    Some(Value { bits: result as u64, is_unsigned })
}

fn integer(text: &str) -> Option<Value> {
    let number = text.trim_end_matches(['u', 'U', 'l', 'L', 'z', 'Z']);
    let (radix, digits) = match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &number[2..]),
        [b'0', b'b' | b'B', ..] => (2, &number[2..]),
        [b'0', ..] => (8, number),
        _ => (10, number),
    };
    let mut digits = digits.chars().filter(|&c| c != '\'').peekable();
    digits.peek()?;
    let bits = digits.try_fold(0u64, |sum, c| sum.checked_mul(radix.into())?.checked_add(c.to_digit(radix)?.into()))?;
    Some(Value { bits, is_unsigned: text[number.len()..].contains(['u', 'U']) || bits > i64::MAX as u64 })
}
