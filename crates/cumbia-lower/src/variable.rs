//! Variables: their storage, their initialization and their destruction.

use cumbia_sema::{Owner, StmtKind, Storage, VariableFlags};

use crate::cleanup::When;
use crate::context::{Binding, special_name};
use crate::launch::INITIALIZE_MANAGED;
use crate::prelude::*;

/// The variable being initialized, whose lifetime some temporaries share.
pub(crate) struct Extending {
    variable: VariableId,
    /// With a flag for those made in a branch.
    temporaries: Vec<(Place, Option<Value>)>,
}

impl Context<'_> {
    fn has(&self, variable: VariableId, flags: AttrFlags) -> bool {
        self.checker[variable].attrs.has(flags)
    }

    fn is_local(&self, variable: VariableId) -> bool {
        matches!(self.checker[variable].owner, Owner::Function(_))
    }

    /// Whether this is the host's stand-in for a variable in device memory.
    fn is_shadow(&self, variable: VariableId) -> bool {
        !self.is_device && self.has(variable, AttrFlags::DEVICE_MEMORY)
    }

    fn variable_align(&mut self, variable: VariableId) -> u64 {
        let ty = self.checker[variable].ty;
        self.checker.align_of(ty).max(self.checker[variable].attrs.align.map_or(1, u64::from))
    }

    fn storage(&mut self, variable: VariableId) -> ir::Storage {
        let ty = self.checker[variable].ty;
        let mut storage = ir::Storage::new(self.checker.size_of(ty), self.variable_align(variable));
        storage.is_thread_local = self.checker[variable].storage == Storage::Thread;
        let is_array = matches!(self.checker[ty], TypeKind::Array(..));
        if !self.is_device && self.has(variable, AttrFlags::MANAGED) {
            storage = ir::Storage::new(8, 8);
        } else if self.is_device && self.has(variable, AttrFlags::SHARED) {
            storage.space = ir::AddressSpace::Shared;
            // Programs read shared arrays as vectors without asking for the alignment.
            if is_array && storage.size.is_multiple_of(16) {
                storage.align = storage.align.max(16);
            }
        } else if self.is_device && self.has(variable, AttrFlags::CONSTANT) {
            storage.space = ir::AddressSpace::Constant;
        }
        storage
    }

    fn variable_address(&mut self, variable: VariableId) -> ir::Address {
        let decl = Decl::Variable(variable);
        let declaration = ir::Declaration::variable(self.checker.symbol(decl), self.storage(variable));
        let linkage = if self.has(variable, AttrFlags::WEAK) { ir::Linkage::Weak } else { ir::Linkage::External };
        self.declare_use(decl, declaration.with_linkage(linkage))
    }

    /// The address of a variable in the initializer of another.
    pub(crate) fn constant_variable_address(&mut self, variable: VariableId) -> ir::Address {
        if self.is_shadow(variable) && self.has(variable, AttrFlags::MANAGED) {
            self.unsupported("the address of a '__managed__' variable in a constant initializer");
        } else if self.is_device && self.has(variable, AttrFlags::SHARED) {
            self.unsupported("the address of a '__shared__' variable in a constant initializer");
        }
        match self.checker[variable].storage {
            Storage::Automatic | Storage::Parameter => self.copy_of_constant(variable),
            Storage::Static | Storage::Thread => self.variable_address(variable),
        }
    }

    /// For a constant of an enclosing function, which has no storage in this one.
    fn copy_of_constant(&mut self, variable: VariableId) -> ir::Address {
        let ty = self.checker[variable].ty;
        let value = self.checker.constant_initializer(variable).unwrap_or_else(|| {
            self.unsupported(format_args!("this use of '{}'", self.checker.decl_name(Decl::Variable(variable))));
            Constant::Indeterminate
        });
        let data = self.constant_data(&value, ty);
        self.literal(data, ty)
    }

    /// The initializer of a variable with static or thread storage, if it has to run.
    fn dynamic_initializer(&mut self, variable: VariableId) -> Option<Arc<Expr>> {
        if self.is_shadow(variable)
            || self.has(variable, AttrFlags::SHARED)
            || self.checker.constant_initializer(variable).is_some()
        {
            return None;
        }
        self.checker.variable_initializer(variable).filter(|value| !self.leaves_zero(value))
    }

    /// Whether an initializer has no effect on an object that has been zero-initialized.
    fn leaves_zero(&mut self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Zero | ExprKind::Uninitialized => true,
            ExprKind::Array { elements, filler } => {
                elements.iter().chain(filler.as_deref()).all(|value| self.leaves_zero(value))
            }
            // CUDA allows a device variable to have an empty constructor.
            ExprKind::Construct { constructor, args, .. } if self.is_device && args.is_empty() => {
                let is_dynamic =
                    self.checker.as_class(value.ty).is_some_and(|class| self.checker.class_layout(class).is_dynamic);
                self.checker.body(*constructor).is_some_and(|body| {
                    !is_dynamic
                        && matches!(&body.block.kind, StmtKind::Block(statements) if statements.is_empty())
                        && body.inits.iter().all(|init| self.leaves_zero(&init.value))
                })
            }
            _ => false,
        }
    }

    /// Whether code must run to initialize the variable, or to register its destruction.
    fn needs_code(&mut self, variable: VariableId) -> bool {
        let is_destroyed =
            !self.is_device && !self.is_shadow(variable) && self.destructor_of(self.checker[variable].ty).is_some();
        is_destroyed || self.dynamic_initializer(variable).is_some()
    }

    fn has_mutable_member(&mut self, ty: Type) -> bool {
        let Some(class) = self.checker.as_class(self.flatten(ty).0) else { return false };
        self.checker[class].fields.iter().any(|&field| self.checker[field].is_mutable)
            || self.members(class).into_iter().any(|(member, _)| self.has_mutable_member(member))
    }

    /// Returns the function to run at start-up, if there is one.
    pub(crate) fn define_variable(&mut self, variable: VariableId, binding: Binding) -> Option<Symbol> {
        let (name, ty) = (self.checker.symbol(Decl::Variable(variable)), self.checker[variable].ty);
        let (mut storage, needs_code) = (self.storage(variable), self.needs_code(variable));
        let initializer = match () {
            _ if storage.space == ir::AddressSpace::Shared => None,
            _ if self.is_shadow(variable)
                && (self.has(variable, AttrFlags::MANAGED) || !self.flatten(ty).0.is_arithmetic()) =>
            {
                Some(ir::Data::default())
            }
            _ => Some(match self.checker.constant_initializer(variable) {
                Some(value) => self.constant_data(&value, ty),
                None => self.zero_data(ty),
            }),
        };
        // The host can write even to a `const` variable in device memory, but not to one that is `constexpr`.
        let is_fixed = !self.has(variable, AttrFlags::DEVICE_MEMORY)
            || (self.is_device && self.checker[variable].is(VariableFlags::CONSTEXPR));
        storage.is_read_only =
            ty.is_const() && !ty.is_volatile() && is_fixed && !needs_code && !self.has_mutable_member(ty);
        // Other compilers' code relies on this rule of the x86-64 ABI.
        if !self.is_device && storage.size >= 16 && matches!(self.checker[ty], TypeKind::Array(..)) {
            storage.align = storage.align.max(16);
        }

        let mut header = binding.header(name);
        header.section = self.checker[variable].attrs.section;
        let is_loaded_by_name = self.is_device && self.has(variable, AttrFlags::DEVICE_MEMORY) && initializer.is_some();
        header.is_retained = is_loaded_by_name || (self.has(variable, AttrFlags::USED) && initializer.is_some());
        let is_managed = self.is_device && self.has(variable, AttrFlags::MANAGED);
        if is_managed && self.is_amd() {
            self.unsupported("a '__managed__' variable on an AMD GPU");
        }
        self.add_global(ir::Global { header, storage, initializer, is_managed });

        if storage.is_thread_local && self.refuse_on_device("'thread_local'") || !needs_code {
            return None;
        }
        if self.is_device {
            let name = self.checker.decl_name(Decl::Variable(variable));
            self.error(
                "device-dynamic-initialization",
                format!("'{name}' is in device memory, so its initializer must be constant"),
            );
            return None;
        }
        let is_shared = matches!(binding.linkage, ir::Linkage::LinkOnce | ir::Linkage::WeakOdr);
        let is_guarded = is_shared || storage.is_thread_local || self.is_local(variable);
        if is_guarded {
            let guard = self.guard_storage(variable);
            self.add_data(special_name("GV", name), binding, guard, ir::Data::default());
        }
        if self.is_local(variable) {
            return None;
        }
        let header = match storage.is_thread_local {
            true => binding.header(special_name("TH", name)),
            false => Binding::INTERNAL.header(Symbol::intern(&format!("__cumbia_initialize_{name}"))),
        };
        let function = header.name;
        self.define_helper(header, 0, |this, _| {
            if is_guarded { this.initialize_once(variable) } else { this.initialize_static(variable) }
        });
        (!storage.is_thread_local).then_some(function)
    }

    fn guard_storage(&self, variable: VariableId) -> ir::Storage {
        ir::Storage { is_thread_local: self.checker[variable].storage == Storage::Thread, ..ir::Storage::new(8, 8) }
    }
}

impl Lowering<'_, '_> {
    /// The object that a variable names.
    pub(crate) fn variable(&mut self, variable: VariableId) -> Place {
        let place = self.variable_storage(variable);
        self.through_reference(place)
    }

    pub(crate) fn variable_storage(&mut self, variable: VariableId) -> Place {
        if let Some(place) = self.locals.get(&variable).copied().or_else(|| self.builtin_variable(variable)) {
            return place;
        }
        let (ty, storage) = (self.cx.checker[variable].ty, self.cx.checker[variable].storage);
        if storage == Storage::Thread && !self.cx.is_local(variable) {
            self.initialize_for_this_thread(variable);
        }
        let address = match storage {
            Storage::Automatic | Storage::Parameter => self.cx.copy_of_constant(variable),
            Storage::Static | Storage::Thread => self.cx.variable_address(variable),
        };
        let mut pointer = self.b.address(address);
        if storage == Storage::Thread && !self.cx.is_device {
            pointer = self.b.intrinsic("llvm.threadlocal.address.p0", ir::Type::PTR, &[pointer]);
        }
        if self.cx.is_shadow(variable) && self.cx.has(variable, AttrFlags::MANAGED) {
            // The runtime fills in the pointer when it loads the module.
            let current = self.b.load(ir::Type::PTR, pointer);
            let is_set = self.b.is_nonzero(current);
            let is_null = self.b.not(is_set);
            self.when(is_null, |this| _ = this.call_runtime(INITIALIZE_MANAGED, ir::Type::Void, &[]));
            pointer = self.b.load(ir::Type::PTR, pointer);
        }
        Place::new(pointer, ty, self.cx.checker.align_of(ty))
    }

    /// The value of a scalar variable that cannot change.
    pub(crate) fn known_value(&mut self, variable: VariableId) -> Option<Constant> {
        let source = &self.cx.checker[variable];
        let may_be_rewritten =
            source.attrs.has(AttrFlags::DEVICE_MEMORY | AttrFlags::WEAK) && !source.is(VariableFlags::CONSTEXPR);
        let is_fixed = source.ty.is_const()
            && !source.ty.is_volatile()
            && !source.attrs.has(AttrFlags::DEVICE_BUILTIN)
            && !may_be_rewritten;
        let is_worth_asking = source.is(VariableFlags::CONSTEXPR) || !self.locals.contains_key(&variable);
        (is_fixed && is_worth_asking).then(|| self.cx.checker.constant_initializer(variable))?
    }

    fn initialize_for_this_thread(&mut self, variable: VariableId) {
        let name = special_name("TH", self.cx.checker.symbol(Decl::Variable(variable)));
        let is_defined = self.cx.checker.decl_attrs(Decl::Variable(variable)).is_defined;
        if self.cx.is_device || (is_defined && !self.cx.needs_code(variable)) {
            return;
        }
        // The unit that defines the variable defines this function only if it is needed.
        let signature = Arc::new(ir::Signature { may_unwind: true, ..ir::Signature::new(ir::Type::Void, []) });
        let address = self.cx.declare(ir::Declaration::function(name, signature).with_linkage(ir::Linkage::Weak));
        let function = self.b.address(address);
        let exists = self.b.is_nonzero(function);
        self.when(exists, |this| _ = this.call_throwing(name.as_str(), ir::Type::Void, &[]));
    }

    pub(crate) fn declare(&mut self, variable: VariableId) {
        let source = &self.cx.checker[variable];
        let ty = source.ty;
        if let Storage::Static | Storage::Thread = source.storage {
            if self.cx.is_local(variable) && source.is(VariableFlags::DEFINED) && self.cx.needs_code(variable) {
                self.initialize_once(variable);
            }
            return;
        }

        let value = self.cx.checker.variable_initializer(variable);
        let outer = self.extending.replace(Extending { variable, temporaries: Vec::new() });
        let is_result = self.named_result.is_some_and(|named| named.0 == variable);
        let mut owned = None;
        match (self.cx.checker.referent(ty), value) {
            (Some(referent), Some(value)) => {
                let bound = self.scoped(|this| this.place(&value));
                self.locals.insert(variable, Place::new(bound.pointer, referent, bound.align));
            }
            (_, value) => {
                let place =
                    self.result.filter(|_| is_result).map(|result| Place { ty, ..result }).unwrap_or_else(|| {
                        let (size, align) = (self.size_of(ty), self.cx.variable_align(variable));
                        Place::new(self.b.alloca(size, align), ty, align)
                    });
                self.locals.insert(variable, place);
                self.initialize_local(variable, place, value.as_deref());
                owned = Some(place);
            }
        }
        let extended = std::mem::replace(&mut self.extending, outer).map(|extending| extending.temporaries);
        for (temporary, flag) in extended.unwrap_or_default() {
            self.push_destruction(When::Always, flag, temporary);
        }
        if let Some(place) = owned.filter(|_| self.cx.destructor_of(ty).is_some()) {
            self.at(self.cx.checker[variable].loc);
            let flag = is_result.then(|| self.raised_flag());
            if is_result {
                self.named_result = Some((variable, flag));
            }
            self.push_destruction(When::Always, flag, place);
        }
        if let Some(cleanup) = self.cx.checker.variable_cleanup(variable) {
            self.push_cleanup(When::Always, None, &[], move |this, _| this.scoped(|this| this.discard(&cleanup)));
        }
    }

    fn initialize_local(&mut self, variable: VariableId, place: Place, value: Option<&Expr>) {
        let Some(value) = value else { return };
        // A `constexpr` initializer may call functions that do not exist on this side, or at run time.
        let is_constant = self.cx.checker[variable].is(VariableFlags::CONSTEXPR);
        match is_constant.then(|| self.cx.checker.constant_initializer(variable)).flatten() {
            Some(constant) => self.initialize(place, &Expr { kind: ExprKind::Constant(constant), ..*value }),
            None => self.scoped(|this| this.initialize(place, value)),
        }
    }

    pub(crate) fn extended_temporary(&mut self, value: &Expr) -> Place {
        let Some(extending) = &self.extending else { return self.materialize(value) };
        let (variable, ty) = (extending.variable, value.ty);
        if self.cx.checker[variable].storage == Storage::Automatic {
            let place = self.temporary(ty);
            self.initialize(place, value);
            if self.cx.destructor_of(ty).is_some() {
                let flag = self.conditional_flag();
                self.extending.iter_mut().for_each(|extending| extending.temporaries.push((place, flag)));
            }
            return place;
        }
        let owner = self.cx.checker.symbol(Decl::Variable(variable));
        let mut names = (0..).map(|index| Symbol::intern(&format!("__cumbia_temporary{index}_{owner}")));
        let name = names.find(|&name| self.cx.claim(name)).unwrap_or(owner);
        let is_thread_local = self.cx.checker[variable].storage == Storage::Thread;
        let storage =
            ir::Storage { is_thread_local, ..ir::Storage::new(self.size_of(ty), self.cx.checker.align_of(ty)) };
        let address = self.cx.add_data(name, Binding::INTERNAL, storage, ir::Data::default());
        let place = Place::new(self.b.address(address), ty, storage.align);
        self.initialize(place, value);
        self.destroy_at_exit(place, name, is_thread_local);
        place
    }

    fn initialize_once(&mut self, variable: VariableId) {
        let name = self.cx.checker.symbol(Decl::Variable(variable));
        if self.cx.is_device {
            // Its definition reports the error.
            let address = self.cx.variable_address(variable);
            let pointer = self.b.address(address);
            self.b.load(ir::Type::I8, pointer);
            return;
        }
        let storage = self.cx.guard_storage(variable);
        let address = self.cx.declare(ir::Declaration::variable(special_name("GV", name), storage));
        let guard = self.b.address(address);
        let access = ir::Access { ordering: Some(ir::Ordering::Acquire), ..ir::Access::aligned(8) };
        let (state, zero) =
            (self.b.push(ir::Type::I8, Operation::Load { pointer: guard, access }), self.b.zero(ir::Type::I8));
        let is_due = self.b.compare(Predicate::Equal, state, zero);
        self.when(is_due, |this| {
            // No other thread can be here for a thread's own variable, or before `main`.
            if storage.is_thread_local || !this.cx.is_local(variable) {
                let done = this.b.int(ir::Type::I8, 1);
                let is_retried = this.cx.is_local(variable);
                if !is_retried {
                    this.b.store(guard, done);
                }
                this.initialize_static(variable);
                return this.b.store(guard, done);
            }
            let acquired = this.call_throwing("__cxa_guard_acquire", ir::Type::I32, &[guard]);
            let acquired = this.b.is_nonzero(acquired);
            this.when(acquired, |this| {
                this.scoped(|this| {
                    this.push_cleanup(When::OnException, None, &[guard], |this, operands| {
                        this.call_runtime("__cxa_guard_abort", ir::Type::Void, operands);
                    });
                    this.initialize_static(variable);
                });
                this.call_runtime("__cxa_guard_release", ir::Type::Void, &[guard]);
            });
        });
    }

    fn initialize_static(&mut self, variable: VariableId) {
        let (address, source) = (self.cx.variable_address(variable), &self.cx.checker[variable]);
        let (ty, is_thread_local) = (source.ty, source.storage == Storage::Thread);
        let pointer = self.b.address(address);
        let place = self.place_at(pointer, ty);
        if let Some(value) = self.cx.dynamic_initializer(variable) {
            let outer = self.extending.replace(Extending { variable, temporaries: Vec::new() });
            self.scoped(|this| this.initialize(place, &value));
            self.extending = outer;
        }
        let name = self.cx.checker.symbol(Decl::Variable(variable));
        self.destroy_at_exit(place, name, is_thread_local);
    }

    fn destroy_at_exit(&mut self, place: Place, name: Symbol, is_thread_local: bool) {
        let Some(destructor) = self.cx.destructor_of(place.ty) else { return };
        let function = if self.cx.checker.as_class(place.ty).is_some() {
            self.cx.function_address(destructor, Structor::Complete)
        } else {
            let header = Binding::INTERNAL.header(Symbol::intern(&format!("__cumbia_destroy_{name}")));
            self.cx.define_helper(header, 1, |this, arguments| this.destroy(Place { pointer: arguments[0], ..place }))
        };
        let module = self.cx.declare(crate::launch::dso_handle());
        let arguments = [self.b.address(function), place.pointer, self.b.address(module)];
        self.call_runtime(
            if is_thread_local { "__cxa_thread_atexit" } else { "__cxa_atexit" },
            ir::Type::I32,
            &arguments,
        );
    }
}
