//! Error codes, their names, and each thread's last error.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use crate::runtime;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Error(u32);

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

macro_rules! errors {
    ($($code:literal $($constant:ident)?: $name:literal, $text:literal;)*) => {
        impl Error {
            $($(pub(crate) const $constant: Error = Error($code);)?)*

            fn describe(self) -> [&'static CStr; 2] {
                match self.0 {
                    $($code => [$name, $text],)*
                    _ => [c"unrecognized error code"; 2],
                }
            }
        }
    };
}

errors! {
    0 SUCCESS: c"cudaSuccess", c"no error";
    1 INVALID_VALUE: c"cudaErrorInvalidValue", c"invalid argument";
    2 OUT_OF_MEMORY: c"cudaErrorMemoryAllocation", c"out of memory";
    3: c"cudaErrorInitializationError", c"initialization error";
    4: c"cudaErrorCudartUnloading", c"driver shutting down";
    9 INVALID_CONFIGURATION: c"cudaErrorInvalidConfiguration", c"invalid configuration argument";
    12 INVALID_PITCH: c"cudaErrorInvalidPitchValue", c"invalid pitch argument";
    13 INVALID_SYMBOL: c"cudaErrorInvalidSymbol", c"invalid device symbol";
    17: c"cudaErrorInvalidDevicePointer", c"invalid device pointer";
    21 INVALID_DIRECTION: c"cudaErrorInvalidMemcpyDirection", c"invalid copy direction for memcpy";
    35: c"cudaErrorInsufficientDriver", c"CUDA driver version is insufficient for CUDA runtime version";
    46: c"cudaErrorDevicesUnavailable", c"CUDA-capable device(s) is/are busy or unavailable";
    52 MISSING_CONFIGURATION: c"cudaErrorMissingConfiguration", c"__global__ function call is not configured";
    98 INVALID_FUNCTION: c"cudaErrorInvalidDeviceFunction", c"invalid device function";
    100: c"cudaErrorNoDevice", c"no CUDA-capable device is detected";
    101 INVALID_DEVICE: c"cudaErrorInvalidDevice", c"invalid device ordinal";
    200: c"cudaErrorInvalidKernelImage", c"device kernel image is invalid";
    209 NO_KERNEL_IMAGE: c"cudaErrorNoKernelImageForDevice",
        c"no kernel image is available for execution on the device";
    215 UNSUPPORTED_LIMIT: c"cudaErrorUnsupportedLimit", c"limit is not supported on this architecture";
    218 INVALID_PTX: c"cudaErrorInvalidPtx", c"a PTX JIT compilation failed";
    400 INVALID_HANDLE: c"cudaErrorInvalidResourceHandle", c"invalid resource handle";
    500: c"cudaErrorSymbolNotFound", c"named symbol not found";
    600: c"cudaErrorNotReady", c"device not ready";
    700 ILLEGAL_ADDRESS: c"cudaErrorIllegalAddress", c"an illegal memory access was encountered";
    701: c"cudaErrorLaunchOutOfResources", c"too many resources requested for launch";
    702 LAUNCH_TIMEOUT: c"cudaErrorLaunchTimeout", c"the launch timed out and was terminated";
    704: c"cudaErrorPeerAccessAlreadyEnabled", c"peer access is already enabled";
    705: c"cudaErrorPeerAccessNotEnabled", c"peer access has not been enabled";
    710 ASSERTION: c"cudaErrorAssert", c"device-side assert triggered";
    712 ALREADY_REGISTERED: c"cudaErrorHostMemoryAlreadyRegistered",
        c"part or all of the requested memory range is already mapped";
    713 NOT_REGISTERED: c"cudaErrorHostMemoryNotRegistered",
        c"pointer does not correspond to a registered memory region";
    714 STACK: c"cudaErrorHardwareStackError", c"hardware stack error";
    715: c"cudaErrorIllegalInstruction", c"an illegal instruction was encountered";
    716 MISALIGNED_ADDRESS: c"cudaErrorMisalignedAddress", c"misaligned address";
    717: c"cudaErrorInvalidAddressSpace", c"operation not supported on global/shared address space";
    718 INVALID_PC: c"cudaErrorInvalidPc", c"invalid program counter";
    719 LAUNCH_FAILURE: c"cudaErrorLaunchFailure", c"unspecified launch failure";
    720: c"cudaErrorCooperativeLaunchTooLarge", c"too many blocks in cooperative launch";
    800: c"cudaErrorNotPermitted", c"operation not permitted";
    801 NOT_SUPPORTED: c"cudaErrorNotSupported", c"operation not supported";
    999: c"cudaErrorUnknown", c"unknown error";
}

thread_local! {
    static LAST: Cell<Error> = const { Cell::new(Error::SUCCESS) };
}

pub(crate) fn record(call: impl FnOnce() -> Result) -> Error {
    call().inspect_err(|&error| LAST.set(error)).err().unwrap_or(Error::SUCCESS)
}

pub(crate) fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// Writes a result through a pointer that the program passed.
pub(crate) fn put<T>(target: Option<&mut T>, value: T) -> Result {
    *target.ok_or(Error::INVALID_VALUE)? = value;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetLastError() -> Error {
    let error = cudaPeekAtLastError();
    LAST.set(Error::SUCCESS);
    error
}

#[unsafe(no_mangle)]
extern "C" fn cudaPeekAtLastError() -> Error {
    runtime::usable().err().unwrap_or(LAST.get())
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(error: Error) -> *const c_char {
    error.describe()[0].as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(error: Error) -> *const c_char {
    error.describe()[1].as_ptr()
}
