//! Builds a view's skeleton, in time that is linear in the user's text and the headers' namespaces and pragmas.

use std::sync::Arc;

use cumbia_preprocess::{Pragma, Preprocessed, Segment};
use cumbia_source::{Diagnostic, Symbol, Token, TokenKind};
use rustc_hash::FxHashMap;

use super::bodies::{self, Body};
use super::pragmas::{PragmaStacks, PragmaStates};
use super::user_text::{Origin, UserText, outline_of};
use super::{ItemId, Namespace, NamespaceId, Positions, Run, Skeleton, Source};
use crate::ast::SourceId;
use crate::outline::{Context, LocalNamespace, Outline};

/// A view, taken apart so that each part changes as rarely as it can.
#[derive(Debug, PartialEq, Eq)]
pub struct Outlined {
    pub skeleton: Arc<Skeleton>,
    /// The opaque bodies by key, each from its `try`, `:` or `{` to its end.
    pub bodies: FxHashMap<Symbol, Arc<[Token]>>,
    pub positions: Positions,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn outline(view: &Preprocessed) -> Outlined {
    let mut text = UserText::new(view);
    let bodies = bodies::find(&text.tokens);
    let (tokens, skeleton_origins) = cut_out(&mut text, &bodies);
    let skeleton = Arc::new(assemble(tokens.into(), &text.pragmas, &text.headers));
    let positions = Positions {
        segments: view.segments.clone(),
        headers: text.headers,
        skeleton_origins,
        text_origins: text.origins,
        bodies: bodies.iter().map(|body| (body.key, body.tokens.clone())).collect(),
    };
    let locate = |diagnostic: Diagnostic<Origin>| diagnostic.map_locations(|origin| positions.of_origin(origin).span());
    // Braces are expected not to balance in a view that was cut short.
    let diagnostics = text.diagnostics.into_iter().filter(|_| view.is_complete).map(locate).collect();
    let bodies = bodies.into_iter().map(|body| (body.key, text.tokens[body.tokens].into())).collect();
    Outlined { skeleton, bodies, positions, diagnostics }
}

/// The user's tokens with one in place of each body, and their origins. Moves the pragmas to match.
fn cut_out(text: &mut UserText, bodies: &[Body]) -> (Vec<Token>, Vec<Origin>) {
    let (mut tokens, mut origins) = (Vec::new(), Vec::new());
    let mut pragmas = std::mem::take(&mut text.pragmas).into_iter().peekable();
    let mut start = 0;
    for body in bodies.iter().map(Some).chain([None]) {
        let end = body.map_or(text.tokens.len(), |body| body.tokens.start);
        while let Some((token, pragma)) = pragmas.next_if(|&(token, _)| token as usize <= end) {
            text.pragmas.push((token - start as u32 + tokens.len() as u32, pragma));
        }
        tokens.extend_from_slice(&text.tokens[start..end]);
        origins.extend_from_slice(&text.origins[start..end]);
        let Some(body) = body else { break };
        tokens.push(Token::new(TokenKind::OpaqueBody, body.key));
        origins.push(text.origins[end]);
        start = body.tokens.end;
        while let Some((token, pragma)) = pragmas.next_if(|&(token, _)| (token as usize) < start) {
            match pragma {
                Pragma::ExecCheckDisable => {}
                // FIXME: `#pragma pack` does not reach a class that is local to an opaque body.
                Pragma::Pack(Some(_)) => {
                    let message = "`#pragma pack` inside a function is not supported yet";
                    let error = Diagnostic::error("unsupported", message, text.origins[token as usize]);
                    text.diagnostics.push(error.help("use `__attribute__((packed))`, or define the class outside"));
                }
                _ => text.pragmas.push((tokens.len() as u32, pragma)),
            }
        }
    }
    (tokens, origins)
}

fn assemble(tokens: Arc<[Token]>, pragmas: &[(u32, Pragma)], headers: &[Arc<Segment>]) -> Skeleton {
    let outline = Arc::new(Outline::new(&tokens));
    let mut user = Source {
        tokens,
        outline: outline.clone(),
        namespaces: vec![NamespaceId(0)],
        context: Context::default(),
        first_item: ItemId(0),
        pragmas: PragmaStates::default(),
    };
    let mut namespaces = Namespaces { all: vec![Namespace::default()], by_name: FxHashMap::default() };
    let mut stacks = PragmaStacks::default();
    let mut pragmas = pragmas.iter().copied().peekable();
    let (mut sources, mut runs, mut user_item_ids) = (Vec::new(), Vec::new(), Vec::new());
    let mut item_count = 0;
    for include in outline.includes.iter().zip(headers).map(Some).chain([None]) {
        let (token_end, item_end, namespace_end) = match include {
            Some((include, _)) => (include.token, include.items_before, include.namespaces_before),
            None => (u32::MAX, outline.items.len() as u32, outline.namespaces.len()),
        };
        while let Some((token, pragma)) = pragmas.next_if(|&(token, _)| token <= token_end) {
            stacks.run(token, pragma, &mut user.pragmas);
        }
        let first_local = user_item_ids.len() as u32;
        let shift = item_count - first_local;
        namespaces.merge(&outline.namespaces[user.namespaces.len() - 1..namespace_end], shift, &mut user.namespaces);
        runs.push(Run { first: ItemId(item_count), source: SourceId(0), first_local });
        user_item_ids.extend((first_local..item_end).map(|local| ItemId(local + shift)));
        item_count = item_end + shift;

        let Some((include, header)) = include else { break };
        let mut source = Source {
            tokens: header.tokens.clone(),
            outline: outline_of(header),
            namespaces: vec![user.namespaces[include.context.namespace as usize]],
            context: include.context,
            first_item: ItemId(item_count),
            pragmas: PragmaStates::default(),
        };
        namespaces.merge(&source.outline.namespaces, item_count, &mut source.namespaces);
        stacks.record(0, &mut source.pragmas);
        header.pragmas.iter().for_each(|&(token, pragma)| stacks.run(token, pragma, &mut source.pragmas));
        stacks.record(include.token, &mut user.pragmas);
        runs.push(Run { first: ItemId(item_count), source: SourceId(sources.len() as u32 + 1), first_local: 0 });
        item_count += source.outline.items.len() as u32;
        sources.push(source);
    }
    sources.insert(0, user);
    Skeleton { sources, runs, user_item_ids, namespaces: namespaces.all, item_count }
}

struct Namespaces {
    all: Vec<Namespace>,
    /// What a definition reopens, which may be a member of an inline namespace.
    by_name: FxHashMap<(NamespaceId, Option<Symbol>), NamespaceId>,
}

impl Namespaces {
    /// Appends the id of each of `locals` to `ids`. `shift` turns their items' indexes into ids.
    fn merge(&mut self, locals: &[LocalNamespace], shift: u32, ids: &mut Vec<NamespaceId>) {
        for local in locals {
            let parent = ids[local.parent as usize];
            let id = self.by_name.get(&(parent, local.name)).copied().unwrap_or_else(|| self.add(parent, local, shift));
            if !local.abi_tags.is_empty() {
                self.all[id.0 as usize].abi_tags.clone_from(&local.abi_tags);
            }
            ids.push(id);
        }
    }

    fn add(&mut self, parent: NamespaceId, local: &LocalNamespace, shift: u32) -> NamespaceId {
        let id = NamespaceId(self.all.len() as u32);
        self.all.push(Namespace {
            parent: Some(parent),
            name: local.name,
            is_inline: local.is_inline,
            abi_tags: Vec::new(),
            first_item: ItemId(local.first_item + shift),
        });
        let mut owner = Some(parent);
        while let Some(current) = owner {
            self.by_name.entry((current, local.name)).or_insert(id);
            let namespace = &self.all[current.0 as usize];
            owner = namespace.parent.filter(|_| namespace.is_inline && local.name.is_some());
        }
        id
    }
}
