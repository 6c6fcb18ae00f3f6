//! Installs the toolkit from NVIDIA's wheels.
//!
//! The tree is built under a lock in a staging directory and then renamed, so it is either whole or absent.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};

use crate::Environment;
use crate::index::Indexes;

/// Where the toolkit is, within the cache.
pub(crate) const DIRECTORY: &str = "toolkit/cuda-13.0.88";
/// Large files that cumbia never uses.
const SKIPPED: [&str; 3] = ["lib/libnvvm.so.4", "nvvm/bin/cicc", "bin/cudafe++"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Allowed,
    Offline,
}

pub(crate) struct Wheel<'a> {
    pub(crate) file: &'a str,
    pub(crate) size: u64,
    pub(crate) sha256: &'a str,
}

pub(crate) const WHEELS: [Wheel<'static>; 6] = [
    Wheel {
        file: "nvidia_cuda_cccl-13.0.85-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
        size: 3120526,
        sha256: "e0da7ad981f3a8aff08241b5bfc1af868742a63e2762f53a5171c492ef242649",
    },
    Wheel {
        file: "nvidia_cuda_crt-13.0.88-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
        size: 134086,
        sha256: "2c8043c7c9e02492716426e9919fc78d2c5b3b2a7a768a88e952676b08aa55a4",
    },
    Wheel {
        file: "nvidia_cuda_nvcc-13.0.88-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
        size: 37384532,
        sha256: "56fe502eb77625a12f25172caa3cdddb4e4c8ba2c8c17dba44b164761b380f03",
    },
    Wheel {
        file: "nvidia_cuda_profiler_api-13.0.85-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
        size: 20887,
        sha256: "73d2671deac833db6686d6fbde4753fa3a3a497d87540fc246f081f375243f66",
    },
    Wheel {
        file: "nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
        size: 2243632,
        sha256: "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
    },
    Wheel {
        file: "nvidia_nvvm-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
        size: 61601415,
        sha256: "c5f41ffeb6466944a026dfa5317d7d85355c119bbec279205d22f1869d1054e0",
    },
];

pub(crate) fn install(root: &Path, wheels: &[Wheel<'_>], environment: Environment<'_>, network: Network) -> Result<()> {
    if root.exists() {
        return Ok(());
    }
    ensure!(
        network == Network::Allowed,
        "the CUDA toolkit cannot be fetched offline: run `cumbia toolkit install` when online, or pass --cuda-path"
    );
    let lock = fs::create_dir_all(root.parent().unwrap_or(root))
        .and_then(|()| File::create(root.with_added_extension("lock")));
    let lock = lock.with_context(|| format!("cannot create {}", root.display()))?;
    lock.lock()?;
    if root.exists() {
        return Ok(());
    }

    let (indexes, total) = (Indexes::configured(environment)?, wheels.iter().map(|wheel| wheel.size).sum());
    eprintln!("Fetching the CUDA 13.0 toolkit ({} MB) into {}", total / 1_000_000, root.display());
    eprintln!("NVIDIA's licence applies: https://docs.nvidia.com/cuda/eula/ (a copy is saved as License.txt)");
    let style = ProgressStyle::with_template("{bar:40} {decimal_bytes}/{decimal_total_bytes} {msg}")?;
    let progress = ProgressBar::new(total).with_style(style);
    let staging = root.with_added_extension("partial");
    if staging.exists() {
        fs::remove_dir_all(&staging)?;
    }
    for wheel in wheels {
        let bytes = download(&indexes, wheel, &progress).with_context(|| format!("cannot fetch {}", wheel.file))?;
        unpack(&bytes, &staging).with_context(|| format!("cannot unpack {} into {}", wheel.file, staging.display()))?;
    }
    progress.finish_and_clear();
    symlink("lib", staging.join("lib64"))?;
    symlink("libcudart.so.13", staging.join("lib/libcudart.so"))?;
    Ok(fs::rename(staging, root)?)
}

fn download(indexes: &Indexes, wheel: &Wheel<'_>, progress: &ProgressBar) -> Result<Vec<u8>> {
    let project = wheel.file.split('-').next().unwrap_or_default().replace('_', "-");
    progress.set_message(project.clone());
    let mut bytes = Vec::new();
    progress.wrap_read(indexes.open(&project, wheel.file)?).take(wheel.size + 1).read_to_end(&mut bytes)?;
    ensure!(format!("{:x}", Sha256::digest(&bytes)) == wheel.sha256, "the download does not have the pinned checksum");
    Ok(bytes)
}

fn unpack(bytes: &[u8], root: &Path) -> Result<()> {
    let mut archive = zip::ZipArchive::new(io::Cursor::new(bytes))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let Some(name) = entry.enclosed_name().filter(|_| entry.is_file()) else { continue };
        let path = match name.strip_prefix("nvidia/cu13") {
            Ok(path) if !SKIPPED.iter().any(|skipped| path == Path::new(skipped)) => root.join(path),
            Err(_) if name.ends_with("License.txt") => root.join("License.txt"),
            _ => continue,
        };
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        io::copy(&mut entry, &mut File::create(&path)?)?;
        if path.starts_with(root.join("bin")) {
            fs::set_permissions(&path, Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}
