//! The bridge between the views: the kernels and device variables that host code refers to, found again on each GPU.
//!
//! The host's view hands over structural names, so a kernel template that only the host instantiates is instantiated
//! for the device too. A closure is matched by where it is written, because the views may count closures differently.

use cumbia_lower::{RegisteredKernel, RegisteredVariable};
use cumbia_rules::{CudaTarget, DeclKind};
use cumbia_sema::{StructuralName, TokenPlace, Usage};
use cumbia_source::Diagnostic;
use indexmap::IndexSet;

use crate::checker::{Answer, Diagnostics, ask};
use crate::decl::{cuda_target_of, decl_attrs, linkage_visibility, unit_decls};
use crate::emission::emitted;
use crate::interface::{Interface, disagreements, interface};
use crate::sides::{Reference, references};
use crate::source::{body_tokens, is_system, outline, position, skeleton};
use crate::{Db, Decl, View};

/// The kernels that the host has stubs of, and the device variables that it has shadows of.
#[salsa::tracked]
pub(crate) fn launched_kernels(db: &dyn Db, host: View) -> Vec<StructuralName> {
    let is_on_device = |&name: &StructuralName| {
        matches!(cuda_target_of(db, Decl::new(db, host, name)), Some(CudaTarget::Global | CudaTarget::Device))
    };
    let names: Vec<_> = emitted(db, host).decls.keys().copied().filter(is_on_device).collect();
    // The GPUs' threads will read these, and must not be the first to ask the host's checker.
    for &name in &names {
        interface(db, Decl::new(db, host, name));
    }
    launches(db, host);
    names
}

/// The launches in the user's emitted host functions, each with its function.
#[salsa::tracked]
fn launches(db: &dyn Db, host: View) -> Vec<(StructuralName, Reference)> {
    let mut launches = Vec::new();
    for &name in emitted(db, host).decls.keys().filter(|_| host.options(db).cuda.is_some()) {
        let decl = Decl::new(db, host, name);
        if is_users_host_function(db, decl) {
            launches.extend(
                references(db, decl)
                    .value
                    .iter()
                    .filter(|found| found.how == Usage::Launch)
                    .map(|&launch| (name, launch)),
            );
        }
    }
    launches
}

fn is_users_host_function<'db>(db: &'db dyn Db, decl: Decl<'db>) -> bool {
    cuda_target_of(db, decl) == Some(CudaTarget::Host)
        && decl_attrs(db, decl).value.as_ref().is_some_and(|attrs| attrs.kind == DeclKind::Function && !attrs.is_system)
}

/// For a GPU's view that has no host's view to ask: the kernels and device variables that the user's host functions
/// refer to, as this view reads them.
pub(crate) fn used_by_host_code(db: &dyn Db, view: View) -> Vec<Decl<'_>> {
    let mut functions: IndexSet<_> = unit_decls(db, view).filter(|&decl| is_users_host_function(db, decl)).collect();
    let (mut used, mut done) = (Vec::new(), 0);
    while let Some(&function) = functions.get_index(done) {
        done += 1;
        for decl in references(db, function).value.iter().map(|reference| Decl::new(db, view, reference.name)) {
            let is_variable =
                || decl_attrs(db, decl).value.as_ref().is_some_and(|attrs| attrs.kind == DeclKind::Variable);
            match cuda_target_of(db, decl) {
                Some(CudaTarget::Global) => used.push(decl),
                Some(CudaTarget::Device) if is_variable() => used.push(decl),
                _ => functions.extend(is_users_host_function(db, decl).then_some(decl)),
            }
        }
    }
    used
}

/// Whether a GPU's view has the same tokens as the host's for all of the user's declarations.
#[salsa::tracked(returns(copy))]
fn has_hosts_declarations(db: &dyn Db, view: View) -> bool {
    let tokens = |view| skeleton(db, view).tokens(Default::default());
    view.host(db).is_some_and(|host| tokens(host) == tokens(view))
}

/// The launches that name another kernel when this GPU's view reads them. Host functions are not checked in that view
/// otherwise, so it looks only where the user's text differs.
fn launch_mismatches(db: &dyn Db, view: View, host: View) -> Diagnostics {
    let mut mismatches = Vec::new();
    for &(function, launch) in launches(db, host) {
        let has_same_body = || match launch.place {
            TokenPlace::Body(key, _) => body_tokens(db, host, key) == body_tokens(db, view, key),
            TokenPlace::Skeleton(_) => true,
        };
        if has_hosts_declarations(db, view) && has_same_body() {
            continue;
        }
        let kernel = Decl::new(db, host, launch.name);
        let on_device = |decl| counterpart(db, view, decl).value;
        let (Some(function), Some(expected)) = (on_device(Decl::new(db, host, function)), on_device(kernel)) else {
            continue;
        };
        let at = position(outline(db, host), launch.place);
        let is_same_launch =
            |other: &&Reference| other.how == Usage::Launch && position(outline(db, view), other.place) == at;
        let named: Vec<_> = references(db, Decl::new(db, view, function))
            .value
            .iter()
            .filter(is_same_launch)
            .map(|other| other.name)
            .collect();
        if let Some(&other) = named.first().filter(|_| !named.contains(&expected)) {
            let target = view.target(db);
            let error = Diagnostic::error(
                "view-mismatch",
                format!("the host and {target} disagree on which kernel this launches"),
                launch.place,
            );
            let error = error
                .note(format!("on the host: {}", kernel.text(db)))
                .note(format!("on {target}: {}", Decl::new(db, view, other).text(db)));
            mismatches.push(error.help("a kernel's template arguments must not depend on `__CUDA_ARCH__`"));
        }
    }
    mismatches
}

/// Each of [`launched_kernels`] in the host's view and, if it is defined there, in this GPU's.
pub(crate) fn counterparts(db: &dyn Db, view: View) -> impl Iterator<Item = (Decl<'_>, Option<Decl<'_>>)> {
    view.host(db).into_iter().flat_map(move |host| {
        launched_kernels(db, host).iter().map(move |&name| {
            let on_host = Decl::new(db, host, name);
            let on_device = counterpart(db, view, on_host).value.map(|name| Decl::new(db, view, name));
            let is_defined = |&decl: &Decl<'_>| {
                linkage_visibility(db, decl).is_some_and(|info| info.linkage != cumbia_rules::Linkage::Imported)
            };
            (
                on_host,
                on_device.filter(is_defined).filter(|&decl| cuda_target_of(db, decl) == cuda_target_of(db, on_host)),
            )
        })
    })
}

#[salsa::tracked]
fn counterpart<'db>(db: &'db dyn Db, view: View, on_host: Decl<'db>) -> Answer<Option<StructuralName>> {
    let name = on_host.name(db);
    // Positions change with nearly every edit, so they are read only if they are needed.
    let outlines = name.mentions_places().then(|| (outline(db, on_host.view(db)), outline(db, view)));
    ask(db, view, |checker| {
        let is_same_place =
            |theirs, ours| outlines.is_some_and(|(host, own)| position(host, theirs) == position(own, ours));
        checker.resolve_foreign_decl(name, &is_same_place).map(|decl| checker.structural_name(decl))
    })
}

/// What the host tells the runtime about one GPU's code.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Registrations {
    pub(crate) kernels: Vec<RegisteredKernel>,
    pub(crate) variables: Vec<RegisteredVariable>,
    /// Their places are in the host's view.
    pub(crate) host_diagnostics: Diagnostics,
    pub(crate) device_diagnostics: Diagnostics,
}

#[salsa::tracked]
pub(crate) fn registrations(db: &dyn Db, view: View) -> Registrations {
    let mut found = Registrations::default();
    let Some(host) = view.host(db).filter(|_| !emitted(db, view).is_abandoned) else { return found };
    found.host_diagnostics = launch_mismatches(db, view, host);
    for (on_host, on_device) in counterparts(db, view) {
        found.device_diagnostics.extend_from_slice(&counterpart(db, view, on_host).diagnostics);
        let target = view.target(db);
        let problems = match (interface(db, on_host), on_device.and_then(|decl| interface(db, decl).as_ref())) {
            (Some(host), Some(device)) => {
                match (host, device) {
                    (Interface::Kernel(host, _), Interface::Kernel(device, _)) => {
                        found.kernels.push(RegisteredKernel { host: *host, device: *device })
                    }
                    (Interface::Variable(host, _), Interface::Variable(device, _)) => {
                        found.variables.push(RegisteredVariable { device: device.device, ..*host })
                    }
                    _ => {}
                }
                disagreements(host, device, target, view.options(db))
            }
            (Some(_), None) => {
                let error =
                    Diagnostic::error("view-mismatch", format!("is defined for the host but not for {target}"), ());
                vec![error.help("its declaration, and the types in it, must not depend on `__CUDA_ARCH__`")]
            }
            (None, _) => Vec::new(),
        };
        found.host_diagnostics.extend(problems.into_iter().map(|problem| about(db, on_host, problem)));
    }
    found
}

/// Completes a diagnostic whose message lacks its subject, and puts it at the user's line.
fn about<'db>(db: &'db dyn Db, on_host: Decl<'db>, problem: Diagnostic<()>) -> Diagnostic<TokenPlace> {
    let emitted = emitted(db, on_host.view(db));
    let mut uses = emitted.decls.get_index_of(&on_host.name(db)).into_iter().flat_map(|index| emitted.chain(index));
    let (declared, used) = (on_host.place(db), uses.find(|&(_, place)| !is_system(place)).map(|(_, place)| place));
    let diagnostic = Diagnostic { message: format!("'{}' {}", on_host.text(db), problem.message), ..problem };
    match used {
        Some(used) if !is_system(declared) => diagnostic.map_locations(|()| used).label(declared, "declared here"),
        _ => diagnostic.map_locations(|()| used.unwrap_or(declared)),
    }
}
