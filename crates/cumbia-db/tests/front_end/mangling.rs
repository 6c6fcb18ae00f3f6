//! Compiles one file with cumbia and with g++, and compares the symbols that they define.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use cumbia_db::Options;
use cumbia_source::Standard;

use crate::support::TestDb;

/// The labels in g++'s assembly, and the aliases that it sets.
fn gxx_symbols(source: &str, standard: &str) -> BTreeSet<String> {
    let mut command = Command::new("g++");
    command.args([standard, "-w", "-S", "-o", "-", "-x", "c++", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("g++ is installed");
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    let label = |line: &str| {
        line.strip_suffix(':').or_else(|| line.strip_prefix("\t.set\t")?.split(',').next()).map(str::to_owned)
    };
    let common = |line: &str| line.strip_prefix("\t.comm\t")?.split(',').next().map(str::to_owned);
    String::from_utf8(output.stdout).unwrap().lines().filter_map(|line| label(line).or_else(|| common(line))).collect()
}

/// Each compiler may have helpers of its own, and may keep structors that nothing calls.
#[track_caller]
fn check(source: &str, standard: Standard) {
    let mut options = Options::default();
    options.preprocess.dialect.standard = standard;
    let program = TestDb::with_options(source, options).compile();
    let names = program.host.iter().map(|definition| definition.name().to_string());
    let ours: BTreeSet<_> = names.filter(|name| !name.starts_with("__cumbia")).collect();
    let theirs = gxx_symbols(source, if standard == Standard::Cxx20 { "-std=gnu++20" } else { "-std=gnu++17" });
    let is_expected = |name: &&String| {
        name.starts_with("_Z")
            && !name.contains("__static_initialization")
            && !name.contains("C1")
            && !name.contains("D1")
    };
    let missing: Vec<_> = theirs.difference(&ours).filter(is_expected).collect();
    let extra: Vec<_> = ours.difference(&theirs).collect();
    assert!(missing.is_empty() && extra.is_empty(), "only g++ has {missing:#?}\nonly cumbia has {extra:#?}");
}

#[test]
fn names_and_types() {
    check(include_str!("fixtures/mangle_names.cpp"), Standard::Cxx17);
}

#[test]
fn templates_and_expressions() {
    check(include_str!("fixtures/mangle_templates.cpp"), Standard::Cxx17);
}

#[test]
fn objects_as_template_arguments() {
    check(
        "
struct Pair { int a; long b; };
template <auto V> void value() {}
void use() { value<Pair{1, 2}>(); value<Pair{1, 0}>(); value<1.5f>(); value<-2.0>(); }",
        Standard::Cxx20,
    );
}
