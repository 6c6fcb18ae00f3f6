//! The queries about one function or variable in one view.

use std::sync::Arc;

use cumbia_ir as ir;
use cumbia_rules::{CudaTarget, DeclAttrs, LinkageInfo, Visibility};
use cumbia_sema::{Checker, StructuralName, TokenPlace};
use cumbia_source::{Diagnostic, Symbol};

use crate::checker::{Answer, Diagnostics, ask, declarations, placed};
use crate::diagnostics::UNEXPLAINED;
use crate::source::body_tokens;
use crate::{Db, View};

/// The queries that [`crate::Execution`] gives the key of.
pub(crate) const QUERIES: [&str; 6] =
    ["decl_attrs", "cuda_target_of", "linkage_visibility", "decl_must_be_emitted", "check_body", "function_ir"];

/// A function, or a variable with static or thread storage. After an edit its name may mean nothing any more.
#[salsa::interned(debug)]
pub struct Decl<'db> {
    #[returns(copy)]
    pub view: View,
    #[returns(copy)]
    pub name: StructuralName,
}

impl<'db> Decl<'db> {
    pub(crate) fn ask<T>(
        self,
        db: &'db dyn Db,
        question: impl FnOnce(&mut Checker, cumbia_sema::Decl) -> T + Send,
    ) -> Answer<Option<T>> {
        let (view, name) = (self.view(db), self.name(db));
        for &owner in name.bodies() {
            body_tokens(db, view, owner);
        }
        ask(db, view, |checker| checker.resolve_decl(name).map(|decl| question(checker, decl)))
    }

    /// Its qualified name as C++ text.
    pub fn text(self, db: &'db dyn Db) -> &'db str {
        description(db, self).as_ref().map_or("", |description| &description.text)
    }

    /// Its name without its scopes.
    pub(crate) fn short_text(self, db: &'db dyn Db) -> &'db str {
        description(db, self).as_ref().map_or("", |description| &description.short_text)
    }

    pub(crate) fn place(self, db: &'db dyn Db) -> TokenPlace {
        description(db, self).as_ref().map_or(TokenPlace::Skeleton(Default::default()), |description| description.place)
    }
}

#[derive(PartialEq, Eq)]
struct Description {
    text: String,
    short_text: String,
    place: TokenPlace,
}

#[salsa::tracked]
fn description<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Option<Description> {
    let describe = |checker: &mut Checker, decl| Description {
        text: checker.decl_name(decl),
        short_text: checker.short_decl_name(decl),
        place: checker.token_place(checker.decl_loc(decl)),
    };
    decl.ask(db, describe).value
}

/// What the user's text declares outside templates and functions, in order.
pub fn unit_decls(db: &dyn Db, view: View) -> impl Iterator<Item = Decl<'_>> {
    let own = declarations(db, view).decls.iter().filter(|declared| !declared.is_system);
    own.map(move |declared| Decl::new(db, view, declared.name))
}

/// The attributes merged over all redeclarations, and the other plain facts that the rules decide from.
#[salsa::tracked]
pub fn decl_attrs<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Answer<Option<DeclAttrs>> {
    decl.ask(db, Checker::decl_attrs)
}

/// Which side `decl` is on.
#[salsa::tracked(returns(copy))]
pub fn cuda_target_of<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Option<CudaTarget> {
    decl_attrs(db, decl).value.as_ref().map(cumbia_rules::cuda_target_of)
}

/// How far `decl` can be seen from outside its object file.
#[salsa::tracked(returns(copy))]
pub fn linkage_visibility<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Option<LinkageInfo> {
    let view = decl.view(db);
    let (options, attrs) = (view.options(db), decl_attrs(db, decl).value.as_ref()?);
    let default = match options.hides_inlines && cumbia_rules::is_hidable_inline(attrs) {
        true => Visibility::Hidden,
        false => options.visibility.unwrap_or(Visibility::Default),
    };
    Some(cumbia_rules::linkage_visibility(attrs, view.target(db).side(), default))
}

/// Whether `decl` is emitted even if nothing uses it.
#[salsa::tracked(returns(copy))]
pub fn decl_must_be_emitted<'db>(db: &'db dyn Db, decl: Decl<'db>) -> bool {
    let (Some(attrs), Some(info)) = (&decl_attrs(db, decl).value, linkage_visibility(db, decl)) else { return false };
    let view = decl.view(db);
    let side = view.target(db).side();
    cumbia_rules::decl_must_be_emitted(attrs, info.linkage, side, view.options(db).rules)
        || (view.options(db).keep_static_kernels && cumbia_rules::is_loadable_kernel(attrs, side))
}

/// What is wrong with a function's body or a variable's initializer.
#[salsa::tracked]
pub(crate) fn check_body<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Diagnostics {
    let Answer { value, diagnostics } = decl.ask(db, |checker, decl| {
        let mut diagnostics = checker.diagnostics(decl);
        if let cumbia_sema::Decl::Function(function) = decl
            && !diagnostics.iter().any(Diagnostic::is_error)
            && checker.body(function).is_none()
            && checker.decl_attrs(decl).is_defined
        {
            let message = format!("'{}' could not be compiled", checker.decl_name(decl));
            let error = Diagnostic::error(UNEXPLAINED, message, checker.decl_loc(decl));
            diagnostics.push(error.note("that no reason is given is a bug in cumbia"));
        }
        placed(checker, diagnostics)
    });
    [value.unwrap_or_default(), diagnostics].concat()
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct FunctionIr {
    pub(crate) definitions: Vec<Arc<ir::Definition>>,
    /// What the definitions refer to, each with its first use.
    pub(crate) uses: Vec<(StructuralName, TokenPlace)>,
    /// What the place numbers of their instructions stand for.
    pub(crate) places: Arc<[TokenPlace]>,
    /// The function that must run at start-up to initialize a variable.
    pub(crate) initializer: Option<Symbol>,
    pub(crate) diagnostics: Diagnostics,
}

/// The code of a function, or the data of a variable, that has been checked without errors.
#[salsa::tracked]
pub(crate) fn function_ir<'db>(db: &'db dyn Db, decl: Decl<'db>) -> FunctionIr {
    let Some(linkage) = linkage_visibility(db, decl) else { return FunctionIr::default() };
    let options = decl.view(db).options(db).lower;
    let answer = decl.ask(db, |checker, decl| {
        let lowered = cumbia_lower::lower(checker, decl, linkage, &options);
        FunctionIr {
            definitions: lowered.definitions.into_iter().map(Arc::new).collect(),
            uses: lowered
                .uses
                .into_iter()
                .map(|(used, loc)| (checker.structural_name(used), checker.token_place(loc)))
                .collect(),
            places: lowered.places.into_iter().map(|loc| checker.token_place(loc)).collect(),
            initializer: lowered.initializer,
            diagnostics: placed(checker, lowered.diagnostics),
        }
    });
    let mut lowered = answer.value.unwrap_or_default();
    lowered.diagnostics.extend(answer.diagnostics);
    let rules = decl.view(db).options(db).rules;
    if rules.is_syntax_only {
        // The checker has judged the constraints, and it is clang's back end that would fit the operands to them.
        lowered.diagnostics.retain(|diagnostic| !matches!(diagnostic.code, "unsupported" | "asm-constraint"));
    }
    if rules.is_clang {
        // clang leaves it to a linker to find device code's definitions.
        lowered.diagnostics.retain(|diagnostic| diagnostic.code != "undefined-device-symbol");
    }
    lowered
}

/// A stand-in for a function on a side where it does not exist.
#[salsa::tracked]
pub(crate) fn trap_ir<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Option<Arc<ir::Definition>> {
    let trap = |checker: &mut Checker, decl| match decl {
        cumbia_sema::Decl::Function(function) => Some(Arc::new(cumbia_lower::trap(checker, function))),
        cumbia_sema::Decl::Variable(_) => None,
    };
    decl.ask(db, trap).value.flatten()
}
