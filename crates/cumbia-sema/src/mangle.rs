//! Symbol names, following the Itanium C++ ABI. Where g++ and clang read it differently, this follows g++ 12, whose
//! library the program is linked with.

mod exprs;
mod names;
mod types;

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::prelude::*;

/// The functions that one constructor or destructor becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Structor {
    Complete,
    /// Leaves out the virtual bases.
    Base,
    /// A destructor that also frees the object.
    Deleting,
}

#[derive(Default)]
pub(crate) struct Symbols(FxHashMap<(Decl, Structor), Symbol>);

impl Checker {
    /// For a constructor or destructor, that of the complete object.
    pub fn symbol(&mut self, decl: Decl) -> Symbol {
        self.variant_symbol(decl, Structor::Complete)
    }

    pub fn structor_symbol(&mut self, function: FunctionId, variant: Structor) -> Symbol {
        self.variant_symbol(Decl::Function(function), variant)
    }

    pub fn mangled_type(&self, ty: Type) -> String {
        let mut mangler = Mangler::new(self, "");
        mangler.ty(ty);
        mangler.text
    }

    /// The table that `base`, at `offset` in `class`, uses while it is constructed.
    pub fn construction_vtable_symbol(&self, class: ClassId, offset: u64, base: ClassId) -> Symbol {
        let mut mangler = Mangler::new(self, "_ZTC");
        mangler.ty(self.class_type(class));
        mangler.put(format_args!("{offset}_"));
        mangler.ty(self.class_type(base));
        Symbol::intern(&mangler.text)
    }

    fn variant_symbol(&mut self, decl: Decl, variant: Structor) -> Symbol {
        if let Some(&symbol) = self.symbols.0.get(&(decl, variant)) {
            return symbol;
        }
        // Any redeclaration may give an assembler name.
        let label = match decl {
            Decl::Function(function) => {
                self.load_function_redeclarations(function);
                self[function].attrs.asm_label
            }
            Decl::Variable(variable) => {
                self.load_variable_redeclarations(variable);
                self[variable].attrs.asm_label
            }
        };
        let mut mangler = Mangler::new(self, "_Z");
        let symbol = label.or_else(|| mangler.plain_name(decl)).unwrap_or_else(|| {
            mangler.encoding(decl, Some(variant));
            Symbol::intern(&mangler.text)
        });
        self.symbols.0.insert((decl, variant), symbol);
        symbol
    }
}

/// A part of a name that is abbreviated when it occurs again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Component {
    Namespace(NamespaceId),
    Type(Type),
    Template(TemplateId),
    Variable(VariableId),
    /// `pattern...`, among parameters or template arguments alike.
    Expansion(Type),
    /// A template template parameter.
    Parameter(ParamRef),
    /// `owner::template name`, for a dependent owner.
    MemberTemplate(Type, Symbol),
    /// The type of a member function of a class, which is not that of any other function.
    Method(Type, Type),
}

struct Mangler<'a> {
    checker: &'a Checker,
    text: String,
    components: Vec<Component>,
    /// The ABI tags of everything that has been mentioned.
    tags: Vec<Symbol>,
    /// Whether a function's parameter types are being written, where its parameters are spelled otherwise.
    is_in_parameters: bool,
}

impl<'a> Mangler<'a> {
    fn new(checker: &'a Checker, prefix: &str) -> Mangler<'a> {
        Mangler { checker, text: prefix.to_owned(), components: Vec::new(), tags: Vec::new(), is_in_parameters: false }
    }

    fn put(&mut self, text: impl std::fmt::Display) {
        _ = write!(self.text, "{text}");
    }

    fn source_name(&mut self, name: &str) {
        self.put(format_args!("{}{name}", name.len()));
    }

    /// The ABI counts from nothing: `_`, `0_`, `1_`.
    fn ordinal(&mut self, index: u32) {
        if let Some(index) = index.checked_sub(1) {
            self.put(index);
        }
        self.put('_');
    }

    /// Writes the abbreviation of `component`, if it has one.
    fn abbreviate(&mut self, component: Component) -> bool {
        if let Some(standard) = self.standard_abbreviation(component) {
            self.put(standard);
            return true;
        }
        let Some(index) = self.components.iter().position(|&known| known == component) else { return false };
        self.put('S');
        if let Some(index) = index.checked_sub(1) {
            self.base36(index);
        }
        self.put('_');
        true
    }

    fn base36(&mut self, number: usize) {
        if number >= 36 {
            self.base36(number / 36);
        }
        self.text.push(char::from(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[number % 36]));
    }

    /// Abbreviates `component`, or spells it out and remembers it.
    fn component(&mut self, component: Component, spell: impl FnOnce(&mut Self)) {
        if !self.abbreviate(component) {
            spell(self);
            self.components.push(component);
        }
    }

    fn standard_abbreviation(&self, component: Component) -> Option<&'static str> {
        let checker = self.checker;
        match component {
            Component::Template(template) => match self.std_template_name(template)? {
                "allocator" => Some("Sa"),
                "basic_string" => Some("Sb"),
                _ => None,
            },
            Component::Type(ty) if ty.cv().is_empty() => {
                let Instance { template, args } = checker[checker.as_class(ty)?].instance?;
                let (abbreviation, others): (_, &[&str]) = match self.std_template_name(template)? {
                    "basic_string" => ("Ss", &["char_traits", "allocator"]),
                    "basic_istream" => ("Si", &["char_traits"]),
                    "basic_ostream" => ("So", &["char_traits"]),
                    "basic_iostream" => ("Sd", &["char_traits"]),
                    _ => return None,
                };
                let [Arg::Type(Type::CHAR), rest @ ..] = &checker[args][..] else { return None };
                rest.iter()
                    .map(|&arg| self.std_template_of_char(arg))
                    .eq(others.iter().copied().map(Some))
                    .then_some(abbreviation)
            }
            _ => None,
        }
    }

    /// The `X` of `std::X<char>`.
    fn std_template_of_char(&self, arg: Arg) -> Option<&'static str> {
        let Arg::Type(ty) = arg else { return None };
        let Instance { template, args } = self.checker[self.checker.as_class(ty)?].instance?;
        self.std_template_name(template)
            .filter(|_| ty.cv().is_empty() && self.checker[args][..] == [Arg::Type(Type::CHAR)])
    }

    fn std_template_name(&self, template: TemplateId) -> Option<&'static str> {
        match self.checker[template] {
            Template { name: DeclName::Ident(name), owner: Owner::Namespace(namespace), .. }
                if self.is_std(namespace) =>
            {
                Some(name.as_str())
            }
            _ => None,
        }
    }

    /// Whether this is `::std` itself. Its inline namespaces are spelled out.
    fn is_std(&self, namespace: NamespaceId) -> bool {
        let namespace = &self.checker.skeleton.namespaces()[namespace.0 as usize];
        namespace.name == Some(cumbia_source::sym::STD) && namespace.parent == Some(NamespaceId(0))
    }
}
