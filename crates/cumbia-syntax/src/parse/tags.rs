//! Class and enumeration specifiers.

use super::DeclarationContext;
use super::prelude::*;
use super::specifiers::{SpecifiersOf, named_type};

impl Parser<'_> {
    pub(super) fn class_specifier(&mut self, of: SpecifiersOf) -> Parse<P<ClassSpec>> {
        let start = self.at.index;
        let key = match self.kind() {
            KwStruct => ClassKey::Struct,
            KwClass => ClassKey::Class,
            _ => ClassKey::Union,
        };
        self.bump();
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let name_start = self.at.index;
        let name = if self.at_name() { Some(self.declared_name()?) } else { None };
        let loc = name.as_ref().map_or(self.loc_at(start), |name| name.last.loc);
        let mut class = ClassSpec { key, name, attributes, is_final: false, bases: Vec::new(), body: None, loc };

        let has_final = matches!(self.token().text, sym::FINAL | sym::GNU_FINAL);
        let is_definition =
            !matches!(of, SpecifiersOf::OpenEndedType) && matches!(self.nth(has_final.into()), LBrace | Colon);
        if is_definition || self.kind() == Semi {
            let is_template = matches!(of, SpecifiersOf::Declaration { is_template: true, .. });
            self.declare_tag(&class.name, if is_template { NameKind::TypeTemplate } else { NameKind::Type });
        }
        if is_definition {
            class.is_final = has_final && self.eat(Ident);
            self.scoped(|parser| parser.class_definition(&mut class, name_start))?;
            self.trailing_gnu_attributes(&mut class.attributes)?;
        } else if class.name.is_none() {
            return self.expected("a name or `{`");
        }
        self.node(SyntaxKind::Class, start);
        Ok(P::new(class))
    }

    fn class_definition(&mut self, class: &mut ClassSpec, name_start: usize) -> Parse<()> {
        if let Some(name) = &class.name {
            self.enter_scope_of(name, name_start);
        }
        class.bases = self.after(Colon, |parser| parser.separated(Self::base))?.unwrap_or_default();
        let identifier = class.name.as_ref().and_then(|name| match name.last.id {
            Id::Ident(identifier) => Some(identifier),
            _ => None,
        });
        let members = Nested::Declarations(DeclarationContext::Class(identifier));
        class.body = Some(self.defer_braces(members, SyntaxKind::Members)?);
        Ok(())
    }

    fn declare_tag(&mut self, name: &Option<P<Name>>, kind: NameKind) {
        if let Some(identifier) = name.as_ref().and_then(|name| name.as_identifier()) {
            self.declare(identifier, kind);
        }
    }

    fn trailing_gnu_attributes(&mut self, attributes: &mut Vec<Attribute>) -> Parse<()> {
        while self.kind() == KwAttribute {
            self.attribute_group(attributes)?;
        }
        Ok(())
    }

    pub(super) fn eat_access(&mut self) -> Option<Access> {
        let access = match self.kind() {
            KwPublic => Access::Public,
            KwProtected => Access::Protected,
            KwPrivate => Access::Private,
            _ => return None,
        };
        self.bump();
        Some(access)
    }

    fn base(&mut self) -> Parse<BaseSpec> {
        let start = self.at.index;
        self.ignore_attributes()?;
        let is_virtual_first = self.eat(KwVirtual);
        let access = self.eat_access();
        let is_virtual = is_virtual_first || self.eat(KwVirtual);
        let loc = self.loc();
        let ty = named_type(self.name(NameUse::Declared)?);
        let pack = self.eat_expansion(start);
        self.node(SyntaxKind::Base, start);
        Ok(BaseSpec { ty, access, is_virtual, pack, loc })
    }

    pub(super) fn enum_specifier(&mut self, of: SpecifiersOf) -> Parse<P<EnumSpec>> {
        let start = self.at.index;
        self.bump();
        let is_scoped = self.eat(KwClass) || self.eat(KwStruct);
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let name = if self.at_name() { Some(self.declared_name()?) } else { None };
        let loc = name.as_ref().map_or(self.loc_at(start), |name| name.last.loc);
        let mut spec = EnumSpec { name, is_scoped, underlying: None, attributes, enumerators: None, loc };
        if !matches!(of, SpecifiersOf::OpenEndedType) {
            // Before a number, the colon is that of an unnamed bit-field.
            if self.nth(1) != Number {
                spec.underlying = self.after(Colon, |parser| parser.nested(Self::underlying_type))?;
            }
            if matches!(self.kind(), LBrace | Semi) {
                self.declare_tag(&spec.name, NameKind::Type);
            }
            if self.kind() == LBrace {
                let outer = self.at.scope;
                spec.enumerators = Some(self.list(LBrace, RBrace, Self::enumerator)?);
                if is_scoped {
                    self.at.scope = outer;
                }
                self.trailing_gnu_attributes(&mut spec.attributes)?;
            }
        }
        if spec.name.is_none() && spec.enumerators.is_none() {
            return self.expected("a name or `{`");
        }
        self.node(SyntaxKind::Enum, start);
        Ok(P::new(spec))
    }

    fn underlying_type(&mut self) -> Parse<P<TypeExpr>> {
        let specs = self.specifiers(SpecifiersOf::OpenEndedType, Vec::new())?;
        Ok(P::new(TypeExpr { declarator: Declarator { loc: specs.loc, ..Declarator::default() }, specs }))
    }

    fn enumerator(&mut self) -> Parse<Enumerator> {
        let (start, loc) = (self.at.index, self.loc());
        let name = self.identifier()?;
        self.ignore_attributes()?;
        let value = self.after(Eq, Self::conditional)?;
        self.declare(name, NameKind::Value);
        self.node(SyntaxKind::Enumerator, start);
        Ok(Enumerator { name, value, loc })
    }
}
