//! Which of two conversion sequences for one argument is the better. `Less` means that the left one is.

use std::cmp::Ordering;

use super::{Form, ListTarget, Second, Sequence, Steps};
use crate::prelude::*;

/// Prefers the side for which alone something holds.
fn prefer(left: bool, right: bool) -> Ordering {
    right.cmp(&left)
}

impl Sequence {
    /// Whether no sequence could be better.
    pub(crate) fn is_perfect(&self, arg: &Expr) -> bool {
        let binds_exactly = |reference: super::standard::ReferenceBinding| {
            reference.referent == arg.ty
                && (reference.takes_any_category || reference.is_lvalue_ref != reference.binds_rvalue)
        };
        self.form == Form::Standard
            && self.steps.second == Second::None
            && !self.steps.is_adjusted
            && arg.as_unresolved().is_none()
            && self.steps.reference.is_none_or(binds_exactly)
    }
}

impl Checker {
    pub(crate) fn compare_sequences(&self, left: &Sequence, right: &Sequence) -> Ordering {
        if left.form == Form::Ignored || right.form == Form::Ignored {
            return Ordering::Equal;
        }
        let by_list = match (left.list, right.list) {
            (Some(ListTarget::Array(left)), Some(ListTarget::Array(right))) => left.cmp(&right),
            (left, right) => {
                prefer(left == Some(ListTarget::InitializerList), right == Some(ListTarget::InitializerList))
            }
        };
        let class = |form| match form {
            Form::Standard => 0,
            Form::Ellipsis => 2,
            _ => 1,
        };
        by_list.then(class(left.form).cmp(&class(right.form))).then_with(|| match left.form {
            Form::Ambiguous | Form::Ellipsis => Ordering::Equal,
            _ if left.form == right.form => self.compare_steps(&left.steps, &right.steps),
            _ => Ordering::Equal,
        })
    }

    pub(crate) fn compare_steps(&self, left: &Steps, right: &Steps) -> Ordering {
        let rank = |steps: &Steps| match steps.second {
            Second::None => 0,
            Second::Promotion => 1,
            Second::PointerToBool | Second::Splat | Second::ToComplex => 3,
            _ => 2,
        };
        let promotes_to_underlying = |steps: &Steps| {
            steps.second == Second::Promotion
                && self.as_enum(steps.from).is_some_and(|id| self[id].is_fixed && self[id].underlying == steps.to)
        };
        let is_subsequence =
            left.second == right.second && (left.second == Second::None || self.is_similar(left.to, right.to));
        rank(left)
            .cmp(&rank(right))
            .then_with(|| if is_subsequence { prefer(!left.is_adjusted, !right.is_adjusted) } else { Ordering::Equal })
            .then_with(|| prefer(promotes_to_underlying(left), promotes_to_underlying(right)))
            .then_with(|| self.compare_derivation(left, right))
            .then_with(|| self.compare_reference_kinds(left, right))
            .then_with(|| self.compare_qualifiers(left, right))
    }

    /// The conversion that crosses fewer levels of a class hierarchy is the better.
    fn compare_derivation(&self, left: &Steps, right: &Steps) -> Ordering {
        let class = |ty: Type| self.member_pointer_class(ty).or_else(|| self.as_class(self.pointee(ty).unwrap_or(ty)));
        let more_derived = |left: Type, right: Type| match class(left).zip(class(right)) {
            Some((left, right)) => prefer(self.is_base_of(right, left), self.is_base_of(left, right)),
            None => Ordering::Equal,
        };
        match (left.second, right.second) {
            (Second::ToBase, Second::ToVoidPointer) => Ordering::Less,
            (Second::ToVoidPointer, Second::ToBase) => Ordering::Greater,
            (Second::ToBase, Second::ToBase) | (Second::ToVoidPointer, Second::ToVoidPointer) => {
                more_derived(left.to, right.to).then(more_derived(right.from, left.from))
            }
            (Second::MemberPointer, Second::MemberPointer) => {
                more_derived(right.to, left.to).then(more_derived(left.from, right.from))
            }
            _ => Ordering::Equal,
        }
    }

    fn compare_reference_kinds(&self, left: &Steps, right: &Steps) -> Ordering {
        match left.reference.zip(right.reference) {
            Some((left, right)) if self.as_function(left.referent).is_some() => {
                prefer(left.is_lvalue_ref, right.is_lvalue_ref)
            }
            Some((left, right)) if !left.takes_any_category && !right.takes_any_category => {
                prefer(!left.is_lvalue_ref, !right.is_lvalue_ref)
            }
            _ => Ordering::Equal,
        }
    }

    fn compare_qualifiers(&self, left: &Steps, right: &Steps) -> Ordering {
        if left.to != right.to {
            return prefer(self.adds_qualifiers(left.to, right.to), self.adds_qualifiers(right.to, left.to));
        }
        match left.reference.zip(right.reference).map(|(left, right)| (left.referent.cv(), right.referent.cv())) {
            Some((left, right)) => prefer(right.contains(left), left.contains(right)),
            None => Ordering::Equal,
        }
    }
}
