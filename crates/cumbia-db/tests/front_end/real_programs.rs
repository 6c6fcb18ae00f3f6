//! Edits whole programs that use the real toolkit and libstdc++, where a kept checker holds thousands of instances.

use std::path::Path;

use cumbia_db::{Cuda, Database, Disk, Options, Program, Unit};
use cumbia_source::FileId;
use cumbia_toolkit::{Host, Network, Toolkit};

use crate::support::{Random, seeds};

const PROGRAMS: [&str; 4] = ["c_matmul_tiled.cu", "scan_templates.cu", "expression_trees.cu", "raii_exceptions.cu"];

struct Edited {
    db: Database,
    file: FileId,
    options: Options,
    unit: Unit,
    original: String,
}

impl Edited {
    fn new(name: &str) -> Edited {
        let toolkit = Toolkit::find_or_install(None, Network::Allowed).unwrap();
        let cuda = Cuda {
            gpus: vec![Default::default()],
            include_dirs: vec![toolkit.include_dir(), toolkit.cccl_include_dir()],
        };
        let options =
            Options { cuda: Some(cuda), host_include_dirs: Host::find().unwrap().include_dirs, ..Options::default() };
        let file = FileId::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../test-data/programs").join(name));
        let mut db = Database::new(Disk);
        let unit = db.add_unit(file, options.clone());
        assert_eq!(db.analyze(unit).diagnostics, []);
        Edited { db, file, options, unit, original: std::fs::read_to_string(file.path()).unwrap() }
    }

    /// Tells whether the checkers were kept. A new unit has new checkers, so it is as good as a cold build.
    fn check(&mut self, text: &str) -> bool {
        self.db.set_file(self.file, Some(text.as_bytes().into()));
        self.db.take_executed();
        let incremental = self.db.analyze(self.unit);
        let is_kept = !self.db.take_executed().contains_key("declarations");
        let fresh = self.db.add_unit(self.file, self.options.clone());
        let cold: &Program = &self.db.analyze(fresh);
        assert_eq!(incremental.diagnostics, cold.diagnostics, "{text}");
        assert!(*incremental == *cold, "the code differs for\n{text}");
        is_kept
    }
}

#[test]
fn an_ordinary_edit_keeps_the_checkers() {
    for name in PROGRAMS {
        let mut edited = Edited::new(name);
        let main = edited.original.find("int main(").unwrap();
        let (before, after) = edited.original.split_at(main + edited.original[main..].find('{').unwrap() + 1);
        let text = format!("{before}\nprintf(\"%d\", 1);{after}");
        assert!(edited.check(&text), "{name}");
    }
}

#[test]
fn taking_lines_out_gives_what_a_cold_build_gives() {
    for name in PROGRAMS {
        let (mut edited, mut random) = (Edited::new(name), Random(1));
        let original = edited.original.clone();
        let lines: Vec<_> = original.split_inclusive('\n').collect();
        let statements: Vec<_> =
            (0..lines.len()).filter(|&index| lines[index].starts_with("  ") && lines[index].ends_with(";\n")).collect();
        for _ in 0..seeds(4) {
            let line = statements[random.below(statements.len())];
            edited.check(&[&lines[..line], &lines[line + 1..]].concat().concat());
        }
    }
}
