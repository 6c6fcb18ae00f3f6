//! Tells which files may have changed.
//!
//! What is watched is each directory entry that resolving a path goes through. So a file is followed when an editor
//! replaces it by renaming, when it does not exist yet, when its directory is recreated, and behind a symbolic link.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cumbia_source::FileId;
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use rustc_hash::{FxHashMap, FxHashSet};

/// How long a file that is missing or half written must stay so before it is believed.
const SETTLING_TIME: Duration = Duration::from_millis(50);
/// As many symbolic links as Linux follows in one path.
const MOST_LINKS: u32 = 40;

pub(super) struct Watcher {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    files: FxHashSet<FileId>,
    /// For each directory entry, by a path free of links, the files whose paths go through it.
    entries: FxHashMap<PathBuf, FxHashSet<FileId>>,
    directories: FxHashSet<PathBuf>,
}

impl Watcher {
    pub(super) fn new() -> Result<Watcher> {
        let (sender, events) = mpsc::channel();
        // Reading a file raises events too, and each would wake the waiting thread.
        let forward = move |event: notify::Result<Event>| {
            if !event.as_ref().is_ok_and(|event| is_noise(event.kind)) {
                _ = sender.send(event);
            }
        };
        let watcher = notify::recommended_watcher(forward).context("cannot watch files")?;
        Ok(Watcher {
            watcher,
            events,
            files: FxHashSet::default(),
            entries: FxHashMap::default(),
            directories: FxHashSet::default(),
        })
    }

    /// Returns those that were not being watched.
    pub(super) fn add(&mut self, files: impl IntoIterator<Item = FileId>) -> Result<Vec<FileId>> {
        let new: Vec<_> = files.into_iter().filter(|&file| file != FileId::NONE && self.files.insert(file)).collect();
        self.follow(&new)?;
        Ok(new)
    }

    /// Returns as soon as a file has been saved, or with nothing once `timeout` has passed.
    pub(super) fn wait(&mut self, timeout: Option<Duration>) -> Result<Vec<FileId>> {
        // For each file that was touched, whether the last thing done to it was the end of a save.
        let mut touched = FxHashMap::<FileId, bool>::default();
        loop {
            let patience = match touched.values().all(|&is_saved| is_saved) {
                _ if touched.is_empty() => timeout.unwrap_or(Duration::MAX),
                true => Duration::ZERO,
                false => SETTLING_TIME,
            };
            let event = match self.events.recv_timeout(patience) {
                Ok(event) => event.context("cannot watch files")?,
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => bail!("the thread that watches files has ended"),
            };
            if event.need_rescan() {
                self.directories.clear();
                touched.extend(self.files.iter().map(|&file| (file, false)));
            }
            let is_saved =
                matches!(event.kind, EventKind::Access(_) | EventKind::Modify(ModifyKind::Name(RenameMode::To)));
            for (path, files) in event.paths.iter().filter_map(|path| self.entries.get_key_value(path)) {
                // A directory that was moved or removed has taken its watch along.
                if self.directories.contains(path) {
                    self.directories.retain(|directory| !directory.starts_with(path));
                }
                for &file in files {
                    let is_metadata = matches!(event.kind, EventKind::Modify(ModifyKind::Metadata(_)));
                    touched
                        .entry(file)
                        .and_modify(|was_saved| *was_saved = is_saved || (is_metadata && *was_saved))
                        .or_insert(is_saved);
                }
            }
        }
        let touched: Vec<_> = touched.into_keys().collect();
        self.follow(&touched)?;
        Ok(touched)
    }

    /// Watches the entries that these paths go through now.
    fn follow(&mut self, files: &[FileId]) -> Result<()> {
        // Fails only if the directory is gone, and then so is every file in it.
        let start = std::env::current_dir().unwrap_or_default();
        let mut links = FxHashMap::default();
        for &file in files {
            let (mut directory, mut rest, mut link_count) = (start.clone(), file.path().to_owned(), 0);
            while let Some(component) = rest.components().next() {
                let mut after = rest.components().skip(1).collect::<PathBuf>();
                match component {
                    Component::RootDir => directory = PathBuf::from("/"),
                    Component::ParentDir => _ = directory.pop(),
                    Component::Normal(name) => {
                        if !self.watch_directory(&directory)? {
                            break;
                        }
                        let entry = directory.join(name);
                        self.entries.entry(entry.clone()).or_default().insert(file);
                        match links.entry(entry.clone()).or_insert_with(|| fs::read_link(&entry).ok()) {
                            Some(_) if link_count == MOST_LINKS => break,
                            Some(target) => (after, link_count) = (target.join(after), link_count + 1),
                            None => directory = entry,
                        }
                    }
                    _ => {}
                }
                rest = after;
            }
        }
        Ok(())
    }

    /// Tells whether the directory exists.
    fn watch_directory(&mut self, directory: &Path) -> Result<bool> {
        if self.directories.contains(directory) {
            return Ok(true);
        }
        if !directory.is_dir() {
            return Ok(false);
        }
        match self.watcher.watch(directory, RecursiveMode::NonRecursive) {
            Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                bail!("cannot watch {}: raise the limit fs.inotify.max_user_watches", directory.display())
            }
            // A directory that may be entered but not listed cannot be watched, but those inside it can.
            _ => self.directories.insert(directory.to_owned()),
        };
        Ok(true)
    }
}

fn is_noise(kind: EventKind) -> bool {
    match kind {
        EventKind::Access(access) => access != AccessKind::Close(AccessMode::Write),
        // It repeats the two halves of a rename.
        kind => kind == EventKind::Modify(ModifyKind::Name(RenameMode::Both)),
    }
}
