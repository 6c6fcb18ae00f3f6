//! What belongs to one machine: `asm`, named registers, builtins, and the attributes that tune a kernel.

use expect_test::expect;

use crate::rules::check;

const EACH_VIEW: &[&str] = &["cc1-host -fsyntax-only", "cc1-device -fsyntax-only"];

#[test]
fn asm_is_judged_where_its_function_is_compiled() {
    check(
        EACH_VIEW,
        r#"
void on_host(short n) { asm("" : "=h"(n)); asm("" : "=D"(n) : [in] "rm"(n) : "%r11d", "xmm15", "memory"); }
__device__ void on_device(short n) { asm("" : "=h"(n)); asm("" : : "S"(n)); asm("" : "h"(n)); }
inline __host__ __device__ void unused() { asm("" : : : "nowhere"); }
inline __host__ __device__ void used() { asm("" : : : "cc",
    "rcx"); }
__global__ void kernel() { used(); }"#,
        expect![[r#"
            [cc1-host -fsyntax-only]
            /main.cu:1 `n` error[asm-constraint]: invalid output constraint '=h' in asm
            [cc1-device -fsyntax-only]
            /main.cu:2 `n` error[asm-constraint]: invalid input constraint 'S' in asm
            /main.cu:2 `n` error[asm-constraint]: invalid output constraint 'h' in asm
            /main.cu:5 `"rcx"` error[asm-register]: unknown register name 'rcx' in asm
              /main.cu:6 `used` called by 'kernel'
        "#]],
    );
}

#[test]
fn a_named_register_must_exist() {
    check(
        &["", "cc1-host -fsyntax-only", "cc1-device -fsyntax-only"],
        r#"
void good() { register long a asm("r12") = 0; }
void bad() { register long b asm("r99") = 0; }
__global__ void kernel() { register long c asm("r12") = 0; }
void unnamed() { register int d = 0; }"#,
        expect![[r#"
            []
            /main.cu:2 `b` error[asm-register]: unknown register name 'r99' in asm
            /main.cu:3 `c` error[asm-register]: unknown register name 'r12' in asm
            [cc1-host -fsyntax-only]
            /main.cu:2 `b` error[asm-register]: unknown register name 'r99' in asm
            /main.cu:4 `d` error[misplaced]: ISO C++17 does not allow 'register' storage class specifier
            [cc1-device -fsyntax-only]
            /main.cu:3 `c` error[asm-register]: unknown register name 'r12' in asm
            /main.cu:4 `d` error[misplaced]: ISO C++17 does not allow 'register' storage class specifier
        "#]],
    );
}

#[test]
fn a_builtin_belongs_to_its_machine() {
    check(
        EACH_VIEW,
        "
int lane() { return __nvvm_read_ptx_sreg_laneid(); }
__global__ void spin() { __builtin_ia32_pause(); __nvvm_membar_cta(); }",
        expect![[r#"
            [cc1-host -fsyntax-only]
            /main.cu:1 `__nvvm_read_ptx_sreg_laneid` error[wrong-side]: reference to __device__ function '__nvvm_read_ptx_sreg_laneid' in __host__ function
            [cc1-device -fsyntax-only]
            /main.cu:2 `__builtin_ia32_pause` error[wrong-side]: reference to __host__ function '__builtin_ia32_pause' in __global__ function
        "#]],
    );
}

#[test]
fn what_cannot_be_compiled_yet_passes_only_a_check_of_syntax() {
    for (source, expected) in [
        (
            r#"extern "C" void first() {} void second() __attribute__((alias("first")));"#,
            expect![[r#"
            [cc1-device]
            /main.cu:1 `alias` error[unsupported]: the `alias` attribute is not supported yet
            [cc1-device -fsyntax-only]
        "#]],
        ),
        (
            r#"register long stack asm("rsp");"#,
            expect![[r#"
            [cc1-device]
            /main.cu:1 `stack` error[unsupported]: a global variable in a named register is not supported yet
            [cc1-device -fsyntax-only]
        "#]],
        ),
        (
            "__device__ int count(int n, ...) { return n; }",
            expect![[r#"
            [cc1-device]
            /main.cu:1 `count` error[unsupported]: a function with '...' in device code is not supported yet
            [cc1-device -fsyntax-only]
        "#]],
        ),
    ] {
        check(&["cc1-device", "cc1-device -fsyntax-only"], source, expected);
    }
}

#[test]
fn a_kernels_tuning_takes_integers() {
    check(
        &["", "cc1-host"],
        "
int variable;
__attribute__((amdgpu_num_vgpr(variable))) __global__ void a() {}
__attribute__((amdgpu_flat_work_group_size(8))) __global__ void b() {}
__attribute__((amdgpu_waves_per_eu(4, 1))) __global__ void c() {}
__attribute__((reqd_work_group_size(1, 1, 1))) __global__ void d() {}
template <class Size> __attribute__((launch_bounds(Size))) __global__ void e() {}
template <class Size> __attribute__((launch_bounds(Size::value, sizeof(Size)))) __global__ void f() {}",
        expect![[r#"
            []
            /main.cu:6 `Size` error[attribute]: 'Size' does not refer to a value
            [cc1-host]
            /main.cu:2 `variable` error[not-constant]: this is not a constant expression: it reads a variable that is not constant
            /main.cu:3 `amdgpu_flat_work_group_size` error[attribute]: 'amdgpu_flat_work_group_size' attribute takes 2 arguments
            /main.cu:4 `amdgpu_waves_per_eu` error[attribute]: 'amdgpu_waves_per_eu' attribute argument is invalid: min must not be greater than max
            /main.cu:5 `d` error[attribute]: attribute 'reqd_work_group_size' can only be applied to an OpenCL kernel function
            /main.cu:6 `Size` error[attribute]: 'Size' does not refer to a value
        "#]],
    );
}
