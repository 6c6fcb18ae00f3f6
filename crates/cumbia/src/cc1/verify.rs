//! `-verify`: compares the diagnostics of a compile with those that the source's comments expect.
//!
//! A directive is `PREFIX-KIND[-re][@PLACE] [COUNT] {{TEXT}}`, and its text need only be a part of the message.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use cumbia_preprocess::Preprocessed;
use cumbia_source::{Diagnostic, FileId, LineIndex, Span};
use regex_lite::{Captures, Regex};

pub(super) const KINDS: [&str; 3] = ["error", "warning", "note"];

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let head = r"\b(?<prefix>[A-Za-z][\w-]*?)-(?:(?<none>no-diagnostics)|(?<kind>error|warning|note)(?<re>-re)?)\b";
    let tail = r"(?:@(?<place>[^\s{]+))?\s*(?<count>\d+-\d+|\d*\+|\d+)?\s*";
    Regex::new(&[head, tail].concat()).expect("the pattern is valid")
});

pub(super) struct Verifier<'a> {
    pub(super) prefixes: &'a [String],
    /// The kinds of diagnostic that need no directive.
    pub(super) ignored: &'a [String],
    pub(super) read: &'a dyn Fn(FileId) -> Option<Arc<[u8]>>,
}

struct Expectation {
    kind: String,
    /// The end of a file's path, where `None` is any file.
    file: Option<String>,
    /// `None` is any line.
    line: Option<u32>,
    count: RangeInclusive<usize>,
    text: String,
    pattern: Regex,
    written_at: Span,
}

/// A diagnostic, or one of its notes.
struct Message<'a> {
    kind: &'a str,
    at: Span,
    line: u32,
    text: &'a str,
}

impl Verifier<'_> {
    /// An error for each difference.
    pub(super) fn compare(&self, view: &Preprocessed, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        let expectations = self.expectations(view, &mut faults);
        let mut messages: Vec<_> = diagnostics.iter().flat_map(|diagnostic| self.messages(diagnostic)).collect();
        for expected in expectations {
            let matching = messages.extract_if(.., |message| expected.matches(message));
            if matching.take(*expected.count.end()).count() < *expected.count.start() {
                let text = format!("{} expected but not seen: {}", expected.kind, expected.text);
                faults.push(fault(text, expected.written_at));
            }
        }
        let unexpected = messages.iter().filter(|message| self.ignored.iter().all(|kind| kind != message.kind));
        faults.extend(unexpected.map(|it| fault(format!("{} seen but not expected: {}", it.kind, it.text), it.at)));
        faults
    }

    fn messages<'a>(&self, diagnostic: &'a Diagnostic) -> Vec<Message<'a>> {
        let message = |kind, at: Span, text: &'a String| {
            let line = (self.read)(at.file).map_or(0, |text| LineIndex::new(&text).line_column(at.start).line);
            Message { kind, at, line, text }
        };
        let kind = if diagnostic.is_error() { "error" } else { "warning" };
        let labels = diagnostic.labels.iter().map(|label| message("note", label.at, &label.text));
        let notes = diagnostic.notes.iter().map(|note| message("note", diagnostic.primary.at, note));
        [message(kind, diagnostic.primary.at, &diagnostic.message)].into_iter().chain(labels).chain(notes).collect()
    }

    fn expectations(&self, view: &Preprocessed, faults: &mut Vec<Diagnostic>) -> Vec<Expectation> {
        let (mut expectations, mut expects_none) = (Vec::new(), None);
        let skipped: Vec<_> = view.segments.iter().flat_map(|segment| &segment.skipped).collect();
        for (file, _) in view.dependencies().into_iter().filter(|&(_, is_system)| !is_system) {
            let bytes = (self.read)(file).unwrap_or_default();
            let lines = LineIndex::new(&bytes);
            let is_live = |offset| !skipped.iter().any(|span| span.file == file && span.range().contains(&offset));
            for comment in cumbia_preprocess::comments(&bytes).into_iter().filter(|comment| is_live(comment.start)) {
                let at = Span::new(file, comment.start as u32, comment.end as u32);
                let text = String::from_utf8_lossy(&bytes[comment]).replace("\\\r\n", "").replace("\\\n", "");
                let mut rest = &text[..];
                while let Some(found) = DIRECTIVE.captures(rest) {
                    rest = &rest[found.get(0).map_or(rest.len(), |whole| whole.end())..];
                    if self.prefixes.iter().all(|prefix| *prefix != found["prefix"]) {
                        continue;
                    }
                    if found.name("none").is_some() {
                        expects_none = Some(at);
                        continue;
                    }
                    match Expectation::read(&found, &mut rest, at, lines.line_column(at.start).line) {
                        Ok(expectation) => expectations.push(expectation),
                        Err(problem) => faults.push(fault(problem, at)),
                    }
                }
            }
        }
        match (expects_none, expectations.is_empty() && faults.is_empty()) {
            (None, true) => {
                let help = format!("write `// {}-no-diagnostics` if there should be none", self.prefixes[0]);
                faults.push(fault("no comment says which diagnostics to expect".into(), Span::default()).help(help));
            }
            (Some(at), false) => faults.push(fault("another comment does expect a diagnostic".into(), at)),
            _ => {}
        }
        expectations
    }
}

impl Expectation {
    /// Takes the directive's text from the start of `rest`. `line` is the first of the comment.
    fn read(found: &Captures<'_>, rest: &mut &str, at: Span, line: u32) -> Result<Expectation, String> {
        let text = take_braced(rest).ok_or("this directive needs a text between `{{` and `}}`")?;
        let place = found.name("place").map_or("+0", |place| place.as_str());
        let (file, lines) = place.rsplit_once(':').unwrap_or((at.file.symbol().as_str(), place));
        let line = match lines.parse::<i64>() {
            _ if lines == "*" => None,
            Ok(number) => {
                let base = if lines.starts_with(['+', '-']) { line.into() } else { 0 };
                Some(u32::try_from(number.saturating_add(base)).map_err(|_| format!("`@{place}` is not a line"))?)
            }
            Err(_) => return Err(format!("`@{place}` is not a line")),
        };
        let number = |digits: &str| digits.parse().unwrap_or(usize::from(digits.is_empty()));
        let count = match found.name("count").map_or("1", |count| count.as_str()) {
            count if let Some(least) = count.strip_suffix('+') => number(least)..=usize::MAX,
            count if let Some((least, most)) = count.split_once('-') => number(least)..=number(most),
            count => number(count)..=number(count),
        };
        let pattern = Regex::new(&pattern(text, found.name("re").is_some())).map_err(|error| error.to_string())?;
        let (kind, file) = (found["kind"].to_owned(), (file != "*").then(|| file.to_owned()));
        Ok(Expectation { kind, file, line, count, text: text.to_owned(), pattern, written_at: at })
    }

    fn matches(&self, message: &Message<'_>) -> bool {
        self.kind == message.kind
            && self.file.as_ref().is_none_or(|file| message.at.file.path().ends_with(file))
            && self.line.is_none_or(|line| line == message.line)
            && self.pattern.is_match(message.text)
    }
}

/// Takes what is between the `{{` that starts `rest` and its `}}`.
fn take_braced<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let inside = rest.strip_prefix("{{")?;
    let (mut depth, mut index) = (1, 0);
    while depth > 0 {
        let pair = inside.as_bytes().get(index..index + 2)?;
        depth += i32::from(pair == b"{{") - i32::from(pair == b"}}");
        index += if matches!(pair, b"{{" | b"}}") { 2 } else { 1 };
    }
    *rest = &inside[index..];
    Some(&inside[..index - 2])
}

/// With `-re`, what is between inner double braces is a regular expression.
fn pattern(mut text: &str, has_expressions: bool) -> String {
    let mut pattern = String::new();
    text = text.trim();
    while let Some(open) = text.find("{{").filter(|_| has_expressions) {
        pattern += &regex_lite::escape(&text[..open]);
        text = &text[open..];
        let Some(expression) = take_braced(&mut text) else { break };
        pattern += &format!("(?:{expression})");
    }
    pattern + &regex_lite::escape(text)
}

fn fault(message: String, at: Span) -> Diagnostic {
    Diagnostic::error("verify", message, at)
}
