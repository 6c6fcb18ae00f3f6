//! A database over files in memory, with one unit whose main file is `/main.cu`.

use std::fmt::Write;
use std::sync::Arc;

use cumbia_db::{Cuda, Database, Options, Program, Unit};
use cumbia_preprocess::MemoryFiles;
use cumbia_source::{FileId, Label, LineIndex};
use cumbia_target::GpuArch;

pub(crate) struct TestDb {
    pub(crate) db: Database,
    pub(crate) unit: Unit,
}

pub(crate) fn cuda_options() -> Options {
    Options {
        cuda: Some(Cuda { gpus: vec![GpuArch::default()], include_dirs: vec!["/cuda".into()] }),
        ..Options::default()
    }
}

impl TestDb {
    /// A line such as `//- /a.h` starts another file. Those under `/cuda` are system headers.
    pub(crate) fn new(fixture: &str) -> TestDb {
        TestDb::with_options(fixture, cuda_options())
    }

    pub(crate) fn with_options(fixture: &str, options: Options) -> TestDb {
        let mut files = MemoryFiles::from_fixture(fixture.strip_prefix('\n').unwrap_or(fixture));
        files.set("/cuda/cuda_runtime.h", include_str!("fixtures/cuda_runtime.h"));
        let mut db = Database::new(files);
        let unit = db.add_unit(FileId::new("/main.cu"), options);
        TestDb { db, unit }
    }

    pub(crate) fn analyze(&mut self) -> Arc<Program> {
        self.db.analyze(self.unit)
    }

    /// The program, which must have no diagnostics.
    #[track_caller]
    pub(crate) fn compile(&mut self) -> Arc<Program> {
        assert_eq!(self.diagnostics(), "");
        self.analyze()
    }

    pub(crate) fn text(&self, path: &str) -> String {
        String::from_utf8(self.db.text(FileId::new(path)).unwrap().to_vec()).unwrap()
    }

    pub(crate) fn set(&mut self, path: &str, text: &str) {
        self.db.set_file(FileId::new(path), Some(text.as_bytes().into()));
    }

    #[track_caller]
    pub(crate) fn replace(&mut self, old: &str, new: &str) {
        let text = self.text("/main.cu");
        assert_eq!(text.matches(old).count(), 1, "`{old}` must occur once");
        self.set("/main.cu", &text.replace(old, new));
    }

    pub(crate) fn diagnostics(&mut self) -> String {
        let mut text = String::new();
        for diagnostic in &self.analyze().diagnostics {
            let severity = format!("{:?}", diagnostic.severity).to_lowercase();
            writeln!(
                text,
                "{} {severity}[{}]: {}",
                self.place(&diagnostic.primary),
                diagnostic.code,
                diagnostic.message
            )
            .unwrap();
            for label in &diagnostic.labels {
                writeln!(text, "  {} {}", self.place(label), label.text).unwrap();
            }
            for note in diagnostic.notes.iter().chain(&diagnostic.help) {
                writeln!(text, "  = {note}").unwrap();
            }
            for fix in &diagnostic.fixes {
                let (range, source) = (fix.range(), self.text(&fix.range().file.to_string()));
                let fixed = [&source[..range.start as usize], &fix.text, &source[range.end as usize..]].concat();
                let line = source[..range.start as usize].matches('\n').count();
                writeln!(text, "  fix: {}", fixed.lines().nth(line).unwrap().trim()).unwrap();
            }
        }
        text
    }

    /// The file, the line and the text that a label marks.
    fn place(&self, label: &Label) -> String {
        let text = self.db.text(label.at.file).unwrap_or_default();
        let line = LineIndex::new(&text).line_column(label.at.start).line;
        format!("{}:{line} `{}`", label.at.file, String::from_utf8_lossy(&text[label.at.range()]))
    }
}

pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

/// How many seeds a random test tries. `CUMBIA_TEST_SEEDS` asks for a longer run.
pub(crate) fn seeds(usual: u64) -> u64 {
    std::env::var("CUMBIA_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
