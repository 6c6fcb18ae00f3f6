//! Makes the specialization of a template for given arguments, and picks among partial specializations.

use super::deduce::Deduction;
use crate::prelude::*;

impl Checker {
    /// The type that a class or alias template names with these arguments. No class is completed.
    pub(crate) fn specialization_type(&mut self, template: TemplateId, args: Args, loc: Loc) -> Checked<Type> {
        if let Some(Some(Entity::Tag(ty) | Entity::Typedef(ty))) = self[template].state.instances.get(&args) {
            return Ok(*ty);
        }
        let (header, env) = (self[template].state.header.clone(), self[template].state.env);
        let is_dependent = self.args_are_dependent(args);
        let is_unmatched = self[args].iter().any(|arg| matches!(arg, Arg::Expansion(_)));
        if is_dependent && (is_unmatched || self[template].kind == TemplateOf::Class) {
            return Ok(self.intern_type(TypeKind::Specialization { template: Arg::Template(template), args }));
        }
        let is_constrained = self.standard() >= Standard::Cxx20 && !is_dependent;
        let env = if is_constrained || self[template].kind == TemplateOf::Alias {
            self.template_env(env, &header, args)
        } else {
            env
        };
        if is_constrained && !self.with_env(env, |checker| checker.header_is_satisfied(&header, args)) {
            bail!(
                self,
                loc,
                "constraints",
                "the constraints of `{}` are not satisfied",
                self.arg_text(Arg::Template(template))
            );
        }
        let (entity, ty) = match self[template].state.body.clone() {
            TemplateBody::Alias(aliased) => {
                let ty = self.with_env(env, |checker| checker.plain_type(&aliased))?;
                (Entity::Typedef(ty), ty)
            }
            _ => {
                let Template { name, owner, loc, .. } = self[template];
                let DeclName::Ident(name) = name else { return Err(Failed) };
                let class = self.new_class(Some(name), owner, ClassKey::Struct, loc);
                self[class].instance = Some(Instance { template, args });
                self[class].attrs = self[template].attrs.clone();
                (Entity::Tag(self.class_type(class)), self.class_type(class))
            }
        };
        self[template].state.instances.insert(args, Some(entity));
        Ok(ty)
    }

    /// The syntax that a class or variable specialization is made from, with its parameters bound.
    pub(crate) fn select_pattern(&mut self, instance: Instance, loc: Loc) -> Checked<(TemplateBody, Pattern)> {
        let Instance { template, args } = instance;
        let mut matches: SmallVec<[(usize, Args); 2]> = SmallVec::new();
        let mut index = 0;
        while let Some(partial) = self[template].state.partials.get(index) {
            let partial = partial.clone();
            matches.extend(self.match_partial(template, &partial, args).map(|bound| (index, bound)));
            index += 1;
        }
        let best = matches.iter().copied().find(|&(best, _)| {
            matches.iter().all(|&(other, _)| best == other || self.partial_is_more_specialized(template, best, other))
        });
        match best {
            Some((index, args)) => {
                Ok((self[template].state.partials[index].body.clone(), Pattern { partial: Some(index), args }))
            }
            None if matches.is_empty() => Ok((self[template].state.body.clone(), Pattern { partial: None, args })),
            None => {
                let name = format!("{}<{}>", self.arg_text(Arg::Template(template)), self.arg_text(Arg::Pack(args)));
                let mut diagnostic = cumbia_source::Diagnostic::error(
                    "ambiguous-specialization",
                    format!("several specializations match `{name}`"),
                    loc,
                );
                for &(index, _) in &matches {
                    diagnostic = diagnostic.label(self[template].state.partials[index].loc, "this one matches");
                }
                Err(self.emit_hard(diagnostic))
            }
        }
    }

    fn partial_is_more_specialized(&mut self, template: TemplateId, left: usize, right: usize) -> bool {
        let [left, right] = [left, right].map(|index| self[template].state.partials[index].clone());
        match (self.match_partial(template, &right, left.args), self.match_partial(template, &left, right.args)) {
            (Some(_), Some(_)) => self.partial_is_more_constrained(&left, &right),
            (is_more, _) => is_more.is_some(),
        }
    }

    fn match_partial(&mut self, template: TemplateId, partial: &Partial, args: Args) -> Option<Args> {
        let mut deduction = Deduction::new(partial.header.params.len());
        let (patterns, flat) = (self.flattened(partial.args), self.flattened(args));
        if !self.deduce_list(&patterns, &flat, &mut deduction) {
            return None;
        }
        self.quietly(|checker| {
            let bound = checker.finish_deduction(&partial.header, partial.env, None, &deduction.slots, partial.loc)?;
            let env = checker.template_env(partial.env, &partial.header, bound);
            checker.with_env(env, |checker| {
                let is_dependent = checker.args_are_dependent(bound);
                let substituted = checker.template_args(template, &partial.written, partial.loc)?;
                let is_match =
                    substituted == args && (is_dependent || checker.header_is_satisfied(&partial.header, bound));
                is_match.then_some(bound).ok_or(Failed)
            })
        })
    }

    /// Substitutes into a function template's declaration. Dependent arguments give a partly substituted signature.
    pub(crate) fn specialize_function(&mut self, template: TemplateId, args: Args, _loc: Loc) -> Checked<FunctionId> {
        match self[template].state.instances.get(&args) {
            Some(&Some(Entity::Function(function))) => return Ok(function),
            Some(_) => return Err(Failed),
            None => {}
        }
        // A substitution that needs its own result fails.
        self[template].state.instances.insert(args, None);
        let pattern = self.function_or_pattern(Entity::Template(template)).ok_or(Failed)?;
        let first = self[pattern].state.declarations[0].clone();
        let header = first.header.clone().ok_or(Failed)?;
        let env = self.template_env(first.env, &header, args);
        let is_dependent = self.args_are_dependent(args);
        if !is_dependent && !self.with_env(env, |checker| checker.header_is_satisfied(&header, args)) {
            return Err(Failed);
        }
        let syntax = Syntax { header: None, env, ..first };
        let mut function = self.function_from(&syntax, self[pattern].owner, self[pattern].access)?;
        function.name = self[pattern].name;
        function.flags |= self[pattern].flags - FunctionFlags::EXPLICIT;
        function.attrs.merge(&self[pattern].attrs);
        function.instance = Some(Instance { template, args });
        function.state.definition = None;
        self.check_kernel_instance(&function)?;
        let function = self.add_function(function);
        self[template].state.instances.insert(args, Some(Entity::Function(function)));
        Ok(function)
    }

    pub(crate) fn specialize_variable(&mut self, template: TemplateId, args: Args, loc: Loc) -> Checked<VariableId> {
        self.load_specializations(template);
        if let Some(&Some(Entity::Variable(variable))) = self[template].state.instances.get(&args) {
            return Ok(variable);
        }
        if template == Self::PARAMETER_OBJECT {
            return self.parameter_object(args);
        }
        let instance = Instance { template, args };
        let (TemplateBody::Variable(syntax), pattern) = self.select_pattern(instance, loc)? else { return Err(Failed) };
        let env = self.template_env(syntax.env, syntax.header.as_ref().ok_or(Failed)?, pattern.args);
        let variable = self.variable_instance(instance, Syntax { header: None, env, ..syntax })?;
        Ok(variable)
    }

    /// Makes a variable template's specialization from `syntax`, which has no parameter unbound.
    pub(crate) fn variable_instance(&mut self, instance: Instance, syntax: Syntax) -> Checked<VariableId> {
        let owner = self[instance.template].owner;
        let mut variable = self.with_env(syntax.env, |checker| {
            let ty = checker.declared_type(&syntax)?;
            checker.variable_from(&syntax, ty, owner)
        })?;
        variable.instance = Some(instance);
        variable.flags -= if syntax.specs().flags.contains(Specifiers::STATIC) {
            VariableFlags::empty()
        } else {
            VariableFlags::INTERNAL
        };
        let variable = self.add_variable(variable);
        self[instance.template].state.instances.insert(instance.args, Some(Entity::Variable(variable)));
        Ok(variable)
    }

    /// Whether what `owner` holds comes from a template, or is one.
    pub(crate) fn is_templated(&self, owner: Owner) -> bool {
        match owner {
            Owner::Namespace(_) => false,
            Owner::Class(class) => {
                let class = &self[class];
                !class.state.is_explicit_specialization && (class.instance.is_some() || self.is_templated(class.owner))
            }
            Owner::Function(function) => {
                let function = &self[function];
                !function.is(FunctionFlags::EXPLICIT_SPECIALIZATION)
                    && (function.instance.is_some()
                        || function.state.template.is_some()
                        || function.state.is_templated_friend
                        || self.is_templated(function.owner))
            }
            Owner::Variable(variable) => {
                let variable = &self[variable];
                !variable.is(VariableFlags::EXPLICIT_SPECIALIZATION)
                    && (variable.instance.is_some() || self.is_templated(variable.owner))
            }
        }
    }
}
