//! Splits a token buffer into namespace-scope items and indexes each under the names that it may declare.
//!
//! No name's meaning is known here, so an outline depends on its tokens alone and a system segment's is
//! computed once. The index may list too much, but must list all that the parser finds declared.

mod shape;

use cumbia_preprocess::QuotedLiteral;
use cumbia_source::TokenKind::*;
use cumbia_source::{Symbol, Token};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ast::Operator;
use crate::scan::{Tokens, plain_attribute_name};
pub(crate) use shape::Shape;

/// The name under which an item is indexed. An out-of-line constructor has its class's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexName {
    Ident(Symbol),
    Operator(Operator),
    Conversion,
    Destructor,
    LiteralOperator(Symbol),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ItemKind {
    #[default]
    Ordinary,
    /// The declarator or class head has a qualified name. `qualifier` is the last qualifier's identifier, which
    /// may name a namespace, and is empty for `::name`. `is_template` says that a template header has parameters.
    Member {
        qualifier: Symbol,
        name: IndexName,
        is_template: bool,
    },
    /// A partial or explicit specialization of a template whose name is not qualified.
    Specialization,
    Instantiation {
        is_extern: bool,
    },
    DeductionGuide,
    UsingDirective,
}

/// What the enclosing blocks of a buffer give to a declaration.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    /// An index into `Outline::namespaces`, plus one; 0 is the namespace around the buffer.
    pub(crate) namespace: u32,
    /// `None` outside any linkage specification.
    pub(crate) c_linkage: Option<bool>,
    pub(crate) visibility: Option<Symbol>,
}

pub(crate) struct LocalItem {
    pub(crate) start: u32,
    pub(crate) end: u32,
    pub(crate) context: Context,
    pub(crate) kind: ItemKind,
    pub(crate) has_own_linkage: bool,
}

pub(crate) struct LocalNamespace {
    pub(crate) parent: u32,
    pub(crate) name: Option<Symbol>,
    pub(crate) is_inline: bool,
    pub(crate) abi_tags: Vec<Symbol>,
    pub(crate) first_item: u32,
}

/// A `HeaderName` token, which stands for a system segment in the user's buffer.
pub(crate) struct Include {
    pub(crate) token: u32,
    pub(crate) context: Context,
    pub(crate) items_before: u32,
    pub(crate) namespaces_before: usize,
}

pub(crate) type Index<K> = FxHashMap<K, SmallVec<[u32; 4]>>;

#[derive(Default)]
pub(crate) struct Outline {
    pub(crate) items: Vec<LocalItem>,
    pub(crate) namespaces: Vec<LocalNamespace>,
    pub(crate) includes: Vec<Include>,
    pub(crate) names: Index<IndexName>,
    pub(crate) class_mentions: Index<Symbol>,
    /// The items that are checked even if no lookup reaches them.
    pub(crate) roots: Vec<u32>,
    /// Whether the buffer closes all that it opens and ends between two items.
    pub(crate) is_self_contained: bool,
}

impl Outline {
    pub(crate) fn new(buffer: &[Token]) -> Outline {
        let tokens = Tokens(buffer);
        let mut outline = Outline { is_self_contained: true, ..Outline::default() };
        let mut known_namespaces = FxHashMap::default();
        let mut context = Context::default();
        let mut enclosing = Vec::new();
        let mut index = 0;
        while index < buffer.len() {
            match tokens.kind(index) {
                Semi => index += 1,
                RBrace => {
                    outline.is_self_contained &= !enclosing.is_empty();
                    context = enclosing.pop().unwrap_or_default();
                    index += 1;
                }
                HeaderName => {
                    let (items_before, namespaces_before) = (outline.items.len() as u32, outline.namespaces.len());
                    outline.includes.push(Include { token: index as u32, context, items_before, namespaces_before });
                    index += 1;
                }
                _ => match BlockHead::at(tokens, index) {
                    Some(head) => {
                        enclosing.push(context);
                        index = head.end;
                        context = outline.enter(head, context, &mut known_namespaces);
                    }
                    None => index = outline.add_item(tokens, index, context),
                },
            }
        }
        outline.is_self_contained &= enclosing.is_empty();
        outline
    }

    fn enter(
        &mut self,
        head: BlockHead,
        mut context: Context,
        known: &mut FxHashMap<(u32, Option<Symbol>), u32>,
    ) -> Context {
        for &(name, is_inline) in &head.path {
            let parent = context.namespace;
            context.namespace = *known.entry((parent, name)).or_insert_with(|| {
                let first_item = self.items.len() as u32;
                self.namespaces.push(LocalNamespace { parent, name, is_inline, abi_tags: Vec::new(), first_item });
                self.namespaces.len() as u32
            });
        }
        if !head.abi_tags.is_empty() {
            self.namespaces[context.namespace as usize - 1].abi_tags = head.abi_tags;
        }
        Context {
            c_linkage: head.c_linkage.or(context.c_linkage),
            visibility: head.visibility.or(context.visibility),
            ..context
        }
    }

    fn add_item(&mut self, tokens: Tokens<'_>, start: usize, context: Context) -> usize {
        let shape = Shape::scan(tokens, start, None);
        let item = self.items.len() as u32;
        for &name in &shape.names {
            add_entry(&mut self.names, name, item);
        }
        self.add_class_mentions(tokens, start..shape.body.unwrap_or(shape.end), item);
        if shape.is_root {
            self.roots.push(item);
        }
        self.is_self_contained &= matches!(tokens.kind(shape.end - 1), Semi | RBrace | OpaqueBody);
        self.items.push(LocalItem {
            start: start as u32,
            end: shape.end as u32,
            context: Context { c_linkage: shape.c_linkage.or(context.c_linkage), ..context },
            kind: shape.kind,
            has_own_linkage: shape.c_linkage.is_some(),
        });
        shape.end
    }

    /// Indexes each `struct X` that may be the first mention of a class, which declares it in the namespace.
    fn add_class_mentions(&mut self, tokens: Tokens<'_>, range: std::ops::Range<usize>, item: u32) {
        for (index, token) in range.clone().zip(&tokens.0[range]) {
            if !matches!(token.kind, KwStruct | KwClass | KwUnion) {
                continue;
            }
            let name = tokens.after_attributes(index + 1);
            let is_mention = match tokens.kind(name + 1) {
                LBrace | Colon | ColonColon | Lt => false,
                // This is how a template parameter ends.
                Comma | Gt | Shr | Eq => token.kind != KwClass,
                _ => true,
            };
            if is_mention && tokens.kind(name) == Ident {
                add_entry(&mut self.class_mentions, tokens.get(name).text, item);
            }
        }
    }
}

fn add_entry<K: std::cmp::Eq + std::hash::Hash>(index: &mut Index<K>, key: K, item: u32) {
    let items = index.entry(key).or_default();
    if items.last() != Some(&item) {
        items.push(item);
    }
}

/// The opening of a namespace or of a linkage specification's braces.
#[derive(Default)]
pub(crate) struct BlockHead {
    /// Each name of `a::inline b`, and whether it is inline.
    path: SmallVec<[(Option<Symbol>, bool); 2]>,
    abi_tags: Vec<Symbol>,
    visibility: Option<Symbol>,
    c_linkage: Option<bool>,
    /// The index after `{`.
    pub(crate) end: usize,
}

impl BlockHead {
    pub(crate) fn at(tokens: Tokens<'_>, mut index: usize) -> Option<BlockHead> {
        if !matches!(tokens.kind(index), KwExtern | KwNamespace | KwInline | KwExtension) {
            return None;
        }
        let mut head = BlockHead::default();
        index += usize::from(tokens.kind(index) == KwExtension);
        if let Some(c_linkage) = linkage_at(tokens, index) {
            head.c_linkage = Some(c_linkage);
            index += 2;
            if tokens.kind(index) == LBrace {
                return Some(BlockHead { end: index + 1, ..head });
            }
        }
        let mut is_inline = tokens.kind(index) == KwInline;
        index += usize::from(is_inline);
        if tokens.kind(index) != KwNamespace {
            return None;
        }
        let attributes_start = index + 1;
        index = tokens.after_attributes(attributes_start);
        while tokens.kind(index) == Ident {
            head.path.push((Some(tokens.get(index).text), is_inline));
            index += 1;
            if tokens.kind(index) != ColonColon {
                break;
            }
            is_inline = tokens.kind(index + 1) == KwInline;
            index += 1 + usize::from(is_inline);
        }
        if head.path.is_empty() {
            head.path.push((None, is_inline));
        }
        index = tokens.after_attributes(index);
        head.read_attributes(tokens, attributes_start..index);
        (tokens.kind(index) == LBrace).then_some(BlockHead { end: index + 1, ..head })
    }

    fn read_attributes(&mut self, tokens: Tokens<'_>, range: std::ops::Range<usize>) {
        for index in range.filter(|&index| tokens.kind(index) == Ident) {
            let mut strings = (index + 2..).step_by(2).map(|at| tokens.get(at)).map_while(string_value).peekable();
            match plain_attribute_name(tokens.get(index).text) {
                // With no argument, the tag is the namespace's name.
                "abi_tag" if strings.peek().is_none() => self.abi_tags.extend(self.path.last().and_then(|last| last.0)),
                "abi_tag" => self.abi_tags.extend(strings),
                "visibility" => self.visibility = strings.next().or(self.visibility),
                _ => {}
            }
        }
    }
}

fn string_value(token: Token) -> Option<Symbol> {
    let mut units = Vec::new();
    let literal = (token.kind == StringLit).then(|| QuotedLiteral::split(token.text))?;
    literal.decode(cumbia_preprocess::Encoding::Ordinary, &mut units).ok()?;
    Some(Symbol::intern_bytes(&units.into_iter().map(|unit| unit as u8).collect::<Vec<_>>()))
}

/// Whether the `extern "..."` at `index` gives C linkage, if there is one.
pub(crate) fn linkage_at(tokens: Tokens<'_>, index: usize) -> Option<bool> {
    let language = tokens.get(index + 1);
    (tokens.kind(index) == KwExtern && language.kind == StringLit).then(|| language.text.as_bytes() == b"\"C\"")
}
