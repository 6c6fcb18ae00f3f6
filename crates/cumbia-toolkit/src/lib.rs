//! Finds or fetches the CUDA toolkit and the host's headers, and runs NVIDIA's tools.
//!
//! Finding looks only at the environment and the file system, and starts no process.

mod host;
mod index;
mod install;
mod tools;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use host::Host;
pub use install::Network;
pub use tools::{Assembler, Assembly, Image, Refusal, ResourceUsage};

/// Reads an environment variable. Tests pass their own.
type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

fn process_environment(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// `CUMBIA_CACHE_DIR`, or else `cumbia` in the user's cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    cache_dir_in(&process_environment)
}

fn cache_dir_in(environment: Environment<'_>) -> Result<PathBuf> {
    let under = |name, rest| environment(name).map(|directory| Path::new(&directory).join(rest));
    let directory = environment("CUMBIA_CACHE_DIR").map(PathBuf::from);
    let directory = directory.or_else(|| under("XDG_CACHE_HOME", "cumbia")).or_else(|| under("HOME", ".cache/cumbia"));
    Ok(std::path::absolute(directory.context("there is no cache folder: set CUMBIA_CACHE_DIR")?)?)
}

/// The bitcode of the math library for AMD GPUs: `CUMBIA_LIBCLC`, or else the system's.
pub fn find_libclc() -> Option<PathBuf> {
    let installed = ["/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc"]
        .map(|directory| Path::new(directory).join("amdgcn-amd-amdhsa.bc"));
    process_environment("CUMBIA_LIBCLC")
        .map(PathBuf::from)
        .or_else(|| installed.into_iter().find(|path| path.is_file()))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Toolkit {
    root: PathBuf,
}

impl Toolkit {
    /// Looks at `cuda_path`, `CUDA_PATH`, `CUDA_HOME`, the `ptxas` on `PATH`, `/usr/local/cuda` and the cache, in that
    /// order. It is an error if one of the first three names something that is not a toolkit.
    pub fn find(cuda_path: Option<&Path>) -> Result<Option<Toolkit>> {
        Toolkit::find_in(cuda_path, &process_environment, Path::new("/usr/local/cuda"))
    }

    pub fn find_or_install(cuda_path: Option<&Path>, network: Network) -> Result<Toolkit> {
        Toolkit::find(cuda_path)?.map_or_else(|| Toolkit::install(network), Ok)
    }

    /// Fetches the pinned toolkit into the cache, unless it is already there.
    pub fn install(network: Network) -> Result<Toolkit> {
        let root = cache_dir()?.join(install::DIRECTORY);
        install::install(&root, &install::WHEELS, &process_environment, network)?;
        Toolkit::at(&root)
    }

    fn find_in(cuda_path: Option<&Path>, environment: Environment<'_>, system: &Path) -> Result<Option<Toolkit>> {
        let variable = |name| Some((name, PathBuf::from(environment(name)?)));
        let flag = cuda_path.map(|path| ("--cuda-path", path.to_owned()));
        if let Some((origin, root)) = flag.or_else(|| variable("CUDA_PATH")).or_else(|| variable("CUDA_HOME")) {
            return Toolkit::at(&root)
                .map(Some)
                .with_context(|| format!("{origin} does not name a usable CUDA toolkit"));
        }
        let path = environment("PATH").unwrap_or_default();
        let ptxas = env::split_paths(&path).find_map(|directory| directory.join("ptxas").canonicalize().ok());
        let beside_ptxas = ptxas.and_then(|ptxas| Some(ptxas.parent()?.parent()?.to_owned()));
        let cached = cache_dir_in(environment).ok().map(|cache| cache.join(install::DIRECTORY));
        Ok([beside_ptxas, Some(system.to_owned()), cached].iter().flatten().find_map(|root| Toolkit::at(root).ok()))
    }

    fn at(root: &Path) -> Result<Toolkit> {
        let toolkit = Toolkit { root: std::path::absolute(root)? };
        for file in [toolkit.include_dir().join("cuda_runtime.h"), toolkit.libdevice(), toolkit.tool("ptxas")] {
            ensure!(file.is_file(), "{} is missing", file.display());
        }
        Ok(toolkit)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn include_dir(&self) -> PathBuf {
        self.root.join("include")
    }

    /// The headers of libcu++, CUB and Thrust.
    pub fn cccl_include_dir(&self) -> PathBuf {
        self.root.join("include/cccl")
    }

    /// Holds `libcudart.so.13`. Wheels that pip installed have no `libcudart.so` beside it.
    pub fn library_dir(&self) -> PathBuf {
        Some(self.root.join("lib64")).filter(|directory| directory.is_dir()).unwrap_or_else(|| self.root.join("lib"))
    }

    pub fn libdevice(&self) -> PathBuf {
        self.root.join("nvvm/libdevice/libdevice.10.bc")
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }
}

#[cfg(test)]
mod tests;
