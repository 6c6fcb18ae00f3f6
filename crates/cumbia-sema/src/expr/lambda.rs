//! Lambdas: the closure class, its captures, and how its body reaches the variables around it.
//!
//! A plain lambda's body is checked at once, and captures what it turns out to use. A generic lambda's body waits for
//! its arguments, so it captures whatever its tokens name.

use cumbia_source::TokenKind;
use cumbia_syntax::ast::CaptureMode;

use crate::body::Numbered;
use crate::lookup::{Wanted, ident};
use crate::prelude::*;
use crate::scope::ScopeKind;
use crate::type_expr::{declared_identifier, with_invented_params};

impl Checker {
    pub(super) fn lambda(&mut self, lambda: &ast::Lambda, loc: Loc) -> Checked<Expr> {
        let ast::DeclarationKind::Simple(simple) = &lambda.call_operator.kind else { return Err(Failed) };
        let class = self.new_numbered_class(None, self.owner(), ClassKey::Struct, 0, loc);
        let mut syntax = Syntax {
            declaration: simple.clone(),
            index: 0,
            header: lambda.call_operator.headers.last().cloned(),
            env: self.env,
        };
        let declarator = syntax.function().ok_or(Failed)?.clone();
        syntax.header = with_invented_params(syntax.header.take(), &declarator);
        let has_trailing_return = declarator.trailing_return.is_some();
        let closure = Closure {
            default_capture: lambda.default_capture,
            captures: Vec::new(),
            env: self.env,
            is_open: true,
            has_trailing_return,
        };
        self[class].state.closure = Some(Box::new(closure));
        self[class].state.progress = Lazy::InProgress;
        let is_system = self.in_system_item();
        self[class].flags.set(ClassFlags::SYSTEM, is_system);
        let operator = self.in_block(|checker| {
            for capture in &lambda.captures {
                checker.explicit_capture(class, capture)?;
            }
            checker.in_scope(ScopeKind::Class(class), |checker| {
                syntax.env = checker.env.complete();
                checker.declare_call_operator(class, &syntax)
            })
        });
        let checked = operator.and_then(|operator| {
            if syntax.header.is_some() {
                self.note_unchecked_text();
                self.capture_by_tokens(class, lambda, &declarator, syntax.env);
                return Ok(());
            }
            self.body(operator).ok_or(Failed)?;
            if lambda.captures.is_empty() && lambda.default_capture.is_none() {
                self.declare_function_conversion(class, operator);
            }
            Ok(())
        });
        self[class].state.progress = if checked.is_ok() { Lazy::Done(()) } else { Lazy::Failed };
        checked?;
        let closure = self[class].state.closure.as_mut().ok_or(Failed)?;
        closure.is_open = false;
        let values = closure.captures.iter().map(|capture| capture.1.clone()).collect();
        Ok(Expr::prvalue(ExprKind::Record(values), self.class_type(class), loc))
    }

    fn declare_call_operator(&mut self, class: ClassId, syntax: &Syntax) -> Checked<FunctionId> {
        let mut operator = self.function_from(syntax, Owner::Class(class), Access::Public)?;
        operator.flags |= FunctionFlags::CONSTEXPR | FunctionFlags::INLINE;
        let (name, params) = (operator.name, self[operator.signature].params.clone());
        self[class].discriminator = self.next_discriminator(self[class].owner, Numbered::Closure(params));
        let entity = self.add_function_entity(operator);
        self.bind_member(class, name, entity, Access::Public);
        self[class].call_operator = self.function_or_pattern(entity);
        self[class].call_operator.ok_or(Failed)
    }

    fn explicit_capture(&mut self, class: ClassId, capture: &ast::Capture) -> Checked<()> {
        let loc = capture.loc;
        let Some(name) = capture.name else {
            return self.add_capture(class, Captured::This, capture.mode, loc).map(drop);
        };
        let key = DeclName::Ident(name);
        if matches!(capture.init, ast::Initializer::None) {
            let variables = match self.lookup(key, Wanted::Anything).pop().map(|binding| binding.entity) {
                Some(Entity::Error) => return Err(Failed),
                entity => entity.map(|entity| self.automatic_variables(entity)).unwrap_or_default(),
            };
            if variables.is_empty() && capture.pack.is_none() {
                bail!(self, loc, "capture", "`{name}` is not a local variable, so it cannot be captured");
            }
            return variables.into_iter().try_for_each(|variable| {
                self.add_capture(class, Captured::Variable(variable), capture.mode, loc).map(drop)
            });
        }
        let declared = if capture.mode == CaptureMode::Reference { self.lvalue_ref_to(Type::AUTO) } else { Type::AUTO };
        let (mut variables, outer) = (Vec::new(), self.closure(class).ok_or(Failed)?.env);
        self.once_or_expand(capture.pack.as_ref(), loc, |checker| {
            let (kind, args) = checker
                .with_env(Env { pack: checker.env.pack, ..outer }, |checker| checker.initializer_args(&capture.init))?;
            let ty = checker.deduce_placeholder(declared, &args, kind, loc)?;
            let value = checker.initialize(ty, kind, args, loc)?;
            // The variable exists only to be named. It is a parameter so that it never counts as a constant.
            let variable = checker.new_parameter(Some(name), ty, loc);
            checker.push_capture(class, Captured::Variable(variable), ty, value);
            variables.push(variable);
            Ok(())
        })?;
        let entity = match capture.pack {
            Some(_) => {
                self.scopes.variable_packs.push(variables);
                Entity::VariablePack(self.scopes.variable_packs.len() as u32 - 1)
            }
            None => Entity::Variable(variables[0]),
        };
        self.bind(key, entity, Access::Public);
        Ok(())
    }

    fn automatic_variables(&self, entity: Entity) -> Vec<VariableId> {
        match entity {
            Entity::Variable(variable) if matches!(self[variable].storage, Storage::Automatic | Storage::Parameter) => {
                vec![variable]
            }
            Entity::VariablePack(index) => self.scopes.variable_packs[index as usize].clone(),
            _ => Vec::new(),
        }
    }

    fn closure(&self, class: ClassId) -> Option<&Closure> {
        self[class].state.closure.as_deref()
    }

    /// The closure whose call operator's body is being checked.
    fn present_closure(&self) -> Option<ClassId> {
        let Owner::Function(function) = self.owner() else { return None };
        self[function].class().filter(|&class| self.closure(class).is_some())
    }

    pub(super) fn captured_by(&self, field: FieldId) -> Option<Captured> {
        Some(self.closure(self[field].class)?.captures.get(self[field].index as usize)?.0)
    }

    fn push_capture(&mut self, class: ClassId, captured: Captured, ty: Type, value: Expr) -> FieldId {
        let name = if let Captured::Variable(variable) = captured {
            self[variable].name
        } else {
            Some(Symbol::intern("this"))
        };
        let field = self.push_field(class, name, ty, value.loc);
        self[field].access = Access::Private;
        if let Some(closure) = &mut self[class].state.closure {
            closure.captures.push((captured, value));
        }
        field
    }

    fn add_capture(&mut self, class: ClassId, captured: Captured, mode: CaptureMode, loc: Loc) -> Checked<FieldId> {
        let env = Env { is_unevaluated: false, ..self.closure(class).ok_or(Failed)?.env };
        let (ty, value) = self.with_env(env, |checker| {
            let (source, ty) = match captured {
                Captured::This => {
                    let this = checker.this_expr(loc)?;
                    if mode == CaptureMode::Reference {
                        return Ok((this.ty, this));
                    }
                    let object = checker.deref(this);
                    (object.clone(), object.ty)
                }
                Captured::Variable(variable) => {
                    (checker.variable_use(variable, loc)?, checker.non_reference(checker[variable].ty))
                }
            };
            if mode == CaptureMode::Reference || checker.as_function(ty).is_some() {
                return Ok((checker.lvalue_ref_to(source.ty), source));
            }
            Ok((ty, checker.copy_subobject(ty, source)?))
        })?;
        Ok(self.push_capture(class, captured, ty, value))
    }

    /// The field for something that the closure has captured, or now captures by default if `may_add`.
    fn capture_field(
        &mut self,
        class: ClassId,
        captured: Captured,
        may_add: bool,
        loc: Loc,
    ) -> Checked<Option<FieldId>> {
        let closure = self.closure(class).ok_or(Failed)?;
        if let Some(index) = closure.captures.iter().position(|capture| capture.0 == captured) {
            return Ok(Some(self[class].fields[index]));
        }
        let mode = closure.default_capture.filter(|_| may_add && closure.is_open);
        let mode = mode.map(|mode| if captured == Captured::This { CaptureMode::Reference } else { mode });
        mode.map(|mode| self.add_capture(class, captured, mode, loc)).transpose()
    }

    /// What the present call operator has for a capture.
    fn captured_expr(&mut self, captured: Captured, loc: Loc) -> Checked<Option<Expr>> {
        let (Some(class), Owner::Function(operator)) = (self.present_closure(), self.owner()) else { return Ok(None) };
        let Some(field) = self.capture_field(class, captured, !self.env.is_unevaluated, loc)? else { return Ok(None) };
        let closure = self.this_object(class, self.signature(operator).cv, loc);
        Ok(Some(self.field_of(closure, field, loc)))
    }

    /// An automatic variable of an enclosing function.
    pub(super) fn outer_variable(&mut self, variable: VariableId, loc: Loc) -> Checked<Expr> {
        let constant = self.may_be_constant(variable).then(|| self.constant_initializer(variable)).flatten();
        if !(self.env.is_constant && constant.is_some())
            && let Some(captured) = self.captured_expr(Captured::Variable(variable), loc)?
        {
            return Ok(captured);
        }
        let ty = self[variable].ty;
        if self.env.is_unevaluated {
            return Ok(self.variable_expr(variable, loc));
        }
        // A constant needs no capture, as only its value is used.
        if let Some(value) = constant {
            return Ok(self.value_expr(value, ty, loc)?.materialized().viewed_as(ty, Category::Lvalue));
        }
        let name = self[variable].name.unwrap_or_default();
        match self.present_closure() {
            Some(_) => bail!(self, loc, "capture", "the lambda does not capture `{name}`"),
            None => bail!(self, loc, "capture", "`{name}` belongs to the enclosing function"),
        }
    }

    pub(super) fn this_expr(&mut self, loc: Loc) -> Checked<Expr> {
        let Some(this) = self.scope().this else { bail!(self, loc, "no-object", "there is no `this` here") };
        match self.captured_expr(Captured::This, loc)? {
            Some(copy) if self.as_class(copy.ty).is_some() => Ok(self.address_of(copy)),
            Some(pointer) => self.rvalue(pointer),
            None if self.present_closure().is_some() && !self.env.is_unevaluated => {
                bail!(self, loc, "capture", "the lambda does not capture `this`")
            }
            None => Ok(Expr::prvalue(ExprKind::This, self.pointer_to(this), loc)),
        }
    }

    fn capture_by_tokens(
        &mut self,
        class: ClassId,
        lambda: &ast::Lambda,
        declarator: &ast::FunctionDeclarator,
        env: Env,
    ) {
        if lambda.default_capture.is_none() {
            return;
        }
        let tokens = self.tokens(lambda.body.source);
        for index in lambda.body.start..lambda.body.end {
            let (token, loc) = (tokens[index as usize], Loc { source: lambda.body.source, token: index });
            let is_member = index > 0 && matches!(tokens[index as usize - 1].kind, TokenKind::Dot | TokenKind::Arrow);
            let is_param =
                || declarator.params.iter().any(|param| declared_identifier(&param.ty.declarator) == Some(token.text));
            let mut captured: Vec<_> =
                (token.kind == TokenKind::KwThis).then_some(Captured::This).into_iter().collect();
            if token.kind == TokenKind::Ident && !is_member && !is_param() && self.is_local_or_member(token.text, env) {
                for binding in
                    self.with_env(env, |checker| checker.lookup(DeclName::Ident(token.text), Wanted::Anything))
                {
                    let is_method = self
                        .function_or_pattern(binding.entity)
                        .is_some_and(|function| self[function].is(FunctionFlags::HAS_THIS));
                    captured
                        .extend((is_method || matches!(binding.entity, Entity::Field(_))).then_some(Captured::This));
                    captured.extend(self.automatic_variables(binding.entity).into_iter().map(Captured::Variable));
                }
            }
            // What cannot be captured is an error only if an instantiation uses it.
            for captured in captured {
                self.quietly(|checker| checker.capture_field(class, captured, true, loc));
            }
        }
    }

    /// Whether a block or class around `env` declares the name, so that looking it up loads nothing of a namespace.
    fn is_local_or_member(&self, name: Symbol, env: Env) -> bool {
        let name = DeclName::Ident(name);
        self.scopes.chain(env.scope).any(|scope| match &scope.kind {
            ScopeKind::Block(block) => !block.get(name, u32::MAX).is_empty(),
            &(ScopeKind::Class(class) | ScopeKind::EnteredClass(class)) => {
                self.any_class_in_hierarchy(class, &|class| self[class].state.members.contains_key(&name))
            }
            _ => false,
        })
    }

    /// A lambda without captures converts to a pointer to a static function that calls it.
    fn declare_function_conversion(&mut self, class: ClassId, operator: FunctionId) {
        let (owner, loc) = (Owner::Class(class), self[class].loc);
        let flags = FunctionFlags::INLINE | FunctionFlags::CONSTEXPR | FunctionFlags::IMPLICIT;
        let signature = Signature { cv: Cv::empty(), ..self.signature(operator).clone() };
        let invoker = self.synthesize_function(ident("_FUN"), owner, signature, flags, loc);
        self[invoker].state.definition = Some(Definition::ClosureInvoker(operator));
        self[invoker].state.noexcept = Lazy::Done(self.is_noexcept(operator));
        self[invoker].attrs.flags = self[operator].attrs.flags & AttrFlags::EXECUTION_SPACE;
        let ty = self.function_type(invoker);
        let signature = Signature { cv: Cv::CONST, ..Signature::plain(self.pointer_to(ty), &[]) };
        let conversion =
            self.synthesize_function(DeclName::Conversion, owner, signature, flags | FunctionFlags::HAS_THIS, loc);
        self[conversion].state.definition = Some(Definition::ClosureConversion(invoker));
        for function in [invoker, conversion] {
            self.bind_member(class, self[function].name, Entity::Function(function), Access::Public);
        }
    }

    /// A generic lambda gets its conversion to a function pointer type when that is first wanted.
    pub(crate) fn declare_generic_conversion(&mut self, closure: Type, pointer: Type, loc: Loc) -> Option<()> {
        let class = self.as_class(closure)?;
        self.closure(class).filter(|closure| closure.captures.is_empty() && closure.default_capture.is_none())?;
        let template = self[self[class].call_operator?].state.template?;
        let wanted = self.as_function(self.pointee(pointer)?)?.clone();
        let operator = self.deduce_from_signature(template, None, Some(&wanted), loc)?;
        self.quietly(|checker| checker.use_function(operator, loc))?;
        let invokes = |binding: &Binding| matches!(binding.entity, Entity::Function(function) if matches!(self[function].state.definition, Some(Definition::ClosureInvoker(own)) if own == operator));
        if !self[class].state.members.get(&ident("_FUN")).is_some_and(|invokers| invokers.iter().any(invokes)) {
            self.declare_function_conversion(class, operator);
        }
        Some(())
    }

    pub(crate) fn closure_conversion_body(&mut self, invoker: FunctionId) -> Checked<Body> {
        let function = Expr::lvalue(ExprKind::Function(invoker), self.function_type(invoker), self[invoker].loc);
        Ok(returning(Vec::new(), self.address_of(function)))
    }

    pub(crate) fn closure_invoker_body(&mut self, invoker: FunctionId, operator: FunctionId) -> Checked<Body> {
        let (class, loc) = (self[operator].class().ok_or(Failed)?, self[invoker].loc);
        let env = self.function_env(self.closure(class).ok_or(Failed)?.env.complete(), invoker);
        self.with_env(env, |checker| {
            let signature = checker.signature(invoker).clone();
            let params: Vec<_> = signature.params.iter().map(|&ty| checker.new_parameter(None, ty, loc)).collect();
            let args = params.iter().map(|&param| checker.forwarded(param, loc)).collect();
            let args = checker.convert_arguments(operator, args, loc)?;
            let object =
                Box::new(Expr::prvalue(ExprKind::Record(Vec::new()), checker.class_type(class), loc).materialized());
            let call = ExprKind::Call { callee: Callee::Method { object, method: operator, is_virtual: false }, args };
            Ok(returning(params, checker.typed(call, signature.result, loc)))
        })
    }
}

fn returning(params: Vec<VariableId>, value: Expr) -> Body {
    let loc = value.loc;
    let block = Stmt { kind: StmtKind::Block(vec![Stmt { kind: StmtKind::Return(Some(value)), loc }]), loc };
    Body { params, inits: Vec::new(), block, handlers: Vec::new(), coroutine: None }
}
