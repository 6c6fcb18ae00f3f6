//! Finds the user's opaque function bodies and gives each a key that edits elsewhere leave alone.

use std::hash::Hasher;
use std::ops::Range;

use cumbia_source::{Symbol, Token, TokenKind};
use rustc_hash::{FxHashMap, FxHasher};

use crate::outline::{BlockHead, IndexName, Shape};
use crate::scan::Tokens;

/// Bodies in classes that are nested deeper stay in the skeleton.
const MAX_CLASS_DEPTH: usize = 32;

pub(super) struct Body {
    /// The function's name, a hash of its scope and head, and which occurrence of those it is.
    pub(super) key: Symbol,
    pub(super) tokens: Range<usize>,
}

/// The bodies in order.
pub(super) fn find(buffer: &[Token]) -> Vec<Body> {
    let mut finder = Finder { bodies: Vec::new(), occurrences: FxHashMap::default() };
    let tokens = Tokens(buffer);
    let mut scopes = Vec::new();
    let mut index = 0;
    while index < buffer.len() {
        let scope = scopes.last().copied().unwrap_or(0);
        index = match tokens.kind(index) {
            TokenKind::Semi | TokenKind::HeaderName => index + 1,
            TokenKind::RBrace => {
                scopes.pop();
                index + 1
            }
            _ if let Some(head) = BlockHead::at(tokens, index) => {
                scopes.push(extend_hash(scope, &buffer[index..head.end]));
                head.end
            }
            _ => finder.declaration(tokens, index, scope, None, 0),
        };
    }
    finder.bodies
}

struct Finder {
    bodies: Vec<Body>,
    occurrences: FxHashMap<u64, u32>,
}

impl Finder {
    fn declaration(
        &mut self,
        tokens: Tokens<'_>,
        start: usize,
        scope: u64,
        class: Option<Symbol>,
        depth: usize,
    ) -> usize {
        let shape = Shape::scan(tokens, start, class);
        if let Some((name, members)) = shape.class.filter(|_| depth < MAX_CLASS_DEPTH) {
            let scope = extend_hash(scope, &tokens.0[start..members.start]);
            let mut index = members.start;
            while index < members.end {
                index = self.declaration(Tokens(&tokens.0[..members.end]), index, scope, name, depth + 1);
            }
        }
        if let Some(body) = shape.body.filter(|_| shape.is_body_opaque) {
            let hash = extend_hash(scope, &tokens.0[start..body]);
            let occurrence = self.occurrences.entry(hash).and_modify(|count| *count += 1).or_default();
            let name = match shape.names.first() {
                Some(IndexName::Ident(name)) => name.as_str(),
                Some(IndexName::Destructor) => "~",
                _ => "operator",
            };
            let key = Symbol::intern(&format!("{name}#{hash:016x}#{occurrence}"));
            self.bodies.push(Body { key, tokens: body..shape.end });
        }
        shape.end
    }
}

/// Hashes spellings, not ids, so that a key is the same in every process.
fn extend_hash(seed: u64, tokens: &[Token]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write_u64(seed);
    tokens.iter().for_each(|token| hasher.write(token.text.as_bytes()));
    hasher.finish()
}
