//! Operators by precedence, casts, and lists of expressions.

use super::ambiguity::starts_only_operand;
use super::prelude::*;
use super::whole::Reading;

impl Parser<'_> {
    /// Finishes an expression that began at `start`.
    #[inline]
    pub(super) fn expr(&mut self, kind: ExprKind, start: usize, loc: Loc) -> P<Expr> {
        if self.reading == Reading::Tree {
            self.node(syntax_kind(&kind), start);
        }
        P::new(Expr { kind, loc })
    }

    pub(super) fn expression(&mut self) -> Parse<P<Expr>> {
        let start = self.at.index;
        self.chained(|parser| {
            let mut left = parser.assignment()?;
            while parser.kind() == Comma && parser.nth(1) != Ellipsis {
                let loc = parser.loc();
                parser.bump();
                parser.link()?;
                let right = parser.assignment()?;
                left = parser.expr(ExprKind::Binary(BinaryOp::Comma, left, right), start, loc);
            }
            Ok(left)
        })
    }

    pub(super) fn expression_or_list(&mut self) -> Parse<P<Expr>> {
        if self.kind() == LBrace { self.braced_list() } else { self.expression() }
    }

    pub(super) fn initializer_clause(&mut self) -> Parse<P<Expr>> {
        if self.kind() == LBrace { self.braced_list() } else { self.assignment() }
    }

    /// The value of a template argument.
    pub(super) fn constant_clause(&mut self) -> Parse<P<Expr>> {
        if self.kind() == LBrace { self.braced_list() } else { self.conditional() }
    }

    pub(super) fn assignment(&mut self) -> Parse<P<Expr>> {
        let (start, loc) = (self.at.index, self.loc());
        if self.eat(KwThrow) {
            let has_operand = !matches!(self.kind(), Semi | RParen | RBracket | RBrace | Colon | Comma | Eof);
            let operand = if has_operand { Some(self.nested(Self::assignment)?) } else { None };
            return Ok(self.expr(ExprKind::Throw(operand), start, loc));
        }
        if self.eat(KwCoYield) {
            let operand = self.nested(Self::initializer_clause)?;
            return Ok(self.expr(ExprKind::CoYield(operand), start, loc));
        }
        let left = self.conditional()?;
        let operator = BinaryOp::of_compound_token(self.kind());
        if (operator.is_none() && self.kind() != Eq) || self.nth(1) == Ellipsis {
            return Ok(left);
        }
        let loc = self.loc();
        self.bump();
        let right = self.nested(Self::initializer_clause)?;
        Ok(self.expr(ExprKind::Assign(operator, left, right), start, loc))
    }

    pub(super) fn conditional(&mut self) -> Parse<P<Expr>> {
        let start = self.at.index;
        let condition = self.binary(BinaryOp::LogicalOr.precedence())?;
        let loc = self.loc();
        if !self.eat(Question) {
            return Ok(condition);
        }
        let kind = self.nested(|parser| {
            let then = parser.unless_at(Colon, Self::expression)?;
            parser.expect(Colon)?;
            Ok(ExprKind::Conditional(condition, then, parser.assignment()?))
        })?;
        Ok(self.expr(kind, start, loc))
    }

    /// Operators that bind at least as tightly as `lowest`.
    fn binary(&mut self, lowest: u8) -> Parse<P<Expr>> {
        let start = self.at.index;
        self.chained(|parser| {
            let mut left = parser.unary()?;
            while let Some(operator) = parser.binary_operator().filter(|operator| operator.precedence() >= lowest) {
                let loc = parser.loc();
                parser.bump();
                parser.link()?;
                let right = parser.binary(operator.precedence() + 1)?;
                left = parser.expr(ExprKind::Binary(operator, left, right), start, loc);
            }
            Ok(left)
        })
    }

    #[inline]
    fn binary_operator(&self) -> Option<BinaryOp> {
        let operator = BinaryOp::of_token(self.kind())?;
        let closes_list = self.at_closing_angle() && (self.at.in_angles || matches!(self.nth(1), Gt | Shr));
        (!closes_list && self.nth(1) != Ellipsis).then_some(operator)
    }

    /// A unary or cast expression.
    pub(super) fn unary(&mut self) -> Parse<P<Expr>> {
        let (start, loc) = (self.at.index, self.loc());
        let kind = match self.kind() {
            LParen if let Some(ty) = self.cast_type()? => {
                if self.kind() == LBrace {
                    let list = self.braced_list()?;
                    let literal = self.expr(ExprKind::Cast(CastKind::CStyle, ty, list), start, loc);
                    return self.suffixes(literal, start);
                }
                ExprKind::Cast(CastKind::CStyle, ty, self.nested(Self::unary)?)
            }
            KwExtension => {
                self.bump();
                return self.nested(Self::unary);
            }
            KwSizeof if self.nth(1) == Ellipsis => {
                self.at.index += 2;
                let name = self.in_parens(Self::identifier)?;
                self.expansion(start..self.at.index, start + 1);
                ExprKind::SizeofPack(name)
            }
            keyword @ (KwSizeof | KwAlignof | KwGnuAlignof) => {
                self.bump();
                let operand = self.nested(Self::sizeof_operand)?;
                if keyword == KwSizeof { ExprKind::Sizeof(operand) } else { ExprKind::Alignof(operand) }
            }
            KwNoexcept => {
                self.bump();
                ExprKind::Noexcept(self.in_parens(Self::expression)?)
            }
            KwNew | KwDelete => self.nested(Self::new_or_delete)?,
            ColonColon if matches!(self.nth(1), KwNew | KwDelete) => self.nested(Self::new_or_delete)?,
            KwCoAwait => {
                self.bump();
                ExprKind::CoAwait(self.nested(Self::unary)?)
            }
            Caret if matches!((self.nth(1), self.nth(2)), (LParen | LBrace, _) | (Ident, RParen)) => {
                return self.unsupported("blocks are");
            }
            AmpAmp if self.nth(1) == Ident => return self.unsupported("the address of a label is"),
            kind if let Some(operator) = prefix_operator(kind) => {
                self.bump();
                ExprKind::Unary(operator, self.nested(Self::unary)?)
            }
            _ => {
                let primary = self.primary()?;
                return self.suffixes(primary, start);
            }
        };
        Ok(self.expr(kind, start, loc))
    }

    /// How likely it is that the parentheses here start with a type.
    fn parenthesized_type(&mut self) -> Parse<Likelihood> {
        let mark = self.mark();
        self.bump();
        self.at.in_angles = false;
        let likelihood = self.starts_type(|next| matches!(next, RParen | LBracket));
        self.rewind(mark);
        likelihood
    }

    /// Reads `(T)` if that starts a cast.
    fn cast_type(&mut self) -> Parse<Option<P<TypeExpr>>> {
        let can_follow = |kind| {
            starts_only_operand(kind)
                || prefix_operator(kind).is_some()
                || matches!(kind, LParen | LBrace | LBracket | ColonColon)
        };
        if self.nth(2) == RParen && !can_follow(self.nth(3)) {
            return Ok(None);
        }
        let likelihood = self.parenthesized_type()?;
        if likelihood == Likelihood::No {
            return Ok(None);
        }
        self.attempt(|parser| {
            let ty = parser.in_parens(|parser| parser.type_id(Certainty::Ambiguous))?;
            let is_cast = match (likelihood, parser.kind()) {
                _ if matches!(ty.declarator.ops.last(), Some(DeclaratorOp::Function(_))) => false,
                (Likelihood::Yes, next) => can_follow(next) && parser.nth(1) != Ellipsis,
                (_, PlusPlus | MinusMinus) => matches!(parser.nth(1), Ident | LParen),
                (_, LParen) => {
                    // `(f)(a)` is a call, but no call's arguments are followed by an operand.
                    let after = parser.tokens.kind(parser.tokens.after_group(parser.at.index));
                    starts_only_operand(after)
                        || (can_follow(after)
                            && parser.parenthesized_type()? == Likelihood::Yes
                            && parser.trusts_unknown_types())
                }
                (_, next) => starts_only_operand(next) || matches!(next, LBrace | ColonColon),
            };
            if is_cast { Ok(ty) } else { parser.invalid(ty.specs.loc.token as usize, "expected an expression") }
        })
    }

    fn sizeof_operand(&mut self) -> Parse<TypeOrExpr> {
        let likelihood = if self.kind() == LParen { self.parenthesized_type()? } else { Likelihood::No };
        // `sizeof(x) * y` must not be taken for the size of a cast.
        if likelihood == Likelihood::Yes
            && let Some(ty) = self.attempt(|parser| parser.in_parens(|parser| parser.type_id(Certainty::Ambiguous)))?
        {
            return Ok(TypeOrExpr::Type(ty));
        }
        self.type_or_value(
            if likelihood == Likelihood::Maybe { likelihood } else { Likelihood::No },
            |parser| parser.in_parens(|parser| parser.type_id(Certainty::Certain)).map(TypeOrExpr::Type),
            |parser| parser.unary().map(TypeOrExpr::Expr),
        )
    }

    /// The parenthesized operand of `typeid` or `typeof`.
    pub(super) fn operand_type_or_expr(&mut self) -> Parse<TypeOrExpr> {
        self.in_parens(|parser| parser.type_or_expr(|next| next == RParen, Self::expression))
    }

    /// A type or an expression, up to a token that `ends` it.
    pub(super) fn type_or_expr(
        &mut self,
        ends: fn(TokenKind) -> bool,
        expression: fn(&mut Self) -> Parse<P<Expr>>,
    ) -> Parse<TypeOrExpr> {
        let end = |parser: &mut Self, operand| if ends(parser.kind()) { Ok(operand) } else { parser.expected("`)`") };
        let likelihood = self.starts_type(|next| next == LBracket || ends(next))?;
        self.type_or_value(
            likelihood,
            |parser| parser.type_id(Certainty::Ambiguous).and_then(|ty| end(parser, TypeOrExpr::Type(ty))),
            |parser| expression(parser).and_then(|value| end(parser, TypeOrExpr::Expr(value))),
        )
    }

    fn new_or_delete(&mut self) -> Parse<ExprKind> {
        let is_global = self.eat(ColonColon);
        if self.eat(KwDelete) {
            let is_array = (self.kind(), self.nth(1)) == (LBracket, RBracket);
            self.at.index += 2 * usize::from(is_array);
            return Ok(ExprKind::Delete { is_global, is_array, operand: self.unary()? });
        }
        self.bump();
        let has_placement = self.kind() == LParen
            && match self.tokens.kind(self.tokens.after_group(self.at.index)) {
                LParen => self.parenthesized_type()? != Likelihood::Yes,
                next => next == Ident || next == ColonColon || next.is_keyword(),
            };
        let placement = if has_placement { self.arguments()? } else { Vec::new() };
        let ty = match self.kind() {
            LParen => self.in_parens(|parser| parser.type_id(Certainty::Certain))?,
            _ => self.allocated_type()?,
        };
        Ok(ExprKind::New(Box::new(New { is_global, placement, ty, init: self.direct_initializer()? })))
    }

    pub(super) fn suffixes(&mut self, mut operand: P<Expr>, start: usize) -> Parse<P<Expr>> {
        self.chained(|parser| {
            loop {
                let loc = parser.loc();
                let kind = match parser.kind() {
                    LParen => ExprKind::Call(operand, parser.arguments()?),
                    LBracket if parser.nth(1) != LBracket => {
                        ExprKind::Subscript(operand, parser.between(LBracket, RBracket, Self::expression_or_list)?)
                    }
                    kind @ (Dot | Arrow) => {
                        parser.bump();
                        let is_arrow = kind == Arrow;
                        let name = P::new(parser.name(NameUse::Member { object: &operand, start, is_arrow })?);
                        ExprKind::Member { object: operand, is_arrow, name }
                    }
                    kind @ (PlusPlus | MinusMinus) => {
                        parser.bump();
                        let operator = if kind == PlusPlus { UnaryOp::PostIncrement } else { UnaryOp::PostDecrement };
                        ExprKind::Unary(operator, operand)
                    }
                    Shl if parser.nth(1) == Lt => parser.nested(|parser| parser.launch(operand))?,
                    _ => return Ok(operand),
                };
                parser.link()?;
                operand = parser.expr(kind, start, loc);
            }
        })
    }

    /// From `<<<` on, which is two tokens.
    fn launch(&mut self, kernel: P<Expr>) -> Parse<ExprKind> {
        self.at.index += 2;
        let config = self.separated(Self::argument)?;
        for _ in 0..3 {
            self.expect_closing_angle().or_else(|_| self.expected("`>>>`"))?;
        }
        Ok(ExprKind::Launch { kernel, config, args: self.arguments()? })
    }

    /// `(a, b...)`.
    pub(super) fn arguments(&mut self) -> Parse<Vec<P<Expr>>> {
        self.list(LParen, RParen, Self::argument)
    }

    fn argument(&mut self) -> Parse<P<Expr>> {
        let start = self.at.index;
        let value = self.initializer_clause()?;
        Ok(self.maybe_expanded(value, start))
    }

    pub(super) fn maybe_expanded(&mut self, pattern: P<Expr>, start: usize) -> P<Expr> {
        let loc = self.loc();
        match self.eat_expansion(start) {
            Some(names) => self.expr(ExprKind::Expansion(pattern, names), start, loc),
            None => pattern,
        }
    }

    pub(super) fn braced_list(&mut self) -> Parse<P<Expr>> {
        let (start, loc) = (self.at.index, self.loc());
        let elements = self.list(LBrace, RBrace, Self::list_element)?;
        Ok(self.expr(ExprKind::List(elements), start, loc))
    }

    fn list_element(&mut self) -> Parse<P<Expr>> {
        let (start, loc) = (self.at.index, self.loc());
        let name = match (self.kind(), self.nth(1), self.nth(2)) {
            (Dot, Ident, Dot | LBracket) => return self.unsupported("a nested designator is"),
            (LBracket, ..) if self.tokens.kind(self.tokens.after_group(start)) == Eq => {
                return self.unsupported("an array designator is");
            }
            (Dot, ..) => {
                self.bump();
                let name = self.identifier()?;
                if self.kind() != LBrace {
                    self.expect(Eq)?;
                }
                name
            }
            // GNU's older form.
            (Ident, Colon, _) => {
                self.at.index += 2;
                self.tokens.get(start).text
            }
            _ => return self.argument(),
        };
        let value = self.initializer_clause()?;
        Ok(self.expr(ExprKind::Designated(name, value), start, loc))
    }
}

fn prefix_operator(kind: TokenKind) -> Option<UnaryOp> {
    Some(match kind {
        Plus => UnaryOp::Plus,
        Minus => UnaryOp::Minus,
        Bang => UnaryOp::Not,
        Tilde => UnaryOp::Complement,
        Star => UnaryOp::Deref,
        Amp => UnaryOp::AddressOf,
        PlusPlus => UnaryOp::PreIncrement,
        MinusMinus => UnaryOp::PreDecrement,
        KwReal => UnaryOp::Real,
        KwImag => UnaryOp::Imag,
        _ => return None,
    })
}

fn syntax_kind(kind: &ExprKind) -> SyntaxKind {
    use ExprKind::*;
    match kind {
        Int(..) | Float(..) | String(..) | UserLiteral { .. } | NullPtr | GnuNull => SyntaxKind::LiteralExpr,
        This => SyntaxKind::ThisExpr,
        Name(_) => SyntaxKind::NameExpr,
        Paren(_) => SyntaxKind::ParenExpr,
        Unary(..) => SyntaxKind::UnaryExpr,
        Binary(..) => SyntaxKind::BinaryExpr,
        Assign(..) => SyntaxKind::AssignExpr,
        Conditional(..) => SyntaxKind::ConditionalExpr,
        Call(..) => SyntaxKind::CallExpr,
        Launch { .. } => SyntaxKind::LaunchExpr,
        Subscript(..) => SyntaxKind::SubscriptExpr,
        Member { .. } => SyntaxKind::MemberExpr,
        Cast(..) => SyntaxKind::CastExpr,
        Construct(..) => SyntaxKind::ConstructExpr,
        List(_) => SyntaxKind::ListExpr,
        Designated(..) => SyntaxKind::DesignatedExpr,
        Expansion(..) => SyntaxKind::ExpansionExpr,
        Fold { .. } => SyntaxKind::FoldExpr,
        Sizeof(_) | Alignof(_) | Typeid(_) | SizeofPack(_) | Noexcept(_) => SyntaxKind::QueryExpr,
        New(_) => SyntaxKind::NewExpr,
        Delete { .. } => SyntaxKind::DeleteExpr,
        Throw(_) => SyntaxKind::ThrowExpr,
        CoAwait(_) | CoYield(_) => SyntaxKind::UnaryExpr,
        Lambda(_) => SyntaxKind::LambdaExpr,
        Requires(_) => SyntaxKind::RequiresExpr,
        Statements(_) => SyntaxKind::StatementsExpr,
        Trait(..) | Offsetof(..) | VaArg(..) => SyntaxKind::BuiltinExpr,
    }
}
