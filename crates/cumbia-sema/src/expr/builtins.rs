//! The signatures of the functions that the compiler knows without a declaration.
//!
//! A signature is a letter for the result and one for each parameter; see `Checker::coded_type`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::lookup::Wanted;
use crate::operand::UnresolvedKind;
use crate::prelude::*;

/// These follow `__builtin_`.
const FIXED: &[(&str, &str)] = &[
    ("v", "abort trap unreachable ia32_pause"),
    ("b", "is_constant_evaluated"),
    ("X", "ia32_rdtsc"),
    ("vb", "assume"),
    ("vi", "exit"),
    ("vp", "free operator_delete"),
    ("vP.", "prefetch"),
    ("vpz", "bzero"),
    ("va", "va_end"),
    ("vaa", "va_copy"),
    ("ii", "abs clrsb ffs putchar"),
    ("il", "clrsbl ffsl"),
    ("ix", "clrsbll ffsll"),
    ("iu", "clz ctz parity popcount"),
    ("iz", "clzl ctzl parityl popcountl"),
    ("iX", "clzll ctzll parityll popcountll"),
    ("ll", "labs"),
    ("xx", "llabs"),
    ("hh", "bswap16"),
    ("uu", "bswap32"),
    ("zz", "bswap64"),
    ("oo", "bswap128"),
    ("lll", "expect"),
    ("llld", "expect_with_probability"),
    ("pu", "frame_address return_address"),
    ("pp", "extract_return_addr"),
    ("pz", "alloca malloc operator_new"),
    ("pzz", "aligned_alloc calloc"),
    ("ppz", "realloc"),
    ("pPz.", "assume_aligned"),
    ("ppPz", "memcpy memmove mempcpy"),
    ("ppiz", "memset"),
    ("pPiz", "memchr"),
    ("iPPz", "bcmp memcmp"),
    ("zPi", "object_size dynamic_object_size"),
    ("zS", "strlen"),
    ("zSz", "strnlen"),
    ("zSS", "strcspn strspn"),
    ("iS", "puts"),
    ("iSS", "strcmp"),
    ("iSSz", "strncmp"),
    ("sS", "strdup"),
    ("sSi", "strchr strrchr"),
    ("sSS", "strpbrk strstr"),
    ("ssS", "stpcpy strcat strcpy"),
    ("ssSz", "strncat strncpy"),
    ("iS.", "printf"),
    ("ipS.", "fprintf"),
    ("isS.", "sprintf"),
    ("iszS.", "snprintf"),
    ("iSa", "vprintf"),
    ("ipSa", "vfprintf"),
    ("isSa", "vsprintf"),
    ("iszSa", "vsnprintf"),
    ("iip", "fputc"),
    ("iSp", "fputs"),
    ("zPzzp", "fwrite"),
];

/// These follow `__builtin_`, and come in each floating type `T`.
const FLOATING: &[(&str, &str)] = &[
    ("T", "huge_val inf"),
    ("TS", "nan nans"),
    ("TT", "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fabs floor lgamma log"),
    ("TT", "log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc"),
    ("TTT", "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"),
    ("TTTT", "fma"),
    ("TTi", "ldexp powi scalbn"),
    ("TTl", "scalbln"),
    ("TTe", "nexttoward"),
    ("TTI", "frexp"),
    ("TTQ", "modf"),
    ("TTTI", "remquo"),
    ("vTQQ", "sincos"),
    ("iT", "finite ilogb isinf isnan signbit"),
    ("lT", "lrint lround"),
    ("xT", "llrint llround"),
    ("TC", "cabs carg cimag creal"),
    ("CC", "cacos cacosh casin casinh catan catanh ccos ccosh cexp clog conj cproj csin csinh csqrt ctan ctanh"),
    ("CCC", "cpow"),
];

/// These follow `__builtin_`. `*` is an operand of its own type, and `T` the common floating type of all so marked.
const GENERIC: &[(&str, &str)] = &[
    ("iT", "isfinite isinf isinf_sign isnan isnormal signbit"),
    ("iTT", "isgreater isgreaterequal isless islessequal islessgreater isunordered"),
    ("iiiiiiT", "fpclassify"),
    ("b***", "add_overflow sub_overflow mul_overflow add_overflow_p sub_overflow_p mul_overflow_p"),
    ("i*", "constant_p"),
];

/// `T` is what the first operand points to.
const ATOMIC: &[(&str, &str)] = &[
    ("v", "__sync_synchronize"),
    ("vi", "__atomic_thread_fence __atomic_signal_fence"),
    ("bzV", "__atomic_always_lock_free __atomic_is_lock_free"),
    ("b*i", "__atomic_test_and_set"),
    ("v*i", "__atomic_clear"),
    ("T*i", "__atomic_load_n"),
    ("v*Ti", "__atomic_store_n"),
    ("T*Ti", "__atomic_exchange_n"),
    ("v**i", "__atomic_load __atomic_store"),
    ("v***i", "__atomic_exchange"),
    ("b**Tbii", "__atomic_compare_exchange_n"),
    ("b***bii", "__atomic_compare_exchange"),
    ("T*T", "__sync_lock_test_and_set"),
    ("v*", "__sync_lock_release"),
    ("T*TT", "__sync_val_compare_and_swap"),
    ("b*TT", "__sync_bool_compare_and_swap"),
];

/// The toolkit's headers call these without declaring them.
const DEVICE: &[(&str, &str)] = &[
    ("uuu", "__match32_any_sync"),
    ("uuX", "__match64_any_sync"),
    ("uuuI", "__match32_all_sync"),
    ("uuXI", "__match64_all_sync"),
    ("up", "__nvvm_get_smem_pointer"),
];

/// clang's names for PTX's special registers, which follow `__nvvm_read_ptx_sreg_`.
const SPECIAL_REGISTERS: &[(&str, &str)] = &[
    ("i", "tid_x tid_y tid_z ntid_x ntid_y ntid_z ctaid_x ctaid_y ctaid_z nctaid_x nctaid_y nctaid_z"),
    ("i", "laneid warpid nwarpid warpsize smid nsmid gridid clock pm0 pm1 pm2 pm3"),
    ("i", "lanemask_eq lanemask_le lanemask_lt lanemask_ge lanemask_gt"),
    ("x", "clock64 globaltimer"),
];

/// What `T` stands for.
#[derive(Clone, Copy)]
enum Parameter {
    Is(Builtin),
    CommonFloat,
    Pointee,
}

static SIGNATURES: LazyLock<FxHashMap<String, (&str, Parameter)>> = LazyLock::new(|| {
    let mut signatures = FxHashMap::default();
    let mut add = |table: &[(&'static str, &str)], prefix: &str, suffix: &str, parameter| {
        for &(code, names) in table {
            signatures.extend(names.split(' ').map(|name| ([prefix, name, suffix].concat(), (code, parameter))));
        }
    };
    add(FIXED, "__builtin_", "", Parameter::Is(Builtin::Int));
    add(DEVICE, "", "", Parameter::Is(Builtin::Int));
    add(SPECIAL_REGISTERS, "__nvvm_read_ptx_sreg_", "", Parameter::Is(Builtin::Int));
    add(&[("v", "cta gl sys")], "__nvvm_membar_", "", Parameter::Is(Builtin::Int));
    for (suffix, ty) in [
        ("", Builtin::Double),
        ("f", Builtin::Float),
        ("l", Builtin::LongDouble),
        ("f128", Builtin::Float128),
        ("q", Builtin::Float128),
    ] {
        add(FLOATING, "__builtin_", suffix, Parameter::Is(ty));
    }
    add(GENERIC, "__builtin_", "", Parameter::CommonFloat);
    let integers = [("s", "", Builtin::Int), ("s", "l", Builtin::Long), ("s", "ll", Builtin::LongLong)];
    let unsigned =
        [("u", "", Builtin::UnsignedInt), ("u", "l", Builtin::UnsignedLong), ("u", "ll", Builtin::UnsignedLongLong)];
    for (sign, length, ty) in integers.into_iter().chain(unsigned) {
        add(&[("bTTQ", "add sub mul")], &format!("__builtin_{sign}"), &format!("{length}_overflow"), Parameter::Is(ty));
    }
    add(ATOMIC, "", "", Parameter::Pointee);
    let forms = [
        ("T*Ui", "__atomic_fetch_", ""),
        ("T*Ui", "__atomic_", "_fetch"),
        ("T*U", "__sync_fetch_and_", ""),
        ("T*U", "__sync_", "_and_fetch"),
    ];
    for (code, prefix, suffix) in forms {
        add(&[(code, "add and nand or sub xor")], prefix, suffix, Parameter::Pointee);
    }
    signatures
});

pub(super) fn is_builtin(name: &str) -> bool {
    name.starts_with("__builtin_")
        || (name.starts_with("__") && (SIGNATURES.contains_key(name) || is_untyped_device_builtin(name)))
}

/// Those behind textures, surfaces and `wmma`, which return nothing and take their arguments as they are.
fn is_untyped_device_builtin(name: &str) -> bool {
    name == "__nv_tex_surf_handler"
        || ["__hmma_m", "__imma_m", "__bmma_m", "__dmma_m", "__mma_bf16_m", "__mma_tf32_m", "__mma_m"]
            .iter()
            .any(|family| name.starts_with(family))
}

impl Checker {
    pub(super) fn builtin_call(&mut self, name: Symbol, mut args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let call = |args, ty| Ok(Expr::prvalue(ExprKind::Builtin { name, args }, ty, loc));
        match (name.as_str().trim_start_matches("__builtin_"), args.len()) {
            ("addressof", 1) if args[0].is_lvalue() => return Ok(self.address_of(args.remove(0))),
            (operation @ ("coro_resume" | "coro_destroy" | "coro_done"), 1) | (operation @ "coro_promise", 3) => {
                return self.frame_operation(operation, args, loc);
            }
            ("launder", 1) => return self.rvalue(args.remove(0)),
            (name @ ("FUNCTION" | "FILE" | "LINE" | "COLUMN" | "source_location"), 0) => {
                return self.location_builtin(name, loc);
            }
            (name, _) if is_untyped_device_builtin(name) => {
                let params: Vec<_> = args.iter().map(|arg| self.decayed(arg.ty).unqualified()).collect();
                return call(self.pass_arguments(&params, args)?, Type::VOID);
            }
            ("va_start", 2) => return call(vec![self.va_list_pointer(args.remove(0))?], Type::VOID),
            ("operator_new" | "operator_delete", 2..) => {
                let name =
                    DeclName::Operator(if name.as_str().ends_with("new") { Operator::New } else { Operator::Delete });
                let set = OverloadSet::free(name, self.lookup_in_namespace(NamespaceId(0), name, Wanted::Anything));
                return self.call(Expr::unresolved(UnresolvedKind::Overloads(set), loc), args, loc);
            }
            _ => {}
        }
        let Some(&(code, parameter)) = SIGNATURES.get(name.as_str()) else {
            return Err(self.unsupported(loc, &format!("`{name}` is")));
        };
        self.check_builtin_side(name, loc);
        let letters = &code.trim_end_matches('.').as_bytes()[1..];
        if args.len() < letters.len() || (args.len() > letters.len() && !code.ends_with('.')) {
            bail!(self, loc, "argument-count", "`{name}` takes {} arguments, not {}", letters.len(), args.len());
        }
        let own = match parameter {
            Parameter::Is(builtin) => Type::builtin(builtin),
            Parameter::CommonFloat => {
                let marked = letters.iter().zip(&args).filter(|(letter, _)| **letter == b'T');
                marked
                    .map(|(_, arg)| if arg.ty.is_floating() { arg.ty.unqualified() } else { Type::DOUBLE })
                    .max_by_key(|ty| ty.index())
                    .unwrap_or(Type::DOUBLE)
            }
            Parameter::Pointee if letters.first() == Some(&b'*') => {
                let pointer = self.decayed(args[0].ty);
                self.pointee(pointer)
                    .ok_or_else(|| error!(self, loc, "invalid-operands", "`{name}` needs a pointer"))?
                    .unqualified()
            }
            Parameter::Pointee => Type::VOID,
        };
        let mut params = Vec::new();
        for (&letter, arg) in letters.iter().zip(&args) {
            params.push(if letter == b'*' { self.decayed(arg.ty) } else { self.coded_type(letter, own) });
        }
        call(self.pass_arguments(&params, args)?, self.coded_type(code.as_bytes()[0], own))
    }

    /// A coroutine's frame starts with the functions that resume and destroy it, the first null once it is done. The
    /// promise follows them.
    fn frame_operation(&mut self, operation: &str, args: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let (address, mut saved) = (self.pointer_to(Type::VOID), super::saved::Saved::default());
        let mut args = self.pass_arguments(&[address, Type::LONG, Type::BOOL], args)?;
        let frame = self.save(&mut saved, args.remove(0))?;
        if let [align, is_from_promise] = &args[..] {
            let offset =
                self.constant_int(align)?.max(16) * if self.constant_int(is_from_promise)? == 0 { 1 } else { -1 };
            return self
                .binary(BinaryOp::Add, frame, Expr::int(offset, Type::LONG, loc), loc)
                .map(|moved| saved.finish(moved));
        }
        let function = self.function_of(Signature::plain(Type::VOID, &[address]));
        let function = self.pointer_to(function);
        let table = self.rvalue(frame.clone())?.converted(Conversion::Reinterpret, self.pointer_to(function));
        let entry = self.subscript(table, Expr::int((operation == "coro_destroy").into(), Type::LONG, loc), loc)?;
        let value = if operation == "coro_done" {
            self.unary(UnaryOp::Not, entry, loc)?
        } else {
            self.call(entry, vec![frame], loc)?
        };
        Ok(saved.finish(value))
    }

    fn coded_type(&mut self, letter: u8, own: Type) -> Type {
        let pointee = match letter {
            b'v' => return Type::VOID,
            b'b' => return Type::BOOL,
            b'h' => return Type::builtin(Builtin::UnsignedShort),
            b'i' => return Type::INT,
            b'u' => return Type::UNSIGNED,
            b'l' => return Type::LONG,
            b'z' => return Type::SIZE,
            b'x' => return Type::builtin(Builtin::LongLong),
            b'X' => return Type::builtin(Builtin::UnsignedLongLong),
            b'o' => return Type::builtin(Builtin::UnsignedInt128),
            b'd' => return Type::DOUBLE,
            b'e' => return Type::builtin(Builtin::LongDouble),
            b'C' => return self.intern_type(TypeKind::Complex(own.as_builtin().unwrap_or(Builtin::Double))),
            // What is added to an atomic pointer is a count of bytes.
            b'U' if self.pointee(own).is_some() => return Type::LONG,
            b'p' => Type::VOID,
            b'P' => Type::VOID.with_cv(Cv::CONST),
            b'V' => Type::VOID.with_cv(Cv::CONST | Cv::VOLATILE),
            b's' => Type::CHAR,
            b'S' => Type::CHAR.with_cv(Cv::CONST),
            b'I' => Type::INT,
            b'Q' => own,
            b'a' => match self
                .lookup_in_namespace(NamespaceId(0), crate::lookup::ident("__builtin_va_list"), Wanted::Anything)
                .pop()
            {
                Some(Binding { entity: Entity::Typedef(list), .. }) => self.innermost_element(list),
                _ => Type::VOID,
            },
            _ => return own,
        };
        self.pointer_to(pointee)
    }

    pub(super) fn va_list_pointer(&mut self, list: Expr) -> Checked<Expr> {
        let ty = self.coded_type(b'a', Type::VOID);
        self.convert(list, ty)
    }
}
