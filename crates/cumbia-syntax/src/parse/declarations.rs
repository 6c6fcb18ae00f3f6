//! Declarations in a namespace, class or block, with their initializers and function bodies.

use super::DeclarationContext;
use super::prelude::*;
use super::specifiers::{SpecifiersOf, named_type};
use super::whole::Reading;
use crate::outline::{Shape, linkage_at};

/// What a declaration's prefixes and specifiers tell its declarators.
#[derive(Clone, Copy)]
struct Head<'a> {
    context: DeclarationContext,
    is_template: bool,
    specs: &'a DeclSpecs,
}

impl Parser<'_> {
    pub(super) fn recovering_declaration(&mut self, context: DeclarationContext) -> P<Declaration> {
        let loc = self.loc();
        let class = if let DeclarationContext::Class(name) = context { name } else { None };
        let parsed = self.recovering(
            |parser| parser.declaration(context),
            |tokens, start| if start < tokens.0.len() { Shape::scan(tokens, start, class).end } else { start },
        );
        parsed.unwrap_or_else(|| P::new(Declaration { headers: Vec::new(), kind: DeclarationKind::Error, loc }))
    }

    pub(super) fn declaration(&mut self, context: DeclarationContext) -> Parse<P<Declaration>> {
        let (start, outer) = (self.at.index, self.at.scope);
        let (mut headers, mut attributes) = (Vec::new(), Vec::new());
        loop {
            self.attributes(&mut attributes)?;
            match self.kind() {
                KwExtension => self.bump(),
                KwExtern if linkage_at(self.tokens, self.at.index).is_some() => self.linkage(context)?,
                KwTemplate if self.nth(1) == Lt && context != DeclarationContext::Block => {
                    self.bump();
                    headers.push(self.template_header()?);
                }
                _ => break,
            }
        }
        let mut loc = self.loc();
        let kind = self.declaration_kind(context, !headers.is_empty(), attributes, &mut loc)?;
        if !headers.is_empty() {
            use DeclarationKind::{Alias, Concept, Simple};
            if !matches!(kind, Simple(_) | Alias { .. } | Concept { .. }) {
                return self.invalid(loc.token as usize, "this cannot be a template");
            }
            self.at.scope = outer;
        }
        self.node(syntax_kind(&kind), start);
        Ok(P::new(Declaration { headers, kind, loc }))
    }

    fn linkage(&mut self, context: DeclarationContext) -> Parse<()> {
        if context != DeclarationContext::Namespace {
            return self.invalid(self.at.index, "a linkage specification must be at namespace scope");
        }
        self.bump();
        if !matches!(self.token().text.as_str(), "\"C\"" | "\"C++\"") {
            return self.expected("`\"C\"` or `\"C++\"`");
        }
        self.bump();
        Ok(())
    }

    /// Moves `loc` to the name of an alias or concept.
    fn declaration_kind(
        &mut self,
        context: DeclarationContext,
        is_template: bool,
        attributes: Vec<Attribute>,
        loc: &mut Loc,
    ) -> Parse<DeclarationKind> {
        let kind = match (self.kind(), self.nth(1)) {
            (Semi, _) => DeclarationKind::Empty,
            (KwUsing, _) => self.using(loc)?,
            (KwNamespace, _) => self.namespace_alias()?,
            (KwStaticAssert, _) => {
                self.bump();
                self.in_parens(|parser| {
                    let condition = parser.conditional()?;
                    Ok(DeclarationKind::StaticAssert { condition, message: parser.after(Comma, Self::conditional)? })
                })?
            }
            (KwConcept, _) if is_template => {
                self.bump();
                *loc = self.loc();
                let name = self.identifier()?;
                self.ignore_attributes()?;
                self.expect(Eq)?;
                DeclarationKind::Concept { name, constraint: self.conditional()? }
            }
            (KwAsm, _) => {
                self.bump();
                DeclarationKind::Asm(self.in_parens(Self::plain_string)?)
            }
            (KwTemplate, _) | (KwExtern, KwTemplate) if context == DeclarationContext::Namespace => {
                let is_extern = self.eat(KwExtern);
                self.bump();
                let declaration = self.simple_declaration(context, false, attributes)?;
                return Ok(DeclarationKind::Instantiation { is_extern, declaration });
            }
            (KwTemplate, _) if context == DeclarationContext::Block => {
                return self.invalid(self.at.index, "a template cannot be declared in a function");
            }
            (KwPublic | KwProtected | KwPrivate, _) if matches!(context, DeclarationContext::Class(_)) => {
                let access = self.eat_access().map_or(DeclarationKind::Empty, DeclarationKind::Access);
                return self.expect(Colon).map(|()| access);
            }
            (PragmaUnroll, _) => {
                self.at.index = self.tokens.after_next(self.at.index, PragmaEnd);
                return Ok(DeclarationKind::Empty);
            }
            _ if context == DeclarationContext::Namespace && self.at_module_declaration() => {
                return self.unsupported("modules are");
            }
            _ => return self.simple_declaration(context, is_template, attributes).map(DeclarationKind::Simple),
        };
        self.expect_semicolon()?;
        Ok(kind)
    }

    fn at_module_declaration(&self) -> bool {
        match self.kind() {
            KwExport => true,
            Ident
                if self.input.standard >= Standard::Cxx20
                    && matches!(self.token().text.as_str(), "module" | "import") =>
            {
                matches!((self.nth(1), self.nth(2)), (Semi | Colon | Lt | StringLit, _) | (Ident, Semi | Dot | Colon))
            }
            _ => false,
        }
    }

    fn using(&mut self, loc: &mut Loc) -> Parse<DeclarationKind> {
        self.bump();
        if self.eat(KwNamespace) {
            let name = self.declared_name()?;
            return self.ignore_attributes().map(|()| DeclarationKind::UsingNamespace(name));
        }
        if self.eat(KwEnum) {
            return self.declared_name().map(DeclarationKind::UsingEnum);
        }
        if self.kind() == Ident && self.tokens.kind(self.tokens.after_attributes(self.at.index + 1)) == Eq {
            *loc = self.loc();
            let name = self.identifier()?;
            self.ignore_attributes()?;
            self.bump();
            let ty = self.type_id(Certainty::Certain)?;
            self.declare(name, NameKind::Type);
            return Ok(DeclarationKind::Alias { name, ty });
        }
        let names = self.separated(|parser| {
            let start = parser.at.index;
            parser.eat(KwTypename);
            let name = parser.declared_name()?;
            if !name.is_qualified() {
                return parser.expected("`::` or `=`");
            }
            parser.ignore_attributes()?;
            Ok((name, parser.eat_expansion(start)))
        });
        names.map(DeclarationKind::Using)
    }

    fn namespace_alias(&mut self) -> Parse<DeclarationKind> {
        if self.nth(2) != Eq {
            return self.invalid(self.at.index, "a namespace must be at namespace scope, and have braces");
        }
        self.bump();
        let name = self.identifier()?;
        self.bump();
        Ok(DeclarationKind::NamespaceAlias { name, target: self.declared_name()? })
    }

    fn simple_declaration(
        &mut self,
        context: DeclarationContext,
        is_template: bool,
        attributes: Vec<Attribute>,
    ) -> Parse<P<SimpleDeclaration>> {
        let specs = self.specifiers(SpecifiersOf::Declaration { context, is_template }, attributes)?;
        let mut declarators = Vec::new();
        if matches!(specs.ty, TypeSpec::None) && !self.at_name() && !matches!(self.kind(), KwOperator | Tilde | LParen)
        {
            return self.expected("a declaration");
        }
        if self.kind() != Semi && !self.lacks_semicolon(&specs) {
            declarators =
                self.separated(|parser| parser.init_declarator(Head { context, is_template, specs: &specs }))?;
        }
        match &declarators[..] {
            [InitDeclarator { init: Initializer::Body(_), .. }] => {}
            _ => self.expect_semicolon()?,
        }
        Ok(P::new(SimpleDeclaration { specs, declarators }))
    }

    /// `T x = e` or `T x{e}`.
    pub(super) fn condition_declaration(&mut self) -> Parse<P<SimpleDeclaration>> {
        let start = self.at.index;
        let specs = self.specifiers(SpecifiersOf::OpenEndedType, Vec::new())?;
        let head = Head { context: DeclarationContext::Block, is_template: false, specs: &specs };
        let declarator = self.init_declarator(head)?;
        if !matches!(declarator.init, Initializer::Copy(_) | Initializer::Braces(_)) {
            return self.expected("`=`");
        }
        self.node(SyntaxKind::SimpleDecl, start);
        Ok(P::new(SimpleDeclaration { specs, declarators: vec![declarator] }))
    }

    fn init_declarator(&mut self, head: Head<'_>) -> Parse<InitDeclarator> {
        let Head { context, specs, .. } = head;
        let in_class = matches!(context, DeclarationContext::Class(_));
        let is_certain = in_class || specs.flags.contains(Specifiers::TYPEDEF) || matches!(specs.ty, TypeSpec::None);
        let entered = self.entered.len();
        let declarator = match self.kind() {
            Colon if in_class => Declarator { loc: self.loc(), ..Declarator::default() },
            _ => self.named_declarator(if is_certain { Certainty::Certain } else { Certainty::Ambiguous })?,
        };
        let is_plain = declarator.name.is_none() || declarator.identifier().is_some();
        let is_function = matches!(declarator.ops.last(), Some(DeclaratorOp::Function(_)));
        if context == DeclarationContext::Block && !is_plain && (!is_function || self.entered.len() > entered) {
            return self.invalid(declarator.loc.token as usize, "this name cannot be declared in a function");
        }
        let mut result = InitDeclarator::plain(declarator);
        if is_function && !specs.flags.contains(Specifiers::TYPEDEF) {
            self.scoped(|parser| parser.function_rest(&mut result, context))?;
        } else {
            self.object_rest(&mut result, head)?;
        }
        self.entered.truncate(entered);
        Ok(result)
    }

    pub(super) fn declare_object(&mut self, declarator: &Declarator, kind: NameKind) {
        for name in declarator.identifier().into_iter().chain(declarator.bindings.iter().map(|binding| binding.0)) {
            self.declare(name, kind);
        }
    }

    /// Attributes, an assembler name, `override` and `final`.
    fn declarator_annotations(&mut self, result: &mut InitDeclarator) -> Parse<()> {
        loop {
            self.attributes(&mut result.declarator.attributes)?;
            match (self.kind(), self.token().text) {
                (Ident, sym::OVERRIDE) => result.is_override = true,
                (Ident, sym::FINAL | sym::GNU_FINAL) => result.is_final = true,
                (KwAsm, _) => {
                    self.bump();
                    result.declarator.asm_label = Some(Symbol::intern_bytes(&self.in_parens(Self::plain_string)?));
                    continue;
                }
                _ => return Ok(()),
            }
            self.bump();
        }
    }

    fn object_rest(&mut self, result: &mut InitDeclarator, head: Head<'_>) -> Parse<()> {
        let flags = head.specs.flags;
        let kind = match (flags.contains(Specifiers::TYPEDEF), head.is_template) {
            (true, _) => NameKind::Type,
            (false, true) => NameKind::ValueTemplate,
            (false, false) => NameKind::Value,
        };
        self.declare_object(&result.declarator, kind);
        self.declarator_annotations(result)?;
        let in_class = matches!(head.context, DeclarationContext::Class(_));
        if in_class && self.eat(Colon) {
            let is_name_and_initializer = (self.kind(), self.nth(1)) == (Ident, LBrace);
            result.bit_width =
                Some(if is_name_and_initializer { self.constraint_primary()? } else { self.conditional()? });
            self.attributes(&mut result.declarator.attributes)?;
        }
        let start = self.at.index;
        result.init = match self.kind() {
            // The function's type is a typedef.
            Eq if flags.contains(Specifiers::VIRTUAL) => self.function_initializer()?,
            Eq | LBrace if in_class && !flags.contains(Specifiers::STATIC) => {
                let is_copy = self.eat(Eq);
                let end = match is_copy {
                    true => self.tokens.after_initializer(self.at.index),
                    false => self.tokens.after_group(start),
                };
                Initializer::Member { value: self.deferred_clause(end)?, is_copy }
            }
            _ => self.initializer()?,
        };
        self.node(SyntaxKind::Initializer, start);
        // GNU allows them after an initializer in parentheses.
        self.attributes(&mut result.declarator.attributes)
    }

    /// `= e`, `(a, b)`, `{a, b}` or nothing.
    pub(super) fn initializer(&mut self) -> Parse<Initializer> {
        match self.eat(Eq) {
            true => self.initializer_clause().map(Initializer::Copy),
            false => self.direct_initializer(),
        }
    }

    /// `(a, b)`, `{a, b}` or nothing.
    pub(super) fn direct_initializer(&mut self) -> Parse<Initializer> {
        Ok(match self.kind() {
            LParen => Initializer::Parens(self.arguments()?.into()),
            LBrace => Initializer::Braces(self.braced_list()?),
            _ => Initializer::None,
        })
    }

    fn function_rest(&mut self, result: &mut InitDeclarator, context: DeclarationContext) -> Parse<()> {
        self.declarator_annotations(result)?;
        if let Some(DeclaratorOp::Function(function)) = result.declarator.ops.last()
            && (self.kind() == KwRequires || self.reading != Reading::Compile)
        {
            function.params.iter().for_each(|param| self.declare_parameter_name(param));
        }
        result.requires = self.requires_clause()?;
        self.declarator_annotations(result)?;
        result.init = match self.kind() {
            Eq => self.function_initializer()?,
            OpaqueBody | LBrace if context == DeclarationContext::Block => {
                return self.invalid(self.at.index, "a function cannot be defined inside another");
            }
            OpaqueBody => {
                let key = self.token().text;
                self.bump();
                Initializer::Body(BodySource::Opaque(key))
            }
            LBrace | Colon | KwTry => Initializer::Body(BodySource::Tokens(self.deferred_body()?)),
            _ => Initializer::None,
        };
        Ok(())
    }

    fn function_initializer(&mut self) -> Parse<Initializer> {
        self.bump();
        let initializer = match (self.kind(), self.token().text) {
            (KwDefault, _) => Initializer::Default,
            (KwDelete, _) => Initializer::Delete,
            (Number, sym::ZERO) | (KwNull, _) => Initializer::Pure,
            _ => return self.expected("`0`, `default` or `delete`"),
        };
        self.bump();
        Ok(initializer)
    }

    pub(super) fn deferred_body(&mut self) -> Parse<P<Deferred<P<FunctionBody>>>> {
        match self.tokens.after_function_body(self.at.index) {
            Some(end) => Ok(P::new(self.defer(Nested::FunctionBody, end))),
            None => self.expected("a function's body"),
        }
    }

    pub(super) fn function_body(&mut self) -> Parse<P<FunctionBody>> {
        let start = self.at.index;
        let is_try_block = self.eat(KwTry);
        let member_inits = self.after(Colon, |parser| parser.separated(Self::member_init))?.unwrap_or_default();
        let block = self.block()?;
        let handlers = if is_try_block { self.handlers()? } else { Vec::new() };
        self.node(SyntaxKind::FunctionBody, start);
        Ok(P::new(FunctionBody { member_inits, block, handlers }))
    }

    fn member_init(&mut self) -> Parse<MemberInit> {
        let (start, loc) = (self.at.index, self.loc());
        let target = named_type(self.name(NameUse::Declared)?);
        let init = self.direct_initializer()?;
        if matches!(init, Initializer::None) {
            return self.expected("`(` or `{`");
        }
        let pack = self.eat_expansion(start);
        self.node(SyntaxKind::MemberInit, start);
        Ok(MemberInit { target, init, pack, loc })
    }
}

impl InitDeclarator {
    pub(super) fn plain(declarator: Declarator) -> InitDeclarator {
        let init = Initializer::None;
        InitDeclarator { declarator, init, bit_width: None, requires: None, is_override: false, is_final: false }
    }
}

fn syntax_kind(kind: &DeclarationKind) -> SyntaxKind {
    match kind {
        DeclarationKind::Simple(_) => SyntaxKind::SimpleDecl,
        DeclarationKind::Instantiation { .. } => SyntaxKind::InstantiationDecl,
        DeclarationKind::Alias { .. } => SyntaxKind::AliasDecl,
        DeclarationKind::Concept { .. } => SyntaxKind::ConceptDecl,
        DeclarationKind::Using(_) | DeclarationKind::UsingEnum(_) | DeclarationKind::UsingNamespace(_) => {
            SyntaxKind::UsingDecl
        }
        DeclarationKind::NamespaceAlias { .. } => SyntaxKind::NamespaceAliasDecl,
        DeclarationKind::StaticAssert { .. } => SyntaxKind::StaticAssertDecl,
        DeclarationKind::Access(_) => SyntaxKind::AccessDecl,
        DeclarationKind::Asm(_) => SyntaxKind::AsmDecl,
        DeclarationKind::Empty => SyntaxKind::EmptyDecl,
        DeclarationKind::Error => SyntaxKind::Error,
    }
}
