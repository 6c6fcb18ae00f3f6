//! Runs `ptxas` and `fatbinary`: bytes in, bytes out.

use std::io::Write;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{fmt, fs, thread};

use anyhow::{Context, Result, ensure};

use crate::Toolkit;

/// Given `-`, ptxas would read its input before it starts up.
const INPUT: &str = "/dev/stdin";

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

/// A `ptxas` that waits for its input. Half of a short run is start-up, which can so be done ahead of time.
pub struct Assembler(Option<Child>);

impl Assembler {
    /// The error of a run that ptxas refused is a [`Refusal`].
    pub fn assemble(mut self, ptx: &[u8]) -> Result<Assembly> {
        let mut child = self.0.take().expect("only dropping takes the process");
        let mut input = child.stdin.take().expect("the input is piped");
        let output = thread::scope(|scope| {
            // If ptxas stops reading, its status tells why.
            scope.spawn(move || input.write_all(ptx));
            child.wait_with_output()
        })?;
        let log = String::from_utf8_lossy(&output.stderr).replace(INPUT, "PTX");
        ensure!(output.status.success(), Refusal { status: output.status, log });
        Ok(Assembly { cubin: output.stdout, log })
    }
}

impl Drop for Assembler {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[derive(Debug)]
pub struct Refusal {
    pub status: ExitStatus,
    /// A place in the input reads `PTX, line 12;`.
    pub log: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ptxas failed ({}):\n{}", self.status, self.log.trim_end())
    }
}

impl Toolkit {
    /// Assembles for `architecture`, which is what follows `sm_`. `options` are further arguments for ptxas.
    pub fn assembler(&self, architecture: &str, options: &[String]) -> Result<Assembler> {
        let program = self.tool("ptxas");
        let mut command = Command::new(&program);
        command.args(["-m64", &format!("-arch=sm_{architecture}"), INPUT, "-o", "/dev/stdout"]);
        // This spreads a module's kernels over the cores, and leaves their code as it is.
        command.arg("-split-compile=0").args(options);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Ok(Assembler(Some(child.with_context(|| format!("cannot run {}", program.display()))?)))
    }

    /// Runs in a fresh directory on fixed file names, so that no path reaches the output.
    pub fn fatbinary(&self, images: &[Image<'_>]) -> Result<Vec<u8>> {
        let directory = tempfile::tempdir().context("cannot create a temporary directory")?;
        let program = self.tool("fatbinary");
        let mut command = Command::new(&program);
        command.args(["-64", "--create=output"]).current_dir(&directory);
        for (index, image) in images.iter().enumerate() {
            let (kind, file, architecture, bytes) = match *image {
                Image::Cubin { architecture, bytes } => ("elf", format!("{index}.cubin"), architecture, bytes),
                Image::Ptx { architecture, bytes } => ("ptx", format!("{index}.ptx"), architecture, bytes),
            };
            command.arg(format!("--image3=kind={kind},sm={architecture},file={file}"));
            fs::write(directory.path().join(file), bytes).context("cannot write a temporary file")?;
        }
        let output = command.output().with_context(|| format!("cannot run {}", program.display()))?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "fatbinary failed ({}):\n{}", output.status, log.trim_end());
        fs::read(directory.path().join("output")).context("fatbinary wrote no output")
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
