//! Implicit conversion sequences: whether an operand can initialize a type, and by which steps.
//!
//! Nothing here reports an error or builds an expression. `init` follows the same plans to do both.

mod ranking;
mod standard;

pub(crate) use standard::{Second, Steps};

use crate::operand::UnresolvedKind;
use crate::overload::{Call, Candidate, Unmatched};
use crate::prelude::*;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sequence {
    pub(crate) form: Form,
    /// All of a standard sequence; of a user-defined one, those after the function.
    pub(crate) steps: Steps,
    pub(crate) list: Option<ListTarget>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Standard,
    Function(FunctionId),
    Aggregate(ClassId),
    /// Ranks as a user-defined conversion, and is an error if it is chosen.
    Ambiguous,
    Ellipsis,
    /// The object of a static member function, which is no better or worse than any other.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ListTarget {
    InitializerList,
    Array(u64),
}

/// Which constructors and conversion functions may take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum User {
    None,
    Implicit,
    Explicit,
}

/// How a reference is bound to an operand.
pub(crate) enum Bound {
    Directly,
    /// To the result of this conversion function.
    Through(Box<Candidate>),
    ToTemporary,
}

/// What a conversion function's result must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Yield {
    Lvalue,
    Rvalue,
    Value,
}

impl Sequence {
    pub(crate) fn standard(steps: Steps) -> Sequence {
        Sequence { form: Form::Standard, steps, list: None }
    }

    pub(crate) fn of_form(form: Form, ty: Type) -> Sequence {
        Sequence { form, steps: Steps::identity(ty), list: None }
    }
}

impl Checker {
    pub(crate) fn implicit_conversion(&mut self, arg: &Expr, to: Type, user: User) -> Option<Sequence> {
        match arg.as_unresolved() {
            Some(UnresolvedKind::List(elements, _)) => return self.list_conversion(arg, elements, to, user),
            Some(UnresolvedKind::Overloads(set)) if self.as_class(self.non_reference(to)).is_none() => {
                let value = self.quietly(|checker| checker.overload_for_type(set, to, arg.loc))?;
                return self.implicit_conversion(&value, to, user);
            }
            Some(UnresolvedKind::Overloads(_)) => {}
            Some(_) => return None,
            None if arg.ty.is_void() => return None,
            None => {}
        }
        if let Some(referent) = self.referent(to) {
            let (mut sequence, binds_rvalue) = match self.reference_plan(to, arg, user)? {
                Bound::Directly => (Sequence::standard(self.binding_steps(arg.ty, referent)), !arg.is_lvalue()),
                Bound::Through(candidate) => {
                    let sequence = self.user_sequence(Ok(*candidate), referent)?;
                    (sequence, sequence.steps.reference.is_some_and(|reference| reference.binds_rvalue))
                }
                Bound::ToTemporary => (self.implicit_conversion(arg, referent, user.min(User::Implicit))?, true),
            };
            sequence.steps.reference = Some(self.reference_binding(to, binds_rvalue));
            return Some(sequence);
        }
        match (self.as_class(arg.ty), self.as_class(to)) {
            (None, None) => self.standard_conversion(arg, to).map(Sequence::standard),
            (Some(_), Some(_)) if self.is_same_or_derived(arg.ty, to) => {
                Some(Sequence::standard(self.binding_steps(arg.ty, to)))
            }
            _ if self.splats(arg, to) => {
                Some(Sequence::standard(Steps { second: Second::Splat, ..Steps::identity(to) }))
            }
            _ if user == User::None => None,
            _ => {
                let chosen = self.user_conversion(arg, to, user);
                self.user_sequence(chosen, to)
            }
        }
    }

    fn user_sequence(&mut self, chosen: Result<Candidate, Unmatched>, to: Type) -> Option<Sequence> {
        match chosen {
            Ok(candidate) => Some(Sequence {
                form: Form::Function(candidate.function?),
                steps: candidate.result.unwrap_or(Steps::identity(to)),
                list: None,
            }),
            Err(Unmatched::Ambiguous(_)) => Some(Sequence::of_form(Form::Ambiguous, to)),
            Err(Unmatched::NotViable) => None,
        }
    }

    pub(crate) fn is_same_or_derived(&mut self, derived: Type, base: Type) -> bool {
        derived.unqualified() == base.unqualified() || self.derives_from(derived, base)
    }

    pub(crate) fn reference_plan(&mut self, ty: Type, arg: &Expr, user: User) -> Option<Bound> {
        let to = self.referent(ty)?;
        let is_lvalue_ref = matches!(self[ty], TypeKind::LvalueRef(_));
        let is_related = self.is_reference_related(to, arg.ty);
        let is_compatible = is_related && self.is_reference_compatible(to, arg.ty);
        let takes_lvalue = is_lvalue_ref || self.as_function(to).is_some();
        let is_addressable = !arg.is_glvalue() || self.bit_field_width(arg).is_none();
        if is_compatible && is_addressable && arg.is_lvalue() && takes_lvalue {
            return Some(Bound::Directly);
        }
        let may_convert = user != User::None && !is_related && self.as_class(arg.ty).is_some();
        let through = |checker: &mut Self, wanted| {
            let candidates = checker.conversion_candidates(arg, ty, wanted, user);
            checker.choose(candidates).ok().map(|candidate| Bound::Through(Box::new(candidate)))
        };
        if may_convert
            && takes_lvalue
            && let Some(bound) = through(self, Yield::Lvalue)
        {
            return Some(bound);
        }
        if is_lvalue_ref && to.cv() != Cv::CONST {
            return None;
        }
        if is_compatible && is_addressable && !arg.is_lvalue() {
            return Some(Bound::Directly);
        }
        if may_convert && let Some(bound) = through(self, Yield::Rvalue) {
            return Some(bound);
        }
        let loses_qualifiers = is_related && !to.cv().contains(arg.ty.cv());
        let would_move = is_related && !is_lvalue_ref && arg.is_lvalue();
        (!loses_qualifiers && !would_move).then_some(Bound::ToTemporary)
    }

    /// The constructor or conversion function that turns `arg` into a `to`, one of which is a class.
    pub(crate) fn user_conversion(&mut self, arg: &Expr, to: Type, user: User) -> Result<Candidate, Unmatched> {
        let mut candidates = self.conversion_candidates(arg, to, Yield::Value, user);
        if let Some(class) = self.as_class(to)
            && self.try_complete(to, Some(arg.loc))
        {
            let call = Call {
                allows_explicit: false,
                first_argument: User::None,
                constructed: Some(class),
                ..Call::new(std::slice::from_ref(arg), arg.loc)
            };
            let constructors = self.constructors(class);
            candidates.extend(self.candidates(&constructors, &call));
        }
        self.choose(candidates)
    }

    pub(crate) fn conversion_candidates(
        &mut self,
        arg: &Expr,
        target: Type,
        wanted: Yield,
        user: User,
    ) -> Vec<Candidate> {
        let to = self.non_reference(target);
        let call = Call {
            object: Some(arg),
            target: Some(target),
            allows_explicit: user == User::Explicit,
            ..Call::new(&[], arg.loc)
        };
        let mut candidates = Vec::new();
        self.declare_generic_conversion(arg.ty, to, arg.loc);
        for binding in self.conversion_functions(arg.ty, arg.loc) {
            let gives_lvalue = self
                .function_or_pattern(binding.entity)
                .is_some_and(|function| matches!(self[self.signature(function).result], TypeKind::LvalueRef(_)));
            if wanted != Yield::Value && gives_lvalue != (wanted == Yield::Lvalue) {
                continue;
            }
            let Ok(mut candidate) = self.candidate(binding, &call) else { continue };
            let Some(function) = candidate.function else { continue };
            self.settle_result(function);
            let result = self.typed(ExprKind::CaughtException, self.signature(function).result, arg.loc);
            let steps = match wanted {
                Yield::Value => self.implicit_conversion(&result, to, User::None).map(|sequence| sequence.steps),
                _ if self[function].is(FunctionFlags::EXPLICIT) && !result.is_glvalue() => None,
                _ if self.is_reference_compatible(to, result.ty) => {
                    let reference = Some(self.reference_binding(target, !result.is_lvalue()));
                    Some(Steps { reference, ..self.binding_steps(result.ty, to) })
                }
                _ => None,
            };
            let must_be_exact = self[function].is(FunctionFlags::EXPLICIT) || self[function].instance.is_some();
            candidate.result = steps.filter(|steps| !must_be_exact || steps.second == Second::None);
            if candidate.result.is_some() {
                candidates.push(candidate);
            }
        }
        candidates
    }

    /// A class's conversion functions, with those of its bases that none of them hides.
    pub(crate) fn conversion_functions(&mut self, ty: Type, loc: Loc) -> Found {
        let Some(class) = self.as_class(ty) else { return Found::new() };
        if !self.try_complete(ty, Some(loc)) && !matches!(self[class].state.progress, Lazy::InProgress) {
            return Found::new();
        }
        let mut found = self.own_members(class, DeclName::Conversion, crate::lookup::Wanted::Anything, u32::MAX);
        let own = found.len();
        for index in 0..self[class].bases.len() {
            let result = |checker: &Self, binding: &Binding| {
                checker.function_or_pattern(binding.entity).map(|function| checker[function].declared_result)
            };
            for binding in self.conversion_functions(self.class_type(self[class].bases[index].class), loc) {
                let is_hidden = found[..own].iter().any(|own| result(self, own) == result(self, &binding));
                if !is_hidden && found.iter().all(|known| known.entity != binding.entity) {
                    found.push(binding);
                }
            }
        }
        found
    }

    /// The results of the conversion functions that are neither explicit nor templates and that `arg` can call.
    pub(crate) fn convertible_types(&mut self, arg: &Expr) -> SmallVec<[Type; 4]> {
        let call = Call { object: Some(arg), allows_explicit: false, ..Call::new(&[], arg.loc) };
        let mut types = SmallVec::new();
        for binding in self.conversion_functions(arg.ty, arg.loc) {
            if let Entity::Function(function) = binding.entity
                && self.candidate(binding, &call).is_ok()
            {
                self.settle_result(function);
                types.push(self.signature(function).result);
            }
        }
        types
    }

    fn list_conversion(&mut self, list: &Expr, elements: &[Expr], to: Type, user: User) -> Option<Sequence> {
        let only = match elements {
            [only] if only.as_list().is_none() && list.designators().is_empty() => Some(only),
            _ => None,
        };
        if let Some(referent) = self.referent(to) {
            if let Some(only) = only.filter(|only| self.is_reference_related(referent, only.ty)) {
                return self.implicit_conversion(only, to, user);
            }
            if matches!(self[to], TypeKind::LvalueRef(_)) && referent.cv() != Cv::CONST {
                return None;
            }
            let mut sequence = self.list_conversion(list, elements, referent, user)?;
            sequence.steps.reference = Some(self.reference_binding(to, true));
            return Some(sequence);
        }
        if let Some(element) = self.initializer_list_element(to) {
            let worst = self.worst_conversion(elements.iter(), element)?;
            return Some(Sequence { list: Some(ListTarget::InitializerList), ..worst });
        }
        if let (TypeKind::Array(_, length), Some(element)) = (self[to], self.element_type(to)) {
            if only.is_some_and(|only| self.is_string_for(to, only)) {
                return Some(Sequence::of_form(Form::Standard, to));
            }
            let length = length.unwrap_or(elements.len() as u64);
            let filler = (length > elements.len() as u64).then(|| Expr::list(Vec::new(), list.loc));
            let worst = self.worst_conversion(elements.iter().chain(&filler), element)?;
            return (elements.len() as u64 <= length)
                .then_some(Sequence { list: Some(ListTarget::Array(length)), ..worst });
        }
        let Some(class) = self.as_class(to) else {
            return match elements {
                [] => Some(Sequence::of_form(Form::Standard, to)),
                _ => self.implicit_conversion(only?, to, user),
            };
        };
        if user == User::None || !self.try_complete(to, Some(list.loc)) {
            return None;
        }
        let only = only.filter(|only| self.is_same_or_derived(only.ty, to));
        if self.is_aggregate(class) {
            return match only {
                Some(only) => self.implicit_conversion(only, to, user),
                None => self.can_initialize_aggregate(to, list).then(|| Sequence::of_form(Form::Aggregate(class), to)),
            };
        }
        match (self.list_constructor(class, list), only) {
            ((Ok(_), false), Some(only)) => self.implicit_conversion(only, to, user),
            ((chosen, _), _) => self.user_sequence(chosen, to),
        }
    }

    fn worst_conversion<'a>(&mut self, elements: impl Iterator<Item = &'a Expr>, to: Type) -> Option<Sequence> {
        let mut worst = None;
        for element in elements {
            let sequence = self.implicit_conversion(element, to, User::Implicit)?;
            if worst.is_none_or(|worst| self.compare_sequences(&sequence, &worst).is_gt()) {
                worst = Some(sequence);
            }
        }
        Some(worst.unwrap_or(Sequence::of_form(Form::Standard, to)))
    }

    /// The constructor for a braced list, and whether it takes the list whole rather than its elements.
    pub(crate) fn list_constructor(&mut self, class: ClassId, list: &Expr) -> (Result<Candidate, Unmatched>, bool) {
        let Some(elements) = list.as_list().filter(|_| list.designators().is_empty()) else {
            return (Err(Unmatched::NotViable), false);
        };
        let constructors = self.constructors(class);
        let functions = || constructors.iter().filter_map(|binding| self.function_or_pattern(binding.entity));
        if !elements.is_empty() || functions().all(|function| self[function].state.required_params > 0) {
            let mut taking_lists = constructors.clone();
            taking_lists.retain(|binding| {
                self.function_or_pattern(binding.entity).is_some_and(|function| self.is_list_constructor(function))
            });
            let call = Call { constructed: Some(class), ..Call::new(std::slice::from_ref(list), list.loc) };
            match self.resolve(&taking_lists, &call) {
                Err(Unmatched::NotViable) => {}
                chosen => return (chosen, true),
            }
        }
        let call = Call { constructed: Some(class), is_in_list: true, ..Call::new(elements, list.loc) };
        (self.resolve(&constructors, &call), false)
    }

    pub(crate) fn constructors(&mut self, class: ClassId) -> Found {
        self.own_members(class, DeclName::Constructor, crate::lookup::Wanted::Anything, u32::MAX)
    }
}
