//! Runs a program on the embedded library. The program is this test, started again.

use std::process::Command;

use expect_test::expect;

const PTX: &str = ".version 8.8\n.target sm_75\n.address_size 64
.global .attribute(.managed) .u32 step = 7;
.entry fill(.param .u64 output) {
    .reg .b32 %r<2>; .reg .b64 %rd;
    ld.param.b64 %rd, [output]; mov.u32 %r0, %ctaid.x; mad.wide.u32 %rd, %r0, 4, %rd;
    ld.global.b32 %r1, [step]; mul.lo.s32 %r0, %r0, %r1; st.global.b32 [%rd], %r0;
}";

#[repr(C)]
struct Dim3(u32, u32, u32);

fn program() {
    let library = libloading::os::unix::Library::this();
    macro_rules! call {
        ($name:ident($($argument:expr => $ty:ty),*) -> $result:ty) => {
            // SAFETY: The arguments are those that the runtime API documents.
            unsafe {
                let function = library.get::<extern "C" fn($($ty),*) -> $result>(stringify!($name).as_bytes());
                function.unwrap()($($argument),*)
            }
        };
    }
    let wrapper = [0, 0, 0, usize::from_le_bytes(*b"CUMBIA01"), PTX.as_ptr() as usize, PTX.len()];
    let (stub, mut step, mut device, mut host) = (1, std::ptr::null_mut::<u32>(), 0, [0_u32; 4]);
    let handle = call!(__cudaRegisterFatBinary(wrapper.as_ptr() => _) -> usize);
    call!(__cudaRegisterFunction(handle => _, stub => usize, 0 => usize, c"fill".as_ptr() => _) -> ());
    call!(__cudaRegisterManagedVar(handle => _, &raw mut step => _, 0 => usize, c"step".as_ptr() => _) -> ());
    call!(__cudaRegisterFatBinaryEnd(handle => _) -> ());
    // SAFETY: Registration pointed this at the managed variable.
    unsafe { *step += 3 };
    call!(cudaMalloc(&raw mut device => _, 16 => usize) -> u32);
    for (blocks, threads, size) in [(4, 1, 16), (4, 2000, 20), (5, 1, 16)] {
        let arguments = [&raw const device];
        let launch = call!(cudaLaunchKernel(
            stub => usize, Dim3(blocks, 1, 1) => _, Dim3(threads, 1, 1) => _,
            arguments.as_ptr() => _, 0 => usize, 0 => usize
        ) -> u32);
        let copy = call!(cudaMemcpy(host.as_mut_ptr() => _, device => usize, size => usize, 2 => u32) -> u32);
        let last = [(); 2].map(|()| call!(cudaGetLastError() -> u32));
        eprintln!("launch {launch}, copy {copy}, last errors {last:?}, {host:?}");
    }
    eprintln!("{}", call!(cudaGraphCreate() -> u32));
}

#[test]
fn a_fault_fails_a_program_that_ignores_it() {
    if std::env::var_os("CUMBIA_SIM_ARCH").is_some() {
        return program();
    }
    let cache = tempfile::tempdir().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    cumbia_sim::configure(command.arg("--nocapture"), &cache.path().join("caché dir"), 75).unwrap();
    let output = command.output().unwrap();
    expect![[r#"
        launch 0, copy 0, last errors [0, 0], [0, 10, 20, 30]
        launch 9, copy 1, last errors [1, 0], [0, 10, 20, 30]
        cumbia sim: error: out-of-bounds 4-byte write at offset 16 of the 16-byte allocation
          in kernel fill, block (4,0,0), thread (0,0,0)
          at PTX line 8
        launch 0, copy 700, last errors [700, 700], [0, 10, 20, 30]
        cumbia sim: error: the simulator does not support `cudaGraphCreate`
        801
    "#]]
    .assert_eq(&String::from_utf8_lossy(&output.stderr));
    assert_eq!(output.status.code(), Some(1));
}
