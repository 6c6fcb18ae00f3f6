//! Runs cumbia over a folder of other people's code, and reports what it fails on that the reference handles.
//!
//! The reference is nvcc for CUDA and g++ for plain C++. A file that the reference rejects is named and not counted.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use crate::references::Toolkit;
use crate::{build_cumbia, cannot_start, files_below};

#[derive(clap::Args)]
pub(crate) struct Corpus {
    directory: PathBuf,
    /// Link each file alone and run it. CUDA must exit with 0 on the simulator; C++ must also print what g++'s does
    #[arg(long)]
    run: bool,
    /// The seconds that one compile or run may take
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    timeout: u32,
    #[command(flatten)]
    toolkit: Toolkit,
    /// Flags for cumbia and the reference, such as -I and -D
    #[arg(last = true)]
    flags: Vec<OsString>,
}

enum Verdict {
    Passed,
    Failed(String),
    LeftOut(String),
}

impl Corpus {
    pub(crate) fn run(&self) -> Result<()> {
        let files = files_below(&self.directory, &["cu", "cpp", "cc", "cxx"])?;
        ensure!(!files.is_empty(), "{} holds no CUDA or C++ source", self.directory.display());
        if files.iter().any(|file| is_cuda(file)) {
            self.toolkit.nvcc()?;
        }
        let cumbia = build_cumbia()?;
        let queue = Mutex::new(files.iter());
        let work = || -> Result<Vec<Verdict>> {
            let files = std::iter::from_fn(|| queue.lock().expect("taking a file cannot panic").next());
            let verdicts = files.map(|file| {
                let verdict = self.judge(&cumbia, file)?;
                let name = file.strip_prefix(&self.directory)?.display();
                match &verdict {
                    Verdict::Passed => println!("pass      {name}"),
                    Verdict::Failed(reason) => println!("FAIL      {name}: {reason}"),
                    Verdict::LeftOut(reason) => println!("left out  {name}: {reason}"),
                }
                Ok(verdict)
            });
            verdicts.collect()
        };
        let threads = std::thread::available_parallelism()?.get();
        let verdicts = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            workers.into_iter().map(|worker| worker.join().expect("a worker panicked")).collect::<Result<Vec<_>>>()
        })?;
        let count = |wanted: fn(&&Verdict) -> bool| verdicts.iter().flatten().filter(wanted).count();
        let (passed, failed) =
            (count(|it| matches!(it, Verdict::Passed)), count(|it| matches!(it, Verdict::Failed(_))));
        println!("{passed} of {} passed; {} left out", passed + failed, files.len() - passed - failed);
        ensure!(failed == 0, "cumbia fails on {failed} of the files that the reference handles");
        Ok(())
    }

    fn judge(&self, cumbia: &Path, file: &Path) -> Result<Verdict> {
        let scratch = tempfile::tempdir()?;
        let (theirs, ours) = (scratch.path().join("theirs"), scratch.path().join("ours"));
        let compile = |program: &Path, leading: &[&str], output: &Path| {
            let mut command = self.limited(program);
            command.args(leading).args((!self.run).then_some("-c")).args(["-w", "-std=c++17"]);
            finish(command.arg(std::path::absolute(file)?).args(&self.flags).arg("-o").arg(output))
        };
        let execute =
            |program: &Path, arguments: &[&Path]| finish(self.limited(program).args(arguments).current_dir(&scratch));

        let reference = if is_cuda(file) { self.toolkit.nvcc()? } else { "g++".into() };
        let mut expected = compile(&reference, &[], &theirs)?;
        // nvcc's program needs a GPU.
        let is_compared = self.run && !is_cuda(file);
        if is_compared && expected.status.success() {
            expected = execute(&theirs, &[])?;
        }
        if !expected.status.success() {
            return Ok(Verdict::LeftOut(reason(&expected)));
        }
        let mut actual = compile(cumbia, &["build", "--no-cache", "--message-format=short"], &ours)?;
        if self.run && actual.status.success() {
            actual = if is_cuda(file) { execute(cumbia, &["sim".as_ref(), &ours])? } else { execute(&ours, &[])? };
        }
        Ok(match actual.status.success() {
            false => Verdict::Failed(reason(&actual)),
            true if is_compared && actual.stdout != expected.stdout => Verdict::Failed("the output differs".into()),
            true => Verdict::Passed,
        })
    }

    fn limited(&self, program: &Path) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--verbose", "--kill-after=5", &self.timeout.to_string()]).arg(program).stdin(Stdio::null());
        if self.toolkit.cuda_path.is_dir() {
            command.env("CUDA_PATH", &self.toolkit.cuda_path);
        }
        command
    }
}

fn is_cuda(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "cu")
}

fn finish(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| cannot_start(command))
}

/// The line that best says why a command failed.
fn reason(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let line = text.lines().find(|line| line.contains("error") || line.contains("undefined"));
    line.or(text.lines().last()).map_or_else(|| output.status.to_string(), str::to_owned)
}
