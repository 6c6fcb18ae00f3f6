//! Diagnostics with their source, drawn by miette.

use std::fmt::{self, Display};

use cumbia_source::{Diagnostic, Label, Severity};
use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, NamedSource, SourceCode};

use super::Sources;

/// What is said about one file. miette shows one source for each diagnostic, so the other files are related ones.
#[derive(Debug)]
struct Report {
    message: String,
    severity: miette::Severity,
    code: Option<&'static str>,
    source: Option<NamedSource<Vec<u8>>>,
    labels: Vec<LabeledSpan>,
    help: Option<String>,
    related: Vec<Report>,
}

pub(super) fn render(diagnostic: &Diagnostic, sources: &mut Sources<'_>) -> String {
    let severity = match diagnostic.severity {
        Severity::Error => miette::Severity::Error,
        Severity::Warning => miette::Severity::Warning,
    };
    let notes = diagnostic.notes.iter().map(|note| format!("\nnote: {note}"));
    let message =
        format!("{}: {}{}", super::severity_word(diagnostic.severity), diagnostic.message, String::from_iter(notes));
    let mut report = Report::new(message, severity, &diagnostic.primary, &diagnostic.primary.text, sources);
    report.code = report.source.is_some().then_some(diagnostic.code);
    report.help = diagnostic.help.clone();
    for label in &diagnostic.labels {
        // Once one label has been set apart, so are the others, to keep a chain of them in order.
        match &report.source {
            Some(source) if label.at.file == diagnostic.primary.at.file && report.related.is_empty() => {
                report.labels.push(LabeledSpan::new_with_span(text_of(&label.text), range(label, source.inner())));
            }
            _ => report.related.push(Report::new(label.text.clone(), miette::Severity::Advice, label, "", sources)),
        }
    }
    let mut text = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::default())
        .with_wrap_lines(false)
        .with_show_related_as_nested(true);
    if handler.render_report(&mut text, &report).is_err() {
        return super::short(diagnostic, sources);
    }
    format!("{}\n", text.trim_matches('\n'))
}

fn text_of(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// Whole characters, within the text.
fn range(label: &Label, text: &[u8]) -> std::ops::Range<usize> {
    let text = str::from_utf8(text).unwrap_or_default();
    text.floor_char_boundary(label.at.start as usize)
        ..text.ceil_char_boundary(label.at.end.max(label.at.start) as usize)
}

/// The text with `?` for each byte that is not UTF-8, or that would command a terminal. Offsets stay the same.
fn printable(text: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        let is_shown = |byte: u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
        result.extend(chunk.valid().bytes().map(|byte| if is_shown(byte) { byte } else { b'?' }));
        result.extend(chunk.invalid().iter().map(|_| b'?'));
    }
    result
}

impl Report {
    fn new(
        message: String,
        severity: miette::Severity,
        label: &Label,
        text: &str,
        sources: &mut Sources<'_>,
    ) -> Report {
        let contents =
            sources.locate(label.at).and_then(|_| (sources.read)(label.at.file)).map(|text| printable(&text));
        let primary =
            contents.iter().map(|contents| LabeledSpan::new_primary_with_span(text_of(text), range(label, contents)));
        let labels = primary.collect();
        let source = contents.map(|contents| NamedSource::new(label.at.file.to_string(), contents));
        Report { message, severity, code: None, source, labels, help: None, related: Vec::new() }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Report {}

impl miette::Diagnostic for Report {
    fn code(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.code?))
    }

    fn severity(&self) -> Option<miette::Severity> {
        Some(self.severity)
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.source.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }

    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn miette::Diagnostic> + '_>> {
        Some(Box::new(self.related.iter().map(|report| report as &dyn miette::Diagnostic)))
    }
}
