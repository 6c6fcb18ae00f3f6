//! The main loop: reads a file's tokens, runs its directives, and writes segments.

use std::sync::Arc;

use cumbia_source::{Diagnostic, Dialect, FileId, Span, Standard, Symbol, Token, TokenFlags, TokenKind, sym};
use rustc_hash::FxHashMap;

use crate::cache::{Cache, HeaderKey, Macros};
use crate::escape::quote;
use crate::expand::Expander;
use crate::files::Files;
use crate::include::{Opened, SearchPath};
use crate::macros::{Builtin, Definition, Macro};
use crate::options::Options;
use crate::output::{Located, Preprocessed, Segment, SegmentBuilder, Spelling};
use crate::source_file::SourceFile;

const MAX_ERRORS: usize = 200;
const MAX_TOKENS: usize = 1 << 27;

/// Preprocesses one view of the translation unit whose main file is `main`.
pub fn preprocess(main: FileId, options: &Options, files: &dyn Files, cache: &Cache) -> Preprocessed {
    let mut engine = Engine {
        options,
        dialect: options.dialect,
        files,
        cache,
        search_path: Arc::new(SearchPath::new(options)),
        macros: Macros::new(Arc::default()),
        expander: Expander::default(),
        frame: Frame::new(Arc::new(SourceFile::new(FileId::NONE, Arc::default())), None),
        main,
        depth: 0,
        include_count: 0,
        token_count: 0,
        error_count: 0,
        opened: FxHashMap::default(),
        output: SegmentBuilder::new(),
        segments: Vec::new(),
        is_reusable: true,
        is_stopped: false,
    };
    engine.predefine();
    engine.run_main_file();
    engine.end_user_segment();
    Preprocessed { segments: engine.segments, is_complete: !engine.is_stopped }
}

pub(crate) struct Engine<'a> {
    pub(crate) options: &'a Options,
    /// That of the options, except in a prelude.
    dialect: Dialect,
    pub(crate) files: &'a dyn Files,
    pub(crate) cache: &'a Cache,
    pub(crate) search_path: Arc<SearchPath>,
    pub(crate) macros: Macros,
    pub(crate) expander: Expander,
    pub(crate) frame: Frame,
    main: FileId,
    /// How many files are open; 1 in the main file.
    pub(crate) depth: usize,
    pub(crate) include_count: usize,
    /// The tokens in finished segments.
    token_count: usize,
    error_count: usize,
    pub(crate) opened: FxHashMap<FileId, Opened>,
    pub(crate) output: SegmentBuilder,
    pub(crate) segments: Vec<Arc<Segment>>,
    /// Cleared when the header being recorded depends on something that is not recorded.
    pub(crate) is_reusable: bool,
    pub(crate) is_stopped: bool,
}

/// The file being read.
#[derive(Clone)]
pub(crate) struct Frame {
    pub(crate) file: Arc<SourceFile>,
    pub(crate) index: usize,
    /// Where `#include_next` goes on, if the file was found on the search path.
    pub(crate) next_directory: Option<usize>,
    /// What `#line` adds to each line number, and the string literal that it gave for `__FILE__`.
    pub(crate) line_shift: i64,
    pub(crate) presumed_name: Option<Symbol>,
    /// Set by `#pragma GCC system_header`.
    pub(crate) turns_system: bool,
}

impl Frame {
    pub(crate) fn new(file: Arc<SourceFile>, next_directory: Option<usize>) -> Frame {
        Frame { file, index: 0, next_directory, line_shift: 0, presumed_name: None, turns_system: false }
    }
}

impl Engine<'_> {
    fn predefine(&mut self) {
        let text: Arc<[u8]> = self.options.predefined_text().into_bytes().into();
        let known = self.cache.roots.get(&text).map(|root| root.clone());
        let root = known.unwrap_or_else(|| {
            for (name, builtin) in Builtin::ALL {
                self.macros.set(Symbol::intern(name), Some(Arc::new(Macro::Builtin(builtin))));
            }
            self.run_file(Frame::new(Arc::new(SourceFile::new(FileId::NONE, text.clone())), None));
            let root = self.macros.snapshot();
            if self.output.diagnostics.is_empty() {
                self.cache.roots.insert(text, root.clone());
            }
            root
        });
        self.macros = Macros::new(root);
        let (date, time) = self.options.date_and_time();
        let main = self.main.symbol().as_bytes();
        for (name, text) in [("__DATE__", date.as_bytes()), ("__TIME__", time.as_bytes()), ("__BASE_FILE__", main)] {
            let name = Symbol::intern(name);
            if self.macros.get(name).is_none() {
                let definition = Definition {
                    parameters: None,
                    is_variadic: false,
                    body: Box::new([Located::synthetic(quote(text))]),
                    has_paste: false,
                    is_system: false,
                    name_span: Span::default(),
                };
                self.macros.set(name, Some(Arc::new(Macro::Defined(definition))));
            }
        }
    }

    fn run_main_file(&mut self) {
        let Some(file) = self.open(self.main) else {
            return self.stop(Diagnostic::error("missing-file", format!("cannot read `{}`", self.main), self.start()));
        };
        self.depth = 1;
        if self.dialect.opencl.take().is_some() {
            let prelude = self.cache.lexed(FileId::new("<opencl>"), include_bytes!("opencl.h")[..].into());
            self.run_system_file(Frame::new(prelude, None));
            self.dialect = self.options.dialect;
        }
        self.run_pre_includes();
        self.depth = 0;
        self.run_file(Frame::new(file, None));
    }

    /// The place for a diagnostic about the command line.
    pub(crate) fn start(&self) -> Span {
        Span::new(self.main, 0, 0)
    }

    pub(crate) fn run_file(&mut self, frame: Frame) {
        let file = frame.file.clone();
        if frame.index == 0 {
            file.diagnostics.iter().for_each(|diagnostic| self.report(diagnostic.clone()));
        }
        let outer = std::mem::replace(&mut self.frame, frame);
        self.depth += 1;
        while !self.is_stopped {
            self.copy_plain_tokens(&file);
            let located = file.located(self.frame.index);
            match located.token.kind {
                TokenKind::Eof => break,
                TokenKind::Hash if located.token.flags.contains(TokenFlags::LINE_START) => {
                    self.directive();
                    if self.expander.has_pending() {
                        self.emit_expansion(located.span());
                    }
                }
                TokenKind::Ident => self.emit_expansion(located.span()),
                _ => {
                    self.frame.index += 1;
                    self.emit(located);
                }
            }
            if self.token_count + self.output.len() > MAX_TOKENS {
                let message = format!("the translation unit has more than {MAX_TOKENS} tokens");
                self.stop(Diagnostic::error("limit", message, located.span()));
            }
            if std::mem::take(&mut self.frame.turns_system) {
                self.depth -= 1;
                self.run_system_file(self.frame.clone());
                self.depth += 1;
                break;
            }
        }
        self.depth -= 1;
        self.frame = outer;
    }

    /// Copies tokens to the output up to the first that needs attention. Most tokens take only this path.
    fn copy_plain_tokens(&mut self, file: &SourceFile) {
        let dialect = self.dialect;
        let mut index = self.frame.index;
        loop {
            let Located { token, at } = file.located(index);
            let kind = match token.kind {
                TokenKind::Ident if self.macros.get(token.text).is_some() => break,
                TokenKind::Ident => TokenKind::of_identifier(token.text, dialect),
                TokenKind::Hash
                | TokenKind::Eof
                | TokenKind::Unknown
                | TokenKind::HeaderName
                | TokenKind::Spaceship => break,
                kind => kind,
            };
            self.output.push(Token::new(kind, token.text), at);
            index += 1;
        }
        self.frame.index = index;
    }

    /// Expands one outermost invocation, and whatever its rescanning pulls in from the file.
    fn emit_expansion(&mut self, start: Span) {
        let first = self.output.len();
        self.expander.begin(start);
        loop {
            let located = self.next_raw();
            match self.expand(located) {
                Some(located) if located.token.text == sym::PRAGMA_OPERATOR => self.pragma_operator(),
                Some(located) if located.token.kind != TokenKind::Eof => self.emit(located),
                _ => {}
            }
            if !self.expander.has_pending() {
                break;
            }
        }
        self.expander.leave_finished_macros();
        self.output.end_expansion(first, self.expander.invocation);
    }

    fn emit(&mut self, located: Located) {
        let Located { token, at } = located;
        match token.kind {
            TokenKind::Ident => {
                self.output.push(Token::new(TokenKind::of_identifier(token.text, self.dialect), token.text), at);
            }
            TokenKind::Spaceship if self.options.dialect.standard < Standard::Cxx20 => {
                self.output.push(Token::of_kind(TokenKind::LtEq), at);
                let second = if at == Spelling::NONE { at } else { Spelling { start: at.start + 2, ..at } };
                self.output.push(Token::of_kind(TokenKind::Gt), second);
            }
            TokenKind::Unknown | TokenKind::HeaderName => self.report(stray(token.text, self.span_of(located))),
            kind => self.output.push(Token::new(kind, token.text), at),
        }
    }

    /// Runs a header as a segment of its own, or takes that segment from the cache.
    pub(crate) fn run_system_file(&mut self, frame: Frame) {
        if self.macros.is_recording() {
            return self.run_file(frame);
        }
        self.end_user_segment();
        let key = HeaderKey {
            file: frame.file.id,
            start: frame.index,
            next_directory: frame.next_directory,
            search_path: self.search_path.clone(),
            dialect: self.options.dialect,
        };
        let header = self.cache.find(&key, &self.macros, self.files).unwrap_or_else(|| {
            self.macros.start_recording();
            self.is_reusable = true;
            self.open(frame.file.id);
            self.run_file(frame);
            let is_reusable = self.is_reusable && !self.is_stopped;
            let header = self.macros.finish_recording(self.output.finish(true));
            if is_reusable {
                self.cache.insert(key, header.clone());
            }
            header
        });
        self.macros.apply(&header);
        self.push_segment(header.segment.clone());
    }

    fn end_user_segment(&mut self) {
        let segment = self.output.finish(false);
        self.push_segment(segment);
    }

    fn push_segment(&mut self, segment: Arc<Segment>) {
        self.token_count += segment.tokens.len();
        self.segments.push(segment);
    }

    /// Where to report a token: where it is written, or else at the invocation that made it.
    pub(crate) fn span_of(&self, located: Located) -> Span {
        if located.at.file == FileId::NONE { self.expander.invocation } else { located.span() }
    }

    pub(crate) fn error(&mut self, code: &'static str, message: impl Into<String>, at: Located) {
        self.report(Diagnostic::error(code, message, self.span_of(at)));
    }

    /// Warns about the user's code only.
    pub(crate) fn warn(&mut self, diagnostic: Diagnostic) {
        if !self.macros.is_recording() {
            self.report(diagnostic);
        }
    }

    pub(crate) fn report(&mut self, mut diagnostic: Diagnostic) {
        if self.is_stopped {
            return;
        }
        diagnostic.labels.retain(|label| label.at.file != FileId::NONE);
        if diagnostic.primary.at.file == FileId::NONE {
            diagnostic.primary.at = self.start();
            diagnostic.notes.push("this comes from a `-D` or `-U` option".into());
        }
        if diagnostic.is_error() {
            self.error_count += 1;
            self.is_reusable = false;
        }
        if self.error_count == MAX_ERRORS {
            diagnostic.notes.push("there are too many errors to go on".into());
            self.is_stopped = true;
        }
        self.output.diagnostics.push(diagnostic);
    }

    /// Reports an error that ends the run.
    pub(crate) fn stop(&mut self, diagnostic: Diagnostic) {
        self.report(diagnostic);
        self.is_stopped = true;
    }
}

fn stray(text: Symbol, at: Span) -> Diagnostic {
    if let Some(quote) = text.as_str().chars().find(|c| matches!(c, '"' | '\'')) {
        return Diagnostic::error("unterminated-literal", format!("missing closing `{quote}`"), at);
    }
    let what = match text.as_bytes() {
        [b'!'..=b'~', ..] => format!("`{text}`"),
        [byte] => format!("byte 0x{byte:02x}"),
        _ => format!("character U+{:04X}", text.as_str().chars().next().map_or(0, u32::from)),
    };
    Diagnostic::error("stray-character", format!("stray {what} in the program"), at)
}
