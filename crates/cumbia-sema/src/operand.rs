//! Building typed expressions, and the operands that have no type until their context is known.

use crate::prelude::*;
use crate::template::Written;

#[derive(Clone, Debug)]
pub struct Unresolved(pub(crate) UnresolvedKind);

#[derive(Clone, Debug)]
pub(crate) enum UnresolvedKind {
    /// A braced list, with the designator of each element if it has them.
    List(Vec<Expr>, Vec<Option<Symbol>>),
    Overloads(OverloadSet),
    /// `object.~T` for a type that is not a class.
    PseudoDestructor(Expr),
    /// `object.*pointer` for a member function.
    BoundPointer(Expr, Expr),
    Builtin(Symbol),
}

#[derive(Clone, Debug)]
pub(crate) struct OverloadSet {
    pub(crate) name: DeclName,
    pub(crate) functions: Found,
    pub(crate) explicit_args: Option<Vec<Written>>,
    pub(crate) object: Option<Expr>,
    pub(crate) is_qualified: bool,
    pub(crate) wants_adl: bool,
    /// Whether `&` has been applied.
    pub(crate) is_address: bool,
}

impl OverloadSet {
    pub(crate) fn free(name: DeclName, functions: Found) -> OverloadSet {
        OverloadSet {
            name,
            functions,
            explicit_args: None,
            object: None,
            is_qualified: false,
            wants_adl: false,
            is_address: false,
        }
    }

    pub(crate) fn members(name: DeclName, functions: Found, object: Expr) -> OverloadSet {
        OverloadSet { object: Some(object), ..OverloadSet::free(name, functions) }
    }
}

impl Expr {
    pub(crate) fn new(kind: ExprKind, ty: Type, category: Category, loc: Loc) -> Expr {
        Expr { kind, ty, category, loc }
    }

    pub(crate) fn prvalue(kind: ExprKind, ty: Type, loc: Loc) -> Expr {
        Expr::new(kind, ty, Category::Prvalue, loc)
    }

    pub(crate) fn lvalue(kind: ExprKind, ty: Type, loc: Loc) -> Expr {
        Expr::new(kind, ty, Category::Lvalue, loc)
    }

    pub(crate) fn int(value: i128, ty: Type, loc: Loc) -> Expr {
        Expr::prvalue(ExprKind::Constant(Value::Int(value)), ty, loc)
    }

    pub(crate) fn bool(value: bool, loc: Loc) -> Expr {
        Expr::int(value.into(), Type::BOOL, loc)
    }

    /// A constant that was computed, and so is no null pointer constant even if it is zero.
    pub(crate) fn folded(value: Value, ty: Type, loc: Loc) -> Expr {
        let constant = Expr::prvalue(ExprKind::Constant(value), ty, loc);
        if ty.is_integral() && constant.is_null_pointer_constant() {
            constant.converted(Conversion::Identity, ty)
        } else {
            constant
        }
    }

    /// `void()`.
    pub(crate) fn void(loc: Loc) -> Expr {
        Expr::bool(false, loc).converted(Conversion::ToVoid, Type::VOID)
    }

    pub(crate) fn unresolved(kind: UnresolvedKind, loc: Loc) -> Expr {
        Expr::prvalue(ExprKind::Unresolved(Box::new(Unresolved(kind))), Type::VOID, loc)
    }

    pub(crate) fn list(elements: Vec<Expr>, loc: Loc) -> Expr {
        Expr::unresolved(UnresolvedKind::List(elements, Vec::new()), loc)
    }

    pub(crate) fn as_unresolved(&self) -> Option<&UnresolvedKind> {
        match &self.kind {
            ExprKind::Unresolved(unresolved) => Some(&unresolved.0),
            _ => None,
        }
    }

    pub(crate) fn as_list(&self) -> Option<&[Expr]> {
        match self.as_unresolved() {
            Some(UnresolvedKind::List(elements, _)) => Some(elements),
            _ => None,
        }
    }

    pub(crate) fn into_unresolved(self) -> Result<UnresolvedKind, Box<Expr>> {
        match self.kind {
            ExprKind::Unresolved(unresolved) => Ok(unresolved.0),
            _ => Err(Box::new(self)),
        }
    }

    /// The elements of a braced list.
    pub(crate) fn into_elements(self) -> Vec<Expr> {
        match self.into_unresolved() {
            Ok(UnresolvedKind::List(elements, _)) => elements,
            _ => Vec::new(),
        }
    }

    pub(crate) fn designators(&self) -> &[Option<Symbol>] {
        match self.as_unresolved() {
            Some(UnresolvedKind::List(_, designators)) => designators,
            _ => &[],
        }
    }

    pub(crate) fn overloads_mut(&mut self) -> Option<&mut OverloadSet> {
        let ExprKind::Unresolved(unresolved) = &mut self.kind else { return None };
        if let UnresolvedKind::Overloads(set) = &mut unresolved.0 { Some(set) } else { None }
    }

    pub(crate) fn as_overloads(&self) -> Option<&OverloadSet> {
        match self.as_unresolved() {
            Some(UnresolvedKind::Overloads(set)) => Some(set),
            _ => None,
        }
    }

    pub(crate) fn is_lvalue(&self) -> bool {
        self.category == Category::Lvalue
    }

    /// Wraps it in a conversion that gives a prvalue.
    pub(crate) fn converted(self, conversion: Conversion, ty: Type) -> Expr {
        self.converted_as(conversion, ty, Category::Prvalue)
    }

    pub(crate) fn converted_as(self, conversion: Conversion, ty: Type, category: Category) -> Expr {
        let loc = self.loc;
        Expr::new(ExprKind::Convert(conversion, Box::new(self)), ty, category, loc)
    }

    /// The same glvalue with other qualifiers or another category.
    pub(crate) fn viewed_as(self, ty: Type, category: Category) -> Expr {
        if self.ty == ty && self.category == category {
            return self;
        }
        self.converted_as(Conversion::Identity, ty, category)
    }

    /// The same glvalue as an xvalue.
    pub(crate) fn moved(self) -> Expr {
        let ty = self.ty;
        self.viewed_as(ty, Category::Xvalue)
    }

    /// A glvalue as it is; a prvalue as a temporary.
    pub(crate) fn materialized(self) -> Expr {
        if self.is_glvalue() {
            return self;
        }
        let (ty, loc) = (self.ty, self.loc);
        Expr::new(ExprKind::Materialize { value: Box::new(self), is_extended: false }, ty, Category::Xvalue, loc)
    }

    /// A literal zero, `__null` or a `nullptr_t`. Constants that were folded are wrapped so as not to look like one.
    pub(crate) fn is_null_pointer_constant(&self) -> bool {
        self.ty.unqualified() == Type::NULLPTR
            || (matches!(self.kind, ExprKind::Constant(Value::Int(0)))
                && self.ty.is_integral()
                && self.ty.index() >= Type::INT.index())
    }
}

impl Checker {
    /// An expression whose declared type is `ty`: a reference gives a glvalue, and a scalar prvalue has no qualifiers.
    pub(crate) fn typed(&self, kind: ExprKind, ty: Type, loc: Loc) -> Expr {
        let (ty, category) = match self[ty] {
            TypeKind::LvalueRef(to) => (to, Category::Lvalue),
            TypeKind::RvalueRef(to) if matches!(self[to], TypeKind::Function(_)) => (to, Category::Lvalue),
            TypeKind::RvalueRef(to) => (to, Category::Xvalue),
            TypeKind::Class(_) | TypeKind::Array(..) => (ty, Category::Prvalue),
            _ => (ty.unqualified(), Category::Prvalue),
        };
        Expr::new(kind, ty, category, loc)
    }

    /// Stands for any expression of this type and category where nothing is evaluated.
    pub(crate) fn stand_in(&self, ty: Type, category: Category, loc: Loc) -> Expr {
        Expr::new(ExprKind::CaughtException, ty, category, loc)
    }

    /// What `std::declval<T>()` is.
    pub(crate) fn declval(&mut self, ty: Type, loc: Loc) -> Expr {
        let ty = if ty.is_void() { ty } else { self.rvalue_ref_to(ty) };
        self.typed(ExprKind::CaughtException, ty, loc)
    }

    pub(crate) fn deref(&self, pointer: Expr) -> Expr {
        let (ty, loc) = (self.pointee(pointer.ty).unwrap_or(Type::ERROR), pointer.loc);
        Expr::lvalue(ExprKind::Deref(Box::new(pointer)), ty, loc)
    }

    pub(crate) fn address_of(&mut self, object: Expr) -> Expr {
        let (ty, loc) = (self.pointer_to(object.ty), object.loc);
        Expr::prvalue(ExprKind::AddressOf(Box::new(object)), ty, loc)
    }

    /// The field of a glvalue of the field's own class.
    pub(crate) fn field_of(&self, object: Expr, field: FieldId, loc: Loc) -> Expr {
        let declared = self[field].ty;
        let (ty, category) = match self.referent(declared) {
            Some(referent) => (referent, Category::Lvalue),
            None if self[field].is_mutable => (declared.with_cv(object.ty.cv() - Cv::CONST), object.category),
            None => (declared.with_cv(object.ty.cv()), object.category),
        };
        Expr::new(ExprKind::Field(Box::new(object), field), ty, category, loc)
    }

    pub(crate) fn variable_expr(&self, variable: VariableId, loc: Loc) -> Expr {
        Expr::lvalue(ExprKind::Variable(variable), self.non_reference(self[variable].ty), loc)
    }

    pub(crate) fn bit_field_width(&self, expr: &Expr) -> Option<u32> {
        match &expr.kind {
            ExprKind::Field(_, field) => self[*field].bit_width,
            ExprKind::Load(inner) | ExprKind::Comma(_, inner) | ExprKind::Assign(inner, _) => {
                self.bit_field_width(inner)
            }
            _ => None,
        }
    }
}
