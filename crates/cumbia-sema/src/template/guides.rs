//! Class template argument deduction.
//!
//! A written guide is a function template. A constructor is matched in two steps: its parameters, read with the class's
//! template parameters unbound, deduce the class; the same constructor of that class then competes as a candidate.

use super::deduce::Deduction;
use crate::init::InitKind;
use crate::lookup::Wanted;
use crate::overload::{Call, Candidate};
use crate::prelude::*;
use crate::scope::ScopeKind;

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
            return Err(self.unsupported(loc, "deducing the arguments of an alias template is"));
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
        let constructors = self.dependent_constructors(template)?;
        let mut deduced = None;
        if elements.is_some_and(|elements| !elements.is_empty()) {
            let takes_list = |&&constructor: &&FunctionId| self.is_list_constructor(constructor);
            let list_constructors: Vec<_> = constructors.iter().filter(takes_list).copied().collect();
            deduced = self.best_guide(template, &list_constructors, &[], args, kind, loc);
        }
        let guides = self[template].state.guides.clone();
        let kind = if elements.is_some() { InitKind::Direct } else { kind };
        deduced.or_else(|| self.best_guide(template, &constructors, &guides, operands, kind, loc)).ok_or_else(|| {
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
        // A written guide is preferred to a constructor that does no better.
        let written = self.best_candidate(&candidates).ok().map(|index| candidates.swap_remove(index));
        let mut implicit = Vec::new();
        for &constructor in constructors {
            let Some(class) = self.quietly(|checker| checker.class_from_constructor(template, constructor, args, loc))
            else {
                continue;
            };
            for binding in self.lookup_member(class, DeclName::Constructor, Wanted::Anything) {
                if self
                    .function_or_pattern(binding.entity)
                    .is_some_and(|function| self[function].loc == self[constructor].loc)
                {
                    implicit.extend(self.candidate(binding, &call).ok());
                }
            }
        }
        let best = self.best_candidate(&implicit).ok().map(|index| implicit.swap_remove(index));
        match (written, best) {
            (Some(guide), Some(constructor)) if !self.has_better_conversions(&constructor, &guide) => {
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

    /// The primary template's constructors, whose own template parameters are numbered after the class's.
    fn dependent_constructors(&mut self, template: TemplateId) -> Checked<Vec<FunctionId>> {
        let TemplateBody::Class(spec, header, env) = self[template].state.body.clone() else { return Ok(Vec::new()) };
        let DeclName::Ident(name) = self[template].name else { return Err(Failed) };
        let own_args = self.own_args(&header, 0);
        let own_args = self.intern_args(&own_args);
        let itself = self.specialization_type(template, own_args, spec.loc)?;
        let env = self.template_env(env.complete(), &header, own_args);
        let env = self.child_env(env, ScopeKind::Block(Box::default()));
        let mut constructors = Vec::new();
        self.with_env(env, |checker| {
            checker.bind(DeclName::Ident(name), Entity::Tag(itself), Access::Public);
            let Some(body) = &spec.body else { return };
            checker.for_each_member_quietly(body, name, |checker, member| {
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
            });
        });
        Ok(constructors)
    }
}
