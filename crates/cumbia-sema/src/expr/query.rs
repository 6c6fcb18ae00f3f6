//! The operators that ask about a type: `sizeof`, `alignof`, `typeid` and `offsetof`.

use crate::lookup::Wanted;
use crate::names::{NameScope, decl_name};
use crate::prelude::*;

fn size(bytes: u64, loc: Loc) -> Expr {
    Expr::folded(Value::Int(bytes.into()), Type::SIZE, loc)
}

impl Checker {
    /// The complete type of an operand that is not evaluated, and the operand if it is an expression.
    fn measured(&mut self, operand: &ast::TypeOrExpr, loc: Loc) -> Checked<(Type, Option<Expr>)> {
        let (ty, expr) = match operand {
            ast::TypeOrExpr::Type(ty) => (self.plain_type(ty).map(|ty| self.non_reference(ty))?, None),
            ast::TypeOrExpr::Expr(expr) => {
                self.unevaluated(|checker| checker.typed_expr(expr)).map(|expr| (expr.ty, Some(expr)))?
            }
        };
        if self.as_function(ty).is_some()
            || expr.as_ref().is_some_and(|expr| expr.is_glvalue() && self.bit_field_width(expr).is_some())
        {
            bail!(self, loc, "invalid-operands", "a function or a bit-field has no size or alignment");
        }
        Ok((ty, expr))
    }

    pub(super) fn sizeof_expr(&mut self, operand: &ast::TypeOrExpr, loc: Loc) -> Checked<Expr> {
        let (ty, expr) = self.measured(operand, loc)?;
        if let Some(size) = expr.and_then(|expr| self.variable_size(&expr)) {
            return Ok(size);
        }
        self.require_complete(ty, loc)?;
        Ok(size(self.size_of(ty), loc))
    }

    pub(super) fn alignof_expr(&mut self, operand: &ast::TypeOrExpr, loc: Loc) -> Checked<Expr> {
        let (ty, expr) = self.measured(operand, loc)?;
        let ty = self.innermost_element(ty);
        self.require_complete(ty, loc)?;
        let declared = match expr.map(|expr| expr.kind) {
            Some(ExprKind::Variable(variable)) => self[variable].attrs.align,
            Some(ExprKind::Field(_, field)) => self[field].attrs.align,
            _ if let ast::TypeOrExpr::Type(written) = operand => {
                self.typedef_alignment(&written.specs, &written.declarator)
            }
            _ => None,
        };
        Ok(size(self.align_of(ty).max(declared.unwrap_or(1).into()), loc))
    }

    pub(super) fn typeid_expr(&mut self, operand: &ast::TypeOrExpr, loc: Loc) -> Checked<Expr> {
        let info = match self.std_entity("type_info") {
            Some(Entity::Tag(info)) if self.is_complete(info) => info.with_cv(Cv::CONST),
            _ => bail!(self, loc, "missing-header", "`typeid` needs `#include <typeinfo>`"),
        };
        let ty = match operand {
            ast::TypeOrExpr::Type(ty) => self.plain_type(ty).map(|ty| self.non_reference(ty))?,
            ast::TypeOrExpr::Expr(written) => {
                let value = self.unevaluated(|checker| checker.typed_expr(written))?;
                if let Some(class) = self.as_class(value.ty)
                    && self.is_complete(value.ty)
                    && value.is_glvalue()
                    && self[class].flags.contains(ClassFlags::POLYMORPHIC)
                {
                    return Ok(Expr::lvalue(ExprKind::DynamicTypeInfo(Box::new(self.typed_expr(written)?)), info, loc));
                }
                value.ty
            }
        };
        if self.as_class(ty).is_some() {
            self.require_complete(ty, loc)?;
        }
        Ok(Expr::lvalue(ExprKind::TypeInfo(ty.unqualified()), info, loc))
    }

    pub(super) fn offsetof_expr(&mut self, ty: &ast::TypeExpr, designator: &ast::Expr, loc: Loc) -> Checked<Expr> {
        let ty = self.plain_type(ty)?;
        Ok(size(self.designated_offset(ty, designator)?.1, loc))
    }

    /// The type and the offset of the subobject of a `whole`.
    fn designated_offset(&mut self, whole: Type, designator: &ast::Expr) -> Checked<(Type, u64)> {
        let loc = designator.loc;
        let ((ty, mut offset), name) = match &designator.kind {
            ast::ExprKind::Name(name) => ((whole, 0), name),
            ast::ExprKind::Member { object, is_arrow: false, name } => (self.designated_offset(whole, object)?, name),
            ast::ExprKind::Subscript(array, index) => {
                let (ty, offset) = self.designated_offset(whole, array)?;
                let element = self
                    .element_type(ty)
                    .ok_or_else(|| error!(self, loc, "invalid-operands", "`{}` is not an array", self.type_name(ty)))?;
                let index = self.expr(index).and_then(|index| self.integer_operand(index))?;
                return Ok((
                    element,
                    offset.wrapping_add(self.size_of(element).wrapping_mul(self.constant_int(&index)? as u64)),
                ));
            }
            _ => bail!(self, loc, "invalid-operands", "`offsetof` needs a member"),
        };
        let class = self
            .as_class(ty)
            .ok_or_else(|| error!(self, loc, "not-a-class", "`{}` has no members", self.type_name(ty)))?;
        let scope = Some(NameScope::Class(class));
        let found = self.lookup_in(scope, decl_name(&name.last.id), Wanted::Anything, loc)?;
        let field = match self.only_entity(&found, scope, &name.last)? {
            Entity::Field(field) if self[field].bit_width.is_none() => field,
            _ => bail!(self, loc, "invalid-operands", "this member has no offset"),
        };
        let path = self.field_path(field).0;
        offset += self.fixed_base_offset(class, self[path[0]].class, true, loc)? as u64;
        offset += path.iter().map(|&field| self.field_offset_bits(field) / 8).sum::<u64>();
        Ok((self[field].ty, offset))
    }
}
