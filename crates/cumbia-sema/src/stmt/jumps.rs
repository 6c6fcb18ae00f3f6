//! Labels, `switch` and `return`.

use std::collections::BTreeMap;

use super::Frame;
use crate::init::InitKind;
use crate::prelude::*;

pub(super) struct NamedLabel {
    pub(super) id: LabelId,
    is_defined: bool,
    first_mention: Loc,
}

pub(super) struct Switch {
    ty: Type,
    /// By their lowest values.
    cases: BTreeMap<i128, Case>,
    default: Option<LabelId>,
}

impl Frame {
    pub(super) fn new_label(&mut self) -> LabelId {
        self.label_count += 1;
        LabelId(self.label_count - 1)
    }
}

impl Checker {
    pub(super) fn named_label(&mut self, name: Symbol, loc: Loc) -> &mut NamedLabel {
        let frame = self.frame();
        let id = frame.labels.get(&name).map(|label| label.id).unwrap_or_else(|| frame.new_label());
        frame.labels.entry(name).or_insert(NamedLabel { id, is_defined: false, first_mention: loc })
    }

    pub(super) fn check_labels(&mut self, frame: &Frame) -> Checked<()> {
        match frame.labels.iter().filter(|(_, label)| !label.is_defined).min_by_key(|(_, label)| label.id.0) {
            Some((name, label)) => {
                bail!(self, label.first_mention, "undeclared", "there is no label `{name}` in this function")
            }
            None => Ok(()),
        }
    }

    pub(super) fn label(&mut self, label: &ast::Label, loc: Loc) -> Checked<LabelId> {
        if let &ast::Label::Named(name) = label {
            let label = self.named_label(name, loc);
            let (id, is_repeated) = (label.id, std::mem::replace(&mut label.is_defined, true));
            return if is_repeated {
                Err(error!(self, loc, "redefinition", "the label `{name}` is defined twice"))
            } else {
                Ok(id)
            };
        }
        let Some(ty) = self.frame().switches.last().map(|switch| switch.ty) else {
            bail!(self, loc, "misplaced", "this label is outside any `switch`")
        };
        let range = match label {
            ast::Label::Case(low, high) => {
                let low = self.case_value(low, ty)?;
                Some((low, high.as_ref().map_or(Ok(low), |high| self.case_value(high, ty))?))
            }
            _ => None,
        };
        let id = self.frame().new_label();
        let switch = self.frame().switches.last_mut().ok_or(Failed)?;
        let is_repeated = match range {
            Some((low, high)) => {
                let overlaps = switch.cases.range(..=high).next_back().is_some_and(|(_, case)| case.high >= low);
                switch.cases.insert(low, Case { low, high, label: id });
                overlaps
            }
            None => switch.default.replace(id).is_some(),
        };
        if is_repeated {
            bail!(self, loc, "redefinition", "the `switch` already has this case");
        }
        Ok(id)
    }

    fn case_value(&mut self, written: &ast::Expr, ty: Type) -> Checked<i128> {
        let value = self.expr(written)?;
        match self.converted_constant(value, ty)? {
            Value::Int(value) => Ok(value),
            _ => Err(Failed),
        }
    }

    pub(super) fn switch_statement(&mut self, value: Expr, body: &ast::Stmt) -> Checked<StmtKind> {
        let value = self.contextual(value, |checker, ty| ty.is_integral() || checker.as_enum(ty).is_some())?;
        let is_scoped = self.as_enum(value.ty).is_some_and(|id| self[id].is_scoped);
        let value = if is_scoped { value } else { self.integer_operand(value)? };
        self.frame().switches.push(Switch { ty: value.ty, cases: BTreeMap::new(), default: None });
        let body = self.substatement(body);
        let Switch { ty, cases, default } = self.frame().switches.pop().ok_or(Failed)?;
        let value = if is_scoped {
            value.converted(Conversion::Arithmetic, self.promoted(self.underlying_type(ty)))
        } else {
            value
        };
        Ok(StmtKind::Switch { value, cases: cases.into_values().collect(), default, body })
    }

    pub(super) fn returned_value(&mut self, written: Option<&ast::Expr>, loc: Loc) -> Checked<Option<Expr>> {
        let Frame { function, is_discarded, .. } = *self.frame();
        self.frame().has_return |= !is_discarded;
        let declared = self[function].declared_result;
        let value = written.map(|written| self.expr(written)).transpose()?;
        if self.placeholder_in(declared).is_some() {
            if is_discarded {
                return Ok(None);
            }
            let deduced = match (written, &value) {
                (_, Some(value)) if value.as_list().is_some() => {
                    bail!(self, loc, "placeholder", "a result cannot be deduced from a braced list")
                }
                (Some(written), Some(value)) if declared == Type::DECLTYPE_AUTO => {
                    let value = self.resolved(value.clone())?;
                    self.decltype_of(written, &value)
                }
                (_, Some(value)) if !value.ty.is_void() || value.as_unresolved().is_some() => {
                    self.deduce_placeholder(declared, std::slice::from_ref(value), InitKind::Copy, loc)?
                }
                _ => Type::VOID,
            };
            self.deduce_result(function, deduced, loc)?;
        }
        let result = self.signature(function).result;
        match value {
            None if result.is_void() => Ok(None),
            None => bail!(self, loc, "return", "`{}` must return a value", self.function_name(function)),
            Some(value) if result.is_void() && value.ty.is_void() => self.resolved(value).map(Some),
            Some(_) if result.is_void() => {
                bail!(self, loc, "return", "`{}` cannot return a value", self.function_name(function))
            }
            Some(value) => self.moved_or_copied(value, result).map(Some),
        }
    }

    pub(super) fn deduce_result(&mut self, function: FunctionId, deduced: Type, loc: Loc) -> Checked<()> {
        let signature = self.signature(function).clone();
        if self.placeholder_in(signature.result).is_some() {
            self[function].signature = self.intern_signature(Signature { result: deduced, ..signature });
        } else if signature.result != deduced {
            bail!(
                self,
                loc,
                "return",
                "this returns `{}`, but an earlier statement returns `{}`",
                self.type_name(deduced),
                self.type_name(signature.result)
            );
        }
        Ok(())
    }

    /// Whether a returned operand is a local object, which is about to die and so is moved from if it can be.
    pub(super) fn is_expiring(&self, value: &Expr) -> bool {
        let ExprKind::Variable(variable) = value.kind else { return false };
        matches!(self[variable].storage, Storage::Automatic | Storage::Parameter)
            && !matches!(self[self[variable].ty], TypeKind::LvalueRef(_))
            && (!self.is_reference(self[variable].ty) || self.standard() >= Standard::Cxx20)
            && self.as_class(value.ty).is_some()
            && !value.ty.is_volatile()
    }

    fn moved_or_copied(&mut self, value: Expr, result: Type) -> Checked<Expr> {
        if self.is_expiring(&value)
            && !self.is_reference(result)
            && let Some(moved) = self.quietly(|checker| checker.convert(value.clone().moved(), result))
        {
            return Ok(moved);
        }
        self.convert(value, result)
    }
}
