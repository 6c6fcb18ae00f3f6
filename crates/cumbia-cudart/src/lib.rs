//! The CUDA runtime API on top of the PTX interpreter.
//!
//! `cumbia-sim` builds this crate as a shared library that takes the place of `libcudart.so.13`. There is one
//! device, and all work is done before the call that submits it returns, which is one of the orders that streams allow.

/// Exports C functions that return a `cudaError_t`. `[twin]` exports the same body under a second name, such as that
/// of the variant for per-thread streams. Trailing parameters that a body does not read may be left out.
///
/// Bodies trust the program's pointers as far as the real runtime does.
macro_rules! api {
    ($(fn $name:ident $([$twin:ident])? ($($parameter:tt)*) $body:block)*) => {$(
        api!(@export [$name $($twin)?] ($($parameter)*) $body);
    )*};
    (@export [$($name:ident)*] $parameters:tt $body:block) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $name $parameters -> $crate::error::Error {
            // SAFETY: The caller keeps to the runtime API's contract.
            $crate::error::record(|| unsafe { $body })
        }
    )*};
}

mod copy;
mod device;
mod error;
mod launch;
mod memory;
mod process;
mod registry;
mod runtime;
mod stream;
mod unsupported;
