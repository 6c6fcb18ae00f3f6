//! Judges references across sides, and words what is wrong with them.
//!
//! A function that is on one side is judged from its typed body, whether or not it is emitted. One that is on both is
//! judged only where it is emitted, from what its IR uses; see `emission`.

use cumbia_rules::{AttrFlags, CallPreference, CudaTarget, DeclAttrs, DeclKind, call_preference, exists_on};
use cumbia_sema::{Checker, HostFeature, StructuralName, TokenPlace, Usage};
use cumbia_source::{Diagnostic, Fix};
use cumbia_target::Side;

use crate::checker::{Answer, Diagnostics, placed};
use crate::source::is_system;
use crate::{Db, Decl, cuda_target_of, decl_attrs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Reference {
    pub(crate) name: StructuralName,
    pub(crate) place: TokenPlace,
    pub(crate) how: Usage,
}

#[salsa::tracked]
pub(crate) fn references<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Answer<Vec<Reference>> {
    let list = |checker: &mut Checker, decl| {
        let found = checker.references(decl).into_iter();
        found
            .map(|found| Reference {
                name: checker.structural_name(found.decl),
                place: checker.token_place(found.loc),
                how: found.how,
            })
            .collect()
    };
    let Answer { value, diagnostics } = decl.ask(db, list);
    Answer { value: value.unwrap_or_default(), diagnostics }
}

#[derive(Default, PartialEq, Eq)]
pub(crate) struct Judged {
    /// References to what does not exist on the side where the code runs.
    pub(crate) wrong: Vec<Reference>,
    pub(crate) diagnostics: Diagnostics,
}

#[salsa::tracked]
pub(crate) fn judge_references<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Judged {
    let (view, mut judged) = (decl.view(db), Judged::default());
    let (options, Some(caller)) = (view.options(db), cuda_target_of(db, decl)) else { return judged };
    let side = match caller {
        CudaTarget::Host => Side::Host,
        CudaTarget::Device | CudaTarget::Global => Side::Device,
        CudaTarget::HostDevice | CudaTarget::Invalid => view.target(db).side(),
    };
    judged.diagnostics.clone_from(&references(db, decl).diagnostics);
    for &reference in &references(db, decl).value {
        let used = Decl::new(db, view, reference.name);
        let (Some(attrs), Some(target)) = (&decl_attrs(db, used).value, cuda_target_of(db, used)) else { continue };
        let is_wrong = match (attrs.kind, target) {
            // nvcc lets device code hold a kernel's address, which only the host can launch.
            (DeclKind::Function, CudaTarget::Global) => side == Side::Device && reference.how != Usage::Address,
            (DeclKind::Function, _) => call_preference(caller, target, side) <= CallPreference::WrongSide,
            (DeclKind::Variable, _) => !exists_on(attrs, side) && (side == Side::Device || !options.rules.is_clang),
        };
        if is_wrong {
            judged.wrong.push(reference);
        } else if side == Side::Device {
            judged.diagnostics.extend(unportable_use(db, used, attrs, reference));
        } else if !options.rules.is_clang {
            judged.diagnostics.extend(shadow_access(db, used, attrs, reference));
        }
    }
    judged
}

/// clang's errors for the exceptions and variable-length arrays in a function that is, or may be, device code.
#[salsa::tracked]
pub(crate) fn host_features<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Diagnostics {
    let list = |checker: &mut Checker, decl| {
        let cumbia_sema::Decl::Function(function) = decl else { return Vec::new() };
        let features = checker.host_features(function).into_iter();
        features.map(|(feature, loc)| (feature, checker.token_place(loc))).collect()
    };
    let (is_device, space) = (decl.view(db).target(db).is_device(), space_of(db, decl));
    let error = |(feature, place)| {
        let message = match feature {
            HostFeature::Throw => format!("cannot use 'throw' in {space} function"),
            HostFeature::Try => format!("cannot use 'try' in {space} function"),
            HostFeature::VariableArray if is_device => {
                format!("cannot use variable-length arrays in {space} functions")
            }
            HostFeature::VariableArray => return None,
        };
        Some(Diagnostic::error("host-only-feature", message, place))
    };
    decl.ask(db, list).value.into_iter().flatten().filter_map(error).collect()
}

/// clang's errors for the `asm` and the builtins in a function that this view's machine does not have.
#[salsa::tracked]
pub(crate) fn machine_errors<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Diagnostics {
    let list = |checker: &mut Checker, decl| {
        let cumbia_sema::Decl::Function(function) = decl else { return Vec::new() };
        let errors = checker.machine_errors(function);
        placed(checker, errors)
    };
    decl.ask(db, list).value.unwrap_or_default()
}

/// The host has only a stand-in for a device variable, by whose address the runtime finds the real one.
fn shadow_access<'db>(
    db: &'db dyn Db,
    used: Decl<'db>,
    attrs: &DeclAttrs,
    reference: Reference,
) -> Option<Diagnostic<TokenPlace>> {
    if attrs.kind != DeclKind::Variable
        || attrs.attrs.has(AttrFlags::MANAGED)
        || !attrs.attrs.has(AttrFlags::DEVICE | AttrFlags::CONSTANT)
    {
        return None;
    }
    let what = || format!("{} variable '{}'", space_of(db, used), used.short_text(db));
    let diagnostic = match reference.how {
        Usage::Write => Diagnostic::error(
            "device-variable-write",
            format!("host code cannot assign to {}", what()),
            reference.place,
        )
        .primary("the GPU would never see this")
        .help("use `cudaMemcpyToSymbol`, or make the variable `__managed__`"),
        Usage::Read if !attrs.is_constant => {
            Diagnostic::warning("device-variable-read", format!("host code reads {}", what()), reference.place)
                .primary("this is not the value that the GPU has")
                .help("use `cudaMemcpyFromSymbol`, or make the variable `__managed__`")
        }
        _ => return None,
    };
    Some(diagnostic.label(used.place(db), "declared here"))
}

/// What device code may use here, but not under nvcc.
fn unportable_use<'db>(
    db: &'db dyn Db,
    used: Decl<'db>,
    attrs: &DeclAttrs,
    reference: Reference,
) -> Option<Diagnostic<TokenPlace>> {
    let options = used.view(db).options(db);
    if !options.reports_nvcc_differences()
        || attrs.attrs.has(AttrFlags::EXECUTION_SPACE | AttrFlags::DEVICE_MEMORY | AttrFlags::DEVICE_BUILTIN)
    {
        return None;
    }
    let message = match attrs.kind {
        DeclKind::Variable if !attrs.is_local => {
            format!("nvcc gives the device no copy of the constant '{}'", used.short_text(db))
        }
        DeclKind::Function
            if !options.defines("__CUDACC_RELAXED_CONSTEXPR__")
                && used.ask(db, |checker, decl| checker.needs_relaxed_constexpr(decl)).value == Some(true) =>
        {
            format!("nvcc lets device code call '{}' only with --expt-relaxed-constexpr", used.short_text(db))
        }
        _ => return None,
    };
    Some(Diagnostic::warning("nvcc-compat", message, reference.place))
}

/// The qualifier that says where a function or variable is.
fn space_of<'db>(db: &'db dyn Db, decl: Decl<'db>) -> String {
    let has = |flag| decl_attrs(db, decl).value.as_ref().is_some_and(|attrs| attrs.attrs.has(flag));
    match cuda_target_of(db, decl).unwrap_or(CudaTarget::Host) {
        CudaTarget::Device if has(AttrFlags::SHARED) => "__shared__".to_owned(),
        CudaTarget::Device if has(AttrFlags::CONSTANT) => "__constant__".to_owned(),
        target => target.to_string(),
    }
}

/// The error for a reference from `caller` to something that is not on its side, with the annotation that would help.
pub(crate) fn wrong_side<'db>(
    db: &'db dyn Db,
    caller: Decl<'db>,
    used: Decl<'db>,
    place: TokenPlace,
) -> Diagnostic<TokenPlace> {
    let is_function = |decl| decl_attrs(db, decl).value.as_ref().is_some_and(|attrs| attrs.kind == DeclKind::Function);
    let (name, target) = (used.short_text(db), cuda_target_of(db, used));
    let noun = if is_function(used) { "function" } else { "variable" };
    let context = if is_function(caller) {
        format!("{} function", space_of(db, caller))
    } else {
        "global initializer".to_owned()
    };
    let message = match target {
        Some(CudaTarget::Invalid) => format!("reference to function '{name}', which can run on neither side"),
        _ => format!("reference to {} {noun} '{name}' in {context}", space_of(db, used)),
    };
    let mut error = Diagnostic::error("wrong-side", message, place);
    if target == Some(CudaTarget::Invalid) {
        return error.label(used.place(db), conflict(db, used));
    }
    error = error.primary(if target == Some(CudaTarget::Device) {
        "this runs on the host"
    } else {
        "this runs on the GPU"
    });
    if target == Some(CudaTarget::Global) {
        return error
            .label(used.place(db), format!("'{name}' declared here"))
            .help("launching a kernel from a kernel is not supported yet");
    }
    if is_system(used.place(db)) {
        return error;
    }
    error = error.label(used.place(db), format!("'{name}' declared here"));
    if !is_function(used) {
        return error.help(match target {
            Some(CudaTarget::Host) => {
                "pass its value as an argument, or make it `__device__`, `__constant__` or `constexpr`"
            }
            _ => "only device code can reach it",
        });
    }
    error.fixes = annotations(db, used).clone();
    match decl_attrs(db, used).value.as_ref().and_then(|attrs| attrs.inferred_target) {
        Some(_) => error.help(format!("'{name}' is on the side of a member of a base or field that it calls")),
        None => error.help(format!("mark '{name}' as `__host__ __device__` to use it on both sides")),
    }
}

/// The insertions that put a function on both sides.
#[salsa::tracked]
fn annotations<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Vec<Fix<TokenPlace>> {
    let fixes = |checker: &mut Checker, decl| {
        let cumbia_sema::Decl::Function(function) = decl else { return Vec::new() };
        let missing = match checker[function].attrs.flags & AttrFlags::EXECUTION_SPACE {
            AttrFlags::HOST => "__device__ ",
            AttrFlags::DEVICE => "__host__ ",
            _ if checker[function].is(cumbia_sema::FunctionFlags::DEFAULTED) => return Vec::new(),
            _ => "__host__ __device__ ",
        };
        let starts = checker.declaration_starts(function).into_iter().filter(|&start| !checker.is_system(start));
        starts.map(|start| Fix::insert(checker.token_place(start), missing)).collect()
    };
    decl.ask(db, fixes).value.unwrap_or_default()
}

/// Names the two members that leave a defaulted one without a side.
#[salsa::tracked]
fn conflict<'db>(db: &'db dyn Db, decl: Decl<'db>) -> String {
    let describe = |checker: &mut Checker, decl| {
        let cumbia_sema::Decl::Function(function) = decl else { return None };
        let [host, device] = checker.one_sided_callees(function).map(|callee| Some(checker.function_name(callee?)));
        Some(format!("it must call both the __host__ function '{}' and the __device__ function '{}'", host?, device?))
    };
    decl.ask(db, describe).value.flatten().unwrap_or_default()
}
