//! The mechanical rule that neither rustfmt nor clippy checks: a module opens by saying what it is for.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::files_below;

pub(crate) fn check(workspace: &Path) -> Result<()> {
    let mut faults = String::new();
    for folder in ["crates", "xtask"] {
        for file in files_below(&workspace.join(folder), &["rs"])? {
            if !std::fs::read(&file)?.starts_with(b"//! ") {
                faults += &format!("\n  {}", file.strip_prefix(workspace)?.display());
            }
        }
    }
    ensure!(faults.is_empty(), "these files do not open with a `//!` comment:{faults}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn names_each_file_without_a_header() {
        let workspace = tempfile::tempdir().unwrap();
        for (path, text) in [("crates/a/good.rs", "//! Good.\n"), ("xtask/bad.rs", "use a;\n"), ("xtask/b.md", "")] {
            let path = workspace.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let error = super::check(workspace.path()).unwrap_err();
        assert_eq!(error.to_string(), "these files do not open with a `//!` comment:\n  xtask/bad.rs");
    }
}
