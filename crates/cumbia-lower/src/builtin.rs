//! GCC's `__builtin_*` functions. One that is not handled here names a function of the C library.

use crate::prelude::*;

impl Lowering<'_, '_> {
    pub(crate) fn builtin(&mut self, symbol: Symbol, args: &[Expr], expr: &Expr) -> Value {
        let (full_name, ty) = (symbol.as_str(), expr.ty);
        let name = full_name.strip_prefix("__builtin_").unwrap_or(full_name);
        if let Some(value) = self.unevaluated_builtin(name, args, expr) {
            return value;
        }
        if args.iter().any(|arg| self.cx.is_aggregate(arg.ty)) {
            return self.library_builtin(symbol, args, ty, None);
        }
        let values: Vec<_> =
            args.iter().map(|arg| if arg.is_glvalue() { self.place(arg).pointer } else { self.scalar(arg) }).collect();
        self.at(expr.loc);
        let result = self.cx.scalar_type(ty);
        let value = if let Some(name) = name.strip_prefix("__atomic_") {
            self.atomic_builtin(name, args, &values, ty)
        } else if let Some(name) = name.strip_prefix("__sync_") {
            self.sync_builtin(name, args, &values, ty)
        } else {
            self.overflow_builtin(name, args, &values)
                .or_else(|| self.bit_builtin(name, &values, &result))
                .or_else(|| self.float_builtin(name, &values, &result))
                .or_else(|| self.memory_builtin(name, &values))
                .or_else(|| self.control_builtin(name, &values, &result))
                .or_else(|| self.library_call(full_name, args, &values, ty, None))
        };
        value.unwrap_or_else(|| self.unknown_builtin(full_name, ty))
    }

    fn unknown_builtin(&mut self, name: &str, ty: Type) -> Value {
        self.cx.unsupported(format_args!("'{name}'{}", if self.cx.is_device { " in device code" } else { "" }));
        self.placeholder(ty)
    }

    /// A builtin that takes or returns complex numbers.
    pub(crate) fn library_builtin(
        &mut self,
        name: Symbol,
        args: &[Expr],
        ty: Type,
        destination: Option<Place>,
    ) -> Value {
        let (loc, mut values) = (self.cx.loc, Vec::new());
        self.arguments(&[], args, &mut values);
        self.at(loc);
        let value =
            (!self.cx.is_device).then(|| self.library_call(name.as_str(), args, &values, ty, destination)).flatten();
        value.unwrap_or_else(|| self.unknown_builtin(name.as_str(), ty))
    }

    fn library_call(
        &mut self,
        full_name: &str,
        args: &[Expr],
        values: &[Value],
        ty: Type,
        destination: Option<Place>,
    ) -> Option<Value> {
        if full_name == "__nv_tex_surf_handler" && self.cx.is_device && !self.cx.is_amd() {
            return self.texture_function(args, values);
        }
        if self.cx.is_device {
            let name = full_name.strip_prefix("__builtin_").unwrap_or(full_name);
            return self.device_function(name, values, self.cx.scalar_type(ty));
        }
        let name = full_name
            .strip_prefix("__builtin_")
            .filter(|name| !name.starts_with(['_']) && !name.starts_with("ia32_"))?;
        let fixed_count = match name {
            "printf" => Some(1),
            "fprintf" | "sprintf" => Some(2),
            "snprintf" => Some(3),
            _ => None,
        };
        let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        Some(self.call_variadic(name, ty, &types, fixed_count, values, destination))
    }

    fn unevaluated_builtin(&mut self, name: &str, args: &[Expr], expr: &Expr) -> Option<Value> {
        let ty = self.cx.scalar_type(expr.ty);
        let stem = name.trim_end_matches("128").trim_end_matches(['l', 'q']);
        Some(match name {
            "is_constant_evaluated" => self.b.zero(ty),
            "constant_p" => self.b.int(ty, matches!(args.first()?.kind, ExprKind::Constant(_)).into()),
            "assume" => self.nothing(),
            "coro_frame" | "coro_size" | "coro_await" => self.coroutine_builtin(name, args)?,
            "object_size" | "dynamic_object_size" => {
                let kind = self.scalar(args.get(1)?);
                self.b.int(ty, if self.b.as_int(kind)? < 2 { -1 } else { 0 })
            }
            "va_start" if !self.cx.is_unsupported_on_device("'va_start'") => {
                let list = self.scalar(args.first()?);
                self.b.intrinsic("llvm.va_start.p0", ty, &[list])
            }
            _ if matches!(stem, "huge_va" | "huge_valf" | "inf" | "inff") => self.float(ty, f64::INFINITY),
            _ if matches!(stem, "nan" | "nanf" | "nans" | "nansf") => {
                let value = self.cx.checker.evaluate(expr).ok()?;
                self.scalar_constant(&value, expr.ty)
            }
            _ => return None,
        })
    }

    fn control_builtin(&mut self, name: &str, values: &[Value], result: &ir::Type) -> Option<Value> {
        Some(match (name, values) {
            (
                "expect"
                | "expect_with_probability"
                | "launder"
                | "addressof"
                | "assume_aligned"
                | "extract_return_addr",
                &[value, ..],
            ) => value,
            ("prefetch" | "va_end", _) => self.nothing(),
            ("ia32_pause", []) if !self.cx.is_device => self.b.intrinsic("llvm.x86.sse2.pause", ir::Type::Void, &[]),
            ("ia32_rdtsc", []) if !self.cx.is_device => self.b.intrinsic("llvm.x86.rdtsc", ir::Type::I64, &[]),
            ("frame_address", &[level]) if self.b.as_int(level).is_some() => {
                self.b.intrinsic("llvm.frameaddress.p0", result.clone(), values)
            }
            ("return_address", &[level]) if self.b.as_int(level).is_some() => {
                self.b.intrinsic("llvm.returnaddress", result.clone(), values)
            }
            ("trap" | "unreachable" | "abort", []) => {
                match name {
                    "unreachable" => {}
                    "abort" if !self.cx.is_device => _ = self.call_runtime(name, ir::Type::Void, &[]),
                    _ => _ = self.b.intrinsic("llvm.trap", ir::Type::Void, &[]),
                }
                self.b.terminate(Terminator::Unreachable);
                self.nothing()
            }
            _ => return None,
        })
    }

    pub(crate) fn memory_builtin(&mut self, name: &str, values: &[Value]) -> Option<Value> {
        let (target, operation) = match (name, values) {
            ("memcpy" | "memmove", &[target, source, size]) => {
                (target, Operation::Copy { target, source, size, align: [1, 1], may_overlap: name == "memmove" })
            }
            ("memset", &[target, byte, size]) => {
                (target, Operation::Fill { target, byte: self.b.resize(byte, ir::Type::I8, false), size, align: 1 })
            }
            ("va_copy", &[target, source]) => (
                self.nothing(),
                Operation::Copy { target, source, size: self.b.i64(24), align: [8, 8], may_overlap: false },
            ),
            ("alloca", &[size]) => {
                return Some(self.b.push(ir::Type::PTR, Operation::DynamicAlloca { size, align: 16 }));
            }
            ("stack_save", []) if !self.cx.is_amd() => {
                return Some(self.b.intrinsic("llvm.stacksave.p0", ir::Type::PTR, &[]));
            }
            ("stack_restore", [_]) if !self.cx.is_amd() => {
                return Some(self.b.intrinsic("llvm.stackrestore.p0", ir::Type::Void, values));
            }
            ("operator_new", [_]) if !self.cx.is_device => {
                return Some(self.call_throwing("_Znwm", ir::Type::PTR, values));
            }
            ("operator_delete", [_]) if !self.cx.is_device => {
                return Some(self.call_runtime("_ZdlPv", ir::Type::Void, values));
            }
            _ => return None,
        };
        self.b.push(ir::Type::Void, operation);
        Some(target)
    }

    /// Calls an intrinsic whose name ends in the type of its first operand, which is also that of its result.
    pub(crate) fn overloaded(&mut self, name: &str, values: &[Value]) -> Value {
        let ty = self.b.type_of(values[0]);
        self.b.intrinsic(&format!("llvm.{name}.{ty}"), ty, values)
    }

    pub(crate) fn bit_builtin(&mut self, name: &str, values: &[Value], result: &ir::Type) -> Option<Value> {
        let &[value] = values else { return None };
        let ir::Type::Int(bits) = self.b.type_of(value) else { return None };
        let is_zero_undefined = self.b.bool(false);
        let count = match name.trim_end_matches(|c: char| c == 'l' || c.is_ascii_digit()) {
            "bswap" => self.overloaded("bswap", values),
            "popcount" => self.overloaded("ctpop", values),
            "clz" => self.overloaded("ctlz", &[value, is_zero_undefined]),
            "ctz" => self.overloaded("cttz", &[value, is_zero_undefined]),
            "abs" | "labs" | "llabs" => self.overloaded("abs", &[value, is_zero_undefined]),
            "parity" => {
                let count = self.overloaded("ctpop", values);
                self.b.binary_with(Op::And, count, 1)
            }
            "ffs" => {
                let zeros = self.overloaded("cttz", &[value, is_zero_undefined]);
                let (position, is_set) = (self.b.binary_with(Op::Add, zeros, 1), self.b.is_nonzero(value));
                self.b.select(is_set, position, value)
            }
            "clrsb" => {
                let signs = self.b.binary_with(Op::SignedShiftRight, value, (bits - 1).into());
                let differing = self.b.binary(Op::Xor, value, signs);
                let zeros = self.overloaded("ctlz", &[differing, is_zero_undefined]);
                self.b.binary_with(Op::Sub, zeros, 1)
            }
            _ => return None,
        };
        Some(self.b.resize(count, result.clone(), false))
    }

    /// Computes in a type that is wide enough for the exact result, and checks that it survives truncation.
    fn overflow_builtin(&mut self, name: &str, args: &[Expr], values: &[Value]) -> Option<Value> {
        let (stem, suffix) = name.split_once("_overflow")?;
        let (_, op) =
            [("add", Op::Add), ("sub", Op::Sub), ("mul", Op::Mul)].into_iter().find(|entry| stem.contains(entry.0))?;
        let [_, _, output] = args else { return None };
        let ty = if suffix == "_p" { output.ty } else { self.cx.checker.pointee(output.ty)? };
        let narrow = self.cx.scalar_type(ty);
        let widest = narrow.bits().max(self.b.type_of(values[0]).bits()).max(self.b.type_of(values[1]).bits());
        let wide = ir::Type::Int(if op == Op::Mul { 2 * widest + 1 } else { widest + 2 });
        // The builder's constants have at most 128 bits, so these casts must not be folded.
        let extend = |this: &mut Self, value, ty| {
            let op = if this.cx.is_signed(ty) { CastOp::SignExtend } else { CastOp::ZeroExtend };
            this.b.push(wide.clone(), Operation::Cast(op, value))
        };
        let [left, right] = [0, 1].map(|index| extend(self, values[index], args[index].ty));
        let exact = self.b.binary(op, left, right);
        let truncated = self.b.resize(exact, narrow, false);
        if suffix != "_p" {
            let place = self.place_at(values[2], ty);
            self.store(place, truncated);
        }
        let restored = extend(self, truncated, ty);
        Some(self.b.compare(Predicate::NotEqual, exact, restored))
    }

    pub(crate) fn float_builtin(&mut self, name: &str, values: &[Value], result: &ir::Type) -> Option<Value> {
        let &last = values.last()?;
        if let ("powi" | "powif" | "powil", &[base, _]) = (name, values)
            && !self.cx.is_device
        {
            return Some(self.b.intrinsic(&format!("llvm.powi.{}.i32", self.b.type_of(base)), result.clone(), values));
        }
        let ty = Some(self.b.type_of(last)).filter(ir::Type::is_float)?;
        let predicate = match name {
            "isgreater" => Some(Predicate::FloatGreater),
            "isgreaterequal" => Some(Predicate::FloatGreaterEqual),
            "isless" => Some(Predicate::FloatLess),
            "islessequal" => Some(Predicate::FloatLessEqual),
            "islessgreater" => Some(Predicate::FloatLessOrGreater),
            "isunordered" => Some(Predicate::FloatUnordered),
            _ => None,
        };
        let holds = match (name, predicate) {
            (_, Some(predicate)) => self.b.compare(predicate, values[0], last),
            ("fabs" | "fabsf" | "fabsl" | "fabsq" | "fabsf128", _) => return Some(self.overloaded("fabs", values)),
            ("copysign" | "copysignf" | "copysignl", _) => return Some(self.overloaded("copysign", values)),
            ("isnan" | "isnanf" | "isnanl", _) => self.is_in_class(last, NAN),
            ("isinf" | "isinff" | "isinfl", _) => self.is_in_class(last, INFINITE),
            ("isfinite" | "finite" | "finitef" | "finitel", _) => self.is_in_class(last, NORMAL | SUBNORMAL | ZERO),
            ("isnormal", _) => self.is_in_class(last, NORMAL),
            ("signbit" | "signbitf" | "signbitl", _) => {
                let bits = self.reinterpret(last, ir::Type::Int(ty.bits()), false);
                let zero = self.b.zero(ir::Type::Int(ty.bits()));
                self.b.compare(Predicate::SignedLess, bits, zero)
            }
            ("isinf_sign", _) => {
                let [positive, negative] = [POSITIVE_INFINITY, INFINITE & !POSITIVE_INFINITY].map(|class| {
                    let holds = self.is_in_class(last, class);
                    self.b.resize(holds, result.clone(), false)
                });
                return Some(self.b.binary(Op::Sub, positive, negative));
            }
            ("fpclassify", _) if values.len() == 6 => {
                let classes = [NAN, INFINITE, NORMAL, SUBNORMAL].into_iter().zip(values);
                return Some(classes.fold(values[4], |otherwise, (class, &answer)| {
                    let holds = self.is_in_class(last, class);
                    self.b.select(holds, answer, otherwise)
                }));
            }
            _ => return None,
        };
        Some(self.b.resize(holds, result.clone(), false))
    }

    fn is_in_class(&mut self, value: Value, classes: i32) -> Value {
        let mask = self.b.i32(classes);
        self.b.intrinsic(&format!("llvm.is.fpclass.{}", self.b.type_of(value)), ir::Type::BOOL, &[value, mask])
    }
}

// The masks of `llvm.is.fpclass`.
const NAN: i32 = 0b11;
const POSITIVE_INFINITY: i32 = 1 << 9;
const INFINITE: i32 = 1 << 2 | POSITIVE_INFINITY;
const NORMAL: i32 = 1 << 3 | 1 << 8;
const SUBNORMAL: i32 = 1 << 4 | 1 << 7;
const ZERO: i32 = 1 << 5 | 1 << 6;
