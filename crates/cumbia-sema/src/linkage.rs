//! Gathers the facts about a declaration from which the rules decide its side, linkage and emission.

use cumbia_rules::{DeclAttrs, DeclKind};

use crate::prelude::*;

impl Checker {
    pub fn decl_attrs(&mut self, decl: Decl) -> DeclAttrs {
        match decl {
            Decl::Function(function) => self.function_attrs(function),
            Decl::Variable(variable) => self.variable_attrs(variable),
        }
    }

    fn function_attrs(&mut self, function: FunctionId) -> DeclAttrs {
        self.load_function_redeclarations(function);
        self.settle(function);
        let entry = &self[function];
        let follows_class = entry.instance.is_none() && !entry.is(FunctionFlags::DEFAULTED);
        let template = self.template_kind(
            Owner::Function(function),
            entry.state.explicit_instantiation,
            entry.class().filter(|_| follows_class),
        );
        DeclAttrs {
            kind: DeclKind::Function,
            attrs: self.with_class_visibility(&self[function].attrs, self[function].owner),
            template,
            is_defined: self.definition_of(function).is_some(),
            is_system: self.is_system(self[function].loc),
            is_internal: self.owner_is_internal(Owner::Function(function)),
            is_inline: self[function].is(FunctionFlags::INLINE),
            is_implicitly_host_device: self.is_implicitly_host_device(function),
            inferred_target: self.inferred_target(function),
            is_constant: false,
            is_local: false,
            has_side_effects: false,
        }
    }

    /// A member has the visibility of the nearest class around it that states one, unless it states its own.
    fn with_class_visibility(&self, attrs: &Attrs, owner: Owner) -> Attrs {
        match owner {
            Owner::Class(class) if attrs.visibility.is_none() => {
                let outer = self.with_class_visibility(&self[class].attrs, self[class].owner);
                Attrs { visibility: outer.visibility, ..attrs.clone() }
            }
            _ => attrs.clone(),
        }
    }

    pub(crate) fn is_implicitly_host_device(&self, function: FunctionId) -> bool {
        self.is_host_device_constexpr(&self[function])
            || self[function].is(FunctionFlags::DEFAULTED)
            || (matches!(self[function].state.definition, Some(Definition::Defaulted)) && !self.options.rules.is_clang)
            || self[function].class().is_some_and(|class| self[class].state.closure.is_some())
    }

    fn variable_attrs(&mut self, variable: VariableId) -> DeclAttrs {
        self.load_variable_redeclarations(variable);
        let Variable { owner, instance, .. } = self[variable];
        let class = if let (Owner::Class(class), None) = (owner, instance) { Some(class) } else { None };
        let template =
            self.template_kind(Owner::Variable(variable), self[variable].state.explicit_instantiation, class);
        let is_defined = self[variable].is(VariableFlags::DEFINED);
        let is_emitted_here = is_defined && template != TemplateKind::ExplicitDeclaration;
        let has_initializer =
            (is_emitted_here || self[variable].ty.is_const()) && self.variable_initializer(variable).is_some();
        let is_constant = has_initializer && self.constant_initializer(variable).is_some();
        let ty = self[variable].ty;
        let has_destructor = is_emitted_here
            && self.as_class(self.innermost_element(ty)).is_some_and(|class| self.destructor(class).is_some());
        let local_to = if let Owner::Function(function) = owner { Some(function) } else { None };
        DeclAttrs {
            kind: DeclKind::Variable,
            attrs: self.with_class_visibility(&self[variable].attrs, owner),
            template,
            is_defined,
            is_system: self.is_system(self[variable].loc),
            is_internal: self.owner_is_internal(Owner::Variable(variable)),
            is_inline: self[variable].is(VariableFlags::INLINE)
                || local_to.is_some_and(|function| self[function].is(FunctionFlags::INLINE)),
            is_implicitly_host_device: false,
            inferred_target: None,
            is_constant: is_constant && (ty.is_const() || self.is_reference(ty)),
            is_local: local_to.is_some(),
            has_side_effects: has_destructor || (is_emitted_here && has_initializer && !is_constant),
        }
    }

    /// `class` is the one whose explicit instantiation would cover the entity.
    fn template_kind(&mut self, entity: Owner, own: Option<TemplateKind>, class: Option<ClassId>) -> TemplateKind {
        if !self.is_templated(entity) {
            return TemplateKind::None;
        }
        own.or_else(|| self.class_instantiation(class?)).unwrap_or(TemplateKind::Implicit)
    }

    fn class_instantiation(&mut self, class: ClassId) -> Option<TemplateKind> {
        match (self[class].instance, self[class].owner) {
            (Some(instance), _) => self.load_instantiations(instance.template),
            (None, Owner::Class(outer)) if self[class].state.explicit_instantiation.is_none() => {
                return self.class_instantiation(outer);
            }
            _ => {}
        }
        self[class].state.explicit_instantiation
    }

    pub fn class_linkage(&mut self, class: ClassId) -> ClassLinkage {
        let is_key = |&function: &FunctionId| {
            let first = self[function].state.declarations.first();
            !self[function].is(FunctionFlags::PURE | FunctionFlags::DEFAULTED | FunctionFlags::DELETED)
                && first.is_some_and(|syntax| {
                    !matches!(syntax.init_declarator().init, ast::Initializer::Body(_))
                        && !syntax.specs().flags.intersects(Specifiers::INLINE | Specifiers::CONSTEXPR)
                })
        };
        let key_function = self[class].virtual_functions.iter().copied().find(is_key);
        ClassLinkage {
            is_internal: self.owner_is_internal(Owner::Class(class)),
            template: self.template_kind(Owner::Class(class), None, Some(class)),
            key_function,
        }
    }

    /// Whether no other unit can name the type.
    pub fn type_is_internal(&mut self, ty: Type) -> bool {
        match self[ty] {
            TypeKind::Pointer(inner)
            | TypeKind::LvalueRef(inner)
            | TypeKind::RvalueRef(inner)
            | TypeKind::Array(inner, _) => self.type_is_internal(inner),
            TypeKind::MemberPointer { class, member } => self.type_is_internal(class) || self.type_is_internal(member),
            TypeKind::Function(signature) => {
                let Signature { result, params, .. } = self[signature].clone();
                params.iter().chain([&result]).any(|&ty| self.type_is_internal(ty))
            }
            TypeKind::Class(class) => self.owner_is_internal(Owner::Class(class)),
            TypeKind::Enum(id) => self.member_is_internal(self[id].owner, self[id].name.is_none()),
            _ => false,
        }
    }

    fn owner_is_internal(&mut self, owner: Owner) -> bool {
        match owner {
            Owner::Namespace(namespace) => self
                .namespace_chain(namespace)
                .any(|id| id.0 != 0 && self.skeleton.namespaces()[id.0 as usize].name.is_none()),
            Owner::Class(class) => {
                if let Some(known) = self[class].state.is_internal {
                    return known;
                }
                let is_internal = self.member_is_internal(self[class].owner, self[class].name.is_none())
                    || self.instance_is_internal(self[class].instance);
                self[class].state.is_internal = Some(is_internal);
                is_internal
            }
            Owner::Function(function) if self[function].is(FunctionFlags::C_LINKAGE) => false,
            Owner::Function(function) => {
                self[function].is(FunctionFlags::INTERNAL)
                    || self.owner_is_internal(self[function].owner)
                    || self.instance_is_internal(self[function].instance)
                    || self.signature(function).params.clone().iter().any(|&ty| self.type_is_internal(ty))
            }
            Owner::Variable(variable) if self[variable].is(VariableFlags::C_LINKAGE) => false,
            Owner::Variable(variable) => {
                self[variable].is(VariableFlags::INTERNAL)
                    || self.member_is_internal(self[variable].owner, false)
                    || self.instance_is_internal(self[variable].instance)
            }
        }
    }

    /// What is local to a function or an initializer is shared between units only if each of them can define that.
    fn member_is_internal(&mut self, owner: Owner, is_unnamed: bool) -> bool {
        let is_unique = match owner {
            Owner::Namespace(_) => is_unnamed,
            Owner::Class(_) => false,
            Owner::Function(function) => !self[function].is(FunctionFlags::INLINE) && !self.is_templated(owner),
            Owner::Variable(variable) => !self[variable].is(VariableFlags::INLINE) && !self.is_templated(owner),
        };
        is_unique || self.owner_is_internal(owner)
    }

    fn instance_is_internal(&mut self, instance: Option<Instance>) -> bool {
        instance.map(|instance| self.flattened(instance.args)).unwrap_or_default().into_iter().any(|arg| match arg {
            Arg::Type(ty) => self.type_is_internal(ty),
            Arg::Template(template) => self.owner_is_internal(self[template].owner),
            Arg::Value(constant) => match &self[constant].value {
                Value::Address(address) => match address.base {
                    AddressBase::Function(function) => self.owner_is_internal(Owner::Function(function)),
                    AddressBase::Variable(variable) => self.owner_is_internal(Owner::Variable(variable)),
                    _ => false,
                },
                _ => self.type_is_internal(self[constant].ty),
            },
            _ => false,
        })
    }
}
