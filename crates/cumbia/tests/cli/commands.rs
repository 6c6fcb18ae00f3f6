//! What each command and flag does when all goes well.

use std::fs;

use expect_test::expect;
use serde_json::Value;

use crate::{Project, THREE_KERNELS, TOOLKIT, finish, rebuilt};

#[test]
fn run_passes_on_arguments_and_the_status() {
    let source =
        "#include <stdio.h>\nint main(int count, char** words) { puts(words[0]); puts(words[2]); return count; }";
    let finished = Project::new(&[("a.cu", source)]).cumbia("run --device sim a.cu -- -std=x --help");
    assert_eq!(finished.stdout, "a\n--help\n");
    assert_eq!(finished.failed(3), "cumbia: kernels run on the simulator\n");
}

#[test]
fn sources_and_objects_link_together() {
    let kernel = |value: u32| format!("static __global__ void set(int* out) {{ *out += {value}; }}\n");
    let project = Project::new(&[
        ("one.cu", &(kernel(1) + "void one(int* out) { set<<<1, 1>>>(out); }")),
        ("two.cu", &(kernel(20) + "void two(int* out) { set<<<1, 1>>>(out); }")),
        (
            "main.cpp",
            "#include <cuda_runtime.h>\nvoid one(int*), two(int*);
             int main() { int* out; cudaMallocManaged(&out, 4); *out = 0; one(out); two(out); cudaDeviceSynchronize(); return *out; }",
        ),
    ]);
    project.cumbia("build -c one.cu").ok();
    project.cumbia("run --device sim main.cpp one.o two.cu -lcudart -lm").failed(21);
    project.cumbia("build main.cpp one.o two.cu -fuse-ld=bfd").ok();
    project.cumbia("sim a.out").failed(21);
}

#[test]
fn an_object_exports_only_what_the_source_does() {
    let project = Project::new(&[("a.cu", THREE_KERNELS)]);
    project.cumbia("build -c a.cu").ok();
    expect![[r#"
        _Z3addPi
        _Z4fillPi
        _Z5scalePi
        _ZN4dim3C2Ejjj
        bias
        main
    "#]]
    .assert_eq(&project.tool("nm --defined-only --extern-only --format=just-symbols a.o").ok());
}

#[test]
fn the_real_runtime_accepts_the_registration() {
    let source = "__device__ int x; __global__ void k() { ++x; }
        int main() { k<<<1, 1>>>(); int e = cudaGetLastError(); return e && e != cudaErrorInsufficientDriver && e != cudaErrorNoDevice; }";
    let project = Project::new(&[("a.cu", source)]);
    project.cumbia("build a.cu -o program").ok();
    finish(&mut std::process::Command::new(project.path("program"))).ok();
}

#[test]
fn many_kernels_share_modules() {
    let source = "template <int N> __global__ void add(int* out) { *out += N; }
        template <int N> void all(int* out) { add<N><<<1, 1>>>(out); if constexpr (N > 1) all<N - 1>(out); }
        int main() { int* out; cudaMallocManaged(&out, 4); *out = 0; all<20>(out); cudaDeviceSynchronize(); return *out; }";
    let project = Project::new(&[("a.cu", source)]);
    project.cumbia("build a.cu").ok();
    project.cumbia("sim a.out").failed(210);
}

#[test]
fn the_cache_spares_work_and_changes_no_byte() {
    let project = Project::new(&[("a.cu", THREE_KERNELS)]);
    let build = |flags: &str| -> (Value, Vec<u8>) {
        let event = project.cumbia(&format!("build -c a.cu --message-format json {flags}")).ok();
        (serde_json::from_str(&event).unwrap(), project.read("a.o"))
    };
    let [first, second, uncached, other] = ["-O1", "-O1", "-O1 --no-cache", "-O1 -arch=sm_90"].map(build);
    assert_eq!(rebuilt(&first.0).0.len(), 3);
    assert_eq!(rebuilt(&second.0), (vec![], 0));
    assert_eq!(rebuilt(&uncached.0), rebuilt(&first.0));
    assert_eq!(rebuilt(&other.0).0.len(), 3);
    assert!(first.1 == second.1 && first.1 == uncached.1 && first.1 != other.1);
}

#[test]
fn each_form_can_be_emitted() {
    let project = Project::new(&[("a.cu", "__global__ void k(int* out) { *out = VALUE + __CUDA_ARCH__ * 0; }")]);
    let emit = |form: &str| {
        project.cumbia(&format!("build a.cu -DVALUE=1 -UVALUE -D VALUE=42 -arch=sm_86 --emit {form}")).ok()
    };
    assert!(emit("preprocessed -o -").contains("42 + 860"));
    assert!(emit("preprocessed --view host -o -").contains("42 + __CUDA_ARCH__"));
    project.write("a.cu", "__global__ void k(int* out) { *out = VALUE; }");
    assert!(emit("llvm-ir -o -").contains("store i32 42"));
    assert!(emit("llvm-ir --view host -o -").contains("@cudaLaunchKernel"));
    for (form, start) in [("ptx", &b"//"[..]), ("cubin", b"\x7fELF"), ("fatbin", b"\x50\xed\x55\xba")] {
        emit(form);
        assert!(project.read(&format!("a.{form}")).starts_with(start), "{form}");
    }
}

#[test]
fn an_output_may_be_a_device_or_a_link() {
    let project = Project::new(&[("a.cpp", "int one() { return 1; }"), ("real.o", "")]);
    project.cumbia("build -c a.cpp -o /dev/stdout").ok();
    std::os::unix::fs::symlink("real.o", project.path("link.o")).unwrap();
    project.cumbia("build -c a.cpp -o link.o").ok();
    assert!(project.path("link.o").is_symlink() && project.read("real.o").starts_with(b"\x7fELF"));
}

#[test]
fn check_writes_nothing() {
    let project = Project::new(&[("a.cu", THREE_KERNELS)]);
    let finished = project.cumbia("check a.cu --timings");
    assert!(finished.stderr.contains("front end"));
    finished.ok();
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 1);
}

#[test]
fn the_toolkit_in_use_is_printed() {
    assert_eq!(Project::new(&[]).cumbia("toolkit path").ok(), format!("{}\n", TOOLKIT.root().display()));
}

#[test]
fn fixes_are_applied_along_a_chain_and_change_nothing_else() {
    let project = Project::new(&[("gain.h", "inline float base() { return 2; }\r\n")]);
    let source = "#include \"gain.h\"\nfloat gain() { return base(); }\n__global__ int k(float* out) { *out = gain() + gain(); }";
    project.write("a.cu", [source.as_bytes(), b" // caf\xe9"].concat());
    project.cumbia("check --fix a.cu").ok();
    expect![[r#"__host__ __device__ inline float base() { return 2; }\r\n#include \"gain.h\"\n__host__ __device__ float gain() { return base(); }\n__global__ void k(float* out) { *out = gain() + gain(); } // caf\xe9"#]].assert_eq(&[project.read("gain.h"), project.read("a.cu")].concat().escape_ascii().to_string());
}

#[test]
fn explain_tells_why_a_function_is_emitted() {
    let project = Project::new(&[("a.cu", THREE_KERNELS)]);
    assert!(project.cumbia("explain a.cu helper").ok().contains("helper is used by add at a.cu:4"));
    assert!(project.cumbia("explain a.cu nothing").failed(1).contains("no function or variable named 'nothing'"));
    project.cumbia("explain a.cu").failed(2);
}
