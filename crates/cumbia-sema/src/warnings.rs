//! Warnings about valid code that is probably a mistake.

use cumbia_source::Diagnostic;

use crate::prelude::*;

/// The C library's formatted output, and which parameter of each function is the format.
const FORMATTERS: [(&str, usize); 4] = [("printf", 0), ("fprintf", 1), ("sprintf", 1), ("snprintf", 2)];

impl Checker {
    fn warn(&mut self, code: &'static str, message: String, loc: Loc) {
        self.emit(Diagnostic::warning(code, message, loc));
    }

    fn wants_warnings(&self, loc: Loc) -> bool {
        !self.is_quiet() && !self.env.is_unevaluated && !self.is_system(loc)
    }

    pub(crate) fn check_unused(&mut self, variable: VariableId) {
        let Variable { name: Some(name), ty, loc, ref state, ref attrs, .. } = self[variable] else { return };
        if state.mentions > 0
            || state.binding_type.is_some()
            || state.cleanup.is_some()
            || attrs.has(AttrFlags::UNUSED | AttrFlags::USED)
        {
            return;
        }
        // An object may be there for what its constructor or destructor does.
        let class = self.as_class(self.innermost_element(self.non_reference(ty)));
        let is_constructed =
            self.variable_initializer(variable).is_some_and(|value| matches!(value.kind, ExprKind::Construct { .. }));
        if !is_constructed
            && class.is_none_or(|class| !self.is_complete(self.class_type(class)) || self.destructor(class).is_none())
        {
            self.warn("unused-variable", format!("`{name}` is never used"), loc);
        }
    }

    /// Warns if the first thing that the text does with a variable is to read it. In a loop, an earlier round may
    /// have set it, which is unlikely for one that is only ever updated.
    pub(crate) fn check_initialized(&mut self, operand: &Expr, is_update: bool) {
        let ExprKind::Variable(variable) = operand.kind else { return };
        let Variable { storage, ref state, .. } = self[variable];
        let is_unset =
            matches!(&state.initializer, Lazy::Done(Some(value)) if matches!(value.kind, ExprKind::Uninitialized));
        if is_unset
            && storage == Storage::Automatic
            && state.mentions == 1
            && self.wants_warnings(operand.loc)
            && (is_update || self.runs_once_after(variable))
        {
            self[variable].state.mentions += 1;
            self.warn(
                "uninitialized-use",
                format!("`{}` is read before it has a value", self[variable].name.unwrap_or_default()),
                operand.loc,
            );
        }
    }

    pub(crate) fn check_signs(&mut self, left: &Expr, right: &Expr, common: Type, loc: Loc) {
        if !common.is_integral() || self.is_signed(common) || !self.wants_warnings(loc) {
            return;
        }
        let may_be_negative = |checker: &mut Self, operand: &Expr| {
            let is_natural =
                crate::expr::is_constant_tree(operand) && matches!(checker.evaluate(operand), Ok(Value::Int(0..)));
            operand.ty.is_integral() && checker.is_signed(operand.ty) && !is_natural
        };
        if may_be_negative(self, left) || may_be_negative(self, right) {
            let message =
                format!("`{}` and `{}` are compared as unsigned", self.type_name(left.ty), self.type_name(right.ty));
            self.warn("sign-compare", message, loc);
        }
    }

    /// `args` have been converted and promoted.
    pub(crate) fn check_format(&mut self, function: FunctionId, args: &[Expr], loc: Loc) {
        let DeclName::Ident(name) = self[function].name else { return };
        if !self.signature(function).is_variadic
            || !self[function].is(FunctionFlags::C_LINKAGE)
            || !self.wants_warnings(loc)
        {
            return;
        }
        let Some(&(_, index)) = FORMATTERS.iter().find(|formatter| formatter.0 == name.as_str()) else { return };
        let Some(ExprKind::Convert(Conversion::Decay, format)) = args.get(index).map(|format| &format.kind) else {
            return;
        };
        let ExprKind::String(text) = &format.kind else { return };
        let Some(wanted) = conversions(text) else { return };
        let given = &args[index + 1..];
        if wanted.len() != given.len() {
            return self.warn(
                "format",
                format!("the format has {} conversions, but {} arguments follow it", wanted.len(), given.len()),
                format.loc,
            );
        }
        for ((spelling, kind), arg) in wanted.into_iter().zip(given) {
            let fits = match kind {
                Operand::Integer(bits) => self.underlying_type(arg.ty).is_integral() && self.bit_width(arg.ty) == bits,
                Operand::Floating(builtin) => arg.ty == Type::builtin(builtin),
                Operand::Text => {
                    self.pointee(arg.ty).is_some_and(|unit| unit.is_integral() && self.bit_width(unit) == 8)
                }
                Operand::Pointer => self.pointee(arg.ty).is_some(),
            };
            if !fits {
                self.warn("format", format!("`{spelling}` does not print a `{}`", self.type_name(arg.ty)), arg.loc);
            }
        }
    }
}

enum Operand {
    Integer(u32),
    Floating(Builtin),
    Text,
    Pointer,
}

/// What a format takes, unless it has something that only some libraries know.
fn conversions(mut format: &[u8]) -> Option<Vec<(String, Operand)>> {
    let mut wanted = Vec::new();
    while let Some(start) = format.iter().position(|&byte| byte == b'%') {
        let length = format[start + 1..].iter().position(|byte| !b"-+ #'.*0123456789hlLjzt".contains(byte))? + 2;
        let (spelling, rest) = format[start..].split_at(length);
        let has = |letters: &[u8]| spelling.iter().any(|byte| letters.contains(byte));
        wanted.extend(spelling.iter().filter(|&&byte| byte == b'*').map(|_| ("*".to_owned(), Operand::Integer(32))));
        format = rest;
        let operand = match spelling[length - 1] {
            b'%' => continue,
            b'c' => Operand::Integer(32),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => Operand::Integer(if has(b"lLjzt") { 64 } else { 32 }),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                Operand::Floating(if has(b"L") { Builtin::LongDouble } else { Builtin::Double })
            }
            b's' if !has(b"l") => Operand::Text,
            b's' | b'p' | b'n' => Operand::Pointer,
            _ => return None,
        };
        wanted.push((String::from_utf8_lossy(spelling).into_owned(), operand));
    }
    Some(wanted)
}
