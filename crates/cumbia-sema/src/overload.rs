//! Overload resolution: which functions can take a call's arguments, and which of those is the best.

mod address;
mod failure;

use std::cmp::Ordering;

use crate::conversion::{Form, Sequence, Steps, User};
use crate::prelude::*;
use crate::template::Written;

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) args: &'a [Expr],
    /// With an object, every candidate's first conversion is the object's.
    pub(crate) object: Option<&'a Expr>,
    pub(crate) explicit_args: Option<&'a [Written]>,
    pub(crate) allows_explicit: bool,
    /// `User::None` where a constructor is itself the one user-defined conversion.
    pub(crate) first_argument: User,
    /// The class whose constructors the candidates are.
    pub(crate) constructed: Option<ClassId>,
    /// The arguments are the elements of a braced list.
    pub(crate) is_in_list: bool,
    /// What a conversion function template is to convert to.
    pub(crate) target: Option<Type>,
    pub(crate) loc: Loc,
}

impl<'a> Call<'a> {
    pub(crate) fn new(args: &'a [Expr], loc: Loc) -> Call<'a> {
        Call {
            args,
            object: None,
            explicit_args: None,
            allows_explicit: true,
            first_argument: User::Implicit,
            constructed: None,
            is_in_list: false,
            target: None,
            loc,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Candidate {
    /// Absent for a built-in operator, and for a call through a conversion to a function pointer.
    pub(crate) function: Option<FunctionId>,
    /// How lookup found it.
    pub(crate) binding: Option<Binding>,
    pub(crate) conversions: SmallVec<[Sequence; 3]>,
    /// From a conversion function's result to the wanted type.
    pub(crate) result: Option<Steps>,
    /// The parameters of a candidate that has no function.
    pub(crate) params: SmallVec<[Type; 2]>,
    pub(crate) rewrite: Rewrite,
    pub(crate) is_inherited: bool,
}

/// How a comparison is turned into `==` or `<=>`, in order of preference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rewrite {
    #[default]
    None,
    Forward,
    Reversed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rejection {
    /// It takes no part, and is not worth a mention.
    Absent,
    Count,
    Deduction,
    Constraints,
    Explicit,
    Object,
    Argument(usize, Type),
}

#[derive(Debug)]
pub(crate) enum Unmatched {
    NotViable,
    Ambiguous(Vec<FunctionId>),
}

impl Checker {
    pub(crate) fn resolve(&mut self, functions: &[Binding], call: &Call<'_>) -> Result<Candidate, Unmatched> {
        let candidates = self.candidates(functions, call);
        self.choose(candidates)
    }

    /// The viable ones. Templates are left alone if a plain function cannot be beaten, as g++ does: deducing them
    /// costs time, and may hit errors that libraries count on not being reached.
    pub(crate) fn candidates(&mut self, functions: &[Binding], call: &Call<'_>) -> Vec<Candidate> {
        let is_template = |binding: &&Binding| matches!(binding.entity, Entity::Template(_));
        let mut candidates = Vec::new();
        for &binding in functions.iter().filter(|binding| !is_template(binding)) {
            candidates.extend(self.candidate(binding, call).ok());
        }
        let is_perfect = |candidate: &Candidate| {
            candidate
                .conversions
                .iter()
                .zip(call.object.into_iter().chain(call.args))
                .all(|(sequence, arg)| sequence.is_perfect(arg))
        };
        let suits = |candidate: &Candidate| candidate.function.is_none_or(|function| !self.is_off_side(function));
        if !candidates.iter().any(|candidate| is_perfect(candidate) && suits(candidate)) {
            for &binding in functions.iter().filter(is_template) {
                candidates.extend(self.candidate(binding, call).ok());
            }
        }
        candidates
    }

    pub(crate) fn candidate(&mut self, binding: Binding, call: &Call<'_>) -> Result<Candidate, Rejection> {
        let pattern = self.function_or_pattern(binding.entity).ok_or(Rejection::Absent)?;
        if !call.allows_explicit && self[pattern].is(FunctionFlags::EXPLICIT) {
            return Err(Rejection::Explicit);
        }
        let mut candidate = Candidate { binding: Some(binding), ..Candidate::default() };
        // The object is tried first because that is cheap, and needs no deduction.
        if let Some(object) = call.object {
            candidate
                .conversions
                .push(self.object_conversion(object, pattern, binding.owner).ok_or(Rejection::Object)?);
        }
        let function = match (binding.entity, call.target) {
            (Entity::Template(template), Some(target)) => self.deduce_from_conversion(template, target, call.loc),
            (Entity::Template(template), None) => {
                self.deduce_from_call(template, call.explicit_args, call.args, call.loc)
            }
            _ if call.explicit_args.is_some() => return Err(Rejection::Absent),
            _ => Some(pattern),
        };
        let function = function.ok_or(Rejection::Deduction)?;
        let signature = self.signature(function);
        let params = signature.params.clone();
        if call.args.len() < self[function].state.required_params
            || (call.args.len() > params.len() && !signature.is_variadic)
        {
            return Err(Rejection::Count);
        }
        if !call.allows_explicit && self[function].is(FunctionFlags::EXPLICIT) {
            return Err(Rejection::Explicit);
        }
        let mut first_argument = call.first_argument;
        if let (Some(class), Some(&first), [only]) = (call.constructed, params.first(), call.args) {
            let taken = self.as_class(self.non_reference(first));
            let base = self[function].class().filter(|&declarer| declarer != class);
            let is_between = |base, taken| {
                (base == taken || self.is_base_of(base, taken)) && (taken == class || self.is_base_of(taken, class))
            };
            if self.as_class(first) == Some(class)
                || (self.is_reference(first) && base.zip(taken).is_some_and(|(base, taken)| is_between(base, taken)))
            {
                return Err(Rejection::Absent);
            }
            if call.is_in_list && only.as_list().is_some() && taken == Some(class) {
                first_argument = User::None;
            }
        }
        if !self.function_is_satisfied(function) {
            return Err(Rejection::Constraints);
        }
        for (index, arg) in call.args.iter().enumerate() {
            candidate.conversions.push(match params.get(index) {
                Some(&param) => {
                    let user = if index == 0 { first_argument } else { User::Implicit };
                    self.implicit_conversion(arg, param, user).ok_or(Rejection::Argument(index, param))?
                }
                None if arg.as_list().is_some() => return Err(Rejection::Count),
                None => Sequence::of_form(Form::Ellipsis, arg.ty),
            });
        }
        // A defaulted move that would be deleted leaves the way open for a copy.
        if self[function].is(FunctionFlags::DEFAULTED)
            && params.first().is_some_and(|&first| matches!(self[first], TypeKind::RvalueRef(_)))
        {
            self.settle(function);
            if self[function].is(FunctionFlags::DELETED) {
                return Err(Rejection::Absent);
            }
        }
        // A redeclaration that no lookup has reached may bring it to this side.
        if self.is_off_side(function) {
            self.load_function_redeclarations(function);
        }
        candidate.function = Some(function);
        candidate.is_inherited = call.constructed.is_some_and(|class| self[function].class() != Some(class));
        Ok(candidate)
    }

    /// A function is a member of the class that lookup found it in; a conversion function, of the object's own.
    fn object_conversion(&mut self, object: &Expr, function: FunctionId, found_in: Owner) -> Option<Sequence> {
        if !self[function].is(FunctionFlags::HAS_THIS) {
            return Some(Sequence::of_form(Form::Ignored, object.ty));
        }
        let Signature { mut cv, ref_qualifier, .. } = *self.signature(function);
        if self[function].name == DeclName::Destructor {
            cv = object.ty.cv();
        }
        let takes_category = match ref_qualifier {
            RefQualifier::None => true,
            RefQualifier::Lvalue => object.is_lvalue() || cv == Cv::CONST,
            RefQualifier::Rvalue => !object.is_lvalue(),
        };
        let referent = match found_in {
            Owner::Class(class) if self[function].name != DeclName::Conversion => self.class_type(class).with_cv(cv),
            _ => object.ty.unqualified().with_cv(cv),
        };
        let mut reference = self.reference_binding(referent, !object.is_lvalue());
        reference.is_lvalue_ref = ref_qualifier != RefQualifier::Rvalue;
        reference.takes_any_category = ref_qualifier == RefQualifier::None;
        let steps = Steps { reference: Some(reference), ..self.binding_steps(object.ty, referent) };
        (takes_category && cv.contains(object.ty.cv())).then_some(Sequence::standard(steps))
    }

    /// A candidate with these parameters and no function.
    pub(crate) fn plain_candidate(&mut self, params: &[Type], args: &[&Expr]) -> Option<Candidate> {
        let conversions =
            params.iter().zip(args).map(|(&param, arg)| self.implicit_conversion(arg, param, User::Implicit));
        Some(Candidate {
            conversions: conversions.collect::<Option<_>>()?,
            params: params.into(),
            ..Candidate::default()
        })
    }

    pub(crate) fn choose(&mut self, mut candidates: Vec<Candidate>) -> Result<Candidate, Unmatched> {
        self.best_candidate(&candidates).map(|index| candidates.swap_remove(index))
    }

    pub(crate) fn best_candidate(&mut self, candidates: &[Candidate]) -> Result<usize, Unmatched> {
        if candidates.is_empty() {
            return Err(Unmatched::NotViable);
        }
        let mut best = 0;
        for index in 1..candidates.len() {
            if self.is_better(&candidates[index], &candidates[best]) {
                best = index;
            }
        }
        let rivals = (0..candidates.len())
            .filter(|&index| index != best && !self.is_better(&candidates[best], &candidates[index]));
        let rivals: Vec<_> = rivals.collect();
        if rivals.is_empty() {
            return Ok(best);
        }
        Err(Unmatched::Ambiguous(
            [best].iter().chain(&rivals).filter_map(|&index| candidates[index].function).collect(),
        ))
    }

    /// `None` if each is the better for some argument.
    fn compare_conversions(&self, left: &Candidate, right: &Candidate) -> Option<Ordering> {
        let mut order = Ordering::Equal;
        for (left, right) in left.conversions.iter().zip(&right.conversions) {
            let here = self.compare_sequences(left, right);
            if here.is_ne() && here == order.reverse() {
                return None;
            }
            order = order.then(here);
        }
        Some(order)
    }

    pub(crate) fn has_better_conversions(&self, left: &Candidate, right: &Candidate) -> bool {
        self.compare_conversions(left, right) == Some(Ordering::Less)
    }

    fn is_better(&mut self, left: &Candidate, right: &Candidate) -> bool {
        if let Some(is_better) = self.is_better_by_side(left.function, right.function) {
            return is_better;
        }
        let Some(order) = self.compare_conversions(left, right) else {
            // An `operator==` that is only `const` on one side would be ambiguous with itself reversed.
            return left.function.is_some() && left.function == right.function && left.rewrite < right.rewrite;
        };
        let order = order.then_with(|| {
            left.result.zip(right.result).map_or(Ordering::Equal, |(left, right)| self.compare_steps(&left, &right))
        });
        if order.is_ne() {
            return order.is_lt();
        }
        let [left_template, right_template] =
            [left, right].map(|candidate| Some(self[candidate.function?].instance?.template));
        let count = left.conversions.len();
        let is_preferred = |checker: &mut Self,
                            first: &Candidate,
                            second: &Candidate,
                            templates: [Option<TemplateId>; 2]| match (
            templates,
            first.function.zip(second.function),
        ) {
            ([None, Some(_)], _) => true,
            ([Some(first), Some(second)], _) => first != second && checker.is_more_specialized(first, second, count),
            ([None, None], Some((first, second))) => {
                checker.standard() >= Standard::Cxx20 && checker.is_more_constrained(first, second)
            }
            _ => false,
        };
        if is_preferred(self, left, right, [left_template, right_template]) {
            return true;
        }
        let order = left.is_inherited.cmp(&right.is_inherited).then(left.rewrite.cmp(&right.rewrite));
        let order = order.then_with(|| match left.function.zip(right.function) {
            Some((left, right)) => self.side_preference(right).cmp(&self.side_preference(left)),
            None => Ordering::Equal,
        });
        order.is_lt() && !is_preferred(self, right, left, [right_template, left_template])
    }

    /// Checks that the chosen function may be used here.
    pub(crate) fn accept(&mut self, candidate: &Candidate, naming: Option<ClassId>, loc: Loc) -> Checked<FunctionId> {
        let function = candidate.function.ok_or(Failed)?;
        if let Some(binding) = candidate.binding {
            self.check_access(binding.owner, binding.access, naming, self[function].name, loc)?;
        }
        self.use_function(function, loc)?;
        self.check_chosen_side(function, loc)?;
        Ok(function)
    }

    /// Initializes each parameter, from its default where the arguments run out.
    pub(crate) fn convert_arguments(&mut self, function: FunctionId, args: Vec<Expr>, loc: Loc) -> Checked<Vec<Expr>> {
        let params = self.signature(function).params.clone();
        let mut converted = self.pass_arguments(&params, args)?;
        for index in converted.len()..params.len() {
            converted.push(self.default_argument(function, index, loc)?);
        }
        Ok(converted)
    }

    /// Arguments beyond the parameters are promoted, as for C's `...`.
    pub(crate) fn pass_arguments(&mut self, params: &[Type], args: Vec<Expr>) -> Checked<Vec<Expr>> {
        let mut converted = Vec::with_capacity(args.len());
        for (index, arg) in args.into_iter().enumerate() {
            let (ty, loc) = (params.get(index).copied(), arg.loc);
            converted.push(match ty {
                Some(ty) => self.convert(arg, ty)?,
                None => self.variadic_argument(arg)?,
            });
            if let Some(ty) = ty.filter(|&ty| self.as_class(ty).is_some()) {
                self.require_object(ty, loc)?;
            }
        }
        Ok(converted)
    }

    fn variadic_argument(&mut self, arg: Expr) -> Checked<Expr> {
        let arg = self.resolved(arg)?;
        let ty = match self.decayed(arg.ty) {
            ty if self.as_class(ty).is_some() && self.env.is_unevaluated => return Ok(arg),
            Type::FLOAT => Type::DOUBLE,
            Type::NULLPTR => self.pointer_to(Type::VOID),
            ty if self.is_integer_like(ty) => self.promoted_operand(&arg),
            ty => ty,
        };
        self.convert(arg, ty)
    }
}
