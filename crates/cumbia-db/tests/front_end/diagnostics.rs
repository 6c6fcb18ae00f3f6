//! Diagnostics that the database finds or puts together: across sides, across views and across files.

use expect_test::{Expect, expect};

use crate::support::TestDb;

fn check(fixture: &str, expected: Expect) {
    expected.assert_eq(&TestDb::new(fixture).diagnostics());
}

#[test]
fn a_missing_header_is_the_only_error() {
    check(
        "#include <absent.h>\nint main() { return declared_there(); }",
        expect![[r#"
        /main.cu:1 `<absent.h>` error[missing-header]: cannot find the header `absent.h`
          = add its directory with `-I`
    "#]],
    );
}

#[test]
fn errors_come_once_and_in_source_order() {
    check(
        r#"
#include "util.h"
int late() { return second; }
__host__ __device__ int both() { return third; }
__global__ void kernel() { fourth(); }
//- /util.h
inline int early() { return first; }
"#,
        expect![[r#"
            /util.h:1 `first` error[undeclared]: `first` is not declared
            /main.cu:2 `second` error[undeclared]: `second` is not declared
            /main.cu:3 `third` error[undeclared]: `third` is not declared
            /main.cu:4 `fourth` error[undeclared]: `fourth` is not declared
        "#]],
    );
}

#[test]
fn an_error_in_one_view_says_which() {
    check(
        "
__host__ __device__ int lanes() {
#ifdef __CUDA_ARCH__
    return warp;
#endif
    return 1;
}",
        expect![[r#"
            /main.cu:3 `warp` error[undeclared]: `warp` is not declared
              = only when compiling for sm_75
        "#]],
    );
}

#[test]
fn a_template_that_is_never_used_is_still_parsed() {
    check(
        "template <class T> T twice(T value) { return value + ; }",
        expect![[r#"
        /main.cu:1 `;` error[syntax]: expected an expression, found `;`
    "#]],
    );
}

#[test]
fn an_error_in_an_instance_shows_who_asked_for_it() {
    check(
        "
template <class T> __global__ void first(T value) { value.x = 0; }
int main() { first<<<1, 1>>>(2); }",
        expect![[r#"
            /main.cu:1 `x` error[not-a-class]: `int` has no members
              /main.cu:1 `first` in the instantiation of `first<int>`
              /main.cu:2 `first` required from here
        "#]],
    );
}

#[test]
fn a_kernel_cannot_call_a_host_function() {
    check(
        "float gain();\n__global__ void amplify(float* out) { *out = gain(); }",
        expect![[r#"
            /main.cu:2 `gain` error[wrong-side]: reference to __host__ function 'gain' in __global__ function
              /main.cu:1 `gain` 'gain' declared here
              = mark 'gain' as `__host__ __device__` to use it on both sides
              fix: __host__ __device__ float gain();
        "#]],
    );
}

#[test]
fn a_wrong_call_shows_the_chain_from_the_kernel() {
    check(
        "
float gain();
inline __host__ __device__ float inner() { return gain(); }
inline __host__ __device__ float outer() { return inner(); }
__global__ void amplify(float* out) { *out = outer(); }",
        expect![[r#"
            /main.cu:2 `gain` error[wrong-side]: reference to __host__ function 'gain' in __host__ __device__ function
              /main.cu:1 `gain` 'gain' declared here
              /main.cu:3 `inner` called by 'outer'
              /main.cu:4 `outer` called by 'amplify'
              = mark 'gain' as `__host__ __device__` to use it on both sides
              fix: __host__ __device__ float gain();
        "#]],
    );
}

#[test]
fn a_wrong_call_that_is_never_emitted_is_no_error() {
    check(
        "
float gain();
inline __host__ __device__ float scaled() { return gain(); }
int main() { return scaled(); }",
        expect![[""]],
    );
}

#[test]
fn a_function_emitted_only_for_its_linkage_gets_a_warning() {
    check(
        "__device__ int lane() { return 0; }\n__host__ __device__ int next() { return lane() + 1; }",
        expect![[r#"
            /main.cu:2 `lane` warning[wrong-side-call]: reference to __device__ function 'lane' in __host__ __device__ function
              /main.cu:1 `lane` 'lane' declared here
              = mark 'lane' as `__host__ __device__` to use it on both sides
              fix: __device__ __host__ int lane() { return 0; }
        "#]],
    );
}

#[test]
fn a_library_may_fail_through_a_host_function() {
    check(
        "
#include <checked.h>
__global__ void kernel(int* out) { *out = checked(*out); }
//- /cuda/checked.h
[[noreturn]] void out_of_range();
constexpr int checked(int index) { return index < 4 ? index : (out_of_range(), 0); }",
        expect![[""]],
    );
}

#[test]
fn device_code_may_read_a_host_constant_but_no_variable() {
    check(
        "int offset = 1;\nconst int table[] = {1, 2};\n__global__ void kernel(int* out) { *out = table[*out] + offset; }",
        expect![[r#"
            /main.cu:3 `offset` error[wrong-side]: reference to __host__ variable 'offset' in __global__ function
              /main.cu:1 `offset` 'offset' declared here
              = pass its value as an argument, or make it `__device__`, `__constant__` or `constexpr`
        "#]],
    );
}

#[test]
fn the_views_must_lay_out_arguments_alike() {
    check(
        "
struct Settings {
#ifndef __CUDA_ARCH__
    void* log;
#endif
    int steps;
};
__global__ void run(int, Settings) {}",
        expect![[r#"
            /main.cu:7 `run` error[view-mismatch]: 'run' has a parameter (number 2) that the host and sm_75 lay out differently
              = on the host: 16 bytes aligned to 8, with pointer 'log' at byte 0
              = on sm_75: 4 bytes aligned to 4, with int 'steps' at byte 0
        "#]],
    );
}

#[test]
fn the_views_must_capture_alike() {
    check(
        "
template <class F> __global__ void run(F f) { f(); }
void start(int a, int b) {
    run<<<1, 1>>>([=] __device__ {
#ifdef __CUDA_ARCH__
        return a;
#else
        return b;
#endif
    });
}",
        expect![[r#"
            /main.cu:3 `run` error[view-mismatch]: 'run<start()::<lambda>>' has a parameter (number 1) that the host and sm_75 lay out differently
              /main.cu:1 `run` declared here
              = on the host: 4 bytes aligned to 4, with int 'b' at byte 0
              = on sm_75: 4 bytes aligned to 4, with int 'a' at byte 0
        "#]],
    );
}

#[test]
fn arguments_that_cannot_reach_a_kernel_intact() {
    check(
        "
struct Shape { virtual __host__ __device__ int sides() { return 0; } };
struct Huge { char bytes[40000]; };
__global__ void wide(long double) {}
__global__ void virtual_call(Shape) {}
__global__ void huge(Huge) {}",
        expect![[r#"
            /main.cu:3 `wide` error[view-mismatch]: 'wide' has a parameter (number 1) that holds a `long double`
              = the host stores it in 80 bits, and the GPU as a `double`
            /main.cu:4 `virtual_call` warning[kernel-argument]: 'virtual_call' has a parameter (number 1) with a vtable
              = the copy points to the host's table, so a virtual call through it fails on the GPU
            /main.cu:5 `huge` error[kernel-parameter-size]: 'huge' has 40000 bytes of parameters, and the limit is 32764
              = put the data in device memory and pass a pointer
        "#]],
    );
}

#[test]
fn a_kernel_must_exist_on_the_device() {
    check(
        "#ifndef __CUDA_ARCH__\nstatic __global__ void kernel() {}\nint main() { kernel<<<1, 1>>>(); }\n#endif",
        expect![[r#"
            /main.cu:3 `kernel` error[view-mismatch]: 'kernel' is defined for the host but not for sm_75
              /main.cu:2 `kernel` declared here
              = its declaration, and the types in it, must not depend on `__CUDA_ARCH__`
        "#]],
    );
}

#[test]
fn an_error_in_a_library_leads_with_the_users_line() {
    check(
        "
#include <library.h>
int main() { return outer(1); }
//- /cuda/library.h
template <class T> int inner(T value) { return value.size(); }
template <class T> int outer(T value) { return inner(value); }",
        expect![[r#"
            /main.cu:2 `outer` error[not-a-class]: `int` has no members
              /cuda/library.h:1 `size` the error is here, in a system header
              /cuda/library.h:1 `inner` in the instantiation of `inner<int>`
              /cuda/library.h:2 `inner` required from here
        "#]],
    );
}
