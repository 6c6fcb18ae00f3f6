//! Joins pieces of PTX into a module, and relates its lines to the source.

use std::io::Write;

use cumbia_db::DeviceCode;
use cumbia_source::{Diagnostic, FileId, LineColumn, Span, Symbol};
use rustc_hash::FxHashMap;

use crate::graph::Part;

/// The last directive of the header that starts every piece.
const HEADER_END: &str = ".address_size";

/// The text of a module.
#[derive(Default)]
pub(crate) struct Ptx {
    pub(crate) text: Vec<u8>,
    /// For each piece that holds a kernel: the line at which it starts, and that kernel.
    kernels: Vec<(usize, Symbol)>,
}

impl Ptx {
    /// Gives each `.loc` the position that its place has now, so that a piece outlives edits that only move its source.
    pub(crate) fn join<'a>(pieces: impl Iterator<Item = (&'a Part, &'a [u8])>, code: &DeviceCode) -> Ptx {
        let (mut ptx, mut line_count, mut files) = (Ptx::default(), 0, Vec::new());
        for (index, (piece, text)) in pieces.enumerate() {
            ptx.kernels.extend(piece.kernels().next().map(|kernel| (line_count + 1, kernel)));
            let text = String::from_utf8_lossy(text);
            let tables = line_tables(&text, piece, code);
            let mut lines = text.lines();
            if index > 0 {
                lines.find(|line| line.starts_with(HEADER_END));
            }
            let mut last_position = None;
            while let Some(line) = lines.next() {
                let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
                match [words.next(), words.next()].map(Option::unwrap_or_default) {
                    // The first piece defines the variables that the others declare.
                    [".extern", ".global" | ".const"] | [".file", _] => continue,
                    [".section", _] => {
                        std::iter::once(line).chain(&mut lines).find(|line| line.trim_end().ends_with('}'));
                        continue;
                    }
                    [".loc", file] => {
                        let place = words.next().and_then(|place| place.parse::<usize>().ok()?.checked_sub(1));
                        let position = place.and_then(|place| tables.get(file)?.get(place));
                        let Some(&(file, LineColumn { line, column })) = position.filter(|_| position != last_position)
                        else {
                            continue;
                        };
                        last_position = position;
                        if !files.contains(&file) {
                            files.push(file);
                        }
                        let number = files.iter().take_while(|&&other| other != file).count() + 1;
                        _ = writeln!(ptx.text, "\t.loc\t{number} {line} {column}");
                    }
                    [first, _] => {
                        // A position does not carry over from one function to the next.
                        last_position = last_position.filter(|_| first != "}");
                        ptx.text.extend_from_slice(line.as_bytes());
                        ptx.text.push(b'\n');
                    }
                }
                line_count += 1;
            }
        }
        for (number, file) in (1..).zip(files) {
            _ = writeln!(ptx.text, "\t.file\t{number} \"{}\"", escape(file));
        }
        ptx
    }

    /// Puts what ptxas printed at the kernel or variable that it is about, in the program's own names.
    pub(crate) fn explain(&self, code: &DeviceCode, log: &str, message: &str) -> Diagnostic {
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

/// The positions of the places in each of a piece's "files", by the file's number. Its name is a definition's index.
fn line_tables<'a, 'c>(
    text: &'a str,
    piece: &Part,
    code: &'c DeviceCode,
) -> FxHashMap<&'a str, &'c [(FileId, LineColumn)]> {
    let table = |line: &'a str| {
        let (number, name) = line.trim_start().strip_prefix(".file")?.trim().split_once(' ')?;
        let node = piece.owned.get(name.trim_matches('"').parse::<usize>().ok()?)?;
        Some((number, &code.lines.get(&node.name())?[..]))
    };
    text.lines().filter_map(table).collect()
}

/// ptxas reads only ASCII.
fn escape(file: FileId) -> String {
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    file.symbol().as_bytes().iter().map(spell).collect()
}

pub(crate) fn error_in(
    code: &DeviceCode,
    subject: Option<Symbol>,
    error_code: &'static str,
    message: &str,
) -> Diagnostic {
    match subject.and_then(|name| code.origins.get(&name)) {
        Some((name, span)) => Diagnostic::error(error_code, format!("{message} '{name}'"), *span),
        None => Diagnostic::error(error_code, format!("{message} the device code"), Span::default()),
    }
}
