//! The directives, other than the expressions of `#if` and the contents of `#pragma`.

use std::sync::Arc;

use cumbia_source::{Diagnostic, FileId, Span, Symbol, TokenFlags, TokenKind, sym};

use crate::engine::Engine;
use crate::include::{HeaderName, Search};
use crate::macros::{Definition, Macro, with_spacing};
use crate::output::Located;
use crate::print::spell;

/// One directive's line.
pub(crate) struct Line {
    pub(crate) name: Located,
    pub(crate) operands: Vec<Located>,
}

impl Line {
    fn span(&self) -> Span {
        self.name.span().cover(self.operands.last().unwrap_or(&self.name).span())
    }
}

impl Engine<'_> {
    /// Runs the directive whose `#` is next, and moves to the line where reading goes on.
    pub(crate) fn directive(&mut self) {
        let hash = self.frame.index;
        let name = self.frame.file.directive_name(hash).as_str();
        if matches!(name, "" | "endif" | "ident" | "sccs") {
            self.frame.index = self.frame.file.next_line(hash);
            return;
        }
        if matches!(name, "elif" | "elifdef" | "elifndef" | "else") {
            return self.skip_other_groups(hash);
        }
        // A directive among a macro's arguments must leave the record of that invocation as it was.
        let invocation = self.expander.invocation;
        if matches!(name, "if" | "ifdef" | "ifndef") {
            self.select_group(hash);
        } else {
            let line = self.take_line(hash);
            self.run_line(name, line);
        }
        self.expander.invocation = invocation;
    }

    fn run_line(&mut self, name: &str, mut line: Line) {
        match name {
            "define" => self.define(line),
            "undef" => {
                if let Some(name) = self.macro_name(&line) {
                    self.macros.set(name.token.text, None);
                }
            }
            "include" | "include_next" | "import" => self.include_directive(&line),
            "pragma" => self.pragma(&line.operands),
            "line" => self.set_line(&line),
            "error" => self.report(Diagnostic::error("error-directive", directive_text(&line), line.span())),
            "warning" => self.report(Diagnostic::warning("warning-directive", directive_text(&line), line.span())),
            _ if line.name.token.kind == TokenKind::Number => {
                line.operands.insert(0, line.name);
                self.set_line(&line);
            }
            _ => self.error("invalid-directive", format!("`#{name}` is not a directive"), line.name),
        }
    }

    fn take_line(&mut self, hash: usize) -> Line {
        let file = &self.frame.file;
        self.frame.index = file.next_line(hash);
        let operands = (hash + 2..self.frame.index).map(|index| file.located(index)).collect();
        let line = Line { name: file.located(hash + 1), operands };
        self.expander.invocation = line.span();
        line
    }

    /// Enters the first group of a conditional whose condition holds.
    fn select_group(&mut self, mut hash: usize) {
        while self.frame.file.tokens[hash].kind != TokenKind::Eof {
            let line = self.take_line(hash);
            let holds = match line.name.token.text.as_str() {
                "if" | "elif" => self.condition(&line),
                "ifdef" | "elifdef" => self.macro_name(&line).is_some_and(|name| self.is_defined(name.token.text)),
                "ifndef" | "elifndef" => self.macro_name(&line).is_some_and(|name| !self.is_defined(name.token.text)),
                _ => true,
            };
            match self.frame.file.group_end(hash) {
                Some(end) if !holds => {
                    self.note_skipped(hash, end);
                    hash = end;
                }
                _ => return,
            }
        }
        self.frame.index = hash;
    }

    fn skip_other_groups(&mut self, mut hash: usize) {
        while let Some(end) = self.frame.file.group_end(hash) {
            self.note_skipped(hash, end);
            hash = end;
        }
        let file = &self.frame.file;
        self.frame.index = if file.tokens[hash].kind == TokenKind::Eof { hash } else { file.next_line(hash) };
    }

    /// Notes the lines between two directives.
    fn note_skipped(&mut self, hash: usize, end: usize) {
        let file = &self.frame.file;
        if self.macros.is_recording() || file.id == FileId::NONE {
            return;
        }
        let end = file.located(end).at.start;
        let last = file.located(file.next_line(hash) - 1).span().end.min(end);
        let rest = memchr::memchr(b'\n', &file.text[last as usize..end as usize]);
        self.output.skipped.push(Span::new(file.id, rest.map_or(end, |length| last + length as u32), end));
    }

    pub(crate) fn is_defined(&mut self, name: Symbol) -> bool {
        self.macros.get(name).is_some()
    }

    fn macro_name(&mut self, line: &Line) -> Option<Located> {
        let first = line.operands.first().copied();
        let name = first.filter(|name| name.token.kind == TokenKind::Ident && name.token.text != sym::DEFINED);
        if name.is_none() {
            let message = format!("`#{}` needs the name of a macro", line.name.token.text);
            self.error("invalid-directive", message, first.unwrap_or(line.name));
        }
        name
    }

    fn define(&mut self, line: Line) {
        let Some(name) = self.macro_name(&line) else { return };
        let definition = match parse_definition(line.operands, self.macros.is_recording()) {
            Ok(definition) => definition,
            Err((message, at)) => return self.error("invalid-macro", message, at),
        };
        if !definition.is_system
            && let Some(Macro::Defined(previous)) = self.macros.get(name.token.text).map(|known| &**known)
            && !previous.is_equivalent(&definition)
        {
            let warning =
                Diagnostic::warning("macro-redefined", format!("`{}` is redefined", name.token.text), name.span())
                    .label(previous.name_span, "the previous definition is here");
            self.warn(warning);
        }
        self.macros.set(name.token.text, Some(Arc::new(Macro::Defined(definition))));
    }

    fn include_directive(&mut self, line: &Line) {
        if self.expander.is_collecting_arguments() {
            return self.error("invalid-directive", "`#include` cannot stand among a macro's arguments", line.name);
        }
        let at = line.operands.first().map_or(line.span(), |first| Span { start: first.at.start, ..line.span() });
        let is_literal = line.operands.first().is_some_and(|first| first.token.kind != TokenKind::Ident);
        let header = if is_literal {
            HeaderName::parse(&line.operands)
        } else {
            HeaderName::parse(&self.expand_all(&line.operands))
        };
        let Some(header) = header else {
            return self.stop(Diagnostic::error("invalid-directive", "expected \"FILE\" or <FILE>", at));
        };
        let search = if line.name.token.text == sym::INCLUDE_NEXT { Search::Onward } else { Search::FromStart };
        if let Some(file) = self.include(&header, search, at)
            && line.name.token.text == sym::IMPORT
        {
            self.close(&file);
        }
    }

    /// `#line` changes `__LINE__` and `__FILE__`. Diagnostics keep showing the text that was read.
    fn set_line(&mut self, line: &Line) {
        let operands = self.expand_all(&line.operands);
        let Some(number) = operands.first().and_then(|number| number.token.text.as_str().parse::<u32>().ok()) else {
            return self.error("invalid-directive", "`#line` needs a line number", line.name);
        };
        self.frame.line_shift = i64::from(number) - i64::from(self.frame.file.line(line.span().end)) - 1;
        if let Some(name) = operands.get(1).filter(|name| name.token.kind == TokenKind::StringLit) {
            self.frame.presumed_name = Some(name.token.text);
        }
    }
}

fn directive_text(line: &Line) -> String {
    format!("#{} {}", line.name.token.text, String::from_utf8_lossy(&spell(&line.operands))).trim_end().into()
}

type Invalid = (&'static str, Located);

/// `tokens` starts with the macro's name.
fn parse_definition(mut tokens: Vec<Located>, is_system: bool) -> Result<Definition, Invalid> {
    let name_span = tokens[0].span();
    let has_parameters = tokens.get(1).is_some_and(|next| {
        next.token.kind == TokenKind::LParen && !next.token.flags.contains(TokenFlags::LEADING_SPACE)
    });
    let (parameters, is_variadic, body_start) = if has_parameters {
        let (parameters, is_variadic, end) = parse_parameters(&tokens)?;
        (Some(parameters.into_boxed_slice()), is_variadic, end)
    } else {
        (None, false, 1)
    };
    let body = &mut tokens[body_start..];
    if let Some(first) = body.first_mut() {
        *first = with_spacing(*first, TokenFlags::empty());
    }
    if name_span.file == FileId::NONE {
        body.iter_mut().for_each(|located| *located = Located::synthetic(located.token));
    }
    let has_paste = body.iter().any(|located| located.token.kind == TokenKind::HashHash);
    let definition = Definition { parameters, is_variadic, body: (&*body).into(), has_paste, is_system, name_span };
    check_body(&definition)?;
    Ok(definition)
}

/// Returns the parameters, whether the last is variadic, and the index after `)`.
fn parse_parameters(tokens: &[Located]) -> Result<(Vec<Symbol>, bool, usize), Invalid> {
    let at = |index: usize| tokens[index.min(tokens.len() - 1)];
    let kind = |index: usize| tokens.get(index).map_or(TokenKind::Eof, |located| located.token.kind);
    let mut parameters = Vec::new();
    let mut index = 2;
    if kind(index) == TokenKind::RParen {
        return Ok((parameters, false, index + 1));
    }
    loop {
        match kind(index) {
            TokenKind::Ident if parameters.contains(&at(index).token.text) => {
                return Err(("this parameter is already declared", at(index)));
            }
            TokenKind::Ident => {
                parameters.push(at(index).token.text);
                index += 1;
            }
            TokenKind::Ellipsis => parameters.push(sym::VA_ARGS),
            _ => return Err(("expected the name of a parameter", at(index))),
        }
        let is_variadic = kind(index) == TokenKind::Ellipsis;
        index += usize::from(is_variadic);
        match kind(index) {
            TokenKind::RParen => return Ok((parameters, is_variadic, index + 1)),
            TokenKind::Comma if !is_variadic => index += 1,
            _ => return Err(("expected `)` after the macro's parameters", at(index))),
        }
    }
}

fn check_body(definition: &Definition) -> Result<(), Invalid> {
    let body = &*definition.body;
    let check_ends = |tokens: &[Located]| {
        let paste = tokens.first().into_iter().chain(tokens.last()).find(|end| end.token.kind == TokenKind::HashHash);
        paste.map_or(Ok(()), |&paste| Err(("`##` needs a token on each side", paste)))
    };
    check_ends(body)?;
    if definition.parameters.is_none() {
        return Ok(());
    }
    let is_optional = |located: &Located| definition.is_variadic && located.token.text == sym::VA_OPT;
    for (index, located) in body.iter().enumerate() {
        let is_operand = |next: &Located| is_optional(next) || definition.parameter_index(next.token.text).is_some();
        if located.token.kind == TokenKind::Hash && !body.get(index + 1).is_some_and(is_operand) {
            return Err(("`#` must be followed by a parameter", *located));
        }
        if is_optional(located) {
            let content = parenthesized(&body[index + 1..]).ok_or(("`__VA_OPT__` needs parentheses", *located))?;
            if let Some(&nested) = content.iter().find(|inner| is_optional(inner)) {
                return Err(("`__VA_OPT__` cannot be nested", nested));
            }
            check_ends(content)?;
        }
    }
    Ok(())
}

/// What lies inside the parentheses that `tokens` starts with.
pub(crate) fn parenthesized(tokens: &[Located]) -> Option<&[Located]> {
    let mut depth = 0;
    for (index, located) in tokens.iter().enumerate() {
        match located.token.kind {
            TokenKind::LParen => depth += 1,
            TokenKind::RParen if depth == 1 => return Some(&tokens[1..index]),
            _ if depth == 0 => return None,
            TokenKind::RParen => depth -= 1,
            _ => {}
        }
    }
    None
}
