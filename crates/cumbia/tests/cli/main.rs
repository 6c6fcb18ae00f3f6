//! Runs the `cumbia` binary as a user would, on the real toolkit's headers and the simulator.

mod abi;
mod amdgpu;
mod cases;
mod cc1;
mod commands;
mod errors;
mod language;
mod opencl;
mod programs;
mod ptx;
mod watch;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use cumbia_toolkit::{Network, Toolkit};
use serde_json::Value;

static TOOLKIT: LazyLock<Toolkit> = LazyLock::new(|| Toolkit::find_or_install(None, Network::Allowed).unwrap());

/// Two kernels that share a variable, and one that stands alone. It prints `3 20 7`.
const THREE_KERNELS: &str = r#"#include <stdio.h>
__device__ int bias = 1;
__device__ int helper(int x) { return x + bias; }
__global__ void add(int* out) { out[0] = helper(2); }
__global__ void scale(int* out) { out[1] = bias * 20; }
__global__ void fill(int* out) { out[2] = 7; }
static void show(const int* out) { printf("%d %d %d\n", out[0], out[1], out[2]); }
int main() {
    int* out;
    cudaMallocManaged(&out, 3 * sizeof(int));
    add<<<1, 1>>>(out);
    scale<<<1, 1>>>(out);
    fill<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    show(out);
}
"#;

fn test_data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../test-data").join(path)
}

/// A directory to work in and a cache, both with awkward names.
struct Project {
    root: tempfile::TempDir,
}

struct Finished {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Project {
        let project = Project { root: tempfile::tempdir().unwrap() };
        fs::create_dir(project.path("")).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("my résumé").join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `line` is split at spaces.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cumbia"));
        command.args(line.split(' ')).current_dir(self.path("")).env("CUDA_PATH", TOOLKIT.root());
        command.env("CUMBIA_CACHE_DIR", self.root.path().join("caché dir"));
        command
    }

    fn cumbia(&self, line: &str) -> Finished {
        finish(&mut self.command(line))
    }

    /// Runs another program in the directory.
    fn tool(&self, line: &str) -> Finished {
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        finish(Command::new(program).args(arguments.split_whitespace()).current_dir(self.path("")))
    }
}

fn finish(command: &mut Command) -> Finished {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Finished { status: status.code(), stdout, stderr }
}

impl Finished {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The standard error of a command that must have ended with `status`.
    #[track_caller]
    fn failed(self, status: i32) -> String {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

/// What a `finished` event says was compiled anew: the kernels, and the number of host chunks.
fn rebuilt(event: &Value) -> (Vec<&str>, u64) {
    assert_eq!((&event["event"], &event["ok"]), (&"finished".into(), &true.into()), "{event}");
    let kernels = event["kernels_rebuilt"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    (kernels.collect(), event["host_chunks_rebuilt"].as_u64().unwrap())
}
