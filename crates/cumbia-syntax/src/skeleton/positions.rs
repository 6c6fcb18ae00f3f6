//! Where the tokens of a skeleton and of its bodies are. Only what prints a position depends on this.

use std::ops::Range;
use std::sync::Arc;

use cumbia_preprocess::{Position, Segment};
use cumbia_source::{Span, Symbol};
use rustc_hash::FxHashMap;

use super::user_text::Origin;
use crate::ast::Loc;

/// An index past the end of a buffer means its last token.
#[derive(Debug, PartialEq, Eq)]
pub struct Positions {
    pub(super) segments: Vec<Arc<Segment>>,
    /// The sources from 1 on.
    pub(super) headers: Vec<Arc<Segment>>,
    /// For the tokens of source 0.
    pub(super) skeleton_origins: Vec<Origin>,
    /// For the user's text before bodies were cut out of it.
    pub(super) text_origins: Vec<Origin>,
    pub(super) bodies: FxHashMap<Symbol, Range<usize>>,
}

impl Positions {
    /// The position of a token in one of the skeleton's sources.
    pub fn position(&self, loc: Loc) -> Position {
        let Some(header) = (loc.source.0 as usize).checked_sub(1) else {
            return self.among(&self.skeleton_origins, loc.token);
        };
        let header = self.headers.get(header);
        header.map(|header| header.position(loc.token.min(header.tokens.len() as u32 - 1))).unwrap_or_default()
    }

    pub fn body_position(&self, key: Symbol, token: u32) -> Position {
        self.among(&self.text_origins[self.bodies.get(&key).cloned().unwrap_or_default()], token)
    }

    pub fn span(&self, loc: Loc) -> Span {
        self.position(loc).span()
    }

    pub fn body_span(&self, key: Symbol, token: u32) -> Span {
        self.body_position(key, token).span()
    }

    fn among(&self, origins: &[Origin], token: u32) -> Position {
        origins.get(token as usize).or(origins.last()).map(|&origin| self.of_origin(origin)).unwrap_or_default()
    }

    pub(super) fn of_origin(&self, origin: Origin) -> Position {
        self.segments[origin.segment as usize].position(origin.token)
    }
}
