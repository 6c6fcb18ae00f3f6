//! The state of the simulated device, behind one lock.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use cumbia_ptx::{FaultKind, Memory, Outcome};

use crate::error::{Error, Result};
use crate::process;
use crate::registry::Registry;
use crate::stream::Streams;

#[derive(Default)]
pub(crate) struct Runtime {
    pub(crate) memory: Memory,
    pub(crate) registry: Registry,
    pub(crate) streams: Streams,
    pub(crate) flags: u32,
    pub(crate) limits: [Option<u64>; 7],
    /// What kernels have printed since the last synchronisation.
    output: Vec<u8>,
    /// A fault that the program has not waited for yet.
    pending_error: Option<Error>,
    /// As on a GPU, a fault makes every later call fail.
    sticky_error: Option<Error>,
}

pub(crate) type Guard = MutexGuard<'static, Runtime>;

static RUNTIME: LazyLock<Mutex<Runtime>> = LazyLock::new(Mutex::default);

pub(crate) fn lock() -> Guard {
    RUNTIME.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn usable() -> Result<Guard> {
    let runtime = lock();
    runtime.sticky_error.map_or(Ok(runtime), Err)
}

/// For calls that wait for the device, which is when a kernel's output and faults show.
pub(crate) fn synchronized() -> Result<Guard> {
    lock().synchronize();
    usable()
}

impl Runtime {
    pub(crate) fn synchronize(&mut self) {
        process::print(&std::mem::take(&mut self.output));
        self.sticky_error = self.sticky_error.or(self.pending_error.take());
    }

    pub(crate) fn has_pending_fault(&self) -> bool {
        self.pending_error.is_some()
    }

    pub(crate) fn finish_launch(&mut self, outcome: Outcome) {
        self.output.extend(outcome.output);
        let Some(fault) = outcome.fault else { return };
        process::print(&std::mem::take(&mut self.output));
        process::report(&fault);
        self.pending_error = Some(match fault.kind {
            FaultKind::IllegalAddress => Error::ILLEGAL_ADDRESS,
            FaultKind::MisalignedAddress => Error::MISALIGNED_ADDRESS,
            FaultKind::InvalidCall => Error::INVALID_PC,
            FaultKind::StackOverflow => Error::STACK,
            FaultKind::Deadlock => Error::LAUNCH_TIMEOUT,
            FaultKind::Trap => Error::LAUNCH_FAILURE,
            FaultKind::Assertion => Error::ASSERTION,
            FaultKind::Unsupported => Error::NOT_SUPPORTED,
        });
    }

    pub(crate) fn reset(&mut self) {
        self.synchronize();
        let mut registry = std::mem::take(&mut self.registry);
        registry.unload();
        *self = Runtime { registry, ..Runtime::default() };
        self.registry.bind_managed_variables(&mut self.memory);
    }
}
