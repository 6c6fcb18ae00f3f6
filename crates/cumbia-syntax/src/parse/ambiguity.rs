//! What names mean, and the choices that hang on it: type or expression, template arguments or less-than.
//!
//! The tokens are consulted before the oracle, because an answer may cost the checker an instantiation.

use super::prelude::*;
use super::whole::Reading;
use crate::Qualifier;
use crate::scan::is_builtin_type;

/// Whether a type starts at some token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likelihood {
    No,
    /// It is a name of unknown meaning.
    Maybe,
    Yes,
}

/// The names that the text being parsed declares. A scope is the ordinal of its last name, or 0 if it has none, and
/// stays valid for the pieces that are deferred in it.
#[derive(Default)]
pub(super) struct Locals(Vec<Local>);

#[derive(Clone, Copy)]
struct Local {
    name: Symbol,
    kind: NameKind,
    is_pack: bool,
    outer: u32,
}

/// The meaning of a name's last identifier, and whether that is unknown because its qualifier is local.
struct Meaning {
    kind: NameKind,
    is_dependent: bool,
}

impl Parser<'_> {
    pub(super) fn declare(&mut self, name: Symbol, kind: NameKind) {
        self.declare_parameter(name, kind, false);
    }

    pub(super) fn declare_parameter(&mut self, name: Symbol, kind: NameKind, is_pack: bool) {
        self.locals.0.push(Local { name, kind, is_pack, outer: self.at.scope });
        self.at.scope = self.locals.0.len() as u32;
    }

    /// Runs a rule whose names end with it.
    pub(super) fn scoped<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        let (scope, entered) = (self.at.scope, self.entered.len());
        let result = rule(self);
        self.at.scope = scope;
        self.entered.truncate(entered);
        result
    }

    fn local(&self, name: Symbol) -> Option<Local> {
        let get = |scope: u32| scope.checked_sub(1).map(|index| self.locals.0[index as usize]);
        std::iter::successors(get(self.at.scope), |local| get(local.outer)).find(|local| local.name == name)
    }

    /// Whether the token at `index` is an identifier that is looked up without a qualifier or an object.
    pub(super) fn begins_name(&self, index: usize) -> bool {
        self.tokens.kind(index) == Ident
            && !matches!(self.tokens.kind(index.wrapping_sub(1)), ColonColon | Dot | Arrow | KwTemplate)
    }

    fn mentions_local(&self, start: usize, end: usize) -> bool {
        self.at.scope != 0
            && (start..end).any(|index| self.begins_name(index) && self.local(self.tokens.get(index).text).is_some())
    }

    pub(super) fn is_pack(&mut self, name: Symbol) -> bool {
        self.local(name).map_or_else(|| self.oracle.is_pack(name), |local| local.is_pack)
    }

    /// Has what follows a declared name, which starts at `start`, looked up in the scope of its qualifier.
    pub(super) fn enter_scope_of(&mut self, name: &P<Name>, start: usize) {
        if name.is_qualified() {
            self.entered.push((name.clone(), self.range(start, name.last.loc.token as usize)));
        }
    }

    /// `index` is that of the identifier after the qualifier.
    fn meaning(&mut self, qualifier: Qualifier<'_>, index: usize) -> Meaning {
        let name = self.tokens.get(index).text;
        let is_qualified = qualifier.is_global || !qualifier.segments.is_empty();
        if !is_qualified && let Some(local) = self.local(name) {
            return Meaning { kind: local.kind, is_dependent: false };
        }
        if self.mentions_local(qualifier.tokens.start as usize, index) {
            return Meaning { kind: NameKind::Unknown, is_dependent: true };
        }
        let Parser { answers, oracle, entered, .. } = self;
        let kind = *answers.entry(index).or_insert_with(|| {
            let Some((owner, tokens)) = entered.last() else { return oracle.classify(qualifier, name) };
            oracle.enter_scope(Qualifier { is_global: owner.is_global, segments: &owner.qualifiers, tokens: *tokens });
            let kind = oracle.classify(qualifier, name);
            oracle.leave_scope();
            kind
        });
        Meaning { kind, is_dependent: is_qualified && self.reading == Reading::Compile }
    }

    /// What a name that starts at `start` is.
    pub(super) fn classify(&mut self, name: &Name, start: usize) -> NameKind {
        match name.last.id {
            Id::Ident(_) => {
                let index = name.last.loc.token as usize;
                let tokens = self.range(start, index);
                self.meaning(Qualifier { is_global: name.is_global, segments: &name.qualifiers, tokens }, index).kind
            }
            Id::Decltype(_) => NameKind::Type,
            _ => NameKind::Value,
        }
    }

    /// The template arguments after the identifier before this `<`, or `None` if it is less-than.
    pub(super) fn arguments_if_template(
        &mut self,
        qualifier: Qualifier<'_>,
        name_use: NameUse<'_>,
    ) -> Parse<Option<P<[TemplateArg]>>> {
        if !self.can_close_angle() {
            return Ok(None);
        }
        let index = self.at.index - 1;
        let meaning = match name_use {
            NameUse::Member { object, start, is_arrow } if qualifier.tokens.start as usize == index => {
                // Only a call, or a base's name, has use for the arguments of a member.
                let mark = self.mark();
                let is_possible = self.attempt(Self::template_args)?.is_some() && !starts_only_operand(self.kind());
                self.rewind(mark);
                if !is_possible {
                    return Ok(None);
                }
                let kind = match self.mentions_local(start, index) {
                    true => NameKind::Unknown,
                    false => self.oracle.classify_member(object, is_arrow, self.tokens.get(index).text),
                };
                Meaning { kind, is_dependent: true }
            }
            _ => self.meaning(qualifier, index),
        };
        match meaning.kind {
            NameKind::TypeTemplate | NameKind::ValueTemplate | NameKind::Concept => self.template_args().map(Some),
            // A function that is no template, or a name that is not found, may yet name one through its arguments.
            NameKind::Value if self.input.standard >= Standard::Cxx20 && self.has_type_argument_and_call()? => {
                self.template_args().map(Some)
            }
            NameKind::Unknown => self.guess_arguments(meaning.is_dependent, name_use),
            NameKind::Namespace | NameKind::Type | NameKind::Value => Ok(None),
        }
    }

    /// Whether `<int>(` or the like is here, which no comparison can be.
    fn has_type_argument_and_call(&mut self) -> Parse<bool> {
        let mark = self.mark();
        let args = if is_type_keyword(self.nth(1)) { self.attempt(Self::template_args)? } else { None };
        let is_call = args.is_some_and(|args| matches!(args[0], TemplateArg::Type(_))) && self.kind() == LParen;
        self.rewind(mark);
        Ok(is_call)
    }

    fn can_close_angle(&self) -> bool {
        let mut index = self.at.index;
        loop {
            match self.tokens.kind(index) {
                Gt | Shr => return true,
                Semi | RParen | RBracket | RBrace | Eof => return false,
                _ => index = self.tokens.step(index),
            }
        }
    }

    /// The standard makes `<` after a dependent name less-than. nvcc lets `template` be left out of a plain call.
    fn guess_arguments(&mut self, is_dependent: bool, name_use: NameUse<'_>) -> Parse<Option<P<[TemplateArg]>>> {
        let mark = self.mark();
        let Some(args) = self.attempt(Self::template_args)? else { return Ok(None) };
        // No comparison has a type for its operand. This is how a template whose header is missing gets here.
        let is_call = |ty: &TypeExpr| matches!(ty.declarator.ops.last(), Some(DeclaratorOp::Function(_)));
        let starts_with_type = matches!(args.first(), Some(TemplateArg::Type(ty)) if !is_call(ty));
        let is_likely = match self.kind() {
            _ if starts_with_type => true,
            LParen | ColonColon if is_dependent => !self.at.in_angles,
            _ if is_dependent => false,
            Gt if self.at.is_split => self.at.in_angles,
            Plus | Minus | PlusPlus | MinusMinus => false,
            kind if kind == Ident || kind.is_keyword() => matches!(name_use, NameUse::TypeOrValue),
            kind => !starts_only_operand(kind),
        };
        if self.reading != Reading::Compile {
            self.guesses.push(mark.place.index);
        }
        if is_likely != (self.inverted_guess == Some(mark.place.index)) {
            return Ok(Some(args));
        }
        self.rewind(mark);
        Ok(None)
    }

    /// Whether a type starts here. `can_follow` says what else, beside a declarator, may come after one.
    pub(super) fn starts_type(&mut self, can_follow: impl Fn(TokenKind) -> bool) -> Parse<Likelihood> {
        let kind = self.kind();
        if is_type_keyword(kind) || matches!(self.reserved_word(), "__underlying_type" | "__float128" | "__float80") {
            return Ok(Likelihood::Yes);
        }
        if kind == KwDecltype && self.nth(2) == KwAuto {
            return Ok(Likelihood::Yes);
        }
        if !self.at_name() || self.at_builtin_call() {
            return Ok(Likelihood::No);
        }
        let mark = self.mark();
        let Some(name) = self.attempt(|parser| parser.name(NameUse::TypeOrValue))? else { return Ok(Likelihood::No) };
        let next = self.kind();
        let after_operators =
            (0..).map(|distance| self.nth(distance)).find(|kind| !matches!(kind, Star | Amp | AmpAmp));
        let is_attributed = self.tokens.is_attribute(self.at.index);
        self.rewind(mark);
        Ok(match next {
            _ if next == Ident || next == KwOperator || is_attributed || is_type_keyword(next) => Likelihood::Yes,
            Star | Amp | AmpAmp
                if matches!(
                    after_operators,
                    Some(RParen | Comma | Gt | Shr | Eq | KwConst | KwVolatile | KwRestrict)
                ) =>
            {
                Likelihood::Yes
            }
            _ if matches!(next, Star | Amp | AmpAmp | LParen | KwDecltype) || can_follow(next) => {
                match self.classify(&name, mark.place.index) {
                    NameKind::Type | NameKind::TypeTemplate => Likelihood::Yes,
                    NameKind::Concept if next == KwDecltype => Likelihood::Yes,
                    NameKind::Unknown => Likelihood::Maybe,
                    _ => Likelihood::No,
                }
            }
            _ => Likelihood::No,
        })
    }

    /// Whether a name of unknown meaning may well be a type. In a compile it is dependent or undeclared, unless the
    /// class of an out-of-line member is not known yet.
    pub(super) fn trusts_unknown_types(&self) -> bool {
        self.reading != Reading::Compile || !self.entered.is_empty()
    }

    /// Reads a type or else a value, in the order that `likelihood` suggests. Each rule must check what follows it.
    pub(super) fn type_or_value<T>(
        &mut self,
        likelihood: Likelihood,
        as_type: impl FnOnce(&mut Self) -> Parse<T>,
        as_value: impl FnOnce(&mut Self) -> Parse<T>,
    ) -> Parse<T> {
        match likelihood {
            Likelihood::No => as_value(self),
            Likelihood::Maybe => self.attempt(as_value)?.map_or_else(|| as_type(self), Ok),
            Likelihood::Yes => self.attempt(as_type)?.map_or_else(|| as_value(self), Ok),
        }
    }
}

/// Whether a keyword is a specifier, so that no expression but a functional cast starts with it.
fn is_type_keyword(kind: TokenKind) -> bool {
    is_builtin_type(kind)
        || Specifiers::of_keyword(kind).is_some()
        || matches!(kind, KwAuto | KwTypename | KwTypeof | KwStruct | KwClass | KwUnion | KwEnum | KwRegister)
        || matches!(kind, KwAttribute | KwAlignas | KwNoinline)
}

/// Whether a token can start an operand but cannot continue an expression.
pub(super) fn starts_only_operand(kind: TokenKind) -> bool {
    matches!(kind, Ident | Number | CharLit | StringLit | Bang | Tilde) || kind.is_keyword()
}
