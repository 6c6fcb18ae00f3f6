//! The PTX that kernels compile to.

use expect_test::{Expect, expect};

use crate::Project;

/// Without comments, declarations of registers, and the suffixes of private names.
fn ptx(source: &str, flags: &str) -> String {
    let text = Project::new(&[("a.cu", source)]).cumbia(format!("build a.cu --emit ptx -o - {flags}").trim()).ok();
    let tidy = |line: &str| {
        let mut line = line.split("//").next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        while let Some(at) = line
            .rfind('$')
            .filter(|&at| line.get(at + 1..at + 13).is_some_and(|hash| u64::from_str_radix(hash, 16).is_ok()))
        {
            line.replace_range(at..at + 13, "");
        }
        line
    };
    text.lines()
        .map(tidy)
        .filter(|line| !line.is_empty() && !line.starts_with(".reg"))
        .map(|line| line + "\n")
        .collect()
}

fn check(source: &str, expected: Expect) {
    expected.assert_eq(&ptx(source, ""));
}

#[test]
fn saxpy() {
    check(
        "__global__ void saxpy(int n, float a, const float* __restrict__ x, float* __restrict__ y) {
             int i = blockIdx.x * blockDim.x + threadIdx.x;
             if (i < n) y[i] = a * x[i] + y[i];
         }",
        expect![""],
    );
}

#[test]
fn each_kind_of_memory() {
    check(
        "__constant__ int factor = 3;
         __managed__ int total;
         __global__ void __launch_bounds__(32) sum() {
             __shared__ int staged[32];
             staged[threadIdx.x] = factor;
             __syncthreads();
             atomicAdd(&total, staged[31 - threadIdx.x]);
         }",
        expect![""],
    );
}

#[test]
fn vectors_are_moved_whole() {
    check(
        "__global__ void swap(float4* out, const float4* in) { float4 v = *in; out[0] = {v.y, v.x, v.w, v.z}; out[1] = in[1]; }",
        expect![""],
    );
}

#[test]
fn a_kernel_that_only_the_host_instantiates_survives_every_level() {
    let source = "template <class T> __global__ void kernel(T) {}
        void launch() {
        #ifndef __CUDA_ARCH__
            kernel<<<1, 1>>>(1);
        #endif
        }";
    for level in ["-O0", "-O1", "-O2", "-O3"] {
        assert!(ptx(source, level).contains(".entry _Z6kernelIiEvT_("), "{level}");
    }
}

#[test]
fn math_flags_choose_the_instructions() {
    let source = "__global__ void f(float* x) { x[0] = sqrtf(x[1]) / x[2] + x[3] * x[4]; }";
    for (flags, instructions) in [
        ("", ["sqrt.rn.f32", "div.rn.f32", "fma.rn.f32"]),
        ("--use_fast_math", ["sqrt.approx.ftz.f32", "div.approx.ftz.f32", "fma.rn.ftz.f32"]),
        ("-fmad=false -ftz=true", ["sqrt.rn.ftz.f32", "div.rn.ftz.f32", "mul.rn.ftz.f32"]),
    ] {
        let text = ptx(source, flags);
        assert!(instructions.iter().all(|instruction| text.contains(instruction)), "{flags}\n{text}");
    }
}
