//! What a name is as an expression.

use crate::display::name_text;
use crate::names::{NameScope, Resolved, decl_name};
use crate::operand::UnresolvedKind;
use crate::prelude::*;

impl Checker {
    /// A name that is not the callee of a call.
    pub(crate) fn resolved_name_expr(&mut self, name: &ast::Name, resolved: Resolved) -> Checked<Expr> {
        let expr = self.name_expr(name, resolved)?;
        match expr.as_overloads() {
            Some(set) if set.functions.is_empty() => Err(self.not_found(set.name, None, expr.loc)),
            _ => Ok(expr),
        }
    }

    /// An unqualified name that finds nothing is an empty overload set, which a call may yet fill by its arguments.
    pub(super) fn name_expr(&mut self, name: &ast::Name, resolved: Resolved) -> Checked<Expr> {
        let Resolved::Found(found, scope) = resolved else { return Err(Failed) };
        if let (Some(identifier), true) = (name.as_identifier(), found.is_empty())
            && let Some(predefined) = self.predefined_name(identifier, name.last.loc)
        {
            return Ok(predefined);
        }
        self.found_expr(found, scope, &name.last, None)
    }

    pub(crate) fn predefined_name(&mut self, name: Symbol, loc: Loc) -> Option<Expr> {
        match name.as_str() {
            "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => {
                Some(self.function_name_expr(name.as_str() == "__PRETTY_FUNCTION__", loc))
            }
            text => super::builtins::is_builtin(text).then(|| Expr::unresolved(UnresolvedKind::Builtin(name), loc)),
        }
    }

    pub(super) fn function_name_expr(&mut self, is_pretty: bool, loc: Loc) -> Expr {
        let text = match self.owner() {
            Owner::Function(function) if is_pretty => self.function_text(function),
            Owner::Function(function) => self.unqualified_name(function),
            _ => String::new(),
        };
        self.string(text.as_bytes().into(), Type::CHAR, loc)
    }

    /// `object` is what stands before `.`, if anything does.
    pub(super) fn found_expr(
        &mut self,
        mut found: Found,
        scope: Option<NameScope>,
        segment: &ast::Segment,
        object: Option<Expr>,
    ) -> Checked<Expr> {
        let (name, loc) = (decl_name(&segment.id), segment.loc);
        let naming = match (&object, scope) {
            (Some(object), _) => self.as_class(object.ty),
            (None, Some(NameScope::Class(class))) => Some(class),
            _ => None,
        };
        if let (ast::Id::Conversion(ty), Some(class)) =
            (&segment.id, naming.or(self.scope().this.and_then(|this| self.as_class(this))))
        {
            found = self.conversion_named(class, ty, loc)?;
        }
        let is_function = |binding: &Binding| self.function_or_pattern(binding.entity).is_some();
        if found.iter().any(is_function) || (found.is_empty() && scope.is_none() && object.is_none()) {
            let is_qualified = scope.is_some();
            let wants_adl = !is_qualified
                && object.is_none()
                && found.iter().all(|binding| !matches!(binding.owner, Owner::Class(_)));
            let explicit_args = segment.args.as_ref().map(|args| self.written_args(args)).transpose()?;
            let set = OverloadSet {
                name,
                functions: found,
                explicit_args,
                object,
                is_qualified,
                wants_adl,
                is_address: false,
            };
            return Ok(Expr::unresolved(UnresolvedKind::Overloads(set), loc));
        }
        let entity = self.only_entity(&found, scope.or(naming.map(NameScope::Class)), segment)?;
        self.check_access(found[0].owner, found[0].access, naming, name, loc)?;
        let value = match (entity, &segment.args) {
            (Entity::Field(field), None) => {
                if let Some(class) = object.as_ref().and(naming) {
                    self.check_object_access(found[0], class, name, loc)?;
                }
                return self.field_expr(object, field, found[0].owner, scope, loc);
            }
            (Entity::Template(template), Some(args))
                if matches!(self[template].kind, TemplateOf::Variable | TemplateOf::Concept) =>
            {
                let args = self.template_args(template, args, loc)?;
                if self[template].kind == TemplateOf::Concept {
                    return Ok(Expr::bool(self.concept_holds(template, args), loc));
                }
                let variable = self.specialize_variable(template, args, loc)?;
                self.variable_use(variable, loc)?
            }
            (
                Entity::Variable(_) | Entity::Enumerator(_) | Entity::Arg(Arg::Value(_)) | Entity::Parameter(..),
                None,
            ) => self.entity_expr(entity, loc)?,
            _ => bail!(self, loc, "not-a-value", "`{}` is not a value", name_text(name)),
        };
        match object {
            Some(object) => self.after(object, value),
            None => Ok(value),
        }
    }

    /// The conversion functions that `operator T` names, with templates specialized for it.
    fn conversion_named(&mut self, class: ClassId, ty: &ast::TypeExpr, loc: Loc) -> Checked<Found> {
        let ty = self.type_expr(ty)?;
        let mut found = self.conversion_functions(self.class_type(class), loc);
        for binding in &mut found {
            if let Entity::Template(template) = binding.entity
                && let Some(function) = self.deduce_from_conversion(template, ty, loc)
            {
                binding.entity = Entity::Function(function);
            }
        }
        found.retain(
            |binding| matches!(binding.entity, Entity::Function(function) if self[function].declared_result == ty),
        );
        Ok(found)
    }

    pub(crate) fn entity_expr(&mut self, entity: Entity, loc: Loc) -> Checked<Expr> {
        match entity {
            Entity::Variable(variable) => self.variable_use(variable, loc),
            Entity::Enumerator(id) => Ok(Expr::folded(Value::Int(self[id].value), self[id].ty, loc)),
            Entity::Arg(Arg::Value(constant)) => self.constant_expr(constant, loc),
            Entity::Parameter(_, Arg::Type(ty)) => Ok(self.stand_in(self.non_reference(ty), Category::Lvalue, loc)),
            _ => bail!(self, loc, "not-a-value", "this is not a value"),
        }
    }

    pub(super) fn variable_use(&mut self, variable: VariableId, loc: Loc) -> Checked<Expr> {
        let ty = self[variable].ty;
        self[variable].state.mentions += 1;
        if self.placeholder_in(ty).is_some() || matches!(self[ty], TypeKind::Array(_, None)) {
            self.variable_initializer(variable);
            if self.placeholder_in(self[variable].ty).is_some() {
                if matches!(self[variable].state.initializer, Lazy::Failed) {
                    return Err(Failed);
                }
                bail!(
                    self,
                    loc,
                    "placeholder",
                    "`{}` is used before its type is deduced",
                    self.decl_name(Decl::Variable(variable))
                );
            }
        }
        let is_automatic = matches!(self[variable].storage, Storage::Automatic | Storage::Parameter);
        if is_automatic && self[variable].owner != self.owner() {
            return self.outer_variable(variable, loc);
        }
        match self[variable].state.part_of {
            Some((whole, part)) => self.part_expr(whole, part, loc),
            None => Ok(self.variable_expr(variable, loc)),
        }
    }

    /// `&operand`, where a qualified member's name gives a pointer to member.
    pub(super) fn address_expr(&mut self, written: &ast::Expr, loc: Loc) -> Checked<Expr> {
        let mut operand = match &written.kind {
            ast::ExprKind::Name(name) if name.is_qualified() => {
                let resolved = self.resolve_name(name, crate::lookup::Wanted::Anything)?;
                if let Resolved::Found(found, Some(NameScope::Class(naming))) = &resolved
                    && let [Binding { entity: Entity::Field(field), owner, access, .. }] = found[..]
                {
                    self.check_access(owner, access, Some(*naming), decl_name(&name.last.id), loc)?;
                    return self.field_pointer(field, loc);
                }
                self.name_expr(name, resolved)?
            }
            _ => self.callee(written)?,
        };
        let Some(set) = operand.overloads_mut() else { return self.unary(UnaryOp::AddressOf, operand, loc) };
        set.is_address = true;
        match set.functions[..] {
            [] => Err(self.not_found(set.name, None, written.loc)),
            [Binding { entity: Entity::Function(function), .. }] => self.overload_value(set, function, loc),
            _ => Ok(operand),
        }
    }

    fn field_pointer(&mut self, field: FieldId, loc: Loc) -> Checked<Expr> {
        let Field { ty: member, bit_width, .. } = self[field];
        if self.is_reference(member) || bit_width.is_some() {
            bail!(self, loc, "invalid-operands", "there is no pointer to a reference or a bit-field");
        }
        let path = self.field_path(field).0;
        let class = self.class_type(self[path[0]].class);
        let outer_bits: u64 = path[..path.len() - 1].iter().map(|&outer| self.field_offset_bits(outer)).sum();
        let value = Value::MemberPointer(Member::Field(field), outer_bits as i64 / 8);
        Ok(Expr::prvalue(ExprKind::Constant(value), self.intern_type(TypeKind::MemberPointer { class, member }), loc))
    }
}
