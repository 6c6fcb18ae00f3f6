//! Explicit conversions: the named casts, and C's and the functional notation, which try them in turn.

use cumbia_syntax::ast::CastKind;

use crate::conversion::User;
use crate::init::InitKind;
use crate::prelude::*;

/// The operand is handed back if the cast does not apply to it.
type Attempt = Result<Checked<Expr>, Box<Expr>>;

impl Checker {
    pub(super) fn functional_cast(&mut self, ty: Type, kind: InitKind, mut args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let ty = self.deduce_placeholder(ty, &args, kind, loc)?;
        match &args[..] {
            [only] if kind == InitKind::Direct && only.as_list().is_none() => {
                self.cast(CastKind::CStyle, ty, args.remove(0), loc)
            }
            [] if ty.is_void() => Ok(Expr::void(loc)),
            [only] if ty.is_void() && only.as_list().is_some_and(<[Expr]>::is_empty) => Ok(Expr::void(loc)),
            _ => self.make_temporary(ty, kind, args, loc),
        }
    }

    fn make_temporary(&mut self, ty: Type, kind: InitKind, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let value = self.initialize(ty, kind, args, loc)?;
        if let Some(class) = self.as_class(ty) {
            self.reject_abstract(class, loc)?;
        }
        Ok(match self[ty] {
            TypeKind::LvalueRef(to) => value.viewed_as(to, Category::Lvalue),
            TypeKind::RvalueRef(_) => value.moved(),
            // `int(0)` is no null pointer constant, and the result of a cast is no bit-field.
            TypeKind::Builtin(_)
                if matches!(value.kind, ExprKind::Constant(Value::Int(0)))
                    || self.bit_field_width(&value).is_some() =>
            {
                value.converted(Conversion::Identity, ty.unqualified())
            }
            _ => value,
        })
    }

    pub(super) fn cast(&mut self, kind: CastKind, ty: Type, mut operand: Expr, loc: Loc) -> Checked<Expr> {
        if operand.as_list().is_some() {
            return self.make_temporary(ty, InitKind::Braces, vec![operand], loc);
        }
        if let Some(set) = operand.as_overloads().filter(|_| self.as_class(self.non_reference(ty)).is_none()) {
            let picked = self.quietly(|checker| checker.overload_for_type(set, ty, loc));
            operand = picked.map_or_else(|| self.resolved(operand), Ok)?;
        }
        let is_vector = [ty, operand.ty].map(|ty| self.as_vector(ty).is_some());
        let is_bits = [ty, operand.ty].iter().zip(is_vector).all(|(ty, is_vector)| is_vector || ty.is_integral());
        let reads_bits = matches!(kind, CastKind::CStyle | CastKind::Reinterpret)
            && is_vector.contains(&true)
            && is_bits
            && !self.splats(&operand, ty);
        let attempt = match kind {
            _ if reads_bits => self.bit_cast(ty, operand),
            CastKind::Static => self.static_cast(ty, operand, kind, loc),
            CastKind::Const => self.const_cast(ty, operand),
            CastKind::Reinterpret => self.reinterpret_cast(ty, operand, kind),
            CastKind::Dynamic => self.dynamic_cast(ty, operand, loc),
            CastKind::Bit => self.bit_cast(ty, operand),
            CastKind::CStyle => self
                .const_cast(ty, operand)
                .or_else(|operand| self.static_cast(ty, *operand, kind, loc))
                .or_else(|operand| self.reinterpret_cast(ty, *operand, kind)),
        };
        attempt.unwrap_or_else(|operand| {
            let how = match kind {
                CastKind::Static => " by `static_cast`",
                CastKind::Const => " by `const_cast`",
                CastKind::Reinterpret => " by `reinterpret_cast`",
                CastKind::Dynamic => " by `dynamic_cast`",
                CastKind::Bit | CastKind::CStyle => "",
            };
            bail!(
                self,
                loc,
                "invalid-cast",
                "`{}` cannot be cast to `{}`{how}",
                self.operand_type(&operand),
                self.type_name(ty)
            )
        })
    }

    /// The operand's glvalue or pointer value, converted and given the type and category that `ty` declares.
    fn recast(&mut self, operand: Expr, conversion: Conversion, ty: Type) -> Checked<Expr> {
        let operand = if self.is_reference(ty) { self.temporary(operand)? } else { self.rvalue(operand)? };
        let loc = operand.loc;
        Ok(self.typed(ExprKind::Convert(conversion, Box::new(operand)), ty, loc))
    }

    /// What the operand and the result designate, if a reference is bound to the operand or both are pointers.
    fn designated(&mut self, ty: Type, operand: &Expr) -> Option<(Type, Type)> {
        match self[ty] {
            TypeKind::LvalueRef(to) if operand.is_lvalue() => Some((operand.ty, to)),
            TypeKind::RvalueRef(to) if operand.is_glvalue() || self.as_class(operand.ty).is_some() => {
                Some((operand.ty, to))
            }
            TypeKind::Pointer(to) => {
                let pointer = self.decayed(operand.ty);
                Some((self.pointee(pointer)?, to))
            }
            _ => None,
        }
    }

    fn const_cast(&mut self, ty: Type, operand: Expr) -> Attempt {
        let types =
            self.designated(ty, &operand).or_else(|| self.member_pointer_class(ty).and(self.peel(operand.ty, ty)));
        match types {
            Some((from, to))
                if self.is_similar(from, to)
                    && self.as_function(to).is_none()
                    && (!self.is_reference(ty) || self.bit_field_width(&operand).is_none()) =>
            {
                Ok(self.recast(operand, Conversion::Identity, ty))
            }
            _ => Err(Box::new(operand)),
        }
    }

    fn static_cast(&mut self, ty: Type, operand: Expr, kind: CastKind, loc: Loc) -> Attempt {
        if ty.is_void() {
            return Ok(self.discarded(operand).map(|operand| operand.converted(Conversion::ToVoid, Type::VOID)));
        }
        // C's notation may also drop qualifiers and ignore access.
        let is_lenient = kind == CastKind::CStyle;
        if let Some((from, to)) =
            self.designated(ty, &operand).filter(|(from, to)| is_lenient || to.cv().contains(from.cv()))
        {
            let (source, target) = (self.as_class(from), self.as_class(to));
            let conversion = match source.zip(target) {
                Some((derived, base)) if self.derives_from(from, to) => {
                    Some(self.unique_base_path(derived, base, is_lenient, loc).map(Conversion::ToBase))
                }
                Some((base, derived)) if self.derives_from(to, from) => {
                    Some(self.fixed_base_path(derived, base, is_lenient, loc).map(Conversion::ToDerived))
                }
                _ if self.is_reference(ty) => (self.is_reference_compatible(to, from)
                    && self.bit_field_width(&operand).is_none())
                .then_some(Ok(Conversion::Identity)),
                _ if from.is_void() && self.as_function(to).is_none() => Some(Ok(Conversion::Reinterpret)),
                _ => (to.is_void() && self.as_function(from).is_none()).then_some(Ok(Conversion::Identity)),
            };
            if let Some(conversion) = conversion {
                return Ok(conversion.and_then(|conversion| self.recast(operand, conversion, ty)));
            }
        }
        let is_null_test = ty.unqualified() == Type::BOOL && operand.ty.unqualified() == Type::NULLPTR;
        if self.as_class(ty).is_some()
            || is_null_test
            || self.implicit_conversion(&operand, ty, User::Explicit).is_some()
        {
            return Ok(self.make_temporary(ty, InitKind::Direct, vec![operand], loc));
        }
        let is_number = |ty: Type| ty.is_arithmetic() || self.as_enum(ty).is_some();
        if is_number(ty) && is_number(operand.ty) {
            return Ok(self.recast(operand, Conversion::Arithmetic, ty));
        }
        if let (
            TypeKind::MemberPointer { class: derived, member: from },
            TypeKind::MemberPointer { class: base, member: to },
        ) = (self[operand.ty], self[ty])
            && from.unqualified() == to.unqualified()
            && (is_lenient || to.cv().contains(from.cv()))
            && self.derives_from(derived, base)
            && let Some((derived, base)) = self.as_class(derived).zip(self.as_class(base))
        {
            let offset = self.fixed_base_offset(derived, base, is_lenient, loc);
            return Ok(offset.and_then(|offset| self.recast(operand, Conversion::MemberPointer(-offset), ty)));
        }
        Err(Box::new(operand))
    }

    fn reinterpret_cast(&mut self, ty: Type, operand: Expr, kind: CastKind) -> Attempt {
        let from = self.decayed(operand.ty);
        let is_function_member = |member| self.as_function(member).is_some();
        let applies = match (self[from], self[ty]) {
            (_, TypeKind::LvalueRef(_) | TypeKind::RvalueRef(_)) | (TypeKind::Pointer(_), TypeKind::Pointer(_)) => {
                self.designated(ty, &operand).is_some_and(|(from, to)| {
                    kind == CastKind::CStyle || to.cv().contains(from.cv()) || self.as_function(to).is_some()
                }) && (!self.is_reference(ty) || self.bit_field_width(&operand).is_none())
            }
            (TypeKind::Pointer(_) | TypeKind::Builtin(Builtin::NullPtr), _) if ty.is_integral() => {
                self.bit_width(ty) >= 64
            }
            (_, TypeKind::Pointer(_)) => from.is_integral() || self.as_enum(from).is_some(),
            (TypeKind::MemberPointer { member: from, .. }, TypeKind::MemberPointer { member: to, .. }) => {
                is_function_member(from) == is_function_member(to)
            }
            _ if from == ty.unqualified() && self.is_scalar(from) && !from.is_floating() => {
                return Ok(self.rvalue(operand));
            }
            _ => false,
        };
        if applies { Ok(self.recast(operand, Conversion::Reinterpret, ty)) } else { Err(Box::new(operand)) }
    }

    fn dynamic_cast(&mut self, ty: Type, operand: Expr, loc: Loc) -> Attempt {
        let Some((from, to)) = self.designated(ty, &operand).filter(|(from, to)| to.cv().contains(from.cv())) else {
            return Err(Box::new(operand));
        };
        let Some(class) = self.as_class(from).filter(|_| self.as_class(to).is_some() || to.is_void()) else {
            return Err(Box::new(operand));
        };
        if self.is_same_or_derived(from, to) {
            return self.static_cast(ty, operand, CastKind::Static, loc);
        }
        let is_complete = self.is_complete(from) && (to.is_void() || self.is_complete(to));
        if is_complete && self[class].flags.contains(ClassFlags::POLYMORPHIC) {
            Ok(self.recast(operand, Conversion::Dynamic, ty))
        } else {
            Err(Box::new(operand))
        }
    }

    fn bit_cast(&mut self, ty: Type, operand: Expr) -> Attempt {
        if !self.is_complete(ty)
            || !self.is_complete(operand.ty)
            || self.is_reference(ty)
            || self.size_of(ty) != self.size_of(operand.ty)
        {
            return Err(Box::new(operand));
        }
        Ok(Ok(operand.materialized().converted(Conversion::BitCast, ty)))
    }
}
