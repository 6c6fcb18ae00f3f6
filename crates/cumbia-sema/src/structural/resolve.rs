//! From structural names to a checker's ids, instantiating templates and checking bodies as far as that needs.

use rustc_hash::FxHashMap;

use super::{Head, StructuralName, TokenPlace};
use crate::lookup::Wanted;
use crate::prelude::*;

impl Checker {
    /// What a name that was given in this view means now, if anything.
    pub fn resolve_decl(&mut self, name: StructuralName) -> Option<Decl> {
        if let Some(&decl) = self.names.decls.get(&name) {
            return Some(decl);
        }
        self.resolve_foreign_decl(name, &|theirs, ours| theirs == ours)
            .filter(|&decl| self.structural_name(decl) == name)
    }

    /// What a name from another view means here. `is_same_place` compares a token of that view with one of this.
    pub fn resolve_foreign_decl(
        &mut self,
        name: StructuralName,
        is_same_place: &dyn Fn(TokenPlace, TokenPlace) -> bool,
    ) -> Option<Decl> {
        let env = self.scopes.namespace_env(NamespaceId(0), u32::MAX);
        self.with_env(env, |checker| {
            checker.quietly(|checker| {
                Resolver { checker, is_same_place, args: FxHashMap::default() }.decl(name).ok_or(Failed)
            })
        })
    }
}

struct Resolver<'a> {
    checker: &'a mut Checker,
    is_same_place: &'a dyn Fn(TokenPlace, TokenPlace) -> bool,
    args: FxHashMap<StructuralName, Option<Arg>>,
}

impl Resolver<'_> {
    fn decl(&mut self, name: StructuralName) -> Option<Decl> {
        Some(match name.parts() {
            (Head::Function(name), &[owner, signature]) => Decl::Function(self.function(owner, name, signature)?),
            (Head::Inheriting, &[class, base]) => {
                let Decl::Function(base) = self.decl(base)? else { return None };
                let class = self.class(class)?;
                Decl::Function(self.checker.inheriting_constructor(class, base))
            }
            (Head::Variable(name), &[owner]) => {
                self.members(owner, DeclName::Ident(name))?.into_iter().find_map(|entity| match entity {
                    Entity::Variable(variable) => Some(Decl::Variable(variable)),
                    _ => None,
                })?
            }
            (Head::SpelledVariable(place), &[owner]) => {
                let owner = self.entered_owner(owner)?;
                let is_meant = |variable: &Variable| {
                    variable.owner == owner && variable.storage != Storage::Parameter && self.is_at(place, variable.loc)
                };
                Decl::Variable(VariableId(self.checker.variables.iter().rposition(is_meant)? as u32))
            }
            (Head::Instance, &[template, args]) => {
                let (Instance { template, args }, loc) = self.instance(template, args)?;
                match self.checker[template].kind {
                    TemplateOf::Function(_) => {
                        Decl::Function(self.checker.specialize_function(template, args, loc).ok()?)
                    }
                    TemplateOf::Variable => Decl::Variable(self.checker.specialize_variable(template, args, loc).ok()?),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    fn function(&mut self, owner: StructuralName, name: DeclName, signature: StructuralName) -> Option<FunctionId> {
        let ((_, [_, params @ ..]), members) = (signature.parts(), self.members(owner, name)?) else { return None };
        let params = self.types(params)?;
        members.into_iter().find_map(|entity| {
            let Entity::Function(function) = entity else { return None };
            let is_alike = self.checker.signature(function).params == params && {
                let own = self.checker.name_declared_signature(function);
                own.parts().0 == signature.parts().0 && (name != DeclName::Conversion || own == signature)
            };
            is_alike.then_some(function)
        })
    }

    fn instance(&mut self, template: StructuralName, args: StructuralName) -> Option<(Instance, Loc)> {
        let (Arg::Template(template), Arg::Pack(args)) = (self.arg(template)?, self.arg(args)?) else { return None };
        let fits = self.checker[template].state.header.params.len() == self.checker[args].len();
        fits.then_some((Instance { template, args }, self.checker[template].loc))
    }

    fn template(&mut self, name: DeclName, children: &[StructuralName]) -> Option<TemplateId> {
        let members = self.members(children[0], name)?.into_iter();
        let templates: Vec<_> = members
            .filter_map(|entity| if let Entity::Template(template) = entity { Some(template) } else { None })
            .collect();
        match templates[..] {
            // Its signature may spell a closure of the class around it, which the views name differently.
            [only] => Some(only),
            _ => templates
                .into_iter()
                .find(|&template| self.checker.name_arg(Arg::Template(template)).parts().1[1..] == children[1..]),
        }
    }

    /// What `owner` itself declares under `name`.
    fn members(&mut self, owner: StructuralName, name: DeclName) -> Option<SmallVec<[Entity; 2]>> {
        match self.entered_owner(owner)? {
            Owner::Namespace(namespace) => Some(self.checker.declared_in_namespace(namespace, name)),
            Owner::Class(class) => Some(
                self.checker
                    .own_members(class, name, Wanted::Anything, u32::MAX)
                    .iter()
                    .map(|binding| binding.entity)
                    .collect(),
            ),
            Owner::Function(_) | Owner::Variable(_) => None,
        }
    }

    /// The owner, once what it holds has been declared.
    fn entered_owner(&mut self, name: StructuralName) -> Option<Owner> {
        let owner = match name.parts() {
            (Head::Global, _) => Owner::Namespace(NamespaceId(0)),
            (Head::Namespace(name), &[parent]) => {
                let Owner::Namespace(parent) = self.entered_owner(parent)? else { return None };
                let mut namespaces = self.checker.skeleton.namespaces().iter();
                Owner::Namespace(NamespaceId(
                    namespaces.position(|namespace| namespace.parent == Some(parent) && namespace.name == name)? as u32,
                ))
            }
            _ => match self.decl(name) {
                Some(Decl::Function(function)) => {
                    self.checker.body(function);
                    Owner::Function(function)
                }
                Some(Decl::Variable(variable)) => {
                    self.checker.variable_initializer(variable);
                    Owner::Variable(variable)
                }
                None => Owner::Class(self.class(name)?),
            },
        };
        Some(owner)
    }

    /// A complete class.
    fn class(&mut self, name: StructuralName) -> Option<ClassId> {
        let ty = self.ty(name)?;
        self.checker.as_class(ty).filter(|_| self.checker.is_complete(ty))
    }

    /// Whether `loc` is at `place`, and not in a version of a body that has been replaced.
    fn is_at(&self, place: TokenPlace, loc: Loc) -> bool {
        let own = self.checker.token_place(loc);
        let is_current = match own {
            TokenPlace::Skeleton(_) => true,
            TokenPlace::Body(key, _) => {
                self.checker.opaque_tokens(key).is_some_and(|body| body.range.source == loc.source)
            }
        };
        is_current && (self.is_same_place)(place, own)
    }

    /// The discriminator decides only among types that are written in one place, as by a macro or a pack expansion.
    fn spelled_tag(&mut self, owner: StructuralName, place: TokenPlace, discriminator: u32) -> Option<Type> {
        let owner = self.entered_owner(owner)?;
        let classes = self
            .checker
            .classes
            .iter()
            .zip(0..)
            .map(|(class, id)| (TypeKind::Class(ClassId(id)), class.owner, class.loc, class.discriminator));
        let enums = self
            .checker
            .enums
            .iter()
            .zip(0..)
            .map(|(entry, id)| (TypeKind::Enum(EnumId(id)), entry.owner, entry.loc, entry.discriminator));
        let candidates: Vec<_> =
            classes.chain(enums).filter(|candidate| candidate.1 == owner && self.is_at(place, candidate.2)).collect();
        let chosen = match &candidates[..] {
            [only] => only,
            several => several.iter().find(|candidate| candidate.3 == discriminator)?,
        };
        Some(self.checker.intern_type(chosen.0))
    }

    fn ty(&mut self, name: StructuralName) -> Option<Type> {
        if let Arg::Type(ty) = self.arg(name)? { Some(ty) } else { None }
    }

    fn types(&mut self, names: &[StructuralName]) -> Option<Arc<[Type]>> {
        names.iter().map(|&name| self.ty(name)).collect()
    }

    fn arg(&mut self, name: StructuralName) -> Option<Arg> {
        if let Some(&known) = self.args.get(&name) {
            return known;
        }
        let arg = match name.parts() {
            (Head::Template(name), children) => self.template(name, children).map(Arg::Template),
            (Head::Pack, children) => {
                let args: Option<Vec<_>> = children.iter().map(|&child| self.arg(child)).collect();
                args.map(|args| Arg::Pack(self.checker.intern_args(&args)))
            }
            (Head::Constant, &[ty, value]) => {
                self.ty(ty).zip(self.value(value)).map(|(ty, value)| self.checker.constant_arg(ty, value))
            }
            (head, children) => self.type_of(head, children).map(Arg::Type),
        };
        self.args.insert(name, arg);
        arg
    }

    fn type_of(&mut self, head: Head, children: &[StructuralName]) -> Option<Type> {
        let kind = match (head, children) {
            (Head::Qualified(cv), &[inner]) => return Some(self.ty(inner)?.with_cv(cv)),
            (Head::SpelledTag(place, discriminator), &[owner]) => return self.spelled_tag(owner, place, discriminator),
            (Head::Tag(name), &[owner]) => {
                // An unnamed type has the name of its typedef.
                let members = self.members(owner, DeclName::Ident(name))?;
                return members.into_iter().find_map(|entity| {
                    if let Entity::Tag(ty) | Entity::Typedef(ty) = entity { Some(ty.unqualified()) } else { None }
                });
            }
            (Head::Instance, &[template, args]) => {
                let (Instance { template, args }, loc) = self.instance(template, args)?;
                let is_class = self.checker[template].kind == TemplateOf::Class;
                return is_class.then(|| self.checker.specialization_type(template, args, loc).ok())?;
            }
            (Head::Signature { is_variadic, cv, ref_qualifier, is_noexcept }, [result, params @ ..]) => {
                let noexcept = if is_noexcept { Noexcept::Yes } else { Noexcept::No };
                let signature = Signature {
                    result: self.ty(*result)?,
                    params: self.types(params)?,
                    is_variadic,
                    cv,
                    ref_qualifier,
                    noexcept,
                };
                return Some(self.checker.function_of(signature));
            }
            (Head::Builtin(builtin), _) => TypeKind::Builtin(builtin),
            (Head::Complex(part), _) => TypeKind::Complex(part),
            (Head::Pointer, &[inner]) => TypeKind::Pointer(self.ty(inner)?),
            (Head::LvalueRef, &[inner]) => TypeKind::LvalueRef(self.ty(inner)?),
            (Head::RvalueRef, &[inner]) => TypeKind::RvalueRef(self.ty(inner)?),
            (Head::MemberPointer, &[class, member]) => {
                TypeKind::MemberPointer { class: self.ty(class)?, member: self.ty(member)? }
            }
            (Head::Array(length), &[element]) => TypeKind::Array(self.ty(element)?, length),
            _ => return None,
        };
        Some(self.checker.intern_type(kind))
    }

    fn field(&mut self, name: StructuralName) -> Option<FieldId> {
        let (Head::Field(index), &[class]) = name.parts() else { return None };
        let class = self.class(class)?;
        self.checker[class].fields.get(index as usize).copied()
    }

    fn values(&mut self, names: &[StructuralName]) -> Option<Vec<Value>> {
        names.iter().map(|&name| self.value(name)).collect()
    }

    fn value(&mut self, name: StructuralName) -> Option<Value> {
        Some(match name.parts() {
            (Head::Indeterminate, _) => Value::Indeterminate,
            (Head::Int(value), _) => Value::Int(value),
            (Head::Float(bits), _) => Value::Float(bits),
            (Head::Null, _) => Value::Null,
            (Head::Address, [base, path @ ..]) => {
                let base = match self.decl(*base)? {
                    Decl::Function(function) => AddressBase::Function(function),
                    Decl::Variable(variable) => AddressBase::Variable(variable),
                };
                Value::Address(Arc::new(Address {
                    base,
                    path: path.iter().map(|&step| self.step(step)).collect::<Option<_>>()?,
                }))
            }
            (Head::MemberValue(offset), &[member]) => match self.decl(member) {
                Some(Decl::Function(function)) => Value::MemberPointer(Member::Function(function), offset),
                _ => Value::MemberPointer(Member::Field(self.field(member)?), offset),
            },
            (Head::Record, values) => Value::Record(self.values(values)?),
            (Head::Union, &[field, value]) => Value::Union(Some(Box::new((self.field(field)?, self.value(value)?)))),
            (Head::Union, _) => Value::Union(None),
            (Head::Elements, [filler, values @ ..]) => {
                Value::Array(self.values(values)?, Box::new(self.value(*filler)?))
            }
            _ => return None,
        })
    }

    fn step(&mut self, name: StructuralName) -> Option<Step> {
        Some(match name.parts() {
            (Head::BaseStep(index), &[class]) => {
                let class = self.class(class).filter(|&class| (index as usize) < self.checker[class].bases.len())?;
                Step::Base(class, index)
            }
            (Head::IndexStep(index), &[element]) => Step::Index(self.ty(element)?, index),
            (Head::PastEndStep, &[ty]) => Step::PastEnd(self.ty(ty)?),
            _ => Step::Field(self.field(name)?),
        })
    }
}
