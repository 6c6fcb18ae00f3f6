//! The things that declarations declare.

use std::sync::Arc;

use cumbia_rules::{Attrs, TemplateKind};
use cumbia_source::Symbol;
pub use cumbia_syntax::NamespaceId;
pub use cumbia_syntax::ast::{Access, ClassKey};

use super::{Args, ClassId, EnumeratorId, Expr, FieldId, FunctionId, Loc, Operator};
use super::{SignatureId, TemplateId, Type, VariableId};
use crate::state::{ClassState, FieldState, FunctionState, TemplateState, VariableState};

/// Something that has a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Decl {
    Function(FunctionId),
    Variable(VariableId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeclName {
    Ident(Symbol),
    Operator(Operator),
    Constructor,
    Destructor,
    /// Every conversion function has this name; its type is the result in its signature.
    Conversion,
    LiteralOperator(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// See `checker.skeleton().namespaces()`.
    Namespace(NamespaceId),
    Class(ClassId),
    Function(FunctionId),
    /// A closure in the initializer of this variable, which is not local.
    Variable(VariableId),
}

/// The template that an entity is a specialization of. For a class this is always the primary template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub template: TemplateId,
    pub args: Args,
}

#[derive(Debug)]
pub struct Class {
    /// For an unnamed class, the typedef name that it has for linkage, if any.
    pub name: Option<Symbol>,
    pub owner: Owner,
    pub loc: Loc,
    pub key: ClassKey,
    pub attrs: Attrs,
    pub instance: Option<Instance>,
    /// How many came before it in its owner: local classes of the same name, unnamed types, or closures with the same
    /// parameter types.
    pub discriminator: u32,
    /// For a closure: its call operator, or the pattern of that operator's template.
    pub call_operator: Option<FunctionId>,

    // These are filled in when the class is completed.
    pub bases: Vec<Base>,
    /// The non-static data members in order, with unnamed bit-fields and anonymous unions.
    pub fields: Vec<FieldId>,
    /// The virtual functions that the class itself declares, overriders included, in order; implicit ones last.
    pub virtual_functions: Vec<FunctionId>,
    pub flags: ClassFlags,
    /// The `#pragma pack` in force.
    pub pack: Option<u32>,
    pub(crate) state: ClassState,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ClassFlags: u16 {
        const FINAL = 1;
        /// It declares or inherits a virtual function.
        const POLYMORPHIC = 1 << 1;
        /// Directly or not.
        const HAS_VIRTUAL_BASES = 1 << 2;
        /// It is defined in a system header.
        const SYSTEM = 1 << 3;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Base {
    pub class: ClassId,
    pub access: Access,
    pub is_virtual: bool,
    /// It was named through a template parameter, so unqualified lookup does not see into it.
    pub(crate) is_dependent: bool,
}

#[derive(Debug)]
pub struct Field {
    pub name: Option<Symbol>,
    pub class: ClassId,
    /// Its place in the class's `fields`.
    pub index: u32,
    pub ty: Type,
    pub bit_width: Option<u32>,
    pub is_mutable: bool,
    pub access: Access,
    pub attrs: Attrs,
    pub loc: Loc,
    pub(crate) state: FieldState,
}

#[derive(Debug)]
pub struct Enum {
    /// For an unnamed enumeration, the typedef name that it has for linkage, if any.
    pub name: Option<Symbol>,
    pub owner: Owner,
    pub loc: Loc,
    pub attrs: Attrs,
    /// As a class's.
    pub discriminator: u32,
    pub is_scoped: bool,
    /// Whether the underlying type was given, or is `int` because the enumeration is scoped.
    pub is_fixed: bool,
    pub underlying: Type,
    /// What an unscoped enumeration promotes to.
    pub promoted: Type,
    pub enumerators: indexmap::IndexMap<Symbol, EnumeratorId, rustc_hash::FxBuildHasher>,
}

#[derive(Debug)]
pub struct Enumerator {
    pub name: Symbol,
    /// The enumeration, once that is complete.
    pub ty: Type,
    pub value: i128,
    pub loc: Loc,
}

#[derive(Debug)]
pub struct Function {
    pub name: DeclName,
    pub owner: Owner,
    pub loc: Loc,
    /// Never `noexcept`: ask `Checker::is_noexcept`. A placeholder result is replaced once it is deduced, which is
    /// before any body refers to the function.
    pub signature: SignatureId,
    /// The result as it was declared, placeholder and all.
    pub declared_result: Type,
    pub flags: FunctionFlags,
    pub attrs: Attrs,
    pub access: Access,
    pub instance: Option<Instance>,
    /// For an inheriting constructor, the base's constructor.
    pub inherited: Option<FunctionId>,
    pub(crate) state: FunctionState,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u32 {
        /// A non-static member, constructors and destructors included.
        const HAS_THIS = 1;
        /// `static` at namespace scope.
        const INTERNAL = 1 << 1;
        const C_LINKAGE = 1 << 2;
        const INLINE = 1 << 3;
        const CONSTEXPR = 1 << 4;
        const CONSTEVAL = 1 << 5;
        const VIRTUAL = 1 << 6;
        const PURE = 1 << 7;
        const FINAL = 1 << 8;
        const EXPLICIT = 1 << 9;
        const DELETED = 1 << 10;
        /// On its first declaration, or implicitly.
        const DEFAULTED = 1 << 11;
        const IMPLICIT = 1 << 12;
        /// A defaulted special member that does nothing, or copies bytes.
        const TRIVIAL = 1 << 13;
        const EXPLICIT_SPECIALIZATION = 1 << 14;
        /// First declared in a system header.
        const SYSTEM = 1 << 15;
    }
}

impl Function {
    pub fn is(&self, flags: FunctionFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// The class of `*this`, if it has one.
    pub(crate) fn this_class(&self) -> Option<ClassId> {
        self.class().filter(|_| self.is(FunctionFlags::HAS_THIS))
    }

    pub fn class(&self) -> Option<ClassId> {
        match self.owner {
            Owner::Class(class) => Some(class),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Parameter,
    /// Also a local `__shared__` variable.
    Static,
    Thread,
}

#[derive(Debug)]
pub struct Variable {
    pub name: Option<Symbol>,
    pub owner: Owner,
    pub loc: Loc,
    pub ty: Type,
    pub storage: Storage,
    pub flags: VariableFlags,
    pub attrs: Attrs,
    pub instance: Option<Instance>,
    /// How many static locals of the same name came before it in its function.
    pub discriminator: u32,
    pub(crate) state: VariableState,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct VariableFlags: u16 {
        /// `static` or `const` at namespace scope.
        const INTERNAL = 1;
        const C_LINKAGE = 1 << 1;
        const INLINE = 1 << 2;
        const CONSTEXPR = 1 << 3;
        /// This unit has its definition. `extern __shared__ T name[]` has none.
        const DEFINED = 1 << 4;
        /// A `__restrict__` pointer or reference.
        const RESTRICT = 1 << 5;
        const EXPLICIT_SPECIALIZATION = 1 << 6;
    }
}

impl Variable {
    pub fn is(&self, flags: VariableFlags) -> bool {
        self.flags.intersects(flags)
    }
}

#[derive(Debug)]
pub struct Template {
    pub name: DeclName,
    pub owner: Owner,
    pub loc: Loc,
    pub kind: TemplateOf,
    pub attrs: Attrs,
    pub(crate) state: TemplateState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateOf {
    Class,
    /// The pattern, whose signature is dependent. A specialization's symbol is mangled from it.
    Function(FunctionId),
    Alias,
    Variable,
    Concept,
}

/// Where a class's vtable and type information are defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassLinkage {
    pub is_internal: bool,
    pub template: TemplateKind,
    /// The first virtual function that is neither pure nor inline in the class. The unit that defines it has the vtable.
    pub key_function: Option<FunctionId>,
}

pub type SharedExpr = Arc<Expr>;
