//! Installs the system packages that cumbia is built with. cumbia fetches the CUDA toolkit itself.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cannot_start;

/// LLVM is linked statically, which needs libraries that its own package does not pull in.
/// Code for AMD GPUs is linked by lld, and takes its math from libclc.
const PACKAGES: [&str; 8] =
    ["g++", "llvm-22-dev", "libpolly-22-dev", "libzstd-dev", "zlib1g-dev", "mold", "lld-22", "libclc-22"];

/// Does nothing on a system that is not of Debian's family, where the user installs their equivalents.
pub(crate) fn install_packages() -> Result<()> {
    if !Path::new("/etc/debian_version").exists() {
        return Ok(());
    }
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "--showformat=${Package} ${db:Status-Status}\\n"]).args(PACKAGES);
    let listing = query.output().with_context(|| cannot_start(&query))?.stdout;
    let missing = missing_from(&String::from_utf8_lossy(&listing));
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("installing {} with apt-get", missing.join(", "));
    apt_get(&["update"])?;
    apt_get(&[&["install", "--yes", "--no-install-recommends"], &missing[..]].concat())
}

fn missing_from(listing: &str) -> Vec<&'static str> {
    let is_installed = |package| listing.lines().any(|line| line.strip_suffix(" installed") == Some(package));
    PACKAGES.into_iter().filter(|&package| !is_installed(package)).collect()
}

fn apt_get(arguments: &[&str]) -> Result<()> {
    let is_root = Path::new("/proc/self").metadata()?.uid() == 0;
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]).args(arguments);
    // The standard output belongs to the program that `cargo xtask run` runs.
    command.stdin(Stdio::null()).stdout(std::io::stderr());
    let status = command.status().with_context(|| cannot_start(&command))?;
    ensure!(status.success(), "`apt-get {}` failed", arguments.join(" "));
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_that_dpkg_merely_knows_of_is_missing() {
        let listing = "g++ installed\nllvm-22-dev not-installed\nlibzstd-dev config-files\nmold installed\n\
            lld-22 installed\nlibclc-22 installed\n";
        assert_eq!(super::missing_from(listing), ["llvm-22-dev", "libpolly-22-dev", "libzstd-dev", "zlib1g-dev"]);
    }
}
