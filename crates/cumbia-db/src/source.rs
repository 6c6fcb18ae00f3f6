//! Units and their views, and the queries that know no meaning: tokens, the outline and positions.
//!
//! `outline` changes with every edit. `skeleton` and `body_tokens` cut it into parts that hold no position, so that
//! all that follows depends only on the parts that it reads.

use std::cell::OnceCell;
use std::sync::Arc;

use cumbia_preprocess::{Position, Preprocessed};
use cumbia_sema::{Locator, TokenPlace};
use cumbia_source::{FileId, LineColumn, LineIndex, Symbol, Token};
use cumbia_syntax::{Outlined, Skeleton};
use cumbia_target::Target;
use rustc_hash::FxHashMap;

use crate::{Database, Db, Options};

/// A translation unit.
#[salsa::input]
pub struct Unit {
    /// The host's view, then each GPU's; or the one that the options ask for.
    #[returns(deref)]
    pub views: Vec<View>,
}

/// A translation unit as one target sees it.
#[salsa::input(debug)]
pub struct View {
    #[returns(copy)]
    pub file: FileId,
    #[returns(deref)]
    pub options: Arc<Options>,
    #[returns(copy)]
    pub target: Target,
    /// For a GPU's view, the host's view of the same unit.
    #[returns(copy)]
    pub host: Option<View>,
    /// Setting this replaces the view's checker.
    #[returns(copy)]
    pub(crate) checker_epoch: u32,
    /// Set once the program has asked for a line number, as `std::source_location` does. Every edit then replaces the
    /// checker, since any edit may move a line.
    #[default]
    #[returns(copy)]
    pub(crate) needs_positions: bool,
}

impl Database {
    pub fn add_unit(&mut self, file: FileId, options: Options) -> Unit {
        let options = Arc::new(options);
        if let Some(target) = options.lone_view {
            return Unit::new(self, vec![View::new(self, file, options, target, None, 0)]);
        }
        let host = View::new(self, file, options.clone(), Target::Host, None, 0);
        let gpus = options.cuda.iter().flat_map(|cuda| &cuda.gpus);
        let devices = gpus.map(|&gpu| View::new(self, file, options.clone(), Target::Gpu(gpu), Some(host), 0));
        Unit::new(self, std::iter::once(host).chain(devices).collect())
    }

    /// The tokens that `target` sees, or those that the host sees if the unit is not compiled for it.
    pub fn preprocessed(&self, unit: Unit, target: Target) -> Arc<Preprocessed> {
        let views = unit.views(self);
        preprocess(self, *views.iter().find(|view| view.target(self) == target).unwrap_or(&views[0])).clone()
    }
}

#[salsa::tracked]
pub(crate) fn preprocess(db: &dyn Db, view: View) -> Arc<Preprocessed> {
    let options = view.options(db).for_preprocessor(view.target(db));
    Arc::new(cumbia_preprocess::preprocess(view.file(db), &options, db.files(), db.header_cache()))
}

/// False after an error such as a missing header, of which later phases would report only echoes.
#[salsa::tracked(returns(copy))]
pub(crate) fn is_complete(db: &dyn Db, view: View) -> bool {
    preprocess(db, view).is_complete
}

#[salsa::tracked(no_eq)]
pub(crate) fn outline(db: &dyn Db, view: View) -> Arc<Outlined> {
    Arc::new(cumbia_syntax::outline(preprocess(db, view)))
}

#[salsa::tracked]
pub(crate) fn skeleton(db: &dyn Db, view: View) -> Arc<Skeleton> {
    outline(db, view).skeleton.clone()
}

#[salsa::tracked]
pub(crate) fn body_tokens(db: &dyn Db, view: View, key: Symbol) -> Option<Arc<[Token]>> {
    outline(db, view).bodies.get(&key).cloned()
}

pub(crate) fn position(outlined: &Outlined, place: TokenPlace) -> Position {
    match place {
        TokenPlace::Skeleton(loc) => outlined.positions.position(loc),
        TokenPlace::Body(key, token) => outlined.positions.body_position(key, token),
    }
}

/// A token that a macro made is where the macro was used.
pub(crate) fn locator(db: &dyn Db, view: View) -> Locator {
    let outlined = outline(db, view).clone();
    let files = preprocess(db, view).dependencies().into_iter();
    let texts: FxHashMap<_, _> =
        files.filter_map(|(file, _)| Some((file, (db.files().read(file)?, OnceCell::new())))).collect();
    Box::new(move |place| {
        let position = position(&outlined, place);
        let span = position.expansion.unwrap_or(position.spelling);
        let at = texts
            .get(&span.file)
            .map(|(text, lines)| lines.get_or_init(|| LineIndex::new(text)).line_column(span.start));
        (span.file, at.unwrap_or(LineColumn { line: 0, column: 0 }))
    })
}

pub(crate) fn is_system(place: TokenPlace) -> bool {
    matches!(place, TokenPlace::Skeleton(loc) if loc.source.0 != 0)
}
