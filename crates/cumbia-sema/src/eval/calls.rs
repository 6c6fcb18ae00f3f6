//! Finds the function that a call reaches and the object that it runs on, and runs it.

use super::expr::to_base;
use super::memory::Lifetime;
use super::stmt::Flow;
use super::{Frame, Machine, Outcome, UNSUPPORTED};
use crate::prelude::*;

impl Machine<'_> {
    /// A result of class type initializes `result`. A reference is given as an address.
    pub(super) fn call(
        &mut self,
        call: &Expr,
        callee: &Callee,
        args: &[Expr],
        result: Option<&Address>,
    ) -> Outcome<Value> {
        let (called, function, this) = self.callee(callee)?;
        if self.is_global_operator(function, [Operator::Delete, Operator::DeleteArray]) {
            return self.value(&args[0]).and_then(|pointer| self.free(&pointer));
        }
        let declared = &self.checker[function];
        // As in GCC, a call of the C library is a call of the builtin with that name.
        if let (DeclName::Ident(name), None) = (declared.name, result)
            && declared.flags.contains(FunctionFlags::C_LINKAGE | FunctionFlags::SYSTEM)
            && !declared.is(FunctionFlags::CONSTEXPR)
        {
            return self.library_function(name.as_str(), args, call.ty);
        }
        let value = self.invoke(function, this, args, result)?;
        if function == called { Ok(value) } else { self.covariant(value, function, called) }
    }

    /// The function that is named, the one that runs, and its `this`.
    fn callee(&mut self, callee: &Callee) -> Outcome<(FunctionId, FunctionId, Option<Address>)> {
        let (object, method, is_virtual) = match callee {
            &Callee::Function(function) => return Ok((function, function, None)),
            Callee::Pointer(pointer) => {
                let pointer = self.value(pointer)?;
                let AddressBase::Function(function) = self.target(pointer)?.base else { return Err(UNSUPPORTED) };
                return Ok((function, function, None));
            }
            Callee::Method { object, method, is_virtual } => (self.place(object)?, *method, *is_virtual),
            Callee::MemberPointer { object, pointer } => {
                let (object, Member::Function(method)) = self.member_of(object, pointer)? else {
                    return Err(UNSUPPORTED);
                };
                (object, method, self.checker[method].is(FunctionFlags::VIRTUAL))
            }
        };
        if !is_virtual {
            return Ok((method, method, Some(object)));
        }
        let (depth, complete) = self.most_derived(&object)?;
        let overrider = self.checker.final_overrider(complete, method);
        let class = self.checker[overrider].class().ok_or(UNSUPPORTED)?;
        let this = self.relatives(&object, depth, class).into_iter().next().ok_or(UNSUPPORTED)?;
        Ok((method, overrider, Some(this)))
    }

    pub(super) fn invoke(
        &mut self,
        function: FunctionId,
        this: Option<Address>,
        args: &[Expr],
        result: Option<&Address>,
    ) -> Outcome<Value> {
        if !self.checker[function].is(FunctionFlags::CONSTEXPR | FunctionFlags::CONSTEVAL) {
            return Err(super::builtins::NOT_CONSTEXPR);
        }
        // The arguments come first because they often fail, which saves instantiating the body.
        let mut params = SmallVec::<[Address; 4]>::new();
        for arg in args {
            params.push(self.create(arg.ty, Lifetime::FullExpression, arg)?);
        }
        let body = self.checker.body(function).ok_or("it calls a function that is not defined here")?;
        let frame = Frame {
            is_call: true,
            first_object: self.objects.len(),
            this,
            result: result.cloned(),
            ..Frame::default()
        };
        let caller = std::mem::replace(&mut self.frame, frame);
        let outcome = self.nested(|machine| {
            machine.scope(|machine| {
                for (&variable, object) in body.params.iter().zip(&params) {
                    machine.bind_parameter(variable, object);
                }
                machine.run_body(function, &body)
            })
        });
        self.frame = caller;
        outcome
    }

    fn run_body(&mut self, function: FunctionId, body: &Body) -> Outcome<Value> {
        let outer = self.constructing.len();
        let mut outcome = Ok(());
        if let (DeclName::Constructor, Some(class)) = (self.checker[function].name, self.checker[function].class()) {
            self.constructing.extend(self.frame.this.clone());
            outcome = self.initialize_subobjects(class, &body.inits);
        }
        let destroyed = self
            .frame
            .this
            .clone()
            .zip(self.checker[function].class())
            .filter(|_| self.checker[function].name == DeclName::Destructor);
        self.constructing.extend(destroyed.as_ref().map(|destroyed| destroyed.0.clone()));
        let mut flow = outcome.and_then(|()| self.statement(&body.block));
        if let (Some((this, class)), true) = (destroyed, flow.is_ok()) {
            flow = self.destroy_subobjects(&this, class).and(flow);
        }
        self.constructing.truncate(outer);
        match flow? {
            Flow::Return(value) => Ok(value),
            _ if self.checker.signature(function).result.is_void() => Ok(Value::Indeterminate),
            _ => Err("it flows off the end of a function that returns a value"),
        }
    }

    /// The dynamic type of a base subobject, and how much of its path leads to the object of that type.
    pub(super) fn most_derived(&self, object: &Address) -> Outcome<(usize, ClassId)> {
        let complete = object.path.iter().rposition(|step| !matches!(step, Step::Base(..))).map_or(0, |last| last + 1);
        let encloses = |outer: &&Address| outer.base == object.base && object.path.starts_with(&outer.path);
        let under_construction = self.constructing.iter().rfind(encloses).map(|outer| outer.path.len());
        let depth = under_construction.map_or(complete, |depth| depth.max(complete));
        let class = self.type_at(&object.base, &object.path[..depth]).and_then(|ty| self.checker.as_class(ty));
        Ok((depth, class.ok_or("it needs the dynamic type of an object that is not known")?))
    }

    /// The subobjects of class `class` that the classes around `object` have, nearest first, out to `depth`.
    fn relatives(&self, object: &Address, depth: usize, class: ClassId) -> Vec<Address> {
        let relative = |length: usize| {
            let outer = Address { base: object.base.clone(), path: object.path[..length].to_vec() };
            match self.checker.as_class(self.type_at(&outer.base, &outer.path)?)? {
                derived if derived == class => Some(outer),
                derived => Some(to_base(outer, &self.checker.base_path(derived, class)?)),
            }
        };
        (depth..=object.path.len()).rev().filter_map(relative).collect()
    }

    /// The member that `object.*pointer` names, and the object of the member's own class.
    pub(super) fn member_of(&mut self, object: &Expr, pointer: &Expr) -> Outcome<(Address, Member)> {
        let address = self.place(object)?;
        let Value::MemberPointer(member, offset) = self.value(pointer)? else {
            return Err("it goes through a null member pointer");
        };
        let class = match member {
            Member::Field(field) => self.checker[field].class,
            Member::Function(function) => self.checker[function].class().ok_or(UNSUPPORTED)?,
        };
        if self.checker.as_class(object.ty) == Some(class) && offset == 0 {
            return Ok((address, member));
        }
        let wanted = self.checker.address_offset(&address) + offset;
        let mut candidates = self.relatives(&address, self.most_derived(&address)?.0, class).into_iter();
        let found = candidates.find(|candidate| self.checker.address_offset(candidate) == wanted);
        Ok((found.ok_or("it names a member that the object does not have")?, member))
    }
}
