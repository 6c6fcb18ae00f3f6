//! Defaulted comparison operators, which compare a class's bases and members in order.

use crate::lookup::{Wanted, ident};
use crate::prelude::*;

const EQUAL: DeclName = DeclName::Operator(Operator::Binary(BinaryOp::Eq));
const THREE_WAY: DeclName = DeclName::Operator(Operator::Binary(BinaryOp::Spaceship));

/// From the weakest to the strongest.
const ORDERINGS: [&str; 3] = ["partial_ordering", "weak_ordering", "strong_ordering"];

impl Checker {
    /// The class that a comparison operator compares, as a member or as a friend.
    pub(super) fn compared_class(&self, function: FunctionId) -> Option<ClassId> {
        let DeclName::Operator(Operator::Binary(_)) = self[function].name else { return None };
        self.as_class(self.non_reference(*self.signature(function).params.first()?))
    }

    /// A defaulted `<=>` brings a defaulted `==` with it, unless the class declares one.
    pub(super) fn declare_implicit_equality(&mut self, class: ClassId) {
        let declared = |name| {
            let members = self[class].state.members.get(&name).into_iter().flatten().map(|binding| binding.entity);
            members.chain(
                self[class].state.friend_functions.iter().filter(move |friend| friend.0 == name).map(|friend| friend.1),
            )
        };
        let is_defaulted = |entity| match entity {
            Entity::Pending(index) => {
                matches!(self.scopes.pending[index as usize].syntax.init_declarator().init, ast::Initializer::Default)
            }
            _ => false,
        };
        if declared(EQUAL).next().is_none() && declared(THREE_WAY).any(is_defaulted) {
            let param = self.lvalue_ref_to(self.class_type(class).with_cv(Cv::CONST));
            self.add_implicit(class, EQUAL, Signature { cv: Cv::CONST, ..Signature::plain(Type::BOOL, &[param]) });
        }
    }

    pub(super) fn comparison_block(
        &mut self,
        function: FunctionId,
        class: ClassId,
        params: &[VariableId],
    ) -> Checked<Stmt> {
        let (loc, DeclName::Operator(Operator::Binary(op))) = (self[function].loc, self[function].name) else {
            return Err(Failed);
        };
        let mut operands: Vec<_> = params.iter().map(|&param| self.variable_expr(param, loc)).collect();
        if self[function].is(FunctionFlags::HAS_THIS) {
            operands.insert(0, self.this_object(class, Cv::CONST, loc));
        }
        let Ok([left, right]) = <[Expr; 2]>::try_from(operands) else {
            bail!(self, loc, "argument-count", "a comparison takes two operands")
        };
        let mut pairs = Vec::new();
        let result = match op {
            BinaryOp::Eq => {
                self.member_pairs(class, &left, &right, &mut pairs)?;
                pairs.into_iter().try_fold(Expr::bool(true, loc), |all, [left, right]| {
                    let equal = self.binary(BinaryOp::Eq, left, right, loc).and_then(|equal| self.condition(equal))?;
                    self.binary(BinaryOp::LogicalAnd, all, equal, loc)
                })?
            }
            BinaryOp::Spaceship => {
                self.member_pairs(class, &left, &right, &mut pairs)?;
                return self.three_way_block(function, pairs, loc);
            }
            BinaryOp::Ne => {
                self.binary(BinaryOp::Eq, left, right, loc).and_then(|equal| self.unary(UnaryOp::Not, equal, loc))?
            }
            _ => self
                .binary(BinaryOp::Spaceship, left, right, loc)
                .and_then(|order| self.binary(op, order, Expr::int(0, Type::INT, loc), loc))?,
        };
        let kind = StmtKind::Return(Some(self.convert(result, self.signature(function).result)?));
        Ok(Stmt { kind: StmtKind::Block(vec![Stmt { kind, loc }]), loc })
    }

    fn member_pairs(&mut self, class: ClassId, left: &Expr, right: &Expr, pairs: &mut Vec<[Expr; 2]>) -> Checked<()> {
        for base in self[class].bases.clone() {
            pairs.push([self.base_object(left.clone(), base.class)?, self.base_object(right.clone(), base.class)?]);
        }
        for field in self.value_fields(class) {
            if self.is_reference(self[field].ty) || self[class].key == ClassKey::Union {
                bail!(
                    self,
                    self[field].loc,
                    "deleted",
                    "a reference or a union's member cannot be compared by default"
                );
            }
            self.element_pairs([left, right].map(|object| self.field_of(object.clone(), field, object.loc)), pairs)?;
        }
        Ok(())
    }

    fn element_pairs(&mut self, pair: [Expr; 2], pairs: &mut Vec<[Expr; 2]>) -> Checked<()> {
        let TypeKind::Array(_, Some(length)) = self[pair[0].ty] else {
            pairs.push(pair);
            return Ok(());
        };
        (0..length).try_for_each(|index| {
            let [left, right] = pair
                .each_ref()
                .map(|array| self.subscript(array.clone(), Expr::int(index.into(), Type::LONG, array.loc), array.loc));
            self.element_pairs([left?, right?], pairs)
        })
    }

    /// One of the library's ordering classes, or a constant of it.
    fn ordering_type(&mut self, name: &str, loc: Loc) -> Checked<Type> {
        match self.std_entity(name) {
            Some(Entity::Tag(ty)) => self.require_complete(ty, loc).map(|()| ty),
            _ => bail!(self, loc, "missing-header", "`<=>` needs `#include <compare>`"),
        }
    }

    fn ordering(&mut self, ty: Type, name: &str, loc: Loc) -> Checked<Expr> {
        let member = self.as_class(ty).and_then(|class| self.lookup_member(class, ident(name), Wanted::Anything).pop());
        let value = member.and_then(|member| {
            if let Entity::Variable(variable) = member.entity { self.constant_initializer(variable) } else { None }
        });
        let value =
            value.ok_or_else(|| error!(self, loc, "invalid-type", "`{}` is not an ordering", self.type_name(ty)))?;
        self.value_expr(value, ty, loc)
    }

    /// Orders two glvalues by `==` and `<`.
    fn synthesized_order(&mut self, ty: Type, [left, right]: [Expr; 2], loc: Loc) -> Checked<Expr> {
        let is_partial = ty == self.ordering_type(ORDERINGS[0], loc)?;
        let mut result = self.ordering(ty, if is_partial { "unordered" } else { "greater" }, loc)?;
        let tests = [
            (BinaryOp::Lt, [&right, &left], "greater"),
            (BinaryOp::Lt, [&left, &right], "less"),
            (BinaryOp::Eq, [&left, &right], "equivalent"),
        ];
        for (op, [first, second], name) in tests.into_iter().skip(usize::from(!is_partial)) {
            let test = self.binary(op, first.clone(), second.clone(), loc).and_then(|test| self.condition(test))?;
            result = Expr::prvalue(
                ExprKind::Conditional(Box::new(test), Box::new(self.ordering(ty, name, loc)?), Box::new(result)),
                ty,
                loc,
            );
        }
        Ok(result)
    }

    /// The built-in `<=>`, on two prvalues of one type.
    pub(crate) fn three_way(&mut self, left: Expr, right: Expr, loc: Loc) -> Checked<Expr> {
        let ty = self.ordering_type(ORDERINGS[if left.ty.is_floating() { 0 } else { 2 }], loc)?;
        let variables = [left, right].map(|operand| {
            let operand = if self.as_enum(operand.ty).is_some() {
                operand.clone().converted(Conversion::Arithmetic, self.underlying_type(operand.ty))
            } else {
                operand
            };
            self.new_local(None, operand.ty, Some(operand), loc)
        });
        let result = self.synthesized_order(ty, variables.map(|variable| self.variable_expr(variable, loc)), loc)?;
        let declarations = variables.map(|variable| Stmt { kind: StmtKind::Declare(variable), loc });
        Ok(Expr::prvalue(ExprKind::Statements(declarations.into(), Some(Box::new(result))), ty, loc))
    }

    fn three_way_block(&mut self, function: FunctionId, pairs: Vec<[Expr; 2]>, loc: Loc) -> Checked<Stmt> {
        let mut result = self[function].declared_result;
        let is_deduced = self.placeholder_in(result).is_some();
        let mut orders = Vec::new();
        for [left, right] in pairs {
            let order = |checker: &mut Self| checker.binary(BinaryOp::Spaceship, left.clone(), right.clone(), loc);
            let written = if is_deduced { Some(order(self)?) } else { self.quietly(order) };
            orders.push(written.map_or_else(|| self.synthesized_order(result, [left, right], loc), Ok)?);
        }
        if is_deduced {
            let types = ORDERINGS.into_iter().map(|name| self.ordering_type(name, loc)).collect::<Checked<Vec<_>>>()?;
            result = types
                .iter()
                .copied()
                .find(|&ty| orders.iter().any(|order| order.ty.unqualified() == ty))
                .unwrap_or(types[2]);
            self[function].signature = self.intern_signature(Signature { result, ..self.signature(function).clone() });
        }
        let mut statements = Vec::new();
        for order in orders {
            let order = self.convert(order, result)?;
            let variable = self.new_local(None, result, Some(order), loc);
            let condition =
                self.binary(BinaryOp::Ne, self.variable_expr(variable, loc), Expr::int(0, Type::INT, loc), loc)?;
            let decided = StmtKind::Return(Some(self.convert(self.variable_expr(variable, loc), result)?));
            let then = Box::new(Stmt { kind: decided, loc });
            statements.extend([StmtKind::Declare(variable), StmtKind::If { condition, then, otherwise: None }]);
        }
        statements.push(StmtKind::Return(Some(self.ordering(result, "equivalent", loc)?)));
        Ok(Stmt { kind: StmtKind::Block(statements.into_iter().map(|kind| Stmt { kind, loc }).collect()), loc })
    }
}
