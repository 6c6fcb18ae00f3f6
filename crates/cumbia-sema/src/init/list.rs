//! Initialization from a braced list, and the narrowing that it forbids.

use cumbia_source::Diagnostic;

use super::{InitKind, filled_array};
use crate::eval::{float_fits, int_fits_float};
use crate::overload::Call;
use crate::prelude::*;

impl Checker {
    pub(super) fn list_initialize(&mut self, ty: Type, kind: InitKind, list: Expr) -> Checked<Expr> {
        let loc = list.loc;
        let only = match list.as_list() {
            Some([only]) if only.as_list().is_none() && list.designators().is_empty() => Some(only),
            _ => None,
        };
        let only_kind = if kind.is_direct() { InitKind::Direct } else { InitKind::Copy };
        if let Some(referent) = self.referent(ty) {
            let value = match only {
                Some(only) if self.is_reference_related(referent, only.ty) || self.as_function(referent).is_some() => {
                    list.into_elements().remove(0)
                }
                _ => self.list_initialize(referent, kind, list)?,
            };
            return self.initialize_from(ty, only_kind, value);
        }
        if let Some(element) = self.initializer_list_element(ty)
            && only.is_none_or(|only| only.ty.unqualified() != ty.unqualified())
        {
            return self.initializer_list(ty, element, list);
        }
        if self.element_type(ty).is_some() {
            return match only {
                Some(only) if self.is_string_for(ty, only) => self.string_array(ty, only),
                _ => self.initialize_aggregate(ty, list),
            };
        }
        let Some(class) = self.as_class(ty) else {
            let mut elements = list.into_elements();
            return match (self[ty], elements.len()) {
                (_, 0) => self.value_initialize(ty, loc),
                (TypeKind::Enum(id), 1) if kind.is_direct() && self[id].is_fixed && elements[0].ty.is_arithmetic() => {
                    let value = self.convert_element(elements.remove(0), self[id].underlying, only_kind)?;
                    Ok(value.converted(Conversion::Arithmetic, ty.unqualified()))
                }
                (_, 1) => self.convert_element(elements.remove(0), ty, only_kind),
                (TypeKind::Complex(part), 2) => {
                    let parts = elements.into_iter().map(|element| self.convert(element, Type::builtin(part)));
                    Ok(Expr::prvalue(ExprKind::Record(parts.collect::<Checked<_>>()?), ty.unqualified(), loc))
                }
                (_, count) => {
                    bail!(self, loc, "initializer", "`{}` takes one initializer, not {count}", self.type_name(ty))
                }
            };
        };
        self.require_complete(ty, loc)?;
        let copies = only.is_some_and(|only| self.is_same_or_derived(only.ty, ty));
        if self.is_aggregate(class) {
            return if copies {
                self.initialize_from(ty, only_kind, list.into_elements().remove(0))
            } else {
                self.initialize_aggregate(ty, list)
            };
        }
        let (chosen, takes_list) = self.list_constructor(class, &list);
        let is_elided = only.is_some_and(|only| !only.is_glvalue() && only.ty.unqualified() == ty.unqualified());
        let mut args = if takes_list { vec![list] } else { list.into_elements() };
        if is_elided && !takes_list {
            return self.initialize_from(ty, only_kind, args.remove(0));
        }
        if let Some(value) = self.converted_directly(ty, kind, &args, chosen.as_ref().ok()) {
            return value;
        }
        let chosen = chosen.map_err(|unmatched| {
            let constructors = self.constructors(class);
            self.no_constructor(
                ty,
                unmatched,
                &constructors,
                &Call { constructed: Some(class), ..Call::new(&args, loc) },
            )
        })?;
        let constructor = chosen.function.ok_or(Failed)?;
        if !kind.is_direct() && self[constructor].is(FunctionFlags::EXPLICIT) {
            bail!(self, loc, "no-conversion", "`{}` is explicit", self.function_text(constructor));
        }
        for (arg, &param) in args.iter().zip(self.signature(constructor).params.clone().iter()) {
            self.check_narrowing(arg, self.non_reference(param))?;
        }
        let is_empty = args.is_empty();
        let value = self.call_constructor(ty, class, &chosen, args, loc)?;
        Ok(if is_empty { self.zeroed_first(value) } else { value })
    }

    pub(super) fn convert_element(&mut self, element: Expr, ty: Type, kind: InitKind) -> Checked<Expr> {
        self.check_narrowing(&element, ty)?;
        self.initialize_from(ty, kind, element)
    }

    /// As in g++ and nvcc, narrowing a value that is not constant is only a warning, except in substitution.
    pub(crate) fn check_narrowing(&mut self, value: &Expr, to: Type) -> Checked<()> {
        let (from, to) = (self.underlying_type(value.ty), to.unqualified());
        if from == to || !to.is_arithmetic() || !(value.ty.is_arithmetic() || self.is_unscoped_enum(value.ty)) {
            return Ok(());
        }
        let width = self.bit_field_width(value).unwrap_or(self.bit_width(from));
        let always_fits = match (from.is_integral(), to.is_integral()) {
            (true, true) if self.is_signed(from) == self.is_signed(to) => width <= self.bit_width(to),
            (true, true) => self.is_signed(to) && width < self.bit_width(to),
            (false, false) => from.index() <= to.index(),
            _ => false,
        };
        if always_fits || self.is_opencl_text(value.loc) {
            return Ok(());
        }
        let constant = self.rvalue(value.clone()).ok().and_then(|value| self.evaluate(&value).ok());
        let fits = match constant {
            Some(Value::Int(value)) if to.is_integral() => self.can_represent(to, value),
            Some(Value::Int(value)) => int_fits_float(value, to),
            Some(Value::Float(bits)) => to.is_floating() && float_fits(bits, from, to),
            _ => false,
        };
        if fits {
            return Ok(());
        }
        let message = |checker: &Self| {
            format!("`{}` is narrowed to `{}` here", checker.type_name(value.ty.unqualified()), checker.type_name(to))
        };
        if constant.is_some() || self.is_quiet() {
            bail!(self, value.loc, "narrowing", "{}", message(self));
        }
        self.emit(Diagnostic::warning("narrowing", message(self), value.loc));
        Ok(())
    }

    /// A `std::initializer_list` is a pointer to a temporary array, and its length.
    fn initializer_list(&mut self, ty: Type, element: Type, list: Expr) -> Checked<Expr> {
        let (loc, element) = (list.loc, element.with_cv(Cv::CONST));
        self.require_complete(ty, loc)?;
        let elements =
            list.into_elements().into_iter().map(|value| self.convert_element(value, element, InitKind::Copy));
        let elements = elements.collect::<Checked<Vec<_>>>()?;
        let (count, pointer) = (elements.len() as u64, self.pointer_to(element));
        let fields = self.as_class(ty).map_or(&[][..], |class| &self[class].fields);
        if !fields.iter().map(|&field| self[field].ty).eq([pointer, Type::SIZE]) {
            return Err(self.unsupported(loc, "a `std::initializer_list` that is not a pointer and a length is"));
        }
        if count == 0 {
            return Ok(Expr::prvalue(ExprKind::Zero, ty, loc));
        }
        let array = filled_array(self.array_of(element, Some(count)), elements, None, loc);
        let first = self.temporary(array)?.converted(Conversion::Decay, pointer);
        Ok(Expr::prvalue(ExprKind::Record(vec![first, Expr::int(count.into(), Type::SIZE, loc)]), ty, loc))
    }

    /// The `E` of `std::initializer_list<E>`, dependent or not.
    pub(crate) fn initializer_list_element(&self, ty: Type) -> Option<Type> {
        let (template, args) = match self[ty] {
            TypeKind::Class(class) => self[class].instance.map(|instance| (instance.template, instance.args))?,
            TypeKind::Specialization { template: Arg::Template(template), args } => (template, args),
            _ => return None,
        };
        let is_named = matches!(self[template].name, DeclName::Ident(name) if name.as_str() == "initializer_list");
        match self[args][..] {
            [Arg::Type(element)] if is_named && self.is_std(self[template].owner) => Some(element),
            _ => None,
        }
    }

    pub(crate) fn initializer_list_template(&mut self, loc: Loc) -> Checked<TemplateId> {
        match self.std_entity("initializer_list") {
            Some(Entity::Template(template)) => Ok(template),
            _ => bail!(self, loc, "missing-header", "this list needs `#include <initializer_list>`"),
        }
    }

    pub(crate) fn is_list_constructor(&self, constructor: FunctionId) -> bool {
        let first = self.signature(constructor).params.first();
        self[constructor].state.required_params <= 1
            && first.is_some_and(|&ty| self.initializer_list_element(self.non_reference(ty)).is_some())
    }
}
