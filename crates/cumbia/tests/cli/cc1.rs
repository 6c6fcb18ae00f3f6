//! `cumbia cc1`, and its `-verify`.

use expect_test::expect;

use crate::Project;

const QUALIFIERS: &str = "#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
struct dim3 { __host__ __device__ dim3(unsigned) {} };
int cudaConfigureCall(dim3, dim3, unsigned long = 0, void* = 0);
";

fn project(name: &str, source: &str) -> Project {
    Project::new(&[("qualifiers.h", QUALIFIERS), (name, source)])
}

#[test]
fn verify_passes_when_the_comments_match() {
    let source = r#"#include "qualifiers.h"
        int gain(); // expected-note 0+ {{}}
        __device__ void d() { gain(); }
        // expected-error-re@-1 {{no matching {{f[a-z]+}} for call to 'gain'}}
        /* expected-error@+2 1-2 {{must have void return type}}
        */
        __global__ int k();
        #ifdef __CUDA_ARCH__
        #warning device // expected-warning {{device}}
        #else
        int twice = one + two; // host-error 1+ {{is not declared}}
        #endif
    "#;
    let project = project("a.cu", source);
    project.cumbia("cc1 -triple nvptx64-nvidia-cuda -fcuda-is-device -fsyntax-only -verify a.cu").ok();
    project.cumbia("cc1 -std=c++11 -fsyntax-only -verify=expected,host -verify-ignore-unexpected=note a.cu").ok();
}

#[test]
fn verify_reports_each_difference() {
    let source = "int a = b; // expected-error {{something else}}
        // expected-warning@x {{text}}
        // expected-note
        // expected-no-diagnostics";
    expect![[r#"
        a.cu:2:9: error: `@x` is not a line
        a.cu:3:9: error: this directive needs a text between `{{` and `}}`
        a.cu:4:9: error: another comment does expect a diagnostic
        a.cu:1:12: error: error expected but not seen: something else
        a.cu:1:9: error: error seen but not expected: `b` is not declared
    "#]]
    .assert_eq(&project("a.cu", source).cumbia("cc1 -verify a.cu").failed(1));
    expect![[r#"
        cumbia: error: no comment says which diagnostics to expect
        cumbia: note: write `// expected-no-diagnostics` if there should be none
    "#]]
    .assert_eq(&project("a.cu", "int a;").cumbia("cc1 -verify a.cu").failed(1));
}

#[test]
fn the_call_checks_can_be_relaxed() {
    let source = "#include \"qualifiers.h\"
        // off-no-diagnostics
        void h();
        __host__ __device__ void both() { h(); } // on-error {{reference to __host__}} allow-warning {{runtime errors}}";
    let project = project("a.cu", source);
    for flags in [
        "-verify=on",
        "-verify=allow -fcuda-allow-host-calls-from-host-device",
        "-verify=off -fcuda-disable-target-call-checks",
    ] {
        project.cumbia(&format!("cc1 -fcuda-is-device -fsyntax-only -verify-ignore-unexpected=note {flags} a.cu")).ok();
    }
}

#[test]
fn a_kernel_that_only_the_host_instantiates_is_emitted_for_each_triple() {
    let source = "#include \"qualifiers.h\"
        template <class T> __global__ void kernel(T) {}
        void launch() { kernel<<<1, 1>>>(0); }";
    let project = project("a.cu", source);
    for (flags, convention) in [
        ("-triple nvptx-unknown-unknown -fcuda-is-device", "ptx_kernel"),
        ("-triple nvptx64-nvidia-cuda -target-cpu sm_90 -fcuda-is-device -O2", "ptx_kernel"),
        ("-triple amdgcn-amd-amdhsa -fcuda-is-device -fvisibility hidden", "protected amdgpu_kernel"),
        ("-triple x86_64-unknown-linux-gnu -fvisibility=hidden", "hidden"),
    ] {
        let ir = project.cumbia(&format!("cc1 a.cu {flags} -emit-llvm -o -")).ok();
        let definition = ir.lines().find(|line| line.starts_with("define") && line.contains("@_Z6kernelIiEvT_("));
        assert!(definition.is_some_and(|line| line.contains(convention)), "{flags}\n{ir}");
    }
}

#[test]
fn a_kernel_is_annotated_and_retained() {
    let project = project("a.cu", "__attribute__((global)) void kernel() {}");
    let ir = project.cumbia("cc1 a.cu -fcuda-is-device -emit-llvm -o -").ok();
    assert!(ir.lines().any(|line| line.starts_with("@llvm.used") && line.contains("@_Z6kernelv")), "{ir}");
    assert!(ir.contains("!nvvm.annotations") && ir.contains(r#"!{ptr @_Z6kernelv, !"kernel", i32 1}"#), "{ir}");
}

#[test]
fn clangs_builtins_become_intrinsics() {
    let source = "#include \"qualifiers.h\"
        __device__ long long f() {
            __nvvm_membar_gl();
            return __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_lanemask_lt() + __nvvm_read_ptx_sreg_clock64();
        }";
    let ir = project("a.cu", source).cumbia("cc1 a.cu -fcuda-is-device -emit-llvm -o -").ok();
    for name in ["membar.gl", "read.ptx.sreg.ntid.y", "read.ptx.sreg.lanemask.lt", "read.ptx.sreg.clock64"] {
        assert!(ir.contains(&format!("@llvm.nvvm.{name}()")), "{name}\n{ir}");
    }
}

#[test]
fn either_triple_defines_the_macros_of_its_gpu() {
    let project = project("a.cu", "#ifdef __NVPTX__\n#error nvidia\n#elif defined __AMDGCN__\n#error amd\n#endif");
    project.cumbia("cc1 a.cu -triple x86_64").ok();
    assert!(project.cumbia("cc1 a.cu -triple x86_64 -aux-triple nvptx64").failed(1).contains("nvidia"));
    assert!(project.cumbia("cc1 a.cu -triple amdgcn -fcuda-is-device").failed(1).contains("amd"));
}

#[test]
fn relocatable_code_may_have_any_extern_shared_variable() {
    let project = project("a.cu", "extern __attribute__((shared)) float tile[16];");
    assert!(project.cumbia("cc1 a.cu").failed(1).contains("cannot be 'extern'"));
    project.cumbia("cc1 a.cu -fgpu-rdc").ok();
}

#[test]
fn an_amd_kernel_can_bound_its_work_group() {
    let project = project("a.cu", "__attribute__((global, amdgpu_flat_work_group_size(1, 96))) void kernel() {}");
    let ir = project.cumbia("cc1 a.cu -triple amdgcn -fcuda-is-device -emit-llvm -o -").ok();
    assert!(ir.contains(r#""amdgpu-flat-work-group-size"="1,96""#), "{ir}");
}

#[test]
fn opencl_warns_of_a_hidden_kernel() {
    let source = r#"__attribute__((visibility("hidden"))) kernel void k() {} // expected-warning {{will be ignored}}"#;
    project("a.cl", source).cumbia("cc1 -std=cl2.0 -verify -pedantic -fsyntax-only a.cl").ok();
}

#[test]
fn a_wrong_command_line_is_refused() {
    let project = project("a.cu", "");
    for flags in
        ["-triple i386-windows-msvc", "-triple amdgcn -target-cpu sm_90", "-x hip", "-fopenmp", "qualifiers.h", "-o"]
    {
        project.cumbia(&format!("cc1 a.cu {flags}")).failed(2);
    }
}
