//! Takes a device module from pieces of IR to PTX, a cubin and a fatbin.

use std::sync::Mutex;

use anyhow::{Context, Result};
use cumbia_db::DeviceCode;
use cumbia_source::{Diagnostic, Span, Symbol};
use cumbia_target::{ArchVariant, GpuArch, Target};
use cumbia_toolkit::{Assembler, Image, Refusal, Toolkit};
use rayon::prelude::*;

use crate::backend::Job;
use crate::graph::Part;
use crate::lock;
use crate::store::{self, Bytes};

/// The last directive of the header that starts every piece.
const HEADER_END: &[u8] = b".address_size";

/// The text of a module.
pub(crate) struct Ptx {
    pub(crate) text: Vec<u8>,
    /// For each piece that holds a kernel: the line at which it starts, and that kernel.
    kernels: Vec<(usize, Symbol)>,
}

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

        let (mut ptx, mut line) = (Ptx { text: Vec::new(), kernels: Vec::new() }, 1);
        for (index, (piece, text)) in pieces.iter().zip(texts).enumerate() {
            let text = text?;
            ptx.kernels.extend(piece.kernels().next().map(|kernel| (line, kernel)));
            let mut lines = text.split_inclusive(|&byte| byte == b'\n');
            if index > 0 {
                lines.find(|line| line.starts_with(HEADER_END));
            }
            // The first piece defines the variables that the others declare.
            for kept in
                lines.filter(|line| !line.starts_with(b".extern .global") && !line.starts_with(b".extern .const"))
            {
                ptx.text.extend_from_slice(kept);
                line += 1;
            }
        }
        Ok(ptx)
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

impl Ptx {
    /// Puts what ptxas printed at the kernel or variable that it is about, in the program's own names.
    fn explain(&self, code: &DeviceCode, log: &str, message: &str) -> Diagnostic {
        let line_of = |text: &str| text.split_once("PTX, line ")?.1.split(';').next()?.parse::<usize>().ok();
        let named = log.split('\'').map(Symbol::intern).find(|name| code.origins.contains_key(name));
        let by_line = line_of(log).and_then(|line| self.kernels.iter().rfind(|kernel| kernel.0 <= line));
        let subject = named.or(by_line.or(self.kernels.first()).map(|kernel| kernel.1));
        let mut diagnostic = error_in(code, subject, "ptxas", message);
        for entry in log.lines().filter(|entry| !entry.ends_with("aborted due to errors")) {
            let said = entry.split_once(": ").filter(|_| entry.starts_with("ptxas ")).map_or(entry, |(_, said)| said);
            let in_source_names = |word| code.origins.get(&Symbol::intern(word)).map_or(word, |origin| &origin.0);
            let mut note = said.split('\'').map(in_source_names).collect::<Vec<_>>().join("'");
            if let Some(text) =
                line_of(entry).and_then(|line| self.text.split(|&byte| byte == b'\n').nth(line.checked_sub(1)?))
            {
                let words: Vec<_> = str::from_utf8(text).unwrap_or_default().split_whitespace().collect();
                note += &format!(", in `{}`", words.join(" "));
            }
            if !diagnostic.notes.contains(&note) {
                diagnostic.notes.push(note);
            }
        }
        diagnostic
    }
}

fn error_in(code: &DeviceCode, subject: Option<Symbol>, error_code: &'static str, message: &str) -> Diagnostic {
    match subject.and_then(|name| code.origins.get(&name)) {
        Some((name, span)) => Diagnostic::error(error_code, format!("{message} '{name}'"), *span),
        None => Diagnostic::error(error_code, format!("{message} the device code"), Span::default()),
    }
}
