//! Types, template arguments and dependent expressions.
//!
//! These are hash-consed and canonical: typedefs and alias templates leave no trace, and two are the same exactly if
//! their ids are equal. Dependent forms exist only in the signatures of templates, to be deduced against, compared and
//! mangled. Nothing substitutes into them: a template is instantiated by checking its syntax with its parameters bound.

use std::sync::Arc;

use cumbia_source::Symbol;
pub use cumbia_syntax::ast::{BinaryOp, Builtin, Operator, RefQualifier, UnaryOp};
use cumbia_syntax::ast::{CastKind, Loc};

use super::{Args, ClassId, ConstantId, DeclName, EnumId, SignatureId, TemplateId, TermId, Value};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Cv: u8 {
        const CONST = 1;
        const VOLATILE = 2;
    }
}

/// An interned [`TypeKind`] with its qualifiers in the low bits. An array carries those of its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    pub const VOID: Type = Type::builtin(Builtin::Void);
    pub const BOOL: Type = Type::builtin(Builtin::Bool);
    pub const CHAR: Type = Type::builtin(Builtin::Char);
    pub const INT: Type = Type::builtin(Builtin::Int);
    pub const UNSIGNED: Type = Type::builtin(Builtin::UnsignedInt);
    pub const LONG: Type = Type::builtin(Builtin::Long);
    pub const SIZE: Type = Type::builtin(Builtin::UnsignedLong);
    pub const FLOAT: Type = Type::builtin(Builtin::Float);
    pub const DOUBLE: Type = Type::builtin(Builtin::Double);
    pub const NULLPTR: Type = Type::builtin(Builtin::NullPtr);
    pub const ERROR: Type = Type::from_index(BUILTINS.len());
    pub const AUTO: Type = Type::from_index(BUILTINS.len() + 1);
    pub const DECLTYPE_AUTO: Type = Type::from_index(BUILTINS.len() + 2);

    pub const fn builtin(builtin: Builtin) -> Type {
        Type::from_index(builtin as usize)
    }

    pub(crate) const fn from_index(index: usize) -> Type {
        Type((index as u32) << 2)
    }

    pub(crate) fn index(self) -> usize {
        (self.0 >> 2) as usize
    }

    pub fn cv(self) -> Cv {
        Cv::from_bits_retain((self.0 & 3) as u8)
    }

    pub fn is_const(self) -> bool {
        self.cv().contains(Cv::CONST)
    }

    pub fn is_volatile(self) -> bool {
        self.cv().contains(Cv::VOLATILE)
    }

    pub fn unqualified(self) -> Type {
        Type(self.0 & !3)
    }

    /// Adds `cv`. The type must not be a reference or a function.
    pub fn with_cv(self, cv: Cv) -> Type {
        Type(self.0 | u32::from(cv.bits()))
    }

    pub fn as_builtin(self) -> Option<Builtin> {
        BUILTINS.get(self.index()).copied()
    }

    pub fn is_void(self) -> bool {
        self.unqualified() == Type::VOID
    }

    pub fn is_integral(self) -> bool {
        (Builtin::Bool as usize..=Builtin::UnsignedInt128 as usize).contains(&self.index())
    }

    pub fn is_floating(self) -> bool {
        (Builtin::Float as usize..=Builtin::Float128 as usize).contains(&self.index())
    }

    pub fn is_arithmetic(self) -> bool {
        self.is_integral() || self.is_floating()
    }
}

/// In the order of their discriminants, which are also their indices among the interned types.
pub(crate) const BUILTINS: [Builtin; 24] = {
    use Builtin::*;
    [
        Void,
        Bool,
        Char,
        SignedChar,
        UnsignedChar,
        WChar,
        Char8,
        Char16,
        Char32,
        Short,
        UnsignedShort,
        Int,
        UnsignedInt,
        Long,
        UnsignedLong,
        LongLong,
        UnsignedLongLong,
        Int128,
        UnsignedInt128,
        Float,
        Double,
        LongDouble,
        Float128,
        NullPtr,
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Builtin(Builtin),
    /// Stands in for the type of something whose error has been reported. Never in a finished body.
    Error,
    /// GNU `_Complex`.
    Complex(Builtin),
    Pointer(Type),
    LvalueRef(Type),
    RvalueRef(Type),
    MemberPointer {
        class: Type,
        member: Type,
    },
    /// The element is unqualified; `Checker::element_type` adds the array's qualifiers.
    Array(Type, Option<u64>),
    Function(SignatureId),
    Class(ClassId),
    Enum(EnumId),

    /// Placeholders, until a variable's or a result's type is deduced.
    Auto,
    DecltypeAuto,
    /// A class template's name, whose arguments are to be deduced.
    Deduced(TemplateId),

    // The dependent forms.
    Param(ParamRef),
    DependentArray(Type, TermId),
    /// The template is an `Arg::Template` or an `Arg::DependentTemplate`.
    Specialization {
        template: Arg,
        args: Args,
    },
    /// `typename owner::name`, or `typename owner::template name<args>`.
    Member {
        owner: Type,
        name: Symbol,
        args: Option<Args>,
    },
    /// `decltype(e)`, and the other types that only an expression can describe.
    Decltype(TermId),
    /// `pattern...` among the parameters of a signature.
    Expansion(Type),
}

/// A parameter of the one template whose signature is at hand. Those of enclosing templates are always bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParamRef {
    pub index: u16,
    pub is_pack: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// `void` for constructors and destructors.
    pub result: Type,
    /// Decayed and unqualified, without `this`.
    pub params: Arc<[Type]>,
    pub is_variadic: bool,
    pub cv: Cv,
    pub ref_qualifier: RefQualifier,
    pub noexcept: Noexcept,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Noexcept {
    No,
    Yes,
    When(TermId),
}

/// A template argument. A list of them is an [`Args`], with one for each parameter of a resolved template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Type(Type),
    Value(ConstantId),
    Template(TemplateId),
    Pack(Args),
    /// A dependent value.
    Term(TermId),
    /// A template template parameter, or `T::template X`, as a `TermOp::Param` or a `TermOp::Name`.
    DependentTemplate(TermId),
    /// `pattern...`; the list holds the pattern alone.
    Expansion(Args),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: Type,
    pub value: Value,
}

/// An expression in the signature of a template, with its names resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub op: TermOp,
    /// Subexpressions are `Arg::Term` or `Arg::Value`.
    pub operands: Args,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TermOp {
    Param(ParamRef),
    /// Counted from zero, as written.
    FunctionParam(u16),
    This,
    /// The operands are the qualifier's type if `has_qualifier`, then the template arguments if `has_args`.
    Name {
        name: DeclName,
        has_qualifier: bool,
        has_args: bool,
    },
    Unary(UnaryOp),
    Binary(BinaryOp),
    Assign(Option<BinaryOp>),
    Conditional,
    /// The callee, then the arguments.
    Call,
    Subscript,
    /// The object, then a `Name`.
    Member {
        is_arrow: bool,
    },
    /// The type, then the operand.
    Cast(CastKind),
    /// The type, then the arguments.
    Construct {
        is_braced: bool,
    },
    List,
    /// The pattern, then the other operand if there is one.
    Fold {
        op: Operator,
        is_left: bool,
    },
    /// One operand, a type or an expression.
    Sizeof,
    Alignof,
    Typeid,
    Noexcept,
    /// The pack's elements, expansions among them.
    SizeofPack,
    /// A pack of the placement arguments, the type, and a pack of the initializers if it has any parentheses or braces.
    New {
        is_global: bool,
    },
    Delete {
        is_global: bool,
        is_array: bool,
    },
    Throw,
    /// A type trait, or `__underlying_type`.
    Trait(Symbol),
    /// A bound pack that waits for a dependent one in the same pattern; the operands are its elements.
    BoundPack,
    /// A lambda, a requires-expression or the like, which is the same only as itself.
    Opaque(Loc),
}
