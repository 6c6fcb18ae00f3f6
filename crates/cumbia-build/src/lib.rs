//! From source files to objects and executables.
//!
//! A [`Session`] holds the front end's database and the back end's results, and builds one [`Plan`] any number of
//! times. Each back-end job is keyed by the content of its IR, and the division into jobs depends on the program
//! alone, so a rebuild gives the bytes that a cold build would.

mod backend;
mod chunks;
mod device;
mod files;
mod fixes;
mod graph;
mod groups;
mod link;
mod merge;
mod output;
mod ptx;
mod store;
mod timings;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use cumbia_db::{Database, DeviceCode, Program, Unit};
use cumbia_ir::Definition;
pub use cumbia_llvm::DeviceMath;
use cumbia_source::{Diagnostic, FileId, Span, Symbol, Warnings};
use cumbia_target::{GpuArch, OptLevel, Target};
use cumbia_toolkit::{Host, Toolkit};
use rayon::prelude::*;

use crate::backend::{Backend, Graphs, Job, Rebuilt};
pub use crate::files::AMD_INCLUDE_DIR;
use crate::files::Sources;
use crate::link::LinkInput;
pub use crate::link::LinkOptions;
use crate::output::Mode;
pub use crate::output::STANDARD_OUTPUT;
use crate::store::Bytes;
pub use crate::timings::Phase;
use crate::timings::Timings;

/// Optimising deeply nested code recurses deeply.
const STACK_SIZE: usize = 64 << 20;
/// An edit to a kernel template should find a ptxas waiting for each of a few instances.
const WAITING_ASSEMBLERS: usize = 4;

pub struct Plan {
    pub inputs: Vec<Input>,
    pub goal: Goal,
    pub code: CodeOptions,
    pub link: LinkOptions,
    pub host: Host,
    /// Needed if any source is CUDA.
    pub toolkit: Option<Toolkit>,
    /// Where results are kept between processes.
    pub cache_dir: Option<PathBuf>,
    /// Whether there will be more than one build.
    pub is_repeated: bool,
    pub warnings: Warnings,
}

pub enum Input {
    Source(PathBuf, Box<cumbia_db::Options>),
    /// An object or a library, for the linker.
    Binary(PathBuf),
}

pub enum Goal {
    Diagnostics,
    /// One output for each source, at these paths.
    Files(Product, Vec<PathBuf>),
    Executable(PathBuf),
    /// An executable with no name, to be run at once.
    Program(Embedding),
}

impl Goal {
    /// What is made of each source.
    fn product(&self) -> Option<Product> {
        match *self {
            Goal::Diagnostics => None,
            Goal::Files(product, _) => Some(product),
            Goal::Executable(_) | Goal::Program(_) => Some(Product::Object),
        }
    }

    fn embedding(&self) -> Embedding {
        if let Goal::Program(embedding) = *self { embedding } else { Embedding::Fatbin }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Preprocessed(Target),
    LlvmIr(Target),
    Ptx,
    Cubin,
    Fatbin,
    /// The linked code of an AMD GPU.
    CodeObject,
    Object,
}

/// The form in which an object holds device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Embedding {
    Fatbin,
    /// Enough for the simulator, and needs no ptxas.
    PtxOnly,
}

#[derive(Clone, Debug)]
pub struct CodeOptions {
    pub arch: GpuArch,
    pub host_level: OptLevel,
    pub device_level: OptLevel,
    pub math: DeviceMath,
    /// Whether the front end gives device instructions their places.
    pub has_lines: bool,
    pub ptxas_arguments: Vec<String>,
}

#[derive(Default)]
pub struct Outcome {
    pub diagnostics: Vec<Diagnostic>,
    /// The kernels whose PTX was generated anew.
    pub kernels: Vec<Kernel>,
    /// How many chunks of host code were compiled anew.
    pub host_chunks: usize,
    /// How often each query of the front end ran.
    pub executed: BTreeMap<&'static str, usize>,
    pub phases: Vec<Phase>,
    /// For [`Goal::Program`].
    pub program: Option<File>,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub symbol: Symbol,
    /// As it is written in C++.
    pub name: String,
}

impl Outcome {
    pub fn is_ok(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// For those that the front end has not already filtered.
    fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>, warnings: &Warnings) {
        self.diagnostics.extend(diagnostics.into_iter().filter_map(|diagnostic| warnings.filter(diagnostic)));
    }
}

/// An error that has no place in the source.
pub fn failure(error: &anyhow::Error) -> Diagnostic {
    Diagnostic::error("build", format!("{error:#}"), Span::default())
}

pub struct Session {
    plan: Plan,
    db: Database,
    /// One for each source.
    units: Vec<(Unit, Mutex<Graphs>)>,
    backend: Backend,
    pool: rayon::ThreadPool,
    has_built: bool,
}

impl Session {
    pub fn new(plan: Plan) -> Result<Session> {
        let mut db = Database::new(Sources);
        let add = |input: &Input| match input {
            Input::Source(path, options) => {
                Some((db.add_unit(FileId::new(path), (**options).clone()), Mutex::default()))
            }
            Input::Binary(_) => None,
        };
        let units = plan.inputs.iter().filter_map(add).collect();
        let backend = Backend::new(plan.code.clone(), plan.toolkit.as_ref(), plan.cache_dir.clone());
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().context("cannot start threads")?;
        Ok(Session { plan, db, units, backend, pool, has_built: false })
    }

    /// The bytes that the spans of diagnostics refer to.
    pub fn text(&self, file: FileId) -> Option<Arc<[u8]>> {
        self.db.text(file)
    }

    /// Every path whose contents, or absence, a build has depended on.
    pub fn known_files(&self) -> Vec<FileId> {
        self.db.known_files().into_iter().map(|(file, _)| file).collect()
    }

    /// The objects and libraries among the inputs, which each link reads anew.
    pub fn binary_inputs(&self) -> impl Iterator<Item = &Path> {
        self.plan
            .inputs
            .iter()
            .filter_map(|input| if let Input::Binary(path) = input { Some(path.as_path()) } else { None })
    }

    /// Reads a known file again, and tells whether it has changed.
    pub fn refresh(&mut self, file: FileId) -> bool {
        self.db.refresh(file)
    }

    /// The tokens that `target` sees of each source.
    pub fn preprocessed(&self, target: Target) -> impl Iterator<Item = Arc<cumbia_preprocess::Preprocessed>> {
        self.units.iter().map(move |&(unit, _)| self.db.preprocessed(unit, target))
    }

    /// Why the function or variable `name` of the first source is where it is.
    pub fn explain(&mut self, name: &str) -> Option<String> {
        self.db.explain(self.units.first()?.0, name)
    }

    /// Applies the fixes of a build's diagnostics to the user's files. Returns each changed file and how many it got.
    pub fn fix(&mut self, diagnostics: &[Diagnostic]) -> Result<Vec<(FileId, usize)>> {
        let programs: Vec<_> = self.units.iter().map(|&(unit, _)| self.db.analyze(unit)).collect();
        let dependencies = programs.iter().flat_map(|program| &program.dependencies);
        let (mut seen, mut changed) = (rustc_hash::FxHashSet::default(), Vec::new());
        for &(file, _) in dependencies.filter(|&&(file, is_system)| !is_system && seen.insert(file)) {
            let (text, count) = fixes::apply(&self.text(file).unwrap_or_default(), file, diagnostics);
            // The places mean nothing in a file that has changed since, as it has if it was fixed under another name.
            if count > 0 && !self.refresh(file) {
                output::rewrite(file.path(), &text)?;
                self.refresh(file);
                changed.push((file, count));
            }
        }
        Ok(changed)
    }

    /// Outputs are replaced only if nothing failed.
    pub fn build(&mut self) -> Outcome {
        let (timings, mut outcome) = (Timings::new(), Outcome::default());
        let products = match self.plan.goal {
            Goal::Files(Product::Preprocessed(target), _) => {
                timings.measure("preprocessing", || self.preprocess(target, &mut outcome))
            }
            _ => self.compile(&timings, &mut outcome),
        };
        if outcome.is_ok()
            && let Err(error) = self.deliver(&products, &timings, &mut outcome)
        {
            outcome.diagnostics.push(failure(&error));
        }
        Outcome { executed: self.db.take_executed(), phases: timings.finish(), ..outcome }
    }

    /// Does the work that nobody should wait for: saves results, and prepares for the next build.
    pub fn end_build(&mut self) {
        self.backend.store.end_build();
        let goal = &self.plan.goal;
        let assembles = matches!(goal.product(), Some(Product::Cubin | Product::Fatbin | Product::Object))
            && goal.embedding() == Embedding::Fatbin;
        if let Some(assemblers) = self.backend.assemblers.as_ref().filter(|_| assembles && self.plan.is_repeated) {
            assemblers.prepare(WAITING_ASSEMBLERS);
        }
    }

    fn preprocess(&self, target: Target, outcome: &mut Outcome) -> Vec<Bytes> {
        let text = |preprocessed: Arc<cumbia_preprocess::Preprocessed>| {
            outcome.report(preprocessed.diagnostics().cloned(), &self.plan.warnings);
            preprocessed.to_text(&Sources).into()
        };
        self.preprocessed(target).map(text).collect()
    }

    fn compile(&mut self, timings: &Timings, outcome: &mut Outcome) -> Vec<Bytes> {
        let Session { plan, db, units, backend, pool, .. } = self;
        let (backend, embedding) = (&*backend, plan.goal.embedding());
        // After an edit the front end is over too soon for a head start to pay.
        let works_ahead = plan.goal.product() == Some(Product::Object) && !std::mem::replace(&mut self.has_built, true);
        let (programs, results) = pool.in_place_scope(|scope| {
            let analyze = |(unit, graphs): &(Unit, Mutex<Graphs>)| {
                let preview = |target, definitions: &[Arc<Definition>]| {
                    if works_ahead {
                        let mut graphs = lock(graphs);
                        graphs.update(target, definitions);
                        let job = Job::new(backend, timings, graphs.clone());
                        scope.spawn(move |_| job.work_ahead(target, embedding));
                    }
                };
                timings.measure("front end", || db.analyze_with(*unit, &preview))
            };
            let programs: Vec<Arc<Program>> = units.iter().map(analyze).collect();
            outcome.diagnostics.extend(programs.iter().flat_map(|program| program.diagnostics.iter().cloned()));
            let Some(product) = plan.goal.product().filter(|_| outcome.is_ok()) else { return (programs, Vec::new()) };

            let build = |((_, graphs), program): (&(Unit, Mutex<Graphs>), &Arc<Program>)| {
                let mut graphs = lock(graphs);
                graphs.update(Target::Host, &program.host);
                program.devices.iter().for_each(|code| graphs.update(Target::Gpu(code.arch), &code.definitions));
                let job = Job::new(backend, timings, graphs.clone());
                (make(&job, program.devices.first(), product, embedding), job.into_warnings())
            };
            let results = pool.install(|| units.par_iter().zip(&programs).map(build).collect());
            (programs, results)
        });

        let Rebuilt { mut kernels, host_chunks } = std::mem::take(&mut *lock(&backend.rebuilt));
        kernels.sort_by_key(|kernel| kernel.as_bytes());
        kernels.dedup();
        let codes = || programs.iter().flat_map(|program| &program.devices);
        let name = |symbol: Symbol| {
            codes().find_map(|code| code.origins.get(&symbol)).map_or(symbol.as_str(), |origin| &origin.0)
        };
        outcome.kernels = kernels.into_iter().map(|symbol| Kernel { symbol, name: name(symbol).to_owned() }).collect();
        outcome.host_chunks = host_chunks;
        let mut products = Vec::new();
        for (result, warnings) in results {
            outcome.report(warnings, &plan.warnings);
            match result {
                Ok(bytes) => products.push(bytes),
                Err(error) => outcome.diagnostics.push(*error),
            }
        }
        products
    }

    fn deliver(&self, products: &[Bytes], timings: &Timings, outcome: &mut Outcome) -> Result<()> {
        let write = |path: &Path, bytes: &[u8], mode| timings.measure("writing", || output::write(path, bytes, mode));
        let destination = match &self.plan.goal {
            Goal::Diagnostics => return Ok(()),
            Goal::Files(_, paths) => {
                return paths.iter().zip(products).try_for_each(|(path, bytes)| write(path, bytes, Mode::Data));
            }
            Goal::Executable(path) => Some(path),
            Goal::Program(_) => None,
        };
        let mut products = products.iter();
        let inputs = self.plan.inputs.iter().filter_map(|input| match input {
            Input::Source(path, _) => Some(LinkInput::Compiled(path, products.next()?)),
            Input::Binary(path) => Some(LinkInput::File(path)),
        });
        let Plan { link, host, toolkit, warnings, .. } = &self.plan;
        let linked =
            timings.measure("linking", || link::link(&Vec::from_iter(inputs), link, host, toolkit.as_ref()))?;
        if !linked.log.is_empty() {
            outcome.report([Diagnostic::warning("linker", linked.log.clone(), Span::default())], warnings);
        }
        match destination {
            _ if !outcome.is_ok() => {}
            Some(path) => {
                write(path, &fs::read(&linked.path).context("the linker wrote no output")?, Mode::Executable)?
            }
            None => outcome.program = Some(File::open(&linked.path).context("the linker wrote no output")?),
        }
        Ok(())
    }
}

fn make(
    job: &Job<'_>,
    code: Option<&DeviceCode>,
    product: Product,
    embedding: Embedding,
) -> Result<Bytes, Box<Diagnostic>> {
    let code = match (product, code) {
        (Product::Object, _) => return job.object(code, embedding),
        (Product::LlvmIr(target), _) => return job.llvm_ir(target),
        (_, None) => return Err(failure(&anyhow::anyhow!("only a CUDA source has device code")).into()),
        (Product::CodeObject, Some(code)) => return job.code_object(code),
        (_, Some(code)) => code,
    };
    let ptx = job.ptx(code, &groups::whole_module(&job.graphs.device))?;
    match product {
        Product::Cubin => job.cubin(code, &ptx),
        Product::Fatbin => job.fatbin(code, &ptx),
        _ => Ok(ptx.text.into()),
    }
}

/// A job that panicked has left nothing half done under any of this crate's locks.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
