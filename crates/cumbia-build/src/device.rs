//! Takes a device module from pieces of IR to PTX, a cubin and a fatbin, or to a code object.

use std::sync::Mutex;

use anyhow::{Context, Result};
use cumbia_db::DeviceCode;
use cumbia_source::{Diagnostic, Symbol};
use cumbia_target::{ArchVariant, GpuArch, Target};
use cumbia_toolkit::{Assembler, Image, Refusal, Toolkit};
use rayon::prelude::*;

use crate::backend::Job;
use crate::graph::Part;
use crate::ptx::{Ptx, error_in};
use crate::store::{self, Bytes};
use crate::{link, lock};

/// Processes of ptxas that have been started ahead of need.
pub(crate) struct Assemblers {
    toolkit: Toolkit,
    arch: GpuArch,
    options: Vec<String>,
    waiting: Mutex<Vec<Assembler>>,
}

impl Assemblers {
    pub(crate) fn new(toolkit: Toolkit, arch: GpuArch, options: Vec<String>) -> Assemblers {
        Assemblers { toolkit, arch, options, waiting: Mutex::default() }
    }

    fn start(&self) -> Result<Assembler> {
        self.toolkit.assembler(&self.arch.suffix(), &self.options)
    }

    /// A failure is left for the build that needs the process to report.
    pub(crate) fn prepare(&self, count: usize) {
        let mut waiting = lock(&self.waiting);
        let missing = count.saturating_sub(waiting.len());
        waiting.extend((0..missing).map_while(|_| self.start().ok()));
    }

    fn take(&self) -> Result<Assembler> {
        let waiting = lock(&self.waiting).pop();
        waiting.map_or_else(|| self.start(), Ok)
    }
}

impl Job<'_> {
    pub(crate) fn ptx(&self, code: &DeviceCode, pieces: &[Part]) -> Result<Ptx, Box<Diagnostic>> {
        let empty = [Part::default()];
        let pieces = if pieces.is_empty() { &empty } else { pieces };
        let compile = |piece: &Part| {
            self.compile(piece, Target::Gpu(code.arch)).map_err(|error| {
                error_in(code, piece.kernels().next(), "code-generation", "cannot generate code for")
                    .note(format!("{error:#}"))
                    .into()
            })
        };
        let texts: Vec<Result<Bytes, Box<Diagnostic>>> = pieces.par_iter().with_max_len(1).map(compile).collect();

        let texts = texts.into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(Ptx::join(pieces.iter().zip(&texts).map(|(piece, text)| (piece, &**text)), code))
    }

    /// An AMD GPU's code, as one module.
    pub(crate) fn code_object(&self, code: &DeviceCode) -> Result<Bytes, Box<Diagnostic>> {
        let object =
            self.compile(&Part::new(self.graphs.device.nodes.clone()), Target::Gpu(code.arch)).map_err(|error| {
                let message = format!("{error:#}");
                let subject = message
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .map(Symbol::intern)
                    .find(|name| code.origins.contains_key(name));
                error_in(code, subject, "code-generation", "cannot generate code for").note(message)
            })?;
        let key = store::key(format_args!("code object"), [blake3::hash(&object)]);
        let link = || self.timings.measure("linking", || link::code_object(&object));
        self.backend.store.get_or_make(key, link).map_err(|error| crate::failure(&error).into())
    }

    pub(crate) fn cubin(&self, code: &DeviceCode, ptx: &Ptx) -> Result<Bytes, Box<Diagnostic>> {
        self.assembled(code, ptx, "cubin", |_, cubin| Ok(cubin))
    }

    pub(crate) fn fatbin(&self, code: &DeviceCode, ptx: &Ptx) -> Result<Bytes, Box<Diagnostic>> {
        self.assembled(code, ptx, "fatbin", |toolkit, cubin| {
            let architecture = &code.arch.suffix();
            let mut images = vec![Image::Cubin { architecture, bytes: &cubin }];
            // The driver can compile PTX for a later GPU, unless it is for exactly this one.
            if code.arch.variant() != ArchVariant::Specific {
                images.push(Image::Ptx { architecture, bytes: &ptx.text });
            }
            self.timings.measure("fatbinary", || toolkit.fatbinary(&images))
        })
    }

    /// Runs ptxas and then `finish`. What ptxas printed is stored in front of the result, to be shown on a hit too.
    fn assembled(
        &self,
        code: &DeviceCode,
        ptx: &Ptx,
        product: &str,
        finish: impl FnOnce(&Toolkit, Vec<u8>) -> Result<Vec<u8>>,
    ) -> Result<Bytes, Box<Diagnostic>> {
        let result = self.backend.assemblers.as_ref().context("there is no CUDA toolkit").and_then(|assemblers| {
            let key =
                store::key(format_args!("{product} {} {:?}", code.arch, assemblers.options), [blake3::hash(&ptx.text)]);
            self.backend.store.get_or_make(key, || {
                let assembly = self.timings.measure("ptxas", || assemblers.take()?.assemble(&ptx.text))?;
                Ok([assembly.log.replace('\0', "").into_bytes(), vec![0], finish(&assemblers.toolkit, assembly.cubin)?]
                    .concat())
            })
        });
        let stored = result.map_err(|error| match error.downcast::<Refusal>() {
            Ok(refusal) if refusal.status.code().is_some() => ptx.explain(code, &refusal.log, "ptxas cannot assemble"),
            Ok(crash) => ptx.explain(code, &crash.to_string(), "ptxas cannot assemble"),
            Err(error) => crate::failure(&error),
        })?;
        let end = stored.iter().position(|&byte| byte == 0).unwrap_or_default();
        if end > 0 {
            let remark = ptx.explain(code, &String::from_utf8_lossy(&stored[..end]), "ptxas has remarks on");
            lock(&self.warnings).push(Diagnostic { severity: cumbia_source::Severity::Warning, ..remark });
        }
        Ok(stored[end + 1..].into())
    }
}
