//! Whole programs that check themselves.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Project, finish, test_data};

fn sources(directory: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(test_data(directory)).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == "cu" || end == "cpp")).collect();
    sources.sort();
    assert!(!sources.is_empty());
    sources
}

/// Builds with ptxas and the real runtime, and runs on the simulator. Returns what went wrong.
fn try_program(source: &Path, flags: &str) -> Option<String> {
    let project = Project::new(&[]);
    let mut step = finish(project.command(format!("build -o program {flags}").trim()).arg(source));
    if step.status == Some(0) {
        step = project.cumbia("sim program");
        if step.status == Some(0) && step.stdout.contains("PASS") {
            return None;
        }
    }
    Some(format!("{} {flags}: status {:?}\n{}{}", source.display(), step.status, step.stdout, step.stderr))
}

fn check(directory: &str, flags: &str) {
    let failures: Vec<_> = sources(directory).iter().filter_map(|source| try_program(source, flags)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn programs_pass() {
    check("programs", "");
}

#[test]
fn examples_pass() {
    check("../examples", "");
}

#[test]
fn generated_code_is_right_unoptimized() {
    check("codegen", "-O0");
}

#[test]
fn generated_code_is_right_optimized() {
    check("codegen", "-O2 -arch=sm_90 -lineinfo");
}

#[test]
fn objects_work_with_those_of_gcc() {
    let project = Project::new(&[]);
    for (ours, theirs) in [("main", "library"), ("library", "main")] {
        let source = |name: &str| test_data(&format!("codegen/interop/{name}.cpp"));
        finish(std::process::Command::new("g++").args(["-c", "-o"]).args([project.path("theirs.o"), source(theirs)]))
            .ok();
        for level in ["-O0", "-O2"] {
            finish(project.command(&format!("build -c -o ours.o {level}")).arg(source(ours))).ok();
            for objects in ["ours.o theirs.o", "theirs.o ours.o"] {
                project.tool(&format!("g++ -Wl,--fatal-warnings {objects} -o program")).ok();
                assert_eq!(project.cumbia("sim program").ok(), "PASS\n", "{ours} {level} {objects}");
            }
        }
    }
}
