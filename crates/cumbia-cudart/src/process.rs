//! What the simulator does to the process: output, reports, and the exit status.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use cumbia_ptx::Memory;

use crate::runtime;

const SIGSEGV: c_int = 11;
const SA_SIGINFO: u32 = 4;
const SA_RESETHAND: u32 = 1 << 31;

#[repr(C)]
struct SignalAction {
    handler: extern "C" fn(c_int, &SignalInfo),
    mask: [u64; 16],
    flags: u32,
    restorer: usize,
}

#[repr(C)]
struct SignalInfo {
    header: [c_int; 4],
    address: u64,
}

unsafe extern "C" {
    static stdout: *mut c_void;
    fn fwrite(data: *const u8, size: usize, count: usize, file: *mut c_void) -> usize;
    fn fflush(file: *mut c_void) -> c_int;
    fn write(descriptor: c_int, data: *const u8, size: usize) -> isize;
    fn sigaction(signal: c_int, action: &SignalAction, old: *mut SignalAction) -> c_int;
    safe fn raise(signal: c_int) -> c_int;
    safe fn on_exit(handler: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// Goes through C's `stdout`, to stay in order with what the program prints.
pub(crate) fn print(bytes: &[u8]) {
    // SAFETY: The pointer and the length are those of a slice.
    unsafe { fwrite(bytes.as_ptr(), 1, bytes.len(), stdout) };
}

fn flush() {
    // SAFETY: A null pointer stands for all streams.
    unsafe { fflush(std::ptr::null_mut()) };
}

/// Prints an error, and makes sure that the process does not exit with status 0.
pub(crate) fn report(message: impl Display) {
    flush();
    HAS_FAILED.store(true, Ordering::Relaxed);
    let _ = writeln!(std::io::stderr(), "cumbia sim: error: {message}");
}

/// Runs when the library is loaded, so its exit handler runs after the program's own.
#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

extern "C" fn start() {
    on_exit(finish, 0);
    let action = SignalAction { handler: explain_crash, mask: [0; 16], flags: SA_SIGINFO | SA_RESETHAND, restorer: 0 };
    // SAFETY: The handler makes only async-signal-safe calls.
    unsafe { sigaction(SIGSEGV, &action, std::ptr::null_mut()) };
}

extern "C" fn finish(status: c_int, _: usize) {
    runtime::lock().synchronize();
    if status == 0 && HAS_FAILED.load(Ordering::Relaxed) {
        flush();
        _exit(1);
    }
}

extern "C" fn explain_crash(signal: c_int, info: &SignalInfo) {
    if Memory::is_device_address(info.address) {
        let message = "cumbia sim: error: host code dereferenced a pointer to device memory\n";
        // SAFETY: The pointer and the length are those of a string.
        unsafe { write(2, message.as_ptr(), message.len()) };
    }
    raise(signal);
}
