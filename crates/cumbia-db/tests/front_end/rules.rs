//! The exact texts of the host/device rules, the options that change them, and `explain`.

use cumbia_db::Options;
use cumbia_preprocess::MacroOption;
use cumbia_rules::Visibility;
use cumbia_target::{GpuArch, Target};
use expect_test::{Expect, expect};

use crate::emission::{check_device, check_queries};
use crate::support::{TestDb, cuda_options};

/// `cc1-host` and `cc1-device` ask for one view under clang's rules.
fn options(flags: &str) -> Options {
    let mut options = cuda_options();
    options.warnings.apply_flag("-Wno-unused");
    for flag in flags.split_whitespace() {
        match flag {
            "cc1-host" | "cc1-device" => {
                options.lone_view =
                    Some(if flag == "cc1-host" { Target::Host } else { Target::Gpu(GpuArch::default()) });
                options.preprocess.pre_includes.push("cuda_runtime.h".into());
                options.rules.is_clang = true;
            }
            "-fsyntax-only" => options.rules.is_syntax_only = true,
            "check" => options.is_check_only = true,
            "-fcuda-allow-host-calls-from-host-device" => options.rules.allows_host_calls = true,
            "-fcuda-disable-target-call-checks" => options.rules.disables_call_checks = true,
            "-fvisibility=hidden" => options.visibility = Some(Visibility::Hidden),
            "-fvisibility-inlines-hidden" => options.hides_inlines = true,
            _ if let Some(name) = flag.strip_prefix("-D") => {
                options.preprocess.macros.push(MacroOption::Define(name.into()))
            }
            _ => assert!(options.warnings.apply_flag(flag), "{flag}"),
        }
    }
    options
}

/// The diagnostics under each set of flags.
pub(crate) fn check(flag_sets: &[&str], fixture: &str, expected: Expect) {
    let under = |flags: &&str| format!("[{flags}]\n{}", TestDb::with_options(fixture, options(flags)).diagnostics());
    expected.assert_eq(&flag_sets.iter().map(under).collect::<String>());
}

const EACH_MODE: &[&str] = &["", "cc1-host", "cc1-device"];

#[test]
fn a_defaulted_member_takes_its_side_from_what_it_calls() {
    check_queries(
        "
struct OnHost { OnHost(); ~OnHost(); };
struct OnDevice { __device__ OnDevice(); };
struct Both { __host__ __device__ Both(); };
struct A : OnHost, Both { A() = default; ~A() = default; };
struct B { Both both; OnDevice array[2]; B() = default; B(const B&) = default; };
struct C : OnHost { B nested; C() = default; };
struct D : Both { D() = default; };",
        options(""),
        expect![[r#"
            host
              OnHost::OnHost: __host__, Imported, Default
              OnHost::~OnHost: __host__, Imported, Default
              OnDevice::OnDevice: __device__, Imported, Default
              Both::Both: __host__ __device__, Imported, Default
              A::A: __host__, LinkOnceOdr, Default
              A::~A: __host__, LinkOnceOdr, Default
              B::B: __device__, LinkOnceOdr, Default
              B::B: __host__ __device__, LinkOnceOdr, Default
              C::C: invalid, LinkOnceOdr, Default
              D::D: __host__ __device__, LinkOnceOdr, Default
            sm_75
              OnHost::OnHost: __host__, Imported, Default
              OnHost::~OnHost: __host__, Imported, Default
              OnDevice::OnDevice: __device__, Imported, Default
              Both::Both: __host__ __device__, Imported, Default
              A::A: __host__, LinkOnceOdr, Default
              A::~A: __host__, LinkOnceOdr, Default
              B::B: __device__, LinkOnceOdr, Default
              B::B: __host__ __device__, LinkOnceOdr, Default
              C::C: invalid, LinkOnceOdr, Default
              D::D: __host__ __device__, LinkOnceOdr, Default
        "#]],
    );
}

#[test]
fn a_member_with_no_side_names_both_callees() {
    check(
        &[""],
        "struct H { H(); };\nstruct D { __device__ D() {} };\nstruct Torn : H, D {};\nvoid host() { Torn torn; }\n__device__ void device() { Torn torn; }",
        expect![[r#"
            []
            /main.cu:4 `torn` error[wrong-side]: reference to function 'Torn', which can run on neither side
              /main.cu:3 `Torn` it must call both the __host__ function 'H::H' and the __device__ function 'D::D'
            /main.cu:5 `torn` error[wrong-side]: reference to function 'Torn', which can run on neither side
              /main.cu:3 `Torn` it must call both the __host__ function 'H::H' and the __device__ function 'D::D'
        "#]],
    );
}

#[test]
fn redeclarations_merge_except_under_clangs_rules() {
    check(
        &["", "cc1-host"],
        "
__device__ int opposite();
int opposite() { return 1; }
__host__ __device__ int both();
__device__ int both() { return 2; }",
        expect![[r#"
            []
            [cc1-host]
            /main.cu:4 `both` error[side-overload]: __device__ function 'both' cannot overload __host__ __device__ function 'both'
              /main.cu:3 `both` previous declaration is here
        "#]],
    );
}

#[test]
fn each_side_calls_its_own_overload() {
    let fixture = "
struct S { __host__ int get(); __device__ int get(); };
__device__ int S::get() { return 2; }
__host__ int S::get() { return 1; }
inline __host__ __device__ int either() { return S().get(); }
__global__ void kernel(int* out) { *out = either(); }
int main() { return either(); }";
    let program = TestDb::new(fixture).compile();
    let results = [&program.host, &program.devices[0].definitions].map(|definitions| {
        let text =
            definitions.iter().find(|definition| definition.name().as_str() == "_ZN1S3getEv").unwrap().to_string();
        ["i32 1", "i32 2"].map(|constant| text.contains(constant))
    });
    assert_eq!(results, [[true, false], [false, true]]);
}

#[test]
fn overloads_by_side_may_have_prototypes() {
    let fixture = "
__host__ int lanes();
__device__ int lanes();
__host__ int lanes() { return 1; }
__device__ int lanes() { return 32; }";
    check_queries(
        fixture,
        options(""),
        expect![[r#"
        host
          lanes: __host__, External, Default, must be emitted
          lanes: __device__, External, Default
        sm_75
          lanes: __host__, External, Default
          lanes: __device__, External, Default
    "#]],
    );
}

#[test]
fn what_nvcc_would_refuse() {
    check(
        &["", "-Wnvcc-compat", "-Wnvcc-compat -D__CUDACC_RELAXED_CONSTEXPR__ -D__CUDACC_EXTENDED_LAMBDA__"],
        "
int lanes() { return 1; }
__device__ int lanes() { return 32; }
constexpr int half(int x) { return x / 2; }
constexpr int table[] = {1, 2};
template <class F> __global__ void run(F f, int* out) { *out = f() + half(*out) + table[*out]; }
void start(int* out) { run<<<1, 1>>>([] __device__ { return lanes(); }, out); }",
        expect![[r#"
            []
            [-Wnvcc-compat]
            /main.cu:2 `lanes` warning[nvcc-compat]: nvcc takes this for a second definition of 'lanes'
              /main.cu:1 `lanes` the other side's definition
              = write one `__host__ __device__` function, and choose in it with `__CUDA_ARCH__`
            /main.cu:5 `half` warning[nvcc-compat]: nvcc lets device code call 'half' only with --expt-relaxed-constexpr
              /main.cu:6 `run` required from here
            /main.cu:5 `table` warning[nvcc-compat]: nvcc gives the device no copy of the constant 'table'
              /main.cu:6 `run` required from here
            /main.cu:6 `run` warning[nvcc-compat]: 'run<start()::<lambda>>' is given a lambda, which nvcc takes only with --extended-lambda
              /main.cu:5 `run` declared here
            [-Wnvcc-compat -D__CUDACC_RELAXED_CONSTEXPR__ -D__CUDACC_EXTENDED_LAMBDA__]
            /main.cu:2 `lanes` warning[nvcc-compat]: nvcc takes this for a second definition of 'lanes'
              /main.cu:1 `lanes` the other side's definition
              = write one `__host__ __device__` function, and choose in it with `__CUDA_ARCH__`
            /main.cu:5 `table` warning[nvcc-compat]: nvcc gives the device no copy of the constant 'table'
              /main.cu:6 `run` required from here
        "#]],
    );
}

#[test]
fn who_may_call_whom() {
    check(
        EACH_MODE,
        "
void host();
__device__ void device() {}
__global__ void kernel() {}
static void unused() { device(); }
__device__ void unused_too() { auto pointer = host; }
__global__ void launcher() { kernel<<<1, 1>>>(); }",
        expect![[r#"
            []
            /main.cu:4 `device` error[wrong-side]: reference to __device__ function 'device' in __host__ function
              /main.cu:2 `device` 'device' declared here
              = mark 'device' as `__host__ __device__` to use it on both sides
              fix: __device__ __host__ void device() {}
            /main.cu:5 `host` error[wrong-side]: reference to __host__ function 'host' in __device__ function
              /main.cu:1 `host` 'host' declared here
              = mark 'host' as `__host__ __device__` to use it on both sides
              fix: __host__ __device__ void host();
            /main.cu:6 `kernel` error[wrong-side]: reference to __global__ function 'kernel' in __global__ function
              /main.cu:3 `kernel` 'kernel' declared here
              = launching a kernel from a kernel is not supported yet
            [cc1-host]
            /main.cu:4 `device` error[wrong-side]: no matching function for call to 'device'
              /main.cu:2 `device` candidate function not viable: call to __device__ function from __host__ function
            /main.cu:6 `kernel` error[wrong-side]: no matching function for call to 'kernel'
              /main.cu:3 `kernel` candidate function not viable: call to __global__ function from __global__ function
            [cc1-device]
            /main.cu:4 `device` error[wrong-side]: no matching function for call to 'device'
              /main.cu:2 `device` candidate function not viable: call to __device__ function from __host__ function
            /main.cu:5 `host` error[wrong-side]: reference to __host__ function 'host' in __device__ function
              /main.cu:1 `host` 'host' declared here
              = mark 'host' as `__host__ __device__` to use it on both sides
              fix: __host__ __device__ void host();
            /main.cu:6 `kernel` error[wrong-side]: no matching function for call to 'kernel'
              /main.cu:3 `kernel` candidate function not viable: call to __global__ function from __global__ function
        "#]],
    );
}

#[test]
fn implicit_calls_are_judged_too() {
    check(
        &[""],
        "
struct File { __host__ __device__ File() {} ~File(); operator int(); };
__device__ int local() { File file; return 0; }
__device__ int temporary() { return File(); }
__device__ int start() { return 1; }
int initialized = start();",
        expect![[r#"
            []
            /main.cu:2 `file` error[wrong-side]: reference to __host__ function '~File' in __device__ function
              /main.cu:1 `~` '~File' declared here
              = mark '~File' as `__host__ __device__` to use it on both sides
              fix: struct File { __host__ __device__ File() {} __host__ __device__ ~File(); operator int(); };
            /main.cu:3 `File` error[wrong-side]: reference to __host__ function 'operator int' in __device__ function
              /main.cu:1 `operator` 'operator int' declared here
              = mark 'operator int' as `__host__ __device__` to use it on both sides
              fix: struct File { __host__ __device__ File() {} ~File(); __host__ __device__ operator int(); };
            /main.cu:3 `File` error[wrong-side]: reference to __host__ function '~File' in __device__ function
              /main.cu:1 `~` '~File' declared here
              = mark '~File' as `__host__ __device__` to use it on both sides
              fix: struct File { __host__ __device__ File() {} __host__ __device__ ~File(); operator int(); };
            /main.cu:5 `start` error[wrong-side]: reference to __device__ function 'start' in global initializer
              /main.cu:4 `start` 'start' declared here
              = mark 'start' as `__host__ __device__` to use it on both sides
              fix: __device__ __host__ int start() { return 1; }
        "#]],
    );
}

#[test]
fn a_call_with_no_candidate_on_its_side_lists_the_reason() {
    check(
        &[""],
        "void log(int);\n__device__ void log(const char*) {}\n__global__ void kernel() { log(1); }",
        expect![[r#"
            []
            /main.cu:3 `log` error[wrong-side]: no matching function for call to 'log'
              /main.cu:1 `log` candidate function not viable: call to __host__ function from __global__ function
              /main.cu:2 `log` candidate function not viable: it needs `const char*` for argument 1, not `int`
        "#]],
    );
}

#[test]
fn what_is_not_evaluated_is_on_no_side() {
    check(
        &[""],
        "
int host();
__device__ int device() { return 1; }
template <int (*F)()> __global__ void call(int* out) { *out = F() + sizeof(host()) + noexcept(host()); }
void start(int* out) { decltype(device()) unused; call<device><<<1, 1>>>(out); }",
        expect![[r#"
            []
        "#]],
    );
}

const HOST_CALL: &str = "
__host__ void report();
inline __host__ __device__ void step() { report(); }
__global__ void kernel() { step(); }";

#[test]
fn a_host_call_may_be_allowed() {
    let allow = "-fcuda-allow-host-calls-from-host-device";
    check(
        &["", "cc1-host", "cc1-device", allow, &format!("{allow} -Wno-cuda-compat")],
        HOST_CALL,
        expect![[r#"
        []
        /main.cu:2 `report` error[wrong-side]: reference to __host__ function 'report' in __host__ __device__ function
          /main.cu:1 `report` 'report' declared here
          /main.cu:3 `step` called by 'kernel'
          = mark 'report' as `__host__ __device__` to use it on both sides
          fix: __host__ __device__ void report();
        [cc1-host]
        [cc1-device]
        /main.cu:2 `report` error[wrong-side]: reference to __host__ function 'report' in __host__ __device__ function
          /main.cu:1 `report` 'report' declared here
          /main.cu:3 `step` called by 'kernel'
          = mark 'report' as `__host__ __device__` to use it on both sides
          fix: __host__ __device__ void report();
        [-fcuda-allow-host-calls-from-host-device]
        /main.cu:2 `report` warning[wrong-side-call]: calling __host__ function 'report' from __host__ __device__ function 'step' can lead to runtime errors
          /main.cu:1 `report` 'report' declared here
          /main.cu:3 `step` called by 'kernel'
          = mark 'report' as `__host__ __device__` to use it on both sides
          fix: __host__ __device__ void report();
        [-fcuda-allow-host-calls-from-host-device -Wno-cuda-compat]
    "#]],
    );
}

#[test]
fn an_allowed_host_call_is_a_trap_with_its_name() {
    let program = TestDb::with_options(HOST_CALL, options("-fcuda-allow-host-calls-from-host-device -w")).compile();
    let trap = program.devices[0].definitions.iter().find(|definition| definition.name().as_str() == "_Z6reportv");
    assert!(trap.unwrap().to_string().contains("llvm.trap"));
}

#[test]
fn without_call_checks_only_emitting_a_call_fails() {
    let disable = "-fcuda-disable-target-call-checks";
    check(
        &[&format!("{disable} check"), &format!("{disable} check cc1-device"), disable],
        "void host();\n__device__ void unused() { host(); }\n__global__ void kernel() { host(); }",
        expect![[r#"
            [-fcuda-disable-target-call-checks check]
            [-fcuda-disable-target-call-checks check cc1-device]
            [-fcuda-disable-target-call-checks]
            /main.cu:3 `host` error[wrong-side]: reference to __host__ function 'host' in __global__ function
              /main.cu:1 `host` 'host' declared here
              = mark 'host' as `__host__ __device__` to use it on both sides
              fix: __host__ __device__ void host();
        "#]],
    );
}

#[test]
fn without_call_checks_another_overload_wins() {
    let fixture = "char pick(int);\n__device__ long pick(long) { return 0; }\n__device__ void f() { auto x = pick(1); static_assert(sizeof(x) == 1); }";
    check(
        &["check", "check -fcuda-disable-target-call-checks"],
        fixture,
        expect![[r#"
        [check]
        /main.cu:3 `static_assert` error[static-assert]: static assertion failed
        [check -fcuda-disable-target-call-checks]
    "#]],
    );
}

#[test]
fn the_host_may_only_name_a_device_variable() {
    check(
        &[""],
        "
__device__ struct { int cells[2]; } grid;
__constant__ const int limit[] = {4};
__attribute__((managed)) int total;
void copy(const void* symbol);
int host(int index) {
    copy(grid.cells + 1);
    total += limit[index];
    grid.cells[index]++;
    return grid.cells[0];
}",
        expect![[r#"
            []
            /main.cu:8 `grid` error[device-variable-write]: host code cannot assign to __device__ variable 'grid'
              /main.cu:1 `grid` declared here
              = use `cudaMemcpyToSymbol`, or make the variable `__managed__`
            /main.cu:9 `grid` warning[device-variable-read]: host code reads __device__ variable 'grid'
              /main.cu:1 `grid` declared here
              = use `cudaMemcpyFromSymbol`, or make the variable `__managed__`
        "#]],
    );
}

#[test]
fn a_kernel_returns_void() {
    check(
        &[""],
        "
static __global__ unsigned long plain(int);
__global__ auto trailing() -> int;",
        expect![[r#"
            []
            /main.cu:1 `plain` error[kernel-return-type]: kernel function type 'unsigned long (int)' must have void return type
              = a launch is asynchronous, so pass a pointer for the result
              fix: static __global__ void plain(int);
            /main.cu:2 `trailing` error[kernel-return-type]: kernel function type 'int ()' must have void return type
              = a launch is asynchronous, so pass a pointer for the result
        "#]],
    );
    check(
        &[""],
        "
__global__ auto deduced() { return 1; }
template <class T> __global__ T dependent() {}
void start() { dependent<void><<<1, 1>>>(); dependent<int><<<1, 1>>>(); }",
        expect![[r#"
            []
            /main.cu:1 `deduced` error[kernel-return-type]: kernel function type 'int ()' must have void return type
              = a launch is asynchronous, so pass a pointer for the result
            /main.cu:2 `dependent` error[kernel-return-type]: kernel function type 'int ()' must have void return type
              = a launch is asynchronous, so pass a pointer for the result
        "#]],
    );
}

#[test]
fn member_and_inline_kernels() {
    check(
        &["", "-Wcuda-compat cc1-device", "-pedantic -Wno-kernel-inline"],
        "
struct S {
    __global__ void method();
    static __global__ void member() {}
};
__global__ inline void spelled() {}",
        expect![[r#"
            []
            /main.cu:2 `method` error[kernel-method]: kernel function 'method' must be a free function or static member function
            /main.cu:5 `spelled` warning[kernel-inline]: ignored 'inline' attribute on kernel function 'spelled'
              = only when compiling for host
            [-Wcuda-compat cc1-device]
            /main.cu:2 `method` error[kernel-method]: kernel function 'method' must be a free function or static member function
            /main.cu:3 `member` warning[kernel-static-member]: kernel function 'member' is a member function; this may not be accepted by nvcc
            [-pedantic -Wno-kernel-inline]
            /main.cu:2 `method` error[kernel-method]: kernel function 'method' must be a free function or static member function
            /main.cu:3 `member` warning[kernel-static-member]: kernel function 'member' is a member function; this may not be accepted by nvcc
        "#]],
    );
}

#[test]
fn attributes_that_conflict_or_do_not_apply() {
    check(
        &[""],
        "
__global__ __host__ void a();
__device__ __global__ void b();
__shared__ __constant__ int c;
__constant__ __shared__ int d;
__global__ int e;
__host__ int f;
__shared__ void g();
__constant__ void h();
__device__ void i();
__global__ void i();
__global__ void j(int, ...);
__device__ void k() { __constant__ int local; }",
        expect![[r#"
            []
            /main.cu:1 `__host__` error[incompatible-attributes]: 'host' and 'global' attributes are not compatible
              /main.cu:1 `__global__` conflicting attribute is here
            /main.cu:2 `__global__` error[incompatible-attributes]: 'global' and 'device' attributes are not compatible
              /main.cu:2 `__device__` conflicting attribute is here
            /main.cu:3 `__constant__` error[incompatible-attributes]: 'constant' and 'shared' attributes are not compatible
              /main.cu:3 `__shared__` conflicting attribute is here
            /main.cu:4 `__shared__` error[incompatible-attributes]: 'shared' and 'constant' attributes are not compatible
              /main.cu:4 `__constant__` conflicting attribute is here
            /main.cu:5 `__global__` warning[ignored-attributes]: 'global' attribute only applies to functions
            /main.cu:6 `__host__` warning[ignored-attributes]: 'host' attribute only applies to functions
            /main.cu:7 `__shared__` warning[ignored-attributes]: 'shared' attribute only applies to variables
            /main.cu:8 `__constant__` warning[ignored-attributes]: 'constant' attribute only applies to variables
            /main.cu:10 `i` error[incompatible-attributes]: 'global' and 'device' attributes are not compatible
              /main.cu:9 `i` conflicting attribute is here
            /main.cu:11 `j` error[kernel-variadic]: CUDA device code does not support variadic functions
            /main.cu:12 `local` error[memory-space]: __constant__, __device__, and __managed__ are not allowed on non-static local variables
        "#]],
    );
}

#[test]
fn a_kernel_is_launched_and_nothing_else_is() {
    check(
        EACH_MODE,
        "
__global__ void kernel() {}
void plain() {}
void launches() { plain<<<1, 1>>>(); }
void calls() { kernel(); }
void through(void (*pointer)()) { pointer<<<1, 1>>>(); }",
        expect![[r#"
            []
            /main.cu:3 `plain` error[launch]: kernel call to non-global function 'plain'
            /main.cu:4 `kernel` error[launch]: call to global function 'kernel' not configured
              = launch it with `<<<grid, block>>>` before the arguments
            [cc1-host]
            /main.cu:3 `plain` error[launch]: kernel call to non-global function 'plain'
            /main.cu:4 `kernel` error[launch]: call to global function 'kernel' not configured
              = launch it with `<<<grid, block>>>` before the arguments
            [cc1-device]
            /main.cu:3 `plain` error[launch]: kernel call to non-global function 'plain'
            /main.cu:4 `kernel` error[launch]: call to global function 'kernel' not configured
              = launch it with `<<<grid, block>>>` before the arguments
        "#]],
    );
}

#[test]
fn for_clang_a_defaulted_member_keeps_the_side_that_it_states() {
    check(
        &["cc1-host", "cc1-device"],
        "
struct Lane { __device__ Lane() {} __device__ int id() { return 0; } };
struct Warp : Lane { using Lane::Lane; using Lane::id; __host__ Warp() = default; int id(); };
void on_host() { Warp warp; }
__device__ int on_device() { Warp warp; return warp.id(); }",
        expect![[r#"
            [cc1-host]
            /main.cu:3 `warp` error[deleted]: `Warp::Warp()` is deleted
              /main.cu:2 `Warp` the defaulted member could not be defined
            [cc1-device]
            /main.cu:3 `warp` error[deleted]: `Warp::Warp()` is deleted
              /main.cu:2 `Warp` the defaulted member could not be defined
        "#]],
    );
}

#[test]
fn a_launch_uses_the_function_that_the_file_declares() {
    let diagnostics = |result| {
        let mut options = options("cc1-host");
        options.preprocess.pre_includes.clear();
        let launch = "__attribute__((global)) void kernel() {}\nint main() { kernel<<<1, 2>>>(); }";
        TestDb::with_options(&format!("{result} cudaConfigureCall(int, int, int = 0);\n{launch}"), options)
            .diagnostics()
    };
    assert_eq!(diagnostics("int"), "");
    expect![[r#"
        /main.cu:1 `cudaConfigureCall` error[launch]: CUDA special function 'cudaConfigureCall' must have scalar return type
    "#]].assert_eq(&diagnostics("void"));
}

#[test]
fn under_clangs_rules_device_functions_are_roots() {
    check_device(
        "
__device__ int elsewhere();
__device__ int exported() { return elsewhere(); }
static __device__ int unused() { return 0; }
template <class T> __global__ void templated_kernel(T) {}
template <class T> void start(T value) { templated_kernel<<<1, 1>>>(value); }
int main() { start(0); }",
        options("cc1-device"),
        expect![[r#"
            sm_75 External _Z8exportedv
            sm_75 LinkOnce _Z16templated_kernelIiEvT_
        "#]],
    );
}

#[test]
fn a_launch_in_a_template_must_name_one_kernel() {
    check(
        &[""],
        "
template <int N> __global__ void tile() {}
template <class T> void start() {
#ifdef __CUDA_ARCH__
    constexpr int size = 8;
#else
    constexpr int size = 4;
#endif
    tile<size><<<1, 1>>>();
    tile<sizeof(T)><<<1, 1>>>();
}
int main() { start<char>(); }",
        expect![[r#"
            []
            /main.cu:8 `tile` error[view-mismatch]: the host and sm_75 disagree on which kernel this launches
              = on the host: tile<4>
              = on sm_75: tile<8>
              = a kernel's template arguments must not depend on `__CUDA_ARCH__`
        "#]],
    );
}

#[test]
fn what_the_assembler_would_refuse() {
    check(
        &[""],
        "
__device__ int elsewhere();
__constant__ char table[70000];
template <int N> __global__ void tile(int* out) { __shared__ int cache[N]; *out = cache[0] + elsewhere(); }
int main() { tile<20000><<<1, 1>>>(nullptr); }",
        expect![[r#"
            []
            /main.cu:2 `table` error[memory-limit]: 'table' takes 70000 bytes, and constant memory has only 65536
              = make it `__device__ const`
            /main.cu:3 `cache` error[memory-limit]: 'cache' takes 80000 bytes, and static shared memory has only 49152
              /main.cu:3 `cache` required from here
              = use `extern __shared__`, and give the size at the launch
            /main.cu:3 `elsewhere` error[undefined-device-symbol]: 'elsewhere' has no definition for the device
              /main.cu:1 `elsewhere` declared here
              /main.cu:4 `tile` required from here
              = device code can use only what its own translation unit defines
        "#]],
    );
}

#[test]
fn only_an_empty_constructor_of_a_shared_variable_goes_unremarked() {
    check(
        &["", "cc1-device"],
        "
struct Empty { __device__ Empty() {} };
struct Counter { int count = 0; };
struct Nested : Empty { Counter counter; };
__global__ void kernel() { __shared__ Empty empty; __shared__ Nested nested[2]; }",
        expect![[r#"
            []
            /main.cu:4 `nested` warning[shared-constructor]: a `__shared__` variable is neither constructed nor destroyed
              = assign to it before reading it
            [cc1-device]
            /main.cu:4 `nested` error[shared-initializer]: initialization is not supported for __shared__ variables
              = assign to it before reading it
        "#]],
    );
}

#[test]
fn visibility_comes_from_the_nearest_word() {
    check_queries(
        r#"
#pragma GCC visibility push(protected)
void by_pragma() {}
#pragma GCC visibility pop
struct __attribute__((visibility("hidden"))) Hidden {
    void by_class();
    __attribute__((visibility("default"))) void own();
};
void Hidden::by_class() {}
void Hidden::own() {}
inline void by_flag() {}
namespace inner __attribute__((visibility("hidden"))) { __device__ int by_namespace; }"#,
        options("-fvisibility-inlines-hidden"),
        expect![[r#"
            host
              by_pragma: __host__, External, Protected, must be emitted
              Hidden::by_class: __host__, External, Hidden, must be emitted
              Hidden::own: __host__, External, Default, must be emitted
              by_flag: __host__, LinkOnceOdr, Hidden
              inner::by_namespace: __device__, External, Hidden, must be emitted
            sm_75
              by_pragma: __host__, External, Protected
              Hidden::by_class: __host__, External, Hidden
              Hidden::own: __host__, External, Default
              by_flag: __host__, LinkOnceOdr, Hidden
              inner::by_namespace: __device__, External, Protected, must be emitted
        "#]],
    );
}

#[test]
fn visibility_that_is_wrong_or_ignored() {
    check(
        &["-Wcuda-hidden-visibility"],
        r#"
__attribute__((visibility("secret"))) void unknown();
__attribute__((visibility("hidden"))) extern int changed;
__attribute__((visibility("default"))) int changed;
__attribute__((visibility("hidden"))) __global__ void kernel();
__attribute__((visibility("hidden"))) __constant__ int gain;"#,
        expect![[r#"
            [-Wcuda-hidden-visibility]
            /main.cu:1 `visibility` error[visibility]: unknown visibility 'secret'
            /main.cu:3 `changed` error[visibility]: visibility does not match previous declaration
              /main.cu:2 `changed` previous attribute is here
            /main.cu:4 `visibility` warning[cuda-hidden-visibility]: 'hidden' visibility on function with incompatible language attribute will be ignored
            /main.cu:5 `visibility` warning[cuda-hidden-visibility]: 'hidden' visibility on variable with incompatible language attribute will be ignored
        "#]],
    );
}

#[test]
fn pragmas_change_warnings_from_where_they_stand() {
    check(
        &["", "-Werror"],
        r#"
__device__ int count;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wcuda-compat"
#include "quiet.h"
#pragma GCC diagnostic warning "-Wkernel-inline"
inline __global__ void stays_a_warning() {}
#pragma GCC diagnostic pop
int read() {
#pragma nv_diagnostic push
#pragma nv_diag_suppress 177, 20091
    int hidden = count;
#pragma nv_diagnostic pop
    return count;
}
_Pragma("clang diagnostic error \"-Wkernel-inline\"")
inline __global__ void fatal() {}
//- /quiet.h
inline __global__ void in_header() {}
"#,
        expect![[r#"
            []
            /main.cu:6 `stays_a_warning` warning[kernel-inline]: ignored 'inline' attribute on kernel function 'stays_a_warning'
              = only when compiling for host
            /main.cu:13 `count` warning[device-variable-read]: host code reads __device__ variable 'count'
              /main.cu:1 `count` declared here
              = use `cudaMemcpyFromSymbol`, or make the variable `__managed__`
            /main.cu:16 `fatal` error[kernel-inline]: ignored 'inline' attribute on kernel function 'fatal'
              = only when compiling for host
            [-Werror]
            /main.cu:6 `stays_a_warning` warning[kernel-inline]: ignored 'inline' attribute on kernel function 'stays_a_warning'
              = only when compiling for host
            /main.cu:13 `count` error[device-variable-read]: host code reads __device__ variable 'count'
              /main.cu:1 `count` declared here
              = use `cudaMemcpyFromSymbol`, or make the variable `__managed__`
            /main.cu:16 `fatal` error[kernel-inline]: ignored 'inline' attribute on kernel function 'fatal'
              = only when compiling for host
        "#]],
    );
}

#[test]
fn changing_an_attribute_gives_what_a_cold_build_gives() {
    let mut test = TestDb::new(HOST_CALL);
    for (old, new) in [
        ("__host__ void report();", "__device__ void report() {}"),
        ("__global__", "static __global__"),
        ("__device__ void report", "void report"),
    ] {
        let before = test.analyze();
        test.replace(old, new);
        assert_ne!(test.analyze(), before);
        assert_eq!(test.analyze(), TestDb::new(&test.text("/main.cu")).analyze());
    }
}

#[test]
fn explain_gives_the_chain_of_reasons() {
    let mut test = TestDb::with_options(
        "
namespace math { constexpr int twice(int x) { return 2 * x; } }
template <class T> __global__ void scale(T* out) { *out = math::twice(*out); }
static __global__ void idle() {}
static void start(int* out) { scale<<<1, 1>>>(out); }
int main() { start(nullptr); }",
        options("-fvisibility=hidden"),
    );
    let explained = ["twice", "scale", "idle"].map(|name| test.db.explain(test.unit, name).unwrap());
    expect![[r#"
        math::twice at /main.cu:1
          host
            target:     __host__ __device__, because it is unmarked, and is constexpr, a lambda or defaulted
            linkage:    linkonce_odr, because it is inline
            visibility: hidden, because the command line asks for it
            emitted:    no, because nothing that is emitted refers to it
          sm_75
            target:     __host__ __device__, because it is unmarked, and is constexpr, a lambda or defaulted
            linkage:    linkonce_odr, because it is inline
            visibility: hidden, because the command line asks for it
            emitted:    yes, because
              math::twice is used by scale<int> at /main.cu:2
              the host's code refers to scale<int>
              scale<int> is used by start at /main.cu:4
              start is used by main at /main.cu:5
              main can be named from outside the object

        scale<int> at /main.cu:2
          host
            target:     __global__, because its declarations say so
            linkage:    linkonce_odr, because it is an instance of a template
            visibility: hidden, because the command line asks for it
            emitted:    yes, as a launch stub, because
              scale<int> is used by start at /main.cu:4
              start is used by main at /main.cu:5
              main can be named from outside the object
          sm_75
            target:     __global__, because its declarations say so
            linkage:    linkonce_odr, because it is an instance of a template
            visibility: protected, because the loader finds it by name, so it is never hidden
            emitted:    yes, because
              the host's code refers to scale<int>
              scale<int> is used by start at /main.cu:4
              start is used by main at /main.cu:5
              main can be named from outside the object

        idle at /main.cu:3
          host
            target:     __global__, because its declarations say so
            linkage:    internal, because no other unit can name it
            emitted:    no, because nothing that is emitted refers to it
          sm_75
            target:     __global__, because its declarations say so
            linkage:    internal, because no other unit can name it
            emitted:    no, because nothing that is emitted refers to it
    "#]]
    .assert_eq(&explained.join("\n"));
    assert_eq!(test.db.explain(test.unit, "math::twice").as_ref(), Some(&explained[0]));
    assert_eq!(test.db.explain(test.unit, "ice"), None);
}

#[test]
fn a_perfect_match_on_the_other_side_does_not_hide_a_template() {
    check(
        EACH_MODE,
        "
template <class T> int pick(T) { return 0; }
__device__ void pick(float) {}
int host() { return pick(1.0f); }",
        expect![[r#"
            []
            [cc1-host]
            [cc1-device]
        "#]],
    );
}

#[test]
fn sides_choose_specializations_and_deallocation_functions() {
    check(
        EACH_MODE,
        "
template <class T> __host__ int twin(T) { return 1; }
template <class T> __device__ int twin(T) { return 2; }
template <> __device__ int twin(long) { return 3; }
template <> __host__ int twin(long) { return 4; }
struct S {
  __host__ void operator delete(void *);
  __device__ void operator delete(void *, unsigned long) {}
};
__global__ void kernel(S *s) { delete s; }",
        expect![[r#"
            []
            [cc1-host]
            [cc1-device]
        "#]],
    );
}

#[test]
fn a_class_has_one_destructor_and_an_inherited_constructor_can_be_deleted() {
    check(
        &[""],
        "
struct Two { ~Two() {} __device__ ~Two() {} };
struct Never { Never() = delete; };
struct Base { Base(int) {} };
struct Derived : Base { using Base::Base; Never never; };
void host() { Derived derived(0); }",
        expect![[r#"
            []
            /main.cu:1 `~` error[redefinition]: `destructor` is already a member
            /main.cu:5 `0` error[deleted]: `Derived::Derived(int)` is deleted
              /main.cu:4 `Derived` the defaulted member could not be defined
        "#]],
    );
}

#[test]
fn clangs_rules_refuse_more_in_device_code() {
    check(
        &["cc1-host", "cc1-device"],
        "
struct Host { Host(); };
struct Busy { int n; __device__ ~Busy() { n = 1; } };
__device__ Busy busy;
__device__ void device(int n) { int array[n]; Host host; }
inline __host__ __device__ void both() { try {} catch (...) {} }
__global__ void kernel() { undeclared; both(); }
void host() { __shared__ int shared; }
template <class T> __global__ T result() {}
void launch() { result<int><<<1, 1>>>(); }",
        expect![[r#"
            [cc1-host]
            /main.cu:3 `busy` error[device-dynamic-initialization]: dynamic initialization is not supported for __device__, __constant__, and __shared__ variables
            /main.cu:4 `host` error[no-match]: no matching constructor for initialization of 'Host'
              /main.cu:1 `Host` candidate function not viable: call to __host__ function from __device__ function
            /main.cu:6 `undeclared` error[undeclared]: `undeclared` is not declared
            /main.cu:7 `shared` error[memory-space]: __shared__ local variables not allowed in __host__ functions
            /main.cu:9 `result` error[no-match]: no function `result` takes ()
              /main.cu:8 `result` `T1 result()` has no specialization for these arguments
            [cc1-device]
            /main.cu:3 `busy` error[device-dynamic-initialization]: dynamic initialization is not supported for __device__, __constant__, and __shared__ variables
            /main.cu:4 `array` error[host-only-feature]: cannot use variable-length arrays in __device__ functions
            /main.cu:4 `host` error[no-match]: no matching constructor for initialization of 'Host'
              /main.cu:1 `Host` candidate function not viable: call to __host__ function from __device__ function
            /main.cu:5 `try` error[host-only-feature]: cannot use 'try' in __host__ __device__ function
              /main.cu:6 `both` called by 'kernel'
            /main.cu:6 `undeclared` error[undeclared]: `undeclared` is not declared
            /main.cu:7 `shared` error[memory-space]: __shared__ local variables not allowed in __host__ functions
            /main.cu:9 `result` error[no-match]: no function `result` takes ()
              /main.cu:8 `result` `T1 result()` has no specialization for these arguments
        "#]],
    );
}

#[test]
fn launch_bounds_need_a_positive_argument() {
    check(
        &[""],
        "
__global__ void __attribute__((launch_bounds())) none() {}
__global__ void __attribute__((launch_bounds(-1))) negative() {}",
        expect![[r#"
            []
            /main.cu:1 `launch_bounds` error[attribute]: 'launch_bounds' attribute takes at least 1 argument
            /main.cu:2 `launch_bounds` warning[ignored-attributes]: 'launch_bounds' attribute has a negative parameter and will be ignored
        "#]],
    );
}
