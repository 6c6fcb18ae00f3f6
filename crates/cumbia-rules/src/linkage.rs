//! How far a symbol can be seen from outside its object file.

use cumbia_target::Side;

use crate::{AttrFlags, CudaTarget, DeclAttrs, DeclKind, TemplateKind, Visibility, cuda_target_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linkage {
    /// Defined in another object.
    Imported,
    External,
    Weak,
    /// Every object that needs it has a copy.
    LinkOnceOdr,
    /// As `LinkOnceOdr`, but kept even if unused.
    WeakOdr,
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkageInfo {
    pub linkage: Linkage,
    pub visibility: Visibility,
}

/// `default` is the visibility that the command line asks for.
pub fn linkage_visibility(decl: &DeclAttrs, side: Side, default: Visibility) -> LinkageInfo {
    let linkage = linkage(decl, side);
    let asked = match linkage {
        Linkage::Internal => Visibility::Default,
        Linkage::Imported => decl.attrs.visibility.unwrap_or(Visibility::Default),
        _ => decl.attrs.visibility.unwrap_or(default),
    };
    // The loader finds kernels and device variables by name.
    let is_loaded_by_name = side == Side::Device
        && matches!(
            (decl.kind, cuda_target_of(decl)),
            (DeclKind::Function, CudaTarget::Global) | (DeclKind::Variable, CudaTarget::Device)
        );
    let visibility = if is_loaded_by_name && asked == Visibility::Hidden { Visibility::Protected } else { asked };
    LinkageInfo { linkage, visibility }
}

fn linkage(decl: &DeclAttrs, side: Side) -> Linkage {
    // No library stands behind device code, so it keeps the definitions that the host leaves to one.
    let is_defined_elsewhere = side == Side::Host
        && !decl.attrs.has(AttrFlags::ALWAYS_INLINE)
        && (decl.attrs.has(AttrFlags::GNU_INLINE)
            || (decl.template == TemplateKind::ExplicitDeclaration && !decl.is_internal));
    if !decl.is_defined || is_defined_elsewhere {
        return Linkage::Imported;
    }
    if decl.is_internal || decl.attrs.has(AttrFlags::GNU_INLINE) {
        return Linkage::Internal;
    }
    match decl.template {
        TemplateKind::ExplicitDefinition => Linkage::WeakOdr,
        TemplateKind::Implicit | TemplateKind::ExplicitDeclaration => Linkage::LinkOnceOdr,
        TemplateKind::None if decl.is_inline => Linkage::LinkOnceOdr,
        TemplateKind::None if decl.attrs.has(AttrFlags::WEAK) => Linkage::Weak,
        TemplateKind::None => Linkage::External,
    }
}

/// Whether `-fvisibility-inlines-hidden` covers `decl`.
pub fn is_hidable_inline(decl: &DeclAttrs) -> bool {
    decl.kind == DeclKind::Function
        && decl.is_inline
        && matches!(decl.template, TemplateKind::None | TemplateKind::Implicit)
}
