//! The answers of the queries about declarations, what each view emits, and the IR that comes out.

use std::fmt::Write;

use cumbia_db::{Options, cuda_target_of, decl_must_be_emitted, linkage_visibility, unit_decls};
use cumbia_rules::Visibility;
use cumbia_target::GpuArch;
use expect_test::{Expect, expect};

use crate::support::{TestDb, cuda_options};

pub(crate) fn check_queries(fixture: &str, options: Options, expected: Expect) {
    let mut test = TestDb::with_options(fixture, options);
    test.compile();
    let (db, mut text) = (&test.db, String::new());
    for &view in test.unit.views(db) {
        writeln!(text, "{}", view.target(db)).unwrap();
        for decl in unit_decls(db, view) {
            let (target, info) = (cuda_target_of(db, decl).unwrap(), linkage_visibility(db, decl).unwrap());
            let root = if decl_must_be_emitted(db, decl) { ", must be emitted" } else { "" };
            writeln!(text, "  {}: {target}, {:?}, {:?}{root}", decl.text(db), info.linkage, info.visibility).unwrap();
        }
    }
    expected.assert_eq(&text);
}

/// Lists each GPU's definitions and what the host registers for it.
pub(crate) fn check_device(fixture: &str, options: Options, expected: Expect) {
    let mut text = String::new();
    for device in &TestDb::with_options(fixture, options).compile().devices {
        for definition in &device.definitions {
            writeln!(text, "{} {:?} {}", device.arch, definition.header().linkage, definition.name()).unwrap();
        }
        let kernels = device.kernels.iter().map(|kernel| (kernel.host, kernel.device));
        for (host, device) in kernels.chain(device.variables.iter().map(|variable| (variable.host, variable.device))) {
            writeln!(text, "registers {host}{}", if host == device { String::new() } else { format!(" as {device}") })
                .unwrap();
        }
    }
    expected.assert_eq(&text);
}

#[test]
fn targets_linkage_and_roots() {
    check_queries(
        "
int counter;
__constant__ float gain;
inline int helper() { return 1; }
constexpr int square(int x) { return x * x; }
__device__ int merged();
__host__ int merged() { return 2; }
__global__ void kernel() {}
static __global__ void own_kernel() {}
template <class T> __global__ void fill(T*) {}
template __global__ void fill<int>(int*);",
        Options { visibility: Some(Visibility::Hidden), ..cuda_options() },
        expect![[r#"
            host
              counter: __host__, External, Hidden, must be emitted
              gain: __device__, External, Hidden, must be emitted
              helper: __host__, LinkOnceOdr, Hidden
              square: __host__ __device__, LinkOnceOdr, Hidden
              merged: __host__ __device__, External, Hidden, must be emitted
              kernel: __global__, External, Hidden, must be emitted
              own_kernel: __global__, Internal, Default
              fill<int>: __global__, WeakOdr, Hidden, must be emitted
            sm_75
              counter: __host__, External, Hidden
              gain: __device__, External, Protected, must be emitted
              helper: __host__, LinkOnceOdr, Hidden
              square: __host__ __device__, LinkOnceOdr, Hidden
              merged: __host__ __device__, External, Hidden
              kernel: __global__, External, Protected, must be emitted
              own_kernel: __global__, Internal, Default
              fill<int>: __global__, WeakOdr, Protected, must be emitted
        "#]],
    );
}

#[test]
fn a_kernel_that_only_the_host_instantiates_reaches_every_gpu() {
    let mut options = cuda_options();
    options.cuda.as_mut().unwrap().gpus.push(GpuArch::parse("sm_90").unwrap());
    check_device(
        "
template <class T> __global__ void templated_kernel(T) {}
int main() {
#ifndef __CUDA_ARCH__
    templated_kernel<<<1, 1>>>(0);
#endif
}",
        options,
        expect![[r#"
            sm_75 LinkOnce _Z16templated_kernelIiEvT_
            registers _Z16templated_kernelIiEvT_
            sm_90 LinkOnce _Z16templated_kernelIiEvT_
            registers _Z16templated_kernelIiEvT_
        "#]],
    );
}

const UNUSED: &str = "
static __global__ void unused() {}
static __global__ void launched() {}
static __device__ int unread;
static __device__ int named;
__device__ int helper() { return 1; }
template <class T> __global__ void instance() {}
inline void never_called() { instance<int><<<1, 1>>>(); }
void* start() { launched<<<1, 1>>>(); return &named; }";

#[test]
fn what_no_emitted_code_refers_to_is_left_out() {
    check_device(
        UNUSED,
        cuda_options(),
        expect![[r#"
        sm_75 Internal _ZL8launchedv
        sm_75 Internal _ZL5named
        registers _ZL8launchedv
        registers _ZL5named
    "#]],
    );
}

#[test]
fn what_is_emitted_though_nothing_uses_it() {
    check_queries(
        "
int only_declared();
static void unused() {}
__attribute__((used)) static void kept() {}
__attribute__((constructor)) static void before_main() {}
__attribute__((destructor)) static void after_main() {}
static int quiet = 1;
static int has_effect = only_declared();
__device__ void unreached() {}
__attribute__((used)) static __device__ void kept_on_device() {}",
        cuda_options(),
        expect![[r#"
            host
              only_declared: __host__, Imported, Default
              unused: __host__, Internal, Default
              kept: __host__, Internal, Default, must be emitted
              before_main: __host__, Internal, Default, must be emitted
              after_main: __host__, Internal, Default, must be emitted
              quiet: __host__, Internal, Default
              has_effect: __host__, Internal, Default, must be emitted
              unreached: __device__, External, Default
              kept_on_device: __device__, Internal, Default
            sm_75
              only_declared: __host__, Imported, Default
              unused: __host__, Internal, Default
              kept: __host__, Internal, Default
              before_main: __host__, Internal, Default
              after_main: __host__, Internal, Default
              quiet: __host__, Internal, Default
              has_effect: __host__, Internal, Default
              unreached: __device__, External, Default
              kept_on_device: __device__, Internal, Default, must be emitted
        "#]],
    );
}

#[test]
fn a_vtable_is_emitted_with_its_key_function() {
    let program = TestDb::new(
        "
struct Here { virtual void key(); };
void Here::key() {}
struct Elsewhere { virtual void key(); virtual void other(); };
void Elsewhere::other() {}",
    )
    .compile();
    let defines = |name| program.host.iter().any(|definition| definition.name().as_str() == name);
    assert!(defines("_ZTV4Here") && !defines("_ZTV9Elsewhere"));
}

#[test]
fn a_standalone_module_keeps_its_static_kernels() {
    check_device(
        UNUSED,
        Options { keep_static_kernels: true, ..cuda_options() },
        expect![[r#"
        sm_75 Internal _ZL6unusedv
        sm_75 Internal _ZL8launchedv
        sm_75 Internal _ZL5named
        registers _ZL8launchedv
        registers _ZL5named
    "#]],
    );
}

#[test]
fn a_closure_is_matched_by_where_it_is_written() {
    check_device(
        "
template <class F> __global__ void run(F f) { f(); }
int main() {
#ifndef __CUDA_ARCH__
    [] {}();
#endif
    run<<<1, 1>>>([] __device__ {});
}",
        cuda_options(),
        expect![[r#"
            sm_75 Internal _Z3runIZ4mainEUlvE_EvT_
            sm_75 Internal _ZZ4mainENKUlvE_clEv
            registers _Z3runIZ4mainEUlvE0_EvT_ as _Z3runIZ4mainEUlvE_EvT_
        "#]],
    );
}

#[test]
fn every_kind_of_template_argument_crosses_to_the_device() {
    check_device(
        "
namespace outer { inline namespace v1 { template <class T, int N> struct Box { struct Inner {}; enum Kind { A, B }; }; } }
typedef struct { int x; } Plain;
struct Point { int x, y; __device__ int sum() const { return x + y; } };
__device__ int twice(int x) { return 2 * x; }
__device__ float twice(float x) { return 2 * x; }
__device__ int total;
template <class... T> __global__ void types() {}
template <template <class, int> class B> __global__ void templates() {}
template <auto... V> __global__ void values() {}
template <bool> struct If {};
template <> struct If<true> { using type = int; };
template <class T, typename If<sizeof(T) == 1>::type = 0> __global__ void pick(T* out) { *out = twice(1); }
template <class T, typename If<sizeof(T) != 1>::type = 0> __global__ void pick(T* out) { *out = twice(1.f); }
template <class T> struct Launcher {
    void operator()() const { struct Local {}; types<Local><<<1, 1>>>(); }
};
int main() {
    using B = outer::Box<const char*, -3>;
    types<B::Inner, Plain, int (&)[2], void (*)(int, ...) noexcept, int Point::*><<<1, 1>>>();
    templates<outer::Box><<<1, 1>>>();
    values<B::B, 'c', nullptr, &total, static_cast<int (*)(int)>(twice), &Point::y, &Point::sum><<<1, 1>>>();
    pick<<<1, 1>>>((long*)nullptr);
    Launcher<short>()();
}",
        cuda_options(),
        expect![[r#"
            sm_75 External total
            sm_75 LinkOnce _Z5typesIJN5outer2v13BoxIPKcLin3EE5InnerE5PlainRA2_iPDoFvizEM5PointiEEvv
            sm_75 LinkOnce _Z9templatesIN5outer2v13BoxEEvv
            sm_75 LinkOnce _Z6valuesIJLN5outer2v13BoxIPKcLin3EE4KindE1ELc99ELDnEXadL_Z5totalEEXadL_Z5twiceiEEXadL_ZN5Point1yEEEXadL_ZNKS7_3sumEvEEEEvv
            sm_75 LinkOnce _Z4pickIlLi0EEvPT_
            sm_75 LinkOnce _Z5typesIJZNK8LauncherIsEclEvE5LocalEEvv
            sm_75 External _Z5twicef
            registers _Z5typesIJN5outer2v13BoxIPKcLin3EE5InnerE5PlainRA2_iPDoFvizEM5PointiEEvv
            registers _Z9templatesIN5outer2v13BoxEEvv
            registers _Z6valuesIJLN5outer2v13BoxIPKcLin3EE4KindE1ELc99ELDnEXadL_Z5totalEEXadL_Z5twiceiEEXadL_ZN5Point1yEEEXadL_ZNKS7_3sumEvEEEEvv
            registers _Z4pickIlLi0EEvPT_
            registers _Z5typesIJZNK8LauncherIsEclEvE5LocalEEvv
            registers total
        "#]],
    );
}

#[test]
fn an_unnamed_namespace_is_named_after_the_path_of_its_unit() {
    let source = "namespace { __global__ void kernel() {} }\nvoid start() { kernel<<<1, 1>>>(); }\n";
    let mut test = TestDb::new(&format!("{source}//- /other.cu\n{source}"));
    let symbol = |program: &cumbia_db::Program| program.devices[0].kernels[0].device;
    let first = symbol(&test.compile());
    test.replace("void start", "int added;\nvoid start");
    assert_eq!(symbol(&test.compile()), first);
    let other = test.db.add_unit(cumbia_source::FileId::new("/other.cu"), cuda_options());
    assert_ne!(symbol(&test.db.analyze(other)), first);
}

#[test]
fn ir_of_a_kernel() {
    let program =
        TestDb::new("__global__ void scale(float* data, float factor) { data[threadIdx.x] *= factor; }").compile();
    expect![[r#"
        kernel _Z5scalePff(ptr, f32) -> void {
        b0:
          %2: ptr = Alloca 8 align 8
          %4: ptr = Alloca 4 align 4
          %9: ptr = Alloca 4 align 4
          Jump b2
        b2:
          Store %2 <- $0 align 8
          Store %4 <- $1 align 4
          %6: f32 = Load %4 align 4
          %7: ptr = Load %2 align 8
          %8: i32 = Call llvm.nvvm.read.ptx.sreg.tid.x() as () -> i32
          Store %9 <- %8 align 4
          %11: i32 = Load %9 align 4
          %12: i64 = ZeroExtend %11
          %13: ptr = Offset %7 + %12 * 4
          %14: f32 = Load %13 align 4
          %15: f32 = FloatMul %14, %6
          Store %13 <- %15 align 4
          Jump b1
        b1:
          Return
        }
    "#]]
    .assert_eq(&program.devices[0].definitions[0].to_string());
}

#[test]
fn variables_are_initialized_in_order_of_declaration() {
    let program = TestDb::new("int next();\nextern int second;\nint read() { return second; }\nstatic int first = next();\nint second = next();").compile();
    expect![[r#"
        declare __cumbia_initialize__ZL5first() -> void unwinds
        declare __cumbia_initialize_second() -> void unwinds
        function internal __cumbia_initialize() -> void unwinds constructor=65535 {
        b0:
          Call @__cumbia_initialize__ZL5first() as () -> void unwinds
          Call @__cumbia_initialize_second() as () -> void unwinds
          Return
        }
    "#]]
    .assert_eq(&program.host.last().unwrap().to_string());
}
