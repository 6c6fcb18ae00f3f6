//! Types and declarations as C++ text, for messages and `__PRETTY_FUNCTION__`.

use crate::prelude::*;

impl Checker {
    pub fn type_name(&self, ty: Type) -> String {
        self.declaration_text(ty, String::new())
    }

    pub fn function_name(&self, function: FunctionId) -> String {
        let Function { owner, instance, .. } = self[function];
        format!("{}{}{}", self.owner_prefix(owner), self.unqualified_name(function), self.instance_text(instance))
    }

    pub(crate) fn unqualified_name(&self, function: FunctionId) -> String {
        let name = self[function].name;
        let class_name = || self[function].class().and_then(|class| self[class].name).unwrap_or_default();
        match name {
            DeclName::Constructor => class_name().to_string(),
            DeclName::Destructor => format!("~{}", class_name()),
            DeclName::Conversion => format!("operator {}", self.type_name(self.signature(function).result)),
            _ => name_text(name),
        }
    }

    pub fn decl_name(&self, decl: Decl) -> String {
        match decl {
            Decl::Function(function) => self.function_name(function),
            Decl::Variable(variable) => {
                let Variable { name, owner, instance, .. } = self[variable];
                let prefix = if matches!(owner, Owner::Function(_)) { String::new() } else { self.owner_prefix(owner) };
                format!("{prefix}{}{}", name.unwrap_or_default(), self.instance_text(instance))
            }
        }
    }

    pub fn decl_loc(&self, decl: Decl) -> Loc {
        match decl {
            Decl::Function(function) => self[function].loc,
            Decl::Variable(variable) => self[variable].loc,
        }
    }

    /// `void ns::f(int) const`.
    pub fn function_text(&self, function: FunctionId) -> String {
        let signature = self.signature(function);
        let head = format!("{}{}", self.function_name(function), self.parameters_text(signature));
        match self[function].name {
            DeclName::Constructor | DeclName::Destructor | DeclName::Conversion => head,
            _ => self.declaration_text(signature.result, format!(" {head}")),
        }
    }

    /// `int, const char*`, for the arguments of a call.
    pub(crate) fn operand_types(&self, operands: &[Expr]) -> String {
        join(operands.iter().map(|operand| self.operand_type(operand)))
    }

    pub(crate) fn operand_type(&self, operand: &Expr) -> String {
        match (operand.as_list(), operand.as_unresolved()) {
            (Some(elements), _) => format!("{{{}}}", self.operand_types(elements)),
            (None, Some(_)) => "<overloaded function>".to_owned(),
            (None, None) => self.type_name(operand.ty),
        }
    }

    fn declaration_text(&self, ty: Type, inner: String) -> String {
        let around = |pointee: Type, sigil: String| {
            let text = format!("{sigil}{}{inner}", cv_suffix(ty.cv()));
            let needs_parentheses = self.element_type(pointee).is_some() || self.as_function(pointee).is_some();
            self.declaration_text(pointee, if needs_parentheses { format!(" ({})", text.trim_start()) } else { text })
        };
        let base = match self[ty] {
            TypeKind::Pointer(to) => return around(to, "*".to_owned()),
            TypeKind::LvalueRef(to) => return around(to, "&".to_owned()),
            TypeKind::RvalueRef(to) => return around(to, "&&".to_owned()),
            TypeKind::MemberPointer { class, member } => {
                return around(member, format!(" {}::*", self.type_name(class)));
            }
            TypeKind::Array(element, length) => {
                let length = length.map(|length| length.to_string()).unwrap_or_default();
                return self.declaration_text(element.with_cv(ty.cv()), format!("{inner}[{length}]"));
            }
            TypeKind::DependentArray(element, _) => return self.declaration_text(element, format!("{inner}[...]")),
            TypeKind::Function(signature) => {
                let inner = if inner.is_empty() { " ".to_owned() } else { inner };
                let parameters = self.parameters_text(&self[signature]);
                return self.declaration_text(self[signature].result, format!("{inner}{parameters}"));
            }
            TypeKind::Builtin(builtin) => builtin.spelling().to_owned(),
            TypeKind::Error => "<error>".to_owned(),
            TypeKind::Complex(part) => format!("_Complex {}", part.spelling()),
            TypeKind::Class(_) if let Some(vector) = self.as_vector(ty) => {
                format!("vector of {} {}", vector.lanes, self.type_name(vector.element))
            }
            TypeKind::Class(class) => {
                let Class { name, owner, instance, call_operator, .. } = self[class];
                let unnamed = if call_operator.is_some() { "<lambda>" } else { "<unnamed>" };
                let name = name.map_or(unnamed, Symbol::as_str);
                format!("{}{name}{}", self.owner_prefix(owner), self.instance_text(instance))
            }
            TypeKind::Enum(id) => {
                format!("{}{}", self.owner_prefix(self[id].owner), self[id].name.map_or("<unnamed>", Symbol::as_str))
            }
            TypeKind::Auto => "auto".to_owned(),
            TypeKind::DecltypeAuto => "decltype(auto)".to_owned(),
            TypeKind::Deduced(template) => self.arg_text(Arg::Template(template)),
            TypeKind::Param(param) => format!("T{}", param.index + 1),
            TypeKind::Specialization { template, args } => {
                format!("{}<{}>", self.arg_text(template), self.args_text(args))
            }
            TypeKind::Member { owner, name, .. } => format!("{}::{name}", self.type_name(owner)),
            TypeKind::Decltype(_) => "decltype(...)".to_owned(),
            TypeKind::Expansion(pattern) => format!("{}...", self.type_name(pattern)),
        };
        let cv = cv_suffix(ty.cv());
        format!("{}{}{base}{inner}", cv.trim_start(), if cv.is_empty() { "" } else { " " })
    }

    fn parameters_text(&self, signature: &Signature) -> String {
        let params = signature.params.iter().map(|&param| self.type_name(param));
        let params = join(params.chain(signature.is_variadic.then(|| "...".to_owned())));
        let reference = match signature.ref_qualifier {
            RefQualifier::None => "",
            RefQualifier::Lvalue => " &",
            RefQualifier::Rvalue => " &&",
        };
        let noexcept = if signature.noexcept == Noexcept::Yes { " noexcept" } else { "" };
        format!("({params}){}{reference}{noexcept}", cv_suffix(signature.cv))
    }

    pub(crate) fn owner_prefix(&self, owner: Owner) -> String {
        match owner {
            Owner::Namespace(id) => {
                let namespace = &self.skeleton.namespaces()[id.0 as usize];
                let outer =
                    namespace.parent.map(|parent| self.owner_prefix(Owner::Namespace(parent))).unwrap_or_default();
                match namespace.name {
                    Some(name) if !namespace.is_inline => format!("{outer}{name}::"),
                    _ => outer,
                }
            }
            Owner::Class(class) => format!("{}::", self.type_name(self.class_type(class))),
            Owner::Function(function) => format!("{}()::", self.function_name(function)),
            Owner::Variable(variable) => format!("{}::", self.decl_name(Decl::Variable(variable))),
        }
    }

    fn instance_text(&self, instance: Option<Instance>) -> String {
        instance.map(|instance| format!("<{}>", self.args_text(instance.args))).unwrap_or_default()
    }

    fn args_text(&self, args: Args) -> String {
        join(self.flattened(args).into_iter().map(|arg| self.arg_text(arg)))
    }

    pub(crate) fn arg_text(&self, arg: Arg) -> String {
        match arg {
            Arg::Type(ty) => self.type_name(ty),
            Arg::Value(constant) => match self[constant] {
                Constant { ty: Type::BOOL, value: Value::Int(value) } => (value != 0).to_string(),
                Constant { value: Value::Int(value), .. } => value.to_string(),
                Constant { value: Value::Null, .. } => "nullptr".to_owned(),
                Constant { ty, .. } => format!("({})...", self.type_name(ty)),
            },
            Arg::Template(template) => {
                format!("{}{}", self.owner_prefix(self[template].owner), name_text(self[template].name))
            }
            Arg::Pack(args) => self.args_text(args),
            Arg::Expansion(pattern) => format!("{}...", self.args_text(pattern)),
            Arg::Term(term) | Arg::DependentTemplate(term) => match self[term].op {
                TermOp::Param(param) => format!("T{}", param.index + 1),
                _ => "...".to_owned(),
            },
        }
    }
}

pub(crate) fn name_text(name: DeclName) -> String {
    match name {
        DeclName::Ident(name) => name.to_string(),
        DeclName::Operator(operator) => {
            let spelling = operator.spelling();
            format!("operator{}{spelling}", if spelling.starts_with(char::is_alphabetic) { " " } else { "" })
        }
        DeclName::Constructor => "constructor".to_owned(),
        DeclName::Destructor => "destructor".to_owned(),
        DeclName::Conversion => "conversion function".to_owned(),
        DeclName::LiteralOperator(suffix) => format!("operator\"\"{suffix}"),
    }
}

fn cv_suffix(cv: Cv) -> &'static str {
    ["", " const", " volatile", " const volatile"][usize::from(cv.bits())]
}

fn join(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
