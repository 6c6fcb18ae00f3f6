//! A lexed file, with its conditional directives linked so that skipping a group is one jump.
//!
//! Because nesting is settled here, the preprocessor's whole state within a file is a token index.

use std::hash::Hasher;
use std::sync::{Arc, OnceLock};

use cumbia_source::{Diagnostic, FileId, LineIndex, Span, Symbol, Token, TokenFlags, sym};

use crate::lexer;
use crate::output::{Located, Spelling};

pub(crate) struct SourceFile {
    pub(crate) id: FileId,
    pub(crate) text: Arc<[u8]>,
    /// Ends with `Eof`.
    pub(crate) tokens: Vec<Token>,
    starts: Vec<u32>,
    /// For the `#` of each `#if`, `#elif` and `#else`, the `#` that ends its group. Sorted.
    group_ends: Vec<(u32, u32)>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    lines: OnceLock<LineIndex>,
    once_key: OnceLock<Symbol>,
}

impl SourceFile {
    pub(crate) fn new(id: FileId, text: Arc<[u8]>) -> SourceFile {
        let refusal = unreadable(id, &text);
        let lexed = lexer::lex(if refusal.is_some() { &[] } else { &text });
        let unterminated = lexed.unterminated_comment.map(|start| {
            Diagnostic::error("unterminated-comment", "this comment is never closed", Span::new(id, start, start + 2))
        });
        let mut file = SourceFile {
            id,
            text,
            tokens: lexed.tokens,
            starts: lexed.starts,
            group_ends: Vec::new(),
            diagnostics: refusal.into_iter().chain(unterminated).collect(),
            lines: OnceLock::new(),
            once_key: OnceLock::new(),
        };
        file.link_groups(&lexed.directives);
        file
    }

    #[inline]
    pub(crate) fn located(&self, index: usize) -> Located {
        Located { token: self.tokens[index], at: Spelling { file: self.id, start: self.starts[index] } }
    }

    /// The index of the first token of the line after the one that holds `index`.
    pub(crate) fn next_line(&self, index: usize) -> usize {
        let rest = self.tokens[index + 1..].iter();
        index + 1 + rest.take_while(|token| !token.flags.contains(TokenFlags::LINE_START)).count()
    }

    /// The name of the directive whose `#` is at `hash`; empty if there is none.
    pub(crate) fn directive_name(&self, hash: usize) -> Symbol {
        let name = self.tokens.get(hash + 1).filter(|token| !token.flags.contains(TokenFlags::LINE_START));
        name.map_or(sym::EMPTY, |token| token.text)
    }

    /// The `#` that ends the group opened at `hash`, or the end of the file. `None` for a stray `#else`.
    pub(crate) fn group_end(&self, hash: usize) -> Option<usize> {
        let index = self.group_ends.binary_search_by_key(&(hash as u32), |&(start, _)| start).ok()?;
        Some(self.group_ends[index].1 as usize)
    }

    pub(crate) fn line(&self, offset: u32) -> u32 {
        self.lines.get_or_init(|| LineIndex::new(&self.text)).line_column(offset).line
    }

    /// The name under which `#pragma once` remembers files that hold these bytes.
    pub(crate) fn once_key(&self) -> Symbol {
        *self.once_key.get_or_init(|| {
            let mut hasher = rustc_hash::FxHasher::default();
            hasher.write(&self.text);
            Symbol::intern(&format!("#once {:x}", hasher.finish()))
        })
    }

    fn link_groups(&mut self, directives: &[u32]) {
        let end_of_file = self.tokens.len() as u32 - 1;
        let mut open: Vec<usize> = Vec::new();
        for &hash in directives {
            let name = self.directive_name(hash as usize).as_str();
            if matches!(name, "elif" | "elifdef" | "elifndef" | "else" | "endif") {
                let Some(group) = open.pop() else {
                    self.unbalanced(hash, format!("`#{name}` without `#if`"));
                    continue;
                };
                self.group_ends[group].1 = hash;
                if name == "endif" {
                    continue;
                }
                if self.directive_name(self.group_ends[group].0 as usize).as_str() == "else" {
                    self.unbalanced(hash, format!("`#{name}` after `#else`"));
                }
            } else if !matches!(name, "if" | "ifdef" | "ifndef") {
                continue;
            }
            open.push(self.group_ends.len());
            self.group_ends.push((hash, end_of_file));
        }
        for group in open {
            let hash = self.group_ends[group].0;
            self.unbalanced(hash, format!("this `#{}` has no `#endif`", self.directive_name(hash as usize)));
        }
    }

    fn unbalanced(&mut self, hash: u32, message: String) {
        let span = self.located(hash as usize).span().cover(self.located(hash as usize + 1).span());
        self.diagnostics.push(Diagnostic::error("unbalanced-conditional", message, span));
    }
}

fn unreadable(id: FileId, text: &[u8]) -> Option<Diagnostic> {
    let error = |message| Diagnostic::error("source-encoding", message, Span::new(id, 0, 0));
    match text {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => {
            Some(error("this file is encoded as UTF-16").help("save it as UTF-8"))
        }
        _ if text.len() > i32::MAX as usize => Some(error("this file is larger than 2 GiB")),
        _ if text.iter().take(256).filter(|&&byte| byte == 0).count() > 2 => Some(error("this file is not text")),
        _ => None,
    }
}
