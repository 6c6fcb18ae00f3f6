//! The CUDA rules that need the checker: what a declaration may be, which side a defaulted member is on, and how sides
//! bear on overloading.
//!
//! Whether a reference crosses sides is not judged here. [`Checker::references`] lists what a body refers to, and the
//! database judges that, because it knows what is emitted.

mod declarations;
mod machine;
mod references;

use cumbia_rules::{CallPreference, CudaTarget, call_preference, function_target};
use cumbia_source::Diagnostic;
use rustc_hash::FxHashMap;

pub use self::references::{Reference, Usage};
use crate::display::name_text;
use crate::prelude::*;

/// For each defaulted member that has been asked about, the first host and the first device member that it calls.
#[derive(Default)]
pub(crate) struct MemberSides(FxHashMap<FunctionId, [Option<FunctionId>; 2]>);

/// A part of C++ that clang refuses in device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostFeature {
    Throw,
    Try,
    VariableArray,
}

/// What clang's rules judge in a body, beyond its typed form.
#[derive(Clone, Debug, Default)]
pub(crate) struct BodyNotes {
    features: Vec<(HostFeature, Loc)>,
    machine_errors: Vec<Diagnostic<Loc>>,
    /// The statements that had no errors, of a body that has some.
    remains: Option<std::sync::Arc<Body>>,
}

fn are_opposite(left: CudaTarget, right: CudaTarget) -> bool {
    matches!([left, right], [CudaTarget::Host, CudaTarget::Device] | [CudaTarget::Device, CudaTarget::Host])
}

impl Checker {
    /// The side that a function's declarations give it.
    pub(crate) fn declared_target(&self, function: FunctionId) -> CudaTarget {
        function_target(self[function].attrs.flags, self.is_implicitly_host_device(function))
    }

    pub(crate) fn is_host_device_constexpr(&self, function: &Function) -> bool {
        function.is(FunctionFlags::CONSTEXPR) && !self.options.rules.keeps_constexpr_on_host
    }

    /// The side of an unmarked defaulted member, if the members that it calls decide that.
    pub(crate) fn inferred_target(&mut self, function: FunctionId) -> Option<CudaTarget> {
        match self.one_sided_callees(function) {
            [Some(_), Some(_)] => Some(CudaTarget::Invalid),
            [Some(_), None] => Some(CudaTarget::Host),
            [None, Some(_)] => Some(CudaTarget::Device),
            [None, None] => None,
        }
    }

    /// A host member and a device member, of bases and fields, that an unmarked defaulted member calls.
    pub fn one_sided_callees(&mut self, function: FunctionId) -> [Option<FunctionId>; 2] {
        let entry = &self[function];
        let says_constexpr = |syntax: &Syntax| syntax.specs().flags.contains(Specifiers::CONSTEXPR);
        if !self.options.is_cuda
            || !entry.is(FunctionFlags::DEFAULTED)
            || entry.is(FunctionFlags::TRIVIAL | FunctionFlags::DELETED)
            || entry.attrs.has(AttrFlags::EXECUTION_SPACE)
            || (self.options.rules.is_clang && entry.state.declarations.iter().any(says_constexpr))
        {
            return [None; 2];
        }
        if let Some(&known) = self.member_sides.0.get(&function) {
            return known;
        }
        // A default member initializer may construct the class itself.
        self.member_sides.0.insert(function, [None; 2]);
        let mut callees = [None; 2];
        for reference in self.references(Decl::Function(function)) {
            let Decl::Function(callee) = reference.decl else { continue };
            if self[callee].name != self[function].name {
                continue;
            }
            self.load_function_redeclarations(callee);
            self.settle(callee);
            let own = match self.declared_target(callee) {
                CudaTarget::Host => [Some(callee), None],
                CudaTarget::Device => [None, Some(callee)],
                _ => self.one_sided_callees(callee),
            };
            callees = [callees[0].or(own[0]), callees[1].or(own[1])];
        }
        self.member_sides.0.insert(function, callees);
        callees
    }

    pub(crate) fn note_host_feature(&mut self, feature: HostFeature, loc: Loc) {
        if let (true, Owner::Function(function)) = (self.options.rules.is_clang && !self.is_quiet(), self.owner()) {
            self[function].state.notes.features.push((feature, loc));
        }
    }

    pub(crate) fn note_faulty_body(&mut self, function: FunctionId, body: Checked<Body>) {
        self[function].state.notes.remains = body.ok().filter(|_| self.options.rules.is_clang).map(Into::into);
    }

    /// Where a function uses what device code cannot have. Only clang's rules keep this list.
    pub fn host_features(&mut self, function: FunctionId) -> Vec<(HostFeature, Loc)> {
        self.body(function);
        self[function].state.notes.features.clone()
    }

    /// The side of the code being checked.
    fn caller_target(&self) -> CudaTarget {
        match self.owner() {
            Owner::Function(function) => self.declared_target(function),
            Owner::Variable(variable) if !self[variable].attrs.has(AttrFlags::DEVICE_MEMORY) => CudaTarget::Host,
            _ => CudaTarget::HostDevice,
        }
    }

    /// How well a function's side suits the code being checked.
    pub(crate) fn side_preference(&self, callee: FunctionId) -> CallPreference {
        match call_preference(self.caller_target(), self.declared_target(callee), self.target().side()) {
            CallPreference::Never if self.options.rules.disables_call_checks => CallPreference::WrongSide,
            preference => preference,
        }
    }

    /// Whether its side rules `callee` out, so that an overload with worse conversions beats it.
    pub(crate) fn is_on_other_side(&self, callee: FunctionId) -> bool {
        self.options.is_cuda
            && matches!(self.owner(), Owner::Function(_))
            && (self.options.rules.is_clang || !self.env.is_unevaluated)
            && self.side_preference(callee) == CallPreference::Never
    }

    /// Whether clang leaves `function` out of an overload set whose address is taken.
    pub(crate) fn is_never_addressed(&self, function: FunctionId) -> bool {
        self.options.is_cuda
            && self.options.rules.is_clang
            && !self[function].attrs.has(AttrFlags::GLOBAL)
            && self.side_preference(function) == CallPreference::Never
    }

    /// Whether its side may make `callee` lose to an overload with worse conversions.
    pub(crate) fn is_off_side(&self, callee: FunctionId) -> bool {
        self.is_on_other_side(callee)
            || (self.options.is_cuda
                && self.options.rules.is_clang
                && self.side_preference(callee) == CallPreference::WrongSide)
    }

    /// Which of two candidates wins, if their sides decide that before their conversions are compared.
    pub(crate) fn is_better_by_side(&self, left: Option<FunctionId>, right: Option<FunctionId>) -> Option<bool> {
        let [is_left_out, is_right_out] =
            [left, right].map(|callee| callee.is_some_and(|callee| self.is_on_other_side(callee)));
        if is_left_out != is_right_out {
            return Some(is_right_out);
        }
        if !self.options.is_cuda || !self.options.rules.is_clang {
            return None;
        }
        match [left?, right?].map(|callee| self.side_preference(callee)) {
            [CallPreference::SameSide, CallPreference::WrongSide] => Some(true),
            [CallPreference::WrongSide, CallPreference::SameSide] => Some(false),
            _ => None,
        }
    }

    /// Whether a call whose best function is on the other side is reported with all its candidates. If not, the
    /// database reports the reference, and can offer an annotation.
    pub(crate) fn lists_other_side(&self, chosen: FunctionId, overloads: usize, loc: Loc) -> bool {
        self.is_on_other_side(chosen) && {
            let is_judged_here = (self.caller_target() == CudaTarget::Host) != self.target().is_device();
            let is_users = !self.is_system(loc) && !self[chosen].is(FunctionFlags::SYSTEM);
            match self.options.rules.is_clang {
                true => overloads > 1 || self[chosen].class().is_none(),
                false => overloads > 1 && is_judged_here && is_users,
            }
        }
    }

    /// For clang, a constructor or operator that is on the other side is no candidate, so every view refuses it.
    pub(crate) fn check_chosen_side(&mut self, chosen: FunctionId, loc: Loc) -> Checked<()> {
        // An unmarked defaulted member takes its side from what it calls.
        let has_own_side = matches!(self.owner(), Owner::Function(caller)
            if !self[caller].is(FunctionFlags::DEFAULTED) || self[caller].attrs.has(AttrFlags::EXECUTION_SPACE));
        let rules = self.options.rules;
        if !self.options.is_cuda || !rules.is_clang || rules.disables_call_checks || !has_own_side {
            return Ok(());
        }
        let what = match self[chosen].name {
            DeclName::Constructor => "constructor for initialization of",
            DeclName::Operator(_) => "function for call to",
            _ => return Ok(()),
        };
        let (caller, callee) = (self.caller_target(), self.inferred_target(chosen));
        let callee = callee.unwrap_or_else(|| self.declared_target(chosen));
        if callee == CudaTarget::Invalid
            || call_preference(caller, callee, self.target().side()) != CallPreference::Never
        {
            return Ok(());
        }
        let message = format!("no matching {what} '{}'", self.short_decl_name(Decl::Function(chosen)));
        let reason = format!("candidate function not viable: call to {callee} function from {caller} function");
        Err(self.emit(Diagnostic::error("no-match", message, loc).label(self[chosen].loc, reason)))
    }

    /// Keeps the deallocation functions that the code being checked can call, if there are any, with the best first.
    pub(crate) fn retain_best_side(&self, functions: &mut Found) {
        let preference = |binding: &Binding| match binding.entity {
            Entity::Function(function) if self.options.is_cuda => self.side_preference(function),
            _ => CallPreference::HostDevice,
        };
        let is_callable = |binding: &Binding| preference(binding) > CallPreference::WrongSide;
        if functions.iter().any(is_callable) {
            functions.retain(|binding| is_callable(binding));
        }
        functions.sort_by_key(|binding| std::cmp::Reverse(preference(binding)));
    }

    /// Keeps those of a specialization's possible templates that are on the side it states. nvcc lets the two differ.
    pub(crate) fn retain_same_side(&self, matches: &mut Vec<FunctionId>, new: &Function) {
        if !self.options.is_cuda {
            return;
        }
        let stated = |function: &Function| function_target(function.attrs.flags, false);
        let is_same = |&function: &FunctionId| stated(&self[function]) == stated(new);
        let is_required = self.options.rules.is_clang && matches.iter().all(|&found| self[found].instance.is_some());
        if is_required || matches.iter().any(is_same) {
            matches.retain(is_same);
        }
    }

    pub(crate) fn other_side_reason(&self, callee: FunctionId) -> String {
        format!("call to {} function from {} function", self.declared_target(callee), self.caller_target())
    }

    /// Under clang's rules, two functions with one signature must be a host and a device function. Tells if they are.
    pub(crate) fn check_side_overload(&mut self, function: FunctionId, new: CudaTarget, loc: Loc) -> bool {
        let old = self.declared_target(function);
        if !self.options.rules.is_clang || old == new || are_opposite(old, new) {
            return true;
        }
        let name = name_text(self[function].name);
        let message = format!("{new} function '{name}' cannot overload {old} function '{name}'");
        self.emit(
            Diagnostic::error("side-overload", message, loc).label(self[function].loc, "previous declaration is here"),
        );
        false
    }

    /// Whether clang tells two functions with one signature apart by their sides, so that neither hides the other.
    pub(crate) fn are_side_overloads(&self, left: FunctionId, right: FunctionId) -> bool {
        self.options.rules.is_clang && are_opposite(self.declared_target(left), self.declared_target(right))
    }

    /// Refuses a new function that is declared for a side that another with its signature has already.
    pub(crate) fn check_side_overloads(&mut self, earlier: &[Entity], new: &Function) -> Checked<()> {
        if !self.options.is_cuda || !self.options.rules.is_clang {
            return Ok(());
        }
        let target = function_target(new.attrs.flags, self.is_host_device_constexpr(new));
        for &entity in earlier {
            if let Some(function) = self.function_or_pattern(entity)
                && !self[function].is(FunctionFlags::SYSTEM)
                && self.is_same_function(function, new)
                && !self.check_side_overload(function, target, new.loc)
            {
                return Err(Failed);
            }
        }
        Ok(())
    }

    /// Whether `new`, which has the signature of `function`, declares another function for the other side.
    pub(crate) fn overloads_by_side(&mut self, function: FunctionId, new: &Function) -> bool {
        let is_replaceable = self.options.rules.is_clang && matches!(new.name, DeclName::Operator(_));
        let is_fixed = self[function].is(FunctionFlags::SYSTEM) && !is_replaceable;
        if !self.options.is_cuda || is_fixed || new.is(FunctionFlags::SYSTEM) {
            return false;
        }
        let new_target = function_target(new.attrs.flags, self.is_host_device_constexpr(new));
        if self.options.rules.is_clang {
            return self.declared_target(function) != new_target;
        }
        let (Some(Definition::Written(old)), Some(_)) =
            (self[function].state.definition.clone(), &new.state.definition)
        else {
            return false;
        };
        // Prototypes for both sides have merged by now, so only what the two definitions say counts.
        let old_sides = self.with_env(old.env, |checker| checker.quietly(|checker| checker.syntax_attributes(&old)));
        let old_sides = old_sides.map_or(self[function].attrs.flags, |attrs| attrs.flags) & AttrFlags::EXECUTION_SPACE;
        let is_overload =
            are_opposite(function_target(old_sides, self.is_host_device_constexpr(&self[function])), new_target);
        if is_overload {
            self[function].attrs.flags = (self[function].attrs.flags - AttrFlags::EXECUTION_SPACE) | old_sides;
            let message = format!("nvcc takes this for a second definition of '{}'", name_text(new.name));
            let warning = Diagnostic::warning("nvcc-compat", message, new.loc)
                .label(self[function].loc, "the other side's definition");
            self.advise(
                warning.help("write one `__host__ __device__` function, and choose in it with `__CUDA_ARCH__`"),
            );
        }
        is_overload
    }

    /// The first token of a function's first declaration, and of its definition. An attribute can be put before each.
    pub fn declaration_starts(&self, function: FunctionId) -> Vec<Loc> {
        let template = self[function].instance.filter(|_| !self[function].is(FunctionFlags::EXPLICIT_SPECIALIZATION));
        let written = template
            .and_then(|instance| self.function_or_pattern(Entity::Template(instance.template)))
            .unwrap_or(function);
        if self[written].class().is_some_and(|class| self[class].call_operator.is_some()) {
            return Vec::new();
        }
        let state = &self[written].state;
        let definition = if let Some(Definition::Written(syntax)) = &state.definition { Some(syntax) } else { None };
        let mut starts: Vec<_> =
            state.declarations.first().into_iter().chain(definition).map(|syntax| syntax.specs().loc).collect();
        starts.dedup();
        starts
    }

    /// Whether nvcc keeps `decl` from device code unless it is given `--expt-relaxed-constexpr`.
    pub fn needs_relaxed_constexpr(&self, decl: Decl) -> bool {
        let Decl::Function(function) = decl else { return false };
        let entry = &self[function];
        let is_exempt = match (entry.name, entry.class()) {
            (_, Some(class)) => {
                self[class].call_operator.is_some() || self.initializer_list_element(self.class_type(class)).is_some()
            }
            (DeclName::Ident(name), None) => self.is_std(entry.owner) && matches!(name.as_str(), "move" | "forward"),
            _ => false,
        };
        entry.is(FunctionFlags::CONSTEXPR)
            && !entry.is(FunctionFlags::DEFAULTED)
            && !entry.attrs.has(AttrFlags::EXECUTION_SPACE)
            && !is_exempt
    }

    /// The name without its scopes, as the messages about sides give it.
    pub fn short_decl_name(&self, decl: Decl) -> String {
        let owner = match decl {
            Decl::Function(function) => self[function].owner,
            Decl::Variable(variable) => self[variable].owner,
        };
        let name = self.decl_name(decl);
        name.strip_prefix(&self.owner_prefix(owner)).unwrap_or(&name).to_owned()
    }

    /// Warns, except in work that is cached for other askers. A report from there makes the checker order-dependent,
    /// and a warning that is usually off is not worth a cold build at every edit.
    fn advise(&mut self, warning: Diagnostic<Loc>) {
        if self.is_checking_declarations() || !self.is_inside_demand() {
            self.emit(warning);
        }
    }
}
