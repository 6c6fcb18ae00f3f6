//! The only way in which the preprocessor sees files, so that a caller can record what was read.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cumbia_source::FileId;
use dashmap::DashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub trait Files {
    /// The bytes of a file, or `None` if there is no readable file at that path.
    ///
    /// Reusing a cached header reads each of its files and failed probes again. That is cheap if an unchanged
    /// file comes back as the same `Arc`.
    fn read(&self, file: FileId) -> Option<Arc<[u8]>>;

    /// Whether two paths that hold the same bytes are one file, for `#pragma once`.
    fn is_same_file(&self, first: FileId, second: FileId) -> bool {
        normalize(first.path()) == normalize(second.path())
    }
}

/// The file system, as it was when each path was first read.
#[derive(Default)]
pub struct DiskFiles(DashMap<FileId, Option<Arc<[u8]>>, FxBuildHasher>);

impl Files for DiskFiles {
    fn read(&self, file: FileId) -> Option<Arc<[u8]>> {
        self.0.entry(file).or_insert_with(|| std::fs::read(file.path()).ok().map(Arc::from)).clone()
    }

    fn is_same_file(&self, first: FileId, second: FileId) -> bool {
        let identity = |file: FileId| file.path().metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
        identity(first) == identity(second)
    }
}

/// Files that exist only in memory.
#[derive(Clone, Default)]
pub struct MemoryFiles(FxHashMap<PathBuf, Arc<[u8]>>);

impl MemoryFiles {
    /// Splits text at lines such as `//- /usr/include/a.h`. What precedes the first of them is `/main.cu`.
    pub fn from_fixture(fixture: &str) -> MemoryFiles {
        let mut files = MemoryFiles::default();
        let mut parts = fixture.split("//- ");
        files.set("/main.cu", parts.next().unwrap_or_default());
        for part in parts {
            let (path, text) = part.split_once('\n').unwrap_or((part, ""));
            files.set(path, text);
        }
        files
    }

    pub fn set(&mut self, path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        self.0.insert(normalize(path.as_ref()), text.as_ref().into());
    }
}

impl Files for MemoryFiles {
    fn read(&self, file: FileId) -> Option<Arc<[u8]>> {
        self.0.get(&normalize(file.path())).cloned()
    }
}

fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(component),
        }
    }
    normal
}
