//! Watch mode: what an edit rebuilds, and which changes are noticed.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

use crate::{Project, THREE_KERNELS, rebuilt};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

struct Watch {
    child: Child,
    lines: Receiver<String>,
}

impl Watch {
    fn start(project: &Project, line: &str) -> Watch {
        let mut child =
            project.command(&format!("watch {line} --message-format json")).stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Watch { child, lines }
    }

    #[track_caller]
    fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    #[track_caller]
    fn finished(&self) -> Value {
        loop {
            let event: Value = serde_json::from_str(&self.line()).unwrap();
            if event["event"] == "finished" {
                return event;
            }
        }
    }

    /// Skips builds that saw a change half made.
    #[track_caller]
    fn reaches(&self, text: &str) {
        while !self.line().contains(text) {}
        self.finished();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Saves as careful editors do, so that no build sees half a file.
fn save(project: &Project, name: &str, text: &str) {
    project.write("saving.tmp", text);
    fs::rename(project.path("saving.tmp"), project.path(name)).unwrap();
}

#[test]
fn an_edit_rebuilds_only_what_it_changes_and_gives_the_cold_bytes() {
    for level in ["-O0", "-O2"] {
        let project = Project::new(&[("a.cu", THREE_KERNELS)]);
        let watch = Watch::start(&project, &format!("build -c a.cu {level}"));
        assert_eq!(rebuilt(&watch.finished()).0.len(), 3);
        let mut text = THREE_KERNELS.to_owned();
        for (old, new, kernels, host_chunks) in [
            ("%d %d %d", "%d, %d, %d", &[][..], 1..=1),
            ("= 7;", "=\n\n 8;", &["_Z4fillPi"], 0..=0),
            ("* 20", "* 21", &["_Z5scalePi"], 0..=0),
            ("x + bias", "x - bias", &["_Z3addPi"], 0..=0),
            ("int main", "// A comment.\nint main", &[], 0..=0),
            ("* 21", "* 20", &[], 0..=0),
            ("static void", "__global__ void more() {}\nstatic void", &["_Z4morev"], 1..=3),
        ] {
            text = text.replacen(old, new, 1);
            save(&project, "a.cu", &text);
            let event = watch.finished();
            assert!(rebuilt(&event).0 == kernels && host_chunks.contains(&rebuilt(&event).1), "{level} {new}: {event}");
            project.cumbia(&format!("build -c a.cu {level} --no-cache -o cold.o")).ok();
            assert!(project.read("a.o") == project.read("cold.o"), "{level} {new}");
        }
    }
}

#[test]
fn changing_an_attribute_gives_the_cold_diagnostics_and_bytes() {
    let project = Project::new(&[("a.cu", THREE_KERNELS)]);
    let watch = Watch::start(&project, "build -c a.cu");
    watch.finished();
    let (mut text, mut object) = (THREE_KERNELS.to_owned(), project.read("a.o"));
    for (old, new, is_valid) in [
        ("__device__ int helper", "__host__ int helper", false),
        ("__host__ int helper", "__device__ __noinline__ int helper", true),
        ("__global__ void fill", "__device__ void fill", false),
        ("__device__ void fill", "__global__ __attribute__((visibility(\"hidden\"))) void fill", true),
        ("__device__ int bias", "int bias", false),
        ("int bias", "__constant__ int bias", true),
    ] {
        text = text.replacen(old, new, 1);
        save(&project, "a.cu", &text);
        let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap();
        let is_diagnostic = |event: &Value| event["code"].is_string();
        let events = std::iter::repeat_with(|| parse(&watch.line())).take_while(|event| event["event"] != "finished");
        let watched: Vec<_> = events.filter(is_diagnostic).collect();
        let cold = project.cumbia("build -c a.cu --no-cache -o cold.o --message-format json").stdout;
        assert_eq!(watched, cold.lines().map(parse).filter(is_diagnostic).collect::<Vec<_>>(), "{new}");
        assert_eq!(watched.is_empty(), is_valid, "{new}");
        if is_valid {
            let before = std::mem::replace(&mut object, project.read("a.o"));
            assert!(object != before && object == project.read("cold.o"), "{new}");
        }
    }
}

#[test]
fn broken_code_leaves_the_last_object() {
    let project = Project::new(&[("a.cu", THREE_KERNELS)]);
    let watch = Watch::start(&project, "build -c a.cu");
    watch.finished();
    let object = project.read("a.o");
    for broken in [THREE_KERNELS.replace("= 7; }", "= 7;"), THREE_KERNELS.replace("= 7", "= seven")] {
        save(&project, "a.cu", &broken);
        assert_eq!(watch.finished()["ok"], false);
        assert!(project.read("a.o") == object);
    }
    fs::remove_file(project.path("a.cu")).unwrap();
    assert_eq!(watch.finished()["ok"], false);
    save(&project, "a.cu", THREE_KERNELS);
    assert_eq!(rebuilt(&watch.finished()), (vec![], 0));
    assert!(project.read("a.o") == object);
}

#[test]
fn every_way_of_changing_a_header_is_noticed() {
    let project = Project::new(&[("a.cpp", "#include <sub/a.h>\n"), ("elsewhere/real.h", "#warning linked\n")]);
    let watch = Watch::start(&project, "check a.cpp -Ifirst -Isecond");
    assert_eq!(watch.finished()["ok"], false);

    project.write("second/sub/a.h", "#warning created\n");
    watch.reaches("created");
    project.write("second/sub/a.h", "#warning overwritten\n");
    watch.reaches("overwritten");
    fs::rename(project.path("second/sub/a.h"), project.path("second/sub/a.h~")).unwrap();
    project.write("second/sub/a.h", "#warning replaced\n");
    watch.reaches("replaced");
    fs::remove_dir_all(project.path("second")).unwrap();
    project.write("second/sub/a.h", "#warning recreated\n");
    watch.reaches("recreated");
    project.write("second/sub/a.h", "#warning followed\n");
    watch.reaches("followed");

    fs::create_dir_all(project.path("first/sub")).unwrap();
    std::os::unix::fs::symlink("../../elsewhere/real.h", project.path("first/sub/a.h")).unwrap();
    watch.reaches("linked");
    save(&project, "elsewhere/real.h", "#warning behind\n");
    watch.reaches("behind");
}

#[test]
fn run_restarts_the_program() {
    let source = |word: &str| {
        format!(
            "#include <stdio.h>\n#include <unistd.h>\nint main() {{ printf(\"{word} %d\\n\", getpid()); fflush(stdout); pause(); }}"
        )
    };
    let project = Project::new(&[("a.cu", &source("first"))]);
    let watch = Watch::start(&project, "run --device sim a.cu");
    watch.finished();
    let process = format!("/proc/{}", watch.line().strip_prefix("first ").unwrap());
    assert!(fs::exists(&process).unwrap());

    save(&project, "a.cu", &source("second"));
    watch.finished();
    assert!(watch.line().starts_with("second "));
    assert!(!fs::exists(&process).unwrap());
}
