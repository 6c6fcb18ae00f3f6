//! Finding and entering headers.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cumbia_source::{Diagnostic, FileId, Span, TokenFlags, TokenKind};

use crate::engine::{Engine, Frame};
use crate::macros::Macro;
use crate::options::Options;
use crate::output::Located;
use crate::source_file::SourceFile;

const MAX_DEPTH: usize = 200;
const MAX_INCLUDES: usize = 1 << 22;

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct SearchPath {
    directories: Vec<FileId>,
    first_system: usize,
}

impl SearchPath {
    /// As in GCC, a repeated directory counts once, and `-I` cannot turn a system directory into a user's.
    pub(crate) fn new(options: &Options) -> SearchPath {
        let mut directories: Vec<&PathBuf> = Vec::new();
        let mut first_system = 0;
        for directory in options.include_dirs.iter().filter(|directory| !options.system_dirs.contains(directory)) {
            if !directories.contains(&directory) {
                directories.push(directory);
                first_system += 1;
            }
        }
        for directory in &options.system_dirs {
            if !directories.contains(&directory) {
                directories.push(directory);
            }
        }
        SearchPath { directories: directories.into_iter().map(FileId::new).collect(), first_system }
    }
}

/// A path that this run has tried.
pub(crate) struct Opened {
    file: Option<Arc<SourceFile>>,
    /// The last segment that recorded the attempt.
    segment: usize,
}

pub(crate) struct HeaderName {
    name: Vec<u8>,
    is_angled: bool,
}

impl HeaderName {
    /// Reads a header's name from tokens in which macros are already expanded.
    pub(crate) fn parse(tokens: &[Located]) -> Option<HeaderName> {
        let first = tokens.first()?.token;
        let (name, is_angled) = match (first.kind, first.text.as_bytes()) {
            (TokenKind::HeaderName, [b'<', name @ .., b'>']) => (name.to_vec(), true),
            (TokenKind::StringLit, [b'"', name @ .., b'"']) => (name.to_vec(), false),
            (TokenKind::Lt, _) => {
                let end = tokens.iter().position(|located| located.token.kind == TokenKind::Gt)?;
                let mut name = Vec::new();
                for Located { token, .. } in &tokens[1..end] {
                    if token.flags.contains(TokenFlags::LEADING_SPACE) && !name.is_empty() {
                        name.push(b' ');
                    }
                    name.extend_from_slice(token.text.as_bytes());
                }
                (name, true)
            }
            _ => return None,
        };
        (!name.is_empty()).then_some(HeaderName { name, is_angled })
    }

    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.name))
    }
}

/// Where a search begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Search {
    FromStart,
    /// After the directory of the current file, for `#include_next`.
    Onward,
}

impl Engine<'_> {
    pub(crate) fn run_pre_includes(&mut self) {
        // GCC reads the C library's predefined macros first, if it has any.
        if let Some(frame) =
            self.find_header(&HeaderName { name: b"stdc-predef.h".into(), is_angled: true }, Search::FromStart)
        {
            self.enter(frame, self.start());
        }
        for path in &self.options.pre_includes {
            let header = HeaderName { name: path.as_os_str().as_bytes().into(), is_angled: false };
            self.include(&header, Search::FromStart, self.start());
        }
    }

    /// Returns the file if it was found.
    pub(crate) fn include(&mut self, header: &HeaderName, search: Search, at: Span) -> Option<Arc<SourceFile>> {
        let Some(frame) = self.find_header(header, search) else {
            let message = format!("cannot find the header `{}`", header.path().display());
            self.stop(Diagnostic::error("missing-header", message, at).help("add its directory with `-I`"));
            return None;
        };
        let file = frame.file.clone();
        self.enter(frame, at);
        Some(file)
    }

    fn enter(&mut self, frame: Frame, at: Span) {
        if self.is_closed(&frame.file) {
            return;
        }
        self.include_count += 1;
        if self.depth >= MAX_DEPTH {
            let message = format!("`#include` is nested more than {MAX_DEPTH} deep");
            return self.stop(Diagnostic::error("limit", message, at).help("a header may lack its include guard"));
        }
        if self.include_count > MAX_INCLUDES {
            return self.stop(Diagnostic::error("limit", format!("more than {MAX_INCLUDES} files were included"), at));
        }
        if frame.next_directory.is_some_and(|next| next > self.search_path.first_system) {
            self.run_system_file(frame);
        } else {
            self.run_file(frame);
        }
    }

    pub(crate) fn find_header(&mut self, header: &HeaderName, search: Search) -> Option<Frame> {
        if header.path().is_absolute() {
            return Some(Frame::new(self.open(FileId::new(header.path()))?, None));
        }
        let onward = self.frame.next_directory.filter(|_| search == Search::Onward);
        let mut path = PathBuf::with_capacity(256);
        let mut candidate = |directory: &Path| {
            path.clear();
            path.push(directory);
            path.push(header.path());
            FileId::new(&path)
        };
        if !header.is_angled && onward.is_none() {
            let directory = self.frame.file.id.path().parent().unwrap_or(Path::new(""));
            if let Some(file) = self.open(candidate(directory)) {
                return Some(Frame::new(file, Some(0)));
            }
        }
        (onward.unwrap_or(0)..self.search_path.directories.len()).find_map(|index| {
            let file = self.open(candidate(self.search_path.directories[index].path()))?;
            Some(Frame::new(file, Some(index + 1)))
        })
    }

    pub(crate) fn open(&mut self, id: FileId) -> Option<Arc<SourceFile>> {
        let opened = self.opened.entry(id).or_insert_with(|| Opened {
            file: self.files.read(id).map(|text| self.cache.lexed(id, text)),
            segment: usize::MAX,
        });
        if std::mem::replace(&mut opened.segment, self.segments.len()) != self.segments.len() {
            self.macros.note_file(id, opened.file.as_ref().map(|file| file.text.clone()));
            self.output.files.extend(opened.file.as_ref().map(|_| id));
        }
        opened.file.clone()
    }

    fn closed_files(&mut self, file: &SourceFile) -> Vec<FileId> {
        match self.macros.get(file.once_key()).map(|known| &**known) {
            Some(Macro::Once(files)) => files.clone(),
            _ => Vec::new(),
        }
    }

    fn is_closed(&mut self, file: &SourceFile) -> bool {
        let closed = self.closed_files(file);
        closed.contains(&file.id) || closed.iter().any(|&other| self.files.is_same_file(other, file.id))
    }

    /// Keeps a file from being included again.
    pub(crate) fn close(&mut self, file: &SourceFile) {
        let mut closed = self.closed_files(file);
        closed.push(file.id);
        self.macros.set(file.once_key(), Some(Arc::new(Macro::Once(closed))));
    }
}
