//! The host's side of CUDA: launches, the stubs of kernels, and the registration of device code with the runtime.

use cumbia_sema::Checker;
use rustc_hash::FxHashMap;

use crate::context::Binding;
use crate::prelude::*;

/// The function that host code calls before its first use of a managed variable.
pub(crate) const INITIALIZE_MANAGED: &str = "__cumbia_initialize_managed";

/// The runtime's description of a fatbin starts with these two words.
const WRAPPER_MAGIC: [u32; 2] = [0x4662_43B1, 1];
/// Starts the record that follows a wrapper, from which the simulator takes the PTX.
const RECORD_MAGIC: &[u8; 8] = b"CUMBIA01";

/// Device code that is loaded as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceModule<'a> {
    /// Empty in a build that only the simulator runs.
    pub fatbin: &'a [u8],
    pub ptx: &'a [u8],
    pub kernels: Vec<RegisteredKernel>,
    pub variables: Vec<RegisteredVariable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegisteredKernel {
    /// The stub's symbol.
    pub host: Symbol,
    pub device: Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegisteredVariable {
    /// The shadow's symbol.
    pub host: Symbol,
    pub device: Symbol,
    pub size: u64,
    pub kind: VariableKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VariableKind {
    Global,
    Constant,
    Managed,
}

/// How to register a variable of the host view, if it is in device memory that the host can name.
pub fn registered_variable(checker: &mut Checker, variable: VariableId) -> Option<RegisteredVariable> {
    let attrs = &checker[variable].attrs;
    let kind = match () {
        _ if attrs.has(AttrFlags::SHARED | AttrFlags::DEVICE_BUILTIN) => return None,
        _ if attrs.has(AttrFlags::MANAGED) => VariableKind::Managed,
        _ if attrs.has(AttrFlags::CONSTANT) => VariableKind::Constant,
        _ if attrs.has(AttrFlags::DEVICE) => VariableKind::Global,
        _ => return None,
    };
    let (symbol, size) = (checker.symbol(Decl::Variable(variable)), checker.size_of(checker[variable].ty));
    Some(RegisteredVariable { host: symbol, device: symbol, size, kind })
}

/// The embedded device code of an object, and the functions that register it at start-up and withdraw it at exit.
///
/// The functions depend only on the names of the kernels and variables.
pub fn registration(modules: &[DeviceModule<'_>]) -> Vec<ir::Definition> {
    let mut definitions = Vec::new();
    if modules.is_empty() {
        return definitions;
    }
    let (mut register, mut unregister, mut initialize_managed) =
        <(PlainFunction, PlainFunction, PlainFunction)>::default();
    for (index, module) in modules.iter().enumerate() {
        let mut define = |name: &str, section: Option<&str>, storage, data| {
            let name = Symbol::intern(&format!("__cumbia_{name}{index}"));
            let header = ir::Header { section: section.map(Symbol::intern), ..Binding::INTERNAL.header(name) };
            definitions.push(ir::Definition::Global(ir::Global::new(header, storage, data)));
            ir::Declaration::variable(name, storage).with_linkage(ir::Linkage::Internal)
        };
        // Tools read every fatbin in that section, so an empty one stays out of it.
        let section = (!module.fatbin.is_empty()).then_some(".nv_fatbin");
        let storage = ir::Storage::new((module.fatbin.len() as u64).max(16), 8).read_only();
        let fatbin = define("fatbin", section, storage, ir::Data::from_bytes(module.fatbin));
        let storage = ir::Storage::new(module.ptx.len() as u64, 1).read_only();
        let ptx = define("ptx", None, storage, ir::Data::from_bytes(module.ptx));
        let handle = define("module", None, ir::Storage::new(8, 8), ir::Data::default());
        let wrapper = define(
            "wrapper",
            Some(".nvFatBinSegment"),
            ir::Storage::new(48, 8),
            wrapper_data(fatbin.name, ptx.name, module.ptx.len()),
        );
        if let Some(wrapper) = definitions.last_mut() {
            wrapper.declare_references(|name| if name == ptx.name { ptx.clone() } else { fatbin.clone() });
        }

        let wrapper = register.address(wrapper);
        let registered = register.call("__cudaRegisterFatBinary", ir::Type::PTR, &[wrapper]);
        let slot = register.address(handle.clone());
        register.b.store(slot, registered);
        register_contents(&mut register, registered, module);
        register.call("__cudaRegisterFatBinaryEnd", ir::Type::Void, &[registered]);

        let call_with_handle = |function: &mut PlainFunction, name, result| {
            let slot = function.address(handle.clone());
            let handle = function.b.load(ir::Type::PTR, slot);
            function.call(name, result, &[handle]);
        };
        call_with_handle(&mut unregister, "__cudaUnregisterFatBinary", ir::Type::Void);
        if module.variables.iter().any(|variable| variable.kind == VariableKind::Managed) {
            call_with_handle(&mut initialize_managed, "__cudaInitModule", ir::Type::I8);
        }
    }

    let unregister = unregister.finish("__cumbia_unregister");
    let at_exit = ir::Declaration::function(unregister.header.name, unregister.signature.clone());
    let arguments = [register.address(at_exit), register.b.null(), register.address(dso_handle())];
    register.call("__cxa_atexit", ir::Type::I32, &arguments);
    let mut register = register.finish("__cumbia_register");
    // The initializers of variables may launch kernels.
    register.constructor = Some(ir::DEFAULT_PRIORITY - 1);
    definitions.extend([register, unregister].map(ir::Definition::Function));
    if !initialize_managed.declarations.is_empty() {
        definitions.push(ir::Definition::Function(initialize_managed.finish(INITIALIZE_MANAGED)));
    }
    definitions
}

fn wrapper_data(fatbin: Symbol, ptx: Symbol, ptx_length: usize) -> ir::Data {
    let mut data = ir::Data::from_bytes(WRAPPER_MAGIC.map(u32::to_le_bytes).concat());
    data.write_address(8, ir::Address::symbol(fatbin));
    data.write(24, RECORD_MAGIC);
    data.write_address(32, ir::Address::symbol(ptx));
    data.write(40, &(ptx_length as u64).to_le_bytes());
    data
}

fn register_contents(function: &mut PlainFunction, handle: Value, module: &DeviceModule<'_>) {
    let (null, zero, no_limit) = (function.b.null(), function.b.i32(0), function.b.i32(-1));
    for kernel in &module.kernels {
        let stub =
            function.address(ir::Declaration::function(kernel.host, Arc::new(ir::Signature::new(ir::Type::Void, []))));
        let name = function.b.address(ir::Address::c_string(ir::ptx_name(kernel.device).as_bytes()));
        function.call(
            "__cudaRegisterFunction",
            ir::Type::I32,
            &[handle, stub, name, name, no_limit, null, null, null, null, null],
        );
    }
    for variable in &module.variables {
        let shadow = function.address(ir::Declaration::variable(variable.host, ir::Storage::new(0, 1)));
        let name = function.b.address(ir::Address::c_string(ir::ptx_name(variable.device).as_bytes()));
        let (size, is_constant) =
            (function.b.i64(variable.size as i64), function.b.i32((variable.kind == VariableKind::Constant).into()));
        let register =
            if variable.kind == VariableKind::Managed { "__cudaRegisterManagedVar" } else { "__cudaRegisterVar" };
        function.call(register, ir::Type::Void, &[handle, shadow, name, name, zero, size, is_constant, zero]);
    }
}

/// Identifies the executable or shared library to `__cxa_atexit`.
pub(crate) fn dso_handle() -> ir::Declaration {
    let declaration = ir::Declaration::variable(Symbol::intern("__dso_handle"), ir::Storage::new(8, 8));
    ir::Declaration { visibility: ir::Visibility::Hidden, ..declaration }
}

/// An internal function with no parameters and no result, built without a checker.
#[derive(Default)]
pub(crate) struct PlainFunction {
    b: ir::Builder,
    declarations: FxHashMap<Symbol, ir::Declaration>,
}

impl PlainFunction {
    fn address(&mut self, declaration: ir::Declaration) -> Value {
        let address = ir::Address::symbol(declaration.name);
        self.declarations.insert(declaration.name, declaration);
        self.b.address(address)
    }

    pub(crate) fn call(&mut self, name: &str, result: ir::Type, arguments: &[Value]) -> Value {
        let signature = Arc::new(ir::Signature { may_unwind: true, ..self.b.signature_for(result, arguments) });
        let target = self.address(ir::Declaration::function(Symbol::intern(name), signature.clone()));
        self.b.call(ir::Callee::Pointer(target), signature, arguments.len(), arguments, None)
    }

    pub(crate) fn finish(mut self, name: &str) -> ir::Function {
        self.b.terminate(Terminator::Return(None));
        let signature = Arc::new(ir::Signature { may_unwind: true, ..ir::Signature::new(ir::Type::Void, []) });
        let function = ir::Function::new(Binding::INTERNAL.header(Symbol::intern(name)), signature, self.b.finish());
        let mut definition = ir::Definition::Function(function);
        definition.declare_references(|name| self.declarations[&name].clone());
        let ir::Definition::Function(function) = definition else { unreachable!("it was made a function") };
        function
    }
}

impl Context<'_> {
    /// A stub takes the configuration that the launch expression pushed, and passes its parameters by address.
    pub(crate) fn define_stub(&mut self, kernel: FunctionId, binding: Binding) {
        let (name, abi) =
            (self.function_symbol(kernel, Structor::Complete), self.function_abi(kernel, Structor::Complete));
        let launch = if self.options.per_thread_stream { "cudaLaunchKernel_ptsz" } else { "cudaLaunchKernel" };
        let stub = self.build_function(binding.header(name), &abi, |this, arguments| {
            let list = this.b.alloca(8 * arguments.len().max(1) as u64, 8);
            for ((index, &argument), &(ty, _)) in (0..).zip(arguments).zip(&abi.params) {
                let mut address = argument;
                if !this.cx.is_aggregate(ty) {
                    let copy = this.temporary(ty);
                    this.store(copy, argument);
                    address = copy.pointer;
                }
                let entry = this.b.offset(list, index * 8);
                this.b.store(entry, address);
            }
            let [grid, block, shared_bytes, stream] = [12, 12, 8, 8].map(|size| this.b.alloca(size, 8));
            let status =
                this.call_runtime("__cudaPopCallConfiguration", ir::Type::I32, &[grid, block, shared_bytes, stream]);
            let has_failed = this.b.is_nonzero(status);
            this.when(has_failed, |this| this.jump_out(this.exit));

            let mut values = vec![this.b.address(ir::Address::symbol(name))];
            // A `dim3` travels in two registers.
            for dimensions in [grid, block] {
                values.extend([this.b.load(ir::Type::I64, dimensions), this.load_at(ir::Type::I32, dimensions, 8)]);
            }
            values.extend([list, this.b.load(ir::Type::I64, shared_bytes), this.b.load(ir::Type::PTR, stream)]);
            this.call_runtime(launch, ir::Type::I32, &values);
        });
        // Its address identifies the kernel.
        self.add_function(ir::Function { inlining: ir::Inlining::Never, ..stub });
    }
}

impl Lowering<'_, '_> {
    pub(crate) fn launch(&mut self, configure: &Expr, call: &Expr) {
        if self.cx.is_device {
            return self.cx.unsupported("launching a kernel from device code");
        }
        let status = self.scalar(configure);
        let has_failed = self.b.is_nonzero(status);
        let may_go_on = self.b.not(has_failed);
        self.when(may_go_on, |this| this.discard(call));
    }
}
