//! The bridge between the views: the kernels and device variables that host code refers to, found again on each GPU.
//!
//! The host's view hands over structural names, so a kernel template that only the host instantiates is instantiated
//! for the device too. A closure is matched by where it is written, because the views may count closures differently.

use cumbia_lower::{RegisteredKernel, RegisteredVariable};
use cumbia_rules::CudaTarget;
use cumbia_sema::{StructuralName, TokenPlace};
use cumbia_source::Diagnostic;

use crate::checker::{Answer, Diagnostics, ask};
use crate::decl::{cuda_target_of, linkage_visibility};
use crate::emission::emitted;
use crate::interface::{Interface, disagreements, interface};
use crate::source::{is_system, outline, position};
use crate::{Db, Decl, View};

/// The kernels that the host has stubs of, and the device variables that it has shadows of.
#[salsa::tracked]
pub(crate) fn launched_kernels(db: &dyn Db, host: View) -> Vec<StructuralName> {
    let is_on_device = |&name: &StructuralName| {
        matches!(cuda_target_of(db, Decl::new(db, host, name)), Some(CudaTarget::Global | CudaTarget::Device))
    };
    let names: Vec<_> = emitted(db, host).decls.keys().copied().filter(is_on_device).collect();
    // Every GPU's thread reads these. Asking first from here keeps the host's checker to one order.
    for &name in &names {
        interface(db, Decl::new(db, host, name));
    }
    names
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
    if emitted(db, view).is_abandoned {
        return found;
    }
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
                disagreements(host, device, target)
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
