//! Checks function bodies on demand, and keeps the tokens of the opaque ones.

mod inits;
mod walk;

use cumbia_source::{Diagnostic, Token};
use cumbia_syntax::ast::{Deferred, SourceId, TokenRange};
use rustc_hash::FxHashMap;

pub(crate) use self::walk::operands;
use crate::class::Defaults;
use crate::decl::is_restrict;
use crate::prelude::*;
use crate::report::has_errors;
use crate::scope::ScopeKind;
use crate::stmt::Frame;
use crate::type_expr::declared_identifier;

#[derive(Default)]
pub(crate) struct Bodies {
    /// Every version of every opaque body, numbered after the skeleton's sources.
    sources: Vec<(Symbol, Arc<[Token]>)>,
    opaque: FxHashMap<Symbol, OpaqueBody>,
    /// The opaque bodies that have been asked for since `take_consulted_bodies`.
    consulted: Vec<Symbol>,
    /// For the opaque body of each of the user's templates, a scope with stand-ins for what it can name.
    pub(crate) template_envs: FxHashMap<Symbol, Env>,
    pub(crate) frames: Vec<Frame>,
    /// The local variables that the statement being checked has declared.
    pub(crate) declared: Vec<VariableId>,
    counts: FxHashMap<Owner, FxHashMap<Numbered, u32>>,
    local_classes: FxHashMap<FunctionId, Vec<ClassId>>,
}

struct OpaqueBody {
    syntax: P<Deferred<P<ast::FunctionBody>>>,
    /// The functions that have been checked from these tokens.
    users: Vec<FunctionId>,
}

/// The things that the ABI numbers within their owner, each kind by itself.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Numbered {
    Type(Symbol),
    Variable(Symbol),
    Unnamed,
    Closure(Arc<[Type]>),
}

impl Checker {
    /// The key of the tokens that `body` needs, if the function's body is opaque.
    pub fn opaque_body(&mut self, function: FunctionId) -> Option<Symbol> {
        match self.definition_of(function)? {
            Definition::Written(syntax)
                if let ast::Initializer::Body(ast::BodySource::Opaque(key)) = syntax.init_declarator().init =>
            {
                Some(key)
            }
            _ => None,
        }
    }

    /// Gives an opaque body its tokens, and forgets what was checked from other ones.
    pub fn supply_body(&mut self, key: Symbol, tokens: Arc<[Token]>) {
        if self.opaque_tokens(key).is_some_and(|known| self.tokens(known.range.source) == tokens) {
            return;
        }
        let source = SourceId((self.skeleton.source_count() + self.bodies.sources.len()) as u32);
        let syntax = P::new(Deferred::new(TokenRange { source, start: 0, end: tokens.len() as u32 }));
        self.bodies.sources.push((key, tokens));
        for function in self
            .bodies
            .opaque
            .insert(key, OpaqueBody { syntax, users: Vec::new() })
            .into_iter()
            .flat_map(|old| old.users)
        {
            self[function].state.body = Lazy::Waiting;
            self.bodies.counts.remove(&Owner::Function(function));
            self.bodies.local_classes.remove(&function);
        }
        self.names.forget_body(key);
    }

    /// The keys of the opaque bodies on which the answers since the last call depend.
    pub fn take_consulted_bodies(&mut self) -> Vec<Symbol> {
        std::mem::take(&mut self.bodies.consulted)
    }

    /// The tokens of an opaque body, for an answer that depends on them.
    pub(crate) fn consult_body(&mut self, key: Symbol) -> Option<TokenRange> {
        self.bodies.consulted.push(key);
        self.opaque_tokens(key).map(|body| body.range)
    }

    pub(crate) fn opaque_tokens(&self, key: Symbol) -> Option<P<Deferred<P<ast::FunctionBody>>>> {
        self.bodies.opaque.get(&key).map(|body| body.syntax.clone())
    }

    /// The opaque body that a source is, if it is not a segment of the skeleton.
    pub fn body_key(&self, source: SourceId) -> Option<Symbol> {
        (source.0 as usize).checked_sub(self.skeleton.source_count()).map(|index| self.bodies.sources[index].0)
    }

    pub(crate) fn tokens(&self, source: SourceId) -> Arc<[Token]> {
        match (source.0 as usize).checked_sub(self.skeleton.source_count()) {
            Some(index) => self.bodies.sources[index].1.clone(),
            None => self.skeleton.tokens(source).clone(),
        }
    }

    pub fn is_system(&self, loc: Loc) -> bool {
        self.body_key(loc.source).is_none() && self.skeleton.is_system_source(loc.source)
    }

    pub(crate) fn next_discriminator(&mut self, owner: Owner, kind: Numbered) -> u32 {
        // Items are loaded in any order, so a namespace cannot count. The position tells its unnamed types apart.
        if let Owner::Namespace(_) = owner {
            return if matches!(kind, Numbered::Type(_)) { 0 } else { self.env.position };
        }
        let count = self.bodies.counts.entry(owner).or_default().entry(kind).or_default();
        *count += 1;
        *count - 1
    }

    pub(crate) fn add_local_class(&mut self, function: FunctionId, class: ClassId) {
        self.bodies.local_classes.entry(function).or_default().push(class);
    }

    /// The classes and closures that the function's present body declares.
    pub fn local_classes(&self, function: FunctionId) -> &[ClassId] {
        self.bodies.local_classes.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Checks a function's body or a variable's initializer, and gives all that doing so reports.
    pub fn diagnostics(&mut self, decl: Decl) -> Vec<Diagnostic<Loc>> {
        self.collecting(|checker| match decl {
            Decl::Function(function) => {
                checker.settle(function);
                if checker.body(function).is_some() {
                    checker.replay(&checker[function].state.diagnostics.clone());
                }
            }
            Decl::Variable(variable) => {
                if checker.variable_initializer(variable).is_some() {
                    checker.replay(&checker[variable].state.diagnostics.clone());
                }
            }
        })
        .1
    }

    pub fn body(&mut self, function: FunctionId) -> Option<Arc<Body>> {
        if !self[function].is(FunctionFlags::CONSTEXPR)
            && let Some(key) = self.opaque_body(function)
        {
            self.bodies.consulted.push(key);
        }
        match &self[function].state.body {
            Lazy::Done(body) => return Some(body.clone()),
            Lazy::InProgress => return None,
            Lazy::Failed => {
                self.replay(&self[function].state.diagnostics.clone());
                return None;
            }
            Lazy::Waiting => {}
        }
        let definition = self.definition_of(function)?;
        let mut horizon = self.items.horizon;
        if let Some(key) = self.opaque_body(function) {
            self.bodies.opaque.get_mut(&key)?.users.push(function);
        }
        if !self.is_checking_declarations() {
            horizon = match &definition {
                Definition::Written(syntax)
                    if !self.is_system(syntax.loc()) && !self.is_templated(Owner::Function(function)) =>
                {
                    syntax.env.position
                }
                _ => u32::MAX,
            };
        }
        self[function].state.body = Lazy::InProgress;
        self[function].state.notes = Default::default();
        let outer_horizon = std::mem::replace(&mut self.items.horizon, horizon);
        let outer_declared = std::mem::take(&mut self.bodies.declared);
        let at = self[function].loc;
        let (body, diagnostics) = self.collecting(|checker| {
            checker.on_demand(Demand::Function(function), at, checker.env, |checker| {
                let body = checker.check_definition(function, &definition);
                if checker[function].attrs.has(AttrFlags::GLOBAL) {
                    checker.check_known_kernel_result(function, at);
                }
                body
            })
        });
        (self.items.horizon, self.bodies.declared) = (outer_horizon, outer_declared);
        self[function].state.body = match body {
            Ok(body) if !has_errors(&diagnostics) => Lazy::Done(Arc::new(body)),
            faulty => {
                self.note_faulty_body(function, faulty);
                Lazy::Failed
            }
        };
        self[function].state.diagnostics = diagnostics;
        self.body(function)
    }

    fn check_definition(&mut self, function: FunctionId, definition: &Definition) -> Checked<Body> {
        match *definition {
            Definition::Written(ref syntax) => self.as_user_check(!self.is_system(syntax.loc()), |checker| {
                checker.with_env(syntax.env.complete(), |checker| checker.check_written_body(function, syntax))
            }),
            Definition::Defaulted => self.defaulted_body(function, Defaults::Checked),
            Definition::ClosureConversion(invoker) => self.closure_conversion_body(invoker),
            Definition::ClosureInvoker(call_operator) => self.closure_invoker_body(function, call_operator),
        }
    }

    /// The scope of a function's parameters and outermost block.
    pub(crate) fn function_env(&mut self, env: Env, function: FunctionId) -> Env {
        let env = self.child_env(env, ScopeKind::Block(Box::default()));
        let class = self[function].class();
        let this = class
            .filter(|_| self[function].is(FunctionFlags::HAS_THIS))
            .map(|class| self.class_type(class).with_cv(self.signature(function).cv));
        let is_lambda = class.is_some_and(|class| self[class].state.closure.is_some());
        let scope = self.scope_mut(env.scope);
        scope.owner = Owner::Function(function);
        if !is_lambda {
            scope.this = this;
        }
        env
    }

    pub(crate) fn new_parameter(&mut self, name: Option<Symbol>, ty: Type, loc: Loc) -> VariableId {
        let parameter = self.new_local(name, ty, None, loc);
        self[parameter].storage = Storage::Parameter;
        parameter
    }

    fn check_written_body(&mut self, function: FunctionId, syntax: &Syntax) -> Checked<Body> {
        let (Some(declarator), ast::Initializer::Body(source)) = (syntax.function(), &syntax.init_declarator().init)
        else {
            return Err(Failed);
        };
        let deferred = match source {
            ast::BodySource::Tokens(deferred) => deferred.clone(),
            ast::BodySource::Opaque(key) => self.opaque_tokens(*key).ok_or(Failed)?,
        };
        // The parameters' types, unlike the body, do not see the members that are declared later.
        let groups =
            self.with_env(syntax.env, |checker| checker.in_block(|checker| checker.parameters(&declarator.params)))?.0;
        self.env = self.function_env(self.env, function);
        let mut params = Vec::new();
        for (group, param) in groups.iter().zip(&declarator.params) {
            let ast::TypeExpr { specs, declarator } = &param.ty;
            let name = declared_identifier(declarator);
            let loc = declarator.name.as_ref().map_or(specs.loc, |name| name.last.loc);
            let first = params.len();
            for &ty in &group.types {
                self.require_complete(ty, loc)?;
                let parameter = self.new_parameter(name, ty, loc);
                self[parameter].attrs = self.attributes(&[&specs.attributes, &declarator.attributes])?;
                self[parameter].flags.set(VariableFlags::RESTRICT, is_restrict(specs, declarator));
                params.push(parameter);
            }
            let entity = if group.is_pack {
                self.scopes.variable_packs.push(params[first..].to_vec());
                Entity::VariablePack(self.scopes.variable_packs.len() as u32 - 1)
            } else {
                Entity::Variable(params[first])
            };
            if let Some(name) = name {
                self.bind(DeclName::Ident(name), entity, Access::Public);
            }
        }
        let result = self.signature(function).result;
        if !result.is_void() && self.placeholder_in(result).is_none() {
            self.require_complete(result, syntax.loc())?;
        }
        let written = self.force_body(&deferred)?;
        self.in_frame(function, |checker| {
            let inits = checker.constructor_inits(function, &written.member_inits);
            let block = checker.block(&written.block);
            let handlers = checker.handlers(&written.handlers);
            Ok(Body { params, inits: inits?, block, handlers: handlers?, coroutine: None })
        })
    }

    /// Deduces the function's result from its body, if it is still a placeholder.
    pub(crate) fn settle_result(&mut self, function: FunctionId) {
        if self.placeholder_in(self.signature(function).result).is_some() {
            self.body(function);
        }
    }

    /// Checks that a function which overload resolution chose can be used, and deduces its result.
    pub(crate) fn use_function(&mut self, function: FunctionId, loc: Loc) -> Checked<()> {
        self.settle(function);
        if self[function].is(FunctionFlags::DELETED) {
            if self.is_quiet() {
                return Err(Failed);
            }
            let diagnostic =
                Diagnostic::error("deleted", format!("`{}` is deleted", self.function_text(function)), loc);
            let why = if self[function].is(FunctionFlags::DEFAULTED) {
                "the defaulted member could not be defined"
            } else {
                "deleted here"
            };
            return Err(self.emit(diagnostic.label(self[function].loc, why)));
        }
        self.settle_result(function);
        if self.placeholder_in(self.signature(function).result).is_some() {
            if matches!(self[function].state.body, Lazy::Failed) {
                return Err(Failed);
            }
            bail!(self, loc, "placeholder", "`{}` is used before its result is deduced", self.function_name(function));
        }
        Ok(())
    }
}
