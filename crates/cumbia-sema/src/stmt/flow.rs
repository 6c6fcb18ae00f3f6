//! What only the whole body shows: jumps into the scope of a variable, and a path that ends without a result.

use cumbia_source::Diagnostic;
use rustc_hash::FxHashMap;

use crate::prelude::*;

/// What a jump may not enter: the scope of an initialized variable, a `try` block or a handler.
struct Region {
    outer: Option<usize>,
    variable: Option<VariableId>,
    loc: Loc,
}

#[derive(Default)]
struct Jumps {
    regions: Vec<Region>,
    labels: FxHashMap<LabelId, (Option<usize>, Loc)>,
    /// Each with the region that it starts in, and its place unless it is a `switch`'s.
    jumps: Vec<(LabelId, Option<usize>, Option<Loc>)>,
}

impl Jumps {
    fn enter(&mut self, outer: Option<usize>, variable: Option<VariableId>, loc: Loc) -> Option<usize> {
        self.regions.push(Region { outer, variable, loc });
        Some(self.regions.len() - 1)
    }
}

/// Whether the innermost loop or `switch` is left by `break`, or goes on by `continue`.
#[derive(Default)]
struct Exits {
    breaks: bool,
    continues: bool,
}

impl Checker {
    pub(super) fn check_jumps(&mut self, body: &Stmt) -> Checked<()> {
        let mut found = Jumps::default();
        self.find_jumps(body, &mut None, &mut found);
        for &(label, from, at) in &found.jumps {
            let Some(&(Some(region), label_loc)) = found.labels.get(&label) else { continue };
            if !std::iter::successors(from, |&inner| found.regions[inner].outer).any(|outer| outer == region) {
                let Region { variable, loc, .. } = found.regions[region];
                let what = match variable {
                    Some(variable) => {
                        format!("skips the initialization of `{}`", self[variable].name.unwrap_or_default())
                    }
                    None => "enters a `try` block or a handler".to_owned(),
                };
                return Err(self.emit(
                    Diagnostic::error("jump", format!("this jump {what}"), at.unwrap_or(label_loc))
                        .label(loc, "which is here"),
                ));
            }
        }
        Ok(())
    }

    fn find_jumps(&mut self, statement: &Stmt, region: &mut Option<usize>, found: &mut Jumps) {
        let mut inner = *region;
        match &statement.kind {
            &StmtKind::Declare(variable) if self[variable].storage == Storage::Automatic => {
                let class = self.as_class(self.innermost_element(self[variable].ty));
                let is_vacuous = self
                    .variable_initializer(variable)
                    .is_none_or(|value| matches!(value.kind, ExprKind::Uninitialized));
                if !is_vacuous || class.is_some_and(|class| self.destructor(class).is_some()) {
                    *region = found.enter(*region, Some(variable), statement.loc);
                }
            }
            StmtKind::Block(statements) => {
                statements.iter().for_each(|statement| self.find_jumps(statement, &mut inner, found))
            }
            StmtKind::If { then, otherwise, .. } => {
                [then].into_iter().chain(otherwise).for_each(|arm| self.find_jumps(arm, &mut inner, found))
            }
            StmtKind::Loop { prelude, body, .. } => {
                prelude.iter().chain([&**body]).for_each(|part| self.find_jumps(part, &mut inner, found))
            }
            StmtKind::DoWhile { body, .. } => self.find_jumps(body, &mut inner, found),
            StmtKind::Switch { cases, default, body, .. } => {
                found
                    .jumps
                    .extend(cases.iter().map(|case| case.label).chain(*default).map(|label| (label, inner, None)));
                self.find_jumps(body, &mut inner, found);
            }
            StmtKind::Try { block, handlers } => {
                for block in [&**block].into_iter().chain(handlers.iter().map(|handler| &handler.block)) {
                    self.find_jumps(block, &mut found.enter(inner, None, block.loc), found);
                }
            }
            StmtKind::Label(label) => _ = found.labels.insert(*label, (inner, statement.loc)),
            StmtKind::Goto(label) => found.jumps.push((*label, inner, Some(statement.loc))),
            _ => {}
        }
    }

    pub(super) fn check_result(&mut self, function: FunctionId, body: &Stmt) {
        let is_main = self[function].name == crate::lookup::ident("main")
            && self[function].owner == Owner::Namespace(NamespaceId(0));
        if !is_main && !self.signature(function).result.is_void() && self.completes(body, true, &mut Exits::default()) {
            let message = format!("`{}` can reach its end without returning a value", self.function_name(function));
            self.emit(Diagnostic::warning("return-type", message, self[function].loc));
        }
    }

    /// Whether control can come out at the end of the statement. Any label is taken to be reached.
    fn completes(&mut self, statement: &Stmt, is_reached: bool, exits: &mut Exits) -> bool {
        let mut own = Exits::default();
        match &statement.kind {
            StmtKind::Block(statements) => {
                statements.iter().fold(is_reached, |is_reached, inner| self.completes(inner, is_reached, exits))
            }
            StmtKind::Expr(expr) => is_reached && !self.never_returns(expr),
            StmtKind::If { condition, then, otherwise } => {
                let known = self.known_condition(condition);
                let (takes_then, takes_otherwise) =
                    (is_reached && known != Some(false), is_reached && known != Some(true));
                self.completes(then, takes_then, exits)
                    | otherwise.as_ref().map_or(takes_otherwise, |arm| self.completes(arm, takes_otherwise, exits))
            }
            StmtKind::Loop { condition, body, .. } => {
                self.completes(body, is_reached, &mut own);
                own.breaks
                    || (is_reached
                        && condition.as_ref().is_some_and(|condition| self.known_condition(condition) != Some(true)))
            }
            StmtKind::DoWhile { body, condition, .. } => {
                let tests = self.completes(body, is_reached, &mut own) || own.continues;
                own.breaks || (tests && self.known_condition(condition) != Some(true))
            }
            StmtKind::Switch { value, cases, default, body } => {
                let falls_out = self.completes(body, false, &mut own);
                exits.continues |= own.continues;
                let ty = if let ExprKind::Convert(_, inner) = &value.kind { inner.ty } else { value.ty };
                let is_listed = |value| cases.iter().any(|case| (case.low..=case.high).contains(&value));
                let is_covered = self
                    .as_enum(ty)
                    .is_some_and(|id| self[id].enumerators.values().all(|&member| is_listed(self[member].value)));
                falls_out || own.breaks || (is_reached && default.is_none() && !is_covered)
            }
            StmtKind::Try { block, handlers } => {
                let blocks = [&**block].into_iter().chain(handlers.iter().map(|handler| &handler.block));
                blocks.filter(|block| self.completes(block, is_reached, exits)).count() > 0
            }
            StmtKind::Label(_) => true,
            StmtKind::Break | StmtKind::Continue => {
                *if matches!(statement.kind, StmtKind::Break) { &mut exits.breaks } else { &mut exits.continues } |=
                    is_reached;
                false
            }
            StmtKind::Goto(_) | StmtKind::Return(_) => false,
            StmtKind::Declare(_) | StmtKind::Asm(_) => is_reached,
        }
    }

    /// Only what is spelled as a constant counts, so that no call is evaluated for a warning.
    fn known_condition(&mut self, condition: &Expr) -> Option<bool> {
        crate::expr::is_constant_tree(condition)
            .then(|| self.evaluate(condition).ok())?
            .map(|value| value != Value::Int(0))
    }

    fn never_returns(&mut self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Throw(_) => true,
            ExprKind::Builtin { name, .. } => matches!(
                name.as_str(),
                "__builtin_unreachable" | "__builtin_trap" | "__builtin_abort" | "__builtin_exit"
            ),
            ExprKind::Call { callee: Callee::Function(function) | Callee::Method { method: function, .. }, .. } => {
                self[*function].attrs.has(AttrFlags::NORETURN)
            }
            ExprKind::Convert(Conversion::ToVoid, inner) => self.never_returns(inner),
            ExprKind::Comma(first, second) => self.never_returns(first) || self.never_returns(second),
            ExprKind::Conditional(condition, then, otherwise) => {
                let known = self.known_condition(condition);
                (known == Some(false) || self.never_returns(then))
                    && (known == Some(true) || self.never_returns(otherwise))
            }
            _ => false,
        }
    }
}
