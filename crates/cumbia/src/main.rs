//! The `cumbia` command. `docs/command-line.md` describes it.

mod arguments;
mod cc1;
mod messages;
mod plan;
mod program;
mod watch;

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use cumbia_build::{Outcome, Session};
use cumbia_source::{Diagnostic, Severity, Span};
use cumbia_toolkit::Toolkit;

use crate::arguments::{Command, Flags, Task, ToolkitCommand};
use crate::messages::Messages;
use crate::plan::Usage;
use crate::program::Launcher;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MOST_ROUNDS_OF_FIXES: usize = 32;

const SUCCESS: i32 = 0;
const FAILURE: i32 = 1;
const WRONG_COMMAND_LINE: i32 = 2;

fn main() {
    let status = run();
    _ = std::io::stdout().flush();
    // SAFETY: nothing is buffered any more. Exiting normally would run LLVM's static destructors, which take long.
    unsafe { libc::_exit(status) }
}

/// Returns the exit status.
fn run() -> i32 {
    let start = Instant::now();
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        Messages::PLAIN.status("internal error: this is a bug in cumbia, not in your program");
        print_panic(panic);
    }));

    let command = arguments::parse(std::env::args_os());
    let messages = match &command {
        Command::Once(task) | Command::Watch(task) => Messages {
            format: task.flags().message_format,
            shows_timings: task.flags().timings,
            is_watching: matches!(command, Command::Watch(_)),
        },
        Command::Explain(flags) => Messages { format: flags.message_format, ..Messages::PLAIN },
        Command::Cc1 { .. } => Messages { format: cc1::message_format(), ..Messages::PLAIN },
        _ => Messages::PLAIN,
    };
    let result = match &command {
        Command::Once(task) | Command::Watch(task) => perform(task, messages, start),
        Command::Explain(flags) => explain(flags.clone(), messages),
        Command::Sim { command } => program::simulate(Path::new(&command[0]), &command[1..]).and_then(become_program),
        Command::Cc1 { arguments } => cc1::run(arguments, messages),
        Command::Toolkit(command) => toolkit(command),
    };
    result.unwrap_or_else(|error| {
        let outcome = Outcome { diagnostics: vec![cumbia_build::failure(&error)], ..Outcome::default() };
        messages.diagnostics(&outcome.diagnostics, &|_| None);
        Messages { is_watching: false, shows_timings: false, ..messages }.finished(&outcome, start.elapsed());
        if error.is::<Usage>() { WRONG_COMMAND_LINE } else { FAILURE }
    })
}

fn perform(task: &Task, messages: Messages, start: Instant) -> Result<i32> {
    let plan = plan::plan(task, messages.is_watching)?;
    if task.flags().debug && !matches!(task, Task::Check { .. }) {
        let message = "cumbia writes no debug information yet, apart from line tables for NVIDIA device code";
        let warning = plan.warnings.filter(Diagnostic::warning("debug-info", message, Span::default()));
        // Builds pass -g and -Werror out of habit, and the code is right without the information.
        messages.diagnostics(
            warning.map(|warning| Diagnostic { severity: Severity::Warning, ..warning }).as_slice(),
            &|_| None,
        );
    }
    let launcher = Launcher::new(task, &plan);
    let session = Session::new(plan)?;
    if messages.is_watching {
        match watch::watch(session, launcher, messages)? {}
    }

    // Freeing it piece by piece would take as long as a small build.
    let session = Box::leak(Box::new(session));
    let mut outcome = session.build();
    // One fix can uncover the need for the next, along a chain of calls.
    for _ in (0..MOST_ROUNDS_OF_FIXES).filter(|_| matches!(task, Task::Check { fix: true, .. })) {
        let changed = session.fix(&outcome.diagnostics)?;
        if changed.is_empty() {
            break;
        }
        for (file, count) in changed {
            messages.status(&format!("applied {count} {} to {file}", if count == 1 { "fix" } else { "fixes" }));
        }
        outcome = session.build();
    }
    messages.diagnostics(&outcome.diagnostics, &|file| session.text(file));
    messages.finished(&outcome, start.elapsed());
    session.end_build();
    match launcher.zip(outcome.program.as_ref()) {
        Some((mut launcher, program)) => become_program(launcher.command(program, messages)?),
        None => Ok(if outcome.is_ok() { SUCCESS } else { FAILURE }),
    }
}

fn explain(mut flags: Flags, messages: Messages) -> Result<i32> {
    let name = flags.files.pop().filter(|_| flags.files.len() == 1);
    let name = name.context(Usage("explain takes one file and one name".to_owned()))?;
    let (name, file) = (name.to_string_lossy(), flags.files[0].clone());
    let mut session = Session::new(plan::plan(&Task::Check { system_headers: false, fix: false, flags }, false)?)?;
    let outcome = session.build();
    messages.diagnostics(&outcome.diagnostics, &|file| session.text(file));
    let text = session
        .explain(&name)
        .with_context(|| format!("{} has no function or variable named '{name}'", file.display()))?;
    writeln!(std::io::stdout(), "{}", text.trim_end())?;
    Ok(if outcome.is_ok() { SUCCESS } else { FAILURE })
}

/// Replaces this process, so that the program gets its signals and gives its status. Returns only on failure.
fn become_program(mut command: std::process::Command) -> Result<i32> {
    Err(command.exec()).context("cannot start the program")
}

fn toolkit(command: &ToolkitCommand) -> Result<i32> {
    let toolkit = match command {
        ToolkitCommand::Install { offline } => Toolkit::install(plan::network(*offline))?,
        ToolkitCommand::Path { cuda_path } => Toolkit::find(cuda_path.as_deref())?
            .context("there is no CUDA toolkit; `cumbia toolkit install` fetches one")?,
    };
    writeln!(std::io::stdout(), "{}", toolkit.root().display())?;
    Ok(SUCCESS)
}
