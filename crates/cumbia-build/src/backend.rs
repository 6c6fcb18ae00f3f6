//! From the IR of a unit to its object, in parallel jobs whose results are kept by content.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use cumbia_db::DeviceCode;
use cumbia_ir::{Declaration, DeclarationKind, Definition, Linkage};
use cumbia_llvm::{Options, Output};
use cumbia_lower::DeviceModule;
use cumbia_source::{Diagnostic, Span, Symbol};
use cumbia_target::Target;
use cumbia_toolkit::Toolkit;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::device::Assemblers;
use crate::graph::{Graph, Node, Part};
use crate::ptx::Ptx;
use crate::store::{self, Bytes, Store};
use crate::{CodeOptions, Embedding, Timings, chunks, groups, lock, merge};

/// What outlives a build.
pub(crate) struct Backend {
    pub(crate) store: Store,
    pub(crate) assemblers: Option<Assemblers>,
    pub(crate) rebuilt: Mutex<Rebuilt>,
    options: CodeOptions,
    libdevice_path: Option<PathBuf>,
    libdevice: OnceLock<Result<Vec<u8>, String>>,
}

impl Backend {
    pub(crate) fn new(options: CodeOptions, toolkit: Option<&Toolkit>, cache: Option<PathBuf>) -> Backend {
        let libdevice_path =
            if options.arch.is_amd() { cumbia_toolkit::find_libclc() } else { toolkit.map(Toolkit::libdevice) };
        let mut tools = Vec::from_iter([PathBuf::from("/proc/self/exe")].into_iter().chain(libdevice_path.clone()));
        tools.extend(toolkit.iter().flat_map(|toolkit| [toolkit.tool("ptxas"), toolkit.tool("fatbinary")]));
        Backend {
            store: Store::new(cache.map(|cache| cache.join("code")), &tools),
            assemblers: toolkit
                .map(|toolkit| Assemblers::new(toolkit.clone(), options.arch, options.ptxas_arguments.clone())),
            rebuilt: Mutex::default(),
            options,
            libdevice_path,
            libdevice: OnceLock::new(),
        }
    }

    /// Empty if `part` has no use for it.
    fn libdevice(&self, part: &Part) -> Result<&[u8]> {
        let arch = self.options.arch;
        let defined: FxHashSet<_> = part.nodes().map(|node| node.name()).collect();
        let mut references = part.nodes().flat_map(|node| node.definition.references());
        let is_math = |reference: &&Declaration| {
            matches!(reference.kind, DeclarationKind::Function(_))
                && !defined.contains(&reference.name)
                && cumbia_llvm::is_math_function(reference.name.as_bytes(), arch)
        };
        if references.find(is_math).is_none() {
            return Ok(&[]);
        }
        let source = if arch.is_amd() { "libclc (Debian's libclc-22)" } else { "the CUDA toolkit's libdevice" };
        let path = self.libdevice_path.as_ref().with_context(|| format!("math functions for {arch} need {source}"))?;
        let read = || fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()));
        self.libdevice.get_or_init(read).as_deref().map_err(|message| anyhow::anyhow!("{message}"))
    }
}

/// The latest definitions of a unit.
#[derive(Clone, Default)]
pub(crate) struct Graphs {
    pub(crate) host: Arc<Graph>,
    pub(crate) device: Arc<Graph>,
}

impl Graphs {
    pub(crate) fn update(&mut self, target: Target, definitions: &[Arc<Definition>]) {
        let graph = if target.is_device() { &mut self.device } else { &mut self.host };
        *graph = Arc::new(Graph::new(definitions, graph));
    }
}

/// What LLVM has compiled anew.
#[derive(Default)]
pub(crate) struct Rebuilt {
    pub(crate) kernels: Vec<Symbol>,
    pub(crate) host_chunks: usize,
}

/// The work on one unit in one build.
pub(crate) struct Job<'a> {
    pub(crate) backend: &'a Backend,
    pub(crate) timings: &'a Timings,
    pub(crate) graphs: Graphs,
    pub(crate) warnings: Mutex<Vec<Diagnostic>>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(backend: &'a Backend, timings: &'a Timings, graphs: Graphs) -> Job<'a> {
        Job { backend, timings, graphs, warnings: Mutex::default() }
    }

    /// In an order that does not depend on the threads.
    pub(crate) fn into_warnings(self) -> Vec<Diagnostic> {
        let mut warnings = std::mem::take(&mut *lock(&self.warnings));
        warnings.sort_by_cached_key(|warning| (warning.primary.at.start, warning.notes.clone()));
        warnings
    }

    /// Fills the store with the code of one view while the front end is still at work. What fails here will fail
    /// again, and be reported, if the finished program needs it.
    pub(crate) fn work_ahead(&self, target: Target, embedding: Embedding) {
        let Target::Gpu(arch) = target else { return drop(self.host_chunks()) };
        let code = DeviceCode { arch, ..DeviceCode::default() };
        // The positions of places are not known yet, so this PTX would not be the one to assemble.
        let embedding = if self.backend.options.has_lines { Embedding::PtxOnly } else { embedding };
        _ = self.device_modules(&code, embedding);
    }

    fn llvm_options(&self, target: Target) -> Options {
        let options = &self.backend.options;
        let opt_level = if target.is_device() { options.device_level } else { options.host_level };
        Options { math: options.math, is_chunk: true, ..Options::new(target, opt_level) }
    }

    fn run_llvm(&self, part: &Part, options: &Options) -> Result<Vec<u8>> {
        let [owned, borrowed] =
            [&part.owned, &part.borrowed].map(|nodes| Vec::from_iter(nodes.iter().map(|node| &*node.definition)));
        let (phase, libdevice) = match options.target {
            Target::Host => ("LLVM, host", &[][..]),
            Target::Gpu(_) => ("LLVM, device", self.backend.libdevice(part)?),
        };
        Ok(self.timings.measure(phase, || cumbia_llvm::compile(&owned, &borrowed, options, libdevice))?)
    }

    /// An ELF object or a piece of PTX.
    pub(crate) fn compile(&self, part: &Part, target: Target) -> Result<Bytes> {
        let options = self.llvm_options(target);
        let key = store::key(format_args!("{options:?} {}", part.owned.len()), part.nodes().map(|node| node.key()));
        self.backend.store.get_or_make(key, || {
            let bytes = self.run_llvm(part, &options)?;
            let mut rebuilt = lock(&self.backend.rebuilt);
            rebuilt.host_chunks += usize::from(target == Target::Host);
            rebuilt.kernels.extend(part.kernels());
            Ok(bytes)
        })
    }

    /// One view as one optimised module.
    pub(crate) fn llvm_ir(&self, target: Target) -> Result<Bytes, Box<Diagnostic>> {
        let graph = if target.is_device() { &self.graphs.device } else { &self.graphs.host };
        let options = Options { output: Output::LlvmIr, is_chunk: false, ..self.llvm_options(target) };
        self.run_llvm(&Part::new(graph.nodes.clone()), &options)
            .map(Bytes::from)
            .map_err(|error| crate::failure(&error).into())
    }

    pub(crate) fn object(&self, code: Option<&DeviceCode>, embedding: Embedding) -> Result<Bytes, Box<Diagnostic>> {
        let device = || code.map_or(Ok(Vec::new()), |code| self.device_modules(code, embedding));
        let (modules, chunks) = rayon::join(device, || self.host_chunks());
        let (modules, mut chunks) = (modules?, chunks?);

        let registered: Vec<_> =
            code.iter().flat_map(|code| modules.iter().map(|module| module.registered(code))).collect();
        // Only the data changes when a kernel is edited, and that needs no compiler.
        let (data, functions): (Vec<_>, Vec<_>) = cumbia_lower::registration(&registered)
            .into_iter()
            .map(|definition| Node::new(Arc::new(definition)))
            .partition(|node| matches!(*node.definition, Definition::Global(_)));
        if !functions.is_empty() {
            chunks.push(self.host_chunk(&Part::new(functions.clone()))?);
        }
        let nodes = self.graphs.host.nodes.iter().chain(&data).chain(&functions);
        let internal = nodes
            .filter(|node| node.definition.header().linkage == Linkage::Internal)
            .map(|node| node.name().as_bytes());
        let globals = data
            .iter()
            .filter_map(|node| if let Definition::Global(global) = &*node.definition { Some(global) } else { None });
        let chunks: Vec<_> = chunks.iter().map(|chunk| &**chunk).collect();
        let object =
            self.timings.measure("merge", || merge::merge(&chunks, &Vec::from_iter(globals), internal.collect()));
        object.context("cannot merge the host code").map(Bytes::from).map_err(|error| crate::failure(&error).into())
    }

    fn host_chunks(&self) -> Result<Vec<Bytes>, Box<Diagnostic>> {
        let parts = chunks::host_chunks(&self.graphs.host, self.backend.options.host_level);
        let chunks: Vec<_> = parts.par_iter().with_max_len(1).map(|part| self.host_chunk(part)).collect();
        chunks.into_iter().collect()
    }

    fn host_chunk(&self, part: &Part) -> Result<Bytes, Box<Diagnostic>> {
        self.compile(part, Target::Host).map_err(|error| {
            Diagnostic::error("code-generation", "cannot generate the host code", Span::default())
                .note(format!("{error:#}"))
                .into()
        })
    }

    fn device_modules(&self, code: &DeviceCode, embedding: Embedding) -> Result<Vec<Module>, Box<Diagnostic>> {
        let build = |pieces: Vec<Part>| {
            let ptx = self.ptx(code, &pieces)?;
            let fatbin = if embedding == Embedding::Fatbin { self.fatbin(code, &ptx)? } else { Bytes::default() };
            Ok(Module { ptx, fatbin, names: pieces.iter().flat_map(Part::nodes).map(|node| node.name()).collect() })
        };
        let modules: Vec<_> =
            groups::device_modules(&self.graphs.device).into_par_iter().with_max_len(1).map(build).collect();
        modules.into_iter().collect()
    }
}

struct Module {
    ptx: Ptx,
    fatbin: Bytes,
    names: FxHashSet<Symbol>,
}

impl Module {
    fn registered(&self, code: &DeviceCode) -> DeviceModule<'_> {
        DeviceModule {
            fatbin: &self.fatbin,
            ptx: &self.ptx.text,
            kernels: code.kernels.iter().filter(|kernel| self.names.contains(&kernel.device)).copied().collect(),
            variables: code
                .variables
                .iter()
                .filter(|variable| self.names.contains(&variable.device))
                .copied()
                .collect(),
        }
    }
}
