//! `cumbia cc1`: one view of one file, on the command line of `clang -cc1`, for tests written in clang's style.
//!
//! The flags that cumbia's own commands share are handed to them, and the plan is then narrowed to the one view.

mod verify;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cumbia_build::{Goal, Input, Plan, Product, Session};
use cumbia_preprocess::MacroOption;
use cumbia_target::{GpuArch, Target};

use self::verify::{KINDS, Verifier};
use crate::arguments::{self, Command, MessageFormat};
use crate::messages::Messages;
use crate::plan::{self, Usage};
use crate::{FAILURE, SUCCESS};

/// Each takes a value, which is the next argument unless it is joined with `=`.
const OWN_OPTIONS: [&str; 7] =
    ["-triple", "-aux-triple", "-target-cpu", "-target-sdk-version", "-fvisibility", "-x", "-o"];
const OLDEST_SM: u32 = 75;
const DEFAULT_AMD_GPU: &str = "gfx942";

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Cuda,
    OpenCl,
    Cpp,
}

#[derive(Default)]
struct Invocation {
    /// Flags that mean the same to `cumbia build`, and the file.
    shared: Vec<OsString>,
    language: Option<Language>,
    triple: String,
    /// The other side's.
    aux_triple: String,
    cpu: Option<String>,
    has_legacy_launch: Option<bool>,
    is_device: bool,
    is_relocatable: bool,
    emits_llvm: bool,
    /// Those of `-verify`'s directives.
    prefixes: Vec<String>,
    ignored_kinds: Vec<String>,
    output: Option<OsString>,
}

pub(crate) fn message_format() -> MessageFormat {
    if std::io::stderr().is_terminal() { MessageFormat::Human } else { MessageFormat::Short }
}

/// Returns the exit status.
pub(crate) fn run(arguments: &[OsString], messages: Messages) -> Result<i32> {
    let invocation = Invocation::read(arguments).map_err(|error| anyhow!(Usage(format!("{error:#}"))))?;
    let (plan, target) = invocation.plan()?;
    let session = Box::leak(Box::new(Session::new(plan)?));
    let mut diagnostics = session.build().diagnostics;
    let read = |file| session.text(file);
    if let Some(view) = session.preprocessed(target).next().filter(|_| !invocation.prefixes.is_empty()) {
        let verifier = Verifier { prefixes: &invocation.prefixes, ignored: &invocation.ignored_kinds, read: &read };
        diagnostics = verifier.compare(&view, &diagnostics);
    }
    messages.diagnostics(&diagnostics, &read);
    Ok(if diagnostics.iter().any(|diagnostic| diagnostic.is_error()) { FAILURE } else { SUCCESS })
}

impl Invocation {
    fn read(arguments: &[OsString]) -> Result<Invocation> {
        let mut invocation = Invocation::default();
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let text = argument.to_string_lossy();
            let (name, joined) = text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value)));
            let list = |default: &[&str]| -> Vec<String> {
                joined
                    .map_or(default.to_vec(), |list| list.split(',').collect())
                    .into_iter()
                    .map(String::from)
                    .collect()
            };
            match name {
                "-fcuda-is-device" => invocation.is_device = true,
                "-emit-llvm" => invocation.emits_llvm = true,
                "-fgpu-rdc" => invocation.is_relocatable = true,
                "-fsyntax-only" | "-fcxx-exceptions" | "-fcuda-allow-variadic-functions" => {}
                "-verify" => invocation.prefixes.extend(list(&["expected"])),
                "-verify-ignore-unexpected" => invocation.ignored_kinds.extend(list(&KINDS)),
                "-std" | "--std"
                    if let Some(version) =
                        joined.filter(|name| name.starts_with(['c', 'C']) && !name.contains('+')) =>
                {
                    invocation.shared.push(format!("-cl-std={version}").into());
                }
                _ if OWN_OPTIONS.contains(&name) => {
                    let value = joined.map(OsString::from).or_else(|| arguments.next().cloned());
                    invocation.set(name, value.with_context(|| format!("{name} needs a value"))?)?;
                }
                _ => invocation.shared.push(argument.clone()),
            }
        }
        Ok(invocation)
    }

    fn set(&mut self, option: &str, value: OsString) -> Result<()> {
        let text = value.to_string_lossy().into_owned();
        match (option, &*text) {
            ("-triple", _) => self.triple = text,
            ("-aux-triple", _) => self.aux_triple = text,
            ("-target-cpu", _) => self.cpu = Some(text),
            ("-target-sdk-version", _) => {
                let version: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
                self.has_legacy_launch =
                    Some(version.with_context(|| format!("{text} is not a version"))? < vec![9, 2]);
            }
            ("-fvisibility", _) => self.shared.push(format!("{option}={text}").into()),
            ("-o", _) => self.output = Some(value),
            ("-x", "cuda") => self.language = Some(Language::Cuda),
            ("-x", "cl") => self.language = Some(Language::OpenCl),
            ("-x", "c++") => self.language = Some(Language::Cpp),
            _ => bail!("the languages are cuda, cl and c++"),
        }
        Ok(())
    }

    /// The GPU of the device's view. A triple that names the host stands for an NVIDIA one.
    fn gpu(&self) -> Result<GpuArch> {
        let is_amd = match self.triple.split('-').next().unwrap_or_default() {
            "amdgcn" => true,
            "nvptx" | "nvptx64" => false,
            "" | "x86_64" if !self.triple.contains("windows") => return Ok(GpuArch::default()),
            _ => bail!("the triple must be x86_64 for Linux, nvptx, nvptx64 or amdgcn, not {}", self.triple),
        };
        let Some(name) = self.cpu.as_deref().or(is_amd.then_some(DEFAULT_AMD_GPU)) else {
            return Ok(GpuArch::default());
        };
        // Old tests name GPUs that no toolkit supports any more.
        if !is_amd
            && name.strip_prefix("sm_").and_then(|number| number.parse().ok()).is_some_and(|n: u32| n < OLDEST_SM)
        {
            return Ok(GpuArch::default());
        }
        let gpu: GpuArch = name.parse().map_err(anyhow::Error::msg)?;
        ensure!(gpu.is_amd() == is_amd, "{name} is not a GPU of {}", self.triple);
        Ok(gpu)
    }

    /// Both views have the macros of a GPU that either triple names.
    fn gpu_macros(&self) -> &'static [&'static str] {
        let names = |family| [&self.triple, &self.aux_triple].iter().any(|triple| triple.starts_with(family));
        match (names("nvptx"), names("amdgcn")) {
            (true, _) => &["__PTX__", "__NVPTX__"],
            (_, true) => &["__AMDGPU__", "__AMDGCN__"],
            _ => &[],
        }
    }

    fn plan(&self) -> Result<(Plan, Target)> {
        let gpu = self.gpu().map_err(|error| anyhow!(Usage(error.to_string())))?;
        let mut line = vec!["cumbia".into(), if self.emits_llvm { "build" } else { "check" }.into()];
        // As plain C++, the file needs no toolkit and gets no prelude.
        line.extend(["--no-cache", "-O0", "-x", "c++"].map(OsString::from));
        if self.emits_llvm {
            line.push("--emit=llvm-ir".into());
            line.extend(self.output.iter().flat_map(|output| ["-o".into(), output.clone()]));
        }
        line.extend(self.shared.iter().cloned());
        let Command::Once(task) = arguments::parse(line) else { unreachable!("`build` and `check` are done once") };
        let mut plan = plan::plan(&task, false)?;

        plan.inputs.dedup_by(|a, b| matches!((a, b), (Input::Source(a, _), Input::Source(b, _)) if a == b));
        let [Input::Source(path, options)] = &mut plan.inputs[..] else { bail!(Usage("cc1 takes one source".into())) };
        let language = self.language.unwrap_or_else(|| language_of(path));

        let is_device = language == Language::OpenCl || (language == Language::Cuda && self.is_device);
        let target = if is_device { Target::Gpu(gpu) } else { Target::Host };
        options.lone_view = Some(target);
        options.rules.is_clang = true;
        options.rules.is_syntax_only = !self.emits_llvm;
        options.rules.is_relocatable = self.is_relocatable;
        options.rules.has_legacy_launch = self.has_legacy_launch;
        options.preprocess.system_dirs.clone_from(&task.flags().system_dirs);
        if language == Language::OpenCl {
            plan::read_as_opencl(options, task.flags(), gpu);
        } else if language == Language::Cuda {
            options.cuda = Some(cumbia_db::Cuda { gpus: vec![gpu], include_dirs: Vec::new() });
            // The tests define the qualifiers themselves, unless they take the compiler for nvcc.
            let [nvcc, cudacc] = ["__NVCC__", "__CUDACC__"].map(|name| MacroOption::Undefine(name.into()));
            let [cuda, clang] = ["__CUDA__", "__clang__"].map(|name| MacroOption::Define(name.into()));
            let machine = self.gpu_macros().iter().map(|&name| MacroOption::Define(name.into()));
            options.preprocess.macros.splice(..0, [nvcc, cudacc, cuda, clang].into_iter().chain(machine));
        }
        plan.code.arch = gpu;
        if let Goal::Files(product, _) = &mut plan.goal {
            *product = Product::LlvmIr(target);
        }
        Ok((plan, target))
    }
}

fn language_of(path: &Path) -> Language {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("cu" | "cuh") => Language::Cuda,
        Some("cl") => Language::OpenCl,
        _ => Language::Cpp,
    }
}
