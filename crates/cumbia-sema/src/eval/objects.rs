//! Initializes classes and arrays in place, so that `this` and pointers into them hold while they are built.

use super::memory::{any_address, inside, pointer};
use super::{Machine, Outcome, UNSUPPORTED};
use crate::prelude::*;

impl Machine<'_> {
    /// Initializes the object or reference at `object`.
    pub(super) fn initialize(&mut self, object: &Address, expr: &Expr) -> Outcome<()> {
        if !self.needs_object(expr) {
            let value = self.operand(expr)?;
            return self.store(object, value);
        }
        self.step(expr, |machine| machine.initialize_aggregate(object, expr))
    }

    fn initialize_aggregate(&mut self, object: &Address, expr: &Expr) -> Outcome<()> {
        match &expr.kind {
            ExprKind::Uninitialized => Ok(()),
            ExprKind::Constant(value) => self.store(object, value.clone()),
            ExprKind::Zero => self.store(object, self.checker.zero_value(expr.ty)),
            ExprKind::Load(source) => {
                let address = self.place(source)?;
                let value = self.load(&address, expr.ty.with_cv(source.ty.cv()))?;
                self.store(object, value)
            }
            ExprKind::Construct { constructor, args, zero_first } => {
                let class = self.checker.as_class(expr.ty).ok_or(UNSUPPORTED)?;
                let start =
                    if *zero_first { self.checker.zero_value(expr.ty) } else { self.checker.blank_value(class) };
                self.store(object, start)?;
                self.invoke(*constructor, Some(object.clone()), args, None).map(drop)
            }
            ExprKind::Record(values) => {
                let class = self.checker.as_class(expr.ty).ok_or(UNSUPPORTED)?;
                self.store(object, self.checker.blank_value(class))?;
                values.iter().enumerate().try_for_each(|(index, value)| {
                    let step = match index.checked_sub(self.checker[class].bases.len()) {
                        Some(field) => Step::Field(*self.checker[class].fields.get(field).ok_or(UNSUPPORTED)?),
                        None => Step::Base(class, index as u32),
                    };
                    self.initialize_part(object, step, value)
                })
            }
            ExprKind::Union(field, value) => self.initialize_part(object, Step::Field(*field), value),
            ExprKind::Array { elements, filler } => self.initialize_array(object, expr.ty, elements, filler.as_deref()),
            ExprKind::ArrayCopy { source, element } => self.copy_array(object, expr.ty, source, element),
            ExprKind::Call { callee, args } => self.call(expr, callee, args, Some(object)).map(drop),
            _ => self.forward(expr, |machine, operand| machine.initialize(object, operand)),
        }
    }

    fn initialize_part(&mut self, object: &Address, step: Step, value: &Expr) -> Outcome<()> {
        if let ExprKind::DefaultMemberInit(_) = value.kind {
            self.frame.aggregate = Some(object.clone());
        }
        self.initialize(&inside(object, step), value)
    }

    fn initialize_array(
        &mut self,
        object: &Address,
        ty: Type,
        elements: &[Expr],
        filler: Option<&Expr>,
    ) -> Outcome<()> {
        let TypeKind::Array(element, length) = self.checker[ty] else { return Err(UNSUPPORTED) };
        let at = |index: u64| inside(object, Step::Index(element, index));
        let shared = match filler.map(|filler| &filler.kind) {
            Some(ExprKind::Zero) => Some(self.checker.zero_value(element)),
            Some(ExprKind::Constant(value)) => Some(value.clone()),
            Some(ExprKind::Uninitialized) | None => Some(Value::Indeterminate),
            Some(_) => None,
        };
        let is_shared = shared.is_some();
        self.store(object, Value::Array(Vec::new(), Box::new(shared.unwrap_or(Value::Indeterminate))))?;
        for (value, index) in elements.iter().zip(0..) {
            self.initialize(&at(index), value)?;
        }
        let (Some(filler), false) = (filler, is_shared) else { return Ok(()) };
        let (first, length) = (elements.len() as u64, length.unwrap_or(0));
        for index in first..length {
            self.full_expression(|machine| machine.initialize(&at(index), filler))?;
            // A filler names no local object, so the elements differ only if they point into themselves.
            if index == first && length - first > 1 {
                let value = self.load(&at(index), element)?;
                if !any_address(&value, &|address| address.base == object.base) {
                    let Value::Array(mut leading, _) = self.load(object, ty.unqualified())? else {
                        return Err(UNSUPPORTED);
                    };
                    leading.truncate(elements.len());
                    return self.store(object, Value::Array(leading, Box::new(value)));
                }
            }
        }
        Ok(())
    }

    fn copy_array(&mut self, object: &Address, ty: Type, source: &Expr, initializer: &Expr) -> Outcome<()> {
        let TypeKind::Array(element, Some(length)) = self.checker[ty] else { return Err(UNSUPPORTED) };
        let source = self.place(source)?;
        let outer = self.frame.array_source.take();
        for step in (0..length).map(|index| Step::Index(element, index)) {
            self.frame.array_source = Some(inside(&source, step));
            self.initialize(&inside(object, step), initializer)?;
        }
        self.frame.array_source = outer;
        Ok(())
    }

    /// Runs the member initializers of a constructor.
    pub(super) fn initialize_subobjects(&mut self, class: ClassId, inits: &[SubobjectInit]) -> Outcome<()> {
        let this = self.frame.this.clone().ok_or(UNSUPPORTED)?;
        if self.checker[class].flags.contains(ClassFlags::HAS_VIRTUAL_BASES) {
            return Err("it constructs a class that has a virtual base");
        }
        for init in inits {
            let mut object = this.clone();
            match &init.target {
                Subobject::This | Subobject::VirtualBase(_) => {}
                Subobject::Base(index) => object.path.push(Step::Base(class, *index)),
                Subobject::Field(fields) => object.path.extend(fields.iter().copied().map(Step::Field)),
            }
            if matches!(init.value.kind, ExprKind::Uninitialized) {
                continue;
            }
            self.frame.aggregate = Some(this.clone());
            self.full_expression(|machine| machine.initialize(&object, &init.value))?;
        }
        Ok(())
    }

    /// Converts the result of a virtual call to the class that the called declaration returns.
    pub(super) fn covariant(&mut self, result: Value, overrider: FunctionId, called: FunctionId) -> Outcome<Value> {
        let checker = &*self.checker;
        let class = |function| {
            let ty = checker.signature(function).result;
            checker.as_class(checker.pointee(ty).or(checker.referent(ty))?)
        };
        match (class(overrider), class(called)) {
            (Some(derived), Some(base)) if derived != base && result != Value::Null => {
                let path = checker.base_path(derived, base).ok_or(UNSUPPORTED)?;
                Ok(pointer(super::expr::to_base(self.target(result)?, &path)))
            }
            _ => Ok(result),
        }
    }
}
