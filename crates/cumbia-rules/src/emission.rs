//! Which definitions go into an object even if nothing there uses them.

use cumbia_target::Side;

use crate::{AttrFlags, CudaTarget, DeclAttrs, DeclKind, Linkage, RuleOptions, TemplateKind, cuda_target_of};

/// Whether `side` has code or storage for `decl`. On the host a kernel is its stub, and a device variable its shadow.
pub fn exists_on(decl: &DeclAttrs, side: Side) -> bool {
    match (cuda_target_of(decl), side) {
        (CudaTarget::Host, Side::Device) | (CudaTarget::Invalid, _) => false,
        (CudaTarget::Device, Side::Host) => {
            decl.kind == DeclKind::Variable && !decl.attrs.has(AttrFlags::SHARED | AttrFlags::DEVICE_BUILTIN)
        }
        _ => true,
    }
}

pub fn decl_must_be_emitted(decl: &DeclAttrs, linkage: Linkage, side: Side, options: RuleOptions) -> bool {
    if linkage == Linkage::Imported || !exists_on(decl, side) {
        return false;
    }
    if decl.attrs.has(AttrFlags::USED) {
        return true;
    }
    let is_exported = matches!(linkage, Linkage::External | Linkage::Weak | Linkage::WeakOdr);
    match side {
        Side::Host => {
            is_exported
                || decl.attrs.has(AttrFlags::CONSTRUCTOR | AttrFlags::DESTRUCTOR)
                || (decl.has_side_effects && decl.template == TemplateKind::None && !decl.is_local)
        }
        Side::Device if options.is_clang => {
            is_exported && (decl.kind == DeclKind::Function || cuda_target_of(decl) == CudaTarget::Device)
        }
        // Nothing links to device code, so it is reached only through the loader.
        Side::Device => {
            is_exported
                && match decl.kind {
                    DeclKind::Function => cuda_target_of(decl) == CudaTarget::Global,
                    DeclKind::Variable => {
                        cuda_target_of(decl) == CudaTarget::Device && !decl.attrs.has(AttrFlags::SHARED)
                    }
                }
        }
    }
}

/// Whether `decl` is a kernel that a module keeps when no host code says which ones are launched.
pub fn is_loadable_kernel(decl: &DeclAttrs, side: Side) -> bool {
    side == Side::Device && decl.is_defined && cuda_target_of(decl) == CudaTarget::Global
}
