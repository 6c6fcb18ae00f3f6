//! The answers of `__has_builtin` and `__has_attribute`.
//!
//! They are those of g++ 12, because libraries choose their code by them and nvcc's preprocessor is GCC's.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

const TRAITS: &str = "
    __has_nothrow_assign __has_nothrow_constructor __has_nothrow_copy __has_trivial_assign __has_trivial_constructor
    __has_trivial_copy __has_trivial_destructor __has_unique_object_representations __has_virtual_destructor
    __integer_pack __is_abstract __is_aggregate __is_assignable __is_base_of __is_class __is_constructible __is_empty
    __is_enum __is_final __is_layout_compatible __is_literal_type __is_pod __is_pointer_interconvertible_base_of
    __is_polymorphic __is_same __is_same_as __is_standard_layout __is_trivial __is_trivially_assignable
    __is_trivially_constructible __is_trivially_copyable __is_union __underlying_type";

/// These follow `__builtin_`.
const INTRINSICS: &str = "
    FILE FUNCTION LINE add_overflow add_overflow_p addressof alloca_with_align assoc_barrier assume_aligned bit_cast
    bswap16 bswap32 bswap64 bswap128 classify_type clear_padding constant_p convertvector cpu_init cpu_is cpu_supports
    dynamic_object_size expect expect_with_probability extract_return_addr fpclassify frame_address has_attribute
    huge_valf128 ia32_pause is_constant_evaluated is_corresponding_member is_pointer_interconvertible_with_class
    isfinite isgreater isgreaterequal isinf_sign isless islessequal islessgreater isnormal isunordered launder
    mul_overflow mul_overflow_p nanf128 nansf128 object_size offsetof prefetch return_address shuffle shufflevector
    source_location speculation_safe_value sub_overflow sub_overflow_p trap unreachable va_arg_pack va_arg_pack_len
    va_copy va_end va_start";

/// These follow `__builtin_`, and come for `int`, `long` (`l`) and `long long` (`ll`).
const INTEGER_FAMILIES: &str = "clrsb clz ctz ffs parity popcount";

/// These follow `__builtin_`, and come for `double`, `float` (`f`) and `long double` (`l`).
const FLOAT_FAMILIES: &str = "huge_val inf nans powi";

/// Library functions in the same three precisions, which are known with and without `__builtin_`.
const MATH_FAMILIES: &str = "
    acos acosh asin asinh atan atan2 atanh cabs cacos cacosh carg casin casinh catan catanh cbrt ccos ccosh ceil cexp
    cimag clog conj copysign cos cosh cpow cproj creal csin csinh csqrt ctan ctanh erf erfc exp exp10 exp2 expm1 fabs
    fdim finite floor fma fmax fmin fmod frexp hypot ilogb isinf isnan ldexp lgamma llrint llround log log10 log1p log2
    logb lrint lround modf nan nearbyint nextafter nexttoward pow remainder remquo rint round scalbln scalbn signbit
    sin sincos sinh sqrt tan tanh tgamma trunc";

/// Other library functions, which are known with and without `__builtin_`.
const LIBRARY: &str = "
    abort abs aligned_alloc alloca bcmp bcopy bzero calloc exit fprintf fputc fputs free fwrite labs llabs malloc
    memchr memcmp memcpy memmove mempcpy memset printf putchar puts realloc snprintf sprintf stpcpy strcat strchr
    strcmp strcpy strcspn strdup strlen strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr vfprintf vprintf
    vsnprintf vsprintf";

/// These follow `__atomic_`.
const ATOMICS: &str = "
    always_lock_free clear compare_exchange compare_exchange_n exchange exchange_n is_lock_free load load_n
    signal_fence store store_n test_and_set thread_fence";

/// These follow `__sync_`.
const SYNCS: &str = "bool_compare_and_swap lock_release lock_test_and_set synchronize val_compare_and_swap";

const GNU_ATTRIBUTES: &str = "
    abi_tag access alias aligned alloc_align alloc_size always_inline artificial assume_aligned cleanup cold common
    const constructor copy deprecated designated_init destructor error externally_visible fallthrough flatten format
    format_arg gcc_struct gnu_inline hot ifunc init_priority leaf malloc may_alias mode ms_abi ms_struct naked no_icf
    no_address_safety_analysis no_instrument_function no_profile_instrument_function no_reorder no_sanitize
    no_sanitize_address no_sanitize_coverage no_sanitize_thread no_sanitize_undefined no_split_stack no_stack_limit
    no_stack_protector noclone nocommon noinit noinline noipa nonnull nonstring noplt noreturn nothrow optimize packed
    patchable_function_entry pure regparm retain returns_nonnull returns_twice section sentinel simd stack_protect
    symver sysv_abi target target_clones tls_model transparent_union unavailable unused used vector_size visibility
    warn_if_not_aligned warn_unused warn_unused_result warning weak weakref";

pub(crate) fn has_builtin(name: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
        let mut names = FxHashSet::default();
        let mut add = |prefixes: &[&str], stems: &str, suffixes: &[&str]| {
            for stem in stems.split_ascii_whitespace() {
                for prefix in prefixes {
                    names.extend(suffixes.iter().map(|suffix| [prefix, stem, suffix].concat()));
                }
            }
        };
        let operations = "add and nand or sub xor";
        add(&[""], TRAITS, &[""]);
        add(&["__builtin_"], INTRINSICS, &[""]);
        add(&["__builtin_"], INTEGER_FAMILIES, &["", "l", "ll"]);
        add(&["__builtin_"], FLOAT_FAMILIES, &["", "f", "l"]);
        add(&["__builtin_s", "__builtin_u"], "add mul sub", &["_overflow", "l_overflow", "ll_overflow"]);
        add(&["__builtin_", ""], MATH_FAMILIES, &["", "f", "l"]);
        add(&["__builtin_", ""], LIBRARY, &[""]);
        add(&["__atomic_"], ATOMICS, &[""]);
        add(&["__sync_"], SYNCS, &[""]);
        add(&["__atomic_fetch_", "__sync_fetch_and_"], operations, &[""]);
        add(&["__atomic_"], operations, &["_fetch"]);
        add(&["__sync_"], operations, &["_and_fetch"]);
        names
    });
    NAMES.contains(name)
}

/// The date of a standard attribute, 1 for one of GCC's, and otherwise 0.
pub(crate) fn attribute_version(scope: Option<&str>, name: &str) -> u32 {
    fn plain(name: &str) -> &str {
        name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
    }
    match (scope.map(plain), plain(name)) {
        (None, "noreturn") => 200809,
        (None, "deprecated") => 201309,
        (None, "fallthrough" | "maybe_unused") => 201603,
        (None, "likely" | "unlikely" | "no_unique_address") => 201803,
        (None, "nodiscard") => 201907,
        (None | Some("gnu"), name) => GNU_ATTRIBUTES.split_ascii_whitespace().any(|known| known == name).into(),
        _ => 0,
    }
}
