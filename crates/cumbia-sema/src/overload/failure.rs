//! Says why a call has no best function.

use cumbia_source::Diagnostic;

use super::{Call, Rejection, Unmatched};
use crate::prelude::*;

/// More candidates than this are only counted.
const MAX_SHOWN: usize = 5;

impl Checker {
    /// `what` names the callee, as in "function `f`". It is not asked for during substitution.
    pub(crate) fn report_unmatched(
        &mut self,
        unmatched: Unmatched,
        functions: &[Binding],
        call: &Call<'_>,
        what: impl FnOnce(&Self) -> String,
    ) -> Failed {
        if self.is_quiet() || functions.iter().any(|binding| binding.entity == Entity::Error) {
            return Failed;
        }
        let (what, args) = (what(self), self.operand_types(call.args));
        let (mut diagnostic, mut reasons) = match unmatched {
            Unmatched::Ambiguous(rivals) => (
                Diagnostic::error(
                    "ambiguous-call",
                    format!("more than one {what} takes ({args}) equally well"),
                    call.loc,
                ),
                rivals.into_iter().map(|function| (function, "is one of them".to_owned())).collect(),
            ),
            Unmatched::NotViable => (
                Diagnostic::error("no-match", format!("no {what} takes ({args})"), call.loc),
                functions.iter().filter_map(|&binding| self.why_rejected(binding, call)).collect::<Vec<_>>(),
            ),
        };
        reasons.sort_by_key(|&(function, _)| self[function].is(FunctionFlags::SYSTEM | FunctionFlags::IMPLICIT));
        for (function, reason) in reasons.iter().take(MAX_SHOWN) {
            diagnostic = diagnostic.label(self[*function].loc, format!("`{}` {reason}", self.function_text(*function)));
        }
        if reasons.len() > MAX_SHOWN {
            diagnostic = diagnostic.note(format!("{} more candidates are not shown", reasons.len() - MAX_SHOWN));
        }
        self.emit(diagnostic)
    }

    /// For a call all of whose viable functions are on the other side.
    pub(crate) fn report_other_side(&mut self, name: DeclName, functions: &[Binding], call: &Call<'_>) -> Failed {
        let message = format!("no matching function for call to '{}'", crate::display::name_text(name));
        let mut error = Diagnostic::error("wrong-side", message, call.loc);
        for &binding in functions {
            let reason = match self.candidate(binding, call) {
                Ok(viable) => viable.function.map(|function| (function, self.other_side_reason(function))),
                Err(_) => self.why_rejected(binding, call).map(|(function, reason)| (function, format!("it {reason}"))),
            };
            if let Some((function, reason)) = reason.filter(|_| error.labels.len() < MAX_SHOWN) {
                error = error.label(self[function].loc, format!("candidate function not viable: {reason}"));
            }
        }
        self.emit(error)
    }

    fn why_rejected(&mut self, binding: Binding, call: &Call<'_>) -> Option<(FunctionId, String)> {
        let reason = match self.candidate(binding, call).err()? {
            Rejection::Absent => return None,
            Rejection::Count => {
                format!("cannot take {} argument{}", call.args.len(), if call.args.len() == 1 { "" } else { "s" })
            }
            Rejection::Deduction => "has no specialization for these arguments".to_owned(),
            Rejection::Constraints => "has constraints that are not satisfied".to_owned(),
            Rejection::Explicit => "is explicit".to_owned(),
            Rejection::Object => format!("cannot be called on this `{}`", self.type_name(call.object?.ty)),
            Rejection::Argument(index, param) => {
                format!(
                    "needs `{}` for argument {}, not `{}`",
                    self.type_name(param),
                    index + 1,
                    self.operand_type(&call.args[index])
                )
            }
        };
        Some((self.function_or_pattern(binding.entity)?, reason))
    }
}
