//! The constant evaluator: an interpreter of typed bodies that refuses whatever is undefined or not yet known.
//!
//! Each evaluation has a [`Machine`] of its own, because asking for a body or an initializer may start another. A
//! machine allocates nothing until it makes an object, so the usual small tree of integers is cheap.

mod arithmetic;
mod builtins;
mod calls;
mod expr;
mod float;
mod lifetime;
mod memory;
mod objects;
mod stmt;

use rustc_hash::FxHashMap;

pub(crate) use self::float::{float_fits, float_literal, int_fits_float};
use self::memory::{Lifetime, Object};
use crate::prelude::*;

const MAX_STEPS: u64 = 1 << 24;
/// Counts calls and nested evaluations together.
const MAX_DEPTH: u32 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotConstant {
    pub loc: Loc,
    pub reason: &'static str,
}

/// The error is the reason why an expression is not constant.
type Outcome<T> = Result<T, &'static str>;

const UNSUPPORTED: &str = "this operation cannot be done at compile time";

#[derive(Default)]
pub(crate) struct Evaluator {
    /// `None` while the initializer is being evaluated, and if it is not constant.
    initializers: FxHashMap<VariableId, Option<Initialized>>,
    depth: u32,
}

struct Initialized {
    value: Value,
    /// It can be emitted as data, but is no constant expression.
    is_folded: bool,
}

struct Machine<'a> {
    checker: &'a mut Checker,
    /// The living objects, in order of creation.
    objects: Vec<Object>,
    next_serial: u32,
    frame: Frame,
    /// The objects whose constructors are running, outermost first.
    constructing: Vec<Address>,
    /// The variable whose initializer this is. It is the first object.
    initializing: Option<VariableId>,
    /// The static variable whose initializer this is, and how many temporaries it has kept alive so far.
    extending: Option<(VariableId, u32)>,
    /// Whether to go beyond constant expressions, as far as other compilers do when they initialize data statically.
    may_fold: bool,
    has_folded: bool,
    steps: u64,
    failed_at: Option<Loc>,
}

#[derive(Default)]
struct Frame {
    is_call: bool,
    /// Where its objects begin.
    first_object: usize,
    /// The serial number of each parameter's object.
    params: SmallVec<[(VariableId, u32); 4]>,
    this: Option<Address>,
    /// The object that a result of class type initializes.
    result: Option<Address>,
    /// What `DefaultMemberInit` and `ArraySource` refer to.
    aggregate: Option<Address>,
    array_source: Option<Address>,
    /// The label of a `switch` that statements are being skipped to.
    seeking: Option<LabelId>,
}

impl Checker {
    /// The value of a manifestly constant-evaluated expression. That of a glvalue is its address.
    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value, NotConstant> {
        if let ExprKind::Constant(value) = &expr.kind {
            return Ok(value.clone());
        }
        let mut machine = Machine::new(self);
        let outcome = machine
            .nested(|machine| machine.scope(|machine| machine.operand(expr)))
            .and_then(|value| machine.permanent(value));
        outcome.map_err(|reason| NotConstant { loc: machine.failed_at.unwrap_or(expr.loc), reason })
    }

    /// The value that a variable starts with, if that is known at compile time. That of a reference is an address.
    pub fn constant_initializer(&mut self, variable: VariableId) -> Option<Value> {
        self.initialized(variable).map(|initialized| initialized.value.clone())
    }

    /// Why `constant_initializer` gives nothing, if the initializer is to blame.
    pub(crate) fn why_not_constant(&mut self, variable: VariableId) -> Option<NotConstant> {
        let initializer = self.variable_initializer(variable)?;
        self.run_initializer(variable, &initializer).err()
    }

    fn initialized(&mut self, variable: VariableId) -> Option<&Initialized> {
        if !self.evaluator.initializers.contains_key(&variable) {
            if self[variable].storage == Storage::Parameter {
                return None;
            }
            let initializer = self.variable_initializer(variable);
            let ty = self[variable].ty;
            let initialized = match initializer.as_deref() {
                None | Some(Expr { kind: ExprKind::Uninitialized, .. }) => {
                    // The initializer may be yet to come, so its absence is not remembered.
                    let is_zero = self[variable].storage != Storage::Automatic
                        && self[variable].is(VariableFlags::DEFINED)
                        && matches!(self[variable].state.initializer, Lazy::Done(_));
                    if !is_zero
                        && !self.as_class(ty).is_some_and(|class| initializer.is_some() && self.is_empty_class(class))
                    {
                        return None;
                    }
                    Some(Initialized { value: self.zero_value(ty), is_folded: false })
                }
                Some(initializer) => {
                    self.evaluator.initializers.insert(variable, None);
                    self.run_initializer(variable, initializer).ok()
                }
            };
            self.evaluator.initializers.insert(variable, initialized);
        }
        self.evaluator.initializers[&variable].as_ref()
    }

    fn run_initializer(&mut self, variable: VariableId, initializer: &Expr) -> Result<Initialized, NotConstant> {
        let ty = self[variable].ty;
        let may_fold = !self[variable].is(VariableFlags::CONSTEXPR) && !ty.is_integral();
        let extending = (self[variable].storage == Storage::Static).then_some((variable, 0));
        let mut machine = Machine { may_fold, extending, ..Machine::new(self) };
        let outcome = machine.nested(|machine| {
            if !machine.needs_object(initializer) {
                return machine.full_expression(|machine| machine.operand(initializer));
            }
            machine.initializing = Some(variable);
            machine.push_object(ty, Lifetime::Scope, Value::Indeterminate);
            machine.full_expression(|machine| {
                machine.initialize(&memory::whole(AddressBase::Variable(variable)), initializer)
            })?;
            Ok(machine.objects.swap_remove(0).value)
        });
        match outcome.and_then(|value| machine.permanent(value)) {
            Ok(value) => Ok(Initialized { value, is_folded: machine.has_folded }),
            Err(reason) => Err(NotConstant { loc: machine.failed_at.unwrap_or(initializer.loc), reason }),
        }
    }
}

impl<'a> Machine<'a> {
    fn new(checker: &'a mut Checker) -> Self {
        Machine {
            checker,
            objects: Vec::new(),
            next_serial: 0,
            frame: Frame::default(),
            constructing: Vec::new(),
            initializing: None,
            extending: None,
            may_fold: false,
            has_folded: false,
            steps: 0,
            failed_at: None,
        }
    }

    fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.checker.evaluator.depth > MAX_DEPTH {
            return Err("calls are nested too deeply");
        }
        self.checker.evaluator.depth += 1;
        let outcome = run(self);
        self.checker.evaluator.depth -= 1;
        outcome
    }

    fn charge(&mut self, steps: u64) -> Outcome<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS { Err("its evaluation takes too many steps") } else { Ok(()) }
    }

    /// Runs one step, and blames a failure on the innermost expression that the asker wrote.
    fn step<T>(&mut self, expr: &Expr, run: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.charge(1)?;
        let outcome = run(self);
        if outcome.is_err() && !self.frame.is_call {
            self.failed_at.get_or_insert(expr.loc);
        }
        outcome
    }

    /// Notes a step that is allowed in static initialization but not in a constant expression.
    fn fold(&mut self, reason: &'static str) -> Outcome<()> {
        self.has_folded = true;
        if self.may_fold { Ok(()) } else { Err(reason) }
    }

    /// A temporary that lives as long as a static variable has a constant address, so it becomes a variable itself.
    fn static_temporary(&mut self, owner: VariableId, index: u32, ty: Type, value: &Expr) -> Outcome<Address> {
        self.extending = Some((owner, index + 1));
        let Variable { flags, ref attrs, .. } = self.checker[owner];
        let ty = if self.checker.referent(self.checker[owner].ty).is_some_and(Type::is_const) {
            ty.with_cv(Cv::CONST)
        } else {
            ty
        };
        let temporary = Variable {
            name: None,
            owner: Owner::Variable(owner),
            loc: value.loc,
            ty,
            storage: Storage::Static,
            flags: VariableFlags::DEFINED | (flags & VariableFlags::INLINE),
            attrs: Attrs { flags: attrs.flags & AttrFlags::DEVICE_MEMORY, ..Attrs::default() },
            instance: None,
            discriminator: index,
            state: VariableState { initializer: Lazy::Done(Some(Arc::new(value.clone()))), ..VariableState::default() },
        };
        let temporary = self.checker.add_variable(temporary);
        let initialized = self.checker.run_initializer(temporary, value).map_err(|failure| failure.reason)?;
        if initialized.is_folded {
            self.fold(UNSUPPORTED)?;
        }
        self.checker.evaluator.initializers.insert(temporary, Some(initialized));
        Ok(memory::whole(AddressBase::Variable(temporary)))
    }

    fn permanent(&self, value: Value) -> Outcome<Value> {
        let is_fleeting = |address: &Address| match address.base {
            AddressBase::Transient(_) => true,
            AddressBase::Variable(variable) => {
                let variable = &self.checker[variable];
                variable.storage != Storage::Static || variable.attrs.has(AttrFlags::SHARED | AttrFlags::MANAGED)
            }
            _ => false,
        };
        if self.has_leaked() {
            return Err("it does not free all the memory that it allocates");
        }
        if memory::any_address(&value, &is_fleeting) {
            return Err("it refers to an object whose address is not constant");
        }
        Ok(value)
    }
}
