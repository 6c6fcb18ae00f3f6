//! The built-in variables and functions of AMD GPUs. Math that is no instruction comes from libclc.

use cumbia_ir::{AddressSpace, Ordering, Scope};

use super::Register;
use super::math::is_listed;
use crate::prelude::*;

/// Where the dispatch's hidden kernel arguments hold the three counts of blocks, and the three sizes of a block.
const BLOCK_COUNTS: i64 = 0;
const BLOCK_SIZES: i64 = 12;

/// These are LLVM intrinsics of the same name.
const INTRINSICS: &str = "ceil floor fma nearbyint rint round sqrt trunc";
/// With leading underscores, or under `--use_fast_math`, so are the `float` forms of these.
const APPROXIMATE: &str = "cos exp exp10 log log10 log2 sin";
const IN_LIBCLC: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cospi erf erfc exp exp10 exp2 expm1 fdim \
    fmod frexp hypot ilogb lgamma log log10 log1p log2 logb modf nextafter pow remainder remquo rsqrt sin sincos sinh \
    sinpi tan tanh tgamma";

impl Lowering<'_, '_> {
    fn amdgcn(&mut self, name: &str, result: ir::Type, arguments: &[Value]) -> Value {
        self.b.intrinsic(&format!("llvm.amdgcn.{name}"), result, arguments)
    }

    pub(super) fn amd_index(&mut self, register: Register, axis: usize) -> Value {
        let (start, ty) = match register {
            Register::Thread => return self.amdgcn(&format!("workitem.id.{}", super::AXES[axis]), ir::Type::I32, &[]),
            Register::Block => return self.amdgcn(&format!("workgroup.id.{}", super::AXES[axis]), ir::Type::I32, &[]),
            Register::BlockSize => (BLOCK_SIZES, ir::Type::I16),
            Register::GridSize => (BLOCK_COUNTS, ir::Type::I32),
        };
        let hidden = self.amdgcn("implicitarg.ptr", ir::Type::Pointer(AddressSpace::Constant), &[]);
        let value = self.load_at(ty.clone(), hidden, start + axis as i64 * ty.size() as i64);
        self.b.resize(value, ir::Type::I32, false)
    }

    pub(super) fn amd_function(&mut self, name: &str, arguments: &[Value], result: &ir::Type) -> Option<Value> {
        const I32: ir::Type = ir::Type::I32;
        Some(match (name, arguments) {
            ("__syncthreads", []) => self.amd_barrier("s.barrier"),
            ("__amdgpu_wave_barrier", []) => self.amd_barrier("wave.barrier"),
            ("__threadfence", []) => self.fence(Ordering::Sequential, Scope::Device),
            ("__threadfence_block", []) => self.fence(Ordering::Sequential, Scope::Block),
            ("__threadfence_system", []) => self.fence(Ordering::Sequential, Scope::System),
            ("__amdgpu_lane", []) => {
                let (all, zero) = (self.b.i32(-1), self.b.i32(0));
                let low = self.amdgcn("mbcnt.lo", I32, &[all, zero]);
                self.amdgcn("mbcnt.hi", I32, &[all, low])
            }
            ("__amdgpu_read_lane", &[lane, value]) => {
                let address = self.b.binary_with(Op::ShiftLeft, lane, 2);
                self.amdgcn("ds.bpermute", I32, &[address, value])
            }
            ("__amdgpu_ballot", [_]) => self.amdgcn("ballot.i64", ir::Type::I64, arguments),
            ("__trap" | "__assert_fail", _) => self.b.intrinsic("llvm.trap", ir::Type::Void, &[]),
            ("clock64", []) => self.b.intrinsic("llvm.readcyclecounter", ir::Type::I64, &[]),
            ("__brev" | "__brevll", [_]) => self.overloaded("bitreverse", arguments),
            ("abs" | "labs" | "llabs", _) => self.bit_builtin(name, arguments, result)?,
            ("memcpy" | "memset", _) => self.memory_builtin(name, arguments)?,
            _ => self.device_atomic(name, arguments).or_else(|| self.amd_math(name, arguments, result))?,
        })
    }

    /// The instruction only makes threads wait, so fences order their accesses.
    fn amd_barrier(&mut self, instruction: &str) -> Value {
        self.fence(Ordering::Release, Scope::Block);
        self.amdgcn(instruction, ir::Type::Void, &[]);
        self.fence(Ordering::Acquire, Scope::Block)
    }

    fn amd_math(&mut self, full_name: &str, arguments: &[Value], result: &ir::Type) -> Option<Value> {
        let name = full_name.trim_start_matches('_');
        if let Some(value) = self.float_builtin(name, arguments, result) {
            return Some(value);
        }
        let ty = self.b.type_of(*arguments.first()?);
        let is_approximate = name != full_name || self.cx.options.fast_math;
        // `long double` is computed as `double`.
        let (stem, code) = match ty {
            ir::Type::F32 => (name.strip_suffix('f')?, 'f'),
            ir::Type::F64 => (name.strip_suffix('l').filter(|_| name != "ceil").unwrap_or(name), 'd'),
            _ => return None,
        };
        Some(match stem {
            "fmin" => self.overloaded("minnum", arguments),
            "fmax" => self.overloaded("maxnum", arguments),
            "ldexp" | "scalbn" => self.b.intrinsic(&format!("llvm.ldexp.{ty}.i32"), ty, arguments),
            _ if is_listed(INTRINSICS, stem) => self.overloaded(stem, arguments),
            _ if code == 'f' && is_approximate && is_listed(APPROXIMATE, stem) => self.overloaded(stem, arguments),
            "sincos" => {
                let &[angle, sine, cosine] = arguments else { return None };
                let value = self.call_runtime(&format!("_Z6sincos{code}P{code}"), ty, &[angle, cosine]);
                self.b.store(sine, value);
                self.nothing()
            }
            _ if is_listed(IN_LIBCLC, stem) => {
                let mangled = |&argument: &Value| match self.b.type_of(argument) {
                    ir::Type::PTR if stem == "modf" => format!("P{code}"),
                    ir::Type::PTR => "Pi".to_owned(),
                    _ => code.to_string(),
                };
                let symbol = format!("_Z{}{stem}{}", stem.len(), String::from_iter(arguments.iter().map(mangled)));
                self.call_runtime(&symbol, result.clone(), arguments)
            }
            _ => return None,
        })
    }
}
