//! Special member functions: which are implicitly declared, and what a defaulted one does.
//!
//! A defaulted member is deleted exactly if its body does not check, and trivial exactly if that body runs no code.

use crate::init::InitKind;
use crate::lookup::Wanted;
use crate::prelude::*;
use crate::scope::ScopeKind;

const ASSIGN: DeclName = DeclName::Operator(Operator::Assign);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Special {
    DefaultConstructor,
    CopyConstructor,
    MoveConstructor,
    CopyAssignment,
    MoveAssignment,
    Destructor,
}

/// Whether default member initializers are checked, or only noted: they may not be ready when a constructor is settled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Defaults {
    Checked,
    Skipped,
}

impl Checker {
    pub(crate) fn special_kind(&self, function: FunctionId) -> Option<Special> {
        let Function { name, instance, inherited, ref state, .. } = self[function];
        let class =
            self[function].class().filter(|_| instance.is_none() && inherited.is_none() && state.template.is_none())?;
        let first = self.signature(function).params.first().copied();
        let takes_own =
            first.is_some_and(|ty| self.as_class(self.non_reference(ty)) == Some(class)) && state.required_params <= 1;
        let is_move = first.is_some_and(|ty| matches!(self[ty], TypeKind::RvalueRef(_)));
        match (name, takes_own, is_move) {
            (DeclName::Destructor, ..) => Some(Special::Destructor),
            (DeclName::Constructor, true, false) => Some(Special::CopyConstructor),
            (DeclName::Constructor, true, true) => Some(Special::MoveConstructor),
            (DeclName::Constructor, ..) if state.required_params == 0 => Some(Special::DefaultConstructor),
            (ASSIGN, true, false) => Some(Special::CopyAssignment),
            (ASSIGN, true, true) => Some(Special::MoveAssignment),
            _ => None,
        }
    }

    /// The class's own members of this name that are not templates, without declaring implicit ones.
    fn plain_members(&mut self, class: ClassId, name: DeclName) -> SmallVec<[FunctionId; 4]> {
        let bindings = self[class].state.members.get(&name).cloned().unwrap_or_default();
        let functions: SmallVec<[_; 4]> =
            bindings.iter().filter_map(|binding| self.plain_function(binding.entity)).collect();
        functions.into_iter().filter(|&function| self[function].class() == Some(class)).collect()
    }

    /// The class's special members of this name, implicit ones included, with their kinds.
    pub(crate) fn special_members(&mut self, class: ClassId, name: DeclName) -> SmallVec<[(Special, FunctionId); 4]> {
        self.declare_implicit_members(class, name);
        let functions = self.plain_members(class, name);
        let specials = functions.iter().filter_map(|&function| {
            let kind = self.special_kind(function)?;
            self.is_eligible(function, &functions).then_some((kind, function))
        });
        let specials: SmallVec<[_; 4]> = specials.collect();
        specials.iter().for_each(|&(_, function)| self.settle(function));
        specials
    }

    pub(crate) fn declare_implicit_members(&mut self, class: ClassId, name: DeclName) {
        if name == DeclName::Operator(Operator::Binary(BinaryOp::Eq))
            && matches!(self[class].state.progress, Lazy::Done(()))
        {
            return self.declare_implicit_equality(class);
        }
        let Some(slot) =
            [DeclName::Constructor, ASSIGN, DeclName::Destructor].iter().position(|&special| special == name)
        else {
            return;
        };
        if !matches!(self[class].state.progress, Lazy::Done(()))
            || std::mem::replace(&mut self[class].state.has_implicit[slot], true)
        {
            return;
        }
        let ty = self.class_type(class);
        let has_written = |checker: &Self, name| {
            let mut members = checker[class].state.members.get(&name).into_iter().flatten();
            members.any(|binding| matches!(binding.entity, Entity::Pending(_)))
        };
        if name == DeclName::Destructor {
            if !has_written(self, name) {
                self.add_implicit(class, name, Signature::plain(Type::VOID, &[]));
            }
            return;
        }
        let mut written = self.plain_members(class, DeclName::Constructor);
        written.extend(self.plain_members(class, ASSIGN));
        let written = written.into_iter().filter(|&function| !self[function].is(FunctionFlags::IMPLICIT));
        let written: SmallVec<[Special; 4]> = written.filter_map(|function| self.special_kind(function)).collect();
        let has_move = written.contains(&Special::MoveConstructor) || written.contains(&Special::MoveAssignment);
        let has_copy = written.contains(&Special::CopyConstructor) || written.contains(&Special::CopyAssignment);
        // Before C++20 a closure cannot be made or assigned; since then one without captures can.
        let is_fixed_closure = self[class].state.closure.is_some()
            && (self.standard() < Standard::Cxx20 || !self[class].fields.is_empty());
        let (copy, result) = match name {
            DeclName::Constructor => (Special::CopyConstructor, Type::VOID),
            _ => (Special::CopyAssignment, self.lvalue_ref_to(ty)),
        };
        if name == DeclName::Constructor && !has_written(self, name) && !is_fixed_closure {
            self.add_implicit(class, name, Signature::plain(Type::VOID, &[]));
        }
        if !written.contains(&copy) {
            let source = if self.subobjects_copy_from_const(class, name, copy) { ty.with_cv(Cv::CONST) } else { ty };
            let param = self.lvalue_ref_to(source);
            let function = self.add_implicit(class, name, Signature::plain(result, &[param]));
            if has_move || (is_fixed_closure && name == ASSIGN) {
                self[function].flags |= FunctionFlags::DELETED;
            }
        }
        if !(has_move || has_copy || has_written(self, DeclName::Destructor) || (is_fixed_closure && name == ASSIGN)) {
            let param = self.rvalue_ref_to(ty);
            self.add_implicit(class, name, Signature::plain(result, &[param]));
        }
        if name == DeclName::Constructor {
            for base in self[class].state.inherits_constructors.clone() {
                for binding in self.own_members(base, name, Wanted::Anything, u32::MAX) {
                    let is_special = matches!(binding.entity, Entity::Function(function) if self.special_kind(function).is_some() && self.signature(function).params.len() <= 1 && (self.special_kind(function) != Some(Special::DefaultConstructor) || !has_written(self, name)));
                    if !is_special {
                        self.bind_member(class, name, binding.entity, binding.access);
                    }
                }
            }
        }
    }

    fn subobjects_copy_from_const(&mut self, class: ClassId, name: DeclName, copy: Special) -> bool {
        self.subobject_classes(class).into_iter().all(|inner| {
            self.declare_implicit_members(inner, name);
            self.plain_members(inner, name).into_iter().any(|function| {
                let param = self.signature(function).params.first();
                self.special_kind(function) == Some(copy)
                    && param.is_some_and(|&ty| self.referent(ty).is_none_or(Type::is_const))
            })
        })
    }

    pub(crate) fn subobject_classes(&self, class: ClassId) -> SmallVec<[ClassId; 4]> {
        let fields =
            self[class].fields.iter().filter_map(|&field| self.as_class(self.innermost_element(self[field].ty)));
        self[class].bases.iter().map(|base| base.class).chain(fields).collect()
    }

    pub(super) fn add_implicit(&mut self, class: ClassId, name: DeclName, signature: Signature) -> FunctionId {
        let function = self.new_implicit(class, name, signature);
        self.bind_member(class, name, Entity::Function(function), Access::Public);
        function
    }

    fn new_implicit(&mut self, class: ClassId, name: DeclName, signature: Signature) -> FunctionId {
        let mut flags = FunctionFlags::HAS_THIS
            | FunctionFlags::INLINE
            | FunctionFlags::CONSTEXPR
            | FunctionFlags::DEFAULTED
            | FunctionFlags::IMPLICIT;
        flags.set(FunctionFlags::SYSTEM, self[class].flags.contains(ClassFlags::SYSTEM));
        let function = self.synthesize_function(name, Owner::Class(class), signature, flags, self[class].loc);
        self[function].state.definition = Some(Definition::Defaulted);
        function
    }

    /// The constructor of `class` that passes its arguments on to a base's.
    pub(crate) fn inheriting_constructor(&mut self, class: ClassId, base: FunctionId) -> FunctionId {
        if let Some(known) = self[class].state.inheriting_constructors.iter().find(|entry| entry.0 == base) {
            return known.1;
        }
        let function = self.new_implicit(class, DeclName::Constructor, self.signature(base).clone());
        self[function].inherited = Some(base);
        self[function].state.required_params = self[base].state.required_params;
        // A library's can be trusted not to be deleted.
        self[function].state.is_settled = self.is_system(self[class].loc);
        self[class].state.inheriting_constructors.push((base, function));
        function
    }

    /// Finds out whether a defaulted member is deleted or trivial.
    pub(crate) fn settle(&mut self, function: FunctionId) {
        let entry = &mut self[function];
        if !entry.is(FunctionFlags::DEFAULTED)
            || entry.is(FunctionFlags::DELETED)
            || std::mem::replace(&mut entry.state.is_settled, true)
        {
            return;
        }
        let Some(body) = self.quietly(|checker| checker.defaulted_body(function, Defaults::Skipped)) else {
            self[function].flags |= FunctionFlags::DELETED;
            return;
        };
        let (Some(class), Some(kind)) = (self[function].class(), self.special_kind(function)) else { return };
        let is_trivial = match kind {
            Special::Destructor => {
                !self[function].is(FunctionFlags::VIRTUAL)
                    && self.subobject_classes(class).into_iter().all(|inner| self.destructor(inner).is_none())
            }
            _ => {
                !self[class].flags.intersects(ClassFlags::POLYMORPHIC | ClassFlags::HAS_VIRTUAL_BASES)
                    && (kind != Special::DefaultConstructor
                        || self[class].fields.iter().all(|&field| self[field].state.default.is_none()))
                    && !self.body_has(&body, &mut |_, expr| {
                        matches!(expr.kind, ExprKind::Call { .. } | ExprKind::Construct { .. })
                    })
            }
        };
        let has_chosen_member = kind == Special::DefaultConstructor
            && self[class].fields.iter().any(|&field| self[field].state.default.is_some());
        if is_trivial {
            self[function].flags |= FunctionFlags::TRIVIAL;
        } else if self[class].key == ClassKey::Union && !has_chosen_member {
            self[function].flags |= FunctionFlags::DELETED;
        }
    }

    pub(crate) fn is_implicitly_noexcept(&mut self, function: FunctionId) -> bool {
        let Some(class) = self[function].class() else { return false };
        if self[function].name == DeclName::Destructor {
            return self
                .subobject_classes(class)
                .into_iter()
                .all(|inner| self.destructor(inner).is_none_or(|destructor| self.is_noexcept(destructor)));
        }
        self.settle(function);
        self[function].is(FunctionFlags::TRIVIAL)
            || self
                .quietly(|checker| checker.defaulted_body(function, Defaults::Checked))
                .is_some_and(|body| !self.body_has(&body, &mut Self::throws_itself))
    }

    pub(crate) fn defaulted_body(&mut self, function: FunctionId, defaults: Defaults) -> Checked<Body> {
        let (loc, signature) = (self[function].loc, self.signature(function).clone());
        let kind = self.special_kind(function);
        let is_special = kind.is_some() || self[function].inherited.is_some();
        let Some(class) = (if is_special { self[function].class() } else { self.compared_class(function) }) else {
            bail!(self, loc, "misplaced", "only a special member or a comparison can be defaulted");
        };
        let position =
            self[class].state.definition.as_ref().map_or(self.env.position, |definition| definition.1.position);
        let env = self.scopes.namespace_env(self.enclosing_namespace(Owner::Class(class)), position);
        let env = self.child_env(env, ScopeKind::Class(class));
        let env = self.function_env(env, function);
        self.with_env(env, |checker| {
            let params: Vec<_> = signature.params.iter().map(|&ty| checker.new_parameter(None, ty, loc)).collect();
            let args: Vec<_> = params.iter().map(|&param| checker.forwarded(param, loc)).collect();
            let mut body = Body {
                params,
                inits: Vec::new(),
                block: Stmt { kind: StmtKind::Block(Vec::new()), loc },
                handlers: Vec::new(),
                coroutine: None,
            };
            match (kind, checker[function].inherited) {
                (_, Some(base)) => body.inits = checker.inheriting_inits(class, base, args, defaults, loc)?,
                (None, None) => {
                    return Ok(Body { block: checker.comparison_block(function, class, &body.params)?, ..body });
                }
                (Some(Special::CopyAssignment | Special::MoveAssignment), _) => {
                    body.block = checker.memberwise_assignment(class, &args[0])?
                }
                (Some(Special::CopyConstructor | Special::MoveConstructor), _) => {
                    body.inits = checker.memberwise_copy(class, &args[0])?
                }
                (Some(Special::DefaultConstructor), _) => {
                    body.inits = checker.subobject_inits(class, Vec::new(), defaults, loc)?
                }
                _ => {}
            }
            if checker[function].name != ASSIGN && checker[class].key != ClassKey::Union {
                for inner in checker.subobject_classes(class) {
                    checker.require_destructor(inner, loc)?;
                }
            }
            Ok(body)
        })
    }

    /// A parameter as `std::forward` would pass it on.
    pub(crate) fn forwarded(&self, param: VariableId, loc: Loc) -> Expr {
        let value = self.variable_expr(param, loc);
        if matches!(self[self[param].ty], TypeKind::LvalueRef(_)) { value } else { value.moved() }
    }

    fn inheriting_inits(
        &mut self,
        class: ClassId,
        constructor: FunctionId,
        args: Vec<Expr>,
        defaults: Defaults,
        loc: Loc,
    ) -> Checked<Vec<SubobjectInit>> {
        let declarer = self[constructor].class().ok_or(Failed)?;
        let bases = self[class].state.inherits_constructors.clone();
        let base = bases.into_iter().find(|&base| base == declarer || self.is_base_of(declarer, base)).ok_or(Failed)?;
        let constructor = if base == declarer { constructor } else { self.inheriting_constructor(base, constructor) };
        let args = self.convert_arguments(constructor, args, loc)?;
        let value =
            Expr::prvalue(ExprKind::Construct { constructor, args, zero_first: false }, self.class_type(base), loc);
        let target = self.base_subobject(class, base).ok_or(Failed)?;
        self.subobject_inits(class, vec![SubobjectInit { target, value }], defaults, loc)
    }

    fn memberwise_copy(&mut self, class: ClassId, source: &Expr) -> Checked<Vec<SubobjectInit>> {
        let mut inits = Vec::new();
        for (target, base) in self.bases_in_order(class) {
            let part = self.base_part(source.clone(), class, &target, base)?;
            inits.push(SubobjectInit { target, value: self.copy_subobject(self.class_type(base), part)? });
        }
        for field in self.value_fields(class) {
            let (ty, mut part) = (self[field].ty, self.field_of(source.clone(), field, source.loc));
            if matches!(self[ty], TypeKind::RvalueRef(_)) && !source.is_lvalue() {
                part = part.moved();
            }
            inits.push(SubobjectInit { target: Subobject::Field(vec![field]), value: self.copy_subobject(ty, part)? });
        }
        if self[class].key == ClassKey::Union && inits.iter().all(|init| matches!(init.value.kind, ExprKind::Load(_))) {
            let value = Expr::prvalue(ExprKind::Load(Box::new(source.clone())), self.class_type(class), source.loc);
            inits = vec![SubobjectInit { target: Subobject::This, value }];
        }
        Ok(inits)
    }

    fn base_part(&mut self, object: Expr, class: ClassId, target: &Subobject, base: ClassId) -> Checked<Expr> {
        let path = match *target {
            Subobject::Base(index) => Arc::from([(class, index)]),
            _ => self.base_path(class, base).ok_or(Failed)?,
        };
        let (ty, category) = (self.class_type(base).with_cv(object.ty.cv()), object.category);
        Ok(object.converted_as(Conversion::ToBase(path), ty, category))
    }

    /// The fields that hold something: not the unnamed bit-fields, nor a flexible array.
    pub(crate) fn value_fields(&self, class: ClassId) -> Vec<FieldId> {
        let holds_value = |&field: &FieldId| {
            (self[field].name.is_some() || self[field].bit_width.is_none())
                && !matches!(self[self[field].ty], TypeKind::Array(_, None))
        };
        self[class].fields.iter().copied().filter(holds_value).collect()
    }

    /// Direct-initializes an object, arrays included, from a glvalue of its type.
    pub(crate) fn copy_subobject(&mut self, ty: Type, source: Expr) -> Checked<Expr> {
        let loc = source.loc;
        let (Some(element), Some(from)) = (self.element_type(ty), self.element_type(source.ty)) else {
            return self.initialize(ty, InitKind::Direct, vec![source], loc);
        };
        let element = self.copy_subobject(element, Expr::new(ExprKind::ArraySource, from, source.category, loc))?;
        let kind = match element.kind {
            ExprKind::Load(_) => ExprKind::Load(Box::new(source)),
            _ => ExprKind::ArrayCopy { source: Box::new(source), element: Box::new(element) },
        };
        Ok(Expr::prvalue(kind, ty, loc))
    }

    fn memberwise_assignment(&mut self, class: ClassId, source: &Expr) -> Checked<Stmt> {
        let loc = source.loc;
        let this = self.this_object(class, Cv::empty(), loc);
        let mut statements = Vec::new();
        for (base, index) in self[class].bases.clone().into_iter().zip(0..) {
            let [target, part] = [&this, source]
                .map(|object| self.base_part(object.clone(), class, &Subobject::Base(index), base.class));
            statements.push(self.assign_subobject(target?, part?)?);
        }
        for field in self.value_fields(class) {
            if self.is_reference(self[field].ty) {
                bail!(self, loc, "deleted", "a class with a reference member cannot be assigned");
            }
            let [target, part] = [&this, source].map(|object| self.field_of(object.clone(), field, loc));
            statements.push(self.assign_subobject(target, part)?);
        }
        if self[class].key == ClassKey::Union
            && statements
                .iter()
                .all(|statement| matches!(&statement.kind, StmtKind::Expr(Expr { kind: ExprKind::Assign(..), .. })))
        {
            let whole = Expr::lvalue(ExprKind::Assign(Box::new(this.clone()), Box::new(source.clone())), this.ty, loc);
            statements = vec![Stmt { kind: StmtKind::Expr(whole), loc }];
        }
        statements.push(Stmt { kind: StmtKind::Return(Some(this)), loc });
        Ok(Stmt { kind: StmtKind::Block(statements), loc })
    }

    fn assign_subobject(&mut self, target: Expr, source: Expr) -> Checked<Stmt> {
        let loc = source.loc;
        let TypeKind::Array(_, Some(length)) = self[target.ty] else {
            let assignment = match self.as_class(target.ty) {
                Some(_) => self.call_member(target, ASSIGN, vec![source], true, loc)?,
                None => self.assignment(None, target, source, loc)?,
            };
            return Ok(Stmt { kind: StmtKind::Expr(self.discarded(assignment)?), loc });
        };
        let counter = self.new_local(None, Type::SIZE, Some(Expr::int(0, Type::SIZE, loc)), loc);
        let index = self.variable_expr(counter, loc);
        let part = self.subscript(source.clone(), index.clone(), loc)?;
        let element = self.subscript(target.clone(), index.clone(), loc)?;
        let each = self.assign_subobject(element, part.clone().viewed_as(part.ty, source.category))?;
        if matches!(&each.kind, StmtKind::Expr(Expr { kind: ExprKind::Assign(..), .. })) {
            let ty = target.ty;
            return Ok(Stmt {
                kind: StmtKind::Expr(Expr::lvalue(ExprKind::Assign(Box::new(target), Box::new(source)), ty, loc)),
                loc,
            });
        }
        let condition =
            Some(self.binary(BinaryOp::Lt, index.clone(), Expr::int(length.into(), Type::SIZE, loc), loc)?);
        let step = Some(self.unary(UnaryOp::PreIncrement, index, loc)?);
        let repeat = StmtKind::Loop { prelude: Vec::new(), condition, body: Box::new(each), step, unroll: None };
        Ok(Stmt {
            kind: StmtKind::Block(vec![Stmt { kind: StmtKind::Declare(counter), loc }, Stmt { kind: repeat, loc }]),
            loc,
        })
    }

    pub(crate) fn this_object(&mut self, class: ClassId, cv: Cv, loc: Loc) -> Expr {
        let pointer = self.pointer_to(self.class_type(class).with_cv(cv));
        self.deref(Expr::prvalue(ExprKind::This, pointer, loc))
    }

    pub(crate) fn declared_destructor(&mut self, class: ClassId) -> Option<FunctionId> {
        self.declare_implicit_members(class, DeclName::Destructor);
        let destructors = self.plain_members(class, DeclName::Destructor);
        destructors.iter().copied().find(|&destructor| self.is_eligible(destructor, &destructors))
    }

    /// Whether a special member's constraints hold, and no more constrained one of its kind does too.
    pub(super) fn is_eligible(&mut self, function: FunctionId, members: &[FunctionId]) -> bool {
        self.function_is_satisfied(function)
            && members.iter().all(|&other| {
                other == function
                    || self[other].signature != self[function].signature
                    || !self.is_more_constrained(other, function)
                    || !self.function_is_satisfied(other)
            })
    }

    /// The destructor, unless it is trivial.
    pub fn destructor(&mut self, class: ClassId) -> Option<FunctionId> {
        let destructor = self.declared_destructor(class)?;
        self.settle(destructor);
        let is_dropped_union =
            self[class].state.anonymous_object.is_some() && self[destructor].is(FunctionFlags::DELETED);
        (!self[destructor].is(FunctionFlags::TRIVIAL) && !is_dropped_union).then_some(destructor)
    }

    pub(crate) fn require_destructor(&mut self, class: ClassId, loc: Loc) -> Checked<()> {
        let destructor = self.declared_destructor(class).ok_or(Failed)?;
        self.check_access(Owner::Class(class), self[destructor].access, Some(class), DeclName::Destructor, loc)?;
        self.use_function(destructor, loc)
    }
}
