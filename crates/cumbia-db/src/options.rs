//! The options of a translation unit, and what each view makes of them.

use std::path::PathBuf;

use cumbia_preprocess::{CudaArch, CudaOptions, MacroOption};
use cumbia_rules::{RuleOptions, Visibility};
use cumbia_source::{Diagnostic, Warnings};
use cumbia_target::{ArchVariant, GpuArch, Target};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// What the user asked for. Each view adds the toolkit's and the host's directories, and its own macros.
    pub preprocess: cumbia_preprocess::Options,
    pub host_include_dirs: Vec<PathBuf>,
    /// Absent for plain C++, which has only the host's view.
    pub cuda: Option<Cuda>,
    pub lower: cumbia_lower::Options,
    /// `-fvisibility=`.
    pub visibility: Option<Visibility>,
    /// Checks every declaration of every system header, and not only those that the program reaches.
    pub check_system_headers: bool,
    /// For device code that is loaded by name, with no host code to say which kernels it needs.
    pub keep_static_kernels: bool,
    /// Makes this the unit's only view, and includes no `cuda_runtime.h`.
    pub lone_view: Option<Target>,
    pub rules: RuleOptions,
    pub warnings: Warnings,
    /// `-fvisibility-inlines-hidden`.
    pub hides_inlines: bool,
    /// No code is wanted, so a call that only `rules.disables_call_checks` lets through is no error.
    pub is_check_only: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cuda {
    pub gpus: Vec<GpuArch>,
    /// The toolkit's headers. One of them holds `cuda_runtime.h`, which is included before the unit's own text.
    pub include_dirs: Vec<PathBuf>,
}

impl Options {
    /// Whether `-Wnvcc-compat` is on. Looking for what it reports is not free.
    pub(crate) fn reports_nvcc_differences(&self) -> bool {
        self.warnings.filter(Diagnostic::warning("nvcc-compat", "", ())).is_some()
    }

    /// Whether the command line defines this macro, as nvcc's flags for its language extensions do.
    pub(crate) fn defines(&self, name: &str) -> bool {
        let is_it =
            |option: &MacroOption| matches!(option, MacroOption::Define(text) if text.split('=').next() == Some(name));
        self.preprocess.macros.iter().any(is_it)
    }

    pub(crate) fn for_preprocessor(&self, target: Target) -> cumbia_preprocess::Options {
        let mut options = self.preprocess.clone();
        if let Some(cuda) = &self.cuda {
            let architectures = cuda.gpus.iter().copied().map(cuda_arch).collect();
            options.cuda = Some(CudaOptions { architectures, device: target.gpu().map(cuda_arch) });
            options.system_dirs.extend_from_slice(&cuda.include_dirs);
            if self.lone_view.is_none() {
                options.pre_includes.insert(0, "cuda_runtime.h".into());
            }
        }
        options.system_dirs.extend_from_slice(&self.host_include_dirs);
        options
    }
}

fn cuda_arch(gpu: GpuArch) -> CudaArch {
    let suffix = match gpu.variant() {
        ArchVariant::Portable => None,
        ArchVariant::Family => Some('f'),
        ArchVariant::Specific => Some('a'),
    };
    CudaArch { number: gpu.number(), suffix }
}
