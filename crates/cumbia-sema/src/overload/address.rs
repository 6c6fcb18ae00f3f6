//! An overloaded name used as a value, where only the wanted type can say which function is meant.

use crate::display::name_text;
use crate::operand::UnresolvedKind;
use crate::prelude::*;

impl Checker {
    /// An operand with a type of its own, for a context that offers none.
    pub(crate) fn resolved(&mut self, expr: Expr) -> Checked<Expr> {
        match expr.as_unresolved() {
            None => Ok(expr),
            Some(UnresolvedKind::Overloads(set)) => self.overload_for_type(set, Type::VOID, expr.loc),
            Some(UnresolvedKind::List(..)) => bail!(self, expr.loc, "no-type", "a braced list cannot be used here"),
            Some(_) => bail!(self, expr.loc, "no-type", "this function can only be called"),
        }
    }

    /// The function of the set that a pointer, reference or member pointer of type `target` can take. For any other
    /// type, the set must name just one.
    pub(crate) fn overload_for_type(&mut self, set: &OverloadSet, target: Type, loc: Loc) -> Checked<Expr> {
        let target = self.non_reference(target);
        let (ty, is_member) = match self[target] {
            TypeKind::Pointer(ty) => (ty, false),
            TypeKind::MemberPointer { member, .. } => (member, true),
            _ => (target, false),
        };
        let wanted = self.as_function(ty).cloned();
        let mut matches = Vec::new();
        for binding in &set.functions {
            let function = match binding.entity {
                Entity::Function(function) if set.explicit_args.is_none() => Some(function),
                Entity::Template(template) if wanted.is_some() || set.explicit_args.is_some() => {
                    self.deduce_from_signature(template, set.explicit_args.as_deref(), wanted.as_ref(), loc)
                }
                Entity::Template(_) => {
                    bail!(self, loc, "overloaded", "nothing here tells which `{}` is meant", name_text(set.name))
                }
                _ => None,
            };
            let Some(function) = function.filter(|&function| self.function_is_satisfied(function)) else { continue };
            if set.functions.len() > 1 && self.is_never_addressed(function) {
                continue;
            }
            if wanted.is_some() {
                self.settle_result(function);
                let own = self.function_type(function);
                if is_member != self[function].is(FunctionFlags::HAS_THIS)
                    || !(own == ty || self.drops_noexcept(own, ty))
                {
                    continue;
                }
            }
            matches.push(function);
        }
        // One signature may be defined once for each side.
        if matches.iter().all(|&function| self[function].signature == self[matches[0]].signature) {
            let best = matches.iter().map(|&function| self.side_preference(function)).max();
            matches.retain(|&function| Some(self.side_preference(function)) == best);
        }
        match self.most_specialized(&matches).filter(|_| wanted.is_some() || matches.len() == 1) {
            Some(function) => self.overload_value(set, function, loc),
            None if matches.is_empty() && wanted.is_some() => {
                bail!(self, loc, "overloaded", "no `{}` has the type `{}`", name_text(set.name), self.type_name(ty))
            }
            None => bail!(self, loc, "overloaded", "nothing here tells which `{}` is meant", name_text(set.name)),
        }
    }

    /// What the set is as an expression, once `function` has been picked from it.
    pub(crate) fn overload_value(&mut self, set: &OverloadSet, function: FunctionId, loc: Loc) -> Checked<Expr> {
        let entity =
            self[function].instance.map_or(Entity::Function(function), |instance| Entity::Template(instance.template));
        if let Some(binding) = set.functions.iter().find(|binding| binding.entity == entity) {
            self.check_access(binding.owner, binding.access, None, set.name, loc)?;
        }
        self.use_function(function, loc)?;
        let ty = self.function_type(function);
        if let Some(class) = self[function].this_class() {
            if !set.is_address || !set.is_qualified || set.object.is_some() {
                bail!(
                    self,
                    loc,
                    "member-function",
                    "`{}` must be called, or named as `&Class::member`",
                    name_text(set.name)
                );
            }
            let ty = self.intern_type(TypeKind::MemberPointer { class: self.class_type(class), member: ty });
            return Ok(Expr::prvalue(ExprKind::Constant(Value::MemberPointer(Member::Function(function), 0)), ty, loc));
        }
        let mut value = Expr::lvalue(ExprKind::Function(function), ty, loc);
        if let Some(object) = &set.object {
            value = self.after(object.clone(), value)?;
        }
        Ok(if set.is_address { self.address_of(value) } else { value })
    }
}
