//! Gives every view's diagnostics their spans, and merges them into one list in source order.

use std::cell::LazyCell;

use cumbia_preprocess::{WarningAction, WarningPragma};
use cumbia_sema::TokenPlace;
use cumbia_source::{Diagnostic, FileId, Label, Span, Warnings};
use cumbia_target::Target;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::checker::{Diagnostics, check_body_syntax, check_system_headers, declarations};
use crate::emission::{Finding, Reason, Text, emitted};
use crate::launch::registrations;
use crate::source::{is_complete, is_system, outline, position, preprocess};
use crate::{Db, View};

/// The code of the error for a definition that failed with no message. It is shown only if no other error explains it.
pub(crate) const UNEXPLAINED: &str = "unexplained";

pub(crate) type ViewDiagnostics = Vec<(Diagnostic, Text)>;

/// With each warning as the flags, and the pragmas before it, would have it.
pub(crate) fn view_diagnostics(db: &dyn Db, view: View) -> ViewDiagnostics {
    let filter = |(diagnostic, text): (Diagnostic, Text)| match diagnostic.is_error() {
        true => Some((diagnostic, text)),
        false => Some((warnings_at(db, view, diagnostic.primary.at).filter(diagnostic)?, text)),
    };
    unfiltered(db, view).into_iter().filter_map(filter).collect()
}

fn warnings_at(db: &dyn Db, view: View, at: Span) -> Warnings {
    let segments = &preprocess(db, view).segments;
    // Against a pragma in another file, the first token from `at` on stands for it.
    let following = LazyCell::new(|| {
        let mut user_segments = segments.iter().enumerate().filter(|(_, segment)| !segment.is_system);
        user_segments.find_map(|(index, segment)| {
            let is_after = |&token: &u32| {
                Some(segment.position(token).span()).is_some_and(|span| span.file == at.file && span.start >= at.start)
            };
            Some((index, (0..segment.tokens.len() as u32).find(is_after)?))
        })
    });
    let (mut warnings, mut saved) = (view.options(db).warnings.clone(), Vec::new());
    for (index, segment) in segments.iter().enumerate() {
        let is_before = |pragma: &&WarningPragma| match pragma.at.file == at.file {
            true => pragma.at.start < at.start,
            false => following.is_none_or(|token| (index, pragma.token) <= token),
        };
        for pragma in segment.warning_pragmas.iter().filter(is_before) {
            match &pragma.action {
                WarningAction::Push => saved.push(warnings.clone()),
                WarningAction::Pop => warnings = saved.pop().unwrap_or_else(|| view.options(db).warnings.clone()),
                WarningAction::Flag(flag) => _ = warnings.apply_flag(flag),
            }
        }
    }
    warnings
}

fn unfiltered(db: &dyn Db, view: View) -> ViewDiagnostics {
    let mut found: Vec<_> =
        preprocess(db, view).diagnostics().map(|diagnostic| (diagnostic.clone(), Text::Shared)).collect();
    if !is_complete(db, view) {
        return found;
    }
    found.extend(outline(db, view).diagnostics.iter().map(|diagnostic| (diagnostic.clone(), Text::Shared)));
    for Finding { diagnostic, text, within } in &emitted(db, view).findings {
        let causes = within.map(|index| causes(db, view, index)).unwrap_or_default();
        found.push((located(db, view, diagnostic, causes), *text));
    }
    let mut add = |view, diagnostics: &Diagnostics, text| {
        found.extend(diagnostics.iter().map(|diagnostic| (located(db, view, diagnostic, Vec::new()), text)));
    };
    for &key in &declarations(db, view).template_bodies {
        add(view, check_body_syntax(db, view, key), Text::Shared);
    }
    if let Some(host) = view.host(db) {
        let registrations = registrations(db, view);
        add(host, &registrations.host_diagnostics, Text::Own);
        add(view, &registrations.device_diagnostics, Text::Own);
    }
    if view.options(db).check_system_headers {
        add(view, check_system_headers(db, view), Text::Shared);
    }
    found
}

fn located(
    db: &dyn Db,
    view: View,
    diagnostic: &Diagnostic<TokenPlace>,
    causes: Vec<(View, TokenPlace)>,
) -> Diagnostic {
    let mut diagnostic = diagnostic.clone().map_locations(|place| (view, place));
    diagnostic.labels.extend(causes.into_iter().map(|at| Label { at, text: "required from here".to_owned() }));
    // Labels run from the fault outwards, so the last one in the user's text is where they asked for what failed.
    if is_system(diagnostic.primary.at.1)
        && let Some(index) = diagnostic.labels.iter().rposition(|label| !is_system(label.at.1))
    {
        let fault = std::mem::replace(&mut diagnostic.primary, diagnostic.labels.remove(index));
        let text = if fault.text.is_empty() { "the error is here, in a system header".to_owned() } else { fault.text };
        diagnostic.labels.insert(0, Label { text, ..fault });
    }
    diagnostic.map_locations(|(view, place)| position(outline(db, view), place).span())
}

/// The use of the declaration with this index and, if that is in a header, the user's line that leads there.
fn causes(db: &dyn Db, view: View, index: usize) -> Vec<(View, TokenPlace)> {
    let uses = uses_leading_to(db, view, index);
    let in_header = uses.first().filter(|cause| is_system(cause.1));
    in_header.into_iter().chain(uses.iter().find(|cause| !is_system(cause.1))).copied().collect()
}

/// Innermost first. For a kernel they go on in the host's view.
fn uses_leading_to(db: &dyn Db, view: View, index: usize) -> Vec<(View, TokenPlace)> {
    let own = emitted(db, view);
    let mut uses: Vec<_> = own.chain(index).map(|(_, place)| (view, place)).collect();
    if let (Reason::Launched(name), Some(host)) = (own.decls[own.root(index)], view.host(db))
        && let Some(index) = emitted(db, host).decls.get_index_of(&name)
    {
        uses.extend(uses_leading_to(db, host, index));
    }
    uses
}

/// `files` are in the order in which they were read. The main one goes last, as its headers are usually included first.
pub(crate) fn merge(views: Vec<(Target, ViewDiagnostics)>, main: FileId, files: &[(FileId, bool)]) -> Vec<Diagnostic> {
    let view_count = views.len();
    // The first of the diagnostics that say the same, and the views in which shared text gave it.
    let mut merged = IndexMap::<_, (Diagnostic, Vec<Target>), FxBuildHasher>::default();
    for (target, diagnostics) in views {
        for (diagnostic, text) in diagnostics {
            let (_, targets) =
                merged.entry((diagnostic.primary.at, diagnostic.message.clone())).or_insert((diagnostic, Vec::new()));
            if text == Text::Shared && !targets.contains(&target) {
                targets.push(target);
            }
        }
    }
    let with_views = |(diagnostic, targets): (Diagnostic, Vec<Target>)| match targets.len() {
        count if count == 0 || count == view_count => diagnostic,
        _ => diagnostic.note(format!(
            "only when compiling for {}",
            targets.iter().map(Target::to_string).collect::<Vec<_>>().join(" and ")
        )),
    };
    let mut diagnostics: Vec<_> = merged.into_values().map(with_views).collect();
    // A template's body is parsed once without knowing its names and again with them, which may word an error otherwise.
    let mut misparsed = FxHashSet::default();
    diagnostics.retain(|diagnostic| diagnostic.code != "syntax" || misparsed.insert(diagnostic.primary.at));
    if diagnostics.iter().any(|diagnostic| diagnostic.is_error() && diagnostic.code != UNEXPLAINED) {
        diagnostics.retain(|diagnostic| diagnostic.code != UNEXPLAINED);
    }
    diagnostics.sort_by_cached_key(|diagnostic| {
        let at = diagnostic.primary.at;
        (at.file == main, files.iter().position(|&(file, _)| file == at.file), at.start)
    });
    diagnostics
}
