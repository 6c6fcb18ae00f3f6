//! From a checker's ids to structural names.

use super::{Head, StructuralName};
use crate::prelude::*;

fn node(head: Head, children: &[StructuralName]) -> StructuralName {
    StructuralName::new(head, children)
}

impl Checker {
    pub fn structural_name(&mut self, decl: Decl) -> StructuralName {
        if let Some(&name) = self.names.of_decls.get(&decl) {
            return name;
        }
        let plain = match decl {
            Decl::Function(function) => self.name_function(function),
            Decl::Variable(variable) => self.name_variable(variable),
        };
        let mut name = plain;
        for twin in 1.. {
            if *self.names.decls.entry(name).or_insert(decl) == decl {
                break;
            }
            name = node(Head::Twin(twin), &[plain]);
        }
        self.names.of_decls.insert(decl, name);
        name
    }

    fn name_function(&mut self, function: FunctionId) -> StructuralName {
        let Function { name, owner, instance, inherited, .. } = self[function];
        if let Some(instance) = instance {
            return self.name_instance(instance);
        }
        let owner = self.name_owner(owner);
        match inherited {
            Some(base) => node(Head::Inheriting, &[owner, self.structural_name(Decl::Function(base))]),
            None => node(Head::Function(name), &[owner, self.name_declared_signature(function)]),
        }
    }

    /// A deduced result is left out: it may be a class that is named after this function.
    pub(super) fn name_declared_signature(&mut self, function: FunctionId) -> StructuralName {
        self.name_signature(Signature { result: self[function].declared_result, ..self.signature(function).clone() })
    }

    fn name_variable(&mut self, variable: VariableId) -> StructuralName {
        let Variable { name, owner, instance, loc, .. } = self[variable];
        let is_in_block = matches!(owner, Owner::Function(_))
            || (self[variable].attrs.has(AttrFlags::SHARED) && !self[variable].is(VariableFlags::DEFINED));
        match (instance, name) {
            (Some(instance), _) => self.name_instance(instance),
            (None, Some(name)) if !is_in_block => node(Head::Variable(name), &[self.name_owner(owner)]),
            _ => node(Head::SpelledVariable(self.token_place(loc)), &[self.name_owner(owner)]),
        }
    }

    fn name_instance(&mut self, instance: Instance) -> StructuralName {
        node(
            Head::Instance,
            &[self.name_arg(Arg::Template(instance.template)), self.name_arg(Arg::Pack(instance.args))],
        )
    }

    fn name_owner(&mut self, owner: Owner) -> StructuralName {
        match owner {
            Owner::Namespace(id) => match self.skeleton.namespaces()[id.0 as usize] {
                cumbia_syntax::Namespace { parent: Some(parent), name, .. } => {
                    node(Head::Namespace(name), &[self.name_owner(Owner::Namespace(parent))])
                }
                _ => node(Head::Global, &[]),
            },
            Owner::Class(class) => self.name_of_type(self.class_type(class)),
            Owner::Function(function) => self.structural_name(Decl::Function(function)),
            Owner::Variable(variable) => self.structural_name(Decl::Variable(variable)),
        }
    }

    fn name_of_type(&mut self, ty: Type) -> StructuralName {
        self.name_arg(Arg::Type(ty))
    }

    fn name_args(&mut self, head: Head, args: &[Arg]) -> StructuralName {
        let children: SmallVec<[_; 8]> = args.iter().map(|&arg| self.name_arg(arg)).collect();
        node(head, &children)
    }

    pub(super) fn name_arg(&mut self, arg: Arg) -> StructuralName {
        if let Some(&name) = self.names.of_args.get(&arg) {
            return name;
        }
        let name = match arg {
            Arg::Type(ty) if ty.cv().is_empty() => self.name_unqualified_type(ty),
            Arg::Type(ty) => self.name_args(Head::Qualified(ty.cv()), &[Arg::Type(ty.unqualified())]),
            Arg::Value(constant) => {
                let Constant { ty, value } = self[constant].clone();
                node(Head::Constant, &[self.name_of_type(ty), self.name_value(&value)])
            }
            Arg::Template(template) => self.name_template(template),
            Arg::Pack(args) => self.name_args(Head::Pack, &self[args].clone()),
            Arg::Expansion(pattern) => self.name_args(Head::Other("..."), &self[pattern].clone()),
            Arg::Term(term) | Arg::DependentTemplate(term) => match self[term] {
                Term { op: TermOp::Opaque(_), .. } => node(Head::Other("opaque"), &[]),
                Term { op, operands } => self.name_args(Head::Term(op), &self[operands].clone()),
            },
        };
        self.names.of_args.insert(arg, name);
        name
    }

    fn name_template(&mut self, template: TemplateId) -> StructuralName {
        let Template { name, owner, kind, .. } = self[template];
        let owner = self.name_owner(owner);
        let TemplateOf::Function(pattern) = kind else { return node(Head::Template(name), &[owner]) };
        let key = self[pattern]
            .state
            .declarations
            .first()
            .cloned()
            .map(|syntax| self.template_key(&syntax))
            .unwrap_or_default();
        let header: Vec<_> =
            key.into_iter().map(|(kind, detail)| self.name_args(Head::HeaderPart(kind), detail.as_slice())).collect();
        node(Head::Template(name), &[owner, self.name_declared_signature(pattern), node(Head::Pack, &header)])
    }

    fn name_unqualified_type(&mut self, ty: Type) -> StructuralName {
        match self[ty] {
            TypeKind::Builtin(builtin) => node(Head::Builtin(builtin), &[]),
            TypeKind::Complex(part) => node(Head::Complex(part), &[]),
            TypeKind::Pointer(inner) => self.name_args(Head::Pointer, &[Arg::Type(inner)]),
            TypeKind::LvalueRef(inner) => self.name_args(Head::LvalueRef, &[Arg::Type(inner)]),
            TypeKind::RvalueRef(inner) => self.name_args(Head::RvalueRef, &[Arg::Type(inner)]),
            TypeKind::MemberPointer { class, member } => {
                self.name_args(Head::MemberPointer, &[Arg::Type(class), Arg::Type(member)])
            }
            TypeKind::Array(element, length) => self.name_args(Head::Array(length), &[Arg::Type(element)]),
            TypeKind::Function(signature) => self.name_signature(self[signature].clone()),
            TypeKind::Class(class) => match self[class] {
                Class { instance: Some(instance), .. } => self.name_instance(instance),
                Class { name, owner, loc, discriminator, .. } => self.name_tag(name, owner, loc, discriminator),
            },
            TypeKind::Enum(id) => self.name_tag(self[id].name, self[id].owner, self[id].loc, self[id].discriminator),
            TypeKind::Error => node(Head::Other("error"), &[]),
            TypeKind::Auto => node(Head::Other("auto"), &[]),
            TypeKind::DecltypeAuto => node(Head::Other("decltype(auto)"), &[]),
            TypeKind::Deduced(template) => self.name_args(Head::Other("deduced"), &[Arg::Template(template)]),
            TypeKind::Param(param) => node(Head::Param(param), &[]),
            TypeKind::DependentArray(element, length) => {
                self.name_args(Head::Other("[]"), &[Arg::Type(element), Arg::Term(length)])
            }
            TypeKind::Specialization { template, args } => {
                self.name_args(Head::Other("<>"), &[template, Arg::Pack(args)])
            }
            TypeKind::Member { owner, name, args } => {
                let children: SmallVec<[_; 2]> = std::iter::once(Arg::Type(owner)).chain(args.map(Arg::Pack)).collect();
                self.name_args(Head::Member(name), &children)
            }
            TypeKind::Decltype(term) => self.name_args(Head::Other("decltype"), &[Arg::Term(term)]),
            TypeKind::Expansion(pattern) => self.name_args(Head::Other("..."), &[Arg::Type(pattern)]),
        }
    }

    fn name_tag(&mut self, name: Option<Symbol>, owner: Owner, loc: Loc, discriminator: u32) -> StructuralName {
        let head = match (name, owner) {
            (Some(name), Owner::Namespace(_) | Owner::Class(_)) => Head::Tag(name),
            _ => Head::SpelledTag(self.token_place(loc), discriminator),
        };
        node(head, &[self.name_owner(owner)])
    }

    fn name_signature(&mut self, signature: Signature) -> StructuralName {
        let Signature { result, params, is_variadic, cv, ref_qualifier, noexcept } = signature;
        let types: SmallVec<[_; 8]> = std::iter::once(result).chain(params.iter().copied()).map(Arg::Type).collect();
        self.name_args(
            Head::Signature { is_variadic, cv, ref_qualifier, is_noexcept: noexcept != Noexcept::No },
            &types,
        )
    }

    fn name_field(&mut self, field: FieldId) -> StructuralName {
        node(Head::Field(self[field].index), &[self.name_owner(Owner::Class(self[field].class))])
    }

    fn name_values<'a>(&mut self, head: Head, values: impl IntoIterator<Item = &'a Value>) -> StructuralName {
        let children: Vec<_> = values.into_iter().map(|value| self.name_value(value)).collect();
        node(head, &children)
    }

    fn name_value(&mut self, value: &Value) -> StructuralName {
        match value {
            Value::Indeterminate => node(Head::Indeterminate, &[]),
            Value::Int(value) => node(Head::Int(*value), &[]),
            Value::Float(bits) => node(Head::Float(*bits), &[]),
            Value::Null => node(Head::Null, &[]),
            Value::Address(address) => self.name_address(address),
            &Value::MemberPointer(Member::Field(field), offset) => {
                node(Head::MemberValue(offset), &[self.name_field(field)])
            }
            &Value::MemberPointer(Member::Function(function), offset) => {
                node(Head::MemberValue(offset), &[self.structural_name(Decl::Function(function))])
            }
            Value::Record(values) => self.name_values(Head::Record, values),
            Value::Union(None) => node(Head::Union, &[]),
            Value::Union(Some(active)) => node(Head::Union, &[self.name_field(active.0), self.name_value(&active.1)]),
            Value::Array(values, filler) => self.name_values(Head::Elements, std::iter::once(&**filler).chain(values)),
        }
    }

    fn name_address(&mut self, address: &Address) -> StructuralName {
        let mut children = vec![match address.base {
            AddressBase::Variable(variable) => self.structural_name(Decl::Variable(variable)),
            AddressBase::Function(function) => self.structural_name(Decl::Function(function)),
            // None of these may be a template argument.
            AddressBase::String(..) | AddressBase::TypeInfo(_) | AddressBase::Transient(_) => {
                node(Head::Other("object"), &[])
            }
        }];
        for &step in &address.path {
            children.push(match step {
                Step::Field(field) => self.name_field(field),
                Step::Base(class, index) => node(Head::BaseStep(index), &[self.name_owner(Owner::Class(class))]),
                Step::Index(element, index) => self.name_args(Head::IndexStep(index), &[Arg::Type(element)]),
                Step::PastEnd(ty) => self.name_args(Head::PastEndStep, &[Arg::Type(ty)]),
            });
        }
        node(Head::Address, &children)
    }
}
