//! Calls: of functions, members, pointers and objects; kernel launches; and user-defined literals.

use crate::display::name_text;
use crate::init::InitKind;
use crate::lookup::Wanted;
use crate::names::Resolved;
use crate::operand::UnresolvedKind;
use crate::overload::{Call, Candidate};
use crate::prelude::*;
use crate::template::Written;

impl Checker {
    pub(super) fn call_expr(&mut self, callee: &ast::Expr, args: &[P<ast::Expr>], loc: Loc) -> Checked<Expr> {
        let callee = match &callee.kind {
            ast::ExprKind::Name(name) => match self.resolve_name(name, Wanted::Anything)? {
                Resolved::Found(found, scope) if self.found_is_type(&found) => {
                    let (ty, args) = (self.found_type(&found, scope, &name.last)?, self.expr_list(args)?);
                    return self.functional_cast(ty, InitKind::Direct, args, name.last.loc);
                }
                resolved => self.name_expr(name, resolved)?,
            },
            _ => self.callee(callee)?,
        };
        let loc = if callee.as_unresolved().is_some() { callee.loc } else { loc };
        let args = self.expr_list(args)?;
        let call = self.call(callee, args, loc)?;
        if let Some(kernel) = self
            .called_function(&call)
            .filter(|&function| self[function].attrs.has(AttrFlags::GLOBAL) && !self.env.is_unevaluated)
        {
            let message = format!("call to global function '{}' not configured", name_text(self[kernel].name));
            let error = cumbia_source::Diagnostic::error("launch", message, loc);
            return Err(self.emit(error.help("launch it with `<<<grid, block>>>` before the arguments")));
        }
        Ok(call)
    }

    fn called_function(&self, call: &Expr) -> Option<FunctionId> {
        match call.kind {
            ExprKind::Call { callee: Callee::Function(function) | Callee::Method { method: function, .. }, .. } => {
                Some(function)
            }
            _ => None,
        }
    }

    pub(super) fn launch(
        &mut self,
        kernel: &ast::Expr,
        config: &[P<ast::Expr>],
        args: &[P<ast::Expr>],
        loc: Loc,
    ) -> Checked<Expr> {
        let (kernel, config, args) = (self.callee(kernel)?, self.expr_list(config)?, self.expr_list(args)?);
        let functions = self.launch_configurators();
        if functions.is_empty() {
            bail!(self, loc, "launch", "a kernel can be launched only where the CUDA runtime is declared");
        }
        let resolution = Call::new(&config, loc);
        let chosen = self.resolve(&functions, &resolution);
        let chosen = chosen.map_err(|unmatched| {
            self.report_unmatched(unmatched, &functions, &resolution, |_| "launch configuration".to_owned())
        })?;
        let configure = self.call_candidate(&chosen, None, config, false, loc)?;
        let at = kernel.loc;
        let call = self.call(kernel, args, at)?;
        match self.called_function(&call) {
            Some(function) if !self[function].attrs.has(AttrFlags::GLOBAL) => {
                bail!(self, at, "launch", "kernel call to non-global function '{}'", name_text(self[function].name))
            }
            Some(kernel) if !call.ty.is_void() => {
                self.check_known_kernel_result(kernel, self[kernel].loc);
                Err(Failed)
            }
            _ if !call.ty.is_void() => bail!(self, at, "launch", "only a kernel can be launched"),
            _ => Ok(Expr::prvalue(
                ExprKind::Launch { configure: Box::new(configure), call: Box::new(call) },
                Type::VOID,
                loc,
            )),
        }
    }

    pub(crate) fn call(&mut self, callee: Expr, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let callee = match callee.into_unresolved() {
            Ok(UnresolvedKind::Overloads(set)) => return self.call_overloads(set, args, loc),
            Ok(UnresolvedKind::Builtin(name)) => return self.builtin_call(name, args, loc),
            Ok(UnresolvedKind::PseudoDestructor(object)) if args.is_empty() => {
                return self.after(object, Expr::void(loc));
            }
            Ok(UnresolvedKind::BoundPointer(object, pointer)) => {
                let TypeKind::MemberPointer { member, .. } = self[pointer.ty] else { return Err(Failed) };
                return self.call_indirect(
                    Callee::MemberPointer { object: Box::new(object), pointer: Box::new(pointer) },
                    member,
                    args,
                    loc,
                );
            }
            Ok(_) => bail!(self, loc, "not-callable", "this cannot be called"),
            Err(callee) => *callee,
        };
        if self.as_class(callee.ty).is_some() {
            return self.call_object(callee, args, loc);
        }
        if let ExprKind::Function(function) = callee.kind {
            return self.call_indirect(Callee::Function(function), callee.ty, args, loc);
        }
        let pointer = self.rvalue(callee)?;
        let ty = self.pointee(pointer.ty).unwrap_or(pointer.ty);
        self.call_indirect(Callee::Pointer(Box::new(pointer)), ty, args, loc)
    }

    fn call_indirect(&mut self, callee: Callee, ty: Type, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let Some(signature) = self.as_function(ty).cloned() else {
            bail!(self, loc, "not-callable", "`{}` cannot be called", self.type_name(ty))
        };
        if args.len() < signature.params.len() || (args.len() > signature.params.len() && !signature.is_variadic) {
            bail!(self, loc, "argument-count", "`{}` cannot take ({})", self.type_name(ty), self.operand_types(&args));
        }
        let args = self.pass_arguments(&signature.params, args)?;
        self.call_result(ExprKind::Call { callee, args }, signature.result, loc)
    }

    fn call_result(&mut self, call: ExprKind, result: Type, loc: Loc) -> Checked<Expr> {
        // The operand of `decltype` may return an incomplete class. Any use of the result completes it.
        if !self.env.is_unevaluated && self.as_class(result).is_some() {
            self.require_complete(result, loc)?;
        }
        Ok(self.typed(call, result, loc))
    }

    fn call_overloads(&mut self, mut set: OverloadSet, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        if set.wants_adl {
            self.lookup_by_arguments(set.name, &args, &mut set.functions);
        }
        if set.functions.is_empty() {
            return Err(self.not_found(set.name, None, loc));
        }
        let implied = self.scope().this.filter(|_| {
            set.object.is_none()
                && matches!(set.functions[0].owner, Owner::Class(class) if self.has_implied_object(class))
        });
        let implied = implied.map(|this| self.stand_in(this, Category::Lvalue, loc));
        let call = Call {
            object: set.object.as_ref().or(implied.as_ref()),
            explicit_args: set.explicit_args.as_deref(),
            ..Call::new(&args, loc)
        };
        let chosen = self.resolve(&set.functions, &call).map_err(|unmatched| {
            self.report_unmatched(unmatched, &set.functions, &call, |_| format!("function `{}`", name_text(set.name)))
        })?;
        if chosen.function.is_some_and(|function| self.lists_other_side(function, set.functions.len(), loc)) {
            return Err(self.report_other_side(set.name, &set.functions, &call));
        }
        if implied.is_some() && chosen.function.is_some_and(|function| self[function].is(FunctionFlags::HAS_THIS)) {
            let this = self.this_expr(loc)?;
            set.object = Some(self.deref(this));
        }
        self.call_candidate(&chosen, set.object, args, set.is_qualified, loc)
    }

    /// Calls the function that overload resolution chose. A qualified call of a virtual function is not dispatched.
    pub(crate) fn call_candidate(
        &mut self,
        chosen: &Candidate,
        object: Option<Expr>,
        args: Vec<Expr>,
        is_qualified: bool,
        loc: Loc,
    ) -> Checked<Expr> {
        let naming = object.as_ref().and_then(|object| self.as_class(object.ty));
        let function = self.accept(chosen, naming, loc)?;
        let mut args = self.convert_arguments(function, args, loc)?;
        self.check_format(function, &args, loc);
        let result = self.signature(function).result;
        let Some(class) = self[function].this_class() else {
            let call = self.call_result(ExprKind::Call { callee: Callee::Function(function), args }, result, loc)?;
            let call = self.immediate(function, call)?;
            return match object {
                Some(object) => self.after(object, call),
                None => Ok(call),
            };
        };
        let Some(object) = object else {
            bail!(self, loc, "no-object", "`{}` is called without an object", self.function_name(function))
        };
        // A defaulted assignment calls its bases' on objects that have been converted already.
        if let (Some(member), Some(naming), false) = (chosen.binding, naming, is_qualified) {
            self.check_object_access(member, naming, self[function].name, loc)?;
        }
        let object = self.temporary(object)?;
        let object =
            self.declarer_object(object, chosen.binding.map_or(Owner::Class(class), |binding| binding.owner), class)?;
        if self[function].is(FunctionFlags::TRIVIAL) {
            return Ok(match args.pop() {
                Some(source) => {
                    Expr::lvalue(ExprKind::Assign(Box::new(object), Box::new(source)), self.class_type(class), loc)
                }
                None => object.converted(Conversion::ToVoid, Type::VOID),
            });
        }
        let is_final = self[function].is(FunctionFlags::FINAL) || self[class].flags.contains(ClassFlags::FINAL);
        let is_virtual = self[function].is(FunctionFlags::VIRTUAL) && !is_qualified && !is_final;
        let call =
            ExprKind::Call { callee: Callee::Method { object: Box::new(object), method: function, is_virtual }, args };
        let call = self.call_result(call, result, loc)?;
        self.immediate(function, call)
    }

    pub(crate) fn call_member(
        &mut self,
        object: Expr,
        name: DeclName,
        args: Vec<Expr>,
        is_qualified: bool,
        loc: Loc,
    ) -> Checked<Expr> {
        let scope = self.as_class(object.ty).map(crate::names::NameScope::Class);
        let functions = self.lookup_in(scope, name, Wanted::Anything, loc)?;
        if functions.is_empty() {
            return Err(self.not_found(name, scope, loc));
        }
        self.call_overloads(OverloadSet { is_qualified, ..OverloadSet::members(name, functions, object) }, args, loc)
    }

    /// Calls the functions of this name that argument-dependent lookup alone finds.
    pub(crate) fn call_by_arguments(&mut self, name: DeclName, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        self.call_overloads(OverloadSet { wants_adl: true, ..OverloadSet::free(name, Found::new()) }, args, loc)
    }

    /// An object is called through its `operator()`, or through a conversion to a function pointer or reference.
    fn call_object(&mut self, object: Expr, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let scope = self.as_class(object.ty).map(crate::names::NameScope::Class);
        let operators = self.lookup_in(scope, DeclName::Operator(Operator::Call), Wanted::Anything, loc)?;
        let call = Call { object: Some(&object), ..Call::new(&args, loc) };
        let mut candidates = self.candidates(&operators, &call);
        for converted in self.convertible_types(&object) {
            let function = self.non_reference(converted);
            let signature = self.as_function(self.pointee(function).unwrap_or(function));
            if let Some(signature) = signature.filter(|signature| signature.params.len() == args.len()) {
                let params = [&[converted], &signature.params[..]].concat();
                candidates
                    .extend(self.plain_candidate(&params, &[&object].into_iter().chain(&args).collect::<Vec<_>>()));
            }
        }
        let chosen = self.choose(candidates).map_err(|unmatched| {
            self.report_unmatched(unmatched, &operators, &call, |checker| {
                format!("call operator of `{}`", checker.type_name(object.ty))
            })
        })?;
        match chosen.params.first() {
            Some(&converted) => self.convert(object, converted).and_then(|function| self.call(function, args, loc)),
            None => self.call_candidate(&chosen, Some(object), args, false, loc),
        }
    }

    pub(super) fn user_literal(
        &mut self,
        literal: &ast::Expr,
        spelling: Symbol,
        suffix: Symbol,
        loc: Loc,
    ) -> Checked<Expr> {
        let name = DeclName::LiteralOperator(suffix);
        let mut set = OverloadSet::free(name, self.lookup(name, Wanted::Anything));
        let value = self.expr(literal)?;
        if let (true, "i" | "j", Some(part)) = (set.functions.is_empty(), suffix.as_str(), value.ty.as_builtin()) {
            // GNU's imaginary constant.
            let parts = vec![Expr::prvalue(ExprKind::Zero, value.ty, loc), value];
            return Ok(Expr::prvalue(ExprKind::Record(parts), self.intern_type(TypeKind::Complex(part)), loc));
        }
        if let TypeKind::Array(_, Some(length)) = self[value.ty] {
            if !set.functions.is_empty()
                && set.functions.iter().all(|binding| matches!(binding.entity, Entity::Template(_)))
            {
                set.explicit_args = Some(vec![Written::Expr(value)]);
                return self.call_overloads(set, Vec::new(), loc);
            }
            return self.call_overloads(set, vec![value, Expr::int(i128::from(length) - 1, Type::SIZE, loc)], loc);
        }
        let cooked = match value.ty {
            ty if ty.is_floating() => Type::builtin(Builtin::LongDouble),
            _ if spelling.as_bytes().first().is_some_and(u8::is_ascii_digit) => {
                Type::builtin(Builtin::UnsignedLongLong)
            }
            ty => ty,
        };
        let text = self.string(spelling.as_bytes().into(), Type::CHAR, loc);
        let raw = self.decayed(text.ty);
        let takes = |ty| {
            set.functions.iter().any(|binding| matches!(binding.entity, Entity::Function(function) if self.signature(function).params[..] == [ty]))
        };
        let args = match (takes(cooked), takes(raw)) {
            (true, _) => vec![self.convert(value, cooked)?],
            (false, true) => vec![text],
            (false, false) => {
                let characters = spelling
                    .as_bytes()
                    .iter()
                    .map(|&byte| Written::Arg(self.constant_arg(Type::CHAR, Value::Int(byte.into()))));
                set.explicit_args = Some(characters.collect());
                Vec::new()
            }
        };
        self.call_overloads(set, args, loc)
    }
}
