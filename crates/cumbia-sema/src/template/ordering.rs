//! Partial ordering: which of two templates is the more specialized.

use super::deduce::Deduction;
use crate::prelude::*;

/// Where the numbers begin for parameters that must differ from those of any template.
const UNBOUND: usize = 1 << 14;

impl Checker {
    /// `count` is how many arguments the call has, with the object if either is a non-static member.
    pub(crate) fn is_more_specialized(&mut self, left: TemplateId, right: TemplateId, count: usize) -> bool {
        let (Some(left_pattern), Some(right_pattern)) =
            (self.function_or_pattern(Entity::Template(left)), self.function_or_pattern(Entity::Template(right)))
        else {
            return false;
        };
        let left_types = self.ordering_types(left_pattern, right_pattern, count);
        let right_types = self.ordering_types(right_pattern, left_pattern, count);
        match (self.deduces_from(right, &right_types, &left_types), self.deduces_from(left, &left_types, &right_types))
        {
            (true, true) => {}
            (is_more, _) => return is_more,
        }
        // Where references tie, an lvalue reference and then a more qualified one is the more specialized.
        let (mut is_better, mut is_worse) = (false, false);
        for (&left, &right) in left_types.iter().zip(&right_types) {
            let [left, right] =
                [left, right].map(|ty| if let TypeKind::Expansion(pattern) = self[ty] { pattern } else { ty });
            let (Some(left_to), Some(right_to)) = (self.referent(left), self.referent(right)) else { continue };
            let [left_is_lvalue, right_is_lvalue] = [left, right].map(|ty| matches!(self[ty], TypeKind::LvalueRef(_)));
            if left_is_lvalue != right_is_lvalue {
                is_better |= left_is_lvalue;
                is_worse |= right_is_lvalue;
            } else if left_to.cv() != right_to.cv() {
                is_better |= left_to.cv().contains(right_to.cv());
                is_worse |= right_to.cv().contains(left_to.cv());
            }
        }
        if is_better || is_worse {
            return is_better && !is_worse;
        }
        let has_pack = |function| {
            self.signature(function).params.last().is_some_and(|&ty| matches!(self[ty], TypeKind::Expansion(_)))
        };
        match (has_pack(left_pattern), has_pack(right_pattern)) {
            (false, true) => true,
            (true, false) => false,
            _ => self.is_more_constrained(left_pattern, right_pattern),
        }
    }

    fn ordering_types(&mut self, function: FunctionId, other: FunctionId, mut count: usize) -> Vec<Type> {
        let signature = self.signature(function).clone();
        if self[function].name == DeclName::Conversion {
            return vec![signature.result];
        }
        let takes_object = |function: FunctionId| {
            self[function].is(FunctionFlags::HAS_THIS) && self[function].name != DeclName::Constructor
        };
        let mut types = Vec::new();
        match (self[function].class(), takes_object(function), takes_object(other)) {
            // A member operator against one that is not a member.
            (Some(class), true, false) if self[other].class().is_none() => {
                let object = self.class_type(class).with_cv(signature.cv);
                let is_rvalue = signature.ref_qualifier == RefQualifier::Rvalue
                    || (signature.ref_qualifier == RefQualifier::None
                        && self
                            .signature(other)
                            .params
                            .first()
                            .is_some_and(|&ty| matches!(self[ty], TypeKind::RvalueRef(_))));
                types.push(if is_rvalue { self.rvalue_ref_to(object) } else { self.lvalue_ref_to(object) });
            }
            (Some(_), own, others) if own || others => count = count.saturating_sub(1),
            _ => {}
        }
        types.extend(signature.params.iter());
        types.truncate(count);
        types
    }

    fn deduces_from(&mut self, template: TemplateId, patterns: &[Type], types: &[Type]) -> bool {
        let mut bare = |types: &[Type]| -> Vec<Type> {
            let strip = |&ty: &Type| match self[ty] {
                TypeKind::Expansion(pattern) => {
                    self.intern_type(TypeKind::Expansion(self.non_reference(pattern).unqualified()))
                }
                _ => self.non_reference(ty).unqualified(),
            };
            types.iter().map(strip).collect()
        };
        let (mut patterns, types) = (bare(patterns), bare(types));
        // Two types that mention no template parameter take no part.
        for (pattern, &ty) in patterns.iter_mut().zip(&types) {
            if !self.is_dependent(*pattern) && !self.is_dependent(ty) {
                *pattern = ty;
            }
        }
        let mut deduction = Deduction::new(self[template].state.header.params.len());
        deduction.is_ordering = true;
        if self.deduce_params(&patterns, &types, &mut deduction) {
            return true;
        }
        // A context that deduces nothing must not come out different once the rest is substituted into it.
        let mut deduction = Deduction::new(deduction.slots.len());
        if !self.deduce_params(&patterns, &types, &mut deduction) {
            return false;
        }
        let unbound = self.own_args(&self[template].state.header.clone(), UNBOUND);
        let args: Vec<_> = deduction.slots.iter().zip(unbound).map(|(slot, unbound)| slot.unwrap_or(unbound)).collect();
        let args = self.intern_args(&args);
        let Some(function) = self.quietly(|checker| checker.specialize_function(template, args, checker[template].loc))
        else {
            return false;
        };
        let substituted = self.signature(function).params.clone();
        let skipped = usize::from(self[function].is(FunctionFlags::HAS_THIS) && substituted.len() + 1 == types.len());
        let triples = substituted.iter().zip(&types[skipped..]).zip(&patterns[skipped..]);
        substituted.len() + skipped >= types.len()
            && triples.into_iter().all(|((&own, &ty), &pattern)| {
                let own = self.non_reference(own).unqualified();
                !self.is_dependent(pattern) || own == ty || self.deduces_nothing(own)
            })
    }

    /// The one of several specializations, or plain functions, that is preferred to all the others.
    pub(crate) fn most_specialized(&mut self, functions: &[FunctionId]) -> Option<FunctionId> {
        functions.iter().copied().find(|&best| {
            functions.iter().all(|&other| match (self[best].instance, self[other].instance) {
                _ if best == other => true,
                (Some(best), Some(other)) => self.is_more_specialized(best.template, other.template, usize::MAX),
                (None, Some(_)) => true,
                (_, None) => false,
            })
        })
    }
}
