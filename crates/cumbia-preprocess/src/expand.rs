//! Macro expansion.
//!
//! Replacements wait, reversed, on one stack that is read before the file. A macro is disabled until the
//! stack has shrunk below its replacement. A list is expanded in isolation by putting `Eof` under it.

use std::ops::Range;
use std::sync::Arc;

use cumbia_source::{Diagnostic, Span, Symbol, Token, TokenFlags, TokenKind, sym};
use smallvec::SmallVec;

use crate::directive::parenthesized;
use crate::engine::Engine;
use crate::escape::quote;
use crate::include::{HeaderName, Search};
use crate::macros::{Builtin, Definition, Macro, SymbolSet, with_spacing};
use crate::output::{Located, Spelling};
use crate::print::stringize;
use crate::{features, lexer};

const MAX_NESTING: usize = 256;
/// How many tokens one outermost invocation may handle.
const MAX_WORK: usize = 1 << 24;
const END: Located = Located::synthetic(Token::EOF);
/// Stands for an empty operand of `##`.
const PLACEMARKER: Located = END;

#[derive(Default)]
pub(crate) struct Expander {
    pending: Vec<Located>,
    /// The macros being rescanned, each with the height of `pending` under its replacement.
    active: Vec<(Symbol, usize)>,
    disabled: SymbolSet,
    /// The outermost invocation, or the directive being run.
    pub(crate) invocation: Span,
    /// The offset of the name that began the current expansion, which gives `__LINE__`.
    line_anchor: u32,
    /// Whether an expansion to nothing left its leading space to the next token.
    owes_space: bool,
    nesting: usize,
    open_argument_lists: usize,
    work: usize,
    spare_buffers: Vec<Vec<Located>>,
}

impl Expander {
    pub(crate) fn begin(&mut self, start: Span) {
        self.invocation = start;
        self.work = 0;
    }

    pub(crate) fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub(crate) fn is_collecting_arguments(&self) -> bool {
        self.open_argument_lists > 0
    }

    /// Makes `tokens` the next to be read.
    pub(crate) fn push(&mut self, tokens: &[Located]) {
        self.work += tokens.len() + 1;
        self.pending.extend(tokens.iter().rev());
    }

    /// Makes `tokens` the next to be read, followed by an `Eof` that the caller must take.
    pub(crate) fn push_isolated(&mut self, tokens: &[Located]) {
        self.pending.push(END);
        self.push(tokens);
    }

    #[inline]
    pub(crate) fn leave_finished_macros(&mut self) {
        while let Some(&(name, floor)) = self.active.last()
            && floor >= self.pending.len()
        {
            self.disabled.remove(name);
            self.active.pop();
        }
    }

    fn buffer(&mut self) -> Vec<Located> {
        self.spare_buffers.pop().unwrap_or_default()
    }

    fn recycle(&mut self, mut buffer: Vec<Located>) {
        buffer.clear();
        self.spare_buffers.push(buffer);
    }
}

#[derive(Default)]
struct Arguments {
    /// The arguments as written, then the expansions of those that were needed.
    tokens: Vec<Located>,
    raw: SmallVec<[Range<usize>; 8]>,
    expanded: SmallVec<[Option<Range<usize>>; 8]>,
    /// Whether the variable arguments were left out, which makes `, ## __VA_ARGS__` drop its comma.
    omits_variadic: bool,
}

impl Engine<'_> {
    /// The next token, unexpanded. The end of a file is never passed.
    #[inline]
    pub(crate) fn next_raw(&mut self) -> Located {
        self.expander.leave_finished_macros();
        let mut located = self.expander.pending.pop().unwrap_or_else(|| self.next_in_file());
        if std::mem::take(&mut self.expander.owes_space) {
            located.token.flags |= TokenFlags::LEADING_SPACE;
        }
        if self.expander.disabled.contains(located.token.text) {
            located.token.flags |= TokenFlags::NO_EXPAND;
        }
        located
    }

    fn next_in_file(&mut self) -> Located {
        loop {
            let located = self.frame.file.located(self.frame.index);
            match located.token.kind {
                TokenKind::Eof => return END,
                TokenKind::Hash if located.token.flags.contains(TokenFlags::LINE_START) => {
                    self.expander.open_argument_lists += 1;
                    self.directive();
                    self.expander.open_argument_lists -= 1;
                    if let Some(located) = self.expander.pending.pop() {
                        return located;
                    }
                }
                _ => {
                    self.frame.index += 1;
                    self.expander.invocation.end = located.span().end;
                    return located;
                }
            }
        }
    }

    pub(crate) fn peek_kind(&self) -> TokenKind {
        self.expander
            .pending
            .last()
            .map_or_else(|| self.frame.file.tokens[self.frame.index].kind, |next| next.token.kind)
    }

    pub(crate) fn next_expanded(&mut self) -> Located {
        loop {
            let located = self.next_raw();
            if let Some(located) = self.expand(located) {
                return located;
            }
        }
    }

    /// Replaces an invocation that starts at `name` and returns `None`, or returns the token that stands.
    #[inline]
    pub(crate) fn expand(&mut self, name: Located) -> Option<Located> {
        if name.token.kind != TokenKind::Ident || name.token.flags.contains(TokenFlags::NO_EXPAND) {
            return Some(name);
        }
        match self.macros.get(name.token.text).cloned() {
            Some(known) => self.expand_macro(name, &known),
            None => Some(name),
        }
    }

    fn expand_macro(&mut self, name: Located, known: &Arc<Macro>) -> Option<Located> {
        if self.expander.work > MAX_WORK || self.expander.nesting > MAX_NESTING {
            let problem = if self.expander.work > MAX_WORK { "is too large" } else { "is nested too deeply" };
            self.stop(Diagnostic::error("limit", format!("this macro expansion {problem}"), self.expander.invocation));
        }
        let is_written_here = name.at.file == self.frame.file.id && name.at.start >= self.expander.invocation.start;
        if is_written_here && self.expander.active.is_empty() {
            self.expander.line_anchor = name.at.start;
        }
        let line_anchor = self.expander.line_anchor;
        let definition = match &**known {
            _ if self.is_stopped => return Some(name),
            Macro::Defined(definition) => definition,
            Macro::Builtin(builtin) => return Some(self.expand_builtin(*builtin, name)),
            _ => return Some(name),
        };
        let mut arguments = Arguments::default();
        if definition.parameters.is_some() {
            if self.peek_kind() != TokenKind::LParen {
                return Some(name);
            }
            arguments = self.collect_arguments(name, definition)?;
        }
        let mut replacement = self.expander.buffer();
        self.substitute(definition, &definition.body, &mut arguments, &mut replacement);
        self.expander.line_anchor = line_anchor;
        if definition.has_paste {
            replacement.retain(|located| located.token.kind != PLACEMARKER.token.kind);
        }
        match replacement.first_mut() {
            Some(first) => *first = with_spacing(*first, name.token.flags),
            None => self.expander.owes_space = name.token.flags.contains(TokenFlags::LEADING_SPACE),
        }
        self.expander.active.push((name.token.text, self.expander.pending.len()));
        self.expander.disabled.insert(name.token.text);
        self.expander.push(&replacement);
        self.expander.recycle(replacement);
        if definition.parameters.is_some() {
            self.expander.recycle(arguments.tokens);
        }
        None
    }

    fn collect_arguments(&mut self, name: Located, definition: &Definition) -> Option<Arguments> {
        let expected = definition.parameters.as_ref().map_or(0, |parameters| parameters.len());
        let mut arguments = Arguments { tokens: self.expander.buffer(), ..Arguments::default() };
        let (mut depth, mut start) = (0, 0);
        self.next_raw();
        loop {
            let located = self.next_argument_token(name)?;
            let takes_commas = depth > 0 || (definition.is_variadic && arguments.raw.len() + 1 == expected);
            match located.token.kind {
                TokenKind::RParen if depth == 0 => break,
                TokenKind::RParen => depth -= 1,
                TokenKind::LParen => depth += 1,
                TokenKind::Comma if !takes_commas => {
                    arguments.raw.push(start..arguments.tokens.len());
                    start = arguments.tokens.len();
                    continue;
                }
                _ => {}
            }
            arguments.tokens.push(located);
        }
        let is_empty_list = arguments.raw.is_empty() && arguments.tokens.is_empty();
        if expected > 0 || !is_empty_list {
            arguments.raw.push(start..arguments.tokens.len());
        }
        if definition.is_variadic && arguments.raw.len() + 1 == expected {
            arguments.raw.push(0..0);
            arguments.omits_variadic = true;
        }
        arguments.omits_variadic |= expected == 1 && is_empty_list && !self.options.dialect.is_strict;
        if arguments.raw.len() != expected {
            self.wrong_argument_count(name, definition, arguments.raw.len());
            return None;
        }
        arguments.expanded.resize(expected, None);
        Some(arguments)
    }

    /// The next token inside the parentheses after `name`, or an error at the end of the input.
    fn next_argument_token(&mut self, name: Located) -> Option<Located> {
        let is_isolated = self.expander.has_pending();
        let located = self.next_raw();
        if located.token.kind != TokenKind::Eof {
            return Some(located);
        }
        if is_isolated {
            self.expander.pending.push(END);
        }
        self.error("macro-arguments", format!("the arguments of `{}` are never closed", name.token.text), name);
        None
    }

    #[cold]
    fn wrong_argument_count(&mut self, name: Located, definition: &Definition, given: usize) {
        let least = definition.parameters.as_ref().map_or(0, |all| all.len()) - usize::from(definition.is_variadic);
        let bound = if definition.is_variadic { "at least " } else { "" };
        let plural = if least == 1 { "" } else { "s" };
        let message = format!("the macro `{}` takes {bound}{least} argument{plural}, not {given}", name.token.text);
        let mut error = Diagnostic::error("macro-arguments", message, self.expander.invocation);
        if given > least {
            error = error.help("put parentheses around an argument that holds a comma");
        }
        self.report(error.label(definition.name_span, "it is defined here"));
    }

    /// Appends `body` to `out` with parameters replaced and `#` and `##` applied.
    fn substitute(
        &mut self,
        definition: &Definition,
        body: &[Located],
        arguments: &mut Arguments,
        out: &mut Vec<Located>,
    ) {
        // A cached header must hold no position in the user's files, which an edit could move.
        let hides_positions = !definition.is_system && self.macros.is_recording();
        let is_function = definition.parameters.is_some();
        let mut follows_paste = false;
        let mut owed_space = TokenFlags::empty();
        let mut index = 0;
        while let Some(&first) = body.get(index) {
            index += 1;
            if first.token.kind == TokenKind::HashHash {
                follows_paste = true;
                continue;
            }
            let stringizes = is_function && first.token.kind == TokenKind::Hash;
            let current = if stringizes { body[index] } else { first };
            index += usize::from(stringizes);
            let start = out.len();
            let precedes_paste =
                |index: usize| body.get(index).is_some_and(|next| next.token.kind == TokenKind::HashHash);
            if let Some(parameter) = definition.parameter_index(current.token.text) {
                let is_variadic = definition.is_variadic && parameter + 1 == arguments.raw.len();
                let follows_comma = index >= 3 && body[index - 3].token.kind == TokenKind::Comma;
                let range = if stringizes || follows_paste || precedes_paste(index) {
                    arguments.raw[parameter].clone()
                } else {
                    self.expanded_argument(arguments, parameter)
                };
                if follows_paste && is_variadic && follows_comma && !stringizes {
                    follows_paste = false;
                    if arguments.omits_variadic {
                        out.pop();
                    }
                    out.extend_from_slice(&arguments.tokens[range]);
                    continue;
                }
                out.extend_from_slice(&arguments.tokens[range]);
            } else if definition.is_variadic && current.token.text == sym::VA_OPT {
                let content = parenthesized(&body[index..]).unwrap_or_default();
                index += content.len() + 2;
                if !self.expanded_argument(arguments, arguments.raw.len() - 1).is_empty() {
                    self.substitute(definition, content, arguments, out);
                }
            } else {
                out.push(if hides_positions { Located::synthetic(current.token) } else { current });
            }
            if stringizes {
                let string = stringize(&out[start..]);
                out.truncate(start);
                out.push(Located::synthetic(string));
            }
            if out.len() == start && (follows_paste || precedes_paste(index)) {
                out.push(PLACEMARKER);
            }
            owed_space |= first.token.flags;
            if let Some(head) = out.get_mut(start) {
                *head = with_spacing(*head, std::mem::take(&mut owed_space));
            }
            if std::mem::take(&mut follows_paste) && start > 0 {
                self.paste(out, start);
            }
            if out.len() > MAX_WORK {
                self.stop(Diagnostic::error("limit", "this macro expansion is too large", self.expander.invocation));
                return out.clear();
            }
        }
    }

    /// Joins the token at `right` to the one before it.
    fn paste(&mut self, tokens: &mut Vec<Located>, right: usize) {
        let (first, second) = (tokens[right - 1], tokens[right]);
        let joined = if second.token.kind == PLACEMARKER.token.kind {
            first
        } else if first.token.kind == PLACEMARKER.token.kind {
            second
        } else {
            let mut text = SmallVec::<[u8; 128]>::from_slice(first.token.text.as_bytes());
            text.extend_from_slice(second.token.text.as_bytes());
            self.expander.work += text.len();
            let Some(token) = lexer::single_token(&text) else {
                let message =
                    format!("pasting `{}` and `{}` does not give a token", first.token.text, second.token.text);
                return self.report(Diagnostic::error("invalid-paste", message, self.expander.invocation));
            };
            Located::synthetic(token)
        };
        tokens[right - 1] = with_spacing(joined, first.token.flags);
        tokens.remove(right);
    }

    fn expanded_argument(&mut self, arguments: &mut Arguments, parameter: usize) -> Range<usize> {
        if let Some(range) = &arguments.expanded[parameter] {
            return range.clone();
        }
        let mut range = arguments.raw[parameter].clone();
        let raw = &arguments.tokens[range.clone()];
        if raw.iter().any(|located| located.token.kind == TokenKind::Ident && self.is_defined(located.token.text)) {
            self.expander.push_isolated(raw);
            range.start = arguments.tokens.len();
            self.drain_isolated(&mut arguments.tokens);
            range.end = arguments.tokens.len();
        }
        arguments.expanded[parameter] = Some(range.clone());
        range
    }

    /// Expands a list that nothing follows, such as the rest of a directive.
    pub(crate) fn expand_all(&mut self, tokens: &[Located]) -> Vec<Located> {
        let mut expanded = Vec::new();
        self.expander.push_isolated(tokens);
        self.drain_isolated(&mut expanded);
        expanded
    }

    fn drain_isolated(&mut self, out: &mut Vec<Located>) {
        self.expander.nesting += 1;
        loop {
            let located = self.next_expanded();
            if located.token.kind == TokenKind::Eof {
                break;
            }
            out.push(located);
        }
        self.expander.nesting -= 1;
    }

    /// Takes the parentheses after an operator such as `_Pragma`, and expands what they hold.
    pub(crate) fn operand_of(&mut self, name: Located) -> Option<Vec<Located>> {
        if self.peek_kind() != TokenKind::LParen {
            self.error("macro-arguments", format!("`{}` needs an operand in parentheses", name.token.text), name);
            return None;
        }
        self.next_raw();
        let mut tokens = Vec::new();
        let mut depth = 0;
        loop {
            let located = self.next_argument_token(name)?;
            match located.token.kind {
                TokenKind::RParen if depth == 0 => return Some(self.expand_all(&tokens)),
                TokenKind::RParen => depth -= 1,
                TokenKind::LParen => depth += 1,
                _ => {}
            }
            tokens.push(located);
        }
    }

    fn expand_builtin(&mut self, builtin: Builtin, name: Located) -> Located {
        let number = |value: i64| Token::new(TokenKind::Number, Symbol::intern(&value.to_string()));
        let file = self.frame.file.id;
        let token = match builtin {
            // It takes effect only where it reaches the output.
            Builtin::Pragma => return name,
            Builtin::File => match self.frame.presumed_name {
                Some(literal) => Token::new(TokenKind::StringLit, literal),
                None => quote(file.symbol().as_bytes()),
            },
            Builtin::FileName => quote(file.path().file_name().unwrap_or_default().as_encoded_bytes()),
            Builtin::Line => number(i64::from(self.frame.file.line(self.expander.line_anchor)) + self.frame.line_shift),
            Builtin::Counter => {
                let key = Symbol::intern("#counter");
                let value = match self.macros.get(key).map(|known| &**known) {
                    Some(&Macro::Counter(value)) => value,
                    _ => 0,
                };
                self.macros.set(key, Some(Arc::new(Macro::Counter(value + 1))));
                number(value.into())
            }
            Builtin::IncludeLevel => {
                self.is_reusable = false;
                number(self.depth as i64 - 1)
            }
            Builtin::HasInclude => number(self.has_include(name, Search::FromStart).into()),
            Builtin::HasIncludeNext => number(self.has_include(name, Search::Onward).into()),
            Builtin::HasIntrinsic | Builtin::HasAttribute => {
                let operand = self.operand_of(name).unwrap_or_default();
                let words: SmallVec<[&str; 3]> = operand.iter().map(|located| located.token.text.as_str()).collect();
                number(match (builtin, words.as_slice()) {
                    (Builtin::HasIntrinsic, [name]) => features::has_builtin(name).into(),
                    (Builtin::HasAttribute, [name]) => features::attribute_version(None, name).into(),
                    (Builtin::HasAttribute, [scope, "::", name]) => {
                        features::attribute_version(Some(scope), name).into()
                    }
                    _ => 0,
                })
            }
        };
        with_spacing(Located { token, at: Spelling::NONE }, name.token.flags)
    }

    fn has_include(&mut self, name: Located, search: Search) -> bool {
        let Some(operand) = self.operand_of(name) else { return false };
        let Some(header) = HeaderName::parse(&operand) else {
            self.error("macro-arguments", "expected \"FILE\" or <FILE>", name);
            return false;
        };
        self.find_header(&header, search).is_some()
    }
}
