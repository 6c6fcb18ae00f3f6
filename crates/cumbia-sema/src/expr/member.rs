//! Member access, written or implied.

use crate::lookup::Wanted;
use crate::names::{NameScope, decl_name};
use crate::operand::UnresolvedKind;
use crate::prelude::*;

/// The longest chain of `operator->`.
const MAX_ARROWS: usize = 256;

impl Checker {
    /// The object that `object.` or `object->` selects from.
    pub(crate) fn member_object(&mut self, object: &ast::Expr, is_arrow: bool) -> Checked<Expr> {
        let mut object = self.typed_expr(object)?;
        if !is_arrow {
            return Ok(object);
        }
        let loc = object.loc;
        for _ in 0..MAX_ARROWS {
            if self.as_class(object.ty).is_none() {
                break;
            }
            object = self.call_member(object, DeclName::Operator(Operator::Arrow), Vec::new(), false, loc)?;
        }
        let pointer = self.rvalue(object)?;
        if self.pointee(pointer.ty).is_none() {
            bail!(self, loc, "invalid-operands", "`->` needs a pointer, not `{}`", self.type_name(pointer.ty));
        }
        Ok(self.deref(pointer))
    }

    pub(super) fn member_expr(&mut self, object: Expr, name: &ast::Name) -> Checked<Expr> {
        let (class, loc) = (self.as_class(object.ty), name.last.loc);
        if class.is_some_and(|class| !matches!(self[class].state.progress, Lazy::InProgress)) {
            self.require_complete(object.ty, loc)?;
        }
        if let Some(vector) =
            self.as_vector(object.ty).filter(|vector| vector.is_extended && name.as_identifier().is_some())
        {
            return self.vector_member(object, vector, name);
        }
        if let ast::Id::Destructor(_) | ast::Id::Decltype(_) = name.last.id {
            return self.destructor_expr(object, name);
        }
        let Some(class) = class else {
            let help = if self.pointee(object.ty).is_some() { "; use `->`" } else { "" };
            bail!(self, loc, "not-a-class", "`{}` has no members{help}", self.type_name(object.ty));
        };
        let scope = self.qualifier_scope(name, Some(class))?;
        if let Some(NameScope::Class(base)) = scope
            && base != class
            && !self.is_base_of(base, class)
        {
            bail!(
                self,
                loc,
                "invalid-base",
                "`{}` is not a base of `{}`",
                self.type_name(self.class_type(base)),
                self.type_name(object.ty)
            );
        }
        let found =
            self.lookup_in(scope.or(Some(NameScope::Class(class))), decl_name(&name.last.id), Wanted::Anything, loc)?;
        let mut object = self.temporary(object)?;
        if let (Some(NameScope::Class(base)), true) =
            (scope, self.base_paths(class, self.declaring_class(&found).unwrap_or(class)).len() > 1)
        {
            object = self.base_object(object, base)?;
        }
        self.found_expr(found, scope, &name.last, Some(object))
    }

    fn declaring_class(&self, found: &Found) -> Option<ClassId> {
        match found.first()?.owner {
            Owner::Class(class) => Some(class),
            _ => None,
        }
    }

    fn destructor_expr(&mut self, object: Expr, name: &ast::Name) -> Checked<Expr> {
        let (class, loc) = (self.as_class(object.ty), name.last.loc);
        let named = match (&name.last.id, name.qualifiers.last()) {
            (ast::Id::Decltype(expr), _) => self.decltype(expr)?,
            (&ast::Id::Destructor(own), qualifier) => {
                let (key, segment) =
                    (DeclName::Ident(own), ast::Segment { id: ast::Id::Ident(own), ..name.last.clone() });
                let mut found = class.map(|class| self.lookup_member(class, key, Wanted::Scope)).unwrap_or_default();
                if found.is_empty() {
                    found = self.lookup(key, Wanted::Scope);
                }
                // In `ns::T::~T`, the second `T` is looked up where the first is.
                if let (true, Some(_)) = (found.is_empty(), qualifier) {
                    let scope =
                        self.segments_scope(name.is_global, &name.qualifiers[..name.qualifiers.len() - 1], class)?;
                    found = self.lookup_in(scope, key, Wanted::Scope, loc)?;
                }
                self.found_type(&found, None, &segment)?
            }
            _ => return Err(Failed),
        };
        if !self.is_same_or_derived(object.ty, named) || !(class.is_some() || self.is_scalar(named)) {
            bail!(
                self,
                loc,
                "invalid-operands",
                "`{}` is not destroyed by the destructor of `{}`",
                self.type_name(object.ty),
                self.type_name(named)
            );
        }
        let Some(named) = self.as_class(named) else {
            return Ok(Expr::unresolved(UnresolvedKind::PseudoDestructor(object), loc));
        };
        let destructor = self.declared_destructor(named).ok_or(Failed)?;
        let binding = self.new_binding(Entity::Function(destructor), Owner::Class(named), self[destructor].access);
        let set = OverloadSet {
            is_qualified: name.is_qualified(),
            ..OverloadSet::members(DeclName::Destructor, smallvec![binding], object.materialized())
        };
        Ok(Expr::unresolved(UnresolvedKind::Overloads(set), loc))
    }

    /// A field that lookup found in `found_in`, of `object` or else of the object that the context implies.
    pub(super) fn field_expr(
        &mut self,
        object: Option<Expr>,
        field: FieldId,
        found_in: Owner,
        scope: Option<NameScope>,
        loc: Loc,
    ) -> Checked<Expr> {
        let (path, variable) = self.field_path(field);
        let class = self[path[0]].class;
        let mut object = match (object, variable) {
            (Some(object), _) if self.as_class(object.ty) == Some(self[field].class) => {
                return Ok(self.field_of(object, field, loc));
            }
            (Some(object), _) => object,
            (None, Some(variable)) => self.variable_use(variable, loc)?,
            (None, None) if self.has_implied_object(class) => {
                let this = self.this_expr(loc)?;
                match scope {
                    Some(NameScope::Class(named)) if self.has_implied_object(named) => {
                        self.base_object(self.deref(this), named)?
                    }
                    _ => self.deref(this),
                }
            }
            (None, None) if self.env.is_unevaluated => self.stand_in(self.class_type(class), Category::Lvalue, loc),
            (None, None) => bail!(
                self,
                loc,
                "no-object",
                "`{}` is a member, and there is no object here",
                self[field].name.unwrap_or_default()
            ),
        };
        object = self.declarer_object(object, found_in, class)?;
        Ok(path.into_iter().fold(object, |object, field| self.field_of(object, field, loc)))
    }

    /// Converts an object to the class that declares a member, by way of the class whose using-declaration names it.
    pub(super) fn declarer_object(&mut self, mut object: Expr, found_in: Owner, declarer: ClassId) -> Checked<Expr> {
        if let Owner::Class(between) = found_in
            && self.as_class(object.ty).is_some_and(|class| self.is_base_of(between, class))
        {
            object = self.base_object(object, between)?;
        }
        self.base_object(object, declarer)
    }

    /// Whether there is a `this` here, of `class` or of a class derived from it.
    pub(super) fn has_implied_object(&self, class: ClassId) -> bool {
        self.scope()
            .this
            .and_then(|this| self.as_class(this))
            .is_some_and(|own| own == class || self.is_base_of(class, own))
    }

    /// `object.*pointer`.
    pub(super) fn member_through_pointer(&mut self, object: Expr, pointer: Expr, loc: Loc) -> Checked<Expr> {
        let pointer = self.rvalue(pointer)?;
        let kind = self[pointer.ty];
        let (class, member) = match kind {
            TypeKind::MemberPointer { class, member } if self.is_same_or_derived(object.ty, class) => (class, member),
            _ => return Err(self.invalid_operands(".*", &[object, pointer], loc)),
        };
        let object = self.temporary(object)?;
        let viewed = class.with_cv(object.ty.cv());
        let reference = if object.is_lvalue() { self.lvalue_ref_to(viewed) } else { self.rvalue_ref_to(viewed) };
        let object = self.convert(object, reference)?;
        let Some(signature) = self.as_function(member) else {
            let (ty, category) = (member.with_cv(object.ty.cv()), object.category);
            return Ok(Expr::new(ExprKind::MemberPointerField(Box::new(object), Box::new(pointer)), ty, category, loc));
        };
        let takes_category = match signature.ref_qualifier {
            RefQualifier::None => true,
            RefQualifier::Lvalue => {
                object.is_lvalue() || (signature.cv == Cv::CONST && self.standard() >= Standard::Cxx20)
            }
            RefQualifier::Rvalue => !object.is_lvalue(),
        };
        if !takes_category || !signature.cv.contains(object.ty.cv()) {
            return Err(self.invalid_operands(".*", &[object, pointer], loc));
        }
        Ok(Expr::unresolved(UnresolvedKind::BoundPointer(object, pointer), loc))
    }
}
