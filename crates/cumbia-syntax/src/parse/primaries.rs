//! Primary expressions: names, parentheses and folds, named and functional casts, and the builtins that take types.

use super::prelude::*;
use super::specifiers::named_type;
use crate::scan::is_builtin_type;

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Parse<P<Expr>> {
        let (start, loc) = (self.at.index, self.loc());
        let kind = match self.kind() {
            Number => self.number()?,
            CharLit => self.character()?,
            StringLit => self.string()?,
            kind if let Some(word) = word_expression(kind) => {
                self.bump();
                word
            }
            kind if let Some(cast) = named_cast(kind) => {
                self.bump();
                let ty = self.between(Lt, Gt, |parser| parser.type_id(Certainty::Certain))?;
                ExprKind::Cast(cast, ty, self.in_parens(Self::expression)?)
            }
            LParen if self.nth(1) == LBrace => ExprKind::Statements(self.in_parens(Self::block)?),
            LParen => self.in_parens(Self::parenthesized)?,
            LBracket => self.scoped(|parser| parser.nested(Self::lambda))?,
            KwRequires => self.requires_expression()?,
            KwTypeid => {
                self.bump();
                ExprKind::Typeid(self.operand_type_or_expr()?)
            }
            Ident if self.at_builtin_call() => self.builtin_call()?,
            kind if is_builtin_type(kind)
                || matches!(kind, KwTypename | KwTypeof)
                || matches!(self.reserved_word(), "__underlying_type" | "__float128" | "__float80") =>
            {
                let ty = self.simple_type()?;
                self.construction(ty, start)?
            }
            kind if kind == KwOperator || self.at_name() => {
                let name = self.name(NameUse::Value)?;
                match name.last.id {
                    Id::Ident(_) if self.kind() == LBrace => self.construction(named_type(name), start)?,
                    Id::Decltype(_) => self.construction(named_type(name), start)?,
                    _ => ExprKind::Name(P::new(name)),
                }
            }
            _ => return self.expected("an expression"),
        };
        Ok(self.expr(kind, start, loc))
    }

    fn construction(&mut self, ty: TypeSpec, start: usize) -> Parse<ExprKind> {
        let loc = self.loc_at(start);
        self.node(SyntaxKind::Type, start);
        let ty =
            TypeExpr { specs: DeclSpecs::of_type(ty, loc), declarator: Declarator { loc, ..Declarator::default() } };
        match self.direct_initializer()? {
            Initializer::None => self.expected("`(` or `{` after a type"),
            init => Ok(ExprKind::Construct(P::new(ty), init)),
        }
    }

    /// An expression or a fold.
    fn parenthesized(&mut self) -> Parse<ExprKind> {
        let start = self.at.index;
        let left = self.unless_at(Ellipsis, Self::expression)?;
        let (left_end, mut op) = (self.at.index, None);
        if let Some(left) = &left {
            op = Operator::of_infix_token(self.kind()).filter(|_| self.nth(1) == Ellipsis);
            if op.is_none() {
                return Ok(ExprKind::Paren(left.clone()));
            }
            self.bump();
        }
        let ellipsis = self.at.index;
        self.bump();
        if let (Some(pattern), Some(op), RParen) = (&left, op, self.kind()) {
            let packs = self.expansion(start..left_end, ellipsis);
            return Ok(ExprKind::Fold { op, pattern: pattern.clone(), packs, init: None, is_left: false });
        }
        let Some(op) = Operator::of_infix_token(self.kind()).filter(|&second| op.is_none_or(|first| first == second))
        else {
            return self.expected("the fold's operator");
        };
        self.bump();
        let right = self.unary()?;
        let left_has_pack = self.pack_names(start..left_end, ellipsis).iter().any(|&name| self.is_pack(name));
        Ok(match left {
            Some(pattern) if left_has_pack => {
                let packs = self.expansion(start..left_end, ellipsis);
                ExprKind::Fold { op, pattern, packs, init: Some(right), is_left: false }
            }
            init => {
                let packs = self.expansion(ellipsis + 2..self.at.index, ellipsis);
                ExprKind::Fold { op, pattern: right, packs, init, is_left: true }
            }
        })
    }

    /// Whether a builtin that has a syntax of its own starts here.
    pub(super) fn at_builtin_call(&self) -> bool {
        self.nth(1) == LParen
            && match self.reserved_word() {
                "" => false,
                "__builtin_offsetof" | "__builtin_va_arg" | "__builtin_bit_cast" | "__builtin_convertvector" => true,
                word => is_type_trait(word),
            }
    }

    fn builtin_call(&mut self) -> Parse<ExprKind> {
        let name = self.token().text;
        if name.as_str() == "__builtin_convertvector" {
            return self.unsupported("GNU vector types are");
        }
        self.bump();
        if is_type_trait(name.as_str()) {
            return Ok(ExprKind::Trait(name, self.list(LParen, RParen, Self::type_argument)?));
        }
        self.in_parens(|parser| {
            if name.as_str() == "__builtin_va_arg" {
                let list = parser.assignment()?;
                parser.expect(Comma)?;
                return Ok(ExprKind::VaArg(list, parser.type_id(Certainty::Certain)?));
            }
            let ty = parser.type_id(Certainty::Certain)?;
            parser.expect(Comma)?;
            if name.as_str() == "__builtin_bit_cast" {
                return Ok(ExprKind::Cast(CastKind::Bit, ty, parser.assignment()?));
            }
            let start = parser.at.index;
            let member = parser.constraint_primary()?;
            Ok(ExprKind::Offsetof(ty, parser.suffixes(member, start)?))
        })
    }
}

fn word_expression(kind: TokenKind) -> Option<ExprKind> {
    Some(match kind {
        KwTrue | KwFalse => ExprKind::Int((kind == KwTrue).into(), Builtin::Bool),
        KwNullptr => ExprKind::NullPtr,
        KwNull => ExprKind::GnuNull,
        KwThis => ExprKind::This,
        _ => return None,
    })
}

fn named_cast(kind: TokenKind) -> Option<CastKind> {
    Some(match kind {
        KwStaticCast => CastKind::Static,
        KwDynamicCast => CastKind::Dynamic,
        KwConstCast => CastKind::Const,
        KwReinterpretCast => CastKind::Reinterpret,
        _ => return None,
    })
}

/// The traits of GCC 12 and nvcc. Libraries use other names of this form for functions of their own.
fn is_type_trait(word: &str) -> bool {
    if let Some(property) = word.strip_prefix("__is_") {
        return matches!(property, "abstract" | "aggregate" | "assignable" | "base_of" | "class" | "constructible")
            || matches!(property, "empty" | "enum" | "final" | "layout_compatible" | "literal_type" | "pod")
            || matches!(property, "nothrow_assignable" | "nothrow_constructible" | "pointer_interconvertible_base_of")
            || matches!(property, "polymorphic" | "same" | "same_as" | "standard_layout" | "trivial" | "union")
            || matches!(property, "trivially_assignable" | "trivially_constructible" | "trivially_copyable")
            || matches!(
                property,
                "convertible_to" | "destructible" | "nothrow_destructible" | "trivially_destructible"
            );
    }
    if let Some(property) = word.strip_prefix("__has_") {
        return matches!(property, "nothrow_assign" | "nothrow_constructor" | "nothrow_copy" | "trivial_assign")
            || matches!(
                property,
                "trivial_constructor" | "trivial_copy" | "trivial_destructor" | "virtual_destructor"
            )
            || property == "unique_object_representations";
    }
    word.strip_prefix("__nv_is_extended_").is_some_and(|property| {
        matches!(property, "device_lambda_closure_type" | "host_device_lambda_closure_type")
            || property == "device_lambda_with_preserved_return_type"
    })
}
