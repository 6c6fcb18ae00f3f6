//! Runs the examples of the page on the rules, and keeps the page on diagnostics equal to the list of codes.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use cumbia_source::{Code, FileId, LineIndex};
use expect_test::expect_file;

use crate::support::TestDb;

#[test]
fn the_examples_of_the_rules_hold() {
    let page = include_str!("../../../../docs/cuda-rules.md");
    let examples: Vec<_> = page.split("```cuda\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(examples.len() > 10);
    for example in examples {
        let mut test = TestDb::new(example);
        let lines = LineIndex::new(example.as_bytes());
        let mut expected: Vec<_> =
            (1..).zip(example.lines()).filter_map(|(line, text)| Some((line, text.split_once("// ")?.1))).collect();
        for diagnostic in &test.analyze().diagnostics {
            assert_eq!(diagnostic.primary.at.file, FileId::new("/main.cu"));
            let line = lines.line_column(diagnostic.primary.at.start).line;
            let severity = if diagnostic.is_error() { "error: " } else { "warning: " };
            let is_marked = |&(marked, text): &(u32, &str)| {
                marked == line && text.strip_prefix(severity).is_some_and(|text| diagnostic.message.contains(text))
            };
            let index =
                expected.iter().position(is_marked).unwrap_or_else(|| panic!("{example}{}", test.diagnostics()));
            expected.remove(index);
        }
        assert_eq!(expected, [], "{example}");
    }
}

#[test]
fn the_page_on_diagnostics_is_up_to_date() {
    let mut page = include_str!("fixtures/diagnostics_intro.md").to_owned();
    let mut section = "";
    for code in Code::all() {
        if std::mem::replace(&mut section, code.section) != code.section {
            write!(page, "\n## {section}\n\n| Code | Default | Groups | Meaning |\n|---|---|---|---|\n").unwrap();
        }
        let groups: Vec<_> = code.flags().skip(1).map(|group| format!("`-W{group}`")).collect();
        writeln!(page, "| `{}` | {} | {} | {} |", code.name, code.default, groups.join(", "), code.meaning).unwrap();
    }
    expect_file!["../../../../docs/diagnostics.md"].assert_eq(&page);
}

/// The first string literal in each call that makes a diagnostic.
fn codes_below(directory: &Path, codes: &mut BTreeSet<String>) {
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            codes_below(&path, codes);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = std::fs::read_to_string(path).unwrap();
            for opening in ["Diagnostic::error(", "Diagnostic::warning(", "error!(", "bail!(", ".error("] {
                let literals = text.split(opening).skip(1).filter_map(|call| {
                    let (before, rest) = call.split_once('"')?;
                    let (literal, after) = rest.split_once('"')?;
                    let is_code =
                        !literal.is_empty() && literal.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
                    (is_code && after.starts_with(',') && !before.contains([';', '{', '!'])).then(|| literal.to_owned())
                });
                codes.extend(literals);
            }
        }
    }
}

#[test]
fn every_code_is_listed() {
    let mut used = BTreeSet::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().read_dir().unwrap() {
        codes_below(&entry.unwrap().path().join("src"), &mut used);
    }
    assert!(used.contains("wrong-side"));
    used.retain(|name| Code::all().all(|code| code.name != name));
    assert!(used.is_empty(), "add {used:?} to cumbia-source/src/codes.txt");
}
