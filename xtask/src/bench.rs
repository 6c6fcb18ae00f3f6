//! Times cold builds by cumbia, nvcc and clang, and cumbia's rebuilds from a save to the finished object.

use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::references::Toolkit;
use crate::{build_cumbia, cannot_start, files_below, workspace};

/// How long a person leaves between two saves, at the least.
const PAUSE: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub(crate) struct Bench {
    /// Programs with a `main` and a kernel [default: those in test-data/programs]
    files: Vec<PathBuf>,
    /// How often to time each step. The median is shown
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Optimise only device code, as nvcc and cumbia do by default, in place of -O3 on both sides
    #[arg(long)]
    unoptimized_host: bool,
    #[arg(long, default_value = "clang++-22", value_name = "PROGRAM")]
    clang: PathBuf,
    #[command(flatten)]
    toolkit: Toolkit,
    /// Flags for all three compilers
    #[arg(last = true)]
    flags: Vec<OsString>,
}

/// Medians in milliseconds. A reference has none if it rejects the file.
struct Row {
    references: [Option<f64>; 2],
    /// A cold build, a host edit and a kernel edit.
    cumbia: [f64; 3],
}

impl Bench {
    pub(crate) fn run(&self) -> Result<()> {
        let nvcc = self.toolkit.nvcc()?;
        let files = match &self.files[..] {
            [] => files_below(&workspace().join("test-data/programs"), &["cu"])?,
            files => files.to_vec(),
        };
        let cumbia = build_cumbia()?;
        println!("| Program | nvcc | clang | cumbia, cold | Host edit | Kernel edit |\n|---|--:|--:|--:|--:|--:|");
        let mut speedups = Vec::new();
        for file in &files {
            let row = self.measure(file, &cumbia, &nvcc).with_context(|| format!("cannot time {}", file.display()))?;
            let fastest = row.references.into_iter().flatten().reduce(f64::min);
            let fastest = fastest.with_context(|| format!("nvcc and clang both reject {}", file.display()))?;
            let references =
                row.references.map(|time| time.map_or("rejects it".into(), |time| format!("{time:.0} ms")));
            let ours = row.cumbia.map(|time| format!("{time:.1} ms ({:.1}x)", fastest / time));
            let name = file.file_name().unwrap_or_default().display();
            println!("| `{name}` | {} | {} |", references.join(" | "), ours.join(" | "));
            speedups.push(row.cumbia.map(|time| fastest / time));
        }
        let mean = |column: usize| speedups.iter().map(|row| row[column].ln()).sum::<f64>() / speedups.len() as f64;
        let means = [0, 1, 2].map(|column| format!("{:.1}x", mean(column).exp()));
        println!("| Geometric mean | | | {} |", means.join(" | "));
        Ok(())
    }

    fn measure(&self, file: &Path, cumbia: &Path, nvcc: &Path) -> Result<Row> {
        let text = fs::read(file)?;
        let bodies = [body_after(&text, "int main"), body_after(&text, "__global__")];
        let [Some(host_body), Some(kernel_body)] = bodies else { anyhow::bail!("it must define `main` and a kernel") };
        let scratch = tempfile::tempdir()?;
        let source = scratch.path().join("source.cu");
        fs::write(&source, &text)?;
        let home = std::path::absolute(file)?.with_file_name("");
        let command = |program: &Path, leading: &[&str]| {
            let mut command = Command::new(program);
            command.args(leading).args(["-std=c++17", "-c", "-w", "-I"]).arg(&home).args(&self.flags).arg(&source);
            command.arg("-o").arg(scratch.path().join("source.o")).args((!self.unoptimized_host).then_some("-O3"));
            command.env("CUDA_PATH", &self.toolkit.cuda_path);
            command
        };
        let mut clang = command(&self.clang, &["--cuda-gpu-arch=sm_90", "-Xarch_device", "-O3"]);
        clang.arg(OsString::from_iter(["--cuda-path=".as_ref(), self.toolkit.cuda_path.as_os_str()]));
        clang.arg("-isystem").arg(self.toolkit.cuda_path.join("include/cccl"));
        let references = [self.cold(&mut command(nvcc, &["-arch=sm_90"]))?.ok(), self.cold(&mut clang)?.ok()];
        let cold =
            self.cold(&mut command(cumbia, &["build", "--no-cache", "-arch=sm_90"]))?.map_err(anyhow::Error::msg)?;

        let watch = ["watch", "build", "--no-cache", "-arch=sm_90", "--message-format=json"];
        let watcher = Watcher::start(&mut command(cumbia, &watch))?;
        let edits = |body: usize, rebuilds_kernels: bool| {
            watcher.save(&source, &[&text[..], b"\n", &b"\n".repeat(rebuilds_kernels.into())].concat())?;
            let times = (0..self.runs).map(|run| {
                // Each edit is new, so that no cache has seen it, and moves all later lines.
                let edit = format!("{}volatile int edit{run} = {run};", "\n".repeat(1 + usize::from(run % 2)));
                let (time, event) = watcher.save(&source, &[&text[..body], edit.as_bytes(), &text[body..]].concat())?;
                let kernels = event["kernels_rebuilt"].as_array().map_or(0, Vec::len);
                ensure!((kernels > 0) == rebuilds_kernels, "an edit rebuilt {kernels} kernels");
                Ok(time)
            });
            times.collect::<Result<_>>().map(median)
        };
        Ok(Row { references, cumbia: [cold, edits(host_body, false)?, edits(kernel_body, true)?] })
    }

    /// The inner error is what the compiler printed. A first run, which is not timed, fills the system's file cache.
    fn cold(&self, command: &mut Command) -> Result<Result<f64, String>> {
        let mut times = Vec::new();
        for _ in 0..=self.runs {
            let start = Instant::now();
            let output = command.output().with_context(|| cannot_start(command))?;
            times.push(start.elapsed());
            if !output.status.success() {
                return Ok(Err(String::from_utf8_lossy(&output.stderr).into_owned()));
            }
        }
        Ok(Ok(median(times.split_off(1))))
    }
}

/// A running `cumbia watch`.
struct Watcher {
    child: Child,
    /// The line that ends each build, and when it came.
    finished: Receiver<(Instant, Value)>,
}

impl Watcher {
    /// Returns once the first build is over.
    fn start(command: &mut Command) -> Result<Watcher> {
        let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| cannot_start(command))?;
        let lines = BufReader::new(child.stdout.take().expect("it is piped")).lines().map_while(Result::ok);
        let (sender, finished) = mpsc::channel();
        std::thread::spawn(move || {
            let events = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
            events
                .filter(|event| event["event"] == "finished")
                .try_for_each(|event| sender.send((Instant::now(), event)))
        });
        let watcher = Watcher { child, finished };
        watcher.next_build()?;
        Ok(watcher)
    }

    fn next_build(&self) -> Result<(Instant, Value)> {
        let (time, event) = self.finished.recv_timeout(PATIENCE).context("cumbia watch did not finish a build")?;
        ensure!(event["ok"] == true, "a build in watch mode failed");
        Ok((time, event))
    }

    fn save(&self, source: &Path, text: &[u8]) -> Result<(Duration, Value)> {
        std::thread::sleep(PAUSE);
        let start = Instant::now();
        fs::write(source, text)?;
        self.next_build().map(|(end, event)| (end - start, event))
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The offset after the `{` of the first definition whose head holds `marker`.
fn body_after(text: &[u8], marker: &str) -> Option<usize> {
    let mut heads = (0..text.len()).filter(|&start| text[start..].starts_with(marker.as_bytes()));
    heads.find_map(|head| {
        let end = head + text[head..].iter().position(|byte| matches!(byte, b'{' | b';'))?;
        (text[end] == b'{').then_some(end + 1)
    })
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_edit_goes_into_a_definition_and_not_after_a_prototype() {
        let text = "__global__ void a(); struct S {}; __global__ void a() {here}";
        assert_eq!(super::body_after(text.as_bytes(), "__global__"), text.find("here"));
        assert_eq!(super::body_after(text.as_bytes(), "int main"), None);
    }
}
