//! Declarators, parameters, and the types that are written without a name.

use super::prelude::*;
use super::specifiers::SpecifiersOf;

/// Whether the same tokens might be an expression. If so, parentheses hold parameters only if each starts with a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Certainty {
    Certain,
    Ambiguous,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    Named,
    Abstract,
    /// The name is optional, and `...` may precede it.
    Parameter,
}

/// A declarator as it is being read.
struct Parts {
    declarator: Declarator,
    naming: Naming,
    certainty: Certainty,
    ellipsis: Option<usize>,
}

impl Parser<'_> {
    pub(super) fn type_id(&mut self, certainty: Certainty) -> Parse<P<TypeExpr>> {
        self.type_with_declarator(SpecifiersOf::Type, Naming::Abstract, certainty).map(|(ty, _)| P::new(ty))
    }

    /// Also gives the index of a parameter's `...`.
    pub(super) fn type_with_declarator(
        &mut self,
        of: SpecifiersOf,
        naming: Naming,
        certainty: Certainty,
    ) -> Parse<(TypeExpr, Option<usize>)> {
        let start = self.at.index;
        let specs = self.specifiers(of, Vec::new())?;
        let Parts { declarator, ellipsis, .. } = self.declarator_parts(naming, certainty)?;
        let has_arrow = |op: &DeclaratorOp| matches!(op, DeclaratorOp::Function(it) if it.trailing_return.is_some());
        if !matches!(specs.ty, TypeSpec::Auto { .. }) && declarator.ops.iter().any(has_arrow) {
            return self.invalid(start, "a function with a trailing return type must start with `auto`");
        }
        if naming == Naming::Abstract {
            self.node(SyntaxKind::Type, start);
        }
        Ok((TypeExpr { specs, declarator }, ellipsis))
    }

    /// After `operator`.
    pub(super) fn conversion_type(&mut self) -> Parse<P<TypeExpr>> {
        self.type_without_parentheses(false)
    }

    /// After `new`.
    pub(super) fn allocated_type(&mut self) -> Parse<P<TypeExpr>> {
        self.type_without_parentheses(true)
    }

    fn type_without_parentheses(&mut self, allows_arrays: bool) -> Parse<P<TypeExpr>> {
        let start = self.at.index;
        let specs = self.specifiers(SpecifiersOf::OpenEndedType, Vec::new())?;
        let mut declarator = Declarator { loc: specs.loc, ..Declarator::default() };
        self.pointer_operators(&mut declarator)?;
        let pointers = declarator.ops.len();
        while allows_arrays && self.kind() == LBracket {
            declarator.ops.insert(pointers, self.array_bound()?);
        }
        self.node(SyntaxKind::Type, start);
        Ok(P::new(TypeExpr { specs, declarator }))
    }

    /// Leaves the scope of a qualified name entered, and stops before parentheses that hold an initializer.
    pub(super) fn named_declarator(&mut self, certainty: Certainty) -> Parse<Declarator> {
        self.declarator_parts(Naming::Named, certainty).map(|parts| parts.declarator)
    }

    fn declarator_parts(&mut self, naming: Naming, certainty: Certainty) -> Parse<Parts> {
        let start = self.at.index;
        let declarator = Declarator { loc: self.loc(), ..Declarator::default() };
        let mut parts = Parts { declarator, naming, certainty, ellipsis: None };
        self.chained(|parser| parser.declarator_level(&mut parts))?;
        self.node(SyntaxKind::Declarator, start);
        Ok(parts)
    }

    /// What one pair of parentheses holds. Its prefixes apply first, then its suffixes from the right, then the inside.
    fn declarator_level(&mut self, parts: &mut Parts) -> Parse<()> {
        self.pointer_operators(&mut parts.declarator)?;
        let prefixes = parts.declarator.ops.len();
        if parts.naming == Naming::Parameter && self.kind() == Ellipsis {
            parts.ellipsis = Some(self.at.index);
            self.bump();
        }
        match (self.kind(), parts.naming) {
            (LParen, _) if self.opens_inner_declarator(parts.naming)? => {
                self.in_parens(|parser| parser.declarator_level(parts))?;
            }
            (LBracket, Naming::Named) => {
                parts.declarator.bindings = self.list(LBracket, RBracket, |parser| {
                    let loc = parser.loc();
                    Ok((parser.identifier()?, loc))
                })?;
                return if parts.declarator.bindings.is_empty() { self.expected("a name") } else { Ok(()) };
            }
            (_, Naming::Named) => {
                let start = self.at.index;
                let name = self.declared_name()?;
                self.enter_scope_of(&name, start);
                parts.declarator.loc = name.last.loc;
                parts.declarator.name = Some(name);
            }
            (Ident, Naming::Parameter) => {
                parts.declarator.loc = self.loc();
                let last = Segment { id: Id::Ident(self.token().text), args: None, loc: self.loc() };
                parts.declarator.name = Some(P::new(Name { is_global: false, qualifiers: Vec::new(), last }));
                self.bump();
            }
            _ => {}
        }
        loop {
            self.attributes(&mut parts.declarator.attributes)?;
            let suffix = match self.kind() {
                LBracket => self.array_bound()?,
                LParen => match self.function_suffix(parts)? {
                    Some(function) => DeclaratorOp::Function(P::new(function)),
                    None => return Ok(()),
                },
                _ => return Ok(()),
            };
            self.link()?;
            parts.declarator.ops.insert(prefixes, suffix);
        }
    }

    fn pointer_operators(&mut self, declarator: &mut Declarator) -> Parse<()> {
        loop {
            self.attributes(&mut declarator.attributes)?;
            let kind = self.kind();
            let class = match kind {
                Star | Amp | AmpAmp => None,
                Ident if !matches!(self.nth(1), ColonColon | Lt) => return Ok(()),
                _ if self.tokens.is_member_pointer(self.at.index) => {
                    let class = self.declared_name()?;
                    self.expect(ColonColon)?;
                    Some(class)
                }
                _ => return Ok(()),
            };
            self.bump();
            self.link()?;
            let qualifiers = self.qualifiers(&mut declarator.attributes)?;
            declarator.ops.push(match (class, kind) {
                (Some(class), _) => DeclaratorOp::MemberPointer(class, qualifiers),
                (None, Star) => DeclaratorOp::Pointer(qualifiers),
                (None, Amp) => DeclaratorOp::LvalueRef,
                (None, _) => DeclaratorOp::RvalueRef,
            });
        }
    }

    fn qualifiers(&mut self, attributes: &mut Vec<Attribute>) -> Parse<Specifiers> {
        let mut qualifiers = Specifiers::empty();
        loop {
            self.attributes(attributes)?;
            if !matches!(self.kind(), KwConst | KwVolatile | KwRestrict) {
                return Ok(qualifiers);
            }
            qualifiers |= Specifiers::of_keyword(self.kind()).unwrap_or_default();
            self.bump();
        }
    }

    /// Whether the `(` here, where a name could stand, groups a declarator and does not open parameters.
    fn opens_inner_declarator(&mut self, naming: Naming) -> Parse<bool> {
        if naming == Naming::Named || self.tokens.opens_pointer_declarator(self.at.index) {
            return Ok(true);
        }
        Ok(match (self.nth(1), naming) {
            (LParen, _) => true,
            (LBracket, _) => self.nth(2) != LBracket,
            (Ellipsis, Naming::Parameter) => self.nth(2) == Ident,
            (Ident, Naming::Parameter) if matches!(self.nth(2), RParen | LBracket | LParen) => {
                let mark = self.mark();
                self.bump();
                let likelihood = self.starts_type(|_| true)?;
                self.rewind(mark);
                likelihood == Likelihood::No || (likelihood == Likelihood::Maybe && !self.trusts_unknown_types())
            }
            _ => false,
        })
    }

    fn array_bound(&mut self) -> Parse<DeclaratorOp> {
        let bound = self.between(LBracket, RBracket, |parser| {
            // As in C, a parameter's bound may qualify the pointer that it decays to.
            parser.eat(KwRestrict);
            parser.unless_at(RBracket, Self::expression)
        });
        bound.map(DeclaratorOp::Array)
    }

    /// `None` if the parentheses hold an initializer.
    fn function_suffix(&mut self, parts: &mut Parts) -> Parse<Option<FunctionDeclarator>> {
        let attributes = &mut parts.declarator.attributes;
        let mut rule = |parser: &mut Self, certainty| {
            parser.scoped(|parser| {
                let mut function = parser.parameters(certainty)?;
                function.cv = parser.qualifiers(attributes)?;
                // In an expression's place, `&` after parentheses is an operator unless the type ends with it.
                let is_operator = certainty == Certainty::Ambiguous && matches!(parser.nth(1), Ident | Number | LParen);
                function.ref_qualifier = match parser.kind() {
                    Amp if !is_operator => RefQualifier::Lvalue,
                    AmpAmp if !is_operator => RefQualifier::Rvalue,
                    _ => RefQualifier::None,
                };
                if function.ref_qualifier != RefQualifier::None {
                    parser.bump();
                }
                parser.function_tail(&mut function, attributes)?;
                Ok(function)
            })
        };
        if parts.naming != Naming::Named || parts.certainty == Certainty::Certain {
            return rule(self, parts.certainty).map(Some);
        }
        let next = self.tokens.kind(self.tokens.after_group(self.at.index));
        if matches!(next, LBrace | OpaqueBody | KwConst | KwNoexcept | KwThrow | KwTry | KwRequires) {
            return rule(self, Certainty::Certain).map(Some);
        }
        self.attempt(|parser| rule(parser, Certainty::Ambiguous))
    }

    /// The exception specification and the trailing return type.
    pub(super) fn function_tail(
        &mut self,
        function: &mut FunctionDeclarator,
        attributes: &mut Vec<Attribute>,
    ) -> Parse<()> {
        self.attributes(attributes)?;
        if self.eat(KwNoexcept) {
            function.noexcept = match self.kind() {
                LParen => {
                    let close = self.tokens.after_group(self.at.index) - 1;
                    NoexceptSpec::When(self.in_parens(|parser| parser.deferred_clause(close))?)
                }
                _ => NoexceptSpec::Always,
            };
        } else if self.eat(KwThrow) && self.list(LParen, RParen, Self::type_argument)?.is_empty() {
            function.noexcept = NoexceptSpec::Always;
        }
        self.attributes(attributes)?;
        function.trailing_return = self.after(Arrow, |parser| {
            let of = SpecifiersOf::OpenEndedType;
            let (ty, _) =
                parser.nested(|parser| parser.type_with_declarator(of, Naming::Abstract, Certainty::Certain))?;
            attributes.extend(ty.specs.attributes.iter().chain(&ty.declarator.attributes).cloned());
            Ok(P::new(ty))
        })?;
        Ok(())
    }

    /// A type, or a pack of them.
    pub(super) fn type_argument(&mut self) -> Parse<TemplateArg> {
        self.maybe_expanded_arg(|parser| parser.type_id(Certainty::Certain).map(TemplateArg::Type))
    }

    pub(super) fn deferred_clause(&mut self, end: usize) -> Parse<P<DeferredExpr>> {
        if end <= self.at.index {
            return self.expected("an expression");
        }
        Ok(P::new(self.defer(Nested::Clause, end)))
    }

    /// Leaves the parameters declared.
    pub(super) fn parameters(&mut self, certainty: Certainty) -> Parse<FunctionDeclarator> {
        let start = self.at.index;
        let mut function = FunctionDeclarator::default();
        self.in_parens(|parser| {
            if parser.kind() == KwVoid && parser.nth(1) == RParen {
                parser.bump();
            }
            let mut has_more = parser.kind() != RParen;
            while has_more && parser.kind() != Ellipsis {
                function.params.push(parser.parameter(certainty)?);
                has_more = parser.eat(Comma);
            }
            function.is_variadic = parser.eat(Ellipsis);
            Ok(())
        })?;
        self.node(SyntaxKind::Params, start);
        Ok(function)
    }

    fn parameter(&mut self, certainty: Certainty) -> Parse<P<Param>> {
        let start = self.at.index;
        if certainty == Certainty::Ambiguous && !self.tokens.is_attribute(start) {
            match self.starts_type(|next| matches!(next, RParen | Comma | LBracket | Ellipsis | Eq))? {
                Likelihood::Yes => {}
                Likelihood::Maybe if self.trusts_unknown_types() => {}
                _ => return self.expected("a parameter"),
            }
        }
        let (ty, mut ellipsis) = self.type_with_declarator(SpecifiersOf::Type, Naming::Parameter, certainty)?;
        if ellipsis.is_none() && self.kind() == Ellipsis {
            if certainty == Certainty::Ambiguous && ty.declarator.name.is_some() {
                return self.expected("`,` or `)`");
            }
            ellipsis = Some(self.at.index);
            self.bump();
        }
        let pack = ellipsis.map(|ellipsis| self.expansion(start..self.at.index, ellipsis));
        let mut param = Param { ty, pack, default: None };
        self.declare_parameter_name(&param);
        param.default =
            self.after(Eq, |parser| parser.deferred_clause(parser.tokens.after_initializer(parser.at.index)))?;
        self.node(SyntaxKind::Param, start);
        Ok(P::new(param))
    }

    pub(super) fn declare_parameter_name(&mut self, param: &Param) {
        if let Some(name) = param.ty.declarator.identifier() {
            self.declare_parameter(name, NameKind::Value, param.pack.is_some());
        }
    }
}

impl Declarator {
    pub(super) fn identifier(&self) -> Option<Symbol> {
        self.name.as_ref()?.as_identifier()
    }
}
