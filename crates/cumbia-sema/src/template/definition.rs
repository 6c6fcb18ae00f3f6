//! The first phase of checking a user's template: every name that depends on no parameter must be declared.
//!
//! The text is parsed with the parameters unbound, and only its names are looked at. What it declares is bound to a
//! stand-in that tells the parser a type from a value. Wherever a name could come from something that is not known
//! yet, such as a base, it is left for instantiation to judge.

use crate::lookup::Wanted;
use crate::prelude::*;
use crate::scope::{PackIndex, ScopeKind};
use crate::type_expr::declared_identifier;

/// A function's body, with the scope that has its parameters.
type Bodies = Vec<(ast::BodySource, Env)>;

impl Checker {
    pub(crate) fn check_template_names(&mut self, declaration: &ast::Declaration) {
        let mut bodies = Vec::new();
        self.in_block(|checker| checker.names_in_declaration(declaration, &mut bodies));
        self.names_in_bodies(bodies);
    }

    /// An opaque body waits until its tokens are supplied.
    fn names_in_bodies(&mut self, bodies: Bodies) {
        for (source, env) in bodies {
            match source {
                ast::BodySource::Opaque(key) => _ = self.bodies.template_envs.insert(key, env),
                ast::BodySource::Tokens(body) => self.names_in_body(body.range, env),
            }
        }
    }

    pub(crate) fn names_in_body(&mut self, range: ast::TokenRange, env: Env) {
        let env = self.child_env(env.complete(), ScopeKind::Block(Box::default()));
        self.with_env(env, |checker| {
            if let Some(body) = checker.peek_body(range) {
                for init in &body.member_inits {
                    checker.in_pattern(init.pack.is_some(), |checker| checker.names_in_initializer(&init.init));
                }
                checker.names_in_block(&body.block);
            }
        });
    }

    fn stand_in_for(&mut self, name: Symbol, entity: Entity) {
        self.bind(DeclName::Ident(name), entity, Access::Public);
    }

    fn unknown_type(&mut self) -> Entity {
        Entity::Typedef(self.intern_type(TypeKind::Param(ParamRef { index: u16::MAX, is_pack: false })))
    }

    fn stand_in_value(&mut self, name: Symbol) {
        self.stand_in_for(name, Entity::Parameter(0, Arg::Type(Type::INT)));
    }

    fn stand_in_parameters(&mut self, declarator: &ast::Declarator) {
        if let Some(ast::DeclaratorOp::Function(function)) = declarator.ops.last() {
            for param in &function.params {
                let ty = if param.pack.is_some() { Arg::Pack(self.intern_args(&[])) } else { Arg::Type(Type::INT) };
                if let Some(name) = declared_identifier(&param.ty.declarator) {
                    self.stand_in_for(name, Entity::Parameter(0, ty));
                }
            }
        }
    }

    /// Binds what the declaration declares, and gives the bodies in it, which may name what is declared later.
    fn names_in_declaration(&mut self, declaration: &ast::Declaration, bodies: &mut Bodies) {
        use ast::DeclarationKind as Kind;
        let as_type = if declaration.headers.is_empty() { self.unknown_type() } else { Entity::Error };
        match &declaration.kind {
            Kind::Simple(simple) => self.names_in_simple(simple, &declaration.headers, bodies),
            Kind::Alias { name, .. } => self.stand_in_for(*name, as_type),
            Kind::Using(names) => {
                let names = names
                    .iter()
                    .filter_map(|(name, _)| if let ast::Id::Ident(name) = name.last.id { Some(name) } else { None });
                names.for_each(|name| self.stand_in_for(name, Entity::Error));
            }
            Kind::StaticAssert { condition, .. } => self.names_in(condition),
            Kind::Access(_) | Kind::Empty | Kind::Concept { .. } => {}
            Kind::UsingNamespace(_) | Kind::NamespaceAlias { .. }
                if self.quietly(|checker| checker.declare(declaration, &[], Access::Public)).is_some() => {}
            _ => self.give_up(),
        }
    }

    /// From here to the end of the scope, any name may be declared.
    fn give_up(&mut self) {
        self.bind(DeclName::Destructor, Entity::Error, Access::Public);
    }

    fn has_given_up(&self) -> bool {
        self.scopes.chain(self.env.scope).any(|scope| matches!(&scope.kind, ScopeKind::Block(block) if !block.get(DeclName::Destructor, u32::MAX).is_empty()))
    }

    /// Runs `work` in a block where the headers' parameters stand for themselves.
    fn under_headers(&mut self, headers: &[P<ast::TemplateHeader>], work: impl FnOnce(&mut Self)) {
        let env = headers.iter().fold(self.env, |env, header| self.dependent_env(env, header));
        self.with_env(env, |checker| checker.in_block(work));
    }

    fn names_in_simple(
        &mut self,
        simple: &ast::SimpleDeclaration,
        headers: &[P<ast::TemplateHeader>],
        bodies: &mut Bodies,
    ) {
        let as_type = if headers.is_empty() { self.unknown_type() } else { Entity::Error };
        let tag = match &simple.specs.ty {
            ast::TypeSpec::Class(spec) => spec.name.as_ref(),
            ast::TypeSpec::Enum(spec) => spec.name.as_ref(),
            _ => None,
        };
        if let Some(name) = tag.and_then(|name| name.as_identifier()) {
            self.stand_in_for(name, as_type);
        }
        match &simple.specs.ty {
            // The members of an anonymous union belong to the scope around it.
            ast::TypeSpec::Class(spec) if spec.name.is_none() && simple.declarators.is_empty() => {
                self.names_in_class(spec, bodies)
            }
            ast::TypeSpec::Class(spec) => self.under_headers(headers, |checker| checker.names_in_class(spec, bodies)),
            ast::TypeSpec::Enum(spec) => {
                spec.enumerators.iter().flatten().for_each(|enumerator| self.stand_in_value(enumerator.name))
            }
            ast::TypeSpec::Name(name) if headers.is_empty() => self.require_declared(name),
            _ => {}
        }
        for ast::InitDeclarator { declarator, init, .. } in &simple.declarators {
            let is_function = matches!(declarator.ops.last(), Some(ast::DeclaratorOp::Function(_)));
            match declared_identifier(declarator).filter(|_| !matches!(simple.specs.ty, ast::TypeSpec::None)) {
                Some(name) if simple.specs.flags.contains(Specifiers::TYPEDEF) => self.stand_in_for(name, as_type),
                Some(name) if is_function || !headers.is_empty() => self.stand_in_for(name, Entity::Error),
                Some(name) => self.stand_in_value(name),
                None => declarator.bindings.iter().for_each(|binding| self.stand_in_value(binding.0)),
            }
            let is_unqualified = declarator.name.as_ref().is_some_and(|name| !name.is_qualified());
            match init {
                ast::Initializer::Body(source) if is_unqualified && self.runs_on_this_side(&simple.specs) => {
                    self.under_headers(headers, |checker| {
                        checker.stand_in_parameters(declarator);
                        bodies.push((source.clone(), checker.env));
                    });
                }
                _ if headers.is_empty() => self.names_in_initializer(init),
                _ => {}
            }
        }
    }

    /// The other side's view may lack the declarations that a function needs.
    fn runs_on_this_side(&self, specs: &ast::DeclSpecs) -> bool {
        specs.attributes.iter().any(|attribute| matches!(attribute.name.as_str(), "device" | "global"))
            == self.target().is_device()
    }

    fn names_in_class(&mut self, spec: &ast::ClassSpec, bodies: &mut Bodies) {
        let Some(body) = &spec.body else { return };
        if !spec.bases.is_empty() || spec.name.as_ref().is_some_and(|name| name.is_qualified()) {
            self.give_up();
        }
        let name =
            spec.name.as_ref().and_then(|name| if let ast::Id::Ident(name) = name.last.id { Some(name) } else { None });
        let first = bodies.len();
        let is_whole =
            self.peek_members(body.range, name, |checker, member| checker.names_in_declaration(member, bodies));
        if !is_whole {
            self.give_up();
        }
        // A body sees all of its class, and not only what was declared before it.
        let class = self.declaring_scope();
        bodies[first..].iter().for_each(|(_, env)| self.scopes.reveal(env.scope, class));
    }

    fn names_in_block(&mut self, block: &ast::Block) {
        self.in_block(|checker| checker.peek_statements(block.range, Self::names_in_statement));
    }

    fn names_in_local(&mut self, work: impl FnOnce(&mut Self, &mut Bodies)) {
        let mut bodies = Vec::new();
        work(self, &mut bodies);
        self.names_in_bodies(bodies);
    }

    fn names_in_condition(&mut self, condition: &ast::Condition) {
        match condition {
            ast::Condition::Expr(expr) => self.names_in(expr),
            ast::Condition::Declaration(simple) => self.names_in_simple(simple, &[], &mut Vec::new()),
        }
    }

    fn names_in_statement(&mut self, statement: &ast::Stmt) {
        use ast::StmtKind::*;
        let (init, condition, last, bodies): (_, _, _, &[Option<&ast::Stmt>]) = match &statement.kind {
            Declaration(declaration) => {
                return self.names_in_local(|checker, bodies| checker.names_in_declaration(declaration, bodies));
            }
            Expr(expr) | Return(Some(expr)) | CoReturn(Some(expr)) => return self.names_in(expr),
            Block(block) => return self.names_in_block(block),
            Deferred(inner) => return self.peek_statements(inner.range, Self::names_in_statement),
            Labeled { body, .. } | Unroll { body, .. } => return self.names_in_statement(body),
            Try { block, handlers } => {
                for (param, block) in
                    [(&None, block)].into_iter().chain(handlers.iter().map(|handler| (&handler.param, &handler.block)))
                {
                    self.in_block(|checker| {
                        param.iter().for_each(|param| checker.names_in_simple(param, &[], &mut Vec::new()));
                        checker.names_in_block(block);
                    });
                }
                return;
            }
            If { init, condition, then, otherwise, .. } => {
                (init, Some(condition), None, &[Some(then), otherwise.as_deref()])
            }
            Switch { init, condition, body } => (init, Some(condition), None, &[Some(body)]),
            While { condition, body } => (&None, Some(condition), None, &[Some(body)]),
            Do { body, condition } => (&None, None, Some(condition), &[Some(body)]),
            For { init, condition, step, body } => (init, condition.as_ref(), step.as_ref(), &[Some(body)]),
            RangeFor { init, range, body, .. } => (init, None, Some(range), &[Some(body)]),
            _ => return,
        };
        self.in_block(|checker| {
            init.iter().for_each(|init| checker.names_in_statement(init));
            condition.into_iter().for_each(|condition| checker.names_in_condition(condition));
            last.into_iter().for_each(|expr| checker.names_in(expr));
            if let RangeFor { variable, .. } = &statement.kind {
                checker.names_in_simple(variable, &[], &mut Vec::new());
            }
            bodies.iter().flatten().for_each(|body| checker.in_block(|checker| checker.names_in_statement(body)));
        });
    }

    fn names_in_initializer(&mut self, init: &ast::Initializer) {
        match init {
            ast::Initializer::Copy(value) | ast::Initializer::Braces(value) => self.names_in(value),
            ast::Initializer::Parens(args) => args.iter().for_each(|arg| self.names_in(arg)),
            _ => {}
        }
    }

    fn names_in(&mut self, expr: &ast::Expr) {
        use ast::ExprKind::*;
        let operands: SmallVec<[&P<ast::Expr>; 3]> = match &expr.kind {
            Name(name) => return self.require_declared(name),
            Expansion(pattern, _) | Fold { pattern, .. } => {
                return self.in_pattern(true, |checker| checker.names_in(pattern));
            }
            Construct(_, init) => return self.names_in_initializer(init),
            Lambda(lambda) => return self.in_block(|checker| checker.names_in_lambda(lambda)),
            // The arguments of a call may bring its function with them, unless they are literals.
            Call(callee, args)
                if matches!(callee.kind, Name(_))
                    && args.iter().any(|arg| !matches!(arg.kind, Int(..) | Float(..) | String(..))) =>
            {
                args.iter().collect()
            }
            Call(callee, args) => args.iter().chain([callee]).collect(),
            Launch { config, args, .. } => config.iter().chain(args).collect(),
            List(elements) => elements.iter().collect(),
            Paren(inner)
            | Unary(_, inner)
            | Cast(_, _, inner)
            | Designated(_, inner)
            | Throw(Some(inner))
            | CoAwait(inner)
            | CoYield(inner)
            | Member { object: inner, .. }
            | Delete { operand: inner, .. } => smallvec![inner],
            Binary(_, left, right) | Assign(_, left, right) | Subscript(left, right) => smallvec![left, right],
            Conditional(condition, then, otherwise) => [condition].into_iter().chain(then).chain([otherwise]).collect(),
            _ => return,
        };
        operands.into_iter().for_each(|operand| self.names_in(operand));
    }

    fn names_in_lambda(&mut self, lambda: &ast::Lambda) {
        for capture in lambda.captures.iter().filter(|capture| !matches!(capture.init, ast::Initializer::None)) {
            self.in_pattern(capture.pack.is_some(), |checker| checker.names_in_initializer(&capture.init));
            capture.name.into_iter().for_each(|name| self.stand_in_for(name, Entity::Error));
        }
        self.names_in_local(|checker, bodies| checker.names_in_declaration(&lambda.call_operator, bodies));
    }

    fn has_template_pack(&self) -> bool {
        self.scopes.chain(self.env.scope).any(|scope| matches!(&scope.kind, ScopeKind::Template(header, _) if header.params.iter().any(|param| param.is_pack)))
    }

    fn in_pattern(&mut self, is_expanded: bool, work: impl FnOnce(&mut Self)) {
        let pack = if is_expanded { PackIndex::Retained } else { self.env.pack };
        self.with_env(Env { pack, ..self.env }, work);
    }

    fn require_declared(&mut self, name: &ast::Name) {
        let Some(identifier) = name.as_identifier() else { return };
        let (key, loc) = (DeclName::Ident(identifier), name.last.loc);
        if let Some(pack) = self.pack_named(identifier).filter(|_| self.env.pack == PackIndex::None) {
            // A parameter's `...` may be C's, as in `int count...`.
            if !matches!(pack, Entity::Parameter(..)) || self.has_template_pack() {
                _ = self.pack_element(pack, loc);
            }
        } else if self.lookup(key, Wanted::Anything).is_empty()
            && !self.has_given_up()
            && self.predefined_name(identifier, loc).is_none()
        {
            self.not_found(key, None, loc);
        }
    }
}
