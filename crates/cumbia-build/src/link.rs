//! Links objects into a position-independent executable, with the C++ runtime and the shared CUDA runtime.
//!
//! The linker is run directly, since starting g++ to do so would take as long as the link.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cumbia_toolkit::{Host, Toolkit};

/// The fastest first.
const LINKERS: [&str; 3] = ["ld.mold", "ld.lld", "ld"];

#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// What follows `-fuse-ld=`.
    pub linker: Option<String>,
    pub library_dirs: Vec<PathBuf>,
    /// What follows each `-l`.
    pub libraries: Vec<OsString>,
    /// Further arguments for the linker.
    pub arguments: Vec<OsString>,
}

pub(crate) enum LinkInput<'a> {
    /// The object that was compiled from a source file.
    Compiled(&'a Path, &'a [u8]),
    File(&'a Path),
}

pub(crate) struct Linked {
    /// Removed when this is dropped.
    _directory: tempfile::TempDir,
    pub(crate) path: PathBuf,
    /// What the linker printed.
    pub(crate) log: String,
}

pub(crate) fn link(
    inputs: &[LinkInput<'_>],
    options: &LinkOptions,
    host: &Host,
    toolkit: Option<&Toolkit>,
) -> Result<Linked> {
    let directory = tempfile::tempdir().context("cannot create a temporary directory")?;
    let linker = options
        .linker
        .as_ref()
        .map_or_else(|| find_program(&LINKERS), |name| find_program(&[&format!("ld.{name}")]))?;
    let path = directory.path().join("program");
    let start_file = |name: &str| {
        let found = host.library_dirs.iter().map(|directory| directory.join(name)).find(|path| path.is_file());
        found.with_context(|| format!("cannot find {name}: install g++"))
    };

    let mut command = Command::new(&linker);
    command.args(["-pie", "--eh-frame-hdr", "--hash-style=gnu", "-z", "relro", "-m", "elf_x86_64"]);
    command.args(["-dynamic-linker", "/lib64/ld-linux-x86-64.so.2", "-o"]).arg(&path);
    command.args([start_file("Scrt1.o")?, start_file("crti.o")?, start_file("crtbeginS.o")?]);
    let cuda_dir = toolkit.map(Toolkit::library_dir);
    for directory in options.library_dirs.iter().chain(&cuda_dir).chain(&host.library_dirs) {
        command.arg("-L").arg(directory);
    }
    let mut sources = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        command.arg(match *input {
            LinkInput::Compiled(source, bytes) => {
                let object = directory.path().join(format!("{index}.o"));
                fs::write(&object, bytes).context("cannot write a temporary file")?;
                sources.push((object.display().to_string(), source.display().to_string()));
                object
            }
            // A bare name could be taken for an option or a response file.
            LinkInput::File(file) => Path::new(".").join(file),
        });
    }
    command.args(&options.arguments);
    // The runtime is always linked, and pip's wheels lack the name that `-lcudart` would look for.
    for library in options.libraries.iter().filter(|&library| toolkit.is_none() || library != "cudart") {
        command.arg("-l").arg(library);
    }
    command.arg("--as-needed");
    if let Some(directory) = &cuda_dir {
        command.arg("-l:libcudart.so.13").arg("-rpath").arg(directory);
    }
    command.args(["-lstdc++", "-lm", "-lgcc_s", "-lgcc", "-lpthread", "-ldl", "-lrt", "-lc"]);
    command.args([start_file("crtendS.o")?, start_file("crtn.o")?]);

    let log = run(&mut command, &sources)?;
    Ok(Linked { _directory: directory, path, log })
}

/// Links the object of an AMD GPU into the shared library that its runtime loads.
pub(crate) fn code_object(object: &[u8]) -> Result<Vec<u8>> {
    let directory = tempfile::tempdir().context("cannot create a temporary directory")?;
    fs::write(directory.path().join("device.o"), object).context("cannot write a temporary file")?;
    let mut command = Command::new(find_program(&["ld.lld-22", "ld.lld"])?);
    run(command.args(["-shared", "--no-undefined", "device.o", "-o", "output"]).current_dir(&directory), &[])?;
    fs::read(directory.path().join("output")).context("the linker wrote no output")
}

/// Returns what the linker printed, with the first of each pair of `names` replaced by the second.
fn run(command: &mut Command, names: &[(String, String)]) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
    let log = names.iter().fold(log, |log, (temporary, known)| log.replace(temporary, known));
    ensure!(output.status.success(), "linking failed:\n{log}");
    Ok(log)
}

fn find_program(names: &[&str]) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates =
        names.iter().flat_map(|name| std::env::split_paths(&path).map(move |directory| directory.join(name)));
    let found = candidates.find(|candidate| candidate.is_file());
    Ok(std::path::absolute(found.with_context(|| format!("there is no {} on PATH", names.join(" or ")))?)?)
}
