//! Analyzes one file against the real headers, and prints its diagnostics and, if asked, its IR.
//!
//! ```text
//! cargo run -p cumbia-db --example check -- FILE [--ir] [--system-headers] [--edits] [-std=c++20] [-IDIR] [-DMACRO]
//! ```
//!
//! `--edits` then inserts a statement before each `return` in turn, and shows how long the front end takes for that.

use std::process::ExitCode;
use std::time::Instant;

use cumbia_db::{Cuda, Database, Disk, Options, Unit};
use cumbia_preprocess::MacroOption;
use cumbia_source::{FileId, Label, LineIndex, Standard};
use cumbia_toolkit::{Host, Toolkit};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut options = Options { host_include_dirs: Host::find()?.include_dirs, ..Options::default() };
    let (mut path, mut prints_ir, mut times_edits) = (None, false, false);
    for argument in std::env::args().skip(1) {
        match argument.as_str() {
            "--ir" => prints_ir = true,
            "--edits" => times_edits = true,
            "--system-headers" => options.check_system_headers = true,
            "-std=c++20" => options.preprocess.dialect.standard = Standard::Cxx20,
            flag if let Some(directory) = flag.strip_prefix("-I") => {
                options.preprocess.include_dirs.push(directory.into())
            }
            flag if let Some(definition) = flag.strip_prefix("-D") => {
                options.preprocess.macros.push(MacroOption::Define(definition.into()))
            }
            _ => path = Some(argument),
        }
    }
    let path = path.ok_or("name a file")?;
    if path.ends_with(".cu") {
        let toolkit = Toolkit::find(None)?.ok_or("no CUDA toolkit was found")?;
        options.cuda = Some(Cuda {
            gpus: vec![Default::default()],
            include_dirs: vec![toolkit.include_dir(), toolkit.cccl_include_dir()],
        });
    }

    let start = Instant::now();
    let (mut db, file) = (Database::new(Disk), FileId::new(path));
    let unit = db.add_unit(file, options);
    let program = db.analyze(unit);
    let elapsed = start.elapsed();
    if prints_ir {
        let devices = program.devices.iter().map(|device| (device.arch.to_string(), &device.definitions));
        for (target, definitions) in std::iter::once(("host".to_owned(), &program.host)).chain(devices) {
            println!("// {target}");
            definitions.iter().for_each(|definition| println!("{definition}"));
        }
    }
    for diagnostic in &program.diagnostics {
        print_label(
            &db,
            &diagnostic.primary,
            &format!("{:?}[{}]: {} ", diagnostic.severity, diagnostic.code, diagnostic.message),
        );
        diagnostic.labels.iter().for_each(|label| print_label(&db, label, "note: "));
        diagnostic.notes.iter().chain(&diagnostic.help).for_each(|note| eprintln!("    = {note}"));
    }
    eprintln!("{} diagnostics in {elapsed:.1?}", program.diagnostics.len());
    if times_edits {
        time_edits(&mut db, unit, file);
    }
    Ok(if program.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn print_label(db: &Database, label: &Label, prefix: &str) {
    let text = db.text(label.at.file).unwrap_or_default();
    let at = LineIndex::new(&text).line_column(label.at.start);
    eprintln!("{}:{}:{}: {prefix}{}", label.at.file, at.line, at.column, label.text);
    let line = text.split(|&byte| byte == b'\n').nth(at.line as usize - 1).unwrap_or_default();
    eprintln!("    | {}", String::from_utf8_lossy(line).trim());
}

fn time_edits(db: &mut Database, unit: Unit, file: FileId) {
    let text = String::from_utf8_lossy(&db.text(file).unwrap_or_default()).into_owned();
    for (offset, _) in text.match_indices("  return") {
        db.take_executed();
        let start = Instant::now();
        db.set_file(file, Some([&text[..offset], "if (0) {} else\n", &text[offset..]].concat().into_bytes().into()));
        db.analyze(unit);
        eprintln!("{:.2?} {:?}", start.elapsed(), db.take_executed());
    }
}
