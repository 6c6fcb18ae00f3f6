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
    check(
        "",
        "missing.cu",
        expect![[r#"
        cumbia: error: cannot read missing.cu: No such file or directory (os error 2)
    "#]],
    );
}

#[test]
fn a_missing_header() {
    check(
        "#include \"missing.h\"\n",
        "-c",
        expect![[r#"
        a.cu:1:10: error: cannot find the header `missing.h`
        a.cu:1:10: note: add its directory with `-I`
    "#]],
    );
}

#[test]
fn a_missing_toolkit() {
    check(
        "",
        "-c --cuda-path /nonexistent",
        expect![[r#"
        cumbia: error: --cuda-path does not name a usable CUDA toolkit: /nonexistent/include/cuda_runtime.h is missing
    "#]],
    );
}

#[test]
fn a_syntax_error() {
    check(
        "int main() {\n    return 1 +;\n}\n",
        "-c",
        expect![[r#"
        a.cu:2:15: error: expected an expression, found `;`
    "#]],
    );
}

#[test]
fn a_construct_that_the_device_lacks() {
    check(
        "__global__ void k() {\n    throw 1;\n}\n",
        "-c",
        expect![[r#"
        a.cu:2:5: error: 'throw' cannot be used in device code
    "#]],
    );
}

#[test]
fn ptxas_refuses_an_instruction() {
    check(
        "__device__ int x;\n__global__ void fine() { ++x; }\n__global__ void k() { ++x; asm(\"frob.b32;\"); }\n",
        "-c",
        expect![[r#"
            a.cu:3:17: error: ptxas cannot assemble 'k'
            a.cu:3:17: note: Not a name of any known instruction: 'frob', in `frob.b32;`
        "#]],
    );
}

#[test]
fn ptxas_refuses_too_much_shared_memory() {
    check(
        "__global__ void k(int* p) { __shared__ int big[20000]; big[*p] = 1; *p = big[p[1]]; }\n",
        "-c",
        expect![[r#"
        a.cu:1:44: error: 'big' takes 80000 bytes, and static shared memory has only 49152
        a.cu:1:44: note: use `extern __shared__`, and give the size at the launch
    "#]],
    );
}

#[test]
fn a_warning_can_be_an_error() {
    let source = "#warning careful\nint main() {}\n";
    check(
        source,
        "-Werror",
        expect![[r#"
        a.cu:1:2: error: #warning careful
    "#]],
    );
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
    expect![[r#"
        cumbia: error: cannot write no/a.o: No such file or directory (os error 2)
    "#]]
    .assert_eq(&project.cumbia("build -c a.cpp -o no/a.o --message-format short").failed(1));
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
    expect![[r#"
        wrong-side

          x error: reference to __host__ function 'gain' in __global__ function
           ,-[a.cu:2:46]
         1 | #include "gain.h" // caf?
         2 | __global__ void amplify(float* out) { *out = gain(); }
           :                                              ^^|^
           :                                                `-- this runs on the GPU
           `----
          help: mark 'gain' as `__host__ __device__` to use it on both sides
          `->   > 'gain' declared here
                 ,-[gain.h:1:7]
               1 | float gain();
                 :       ^^^^
                 `----
    "#]]
    .assert_eq(&project.cumbia("check a.cu").failed(1));
    expect![[r#"
        a.cu:2:46: error: reference to __host__ function 'gain' in __global__ function
        gain.h:1:7: note: 'gain' declared here
        a.cu:2:46: note: mark 'gain' as `__host__ __device__` to use it on both sides
    "#]]
    .assert_eq(&project.cumbia("check a.cu --message-format short").failed(1));
    let json = project.cumbia("check a.cu --message-format json").stdout;
    let (diagnostic, last) = json.split_once('\n').unwrap();
    expect![[r#"{"event":"diagnostic","severity":"error","code":"wrong-side","message":"reference to __host__ function 'gain' in __global__ function","file":"a.cu","line":2,"column":46,"end_line":2,"end_column":50,"label":"this runs on the GPU","labels":[{"file":"gain.h","line":1,"column":7,"end_line":1,"end_column":11,"label":"'gain' declared here"}],"fixes":[{"text":"__host__ __device__ ","file":"gain.h","line":1,"column":1,"end_line":1,"end_column":1,"label":""}],"notes":[],"help":"mark 'gain' as `__host__ __device__` to use it on both sides"}"#]].assert_eq(diagnostic);
    assert!(last.starts_with(r#"{"event":"finished","ok":false,"#), "{last}");
}

#[test]
fn a_fault_on_the_simulator_names_its_line_even_in_a_kernel_that_has_only_moved() {
    let source = "__device__ void bump(int* p) {\n    atomicAdd(p + 1, 1);\n}\n__global__ void k(int* p) { bump(p); }
        int main() { int* p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); }";
    let (project, name) = (Project::new(&[]), "核\"a\\.cu");
    for (padding, line, kernels) in [("", 2, 1), ("\n\n", 4, 0)] {
        project.write(name, format!("{padding}{source}"));
        let finished = finish(&mut project.command(&format!("run --device sim {name} --message-format json")));
        assert_eq!(crate::rebuilt(&serde_json::from_str(&finished.stdout).unwrap()).0.len(), kernels);
        let message = finished.failed(1);
        assert!(message.contains("out-of-bounds") && message.contains(&format!("at {name}:{line}\n")), "{message}");
    }
    project.cumbia(&format!("build -lineinfo {name}")).ok();
    assert!(project.cumbia("sim a.out").failed(1).contains(&format!("at {name}:4\n")));
}
