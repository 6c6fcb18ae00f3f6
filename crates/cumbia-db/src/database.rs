//! The salsa database, and its one kind of changing input: the bytes of files.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use cumbia_preprocess::{Cache, DiskFiles, Files};
use cumbia_source::{FileId, Symbol};
use dashmap::DashMap;
use rustc_hash::FxBuildHasher;
use salsa::plumbing::FromId;
use salsa::{Database as _, Setter};

use crate::decl::{self, Decl};

#[salsa::db]
pub trait Db: salsa::Database {
    /// The files, as inputs of the running query.
    fn files(&self) -> &dyn Files;

    /// Lexed files and preprocessed system headers, by content.
    fn header_cache(&self) -> &Cache;
}

/// A clone is another handle to the same data, for another thread. A change waits until the other handles are gone.
#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
    shared: Arc<Shared>,
    /// How many times a file has changed.
    pub(crate) edits: u64,
}

struct Shared {
    source: Box<dyn Files + Send + Sync>,
    inputs: DashMap<FileId, File, FxBuildHasher>,
    header_cache: Cache,
    executed: Arc<Mutex<Vec<salsa::DatabaseKeyIndex>>>,
}

/// A path that was read. One with no file is an input too, since a file that appears there changes a search.
#[salsa::input]
struct File {
    text: Option<Arc<[u8]>>,
}

/// The file system as it is at each read.
pub struct Disk;

impl Files for Disk {
    fn read(&self, file: FileId) -> Option<Arc<[u8]>> {
        std::fs::read(file.path()).ok().map(Arc::from)
    }

    fn is_same_file(&self, first: FileId, second: FileId) -> bool {
        DiskFiles::default().is_same_file(first, second)
    }
}

/// One run of a query.
#[derive(Clone, Copy, Debug)]
pub struct Execution<'db> {
    pub query: &'static str,
    /// Its key, if that is a declaration.
    pub decl: Option<Decl<'db>>,
}

impl Database {
    pub fn new(files: impl Files + Send + Sync + 'static) -> Database {
        let executed = Arc::new(Mutex::new(Vec::new()));
        let log = executed.clone();
        let storage = salsa::Storage::new(Some(Box::new(move |event| {
            if let salsa::EventKind::WillExecute { database_key } = event.kind {
                log.lock().unwrap_or_else(PoisonError::into_inner).push(database_key);
            }
        })));
        let shared =
            Shared { source: Box::new(files), inputs: DashMap::default(), header_cache: Cache::default(), executed };
        Database { storage, shared: Arc::new(shared), edits: 0 }
    }

    /// The bytes that spans in `file` refer to.
    pub fn text(&self, file: FileId) -> Option<Arc<[u8]>> {
        self.input(file).text(self).clone()
    }

    /// Reads a file again, and tells whether it has changed, appeared or vanished.
    pub fn refresh(&mut self, file: FileId) -> bool {
        self.set_file(file, self.shared.source.read(file))
    }

    /// Tells whether this changed anything.
    pub fn set_file(&mut self, file: FileId, text: Option<Arc<[u8]>>) -> bool {
        let input = self.input(file);
        let is_new = *input.text(self) != text;
        if is_new {
            input.set_text(self).to(text);
            self.edits += 1;
        }
        is_new
    }

    /// Every path that has been read or probed, in order of name, and whether a file is there.
    pub fn known_files(&self) -> Vec<(FileId, bool)> {
        let mut files: Vec<_> =
            self.shared.inputs.iter().map(|entry| (*entry.key(), entry.value().text(self).is_some())).collect();
        files.sort_unstable_by_key(|(file, _)| file.symbol().as_bytes());
        files
    }

    /// The queries that have run since this or [`Database::take_executed`] was last called.
    pub fn take_executions(&self) -> Vec<Execution<'_>> {
        let keys = std::mem::take(&mut *self.shared.executed.lock().unwrap_or_else(PoisonError::into_inner));
        let execution = |key: salsa::DatabaseKeyIndex| {
            let query = Symbol::intern(&self.ingredient_debug_name(key.ingredient_index())).as_str();
            Execution { query, decl: decl::QUERIES.contains(&query).then(|| Decl::from_id(key.key_index())) }
        };
        keys.into_iter().map(execution).collect()
    }

    /// As [`Database::take_executions`], counted by query.
    pub fn take_executed(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for execution in self.take_executions() {
            *counts.entry(execution.query).or_default() += 1;
        }
        counts
    }

    fn input(&self, file: FileId) -> File {
        if let Some(input) = self.shared.inputs.get(&file) {
            return *input;
        }
        *self.shared.inputs.entry(file).or_insert_with(|| File::new(self, self.shared.source.read(file)))
    }
}

impl Files for Database {
    fn read(&self, file: FileId) -> Option<Arc<[u8]>> {
        self.text(file)
    }

    fn is_same_file(&self, first: FileId, second: FileId) -> bool {
        self.shared.source.is_same_file(first, second)
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn files(&self) -> &dyn Files {
        self
    }

    fn header_cache(&self) -> &Cache {
        &self.shared.header_cache
    }
}
