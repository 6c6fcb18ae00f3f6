//! Standard and GNU attributes, and `alignas`.

use super::prelude::*;
use crate::scan::plain_attribute_name;

impl Parser<'_> {
    #[inline]
    pub(super) fn attributes(&mut self, attributes: &mut Vec<Attribute>) -> Parse<()> {
        while self.tokens.is_attribute(self.at.index) || self.kind() == KwNoinline {
            self.attribute_group(attributes)?;
        }
        Ok(())
    }

    /// For attributes that can change no meaning where they stand.
    pub(super) fn ignore_attributes(&mut self) -> Parse<()> {
        self.attributes(&mut Vec::new())
    }

    pub(super) fn attribute_group(&mut self, attributes: &mut Vec<Attribute>) -> Parse<()> {
        let (start, loc) = (self.at.index, self.loc());
        if self.eat(KwNoinline) {
            attributes.push(Attribute { name: Symbol::intern("noinline"), args: Vec::new(), loc });
        } else if self.eat(KwAlignas) {
            let args = vec![self.in_parens(Self::alignment)?];
            attributes.push(Attribute { name: Symbol::intern("aligned"), args, loc });
        } else if self.eat(KwAttribute) {
            self.in_parens(|parser| parser.in_parens(|parser| parser.attribute_list(Some("gnu"), attributes)))?;
        } else {
            self.between(LBracket, RBracket, |parser| {
                parser.between(LBracket, RBracket, |parser| {
                    let scope = parser.after(KwUsing, Self::attribute_word)?;
                    if scope.is_some() {
                        parser.expect(Colon)?;
                    }
                    parser.attribute_list(scope, attributes)
                })
            })?;
        }
        self.node(SyntaxKind::Attributes, start);
        Ok(())
    }

    fn alignment(&mut self) -> Parse<P<Expr>> {
        let start = self.at.index;
        let operand = match self.type_or_expr(|kind| matches!(kind, RParen | Ellipsis), Self::conditional)? {
            TypeOrExpr::Expr(value) => value,
            ty => P::new(Expr { kind: ExprKind::Alignof(ty), loc: self.loc_at(start) }),
        };
        Ok(self.maybe_expanded(operand, start))
    }

    fn attribute_list(&mut self, default_scope: Option<&str>, attributes: &mut Vec<Attribute>) -> Parse<()> {
        loop {
            while self.eat(Comma) {}
            if matches!(self.kind(), RParen | RBracket) {
                return Ok(());
            }
            let loc = self.loc();
            let first = self.attribute_word()?;
            let (scope, name) = match self.after(ColonColon, Self::attribute_word)? {
                Some(name) => (Some(first), name),
                None => (default_scope, first),
            };
            let mut args = Vec::new();
            match (self.kind(), scope) {
                // This one takes a type, and is only a hint.
                (LParen, Some("gnu")) if name != "vec_type_hint" => args = self.arguments()?,
                // They may be any tokens, and none changes what a program means.
                (LParen, _) => self.at.index = self.tokens.after_group(self.at.index),
                _ => {}
            }
            self.eat(Ellipsis);
            if matches!(scope, None | Some("gnu")) {
                attributes.push(Attribute { name: Symbol::intern(name), args, loc });
            }
        }
    }

    fn attribute_word(&mut self) -> Parse<&'static str> {
        let token = self.token();
        if token.kind != Ident && !token.kind.is_keyword() {
            return self.expected("the name of an attribute");
        }
        self.bump();
        Ok(plain_attribute_name(token.text))
    }
}
