//! Errors, substitution failure, and the stack of demands that led to the text being checked.
//!
//! A function that fails has already reported why, unless the checker is quiet, and returns [`Failed`]. Recovery
//! happens at statements and declarations. What has failed is remembered, so one mistake gives one error.

use cumbia_source::{Diagnostic, Severity};

use crate::prelude::*;

/// The deepest nesting of instantiations, as in g++.
const MAX_DEPTH: usize = 900;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Failed;

pub(crate) type Checked<T> = Result<T, Failed>;

/// Reports an error and gives [`Failed`]. The message is not built during substitution.
macro_rules! error {
    ($checker:expr, $loc:expr, $code:literal, $($message:tt)*) => {{
        if !$checker.is_quiet() {
            let message = format!($($message)*);
            $checker.emit(cumbia_source::Diagnostic::error($code, message, $loc));
        }
        $crate::report::Failed
    }};
}

macro_rules! bail {
    ($($error:tt)*) => {
        return Err(error!($($error)*))
    };
}

/// Work that is done once and cached, whoever asked for it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Demand {
    Item,
    Class(ClassId),
    Function(FunctionId),
    Variable(VariableId),
}

#[derive(Default)]
pub(crate) struct Report {
    diagnostics: Vec<Diagnostic<Loc>>,
    is_quiet: bool,
    demands: Vec<(Demand, Loc)>,
    substitution_depth: usize,
    /// How many demands were open when the diagnostics began to be collected.
    collected_from: usize,
    is_order_dependent: bool,
    /// Numbers the checks of the user's own functions, and is 0 outside them.
    user_check: u32,
    user_checks: u32,
}

impl Checker {
    /// Whether an answer, or an error, may have depended on what was asked before. A fresh checker must then decide.
    pub fn is_order_dependent(&self) -> bool {
        self.report.is_order_dependent
    }

    pub(crate) fn mark_order_dependent(&mut self) {
        self.report.is_order_dependent = true;
    }

    /// What an opaque body declares in a namespace outlives that version of the body.
    pub(crate) fn note_namespace_declaration(&mut self, loc: Loc) {
        self.report.is_order_dependent |= self.body_key(loc.source).is_some();
    }

    /// Notes that the classes being completed on behalf of `outer` have looked into it.
    pub(crate) fn note_cycle(&mut self, outer: ClassId) {
        for index in (0..self.report.demands.len()).rev() {
            match self.report.demands[index].0 {
                Demand::Class(class) if class == outer => return,
                Demand::Class(class) if matches!(self[class].state.progress, Lazy::InProgress) => {
                    self[class].state.completed_within = Some(outer)
                }
                _ => {}
            }
        }
    }

    /// A function that needs a class of a cycle before the one that the cycle was entered at could have come first,
    /// and then each class would have seen another part of the other.
    pub(crate) fn note_need(&mut self, class: ClassId) {
        let check = self.report.user_check;
        if check != 0 {
            self[class].state.needed_by = check;
            self.report.is_order_dependent |=
                self[class].state.completed_within.is_some_and(|outer| self[outer].state.needed_by != check);
        }
    }

    pub(crate) fn as_user_check<T>(&mut self, is_users: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.report.user_check;
        if is_users && outer == 0 {
            self.report.user_checks += 1;
            self.report.user_check = self.report.user_checks;
        }
        let result = work(self);
        self.report.user_check = outer;
        result
    }

    /// The declarations always run first and in one order, so what they cache is the same in every build.
    pub(crate) fn forget_order_dependence(&mut self) {
        self.report.is_order_dependent = false;
    }

    pub(crate) fn is_quiet(&self) -> bool {
        self.report.is_quiet
    }

    pub(crate) fn emit(&mut self, mut diagnostic: Diagnostic<Loc>) -> Failed {
        if self.report.is_quiet || (diagnostic.severity == Severity::Warning && self.is_system(diagnostic.primary.at)) {
            return Failed;
        }
        // A cached failure is reported to its first asker alone.
        self.report.is_order_dependent |= self.report.demands.len() > self.report.collected_from;
        let innermost = self.report.demands.len().saturating_sub(1);
        for (index, &(demand, at)) in self.report.demands.iter().enumerate().rev() {
            let what = match demand {
                Demand::Class(class) if self.is_templated(Owner::Class(class)) => {
                    self.type_name(self.class_type(class))
                }
                Demand::Function(function) if self.is_templated(Owner::Function(function)) => {
                    self.function_name(function)
                }
                Demand::Variable(variable) if self.is_templated(Owner::Variable(variable)) => {
                    self.decl_name(Decl::Variable(variable))
                }
                _ => continue,
            };
            let is_shown = diagnostic.labels.len() < 4 && at != diagnostic.primary.at;
            if is_shown && (index == innermost || !self.is_system(at)) {
                diagnostic = diagnostic.label(at, format!("in the instantiation of `{what}`"));
            }
        }
        self.report.diagnostics.push(diagnostic);
        Failed
    }

    pub(crate) fn unsupported(&mut self, loc: Loc, what: &str) -> Failed {
        // A gap in the compiler must not pass for a substitution failure and pick another overload.
        self.emit_hard(Diagnostic::error("unsupported", format!("{what} not supported yet"), loc))
    }

    /// Reports even during substitution.
    pub(crate) fn emit_hard(&mut self, diagnostic: Diagnostic<Loc>) -> Failed {
        let was_quiet = std::mem::replace(&mut self.report.is_quiet, false);
        self.emit(diagnostic);
        self.report.is_quiet = was_quiet;
        Failed
    }

    /// Runs `work` as a substitution: its own errors only make it fail.
    pub(crate) fn quietly<T>(&mut self, work: impl FnOnce(&mut Self) -> Checked<T>) -> Option<T> {
        if self.report.substitution_depth >= MAX_DEPTH {
            let loc = self.report.demands.last().map_or_else(Loc::default, |&(_, loc)| loc);
            self.too_deep(loc);
            return None;
        }
        let was_quiet = std::mem::replace(&mut self.report.is_quiet, true);
        self.report.substitution_depth += 1;
        let result = work(self);
        self.report.substitution_depth -= 1;
        self.report.is_quiet = was_quiet;
        result.ok()
    }

    /// Runs `work` in `env`, where errors are hard even if the demand came from a substitution.
    pub(crate) fn on_demand<T>(
        &mut self,
        demand: Demand,
        at: Loc,
        env: Env,
        work: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        if self.report.demands.len() >= MAX_DEPTH {
            return Err(self.too_deep(at));
        }
        // What a deep instantiation caches may be all that keeps another one under the limit.
        self.report.is_order_dependent |= self.report.demands.len() >= MAX_DEPTH / 4;
        let was_quiet = std::mem::replace(&mut self.report.is_quiet, false);
        self.report.demands.push((demand, at));
        let result = self.with_env(env, work);
        self.report.demands.pop();
        self.report.is_quiet = was_quiet;
        result
    }

    fn too_deep(&mut self, at: Loc) -> Failed {
        self.mark_order_dependent();
        self.emit_hard(Diagnostic::error("limit", format!("templates are instantiated more than {MAX_DEPTH} deep"), at))
    }

    /// Runs `work`, which makes one demand, and takes the diagnostics that it gives, to be replayed to every asker.
    pub(crate) fn collecting<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Diagnostic<Loc>>) {
        let outer = std::mem::take(&mut self.report.diagnostics);
        let depth = self.report.demands.len() + 1;
        let outer_depth = std::mem::replace(&mut self.report.collected_from, depth);
        let result = work(self);
        self.report.collected_from = outer_depth;
        (result, std::mem::replace(&mut self.report.diagnostics, outer))
    }

    /// Hands what a cached result reported to its present asker.
    pub(crate) fn replay(&mut self, diagnostics: &[Diagnostic<Loc>]) {
        self.report.diagnostics.extend_from_slice(diagnostics);
    }

    /// Diagnostics of work that no checked body or declaration asked for, such as lowering's.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic<Loc>> {
        std::mem::take(&mut self.report.diagnostics)
    }

    /// Whether the work whose diagnostics are being collected has had an error.
    pub(crate) fn has_reported_errors(&self) -> bool {
        has_errors(&self.report.diagnostics)
    }

    pub(crate) fn is_inside_demand(&self) -> bool {
        self.report.demands.len() > self.report.collected_from || self.report.substitution_depth > 0
    }
}

pub(crate) fn has_errors(diagnostics: &[Diagnostic<Loc>]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
}
