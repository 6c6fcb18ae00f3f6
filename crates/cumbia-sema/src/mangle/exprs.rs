//! Constants, and the expressions in the signatures of templates.

use cumbia_syntax::ast::CastKind;

use super::names::{Named, operator_code};
use super::{Mangler, Structor};
use crate::prelude::*;

impl Mangler<'_> {
    pub(super) fn expression(&mut self, arg: Arg) {
        let checker = self.checker;
        match arg {
            Arg::Value(constant) => self.value(&checker[constant].value, checker[constant].ty),
            Arg::Term(term) | Arg::DependentTemplate(term) => {
                self.term(checker[term].op, &checker[checker[term].operands])
            }
            Arg::Expansion(pattern) => self.operation("sp", &checker[pattern]),
            Arg::Pack(args) => self.operation("", &checker[args]),
            Arg::Type(ty) => self.ty(ty),
            Arg::Template(template) => self.decl_name(checker[template].name, 2),
        }
    }

    fn operation(&mut self, code: &str, operands: &[Arg]) {
        self.put(code);
        operands.iter().for_each(|&operand| self.expression(operand));
    }

    fn closed_operation(&mut self, code: &str, operands: &[Arg]) {
        self.operation(code, operands);
        self.put('E');
    }

    fn term(&mut self, op: TermOp, operands: &[Arg]) {
        let of_type = |for_type, for_value| if matches!(operands, [Arg::Type(_)]) { for_type } else { for_value };
        let global = |is_global| if is_global { "gs" } else { "" };
        match op {
            TermOp::Param(param) => self.template_param(param),
            TermOp::FunctionParam(index) => {
                self.put(if self.is_in_parameters { "fL0p" } else { "fp" });
                self.ordinal(index.into());
            }
            TermOp::This => self.put("fpT"),
            TermOp::Name { name, has_qualifier, has_args } => {
                let (qualifier, args) = operands.split_at(usize::from(has_qualifier));
                self.operation(if has_qualifier { "sr" } else { "" }, qualifier);
                self.unresolved_name(name, has_args.then_some(args));
            }
            TermOp::Unary(op) => self.operation(unary_code(op), operands),
            TermOp::Binary(op) => self.operation(operator_code(Operator::Binary(op), 2), operands),
            TermOp::Assign(op) => {
                self.operation(operator_code(op.map_or(Operator::Assign, Operator::CompoundAssign), 2), operands)
            }
            TermOp::Conditional => self.operation("qu", operands),
            TermOp::Call => self.closed_operation("cl", operands),
            TermOp::Subscript => self.operation("ix", operands),
            TermOp::Member { is_arrow } => self.operation(if is_arrow { "pt" } else { "dt" }, operands),
            TermOp::Cast(CastKind::CStyle) => self.operation("cv", operands),
            TermOp::Cast(CastKind::Static) => self.operation("sc", operands),
            TermOp::Cast(CastKind::Dynamic) => self.operation("dc", operands),
            TermOp::Cast(CastKind::Const) => self.operation("cc", operands),
            TermOp::Cast(CastKind::Reinterpret) => self.operation("rc", operands),
            TermOp::Cast(CastKind::Bit) => self.vendor_operation("__builtin_bit_cast", operands),
            TermOp::Construct { is_braced: true } => self.closed_operation("tl", operands),
            TermOp::Construct { .. } if operands.len() == 2 => self.operation("cv", operands),
            TermOp::Construct { .. } => {
                self.operation("cv", &operands[..1]);
                self.closed_operation("_", &operands[1..]);
            }
            TermOp::List => self.closed_operation("il", operands),
            TermOp::Fold { op, is_left } => {
                let (code, operands) = match (operands, is_left) {
                    (&[pattern, init], true) => ("fL", &[init, pattern][..]),
                    ([_, _], false) => ("fR", operands),
                    (_, true) => ("fl", operands),
                    (_, false) => ("fr", operands),
                };
                self.put(code);
                self.operation(operator_code(op, 2), operands);
            }
            TermOp::Sizeof => self.operation(of_type("st", "sz"), operands),
            TermOp::Alignof => self.operation(of_type("at", "az"), operands),
            TermOp::Typeid => self.operation(of_type("ti", "te"), operands),
            TermOp::Noexcept => self.operation("nx", operands),
            TermOp::SizeofPack => match operands {
                &[Arg::Expansion(pattern)] => match self.checker[pattern][..] {
                    [Arg::Type(ty)] if let TypeKind::Param(param) = self.checker[ty] => {
                        self.put("sZ");
                        self.template_param(param);
                    }
                    _ => self.operation("sZ", &self.checker[pattern]),
                },
                _ => self.arg_list("sP", operands),
            },
            TermOp::New { is_global } => {
                self.put(global(is_global));
                self.operation("nw", &operands[..1]);
                self.operation("_", &operands[1..2]);
                self.closed_operation(if operands.len() > 2 { "pi" } else { "" }, &operands[2..]);
            }
            TermOp::Delete { is_global, is_array } => {
                self.put(global(is_global));
                self.operation(if is_array { "da" } else { "dl" }, operands);
            }
            TermOp::Throw => self.operation(if operands.is_empty() { "tr" } else { "tw" }, operands),
            TermOp::Trait(name) => self.vendor_operation(name.as_str(), operands),
            TermOp::BoundPack => self.vendor_operation("pack", operands),
            // FIXME: a lambda, string or requires-expression in a signature is not spelled, as the checker keeps no
            // structure for it. The symbol then differs from g++'s.
            TermOp::Opaque(_) => self.vendor_operation("opaque", operands),
        }
    }

    fn vendor_operation(&mut self, name: &str, operands: &[Arg]) {
        self.put('u');
        self.source_name(name);
        self.arg_list("", operands);
    }

    fn unresolved_name(&mut self, name: DeclName, args: Option<&[Arg]>) {
        match name {
            DeclName::Conversion => return self.operation("oncv", args.unwrap_or_default()),
            DeclName::Destructor => self.put("dn1T"),
            DeclName::Ident(_) | DeclName::Constructor => self.decl_name(name, 2),
            DeclName::Operator(_) | DeclName::LiteralOperator(_) => {
                self.put("on");
                self.decl_name(name, 2);
            }
        }
        if let Some(args) = args {
            self.template_args(args);
        }
    }

    /// Whether the constant is written as `L...E`, which needs no brackets as a template argument.
    pub(super) fn is_literal(&self, constant: &Constant) -> bool {
        match &constant.value {
            Value::Int(_) | Value::Float(_) | Value::Null => true,
            Value::Address(address) => address.path.is_empty() && self.checker.is_reference(constant.ty),
            _ => false,
        }
    }

    fn value(&mut self, value: &Value, ty: Type) {
        let (checker, ty) = (self.checker, ty.unqualified());
        match *value {
            Value::Null if ty == Type::NULLPTR => self.literal(ty, ""),
            Value::Null => self.literal(ty, 0),
            Value::Int(value) if value < 0 && checker.is_signed(ty) => {
                self.literal(ty, format_args!("n{}", value.unsigned_abs()))
            }
            Value::Int(value) => self.literal(ty, value as u128),
            Value::Float(bits) => self.literal(ty, format_args!("{bits:00$x}", checker.bit_width(ty) as usize / 4)),
            Value::Address(ref address) => {
                self.put(if checker.is_reference(ty) { "" } else { "ad" });
                self.object(&address.base, &address.path);
            }
            Value::MemberPointer(Member::Function(function), _) => {
                self.put("ad");
                self.object(&AddressBase::Function(function), &[]);
            }
            Value::MemberPointer(Member::Field(field), _) => {
                self.put("adL_Z");
                self.name(Named::Field(field));
                self.put('E');
            }
            Value::Record(_) | Value::Union(_) | Value::Array(..) | Value::Indeterminate => {
                self.wrapped_type("tl", ty);
                self.elements(value, ty);
                self.put('E');
            }
        }
    }

    fn literal(&mut self, ty: Type, value: impl std::fmt::Display) {
        self.wrapped_type("L", ty);
        self.put(format_args!("{value}E"));
    }

    /// The parts of an aggregate, less the zeros at its end.
    fn elements(&mut self, value: &Value, ty: Type) {
        let checker = self.checker;
        let mut parts: Vec<(&Value, Type)> = match (value, checker[ty]) {
            (Value::Record(values), TypeKind::Class(class)) => {
                let bases = checker[class].bases.iter().map(|base| checker.class_type(base.class));
                values.iter().zip(bases.chain(checker[class].fields.iter().map(|&field| checker[field].ty))).collect()
            }
            (Value::Record(values), TypeKind::Complex(part)) => {
                values.iter().map(|value| (value, Type::builtin(part))).collect()
            }
            (Value::Array(values, filler), TypeKind::Array(element, length)) => {
                let length = if is_zero(filler) { values.len() } else { length.unwrap_or(0) as usize };
                values.iter().chain(std::iter::repeat(&**filler)).take(length).map(|value| (value, element)).collect()
            }
            (Value::Union(Some(active)), _) => {
                self.put("di");
                self.source_name(checker[active.0].name.unwrap_or_default().as_str());
                return self.value(&active.1, checker[active.0].ty);
            }
            _ => Vec::new(),
        };
        while parts.pop_if(|part| is_zero(part.0)).is_some() {}
        parts.into_iter().for_each(|(value, ty)| self.value(value, ty));
    }

    fn object(&mut self, base: &AddressBase, path: &[Step]) {
        let checker = self.checker;
        match (path.split_last(), base) {
            (Some((&Step::Field(field), outer)), _) => {
                self.put("dt");
                self.object(base, outer);
                self.source_name(checker[field].name.unwrap_or_default().as_str());
            }
            (Some((&Step::Index(_, index), outer)), _) => {
                self.put("ix");
                self.object(base, outer);
                self.literal(Type::LONG, index);
            }
            (Some((Step::PastEnd(_), outer)), _) => {
                self.put("ixad");
                self.object(base, outer);
                self.literal(Type::LONG, 1);
            }
            (Some((&Step::Base(class, index), outer)), _) => {
                self.wrapped_type("so", checker.class_type(checker[class].bases[index as usize].class));
                self.object(base, outer);
                self.put('E');
            }
            (None, &AddressBase::Variable(variable)) => self.external_name(Decl::Variable(variable)),
            (None, &AddressBase::Function(function)) => self.external_name(Decl::Function(function)),
            (None, &AddressBase::TypeInfo(ty)) => self.wrapped_type("ti", ty),
            // Neither may be a template argument.
            (None, AddressBase::String(..) | AddressBase::Transient(_)) => self.vendor_operation("opaque", &[]),
        }
    }

    fn external_name(&mut self, decl: Decl) {
        self.put("L_Z");
        self.encoding(decl, Some(Structor::Complete));
        self.put('E');
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Int(0) | Value::Float(0) | Value::Null | Value::Indeterminate => true,
        Value::Record(values) => values.iter().all(is_zero),
        Value::Array(values, filler) => values.iter().all(is_zero) && is_zero(filler),
        _ => false,
    }
}

fn unary_code(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Plus => "ps",
        UnaryOp::Minus => "ng",
        UnaryOp::Not => "nt",
        UnaryOp::Complement => "co",
        UnaryOp::Deref => "de",
        UnaryOp::AddressOf => "ad",
        UnaryOp::PreIncrement => "pp_",
        UnaryOp::PreDecrement => "mm_",
        UnaryOp::PostIncrement => "pp",
        UnaryOp::PostDecrement => "mm",
        UnaryOp::Real => "v18__real__",
        UnaryOp::Imag => "v18__imag__",
    }
}
