//! Deduces template arguments by matching a dependent form against a concrete one.

use super::Written;
use crate::prelude::*;

pub(crate) struct Deduction {
    /// While one element of an expansion is matched, a pack's slot holds that element.
    pub(super) slots: SmallVec<[Option<Arg>; 8]>,
    /// In partial ordering, a context that deduces nothing matches only another such.
    pub(super) is_ordering: bool,
}

/// How far the argument's type may differ from the pattern's, as it may in a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leeway {
    Exact,
    /// The pattern may be more qualified.
    Qualifiers,
    /// It may also be a base of the argument.
    Base,
    /// As `Base`, and so may what it points to.
    Call,
}

impl Deduction {
    pub(super) fn new(params: usize) -> Deduction {
        Deduction { slots: smallvec![None; params], is_ordering: false }
    }
}

impl Checker {
    fn record(&mut self, index: u16, arg: Arg, deduction: &mut Deduction) -> bool {
        let Some(slot) = deduction.slots.get_mut(usize::from(index)) else { return false };
        let earlier = *slot.get_or_insert(arg);
        self.same_deduction(earlier, arg)
    }

    /// A length deduced from an array is a `size_t`, whatever the parameter is.
    fn same_deduction(&self, left: Arg, right: Arg) -> bool {
        match (left, right) {
            (Arg::Value(left), Arg::Value(right)) => self[left].value == self[right].value,
            (Arg::Pack(left), Arg::Pack(right)) => {
                self[left].len() == self[right].len()
                    && self[left].iter().zip(self[right].iter()).all(|(&left, &right)| self.same_deduction(left, right))
            }
            _ => left == right,
        }
    }

    pub(super) fn deduce_type(&mut self, pattern: Type, ty: Type, leeway: Leeway, deduction: &mut Deduction) -> bool {
        if !self.is_dependent(pattern) {
            return pattern == ty || (leeway != Leeway::Exact && pattern.unqualified() == ty.unqualified());
        }
        let inner = leeway.min_qualifiers();
        match (self[pattern], self[ty]) {
            (TypeKind::Param(param), _) => {
                let deduced = ty.unqualified().with_cv(ty.cv() - pattern.cv());
                (leeway != Leeway::Exact || ty.cv().contains(pattern.cv()))
                    && self.record(param.index, Arg::Type(deduced), deduction)
            }
            _ if self.deduces_nothing(pattern) => !deduction.is_ordering || self.deduces_nothing(ty),
            (
                TypeKind::Array(..) | TypeKind::DependentArray(..),
                TypeKind::Array(..) | TypeKind::DependentArray(..),
            ) => {
                let lengths_match = match (self[pattern], self[ty]) {
                    (TypeKind::Array(_, wanted), TypeKind::Array(_, length)) => wanted == length,
                    (TypeKind::DependentArray(_, wanted), TypeKind::Array(_, Some(length))) => {
                        let length = self.constant_arg(Type::SIZE, Value::Int(length.into()));
                        self.deduce_arg(Arg::Term(wanted), length, deduction)
                    }
                    (TypeKind::DependentArray(_, wanted), TypeKind::DependentArray(_, length)) => {
                        self.deduce_arg(Arg::Term(wanted), Arg::Term(length), deduction)
                    }
                    _ => false,
                };
                let elements = self.element_type(pattern).zip(self.element_type(ty));
                lengths_match
                    && elements.is_some_and(|(wanted, element)| self.deduce_type(wanted, element, inner, deduction))
            }
            _ if leeway == Leeway::Exact && pattern.cv() != ty.cv() => false,
            (TypeKind::Pointer(wanted), TypeKind::Pointer(to)) => {
                self.deduce_type(wanted, to, if leeway == Leeway::Call { Leeway::Base } else { inner }, deduction)
            }
            (TypeKind::LvalueRef(wanted), TypeKind::LvalueRef(to))
            | (TypeKind::RvalueRef(wanted), TypeKind::RvalueRef(to)) => {
                self.deduce_type(wanted, to, Leeway::Exact, deduction)
            }
            (
                TypeKind::MemberPointer { class: wanted_class, member: wanted },
                TypeKind::MemberPointer { class, member },
            ) => {
                self.deduce_type(wanted, member, inner, deduction)
                    && self.deduce_type(wanted_class, class, Leeway::Exact, deduction)
            }
            (TypeKind::Function(wanted), TypeKind::Function(signature)) => {
                self.deduce_signature(wanted, signature, leeway, deduction)
            }
            (
                TypeKind::Specialization { template: wanted, args: patterns },
                TypeKind::Specialization { template, args },
            ) => self.deduce_specialization(wanted, patterns, template, args, deduction),
            (TypeKind::Specialization { template, args }, TypeKind::Class(class)) => {
                self.deduce_class(template, args, class, matches!(leeway, Leeway::Base | Leeway::Call), deduction)
            }
            _ => false,
        }
    }

    pub(super) fn deduces_nothing(&self, ty: Type) -> bool {
        match self[ty] {
            TypeKind::Member { .. } | TypeKind::Decltype(_) => true,
            TypeKind::Specialization { template: Arg::Template(template), .. } => {
                self[template].kind == TemplateOf::Alias
            }
            _ => false,
        }
    }

    pub(super) fn deduce_signature(
        &mut self,
        wanted: SignatureId,
        actual: SignatureId,
        leeway: Leeway,
        deduction: &mut Deduction,
    ) -> bool {
        let (wanted, actual) = (self[wanted].clone(), self[actual].clone());
        let noexcept_matches = match (wanted.noexcept, actual.noexcept) {
            (Noexcept::When(pattern), Noexcept::When(term)) => {
                self.deduce_arg(Arg::Term(pattern), Arg::Term(term), deduction)
            }
            (Noexcept::When(pattern), known) => {
                let value = self.constant_arg(Type::BOOL, Value::Int((known == Noexcept::Yes).into()));
                self.deduce_arg(Arg::Term(pattern), value, deduction)
            }
            (wanted, actual) => wanted == actual || (leeway != Leeway::Exact && wanted == Noexcept::No),
        };
        noexcept_matches
            && (wanted.is_variadic, wanted.cv, wanted.ref_qualifier)
                == (actual.is_variadic, actual.cv, actual.ref_qualifier)
            && self.deduce_type(wanted.result, actual.result, Leeway::Exact, deduction)
            && self.deduce_params(&wanted.params, &actual.params, deduction)
    }

    pub(super) fn deduce_params(&mut self, patterns: &[Type], types: &[Type], deduction: &mut Deduction) -> bool {
        let patterns: Vec<_> = patterns.iter().map(|&ty| self.param_as_arg(ty)).collect();
        let types: Vec<_> = types.iter().map(|&ty| self.param_as_arg(ty)).collect();
        self.deduce_list(&patterns, &types, deduction)
    }

    fn deduce_class(
        &mut self,
        template: Arg,
        patterns: Args,
        class: ClassId,
        tries_bases: bool,
        deduction: &mut Deduction,
    ) -> bool {
        let before = deduction.slots.clone();
        if let Some(instance) = self[class].instance
            && self.deduce_specialization(
                template,
                patterns,
                Arg::Template(instance.template),
                instance.args,
                deduction,
            )
        {
            return true;
        }
        if !tries_bases || self.complete_class(class, self[class].loc).is_err() {
            return false;
        }
        let mut deduced = None;
        for index in 0..self[class].bases.len() {
            deduction.slots.clone_from(&before);
            if self.deduce_class(template, patterns, self[class].bases[index].class, true, deduction)
                && *deduced.get_or_insert_with(|| deduction.slots.clone()) != deduction.slots
            {
                return false;
            }
        }
        deduced.map(|slots| deduction.slots = slots).is_some()
    }

    fn deduce_specialization(
        &mut self,
        wanted: Arg,
        patterns: Args,
        template: Arg,
        args: Args,
        deduction: &mut Deduction,
    ) -> bool {
        if !self.deduce_arg(wanted, template, deduction) {
            return false;
        }
        let (patterns, mut args) = (self.flattened(patterns), self.flattened(args));
        // `C<T>` matches a template that has more parameters, with defaults. Substitution then checks them.
        if matches!(wanted, Arg::DependentTemplate(_))
            && !matches!(patterns.last(), Some(Arg::Expansion(_)))
            && !deduction.is_ordering
        {
            args.truncate(patterns.len());
        }
        self.deduce_list(&patterns, &args, deduction)
    }

    pub(super) fn deduce_arg(&mut self, pattern: Arg, arg: Arg, deduction: &mut Deduction) -> bool {
        match (pattern, arg) {
            (Arg::Type(pattern), Arg::Type(ty)) => self.deduce_type(pattern, ty, Leeway::Exact, deduction),
            (Arg::Term(term), Arg::Value(_) | Arg::Term(_))
            | (Arg::DependentTemplate(term), Arg::Template(_) | Arg::DependentTemplate(_)) => match self[term].op {
                TermOp::Param(param) => self.record(param.index, arg, deduction),
                _ => true,
            },
            _ => self.same_deduction(pattern, arg),
        }
    }

    pub(super) fn deduce_list(&mut self, patterns: &[Arg], args: &[Arg], deduction: &mut Deduction) -> bool {
        for (index, &pattern) in patterns.iter().enumerate() {
            if let Some(element) = self.expansion_pattern(pattern) {
                let rest = args.get(index..).unwrap_or_default();
                return index + 1 < patterns.len()
                    || self.deduce_expansion(element, rest.len(), deduction, |checker, index, deduction| {
                        let inner = checker.expansion_pattern(rest[index]);
                        checker.deduce_arg(element, inner.unwrap_or(rest[index]), deduction).then_some(inner.is_some())
                    });
            }
            match args.get(index) {
                None | Some(Arg::Expansion(_)) => return false,
                Some(&arg) if !self.deduce_arg(pattern, arg, deduction) => return false,
                Some(_) => {}
            }
        }
        args.len() == patterns.len() || (deduction.is_ordering && matches!(args[patterns.len()..], [Arg::Expansion(_)]))
    }

    /// Deduces the packs in `pattern` from `count` elements. `each` matches one and tells whether it is an expansion.
    pub(super) fn deduce_expansion(
        &mut self,
        pattern: Arg,
        count: usize,
        deduction: &mut Deduction,
        mut each: impl FnMut(&mut Self, usize, &mut Deduction) -> Option<bool>,
    ) -> bool {
        let mut packs = SmallVec::new();
        self.deducible_packs(pattern, &mut packs);
        packs.retain(|pack| usize::from(*pack) < deduction.slots.len());
        let earlier: SmallVec<[_; 2]> = packs.iter().map(|&pack| deduction.slots[usize::from(pack)].take()).collect();
        let mut lists: SmallVec<[Vec<Arg>; 2]> = smallvec![Vec::new(); packs.len()];
        for index in 0..count {
            let Some(is_expansion) = each(self, index, deduction) else { return false };
            for (&pack, list) in packs.iter().zip(&mut lists) {
                if let Some(element) = deduction.slots[usize::from(pack)].take() {
                    list.push(if is_expansion { self.expansion_of(element) } else { element });
                }
            }
        }
        packs.iter().zip(earlier).zip(lists).all(|((&pack, earlier), list)| {
            deduction.slots[usize::from(pack)] = earlier;
            if list.len() < count {
                return earlier.is_some();
            }
            let elements = Arg::Pack(self.intern_args(&list));
            self.record(pack, elements, deduction)
        })
    }

    fn deducible_packs(&self, pattern: Arg, packs: &mut SmallVec<[u16; 2]>) {
        let mut visit = |inner| self.deducible_packs(inner, packs);
        let param = match pattern {
            Arg::Term(term) | Arg::DependentTemplate(term) if let TermOp::Param(param) = self[term].op => param,
            Arg::Pack(elements) => return self[elements].iter().copied().for_each(visit),
            Arg::Type(ty) => match self[ty] {
                TypeKind::Param(param) => param,
                TypeKind::Pointer(inner)
                | TypeKind::LvalueRef(inner)
                | TypeKind::RvalueRef(inner)
                | TypeKind::Array(inner, _) => {
                    return visit(Arg::Type(inner));
                }
                TypeKind::DependentArray(element, length) => {
                    return [Arg::Type(element), Arg::Term(length)].into_iter().for_each(visit);
                }
                TypeKind::MemberPointer { class, member } => {
                    return [class, member].map(Arg::Type).into_iter().for_each(visit);
                }
                TypeKind::Function(signature) => {
                    let Signature { result, params, .. } = &self[signature];
                    return params.iter().chain([result]).map(|&ty| Arg::Type(ty)).for_each(visit);
                }
                TypeKind::Specialization { template, args } if !self.deduces_nothing(ty) => {
                    return [template, Arg::Pack(args)].into_iter().for_each(visit);
                }
                _ => return,
            },
            _ => return,
        };
        if param.is_pack && !packs.contains(&param.index) {
            packs.push(param.index);
        }
    }

    /// Completes a deduction with empty packs and `template`'s defaults, and converts the values.
    pub(super) fn finish_deduction(
        &mut self,
        header: &P<ast::TemplateHeader>,
        env: Env,
        template: Option<TemplateId>,
        slots: &[Option<Arg>],
        loc: Loc,
    ) -> Checked<Args> {
        let mut args: SmallVec<[Arg; 8]> = SmallVec::new();
        for (index, (param, slot)) in header.params.iter().zip(slots).enumerate() {
            let arg = match *slot {
                Some(Arg::Pack(elements)) if matches!(param.kind, ast::TemplateParamKind::Value(_)) => {
                    let elements = self[elements].clone();
                    let converted = elements
                        .iter()
                        .map(|&element| self.convert_arg(header, env, &args, &Written::Arg(element), loc));
                    let converted = converted.collect::<Checked<Vec<_>>>()?;
                    Arg::Pack(self.intern_args(&converted))
                }
                Some(arg @ (Arg::Pack(_) | Arg::Type(_))) => arg,
                Some(arg) => self.convert_arg(header, env, &args, &Written::Arg(arg), loc)?,
                None if param.is_pack => {
                    // The type of an empty pack of values is still substituted, as in `enable_if_t<B>...`.
                    if let ast::TemplateParamKind::Value(ty) = &param.kind {
                        self.value_param_type(ty, header, env, &args)?;
                    }
                    Arg::Pack(self.intern_args(&[]))
                }
                None => {
                    template.and_then(|template| self.default_template_arg(template, index, &args)).ok_or(Failed)??
                }
            };
            args.push(arg);
        }
        Ok(self.intern_args(&args))
    }
}

impl Leeway {
    fn min_qualifiers(self) -> Leeway {
        if self == Leeway::Exact { Leeway::Exact } else { Leeway::Qualifiers }
    }
}
