//! Each view's checker, which is the one impure value in the database, and the one door to it.
//!
//! A checker is made by [`declarations`], and then grows as a cache of header items and instantiations. An edit to an
//! opaque body keeps it; any other edit replaces it, and so reruns every query that asked it anything. Its ids never
//! leave [`ask`]: results hold structural names and token places.

use std::hash::Hasher;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use cumbia_sema::{Checker, CheckerOptions, Loc, StructuralName, TokenPlace};
use cumbia_source::{Diagnostic, Symbol};

use crate::source::{body_tokens, locator, outline, skeleton};
use crate::{Db, View};

pub(crate) type Diagnostics = Vec<Diagnostic<TokenPlace>>;

pub(crate) struct Declarations {
    checker: Mutex<Checker>,
    /// The count of edits when the checker first took part in a finished analysis.
    pub(crate) first_published: OnceLock<u64>,
    /// The user's functions and variables, and those of system headers that may have to be emitted, in order.
    pub(crate) decls: Vec<Declared>,
    /// The opaque bodies that belong to none of `decls`, which are those of templates.
    pub(crate) template_bodies: Vec<Symbol>,
    pub(crate) diagnostics: Diagnostics,
}

#[derive(Clone, Copy)]
pub(crate) struct Declared {
    pub(crate) name: StructuralName,
    pub(crate) is_system: bool,
}

impl Declarations {
    pub(crate) fn is_order_dependent(&self) -> bool {
        self.lock().is_order_dependent()
    }

    pub(crate) fn lacks_positions(&self) -> bool {
        self.lock().lacks_locator()
    }

    /// The driver replaces a checker that has panicked before it is asked again.
    fn lock(&self) -> MutexGuard<'_, Checker> {
        self.checker.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the checker answered, and what it reported on the way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer<T> {
    pub value: T,
    pub diagnostics: Diagnostics,
}

#[salsa::tracked(no_eq)]
pub(crate) fn declarations(db: &dyn Db, view: View) -> Declarations {
    view.checker_epoch(db);
    let options = view.options(db);
    let (standard, is_cuda) = (options.preprocess.dialect.standard, options.cuda.is_some());
    let unit_id = if is_cuda { path_hash(view.file(db).symbol()) } else { 1 };
    let skeleton = skeleton(db, view);
    let mut template_bodies = skeleton_bodies(skeleton);
    let mut checker = Checker::new(
        skeleton.clone(),
        CheckerOptions {
            target: view.target(db),
            opencl: options.preprocess.dialect.opencl,
            standard,
            is_cuda,
            rules: options.rules,
            unit_id,
        },
    );
    if view.needs_positions(db) {
        checker.set_locator(locator(db, view));
    }
    let cumbia_sema::Declarations { decls, mut diagnostics } = checker.check_declarations();
    let mut declared = Vec::new();
    for decl in decls {
        let is_system = checker.is_system(checker.decl_loc(decl));
        if let (cumbia_sema::Decl::Function(function), false) = (decl, is_system)
            && let Some(key) = checker.opaque_body(function)
        {
            template_bodies.swap_remove(&key);
        }
        declared.push(Declared { name: checker.structural_name(decl), is_system });
    }
    diagnostics.extend(checker.take_diagnostics());
    Declarations {
        diagnostics: placed(&checker, diagnostics),
        checker: Mutex::new(checker),
        first_published: OnceLock::new(),
        decls: declared,
        template_bodies: template_bodies.into_iter().collect(),
    }
}

/// The keys of the opaque bodies, in order.
fn skeleton_bodies(skeleton: &cumbia_syntax::Skeleton) -> indexmap::IndexSet<Symbol, rustc_hash::FxBuildHasher> {
    let tokens = skeleton.tokens(cumbia_syntax::ast::SourceId(0)).iter();
    tokens.filter(|token| token.kind == cumbia_source::TokenKind::OpaqueBody).map(|token| token.text).collect()
}

fn path_hash(path: Symbol) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(path.as_bytes());
    hasher.finish() & u64::from(u32::MAX)
}

/// Gives the checker the present tokens of every opaque body. The result never changes, so an asker depends only on
/// the bodies that [`ask`] finds it to have used.
#[salsa::tracked]
fn supplied_bodies(db: &dyn Db, view: View) {
    let (outlined, declarations) = (outline(db, view), declarations(db, view));
    let mut checker = declarations.lock();
    for key in skeleton_bodies(&outlined.skeleton) {
        if let Some(tokens) = outlined.bodies.get(&key) {
            checker.supply_body(key, tokens.clone());
        }
    }
}

/// `question` is `Send` so that it cannot capture the database: a query under the checker's lock would deadlock.
pub(crate) fn ask<T>(db: &dyn Db, view: View, question: impl FnOnce(&mut Checker) -> T + Send) -> Answer<T> {
    let declarations = declarations(db, view);
    supplied_bodies(db, view);
    let mut checker = declarations.lock();
    let value = question(&mut checker);
    let (diagnostics, mut consulted) = (checker.take_diagnostics(), checker.take_consulted_bodies());
    let diagnostics = placed(&checker, diagnostics);
    drop(checker);
    consulted.dedup();
    for key in consulted {
        body_tokens(db, view, key);
    }
    Answer { value, diagnostics }
}

pub(crate) fn placed(checker: &Checker, diagnostics: Vec<Diagnostic<Loc>>) -> Diagnostics {
    diagnostics.into_iter().map(|diagnostic| diagnostic.map_locations(|loc| checker.token_place(loc))).collect()
}

/// The syntax errors of a template's body, which may never be instantiated.
#[salsa::tracked]
pub(crate) fn check_body_syntax(db: &dyn Db, view: View, key: Symbol) -> Diagnostics {
    body_tokens(db, view, key);
    let check = |checker: &mut Checker| {
        let errors = checker.check_body_syntax(key);
        placed(checker, errors)
    };
    ask(db, view, check).value
}

#[salsa::tracked]
pub(crate) fn check_system_headers(db: &dyn Db, view: View) -> Diagnostics {
    let Answer { value, diagnostics } = ask(db, view, |checker| {
        let diagnostics = checker.check_system_items();
        placed(checker, diagnostics)
    });
    [value, diagnostics].concat()
}
