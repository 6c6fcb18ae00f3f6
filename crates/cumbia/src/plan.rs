//! Turns a task's arguments into a plan for the build, and finds the tools that it needs.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use cumbia_build::{AMD_INCLUDE_DIR, CodeOptions, DeviceMath, Embedding, Goal, Input, LinkOptions, Plan, Product};
use cumbia_preprocess::{GccVersion, MacroOption};
use cumbia_rules::Visibility;
use cumbia_source::Dialect;
use cumbia_source::Warnings;
use cumbia_target::{ArchVariant, GpuArch, OptLevel, Target};
use cumbia_toolkit::{Host, Network, Toolkit};

use crate::arguments::{Arch, DefaultStream, Device, Emit, Flags, Language, Task, UNDEFINE, View};

/// gcc's `-f` flags that ask for what cumbia does anyway, or only permit something.
const HARMLESS_FEATURES: &str = "PIC pic PIE pie exceptions rtti permissive strict-aliasing no-strict-aliasing \
    omit-frame-pointer no-omit-frame-pointer fast-math no-fast-math no-math-errno unroll-loops signed-char \
    function-sections data-sections no-common no-stack-protector diagnostics-color";

/// A mistake in the command line, as opposed to one in what it names.
#[derive(Debug)]
pub(crate) struct Usage(pub(crate) String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

macro_rules! usage {
    ($($text:tt)*) => { Usage(format!($($text)*)) };
}

#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    Cuda,
    OpenCl,
    Cpp,
    Binary,
}

pub(crate) fn network(is_offline: bool) -> Network {
    if is_offline { Network::Offline } else { Network::Allowed }
}

pub(crate) fn plan(task: &Task, is_repeated: bool) -> Result<Plan> {
    let flags = task.flags();
    let files =
        flags.files.iter().map(|path| Ok((path, file_kind(path, flags.language)?))).collect::<Result<Vec<_>>>()?;
    let host = Host::find()?;
    let mut options = front_end_options(flags, &host)?;
    let link = features(flags, &mut options)?;

    // Asking the driver takes a long time where there is one.
    let gpu = std::cell::LazyCell::new(cumbia_sim::gpu_architecture);
    let arch = match flags.arch {
        Some(Arch::Named(arch)) => arch,
        _ => gpu.map_or(Ok(GpuArch::default()), closest_architecture)?,
    };
    let goal = match task {
        Task::Run { .. } if arch.is_amd() => {
            bail!(usage!("{arch} has no host code to run: `build` makes a code object"))
        }
        Task::Run { .. } if has_opencl(&files) => bail!(usage!("OpenCL has no host code to run: `build` makes PTX")),
        Task::Check { fix: true, .. } if is_repeated => bail!(usage!("--fix cannot be used in watch mode")),
        Task::Run { device: Device::Gpu, .. } if gpu.is_none() => bail!("there is no GPU, or no working NVIDIA driver"),
        Task::Run { device, .. } if *device == Device::Sim || gpu.is_none() => Goal::Program(Embedding::PtxOnly),
        Task::Run { .. } => Goal::Program(Embedding::Fatbin),
        Task::Check { .. } => Goal::Diagnostics,
        Task::Build { output, object, emit, view, .. } => match product(*object, *emit, *view, &files, arch)? {
            Some((product, extension)) => Goal::Files(product, output_paths(output.as_deref(), extension, &files)?),
            None => Goal::Executable(output.clone().unwrap_or_else(|| "a.out".into())),
        },
    };
    check_files(&files, &goal)?;

    let cuda_path = flags.cuda_path.as_deref();
    let toolkit = match has_opencl(&files) || files.iter().any(|file| file.1 == FileKind::Cuda) {
        _ if arch.is_amd() => None,
        true => Some(Toolkit::find_or_install(cuda_path, network(flags.offline))?),
        // A C++ source may use the runtime API, and an object may hold kernels.
        false => Toolkit::find(cuda_path)?,
    };
    // The simulator names the line of a fault.
    options.lower.line_info = match goal {
        Goal::Program(Embedding::PtxOnly) => true,
        Goal::Files(Product::LlvmIr(_) | Product::CodeObject, _) => false,
        _ => flags.lineinfo || flags.debug,
    };
    options.is_check_only = matches!(goal, Goal::Diagnostics);
    options.check_system_headers = matches!(task, Task::Check { system_headers: true, .. });
    options.keep_static_kernels =
        matches!(goal, Goal::Files(Product::Ptx | Product::Cubin | Product::Fatbin | Product::CodeObject, _));
    let include_dirs =
        Vec::from_iter(toolkit.iter().flat_map(|toolkit| [toolkit.include_dir(), toolkit.cccl_include_dir()]));
    let input = |(path, kind): (&PathBuf, FileKind)| {
        let mut options = Box::new(options.clone());
        match kind {
            FileKind::Binary => return Input::Binary(path.clone()),
            FileKind::Cpp => options.preprocess.system_dirs.extend(include_dirs.iter().cloned()),
            FileKind::OpenCl => read_as_opencl(&mut options, flags, arch),
            FileKind::Cuda if arch.is_amd() => {
                options.cuda = Some(cumbia_db::Cuda { gpus: vec![arch], include_dirs: vec![AMD_INCLUDE_DIR.into()] });
                options.lone_view = Some(Target::Gpu(arch));
                options.preprocess.pre_includes.insert(0, "cuda_runtime.h".into());
                options.preprocess.macros.insert(0, MacroOption::Define(format!("__{arch}__")));
            }
            FileKind::Cuda => {
                options.cuda = Some(cumbia_db::Cuda { gpus: vec![arch], include_dirs: include_dirs.clone() })
            }
        }
        Input::Source(path.clone(), options)
    };
    Ok(Plan {
        inputs: files.into_iter().map(input).collect(),
        goal,
        code: code_options(flags, arch, options.lower.line_info),
        link,
        host,
        toolkit,
        cache_dir: cumbia_toolkit::cache_dir().ok().filter(|_| !flags.no_cache),
        is_repeated,
        warnings: options.warnings,
    })
}

fn has_opencl(files: &[(&PathBuf, FileKind)]) -> bool {
    files.iter().any(|file| file.1 == FileKind::OpenCl)
}

/// OpenCL has only the device's view, and no system headers. Its prelude is C++ of the default standard.
pub(crate) fn read_as_opencl(options: &mut cumbia_db::Options, flags: &Flags, arch: GpuArch) {
    options.preprocess.dialect = Dialect { opencl: Some(flags.cl_std.unwrap_or(200)), ..Dialect::default() };
    options.cuda = Some(cumbia_db::Cuda { gpus: vec![arch], include_dirs: Vec::new() });
    options.lone_view = Some(Target::Gpu(arch));
    options.host_include_dirs.clear();
}

fn file_kind(path: &Path, language: Option<Language>) -> Result<FileKind> {
    let is_versioned_library = path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."));
    Ok(match (path.extension().and_then(|extension| extension.to_str()), language) {
        (Some("o" | "a" | "so"), _) => FileKind::Binary,
        (_, Some(Language::Cu)) | (Some("cu" | "cuh"), None) => FileKind::Cuda,
        (_, Some(Language::Cl)) | (Some("cl"), None) => FileKind::OpenCl,
        (_, Some(Language::Cpp)) | (Some("cpp" | "cc" | "cxx" | "C"), None) => FileKind::Cpp,
        _ if is_versioned_library => FileKind::Binary,
        _ => bail!(usage!("cannot tell the language of {}: name it .cu or .cpp, or pass -x cu", path.display())),
    })
}

/// The newest architecture whose code a GPU of this compute capability can run.
fn closest_architecture(capability: u32) -> Result<GpuArch> {
    let number = GpuArch::NUMBERS.into_iter().rfind(|&number| number <= capability);
    number.and_then(|number| GpuArch::new(number, ArchVariant::Portable)).with_context(|| {
        format!("the GPU is an sm_{capability}, and CUDA 13.0 needs sm_75 or later; pass -arch and --device sim to simulate one")
    })
}

/// With the extension of its files. `None` for an executable.
fn product(
    is_object: bool,
    emit: Option<Emit>,
    view: Option<View>,
    files: &[(&PathBuf, FileKind)],
    arch: GpuArch,
) -> Result<Option<(Product, &'static str)>> {
    let emit = match (emit, arch.is_amd()) {
        (None, true) => Some(Emit::CodeObject),
        (None, false) if has_opencl(files) => Some(Emit::Ptx),
        (Some(Emit::Ptx | Emit::Cubin | Emit::Fatbin), true) => bail!(usage!("{arch} has no PTX, cubin or fatbin")),
        (Some(Emit::CodeObject), false) => bail!(usage!("a code object is for an AMD GPU, such as -arch=gfx942")),
        _ => emit,
    };
    ensure!(!arch.is_amd() || view != Some(View::Host), usage!("there is no host view for {arch}"));
    ensure!(!has_opencl(files) || view != Some(View::Host), usage!("OpenCL has no host view"));
    let Some(emit) = emit else { return Ok(is_object.then_some((Product::Object, "o"))) };
    let host_only = files.iter().find(|file| file.1 == FileKind::Cpp);
    let is_device_form = !matches!(emit, Emit::Preprocessed | Emit::LlvmIr);
    let target = match (view, host_only) {
        (Some(View::Host), _) if is_device_form => bail!(usage!("the host view has no PTX, cubin or fatbin")),
        (_, Some((path, _))) if is_device_form || view == Some(View::Device) => {
            bail!(usage!("{} has no device view", path.display()))
        }
        (Some(View::Host), _) | (_, Some(_)) => Target::Host,
        _ => Target::Gpu(arch),
    };
    Ok(Some(match emit {
        Emit::Preprocessed => (Product::Preprocessed(target), "ii"),
        Emit::LlvmIr => (Product::LlvmIr(target), "ll"),
        Emit::Ptx => (Product::Ptx, "ptx"),
        Emit::Cubin => (Product::Cubin, "cubin"),
        Emit::CodeObject => (Product::CodeObject, "hsaco"),
        Emit::Fatbin => (Product::Fatbin, "fatbin"),
    }))
}

fn output_paths(output: Option<&Path>, extension: &str, files: &[(&PathBuf, FileKind)]) -> Result<Vec<PathBuf>> {
    if let Some(output) = output {
        ensure!(files.len() == 1, usage!("-o names one file, but -c and --emit write one for each source"));
        return Ok(vec![output.to_owned()]);
    }
    let mut paths = Vec::new();
    for (source, _) in files {
        let path = Path::new(source.file_name().unwrap_or_default()).with_extension(extension);
        ensure!(!paths.contains(&path), usage!("two sources would both be compiled to {}", path.display()));
        paths.push(path);
    }
    Ok(paths)
}

fn check_files(files: &[(&PathBuf, FileKind)], goal: &Goal) -> Result<()> {
    let (outputs, is_linked) = match goal {
        Goal::Files(_, paths) => (&paths[..], false),
        Goal::Executable(path) => (std::slice::from_ref(path), true),
        Goal::Diagnostics => (&[][..], false),
        Goal::Program(_) => (&[][..], true),
    };
    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    let outputs: Vec<_> = outputs.iter().filter_map(|path| fs::metadata(path).ok().map(identity)).collect();
    for &(path, kind) in files {
        ensure!(
            is_linked || kind != FileKind::Binary,
            usage!("{} is not a source, and nothing is being linked", path.display())
        );
        let metadata = fs::File::open(path)
            .and_then(|file| file.metadata())
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!metadata.is_dir(), "{} is a directory", path.display());
        ensure!(
            !outputs.contains(&identity(metadata)),
            usage!("the output would overwrite the input {}", path.display())
        );
    }
    Ok(())
}

fn features(flags: &Flags, options: &mut cumbia_db::Options) -> Result<LinkOptions> {
    let passed = flags.warnings.iter().filter_map(|flag| flag.strip_prefix("l,")).flat_map(|list| list.split(','));
    let mut link = LinkOptions {
        linker: None,
        library_dirs: flags.library_dirs.clone(),
        libraries: flags.libraries.clone(),
        arguments: flags.linker_arguments.iter().cloned().chain(passed.map(Into::into)).collect(),
    };
    for feature in &flags.features {
        match feature.split_once('=').unwrap_or((feature, "")) {
            ("visibility", word) => {
                options.visibility =
                    Some(Visibility::parse(word).with_context(|| usage!("'{word}' is not a visibility"))?);
            }
            ("visibility-inlines-hidden", "") => options.hides_inlines = true,
            ("cuda-allow-host-calls-from-host-device", "") => options.rules.allows_host_calls = true,
            ("cuda-disable-target-call-checks", "") => options.rules.disables_call_checks = true,
            ("no-cuda-host-device-constexpr", "") => options.rules.keeps_constexpr_on_host = true,
            ("use-ld", name) => link.linker = Some(name.to_owned()),
            (name, _) if HARMLESS_FEATURES.split(' ').any(|harmless| harmless == name) => {}
            _ => bail!(usage!("-f{feature} is not supported")),
        }
    }
    Ok(link)
}

fn front_end_options(flags: &Flags, host: &Host) -> Result<cumbia_db::Options> {
    let per_thread_stream = flags.default_stream == Some(DefaultStream::PerThread);
    let implied = [
        (flags.extended_lambda, "__CUDACC_EXTENDED_LAMBDA__"),
        (flags.expt_relaxed_constexpr, "__CUDACC_RELAXED_CONSTEXPR__"),
        (per_thread_stream, "CUDA_API_PER_THREAD_DEFAULT_STREAM"),
    ];
    let implied = implied.into_iter().filter(|entry| entry.0).map(|entry| entry.1);
    let as_option = |text: &str| match text.strip_prefix(UNDEFINE) {
        Some(name) => MacroOption::Undefine(name.to_owned()),
        None => MacroOption::Define(text.to_owned()),
    };
    let timestamp = match std::env::var("SOURCE_DATE_EPOCH") {
        Ok(text) => text.parse().context("SOURCE_DATE_EPOCH is not a number of seconds")?,
        Err(_) => SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs()),
    };

    let mut options = cumbia_db::Options { host_include_dirs: host.include_dirs.clone(), ..Default::default() };
    options.preprocess = cumbia_preprocess::Options {
        dialect: flags.dialect.unwrap_or_default(),
        include_dirs: flags.include_dirs.clone(),
        system_dirs: flags.system_dirs.clone(),
        macros: implied.chain(flags.macros.iter().map(String::as_str)).map(as_option).collect(),
        pre_includes: flags.pre_includes.clone(),
        optimize: flags.opt_level.unwrap_or_default() > OptLevel::O0,
        gcc_version: GccVersion { major: host.gcc_version, ..GccVersion::default() },
        timestamp,
        ..options.preprocess
    };
    options.warnings = warnings(flags);
    options.lower.fast_math = flags.fast_math;
    options.lower.per_thread_stream = per_thread_stream;
    Ok(options)
}

/// The names of gcc's warnings that cumbia lacks are passed over.
fn warnings(flags: &Flags) -> Warnings {
    let switches =
        [(flags.hide_warnings, "-w"), (flags.pedantic, "-pedantic"), (flags.pedantic_errors, "-pedantic-errors")];
    let switches = switches.into_iter().filter(|switch| switch.0).map(|switch| switch.1.to_owned());
    let mut warnings = Warnings::default();
    for flag in switches.chain(flags.warnings.iter().map(|name| format!("-W{name}"))) {
        warnings.apply_flag(&flag);
    }
    warnings
}

fn code_options(flags: &Flags, arch: GpuArch, has_lines: bool) -> CodeOptions {
    let usual = if flags.fast_math { DeviceMath::FAST } else { DeviceMath::PRECISE };
    let math = DeviceMath {
        flush_denormals: flags.ftz.unwrap_or(usual.flush_denormals),
        precise_division: flags.prec_div.unwrap_or(usual.precise_division),
        precise_square_root: flags.prec_sqrt.unwrap_or(usual.precise_square_root),
        contract: flags.fmad.unwrap_or(usual.contract),
    };
    let mut ptxas_arguments = Vec::from_iter(flags.maxrregcount.map(|count| format!("-maxrregcount={count}")));
    ptxas_arguments.extend(has_lines.then(|| "-lineinfo".to_owned()));
    ptxas_arguments.extend((!math.contract).then(|| "--fmad=false".to_owned()));
    ptxas_arguments.extend(flags.ptxas_arguments.iter().cloned());
    CodeOptions {
        arch,
        host_level: flags.opt_level.unwrap_or(OptLevel::O0),
        device_level: flags.opt_level.unwrap_or(OptLevel::O3),
        math,
        has_lines,
        ptxas_arguments,
    }
}
