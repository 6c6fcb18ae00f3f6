//! The shape of one declaration, found without knowing names: where it ends and what it may declare.
//!
//! The one rule of the language that makes this possible is that the first name among the specifiers is a
//! type, unless the declaration is of a function that has no return type.

use std::ops::Range;

use cumbia_preprocess::QuotedLiteral;
use cumbia_source::TokenKind::{self, *};
use cumbia_source::{Symbol, sym};
use smallvec::SmallVec;

use super::{IndexName, ItemKind, linkage_at};
use crate::ast::{Operator, Specifiers};
use crate::scan::{AngleEnd, Tokens, is_builtin_type, plain_attribute_name, starts_another_declaration};

#[derive(Default)]
pub(crate) struct Shape {
    /// The index after the declaration, which is past its start.
    pub(crate) end: usize,
    pub(crate) kind: ItemKind,
    pub(crate) names: SmallVec<[IndexName; 2]>,
    /// Where a function's body starts.
    pub(crate) body: Option<usize>,
    /// Whether no type or constant can depend on that body.
    pub(crate) is_body_opaque: bool,
    /// The name of the class that is defined, and the tokens between its braces.
    pub(crate) class: Option<(Option<Symbol>, Range<usize>)>,
    /// What the declaration's own `extern "..."` says.
    pub(crate) c_linkage: Option<bool>,
    /// Whether it matters even if nothing refers to it.
    pub(crate) is_root: bool,
}

impl Shape {
    /// `class` is the name of the enclosing class, which tells its constructors.
    pub(crate) fn scan(tokens: Tokens<'_>, start: usize, class: Option<Symbol>) -> Shape {
        let mut scanner = Scanner {
            tokens,
            index: start,
            class,
            shape: Shape::default(),
            parameters: SmallVec::new(),
            flags: Specifiers::empty(),
            has_header: false,
            is_template: false,
            has_placeholder: false,
            is_kept: false,
            is_guessed: false,
        };
        scanner.declaration();
        let mut shape = scanner.shape;
        shape.end = scanner.index.clamp(start + 1, tokens.0.len());
        if scanner.is_guessed {
            let head = start..shape.body.or(shape.class.as_ref().map(|class| class.1.start)).unwrap_or(shape.end);
            shape.names.extend(identifiers(tokens, head));
        }
        shape
    }
}

fn identifiers(tokens: Tokens<'_>, range: Range<usize>) -> impl Iterator<Item = IndexName> {
    tokens.0[range].iter().filter(|token| token.kind == Ident).map(|token| IndexName::Ident(token.text))
}

struct ScannedName {
    /// The last qualifier's identifier.
    qualifier: Option<Symbol>,
    /// `None` if the name stops after `::`, as in a pointer to member.
    last: Option<IndexName>,
    has_arguments: bool,
}

struct Scanner<'a> {
    tokens: Tokens<'a>,
    index: usize,
    class: Option<Symbol>,
    shape: Shape,
    /// The declaration's template parameters that are not templates.
    parameters: SmallVec<[Symbol; 8]>,
    flags: Specifiers,
    has_header: bool,
    /// Whether a header has parameters.
    is_template: bool,
    /// Whether the type holds `auto`.
    has_placeholder: bool,
    /// Whether an attribute has the entity emitted even if it is unused.
    is_kept: bool,
    /// Whether angle brackets did not balance, so that any identifier may be the declared one.
    is_guessed: bool,
}

impl Scanner<'_> {
    fn kind(&self) -> TokenKind {
        self.tokens.kind(self.index)
    }

    fn nth(&self, distance: usize) -> TokenKind {
        self.tokens.kind(self.index + distance)
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let is_there = self.kind() == kind;
        self.index += usize::from(is_there);
        is_there
    }

    fn step(&mut self) {
        self.index = self.tokens.step(self.index);
    }

    fn skip_rest(&mut self) {
        self.index = self.tokens.after_next(self.index, Semi);
    }

    fn attributes(&mut self) {
        let end = self.tokens.after_attributes(self.index);
        for token in self.tokens.0.get(self.index..end).unwrap_or_default().iter().filter(|token| token.kind == Ident) {
            self.is_kept |=
                matches!(plain_attribute_name(token.text), "global" | "constructor" | "destructor" | "used");
        }
        self.index = end;
    }

    fn declaration(&mut self) {
        self.prefixes();
        match self.kind() {
            KwUsing => self.using(),
            KwNamespace | KwConcept => {
                self.shape.names.push(IndexName::Ident(self.tokens.get(self.index + 1).text));
                self.skip_rest();
            }
            KwStaticAssert => self.skip_rest(),
            KwAsm => {
                self.shape.is_root = true;
                self.skip_rest();
            }
            KwPublic | KwProtected | KwPrivate => self.index += 1 + usize::from(self.nth(1) == Colon),
            PragmaUnroll => self.index = self.tokens.after_next(self.index, PragmaEnd),
            _ => {
                let has_type = self.specifiers();
                if self.shape.class.is_some()
                    && self.flags.is_empty()
                    && starts_another_declaration(self.tokens, self.index)
                {
                    return;
                }
                while self.init_declarator(has_type) {}
            }
        }
    }

    fn prefixes(&mut self) {
        loop {
            self.attributes();
            if let Some(c_linkage) = linkage_at(self.tokens, self.index) {
                self.shape.c_linkage = Some(c_linkage);
                self.flags |= Specifiers::EXTERN;
                self.index += 2;
                continue;
            }
            match (self.kind(), self.nth(1)) {
                (KwExtension, _) => self.index += 1,
                (KwTemplate, Lt) => self.template_header(),
                (KwRequires, _) => self.requires_clause(),
                (KwTemplate, _) | (KwExtern, KwTemplate) => {
                    let is_extern = self.eat(KwExtern);
                    self.index += 1;
                    self.shape.kind = ItemKind::Instantiation { is_extern };
                    self.shape.is_root = !is_extern;
                }
                _ => return,
            }
        }
    }

    fn template_header(&mut self) {
        self.has_header = true;
        self.is_template |= self.nth(2) != Gt;
        self.index += 1;
        // A default argument may compare a parameter, so the names are needed before the end can be found.
        let mut index = self.index + 1;
        let mut is_template = false;
        let mut depth = 1;
        while depth > 0 {
            let (token, next) = (self.tokens.get(index), self.tokens.kind(index + 1));
            let before = self.tokens.kind(index - 1);
            match token.kind {
                Ident
                    if depth == 1
                        && matches!(next, Comma | Gt | Eq)
                        && !matches!(before, Lt | Comma | ColonColon | Eq) =>
                {
                    self.parameters.extend((!is_template).then_some(token.text));
                }
                KwTemplate => is_template = true,
                Comma if depth == 1 => is_template = false,
                Lt if !self.parameters.contains(&self.tokens.get(index - 1).text) => depth += 1,
                Gt => depth -= 1,
                Shr => depth -= 2,
                Semi | LBrace | RBrace | Eof => break,
                _ => {}
            }
            index = self.tokens.step(index);
        }
        self.template_arguments();
    }

    fn template_arguments(&mut self) -> bool {
        if self.kind() != Lt {
            return false;
        }
        let end = self.tokens.angle_end(self.index, &self.parameters);
        self.is_guessed |= !matches!(end, AngleEnd::Exact(_));
        self.index = match end {
            AngleEnd::Exact(end) | AngleEnd::Guessed(end) => end,
            AngleEnd::None => self.index + 1,
        };
        true
    }

    /// Primaries joined by `&&` and `||`.
    fn requires_clause(&mut self) {
        loop {
            self.index += 1;
            match self.kind() {
                KwRequires => {
                    self.index += 1;
                    if self.kind() == LParen {
                        self.step();
                    }
                    if self.kind() == LBrace {
                        self.step();
                    }
                }
                Ident if self.nth(1) == LParen && self.tokens.get(self.index).text.as_str().starts_with("__") => {
                    self.index = self.tokens.after_group(self.index + 1);
                }
                Ident | ColonColon => _ = self.name(),
                LParen | KwTrue | KwFalse => self.step(),
                _ => return,
            }
            if !matches!(self.kind(), AmpAmp | PipePipe) {
                return;
            }
        }
    }

    fn using(&mut self) {
        self.index += 1;
        match self.kind() {
            KwNamespace => (self.shape.kind, self.shape.is_root) = (ItemKind::UsingDirective, true),
            // Its enumerators cannot be indexed.
            KwEnum => self.shape.is_root = true,
            _ => loop {
                self.eat(KwTypename);
                let name = self.name();
                self.shape.names.extend(name.last);
                self.attributes();
                if self.eat(Eq) && matches!(self.kind(), KwEnum | KwStruct | KwClass | KwUnion) {
                    self.class_or_enum();
                    self.shape.kind = ItemKind::Ordinary;
                }
                if !self.eat(Comma) {
                    break;
                }
            },
        }
        self.skip_rest();
    }

    fn name(&mut self) -> ScannedName {
        let mut qualifier = self.eat(ColonColon).then_some(sym::EMPTY);
        loop {
            self.eat(KwTemplate);
            let token = self.tokens.get(self.index);
            let last = match token.kind {
                Ident => {
                    self.index += 1;
                    IndexName::Ident(token.text)
                }
                KwDecltype if self.nth(1) == LParen => {
                    self.has_placeholder |= self.nth(2) == KwAuto;
                    self.index = self.tokens.after_group(self.index + 1);
                    IndexName::Ident(sym::EMPTY)
                }
                Tilde if self.nth(1) == Ident => {
                    self.index += 2;
                    IndexName::Destructor
                }
                KwOperator => self.operator_name(),
                _ => return ScannedName { qualifier, last: None, has_arguments: false },
            };
            let has_arguments = self.template_arguments();
            match last {
                IndexName::Ident(name) if self.eat(ColonColon) => qualifier = Some(name),
                _ => return ScannedName { qualifier, last: Some(last), has_arguments },
            }
        }
    }

    fn operator_name(&mut self) -> IndexName {
        self.index += 1;
        if let Some((operator, length)) = Operator::named_at(self.tokens, self.index) {
            self.index += length;
            return IndexName::Operator(operator);
        }
        let literal = self.tokens.get(self.index);
        if self.eat(StringLit) {
            let separate = self.tokens.get(self.index);
            let suffix = QuotedLiteral::split(literal.text).suffix;
            return IndexName::LiteralOperator(if self.eat(Ident) {
                separate.text
            } else {
                Symbol::intern_bytes(suffix)
            });
        }
        loop {
            match self.kind() {
                LParen | Semi | LBrace | RBrace | HeaderName | Eof => return IndexName::Conversion,
                KwDecltype | KwTypeof | KwAttribute => {
                    self.has_placeholder |= self.nth(2) == KwAuto;
                    self.index = self.tokens.step(self.index + 1);
                }
                Lt => _ = self.template_arguments(),
                kind => {
                    self.has_placeholder |= kind == KwAuto;
                    self.index += 1;
                }
            }
        }
    }

    /// Returns whether they hold a type.
    fn specifiers(&mut self) -> bool {
        let mut has_type = false;
        loop {
            self.attributes();
            let kind = self.kind();
            if self.shape.class.is_some() && starts_another_declaration(self.tokens, self.index) {
                return true;
            }
            match kind {
                KwExplicit if self.nth(1) == LParen => self.index = self.tokens.after_group(self.index + 1),
                KwTypename | KwRegister | KwExtension | KwNoinline => self.index += 1,
                _ if let Some(flag) = Specifiers::of_keyword(kind) => {
                    self.flags |= flag;
                    self.index += 1;
                }
                KwStruct | KwClass | KwUnion | KwEnum => {
                    has_type = true;
                    self.class_or_enum();
                }
                KwTypeof => {
                    has_type = true;
                    self.index = self.tokens.step(self.index + 1);
                }
                _ if kind == KwAuto || is_builtin_type(kind) => {
                    has_type = true;
                    self.has_placeholder |= kind == KwAuto;
                    self.index += 1;
                }
                KwDecltype if self.nth(2) == KwAuto => has_type = self.name().last.is_some(),
                Ident | ColonColon | KwDecltype if !has_type => {
                    let start = self.index;
                    let name = self.name();
                    if self.is_declarator(&name) {
                        self.index = start;
                        return false;
                    }
                    if self.kind() == LParen && self.tokens.get(start).text.as_str() == "__underlying_type" {
                        self.step();
                    }
                    has_type = true;
                }
                _ => return has_type,
            }
        }
    }

    /// Whether a name that no type precedes is that of a constructor, destructor, conversion or guide.
    fn is_declarator(&self, name: &ScannedName) -> bool {
        let Some(IndexName::Ident(last)) = name.last else { return true };
        self.kind() == LParen
            && (self.tokens.is_typeless_function(self.index)
                || (name.qualifier.or(self.class) == Some(last) && !self.tokens.opens_pointer_declarator(self.index)))
    }

    fn class_or_enum(&mut self) {
        let key = self.kind();
        self.index += 1;
        let is_scoped = key == KwEnum && (self.eat(KwClass) || self.eat(KwStruct));
        self.attributes();
        let name = self.name();
        if matches!(self.tokens.get(self.index).text, sym::FINAL | sym::GNU_FINAL)
            && matches!(self.nth(1), LBrace | Colon)
        {
            self.index += 1;
        }
        if !matches!(self.kind(), LBrace | Colon | Semi) {
            return;
        }
        self.declare(&name);
        while !matches!(self.kind(), LBrace | Semi | RBrace | HeaderName | Eof) {
            if !self.template_arguments() {
                self.step();
            }
        }
        if self.kind() != LBrace {
            return;
        }
        let open = self.index;
        self.step();
        let body = open + 1..(self.index - 1).max(open + 1);
        if key == KwEnum {
            self.shape.class = Some((None, open..open));
            let mut index = body.start;
            while !is_scoped && index < body.end {
                self.shape.names.extend(identifiers(self.tokens, index..index + 1));
                index = self.tokens.after_initializer(index) + 1;
            }
            return;
        }
        if key == KwUnion && name.last.is_none() && self.kind() == Semi {
            self.shape.names.extend(identifiers(self.tokens, body.clone()));
        }
        let identifier = if let Some(IndexName::Ident(identifier)) = name.last { Some(identifier) } else { None };
        self.shape.class = Some((identifier, body));
    }

    fn declare(&mut self, name: &ScannedName) {
        let Some(last) = name.last else { return };
        self.shape.names.push(last);
        if self.shape.kind != ItemKind::Ordinary {
            return;
        }
        if let Some(qualifier) = name.qualifier {
            self.shape.kind = ItemKind::Member { qualifier, name: last, is_template: self.is_template };
        } else if self.has_header && (name.has_arguments || !self.is_template) {
            self.shape.kind = ItemKind::Specialization;
        }
    }

    /// Scans up to a declarator's name and the brackets after it. Returns whether it is a function's, if it has a name.
    fn declarator(&mut self) -> Option<bool> {
        // For each open parenthesis, whether a pointer or reference follows it.
        let mut nested = SmallVec::<[bool; 4]>::new();
        let mut is_pointer = false;
        loop {
            self.attributes();
            match self.kind() {
                Star | Amp | AmpAmp => {
                    is_pointer = true;
                    self.flags.remove(Specifiers::CONST);
                }
                KwConst => self.flags |= Specifiers::CONST,
                KwVolatile | KwRestrict | KwNoinline | Ellipsis => {}
                LParen => nested.push(std::mem::take(&mut is_pointer)),
                LBracket => {
                    let start = self.index;
                    self.step();
                    self.shape.names.extend(identifiers(self.tokens, start..self.index));
                    return Some(false);
                }
                Ident | ColonColon | KwOperator | Tilde => {
                    let start = self.index;
                    let name = self.name();
                    if name.last.is_some() {
                        self.declare(&name);
                        break;
                    }
                    self.index = self.index.max(start + 1);
                    continue;
                }
                _ => return None,
            }
            self.index += 1;
        }
        self.attributes();
        while !is_pointer && self.kind() == RParen && !nested.is_empty() {
            is_pointer = nested.pop().unwrap_or_default();
            self.index += 1;
        }
        let holds_value =
            matches!(self.nth(1), Number | StringLit | CharLit | KwTrue | KwFalse | KwNullptr | Minus | Amp);
        Some(self.kind() == LParen && !holds_value)
    }

    /// Scans a declarator and what follows it. Returns whether another comes after a comma.
    fn init_declarator(&mut self, has_type: bool) -> bool {
        let outer_flags = self.flags;
        let declarator = self.declarator();
        let is_function = declarator == Some(true);
        let mut initializer = self.index..self.index;
        let mut has_parentheses = false;
        let is_continued = loop {
            self.attributes();
            match self.kind() {
                Semi | Comma => {
                    self.index += 1;
                    break self.tokens.kind(self.index - 1) == Comma;
                }
                RBrace | HeaderName | Eof => break false,
                // No declarator goes on with these, so a `;` is missing.
                KwNamespace | KwUsing | KwTypedef => break false,
                KwTemplate if self.nth(1) == Lt => break false,
                LBrace | Colon | KwTry | OpaqueBody if is_function || has_parentheses => {
                    self.function_body();
                    return false;
                }
                Arrow => {
                    if !has_type && self.shape.kind == ItemKind::Ordinary {
                        self.shape.kind = ItemKind::DeductionGuide;
                    }
                    self.has_placeholder = false;
                    self.index += 1;
                }
                KwRequires => self.requires_clause(),
                Eq | Colon | LBrace => {
                    initializer = self.index..self.tokens.after_initializer(self.index);
                    self.index = initializer.end;
                    if is_function && self.tokens.kind(initializer.start + 1) == KwDefault {
                        self.note_function_definition();
                    }
                }
                Lt => _ = self.template_arguments(),
                kind => {
                    has_parentheses |= kind == LParen && declarator.is_none();
                    self.has_placeholder |= kind == KwAuto || (kind == KwDecltype && self.nth(2) == KwAuto);
                    self.step();
                }
            }
        };
        if declarator == Some(false) {
            self.note_variable(initializer);
        }
        self.flags = outer_flags;
        is_continued
    }

    fn function_body(&mut self) {
        self.note_function_definition();
        let start = self.index;
        if self.eat(OpaqueBody) {
            return;
        }
        let Some(end) = self.tokens.after_function_body(start) else { return self.skip_rest() };
        self.index = end;
        self.shape.body = Some(start);
        self.shape.is_body_opaque =
            !self.has_placeholder && !self.flags.intersects(Specifiers::CONSTEXPR | Specifiers::CONSTEVAL);
    }

    fn note_function_definition(&mut self) {
        let on_demand = Specifiers::INLINE | Specifiers::STATIC | Specifiers::CONSTEXPR | Specifiers::CONSTEVAL;
        self.shape.is_root |= !self.is_template && (self.is_kept || !self.flags.intersects(on_demand));
    }

    fn note_variable(&mut self, initializer: Range<usize>) {
        let is_extern = self.flags.contains(Specifiers::EXTERN);
        let is_mere_declaration = initializer.is_empty() && (is_extern || self.has_header);
        let calls =
            self.tokens.0[initializer.clone()].windows(2).any(|pair| (pair[0].kind, pair[1].kind) == (Ident, LParen));
        let is_plain_constant = self.flags.contains(Specifiers::CONSTEXPR)
            || (self.flags.contains(Specifiers::CONST) && !is_extern && !initializer.is_empty() && !calls);
        self.shape.is_root |= !self.is_template
            && !is_mere_declaration
            && (self.is_kept || !is_plain_constant)
            && !self.flags.contains(Specifiers::TYPEDEF)
            && !matches!(self.shape.kind, ItemKind::Instantiation { .. });
    }
}
