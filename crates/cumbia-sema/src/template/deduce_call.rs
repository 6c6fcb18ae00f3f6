//! Picks a function template's specialization from a call or a wanted type, and deduces `auto`.

use super::Written;
use super::deduce::{Deduction, Leeway};
use crate::init::InitKind;
use crate::prelude::*;

impl Checker {
    pub(crate) fn deduce_from_call(
        &mut self,
        template: TemplateId,
        explicit: Option<&[Written]>,
        args: &[Expr],
        loc: Loc,
    ) -> Option<FunctionId> {
        let pattern = self.function_or_pattern(Entity::Template(template))?;
        let signature = self.signature(pattern);
        let is_open = signature.is_variadic
            || signature.params.iter().any(|&param| matches!(self[param], TypeKind::Expansion(_)));
        if args.len() < self[pattern].state.required_params || (args.len() > signature.params.len() && !is_open) {
            return None;
        }
        self.deduce_function(template, explicit, loc, |checker, signature, deduction| {
            checker.deduce_from_operands(&checker[signature].params.clone(), args, deduction)
        })
    }

    pub(super) fn deduce_from_operands(&mut self, params: &[Type], args: &[Expr], deduction: &mut Deduction) -> bool {
        let mut rest = args;
        for (index, &param) in params.iter().enumerate() {
            match (self[param], rest) {
                (TypeKind::Expansion(element), _) if index + 1 == params.len() => {
                    return self.deduce_expansion(
                        Arg::Type(element),
                        rest.len(),
                        deduction,
                        |checker, index, deduction| {
                            checker.deduce_from_operand(element, &rest[index], deduction).then_some(false)
                        },
                    );
                }
                (TypeKind::Expansion(_), _) => {}
                (_, []) => break,
                (_, [first, others @ ..]) => {
                    if !self.deduce_from_operand(param, first, deduction) {
                        return false;
                    }
                    rest = others;
                }
            }
        }
        true
    }

    /// The specialization with this signature, as when its address is taken or it is explicitly specialized.
    pub(crate) fn deduce_from_signature(
        &mut self,
        template: TemplateId,
        explicit: Option<&[Written]>,
        wanted: Option<&Signature>,
        loc: Loc,
    ) -> Option<FunctionId> {
        self.deduce_function(template, explicit, loc, |checker, pattern, deduction| {
            let Some(wanted) = wanted else { return true };
            let Signature { result, params, .. } = checker[pattern].clone();
            let params = params.iter().enumerate().map(|(index, &param)| {
                // A forwarding reference matches an lvalue reference too.
                match (checker[param], wanted.params.get(index).map(|&ty| checker[ty])) {
                    (TypeKind::RvalueRef(inner), Some(TypeKind::LvalueRef(_))) if checker.is_forwarding(param) => inner,
                    _ => param,
                }
            });
            let params: Vec<_> = params.collect();
            checker.deduce_params(&params, &wanted.params, deduction)
                && (checker.placeholder_in(result).is_some()
                    || checker.deduce_type(result, wanted.result, Leeway::Exact, deduction))
        })
    }

    /// The specialization of a conversion function template that converts to `target`.
    pub(crate) fn deduce_from_conversion(
        &mut self,
        template: TemplateId,
        target: Type,
        loc: Loc,
    ) -> Option<FunctionId> {
        self.deduce_function(template, None, loc, |checker, signature, deduction| {
            let declared = checker[signature].result;
            let (mut pattern, mut wanted) = (checker.non_reference(declared), checker.non_reference(target));
            if !checker.is_reference(target) {
                (pattern, wanted) = (checker.decayed(pattern), wanted.unqualified());
            } else if !checker.is_reference(declared) {
                wanted = wanted.unqualified();
            }
            checker.deduce_type(pattern, wanted, Leeway::Qualifiers, deduction)
        })
    }

    /// Substitutes the explicit arguments, lets `deduce` match the resulting signature, and specializes.
    fn deduce_function(
        &mut self,
        template: TemplateId,
        explicit: Option<&[Written]>,
        loc: Loc,
        deduce: impl FnOnce(&mut Self, SignatureId, &mut Deduction) -> bool,
    ) -> Option<FunctionId> {
        self.quietly(|checker| {
            let (header, env) = (checker[template].state.header.clone(), checker[template].state.env);
            let given = checker.explicit_args(&header, env, explicit.unwrap_or_default(), loc)?;
            let mut function = checker.function_or_pattern(Entity::Template(template)).ok_or(Failed)?;
            if !given.is_empty() {
                let mut args = checker.own_args(&header, 0);
                for (arg, &given) in args.iter_mut().zip(&given) {
                    *arg = checker.extended_by(given, Some(*arg));
                }
                let args = checker.intern_args(&args);
                function = checker.specialize_function(template, args, loc)?;
                if !checker.args_are_dependent(args) {
                    return Ok(function);
                }
            }
            let mut deduction = Deduction::new(header.params.len());
            if !deduce(checker, checker[function].signature, &mut deduction) {
                return Err(Failed);
            }
            for (slot, &given) in deduction.slots.iter_mut().zip(&given) {
                *slot = Some(checker.extended_by(given, *slot));
            }
            let args = checker.finish_deduction(&header, env, Some(template), &deduction.slots, loc)?;
            checker.specialize_function(template, args, loc)
        })
    }

    /// An explicit pack can be extended by deduction. Any other explicit argument stands.
    fn extended_by(&mut self, given: Arg, more: Option<Arg>) -> Arg {
        let (Arg::Pack(first), Some(Arg::Pack(rest))) = (given, more) else { return given };
        Arg::Pack(self.intern_args(&[&self[first][..], &self[rest][..]].concat()))
    }

    fn explicit_args(
        &mut self,
        header: &P<ast::TemplateHeader>,
        env: Env,
        mut written: &[Written],
        loc: Loc,
    ) -> Checked<Vec<Arg>> {
        let mut args = Vec::new();
        while let [first, rest @ ..] = written {
            let arg = if header.params.get(args.len()).ok_or(Failed)?.is_pack {
                let elements = std::mem::take(&mut written)
                    .iter()
                    .map(|element| self.convert_arg(header, env, &args, element, loc));
                let elements = elements.collect::<Checked<Vec<_>>>()?;
                Arg::Pack(self.intern_args(&elements))
            } else {
                written = rest;
                self.convert_arg(header, env, &args, first, loc)?
            };
            args.push(arg);
        }
        Ok(args)
    }

    fn is_forwarding(&self, param: Type) -> bool {
        matches!(self[param], TypeKind::RvalueRef(inner) if inner.cv().is_empty() && matches!(self[inner], TypeKind::Param(_)))
    }

    fn deduce_from_operand(&mut self, param: Type, arg: &Expr, deduction: &mut Deduction) -> bool {
        if !self.is_dependent(param) {
            return true;
        }
        if let Some(elements) = arg.as_list() {
            let list = self.non_reference(param);
            let element = match self[list] {
                _ if elements.is_empty() => return true,
                TypeKind::DependentArray(element, length) => {
                    let count = self.constant_arg(Type::SIZE, Value::Int(elements.len() as i128));
                    if !self.deduce_arg(Arg::Term(length), count, deduction) {
                        return false;
                    }
                    element
                }
                TypeKind::Array(element, _) => element,
                _ => match self.initializer_list_element(list) {
                    Some(element) => element,
                    None => return true,
                },
            };
            return elements.iter().all(|item| self.deduce_from_operand(element, item, deduction));
        }
        let Some(set) = arg.as_overloads() else {
            return arg.as_unresolved().is_none() && self.deduce_from_typed(param, arg.ty, arg.category, deduction);
        };
        // Of several functions, exactly one must match; otherwise nothing is deduced here.
        let mut matches = Vec::new();
        for binding in &set.functions {
            let function = match binding.entity {
                Entity::Function(function) if set.explicit_args.is_none() => function,
                Entity::Template(_) if set.explicit_args.is_none() => return true,
                Entity::Template(template) => {
                    match self.deduce_from_signature(template, set.explicit_args.as_deref(), None, arg.loc) {
                        Some(function) => function,
                        None => continue,
                    }
                }
                _ => continue,
            };
            let Ok(value) = self.overload_value(set, function, arg.loc) else { continue };
            let mut trial = Deduction { slots: deduction.slots.clone(), is_ordering: false };
            if self.deduce_from_typed(param, value.ty, value.category, &mut trial) {
                matches.push(trial.slots);
            }
        }
        if matches.len() == 1 {
            deduction.slots = matches.remove(0);
        }
        true
    }

    fn deduce_from_typed(&mut self, param: Type, ty: Type, category: Category, deduction: &mut Deduction) -> bool {
        let (pattern, ty) = match self.referent(param) {
            Some(referent) if category == Category::Lvalue && self.is_forwarding(param) => {
                (referent, self.lvalue_ref_to(ty))
            }
            Some(referent) => (referent, ty),
            None => (param.unqualified(), self.decayed(ty)),
        };
        self.deduce_type(pattern, ty, Leeway::Call, deduction)
    }

    /// `declared` with its `auto` or class template name deduced from an initializer.
    pub(crate) fn deduce_placeholder(
        &mut self,
        declared: Type,
        args: &[Expr],
        kind: InitKind,
        loc: Loc,
    ) -> Checked<Type> {
        let Some(placeholder) = self.placeholder_in(declared) else { return Ok(declared) };
        if let TypeKind::Deduced(template) = self[placeholder] {
            let deduced = self.deduce_class_arguments(template, args, kind, loc)?;
            return Ok(self.fill_placeholder(declared, deduced));
        }
        let mut replacement = self.intern_type(TypeKind::Param(ParamRef { index: 0, is_pack: false }));
        let mut wrapper = None;
        let arg = match (args, args.first().and_then(Expr::as_list)) {
            ([arg], None) | ([_], Some([arg])) if kind.is_direct() || args[0].as_list().is_none() => arg,
            ([list], Some(_)) if kind == InitKind::Copy => {
                let template = self.initializer_list_template(loc)?;
                let args = self.intern_args(&[Arg::Type(replacement)]);
                replacement = self.specialization_type(template, args, loc)?;
                wrapper = Some(template);
                list
            }
            _ => bail!(self, loc, "placeholder", "`auto` needs exactly one initializer"),
        };
        if placeholder == Type::DECLTYPE_AUTO {
            let arg = self.resolved(arg.clone())?;
            return Ok(self.type_with_category(&arg));
        }
        let pattern = self.fill_placeholder(declared, replacement);
        let mut deduction = Deduction::new(1);
        let is_deduced = self.deduce_from_operand(pattern, arg, &mut deduction);
        let (true, Some(Arg::Type(mut deduced))) = (is_deduced, deduction.slots[0]) else {
            bail!(
                self,
                arg.loc,
                "placeholder",
                "`{}` cannot be deduced from `{}`",
                self.type_name(declared),
                self.operand_type(arg)
            );
        };
        if let Some(template) = wrapper {
            let args = self.intern_args(&[Arg::Type(deduced)]);
            deduced = self.specialization_type(template, args, loc)?;
        }
        Ok(self.fill_placeholder(declared, deduced))
    }
}
