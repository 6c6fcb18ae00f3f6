//! Tokens back to text: the `#` operator, messages, and the output of `--emit preprocessed`.

use std::io::Write;

use cumbia_source::{FileId, LineIndex, Span, Symbol, Token, TokenFlags, TokenKind};
use rustc_hash::FxHashMap;

use crate::escape::{push_escaped, quote};
use crate::files::Files;
use crate::output::{Located, Pragma, Preprocessed};

fn spell_with(tokens: &[Located], out: &mut Vec<u8>, push: impl Fn(Token, &mut Vec<u8>)) {
    let written = tokens.iter().map(|located| located.token).filter(|token| token.kind != TokenKind::Eof);
    for (index, token) in written.enumerate() {
        if index > 0 && token.flags.contains(TokenFlags::LEADING_SPACE) {
            out.push(b' ');
        }
        push(token, out);
    }
}

pub(crate) fn spell(tokens: &[Located]) -> Vec<u8> {
    let mut text = Vec::new();
    spell_with(tokens, &mut text, |token, out| out.extend_from_slice(token.text.as_bytes()));
    text
}

pub(crate) fn stringize(tokens: &[Located]) -> Token {
    let mut text = vec![b'"'];
    spell_with(tokens, &mut text, |token, out| match token.kind {
        TokenKind::StringLit | TokenKind::CharLit => push_escaped(token.text.as_bytes(), out),
        _ => out.extend_from_slice(token.text.as_bytes()),
    });
    text.push(b'"');
    Token::new(TokenKind::StringLit, Symbol::intern_bytes(&text))
}

impl Preprocessed {
    /// The view as source text with line markers, like the output of `gcc -E`.
    pub fn to_text(&self, files: &dyn Files) -> Vec<u8> {
        let mut printer = Printer { out: Vec::new(), file: FileId::NONE, line: 0, previous: Span::default() };
        let mut line_indexes = FxHashMap::default();
        let mut is_in_pragma = false;
        for segment in &self.segments {
            let mut pragmas = segment.pragmas.iter().peekable();
            for (index, token) in (0..).zip(segment.tokens.iter()) {
                while let Some((_, pragma)) = pragmas.next_if(|(before, _)| *before == index) {
                    printer.pragma(*pragma);
                }
                let position = segment.position(index);
                let place = position.expansion.unwrap_or(position.spelling);
                let lines = line_indexes
                    .entry(place.file)
                    .or_insert_with(|| LineIndex::new(&files.read(place.file).unwrap_or_default()));
                let start = lines.line_column(place.start);
                if token.kind == TokenKind::PragmaUnroll {
                    printer.end_line();
                }
                if !is_in_pragma {
                    printer.move_to(place.file, start.line, start.column, segment.is_system);
                }
                is_in_pragma =
                    token.kind == TokenKind::PragmaUnroll || (is_in_pragma && token.kind != TokenKind::PragmaEnd);
                printer.token(*token, position.spelling);
            }
            pragmas.for_each(|(_, pragma)| printer.pragma(*pragma));
        }
        printer.end_line();
        printer.out
    }
}

struct Printer {
    out: Vec<u8>,
    file: FileId,
    line: u32,
    /// Where the last token is spelled.
    previous: Span,
}

impl Printer {
    fn is_at_line_start(&self) -> bool {
        self.out.last().is_none_or(|&last| last == b'\n')
    }

    fn end_line(&mut self) {
        if !self.is_at_line_start() {
            self.out.push(b'\n');
            self.line += 1;
        }
    }

    fn move_to(&mut self, file: FileId, line: u32, column: u32, is_system: bool) {
        if file == self.file && (self.line..self.line + 8).contains(&line) {
            self.out.extend(std::iter::repeat_n(b'\n', (line - self.line) as usize));
        } else {
            self.end_line();
            _ = write!(self.out, "# {line} ");
            self.out.extend_from_slice(quote(file.symbol().as_bytes()).text.as_bytes());
            self.out.extend_from_slice(if is_system { b" 3\n" } else { b"\n" });
        }
        (self.file, self.line) = (file, line);
        if self.is_at_line_start() {
            self.out.extend(std::iter::repeat_n(b' ', column.min(80) as usize - 1));
        }
    }

    fn token(&mut self, token: Token, spelling: Span) {
        let text = match token.kind {
            TokenKind::PragmaEnd => return self.end_line(),
            TokenKind::PragmaUnroll => b"#pragma unroll",
            _ => token.text.as_bytes(),
        };
        // Tokens that touched in the source cannot run together.
        let is_written = spelling.range().len() == text.len();
        let touches = is_written && (spelling.file, spelling.start) == (self.previous.file, self.previous.end);
        if !touches && !self.is_at_line_start() && self.out.last() != Some(&b' ') {
            self.out.push(b' ');
        }
        self.previous = if is_written { spelling } else { Span::default() };
        self.line += memchr::memchr_iter(b'\n', text).count() as u32;
        self.out.extend_from_slice(text);
    }

    fn pragma(&mut self, pragma: Pragma) {
        let label = |label: Option<Symbol>| label.map(|label| format!(", {label}")).unwrap_or_default();
        let text = match pragma {
            Pragma::Pack(bytes) => format!("pack({})", bytes.map(|bytes| bytes.to_string()).unwrap_or_default()),
            Pragma::PackPush(name) => format!("pack(push{})", label(name)),
            Pragma::PackPop(name) => format!("pack(pop{})", label(name)),
            Pragma::VisibilityPush(visibility) => format!("GCC visibility push({visibility})"),
            Pragma::VisibilityPop => "GCC visibility pop".into(),
            Pragma::ExecCheckDisable => "nv_exec_check_disable".into(),
        };
        self.end_line();
        _ = write!(self.out, "#pragma {text}");
        self.end_line();
    }
}
