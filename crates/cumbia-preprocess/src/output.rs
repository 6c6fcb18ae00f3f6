//! What preprocessing produces: segments of tokens, with positions and pragmas kept beside them.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use cumbia_source::{Diagnostic, FileId, Span, Symbol, Token};
use rustc_hash::FxHashSet;

/// One view of a translation unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preprocessed {
    pub segments: Vec<Arc<Segment>>,
    /// False if an error, such as a missing header, ended the run. Later phases would report only its echoes.
    pub is_complete: bool,
}

impl Preprocessed {
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.segments.iter().flat_map(|segment| &segment.diagnostics)
    }

    /// Each file that was read, in order, and whether it was read as a system header.
    pub fn dependencies(&self) -> Vec<(FileId, bool)> {
        // The user's segment opens a system header before the header's own segment begins.
        let system = self.segments.iter().filter(|segment| segment.is_system);
        let headers: FxHashSet<_> = system.filter_map(|segment| segment.files.first()).collect();
        let mut seen = FxHashSet::default();
        let all = self.segments.iter().flat_map(|segment| segment.files.iter().map(|&file| (file, segment.is_system)));
        all.filter(|&(file, _)| seen.insert(file))
            .map(|(file, is_system)| (file, is_system || headers.contains(&file)))
            .collect()
    }
}

/// A system header with all that it includes, or the user's text between two such headers.
#[derive(Debug)]
pub struct Segment {
    /// Keywords are classified and flags are empty. There is no final `Eof`.
    pub tokens: Arc<[Token]>,
    /// Each pragma with the index of the token that follows it.
    pub pragmas: Vec<(u32, Pragma)>,
    pub is_system: bool,
    /// The text that conditionals left out. Empty in a system segment.
    pub skipped: Vec<Span>,
    /// Empty in a system segment, so that a header never changes the warnings of the text after it.
    pub warning_pragmas: Vec<WarningPragma>,
    spellings: Vec<Spelling>,
    expansions: Vec<Expansion>,
    diagnostics: Vec<Diagnostic>,
    files: Vec<FileId>,
    derived: OnceLock<Arc<dyn Any + Send + Sync>>,
}

impl Segment {
    pub fn position(&self, token: u32) -> Position {
        let following = self.expansions.partition_point(|expansion| expansion.end <= token);
        let expansion = self.expansions.get(following).filter(|expansion| expansion.start <= token);
        let expansion = expansion.map(|expansion| expansion.span);
        let located = Located { token: self.tokens[token as usize], at: self.spellings[token as usize] };
        let spelling = if located.at == Spelling::NONE { expansion.unwrap_or_default() } else { located.span() };
        Position { spelling, expansion }
    }

    /// Keeps one value computed from the segment, such as its outline, for as long as the segment lives.
    pub fn derived<T: Any + Send + Sync>(&self, compute: impl Fn(&Segment) -> T) -> Arc<T> {
        let stored = self.derived.get_or_init(|| Arc::new(compute(self)));
        stored.clone().downcast().unwrap_or_else(|_| Arc::new(compute(self)))
    }
}

impl PartialEq for Segment {
    fn eq(&self, other: &Segment) -> bool {
        self.is_system == other.is_system
            && self.tokens == other.tokens
            && self.pragmas == other.pragmas
            && self.skipped == other.skipped
            && self.warning_pragmas == other.warning_pragmas
            && self.spellings == other.spellings
            && self.expansions == other.expansions
            && self.diagnostics == other.diagnostics
            && self.files == other.files
    }
}

impl Eq for Segment {}

/// Where a token came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// Where it is written, which may be in a macro's definition.
    pub spelling: Span,
    /// The outermost macro invocation that produced it.
    pub expansion: Option<Span>,
}

impl Position {
    /// The place to show: the token itself, also as a macro's argument, or else the invocation that made it.
    pub fn span(self) -> Span {
        match self.expansion {
            Some(expansion) if expansion.file != self.spelling.file || expansion.cover(self.spelling) != expansion => {
                expansion
            }
            _ => self.spelling,
        }
    }
}

/// A pragma that bears on the declarations after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pragma {
    /// `pack(n)`, or `pack()` for `None`.
    Pack(Option<u32>),
    /// `pack(push)`, with an optional label.
    PackPush(Option<Symbol>),
    PackPop(Option<Symbol>),
    VisibilityPush(Symbol),
    VisibilityPop,
    /// `nv_exec_check_disable` or `hd_warning_disable`.
    ExecCheckDisable,
}

/// `#pragma GCC diagnostic`, or one of its kin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WarningPragma {
    pub action: WarningAction,
    pub at: Span,
    /// The index of the token that follows it.
    pub token: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WarningAction {
    Push,
    Pop,
    /// Does what this flag does on the command line.
    Flag(String),
}

/// Where a token starts. Its text gives its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spelling {
    pub(crate) file: FileId,
    pub(crate) start: u32,
}

impl Spelling {
    /// For a token that is written nowhere, such as the result of `##`.
    pub(crate) const NONE: Spelling = Spelling { file: FileId::NONE, start: 0 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Located {
    pub(crate) token: Token,
    pub(crate) at: Spelling,
}

impl Located {
    pub(crate) const fn synthetic(token: Token) -> Located {
        Located { token, at: Spelling::NONE }
    }

    pub(crate) fn span(self) -> Span {
        Span::new(self.at.file, self.at.start, self.at.start + self.token.text.as_bytes().len() as u32)
    }
}

/// A run of output tokens that one outermost macro invocation produced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Expansion {
    start: u32,
    end: u32,
    span: Span,
}

#[derive(Default)]
pub(crate) struct SegmentBuilder {
    tokens: Vec<Token>,
    spellings: Vec<Spelling>,
    expansions: Vec<Expansion>,
    pragmas: Vec<(u32, Pragma)>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) files: Vec<FileId>,
    pub(crate) warning_pragmas: Vec<WarningPragma>,
    pub(crate) skipped: Vec<Span>,
}

impl SegmentBuilder {
    /// Has room for the headers that nearly every unit includes. Memory costs nothing until it is touched, while a
    /// buffer that grows touches twice its size.
    pub(crate) fn new() -> SegmentBuilder {
        const ROOM: usize = 1 << 19;
        SegmentBuilder {
            tokens: Vec::with_capacity(ROOM),
            spellings: Vec::with_capacity(ROOM),
            ..SegmentBuilder::default()
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.tokens.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, token: Token, at: Spelling) {
        self.tokens.push(token);
        self.spellings.push(at);
    }

    /// Attributes the tokens from `start` on to the invocation at `span`.
    pub(crate) fn end_expansion(&mut self, start: usize, span: Span) {
        if start < self.len() {
            self.expansions.push(Expansion { start: start as u32, end: self.len() as u32, span });
        }
    }

    pub(crate) fn push_pragma(&mut self, pragma: Pragma) {
        self.pragmas.push((self.len() as u32, pragma));
    }

    /// Takes what was built so far. The buffers keep their capacity for the next segment.
    pub(crate) fn finish(&mut self, is_system: bool) -> Arc<Segment> {
        let (tokens, spellings) = (Arc::from(self.tokens.as_slice()), self.spellings.clone());
        self.tokens.clear();
        self.spellings.clear();
        Arc::new(Segment {
            tokens,
            pragmas: std::mem::take(&mut self.pragmas),
            is_system,
            warning_pragmas: std::mem::take(&mut self.warning_pragmas),
            skipped: std::mem::take(&mut self.skipped),
            spellings,
            expansions: std::mem::take(&mut self.expansions),
            diagnostics: std::mem::take(&mut self.diagnostics),
            files: std::mem::take(&mut self.files),
            derived: OnceLock::new(),
        })
    }
}
