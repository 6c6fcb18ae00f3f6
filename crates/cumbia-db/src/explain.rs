//! Says why a declaration has its target, linkage and visibility in each view, and why it is or is not emitted.

use std::fmt::Write;

use cumbia_rules::{
    AttrFlags, CudaTarget, DeclAttrs, DeclKind, Linkage, LinkageInfo, TemplateKind, Visibility, exists_on,
};
use cumbia_sema::TokenPlace;
use cumbia_source::LineIndex;
use cumbia_target::Side;
use indexmap::IndexSet;

use crate::emission::{Reason, emitted};
use crate::source::{is_complete, outline, position};
use crate::{Database, Decl, Unit, View, cuda_target_of, decl_attrs, linkage_visibility, unit_decls};

impl Database {
    /// `name` is a function's or variable's, with or without its scopes and template arguments. It is looked for among
    /// the user's declarations and all that is emitted.
    pub fn explain(&mut self, unit: Unit, name: &str) -> Option<String> {
        self.analyze(unit);
        let views: Vec<_> = unit.views(self).iter().copied().filter(|&view| is_complete(self, view)).collect();
        let mut found: Vec<(String, Decl<'_>)> = Vec::new();
        for &view in &views {
            let emitted = emitted(self, view).decls.keys().map(|&name| Decl::new(self, view, name));
            for decl in unit_decls(self, view).chain(emitted).collect::<IndexSet<_>>() {
                if is_named(decl.text(self), name) {
                    found.push((format!("{} at {}", decl.text(self), self.line_of(view, decl.place(self))), decl));
                }
            }
        }
        let mut text = String::new();
        for title in found.iter().map(|entry| &entry.0).collect::<IndexSet<_>>() {
            _ = writeln!(text, "{}{title}", if text.is_empty() { "" } else { "\n" });
            for &view in &views {
                _ = writeln!(text, "  {}", view.target(self));
                let mut decls = found.iter().filter(|entry| entry.0 == *title && entry.1.view(self) == view).peekable();
                if decls.peek().is_none() {
                    text.push_str("    emitted:    no, because this view neither declares it nor has a use for it\n");
                }
                decls.for_each(|&(_, decl)| _ = self.explain_decl(decl, &mut text));
            }
        }
        (!text.is_empty()).then_some(text)
    }

    fn explain_decl(&self, decl: Decl<'_>, text: &mut String) -> Option<()> {
        let (view, attrs) = (decl.view(self), decl_attrs(self, decl).value.as_ref()?);
        let (target, info, side) =
            (cuda_target_of(self, decl)?, linkage_visibility(self, decl)?, view.target(self).side());
        _ = writeln!(text, "    target:     {target}, because {}", why_target(attrs));
        if !exists_on(attrs, side) {
            return writeln!(text, "    emitted:    no, because it does not exist on the {side}").ok();
        }
        let (linkage, why) = why_linkage(attrs, info.linkage);
        _ = writeln!(text, "    linkage:    {linkage}, because {why}");
        if info.linkage != Linkage::Internal {
            let visibility = format!("{:?}", info.visibility).to_lowercase();
            _ = writeln!(text, "    visibility: {visibility}, because {}", why_visibility(attrs, info));
        }
        let Some(index) = emitted(self, view).decls.get_index_of(&decl.name(self)) else {
            let why = match info.linkage {
                Linkage::Imported => "its definition is in another object",
                _ if emitted(self, view).has_errors() => "errors kept code from being emitted",
                _ => "nothing that is emitted refers to it",
            };
            return writeln!(text, "    emitted:    no, because {why}").ok();
        };
        let form = match (side, target, attrs.kind) {
            (Side::Host, CudaTarget::Global, _) => ", as a launch stub",
            (Side::Host, CudaTarget::Device, DeclKind::Variable) => ", as a stand-in",
            _ => "",
        };
        _ = writeln!(text, "    emitted:    yes{form}, because");
        self.explain_emission(view, index, text)
    }

    /// One line for each step, back to a declaration that needs no reason but its own.
    fn explain_emission(&self, view: View, index: usize, text: &mut String) -> Option<()> {
        let own = emitted(self, view);
        let decl_at = |index| own.decls.get_index(index).map(|(&name, _)| Decl::new(self, view, name));
        let decl = decl_at(index)?;
        let (name, attrs) = (decl.text(self), decl_attrs(self, decl).value.as_ref()?);
        match own.decls[index] {
            Reason::Used(user, place) => {
                _ = writeln!(
                    text,
                    "      {name} is used by {} at {}",
                    decl_at(user)?.text(self),
                    self.line_of(view, place)
                );
                self.explain_emission(view, user, text)
            }
            Reason::Launched(on_host) => {
                _ = writeln!(text, "      the host's code refers to {name}");
                let host = view.host(self)?;
                self.explain_emission(host, emitted(self, host).decls.get_index_of(&on_host)?, text)
            }
            Reason::Root | Reason::Linkage => writeln!(text, "      {name} {}", why_root(attrs)).ok(),
        }
    }

    fn line_of(&self, view: View, place: TokenPlace) -> String {
        let span = position(outline(self, view), place).span();
        let line = LineIndex::new(&self.text(span.file).unwrap_or_default()).line_column(span.start).line;
        format!("{}:{line}", span.file)
    }
}

fn is_named(text: &str, name: &str) -> bool {
    let mut depth = 0_u32;
    let is_outside_arguments = |&character: &char| {
        let was_outside = depth == 0;
        depth = (depth + u32::from(character == '<')).saturating_sub(u32::from(character == '>'));
        was_outside && depth == 0
    };
    let bare: String = text.chars().filter(is_outside_arguments).collect();
    [text, &bare]
        .iter()
        .any(|text| text.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::")))
}

fn why_target(attrs: &DeclAttrs) -> &'static str {
    match attrs.kind {
        _ if attrs.attrs.has(AttrFlags::EXECUTION_SPACE | AttrFlags::DEVICE_MEMORY) => "its declarations say so",
        DeclKind::Function if attrs.inferred_target.is_some() => "of the members of its bases and fields that it calls",
        DeclKind::Function if attrs.is_implicitly_host_device => {
            "it is unmarked, and is constexpr, a lambda or defaulted"
        }
        DeclKind::Variable if attrs.is_local => "a static local is wherever its function is",
        DeclKind::Variable if attrs.is_constant => "it is a constant, of which the device can have a copy",
        _ => "it is unmarked",
    }
}

fn why_linkage(attrs: &DeclAttrs, linkage: Linkage) -> (&'static str, &'static str) {
    match linkage {
        Linkage::Imported if !attrs.is_defined => ("imported", "this unit has no definition of it"),
        Linkage::Imported => ("imported", "`extern template` or `gnu_inline` leaves it to another object"),
        Linkage::Internal => ("internal", "no other unit can name it"),
        Linkage::WeakOdr => ("weak_odr", "it is instantiated explicitly"),
        Linkage::LinkOnceOdr if attrs.template == TemplateKind::None => ("linkonce_odr", "it is inline"),
        Linkage::LinkOnceOdr => ("linkonce_odr", "it is an instance of a template"),
        Linkage::Weak => ("weak", "it has the `weak` attribute"),
        Linkage::External => ("external", "it is an ordinary definition"),
    }
}

fn why_visibility(attrs: &DeclAttrs, info: LinkageInfo) -> &'static str {
    match (attrs.attrs.visibility, info.visibility) {
        (Some(asked), given) if asked == given => "an attribute or pragma says so",
        (_, Visibility::Protected) if attrs.attrs.has(AttrFlags::GLOBAL | AttrFlags::DEVICE_MEMORY) => {
            "the loader finds it by name, so it is never hidden"
        }
        (_, Visibility::Default) => "nothing asks for another",
        _ => "the command line asks for it",
    }
}

fn why_root(attrs: &DeclAttrs) -> &'static str {
    match () {
        _ if attrs.attrs.has(AttrFlags::USED) => "has the `used` attribute",
        _ if attrs.attrs.has(AttrFlags::CONSTRUCTOR | AttrFlags::DESTRUCTOR) => "runs when the program starts or ends",
        _ if attrs.template == TemplateKind::ExplicitDefinition => "is instantiated explicitly",
        _ if !attrs.is_internal && !attrs.is_inline && attrs.template == TemplateKind::None => {
            "can be named from outside the object"
        }
        _ if attrs.has_side_effects => "has an initializer or destructor that runs code",
        _ => "may be loaded by name",
    }
}
