//! Bytes to preprocessing tokens.
//!
//! The result depends on neither macros nor options, so one lexed file serves every view. Keywords stay
//! identifiers, and what cannot be a token becomes `Unknown`, which is an error only if it is not skipped.

use std::cell::RefCell;
use std::ops::Range;

use cumbia_source::{Symbol, Token, TokenFlags, TokenKind, sym};

/// Tokens, ended by `Eof`, and the offset of each.
pub(crate) struct Lexed {
    pub(crate) tokens: Vec<Token>,
    pub(crate) starts: Vec<u32>,
    /// The index of each `#` that starts a line.
    pub(crate) directives: Vec<u32>,
    pub(crate) unterminated_comment: Option<u32>,
}

pub(crate) fn lex(text: &[u8]) -> Lexed {
    thread_local!(static RECENT: RefCell<RecentWords> = RefCell::new(RecentWords::new()));
    RECENT.with_borrow_mut(|recent| lex_with(text, recent, |_| {}))
}

/// The bytes of each comment, with its delimiters.
pub fn comments(text: &[u8]) -> Vec<Range<usize>> {
    let mut comments = Vec::new();
    lex_with(text, &mut RecentWords::new(), |comment| comments.push(comment));
    comments
}

fn lex_with(text: &[u8], recent: &mut RecentWords, mut on_comment: impl FnMut(Range<usize>)) -> Lexed {
    let capacity = text.len() / 16 + 4;
    let mut lexed = Lexed {
        tokens: Vec::with_capacity(capacity),
        starts: Vec::with_capacity(capacity),
        directives: Vec::new(),
        unterminated_comment: None,
    };
    let line_start = TokenFlags::LINE_START | TokenFlags::LEADING_SPACE;
    let mut flags = line_start;
    let mut offset = if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    while let Some(&byte) = text.get(offset) {
        match byte {
            b' ' | b'\t' | b'\r' | 0x0b | 0x0c | 0 => {
                flags |= TokenFlags::LEADING_SPACE;
                offset += 1;
                while text.get(offset) == Some(&b' ') {
                    offset += 1;
                }
                continue;
            }
            b'\n' => {
                flags = line_start;
                offset += 1;
                continue;
            }
            b'\\' if skip_splices(text, offset) != offset => {
                offset = skip_splices(text, offset);
                continue;
            }
            b'/' => {
                let second = skip_splices(text, offset + 1);
                let end = match text.get(second) {
                    Some(b'/') => Some(end_of_line(text, second)),
                    Some(b'*') => Some(end_of_block_comment(text, second + 1).unwrap_or_else(|| {
                        lexed.unterminated_comment = Some(offset as u32);
                        text.len()
                    })),
                    _ => None,
                };
                if let Some(end) = end {
                    on_comment(offset..end);
                    flags |= TokenFlags::LEADING_SPACE;
                    offset = end;
                    continue;
                }
            }
            _ => {}
        }
        let special = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => recent.short_word(text, offset),
            b'<' if !flags.contains(TokenFlags::LINE_START) && expects_header(&lexed.tokens) => {
                header_name(text, offset)
            }
            _ => None,
        };
        let (token, end) = special.unwrap_or_else(|| token(text, offset));
        if token.kind == TokenKind::Hash && flags.contains(TokenFlags::LINE_START) {
            lexed.directives.push(lexed.tokens.len() as u32);
        }
        lexed.tokens.push(Token { flags, ..token });
        lexed.starts.push(offset as u32);
        flags = TokenFlags::empty();
        offset = end;
    }
    lexed.tokens.push(Token { flags: line_start, ..Token::EOF });
    lexed.starts.push(text.len() as u32);
    lexed
}

/// Short identifiers by their bytes. A hit costs one access to memory, where the interner makes three in a row.
struct RecentWords(Box<[(u128, Symbol)]>);

impl RecentWords {
    const BITS: u32 = 12;

    fn new() -> RecentWords {
        RecentWords(vec![(0, sym::EMPTY); 1 << Self::BITS].into())
    }

    /// The identifier at `start`, if it is plain ASCII and fits in 16 bytes.
    #[inline(always)]
    fn short_word(&mut self, text: &[u8], start: usize) -> Option<(Token, usize)> {
        let window: &[u8; 17] = text[start..].first_chunk()?;
        let length = window.iter().position(|&byte| !IS_WORD_BYTE[byte as usize])?;
        if matches!(window[length], b'"' | b'\'' | b'\\' | 0x80..) {
            return None;
        }
        let key = u128::from_le_bytes(*window.first_chunk()?) << (128 - 8 * length);
        let hash = (key as u64 ^ ((key >> 64) as u64).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.0[(hash >> (64 - Self::BITS)) as usize];
        if slot.0 != key {
            *slot = (key, Symbol::intern_bytes(&window[..length]));
        }
        Some((Token::new(TokenKind::Ident, slot.1), start + length))
    }
}

/// The token that `text` spells, if it is exactly one.
pub(crate) fn single_token(text: &[u8]) -> Option<Token> {
    let (token, end) = token(text, 0);
    (end == text.len() && token.kind != TokenKind::Unknown).then_some(token)
}

#[inline(always)]
fn token(text: &[u8], start: usize) -> (Token, usize) {
    let mut plain = Scanner::<false> { text, offset: start, met_backslash: false };
    let kind = plain.scan();
    if plain.met_backslash {
        return spliced_token(text, start);
    }
    let spelling = &text[start..plain.offset];
    let is_usual_spelling = kind.is_punctuator() && (spelling.len() == 1 || kind.symbol().as_bytes() == spelling);
    let symbol = if is_usual_spelling { kind.symbol() } else { Symbol::intern_bytes(spelling) };
    (Token::new(kind, symbol), plain.offset)
}

#[cold]
fn spliced_token(text: &[u8], start: usize) -> (Token, usize) {
    let mut scanner = Scanner::<true> { text, offset: start, met_backslash: false };
    let kind = scanner.scan();
    let mut spelling = Vec::new();
    let mut offset = start;
    while offset < scanner.offset {
        // A raw string keeps its splices.
        if text[offset] == b'"' && is_raw_prefix(&spelling) {
            spelling.extend_from_slice(&text[offset..scanner.offset]);
            break;
        }
        // An identifier is the same however its letters are written.
        if let Some((letter, length)) = universal_character(&text[offset..]).filter(|_| kind == TokenKind::Ident) {
            spelling.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
            offset = skip_splices(text, offset + length);
            continue;
        }
        spelling.push(text[offset]);
        offset = skip_splices(text, offset + 1);
    }
    (Token::new(kind, Symbol::intern_bytes(&spelling)), scanner.offset)
}

/// The character beyond ASCII that a `\u` or `\U` at the start of `text` names, and the length of that name.
fn universal_character(text: &[u8]) -> Option<(char, usize)> {
    let digits = match text {
        [b'\\', b'u', rest @ ..] => rest.get(..4)?,
        [b'\\', b'U', rest @ ..] => rest.get(..8)?,
        _ => return None,
    };
    let value = digits.iter().try_fold(0, |sum, &digit| Some(sum << 4 | char::from(digit).to_digit(16)?))?;
    Some((char::from_u32(value).filter(|letter| !letter.is_ascii())?, 2 + digits.len()))
}

fn is_raw_prefix(prefix: &[u8]) -> bool {
    matches!(prefix, b"R" | b"LR" | b"uR" | b"UR" | b"u8R")
}

fn expects_header(before: &[Token]) -> bool {
    match before {
        [.., hash, name] if hash.kind == TokenKind::Hash => {
            hash.flags.contains(TokenFlags::LINE_START)
                && matches!(name.text, sym::INCLUDE | sym::INCLUDE_NEXT | sym::IMPORT)
        }
        [.., name, paren] if paren.kind == TokenKind::LParen => {
            matches!(name.text.as_bytes(), b"__has_include" | b"__has_include_next")
        }
        _ => false,
    }
}

fn header_name(text: &[u8], start: usize) -> Option<(Token, usize)> {
    let end = start + memchr::memchr2(b'>', b'\n', &text[start..])? + 1;
    (text[end - 1] == b'>').then(|| (Token::new(TokenKind::HeaderName, Symbol::intern_bytes(&text[start..end])), end))
}

/// Steps over each backslash that ends a line. Like GCC, this allows blanks between the two.
#[inline]
fn skip_splices(text: &[u8], mut offset: usize) -> usize {
    while text.get(offset) == Some(&b'\\') {
        let blanks = text[offset + 1..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
        if text.get(offset + 1 + blanks) != Some(&b'\n') {
            break;
        }
        offset += blanks + 2;
    }
    offset
}

/// The backslash that splices the newline at `newline`, if there is one.
fn splice_before(text: &[u8], newline: usize) -> Option<usize> {
    text[..newline].iter().rposition(|byte| !matches!(byte, b' ' | b'\t' | b'\r')).filter(|&last| text[last] == b'\\')
}

fn end_of_line(text: &[u8], from: usize) -> usize {
    let mut newlines = memchr::memchr_iter(b'\n', &text[from..]).map(|offset| from + offset);
    newlines.find(|&newline| splice_before(text, newline).is_none()).unwrap_or(text.len())
}

fn end_of_block_comment(text: &[u8], from: usize) -> Option<usize> {
    let body = &text[from..];
    let closes = |&slash: &usize| {
        let mut end = slash;
        while end > 0 && body[end - 1] == b'\n' {
            let Some(backslash) = splice_before(body, end - 1) else { break };
            end = backslash;
        }
        end > 0 && body[end - 1] == b'*'
    };
    memchr::memchr_iter(b'/', body).find(closes).map(|slash| from + slash + 1)
}

static IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

/// Scans one token. The fast form ignores splices, and reports when it may have met one.
struct Scanner<'a, const SPLICES: bool> {
    text: &'a [u8],
    offset: usize,
    met_backslash: bool,
}

impl<const SPLICES: bool> Scanner<'_, SPLICES> {
    /// The next byte. The end of the text reads as a newline.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        let offset = if SPLICES { skip_splices(self.text, self.offset) } else { self.offset };
        let byte = self.text.get(offset).copied().unwrap_or(b'\n');
        self.met_backslash |= byte == b'\\';
        byte
    }

    #[inline(always)]
    fn bump(&mut self) {
        self.offset = if SPLICES { skip_splices(self.text, self.offset) } else { self.offset } + 1;
    }

    #[inline(always)]
    fn eat(&mut self, expected: &[u8]) -> bool {
        let start = self.offset;
        for &byte in expected {
            if self.peek() != byte {
                self.offset = start;
                return false;
            }
            self.bump();
        }
        true
    }

    #[inline(always)]
    fn longest(&mut self, endings: &[(&[u8], TokenKind)], otherwise: TokenKind) -> TokenKind {
        for &(ending, kind) in endings {
            if self.eat(ending) {
                return kind;
            }
        }
        otherwise
    }

    #[inline(always)]
    fn scan(&mut self) -> TokenKind {
        use TokenKind::*;
        let start = self.offset;
        let first = self.peek();
        self.bump();
        match first {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' => {
                self.word();
                if matches!(self.peek(), b'"' | b'\'') { self.prefixed_literal(start) } else { Ident }
            }
            b'0'..=b'9' => self.number(),
            b'"' | b'\'' => self.quoted(first, start),
            b'(' => LParen,
            b')' => RParen,
            b'[' => LBracket,
            b']' => RBracket,
            b'{' => LBrace,
            b'}' => RBrace,
            b';' => Semi,
            b',' => Comma,
            b'?' => Question,
            b'~' => Tilde,
            b'.' if self.peek().is_ascii_digit() => self.number(),
            b'.' => self.longest(&[(b"..", Ellipsis), (b"*", DotStar)], Dot),
            b':' => self.longest(&[(b":", ColonColon), (b">", RBracket)], Colon),
            b'+' => self.longest(&[(b"+", PlusPlus), (b"=", PlusEq)], Plus),
            b'-' => self.longest(&[(b">*", ArrowStar), (b">", Arrow), (b"-", MinusMinus), (b"=", MinusEq)], Minus),
            b'*' => self.longest(&[(b"=", StarEq)], Star),
            b'/' => self.longest(&[(b"=", SlashEq)], Slash),
            b'%' => self.longest(&[(b"=", PercentEq), (b">", RBrace), (b":%:", HashHash), (b":", Hash)], Percent),
            b'&' => self.longest(&[(b"&", AmpAmp), (b"=", AmpEq)], Amp),
            b'|' => self.longest(&[(b"|", PipePipe), (b"=", PipeEq)], Pipe),
            b'^' => self.longest(&[(b"=", CaretEq)], Caret),
            b'!' => self.longest(&[(b"=", BangEq)], Bang),
            b'=' => self.longest(&[(b"=", EqEq)], Eq),
            b'#' => self.longest(&[(b"#", HashHash)], Hash),
            b'>' => self.longest(&[(b">=", ShrEq), (b">", Shr), (b"=", GtEq)], Gt),
            b'<' => {
                // `<::` is `<` and `::`, not a digraph, unless `:` or `>` follows.
                let after = self.offset;
                let starts_qualified_name = self.eat(b"::") && !matches!(self.peek(), b':' | b'>');
                self.offset = after;
                if starts_qualified_name {
                    return Lt;
                }
                self.longest(
                    &[(b"<=", ShlEq), (b"<", Shl), (b"=>", Spaceship), (b"=", LtEq), (b":", LBracket), (b"%", LBrace)],
                    Lt,
                )
            }
            _ => {
                self.offset = start;
                if self.extended_letter() {
                    self.word();
                    return Ident;
                }
                self.offset = start + self.character().map_or(1, char::len_utf8);
                Unknown
            }
        }
    }

    #[inline(always)]
    fn word(&mut self) {
        loop {
            if !SPLICES {
                self.offset += self.text[self.offset..].iter().take_while(|&&byte| IS_WORD_BYTE[byte as usize]).count();
            }
            let byte = self.peek();
            if IS_WORD_BYTE[byte as usize] {
                self.bump();
            } else if (byte.is_ascii() && byte != b'\\') || !self.extended_letter() {
                return;
            }
        }
    }

    fn character(&self) -> Option<char> {
        let rest = &self.text[self.offset..];
        rest[..rest.len().min(4)].utf8_chunks().next()?.valid().chars().next()
    }

    #[cold]
    fn extended_letter(&mut self) -> bool {
        let is_letter = |c: &char| c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36f}' | '\u{10000}'..);
        let named = universal_character(&self.text[self.offset..]);
        let letter = named.or_else(|| self.character().map(|letter| (letter, letter.len_utf8())));
        letter.filter(|(letter, _)| is_letter(letter)).map(|(_, length)| self.offset += length).is_some()
    }

    fn number(&mut self) -> TokenKind {
        loop {
            let before = self.offset;
            match self.peek() {
                b'e' | b'E' | b'p' | b'P' => {
                    self.bump();
                    _ = self.eat(b"+") || self.eat(b"-");
                }
                b'\'' => {
                    self.bump();
                    if !IS_WORD_BYTE[self.peek() as usize] {
                        self.offset = before;
                        return TokenKind::Number;
                    }
                }
                byte if byte == b'.' || IS_WORD_BYTE[byte as usize] => self.bump(),
                _ => return TokenKind::Number,
            }
        }
    }

    fn prefixed_literal(&mut self, start: usize) -> TokenKind {
        let quote = self.peek();
        let prefix = &self.text[start..self.offset];
        if quote == b'"' && is_raw_prefix(prefix) {
            self.bump();
            return self.raw_string();
        }
        if !matches!(prefix, b"L" | b"u" | b"U" | b"u8") {
            return TokenKind::Ident;
        }
        self.bump();
        self.quoted(quote, start)
    }

    fn quoted(&mut self, quote: u8, start: usize) -> TokenKind {
        loop {
            let byte = self.peek();
            if byte == b'\n' {
                return TokenKind::Unknown;
            }
            self.bump();
            if byte == quote {
                break;
            }
            if byte == b'\\' && self.peek() != b'\n' {
                self.bump();
            }
        }
        self.literal_suffix(self.offset == start + 2);
        if quote == b'"' { TokenKind::StringLit } else { TokenKind::CharLit }
    }

    fn raw_string(&mut self) -> TokenKind {
        let rest = &self.text[self.offset..];
        let length = rest.iter().take(16).take_while(|byte| byte.is_ascii_graphic() && !b"()\\".contains(byte)).count();
        if rest.get(length) != Some(&b'(') {
            return TokenKind::Unknown;
        }
        let closer = [b")", &rest[..length], b"\""].concat();
        let Some(end) = memchr::memmem::find(&rest[length..], &closer) else {
            self.offset = self.text.len();
            return TokenKind::Unknown;
        };
        self.offset += length + end + closer.len();
        self.literal_suffix(false);
        TokenKind::StringLit
    }

    /// Takes only a suffix that the program or the library may declare, so that `"%"PRId64` stays two tokens.
    fn literal_suffix(&mut self, is_empty_string: bool) {
        let start = self.offset;
        self.word();
        let is_suffix = match &self.text[start..self.offset] {
            [b'_', b'_', ..] => false,
            [b'_', ..] | b"s" | b"sv" => true,
            b"h" | b"min" | b"ms" | b"us" | b"ns" | b"d" | b"y" | b"i" | b"il" | b"if" => is_empty_string,
            _ => false,
        };
        if !is_suffix {
            self.offset = start;
        }
    }
}
