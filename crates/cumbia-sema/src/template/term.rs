//! Gives an expression in a template's signature the canonical form by which it is compared, deduced and mangled.

use crate::lookup::Wanted;
use crate::names::{NameScope, Resolved, decl_name};
use crate::prelude::*;

impl Checker {
    /// The expression's term if it depends on an unbound template parameter. If not, it can be checked as it is.
    pub(crate) fn dependent_term(&mut self, expr: &ast::Expr) -> Checked<Option<TermId>> {
        if !self.scope().is_dependent {
            return Ok(None);
        }
        Ok(match self.term(expr)? {
            arg @ Arg::Term(term) if self.arg_is_dependent(arg) => Some(term),
            Arg::Type(ty) if let TypeKind::Decltype(term) = self[ty] => Some(term),
            _ => None,
        })
    }

    fn node(&mut self, op: TermOp, operands: &[Arg]) -> Arg {
        Arg::Term(self.intern_term(op, operands))
    }

    fn node_of(&mut self, op: TermOp, first: Option<Arg>, operands: &[&P<ast::Expr>]) -> Checked<Arg> {
        let mut terms: SmallVec<[Arg; 4]> = first.into_iter().collect();
        for operand in operands {
            let ast::ExprKind::Expansion(pattern, names) = &operand.kind else {
                terms.push(self.term(operand)?);
                continue;
            };
            self.expand_all(names, operand.loc, |checker, is_expansion| {
                let term = checker.term(pattern)?;
                terms.push(if is_expansion { checker.expansion_of(term) } else { term });
                Ok(())
            })?;
        }
        Ok(self.node(op, &terms))
    }

    fn list_node(&mut self, op: TermOp, first: Option<Arg>, operands: &[P<ast::Expr>]) -> Checked<Arg> {
        self.node_of(op, first, &operands.iter().collect::<SmallVec<[_; 4]>>())
    }

    fn type_or_term(&mut self, op: TermOp, operand: &ast::TypeOrExpr) -> Checked<Arg> {
        let operand = match operand {
            ast::TypeOrExpr::Type(ty) => Arg::Type(self.type_expr(ty)?),
            ast::TypeOrExpr::Expr(expr) => self.term(expr)?,
        };
        Ok(self.node(op, &[operand]))
    }

    pub(crate) fn term(&mut self, expr: &ast::Expr) -> Checked<Arg> {
        use ast::ExprKind as Kind;
        match &expr.kind {
            &Kind::Int(value, ty) => Ok(self.constant_arg(Type::builtin(ty), Value::Int(value))),
            &Kind::Float(spelling, ty) => {
                Ok(self.constant_arg(Type::builtin(ty), crate::eval::float_literal(spelling, ty)))
            }
            Kind::NullPtr => Ok(self.constant_arg(Type::NULLPTR, Value::Null)),
            Kind::GnuNull => Ok(self.constant_arg(Type::LONG, Value::Int(0))),
            Kind::This => Ok(self.node(TermOp::This, &[])),
            Kind::Name(name) => {
                let resolved = self.resolve_name(name, Wanted::Anything)?;
                self.resolved_name_term(name, &resolved)
            }
            Kind::Paren(inner) | Kind::Designated(_, inner) => self.term(inner),
            Kind::Unary(op, operand) => self.node_of(TermOp::Unary(*op), None, &[operand]),
            Kind::Binary(op, left, right) => self.node_of(TermOp::Binary(*op), None, &[left, right]),
            Kind::Assign(op, left, right) => self.node_of(TermOp::Assign(*op), None, &[left, right]),
            Kind::Conditional(condition, then, otherwise) => {
                self.node_of(TermOp::Conditional, None, &[condition, then.as_ref().unwrap_or(condition), otherwise])
            }
            Kind::Call(callee, args) => {
                let callee = self.term(callee)?;
                let op =
                    if matches!(callee, Arg::Type(_)) { TermOp::Construct { is_braced: false } } else { TermOp::Call };
                self.list_node(op, Some(callee), args)
            }
            Kind::Subscript(array, index) => self.node_of(TermOp::Subscript, None, &[array, index]),
            Kind::Member { object, is_arrow, name } => {
                let object = self.term(object)?;
                let member = self.name_node(&name.last, None)?;
                Ok(self.node(TermOp::Member { is_arrow: *is_arrow }, &[object, member]))
            }
            Kind::Cast(kind, ty, operand) => {
                let ty = Arg::Type(self.type_expr(ty)?);
                self.node_of(TermOp::Cast(*kind), Some(ty), &[operand])
            }
            Kind::Construct(ty, init) => {
                let ty = Arg::Type(self.type_expr(ty)?);
                self.list_node(
                    TermOp::Construct { is_braced: matches!(init, ast::Initializer::Braces(_)) },
                    Some(ty),
                    operands(init),
                )
            }
            Kind::List(elements) => self.list_node(TermOp::List, None, elements),
            Kind::Fold { op, pattern, packs, init, is_left } => {
                let mut terms = Vec::new();
                self.expand_all(packs, expr.loc, |checker, _| checker.term(pattern).map(|term| terms.push(term)))?;
                // A bound pack with a dependent pattern is still a fold, over several patterns.
                if terms.len() != 1 {
                    terms = vec![self.node(TermOp::List, &terms)];
                }
                self.node_of(TermOp::Fold { op: *op, is_left: *is_left }, terms.pop(), &init.iter().collect::<Vec<_>>())
            }
            Kind::Sizeof(operand) => self.type_or_term(TermOp::Sizeof, operand),
            Kind::Alignof(operand) => self.type_or_term(TermOp::Alignof, operand),
            Kind::Typeid(operand) => self.type_or_term(TermOp::Typeid, operand),
            Kind::SizeofPack(name) => match self.pack_named(*name) {
                Some(Entity::Arg(Arg::Pack(pack)) | Entity::Parameter(_, Arg::Pack(pack))) => {
                    Ok(self.node(TermOp::SizeofPack, &self[pack].clone()))
                }
                _ => Ok(self.node(TermOp::SizeofPack, &[])),
            },
            Kind::Noexcept(operand) => self.node_of(TermOp::Noexcept, None, &[operand]),
            Kind::New(new) => {
                let pack =
                    |checker: &mut Self, list: &[P<ast::Expr>]| match checker.list_node(TermOp::List, None, list)? {
                        Arg::Term(term) => Ok(Arg::Pack(checker[term].operands)),
                        _ => Err(Failed),
                    };
                let mut terms = vec![pack(self, &new.placement)?, Arg::Type(self.type_expr(&new.ty)?)];
                if !matches!(new.init, ast::Initializer::None) {
                    terms.push(pack(self, operands(&new.init))?);
                }
                Ok(self.node(TermOp::New { is_global: new.is_global }, &terms))
            }
            &Kind::Delete { is_global, is_array, ref operand } => {
                self.node_of(TermOp::Delete { is_global, is_array }, None, &[operand])
            }
            Kind::Throw(operand) => self.node_of(TermOp::Throw, None, &operand.iter().collect::<Vec<_>>()),
            Kind::Trait(name, args) => {
                let args = self.free_args(args)?;
                Ok(self.node(TermOp::Trait(*name), &args))
            }
            Kind::Expansion(..) => bail!(self, expr.loc, "no-pack", "a pack cannot be expanded here"),
            Kind::String(..)
            | Kind::UserLiteral { .. }
            | Kind::Launch { .. }
            | Kind::CoAwait(_)
            | Kind::CoYield(_)
            | Kind::Lambda(_)
            | Kind::Requires(_)
            | Kind::Statements(_)
            | Kind::Offsetof(..)
            | Kind::VaArg(..) => Ok(self.node(TermOp::Opaque(expr.loc), &[])),
        }
    }

    pub(crate) fn resolved_name_term(&mut self, name: &ast::Name, resolved: &Resolved) -> Checked<Arg> {
        let (found, scope) = match resolved {
            Resolved::Dependent(owner) => return self.name_node(&name.last, Some(*owner)),
            Resolved::Found(found, scope) => (found, *scope),
        };
        if self.found_is_type(found) {
            return self.found_type(found, scope, &name.last).map(Arg::Type);
        }
        if let [binding] = found[..] {
            match self.pack_element(binding.entity, name.last.loc)? {
                Entity::Arg(arg) => return Ok(arg),
                Entity::Parameter(index, ty) => return Ok(self.node(TermOp::FunctionParam(index), &[ty])),
                _ => {}
            }
        }
        let qualifier = match scope {
            Some(NameScope::Class(class)) => Some(self.class_type(class)),
            _ => None,
        };
        self.name_node(&name.last, qualifier)
    }

    fn name_node(&mut self, segment: &ast::Segment, qualifier: Option<Type>) -> Checked<Arg> {
        let mut operands: Vec<_> = qualifier.map(Arg::Type).into_iter().collect();
        let mut has_args = segment.args.is_some();
        match (&segment.id, &segment.args) {
            (ast::Id::Conversion(ty), _) => {
                operands.push(Arg::Type(self.type_expr(ty)?));
                has_args = true;
            }
            (_, Some(args)) => operands.extend(self.free_args(args)?),
            (_, None) => {}
        }
        Ok(self.node(
            TermOp::Name { name: decl_name(&segment.id), has_qualifier: qualifier.is_some(), has_args },
            &operands,
        ))
    }
}

fn operands(init: &ast::Initializer) -> &[P<ast::Expr>] {
    match init {
        ast::Initializer::Parens(args) => args,
        ast::Initializer::Braces(list) if let ast::ExprKind::List(elements) = &list.kind => elements,
        _ => &[],
    }
}
