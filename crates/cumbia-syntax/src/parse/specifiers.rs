//! The specifiers that start a declaration or a type.

use super::DeclarationContext;
use super::prelude::*;
use crate::scan::{is_builtin_type, starts_another_declaration};

#[derive(Clone, Copy)]
pub(super) enum SpecifiersOf {
    /// `is_template` says that it has a template header.
    Declaration {
        context: DeclarationContext,
        is_template: bool,
    },
    Type,
    /// A type that a `{` or `:` may follow, which then is no part of it.
    OpenEndedType,
}

/// The keywords that spell a fundamental type, in any order.
#[derive(Default)]
struct Keywords {
    base: Option<TokenKind>,
    sign: Option<TokenKind>,
    longs: u8,
    shorts: u8,
}

impl Keywords {
    fn is_empty(&self) -> bool {
        self.base.is_none() && self.sign.is_none() && self.longs == 0 && self.shorts == 0
    }

    /// Returns whether they still spell a type.
    fn add(&mut self, kind: TokenKind) -> bool {
        match kind {
            KwLong => self.longs += 1,
            KwShort => self.shorts += 1,
            KwSigned | KwUnsigned if self.sign.is_none() => self.sign = Some(kind),
            _ if self.base.is_none() => self.base = Some(kind),
            _ => return false,
        }
        self.builtin().is_some()
    }

    fn builtin(&self) -> Option<Builtin> {
        let signed = |signed, unsigned| if self.sign == Some(KwUnsigned) { unsigned } else { signed };
        Some(match (self.base.unwrap_or(KwInt), self.sign, self.longs, self.shorts) {
            (KwInt, _, 0, 0) => signed(Builtin::Int, Builtin::UnsignedInt),
            (KwInt, _, 0, 1) => signed(Builtin::Short, Builtin::UnsignedShort),
            (KwInt, _, 1, 0) => signed(Builtin::Long, Builtin::UnsignedLong),
            (KwInt, _, 2, 0) => signed(Builtin::LongLong, Builtin::UnsignedLongLong),
            (KwInt128, _, 0, 0) => signed(Builtin::Int128, Builtin::UnsignedInt128),
            (KwChar, Some(_), 0, 0) => signed(Builtin::SignedChar, Builtin::UnsignedChar),
            (KwDouble, None, 1, 0) => Builtin::LongDouble,
            (KwDouble, None, 0, 0) => Builtin::Double,
            (KwFloat, None, 0, 0) => Builtin::Float,
            (KwVoid, None, 0, 0) => Builtin::Void,
            (KwBool, None, 0, 0) => Builtin::Bool,
            (KwChar, None, 0, 0) => Builtin::Char,
            (KwWchar, None, 0, 0) => Builtin::WChar,
            (KwChar8, None, 0, 0) => Builtin::Char8,
            (KwChar16, None, 0, 0) => Builtin::Char16,
            (KwChar32, None, 0, 0) => Builtin::Char32,
            _ => return None,
        })
    }
}

impl Parser<'_> {
    /// `attributes` are those that were written before the declaration.
    pub(super) fn specifiers(&mut self, of: SpecifiersOf, attributes: Vec<Attribute>) -> Parse<DeclSpecs> {
        let start = self.at.index;
        let mut specs = DeclSpecs { attributes, ..DeclSpecs::of_type(TypeSpec::None, self.loc()) };
        let mut keywords = Keywords::default();
        loop {
            self.attributes(&mut specs.attributes)?;
            let kind = self.kind();
            let has_other_type = !matches!(specs.ty, TypeSpec::None);
            if let Some(flag) = Specifiers::of_keyword(kind) {
                self.bump();
                specs.flags |= flag;
                if kind == KwExplicit && self.kind() == LParen {
                    specs.explicit_condition = Some(self.in_parens(Self::conditional)?);
                }
            } else if matches!(kind, KwRegister | KwExtension) {
                if kind == KwRegister {
                    specs.flags |= Specifiers::REGISTER;
                }
                self.bump();
            } else if self.lacks_semicolon(&specs) {
                break;
            } else if is_builtin_type(kind) {
                if has_other_type || !keywords.add(kind) {
                    return self.invalid(self.at.index, "this does not go with the type before it");
                }
                self.bump();
            } else if has_other_type || !keywords.is_empty() {
                break;
            } else {
                match self.type_specifier(of)? {
                    TypeSpec::None => break,
                    ty => specs.ty = ty,
                }
            }
        }
        if let Some(builtin) = keywords.builtin().filter(|_| !keywords.is_empty()) {
            specs.ty = TypeSpec::Builtin(builtin);
        } else if matches!(specs.ty, TypeSpec::None) && specs.flags.contains(Specifiers::COMPLEX) {
            specs.ty = TypeSpec::Builtin(Builtin::Double);
        } else if matches!(specs.ty, TypeSpec::None) && !matches!(of, SpecifiersOf::Declaration { .. }) {
            return self.expected("a type");
        }
        self.node(SyntaxKind::Specifiers, start);
        Ok(specs)
    }

    /// Whether a class or enumeration has just been defined, and another declaration starts here.
    pub(super) fn lacks_semicolon(&self, specs: &DeclSpecs) -> bool {
        matches!(specs.ty, TypeSpec::Class(_) | TypeSpec::Enum(_))
            && self.tokens.kind(self.at.index - 1) == RBrace
            && (self.kind() == Eof || starts_another_declaration(self.tokens, self.at.index))
    }

    /// The type of a functional cast, which is one word or name.
    pub(super) fn simple_type(&mut self) -> Parse<TypeSpec> {
        let mut keywords = Keywords::default();
        // nvcc allows `unsigned int(x)`.
        while is_builtin_type(self.kind()) && keywords.add(self.kind()) {
            self.bump();
        }
        match keywords.builtin().filter(|_| !keywords.is_empty()) {
            Some(builtin) => Ok(TypeSpec::Builtin(builtin)),
            None => match self.type_specifier(SpecifiersOf::OpenEndedType)? {
                TypeSpec::None => self.expected("a type"),
                ty => Ok(ty),
            },
        }
    }

    /// A type that is not made of the fundamental keywords.
    fn type_specifier(&mut self, of: SpecifiersOf) -> Parse<TypeSpec> {
        if let Some(placeholder) = self.placeholder(None) {
            return Ok(placeholder);
        }
        match (self.kind(), self.reserved_word()) {
            (KwStruct | KwClass | KwUnion, _) => self.class_specifier(of).map(TypeSpec::Class),
            (KwEnum, _) => self.enum_specifier(of).map(TypeSpec::Enum),
            (KwTypeof, _) => {
                self.bump();
                Ok(match self.operand_type_or_expr()? {
                    TypeOrExpr::Type(ty) => TypeSpec::TypeofType(ty),
                    TypeOrExpr::Expr(value) => TypeSpec::TypeofExpr(value),
                })
            }
            (_, "__underlying_type") if self.nth(1) == LParen => {
                self.bump();
                self.in_parens(|parser| parser.type_id(Certainty::Certain)).map(TypeSpec::UnderlyingType)
            }
            (_, word @ ("__float128" | "__float80")) => {
                self.bump();
                Ok(TypeSpec::Builtin(if word == "__float128" { Builtin::Float128 } else { Builtin::LongDouble }))
            }
            (KwTypename, _) => {
                self.bump();
                self.name(NameUse::Declared).map(named_type)
            }
            _ if self.at_name() => self.named_specifier(of),
            _ => Ok(TypeSpec::None),
        }
    }

    fn placeholder(&mut self, constraint: Option<P<Name>>) -> Option<TypeSpec> {
        if self.eat(KwAuto) {
            return Some(TypeSpec::Auto { constraint });
        }
        let is_there = self.kind() == KwDecltype && (self.nth(1), self.nth(2), self.nth(3)) == (LParen, KwAuto, RParen);
        is_there.then(|| {
            self.at.index += 4;
            TypeSpec::DecltypeAuto
        })
    }

    /// Reads nothing if the name is that of a function with no return type.
    fn named_specifier(&mut self, of: SpecifiersOf) -> Parse<TypeSpec> {
        let mark = self.mark();
        let name = self.name(NameUse::Declared)?;
        let is_declarator = match (&name.last.id, of) {
            (Id::Decltype(_), _) => false,
            (&Id::Ident(last), SpecifiersOf::Declaration { context, .. }) => self.is_constructor(&name, last, context),
            (Id::Ident(_), _) => false,
            _ => true,
        };
        if is_declarator {
            self.rewind(mark);
            return Ok(TypeSpec::None);
        }
        if !matches!(self.kind(), KwAuto | KwDecltype) {
            return Ok(named_type(name));
        }
        let name = P::new(name);
        Ok(self.placeholder(Some(name.clone())).unwrap_or(TypeSpec::Name(name)))
    }

    /// A deduction guide counts as a constructor.
    fn is_constructor(&self, name: &Name, last: Symbol, context: DeclarationContext) -> bool {
        let open = self.tokens.after_attributes(self.at.index);
        if context == DeclarationContext::Block || self.tokens.kind(open) != LParen {
            return false;
        }
        let names_its_class = match name.qualifiers.last() {
            Some(qualifier) => matches!(qualifier.id, Id::Ident(class) if class == last),
            None => context == DeclarationContext::Class(Some(last)),
        };
        // In `T (f)(int)` the parentheses only guard a name from macros.
        let is_guarded_name = self.tokens.kind(self.tokens.after_group(open)) == LParen;
        (names_its_class && !is_guarded_name && !self.tokens.opens_pointer_declarator(open))
            || self.tokens.is_typeless_function(open)
    }
}

pub(super) fn named_type(name: Name) -> TypeSpec {
    match name.last.id {
        Id::Decltype(operand) => TypeSpec::Decltype(operand),
        _ => TypeSpec::Name(P::new(name)),
    }
}

impl DeclSpecs {
    pub(super) fn of_type(ty: TypeSpec, loc: Loc) -> DeclSpecs {
        DeclSpecs { flags: Specifiers::empty(), ty, attributes: Vec::new(), explicit_condition: None, loc }
    }
}
