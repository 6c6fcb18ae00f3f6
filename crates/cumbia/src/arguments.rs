//! The command line as data.
//!
//! Compilers spell long options with one dash, which clap cannot parse, so [`parse`] first gives them a second.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use cumbia_source::{Dialect, Standard};
use cumbia_target::{GpuArch, OptLevel};

/// Each is a whole argument, or is followed by `=`.
const ONE_DASH_OPTIONS: &str = "std arch include lineinfo use_fast_math ftz prec-div prec-sqrt fmad maxrregcount \
    Xptxas Xlinker Xcompiler default-stream extended-lambda expt-extended-lambda expt-relaxed-constexpr pthread m64 \
    cl-std pedantic pedantic-errors generate-line-info";

#[derive(Parser)]
#[command(name = "cumbia", version, about)]
pub(crate) enum Command {
    #[command(flatten)]
    Once(Task),
    /// Do a command, then again whenever a file that it read changes
    #[command(subcommand)]
    Watch(Task),
    /// Show a declaration's target, linkage and visibility on each side, and why it is emitted or not
    #[command(override_usage = "cumbia explain [OPTIONS] <FILE> <NAME>")]
    Explain(Flags),
    /// Run an executable that cumbia built on the simulator
    Sim {
        /// The executable and its arguments
        #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Compile one side of one file, with the flags of clang -cc1
    #[command(disable_help_flag = true)]
    Cc1 {
        #[arg(value_name = "ARGS", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Manage the CUDA toolkit
    #[command(subcommand)]
    Toolkit(ToolkitCommand),
}

#[derive(Subcommand)]
pub(crate) enum Task {
    /// Build a program and run it, on the GPU if there is one and else on the simulator
    Run {
        /// Where kernels run
        #[arg(long, default_value = "auto")]
        device: Device,
        #[command(flatten)]
        flags: Flags,
        /// The program's arguments
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Build an executable, or stop earlier with -c or --emit
    Build {
        /// Where the output goes; - is the standard output
        #[arg(short = 'o', long, value_name = "OUT")]
        output: Option<PathBuf>,
        /// Stop at the object
        #[arg(short = 'c', conflicts_with = "emit")]
        object: bool,
        /// Stop at an earlier form
        #[arg(long, value_name = "FORM")]
        emit: Option<Emit>,
        /// The side that --emit shows [default: device for CUDA, else host]
        #[arg(long, requires = "emit")]
        view: Option<View>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Print the diagnostics of both sides and write nothing
    Check {
        /// Also check every declaration of every system header
        #[arg(long)]
        system_headers: bool,
        /// Apply the fixes that diagnostics offer to the source files
        #[arg(long)]
        fix: bool,
        #[command(flatten)]
        flags: Flags,
    },
}

impl Task {
    pub(crate) fn flags(&self) -> &Flags {
        let (Task::Run { flags, .. } | Task::Build { flags, .. } | Task::Check { flags, .. }) = self;
        flags
    }
}

#[derive(Subcommand)]
pub(crate) enum ToolkitCommand {
    /// Fetch the pinned toolkit into the cache, and print where it is
    Install {
        /// Fail rather than download
        #[arg(long)]
        offline: bool,
    },
    /// Print the toolkit in use
    Path {
        #[arg(long, value_name = "DIR")]
        cuda_path: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Device {
    Auto,
    Gpu,
    Sim,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Emit {
    Preprocessed,
    LlvmIr,
    Ptx,
    Cubin,
    Fatbin,
    CodeObject,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum View {
    Device,
    Host,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum MessageFormat {
    Human,
    Short,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum DefaultStream {
    Legacy,
    PerThread,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Language {
    Cu,
    Cl,
    #[value(name = "c++")]
    Cpp,
}

#[derive(Clone, Copy)]
pub(crate) enum Arch {
    Native,
    Named(GpuArch),
}

#[derive(Args, Clone)]
#[command(args_override_self = true)]
pub(crate) struct Flags {
    /// Sources (.cu, .cl, .cpp, .cc, .cxx), objects and libraries
    #[arg(value_name = "FILE", required = true)]
    pub(crate) files: Vec<PathBuf>,
    /// How diagnostics are printed
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub(crate) message_format: MessageFormat,
    /// Show where the time went
    #[arg(long)]
    pub(crate) timings: bool,
    /// Neither read nor write stored results
    #[arg(long)]
    pub(crate) no_cache: bool,
    /// The CUDA toolkit to use
    #[arg(long, value_name = "DIR")]
    pub(crate) cuda_path: Option<PathBuf>,
    /// Fail rather than download the toolkit
    #[arg(long)]
    pub(crate) offline: bool,

    /// Search DIR for headers
    #[arg(short = 'I', value_name = "DIR", help_heading = COMPILER)]
    pub(crate) include_dirs: Vec<PathBuf>,
    /// Search DIR for system headers
    #[arg(long = "isystem", value_name = "DIR", help_heading = COMPILER)]
    pub(crate) system_dirs: Vec<PathBuf>,
    /// Include FILE before each source
    #[arg(long = "include", value_name = "FILE", help_heading = COMPILER)]
    pub(crate) pre_includes: Vec<PathBuf>,
    /// Define a macro; -U NAME undefines one
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = macro_name, allow_hyphen_values = true, help_heading = COMPILER)]
    pub(crate) macros: Vec<String>,
    /// The language of every source
    #[arg(short = 'x', value_name = "LANGUAGE", help_heading = COMPILER)]
    pub(crate) language: Option<Language>,
    /// c++11, c++14, c++17 or c++20, or the same with gnu++ [default: gnu++17]
    #[arg(long = "std", value_name = "STANDARD", value_parser = dialect, help_heading = COMPILER)]
    pub(crate) dialect: Option<Dialect>,
    /// The version of OpenCL C: CL1.2 or CL2.0 [default: CL2.0]
    #[arg(long, value_name = "VERSION", value_parser = opencl_version, help_heading = COMPILER)]
    pub(crate) cl_std: Option<u32>,
    /// The GPU, such as sm_90 or gfx942 [default: the installed one, else sm_75]
    #[arg(long, alias = "gpu-architecture", value_parser = arch, help_heading = COMPILER)]
    pub(crate) arch: Option<Arch>,
    /// Optimise both sides at this level [default: 0 for the host, 3 for the device]
    #[arg(short = 'O', value_name = "LEVEL", help_heading = COMPILER)]
    pub(crate) opt_level: Option<OptLevel>,
    /// Give device code line tables, for profilers
    #[arg(long, alias = "generate-line-info", help_heading = COMPILER)]
    pub(crate) lineinfo: bool,
    /// As -lineinfo; there is no other debug information yet
    #[arg(short = 'g', short_alias = 'G', help_heading = COMPILER)]
    pub(crate) debug: bool,
    /// Warn of what is not standard
    #[arg(long, help_heading = COMPILER)]
    pub(crate) pedantic: bool,
    /// Refuse what is not standard
    #[arg(long, help_heading = COMPILER)]
    pub(crate) pedantic_errors: bool,
    /// Hide warnings
    #[arg(short = 'w', help_heading = COMPILER)]
    pub(crate) hide_warnings: bool,
    /// -WNAME, -Wno-NAME, -Werror[=NAME], or -Wl,ARGS for the linker
    #[arg(short = 'W', value_name = "WARNING", help_heading = COMPILER)]
    pub(crate) warnings: Vec<String>,
    /// -fvisibility=KIND, -fuse-ld=LINKER, and gcc's flags that ask for what cumbia does anyway
    #[arg(short = 'f', value_name = "FEATURE", help_heading = COMPILER)]
    pub(crate) features: Vec<String>,
    /// Use fast, approximate math on the device
    #[arg(long = "use_fast_math", help_heading = COMPILER)]
    pub(crate) fast_math: bool,
    /// Flush denormal floats to zero on the device
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, help_heading = COMPILER)]
    pub(crate) ftz: Option<bool>,
    /// Divide floats exactly on the device
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, help_heading = COMPILER)]
    pub(crate) prec_div: Option<bool>,
    /// Take exact square roots of floats on the device
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, help_heading = COMPILER)]
    pub(crate) prec_sqrt: Option<bool>,
    /// Fuse multiplications and additions on the device
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, help_heading = COMPILER)]
    pub(crate) fmad: Option<bool>,
    /// The most registers that a thread may use
    #[arg(long, value_name = "COUNT", help_heading = COMPILER)]
    pub(crate) maxrregcount: Option<u32>,
    /// What stream 0 means
    #[arg(long, value_name = "KIND", help_heading = COMPILER)]
    pub(crate) default_stream: Option<DefaultStream>,
    /// Define nvcc's macro; extended lambdas are always on
    #[arg(long, alias = "expt-extended-lambda", help_heading = COMPILER)]
    pub(crate) extended_lambda: bool,
    /// Define nvcc's macro; relaxed constexpr is always on
    #[arg(long, help_heading = COMPILER)]
    pub(crate) expt_relaxed_constexpr: bool,
    /// Pass comma-separated arguments to ptxas
    #[arg(long = "Xptxas", alias = "ptxas-options", value_name = "ARGS", value_delimiter = ',', allow_hyphen_values = true, help_heading = COMPILER)]
    pub(crate) ptxas_arguments: Vec<String>,
    /// Link with a library
    #[arg(short = 'l', value_name = "LIBRARY", help_heading = COMPILER)]
    pub(crate) libraries: Vec<OsString>,
    /// Search DIR for libraries
    #[arg(short = 'L', value_name = "DIR", help_heading = COMPILER)]
    pub(crate) library_dirs: Vec<PathBuf>,
    /// Pass comma-separated arguments to the linker
    #[arg(long = "Xlinker", value_name = "ARGS", value_delimiter = ',', allow_hyphen_values = true, help_heading = COMPILER)]
    pub(crate) linker_arguments: Vec<OsString>,
    /// What is always so.
    #[arg(long = "pthread", alias = "m64", hide = true)]
    _implied: bool,
}

const COMPILER: &str = "Compiler flags (one dash works too)";

/// Starts the value of a `-D` that was written as `-U`, so that the two keep their order.
pub(crate) const UNDEFINE: &str = "-U";

pub(crate) fn parse(arguments: impl IntoIterator<Item = OsString>) -> Command {
    Command::parse_from(respell(arguments.into_iter().collect()))
}

fn respell(arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.get(1).is_some_and(|command| command == "sim" || command == "cc1") {
        return arguments;
    }
    let (mut result, mut pending) = (Vec::new(), std::collections::VecDeque::from(arguments));
    while let Some(argument) = pending.pop_front() {
        let bytes = argument.as_bytes();
        if bytes == b"--" {
            result.extend([argument].into_iter().chain(pending));
            break;
        }
        let (name, value) = bytes.split_at(bytes.iter().position(|&byte| byte == b'=').unwrap_or(bytes.len()));
        let name = str::from_utf8(name).ok().and_then(|name| name.strip_prefix('-')).unwrap_or_default();
        let mut value_after = |rest: &[u8]| match rest {
            [] => pending.pop_front().map(OsString::into_vec),
            _ => Some(rest.strip_prefix(b"=").unwrap_or(rest).to_vec()),
        };
        let joined = |option: &str, value: Option<Vec<u8>>| [option.as_bytes(), &value.unwrap_or_default()].concat();
        let spelling = match name.trim_start_matches('-') {
            // cumbia is the host's compiler too.
            "Xcompiler" | "compiler-options" if let Some(list) = value_after(value) => {
                let flags = list.split(|byte| b", ".contains(byte)).filter(|flag| !flag.is_empty());
                flags.rev().for_each(|flag| pending.push_front(OsString::from_vec(flag.to_vec())));
                continue;
            }
            option @ ("Xptxas" | "Xlinker") => joined(&format!("--{option}="), value_after(value)),
            _ if ONE_DASH_OPTIONS.split(' ').any(|option| option == name) => [b"-", bytes].concat(),
            _ if let Some(rest) = bytes.strip_prefix(b"-isystem") => joined("--isystem=", value_after(rest)),
            _ if let Some(rest) = bytes.strip_prefix(b"-U") => joined(&format!("-D{UNDEFINE}"), value_after(rest)),
            _ if bytes == b"-O" => b"-O1".to_vec(),
            _ => bytes.to_vec(),
        };
        result.push(OsString::from_vec(spelling));
    }
    result
}

fn macro_name(text: &str) -> Result<String, &'static str> {
    let name = text.strip_prefix(UNDEFINE).unwrap_or(text);
    match name.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '$')) {
        true => Ok(text.to_owned()),
        false => Err("a macro's name must be an identifier"),
    }
}

fn dialect(text: &str) -> Result<Dialect, &'static str> {
    let (is_strict, standard) = match text.split_once("++") {
        Some((family @ ("c" | "gnu"), year)) => (family == "c", year),
        _ => (false, ""),
    };
    let standard = match standard {
        "11" | "0x" => Standard::Cxx11,
        "14" | "1y" => Standard::Cxx14,
        "17" | "1z" => Standard::Cxx17,
        "20" | "2a" => Standard::Cxx20,
        _ => return Err("the choices are c++11, c++14, c++17 and c++20, and the same with gnu++"),
    };
    Ok(Dialect { standard, is_strict, opencl: None })
}

fn opencl_version(text: &str) -> Result<u32, &'static str> {
    match &*text.to_ascii_lowercase() {
        "cl" | "cl1.0" => Ok(100),
        "cl1.1" => Ok(110),
        "cl1.2" => Ok(120),
        "cl2.0" => Ok(200),
        _ => Err("the choices are CL1.0, CL1.1, CL1.2 and CL2.0"),
    }
}

fn arch(text: &str) -> Result<Arch, String> {
    if text == "native" { Ok(Arch::Native) } else { text.parse().map(Arch::Named) }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn flags(line: &str) -> Flags {
        match parse(line.split(' ').map(OsString::from)) {
            Command::Once(Task::Run { flags, .. } | Task::Build { flags, .. } | Task::Check { flags, .. }) => flags,
            _ => panic!("not a task"),
        }
    }

    #[test]
    fn the_options_are_consistent() {
        Command::command().debug_assert();
    }

    #[test]
    fn compiler_spellings_are_understood() {
        let flags = flags(
            "cumbia run -std=c++20 -isystem a -isystemb -DX=1 -U X -D Y -UZ -Xcompiler -fPIC,-Wall -Xptxas -v,-O1 \
             -O0 -O -lineinfo -lm -fmad=false a.cu -- -std=other",
        );
        assert_eq!(flags.dialect, Some(Dialect { standard: Standard::Cxx20, is_strict: true, opencl: None }));
        assert_eq!(flags.system_dirs, ["a", "b"].map(PathBuf::from));
        assert_eq!(flags.macros, ["X=1", "-UX", "Y", "-UZ"]);
        assert_eq!([flags.features, flags.warnings, flags.ptxas_arguments].concat(), ["PIC", "all", "-v", "-O1"]);
        assert_eq!((flags.opt_level, flags.lineinfo, flags.fmad), (Some(OptLevel::O1), true, Some(false)));
        assert_eq!((flags.libraries, flags.files), (vec!["m".into()], vec!["a.cu".into()]));
    }
}
