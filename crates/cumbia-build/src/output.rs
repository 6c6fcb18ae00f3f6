//! Puts outputs in place. A reader sees the old file or the new one, never a part, and a failure leaves the old one.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// The path that stands for the standard output.
pub const STANDARD_OUTPUT: &str = "-";

#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Data = 0o666,
    Executable = 0o777,
}

/// Replaces the contents of one of the user's own files, which keeps its permissions.
pub(crate) fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let permissions = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?.permissions();
    anyhow::ensure!(!permissions.readonly(), "{} is read-only", path.display());
    write(path, bytes, Mode::Data)?;
    fs::set_permissions(path, permissions).with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn write(path: &Path, bytes: &[u8], mode: Mode) -> Result<()> {
    let result = if path == Path::new(STANDARD_OUTPUT) {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            result => result,
        }
    } else if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        // Renaming would replace a device or a pipe.
        fs::write(path, bytes)
    } else {
        replace(&fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), bytes, mode)
    };
    result.with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &[u8], mode: Mode) -> io::Result<()> {
    let mut file = temporary_beside(path, mode)?;
    file.write_all(bytes)?;
    // An executable cannot be run while it is open for writing.
    file.into_temp_path().persist(path).map_err(|error| error.error)
}

fn temporary_beside(path: &Path, mode: Mode) -> io::Result<NamedTempFile> {
    let directory =
        path.parent().filter(|parent| !parent.as_os_str().is_empty()).map_or(PathBuf::from("."), Path::to_owned);
    let create = |path: &Path| fs::OpenOptions::new().write(true).create_new(true).mode(mode as u32).open(path);
    tempfile::Builder::new().prefix(".cumbia").make_in(directory, create)
}
