//! Concepts, requires-clauses and requires-expressions.

use super::Written;
use crate::lookup::Wanted;
use crate::names::Resolved;
use crate::prelude::*;

impl Checker {
    /// Whether the constraints of a header hold. The present scope binds its parameters to `args`.
    pub(crate) fn header_is_satisfied(&mut self, header: &ast::TemplateHeader, args: Args) -> bool {
        for (index, param) in header.params.iter().enumerate() {
            let ast::TemplateParamKind::Type { constraint: Some(concept) } = &param.kind else { continue };
            let elements = match self[args][index] {
                Arg::Pack(elements) => self[elements].to_vec(),
                arg => vec![arg],
            };
            if !elements.into_iter().all(|arg| self.satisfies(concept, arg)) {
                return false;
            }
        }
        header.requires.as_ref().is_none_or(|clause| self.is_satisfied(clause))
    }

    /// Whether `concept<first, ...>` holds, for a constraint written as `concept<...>`.
    fn satisfies(&mut self, concept: &ast::Name, first: Arg) -> bool {
        let holds = self.quietly(|checker| {
            let Resolved::Found(found, scope) = checker.resolve_name(concept, Wanted::Anything)? else {
                return Err(Failed);
            };
            let Entity::Template(template) = checker.only_entity(&found, scope, &concept.last)? else {
                return Err(Failed);
            };
            let mut written = vec![Written::Arg(first)];
            written.extend(checker.written_args(concept.last.args.as_deref().unwrap_or_default())?);
            let args = checker.match_args(template, &written, concept.last.loc)?;
            Ok(checker.concept_holds(template, args))
        });
        holds.unwrap_or(false)
    }

    /// Checks `Concept auto`, once a `declared` type has been deduced.
    pub(crate) fn check_auto_constraint(
        &mut self,
        specs: &ast::DeclSpecs,
        mut declared: Type,
        mut deduced: Type,
    ) -> Checked<()> {
        let ast::TypeSpec::Auto { constraint: Some(concept) } = &specs.ty else { return Ok(()) };
        if self.is_reference(declared)
            && !(declared == self.rvalue_ref_to(Type::AUTO) && matches!(self[deduced], TypeKind::LvalueRef(_)))
        {
            deduced = self.non_reference(deduced);
        }
        declared = self.non_reference(declared);
        while let Some(inner) = self.peel(declared, deduced) {
            (declared, deduced) = inner;
        }
        let deduced = deduced.unqualified().with_cv(deduced.cv() - declared.cv());
        if !self.satisfies(concept, Arg::Type(deduced)) {
            bail!(self, specs.loc, "constraints", "`{}` does not satisfy this constraint", self.type_name(deduced));
        }
        Ok(())
    }

    pub(crate) fn concept_holds(&mut self, concept: TemplateId, args: Args) -> bool {
        let state = &mut self[concept].state;
        if let Some(known) = state.instances.get(&args) {
            return known.is_some();
        }
        let TemplateBody::Concept(constraint) = state.body.clone() else { return false };
        // A concept that depends on itself does not hold.
        state.instances.insert(args, None);
        let (header, env) = (state.header.clone(), state.env);
        let env = self.template_env(env, &header, args);
        let holds = self.with_env(env, |checker| checker.is_satisfied(&constraint));
        self[concept].state.instances.insert(args, holds.then_some(Entity::Template(concept)));
        holds
    }

    /// Each operand of `&&` and `||` is substituted by itself, and only if it is needed.
    pub(crate) fn is_satisfied(&mut self, constraint: &ast::Expr) -> bool {
        match &constraint.kind {
            ast::ExprKind::Paren(inner) => self.is_satisfied(inner),
            ast::ExprKind::Binary(BinaryOp::LogicalAnd, left, right) => {
                self.is_satisfied(left) && self.is_satisfied(right)
            }
            ast::ExprKind::Binary(BinaryOp::LogicalOr, left, right) => {
                self.is_satisfied(left) || self.is_satisfied(right)
            }
            _ => self.quietly(|checker| checker.constant_condition(constraint)).unwrap_or(false),
        }
    }

    /// Whether the function's trailing requires-clause, if it has one, holds.
    pub(crate) fn function_is_satisfied(&mut self, function: FunctionId) -> bool {
        let Some(syntax) =
            self[function].state.declarations.first().filter(|syntax| syntax.init_declarator().requires.is_some())
        else {
            return true;
        };
        let syntax = syntax.clone();
        let (Some(clause), Some(declarator)) = (&syntax.init_declarator().requires, syntax.function()) else {
            return true;
        };
        let class = self[function].class();
        let holds = self.with_env(syntax.env, |checker| {
            checker.quietly(|checker| {
                checker.in_prototype(declarator, class, |checker, _, _| Ok(checker.is_satisfied(clause)))
            })
        });
        holds.unwrap_or(false)
    }

    pub(crate) fn requires_expr(&mut self, requires: &ast::Requires, loc: Loc) -> Expr {
        let holds = self.quietly(|checker| {
            checker.in_block(|checker| {
                checker.parameters(&requires.params)?;
                checker.unevaluated(|checker| {
                    requires.requirements.iter().try_for_each(|requirement| checker.requirement(requirement))
                })
            })
        });
        Expr::bool(holds.is_some(), loc)
    }

    fn requirement(&mut self, requirement: &ast::Requirement) -> Checked<()> {
        let holds = match requirement {
            ast::Requirement::Type(name) => self.name_type(name, Wanted::Anything).is_ok(),
            ast::Requirement::Nested(constraint) => self.is_satisfied(constraint),
            ast::Requirement::Expr { value, is_noexcept, constraint } => {
                let value = self.expr(value)?;
                let value = self.resolved(value)?;
                let ty = self.type_with_category(&value);
                (!is_noexcept || !self.can_throw(&value))
                    && constraint.as_ref().is_none_or(|concept| self.satisfies(concept, Arg::Type(ty)))
            }
        };
        holds.then_some(()).ok_or(Failed)
    }

    pub(crate) fn is_more_constrained(&mut self, left: FunctionId, right: FunctionId) -> bool {
        let [left, right] = [left, right].map(|function| match self[function].state.declarations.first().cloned() {
            Some(syntax) => {
                self.normal_form(syntax.header.as_ref(), syntax.init_declarator().requires.as_deref(), syntax.env)
            }
            None => Constraint::All(Vec::new()),
        });
        left.subsumes(&right) && !right.subsumes(&left)
    }

    pub(super) fn partial_is_more_constrained(&mut self, left: &Partial, right: &Partial) -> bool {
        let [left, right] = [left, right].map(|partial| self.normal_form(Some(&partial.header), None, partial.env));
        left.subsumes(&right) && !right.subsumes(&left)
    }

    /// The constraints of a declaration, with its concepts spelled out.
    pub(crate) fn normal_form(
        &mut self,
        header: Option<&P<ast::TemplateHeader>>,
        trailing: Option<&ast::Expr>,
        env: Env,
    ) -> Constraint {
        let mut parts = Vec::new();
        self.with_env(env, |checker| {
            for param in header.iter().flat_map(|header| &header.params) {
                if let ast::TemplateParamKind::Type { constraint: Some(concept) } = &param.kind {
                    parts.push(checker.normalize_concept(concept).unwrap_or(Constraint::Atom(concept.last.loc)));
                }
            }
            let clauses = header.and_then(|header| header.requires.as_deref()).into_iter().chain(trailing);
            parts.extend(clauses.map(|clause| checker.normalize(clause)));
        });
        Constraint::All(parts)
    }

    fn normalize(&mut self, constraint: &ast::Expr) -> Constraint {
        match &constraint.kind {
            ast::ExprKind::Paren(inner) => self.normalize(inner),
            ast::ExprKind::Binary(BinaryOp::LogicalAnd, left, right) => {
                Constraint::All(vec![self.normalize(left), self.normalize(right)])
            }
            ast::ExprKind::Binary(BinaryOp::LogicalOr, left, right) => {
                Constraint::Any(vec![self.normalize(left), self.normalize(right)])
            }
            ast::ExprKind::Name(name) => self.normalize_concept(name).unwrap_or(Constraint::Atom(constraint.loc)),
            _ => Constraint::Atom(constraint.loc),
        }
    }

    fn normalize_concept(&mut self, name: &ast::Name) -> Option<Constraint> {
        let Resolved::Found(found, _) = self.quietly(|checker| checker.resolve_name(name, Wanted::Anything))? else {
            return None;
        };
        let Entity::Template(concept) = found.first()?.entity else { return None };
        let TemplateBody::Concept(constraint) = self[concept].state.body.clone() else { return None };
        Some(self.with_env(self[concept].state.env, |checker| checker.normalize(&constraint)))
    }
}

// FIXME: atoms are compared by where they are written, without their parameter mappings, so `C<T>` subsumes `C<U>`.
#[derive(Clone, Debug)]
pub(crate) enum Constraint {
    Atom(Loc),
    All(Vec<Constraint>),
    Any(Vec<Constraint>),
}

impl Constraint {
    fn subsumes(&self, other: &Constraint) -> bool {
        match (self, other) {
            (_, Constraint::All(parts)) => parts.iter().all(|part| self.subsumes(part)),
            (Constraint::Any(parts), _) => parts.iter().all(|part| part.subsumes(other)),
            (Constraint::Atom(left), Constraint::Atom(right)) => left == right,
            (_, Constraint::Any(parts)) if parts.iter().any(|part| self.subsumes(part)) => true,
            (Constraint::All(parts), _) => parts.iter().any(|part| part.subsumes(other)),
            (Constraint::Atom(_), _) => false,
        }
    }
}
