//! Template headers and constraints.

use super::declarators::Naming;
use super::prelude::*;
use super::specifiers::SpecifiersOf;

impl Parser<'_> {
    /// From the `<` on. Leaves the parameters declared.
    pub(super) fn template_header(&mut self) -> Parse<P<TemplateHeader>> {
        let start = self.at.index - usize::from(self.tokens.kind(self.at.index.wrapping_sub(1)) == KwTemplate);
        let params = self.list(Lt, Gt, Self::template_param)?;
        let requires = self.requires_clause()?;
        self.node(SyntaxKind::TemplateHeader, start);
        Ok(P::new(TemplateHeader { params, requires }))
    }

    fn template_param(&mut self) -> Parse<TemplateParam> {
        let start = self.at.index;
        let (mut param, meaning) = match self.introduced_param()? {
            Some(kind) => {
                let is_pack = self.eat(Ellipsis);
                let loc = if self.kind() == Ident { self.loc() } else { self.loc_at(start) };
                let is_template = matches!(kind, TemplateParamKind::Template(_));
                let param = TemplateParam { name: self.eat_identifier(), kind, is_pack, default: None, loc };
                (param, if is_template { NameKind::TypeTemplate } else { NameKind::Type })
            }
            None => self.value_param()?,
        };
        param.default = self.after(Eq, |parser| {
            Ok(P::new(match meaning {
                NameKind::Type => TemplateArg::Type(parser.type_id(Certainty::Certain)?),
                NameKind::TypeTemplate => TemplateArg::Name(parser.declared_name()?),
                NameKind::Value => TemplateArg::Expr(parser.constant_clause()?),
                _ => parser.template_arg()?,
            }))
        })?;
        if let Some(name) = param.name {
            self.declare_parameter(name, meaning, param.is_pack);
        }
        self.node(SyntaxKind::TemplateParam, start);
        Ok(param)
    }

    /// Reads what introduces a parameter that is a type or a template.
    fn introduced_param(&mut self) -> Parse<Option<TemplateParamKind>> {
        if self.eat(KwTemplate) {
            let header = self.scoped(Self::template_header)?;
            if !self.eat(KwClass) {
                self.expect(KwTypename)?;
            }
            return Ok(Some(TemplateParamKind::Template(header)));
        }
        let mark = self.mark();
        let mut constraint = None;
        if self.input.standard >= Standard::Cxx20 && self.at_name() && self.kind() != KwDecltype {
            constraint = Some(self.declared_name()?);
        } else if !self.eat(KwClass) && !self.eat(KwTypename) {
            return Ok(None);
        }
        let next = if self.kind() == Ident { self.nth(1) } else { self.kind() };
        let is_type = matches!(next, Comma | Gt | Shr | Eq) || self.kind() == Ellipsis;
        if is_type && constraint.as_ref().is_none_or(|name| self.classify(name, mark.place.index) == NameKind::Concept)
        {
            return Ok(Some(TemplateParamKind::Type { constraint }));
        }
        self.rewind(mark);
        Ok(None)
    }

    fn value_param(&mut self) -> Parse<(TemplateParam, NameKind)> {
        let start = self.at.index;
        let (ty, ellipsis) = self.type_with_declarator(SpecifiersOf::Type, Naming::Parameter, Certainty::Certain)?;
        let may_be_concept = self.input.standard >= Standard::Cxx20
            && self.trusts_unknown_types()
            && ty.declarator.ops.is_empty()
            && matches!(&ty.specs.ty, TypeSpec::Name(name) if self.classify(name, start) == NameKind::Unknown);
        let name = ty.declarator.identifier();
        let loc = if name.is_some() { ty.declarator.loc } else { ty.specs.loc };
        let kind = TemplateParamKind::Value(P::new(ty));
        let param = TemplateParam { name, kind, is_pack: ellipsis.is_some(), default: None, loc };
        Ok((param, if may_be_concept { NameKind::Unknown } else { NameKind::Value }))
    }

    pub(super) fn requires_clause(&mut self) -> Parse<Option<P<Expr>>> {
        let start = self.at.index;
        let clause = self.after(KwRequires, |parser| {
            parser.joined(BinaryOp::LogicalOr, |parser| parser.joined(BinaryOp::LogicalAnd, Self::constraint_primary))
        })?;
        self.node(SyntaxKind::RequiresClause, start);
        Ok(clause)
    }

    fn joined(&mut self, operator: BinaryOp, operand: impl Fn(&mut Self) -> Parse<P<Expr>>) -> Parse<P<Expr>> {
        let start = self.at.index;
        self.chained(|parser| {
            let mut left = operand(parser)?;
            while BinaryOp::of_token(parser.kind()) == Some(operator) {
                let loc = parser.loc();
                parser.bump();
                parser.link()?;
                let right = operand(parser)?;
                left = parser.expr(ExprKind::Binary(operator, left, right), start, loc);
            }
            Ok(left)
        })
    }

    /// A primary expression that takes no part of what follows it.
    pub(super) fn constraint_primary(&mut self) -> Parse<P<Expr>> {
        if !self.at_name() || self.at_builtin_call() {
            return self.primary();
        }
        let (start, loc) = (self.at.index, self.loc());
        let name = self.declared_name()?;
        Ok(self.expr(ExprKind::Name(name), start, loc))
    }

    pub(super) fn requires_expression(&mut self) -> Parse<ExprKind> {
        self.bump();
        self.scoped(|parser| {
            let params =
                if parser.kind() == LParen { parser.parameters(Certainty::Certain)?.params } else { Vec::new() };
            let mut requirements = Vec::new();
            parser.between(LBrace, RBrace, |parser| {
                while parser.kind() != RBrace {
                    let start = parser.at.index;
                    requirements.push(parser.requirement()?);
                    parser.expect(Semi)?;
                    parser.node(SyntaxKind::Requirement, start);
                }
                Ok(())
            })?;
            Ok(ExprKind::Requires(P::new(Requires { params, requirements })))
        })
    }

    fn requirement(&mut self) -> Parse<Requirement> {
        if self.eat(KwRequires) {
            return self.conditional().map(Requirement::Nested);
        }
        if self.kind() == LBrace {
            let value = self.between(LBrace, RBrace, Self::expression)?;
            let is_noexcept = self.eat(KwNoexcept);
            return Ok(Requirement::Expr { value, is_noexcept, constraint: self.after(Arrow, Self::declared_name)? });
        }
        let mark = self.mark();
        match self.after(KwTypename, Self::declared_name)? {
            Some(name) if self.kind() == Semi => return Ok(Requirement::Type(name)),
            _ => self.rewind(mark),
        }
        Ok(Requirement::Expr { value: self.expression()?, is_noexcept: false, constraint: None })
    }
}
