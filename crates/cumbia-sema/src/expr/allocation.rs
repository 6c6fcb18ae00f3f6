//! `new` and `delete`, and the choice of the functions that get and free the memory.

use crate::decl::TagUse;
use crate::display::name_text;
use crate::init::InitKind;
use crate::lookup::Wanted;
use crate::overload::Call;
use crate::prelude::*;

/// `__STDCPP_DEFAULT_NEW_ALIGNMENT__`.
const DEFAULT_ALIGNMENT: u64 = 16;

impl Checker {
    pub(super) fn new_expr(&mut self, new: &ast::New, loc: Loc) -> Checked<Expr> {
        let (mut ty, mut count) = self.allocated_type(&new.ty)?;
        let (placement, (kind, args)) = (self.expr_list(&new.placement)?, self.initializer_args(&new.init)?);
        let is_array = count.is_some() || matches!(self[ty], TypeKind::Array(..));
        if let (None, TypeKind::Array(element, length)) = (&count, self[ty]) {
            let listed = args.first().and_then(Expr::as_list).map(|elements| elements.len() as u64);
            let length =
                length.or(listed).ok_or_else(|| error!(self, loc, "array-length", "this array needs a length"))?;
            (ty, count) = (element.with_cv(ty.cv()), Some(Expr::int(length.into(), Type::SIZE, loc)));
        }
        ty = self.deduce_placeholder(ty, &args, kind, loc)?;
        if self.is_reference(ty) || self.as_function(ty).is_some() {
            bail!(self, loc, "invalid-type", "`new` cannot make a `{}`", self.type_name(ty));
        }
        self.require_complete(ty, loc)?;
        let class = self.as_class(self.innermost_element(ty));
        if let Some(class) = class {
            self.reject_abstract(class, loc)?;
        }
        let value =
            if is_array { self.new_elements(ty, kind, args, loc)? } else { self.initialize(ty, kind, args, loc)? };
        let searched = class.filter(|_| !new.is_global);
        let (allocate, passes_alignment, placement) = self.allocation(ty, searched, is_array, placement, loc)?;
        let params = self.signature(allocate).params.clone();
        let deallocate = if placement.is_empty() {
            self.quietly(|checker| checker.usual_deallocation(ty, searched, is_array, loc))
        } else {
            let functions =
                self.memory_functions(searched, if is_array { Operator::DeleteArray } else { Operator::Delete });
            let plain = functions.iter().filter_map(|binding| {
                if let Entity::Function(function) = binding.entity { Some(function) } else { None }
            });
            plain.into_iter().find(|&function| self.signature(function).params.get(1..) == params.get(1..))
        };
        let is_in_place = self[allocate].class().is_none() && params.get(1..) == Some(&[self.pointer_to(Type::VOID)]);
        let has_cookie = is_array && !is_in_place && self.needs_cookie(ty, loc);
        let new = New { ty, count, allocate, passes_alignment, placement, deallocate, has_cookie, value };
        Ok(Expr::prvalue(ExprKind::New(Box::new(new)), self.pointer_to(ty), loc))
    }

    /// The type, and the length that is written after it, which need not be constant.
    fn allocated_type(&mut self, written: &ast::TypeExpr) -> Checked<(Type, Option<Expr>)> {
        let Some((ast::DeclaratorOp::Array(Some(length)), inner)) = written.declarator.ops.split_last() else {
            return Ok((self.type_expr(written)?, None));
        };
        let base = self.specs_type(&written.specs, TagUse::Mention)?;
        let element = self.apply_ops(base, inner, written.specs.loc)?;
        let length = self.expr(length).and_then(|length| self.integer_operand(length))?;
        Ok((element, Some(self.convert(length, Type::SIZE)?)))
    }

    fn new_elements(&mut self, element: Type, kind: InitKind, mut args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let ty = self.array_of(element, None);
        let (elements, filler) = match (kind, args.pop()) {
            (InitKind::Default, _) => (Vec::new(), Some(self.default_initialize(element, loc)?)),
            (_, None) => (Vec::new(), Some(self.value_initialize(element, loc)?)),
            (InitKind::Braces, Some(list)) => {
                let listed = if let ExprKind::Array { elements, .. } = self.convert(list, ty)?.kind {
                    elements
                } else {
                    Vec::new()
                };
                (listed, self.quietly(|checker| checker.convert(Expr::list(Vec::new(), loc), element)))
            }
            _ => bail!(self, loc, "initializer", "an array is initialized with braces"),
        };
        Ok(Expr::prvalue(ExprKind::Array { elements, filler: filler.map(Box::new) }, ty, loc))
    }

    /// The class's own functions for this operator, else the global ones.
    fn memory_functions(&mut self, class: Option<ClassId>, operator: Operator) -> Found {
        let name = DeclName::Operator(operator);
        let own = class.map(|class| self.lookup_member(class, name, Wanted::Anything)).filter(|own| !own.is_empty());
        // A placement form may be declared after the template that uses it, where its instantiation sees it.
        let env = self.scopes.namespace_env(NamespaceId(0), self.items.horizon.max(self.env.position));
        own.unwrap_or_else(|| {
            self.with_env(env, |checker| checker.lookup_in_namespace(NamespaceId(0), name, Wanted::Anything))
        })
    }

    /// `std::align_val_t`, if objects of this type need it.
    fn alignment_type(&mut self, ty: Type) -> Option<Type> {
        if self.standard() < Standard::Cxx17 || !self.is_complete(ty) || self.align_of(ty) <= DEFAULT_ALIGNMENT {
            return None;
        }
        if let Entity::Tag(ty) = self.std_entity("align_val_t")? { Some(ty) } else { None }
    }

    /// The function, whether it takes the alignment, and the converted placement arguments.
    fn allocation(
        &mut self,
        ty: Type,
        class: Option<ClassId>,
        is_array: bool,
        placement: Vec<Expr>,
        loc: Loc,
    ) -> Checked<(FunctionId, bool, Vec<Expr>)> {
        let operator = if is_array { Operator::NewArray } else { Operator::New };
        let functions = self.memory_functions(class, operator);
        let mut args = vec![Expr::int(1, Type::SIZE, loc)];
        args.extend(self.alignment_type(ty).map(|alignment| Expr::int(1, alignment, loc)));
        let mut leading = args.len();
        args.extend(placement);
        let mut chosen = self.resolve(&functions, &Call::new(&args, loc));
        if chosen.is_err() && leading == 2 {
            args.remove(1);
            leading = 1;
            chosen = self.resolve(&functions, &Call::new(&args, loc));
        }
        let what = |_: &Self| format!("`{}`", name_text(DeclName::Operator(operator)));
        let chosen =
            chosen.map_err(|unmatched| self.report_unmatched(unmatched, &functions, &Call::new(&args, loc), what))?;
        let function = self.accept(&chosen, class, loc)?;
        Ok((function, leading == 2, self.convert_arguments(function, args, loc)?.split_off(leading)))
    }

    /// The `operator delete` that a virtual destructor of the class calls.
    pub fn class_deallocation_function(&mut self, class: ClassId) -> Option<FunctionId> {
        let env = self.scopes.namespace_env(self.enclosing_namespace(Owner::Class(class)), u32::MAX);
        let env = self.child_env(env, crate::scope::ScopeKind::Class(class));
        self.with_env(env, |checker| {
            checker.usual_deallocation(checker.class_type(class), Some(class), false, checker[class].loc).ok()
        })
    }

    fn usual_deallocation(
        &mut self,
        ty: Type,
        class: Option<ClassId>,
        is_array: bool,
        loc: Loc,
    ) -> Checked<FunctionId> {
        let operator = if is_array { Operator::DeleteArray } else { Operator::Delete };
        let mut functions = self.memory_functions(class, operator);
        self.retain_best_side(&mut functions);
        let mut forms = vec![vec![], vec![Type::SIZE]];
        // As in g++, a global function is given the size wherever that is known.
        let knows_size = !ty.is_void()
            && (!is_array
                || self.as_class(self.innermost_element(ty)).is_some_and(|class| self.destructor(class).is_some()));
        if knows_size
            && !self.target().is_device()
            && functions.iter().all(|binding| matches!(binding.owner, Owner::Namespace(_)))
        {
            forms.reverse();
        }
        if let Some(alignment) = self.alignment_type(ty) {
            let aligned: Vec<_> = forms.iter().map(|form| [&form[..], &[alignment]].concat()).collect();
            forms.splice(0..0, aligned);
        }
        let chosen = forms.iter().find_map(|form| {
            functions.iter().find_map(|binding| match binding.entity {
                Entity::Function(function) if self.signature(function).params.get(1..) == Some(form) => {
                    Some((binding, function))
                }
                _ => None,
            })
        });
        let name = DeclName::Operator(operator);
        let (binding, function) =
            chosen.ok_or_else(|| error!(self, loc, "no-match", "no `{}` takes only the pointer", name_text(name)))?;
        self.check_access(binding.owner, binding.access, class, name, loc)?;
        self.use_function(function, loc).map(|()| function)
    }

    /// The calls that get and free a coroutine's frame. The promise's `operator new` may take the coroutine's `args`.
    pub(crate) fn frame_memory(
        &mut self,
        promise: ClassId,
        size: Expr,
        frame: Expr,
        args: Vec<Expr>,
        loc: Loc,
    ) -> Checked<(Expr, Expr)> {
        let functions = self.memory_functions(Some(promise), Operator::New);
        let is_own = functions.iter().any(|binding| matches!(binding.owner, Owner::Class(_)));
        let set = OverloadSet::free(DeclName::Operator(Operator::New), functions);
        let callee = Expr::unresolved(crate::operand::UnresolvedKind::Overloads(set), loc);
        let with_args = is_own
            .then(|| self.quietly(|checker| checker.call(callee.clone(), [vec![size.clone()], args].concat(), loc)));
        let allocate = with_args.flatten().map_or_else(|| self.call(callee, vec![size.clone()], loc), Ok)?;
        let function = self.usual_deallocation(Type::CHAR, Some(promise), false, loc)?;
        let args = [frame, size].into_iter().take(self.signature(function).params.len()).collect();
        Ok((allocate, Expr::prvalue(ExprKind::Call { callee: Callee::Function(function), args }, Type::VOID, loc)))
    }

    /// Whether `delete[]` needs to find the length of an array of these.
    fn needs_cookie(&mut self, ty: Type, loc: Loc) -> bool {
        let Some(class) = self.as_class(self.innermost_element(ty)) else { return false };
        let deallocate = self.quietly(|checker| checker.usual_deallocation(ty, Some(class), true, loc));
        self.destructor(class).is_some()
            || deallocate.is_some_and(|function| self.signature(function).params.get(1) == Some(&Type::SIZE))
    }

    pub(super) fn delete_expr(
        &mut self,
        is_global: bool,
        is_array: bool,
        operand: &ast::Expr,
        loc: Loc,
    ) -> Checked<Expr> {
        let pointer = self
            .expr(operand)
            .and_then(|operand| self.contextual(operand, |checker, ty| checker.pointee(ty).is_some()))?;
        let Some(ty) = self.pointee(pointer.ty).filter(|&ty| self.as_function(ty).is_none()) else {
            return Err(self.invalid_operands("delete", &[pointer], loc));
        };
        let class = self.as_class(self.innermost_element(ty));
        if let Some(class) = class {
            self.require_complete(ty, loc)?;
            self.require_destructor(class, loc)?;
        }
        let deallocate = self.usual_deallocation(ty, class.filter(|_| !is_global), is_array, loc)?;
        let has_cookie = is_array && self.needs_cookie(ty, loc);
        Ok(Expr::prvalue(
            ExprKind::Delete(Box::new(Delete { pointer, is_array, has_cookie, is_global, deallocate })),
            Type::VOID,
            loc,
        ))
    }
}
