//! Runs CUDA programs on the simulator, and tells whether there is a real GPU.
//!
//! The simulator is a shared library with the soname of the CUDA runtime. It is embedded here, written to the cache
//! on first use and preloaded, so the loader never looks for the real runtime.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcumbia_cudart.so"));
const LIBRARY_NAME: &str = "libcumbia_cudart.so";

/// Makes `command`, which must be linked to the shared CUDA runtime, run on the simulator.
///
/// `architecture` is the compute capability that the device reports, as in `sm_75`.
pub fn configure(command: &mut Command, cache_dir: &Path, architecture: u32) -> Result<()> {
    ensure!(
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("bmi2"),
        "the simulator needs a processor with AVX2, FMA and BMI2"
    );
    let directory = std::path::absolute(cache_dir)?.join("sim").join(env!("LIBRARY_HASH"));
    ensure!(
        !directory.to_string_lossy().contains([':', ';']),
        "the loader cannot search {}: set CUMBIA_CACHE_DIR to a path without `:` or `;`",
        directory.display()
    );
    install(&directory).with_context(|| format!("cannot write the simulator to {}", directory.display()))?;
    // `LD_PRELOAD` splits at spaces, so it gets only the name and the search path gets the directory.
    prepend(command, "LD_LIBRARY_PATH", directory.as_os_str());
    prepend(command, "LD_PRELOAD", LIBRARY_NAME.as_ref());
    command.env("CUMBIA_SIM_ARCH", architecture.to_string());
    Ok(())
}

fn install(directory: &Path) -> Result<()> {
    let path = directory.join(LIBRARY_NAME);
    if !fs::metadata(&path).is_ok_and(|metadata| metadata.len() == LIBRARY.len() as u64) {
        fs::create_dir_all(directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(LIBRARY)?;
        file.persist(path)?;
    }
    Ok(())
}

fn prepend(command: &mut Command, variable: &str, entry: &OsStr) {
    let explicit = command.get_envs().find(|(name, _)| *name == variable).map(|(_, value)| value.map(OsString::from));
    let mut list = entry.to_owned();
    if let Some(rest) = explicit.unwrap_or_else(|| env::var_os(variable)).filter(|rest| !rest.is_empty()) {
        list.extend([":".as_ref(), rest.as_os_str()]);
    }
    command.env(variable, list);
}

/// The compute capability of the first GPU, such as 90 for `sm_90`, or `None` without a working driver and a GPU.
pub fn gpu_architecture() -> Option<u32> {
    const COMPUTE_CAPABILITY_MAJOR: i32 = 75;
    const COMPUTE_CAPABILITY_MINOR: i32 = 76;
    // SAFETY: These are the signatures that the driver API documents.
    unsafe {
        // The driver starts threads, so it must never be unloaded.
        let driver = std::mem::ManuallyDrop::new(libloading::Library::new("libcuda.so.1").ok()?);
        let initialize = driver.get::<extern "C" fn(u32) -> i32>(b"cuInit").ok()?;
        let get_device = driver.get::<extern "C" fn(&mut i32, i32) -> i32>(b"cuDeviceGet").ok()?;
        let get_attribute = driver.get::<extern "C" fn(&mut u32, i32, i32) -> i32>(b"cuDeviceGetAttribute").ok()?;
        let (mut device, mut major, mut minor) = (0, 0, 0);
        let succeeded = initialize(0) == 0
            && get_device(&mut device, 0) == 0
            && get_attribute(&mut major, COMPUTE_CAPABILITY_MAJOR, device) == 0
            && get_attribute(&mut minor, COMPUTE_CAPABILITY_MINOR, device) == 0;
        succeeded.then_some(major * 10 + minor)
    }
}
