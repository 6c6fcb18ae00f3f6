//! Types and template arguments.

use super::names::Named;
use super::{Component, Mangler};
use crate::prelude::*;

impl Mangler<'_> {
    pub(super) fn ty(&mut self, ty: Type) {
        let checker = self.checker;
        match checker[ty] {
            // An array's qualifiers are written on its elements.
            _ if !ty.cv().is_empty() && checker.element_type(ty).is_none() => {
                self.component(Component::Type(ty), |this| {
                    this.qualifiers(ty.cv());
                    this.ty(ty.unqualified());
                })
            }
            TypeKind::Builtin(builtin) => self.put(builtin_code(builtin)),
            TypeKind::Auto => self.put("Da"),
            TypeKind::DecltypeAuto => self.put("Dc"),
            TypeKind::Expansion(pattern) => self.expansion(pattern),
            _ => self.component(Component::Type(ty), |this| this.compound_type(ty)),
        }
    }

    fn compound_type(&mut self, ty: Type) {
        let checker = self.checker;
        match checker[ty] {
            TypeKind::Builtin(_)
            | TypeKind::Auto
            | TypeKind::DecltypeAuto
            | TypeKind::Expansion(_)
            | TypeKind::Error => self.put("u5error"),
            TypeKind::Complex(part) => self.wrapped_type("C", Type::builtin(part)),
            TypeKind::Pointer(inner) => self.wrapped_type("P", inner),
            TypeKind::LvalueRef(inner) => self.wrapped_type("R", inner),
            TypeKind::RvalueRef(inner) => self.wrapped_type("O", inner),
            TypeKind::MemberPointer { class, member } => {
                self.wrapped_type("M", class);
                match checker.as_function(member) {
                    Some(signature) => {
                        self.component(Component::Method(class, member), |this| this.function_type(signature))
                    }
                    None => self.ty(member),
                }
            }
            TypeKind::Array(element, length) => {
                self.put('A');
                if let Some(length) = length {
                    self.put(length);
                }
                self.wrapped_type("_", element.with_cv(ty.cv()));
            }
            TypeKind::DependentArray(element, length) => {
                self.put('A');
                self.expression(Arg::Term(length));
                self.wrapped_type("_", element.with_cv(ty.cv()));
            }
            TypeKind::Function(signature) => self.function_type(&checker[signature]),
            TypeKind::Class(_) if let Some(vector) = checker.as_vector(ty) => {
                self.put(format_args!("Dv{}", vector.lanes));
                self.wrapped_type("_", vector.element);
            }
            TypeKind::Class(class) => self.name(Named::Class(class)),
            TypeKind::Enum(id) => self.name(Named::Enum(id)),
            TypeKind::Deduced(template) => self.name(Named::Template(template, None)),
            TypeKind::Param(param) => self.template_param(param),
            TypeKind::Specialization { template: Arg::Template(template), args } => {
                self.name(Named::Template(template, Some(args)))
            }
            TypeKind::Specialization { template, args } => {
                self.template_arg(template);
                self.template_args(&checker[args]);
            }
            TypeKind::Member { owner, name, args } => {
                self.put('N');
                self.dependent_member(owner, name, args);
                self.put('E');
            }
            TypeKind::Decltype(term) => {
                let is_name = matches!(
                    checker[term].op,
                    TermOp::Name { .. } | TermOp::Member { .. } | TermOp::FunctionParam(_) | TermOp::Param(_)
                );
                self.put(if is_name { "Dt" } else { "DT" });
                self.expression(Arg::Term(term));
                self.put('E');
            }
        }
    }

    pub(super) fn wrapped_type(&mut self, code: &str, ty: Type) {
        self.put(code);
        self.ty(ty);
    }

    fn expansion(&mut self, pattern: Type) {
        self.component(Component::Expansion(pattern), |this| this.wrapped_type("Dp", pattern));
    }

    fn dependent_member(&mut self, owner: Type, name: Symbol, args: Option<Args>) {
        let spell = |this: &mut Self| {
            this.type_prefix(owner.unqualified());
            this.source_name(name.as_str());
        };
        match args {
            Some(args) => {
                self.component(Component::MemberTemplate(owner, name), spell);
                self.template_args(&self.checker[args]);
            }
            None => spell(self),
        }
    }

    /// A type as the start of a nested name.
    fn type_prefix(&mut self, ty: Type) {
        match self.checker[ty] {
            TypeKind::Class(class) => self.prefix(Owner::Class(class)),
            TypeKind::Specialization { template: Arg::Template(template), args } => {
                self.component(Component::Type(ty), |this| this.qualified_name(Named::Template(template, Some(args))));
            }
            TypeKind::Member { owner, name, args } => {
                self.component(Component::Type(ty), |this| this.dependent_member(owner, name, args))
            }
            _ => self.ty(ty),
        }
    }

    fn function_type(&mut self, signature: &Signature) {
        self.qualifiers(signature.cv);
        match signature.noexcept {
            Noexcept::No => {}
            Noexcept::Yes => self.put("Do"),
            Noexcept::When(condition) => {
                self.put("DO");
                self.expression(Arg::Term(condition));
                self.put('E');
            }
        }
        self.wrapped_type("F", signature.result);
        self.parameters(signature);
        self.ref_qualifier(signature.ref_qualifier);
        self.put('E');
    }

    pub(super) fn parameters(&mut self, signature: &Signature) {
        signature.params.iter().for_each(|&param| self.ty(param));
        if signature.is_variadic {
            self.put('z');
        } else if signature.params.is_empty() {
            self.put('v');
        }
    }

    pub(super) fn qualifiers(&mut self, cv: Cv) {
        self.put(["", "K", "V", "VK"][usize::from(cv.bits())]);
    }

    pub(super) fn ref_qualifier(&mut self, qualifier: RefQualifier) {
        self.put(match qualifier {
            RefQualifier::None => "",
            RefQualifier::Lvalue => "R",
            RefQualifier::Rvalue => "O",
        });
    }

    pub(super) fn template_param(&mut self, param: ParamRef) {
        self.put('T');
        self.ordinal(param.index.into());
    }

    pub(super) fn template_args(&mut self, args: &[Arg]) {
        self.arg_list("I", args);
    }

    pub(super) fn arg_list(&mut self, code: &str, args: &[Arg]) {
        self.put(code);
        args.iter().for_each(|&arg| self.template_arg(arg));
        self.put('E');
    }

    fn template_arg(&mut self, arg: Arg) {
        let checker = self.checker;
        match arg {
            Arg::Type(ty) => self.ty(ty),
            Arg::Template(template) => {
                self.component(Component::Template(template), |this| this.name(Named::Template(template, None)))
            }
            Arg::Pack(args) => self.arg_list("J", &checker[args]),
            Arg::DependentTemplate(term) => match (checker[term].op, &checker[checker[term].operands][..]) {
                (TermOp::Param(param), _) => {
                    self.component(Component::Parameter(param), |this| this.template_param(param))
                }
                (TermOp::Name { name: DeclName::Ident(name), has_qualifier: true, .. }, &[Arg::Type(owner), ..]) => {
                    self.component(Component::MemberTemplate(owner, name), |this| {
                        this.put('N');
                        this.dependent_member(owner, name, None);
                        this.put('E');
                    });
                }
                _ => self.template_arg(Arg::Term(term)),
            },
            Arg::Expansion(pattern) if let [Arg::Type(pattern)] = checker[pattern][..] => self.expansion(pattern),
            Arg::Value(constant) if self.is_literal(&checker[constant]) => self.expression(arg),
            Arg::Value(_) | Arg::Term(_) | Arg::Expansion(_) => {
                self.put('X');
                self.expression(arg);
                self.put('E');
            }
        }
    }
}

fn builtin_code(builtin: Builtin) -> &'static str {
    use Builtin::*;
    match builtin {
        Void => "v",
        Bool => "b",
        Char => "c",
        SignedChar => "a",
        UnsignedChar => "h",
        WChar => "w",
        Char8 => "Du",
        Char16 => "Ds",
        Char32 => "Di",
        Short => "s",
        UnsignedShort => "t",
        Int => "i",
        UnsignedInt => "j",
        Long => "l",
        UnsignedLong => "m",
        LongLong => "x",
        UnsignedLongLong => "y",
        Int128 => "n",
        UnsignedInt128 => "o",
        Float => "f",
        Double => "d",
        LongDouble => "e",
        Float128 => "g",
        NullPtr => "Dn",
    }
}
