//! Structured bindings: an unnamed object, and names for its parts.

use crate::lookup::{Wanted, ident};
use crate::names::NameScope;
use crate::operand::UnresolvedKind;
use crate::prelude::*;
use crate::template::Written;

impl Checker {
    pub(crate) fn declare_bindings(&mut self, syntax: &Syntax, ty: Type, value: Option<Expr>) -> Checked<()> {
        let (names, loc) = (&syntax.declarator().bindings, syntax.loc());
        let bound = self.bind_parts(syntax, ty, value, loc);
        for &(name, _) in names.iter().filter(|_| bound.is_err()) {
            self.bind(DeclName::Ident(name), Entity::Error, Access::Public);
        }
        bound
    }

    fn bind_parts(&mut self, syntax: &Syntax, mut ty: Type, value: Option<Expr>, loc: Loc) -> Checked<()> {
        let mut value = match value {
            Some(value) => value,
            None => self
                .initializer_args(&syntax.init_declarator().init)?
                .1
                .pop()
                .ok_or_else(|| error!(self, loc, "uninitialized", "a structured binding needs an initializer"))?,
        };
        if let Some([only]) = value.as_list() {
            value = only.clone();
        }
        let whole = if self.element_type(value.ty).is_some() && !self.is_reference(ty) {
            ty = value.ty.with_cv(ty.cv());
            let copy = self.copy_subobject(ty, value.materialized())?;
            let whole = self.new_local(None, ty, Some(copy), loc);
            self.bodies.declared.push(whole);
            whole
        } else {
            self.declare_hidden(ty, value)?
        };
        let names = &syntax.declarator().bindings;
        let specifiers = syntax.specs().flags;
        self.place_hidden(whole, specifiers, &format!("__whole_{}", names[0].0));
        let parts = self.parts_of(whole, loc)?;
        if parts.len() != names.len() {
            bail!(
                self,
                loc,
                "binding-count",
                "`{}` has {} parts, not {}",
                self.type_name(self[whole].ty),
                parts.len(),
                names.len()
            );
        }
        for (&(name, loc), part) in names.iter().zip(parts) {
            let (declared, variable) = match part {
                Ok(part) => {
                    let value = self.part_expr(whole, part, loc)?;
                    let declared = if let Part::Field(field) = part
                        && self.is_reference(self[field].ty)
                    {
                        self[field].ty
                    } else {
                        value.ty
                    };
                    let variable = self.new_local(Some(name), value.ty, None, loc);
                    self[variable].storage =
                        if self[whole].storage == Storage::Automatic { Storage::Parameter } else { Storage::Static };
                    self[variable].state.part_of = Some((whole, part));
                    (declared, variable)
                }
                Err((declared, value)) => {
                    let reference =
                        if value.is_lvalue() { self.lvalue_ref_to(declared) } else { self.rvalue_ref_to(declared) };
                    let variable = self.declare_hidden(reference, value)?;
                    self.place_hidden(variable, specifiers, &format!("__part_{name}"));
                    (declared, variable)
                }
            };
            self[variable].name.get_or_insert(name);
            self[variable].state.binding_type = Some(declared);
            self.bind(DeclName::Ident(name), Entity::Variable(variable), Access::Public);
        }
        Ok(())
    }

    pub(crate) fn part_expr(&mut self, whole: VariableId, part: Part, loc: Loc) -> Checked<Expr> {
        let object = self.variable_expr(whole, loc);
        match part {
            Part::Element(index) => self.subscript(object, Expr::int(index.into(), Type::LONG, loc), loc),
            Part::Field(field) => {
                self.base_object(object, self[field].class).map(|object| self.field_of(object, field, loc))
            }
        }
    }

    /// The subobjects; or for a class that acts as a tuple, the type and the value of each element.
    fn parts_of(&mut self, whole: VariableId, loc: Loc) -> Checked<Vec<Result<Part, (Type, Expr)>>> {
        let object = self.variable_expr(whole, loc);
        if let TypeKind::Array(_, Some(length)) = self[object.ty] {
            return Ok((0..length).map(Part::Element).map(Ok).collect());
        }
        let Some(mut class) = self.as_class(object.ty) else {
            bail!(self, loc, "binding-count", "`{}` has no parts", self.type_name(object.ty))
        };
        self.require_complete(object.ty, loc)?;
        if let Some(size) = self.std_member("tuple_size", &[Arg::Type(object.ty)], "value", loc) {
            let size = self.entity_expr(size, loc).and_then(|size| self.integer_operand(size))?;
            let object = if matches!(self[self[whole].ty], TypeKind::LvalueRef(_)) { object } else { object.moved() };
            return (0..self.constant_int(&size)?)
                .map(|index| self.tuple_part(class, object.clone(), index, loc).map(Err))
                .collect();
        }
        while self[class].fields.is_empty()
            && let Some(base) = self[class].bases.clone().into_iter().find(|base| !self.is_empty_class(base.class))
        {
            class = base.class;
        }
        Ok(self[class]
            .fields
            .iter()
            .filter(|&&field| self[field].name.is_some())
            .map(|&field| Ok(Part::Field(field)))
            .collect())
    }

    fn tuple_part(&mut self, class: ClassId, object: Expr, index: i128, loc: Loc) -> Checked<(Type, Expr)> {
        let index = self.constant_arg(Type::SIZE, Value::Int(index));
        let Some(Entity::Typedef(ty)) = self.std_member("tuple_element", &[index, Arg::Type(object.ty)], "type", loc)
        else {
            bail!(self, loc, "binding-count", "`std::tuple_element` gives no type for `{}`", self.type_name(object.ty));
        };
        let name = ident("get");
        let members = self.lookup_member(class, name, Wanted::Anything);
        let is_member = members.iter().any(|member| matches!(member.entity, Entity::Template(_)));
        let (functions, object, args) =
            if is_member { (members, Some(object), Vec::new()) } else { (Found::new(), None, vec![object]) };
        let explicit_args = Some(vec![Written::Arg(index)]);
        let set = OverloadSet {
            name,
            functions,
            explicit_args,
            object,
            is_qualified: false,
            wants_adl: !is_member,
            is_address: false,
        };
        Ok((ty, self.call(Expr::unresolved(UnresolvedKind::Overloads(set), loc), args, loc)?))
    }

    /// `std::template<args>::member`, if there is one.
    fn std_member(&mut self, template: &str, args: &[Arg], member: &str, loc: Loc) -> Option<Entity> {
        let Entity::Template(template) = self.std_entity(template)? else { return None };
        let args = self.intern_args(args);
        let found = self.quietly(|checker| {
            let ty = checker.specialization_type(template, args, loc)?;
            checker.lookup_in(checker.as_class(ty).map(NameScope::Class), ident(member), Wanted::Anything, loc)
        });
        found?.first().map(|binding| binding.entity)
    }
}
