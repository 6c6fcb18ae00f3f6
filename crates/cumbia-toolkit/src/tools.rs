//! Runs `ptxas` and `fatbinary`: bytes in, bytes out.
//!
//! Each runs in a fresh directory on fixed file names, so no path reaches its output.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Toolkit;

pub struct Assembly {
    pub cubin: Vec<u8>,
    /// What ptxas printed: warnings, and statistics if it was given `-v`.
    pub log: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceUsage {
    pub kernel: String,
    pub registers: u32,
    pub shared_bytes: u32,
    pub stack_bytes: u32,
    pub spill_store_bytes: u32,
    pub spill_load_bytes: u32,
}

/// One part of a fatbin. `architecture` is what follows `sm_`, such as `90a`.
#[derive(Clone, Copy)]
pub enum Image<'a> {
    Cubin { architecture: &'a str, bytes: &'a [u8] },
    Ptx { architecture: &'a str, bytes: &'a [u8] },
}

impl Toolkit {
    /// Assembles for `architecture`, which is what follows `sm_`. `options` are further arguments for ptxas.
    pub fn ptxas(&self, ptx: &[u8], architecture: &str, options: &[&str]) -> Result<Assembly> {
        let architecture = format!("-arch=sm_{architecture}");
        let arguments = [&["-m64", &architecture, "module.ptx", "-o", "output"], options].concat();
        let (cubin, log) = self.run("ptxas", &arguments, &[("module.ptx".to_owned(), ptx)])?;
        Ok(Assembly { cubin, log })
    }

    pub fn fatbinary(&self, images: &[Image<'_>]) -> Result<Vec<u8>> {
        let (mut arguments, mut inputs) = (vec!["-64".to_owned(), "--create=output".to_owned()], Vec::new());
        for (index, image) in images.iter().enumerate() {
            let (kind, file, architecture, bytes) = match *image {
                Image::Cubin { architecture, bytes } => ("elf", format!("{index}.cubin"), architecture, bytes),
                Image::Ptx { architecture, bytes } => ("ptx", format!("{index}.ptx"), architecture, bytes),
            };
            arguments.push(format!("--image3=kind={kind},sm={architecture},file={file}"));
            inputs.push((file, bytes));
        }
        Ok(self.run("fatbinary", &arguments, &inputs)?.0)
    }

    /// Returns the file `output` that the tool wrote, and what it printed.
    fn run(
        &self,
        tool: &str,
        arguments: &[impl AsRef<std::ffi::OsStr>],
        inputs: &[(String, &[u8])],
    ) -> Result<(Vec<u8>, String)> {
        let directory = tempfile::tempdir().context("cannot create a temporary directory")?;
        for (name, bytes) in inputs {
            fs::write(directory.path().join(name), bytes)?;
        }
        let program = self.tool(tool);
        let output = Command::new(&program).args(arguments).current_dir(&directory).output();
        let output = output.with_context(|| format!("cannot run {}", program.display()))?;
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(output.status.success(), "{tool} failed ({}):\n{}", output.status, log.trim_end());
        Ok((fs::read(directory.path().join("output")).with_context(|| format!("{tool} wrote no output"))?, log))
    }
}

impl Assembly {
    /// What each kernel needs, ordered by name. Empty unless ptxas was given `-v`.
    pub fn resource_usage(&self) -> Vec<ResourceUsage> {
        let usage = |section: &str| {
            // The first figure of each kind is the kernel's; those of the functions that it calls follow.
            let figure =
                |unit| section.split_once(unit).and_then(|(before, _)| before.rsplit(' ').next()?.parse().ok());
            ResourceUsage {
                kernel: section.split('\'').next().unwrap_or_default().to_owned(),
                registers: figure(" registers").unwrap_or(0),
                shared_bytes: figure(" bytes smem").unwrap_or(0),
                stack_bytes: figure(" bytes stack frame").unwrap_or(0),
                spill_store_bytes: figure(" bytes spill stores").unwrap_or(0),
                spill_load_bytes: figure(" bytes spill loads").unwrap_or(0),
            }
        };
        let mut kernels: Vec<_> = self.log.split("Compiling entry function '").skip(1).map(usage).collect();
        kernels.sort_by(|a, b| a.kernel.cmp(&b.kernel));
        kernels
    }
}
