//! Code objects for AMD GPUs. Nothing here runs one, so the tests read what the loader would.

use expect_test::expect;

use crate::{Project, finish, test_data};

const KERNELS: &str = "#include <cuda_runtime.h>
struct Pair { char tag; double value; };
__device__ int counter;
__constant__ float scale = 2;
__device__ __noinline__ Pair swap(Pair pair) { return {char(pair.value), double(pair.tag)}; }
template <class T> __global__ void unused(T) {}
static __global__ void quiet() {}
__global__ void __launch_bounds__(256) reduce(float* out, Pair pair) {
    __shared__ float partial[8];
    float sum = sinf(out[blockIdx.x * blockDim.x + threadIdx.x]) * scale + swap(pair).value;
    for (int delta = 16; delta > 0; delta /= 2) sum += __shfl_down_sync(~0u, sum, delta);
    if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = sum;
    __syncthreads();
    if (__syncthreads_or(sum > 0)) atomicAdd(out, partial[atomicAdd(&counter, 1) % 8]);
}
int main() { reduce<<<1, 256>>>(nullptr, {}); return cudaDeviceSynchronize(); }
";

/// With a toolkit that does not exist, since none may be used.
fn build(project: &Project, flags: &str) -> crate::Finished {
    finish(project.command(&format!("build {flags} --message-format short")).env("CUDA_PATH", "/nonexistent"))
}

#[test]
fn kernels_and_variables_stay_visible_to_the_loader() {
    let project = Project::new(&[("a.cu", KERNELS)]);
    build(&project, "a.cu -arch=gfx942 -fvisibility=hidden").ok();
    let table = project.tool("readelf --dyn-syms --wide a.hsaco").ok();
    let describe = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, kind @ ("FUNC" | "OBJECT"), _, visibility, _, name] => Some(format!("{name} {kind} {visibility}\n")),
        _ => None,
    };
    let mut symbols: Vec<_> = table.lines().filter_map(describe).collect();
    symbols.sort();
    expect![[r#"
        _Z6reducePf4Pair FUNC PROTECTED
        _Z6reducePf4Pair.kd OBJECT PROTECTED
        _ZL5quietv FUNC PROTECTED
        _ZL5quietv.kd OBJECT DEFAULT
        counter OBJECT PROTECTED
        scale OBJECT PROTECTED
    "#]]
    .assert_eq(&symbols.concat());

    project.cumbia("build -c a.cu -fvisibility=hidden").ok();
    let host = project.tool("readelf --syms --wide a.o").ok();
    assert!(host.lines().any(|line| line.ends_with("_Z6reducePf4Pair") && line.contains("HIDDEN")), "{host}");
}

#[test]
fn a_kernel_has_the_address_spaces_and_operations_of_its_target() {
    let text = build(&Project::new(&[("a.cu", KERNELS)]), "a.cu -arch=gfx1100 --emit llvm-ir -o -").ok();
    for part in [
        "amdgpu_kernel void @_Z6reducePf4Pair(ptr addrspace(1)",
        "byref([16 x i8]) align 8",
        "@scale = addrspace(4)",
        "addrspace(3) global",
        "@llvm.amdgcn.workitem.id.x",
        "@llvm.amdgcn.s.barrier",
        "@llvm.amdgcn.ds.bpermute",
        "syncscope(\"agent\")",
        "\"amdgpu-flat-work-group-size\"=\"1,256\"",
    ] {
        assert!(text.contains(part), "{part}\n{text}");
    }
}

#[test]
fn programs_compile_for_both_sizes_of_wavefront() {
    let project = Project::new(&[]);
    for name in ["c_matmul_tiled", "c_histogram_streams", "c_reduce_shuffle", "nbody_operators", "scan_templates"] {
        for flags in ["-arch=gfx90a -O0", "-arch=gfx1201"] {
            let source = test_data(&format!("programs/{name}.cu"));
            finish(project.command(&format!("build -o out {flags}")).arg(source)).ok();
            assert!(project.read("out").starts_with(b"\x7fELF"));
        }
    }
}

#[test]
fn what_needs_a_runtime_or_is_ptx_is_refused() {
    let source = "__managed__ int x;\n__global__ void k() {\n    printf(\"%d\", x);\n    asm(\"exit;\");\n}\n";
    let project = Project::new(&[("a.cu", source)]);
    expect![[r#"
        a.cu:1:17: error: a '__managed__' variable on an AMD GPU is not supported yet
        a.cu:3:5: error: 'printf' is not supported in device code yet
        /<cumbia>/amdgpu/cuda_runtime.h:188:22: note: declared here
        a.cu:4:5: error: inline assembly for an AMD GPU is not supported yet
    "#]]
    .assert_eq(&build(&project, "a.cu -arch=gfx942").failed(1));
    project.cumbia("run a.cu -arch=gfx942").failed(2);
}
