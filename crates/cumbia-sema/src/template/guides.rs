//! Class template argument deduction.
//!
//! A written guide is a function template. A constructor is matched in two steps: its parameters, read with the class's
//! template parameters unbound, deduce the class; the same constructor of that class then competes as a candidate.

use super::deduce::Deduction;
use crate::conversion::{Form, Second};
use crate::init::InitKind;
use crate::lookup::Wanted;
use crate::overload::{Call, Candidate};
use crate::prelude::*;
use crate::scope::ScopeKind;

/// More template parameters than a class and its constructor have together.
const MAX_GUIDE_PARAMS: usize = 256;

impl Checker {
    pub(crate) fn declare_guide(&mut self, syntax: Syntax) -> Checked<()> {
        let name = syntax.declarator().name.as_ref().ok_or(Failed)?;
        let template = self.specialized_template(name, TemplateOf::Class)?;
        let syntax = Syntax { header: Some(syntax.header.clone().unwrap_or_default()), ..syntax };
        let function = self.function_from(&syntax, self.owner(), Access::Public)?;
        if let Entity::Template(guide) = self.add_function_entity(function) {
            self[template].state.guides.push(guide);
        }
        Ok(())
    }

    pub(crate) fn deduce_class_arguments(
        &mut self,
        template: TemplateId,
        args: &[Expr],
        kind: InitKind,
        loc: Loc,
    ) -> Checked<Type> {
        if self[template].kind != TemplateOf::Class {
            return self.deduce_alias_arguments(template, args, kind, loc);
        }
        self.load_related(self[template].owner, self[template].name);
        let elements = match args {
            [list] => list.as_list(),
            _ => None,
        };
        let operands = elements.unwrap_or(args);
        if let [only] = operands
            && self
                .as_class(only.ty)
                .and_then(|class| self[class].instance)
                .is_some_and(|instance| instance.template == template)
        {
            return Ok(only.ty.unqualified());
        }
        let (constructors, fields) = self.dependent_members(template)?;
        let mut deduced = None;
        if elements.is_some_and(|elements| !elements.is_empty()) {
            let takes_list = |&&constructor: &&FunctionId| self.is_list_constructor(constructor);
            let list_constructors: Vec<_> = constructors.iter().filter(takes_list).copied().collect();
            let mut guides = self[template].state.guides.clone();
            guides.retain(|&guide| {
                self.function_or_pattern(Entity::Template(guide)).is_some_and(|guide| self.is_list_constructor(guide))
            });
            deduced = self.best_guide(template, &list_constructors, &guides, args, kind, loc);
        }
        let guides = self[template].state.guides.clone();
        let kind = if elements.is_some() { InitKind::Direct } else { kind };
        deduced = deduced.or_else(|| self.best_guide(template, &constructors, &guides, operands, kind, loc));
        if deduced.is_none() && constructors.is_empty() && guides.is_empty() && self.standard() >= Standard::Cxx20 {
            deduced = self.quietly(|checker| checker.class_from_elements(template, &fields, operands, loc));
        }
        deduced.ok_or_else(|| {
            let name = self.arg_text(Arg::Template(template));
            error!(
                self,
                loc,
                "class-deduction",
                "the arguments of `{name}` cannot be deduced from ({})",
                self.operand_types(args)
            )
        })
    }

    /// The class's own guides deduce it, and the alias must be able to name the result.
    fn deduce_alias_arguments(&mut self, alias: TemplateId, args: &[Expr], kind: InitKind, loc: Loc) -> Checked<Type> {
        let header = self[alias].state.header.clone();
        let own = self.own_args(&header, 0);
        let own = self.intern_args(&own);
        let pattern = self.specialization_type(alias, own, loc)?;
        if let TypeKind::Specialization { template: Arg::Template(class), .. } = self[pattern]
            && self.standard() >= Standard::Cxx20
        {
            let deduced = self.deduce_class_arguments(class, args, kind, loc)?;
            let mut deduction = Deduction::new(header.params.len());
            if self.deduce_type(pattern, deduced, super::deduce::Leeway::Exact, &mut deduction) {
                return Ok(deduced);
            }
        }
        bail!(
            self,
            loc,
            "class-deduction",
            "the arguments of `{}` cannot be deduced here",
            self.arg_text(Arg::Template(alias))
        )
    }

    /// An aggregate is deduced as if a function took its elements.
    fn class_from_elements(
        &mut self,
        template: TemplateId,
        elements: &[Type],
        args: &[Expr],
        loc: Loc,
    ) -> Checked<Type> {
        let (header, env) = (self[template].state.header.clone(), self[template].state.env);
        let params: Vec<_> = elements
            .iter()
            .map(|&ty| if self.element_type(ty).is_some() { self.lvalue_ref_to(ty.with_cv(Cv::CONST)) } else { ty })
            .collect();
        let mut deduction = Deduction::new(header.params.len());
        if !self.deduce_from_operands(&params, args, &mut deduction) {
            return Err(Failed);
        }
        let args = self.finish_deduction(&header, env, Some(template), &deduction.slots, loc)?;
        self.specialization_type(template, args, loc)
    }

    fn best_guide(
        &mut self,
        template: TemplateId,
        constructors: &[FunctionId],
        guides: &[TemplateId],
        args: &[Expr],
        kind: InitKind,
        loc: Loc,
    ) -> Option<Type> {
        let call = Call { allows_explicit: kind.is_direct(), ..Call::new(args, loc) };
        let mut candidates: Vec<Candidate> = Vec::new();
        for &guide in guides {
            let binding = self.new_binding(Entity::Template(guide), self[guide].owner, Access::Public);
            candidates.extend(self.candidate(binding, &call).ok());
        }
        // A written guide is preferred to a constructor that does no better and is no more specialized.
        let written = self.best_candidate(&candidates).ok().map(|index| candidates.swap_remove(index));
        let is_exact = |guide: &Candidate| {
            guide
                .conversions
                .iter()
                .all(|sequence| sequence.form == Form::Standard && sequence.steps.second == Second::None)
        };
        let (mut implicit, mut special) = (Vec::new(), Vec::new());
        for &constructor in constructors {
            if written.as_ref().is_some_and(|guide| self.is_more_special_than(constructor, guide, args.len())) {
                special.push(self[constructor].loc);
            } else if written.as_ref().is_some_and(is_exact) {
                continue;
            }
            let Some(class) = self.quietly(|checker| checker.class_from_constructor(template, constructor, args, loc))
            else {
                continue;
            };
            // A specialization has constructors of its own, and any of them may stand in.
            let is_primary = self[class].state.pattern.is_some_and(|pattern| pattern.partial.is_none());
            for binding in self.lookup_member(class, DeclName::Constructor, Wanted::Anything) {
                let is_same = self
                    .function_or_pattern(binding.entity)
                    .is_some_and(|function| self[function].loc == self[constructor].loc);
                if (is_same || !is_primary)
                    && implicit
                        .iter()
                        .all(|known: &Candidate| known.binding.is_none_or(|known| known.entity != binding.entity))
                {
                    implicit.extend(self.candidate(binding, &call).ok());
                }
            }
        }
        let best = self.best_candidate(&implicit).ok().map(|index| implicit.swap_remove(index));
        match (written, best) {
            (Some(guide), Some(constructor))
                if self.has_better_conversions(&guide, &constructor)
                    || !(self.has_better_conversions(&constructor, &guide)
                        || special.contains(&self[constructor.function?].loc)) =>
            {
                Some(self.signature(guide.function?).result)
            }
            (Some(guide), None) => Some(self.signature(guide.function?).result),
            (_, Some(constructor)) => Some(self.class_type(self[constructor.function?].class()?)),
            (None, None) if args.is_empty() => self.quietly(|checker| {
                checker.match_args(template, &[], loc).and_then(|args| checker.specialization_type(template, args, loc))
            }),
            (None, None) => None,
        }
    }

    fn is_more_special_than(&mut self, constructor: FunctionId, guide: &Candidate, count: usize) -> bool {
        let pattern = guide.binding.and_then(|binding| self.function_or_pattern(binding.entity));
        let Some(pattern) = pattern else { return false };
        let [own, other] = [constructor, pattern].map(|function| {
            self.signature(function)
                .params
                .iter()
                .take(count)
                .map(|&ty| self.non_reference(ty).unqualified())
                .collect::<Vec<_>>()
        });
        let mut deduces = |patterns: &[Type], types: &[Type]| {
            self.deduce_params(patterns, types, &mut Deduction::new(MAX_GUIDE_PARAMS))
        };
        deduces(&other, &own) && !deduces(&own, &other)
    }

    fn class_from_constructor(
        &mut self,
        template: TemplateId,
        constructor: FunctionId,
        args: &[Expr],
        loc: Loc,
    ) -> Checked<ClassId> {
        let (header, env) = (self[template].state.header.clone(), self[template].state.env);
        let params = self.signature(constructor).params.clone();
        // `T&&` does not forward when `T` is the class's parameter.
        let binds_wrongly = params.iter().zip(args).any(|(&param, arg)| {
            matches!(self[param], TypeKind::RvalueRef(to) if matches!(self[to], TypeKind::Param(own) if usize::from(own.index) < header.params.len()))
                && arg.is_lvalue()
        });
        // The class is not instantiated for a constructor that plainly cannot be called.
        for (&param, arg) in params.iter().zip(args) {
            if !self.is_dependent(param)
                && self.implicit_conversion(arg, param, crate::conversion::User::Implicit).is_none()
            {
                return Err(Failed);
            }
        }
        let own = self[constructor].state.declarations[0].header.as_ref().map_or(0, |header| header.params.len());
        let mut deduction = Deduction::new(header.params.len() + own);
        if binds_wrongly
            || args.len() < self[constructor].state.required_params
            || !self.deduce_from_operands(&params, args, &mut deduction)
        {
            return Err(Failed);
        }
        let is_open = params.last().is_some_and(|&last| matches!(self[last], TypeKind::Expansion(_)));
        let deduces_nothing = !args.is_empty() && deduction.slots[..header.params.len()].iter().all(Option::is_none);
        if (args.len() > params.len() && !is_open)
            || (deduces_nothing && header.params.iter().any(|param| param.is_pack))
        {
            return Err(Failed);
        }
        let args = self.finish_deduction(&header, env, Some(template), &deduction.slots, loc)?;
        let ty = self.specialization_type(template, args, loc)?;
        self.require_complete(ty, loc)?;
        self.as_class(ty).ok_or(Failed)
    }

    /// The primary template's constructors, whose own template parameters are numbered after the class's,
    /// and the types of its bases and fields.
    fn dependent_members(&mut self, template: TemplateId) -> Checked<(Vec<FunctionId>, Vec<Type>)> {
        let TemplateBody::Class(spec, header, env) = self[template].state.body.clone() else {
            return Ok(Default::default());
        };
        let DeclName::Ident(name) = self[template].name else { return Err(Failed) };
        let own_args = self.own_args(&header, 0);
        let own_args = self.intern_args(&own_args);
        let itself = self.specialization_type(template, own_args, spec.loc)?;
        let env = self.template_env(env.complete(), &header, own_args);
        let env = self.child_env(env, ScopeKind::Block(Box::default()));
        let (mut constructors, mut elements) = (Vec::new(), Vec::new());
        self.with_env(env, |checker| {
            for base in &spec.bases {
                checker.quietly(|checker| {
                    checker.once_or_expand(base.pack.as_ref(), base.loc, |checker| {
                        let ty = checker.type_spec(&base.ty, crate::decl::TagUse::Mention, base.loc)?;
                        elements.push(if base.pack.is_some() {
                            checker.intern_type(TypeKind::Expansion(ty))
                        } else {
                            ty
                        });
                        Ok(())
                    })
                });
            }
            checker.bind(DeclName::Ident(name), Entity::Tag(itself), Access::Public);
            let Some(body) = &spec.body else { return };
            let mut read = |checker: &mut Self, member: &ast::Declaration| {
                let simple = match &member.kind {
                    ast::DeclarationKind::Simple(simple) if !simple.specs.flags.contains(Specifiers::TYPEDEF) => simple,
                    ast::DeclarationKind::Simple(_) | ast::DeclarationKind::Alias { .. } => {
                        return checker.declare(member, &member.headers, Access::Public);
                    }
                    _ => return Ok(()),
                };
                let is_constructor = |declarator: &ast::InitDeclarator| {
                    crate::type_expr::declared_identifier(&declarator.declarator) == Some(name)
                };
                if !simple.declarators.first().is_some_and(is_constructor) {
                    for index in 0..simple.declarators.len() {
                        let syntax = Syntax { declaration: simple.clone(), index, header: None, env: checker.env };
                        if syntax.function().is_none()
                            && !simple.specs.flags.intersects(Specifiers::STATIC | Specifiers::FRIEND)
                        {
                            elements.push(checker.declared_type(&syntax)?);
                        }
                    }
                    return Ok(());
                }
                let own = member.headers.last().cloned();
                let mut env = checker.env;
                if let Some(own) = &own {
                    let args = checker.own_args(own, header.params.len());
                    let args = checker.intern_args(&args);
                    env = checker.template_env(env, own, args);
                }
                let syntax = Syntax { declaration: simple.clone(), index: 0, header: None, env };
                let mut function = checker.function_from(&syntax, checker.owner(), Access::Public)?;
                function.state.declarations[0].header = own;
                function.state.definition = None;
                constructors.push(checker.add_function(function));
                Ok(())
            };
            checker.peek_members(body.range, Some(name), |checker, member| {
                _ = checker.quietly(|checker| read(checker, member))
            });
        });
        Ok((constructors, elements))
    }
}
