//! Drives the parser, one declaration or statement at a time, and answers its questions.

use cumbia_source::{Diagnostic, TokenKind};
use cumbia_syntax::ast::{Deferred, TokenRange};
use cumbia_syntax::parse::{self, DeclarationContext, Input, Parsed};
use cumbia_syntax::{NameKind, Oracle, Qualifier};

use crate::lookup::Wanted;
use crate::names::NameScope;
use crate::prelude::*;

struct Answers<'a> {
    checker: &'a mut Checker,
    /// Whether the text is about to be checked whole. If not, a name that depends on a template parameter is left
    /// unresolved, as it is in the template's definition: resolving it could instantiate too early.
    is_checked_next: bool,
    /// The class whose out-of-line member is being parsed.
    member_of: Option<ClassId>,
    outer_envs: Vec<Env>,
}

impl Oracle for Answers<'_> {
    fn classify(&mut self, qualifier: Qualifier<'_>, name: Symbol) -> NameKind {
        let Some(scope) = self.scope(qualifier) else { return NameKind::Unknown };
        let loc = qualifier.tokens.loc();
        let found =
            self.checker.quietly(|checker| checker.lookup_in(scope, DeclName::Ident(name), Wanted::Anything, loc));
        match (found.as_deref(), scope) {
            (Some([Binding { entity: Entity::Arg(Arg::Pack(_)), .. }]), _) => self.checker.pack_kind(name),
            (Some([]), Some(NameScope::Namespace(_))) if self.checker.is_being_declared(name) => NameKind::TypeTemplate,
            _ => found.map_or(NameKind::Unknown, |found| self.checker.name_kind(&found)),
        }
    }

    fn classify_member(&mut self, object: &P<ast::Expr>, is_arrow: bool, name: Symbol) -> NameKind {
        if !self.is_checked_next || self.checker.scope().is_dependent {
            return NameKind::Unknown;
        }
        let found = self.checker.quietly(|checker| {
            let object = checker.unevaluated(|checker| checker.member_object(object, is_arrow))?;
            let class = checker.as_class(object.ty).ok_or(Failed)?;
            checker.lookup_in(Some(NameScope::Class(class)), DeclName::Ident(name), Wanted::Anything, object.loc)
        });
        found.map_or(NameKind::Unknown, |found| self.checker.name_kind(&found))
    }

    fn is_pack(&mut self, name: Symbol) -> bool {
        self.checker.pack_named(name).is_some()
    }

    fn enter_scope(&mut self, qualifier: Qualifier<'_>) {
        let env = self.checker.env;
        self.outer_envs.push(env);
        let owner = match self.member_of.map(|class| Some(NameScope::Class(class))).or_else(|| self.scope(qualifier)) {
            Some(Some(NameScope::Namespace(namespace))) => Owner::Namespace(namespace),
            Some(Some(NameScope::Class(class))) => {
                let _ = self.checker.complete_class(class, qualifier.tokens.loc());
                Owner::Class(class)
            }
            _ => return,
        };
        self.checker.env = self.checker.entered_env(env, owner);
    }

    fn leave_scope(&mut self) {
        self.checker.env = self.outer_envs.pop().unwrap_or(self.checker.env);
    }
}

impl Answers<'_> {
    fn scope(&mut self, qualifier: Qualifier<'_>) -> Option<Option<NameScope>> {
        let is_dependent =
            !self.is_checked_next && !qualifier.segments.is_empty() && self.mentions_template_param(qualifier.tokens);
        let is_simple = qualifier.segments.len() == 1 && qualifier.segments[0].args.is_none();
        if is_dependent && !is_simple {
            return None;
        }
        match self.checker.quietly(|checker| checker.segments_scope(qualifier.is_global, qualifier.segments, None))? {
            Some(NameScope::Dependent(_)) => None,
            // The current instantiation needs no `typename`.
            Some(NameScope::Class(class))
                if is_dependent && !matches!(self.checker[class].state.progress, Lazy::InProgress) =>
            {
                None
            }
            scope => Some(scope),
        }
    }

    fn mentions_template_param(&mut self, range: TokenRange) -> bool {
        let checker = &mut *self.checker;
        if !checker.is_in_template() {
            return false;
        }
        let tokens = checker.tokens(range.source);
        checker.with_env(Env { saw_template_param: false, ..checker.env }, |checker| {
            (range.start as usize..range.end as usize).any(|index| {
                if tokens[index].kind == TokenKind::Ident
                    && (index == 0 || tokens[index - 1].kind != TokenKind::ColonColon)
                {
                    let found = checker.lookup(DeclName::Ident(tokens[index].text), Wanted::Anything);
                    checker.env.saw_template_param |=
                        matches!(found[..], [Binding { entity: Entity::Parameter(..), .. }]);
                }
                checker.env.saw_template_param
            })
        })
    }
}

impl Checker {
    fn name_kind(&self, found: &Found) -> NameKind {
        let Some(first) = found.first() else { return NameKind::Unknown };
        let of_arg = |arg| match arg {
            Arg::Type(_) => NameKind::Type,
            Arg::Template(_) | Arg::DependentTemplate(_) => NameKind::TypeTemplate,
            _ => NameKind::Value,
        };
        match first.entity {
            Entity::Error => NameKind::Unknown,
            Entity::Namespace(_) => NameKind::Namespace,
            Entity::Tag(_) if self.injected_template(first.entity).is_some() => NameKind::TypeTemplate,
            Entity::Tag(_) | Entity::Typedef(_) => NameKind::Type,
            Entity::Arg(arg) => of_arg(arg),
            Entity::Template(template) => match self[template].kind {
                TemplateOf::Class | TemplateOf::Alias => NameKind::TypeTemplate,
                TemplateOf::Concept => NameKind::Concept,
                TemplateOf::Function(_) | TemplateOf::Variable => NameKind::ValueTemplate,
            },
            _ if found.iter().any(|binding| matches!(binding.entity, Entity::Template(_))) => NameKind::ValueTemplate,
            _ => NameKind::Value,
        }
    }

    /// A pack may be empty, so its parameter tells what its elements are.
    fn pack_kind(&self, name: Symbol) -> NameKind {
        let param = self.scopes.chain(self.env.scope).find_map(|scope| match &scope.kind {
            crate::scope::ScopeKind::Template(header, _) => header.params.iter().find(|param| param.name == Some(name)),
            _ => None,
        });
        match param.map(|param| &param.kind) {
            Some(ast::TemplateParamKind::Type { .. }) => NameKind::Type,
            Some(ast::TemplateParamKind::Template(_)) => NameKind::TypeTemplate,
            _ => NameKind::Value,
        }
    }

    /// Whether the present item is a template of this name, which its own bases may mention with a qualifier.
    fn is_being_declared(&self, name: Symbol) -> bool {
        let is_template = |item: cumbia_syntax::Item| {
            self.skeleton.tokens(item.tokens.source)[item.tokens.start as usize].kind == TokenKind::KwTemplate
        };
        self.item().is_some_and(is_template)
            && self.skeleton.items_named(cumbia_syntax::IndexName::Ident(name)).any(|item| item.0 == self.env.position)
    }

    pub(crate) fn is_in_template(&self) -> bool {
        self.scopes.chain(self.env.scope).any(|scope| matches!(scope.kind, crate::scope::ScopeKind::Template(..)))
    }

    fn run_parser<T>(
        &mut self,
        range: TokenRange,
        is_checked_next: bool,
        member_of: Option<ClassId>,
        entry: impl FnOnce(Input<'_>, &mut dyn Oracle) -> T,
    ) -> T {
        let tokens = self.tokens(range.source);
        let input = Input { tokens: &tokens, range, standard: self.standard() };
        self.with_env(self.env, |checker| {
            entry(input, &mut Answers { checker, is_checked_next, member_of, outer_envs: Vec::new() })
        })
    }

    /// Syntax errors are never substitution failures.
    pub(crate) fn emit_all(&mut self, errors: Vec<Diagnostic<Loc>>) {
        for error in errors {
            self.emit_hard(error);
        }
    }

    pub(crate) fn parse_item(
        &mut self,
        mut range: TokenRange,
        member_of: Option<ClassId>,
    ) -> (Vec<P<ast::Declaration>>, Vec<Diagnostic<Loc>>) {
        let (mut declarations, mut errors) = (Vec::new(), Vec::new());
        while range.start < range.end && errors.is_empty() {
            let parsed = self.run_parser(range, false, member_of, |input, oracle| {
                parse::declaration(input, DeclarationContext::Namespace, oracle)
            });
            range.start = parsed.end;
            declarations.push(parsed.node);
            errors = parsed.errors;
        }
        (declarations, errors)
    }

    /// Calls `check` on each node of a list, parsing it just before if this is the first time.
    fn for_each_deferred<T>(
        &mut self,
        list: &Deferred<Vec<T>>,
        mut parse_one: impl FnMut(&mut Self, TokenRange) -> Parsed<T>,
        mut check: impl FnMut(&mut Self, &T),
    ) {
        if let Some(nodes) = list.parsed.get() {
            return nodes.iter().for_each(|node| check(self, node));
        }
        let (mut nodes, mut range, mut is_clean) = (Vec::new(), list.range, true);
        while range.start < range.end {
            let parsed = parse_one(self, range);
            range.start = parsed.end;
            is_clean &= parsed.errors.is_empty();
            self.emit_all(parsed.errors);
            check(self, &parsed.node);
            nodes.push(parsed.node);
        }
        if is_clean {
            let _ = list.parsed.set(nodes);
        }
    }

    pub(crate) fn for_each_member(
        &mut self,
        body: &Deferred<Vec<P<ast::Declaration>>>,
        class_name: Option<Symbol>,
        check: impl FnMut(&mut Self, &P<ast::Declaration>),
    ) {
        let context = DeclarationContext::Class(class_name);
        let parse_one = |checker: &mut Self, range| {
            checker.run_parser(range, false, None, |input, oracle| parse::declaration(input, context, oracle))
        };
        self.for_each_deferred(body, parse_one, check);
    }

    /// For a reading of a template as it is written, which must neither report syntax errors nor keep its trees.
    /// Tells whether there were none.
    pub(crate) fn peek_members(
        &mut self,
        mut range: TokenRange,
        class_name: Option<Symbol>,
        mut visit: impl FnMut(&mut Self, &ast::Declaration),
    ) -> bool {
        let (context, mut is_clean) = (DeclarationContext::Class(class_name), true);
        while range.start < range.end {
            let parsed =
                self.run_parser(range, false, None, |input, oracle| parse::declaration(input, context, oracle));
            range.start = parsed.end;
            is_clean &= parsed.errors.is_empty();
            visit(self, &parsed.node);
        }
        is_clean
    }

    /// As `peek_members`. It stops at a statement that does not parse, as that may declare anything.
    pub(crate) fn peek_statements(&mut self, mut range: TokenRange, mut visit: impl FnMut(&mut Self, &ast::Stmt)) {
        while range.start < range.end {
            let parsed = self.run_parser(range, false, None, parse::statement);
            if !parsed.errors.is_empty() {
                return;
            }
            range.start = parsed.end;
            visit(self, &parsed.node);
        }
    }

    pub(crate) fn peek_body(&mut self, range: TokenRange) -> Option<P<ast::FunctionBody>> {
        let parsed = self.run_parser(range, false, None, parse::function_body);
        parsed.node.filter(|_| parsed.errors.is_empty())
    }

    pub(crate) fn for_each_statement(&mut self, block: &ast::Block, check: impl FnMut(&mut Self, &ast::Stmt)) {
        self.for_each_deferred(block, |checker, range| checker.run_parser(range, true, None, parse::statement), check);
    }

    fn force<'a, T>(
        &mut self,
        deferred: &'a Deferred<T>,
        entry: impl FnOnce(Input<'_>, &mut dyn Oracle) -> Parsed<Option<T>>,
    ) -> Checked<&'a T> {
        if let Some(node) = deferred.parsed.get() {
            return Ok(node);
        }
        let mut parsed = self.run_parser(deferred.range, true, None, entry);
        if parsed.errors.is_empty() && parsed.end < deferred.range.end {
            let loc = Loc { source: deferred.range.source, token: parsed.end };
            let text = self.tokens(loc.source)[parsed.end as usize].text;
            parsed.errors.push(Diagnostic::error("syntax", format!("unexpected `{text}`"), loc));
        }
        let node = parsed.node.filter(|_| parsed.errors.is_empty());
        self.emit_all(parsed.errors);
        node.map(|node| deferred.parsed.get_or_init(|| node)).ok_or(Failed)
    }

    pub(crate) fn force_expr<'a>(&mut self, deferred: &'a ast::DeferredExpr) -> Checked<&'a P<ast::Expr>> {
        self.force(deferred, parse::initializer_clause)
    }

    pub(crate) fn force_statement<'a>(&mut self, deferred: &'a Deferred<ast::Stmt>) -> Checked<&'a ast::Stmt> {
        self.force(deferred, |input, oracle| {
            let Parsed { node, end, errors } = parse::statement(input, oracle);
            Parsed { node: Some(node), end, errors }
        })
    }

    pub(crate) fn force_body<'a>(
        &mut self,
        deferred: &'a Deferred<P<ast::FunctionBody>>,
    ) -> Checked<&'a P<ast::FunctionBody>> {
        self.force(deferred, parse::function_body)
    }

    /// Reports the syntax errors inside a template, which may never be instantiated.
    pub(crate) fn check_template_syntax(&mut self, range: TokenRange) {
        let tokens = self.tokens(range.source);
        let errors = parse::check_declaration(
            Input { tokens: &tokens, range, standard: self.standard() },
            DeclarationContext::Namespace,
        );
        self.emit_all(errors);
    }

    /// What is wrong with a template's opaque body whatever its arguments are: its syntax, or else its names.
    pub fn check_body_syntax(&mut self, key: Symbol) -> Vec<Diagnostic<Loc>> {
        let Some(range) = self.opaque_tokens(key).map(|body| body.range) else { return Vec::new() };
        let tokens = self.tokens(range.source);
        let errors = parse::check_function_body(Input { tokens: &tokens, range, standard: self.standard() });
        match self.bodies.template_envs.get(&key) {
            Some(&env) if errors.is_empty() => self.collecting(|checker| checker.names_in_body(range, env)).1,
            _ => errors,
        }
    }
}
