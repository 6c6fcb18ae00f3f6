//! Initialization of arrays and aggregate classes, element by element, with braces that may be left out.

use std::collections::VecDeque;

use super::{InitKind, filled_array};
use crate::conversion::User;
use crate::prelude::*;

/// The initializers that have not found their subobjects yet.
struct Elements {
    values: VecDeque<Expr>,
    /// Empty, or one for each value.
    designators: VecDeque<Option<Symbol>>,
    mode: Mode,
    loc: Loc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Braces,
    /// Narrowing is allowed, and braces cannot be left out.
    Parentheses,
    /// For overload resolution, which only asks whether each element has a conversion.
    Trial,
}

impl Elements {
    fn new(list: Expr, mode: Mode) -> Elements {
        Elements {
            designators: list.designators().iter().copied().collect(),
            loc: list.loc,
            values: list.into_elements().into(),
            mode,
        }
    }

    fn designator(&self) -> Option<Symbol> {
        self.designators.front().copied().flatten()
    }
}

impl Checker {
    pub(super) fn initialize_aggregate(&mut self, ty: Type, list: Expr) -> Checked<Expr> {
        self.whole_aggregate(ty, Elements::new(list, Mode::Braces))
    }

    pub(super) fn initialize_in_parentheses(&mut self, ty: Type, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        self.whole_aggregate(ty, Elements::new(Expr::list(args, loc), Mode::Parentheses))
    }

    pub(crate) fn can_initialize_aggregate(&mut self, ty: Type, list: &Expr) -> bool {
        self.quietly(|checker| checker.whole_aggregate(ty, Elements::new(list.clone(), Mode::Trial))).is_some()
    }

    fn whole_aggregate(&mut self, ty: Type, mut elements: Elements) -> Checked<Expr> {
        let value = self.aggregate(ty, &mut elements)?;
        match (elements.values.front(), elements.designator()) {
            (None, _) => Ok(value),
            (Some(extra), Some(name)) => bail!(
                self,
                extra.loc,
                "initializer",
                "`{}` has no member `{name}` after those named so far",
                self.type_name(ty)
            ),
            (Some(extra), None) => {
                bail!(self, extra.loc, "initializer", "too many initializers for `{}`", self.type_name(ty))
            }
        }
    }

    fn aggregate(&mut self, ty: Type, elements: &mut Elements) -> Checked<Expr> {
        let loc = elements.loc;
        if let (TypeKind::Array(_, length), Some(element)) = (self[ty], self.element_type(ty)) {
            self.require_complete(element, loc)?;
            let mut values = Vec::new();
            while length.is_none_or(|length| (values.len() as u64) < length)
                && !elements.values.is_empty()
                && elements.designator().is_none()
            {
                let before = elements.values.len();
                values.push(self.subobject(element, elements)?);
                if elements.values.len() == before {
                    break;
                }
            }
            let length = length.unwrap_or(values.len() as u64);
            let filler = ((values.len() as u64) < length).then(|| self.omitted(element, elements)).transpose()?;
            return Ok(filled_array(self.array_of(element, Some(length)), values, filler, loc));
        }
        let class = self.as_class(ty).ok_or(Failed)?;
        if self[class].key == ClassKey::Union {
            return self.union_aggregate(ty, class, elements);
        }
        let mut parts = Vec::new();
        for base in self[class].bases.clone() {
            let base = self.class_type(base.class);
            let is_given = !elements.values.is_empty() && elements.designator().is_none();
            parts.push(if is_given { self.subobject(base, elements)? } else { self.omitted(base, elements)? });
        }
        let initialized = self.value_fields(class);
        for field in self[class].fields.clone() {
            let holds_value = initialized.contains(&field);
            parts.push(if holds_value {
                self.member(field, elements)?
            } else {
                Expr::prvalue(ExprKind::Zero, self[field].ty, loc)
            });
        }
        Ok(Expr::prvalue(ExprKind::Record(parts), ty, loc))
    }

    fn union_aggregate(&mut self, ty: Type, class: ClassId, elements: &mut Elements) -> Checked<Expr> {
        let fields = self.value_fields(class);
        let named = match elements.designator() {
            Some(name) => fields.iter().find(|&&field| self.is_or_holds(field, name)),
            None if elements.values.is_empty() => fields.iter().find(|&&field| self[field].state.default.is_some()),
            None => None,
        };
        let is_empty = elements.values.is_empty();
        let kind =
            match named.or(fields.first()).map(|&field| Ok((field, self.member(field, elements)?))).transpose()? {
                Some((field, value)) if !is_empty || !matches!(value.kind, ExprKind::Zero) => {
                    ExprKind::Union(field, Box::new(value))
                }
                _ => ExprKind::Zero,
            };
        Ok(Expr::prvalue(kind, ty, elements.loc))
    }

    /// Whether the field has this name, or is an anonymous union or struct with a member that does.
    fn is_or_holds(&self, field: FieldId, name: Symbol) -> bool {
        match (self[field].name, self.as_class(self[field].ty)) {
            (None, Some(inner)) => self[inner].fields.iter().any(|&field| self.is_or_holds(field, name)),
            (own, _) => own == Some(name),
        }
    }

    fn member(&mut self, field: FieldId, elements: &mut Elements) -> Checked<Expr> {
        let ty = self[field].ty;
        match elements.designator() {
            None if !elements.values.is_empty() => self.subobject(ty, elements),
            Some(name) if self[field].name == Some(name) => self.next_element(ty, elements),
            Some(name) if self.is_or_holds(field, name) => self.aggregate(ty, elements),
            _ if self[field].state.default.is_none() => self.omitted(ty, elements),
            _ if elements.mode == Mode::Trial => Ok(Expr::prvalue(ExprKind::Zero, ty, elements.loc)),
            _ => {
                let value = self.default_member_init(field)?;
                let (ty, category) = (value.ty, value.category);
                Ok(Expr::new(ExprKind::DefaultMemberInit(Box::new(value)), ty, category, elements.loc))
            }
        }
    }

    /// Initializes a subobject from the next element, or from the next several if its braces are left out.
    fn subobject(&mut self, ty: Type, elements: &mut Elements) -> Checked<Expr> {
        let next = elements.values.front().ok_or(Failed)?;
        let is_spread = elements.mode != Mode::Parentheses
            && next.as_list().is_none()
            && match self[ty] {
                TypeKind::Array(..) => !self.is_string_for(ty, next),
                TypeKind::Class(class) => {
                    self.is_aggregate(class) && self.implicit_conversion(next, ty, User::Implicit).is_none()
                }
                _ => false,
            };
        if is_spread { self.aggregate(ty, elements) } else { self.next_element(ty, elements) }
    }

    fn next_element(&mut self, ty: Type, elements: &mut Elements) -> Checked<Expr> {
        elements.designators.pop_front();
        let value = elements.values.pop_front().ok_or(Failed)?;
        self.element(ty, value, elements.mode)
    }

    fn omitted(&mut self, ty: Type, elements: &Elements) -> Checked<Expr> {
        if self.is_reference(ty) {
            bail!(self, elements.loc, "uninitialized", "a member of type `{}` must be initialized", self.type_name(ty));
        }
        self.element(ty, Expr::list(Vec::new(), elements.loc), elements.mode)
    }

    fn element(&mut self, ty: Type, value: Expr, mode: Mode) -> Checked<Expr> {
        match mode {
            Mode::Braces => self.convert_element(value, ty, InitKind::Copy),
            Mode::Parentheses => self.convert(value, ty),
            Mode::Trial
                if value.as_list().is_some()
                    && self.element_type(ty).is_some()
                    && self.can_initialize_aggregate(ty, &value) =>
            {
                Ok(value)
            }
            Mode::Trial
                if self.is_string_for(ty, &value) || self.implicit_conversion(&value, ty, User::Implicit).is_some() =>
            {
                Ok(value)
            }
            Mode::Trial => Err(Failed),
        }
    }

    /// Whether `value` is a string literal that can fill an array of this type.
    pub(crate) fn is_string_for(&self, ty: Type, value: &Expr) -> bool {
        let (ExprKind::String(_), Some(wanted), Some(unit)) =
            (&value.kind, self.element_type(ty), self.element_type(value.ty))
        else {
            return false;
        };
        wanted.unqualified() == unit.unqualified()
            || (wanted.is_integral() && self.bit_width(wanted) == 8 && self.bit_width(unit) == 8)
    }

    pub(super) fn string_array(&mut self, ty: Type, string: &Expr) -> Checked<Expr> {
        let (ExprKind::String(bytes), TypeKind::Array(unit, length)) = (&string.kind, self[ty]) else {
            return Err(Failed);
        };
        let (loc, width) = (string.loc, self.bit_width(unit));
        let code = |bytes: &[u8]| {
            let bits = bytes.iter().rev().fold(0_i128, |bits, &byte| bits << 8 | i128::from(byte));
            Expr::int(if self.can_represent(unit, bits) { bits } else { bits - (1 << width) }, unit, loc)
        };
        let units: Vec<_> = bytes.chunks(width as usize / 8).map(code).collect();
        let length = length.unwrap_or(units.len() as u64 + 1);
        if units.len() as u64 >= length {
            bail!(self, loc, "initializer", "this string is too long for `{}`", self.type_name(ty));
        }
        let ty = self.array_of(unit.with_cv(ty.cv()), Some(length));
        Ok(filled_array(ty, units, Some(Expr::prvalue(ExprKind::Zero, unit, loc)), loc))
    }
}
