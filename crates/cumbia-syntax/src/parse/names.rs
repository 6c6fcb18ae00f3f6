//! Names with their qualifiers and template arguments, and the names that a pack expansion may expand.

use cumbia_preprocess::QuotedLiteral;

use super::prelude::*;
use super::whole::Event;
use crate::Qualifier;

/// Where a name stands, which decides what a `<` in it means.
#[derive(Clone, Copy)]
pub(super) enum NameUse<'a> {
    /// No comparison can be here: a type, a declarator or a constraint.
    Declared,
    Value,
    /// At the start of what may be either.
    TypeOrValue,
    /// After `.` or `->` and an object that begins at `start`.
    Member {
        object: &'a P<Expr>,
        start: usize,
        is_arrow: bool,
    },
}

/// The outcome of reading a part of a name.
pub(super) struct Remembered {
    result: Parse<NamePart>,
    index: usize,
    is_split: bool,
    events: Vec<Event>,
}

#[derive(Clone)]
enum NamePart {
    Args(P<[TemplateArg]>),
    Decltype(P<Expr>),
}

/// The tokens of a pattern, and those of `sizeof...`, whose packs no outer expansion sees.
pub(super) struct Expansion {
    tokens: std::ops::Range<usize>,
    ellipsis: usize,
}

impl Parser<'_> {
    pub(super) fn at_name(&self) -> bool {
        match self.kind() {
            Ident | KwDecltype => true,
            ColonColon => !matches!(self.nth(1), KwNew | KwDelete | Star),
            _ => false,
        }
    }

    /// Stops before the `::*` of a pointer to member.
    pub(super) fn name(&mut self, name_use: NameUse<'_>) -> Parse<Name> {
        let start = self.at.index;
        let is_global = self.eat(ColonColon);
        let mut qualifiers = Vec::new();
        loop {
            let is_template = self.eat(KwTemplate);
            let loc = self.loc();
            let id = self.unqualified_id()?;
            let args = match (&id, name_use) {
                _ if self.kind() != Lt => None,
                (Id::Decltype(_) | Id::Conversion(_), _) => None,
                (Id::Destructor(_), _) | (_, NameUse::Declared) => Some(self.template_args()?),
                _ if is_template => Some(self.template_args()?),
                (Id::Ident(_), _) => {
                    let tokens = self.range(start, loc.token as usize);
                    self.arguments_if_template(Qualifier { is_global, segments: &qualifiers, tokens }, name_use)?
                }
                _ => self.attempt(Self::template_args)?,
            };
            let is_qualifier = self.kind() == ColonColon
                && matches!(id, Id::Ident(_) | Id::Decltype(_))
                && matches!(self.nth(1), Ident | KwTemplate | KwOperator | Tilde);
            let segment = Segment { id, args, loc };
            if !is_qualifier {
                self.node(SyntaxKind::Name, start);
                return Ok(Name { is_global, qualifiers, last: segment });
            }
            qualifiers.push(segment);
            self.bump();
        }
    }

    pub(super) fn declared_name(&mut self) -> Parse<P<Name>> {
        self.name(NameUse::Declared).map(P::new)
    }

    fn unqualified_id(&mut self) -> Parse<Id> {
        match self.kind() {
            KwOperator => self.operator_id(),
            KwDecltype => self.decltype().map(Id::Decltype),
            Tilde if self.nth(1) == KwDecltype => self.unsupported("naming a destructor with `decltype` is"),
            Tilde => {
                self.bump();
                self.identifier().map(Id::Destructor)
            }
            _ => self.identifier().map(Id::Ident),
        }
    }

    fn operator_id(&mut self) -> Parse<Id> {
        self.bump();
        if let Some((operator, length)) = Operator::named_at(self.tokens, self.at.index) {
            self.at.index += length;
            return Ok(Id::Operator(operator));
        }
        let literal = self.token().text;
        if !self.eat(StringLit) {
            return self.nested(Self::conversion_type).map(Id::Conversion);
        }
        match QuotedLiteral::split(literal).suffix {
            [] => self.identifier().map(Id::LiteralOperator),
            suffix => Ok(Id::LiteralOperator(Symbol::intern_bytes(suffix))),
        }
    }

    fn decltype(&mut self) -> Parse<P<Expr>> {
        let part = self.remembering(|parser| {
            parser.bump();
            parser.in_parens(Self::expression).map(NamePart::Decltype)
        });
        let NamePart::Decltype(operand) = part? else { unreachable!("a part's first token gives its kind") };
        Ok(operand)
    }

    pub(super) fn template_args(&mut self) -> Parse<P<[TemplateArg]>> {
        let part = self.remembering(|parser| {
            let start = parser.at.index;
            let args = parser.list(Lt, Gt, |parser| parser.maybe_expanded_arg(Self::template_arg))?;
            parser.node(SyntaxKind::TemplateArgs, start);
            Ok(NamePart::Args(args.into()))
        });
        let NamePart::Args(args) = part? else { unreachable!("a part's first token gives its kind") };
        Ok(args)
    }

    fn remembering(&mut self, rule: impl FnOnce(&mut Self) -> Parse<NamePart>) -> Parse<NamePart> {
        let mark = self.mark();
        if let Some(remembered) = self.remembered.get(&mark.place.index) {
            (self.at.index, self.at.is_split) = (remembered.index, remembered.is_split);
            self.events.extend(&remembered.events);
            return remembered.result.clone();
        }
        let result = rule(self);
        let events = self.events[mark.events..].to_vec();
        let remembered =
            Remembered { result: result.clone(), index: self.at.index, is_split: self.at.is_split, events };
        self.remembered.insert(mark.place.index, remembered);
        result
    }

    pub(super) fn maybe_expanded_arg(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Parse<TemplateArg>,
    ) -> Parse<TemplateArg> {
        let start = self.at.index;
        let arg = rule(self)?;
        Ok(match self.eat_expansion(start) {
            Some(names) => TemplateArg::Expansion(Box::new(arg), names),
            None => arg,
        })
    }

    pub(super) fn template_arg(&mut self) -> Parse<TemplateArg> {
        let ends_arg = |kind| matches!(kind, Comma | Gt | Shr | Ellipsis);
        if self.at_name() && !matches!(self.reserved_word(), "__float128" | "__float80") {
            let mark = self.mark();
            let name = self.attempt(|parser| parser.name(NameUse::Value))?;
            match name.filter(|name| ends_arg(self.kind()) && !matches!(name.last.id, Id::Decltype(_))) {
                Some(name) => return Ok(TemplateArg::Name(P::new(name))),
                None => self.rewind(mark),
            }
        }
        let end = |parser: &mut Self, arg| if ends_arg(parser.kind()) { Ok(arg) } else { parser.expected("`>`") };
        let likelihood = self.starts_type(|next| next == LBracket || ends_arg(next))?;
        self.type_or_value(
            likelihood,
            |parser| parser.type_id(Certainty::Ambiguous).and_then(|ty| end(parser, TemplateArg::Type(ty))),
            |parser| parser.constant_clause().and_then(|value| end(parser, TemplateArg::Expr(value))),
        )
    }

    /// Reads the `...` that expands the pattern from `start` to here, if there is one.
    pub(super) fn eat_expansion(&mut self, start: usize) -> Option<PackNames> {
        let ellipsis = self.at.index;
        self.eat(Ellipsis).then(|| self.expansion(start..ellipsis, ellipsis))
    }

    /// The names that may be packs in a pattern, which from now on hides them.
    pub(super) fn expansion(&mut self, tokens: std::ops::Range<usize>, ellipsis: usize) -> PackNames {
        let names = self.pack_names(tokens.clone(), ellipsis);
        self.expansions.push(Expansion { tokens, ellipsis });
        names
    }

    /// A reading that was given up may have met this same `ellipsis`, so expansions are told apart by theirs.
    pub(super) fn pack_names(&self, tokens: std::ops::Range<usize>, ellipsis: usize) -> PackNames {
        let is_inner = |inner: &&Expansion| inner.ellipsis != ellipsis && tokens.contains(&inner.ellipsis);
        let inner: Vec<_> = self.expansions.iter().filter(is_inner).collect();
        let mut names = Vec::new();
        for index in tokens.clone().filter(|&index| self.begins_name(index)) {
            let name = self.tokens.get(index).text;
            let is_declared = index == ellipsis + 1;
            if !is_declared && !names.contains(&name) && !inner.iter().any(|inner| inner.tokens.contains(&index)) {
                names.push(name);
            }
        }
        names.into()
    }
}
