//! Enumerations.

use super::TagUse;
use crate::lookup::Wanted;
use crate::prelude::*;
use crate::scope::ScopeKind;

impl Checker {
    pub(crate) fn enum_specifier(&mut self, spec: &ast::EnumSpec, tag_use: TagUse) -> Checked<Type> {
        let declares = spec.enumerators.is_some() || spec.underlying.is_some() || spec.is_scoped;
        let identifier = spec.name.as_ref().and_then(|name| name.as_identifier());
        let earlier = match (&spec.name, identifier) {
            (Some(name), _) if !declares || identifier.is_none() => Some(self.name_type(name, Wanted::Scope)?),
            (_, Some(name)) => self
                .declared_here(DeclName::Ident(name))
                .into_iter()
                .find_map(|entity| if let Entity::Tag(ty) = entity { Some(ty) } else { None }),
            _ => None,
        };
        let ty = match earlier {
            Some(ty) if !declares && self.is_dependent(ty) => return Ok(ty),
            Some(ty) => ty,
            None => self.new_enum(spec, identifier)?,
        };
        let id = self
            .as_enum(ty)
            .ok_or_else(|| error!(self, spec.loc, "not-an-enum", "`{}` is not an enumeration", self.type_name(ty)))?;
        if let Some(name) = identifier.filter(|_| declares) {
            self.bind(DeclName::Ident(name), Entity::Tag(ty), tag_use.access());
        }
        if let Some(enumerators) = &spec.enumerators {
            if !self[id].enumerators.is_empty() {
                bail!(self, spec.loc, "redefinition", "`{}` is defined twice", self.type_name(ty));
            }
            let env = match &spec.name {
                Some(name) => self.qualified_env(name)?,
                None => self.env,
            };
            let env = self.child_env(env, ScopeKind::Enum(id));
            self.with_env(env, |checker| checker.define_enum(id, ty, enumerators, tag_use.access()))?;
        }
        Ok(ty)
    }

    fn new_enum(&mut self, spec: &ast::EnumSpec, name: Option<Symbol>) -> Checked<Type> {
        let underlying = match &spec.underlying {
            Some(written) => self.plain_type(written)?.unqualified(),
            None if spec.is_scoped => Type::INT,
            None => Type::UNSIGNED,
        };
        if !underlying.is_integral() {
            bail!(self, spec.loc, "invalid-type", "the underlying type of an enumeration must be an integer type");
        }
        let owner = self.owner();
        let enumeration = Enum {
            name,
            owner,
            loc: spec.loc,
            attrs: self.attributes(&[&spec.attributes])?,
            discriminator: self
                .next_discriminator(owner, name.map_or(crate::body::Numbered::Unnamed, crate::body::Numbered::Type)),
            is_scoped: spec.is_scoped,
            is_fixed: spec.is_scoped || spec.underlying.is_some(),
            underlying,
            promoted: self.promoted(underlying),
            enumerators: Default::default(),
        };
        let id = self.add_enum(enumeration);
        Ok(self.intern_type(TypeKind::Enum(id)))
    }

    fn define_enum(&mut self, id: EnumId, ty: Type, enumerators: &[ast::Enumerator], access: Access) -> Checked<()> {
        let fixed = self[id].is_fixed.then_some(self[id].underlying);
        let (mut next, mut next_type) = (0, fixed.unwrap_or(Type::INT));
        let mut result = Ok(());
        for written in enumerators {
            let (name, loc) = (written.name, written.loc);
            if let Some(value) = &written.value {
                match self.enumerator_value(value, fixed) {
                    Ok(given) => (next, next_type) = given,
                    Err(failed) => result = Err(failed),
                }
            } else if !self.can_represent(next_type, next) {
                if fixed.is_some() {
                    result =
                        Err(error!(self, loc, "overflow", "`{name}` does not fit in `{}`", self.type_name(next_type)));
                }
                next_type = self.first_holding(&[Type::UNSIGNED, Type::LONG, Type::SIZE], next, next);
            }
            let enumerator = self.add_enumerator(Enumerator { name, ty: next_type, value: next, loc });
            let may_clash = !self[id].is_scoped && !self.is_system(loc);
            let clashes = may_clash
                && self
                    .declared_here(DeclName::Ident(name))
                    .iter()
                    .any(|entity| !matches!(entity, Entity::Tag(_) | Entity::Error));
            if self[id].enumerators.insert(name, enumerator).is_some() || clashes {
                result = Err(error!(self, loc, "redefinition", "`{name}` is defined twice"));
            }
            if !self[id].is_scoped {
                self.bind(DeclName::Ident(name), Entity::Enumerator(enumerator), access);
            }
            next = next.wrapping_add(1);
        }
        let members: Vec<_> = self[id].enumerators.values().copied().collect();
        if fixed.is_none() {
            let values = members.iter().map(|&member| self[member].value);
            let (low, high) = (values.clone().min().unwrap_or(0), values.max().unwrap_or(0));
            let small =
                [Builtin::UnsignedChar, Builtin::SignedChar, Builtin::UnsignedShort, Builtin::Short].map(Type::builtin);
            let small = if self[id].attrs.has(AttrFlags::PACKED) { &small[..] } else { &[] };
            self[id].underlying =
                self.first_holding(&[small, &[Type::UNSIGNED, Type::INT, Type::SIZE, Type::LONG]].concat(), low, high);
            self[id].promoted = self.first_holding(&[Type::INT, Type::UNSIGNED, Type::LONG, Type::SIZE], low, high);
        }
        for member in members {
            self[member].ty = ty;
        }
        result
    }

    fn enumerator_value(&mut self, written: &ast::Expr, fixed: Option<Type>) -> Checked<(i128, Type)> {
        let value = self.as_constant(|checker| checker.expr(written))?;
        let Some(ty) = fixed else {
            // As in g++, another enumeration's value is promoted rather than given its underlying type.
            let own = Some(value.ty.unqualified()).filter(|ty| ty.is_integral());
            let value = self.integer_operand(value)?;
            let ty = own.unwrap_or(value.ty);
            return Ok((self.constant_int(&value)?, ty));
        };
        match self.converted_constant(value, ty)? {
            Value::Int(value) => Ok((value, ty)),
            _ => Err(Failed),
        }
    }

    fn first_holding(&self, types: &[Type], low: i128, high: i128) -> Type {
        let holds = |&ty: &Type| self.can_represent(ty, low) && self.can_represent(ty, high);
        types.iter().copied().find(holds).unwrap_or(Type::builtin(Builtin::Int128))
    }
}
