//! Reuse of lexed files and of preprocessed system headers.
//!
//! A view's macros are a shared `SystemState`, reached from the predefined macros through system headers alone,
//! plus the few that the user wrote. A state remembers how it compares with what each header read, and which
//! state follows. Reusing a header therefore costs time per user macro and per file, and none per system macro.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use cumbia_source::{Dialect, FileId, Symbol};
use dashmap::DashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::files::Files;
use crate::include::SearchPath;
use crate::macros::{Binding, Macro, MacroTable, SymbolSet};
use crate::output::Segment;
use crate::source_file::SourceFile;

/// How many versions of one header are kept, for different views and different macros before it.
const VERSIONS_PER_HEADER: usize = 16;

/// Shared by all views and units of a process.
#[derive(Default)]
pub struct Cache {
    lexed: DashMap<FileId, Arc<LexedSlot>, FxBuildHasher>,
    headers: DashMap<HeaderKey, Vec<Arc<CachedHeader>>, FxBuildHasher>,
    /// The state that each text of predefined macros leads to.
    pub(crate) roots: DashMap<Arc<[u8]>, Arc<SystemState>, FxBuildHasher>,
}

struct LexedSlot {
    text: Arc<[u8]>,
    file: OnceLock<Arc<SourceFile>>,
}

impl Cache {
    pub(crate) fn lexed(&self, id: FileId, text: Arc<[u8]>) -> Arc<SourceFile> {
        let slot = {
            let fresh = || Arc::new(LexedSlot { text: text.clone(), file: OnceLock::new() });
            let mut slot = self.lexed.entry(id).or_insert_with(fresh);
            if !is_same_text(&slot.text, &text) {
                *slot = fresh();
            }
            slot.clone()
        };
        slot.file.get_or_init(|| Arc::new(SourceFile::new(id, slot.text.clone()))).clone()
    }

    pub(crate) fn find(&self, key: &HeaderKey, macros: &Macros, files: &dyn Files) -> Option<Arc<CachedHeader>> {
        // `files` may block or unwind, so no lock is held while it runs.
        let versions = self.headers.get(key)?.clone();
        versions.into_iter().rev().find(|header| macros.satisfy(header) && header.reads.files_hold(files))
    }

    pub(crate) fn insert(&self, key: HeaderKey, header: Arc<CachedHeader>) {
        let mut versions = self.headers.entry(key).or_default();
        if versions.len() == VERSIONS_PER_HEADER {
            versions.remove(0);
        }
        versions.push(header);
    }
}

fn is_same_text(first: &Arc<[u8]>, second: &Arc<[u8]>) -> bool {
    Arc::ptr_eq(first, second) || first == second
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct HeaderKey {
    pub(crate) file: FileId,
    /// The token at which the file turns into a system header; 0 unless a pragma does that.
    pub(crate) start: usize,
    /// Where `#include_next` goes on.
    pub(crate) next_directory: Option<usize>,
    pub(crate) search_path: Arc<SearchPath>,
    pub(crate) dialect: Dialect,
}

pub(crate) struct CachedHeader {
    pub(crate) segment: Arc<Segment>,
    reads: Reads,
    written: SymbolSet,
    writes: Vec<(Symbol, Binding)>,
}

/// What a header saw of the world before it.
#[derive(Default)]
struct Reads {
    names: Vec<Symbol>,
    name_set: SymbolSet,
    /// The names that were macros. The others were undefined.
    definitions: FxHashMap<Symbol, Arc<Macro>>,
    files: Vec<(FileId, Option<Arc<[u8]>>)>,
}

impl Reads {
    fn files_hold(&self, files: &dyn Files) -> bool {
        self.files.iter().all(|(file, before)| match (before, files.read(*file)) {
            (Some(before), Some(now)) => is_same_text(before, &now),
            (before, now) => before.is_none() && now.is_none(),
        })
    }
}

#[derive(Default)]
pub(crate) struct SystemState {
    table: MacroTable,
    transitions: Mutex<Vec<Arc<Transition>>>,
}

struct Transition {
    header: Weak<CachedHeader>,
    /// The names that the header read and that this state binds otherwise.
    mismatches: OnceLock<Vec<Symbol>>,
    next: OnceLock<Arc<SystemState>>,
}

impl SystemState {
    fn transition(&self, header: &Arc<CachedHeader>) -> Arc<Transition> {
        let mut transitions = self.transitions.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = transitions.iter().find(|known| known.header.as_ptr() == Arc::as_ptr(header)) {
            return known.clone();
        }
        transitions.retain(|known| known.header.strong_count() > 0);
        let transition =
            Arc::new(Transition { header: Arc::downgrade(header), mismatches: OnceLock::new(), next: OnceLock::new() });
        transitions.push(transition.clone());
        transition
    }
}

/// What a system header has read and written so far.
#[derive(Default)]
struct Recording {
    reads: Reads,
    /// Names that were read or written, so that a further read tells nothing new.
    touched: SymbolSet,
    written: SymbolSet,
    written_names: Vec<Symbol>,
}

/// The macros of one run.
pub(crate) struct Macros {
    /// `system` with `user` applied, and whatever the header being recorded wrote.
    table: MacroTable,
    system: Arc<SystemState>,
    user: FxHashMap<Symbol, Binding>,
    recording: Option<Recording>,
}

impl Macros {
    pub(crate) fn new(system: Arc<SystemState>) -> Macros {
        Macros { table: system.table.clone(), system, user: FxHashMap::default(), recording: None }
    }

    pub(crate) fn snapshot(&self) -> Arc<SystemState> {
        Arc::new(SystemState { table: self.table.clone(), transitions: Mutex::default() })
    }

    #[inline]
    pub(crate) fn get(&mut self, name: Symbol) -> Option<&Arc<Macro>> {
        let binding = self.table.get(name);
        if let Some(recording) = &mut self.recording
            && !recording.touched.contains(name)
        {
            recording.note_read(name, binding);
        }
        binding
    }

    pub(crate) fn set(&mut self, name: Symbol, binding: Binding) {
        match &mut self.recording {
            Some(recording) if recording.written.contains(name) => {}
            Some(recording) => {
                recording.touched.insert(name);
                recording.written.insert(name);
                recording.written_names.push(name);
            }
            None => _ = self.user.insert(name, binding.clone()),
        }
        self.table.set(name, binding);
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    pub(crate) fn start_recording(&mut self) {
        self.recording = Some(Recording::default());
    }

    pub(crate) fn note_file(&mut self, file: FileId, text: Option<Arc<[u8]>>) {
        if let Some(recording) = &mut self.recording {
            recording.reads.files.push((file, text));
        }
    }

    pub(crate) fn finish_recording(&mut self, segment: Arc<Segment>) -> Arc<CachedHeader> {
        let Recording { reads, written, written_names, .. } = self.recording.take().unwrap_or_default();
        let writes = written_names.into_iter().map(|name| (name, self.table.get(name).cloned())).collect();
        Arc::new(CachedHeader { segment, reads, written, writes })
    }

    fn satisfy(&self, header: &Arc<CachedHeader>) -> bool {
        let reads = &header.reads;
        let transition = self.system.transition(header);
        let mismatches = transition.mismatches.get_or_init(|| {
            let differs = |name: &Symbol| self.system.table.get(*name) != reads.definitions.get(name);
            reads.names.iter().copied().filter(differs).collect()
        });
        let agrees = |(name, binding): (&Symbol, &Binding)| {
            !reads.name_set.contains(*name) || binding.as_ref() == reads.definitions.get(name)
        };
        mismatches.iter().all(|name| self.user.contains_key(name)) && self.user.iter().all(agrees)
    }

    /// Moves to the macros as they are after `header`.
    pub(crate) fn apply(&mut self, header: &Arc<CachedHeader>) {
        if header.writes.is_empty() {
            return;
        }
        let transition = self.system.transition(header);
        let next = transition.next.get_or_init(|| {
            let mut table = self.system.table.clone();
            for (name, binding) in &header.writes {
                table.set(*name, binding.clone());
            }
            Arc::new(SystemState { table, transitions: Mutex::default() })
        });
        self.system = next.clone();
        self.table = self.system.table.clone();
        self.user.retain(|&name, _| !header.written.contains(name));
        for (&name, binding) in &self.user {
            self.table.set(name, binding.clone());
        }
    }
}

impl Recording {
    #[inline(never)]
    fn note_read(&mut self, name: Symbol, binding: Option<&Arc<Macro>>) {
        self.touched.insert(name);
        self.reads.name_set.insert(name);
        self.reads.names.push(name);
        if let Some(definition) = binding {
            self.reads.definitions.insert(name, definition.clone());
        }
    }
}
