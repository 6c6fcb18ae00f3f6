//! Declares class, alias and variable templates and concepts, their specializations, and explicit instantiations.

use crate::display::name_text;
use crate::lookup::Wanted;
use crate::names::{Resolved, decl_name};
use crate::prelude::*;

impl Checker {
    pub(crate) fn new_template(
        &mut self,
        name: DeclName,
        kind: TemplateOf,
        header: &P<ast::TemplateHeader>,
        body: TemplateBody,
        loc: Loc,
    ) -> TemplateId {
        let state = TemplateState::new(header.clone(), self.frozen_env(), body);
        self.add_template(Template { name, owner: self.owner(), loc, kind, attrs: Attrs::default(), state })
    }

    /// Declares a class or variable template, or a specialization of one, in the present scope or `name`'s qualifier.
    pub(crate) fn declare_template(
        &mut self,
        name: &ast::Name,
        kind: TemplateOf,
        header: &P<ast::TemplateHeader>,
        body: TemplateBody,
        access: Access,
    ) -> Checked<TemplateId> {
        let (own_name, loc) = (decl_name(&name.last.id), name.last.loc);
        if let Some(written) = &name.last.args {
            let template = self.specialized_template(name, kind)?;
            self.declare_partial(template, header, written, body, loc)?;
            return Ok(template);
        }
        let earlier = if name.is_qualified() {
            Some(self.specialized_template(name, kind)?)
        } else {
            match self.declared_here(own_name)[..] {
                [] => None,
                [Entity::Template(template), ..] if self[template].kind == kind => Some(template),
                _ => {
                    bail!(self, loc, "redefinition", "`{}` is already declared as something else", name_text(own_name))
                }
            }
        };
        let Some(template) = earlier else {
            let template = self.new_template(own_name, kind, header, body, loc);
            self.bind(own_name, Entity::Template(template), access);
            return Ok(template);
        };
        if !name.is_qualified() && matches!(self.owner(), Owner::Namespace(_)) {
            self.bind(own_name, Entity::Template(template), access);
        }
        if header.params.len() != self[template].state.header.params.len() {
            bail!(self, loc, "redefinition", "`{}` was declared with other template parameters", name_text(own_name));
        }
        self.add_default_template_args(template, header, self.env);
        match (&self[template].state.body, &body) {
            (_, TemplateBody::None) => {}
            (TemplateBody::Class(old, ..), TemplateBody::Class(new, ..)) if !P::ptr_eq(old, new) => {
                bail!(self, loc, "redefinition", "`{}` is defined twice", name_text(own_name));
            }
            _ => self[template].state.body = body,
        }
        Ok(template)
    }

    pub(crate) fn add_default_template_args(
        &mut self,
        template: TemplateId,
        header: &P<ast::TemplateHeader>,
        env: Env,
    ) {
        if header.params.iter().any(|param| param.default.is_some()) {
            self[template].state.more_defaults.push((header.clone(), env));
        }
    }

    pub(crate) fn specialized_template(&mut self, name: &ast::Name, kind: TemplateOf) -> Checked<TemplateId> {
        let Resolved::Found(found, scope) = self.resolve_name(name, Wanted::Anything)? else { return Err(Failed) };
        let entity = self.only_entity(&found, scope, &name.last)?;
        match self.injected_template(entity).map_or(entity, Entity::Template) {
            Entity::Template(template) if self[template].kind == kind => Ok(template),
            _ => bail!(
                self,
                name.last.loc,
                "not-a-template",
                "`{}` is not a template of this kind",
                name_text(decl_name(&name.last.id))
            ),
        }
    }

    fn declare_partial(
        &mut self,
        template: TemplateId,
        header: &P<ast::TemplateHeader>,
        written: &P<[ast::TemplateArg]>,
        body: TemplateBody,
        loc: Loc,
    ) -> Checked<()> {
        let env = self.frozen_env();
        let dependent = self.dependent_env(env, header);
        let args = self.with_env(dependent, |checker| checker.template_args(template, written, loc))?;
        let partial = Partial { header: header.clone(), env, written: written.clone(), args, body, loc };
        // Two definitions with the same arguments differ in constraints, or in what an alias like `void_t` hides.
        let is_redeclaration = |earlier: &&mut Partial| {
            earlier.loc == loc
                || (earlier.args == args
                    && [&earlier.body, &partial.body].iter().any(|body| matches!(body, TemplateBody::None)))
        };
        match self[template].state.partials.iter_mut().find(is_redeclaration) {
            Some(_) if matches!(partial.body, TemplateBody::None) => {}
            Some(earlier) => *earlier = partial,
            None => self[template].state.partials.push(partial),
        }
        Ok(())
    }

    /// `template struct X<int>;`, `extern template void f(int);` and the like.
    pub(crate) fn declare_instantiation(
        &mut self,
        declaration: &P<ast::SimpleDeclaration>,
        kind: TemplateKind,
    ) -> Checked<()> {
        let loc = declaration.specs.loc;
        if declaration.declarators.is_empty() {
            let ast::TypeSpec::Class(spec) = &declaration.specs.ty else {
                bail!(self, loc, "not-a-template", "nothing is instantiated here")
            };
            let ty = self.name_type(spec.name.as_ref().ok_or(Failed)?, Wanted::Scope)?;
            let class = self
                .as_class(ty)
                .ok_or_else(|| error!(self, loc, "not-a-class", "`{}` is not a class", self.type_name(ty)))?;
            return self.instantiate_class_explicitly(class, kind, loc);
        }
        let syntax = Syntax { declaration: declaration.clone(), index: 0, header: None, env: self.env };
        let decl = match syntax.function() {
            Some(_) => Decl::Function(self.specialized_function(&syntax)?.0),
            None => {
                let name = syntax.declarator().name.as_ref().ok_or(Failed)?;
                let resolved = self.resolve_name(name, Wanted::Anything)?;
                match self.resolved_name_expr(name, resolved)?.kind {
                    ExprKind::Variable(variable) => Decl::Variable(variable),
                    _ => bail!(self, loc, "not-a-template", "only a function, variable or class can be instantiated"),
                }
            }
        };
        self.instantiate_explicitly(decl, kind);
        Ok(())
    }

    fn instantiate_explicitly(&mut self, decl: Decl, kind: TemplateKind) {
        let known = match decl {
            Decl::Function(function) => &mut self[function].state.explicit_instantiation,
            Decl::Variable(variable) => &mut self[variable].state.explicit_instantiation,
        };
        if *known != Some(TemplateKind::ExplicitDefinition) {
            *known = Some(kind);
        }
        if kind == TemplateKind::ExplicitDefinition {
            self.record_instantiation(decl);
        }
    }

    fn instantiate_class_explicitly(&mut self, class: ClassId, kind: TemplateKind, loc: Loc) -> Checked<()> {
        if self[class].state.explicit_instantiation != Some(TemplateKind::ExplicitDefinition) {
            self[class].state.explicit_instantiation = Some(kind);
        }
        if kind != TemplateKind::ExplicitDefinition {
            return Ok(());
        }
        self.require_complete(self.class_type(class), loc)?;
        for entity in self.declare_pending_members(class) {
            match entity {
                Entity::Function(function)
                    if self[function].class() == Some(class)
                        && !self[function].is(FunctionFlags::DEFAULTED | FunctionFlags::DELETED)
                        && self.function_is_satisfied(function) =>
                {
                    self.record_instantiation(Decl::Function(function));
                }
                Entity::Variable(variable) if self[variable].owner == Owner::Class(class) => {
                    self.record_instantiation(Decl::Variable(variable))
                }
                Entity::Tag(ty) => {
                    if let Some(nested) = self.as_class(ty).filter(|&nested| self[nested].owner == Owner::Class(class))
                        && self.is_complete(ty)
                    {
                        self.instantiate_class_explicitly(nested, kind, loc)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
