//! The host's GCC installation and system headers, found by looking at the file system.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const MULTIARCH: &str = "x86_64-linux-gnu";
/// The GCC that cumbia presents itself as. Its headers are taken if they are installed, else the newest.
const PREFERRED_MAJOR: u32 = 12;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host {
    /// The major version.
    pub gcc_version: u32,
    /// Holds `crtbegin.o`, `libgcc.a` and `libstdc++.so`.
    pub gcc_library_dir: PathBuf,
    /// In g++'s search order.
    pub include_dirs: Vec<PathBuf>,
    /// The linker's search path, starting with GCC's directory. One of them holds `crt1.o`.
    pub library_dirs: Vec<PathBuf>,
}

impl Host {
    pub fn find() -> Result<Host> {
        Host::find_under(Path::new("/"))
    }

    pub(crate) fn find_under(root: &Path) -> Result<Host> {
        let triples =
            ["usr/lib/gcc", "usr/lib64/gcc"].into_iter().flat_map(|directory| children(&root.join(directory)));
        let hosts = triples.flat_map(|triple| children(&triple)).filter_map(|directory| Host::at(root, directory));
        hosts
            .max_by_key(|host| (host.gcc_version == PREFERRED_MAJOR, host.gcc_version, host.gcc_library_dir.clone()))
            .context("cannot find GCC's C++ headers and libraries: install g++")
    }

    /// `directory` has the form `.../<triple>/<version>`.
    fn at(root: &Path, directory: PathBuf) -> Option<Host> {
        let (triple, version) = (directory.parent()?.file_name()?.to_str()?, directory.file_name()?.to_str()?);
        if !triple.starts_with("x86_64") || !triple.contains("linux") || !directory.join("crtbegin.o").is_file() {
            return None;
        }
        let include = root.join("usr/include");
        let standard = [include.join("c++").join(version), directory.join("include/c++")];
        let standard = standard.into_iter().find(|directory| directory.join("vector").is_file())?;
        let include_dirs = [
            standard.clone(),
            include.join(triple).join("c++").join(version),
            standard.join(triple),
            standard.join("backward"),
            directory.join("include"),
            root.join("usr/local/include"),
            directory.join("include-fixed"),
            include.join(MULTIARCH),
            include,
        ];
        let system = [&format!("usr/lib/{MULTIARCH}"), &format!("lib/{MULTIARCH}"), "usr/lib64", "lib64", "usr/lib"];
        let library_dirs = std::iter::once(directory.clone()).chain(system.map(|directory| root.join(directory)));
        Some(Host {
            gcc_version: version.split('.').next()?.parse().ok()?,
            include_dirs: include_dirs.into_iter().filter(|directory| directory.is_dir()).collect(),
            library_dirs: library_dirs.filter(|directory| directory.is_dir()).collect(),
            gcc_library_dir: directory,
        })
    }
}

fn children(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
