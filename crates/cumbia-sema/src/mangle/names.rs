//! The names of entities: their scopes, local names, operators and ABI tags.

use super::{Component, Mangler, Structor};
use crate::prelude::*;

const GLOBAL: Owner = Owner::Namespace(NamespaceId(0));

#[derive(Clone, Copy)]
pub(super) enum Named {
    Class(ClassId),
    Enum(EnumId),
    /// With no variant, a constructor or destructor stands for all of them, as the scope of a local entity.
    Function(FunctionId, Option<Structor>),
    Variable(VariableId),
    Field(FieldId),
    /// With arguments, a specialization that is dependent.
    Template(TemplateId, Option<Args>),
}

impl Mangler<'_> {
    /// The symbol of what is not mangled.
    pub(super) fn plain_name(&self, decl: Decl) -> Option<Symbol> {
        match decl {
            Decl::Function(function) => {
                let function = &self.checker[function];
                let DeclName::Ident(name) = function.name else { return None };
                let is_main = name == cumbia_source::sym::MAIN && function.owner == GLOBAL;
                (is_main || function.is(FunctionFlags::C_LINKAGE)).then_some(name)
            }
            Decl::Variable(id) => {
                let variable = &self.checker[id];
                let is_plain = || {
                    variable.owner == GLOBAL
                        && variable.instance.is_none()
                        && !variable.is(VariableFlags::INTERNAL)
                        && self.own_tags(Named::Variable(id)).is_empty()
                };
                variable.name.filter(|_| variable.is(VariableFlags::C_LINKAGE) || is_plain())
            }
        }
    }

    pub(super) fn encoding(&mut self, decl: Decl, variant: Option<Structor>) {
        if let Some(name) = self.plain_name(decl) {
            return self.source_name(name.as_str());
        }
        let was_in_parameters = std::mem::replace(&mut self.is_in_parameters, false);
        match decl {
            Decl::Function(function) => {
                self.name(Named::Function(function, variant));
                let pattern = self.pattern(function);
                if self.spells_result(function) {
                    self.ty(self.checker[pattern].declared_result);
                }
                self.is_in_parameters = true;
                self.parameters(self.checker.signature(pattern));
            }
            Decl::Variable(variable) => self.object_name(variable),
        }
        self.is_in_parameters = was_in_parameters;
    }

    /// A variable that belongs to another is a temporary whose lifetime that one extends.
    fn object_name(&mut self, variable: VariableId) {
        let Variable { owner: Owner::Variable(owner), discriminator, .. } = self.checker[variable] else {
            return self.name(Named::Variable(variable));
        };
        self.put("GR");
        self.object_name(owner);
        self.ordinal(discriminator);
    }

    /// The constructor that `function` inherits, or else itself.
    fn written_function(&self, function: FunctionId) -> FunctionId {
        self.checker[function].inherited.map_or(function, |base| self.written_function(base))
    }

    /// The function whose signature is spelled.
    fn pattern(&self, function: FunctionId) -> FunctionId {
        let function = self.written_function(function);
        let template = self.checker[function].instance.map(|instance| Entity::Template(instance.template));
        template.and_then(|template| self.checker.function_or_pattern(template)).unwrap_or(function)
    }

    fn spells_result(&self, function: FunctionId) -> bool {
        let Function { name, instance, .. } = self.checker[function];
        instance.is_some() && !matches!(name, DeclName::Constructor | DeclName::Conversion)
    }

    fn owner_and_instance(&self, named: Named) -> (Owner, Option<Instance>) {
        let checker = self.checker;
        match named {
            Named::Class(class) => (checker[class].owner, checker[class].instance),
            Named::Enum(id) => (checker[id].owner, None),
            Named::Function(function, _) => {
                (checker[function].owner, checker[self.written_function(function)].instance)
            }
            Named::Variable(variable) => (checker[variable].owner, checker[variable].instance),
            Named::Field(field) => (Owner::Class(checker[field].class), None),
            Named::Template(template, args) => (checker[template].owner, args.map(|args| Instance { template, args })),
        }
    }

    /// The function that the entity, or a class around it, is local to, and the discriminator of that local name.
    fn local_root(&self, named: Named) -> Option<(FunctionId, u32)> {
        let checker = self.checker;
        match self.owner_and_instance(named).0 {
            Owner::Namespace(_) => None,
            Owner::Class(class) => self.local_root(Named::Class(class)),
            Owner::Variable(variable) => self.local_root(Named::Variable(variable)),
            // An unnamed type has its number in its name.
            Owner::Function(function) => Some(match named {
                Named::Class(class) if checker[class].name.is_some() => (function, checker[class].discriminator),
                Named::Enum(id) if checker[id].name.is_some() => (function, checker[id].discriminator),
                Named::Variable(variable) => (function, checker[variable].discriminator),
                _ => (function, 0),
            }),
        }
    }

    pub(super) fn name(&mut self, named: Named) {
        let local = self.local_root(named);
        if let Some((function, _)) = local {
            self.put('Z');
            self.encoding(Decl::Function(function), None);
            self.put('E');
        }
        let is_nested = match self.owner_and_instance(named).0 {
            Owner::Namespace(namespace) => namespace != NamespaceId(0) && !self.is_std(namespace),
            Owner::Function(_) => false,
            Owner::Class(_) | Owner::Variable(_) => true,
        };
        if is_nested {
            self.put('N');
            if let Named::Function(function, _) = named {
                let signature = self.checker.signature(function);
                self.qualifiers(signature.cv);
                self.ref_qualifier(signature.ref_qualifier);
            }
        }
        self.qualified_name(named);
        if is_nested {
            self.put('E');
        }
        match local.map_or(0, |local| local.1) {
            0 => {}
            count @ 1..=10 => self.put(format_args!("_{}", count - 1)),
            count => self.put(format_args!("__{}_", count - 1)),
        }
    }

    /// The name with its scopes, up to the function that it is local to.
    pub(super) fn qualified_name(&mut self, named: Named) {
        let (owner, instance) = self.owner_and_instance(named);
        let spell = |this: &mut Self| {
            this.prefix(owner);
            this.unqualified_name(named);
        };
        match instance {
            Some(Instance { template, args }) => {
                self.component(Component::Template(template), spell);
                self.template_args(&self.checker[args]);
            }
            None => spell(self),
        }
    }

    pub(super) fn prefix(&mut self, owner: Owner) {
        let checker = self.checker;
        match owner {
            Owner::Namespace(NamespaceId(0)) | Owner::Function(_) => {}
            Owner::Namespace(id) if self.is_std(id) => self.put("St"),
            Owner::Namespace(id) => self.component(Component::Namespace(id), |this| {
                let namespace = &checker.skeleton.namespaces()[id.0 as usize];
                this.prefix(Owner::Namespace(namespace.parent.unwrap_or_default()));
                this.tags.extend(&namespace.abi_tags);
                match namespace.name {
                    Some(name) => this.source_name(name.as_str()),
                    None => this.source_name(&format!("_GLOBAL__N_{:x}", checker.options.unit_id)),
                }
            }),
            Owner::Class(class) => self
                .component(Component::Type(checker.class_type(class)), |this| this.qualified_name(Named::Class(class))),
            Owner::Variable(variable) => {
                self.component(Component::Variable(variable), |this| this.qualified_name(Named::Variable(variable)));
                self.put('M');
            }
        }
    }

    fn unqualified_name(&mut self, named: Named) {
        self.untagged_name(named);
        for tag in self.own_tags(named) {
            self.put('B');
            self.source_name(tag.as_str());
            self.tags.push(tag);
        }
    }

    fn untagged_name(&mut self, named: Named) {
        let checker = self.checker;
        match named {
            Named::Class(class) => match checker[class] {
                Class { call_operator: Some(call_operator), discriminator, .. } => {
                    self.put("Ul");
                    self.parameters(checker.signature(call_operator));
                    self.put('E');
                    self.ordinal(discriminator);
                }
                Class { name, discriminator, .. } => self.type_name(name, discriminator),
            },
            Named::Enum(id) => self.type_name(checker[id].name, checker[id].discriminator),
            Named::Function(function, variant) => self.function_name(function, variant),
            Named::Variable(variable) => {
                let variable = &checker[variable];
                if variable.is(VariableFlags::INTERNAL) && variable.instance.is_none() {
                    self.put('L');
                }
                self.source_name(variable.name.unwrap_or_default().as_str());
            }
            Named::Field(field) => self.source_name(checker[field].name.unwrap_or_default().as_str()),
            Named::Template(template, _) => self.decl_name(checker[template].name, 2),
        }
    }

    fn type_name(&mut self, name: Option<Symbol>, discriminator: u32) {
        match name {
            Some(name) => self.source_name(name.as_str()),
            None => {
                self.put("Ut");
                self.ordinal(discriminator);
            }
        }
    }

    fn function_name(&mut self, id: FunctionId, variant: Option<Structor>) {
        let checker = self.checker;
        let function = &checker[id];
        let digit = match variant {
            Some(Structor::Deleting) => 0,
            Some(Structor::Complete) => 1,
            Some(Structor::Base) => 2,
            None => 4,
        };
        match function.name {
            DeclName::Constructor => {
                match checker[self.written_function(id)].class().filter(|_| function.inherited.is_some()) {
                    Some(base) => {
                        self.put(format_args!("CI{digit}"));
                        self.ty(checker.class_type(base));
                    }
                    None => self.put(format_args!("C{digit}")),
                }
            }
            DeclName::Destructor => self.put(format_args!("D{digit}")),
            DeclName::Conversion => {
                self.put("cv");
                self.ty(checker[self.pattern(id)].declared_result);
            }
            name => {
                if function.is(FunctionFlags::INTERNAL)
                    && function.instance.is_none()
                    && matches!(name, DeclName::Ident(_))
                {
                    self.put('L');
                }
                let operands = checker.signature(id).params.len() + usize::from(function.is(FunctionFlags::HAS_THIS));
                self.decl_name(name, operands);
            }
        }
    }

    /// For a name that says all by itself, but for the number of an operator's operands.
    pub(super) fn decl_name(&mut self, name: DeclName, operands: usize) {
        match name {
            DeclName::Ident(name) => self.source_name(name.as_str()),
            DeclName::Operator(operator) => self.put(operator_code(operator, operands)),
            DeclName::LiteralOperator(suffix) => {
                self.put("li");
                self.source_name(suffix.as_str());
            }
            DeclName::Conversion => self.put("cv"),
            DeclName::Constructor => self.put("C4"),
            DeclName::Destructor => self.put("D4"),
        }
    }

    /// The tags that are written on the entity, and those of a type that its name would not otherwise show.
    fn own_tags(&self, named: Named) -> Vec<Symbol> {
        let checker = self.checker;
        let (attrs, hidden_type) = match named {
            Named::Class(class) => (
                checker[class].instance.map_or(&checker[class].attrs, |instance| &checker[instance.template].attrs),
                None,
            ),
            Named::Enum(id) => (&checker[id].attrs, None),
            Named::Template(template, _) => (&checker[template].attrs, None),
            Named::Field(field) => (&checker[field].attrs, None),
            Named::Variable(variable) => (&checker[variable].attrs, Some(checker[variable].ty)),
            Named::Function(function, _) => {
                let is_shown = self.spells_result(function) || checker[function].name == DeclName::Conversion;
                (&checker[function].attrs, (!is_shown).then(|| checker.signature(function).result))
            }
        };
        let mut tags = attrs.abi_tags.clone();
        let mut needed = Vec::new();
        if let Some(ty) = hidden_type {
            self.gather_tags(Arg::Type(ty), &mut Vec::new(), &mut needed);
        }
        if !needed.is_empty() {
            let mut shown = Mangler::new(checker, "");
            let (owner, instance) = self.owner_and_instance(named);
            shown.prefix(owner);
            if let Some((function, _)) = self.local_root(named) {
                shown.tags.extend(&checker[function].attrs.abi_tags);
                shown.prefix(checker[function].owner);
            }
            if let Some(instance) = instance {
                shown.template_args(&checker[instance.args]);
            }
            if let Named::Function(function, _) = named {
                shown.parameters(checker.signature(function));
            }
            tags.extend(needed.into_iter().filter(|tag| !shown.tags.contains(tag)));
        }
        tags.sort_by_key(|tag| tag.as_bytes());
        tags.dedup();
        tags
    }

    /// Does not look into the function that a class is local to, whose result that class may be.
    fn gather_tags(&self, arg: Arg, seen: &mut Vec<Type>, tags: &mut Vec<Symbol>) {
        let checker = self.checker;
        let ty = match arg {
            Arg::Type(ty) if ty.as_builtin().is_none() && !seen.contains(&ty) => ty,
            Arg::Pack(args) => return checker[args].iter().for_each(|&arg| self.gather_tags(arg, seen, tags)),
            _ => return,
        };
        seen.push(ty);
        let named = match checker[ty] {
            TypeKind::Class(class) => Named::Class(class),
            TypeKind::Enum(id) => Named::Enum(id),
            TypeKind::Pointer(inner)
            | TypeKind::LvalueRef(inner)
            | TypeKind::RvalueRef(inner)
            | TypeKind::Array(inner, _) => {
                return self.gather_tags(Arg::Type(inner), seen, tags);
            }
            TypeKind::MemberPointer { class, member } => {
                return [class, member].into_iter().for_each(|ty| self.gather_tags(Arg::Type(ty), seen, tags));
            }
            TypeKind::Function(signature) => {
                let Signature { result, params, .. } = &checker[signature];
                return params.iter().chain([result]).for_each(|&ty| self.gather_tags(Arg::Type(ty), seen, tags));
            }
            _ => return,
        };
        tags.extend(self.own_tags(named));
        let (owner, instance) = self.owner_and_instance(named);
        if let Some(instance) = instance {
            self.gather_tags(Arg::Pack(instance.args), seen, tags);
        }
        match owner {
            Owner::Class(class) => self.gather_tags(Arg::Type(checker.class_type(class)), seen, tags),
            Owner::Namespace(namespace) => {
                tags.extend(
                    checker
                        .namespace_chain(namespace)
                        .flat_map(|id| &checker.skeleton.namespaces()[id.0 as usize].abi_tags),
                );
            }
            Owner::Function(_) | Owner::Variable(_) => {}
        }
    }
}

pub(super) fn operator_code(operator: Operator, operands: usize) -> &'static str {
    use BinaryOp::*;
    let op = match operator {
        Operator::New => return "nw",
        Operator::NewArray => return "na",
        Operator::Delete => return "dl",
        Operator::DeleteArray => return "da",
        Operator::Assign => return "aS",
        Operator::Not => return "nt",
        Operator::Complement => return "co",
        Operator::Increment => return "pp",
        Operator::Decrement => return "mm",
        Operator::Arrow => return "pt",
        Operator::Call => return "cl",
        Operator::Subscript => return "ix",
        Operator::CoAwait => return "aw",
        Operator::Binary(op) | Operator::CompoundAssign(op) => op,
    };
    let [binary, compound, unary] = match op {
        Add => ["pl", "pL", "ps"],
        Sub => ["mi", "mI", "ng"],
        Mul => ["ml", "mL", "de"],
        And => ["an", "aN", "ad"],
        Div => ["dv", "dV", "dv"],
        Rem => ["rm", "rM", "rm"],
        Or => ["or", "oR", "or"],
        Xor => ["eo", "eO", "eo"],
        Shl => ["ls", "lS", "ls"],
        Shr => ["rs", "rS", "rs"],
        Eq => ["eq"; 3],
        Ne => ["ne"; 3],
        Lt => ["lt"; 3],
        Gt => ["gt"; 3],
        Le => ["le"; 3],
        Ge => ["ge"; 3],
        Spaceship => ["ss"; 3],
        LogicalAnd => ["aa"; 3],
        LogicalOr => ["oo"; 3],
        Comma => ["cm"; 3],
        DotStar => ["ds"; 3],
        ArrowStar => ["pm"; 3],
    };
    match operator {
        Operator::CompoundAssign(_) => compound,
        _ if operands == 1 => unary,
        _ => binary,
    }
}
