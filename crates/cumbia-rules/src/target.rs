//! Which side a function is on, and who may call it.

use std::fmt;

use cumbia_target::Side;

use crate::{AttrFlags, DeclAttrs, DeclKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CudaTarget {
    Host,
    Device,
    HostDevice,
    Global,
    /// A defaulted member that would call one member of each side. It can run nowhere.
    Invalid,
}

/// The choices that the command line makes among the rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RuleOptions {
    /// Where nvcc and clang differ, follow clang: sides overload, each view judges every body, and device functions
    /// can be linked to.
    pub is_clang: bool,
    /// `-fcuda-allow-host-calls-from-host-device`: such a call is a warning, and traps on the GPU.
    pub allows_host_calls: bool,
    /// `-fcuda-disable-target-call-checks`: a call across sides is an error only where it would be emitted.
    pub disables_call_checks: bool,
    /// `-fno-cuda-host-device-constexpr`: an unmarked `constexpr` function is a host function.
    pub keeps_constexpr_on_host: bool,
    /// `cc1` without `-emit-llvm`: valid code that cannot be compiled yet is no error.
    pub is_syntax_only: bool,
    /// `cc1 -fgpu-rdc`: another unit may define an `extern __shared__` variable.
    pub is_relocatable: bool,
    /// Whether `-target-sdk-version` names a toolkit before 9.2, whose launches call `cudaConfigureCall`.
    pub has_legacy_launch: Option<bool>,
}

impl fmt::Display for CudaTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            CudaTarget::Host => "__host__",
            CudaTarget::Device => "__device__",
            CudaTarget::HostDevice => "__host__ __device__",
            CudaTarget::Global => "__global__",
            CudaTarget::Invalid => "invalid",
        })
    }
}

pub fn cuda_target_of(decl: &DeclAttrs) -> CudaTarget {
    match decl.kind {
        DeclKind::Function if let Some(inferred) = decl.inferred_target => inferred,
        DeclKind::Function => function_target(decl.attrs.flags, decl.is_implicitly_host_device),
        DeclKind::Variable if decl.attrs.has(AttrFlags::DEVICE_MEMORY | AttrFlags::DEVICE_BUILTIN) => {
            CudaTarget::Device
        }
        DeclKind::Variable if decl.is_constant || decl.is_local => CudaTarget::HostDevice,
        DeclKind::Variable => CudaTarget::Host,
    }
}

/// The part of [`cuda_target_of`] that overload resolution needs.
pub fn function_target(flags: AttrFlags, is_implicitly_host_device: bool) -> CudaTarget {
    if flags.contains(AttrFlags::GLOBAL) {
        return CudaTarget::Global;
    }
    match (flags.contains(AttrFlags::HOST), flags.contains(AttrFlags::DEVICE)) {
        (true, true) => CudaTarget::HostDevice,
        (false, true) => CudaTarget::Device,
        (false, false) if is_implicitly_host_device => CudaTarget::HostDevice,
        (_, false) => CudaTarget::Host,
    }
}

/// How well a callee's side suits a caller, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallPreference {
    Never,
    /// An error only if the caller is emitted for this side.
    WrongSide,
    HostDevice,
    SameSide,
    Native,
}

pub fn call_preference(caller: CudaTarget, callee: CudaTarget, view: Side) -> CallPreference {
    use CudaTarget::{Device, Global, Host, HostDevice};
    match (caller, callee, view) {
        (CudaTarget::Invalid, ..) | (_, CudaTarget::Invalid, _) => CallPreference::Never,
        (_, HostDevice, _) => CallPreference::HostDevice,
        (Host, Host | Global, _) | (Device | Global, Device, _) => CallPreference::Native,
        (HostDevice, Device, Side::Device) | (HostDevice, Host | Global, Side::Host) => CallPreference::SameSide,
        (HostDevice, ..) => CallPreference::WrongSide,
        _ => CallPreference::Never,
    }
}
