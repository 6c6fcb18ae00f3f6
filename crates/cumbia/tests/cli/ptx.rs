//! The PTX that kernels compile to.

use std::collections::HashMap;

use expect_test::{Expect, expect, expect_file};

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
        expect![[r#"
            .version 9.0
            .target sm_75
            .address_size 64
            .visible .entry _Z5saxpyifPKfPf(
            .param .u32 _Z5saxpyifPKfPf_param_0,
            .param .f32 _Z5saxpyifPKfPf_param_1,
            .param .u64 .ptr .align 1 _Z5saxpyifPKfPf_param_2,
            .param .u64 .ptr .align 1 _Z5saxpyifPKfPf_param_3
            )
            {
            ld.param.b32 %r3, [_Z5saxpyifPKfPf_param_0];
            ld.param.b64 %rd3, [_Z5saxpyifPKfPf_param_2];
            cvta.to.global.u64 %rd1, %rd3;
            ld.param.b64 %rd4, [_Z5saxpyifPKfPf_param_3];
            cvta.to.global.u64 %rd2, %rd4;
            mov.u32 %r4, %ctaid.x;
            mov.u32 %r5, %ntid.x;
            mov.u32 %r6, %tid.x;
            mad.lo.s32 %r1, %r4, %r5, %r6;
            setp.ge.s32 %p1, %r1, %r3;
            @%p1 bra $L__BB0_2;
            ld.param.b32 %r2, [_Z5saxpyifPKfPf_param_1];
            mul.wide.s32 %rd5, %r1, 4;
            add.s64 %rd6, %rd1, %rd5;
            ld.global.nc.b32 %r7, [%rd6];
            add.s64 %rd7, %rd2, %rd5;
            ld.global.b32 %r8, [%rd7];
            fma.rn.f32 %r9, %r2, %r7, %r8;
            st.global.b32 [%rd7], %r9;
            $L__BB0_2:
            ret;
            }
        "#]],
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
        expect![[r#"
            .version 9.0
            .target sm_75
            .address_size 64
            .visible .const .align 4 .b8 factor[4] = {3};
            .visible .global .attribute(.managed) .align 4 .b8 total[4];
            .visible .entry _Z3sumv()
            .maxntid 32
            {
            .shared .align 16 .b8 _ZZ3sumvE6staged[128];
            ld.const.b32 %r1, [factor];
            mov.u32 %r2, %tid.x;
            mul.wide.u32 %rd1, %r2, 4;
            mov.b64 %rd2, _ZZ3sumvE6staged;
            add.s64 %rd3, %rd2, %rd1;
            st.shared.b32 [%rd3], %r1;
            bar.sync 0;
            xor.b32 %r3, %r2, 31;
            mul.wide.u32 %rd4, %r3, 4;
            add.s64 %rd5, %rd2, %rd4;
            ld.shared.b32 %r4, [%rd5];
            atom.global.add.u32 %r5, [total], %r4;
            ret;
            }
        "#]],
    );
}

#[test]
fn vectors_are_moved_whole() {
    check(
        "__global__ void swap(float4* out, const float4* in) { float4 v = *in; out[0] = {v.y, v.x, v.w, v.z}; out[1] = in[1]; }",
        expect![[r#"
            .version 9.0
            .target sm_75
            .address_size 64
            .visible .entry _Z4swapP6float4PKS_(
            .param .u64 .ptr .align 1 _Z4swapP6float4PKS__param_0,
            .param .u64 .ptr .align 1 _Z4swapP6float4PKS__param_1
            )
            {
            ld.param.b64 %rd1, [_Z4swapP6float4PKS__param_0];
            ld.param.b64 %rd2, [_Z4swapP6float4PKS__param_1];
            cvta.to.global.u64 %rd3, %rd2;
            cvta.to.global.u64 %rd4, %rd1;
            ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%rd3];
            st.global.v4.b32 [%rd4], {%r2, %r1, %r4, %r3};
            ld.global.v4.b32 {%r5, %r6, %r7, %r8}, [%rd3+16];
            st.global.v4.b32 [%rd4+16], {%r5, %r6, %r7, %r8};
            ret;
            }
        "#]],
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

/// The instructions that start with one of `families`, which ptxas must accept. A register is shown as the constant
/// that it holds, as `v` and a number if one of these instructions wrote it, and otherwise as `_`.
fn instructions(file: &str, families: &[&str]) -> String {
    let source = std::fs::read_to_string(crate::test_data("instructions").join(file)).unwrap();
    Project::new(&[("a.cu", &source)]).cumbia("build -c a.cu -arch=sm_80").ok();
    let (mut known, mut result, mut count) = (HashMap::<String, String>::new(), String::new(), 0);
    let text = ptx(&source, "-arch=sm_80");
    for statement in text.split([';', '\n']).map(str::trim) {
        let words: Vec<_> = statement.split([' ', ',', '{', '}', '[', ']']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            ["mov.b32" | "mov.b64", register, value] if !value.starts_with('%') => {
                let float = value.parse().ok().map(f32::from_bits).filter(|float| float.is_normal());
                known.insert(register.to_owned(), float.map_or(value.to_owned(), |float| format!("{float:?}")));
            }
            [opcode, ref operands @ ..] if families.iter().any(|family| opcode.starts_with(family)) => {
                let written = statement.split_once(' ').unwrap().1.split_once('}').unwrap().0.strip_prefix('{');
                for register in written.iter().flat_map(|list| list.split(", ")) {
                    known.insert(register.to_owned(), format!("v{count}"));
                    count += 1;
                }
                let shown = operands
                    .iter()
                    .map(|&word| if word.starts_with('%') { known.get(word).map_or("_", |value| value) } else { word });
                result += &format!("{opcode} {}\n", Vec::from_iter(shown).join(" "));
            }
            _ => {}
        }
    }
    result
}

#[test]
fn textures_and_surfaces() {
    expect_file![crate::test_data("instructions/textures.txt")]
        .assert_eq(&instructions("textures.cu", &["tex.", "tld4.", "suld.", "sust."]));
}

#[test]
fn tensor_cores() {
    expect_file![crate::test_data("instructions/matrices.txt")].assert_eq(&instructions("matrices.cu", &["wmma."]));
}
