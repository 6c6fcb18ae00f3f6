//! OpenCL C kernels compile for both kinds of GPU, and their PTX gives the right results on the simulator.

use cumbia_ptx::{Launch, Memory, MemoryKind, Module};
use expect_test::expect;

use crate::{Project, finish, test_data};

enum Argument {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    /// This many bytes of `__local` memory.
    Local(u64),
}

use Argument::{Buffer, Local, Value};

trait Plain: Copy {
    fn bytes(self) -> Vec<u8>;
    fn read(bytes: &[u8]) -> Vec<Self>;
}

macro_rules! plain {
    ($($ty:ty)*) => {$(
        impl Plain for $ty {
            fn bytes(self) -> Vec<u8> {
                self.to_le_bytes().into()
            }

            fn read(bytes: &[u8]) -> Vec<$ty> {
                bytes.as_chunks().0.iter().map(|&chunk| <$ty>::from_le_bytes(chunk)).collect()
            }
        }
    )*};
}

plain!(u8 i32 u32 f32 f64);

fn bytes<T: Plain>(values: &[T]) -> Vec<u8> {
    values.iter().flat_map(|value| value.bytes()).collect()
}

fn zeros(size: usize) -> Argument {
    Buffer(vec![0; size])
}

fn random(count: usize) -> Vec<u32> {
    let next = |&x: &u32| Some((x ^ x >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(1));
    std::iter::successors(Some(1), next).take(count).collect()
}

fn small_floats(count: usize) -> Vec<f32> {
    random(count).iter().map(|x| (x >> 26) as f32 / 8.0).collect()
}

/// Runs the kernel of `test-data/opencl/NAME.cl`, optimised and not, and has `check` look at its buffers afterwards.
fn run(name: &str, flags: &str, [grid, block]: [[u32; 3]; 2], arguments: &[Argument], check: impl Fn(&[Vec<u8>])) {
    let project = Project::new(&[]);
    let build = |line: String| finish(project.command(line.trim()).arg(test_data(&format!("opencl/{name}.cl")))).ok();
    build(format!("build --emit code-object -arch=gfx942 {flags}"));
    build(format!("build --emit cubin {flags}"));
    for level in ["-O0", "-O3"] {
        let mut memory = Memory::default();
        let module = Module::load(&build(format!("build --emit ptx -o - {level} {flags}")), &mut memory).unwrap();
        let kernel = module.kernel(name).unwrap();
        let (mut packed, mut buffers, mut shared_size) = (Vec::new(), Vec::new(), 0);
        for (argument, slot) in arguments.iter().zip(&kernel.parameters) {
            packed.resize(slot.offset as usize, 0);
            match argument {
                Value(bytes) => packed.extend(bytes),
                Local(size) => {
                    packed.extend(u64::to_le_bytes(shared_size));
                    shared_size += size;
                }
                Buffer(bytes) => {
                    let address = memory.allocate(bytes.len() as u64, MemoryKind::Device).unwrap();
                    let start = memory.translate(address, bytes.len() as u64).unwrap();
                    // SAFETY: the allocation has this size.
                    unsafe { start.copy_from(bytes.as_ptr(), bytes.len()) };
                    packed.extend(address.to_le_bytes());
                    buffers.push((start, bytes.len()));
                }
            }
        }
        let outcome =
            cumbia_ptx::launch(&module, &memory, Launch { kernel, grid, block, shared_size, arguments: &packed });
        assert_eq!(outcome.fault.map(|fault| fault.to_string()), None);
        // SAFETY: `memory` still holds the allocations, and the kernel has ended.
        let read = |&(start, size): &(*mut u8, usize)| unsafe { std::slice::from_raw_parts(start, size) }.to_vec();
        check(&buffers.iter().map(read).collect::<Vec<_>>());
    }
}

fn line(groups: u32, size: u32) -> [[u32; 3]; 2] {
    [[groups, 1, 1], [size, 1, 1]]
}

#[test]
fn saxpy() {
    let x = small_floats(300);
    let arguments = [Value(300.bytes()), Value(3f32.bytes()), Buffer(bytes(&x)), Buffer(bytes(&[1f32; 300]))];
    let expected: Vec<_> = x.iter().map(|x| 3.0 * x + 1.0).collect();
    run("saxpy", "", line(2, 64), &arguments, |buffers| assert_eq!(f32::read(&buffers[1]), expected));
}

#[test]
fn reduce() {
    let values: Vec<i32> = (-50..150).collect();
    let arguments = [Buffer(bytes(&values)), Value(200.bytes()), Local(64 * 4), zeros(4 * 4)];
    let expected: Vec<i32> = values.chunks(64).map(|chunk| chunk.iter().sum()).collect();
    run("reduce", "", line(4, 64), &arguments, |buffers| assert_eq!(i32::read(&buffers[1]), expected));
}

#[test]
fn gemm() {
    let values = small_floats(2 * 256);
    let (a, b) = values.split_at(256);
    let arguments = [Value(16.bytes()), Buffer(bytes(a)), Buffer(bytes(b)), zeros(256 * 4)];
    let expected: Vec<f32> = (0..256).map(|i| (0..16).map(|k| a[i / 16 * 16 + k] * b[k * 16 + i % 16]).sum()).collect();
    run("gemm", "", [[2, 2, 1], [8, 8, 1]], &arguments, |buffers| assert_eq!(f32::read(&buffers[2]), expected));
}

#[test]
fn histogram() {
    let data: Vec<u8> = bytes(&random(96)).iter().map(|byte| byte % 251).collect();
    let expected: Vec<_> = (0..16).map(|bin| data.iter().filter(|&byte| byte >> 4 == bin).count() as u32).collect();
    run("histogram", "", line(3, 32), &[Buffer(data.clone()), zeros(16 * 4), zeros(4)], |buffers| {
        assert_eq!(u32::read(&buffers[1]), expected);
        assert_eq!(buffers[2].first(), data.iter().max());
    });
}

#[test]
fn blur() {
    let pixels = bytes(&random(32));
    let channel = |i: usize| {
        let (x, source) = (i / 4, [2, 1, 0, 3][i % 4]);
        let sum: f32 = [x.max(1) - 1, x, x, (x + 1).min(31)].iter().map(|x| f32::from(pixels[4 * x + source])).sum();
        (sum / 4.0 * if source == 3 { 1.0 } else { 1.5 }).round_ties_even() as u8
    };
    let arguments = [Buffer(pixels.clone()), zeros(128), Buffer(1.5f32.bytes())];
    run("blur", "", line(1, 32), &arguments, |buffers| assert_eq!(buffers[1], Vec::from_iter((0..128).map(channel))));
}

#[test]
fn nbody() {
    let bodies = small_floats(64 * 4);
    let acceleration = |on: &[f32]| {
        let pull = |by: &[f32], axis: usize| {
            let square: f32 = (0..3).map(|axis| (by[axis] - on[axis]).powi(2)).sum();
            (by[axis] - on[axis]) * by[3] * (square + 0.1).powf(-1.5)
        };
        let [x, y, z] = [0, 1, 2].map(|axis| bodies.chunks(4).map(|by| pull(by, axis)).sum::<f32>());
        [x, y, z, x.hypot(y).hypot(z)]
    };
    run("nbody", "", line(2, 32), &[Buffer(bytes(&bodies)), zeros(64 * 16)], |buffers| {
        for (actual, expected) in f32::read(&buffers[1]).iter().zip(bodies.chunks(4).flat_map(acceleration)) {
            assert!((actual - expected).abs() < 1e-3, "{actual} is not {expected}");
        }
    });
}

#[test]
fn bitonic() {
    let mut keys = random(128);
    let arguments = [Buffer(bytes(&keys))];
    keys.sort_unstable();
    run("bitonic", "", line(1, 64), &arguments, |buffers| assert_eq!(u32::read(&buffers[0]), keys));
}

#[test]
fn options() {
    let arguments = [Value(bytes(&[0.05, 0.2f64])), Buffer(bytes(&[100f64])), zeros(16)];
    run("options", "", line(1, 1), &arguments, |buffers| {
        assert_eq!(format!("{:.4?}", f64::read(&buffers[1])), "[10.4506, 5.5735]");
    });
}

#[test]
fn bits() {
    let inputs = [random(30), vec![0, 0x8080_7f7f]].concat();
    let results = |&x: &u32| {
        let signed = x.to_le_bytes().map(|byte| byte as i8);
        let pack = |byte: &dyn Fn(usize) -> i8| u32::from_le_bytes([0, 1, 2, 3].map(|i| byte(i) as u8));
        [
            x.rotate_left(7),
            x.leading_zeros(),
            x.count_ones(),
            ((u64::from(x) * 0x9e37_79b9) >> 32) as u32,
            pack(&|i| signed[i].saturating_add(100)),
            pack(&|i| signed[i].wrapping_abs()),
            pack(&|i| signed[if signed[i] < 0 { 3 - i } else { i }]),
            2 * u32::from(signed.iter().any(|&byte| byte < 0)) + u32::from(signed.iter().all(|&byte| byte > -100)),
        ]
    };
    run("bits", "", line(1, 32), &[Buffer(bytes(&inputs)), zeros(32 * 32)], |buffers| {
        assert_eq!(u32::read(&buffers[1]), Vec::from_iter(inputs.iter().flat_map(results)));
    });
}

#[test]
fn compact() {
    let arguments = [Buffer(bytes(&Vec::from_iter(0..32i32))), zeros(11 * 4), zeros(4), zeros(4)];
    run("compact", "", line(2, 16), &arguments, |buffers| {
        let mut primes = i32::read(&buffers[1]);
        primes.sort_unstable();
        assert_eq!((primes, u32::read(&buffers[3])), (vec![2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31], vec![11]));
    });
}

#[test]
fn misplaced_address_spaces_and_missing_features_are_errors() {
    let source = "global int counter;
        kernel void a(int* p) {}
        void b() { local int shared; }
        kernel void c(constant int* p) { global int x; *p = 1; }
        kernel void d(read_only image2d_t image) {}";
    let project = Project::new(&[("bad.cl", source)]);
    expect![[r#"
        bad.cl:1:12: error: before OpenCL 2.0, a variable that outlives a work-item must be `__constant`
        bad.cl:2:28: error: a kernel's pointer must be to `__global`, `__constant` or `__local` memory
        bad.cl:3:30: error: a `__local` variable must be declared in a kernel
        bad.cl:4:53: error: a `__global` variable in a function must be static
        bad.cl:4:56: error: a `const int` cannot be changed
        bad.cl:5:33: error: OpenCL images are not supported yet
    "#]]
    .assert_eq(&project.cumbia("check --message-format short -cl-std=CL1.2 bad.cl").failed(1));
}

#[test]
fn builtins() {
    run("builtins", "", line(1, 1), &[zeros(4)], |buffers| assert_eq!(u32::read(&buffers[0]), [0], "the failing line"));
}
