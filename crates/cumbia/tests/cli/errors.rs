//! What goes wrong, how it is told, and what it leaves behind.

use std::fs;

use expect_test::{Expect, expect};

use crate::{Project, THREE_KERNELS, finish};

/// Builds `source` over an earlier output, which must stay as it is.
fn check(source: &str, flags: &str, expected: Expect) {
    let project = Project::new(&[("a.cu", source), ("out", "earlier")]);
    expected.assert_eq(&project.cumbia(&format!("build a.cu -o out --message-format short {flags}")).failed(1));
    assert_eq!(project.read("out"), b"earlier");
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 2);
}

#[test]
fn a_missing_file() {
    check("", "missing.cu", expect![""]);
}

#[test]
fn a_missing_header() {
    check("#include \"missing.h\"\n", "-c", expect![""]);
}

#[test]
fn a_missing_toolkit() {
    check("", "-c --cuda-path /nonexistent", expect![""]);
}

#[test]
fn a_syntax_error() {
    check("int main() {\n    return 1 +;\n}\n", "-c", expect![""]);
}

#[test]
fn a_construct_that_the_device_lacks() {
    check("__global__ void k() {\n    throw 1;\n}\n", "-c", expect![""]);
}

#[test]
fn ptxas_refuses_an_instruction() {
    check(
        "__device__ int x;\n__global__ void fine() { ++x; }\n__global__ void k() { ++x; asm(\"frob.b32;\"); }\n",
        "-c",
        expect![""],
    );
}

#[test]
fn ptxas_refuses_too_much_shared_memory() {
    check("__global__ void k(int* p) { __shared__ int big[20000]; big[*p] = 1; *p = big[p[1]]; }\n", "-c", expect![""]);
}

#[test]
fn a_warning_can_be_an_error() {
    let source = "#warning careful\nint main() {}\n";
    check(source, "-Werror", expect![""]);
    assert_eq!(Project::new(&[("a.cu", source)]).cumbia("check a.cu -w").stderr, "");
}

#[test]
fn a_failed_link_names_the_source() {
    let project = Project::new(&[("a.cpp", "int absent();\nint main() { return absent(); }"), ("out", "earlier")]);
    let message = project.cumbia("build a.cpp -o out").failed(1);
    assert!(["linking failed", "absent()", "a.cpp"].iter().all(|part| message.contains(part)), "{message}");
    assert_eq!(project.read("out"), b"earlier");
}

#[test]
fn an_output_that_cannot_be_written() {
    let project = Project::new(&[("a.cpp", "")]);
    expect![""].assert_eq(&project.cumbia("build -c a.cpp -o no/a.o --message-format short").failed(1));
}

#[test]
fn a_wrong_command_line_is_status_2() {
    let project = Project::new(&[("a.cu", THREE_KERNELS), ("b.cu", ""), ("a.txt", "")]);
    for line in [
        "build",
        "build a.cu --frobnicate",
        "build a.cu -arch=sm_20",
        "build a.cu -std=c++98",
        "build a.cu -O7",
        "build a.cu -D1",
        "build a.cu -funsigned-char",
        "build a.txt",
        "build -c a.cu b.cu -o both.o",
        "build -c a.cu -o ./a.cu",
        "build a.cu --emit ptx --view host",
        "watch toolkit path",
    ] {
        assert_ne!(project.cumbia(line).failed(2), "", "{line}");
    }
    assert_eq!(project.read("a.cu"), THREE_KERNELS.as_bytes());
}

#[test]
fn one_error_in_each_format() {
    let project = Project::new(&[("gain.h", "float gain();\n")]);
    project.write("a.cu", b"#include \"gain.h\" // caf\xe9\n__global__ void amplify(float* out) { *out = gain(); }\n");
    expect![""].assert_eq(&project.cumbia("check a.cu").failed(1));
    expect![""].assert_eq(&project.cumbia("check a.cu --message-format short").failed(1));
    let json = project.cumbia("check a.cu --message-format json").stdout;
    let (diagnostic, last) = json.split_once('\n').unwrap();
    expect![""].assert_eq(diagnostic);
    assert!(last.starts_with(r#"{"event":"finished","ok":false,"#), "{last}");
}

#[test]
fn a_fault_on_the_simulator_fails_the_run() {
    let source = "__global__ void k(int* p) { p[1] = 1; }\nint main() { int* p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); }";
    let project = Project::new(&[("a.cu", source)]);
    let message = finish(&mut project.command("run --device sim a.cu")).failed(1);
    assert!(message.contains("out-of-bounds 4-byte write"), "{message}");
}
