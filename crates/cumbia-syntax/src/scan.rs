//! Stepping over brackets without knowing any name. The outline and the parser's deferred ranges share it.
//!
//! Every function takes the index of a token and returns the index after what it skipped.

use cumbia_source::TokenKind::{self, *};
use cumbia_source::{Symbol, Token};

const MAX_ANGLE_DEPTH: usize = 256;

/// Tokens that read as `Eof` past their end.
#[derive(Clone, Copy)]
pub(crate) struct Tokens<'a>(pub(crate) &'a [Token]);

/// Where a template argument list ends.
#[derive(Clone, Copy)]
pub(crate) enum AngleEnd {
    Exact(usize),
    /// Some `<` inside must be less-than, and this end is the likeliest.
    Guessed(usize),
    None,
}

impl Tokens<'_> {
    #[inline]
    pub(crate) fn get(self, index: usize) -> Token {
        self.0.get(index).copied().unwrap_or(Token::EOF)
    }

    #[inline]
    pub(crate) fn kind(self, index: usize) -> TokenKind {
        self.get(index).kind
    }

    /// The `}` that matches the `{` at `open`.
    pub(crate) fn closing_brace(self, open: usize) -> Option<usize> {
        let mut depth = 0;
        let closes = |token: &Token| {
            depth += i32::from(token.kind == LBrace) - i32::from(token.kind == RBrace);
            depth == 0
        };
        Some(open + self.0[open..].iter().position(closes)?)
    }

    /// Skips the group that opens at `open`. Unclosed parentheses end before a `;` or the enclosing `}`.
    pub(crate) fn after_group(self, open: usize) -> usize {
        if self.kind(open) == LBrace {
            return self.closing_brace(open).map_or(self.0.len(), |close| close + 1);
        }
        self.after_parentheses(open, Semi)
    }

    /// Skips the parentheses after `for` or `if`, which may hold semicolons.
    pub(crate) fn after_statement_head(self, open: usize) -> usize {
        if self.kind(open) == LParen { self.after_parentheses(open, Eof) } else { open }
    }

    fn after_parentheses(self, open: usize, stop: TokenKind) -> usize {
        let mut depth = 0;
        let mut index = open;
        loop {
            match self.kind(index) {
                LParen | LBracket => depth += 1,
                RParen | RBracket if depth == 1 => return index + 1,
                RParen | RBracket => depth -= 1,
                LBrace => index = self.after_group(index) - 1,
                RBrace | Eof | HeaderName => return index,
                kind if kind == stop => return index,
                _ => {}
            }
            index += 1;
        }
    }

    /// Skips one token, or the group that it opens.
    pub(crate) fn step(self, index: usize) -> usize {
        if matches!(self.kind(index), LParen | LBracket | LBrace) { self.after_group(index) } else { index + 1 }
    }

    #[inline]
    pub(crate) fn is_attribute(self, index: usize) -> bool {
        match self.kind(index) {
            KwAttribute | KwAlignas => self.kind(index + 1) == LParen,
            LBracket => self.kind(index + 1) == LBracket,
            _ => false,
        }
    }

    pub(crate) fn after_attributes(self, mut index: usize) -> usize {
        while self.is_attribute(index) {
            index = self.after_group(index + usize::from(self.kind(index) != LBracket));
        }
        index
    }

    /// Matches the `<` at `open`. After one of `parameters`, which are no templates, or a member of one, `<` is
    /// less-than. Only a template header may hold `=`.
    pub(crate) fn angle_end(self, open: usize, parameters: &[Symbol]) -> AngleEnd {
        let is_header = open > 0 && self.kind(open - 1) == KwTemplate;
        let mut depth = 1;
        let mut closers = smallvec::SmallVec::<[(usize, usize); 8]>::new();
        let mut is_dependent = false;
        let mut index = open + 1;
        loop {
            let token = self.get(index);
            let follows_dependent = is_dependent;
            is_dependent &= matches!(token.kind, Ident | ColonColon);
            match token.kind {
                Ident if self.kind(index - 1) != ColonColon => is_dependent = parameters.contains(&token.text),
                KwOperator if matches!(self.kind(index + 1), Lt | Gt | Shr | Eq) => index += 1,
                Lt if depth == MAX_ANGLE_DEPTH => return AngleEnd::None,
                Lt => {
                    let before = self.kind(index - 1);
                    let is_cast = matches!(before, KwStaticCast | KwConstCast | KwDynamicCast | KwReinterpretCast);
                    depth += usize::from(is_cast || before == KwTemplate || (before == Ident && !follows_dependent));
                }
                Gt | Shr => {
                    depth = depth.saturating_sub(if token.kind == Gt { 1 } else { 2 });
                    if depth == 0 {
                        return AngleEnd::Exact(index + 1);
                    }
                    closers.push((index + 1, depth));
                }
                LParen | LBracket => index = self.after_group(index) - 1,
                LBrace => {
                    index = self.after_group(index) - 1;
                    let next = self.kind(index + 1);
                    if !next.is_punctuator() || matches!(next, LBracket | Tilde | ColonColon) {
                        break;
                    }
                }
                Eq if !is_header => break,
                Semi | RParen | RBracket | RBrace | OpaqueBody | HeaderName | Eof => break,
                _ => {}
            }
            index += 1;
        }
        let ends_specifier = |&&(mut end, closed_depth): &&(usize, usize)| {
            while self.kind(end) == ColonColon {
                end += 2;
            }
            let next = self.kind(end);
            closed_depth <= depth
                && (!next.is_punctuator()
                    || matches!(next, LBrace | LBracket | LParen | Colon | Semi | Star | Amp | Eq))
        };
        closers.iter().find(ends_specifier).map_or(AngleEnd::None, |&(end, _)| AngleEnd::Guessed(end))
    }

    /// Skips an initializer or default argument, up to the `,`, `;` or closing bracket after it.
    pub(crate) fn after_initializer(self, mut index: usize) -> usize {
        loop {
            index = match self.kind(index) {
                Comma | Semi | RParen | RBracket | RBrace | HeaderName | Eof => return index,
                KwOperator if self.kind(index + 1) == Comma => index + 2,
                Lt if index > 0 && !matches!(self.kind(index - 1), Number | RParen) => match self.angle_end(index, &[])
                {
                    AngleEnd::Exact(end) => end,
                    _ => index + 1,
                },
                _ => self.step(index),
            }
        }
    }

    /// Skips a function's body from its `try`, `:` or `{`, with its handlers. `None` if there is no `{`.
    pub(crate) fn after_function_body(self, start: usize) -> Option<usize> {
        let has_handlers = self.kind(start) == KwTry;
        let mut index = start + usize::from(has_handlers);
        if self.kind(index) == Colon {
            // Any other brace opens the initializer of a member.
            while self.kind(index) != LBrace || !self.ends_member_initializer(index - 1) {
                if matches!(self.kind(index), Semi | RBrace | HeaderName | Eof) {
                    return None;
                }
                index = self.step(index);
            }
        }
        if self.kind(index) != LBrace {
            return None;
        }
        index = self.after_group(index);
        Some(if has_handlers { self.after_handlers(index) } else { index })
    }

    fn ends_member_initializer(self, index: usize) -> bool {
        matches!(self.kind(index), RParen | RBrace | Ellipsis | Colon | Comma)
    }

    pub(crate) fn after_handlers(self, mut index: usize) -> usize {
        while self.kind(index) == KwCatch {
            index = self.after_statement_head(index + 1);
            if self.kind(index) == LBrace {
                index = self.after_group(index);
            }
        }
        index
    }

    /// Skips a statement. A malformed one ends at its `;` or before the enclosing `}`.
    pub(crate) fn after_statement(self, mut index: usize) -> usize {
        let mut open = smallvec::SmallVec::<[TokenKind; 8]>::new();
        'statement: loop {
            index = self.after_attributes(index);
            match self.kind(index) {
                kind @ (KwIf | KwFor | KwWhile | KwSwitch) => {
                    open.push(kind);
                    index = self.after_statement_head(index + 1 + usize::from(self.kind(index + 1) == KwConstexpr));
                    continue;
                }
                KwDo => {
                    open.push(KwDo);
                    index += 1;
                    continue;
                }
                Ident | KwDefault if self.kind(index + 1) == Colon => {
                    index += 2;
                    continue;
                }
                kind @ (KwCase | PragmaUnroll) => {
                    index = self.after_next(index, if kind == KwCase { Colon } else { PragmaEnd });
                    continue;
                }
                LBrace => index = self.after_group(index),
                KwTry if self.kind(index + 1) == LBrace => index = self.after_handlers(self.after_group(index + 1)),
                _ => index = self.after_next(index, Semi),
            }
            while let Some(kind) = open.pop() {
                match (kind, self.kind(index)) {
                    (KwIf, KwElse) => {
                        index += 1;
                        continue 'statement;
                    }
                    (KwDo, KwWhile) => index = self.after_next(index, Semi),
                    _ => {}
                }
            }
            return index;
        }
    }

    /// Skips past the next `wanted` or `;` outside brackets, or up to the enclosing `}`.
    pub(crate) fn after_next(self, mut index: usize, wanted: TokenKind) -> usize {
        loop {
            match self.kind(index) {
                RBrace | HeaderName | Eof => return index,
                kind if kind == wanted || kind == Semi => return index + 1,
                _ => index = self.step(index),
            }
        }
    }

    /// Whether the parentheses at `open`, after a name that no type precedes, belong to a constructor's
    /// definition or a deduction guide and not to a parenthesized declarator.
    pub(crate) fn is_typeless_function(self, open: usize) -> bool {
        !matches!(self.kind(open + 1), Star | Amp | AmpAmp)
            && matches!(self.kind(self.after_group(open)), Arrow | LBrace | Colon | OpaqueBody | KwNoexcept)
    }

    /// Whether the parentheses at `open` begin with a pointer, a reference or a pointer to member.
    pub(crate) fn opens_pointer_declarator(self, open: usize) -> bool {
        let index = self.after_attributes(open + 1);
        matches!(self.kind(index), Star | Amp | AmpAmp) || self.is_member_pointer(index)
    }

    /// Whether `A::B<C>::*` starts at `index`.
    pub(crate) fn is_member_pointer(self, mut index: usize) -> bool {
        index += usize::from(self.kind(index) == ColonColon);
        loop {
            index += usize::from(self.kind(index) == KwTemplate);
            index = match (self.kind(index), self.kind(index + 1)) {
                (Ident, Lt) => match self.angle_end(index + 1, &[]) {
                    AngleEnd::Exact(end) | AngleEnd::Guessed(end) => end,
                    AngleEnd::None => return false,
                },
                (Ident, _) => index + 1,
                (KwDecltype, LParen) => self.after_group(index + 1),
                _ => return false,
            };
            match (self.kind(index), self.kind(index + 1)) {
                (ColonColon, Star) => return true,
                (ColonColon, _) => index += 1,
                _ => return false,
            }
        }
    }
}

/// Whether a keyword names a fundamental type or part of one.
pub(crate) fn is_builtin_type(kind: TokenKind) -> bool {
    matches!(kind, KwVoid | KwBool | KwChar | KwWchar | KwChar8 | KwChar16 | KwChar32 | KwShort | KwInt | KwLong)
        || matches!(kind, KwSigned | KwUnsigned | KwFloat | KwDouble | KwInt128)
}

/// Whether a token after a class's closing brace shows that its `;` was forgotten.
pub(crate) fn starts_another_declaration(tokens: Tokens<'_>, index: usize) -> bool {
    let kind = tokens.kind(index);
    is_builtin_type(kind)
        || matches!(kind, KwClass | KwStruct | KwUnion | KwEnum | KwTemplate | KwNamespace | KwUsing | KwAuto)
        || (kind == Ident && tokens.kind(index + 1) == Ident)
}

/// An attribute's name without its surrounding underscores.
pub(crate) fn plain_attribute_name(name: Symbol) -> &'static str {
    let name = name.as_str();
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}
