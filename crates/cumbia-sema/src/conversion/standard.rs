//! Standard conversions, which need no function of the program's.

use crate::prelude::*;

/// A standard conversion sequence after its lvalue transformation, which never affects its rank.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Steps {
    pub(crate) from: Type,
    pub(crate) to: Type,
    pub(crate) second: Second,
    /// It ends by adding qualifiers or dropping `noexcept`.
    pub(crate) is_adjusted: bool,
    pub(crate) reference: Option<ReferenceBinding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Second {
    None,
    Promotion,
    Arithmetic,
    /// From a real number, which ranks below the conversions that the standard has.
    ToComplex,
    Null,
    PointerToBool,
    ToVoidPointer,
    /// Of a class, or of a pointer to one.
    ToBase,
    MemberPointer,
    /// A scalar fills an OpenCL vector.
    Splat,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ReferenceBinding {
    pub(crate) referent: Type,
    pub(crate) is_lvalue_ref: bool,
    pub(crate) binds_rvalue: bool,
    /// The object parameter of a member function without a ref-qualifier.
    pub(crate) takes_any_category: bool,
}

impl Steps {
    pub(crate) fn identity(ty: Type) -> Steps {
        Steps {
            from: ty.unqualified(),
            to: ty.unqualified(),
            second: Second::None,
            is_adjusted: false,
            reference: None,
        }
    }
}

impl Checker {
    /// Neither the operand nor `to` is a class or a reference.
    pub(crate) fn standard_conversion(&mut self, arg: &Expr, to: Type) -> Option<Steps> {
        let (from, to) = (self.decayed(arg.ty), to.unqualified());
        let steps = |second, is_adjusted| Some(Steps { from, to, second, is_adjusted, reference: None });
        if from == to {
            return steps(Second::None, false);
        }
        match (self[from], self[to]) {
            (_, TypeKind::Pointer(_) | TypeKind::MemberPointer { .. } | TypeKind::Builtin(Builtin::NullPtr))
                if arg.is_null_pointer_constant() =>
            {
                steps(Second::Null, false)
            }
            (TypeKind::Pointer(_) | TypeKind::MemberPointer { .. }, TypeKind::Builtin(Builtin::Bool)) => {
                steps(Second::PointerToBool, false)
            }
            (_, kind) if self.converts_in_c(arg, from, to) => {
                steps(if let TypeKind::Pointer(_) = kind { Second::ToVoidPointer } else { Second::Arithmetic }, false)
            }
            (TypeKind::Pointer(source), TypeKind::Pointer(target)) => {
                // As in C, and as other compilers allow with a warning.
                let is_writable_string =
                    matches!(arg.kind, ExprKind::String(_)) && source.unqualified() == target && !self.is_quiet();
                if self.adds_qualifiers(from, to) || self.drops_noexcept(source, target) || is_writable_string {
                    return steps(Second::None, true);
                }
                if !target.cv().contains(source.cv()) {
                    return None;
                }
                if target.is_void() && self.as_function(source).is_none() {
                    return steps(Second::ToVoidPointer, source.cv() != target.cv());
                }
                self.derives_from(source, target).then(|| steps(Second::ToBase, source.cv() != target.cv()))?
            }
            (
                TypeKind::MemberPointer { class: base, member: source },
                TypeKind::MemberPointer { class, member: target },
            ) => {
                let second = if base == class {
                    Second::None
                } else {
                    self.derives_from(class, base).then_some(Second::MemberPointer)?
                };
                let moved = self.intern_type(TypeKind::MemberPointer { class, member: source });
                (self.adds_qualifiers(moved, to) || self.drops_noexcept(source, target))
                    .then(|| steps(second, source != target))?
            }
            (TypeKind::Complex(_), TypeKind::Builtin(_)) if to != Type::BOOL => None,
            (_, TypeKind::Complex(_)) if from.is_arithmetic() => steps(Second::ToComplex, false),
            (_, TypeKind::Builtin(_) | TypeKind::Complex(_))
                if self.is_arithmetic_like(from) && self.is_arithmetic_like(to) =>
            {
                let is_promotion = self.promoted_operand(arg) == to
                    || (from, to) == (Type::FLOAT, Type::DOUBLE)
                    || self.as_enum(from).is_some_and(|id| self[id].is_fixed && self[id].underlying == to);
                steps(if is_promotion { Second::Promotion } else { Second::Arithmetic }, false)
            }
            _ => None,
        }
    }

    /// Builds the conversion that `standard_conversion` found.
    pub(crate) fn apply_steps(&mut self, arg: Expr, steps: Steps) -> Checked<Expr> {
        let (loc, to) = (arg.loc, steps.to);
        let value = self.rvalue(arg)?;
        let conversion = match steps.second {
            Second::None if !steps.is_adjusted => return Ok(value),
            Second::None | Second::ToVoidPointer => Conversion::Identity,
            Second::Promotion | Second::Arithmetic | Second::ToComplex => Conversion::Arithmetic,
            Second::PointerToBool => Conversion::PointerToBool,
            Second::Splat => return self.vector_literal(to, vec![value], loc),
            Second::Null => return self.after(value, Expr::prvalue(ExprKind::Constant(Value::Null), to, loc)),
            Second::ToBase => {
                let [derived, base] =
                    [steps.from, to].map(|ty| self.pointee(ty).and_then(|ty| self.as_class(ty)).ok_or(Failed));
                Conversion::ToBase(self.unique_base_path(derived?, base?, false, loc)?)
            }
            Second::MemberPointer => {
                let [base, derived] = [steps.from, to].map(|ty| self.member_pointer_class(ty).ok_or(Failed));
                Conversion::MemberPointer(self.fixed_base_offset(derived?, base?, false, loc)?)
            }
        };
        Ok(value.converted(conversion, to))
    }

    pub(crate) fn member_pointer_class(&self, ty: Type) -> Option<ClassId> {
        match self[ty] {
            TypeKind::MemberPointer { class, .. } => self.as_class(class),
            _ => None,
        }
    }

    /// The path to a base whose place in `derived` does not depend on the complete object.
    pub(crate) fn fixed_base_path(
        &mut self,
        derived: ClassId,
        base: ClassId,
        ignores_access: bool,
        loc: Loc,
    ) -> Checked<Arc<[BaseStep]>> {
        let path = self.unique_base_path(derived, base, ignores_access, loc)?;
        if path.iter().any(|&step| self.base_at(step).is_virtual) {
            bail!(
                self,
                loc,
                "invalid-base",
                "this conversion goes through the virtual base `{}`",
                self.type_name(self.class_type(base))
            );
        }
        Ok(path)
    }

    pub(crate) fn fixed_base_offset(
        &mut self,
        derived: ClassId,
        base: ClassId,
        ignores_access: bool,
        loc: Loc,
    ) -> Checked<i64> {
        let path = self.fixed_base_path(derived, base, ignores_access, loc)?;
        Ok(path.iter().map(|&(class, index)| self.base_offset(class, index) as i64).sum())
    }

    /// The type after integral promotion, which for a bit-field depends on its width.
    pub(crate) fn promoted_operand(&self, operand: &Expr) -> Type {
        match self.bit_field_width(operand).filter(|_| operand.ty.is_integral()) {
            Some(0..32) => Type::INT,
            Some(32) if self.is_signed(operand.ty) => Type::INT,
            Some(32) => Type::UNSIGNED,
            _ => self.promoted(operand.ty),
        }
    }

    /// What two pointers, member pointers or arrays of the same shape lead to.
    pub(crate) fn peel(&self, from: Type, to: Type) -> Option<(Type, Type)> {
        match (self[from], self[to]) {
            (TypeKind::Pointer(from), TypeKind::Pointer(to)) => Some((from, to)),
            (
                TypeKind::MemberPointer { class: left, member: from },
                TypeKind::MemberPointer { class: right, member: to },
            ) => (left == right).then_some((from, to)),
            (TypeKind::Array(_, left), TypeKind::Array(_, right)) if left == right || right.is_none() => {
                self.element_type(from).zip(self.element_type(to))
            }
            _ => None,
        }
    }

    /// Whether the types differ only in qualifiers, at any level.
    pub(crate) fn is_similar(&self, left: Type, right: Type) -> bool {
        left.unqualified() == right.unqualified()
            || self.peel(left, right).is_some_and(|(left, right)| self.is_similar(left, right))
    }

    /// Whether a qualification conversion leads from one pointer or member pointer type to the other.
    pub(crate) fn adds_qualifiers(&self, mut from: Type, mut to: Type) -> bool {
        let mut is_const_above = true;
        while let Some(inner) = self.peel(from, to) {
            (from, to) = inner;
            if !to.cv().contains(from.cv()) || (to.cv() != from.cv() && !is_const_above) {
                return false;
            }
            is_const_above &= to.is_const() || self.element_type(to).is_some();
        }
        from.unqualified() == to.unqualified()
    }

    pub(crate) fn drops_noexcept(&self, from: Type, to: Type) -> bool {
        self.as_function(from).zip(self.as_function(to)).is_some_and(|(from, to)| {
            from.noexcept == Noexcept::Yes && *to == Signature { noexcept: Noexcept::No, ..from.clone() }
        })
    }

    pub(crate) fn is_reference_related(&mut self, referent: Type, ty: Type) -> bool {
        self.is_similar(ty, referent) || self.drops_noexcept(ty, referent) || self.derives_from(ty, referent)
    }

    pub(crate) fn is_reference_compatible(&mut self, referent: Type, ty: Type) -> bool {
        if !referent.cv().contains(ty.cv()) {
            return false;
        }
        if self.is_same_or_derived(ty, referent) || self.drops_noexcept(ty, referent) {
            return true;
        }
        let [from, to] = [ty, referent].map(|ty| self.pointer_to(ty));
        self.adds_qualifiers(from, to)
    }

    /// The steps by which a reference to `to`, or a class parameter, takes an operand of a compatible type.
    pub(crate) fn binding_steps(&self, from: Type, to: Type) -> Steps {
        let (from, to) = (from.unqualified(), to.unqualified());
        let is_class = self.as_class(to).is_some();
        let second = if is_class && from != to { Second::ToBase } else { Second::None };
        Steps { from, to, second, is_adjusted: !is_class && from != to, reference: None }
    }

    pub(crate) fn reference_binding(&self, reference: Type, binds_rvalue: bool) -> ReferenceBinding {
        let is_lvalue_ref = matches!(self[reference], TypeKind::LvalueRef(_));
        ReferenceBinding {
            referent: self.non_reference(reference),
            is_lvalue_ref,
            binds_rvalue,
            takes_any_category: false,
        }
    }
}
