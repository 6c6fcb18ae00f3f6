//! Lambda expressions, whose call operators become ordinary declarations.

use super::prelude::*;

impl Parser<'_> {
    /// Leaves the lambda's names declared.
    pub(super) fn lambda(&mut self) -> Parse<ExprKind> {
        let loc = self.loc();
        let (default_capture, captures) = self.between(LBracket, RBracket, Self::captures)?;
        let mut specs = DeclSpecs::of_type(TypeSpec::Auto { constraint: None }, loc);
        self.attributes(&mut specs.attributes)?;
        let headers = if self.kind() == Lt { vec![self.template_header()?] } else { Vec::new() };
        self.attributes(&mut specs.attributes)?;
        let mut function =
            if self.kind() == LParen { self.parameters(Certainty::Certain)? } else { Default::default() };
        function.cv = Specifiers::CONST;
        loop {
            self.attributes(&mut specs.attributes)?;
            match self.kind() {
                KwMutable => function.cv = Specifiers::empty(),
                KwConstexpr => specs.flags |= Specifiers::CONSTEXPR,
                KwConsteval => specs.flags |= Specifiers::CONSTEVAL,
                _ => break,
            }
            self.bump();
        }
        self.function_tail(&mut function, &mut specs.attributes)?;
        let requires = self.requires_clause()?;
        if self.kind() != LBrace {
            return self.expected("the lambda's body");
        }
        let body = self.deferred_body()?;
        let range = body.range;

        let last = Segment { id: Id::Operator(Operator::Call), args: None, loc };
        let name = Some(P::new(Name { is_global: false, qualifiers: Vec::new(), last }));
        let ops = vec![DeclaratorOp::Function(P::new(function))];
        let declarators = vec![InitDeclarator {
            init: Initializer::Body(BodySource::Tokens(body)),
            requires,
            ..InitDeclarator::plain(Declarator { name, ops, loc, ..Declarator::default() })
        }];
        let kind = DeclarationKind::Simple(P::new(SimpleDeclaration { specs, declarators }));
        let call_operator = P::new(Declaration { headers, kind, loc });
        Ok(ExprKind::Lambda(P::new(Lambda { default_capture, captures, call_operator, body: range })))
    }

    fn captures(&mut self) -> Parse<(Option<CaptureMode>, Vec<Capture>)> {
        let default = match (self.kind(), self.nth(1)) {
            (RBracket, _) => return Ok((None, Vec::new())),
            (Eq, _) => Some(CaptureMode::Copy),
            (Amp, Comma | RBracket) => Some(CaptureMode::Reference),
            _ => None,
        };
        if default.is_some() {
            self.bump();
            if !self.eat(Comma) {
                return Ok((default, Vec::new()));
            }
        }
        let captures = self.separated(Self::capture)?;
        for capture in captures.iter().filter(|capture| !matches!(capture.init, Initializer::None)) {
            self.declare_parameter(capture.name.unwrap_or_default(), NameKind::Value, capture.pack.is_some());
        }
        Ok((default, captures))
    }

    fn capture(&mut self) -> Parse<Capture> {
        let (start, loc) = (self.at.index, self.loc());
        let mut capture = Capture { name: None, mode: CaptureMode::Copy, init: Initializer::None, pack: None, loc };
        if self.eat(Star) {
            self.expect(KwThis)?;
        } else if self.eat(KwThis) {
            capture.mode = CaptureMode::Reference;
        } else {
            if self.eat(Amp) {
                capture.mode = CaptureMode::Reference;
            }
            let ellipsis = Some(self.at.index).filter(|_| self.eat(Ellipsis));
            capture.loc = self.loc();
            capture.name = Some(self.identifier()?);
            capture.init = self.initializer()?;
            capture.pack = match ellipsis {
                Some(ellipsis) => Some(self.expansion(start..self.at.index, ellipsis)),
                None => self.eat_expansion(start),
            };
        }
        self.node(SyntaxKind::Capture, start);
        Ok(capture)
    }
}
