//! Operators: chooses among the program's functions and the built-in forms, which `arithmetic` then builds.

use crate::lookup::Wanted;
use crate::overload::{Call, Candidate, Rewrite, Unmatched};
use crate::prelude::*;

/// What overload resolution made of an operator.
enum Chosen {
    Called(Expr),
    /// The operands, with those of class type converted.
    Builtin(Vec<Expr>),
}

impl Checker {
    pub(crate) fn unary(&mut self, op: UnaryOp, operand: Expr, loc: Loc) -> Checked<Expr> {
        let operator = match op {
            _ if !self.is_class_or_enum(operand.ty) => return self.builtin_unary(op, operand, loc),
            _ if self.as_vector(operand.ty).is_some() && op != UnaryOp::AddressOf => {
                return self.vector_unary(op, operand, loc);
            }
            UnaryOp::Real | UnaryOp::Imag => return self.builtin_unary(op, operand, loc),
            UnaryOp::Plus => Operator::Binary(BinaryOp::Add),
            UnaryOp::Minus => Operator::Binary(BinaryOp::Sub),
            UnaryOp::Deref => Operator::Binary(BinaryOp::Mul),
            UnaryOp::AddressOf => Operator::Binary(BinaryOp::And),
            UnaryOp::Not => Operator::Not,
            UnaryOp::Complement => Operator::Complement,
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => Operator::Increment,
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => Operator::Decrement,
        };
        let mut operands = vec![operand];
        if matches!(op, UnaryOp::PostIncrement | UnaryOp::PostDecrement) {
            operands.push(Expr::int(0, Type::INT, loc));
        }
        match self.operator(operator, operands, loc)? {
            Chosen::Called(call) => Ok(call),
            Chosen::Builtin(mut operands) => self.builtin_unary(op, operands.swap_remove(0), loc),
        }
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, left: Expr, right: Expr, loc: Loc) -> Checked<Expr> {
        if op == BinaryOp::DotStar {
            return self.member_through_pointer(left, right, loc);
        }
        self.infix(Operator::Binary(op), left, right, loc, |checker, left, right| {
            checker.builtin_binary(op, left, right, loc)
        })
    }

    pub(crate) fn assignment(&mut self, op: Option<BinaryOp>, left: Expr, right: Expr, loc: Loc) -> Checked<Expr> {
        match op {
            Some(op) => self.infix(Operator::CompoundAssign(op), left, right, loc, |checker, left, right| {
                checker.builtin_update(op, left, right, loc)
            }),
            None if self.as_class(left.ty).is_some() => {
                self.call_member(left, DeclName::Operator(Operator::Assign), vec![right], false, loc)
            }
            None => {
                self.require_modifiable(&left)?;
                let (ty, value) = (left.ty, self.convert(right, left.ty)?);
                Ok(Expr::lvalue(ExprKind::Assign(Box::new(left), Box::new(value)), ty, loc))
            }
        }
    }

    pub(crate) fn subscript(&mut self, array: Expr, index: Expr, loc: Loc) -> Checked<Expr> {
        self.infix(Operator::Subscript, array, index, loc, |checker, array, index| {
            checker.builtin_subscript(array, index, loc)
        })
    }

    /// What `operator co_await` makes of an operand, or else the operand itself.
    pub(crate) fn awaiter(&mut self, operand: Expr, loc: Loc) -> Checked<Expr> {
        let operand = self.resolved(operand)?;
        match self.operator(Operator::CoAwait, vec![operand], loc)? {
            Chosen::Called(call) => Ok(call),
            Chosen::Builtin(mut operands) => Ok(operands.remove(0)),
        }
    }

    fn infix(
        &mut self,
        operator: Operator,
        left: Expr,
        right: Expr,
        loc: Loc,
        builtin: impl FnOnce(&mut Self, Expr, Expr) -> Checked<Expr>,
    ) -> Checked<Expr> {
        let may_overload =
            |ty| if operator == Operator::Subscript { self.as_class(ty).is_some() } else { self.is_class_or_enum(ty) };
        if !may_overload(left.ty) && !may_overload(right.ty) {
            return builtin(self, left, right);
        }
        let is_lanewise = |operand: &Expr| self.as_vector(operand.ty).is_some() || self.as_class(operand.ty).is_none();
        if self.as_vector(left.ty).or(self.as_vector(right.ty)).is_some() && is_lanewise(&left) && is_lanewise(&right) {
            return match operator {
                Operator::Subscript => self.vector_lane(left, right, loc),
                Operator::CompoundAssign(op) => self.expanded_update(op, left, right, loc),
                Operator::Binary(op) if op != BinaryOp::Comma => self.vector_binary(op, left, right, loc),
                _ => builtin(self, left, right),
            };
        }
        match self.operator(operator, vec![left, right], loc)? {
            Chosen::Called(call) => Ok(call),
            Chosen::Builtin(mut operands) => builtin(self, operands.remove(0), operands.remove(0)),
        }
    }

    fn operator(&mut self, operator: Operator, mut operands: Vec<Expr>, loc: Loc) -> Checked<Chosen> {
        let mut considered = Found::new();
        let mut candidates = self.operator_candidates(operator, &operands, &mut considered, loc);
        if self.standard() >= Standard::Cxx20 {
            self.add_rewritten_candidates(operator, &operands, &mut candidates, loc);
        }
        let has_class = operands.iter().any(|operand| self.as_class(operand.ty).is_some());
        // These apply to any operands if no function does.
        let is_universal = matches!(
            (operator, operands.len()),
            (
                Operator::Not
                    | Operator::CoAwait
                    | Operator::Binary(BinaryOp::Comma | BinaryOp::LogicalAnd | BinaryOp::LogicalOr),
                _
            ) | (Operator::Binary(BinaryOp::And), 1)
        );
        if candidates.is_empty() && (!has_class || is_universal) {
            return Ok(Chosen::Builtin(operands));
        }
        for params in self.builtin_forms(operator, &operands) {
            let is_replaced = |candidate: &Candidate| {
                candidate.function.is_some_and(|function| {
                    self[function].instance.is_none() && self.signature(function).params[..] == params[..]
                })
            };
            if !candidates.iter().any(is_replaced) {
                candidates.extend(self.plain_candidate(&params, &operands.iter().collect::<SmallVec<[_; 2]>>()));
            }
        }
        let chosen = self
            .choose(candidates)
            .map_err(|unmatched| self.no_operator(operator, unmatched, &considered, &operands, loc))?;
        let Some(function) = chosen.function else {
            let converted =
                operands.into_iter().zip(chosen.params).map(|(operand, param)| match self.as_class(operand.ty) {
                    Some(_) => self.convert(operand, param),
                    None => Ok(operand),
                });
            return converted.collect::<Checked<_>>().map(Chosen::Builtin);
        };
        if chosen.rewrite == Rewrite::Reversed {
            operands.reverse();
        }
        let object = self[function].is(FunctionFlags::HAS_THIS).then(|| operands.remove(0));
        let call = self.call_candidate(&chosen, object, operands, false, loc)?;
        let zero = Expr::int(0, Type::INT, loc);
        let rewritten = match (chosen.rewrite, operator) {
            (Rewrite::None, _) | (_, Operator::Binary(BinaryOp::Eq)) => Ok(call),
            (_, Operator::Binary(BinaryOp::Ne)) => self.unary(UnaryOp::Not, call, loc),
            (Rewrite::Forward, Operator::Binary(op)) => self.binary(op, call, zero, loc),
            (_, Operator::Binary(op)) => self.binary(op, zero, call, loc),
            _ => Err(Failed),
        };
        rewritten.map(Chosen::Called)
    }

    fn no_operator(
        &mut self,
        operator: Operator,
        unmatched: Unmatched,
        considered: &[Binding],
        operands: &[Expr],
        loc: Loc,
    ) -> Failed {
        let mut shown: Found =
            considered.iter().filter(|binding| !matches!(binding.owner, Owner::Class(_))).copied().collect();
        // The library has dozens of each operator, and the reader is looking for none of them.
        shown.retain(|binding| {
            self.function_or_pattern(binding.entity).is_none_or(|function| !self[function].is(FunctionFlags::SYSTEM))
        });
        self.report_unmatched(unmatched, &shown, &Call::new(operands, loc), |_| {
            format!("`operator{}`", operator.spelling())
        })
    }

    fn operator_candidates(
        &mut self,
        operator: Operator,
        operands: &[Expr],
        considered: &mut Found,
        loc: Loc,
    ) -> Vec<Candidate> {
        let name = DeclName::Operator(operator);
        let mut candidates = Vec::new();
        if let Some(class) = self.as_class(operands[0].ty)
            && (self.try_complete(operands[0].ty, Some(loc)) || matches!(self[class].state.progress, Lazy::InProgress))
        {
            let members = self.lookup_member(class, name, Wanted::Anything);
            let call = Call { object: Some(&operands[0]), ..Call::new(&operands[1..], loc) };
            candidates = self.candidates(&members, &call);
            considered.extend(members);
            if candidates.iter().any(|candidate| self.is_unbeatable(candidate, operands)) {
                return candidates;
            }
        }
        if operator == Operator::Subscript {
            return candidates;
        }
        let mut functions = self.lookup(name, Wanted::NonMember);
        self.lookup_by_arguments(name, operands, &mut functions);
        let mut free = self.candidates(&functions, &Call::new(operands, loc));
        // Without a class operand, a function must take one of the enumerations as it is.
        if operands.iter().all(|operand| self.as_class(operand.ty).is_none()) {
            free.retain(|candidate| {
                let params = candidate.function.map_or(&[][..], |function| &self.signature(function).params);
                params.iter().zip(operands).any(|(&param, operand)| {
                    self.as_enum(operand.ty).is_some()
                        && self.as_enum(self.non_reference(param)) == self.as_enum(operand.ty)
                })
            });
        }
        considered.extend(functions);
        candidates.extend(free);
        candidates
    }

    /// A plain member that takes its operands exactly could at most tie with another function, and looking for the
    /// others means loading every operator of that name in the library.
    fn is_unbeatable(&self, candidate: &Candidate, operands: &[Expr]) -> bool {
        candidate.function.is_some_and(|function| self[function].instance.is_none())
            && candidate.conversions.iter().zip(operands).all(|(sequence, operand)| sequence.is_perfect(operand))
    }

    fn add_rewritten_candidates(
        &mut self,
        operator: Operator,
        operands: &[Expr],
        candidates: &mut Vec<Candidate>,
        loc: Loc,
    ) {
        use BinaryOp::*;
        let target = match operator {
            Operator::Binary(Eq | Ne) => Operator::Binary(Eq),
            Operator::Binary(Lt | Gt | Le | Ge | Spaceship) => Operator::Binary(Spaceship),
            _ => return,
        };
        if target != operator {
            let forward = self.operator_candidates(target, operands, &mut Found::new(), loc);
            candidates
                .extend(forward.into_iter().map(|candidate| Candidate { rewrite: Rewrite::Forward, ..candidate }));
        }
        let swapped: Vec<_> = operands.iter().rev().cloned().collect();
        for mut candidate in self.operator_candidates(target, &swapped, &mut Found::new(), loc) {
            candidate.conversions.reverse();
            candidates.push(Candidate { rewrite: Rewrite::Reversed, ..candidate });
        }
    }

    /// The built-in forms worth trying: those whose parameters some operand has, or converts to, without a further step.
    fn builtin_forms(&mut self, operator: Operator, operands: &[Expr]) -> Vec<SmallVec<[Type; 2]>> {
        use BinaryOp::*;
        let mut reached: SmallVec<[SmallVec<[Type; 4]>; 2]> = SmallVec::new();
        for operand in operands {
            reached.push(if self.as_class(operand.ty).is_some() {
                self.convertible_types(operand)
            } else {
                smallvec![self.type_with_category(operand)]
            });
        }
        let mut values = reached.clone();
        values.iter_mut().flatten().for_each(|ty| *ty = self.decayed(self.non_reference(*ty)));
        let numbers = |index: usize, wants_integer: bool| -> SmallVec<[Type; 4]> {
            // A conversion function template can give whatever the other operand has.
            let own = if values[index].is_empty() { &values[values.len() - 1 - index] } else { &values[index] };
            let is_wanted =
                |ty: Type| if wants_integer { self.is_integer_like(ty) } else { self.is_arithmetic_like(ty) };
            own.iter().filter(|&&ty| is_wanted(ty)).map(|&ty| self.promoted(ty)).collect()
        };
        let pointers = |index: usize| {
            values[index].iter().copied().filter(|&ty| self.pointee(ty).is_some()).collect::<SmallVec<[Type; 4]>>()
        };
        let targets = || {
            reached[0].iter().copied().filter(
                |&ty| matches!(self[ty], TypeKind::LvalueRef(to) if !to.is_const() && self.as_enum(to).is_none()),
            )
        };
        let wants_integer = |op| matches!(op, Rem | And | Or | Xor | Shl | Shr);
        let mut forms: Vec<SmallVec<[Type; 2]>> = Vec::new();
        let mut add = |lefts: &[Type], rights: &[Type]| {
            for &left in lefts {
                forms.extend(rights.iter().map(|&right| [left, right][..operands.len()].into()));
            }
        };
        match (operator, operands.len()) {
            (Operator::Not | Operator::Binary(LogicalAnd | LogicalOr), _) => add(&[Type::BOOL], &[Type::BOOL]),
            (Operator::Increment | Operator::Decrement, _) => add(&targets().collect::<Vec<_>>(), &[Type::INT]),
            (Operator::Complement, _) => add(&numbers(0, true), &[Type::INT]),
            (Operator::Binary(op @ (Add | Sub | Mul)), 1) => {
                add(&if op == Mul { SmallVec::new() } else { numbers(0, false) }, &[Type::INT]);
                add(&if op == Sub { SmallVec::new() } else { pointers(0) }, &[Type::INT]);
            }
            (_, 1) | (Operator::Binary(Comma | DotStar), _) => {}
            (Operator::Binary(ArrowStar), _) => add(&pointers(0), &values[1]),
            (Operator::CompoundAssign(op), _) => {
                for target in targets() {
                    let is_pointer = self.pointee(self.non_reference(target)).is_some();
                    add(&[target], &if is_pointer { smallvec![Type::LONG] } else { numbers(1, wants_integer(op)) });
                }
            }
            (Operator::Subscript | Operator::Binary(_), _) => {
                let op = if let Operator::Binary(op) = operator { Some(op) } else { None };
                if let Some(op) = op {
                    add(&numbers(0, wants_integer(op)), &numbers(1, wants_integer(op)));
                }
                if matches!(op, None | Some(Add | Sub)) {
                    add(&pointers(0), &[Type::LONG]);
                }
                if matches!(op, None | Some(Add)) {
                    add(&[Type::LONG], &pointers(1));
                }
                let compares = matches!(op, Some(Eq | Ne | Lt | Gt | Le | Ge | Spaceship));
                for &ty in values.iter().flatten() {
                    let is_comparable = self.is_scalar(ty) && !ty.is_arithmetic();
                    if (compares && is_comparable) || (op == Some(Sub) && self.pointee(ty).is_some()) {
                        add(&[ty], &[ty]);
                    }
                }
            }
            _ => {}
        }
        let mut seen = rustc_hash::FxHashSet::default();
        forms.retain(|form| seen.insert(form.clone()));
        forms
    }
}
