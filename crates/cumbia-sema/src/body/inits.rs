//! The initialization of a constructor's bases and members.

use crate::class::Defaults;
use crate::decl::TagUse;
use crate::lookup::Wanted;
use crate::prelude::*;

impl Checker {
    pub(super) fn constructor_inits(
        &mut self,
        function: FunctionId,
        written: &[ast::MemberInit],
    ) -> Checked<Vec<SubobjectInit>> {
        let Some(class) = self[function].class().filter(|_| self[function].name == DeclName::Constructor) else {
            return match written.first() {
                Some(init) => bail!(self, init.loc, "misplaced", "only a constructor can initialize members"),
                None => Ok(Vec::new()),
            };
        };
        let mut given = Vec::new();
        for init in written {
            self.once_or_expand(init.pack.as_ref(), init.loc, |checker| {
                let (target, ty) = checker.init_target(class, init)?;
                if given.iter().any(|earlier: &SubobjectInit| earlier.target == target) {
                    bail!(checker, init.loc, "redefinition", "this is initialized twice");
                }
                let (kind, args) = checker.initializer_args(&init.init)?;
                given.push(SubobjectInit { target, value: checker.initialize(ty, kind, args, init.loc)? });
                Ok(())
            })?;
        }
        if given.iter().any(|init| matches!(init.target, Subobject::This)) {
            if given.len() > 1 {
                bail!(self, written[0].loc, "misplaced", "a delegating constructor can initialize nothing else");
            }
            return Ok(given);
        }
        self.subobject_inits(class, given, Defaults::Checked, self[function].loc)
    }

    fn init_target(&mut self, class: ClassId, init: &ast::MemberInit) -> Checked<(Subobject, Type)> {
        let ty = match &init.target {
            ast::TypeSpec::Name(name) => {
                let member = name
                    .as_identifier()
                    .and_then(|name| self.own_members(class, DeclName::Ident(name), Wanted::Anything, u32::MAX).pop());
                match member.map(|binding| binding.entity) {
                    Some(Entity::Field(field)) => {
                        return Ok((Subobject::Field(self.field_path(field).0), self[field].ty));
                    }
                    Some(Entity::Error) => return Err(Failed),
                    _ => self.name_type(name, Wanted::Scope)?,
                }
            }
            other => self.type_spec(other, TagUse::Mention, init.loc)?,
        };
        let target = self.as_class(ty).and_then(|target| {
            if target == class { Some(Subobject::This) } else { self.base_subobject(class, target) }
        });
        let target = target.ok_or_else(|| {
            error!(self, init.loc, "invalid-base", "`{}` is not a direct or virtual base", self.type_name(ty))
        })?;
        Ok((target, ty.unqualified()))
    }

    /// The fields that lead to `field` through anonymous unions and structs, and the variable they start from, if any.
    pub(crate) fn field_path(&self, field: FieldId) -> (Vec<FieldId>, Option<VariableId>) {
        let (mut path, variable) = match self[self[field].class].state.anonymous_object {
            Some(Entity::Field(outer)) => self.field_path(outer),
            Some(Entity::Variable(variable)) => (Vec::new(), Some(variable)),
            _ => (Vec::new(), None),
        };
        path.push(field);
        (path, variable)
    }

    /// Puts the `given` initializers in order, and adds those of the subobjects that they leave out.
    pub(crate) fn subobject_inits(
        &mut self,
        class: ClassId,
        mut given: Vec<SubobjectInit>,
        defaults: Defaults,
        loc: Loc,
    ) -> Checked<Vec<SubobjectInit>> {
        let mut inits = Vec::new();
        for (target, base) in self.bases_in_order(class) {
            inits.push(match given.iter().position(|init| init.target == target) {
                Some(index) => given.swap_remove(index),
                None => SubobjectInit { target, value: self.default_initialize(self.class_type(base), loc)? },
            });
        }
        let given = given
            .into_iter()
            .filter_map(|init| if let Subobject::Field(path) = init.target { Some((path, init.value)) } else { None });
        self.field_inits(class, &[], &mut given.collect(), defaults, &mut inits, loc)?;
        Ok(inits)
    }

    fn field_inits(
        &mut self,
        class: ClassId,
        prefix: &[FieldId],
        given: &mut Vec<(Vec<FieldId>, Expr)>,
        defaults: Defaults,
        inits: &mut Vec<SubobjectInit>,
        loc: Loc,
    ) -> Checked<()> {
        let mut fields = self.value_fields(class);
        if self[class].key == ClassKey::Union {
            let is_named = |&field: &FieldId| given.iter().any(|(path, _)| path.get(prefix.len()) == Some(&field));
            let chosen = fields
                .iter()
                .copied()
                .find(is_named)
                .or_else(|| fields.iter().copied().find(|&field| self[field].state.default.is_some()));
            // A defaulted constructor looks at every member, to be deleted if one of them needs constructing.
            if chosen.is_some() || defaults == Defaults::Checked {
                fields = chosen.into_iter().collect();
            }
        }
        for field in fields {
            let (ty, path) = (self[field].ty, [prefix, &[field]].concat());
            let value = match (given.iter().position(|entry| entry.0 == path), self.as_class(ty)) {
                (Some(index), _) => given.swap_remove(index).1,
                (None, Some(inner)) if self[field].name.is_none() && defaults == Defaults::Checked => {
                    self.field_inits(inner, &path, given, defaults, inits, loc)?;
                    continue;
                }
                _ if self[field].state.default.is_some() && defaults == Defaults::Skipped => continue,
                _ if self[field].state.default.is_some() => self.default_member_init(field)?,
                _ if self.is_reference(ty)
                    || (ty.is_const() && self.is_scalar(ty) && self[class].key != ClassKey::Union) =>
                {
                    bail!(self, loc, "uninitialized", "`{}` must be initialized", self[field].name.unwrap_or_default());
                }
                _ => self.default_initialize(ty, loc)?,
            };
            inits.push(SubobjectInit { target: Subobject::Field(path), value });
        }
        Ok(())
    }

    pub(crate) fn default_member_init(&mut self, field: FieldId) -> Checked<Expr> {
        let (init, env) = self[field].state.default.clone().ok_or(Failed)?;
        let Field { ty, loc, .. } = self[field];
        let class = self[self.field_path(field).0[0]].class;
        let env = self.this_env(env.complete(), self.class_type(class));
        self.on_demand(Demand::Class(class), loc, env, |checker| {
            let (kind, args) = checker.initializer_args(&init)?;
            checker.initialize(ty, kind, args, loc)
        })
    }
}
