//! The options of one view, and the macros that they predefine.
//!
//! cumbia presents itself as nvcc 13.0.88 on top of the host's GCC. No compiler is run to learn the macros.

use std::fmt::Write;
use std::path::PathBuf;

use cumbia_source::{Dialect, Standard};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub dialect: Dialect,
    /// `-I`, in order.
    pub include_dirs: Vec<PathBuf>,
    /// `-isystem`, the toolkit's directories and the host compiler's, in order.
    pub system_dirs: Vec<PathBuf>,
    /// `-D` and `-U`, in order. They also carry the macros of flags such as `--extended-lambda`.
    pub macros: Vec<MacroOption>,
    /// `-include`, in order. For CUDA the first is `cuda_runtime.h`.
    pub pre_includes: Vec<PathBuf>,
    /// Whether the host's `-O` level is above 0. Both sides see it.
    pub optimize: bool,
    pub gcc_version: GccVersion,
    /// `None` for plain C++.
    pub cuda: Option<CudaOptions>,
    /// Seconds since 1970 for `__DATE__` and `__TIME__`, in UTC.
    pub timestamp: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MacroOption {
    /// What follows `-D`: `NAME`, `NAME=body` or `NAME(a)=body`.
    Define(String),
    Undefine(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GccVersion {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Default for GccVersion {
    fn default() -> GccVersion {
        GccVersion { major: 12, minor: 2, patch: 0 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CudaOptions {
    /// Every architecture that the unit is compiled for.
    pub architectures: Vec<CudaArch>,
    /// The architecture of this view, or `None` for the host.
    pub device: Option<CudaArch>,
}

/// `sm_90a` is number 90 with suffix `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CudaArch {
    pub number: u32,
    pub suffix: Option<char>,
}

impl Options {
    /// Source text that defines every macro which exists before the first file is read.
    pub(crate) fn predefined_text(&self) -> String {
        let mut text = String::new();
        let cplusplus = match self.dialect.standard {
            Standard::Cxx11 => 201103,
            Standard::Cxx14 => 201402,
            Standard::Cxx17 => 201703,
            Standard::Cxx20 => 202002,
        };
        let GccVersion { major, minor, patch } = self.gcc_version;
        let mut define = |definition: &str| _ = writeln!(text, "{}", define_directive(definition));
        define(&format!("__cplusplus={cplusplus}L"));
        define(&format!("__GNUC__={major}"));
        define(&format!("__GNUG__={major}"));
        define(&format!("__GNUC_MINOR__={minor}"));
        define(&format!("__GNUC_PATCHLEVEL__={patch}"));
        define(&format!("__VERSION__=\"{major}.{minor}.{patch}\""));
        define(if self.optimize { "__OPTIMIZE__" } else { "__NO_INLINE__" });
        if self.dialect.is_strict {
            define("__STRICT_ANSI__");
        }
        if let Some(version) = self.dialect.opencl {
            define(&format!("__OPENCL_VERSION__={version}"));
            define(&format!("__OPENCL_C_VERSION__={version}"));
        } else if let Some(cuda) = &self.cuda {
            cuda.define_macros(&mut define);
        }
        text.push_str(include_str!("predefined.h"));
        for option in &self.macros {
            _ = match option {
                MacroOption::Define(definition) => writeln!(text, "{}", define_directive(definition)),
                MacroOption::Undefine(name) => writeln!(text, "#undef {}\n", first_line(name)),
            };
        }
        text
    }

    /// The texts of `__DATE__` and `__TIME__`.
    pub(crate) fn date_and_time(&self) -> (String, String) {
        const MONTHS: [&str; 12] = ["Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb"];
        // Days are counted from 1 March of year 0, which puts each leap day at the end of its year.
        let days = self.timestamp / 86_400 + 719_468;
        let day_of_era = days % 146_097;
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
        let month = (5 * day_of_year + 2) / 153;
        let day = day_of_year - (153 * month + 2) / 5 + 1;
        let year = days / 146_097 * 400 + year_of_era + u64::from(month >= 10);
        let seconds = self.timestamp % 86_400;
        (
            format!("{} {day:2} {year}", MONTHS[month as usize]),
            format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
        )
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Ends with a newline of its own, which keeps a final backslash from swallowing the next directive.
fn define_directive(definition: &str) -> String {
    let definition = first_line(definition);
    let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
    format!("#define {name} {body}\n")
}

impl CudaOptions {
    fn define_macros(&self, define: &mut impl FnMut(&str)) {
        const IDENTITY: &str = "__NVCC__ __CUDACC__ __CUDACC_VER_MAJOR__=13 __CUDACC_VER_MINOR__=0 \
            __CUDACC_VER_BUILD__=88 __CUDA_API_VER_MAJOR__=13 __CUDA_API_VER_MINOR__=0 \
            __NVCC_DIAG_PRAGMA_SUPPORT__ __CUDACC_DEVICE_ATOMIC_BUILTINS__";
        IDENTITY.split(' ').for_each(&mut *define);
        let numbers: std::collections::BTreeSet<u32> = self.architectures.iter().map(|arch| arch.number).collect();
        let list: Vec<String> = numbers.iter().map(|number| format!("{number}0")).collect();
        define(&format!("__CUDA_ARCH_LIST__={}", list.join(",")));
        let Some(CudaArch { number, suffix }) = self.device else { return };
        define(&format!("__CUDA_ARCH__={number}0"));
        define("CUDA_DOUBLE_MATH_FUNCTIONS");
        if suffix == Some('a') {
            define(&format!("__CUDA_ARCH_FEAT_SM{number}_ALL"));
            define(&format!("__CUDA_ARCH_SPECIFIC__={number}0"));
        }
        if suffix.is_some() {
            define(&format!("__CUDA_ARCH_FAMILY_SPECIFIC__={number}0"));
        }
    }
}
