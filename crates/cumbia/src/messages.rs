//! Prints diagnostics and the results of builds, for people and for tools.

mod human;

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::sync::Arc;
use std::time::Duration;

use cumbia_build::{Outcome, Phase};
use cumbia_source::{Diagnostic, FileId, Fix, Label, LineColumn, LineIndex, Severity, Span};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::arguments::MessageFormat;

/// More names than this are counted in place of being listed.
const MOST_KERNELS_NAMED: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Messages {
    pub(crate) format: MessageFormat,
    pub(crate) shows_timings: bool,
    /// Whether each build ends with a line for people.
    pub(crate) is_watching: bool,
}

/// The texts that spans refer to.
struct Sources<'a> {
    read: &'a dyn Fn(FileId) -> Option<Arc<[u8]>>,
    lines: FxHashMap<FileId, Option<LineIndex>>,
}

impl Sources<'_> {
    /// The start and the end, or `None` for a span that is in no file.
    fn locate(&mut self, span: Span) -> Option<[LineColumn; 2]> {
        let index = || {
            Some(span.file).filter(|&file| file != FileId::NONE).and_then(self.read).map(|text| LineIndex::new(&text))
        };
        let lines = self.lines.entry(span.file).or_insert_with(index).as_ref()?;
        Some([span.start, span.end].map(|offset| lines.line_column(offset)))
    }
}

impl Messages {
    pub(crate) const PLAIN: Messages =
        Messages { format: MessageFormat::Human, shows_timings: false, is_watching: false };

    pub(crate) fn diagnostics(self, diagnostics: &[Diagnostic], read: &dyn Fn(FileId) -> Option<Arc<[u8]>>) {
        let mut sources = Sources { read, lines: FxHashMap::default() };
        for diagnostic in diagnostics {
            match self.format {
                MessageFormat::Human => to_stderr(&human::render(diagnostic, &mut sources)),
                MessageFormat::Short => to_stderr(&short(diagnostic, &mut sources)),
                MessageFormat::Json => to_stdout(&as_json(diagnostic, &mut sources)),
            }
        }
    }

    /// To be called once the outputs are in place.
    pub(crate) fn finished(self, outcome: &Outcome, elapsed: Duration) {
        if self.format == MessageFormat::Json {
            let kernels: Vec<_> = outcome.kernels.iter().map(|kernel| kernel.symbol.as_str()).collect();
            let mut event = json!({
                "event": "finished",
                "ok": outcome.is_ok(),
                "ms": milliseconds(elapsed),
                "executed": outcome.executed,
                "kernels_rebuilt": kernels,
                "host_chunks_rebuilt": outcome.host_chunks,
            });
            if self.shows_timings {
                event["timings"] = outcome.phases.iter().map(phase_as_json).collect();
            }
            return to_stdout(&event);
        }
        if self.shows_timings {
            to_stderr(&timings_table(&outcome.phases, elapsed));
        }
        if self.is_watching {
            self.status(&summary(outcome, elapsed));
        }
    }

    /// A line about what cumbia is doing, which is never part of the JSON.
    pub(crate) fn status(self, text: &str) {
        to_stderr(&format!("cumbia: {text}\n"));
    }
}

/// A reader that has gone away is no reason to fail a build.
fn to_stderr(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

fn to_stdout(value: &Value) {
    _ = io::stdout().write_all(format!("{value}\n").as_bytes());
}

fn severity_word(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

fn short(diagnostic: &Diagnostic, sources: &mut Sources<'_>) -> String {
    let mut text = String::new();
    let mut line = |span: Span, kind: &str, message: &str| {
        _ = match sources.locate(span) {
            Some([LineColumn { line, column }, _]) => {
                writeln!(text, "{}:{line}:{column}: {kind}: {message}", span.file)
            }
            None => writeln!(text, "cumbia: {kind}: {message}"),
        };
    };
    line(diagnostic.primary.at, severity_word(diagnostic.severity), &diagnostic.message);
    for label in diagnostic.labels.iter().filter(|label| !label.text.is_empty()) {
        line(label.at, "note", &label.text);
    }
    for note in diagnostic.notes.iter().chain(&diagnostic.help) {
        line(diagnostic.primary.at, "note", note);
    }
    text
}

fn as_json(diagnostic: &Diagnostic, sources: &mut Sources<'_>) -> Value {
    let mut located = |label: &Label, mut value: Value| {
        if let Some([start, end]) = sources.locate(label.at) {
            value["file"] = label.at.file.to_string().into();
            for (name, number) in
                [("line", start.line), ("column", start.column), ("end_line", end.line), ("end_column", end.column)]
            {
                value[name] = number.into();
            }
        }
        value["label"] = label.text.as_str().into();
        value
    };
    let head = json!({
        "event": "diagnostic",
        "severity": severity_word(diagnostic.severity),
        "code": diagnostic.code,
        "message": diagnostic.message,
    });
    let mut value = located(&diagnostic.primary, head);
    value["labels"] = diagnostic.labels.iter().map(|label| located(label, json!({}))).collect();
    let replacement = |fix: &Fix| located(&Label { at: fix.range(), text: String::new() }, json!({ "text": fix.text }));
    value["fixes"] = diagnostic.fixes.iter().map(replacement).collect();
    value["notes"] = json!(diagnostic.notes);
    value["help"] = json!(diagnostic.help);
    value
}

fn milliseconds(duration: Duration) -> f64 {
    (duration.as_micros() / 10) as f64 / 100.0
}

fn phase_as_json(phase: &Phase) -> Value {
    let [start, end, busy] = [phase.start, phase.end, phase.busy].map(milliseconds);
    json!({ "phase": phase.name, "jobs": phase.jobs, "start_ms": start, "end_ms": end, "busy_ms": busy })
}

fn timings_table(phases: &[Phase], elapsed: Duration) -> String {
    let mut text = format!("{:<14}{:>6}{:>10}{:>10}{:>10}\n", "phase", "jobs", "from ms", "to ms", "busy ms");
    for phase in phases {
        let [start, end, busy] = [phase.start, phase.end, phase.busy].map(milliseconds);
        _ = writeln!(text, "{:<14}{:>6}{start:>10.1}{end:>10.1}{busy:>10.1}", phase.name, phase.jobs);
    }
    _ = writeln!(text, "{:<30}{:>10.1}", "total", milliseconds(elapsed));
    text
}

fn summary(outcome: &Outcome, elapsed: Duration) -> String {
    let count = |number: usize, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let time = format!("{:.1} ms", milliseconds(elapsed));
    if !outcome.is_ok() {
        let errors = outcome.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
        return format!("{} in {time}; waiting for a change", count(errors, "error"));
    }
    let names: Vec<_> = outcome.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    let kernels = match names.len() {
        0 => None,
        number @ 1..=MOST_KERNELS_NAMED => Some(format!("{} ({})", count(number, "kernel"), names.join(", "))),
        number => Some(count(number, "kernel")),
    };
    let host = (outcome.host_chunks > 0).then(|| count(outcome.host_chunks, "host chunk"));
    match Vec::from_iter(kernels.into_iter().chain(host)).join(" and ") {
        rebuilt if rebuilt.is_empty() => format!("finished in {time}"),
        rebuilt => format!("finished in {time}; rebuilt {rebuilt}"),
    }
}
