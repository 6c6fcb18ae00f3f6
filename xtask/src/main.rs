//! The project's chores, run as `cargo xtask`.
//!
//! It depends on no crate of cumbia's, so it builds before LLVM is installed.

mod bench;
mod corpus;
mod references;
mod setup;
mod tidy;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "The chores of the cumbia workspace")]
enum Task {
    /// Installs what is missing, builds cumbia, and passes the arguments to `cumbia run`
    Run {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "FILE")]
        arguments: Vec<OsString>,
    },
    /// Installs what is missing, and runs the tests. Arguments go to `cargo test`
    Test {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Installs the Debian packages that building cumbia needs
    Setup,
    /// Times cumbia, nvcc and clang side by side
    Bench(bench::Bench),
    /// Compares cumbia with nvcc and g++ on every source in a folder
    Corpus(corpus::Corpus),
    /// Checks that each Rust file opens with a comment that says what it is for
    Tidy,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Run { arguments } => {
            build_cumbia().and_then(|cumbia| replace(Command::new(cumbia).arg("run").args(arguments)))
        }
        Task::Test { arguments } => setup::install_packages()
            .and_then(|()| replace(cargo().args(["test", "--workspace", "--no-fail-fast"]).args(arguments))),
        Task::Setup => setup::install_packages(),
        Task::Bench(bench) => bench.run(),
        Task::Corpus(corpus) => corpus.run(),
        Task::Tidy => tidy::check(workspace()),
    };
    result.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    // Cargo set these to describe xtask, and build scripts that watch them would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.current_dir(workspace());
    command
}

/// Returns the path of the optimised binary.
fn build_cumbia() -> Result<PathBuf> {
    setup::install_packages()?;
    let mut command = cargo();
    command.args(["build", "--release", "--package=cumbia", "--message-format=json-render-diagnostics"]);
    let output = command.stderr(Stdio::inherit()).output().context("cannot start cargo")?;
    ensure!(output.status.success(), "cannot build cumbia");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let mut executables = messages.flatten().filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    executables.next().context("cargo built no executable")
}

/// Puts the command in this process's place, so that its status and signals are the task's.
fn replace(command: &mut Command) -> Result<()> {
    Err(command.exec()).with_context(|| cannot_start(command))
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

/// The files below `directory` that have one of the extensions, in order. Links to folders are not followed.
fn files_below(directory: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in directory.read_dir().with_context(|| format!("cannot read {}", directory.display()))? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            files.extend(files_below(&path, extensions)?);
        } else if path.extension().is_some_and(|extension| extensions.iter().any(|&wanted| extension == wanted)) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
