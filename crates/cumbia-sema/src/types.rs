//! Interning of types and template arguments, and the questions about a type that need no declaration loaded.

use std::ops::Index;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::prelude::*;

/// Each table maps a value to whether it is dependent.
type Table<T> = IndexMap<T, bool, FxBuildHasher>;

#[derive(Default)]
pub(crate) struct Interned {
    types: Table<TypeKind>,
    signatures: Table<Signature>,
    args: Table<Arc<[Arg]>>,
    constants: Table<Constant>,
    terms: Table<Term>,
}

impl Interned {
    pub(crate) fn new() -> Interned {
        let mut interned = Interned::default();
        let fixed = BUILTINS.into_iter().map(TypeKind::Builtin);
        let fixed = fixed.chain([TypeKind::Error, TypeKind::Auto, TypeKind::DecltypeAuto]);
        interned.types.extend(fixed.map(|kind| (kind, false)));
        interned
    }
}

fn entry<T>(table: &Table<T>, index: usize) -> (&T, bool) {
    let (value, &is_dependent) = table.get_index(index).expect("an id belongs to the checker that made it");
    (value, is_dependent)
}

macro_rules! tables {
    ($($field:ident: $id:ty => $value:ty, |$name:ident| $index:expr;)*) => {$(
        impl Index<$id> for Checker {
            type Output = $value;

            fn index(&self, $name: $id) -> &$value {
                entry(&self.interned.$field, $index).0
            }
        }
    )*};
}

tables! {
    types: Type => TypeKind, |ty| ty.index();
    signatures: SignatureId => Signature, |id| id.0 as usize;
    args: Args => Arc<[Arg]>, |id| id.0 as usize;
    constants: ConstantId => Constant, |id| id.0 as usize;
    terms: TermId => Term, |id| id.0 as usize;
}

impl Checker {
    pub fn intern_type(&mut self, kind: TypeKind) -> Type {
        if let Some(index) = self.interned.types.get_index_of(&kind) {
            return Type::from_index(index);
        }
        let is_dependent = match kind {
            TypeKind::Pointer(inner) | TypeKind::LvalueRef(inner) | TypeKind::RvalueRef(inner) => {
                self.is_dependent(inner)
            }
            TypeKind::Array(element, _) => self.is_dependent(element),
            TypeKind::MemberPointer { class, member } => self.is_dependent(class) || self.is_dependent(member),
            TypeKind::Function(signature) => entry(&self.interned.signatures, signature.0 as usize).1,
            TypeKind::Param(_)
            | TypeKind::DependentArray(..)
            | TypeKind::Specialization { .. }
            | TypeKind::Member { .. }
            | TypeKind::Decltype(_)
            | TypeKind::Expansion(_) => true,
            _ => false,
        };
        Type::from_index(self.interned.types.insert_full(kind, is_dependent).0)
    }

    pub(crate) fn intern_signature(&mut self, signature: Signature) -> SignatureId {
        let is_dependent = matches!(signature.noexcept, Noexcept::When(_))
            || signature.params.iter().chain([&signature.result]).any(|&ty| self.is_dependent(ty));
        SignatureId(self.interned.signatures.insert_full(signature, is_dependent).0 as u32)
    }

    pub(crate) fn intern_args(&mut self, args: &[Arg]) -> Args {
        if let Some(index) = self.interned.args.get_index_of(args) {
            return Args(index as u32);
        }
        let is_dependent = args.iter().any(|&arg| self.arg_is_dependent(arg));
        Args(self.interned.args.insert_full(args.into(), is_dependent).0 as u32)
    }

    pub(crate) fn constant_arg(&mut self, ty: Type, value: Value) -> Arg {
        let constant = Constant { ty: ty.unqualified(), value };
        Arg::Value(ConstantId(self.interned.constants.insert_full(constant, false).0 as u32))
    }

    pub(crate) fn intern_term(&mut self, op: TermOp, operands: &[Arg]) -> TermId {
        let operands = self.intern_args(operands);
        let is_dependent =
            matches!(op, TermOp::Param(_) | TermOp::BoundPack | TermOp::Opaque(_)) || self.args_are_dependent(operands);
        TermId(self.interned.terms.insert_full(Term { op, operands }, is_dependent).0 as u32)
    }

    pub fn is_dependent(&self, ty: Type) -> bool {
        entry(&self.interned.types, ty.index()).1
    }

    pub(crate) fn args_are_dependent(&self, args: Args) -> bool {
        entry(&self.interned.args, args.0 as usize).1
    }

    pub(crate) fn arg_is_dependent(&self, arg: Arg) -> bool {
        match arg {
            Arg::Type(ty) => self.is_dependent(ty),
            Arg::Value(_) | Arg::Template(_) => false,
            Arg::Pack(args) => self.args_are_dependent(args),
            Arg::Term(term) => entry(&self.interned.terms, term.0 as usize).1,
            Arg::DependentTemplate(_) | Arg::Expansion(_) => true,
        }
    }

    pub fn pointer_to(&mut self, ty: Type) -> Type {
        self.intern_type(TypeKind::Pointer(ty))
    }

    pub(crate) fn lvalue_ref_to(&mut self, ty: Type) -> Type {
        self.intern_type(TypeKind::LvalueRef(self.non_reference(ty)))
    }

    pub(crate) fn rvalue_ref_to(&mut self, ty: Type) -> Type {
        if self.is_reference(ty) { ty } else { self.intern_type(TypeKind::RvalueRef(ty)) }
    }

    pub(crate) fn array_of(&mut self, element: Type, length: Option<u64>) -> Type {
        self.intern_type(TypeKind::Array(element.unqualified(), length)).with_cv(element.cv())
    }

    pub fn function_of(&mut self, signature: Signature) -> Type {
        let signature = self.intern_signature(signature);
        self.intern_type(TypeKind::Function(signature))
    }

    /// Adds `cv`, which references and functions ignore.
    pub(crate) fn qualified(&self, ty: Type, cv: Cv) -> Type {
        match self[ty] {
            TypeKind::LvalueRef(_) | TypeKind::RvalueRef(_) | TypeKind::Function(_) => ty,
            _ => ty.with_cv(cv),
        }
    }

    pub fn class_type(&self, class: ClassId) -> Type {
        self[class].state.ty.unwrap_or(Type::ERROR)
    }

    pub fn signature(&self, function: FunctionId) -> &Signature {
        &self[self[function].signature]
    }

    pub fn as_class(&self, ty: Type) -> Option<ClassId> {
        match self[ty] {
            TypeKind::Class(class) => Some(class),
            _ => None,
        }
    }

    pub(crate) fn as_enum(&self, ty: Type) -> Option<EnumId> {
        match self[ty] {
            TypeKind::Enum(id) => Some(id),
            _ => None,
        }
    }

    pub(crate) fn as_function(&self, ty: Type) -> Option<&Signature> {
        match self[ty] {
            TypeKind::Function(signature) => Some(&self[signature]),
            _ => None,
        }
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        match self[ty] {
            TypeKind::Pointer(to) => Some(to),
            _ => None,
        }
    }

    pub fn referent(&self, ty: Type) -> Option<Type> {
        match self[ty] {
            TypeKind::LvalueRef(to) | TypeKind::RvalueRef(to) => Some(to),
            _ => None,
        }
    }

    pub fn is_reference(&self, ty: Type) -> bool {
        self.referent(ty).is_some()
    }

    pub(crate) fn non_reference(&self, ty: Type) -> Type {
        self.referent(ty).unwrap_or(ty)
    }

    pub fn element_type(&self, ty: Type) -> Option<Type> {
        match self[ty] {
            TypeKind::Array(element, _) | TypeKind::DependentArray(element, _) => Some(element.with_cv(ty.cv())),
            _ => None,
        }
    }

    pub fn innermost_element(&self, mut ty: Type) -> Type {
        while let Some(element) = self.element_type(ty) {
            ty = element;
        }
        ty
    }

    /// Arrays and functions become pointers; other types lose their qualifiers.
    pub(crate) fn decayed(&mut self, ty: Type) -> Type {
        match self.element_type(ty) {
            Some(element) => self.pointer_to(element),
            None if self.as_function(ty).is_some() => self.pointer_to(ty),
            None => ty.unqualified(),
        }
    }

    pub fn underlying_type(&self, ty: Type) -> Type {
        self.as_enum(ty).map_or(ty.unqualified(), |id| self[id].underlying)
    }

    pub fn is_signed(&self, ty: Type) -> bool {
        use Builtin::*;
        matches!(
            self.underlying_type(ty).as_builtin(),
            Some(Char | SignedChar | WChar | Short | Int | Long | LongLong | Int128)
        )
    }

    pub fn bit_width(&self, ty: Type) -> u32 {
        use Builtin::*;
        match self.underlying_type(ty).as_builtin() {
            Some(Bool) => 1,
            Some(Char | SignedChar | UnsignedChar | Char8) => 8,
            Some(Char16 | Short | UnsignedShort) => 16,
            Some(WChar | Char32 | Int | UnsignedInt | Float) => 32,
            Some(Int128 | UnsignedInt128 | LongDouble | Float128) => 128,
            _ => 64,
        }
    }

    /// Whether an integer type has this value.
    pub(crate) fn can_represent(&self, ty: Type, value: i128) -> bool {
        match (self.bit_width(ty), self.is_signed(ty)) {
            (128, is_signed) => is_signed || value >= 0,
            (width, true) => (-(1 << (width - 1))..1 << (width - 1)).contains(&value),
            (width, false) => (0..1 << width).contains(&value),
        }
    }

    pub fn is_scalar(&self, ty: Type) -> bool {
        match self[ty] {
            TypeKind::Builtin(builtin) => builtin != Builtin::Void,
            TypeKind::Complex(_) | TypeKind::Pointer(_) | TypeKind::MemberPointer { .. } | TypeKind::Enum(_) => true,
            _ => false,
        }
    }

    pub(crate) fn is_unscoped_enum(&self, ty: Type) -> bool {
        self.as_enum(ty).is_some_and(|id| !self[id].is_scoped)
    }

    pub(crate) fn is_integer_like(&self, ty: Type) -> bool {
        ty.is_integral() || self.is_unscoped_enum(ty)
    }

    pub(crate) fn is_arithmetic_like(&self, ty: Type) -> bool {
        ty.is_arithmetic() || self.is_unscoped_enum(ty) || matches!(self[ty], TypeKind::Complex(_))
    }

    pub(crate) fn is_class_or_enum(&self, ty: Type) -> bool {
        matches!(self[ty], TypeKind::Class(_) | TypeKind::Enum(_))
    }

    /// The type after integral promotion.
    pub(crate) fn promoted(&self, ty: Type) -> Type {
        match self[ty] {
            TypeKind::Enum(id) if !self[id].is_scoped => self[id].promoted,
            TypeKind::Builtin(Builtin::Char32) => Type::UNSIGNED,
            _ if ty.is_integral() && ty.index() < Type::INT.index() => Type::INT,
            _ => ty.unqualified(),
        }
    }

    /// The type that the usual arithmetic conversions give.
    pub(crate) fn common_arithmetic_type(&mut self, left: Type, right: Type) -> Type {
        let part = |ty: Type| match self[ty] {
            TypeKind::Complex(part) => Some(Type::builtin(part)),
            _ => None,
        };
        if part(left).or(part(right)).is_some() {
            let common = self.common_arithmetic_type(part(left).unwrap_or(left), part(right).unwrap_or(right));
            return self.intern_type(TypeKind::Complex(common.as_builtin().unwrap_or(Builtin::Double)));
        }
        // The builtin types are listed by rank, each signed one before its unsigned twin.
        let (left, right) = (self.promoted(left), self.promoted(right));
        let (low, high) = if left.index() < right.index() { (left, right) } else { (right, left) };
        if high.is_integral()
            && self.is_signed(high)
            && !self.is_signed(low)
            && self.bit_width(low) == self.bit_width(high)
        {
            return Type::from_index(high.index() + 1);
        }
        high
    }

    /// The `auto`, `decltype(auto)` or class template name at the bottom of a declared type.
    pub(crate) fn placeholder_in(&self, ty: Type) -> Option<Type> {
        match self[ty] {
            TypeKind::Auto | TypeKind::DecltypeAuto | TypeKind::Deduced(_) => Some(ty.unqualified()),
            TypeKind::Pointer(inner) | TypeKind::LvalueRef(inner) | TypeKind::RvalueRef(inner) => {
                self.placeholder_in(inner)
            }
            TypeKind::Array(inner, _) | TypeKind::MemberPointer { member: inner, .. } => self.placeholder_in(inner),
            TypeKind::Function(signature) => self.placeholder_in(self[signature].result),
            _ => None,
        }
    }

    /// `ty` with its placeholder replaced.
    pub(crate) fn fill_placeholder(&mut self, ty: Type, with: Type) -> Type {
        let filled = match self[ty] {
            TypeKind::Auto | TypeKind::DecltypeAuto | TypeKind::Deduced(_) => with,
            TypeKind::Pointer(inner) => {
                let inner = self.fill_placeholder(inner, with);
                self.pointer_to(inner)
            }
            TypeKind::LvalueRef(inner) => {
                let inner = self.fill_placeholder(inner, with);
                self.lvalue_ref_to(inner)
            }
            TypeKind::RvalueRef(inner) => {
                let inner = self.fill_placeholder(inner, with);
                self.rvalue_ref_to(inner)
            }
            TypeKind::Array(inner, length) => {
                let inner = self.fill_placeholder(inner, with);
                self.array_of(inner, length)
            }
            TypeKind::MemberPointer { class, member } => {
                let member = self.fill_placeholder(member, with);
                self.intern_type(TypeKind::MemberPointer { class, member })
            }
            TypeKind::Function(signature) => {
                let result = self.fill_placeholder(self[signature].result, with);
                self.function_of(Signature { result, ..self[signature].clone() })
            }
            _ => ty,
        };
        self.qualified(filled, ty.cv())
    }

    /// The arguments with their packs spliced in.
    pub(crate) fn flattened(&self, args: Args) -> SmallVec<[Arg; 8]> {
        let mut flat = SmallVec::new();
        for &arg in self[args].iter() {
            match arg {
                Arg::Pack(elements) => flat.extend_from_slice(&self[elements]),
                _ => flat.push(arg),
            }
        }
        flat
    }
}

pub(crate) fn cv_of(specifiers: Specifiers) -> Cv {
    Cv::from_bits_truncate(specifiers.bits() as u8)
}
