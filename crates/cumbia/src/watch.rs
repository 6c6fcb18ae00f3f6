//! Watch mode: builds, waits for a change, and builds again.

mod files;

use std::convert::Infallible;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cumbia_build::{Outcome, Session};
use cumbia_source::FileId;

use self::files::Watcher;
use crate::messages::Messages;
use crate::program::Launcher;

/// How often a running program is asked whether it has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) fn watch(mut session: Session, mut launcher: Option<Launcher>, messages: Messages) -> Result<Infallible> {
    let mut watcher = Watcher::new()?;
    let binaries: Vec<_> = session.binary_inputs().map(FileId::new).collect();
    watcher.add(binaries.iter().copied())?;
    let mut running = None;
    loop {
        let start = Instant::now();
        // The panic has been printed. The next edit may well avoid it.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| session.build())).unwrap_or_else(|_| {
            let error = cumbia_build::failure(&anyhow::anyhow!("the build ended with an internal error"));
            Outcome { diagnostics: vec![error], ..Outcome::default() }
        });
        messages.diagnostics(&outcome.diagnostics, &|file| session.text(file));
        messages.finished(&outcome, start.elapsed());
        if let (Some(launcher), Some(program)) = (&mut launcher, &outcome.program) {
            drop(running.take());
            running = Some(Running::start(launcher, program, messages)?);
        }
        session.end_build();

        // A file may have changed between being read and being watched.
        let mut suspects = watcher.add(session.known_files())?;
        while suspects.iter().filter(|&&file| binaries.contains(&file) | session.refresh(file)).count() == 0 {
            suspects = watcher.wait(running.as_ref().map(|_| POLL_INTERVAL))?;
            if let Some(status) = running.as_mut().and_then(|running| running.0.try_wait().ok()?) {
                messages.status(&format!("the program ended with {status}; waiting for a change"));
                running = None;
            }
        }
    }
}

/// The user's program, which is stopped when this is dropped or cumbia ends.
struct Running(Child);

impl Running {
    fn start(launcher: &mut Launcher, program: &File, messages: Messages) -> Result<Running> {
        let mut command = launcher.command(program, messages)?;
        // SAFETY: `prctl` is a plain system call, which may be made between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        command.spawn().map(Running).context("cannot start the program")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
