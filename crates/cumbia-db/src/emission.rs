//! Decides what a view emits: one worklist from the roots, which remembers why each declaration is on it.
//!
//! A function that is on both sides is judged here, since only where it is emitted can its calls be wrong. The order
//! of the walk is also the order in which a new checker is asked, so it must depend on the program alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use cumbia_ir as ir;
use cumbia_rules::{AttrFlags, CudaTarget, DeclKind, Linkage, TemplateKind, exists_on};
use cumbia_sema::{StructuralName, TokenPlace};
use cumbia_source::{Diagnostic, Severity, Symbol};
use cumbia_target::Side;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::checker::declarations;
use crate::decl::{
    check_body, cuda_target_of, decl_attrs, decl_must_be_emitted, function_ir, linkage_visibility, trap_ir,
};
use crate::launch::{counterparts, used_by_host_code};
use crate::sides::{host_features, judge_references, machine_errors, references, wrong_side};
use crate::source::{is_complete, is_system};
use crate::{Db, Decl, View, unit_decls};

/// How many of the calls that lead to an error are shown.
const MAX_CHAIN: usize = 8;
const MAX_SHARED_BYTES: u64 = 48 << 10;
const MAX_CONSTANT_BYTES: u64 = 64 << 10;

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Emitted {
    /// The declarations that have definitions here, in order of discovery.
    pub(crate) decls: IndexMap<StructuralName, Reason, FxBuildHasher>,
    pub(crate) definitions: IndexMap<Symbol, Arc<ir::Definition>, FxBuildHasher>,
    /// For each definition whose instructions have places, what their numbers stand for.
    pub(crate) places: IndexMap<Symbol, Arc<[TokenPlace]>, FxBuildHasher>,
    pub(crate) findings: Vec<Finding>,
    /// How many of `decls` have been lowered.
    done: usize,
    /// Whether an error has left nothing to emit.
    pub(crate) is_abandoned: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) diagnostic: Diagnostic<TokenPlace>,
    pub(crate) text: Text,
    /// The index of the declaration whose being emitted has to be explained to the user.
    pub(crate) within: Option<usize>,
}

/// Whether a diagnostic is about text that the other side compiles too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Text {
    Own,
    Shared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Root,
    /// The host's view refers to it, under this name.
    Launched(StructuralName),
    /// It is meant for both sides, and is on this one only because another object could link to it.
    Linkage,
    /// The declaration with this index uses it, at this place.
    Used(usize, TokenPlace),
}

impl Emitted {
    pub(crate) fn has_errors(&self) -> bool {
        self.is_abandoned || self.findings.iter().any(|finding| finding.diagnostic.is_error())
    }

    /// The uses that lead to the declaration with this index, innermost first: each user's index, and the place.
    pub(crate) fn chain(&self, index: usize) -> impl Iterator<Item = (usize, TokenPlace)> {
        let user =
            |index: usize| if let Reason::Used(user, place) = self.decls[index] { Some((user, place)) } else { None };
        std::iter::successors(user(index), move |&(index, _)| user(index))
    }

    pub(crate) fn root(&self, index: usize) -> usize {
        self.chain(index).last().map_or(index, |(root, _)| root)
    }
}

/// What the view emits for its own roots. A GPU's view can compute this while the host's is still at work.
#[salsa::tracked]
pub(crate) fn emitted_for_roots(db: &dyn Db, view: View) -> Emitted {
    if !is_complete(db, view) {
        return Emitted { is_abandoned: true, ..Emitted::default() };
    }
    let declarations = declarations(db, view);
    let is_abandoned = declarations.diagnostics.iter().any(Diagnostic::is_error);
    let mut walk = Walk::new(db, view, Emitted { is_abandoned, ..Emitted::default() });
    walk.report(&declarations.diagnostics, Text::Shared, None);
    for decl in unit_decls(db, view) {
        walk.check(decl, None);
    }
    if is_abandoned && !view.options(db).rules.is_clang {
        return walk.emitted;
    }
    let decls = declarations.decls.iter().map(|declared| Decl::new(db, view, declared.name));
    let (for_linkage, roots): (Vec<_>, Vec<_>) = decls
        .filter(|&decl| decl_must_be_emitted(db, decl))
        .partition(|&decl| cuda_target_of(db, decl) == Some(CudaTarget::HostDevice));
    walk.run(roots.into_iter().map(|decl| (decl, Reason::Root)));
    walk.run(for_linkage.into_iter().map(|decl| (decl, Reason::Linkage)));
    walk.emitted
}

/// All that the view emits. On a GPU that includes each kernel and variable that the host's code refers to.
#[salsa::tracked]
pub(crate) fn emitted(db: &dyn Db, view: View) -> Emitted {
    let mut walk = Walk::new(db, view, emitted_for_roots(db, view).clone());
    if !walk.emitted.is_abandoned {
        match (walk.side, view.host(db)) {
            (Side::Host, _) => walk.add_unit_initializer(),
            (Side::Device, Some(_)) => walk.run(
                counterparts(db, view).filter_map(|(host, device)| Some((device?, Reason::Launched(host.name(db))))),
            ),
            (Side::Device, None) => walk.run(used_by_host_code(db, view).into_iter().map(|decl| (decl, Reason::Root))),
        }
    }
    walk.emitted
}

struct Walk<'db> {
    db: &'db dyn Db,
    view: View,
    side: Side,
    emitted: Emitted,
}

impl<'db> Walk<'db> {
    fn new(db: &'db dyn Db, view: View, emitted: Emitted) -> Walk<'db> {
        Walk { db, view, side: view.target(db).side(), emitted }
    }

    fn decl(&self, index: usize) -> Decl<'db> {
        let (&name, _) = self.emitted.decls.get_index(index).expect("the index is that of a declaration on the list");
        Decl::new(self.db, self.view, name)
    }

    fn run(&mut self, roots: impl Iterator<Item = (Decl<'db>, Reason)>) {
        roots.for_each(|(root, reason)| self.add(root, reason));
        while self.emitted.done < self.emitted.decls.len() {
            self.emit(self.emitted.done);
            self.emitted.done += 1;
        }
    }

    fn add(&mut self, decl: Decl<'db>, reason: Reason) {
        if linkage_visibility(self.db, decl).is_some_and(|info| info.linkage != Linkage::Imported) {
            self.emitted.decls.entry(decl.name(self.db)).or_insert(reason);
        }
    }

    /// Checks a body if this side runs it, and tells whether it can be lowered. `index` is its place on the list.
    fn check(&mut self, decl: Decl<'db>, index: Option<usize>) -> bool {
        let (answer, rules) = (decl_attrs(self.db, decl), self.view.options(self.db).rules);
        let (Some(attrs), Some(target)) = (&answer.value, cuda_target_of(self.db, decl)) else { return false };
        let text = if target == CudaTarget::HostDevice { Text::Shared } else { Text::Own };
        let first_finding = self.emitted.findings.len();
        let is_clean =
            |walk: &Self| !walk.emitted.findings[first_finding..].iter().any(|finding| finding.diagnostic.is_error());
        self.report(&answer.diagnostics, text, index);
        // The host has only a stub of a kernel.
        let runs_here = exists_on(attrs, self.side) && (self.side, target) != (Side::Host, CudaTarget::Global);
        if !runs_here && !rules.is_clang {
            return is_clean(self);
        }
        self.report(check_body(self.db, decl), text, index);
        if self.view.options(self.db).cuda.is_none() || attrs.is_system {
            return is_clean(self);
        }
        if rules.is_clang && (target != CudaTarget::HostDevice || index.is_some()) {
            let is_device_code = match target {
                CudaTarget::HostDevice => self.side == Side::Device,
                _ => target != CudaTarget::Host,
            };
            let features = is_device_code.then(|| host_features(self.db, decl));
            for error in features.into_iter().chain(runs_here.then(|| machine_errors(self.db, decl))).flatten() {
                let error = self.with_callers(error.clone(), index.filter(|_| target == CudaTarget::HostDevice));
                self.report(&[error], Text::Own, None);
            }
        }
        let is_judged = match (attrs.kind, target) {
            // clang puts off judging a reference until the function is emitted.
            (DeclKind::Function, _) if rules.is_clang => runs_here && index.is_some(),
            (DeclKind::Function, CudaTarget::HostDevice) => false,
            (DeclKind::Function, _) => attrs.inferred_target.is_none(),
            (DeclKind::Variable, _) => target == CudaTarget::Host,
        };
        if is_judged && (is_clean(self) || rules.is_clang) && !rules.disables_call_checks {
            let judged = judge_references(self.db, decl);
            self.report(&judged.diagnostics, Text::Own, index);
            for reference in &judged.wrong {
                self.wrong_side(decl, index, Decl::new(self.db, self.view, reference.name), reference.place);
            }
        }
        is_clean(self)
    }

    /// The user knows why their own functions are compiled, but not why an instance or a header's function is.
    fn report(&mut self, diagnostics: &[Diagnostic<TokenPlace>], text: Text, index: Option<usize>) {
        for diagnostic in diagnostics {
            let is_instance = |index| {
                let attrs = decl_attrs(self.db, self.decl(index)).value.as_ref();
                attrs.is_some_and(|attrs| attrs.template != TemplateKind::None)
            };
            let within = index.filter(|&index| is_system(diagnostic.primary.at) || is_instance(index));
            self.emitted.findings.push(Finding { diagnostic: diagnostic.clone(), text, within });
        }
    }

    fn emit(&mut self, index: usize) {
        let decl = self.decl(index);
        if !self.check(decl, Some(index)) || self.emitted.is_abandoned {
            return self.follow_references(index);
        }
        let lowered = function_ir(self.db, decl);
        self.report(&lowered.diagnostics, Text::Own, Some(index));
        for definition in &lowered.definitions {
            self.check_size(decl, index, definition);
            if !lowered.places.is_empty() {
                self.emitted.places.entry(definition.name()).or_insert_with(|| lowered.places.clone());
            }
            self.define(definition);
        }
        for &(name, place) in &lowered.uses {
            if self.emitted.decls.contains_key(&name) {
                continue;
            }
            let used = Decl::new(self.db, self.view, name);
            let answer = decl_attrs(self.db, used);
            self.report(&answer.diagnostics, Text::Own, Some(index));
            match &answer.value {
                Some(attrs) if !exists_on(attrs, self.side) => self.wrong_side(decl, Some(index), used, place),
                _ => self.add(used, Reason::Used(index, place)),
            }
        }
    }

    /// clang goes on from a function that has errors to those that it calls.
    fn follow_references(&mut self, index: usize) {
        if !self.view.options(self.db).rules.is_clang {
            return;
        }
        for reference in &references(self.db, self.decl(index)).value {
            let used = Decl::new(self.db, self.view, reference.name);
            if decl_attrs(self.db, used).value.as_ref().is_some_and(|attrs| exists_on(attrs, self.side)) {
                self.add(used, Reason::Used(index, reference.place));
            }
        }
    }

    /// Two definitions with one name are equal.
    fn define(&mut self, definition: &Arc<ir::Definition>) {
        self.emitted.definitions.entry(definition.name()).or_insert_with(|| definition.clone());
    }

    /// The assembler checks sums, since it knows what survives optimisation. One variable can be blamed by name.
    fn check_size(&mut self, decl: Decl<'db>, index: usize, definition: &ir::Definition) {
        let ir::Definition::Global(ir::Global { storage, .. }) = definition else { return };
        let (space, limit, help) = match storage.space {
            ir::AddressSpace::Shared => {
                ("static shared", MAX_SHARED_BYTES, "use `extern __shared__`, and give the size at the launch")
            }
            ir::AddressSpace::Constant => ("constant", MAX_CONSTANT_BYTES, "make it `__device__ const`"),
            _ => return,
        };
        if storage.size > limit {
            let message = format!(
                "'{}' takes {} bytes, and {space} memory has only {limit}",
                decl.short_text(self.db),
                storage.size
            );
            self.report(
                &[Diagnostic::error("memory-limit", message, decl.place(self.db)).help(help)],
                Text::Own,
                Some(index),
            );
        }
    }

    /// `index` is the caller's place on the list, if it is emitted.
    fn wrong_side(&mut self, caller: Decl<'db>, index: Option<usize>, used: Decl<'db>, place: TokenPlace) {
        let (db, options) = (self.db, self.view.options(self.db));
        let (Some(attrs), Some(target)) = (&decl_attrs(db, used).value, cuda_target_of(db, used)) else { return };
        let is_shared = cuda_target_of(db, caller) == Some(CudaTarget::HostDevice);
        let root = index.map(|index| self.emitted.root(index));
        let is_call = attrs.kind == DeclKind::Function && target != CudaTarget::Global;
        // A library reports misuse through such a function, as `std::array::at` does.
        let is_library_failure = is_call && is_system(place) && attrs.attrs.has(AttrFlags::NORETURN);
        let may_never_run =
            is_call && !options.rules.is_clang && root.is_some_and(|root| self.emitted.decls[root] == Reason::Linkage);
        let is_allowed = is_call && is_shared && target == CudaTarget::Host && options.rules.allows_host_calls;
        if is_library_failure || may_never_run || is_allowed {
            trap_ir(db, used).iter().for_each(|trap| self.define(trap));
        }
        if is_library_failure || (options.rules.disables_call_checks && options.is_check_only) {
            return;
        }

        let mut diagnostic = wrong_side(db, caller, used, place);
        if is_allowed {
            let (callee, caller) = (used.short_text(db), caller.short_text(db));
            diagnostic.message = format!(
                "calling __host__ function '{callee}' from __host__ __device__ function '{caller}' can lead to runtime errors"
            );
        }
        if is_allowed || may_never_run {
            diagnostic = Diagnostic { severity: Severity::Warning, code: "wrong-side-call", ..diagnostic }
                .primary(format!("the {} traps if it gets here", self.side));
        }
        let shows_chain = is_shared || is_system(place);
        let diagnostic = self.with_callers(diagnostic, index.filter(|_| shows_chain));
        self.report(&[diagnostic], Text::Own, if shows_chain { root } else { index });
    }

    /// Adds the calls that lead to the declaration with this index.
    fn with_callers(&self, diagnostic: Diagnostic<TokenPlace>, index: Option<usize>) -> Diagnostic<TokenPlace> {
        let calls = index.into_iter().flat_map(|index| self.emitted.chain(index));
        calls.filter(|&(_, place)| !is_system(place)).take(MAX_CHAIN).fold(diagnostic, |diagnostic, (user, place)| {
            diagnostic.label(place, format!("called by '{}'", self.decl(user).short_text(self.db)))
        })
    }

    /// The unit's own variables are initialized in order, and then the instances of templates.
    fn add_unit_initializer(&mut self) {
        let declared = declarations(self.db, self.view).decls.iter().map(|declared| declared.name);
        let ordered: indexmap::IndexSet<_, FxBuildHasher> = declared
            .filter(|name| self.emitted.decls.contains_key(name))
            .chain(self.emitted.decls.keys().copied())
            .collect();
        if self.emitted.has_errors() {
            return;
        }
        let mut by_priority = BTreeMap::<_, Vec<_>>::new();
        for decl in ordered.into_iter().map(|name| Decl::new(self.db, self.view, name)) {
            if let (Some(initializer), Some(attrs)) =
                (function_ir(self.db, decl).initializer, &decl_attrs(self.db, decl).value)
            {
                by_priority.entry(attrs.attrs.priority).or_default().push(initializer);
            }
        }
        for (priority, initializers) in by_priority {
            self.define(&Arc::new(cumbia_lower::unit_initializer(&initializers, priority)));
        }
    }
}
