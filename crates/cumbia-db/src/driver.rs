//! Analyzes a unit: runs its views side by side, and gathers their results.
//!
//! A few of a checker's answers depend on the order of the questions, and it notes when it gives one. A checker that
//! has lived through an edit has been asked in another order than a new one would be, so its build is then thrown away
//! and done again with new checkers. That keeps every result equal to a cold build's.

use std::panic::resume_unwind;
use std::sync::Arc;

use cumbia_ir as ir;
use cumbia_lower::{RegisteredKernel, RegisteredVariable};
use cumbia_source::{Diagnostic, FileId, LineColumn, LineIndex, Span, Symbol};
use cumbia_target::{GpuArch, Side, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

use crate::checker::declarations;
use crate::diagnostics::{ViewDiagnostics, merge, view_diagnostics};
use crate::emission::{Emitted, emitted, emitted_for_roots};
use crate::interface::{Interface, interface};
use crate::launch::{launched_kernels, registrations};
use crate::source::{is_complete, outline, position, preprocess};
use crate::{Database, Decl, Unit, View, cuda_target_of};

/// Instantiation nests 900 deep, and each level takes many frames. Pages that are never touched cost nothing.
pub(crate) const STACK_BYTES: usize = 512 << 20;
/// A checker never frees what it made for old versions of a body, so it is replaced after this many edits.
const MAX_EDITS_PER_CHECKER: u64 = 1000;

/// All that the front end makes of a unit.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// In source order, each once.
    pub diagnostics: Vec<Diagnostic>,
    /// Each file that was read, and whether as a system header.
    pub dependencies: Vec<(FileId, bool)>,
    /// Without the registration of device code, which needs the back end's output.
    pub host: Vec<Arc<ir::Definition>>,
    pub devices: Vec<DeviceCode>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct DeviceCode {
    pub arch: GpuArch,
    pub definitions: Vec<Arc<ir::Definition>>,
    pub kernels: Vec<RegisteredKernel>,
    pub variables: Vec<RegisteredVariable>,
    /// The C++ name and the place of each kernel and device variable, by its symbol.
    pub origins: FxHashMap<Symbol, (String, Span)>,
    /// What the place numbers of each definition's instructions stand for, if the options ask for places.
    pub lines: FxHashMap<Symbol, Vec<(FileId, LineColumn)>>,
}

impl Program {
    /// If so, the definitions are of no use.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Is given a target and some of the definitions that it will probably have.
type Preview<'a> = &'a (dyn Fn(Target, &[Arc<ir::Definition>]) + Sync);

struct ViewResult {
    diagnostics: ViewDiagnostics,
    definitions: Vec<Arc<ir::Definition>>,
    origins: FxHashMap<Symbol, (String, Span)>,
}

impl Database {
    pub fn analyze(&mut self, unit: Unit) -> Arc<Program> {
        self.analyze_with(unit, &|_, _| {})
    }

    /// Calls `preview` on each view's thread as soon as that has code, so that the back end can start early. For a GPU
    /// this is before the kernels that only the host asks for.
    pub fn analyze_with(&mut self, unit: Unit, preview: Preview<'_>) -> Arc<Program> {
        let views = unit.views(self).to_vec();
        let mut results = self.run_views(&views, preview);
        // New checkers answer in another order, so they too may be the first to ask for positions.
        while self.give_positions(&views) || views.iter().any(|&view| self.needs_new_checker(view)) {
            self.replace_checkers(&views);
            results = self.run_views(&views, preview);
        }
        for &view in views.iter().filter(|&&view| is_complete(self, view)) {
            declarations(self, view).first_published.get_or_init(|| self.edits);
        }
        Arc::new(self.program(&views, results))
    }

    /// Tells whether a checker has asked for positions that it did not have.
    fn give_positions(&mut self, views: &[View]) -> bool {
        let are_lacking =
            views.iter().any(|&view| is_complete(self, view) && declarations(self, view).lacks_positions());
        for view in views.iter().filter(|_| are_lacking) {
            view.set_needs_positions(self).to(true);
        }
        are_lacking
    }

    fn needs_new_checker(&self, view: View) -> bool {
        is_complete(self, view) && {
            let declarations = declarations(self, view);
            let age = declarations.first_published.get().map_or(0, |first| self.edits - first);
            age > MAX_EDITS_PER_CHECKER || (age > 0 && declarations.is_order_dependent())
        }
    }

    fn replace_checkers(&mut self, views: &[View]) {
        for view in views {
            let epoch = view.checker_epoch(self);
            view.set_checker_epoch(self).to(epoch.wrapping_add(1));
        }
    }

    fn run_views(&mut self, views: &[View], preview: Preview<'_>) -> Vec<ViewResult> {
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let spawn = |&view: &View| {
                let db = self.clone();
                let thread = std::thread::Builder::new().name(view.target(self).to_string()).stack_size(STACK_BYTES);
                thread.spawn_scoped(scope, move || db.run_view(view, preview)).expect("a thread can be started")
            };
            views.iter().map(spawn).collect::<Vec<_>>().into_iter().map(|thread| thread.join()).collect()
        });
        let (mut results, mut panics) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            match outcome {
                Ok(result) => results.push(result),
                Err(payload) => panics.push(payload),
            }
        }
        // A view that was waiting for the one that panicked is only cancelled.
        if let Some(payload) = panics.into_iter().min_by_key(|payload| payload.is::<salsa::Cancelled>()) {
            self.replace_checkers(views);
            resume_unwind(payload);
        }
        results
    }

    fn run_view(&self, view: View, preview: Preview<'_>) -> ViewResult {
        let definitions = |emitted: &Emitted| emitted.definitions.values().cloned().collect::<Vec<_>>();
        let early = match view.target(self).side() {
            Side::Device => emitted_for_roots(self, view),
            Side::Host => {
                // The GPUs' threads read these. Asking first keeps the host's checker to one order of questions.
                launched_kernels(self, view);
                emitted(self, view)
            }
        };
        if !early.has_errors() {
            preview(view.target(self), &definitions(early));
        }
        ViewResult {
            diagnostics: view_diagnostics(self, view),
            definitions: definitions(emitted(self, view)),
            origins: self.origins(view),
        }
    }

    fn origins(&self, view: View) -> FxHashMap<Symbol, (String, Span)> {
        let names = emitted(self, view).decls.keys().filter(|_| view.target(self).is_device());
        let origin = |decl: Decl<'_>| {
            let is_variable = crate::decl_attrs(self, decl).value.as_ref()?.kind == cumbia_rules::DeclKind::Variable;
            if !is_variable && cuda_target_of(self, decl) != Some(cumbia_rules::CudaTarget::Global) {
                return None;
            }
            let (&Interface::Kernel(symbol, _) | &Interface::Variable(RegisteredVariable { device: symbol, .. }, _)) =
                interface(self, decl).as_ref()?;
            Some((symbol, (decl.text(self).to_owned(), position(outline(self, view), decl.place(self)).span())))
        };
        names.filter_map(|&name| origin(Decl::new(self, view, name))).collect()
    }

    fn lines(&self, view: View) -> FxHashMap<Symbol, Vec<(FileId, LineColumn)>> {
        let mut indices = FxHashMap::default();
        let mut line = |&place: &cumbia_sema::TokenPlace| {
            let Span { file, start, .. } = position(outline(self, view), place).span();
            let index = indices.entry(file).or_insert_with(|| LineIndex::new(&self.text(file).unwrap_or_default()));
            (file, index.line_column(start))
        };
        emitted(self, view)
            .places
            .iter()
            .map(|(&name, places)| (name, places.iter().map(&mut line).collect()))
            .collect()
    }

    fn program(&self, views: &[View], results: Vec<ViewResult>) -> Program {
        let mut program = Program::default();
        let (mut seen, mut diagnostics) = (FxHashSet::default(), Vec::new());
        for (&view, result) in views.iter().zip(results) {
            program
                .dependencies
                .extend(preprocess(self, view).dependencies().into_iter().filter(|&(file, _)| seen.insert(file)));
            diagnostics.push((view.target(self), result.diagnostics));
            let Target::Gpu(arch) = view.target(self) else {
                program.host = result.definitions;
                continue;
            };
            let registrations = registrations(self, view);
            let (kernels, variables) = (registrations.kernels.clone(), registrations.variables.clone());
            program.devices.push(DeviceCode {
                arch,
                definitions: result.definitions,
                kernels,
                variables,
                origins: result.origins,
                lines: self.lines(view),
            });
        }
        program.diagnostics = merge(diagnostics, views[0].file(self), &program.dependencies);
        program
    }
}
