//! Initialization: turns operands into the expression that makes an object or binds a reference.

mod aggregate;
mod list;

use crate::conversion::{Bound, Form, Second, User, Yield};
use crate::overload::{Call, Candidate, Unmatched};
use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InitKind {
    /// No initializer.
    Default,
    /// `= e` or `= {...}`, and passing or returning.
    Copy,
    /// `(a, b)`.
    Direct,
    /// `{a, b}`, as one list operand.
    Braces,
}

impl InitKind {
    pub(crate) fn is_direct(self) -> bool {
        matches!(self, InitKind::Direct | InitKind::Braces)
    }

    fn user(self) -> User {
        if self.is_direct() { User::Explicit } else { User::Implicit }
    }
}

impl Checker {
    pub(crate) fn initializer_args(&mut self, init: &ast::Initializer) -> Checked<(InitKind, Vec<Expr>)> {
        Ok(match init {
            ast::Initializer::Copy(value) => (InitKind::Copy, vec![self.expr(value)?]),
            ast::Initializer::Parens(args) => (InitKind::Direct, self.expr_list(args)?),
            ast::Initializer::Braces(list) => (InitKind::Braces, vec![self.expr(list)?]),
            ast::Initializer::Member { value, is_copy } => {
                let value = self.force_expr(value)?;
                (if *is_copy { InitKind::Copy } else { InitKind::Braces }, vec![self.expr(value)?])
            }
            _ => (InitKind::Default, Vec::new()),
        })
    }

    /// Copy-initialization, as of a parameter or a result.
    pub(crate) fn convert(&mut self, value: Expr, ty: Type) -> Checked<Expr> {
        self.initialize_from(ty, InitKind::Copy, value)
    }

    /// For an array of unknown length, the result's type has the length. Abstract classes are the caller's concern.
    pub(crate) fn initialize(&mut self, ty: Type, kind: InitKind, mut args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        match (kind, args.len(), self.as_class(ty)) {
            (InitKind::Default, ..) => self.default_initialize(ty, loc),
            (_, 0, _) => self.value_initialize(ty, loc),
            (_, 1, _) => self.initialize_from(ty, kind, args.remove(0)),
            (.., Some(class)) => self.construct(ty, class, kind, args, loc),
            _ if self.element_type(ty).is_some() && self.standard() >= Standard::Cxx20 => {
                self.initialize_aggregate(ty, Expr::list(args, loc))
            }
            _ => bail!(self, loc, "initializer", "`{}` takes one initializer, not {}", self.type_name(ty), args.len()),
        }
    }

    pub(crate) fn initialize_from(&mut self, ty: Type, kind: InitKind, mut arg: Expr) -> Checked<Expr> {
        let loc = arg.loc;
        if arg.as_list().is_some() && (kind != InitKind::Direct || self.as_class(ty).is_none()) {
            return self.list_initialize(ty, kind, arg);
        }
        if self.as_class(self.non_reference(ty)).is_none() {
            arg = match arg.as_overloads() {
                Some(set) => self.overload_for_type(set, ty, loc)?,
                None => self.resolved(arg)?,
            };
        }
        if self.is_reference(ty) {
            return self.bind_reference(ty, kind, arg);
        }
        if self.splats(&arg, ty) {
            return self.vector_literal(ty, vec![arg], loc);
        }
        if self.is_string_for(ty, &arg) {
            return self.string_array(ty, &arg);
        }
        if let Some(class) = self.as_class(ty) {
            if !arg.is_glvalue() && arg.ty.unqualified() == ty.unqualified() {
                self.require_complete(ty, loc)?;
                return Ok(Expr { ty, ..arg });
            }
            if kind.is_direct() || self.is_same_or_derived(arg.ty, ty) {
                return self.construct(ty, class, kind, vec![arg], loc);
            }
            self.require_complete(ty, loc)?;
        } else if self.as_class(arg.ty).is_none() {
            if kind.is_direct() && arg.ty.unqualified() == Type::NULLPTR && ty.unqualified() == Type::BOOL {
                return self.after(arg, Expr::bool(false, loc));
            }
            return match self.standard_conversion(&arg, ty).filter(|_| !ty.is_void()) {
                Some(steps) => self.apply_steps(arg, steps),
                None => Err(self.cannot_convert(&arg, ty)),
            };
        }
        match (self.user_conversion(&arg, ty, kind.user()), self.as_class(ty)) {
            (Ok(chosen), Some(class)) if chosen.result.is_none() => {
                self.call_constructor(ty, class, &chosen, vec![arg], loc)
            }
            (Ok(chosen), _) => {
                let result = self.call_candidate(&chosen, Some(arg), Vec::new(), false, loc)?;
                self.initialize_from(ty, InitKind::Direct, result)
            }
            (Err(Unmatched::NotViable), _) => Err(self.cannot_convert(&arg, ty)),
            (Err(ambiguous), _) => {
                let call = Call::new(std::slice::from_ref(&arg), loc);
                Err(self.report_unmatched(ambiguous, &[], &call, |checker| {
                    format!("conversion to `{}`", checker.type_name(ty))
                }))
            }
        }
    }

    pub(crate) fn cannot_convert(&mut self, value: &Expr, ty: Type) -> Failed {
        error!(
            self,
            value.loc,
            "no-conversion",
            "`{}` cannot be converted to `{}`",
            self.operand_type(value),
            self.type_name(ty)
        )
    }

    fn bind_reference(&mut self, ty: Type, kind: InitKind, arg: Expr) -> Checked<Expr> {
        let (to, loc) = (self.non_reference(ty), arg.loc);
        let mut object = match self.reference_plan(ty, &arg, kind.user()) {
            Some(Bound::Directly) => arg,
            Some(Bound::Through(chosen)) => self.call_candidate(&chosen, Some(arg), Vec::new(), false, loc)?,
            Some(Bound::ToTemporary) => self.convert(arg, to)?,
            None => {
                let what = match arg.category {
                    Category::Lvalue if self.bit_field_width(&arg).is_some() => "a bit-field",
                    Category::Lvalue => "an lvalue",
                    _ => "an rvalue",
                };
                bail!(
                    self,
                    loc,
                    "no-conversion",
                    "`{}` cannot refer to {what} of type `{}`",
                    self.type_name(ty),
                    self.operand_type(&arg)
                );
            }
        };
        object = self.temporary(object)?;
        if let (Some(derived), Some(base)) = (self.as_class(object.ty), self.as_class(to))
            && derived != base
        {
            let (path, category) = (self.unique_base_path(derived, base, false, loc)?, object.category);
            object = object.converted_as(Conversion::ToBase(path), to, category);
        }
        let category = object.category;
        Ok(object.viewed_as(to, category))
    }

    /// A glvalue as it is; a prvalue as a temporary, which must be one that can be destroyed.
    pub(crate) fn temporary(&mut self, value: Expr) -> Checked<Expr> {
        if !value.is_glvalue() && !self.is_scalar(value.ty) {
            self.require_object(value.ty, value.loc)?;
        }
        Ok(value.materialized())
    }

    fn construct(&mut self, ty: Type, class: ClassId, kind: InitKind, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        self.require_complete(ty, loc)?;
        let constructors = self.constructors(class);
        let call = Call { allows_explicit: kind != InitKind::Copy, constructed: Some(class), ..Call::new(&args, loc) };
        let chosen = self.resolve(&constructors, &call);
        if let Some(value) = self.converted_directly(ty, kind, &args, chosen.as_ref().ok()) {
            return value;
        }
        match chosen {
            Ok(chosen) => self.call_constructor(ty, class, &chosen, args, loc),
            Err(Unmatched::NotViable)
                if kind == InitKind::Direct
                    && !args.is_empty()
                    && self.standard() >= Standard::Cxx20
                    && self.is_aggregate(class) =>
            {
                self.initialize_in_parentheses(ty, args, loc)
            }
            Err(unmatched) => Err(self.no_constructor(ty, unmatched, &constructors, &call)),
        }
    }

    /// As in g++, direct-initialization uses a conversion function, even an explicit one, where that takes the argument
    /// better than any constructor does.
    fn converted_directly(
        &mut self,
        ty: Type,
        kind: InitKind,
        args: &[Expr],
        constructor: Option<&Candidate>,
    ) -> Option<Checked<Expr>> {
        let [source] = args else { return None };
        if !kind.is_direct()
            || self.as_class(source.ty).is_none()
            || constructor.is_some_and(|chosen| {
                chosen.conversions[0].steps.second == Second::None && chosen.conversions[0].form == Form::Standard
            })
            || self.is_same_or_derived(source.ty, ty)
        {
            return None;
        }
        let candidates = self.conversion_candidates(source, ty, Yield::Value, User::Explicit);
        let chosen = self
            .choose(candidates)
            .ok()
            .filter(|chosen| constructor.is_none_or(|constructor| self.has_better_conversions(chosen, constructor)))?;
        let result = self.call_candidate(&chosen, Some(source.clone()), Vec::new(), false, source.loc);
        Some(result.and_then(|result| self.convert(result, ty)))
    }

    fn no_constructor(&mut self, ty: Type, unmatched: Unmatched, constructors: &[Binding], call: &Call<'_>) -> Failed {
        self.report_unmatched(unmatched, constructors, call, |checker| {
            format!("constructor of `{}`", checker.type_name(ty.unqualified()))
        })
    }

    fn call_constructor(
        &mut self,
        ty: Type,
        class: ClassId,
        chosen: &Candidate,
        args: Vec<Expr>,
        loc: Loc,
    ) -> Checked<Expr> {
        let mut constructor = self.accept(chosen, Some(class), loc)?;
        let mut args = self.convert_arguments(constructor, args, loc)?;
        if chosen.is_inherited {
            constructor = self.inheriting_constructor(class, constructor);
            self.use_function(constructor, loc)?;
        }
        let kind = match args.pop_if(|_| self[constructor].is(FunctionFlags::TRIVIAL)) {
            Some(source) => ExprKind::Load(Box::new(source)),
            None if self[constructor].is(FunctionFlags::TRIVIAL) => ExprKind::Uninitialized,
            None => ExprKind::Construct { constructor, args, zero_first: false },
        };
        self.immediate(constructor, Expr::prvalue(kind, ty, loc))
    }

    pub(crate) fn default_initialize(&mut self, ty: Type, loc: Loc) -> Checked<Expr> {
        match self[ty] {
            TypeKind::Class(class) => self.construct(ty, class, InitKind::Default, Vec::new(), loc),
            TypeKind::Array(element, _) => {
                let filler = self.default_initialize(element.with_cv(ty.cv()), loc)?;
                Ok(filled_array(ty, Vec::new(), Some(filler), loc))
            }
            TypeKind::LvalueRef(_) | TypeKind::RvalueRef(_) => {
                bail!(self, loc, "uninitialized", "a reference must be initialized")
            }
            _ => Ok(Expr::prvalue(ExprKind::Uninitialized, ty.unqualified(), loc)),
        }
    }

    pub(crate) fn value_initialize(&mut self, ty: Type, loc: Loc) -> Checked<Expr> {
        match self[ty] {
            TypeKind::Class(_) => self.default_initialize(ty, loc).map(|value| self.zeroed_first(value)),
            TypeKind::Array(element, _) => {
                let filler = self.value_initialize(element.with_cv(ty.cv()), loc)?;
                Ok(filled_array(ty, Vec::new(), Some(filler), loc))
            }
            _ if self.is_scalar(ty) => Ok(Expr::prvalue(ExprKind::Zero, ty.unqualified(), loc)),
            _ => bail!(self, loc, "uninitialized", "`{}` needs an initializer", self.type_name(ty)),
        }
    }

    /// Turns a class's default-initialization into its value-initialization.
    fn zeroed_first(&self, mut value: Expr) -> Expr {
        match &mut value.kind {
            ExprKind::Construct { constructor, zero_first, .. } => {
                *zero_first = self[*constructor].is(FunctionFlags::DEFAULTED)
            }
            kind @ ExprKind::Uninitialized => *kind = ExprKind::Zero,
            _ => {}
        }
        value
    }

    /// Makes the temporaries that a variable's references are bound to live as long as the variable.
    pub(crate) fn extend_temporaries(&self, mut value: Expr) -> Expr {
        self.extend(&mut value);
        value
    }

    fn extend(&self, expr: &mut Expr) {
        let is_glvalue = expr.is_glvalue();
        match &mut expr.kind {
            ExprKind::Materialize { value, is_extended } => {
                *is_extended = true;
                self.extend(value);
            }
            ExprKind::Field(object, field) if !self.is_reference(self[*field].ty) => self.extend(object),
            ExprKind::Convert(Conversion::Identity | Conversion::ToBase(_) | Conversion::ToDerived(_), inner)
                if is_glvalue =>
            {
                self.extend(inner)
            }
            ExprKind::Comma(_, inner) | ExprKind::Union(_, inner) | ExprKind::DefaultMemberInit(inner) => {
                self.extend(inner)
            }
            ExprKind::Conditional(_, then, otherwise) => {
                self.extend(then);
                self.extend(otherwise);
            }
            ExprKind::Record(parts) if self.initializer_list_element(expr.ty).is_some() => {
                if let Some(Expr { kind: ExprKind::Convert(Conversion::Decay, array), .. }) = parts.first_mut() {
                    self.extend(array);
                }
            }
            ExprKind::Record(parts) | ExprKind::Array { elements: parts, .. } => {
                parts.iter_mut().for_each(|part| self.extend(part))
            }
            _ => {}
        }
    }
}

fn filled_array(ty: Type, elements: Vec<Expr>, filler: Option<Expr>, loc: Loc) -> Expr {
    let kind = match filler {
        Some(Expr { kind: kind @ (ExprKind::Uninitialized | ExprKind::Zero), .. }) if elements.is_empty() => kind,
        filler => ExprKind::Array { elements, filler: filler.map(Box::new) },
    };
    Expr::prvalue(kind, ty, loc)
}
