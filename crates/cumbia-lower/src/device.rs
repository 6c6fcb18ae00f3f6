//! What the toolkit declares for the device and leaves to the compiler: built-in variables, and functions with no body.
//!
//! FIXME: the atomics on `float2`, `float4` and 128 bits are reported as unsupported.

mod amd;
mod atomic;
mod math;
mod matrix;
mod simd;
mod texture;
mod warp;

use cumbia_ir::AddressSpace;
use cumbia_sema::FieldId;

use crate::prelude::*;

const WARP_SIZE: i32 = 32;
const AXES: [&str; 3] = ["x", "y", "z"];

/// What one of the built-in variables holds.
#[derive(Clone, Copy)]
enum Register {
    Thread,
    Block,
    BlockSize,
    GridSize,
}

impl Lowering<'_, '_> {
    fn builtin_variable_name(&self, variable: VariableId) -> Option<&'static str> {
        let variable = &self.cx.checker[variable];
        variable.name.filter(|_| self.cx.is_device && variable.attrs.has(AttrFlags::DEVICE_BUILTIN)).map(Symbol::as_str)
    }

    /// A temporary with the value of `threadIdx` or one of its kin.
    pub(crate) fn builtin_variable(&mut self, variable: VariableId) -> Option<Place> {
        let (name, ty) = (self.builtin_variable_name(variable)?, self.cx.checker[variable].ty);
        if name == "warpSize" {
            let size = self.b.i32(WARP_SIZE);
            return Some(Place::new(self.spill(size), ty, 4));
        }
        let (register, place) = (index_register(name)?, self.temporary(ty));
        for axis in 0..3 {
            let (value, target) = (self.index(register, axis), self.b.offset(place.pointer, 4 * axis as i64));
            self.b.store(target, value);
        }
        Some(place)
    }

    /// As `builtin_variable`, for the usual case in which only one coordinate is wanted.
    pub(crate) fn builtin_variable_field(&mut self, object: &Expr, field: FieldId) -> Option<Place> {
        let ExprKind::Variable(variable) = object.kind else { return None };
        let register = index_register(self.builtin_variable_name(variable)?)?;
        let axis = Some(self.cx.checker[field].index as usize).filter(|&axis| axis < 3)?;
        let value = self.index(register, axis);
        Some(Place::new(self.spill(value), Type::UNSIGNED, 4))
    }

    /// What an OpenCL kernel's `__local` parameter points to. AMD's runtime passes an address in shared memory. CUDA
    /// has no such argument, so there it is an offset into the launch's dynamic shared memory.
    pub(crate) fn local_memory_argument(&mut self, argument: Value) -> Value {
        if self.cx.is_amd() {
            return self.b.cast(CastOp::AddressSpace, argument, ir::Type::PTR);
        }
        let storage = ir::Storage { space: AddressSpace::Shared, ..ir::Storage::new(0, 128) };
        let start = self.cx.declare(ir::Declaration::variable(Symbol::intern("__cumbia_local_memory"), storage));
        let (start, offset) = (self.b.address(start), self.b.cast(CastOp::PointerToInt, argument, ir::Type::I64));
        self.b.index(start, offset, 1)
    }

    fn index(&mut self, register: Register, axis: usize) -> Value {
        let name = match register {
            _ if self.cx.is_amd() => return self.amd_index(register, axis),
            Register::Thread => "tid",
            Register::Block => "ctaid",
            Register::BlockSize => "ntid",
            Register::GridSize => "nctaid",
        };
        self.axis_register(name, axis)
    }

    fn axis_register(&mut self, register: &str, axis: usize) -> Value {
        self.special_register(&format!("{register}.{}", AXES[axis]), ir::Type::I32)
    }

    fn special_register(&mut self, name: &str, ty: ir::Type) -> Value {
        self.b.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{name}"), ty, &[])
    }

    /// `None`, with no code added, if the function is not known.
    pub(crate) fn device_function(&mut self, name: &str, arguments: &[Value], result: ir::Type) -> Option<Value> {
        let value = match self.cx.is_amd() {
            true => self.amd_function(name, arguments, &result)?,
            false => self
                .device_library(name, arguments, &result)
                .or_else(|| self.address_space_function(name, arguments))
                .or_else(|| self.warp_function(name, arguments))
                .or_else(|| self.device_atomic(name, arguments))
                .or_else(|| self.matrix_function(name, arguments))
                .or_else(|| self.simd_function(name, arguments))
                .or_else(|| self.device_math(name, arguments, &result))?,
        };
        Some(if result == ir::Type::Void { self.nothing() } else { self.reinterpret(value, result, false) })
    }

    /// Inline PTX whose operands are numbered from its results on. `clobbers` is appended to the constraints.
    fn instruction_with_results(
        &mut self,
        text: &str,
        results: &[ir::Type],
        inputs: &[Value],
        clobbers: &str,
    ) -> Vec<Value> {
        let outputs = results.iter().map(|ty| format!("={}", register_class(ty)));
        let operands = inputs.iter().map(|&input| register_class(&self.b.type_of(input)).to_owned());
        let constraints = Vec::from_iter(outputs.chain(operands)).join(",") + clobbers;
        let ty = match results {
            [] => ir::Type::Void,
            [only] => return vec![self.b.assembly(text, &constraints, true, only.clone(), inputs)],
            several => ir::Type::tuple(several.iter().cloned()),
        };
        let value = self.b.assembly(text, &constraints, true, ty, inputs);
        (0..results.len() as u32).map(|index| self.b.extract(value, index)).collect()
    }

    /// Reports that `name` needs a newer architecture, if it does.
    fn require_architecture(&mut self, name: &str, oldest: u32) {
        if let Some(arch) = self.cx.checker.target().gpu().filter(|arch| arch.number() < oldest) {
            self.cx.error("architecture", format!("'{name}' needs sm_{oldest} or later, but the target is {arch}"));
        }
    }

    fn device_library(&mut self, name: &str, arguments: &[Value], result: &ir::Type) -> Option<Value> {
        Some(match (name, arguments) {
            ("memcpy" | "memset", _) => self.memory_builtin(name, arguments)?,
            ("printf", &[format, ref rest @ ..]) => self.device_printf(format, rest),
            ("malloc", &[size, ..]) => self.call_runtime(name, ir::Type::PTR, &[size]),
            ("free", &[pointer, ..]) => self.call_runtime(name, ir::Type::Void, &[pointer]),
            ("__assert_fail", &[message, file, line, function]) => {
                let character_size = self.b.i64(1);
                self.call_runtime("__assertfail", ir::Type::Void, &[message, file, line, function, character_size])
            }
            ("__nv_isGridConstant_impl", [_]) => {
                let text = "{ .reg .pred holds; isspacep.param holds, $1; selp.u32 $0, 1, 0, holds; }";
                self.instruction_with_results(text, &[ir::Type::I32], arguments, "")[0]
            }
            ("__nvvm_membar_cta" | "__nvvm_membar_gl" | "__nvvm_membar_sys", []) => {
                self.b.intrinsic(&format!("llvm.{}", name[2..].replace('_', ".")), ir::Type::Void, &[])
            }
            (_, []) if let Some(register) = name.strip_prefix("__nvvm_read_ptx_sreg_") => {
                self.special_register(&register.replace('_', "."), result.clone())
            }
            ("__trap", []) => self.b.intrinsic("llvm.trap", ir::Type::Void, &[]),
            ("__brkpt", _) => self.b.intrinsic("llvm.debugtrap", ir::Type::Void, &[]),
            ("clock" | "clock64", []) => self.special_register("clock64", ir::Type::I64),
            ("__pm0" | "__pm1" | "__pm2" | "__pm3", []) => self.special_register(&name[2..], ir::Type::I32),
            ("__nv_bswap16_impl" | "__nv_bswap32_impl" | "__nv_bswap64_impl", [_]) => {
                self.bit_builtin("bswap", arguments, result)?
            }
            // The property is only a hint to the cache.
            ("__nv_associate_access_property_impl", &[pointer, _]) => pointer,
            _ => return None,
        })
    }

    /// `vprintf` takes the arguments in a buffer, each at its natural alignment.
    fn device_printf(&mut self, format: Value, arguments: &[Value]) -> Value {
        let (mut offsets, mut size) = (Vec::new(), 0_u64);
        for &argument in arguments {
            let width = self.b.type_of(argument).size();
            offsets.push(size.next_multiple_of(width));
            size = size.next_multiple_of(width) + width;
        }
        let buffer = if arguments.is_empty() { self.b.null() } else { self.b.alloca(size, 16) };
        for (offset, &argument) in offsets.into_iter().zip(arguments) {
            let target = self.b.offset(buffer, offset as i64);
            self.b.store(target, argument);
        }
        self.call_runtime("vprintf", ir::Type::I32, &[format, buffer])
    }

    fn address_space_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let name = if name == "__nvvm_get_smem_pointer" {
            "cvta_generic_to_shared"
        } else {
            name.strip_prefix("__nv_")?.strip_suffix("_impl")?
        };
        let space_named = |word: &str| match &*word.to_ascii_lowercase() {
            "global" => Some((AddressSpace::Global, "global")),
            "shared" => Some((AddressSpace::Shared, "shared")),
            "constant" => Some((AddressSpace::Constant, "const")),
            "local" => Some((AddressSpace::Local, "local")),
            _ => None,
        };
        if let (Some(size), &[target, source, source_size]) =
            (name.strip_prefix("memcpy_async_shared_global_"), arguments)
        {
            self.require_architecture("cp.async", 80);
            let target = self.b.cast(CastOp::AddressSpace, target, ir::Type::Pointer(AddressSpace::Shared));
            let source = self.b.cast(CastOp::AddressSpace, source, ir::Type::Pointer(AddressSpace::Global));
            let cache = if size == "16" { "cg" } else { "ca" };
            let intrinsic = format!("llvm.nvvm.cp.async.{cache}.shared.global.{size}.s");
            return Some(self.b.intrinsic(&intrinsic, ir::Type::Void, &[target, source, source_size]));
        }
        let &[operand] = arguments else { return None };
        if let Some(word) = name.strip_prefix("is") {
            return Some(self.b.intrinsic(
                &format!("llvm.nvvm.isspacep.{}", space_named(word)?.1),
                ir::Type::BOOL,
                arguments,
            ));
        }
        Some(match name.strip_prefix("cvta_")?.split_once("_to_")? {
            ("generic", word) => {
                let pointer = self.b.cast(CastOp::AddressSpace, operand, ir::Type::Pointer(space_named(word)?.0));
                self.b.cast(CastOp::PointerToInt, pointer, ir::Type::I64)
            }
            (word, _) => {
                let pointer = self.b.cast(CastOp::IntToPointer, operand, ir::Type::Pointer(space_named(word)?.0));
                self.b.cast(CastOp::AddressSpace, pointer, ir::Type::PTR)
            }
        })
    }
}

/// The letter of the constraint for a register of this type.
fn register_class(ty: &ir::Type) -> &'static str {
    match ty {
        ir::Type::F32 => "f",
        ir::Type::F64 => "d",
        ir::Type::Int(16) => "h",
        ir::Type::Int(32) => "r",
        _ => "l",
    }
}

/// A vector of the operands with these numbers.
fn braced(operands: std::ops::Range<u32>) -> String {
    format!("{{{}}}", Vec::from_iter(operands.map(|number| format!("${number}"))).join(", "))
}

fn index_register(variable: &str) -> Option<Register> {
    match variable {
        "threadIdx" => Some(Register::Thread),
        "blockIdx" => Some(Register::Block),
        "blockDim" => Some(Register::BlockSize),
        "gridDim" => Some(Register::GridSize),
        _ => None,
    }
}
