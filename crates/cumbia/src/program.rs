//! Starts the user's program, on the GPU or on the simulator.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cumbia_build::{Embedding, Goal, Input, Plan};
use cumbia_target::GpuArch;

use crate::arguments::{Device, Task};
use crate::messages::Messages;

/// How `run` starts what it has built.
pub(crate) struct Launcher {
    /// The first source without its extension. Programs look for their data beside it.
    name: PathBuf,
    arguments: Vec<OsString>,
    /// The GPU to simulate.
    simulated: Option<GpuArch>,
    notice: Option<&'static str>,
}

impl Launcher {
    /// `None` if the task runs nothing.
    pub(crate) fn new(task: &Task, plan: &Plan) -> Option<Launcher> {
        let (Task::Run { device, flags, arguments }, Goal::Program(embedding)) = (task, &plan.goal) else {
            return None;
        };
        let simulated = plan.toolkit.as_ref().filter(|_| *embedding == Embedding::PtxOnly).map(|_| plan.code.arch);
        let has_kernels =
            plan.inputs.iter().any(|input| !matches!(input, Input::Source(_, options) if options.cuda.is_none()));
        let notice = simulated.filter(|_| has_kernels).map(|_| match device {
            Device::Auto => "there is no GPU, so kernels run on the simulator",
            _ => "kernels run on the simulator",
        });
        Some(Launcher { name: flags.files[0].with_extension(""), arguments: arguments.clone(), simulated, notice })
    }

    /// `program` has no name, so nothing is left behind however it ends. It must stay open until it has started.
    pub(crate) fn command(&mut self, program: &File, messages: Messages) -> Result<Command> {
        let mut command = Command::new(format!("/proc/self/fd/{}", program.as_raw_fd()));
        command.arg0(&self.name).args(&self.arguments);
        if let Some(arch) = self.simulated {
            cumbia_sim::configure(&mut command, &cumbia_toolkit::cache_dir()?, arch.number())?;
        }
        if let Some(notice) = self.notice.take() {
            messages.status(notice);
        }
        Ok(command)
    }
}

/// The command that runs an executable on the simulator, as the GPU that it was built for.
pub(crate) fn simulate(program: &Path, arguments: &[OsString]) -> Result<Command> {
    const TARGET: &[u8] = b"\n.target ";
    let bytes = fs::read(program).with_context(|| format!("cannot read {}", program.display()))?;
    ensure!(
        bytes.starts_with(b"\x7fELF"),
        "{} is not an executable; `cumbia run --device sim` takes sources",
        program.display()
    );
    let target_at = |start: usize| {
        let word = bytes[start + TARGET.len()..].split(|byte| byte.is_ascii_whitespace() || *byte == b',').next()?;
        GpuArch::parse(str::from_utf8(word).ok()?)
    };
    let arch = memchr::memmem::find_iter(&bytes, TARGET).filter_map(target_at).max().unwrap_or_default();
    let mut command = Command::new(Path::new(".").join(program));
    command.arg0(program).args(arguments);
    cumbia_sim::configure(&mut command, &cumbia_toolkit::cache_dir()?, arch.number())?;
    Ok(command)
}
