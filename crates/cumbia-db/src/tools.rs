//! What a tool that reads or rewrites source needs: lossless trees, resolved calls, and where declarations are written.
//!
//! `docs/source-tools.md` describes them, and `examples/annotate.rs` uses them all.

use cumbia_rules::DeclKind;
use cumbia_sema::{Checker, TokenPlace, Usage};
use cumbia_source::{FileId, Span};
use cumbia_syntax::{NoNames, SyntaxTree};

use crate::driver::STACK_BYTES;
use crate::emission::emitted;
use crate::sides::references;
use crate::source::{outline, position, preprocess};
use crate::{Database, Db, Decl, View, decl_attrs};

/// A use of a function, after overload resolution and template argument deduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<'db> {
    /// For a virtual call, the function that the object's static type gives.
    pub callee: Decl<'db>,
    pub span: Span,
    /// `Call`, `Launch` or `Address`.
    pub how: Usage,
}

impl Database {
    /// Runs `work` on a stack that is deep enough for any query.
    pub fn inspect<T: Send>(&self, work: impl FnOnce(&Database) -> T + Send) -> T {
        let db = self.clone();
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || work(&db));
            thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// The tree of one of the user's files, with the conditionals that `view` selects. `None` if there is no such file.
pub fn syntax_tree(db: &dyn Db, view: View, file: FileId) -> Option<SyntaxTree> {
    let (text, standard) = (db.files().read(file)?, view.options(db).preprocess.dialect.standard);
    Some(cumbia_syntax::parse::tree(preprocess(db, view), file, &text, standard, &mut NoNames))
}

/// The functions and variables that `view` emits, instances of templates included.
pub fn emitted_decls(db: &dyn Db, view: View) -> impl Iterator<Item = Decl<'_>> {
    emitted(db, view).decls.keys().map(move |&name| Decl::new(db, view, name))
}

/// The functions that a body or an initializer uses, in order, with implicit constructors and destructors.
pub fn calls<'db>(db: &'db dyn Db, decl: Decl<'db>) -> impl Iterator<Item = Call<'db>> {
    let view = decl.view(db);
    references(db, decl).value.iter().filter_map(move |reference| {
        let callee = Decl::new(db, view, reference.name);
        let is_function = decl_attrs(db, callee).value.as_ref()?.kind == DeclKind::Function;
        is_function.then(|| Call { callee, span: span(db, view, reference.place), how: reference.how })
    })
}

/// The first specifier of a function's first declaration and of its definition. For an instance, its template's.
pub fn declaration_starts<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Vec<Span> {
    let starts = |checker: &mut Checker, decl| match decl {
        cumbia_sema::Decl::Function(function) => {
            checker.declaration_starts(function).into_iter().map(|loc| checker.token_place(loc)).collect()
        }
        cumbia_sema::Decl::Variable(_) => Vec::new(),
    };
    let places = decl.ask(db, starts).value.unwrap_or_default();
    places.into_iter().map(|place| span(db, decl.view(db), place)).collect()
}

fn span(db: &dyn Db, view: View, place: TokenPlace) -> Span {
    position(outline(db, view), place).span()
}
