//! The checker: lookup, types, classes, overloads, templates, constants, layout and mangling.
//!
//! One [`Checker`] serves one view. It runs the user's declarations in order, and reaches into system headers, member
//! declarations and function bodies only as far as something asks. C++ instantiation is not a pure function, so this
//! is a plain engine with explicit in-progress states; it knows nothing of salsa, LLVM or files.
//!
//! A template is instantiated by checking its syntax again with its parameters bound. Every lookup is filtered by the
//! position of the text that asks, which gives two-phase lookup however late that text is checked.

#[macro_use]
mod report;

mod access;
mod attributes;
mod body;
mod class;
mod conversion;
mod cuda;
mod decl;
mod display;
mod eval;
mod expr;
mod init;
mod items;
mod layout;
mod linkage;
mod lookup;
mod mangle;
mod model;
mod names;
mod opencl;
mod operand;
mod overload;
mod parse;
mod scope;
mod state;
mod stmt;
mod structural;
mod suggest;
mod template;
mod type_expr;
mod types;
mod vtable;
mod warnings;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cumbia_source::{Diagnostic, Standard, Symbol};
use cumbia_syntax::Skeleton;
use cumbia_target::Target;
use rustc_hash::FxHashMap;

pub use crate::cuda::{HostFeature, Reference, Usage};
pub use crate::eval::NotConstant;
pub use crate::expr::Vector;
pub use crate::expr::location::Locator;
pub use crate::layout::{ClassLayout, PrimaryBase};
pub use crate::mangle::Structor;
pub use crate::model::*;
pub use crate::structural::{StructuralName, TokenPlace};
pub use crate::vtable::{
    Adjustment, ConstructionTable, TableEntry, TableFunction, TablePointer, TablePointers, VirtualTable,
};

/// What nearly every module of the checker needs.
mod prelude {
    pub(crate) use std::sync::Arc;

    pub(crate) use cumbia_rules::{AttrFlags, Attrs, TemplateKind};
    pub(crate) use cumbia_source::{Standard, Symbol};
    pub(crate) use cumbia_syntax::ast::{self, P, Specifiers};
    pub(crate) use smallvec::{SmallVec, smallvec};

    pub(crate) use crate::Checker;
    pub(crate) use crate::model::*;
    pub(crate) use crate::operand::OverloadSet;
    pub(crate) use crate::report::{Checked, Demand, Failed};
    pub(crate) use crate::scope::{Binding, Entity, Env, Found};
    pub(crate) use crate::state::*;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckerOptions {
    pub target: Target,
    pub standard: Standard,
    pub is_cuda: bool,
    pub rules: cumbia_rules::RuleOptions,
    /// The version of OpenCL C, if that is the language.
    pub opencl: Option<u32>,
    /// Sets the unit's unnamed namespaces apart from those of others, in symbols.
    pub unit_id: u64,
}

/// What the user's declarations, and the roots among the headers', declare.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    /// Functions and non-local variables in order, with the members of explicit instantiations.
    pub decls: Vec<Decl>,
    pub diagnostics: Vec<Diagnostic<Loc>>,
}

pub struct Checker {
    skeleton: Arc<Skeleton>,
    options: CheckerOptions,

    interned: types::Interned,
    classes: Vec<Class>,
    enums: Vec<Enum>,
    enumerators: Vec<Enumerator>,
    fields: Vec<Field>,
    functions: Vec<Function>,
    templates: Vec<Template>,
    variables: Vec<Variable>,

    /// Where the text being checked stands.
    env: scope::Env,
    scopes: scope::Scopes,
    items: items::Items,
    bodies: body::Bodies,
    report: report::Report,
    /// Functions and variables with C linkage, which are the same in every namespace.
    c_names: FxHashMap<Symbol, Vec<scope::Entity>>,

    aligned_typedefs: FxHashMap<(Symbol, Type), u32>,

    layouts: layout::Layouts,
    evaluator: eval::Evaluator,
    symbols: mangle::Symbols,
    names: structural::Names,
    locations: expr::location::Locations,
    member_sides: cuda::MemberSides,
}

impl Checker {
    pub fn new(skeleton: Arc<Skeleton>, options: CheckerOptions) -> Checker {
        let scopes = scope::Scopes::new(&skeleton);
        let mut checker = Checker {
            options,
            interned: types::Interned::new(),
            classes: Vec::new(),
            enums: Vec::new(),
            enumerators: Vec::new(),
            fields: Vec::new(),
            functions: Vec::new(),
            templates: Vec::new(),
            variables: Vec::new(),
            env: scopes.namespace_env(NamespaceId(0), 0),
            scopes,
            items: items::Items::new(&skeleton),
            bodies: body::Bodies::default(),
            report: report::Report::default(),
            c_names: FxHashMap::default(),
            aligned_typedefs: FxHashMap::default(),
            layouts: layout::Layouts::default(),
            evaluator: eval::Evaluator::default(),
            symbols: mangle::Symbols::default(),
            names: structural::Names::default(),
            locations: expr::location::Locations::default(),
            member_sides: cuda::MemberSides::default(),
            skeleton,
        };
        checker.declare_implicit_names();
        checker
    }

    pub fn skeleton(&self) -> &Skeleton {
        &self.skeleton
    }

    pub fn target(&self) -> Target {
        self.options.target
    }

    pub fn standard(&self) -> Standard {
        self.options.standard
    }
}

macro_rules! arenas {
    ($($field:ident: $id:ident => $entity:ident, $add:ident;)*) => {$(
        impl Index<$id> for Checker {
            type Output = $entity;

            fn index(&self, id: $id) -> &$entity {
                &self.$field[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Checker {
            fn index_mut(&mut self, id: $id) -> &mut $entity {
                &mut self.$field[id.0 as usize]
            }
        }

        impl Checker {
            pub(crate) fn $add(&mut self, entity: $entity) -> $id {
                self.$field.push(entity);
                $id(self.$field.len() as u32 - 1)
            }
        }
    )*};
}

arenas! {
    classes: ClassId => Class, add_class;
    enums: EnumId => Enum, add_enum;
    enumerators: EnumeratorId => Enumerator, add_enumerator;
    fields: FieldId => Field, add_field;
    functions: FunctionId => Function, add_function;
    templates: TemplateId => Template, add_template;
    variables: VariableId => Variable, add_variable;
}
