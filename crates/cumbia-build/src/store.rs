//! The results of LLVM and ptxas, under a hash of all that went into them.
//!
//! The store changes only how long a build takes. So a file that is missing, damaged or cannot be written is a miss.

use std::fmt::{self, Write as _};
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use crate::lock;

/// How many builds a result stays in memory without being used, so that undoing an edit is free.
const BUILDS_KEPT: u64 = 32;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DAYS_KEPT: u32 = 14;

pub(crate) type Key = blake3::Hash;
pub(crate) type Bytes = Arc<[u8]>;

/// The key of a description, followed by the keys of its parts.
pub(crate) fn key(description: fmt::Arguments<'_>, parts: impl IntoIterator<Item = Key>) -> Key {
    let mut text = String::with_capacity(1 << 12);
    _ = text.write_fmt(description);
    let mut hasher = blake3::Hasher::new();
    hasher.update(&text.len().to_le_bytes()).update(text.as_bytes());
    for part in parts {
        hasher.update(part.as_bytes());
    }
    hasher.finalize()
}

pub(crate) struct Store {
    /// An entry is locked while its value is being made, so a second asker waits rather than repeats the work.
    memory: DashMap<Key, Arc<Mutex<Option<Entry>>>, FxBuildHasher>,
    disk: Option<Disk>,
    build: u64,
}

struct Entry {
    value: Bytes,
    last_build: u64,
    is_saved: bool,
}

struct Disk {
    directory: PathBuf,
    /// Stands for the compiler and the tools that it runs.
    version: Key,
}

impl Store {
    /// `tools` are the files, this program among them, whose replacement must invalidate what is in `directory`.
    pub(crate) fn new(directory: Option<PathBuf>, tools: &[PathBuf]) -> Store {
        let disk = directory.and_then(|directory| {
            let stamp = |tool: &PathBuf| fs::metadata(tool).and_then(|file| Ok((file.len(), file.modified()?))).ok();
            let stamps: Vec<_> = tools.iter().map(stamp).collect::<Option<_>>()?;
            Some(Disk { directory, version: key(format_args!("{} {stamps:?}", env!("CARGO_PKG_VERSION")), []) })
        });
        Store { memory: DashMap::default(), disk, build: 0 }
    }

    /// `make` must not wait for other jobs, which might be waiting for it.
    pub(crate) fn get_or_make<E>(&self, key: Key, make: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Bytes, E> {
        let slot = self.memory.entry(key).or_default().clone();
        let mut slot = lock(&slot);
        if let Some(entry) = &mut *slot {
            entry.last_build = self.build;
            return Ok(entry.value.clone());
        }
        let saved = self.disk.as_ref().and_then(|disk| disk.read(key));
        let is_saved = saved.is_some();
        let value = saved.map_or_else(|| make().map(Bytes::from), Ok)?;
        *slot = Some(Entry { value: value.clone(), last_build: self.build, is_saved });
        Ok(value)
    }

    /// Saves what is new and drops what is old. Nobody waits for this, so it runs after the outputs are in place.
    pub(crate) fn end_build(&mut self) {
        self.build += 1;
        self.memory.retain(|&key, slot| {
            let Some(entry) = &mut *lock(slot) else { return false };
            if let Some(disk) = self.disk.as_ref().filter(|_| !std::mem::replace(&mut entry.is_saved, true)) {
                _ = disk.write(key, &entry.value);
            }
            self.build - entry.last_build <= BUILDS_KEPT
        });
        if let Some(disk) = &self.disk {
            _ = disk.trim(SystemTime::now());
        }
    }
}

impl Disk {
    fn path(&self, key: Key) -> PathBuf {
        self.directory.join(&blake3::keyed_hash(self.version.as_bytes(), key.as_bytes()).to_hex()[..40])
    }

    fn read(&self, key: Key) -> Option<Bytes> {
        let contents = fs::read(self.path(key)).ok()?;
        let (checksum, value) = contents.split_first_chunk()?;
        (blake3::hash(value) == *checksum).then(|| value.into())
    }

    fn write(&self, key: Key, value: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(&[blake3::hash(value).as_bytes(), value].concat())?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Removes old files, at most once a day.
    fn trim(&self, now: SystemTime) -> io::Result<()> {
        let age = |path: &Path| now.duration_since(fs::metadata(path).ok()?.modified().ok()?).ok();
        let marker = self.directory.join("trimmed");
        if age(&marker).is_some_and(|age| age < DAY) {
            return Ok(());
        }
        fs::write(&marker, "")?;
        for entry in fs::read_dir(&self.directory)? {
            let path = entry?.path();
            if age(&path).is_some_and(|age| age > DAYS_KEPT * DAY) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds `value` in a new process's store, and returns what that yields.
    fn build(directory: &Path, tool: &Path, value: &str) -> String {
        let mut store = Store::new(Some(directory.to_owned()), &[tool.to_owned()]);
        let result = store.get_or_make::<()>(key(format_args!("job"), []), || Ok(value.into())).unwrap();
        store.end_build();
        String::from_utf8(result.to_vec()).unwrap()
    }

    #[test]
    fn a_result_lasts_until_a_tool_changes_or_its_file_is_damaged_or_old() {
        let root = tempfile::tempdir().unwrap();
        let (directory, tool) = (root.path().join("cache"), root.path().join("tool"));
        fs::write(&tool, "one").unwrap();
        assert_eq!(build(&directory, &tool, "first"), "first");
        assert_eq!(build(&directory, &tool, "second"), "first");

        fs::write(&tool, "another").unwrap();
        assert_eq!(build(&directory, &tool, "third"), "third");

        for entry in fs::read_dir(&directory).unwrap() {
            let path = entry.unwrap().path();
            fs::write(&path, [fs::read(&path).unwrap(), b"!".to_vec()].concat()).unwrap();
        }
        assert_eq!(build(&directory, &tool, "fourth"), "fourth");

        let disk = Disk { directory: directory.clone(), version: key(format_args!(""), []) };
        disk.trim(SystemTime::now() + 2 * DAY).unwrap();
        assert_eq!(build(&directory, &tool, "fifth"), "fourth");
        disk.trim(SystemTime::now() + 20 * DAY).unwrap();
        assert_eq!(build(&directory, &tool, "sixth"), "sixth");
    }

    #[test]
    fn a_cache_that_cannot_be_written_is_only_slow() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(build(&file.path().join("cache"), file.path(), "value"), "value");
    }
}
