// The qualifiers, types and built-in functions of OpenCL C. This file is C++; the text that follows it is not.
//
// A function is written for scalars, and a template applies it to each element of a vector. The checker parses only
// the declarations that a program names, so the length of this file costs little.

#undef __cplusplus
#undef __GNUG__
#undef __linux
#undef __linux__
#undef __unix
#undef __unix__
#undef __x86_64
#undef __x86_64__
#undef linux
#undef unix

#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#define CL_VERSION_2_0 200
#define __ENDIAN_LITTLE__ 1
#define cl_khr_byte_addressable_store 1
#define cl_khr_fp64 1
#define cl_khr_global_int32_base_atomics 1
#define cl_khr_global_int32_extended_atomics 1
#define cl_khr_int64_base_atomics 1
#define cl_khr_int64_extended_atomics 1
#define cl_khr_local_int32_base_atomics 1
#define cl_khr_local_int32_extended_atomics 1

// Qualifiers.

#define __kernel __attribute__((opencl_kernel))
#define __global __attribute__((opencl_global))
#define __local __attribute__((opencl_local))
#define __constant const __attribute__((opencl_constant))
#define __private __attribute__((opencl_private))
#define __generic
#define __read_only
#define __write_only
#define __read_write
#define kernel __kernel
#define global __global
#define local __local
#define constant __constant
#define private __private
#define read_only __read_only
#define write_only __write_only
#define read_write __read_write
#if __OPENCL_C_VERSION__ >= 200
#define generic __generic
#endif
#define restrict __restrict__
#define _Bool bool
#define _Alignof __alignof__
#define NULL __null

// Each stands for a type all the same, so that it gives one error.
#define __CL_PRAGMA(text) _Pragma(#text)
#define __CL_UNSUPPORTED(text) __CL_PRAGMA(GCC error text) int
#define __CL_IMAGE __CL_UNSUPPORTED("OpenCL images are not supported yet")
#define image1d_t __CL_IMAGE
#define image1d_array_t __CL_IMAGE
#define image1d_buffer_t __CL_IMAGE
#define image2d_t __CL_IMAGE
#define image2d_array_t __CL_IMAGE
#define image3d_t __CL_IMAGE
#define sampler_t __CL_IMAGE
#define half __CL_UNSUPPORTED("OpenCL's half is not supported yet")
#define get_work_dim __CL_UNSUPPORTED("get_work_dim is not supported yet")
#if __OPENCL_C_VERSION__ >= 200
#define pipe __CL_PRAGMA(GCC error "OpenCL pipes are not supported yet")
#define queue_t __CL_UNSUPPORTED("enqueuing kernels from the device is not supported yet")
#endif

// Constants.

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define LONG_MAX __LONG_MAX__
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xfffffffffffffffful
#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_EXP 128
#define FLT_MIN_EXP (-125)
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MAX_EXP 1024
#define DBL_MIN_EXP (-1021)
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define MAXFLOAT FLT_MAX
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VAL __builtin_huge_val()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_E 2.718281828459045235
#define M_LOG2E 1.442695040888963407
#define M_LOG10E 0.434294481903251828
#define M_LN2 0.693147180559945309
#define M_LN10 2.302585092994045684
#define M_PI 3.141592653589793238
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI 0.318309886183790672
#define M_2_PI (2 * M_1_PI)
#define M_2_SQRTPI 1.128379167095512574
#define M_SQRT2 1.414213562373095049
#define M_SQRT1_2 (M_SQRT2 / 2)
#define M_E_F ((float)M_E)
#define M_LOG2E_F ((float)M_LOG2E)
#define M_LOG10E_F ((float)M_LOG10E)
#define M_LN2_F ((float)M_LN2)
#define M_LN10_F ((float)M_LN10)
#define M_PI_F ((float)M_PI)
#define M_PI_2_F ((float)M_PI_2)
#define M_PI_4_F ((float)M_PI_4)
#define M_1_PI_F ((float)M_1_PI)
#define M_2_PI_F ((float)M_2_PI)
#define M_2_SQRTPI_F ((float)M_2_SQRTPI)
#define M_SQRT2_F ((float)M_SQRT2)
#define M_SQRT1_2_F ((float)M_SQRT1_2)

// Types.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned long size_t, uintptr_t;
typedef long ptrdiff_t, intptr_t;

// Each calls X once for every member of its set, with that member and the other arguments.
#define __CL_NARROW(X, ...) X(char, __VA_ARGS__) X(uchar, __VA_ARGS__) X(short, __VA_ARGS__) X(ushort, __VA_ARGS__)
#define __CL_WIDE(X, ...) X(int, __VA_ARGS__) X(uint, __VA_ARGS__) X(long, __VA_ARGS__) X(ulong, __VA_ARGS__)
#define __CL_INTEGERS(X, ...) __CL_NARROW(X, __VA_ARGS__) __CL_WIDE(X, __VA_ARGS__)
#define __CL_FLOATS(X, ...) X(float, __VA_ARGS__) X(double, __VA_ARGS__)
#define __CL_SCALARS(X, ...) __CL_INTEGERS(X, __VA_ARGS__) __CL_FLOATS(X, __VA_ARGS__)
#define __CL_WIDTHS(T, X) X(T, 2) X(T, 3) X(T, 4) X(T, 8) X(T, 16)

#define __CL_TYPEDEF(T, N) typedef T T##N __attribute__((ext_vector_type(N)));
__CL_SCALARS(__CL_WIDTHS, __CL_TYPEDEF)

namespace __cl {

template <class T, int N> struct vector;
template <class T> struct vector<T, 1> { typedef T type; };

// What is known of a type. Only a vector has `self`, and only a scalar `plain`.
template <class T> struct shape {};

#define __CL_SCALAR_SHAPE(T, ...) \
    template <> struct shape<T> { typedef T element, plain; static constexpr int width = 1; };
#define __CL_VECTOR_SHAPE(T, N) \
    template <> struct vector<T, N> { typedef T##N type; }; \
    template <> struct shape<T##N> { typedef T element; typedef T##N self; static constexpr int width = N; };
__CL_SCALARS(__CL_SCALAR_SHAPE)
__CL_SCALARS(__CL_WIDTHS, __CL_VECTOR_SHAPE)

template <int Bytes> struct sized;
template <> struct sized<1> { typedef char with_sign; typedef uchar without_sign; };
template <> struct sized<2> { typedef short with_sign; typedef ushort without_sign; };
template <> struct sized<4> { typedef int with_sign; typedef uint without_sign; };
template <> struct sized<8> { typedef long with_sign; typedef ulong without_sign; };

template <class T> using element = typename shape<T>::element;
template <class V> using self = typename shape<V>::self;
// A type of the width of `T` with other elements.
template <class T, class E> using like = typename vector<E, shape<T>::width>::type;
template <class T> using same = like<T, element<T>>;
template <class T> using bits = like<T, typename sized<sizeof(element<T>)>::without_sign>;
template <class V> using mask = like<self<V>, typename sized<sizeof(element<V>)>::with_sign>;

template <class T> constexpr int width = shape<T>::width;
template <class T> constexpr bool is_float = T(0.5) != 0;
template <class T> constexpr bool is_signed = T(-1) < 0;
template <class T> constexpr T highest = bits<T>(-1) >> is_signed<T>;
template <class T> constexpr T lowest = ~highest<T>;

template <class T> element<T> at(T x, int i) {
    if constexpr (width<T> == 1) return x; else return x[i];
}

// The value whose elements are `f` of those of the arguments. A scalar argument counts for every element.
template <class R, class F, class... Args> R each(F f, Args... args) {
    if constexpr (width<R> == 1) {
        return f(args...);
    } else {
        R result = 0;
#pragma unroll
        for (int i = 0; i < width<R>; ++i) result[i] = f(at(args, i)...);
        return result;
    }
}

template <class T> T saturated(__int128 x) { return x < lowest<T> ? lowest<T> : x > highest<T> ? highest<T> : x; }

struct axes { uint x, y, z; };
extern const axes __attribute__((device_builtin)) threadIdx, blockIdx, blockDim, gridDim;

extern "C" {
void __syncthreads();
void __threadfence();
void __threadfence_block();
int __iAtomicMin(int*, int);
int __iAtomicMax(int*, int);
uint __uAtomicMin(uint*, uint);
uint __uAtomicMax(uint*, uint);
long __illAtomicMin(long*, long);
long __illAtomicMax(long*, long);
ulong __ullAtomicMin(ulong*, ulong);
ulong __ullAtomicMax(ulong*, ulong);
}

}

#define vec_step(x) (sizeof(x) / sizeof(__cl_element((__typeof__(x)*)0)))
template <class T> __cl::element<T> __cl_element(const volatile T*);

extern "C" int printf(const char*, ...);

// Work-items.

#define __CL_AXIS(name, source, beyond) \
    inline size_t name(uint d) { return d == 0 ? __cl::source.x : d == 1 ? __cl::source.y : d == 2 ? __cl::source.z : beyond; }
__CL_AXIS(get_local_id, threadIdx, 0)
__CL_AXIS(get_group_id, blockIdx, 0)
__CL_AXIS(get_local_size, blockDim, 1)
__CL_AXIS(get_num_groups, gridDim, 1)
inline size_t get_enqueued_local_size(uint d) { return get_local_size(d); }
inline size_t get_global_offset(uint) { return 0; }
inline size_t get_global_size(uint d) { return get_num_groups(d) * get_local_size(d); }
inline size_t get_global_id(uint d) { return get_group_id(d) * get_local_size(d) + get_local_id(d); }
inline size_t get_local_linear_id() {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}
inline size_t get_global_linear_id() {
    return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
}

// Barriers and fences.

#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
typedef uint cl_mem_fence_flags;

inline void barrier(cl_mem_fence_flags) { __cl::__syncthreads(); }
inline void mem_fence(cl_mem_fence_flags flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE) __cl::__threadfence(); else __cl::__threadfence_block();
}
inline void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
inline void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

// The copy is shared among the group at once, so waiting for it is a barrier.
typedef int event_t;
template <class T> event_t async_work_group_copy(T* to, const T* from, size_t count, event_t event) {
    const size_t group = get_local_size(0) * get_local_size(1) * get_local_size(2);
    for (size_t i = get_local_linear_id(); i < count; i += group) to[i] = from[i];
    return event;
}
inline void wait_group_events(int, event_t*) { __cl::__syncthreads(); }
inline void prefetch(const void*, size_t) {}

// Atomics. OpenCL 1.2 orders none of them.

#define __CL_ATOMIC_UPDATE(T, name, builtin) inline T name(volatile T* p, T x) { return builtin(p, x, __ATOMIC_RELAXED); }
#define __CL_ATOMICS(T, prefix) \
    __CL_ATOMIC_UPDATE(T, prefix##add, __atomic_fetch_add) \
    __CL_ATOMIC_UPDATE(T, prefix##sub, __atomic_fetch_sub) \
    __CL_ATOMIC_UPDATE(T, prefix##and, __atomic_fetch_and) \
    __CL_ATOMIC_UPDATE(T, prefix##or, __atomic_fetch_or) \
    __CL_ATOMIC_UPDATE(T, prefix##xor, __atomic_fetch_xor) \
    __CL_ATOMIC_UPDATE(T, prefix##xchg, __atomic_exchange_n) \
    inline T prefix##inc(volatile T* p) { return prefix##add(p, 1); } \
    inline T prefix##dec(volatile T* p) { return prefix##sub(p, 1); } \
    inline T prefix##cmpxchg(volatile T* p, T expected, T x) { \
        __atomic_compare_exchange_n(p, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
        return expected; \
    }
#define __CL_ATOMIC_EXTREMES(T, code) \
    inline T atomic_min(volatile T* p, T x) { return __cl::__##code##AtomicMin((T*)p, x); } \
    inline T atomic_max(volatile T* p, T x) { return __cl::__##code##AtomicMax((T*)p, x); } \
    inline T atom_min(volatile T* p, T x) { return atomic_min(p, x); } \
    inline T atom_max(volatile T* p, T x) { return atomic_max(p, x); }
__CL_WIDE(__CL_ATOMICS, atomic_)
__CL_WIDE(__CL_ATOMICS, atom_)
__CL_ATOMIC_EXTREMES(int, i)
__CL_ATOMIC_EXTREMES(uint, u)
__CL_ATOMIC_EXTREMES(long, ill)
__CL_ATOMIC_EXTREMES(ulong, ull)
inline float atomic_xchg(volatile float* p, float x) {
    return __builtin_bit_cast(float, atomic_xchg((volatile uint*)p, __builtin_bit_cast(uint, x)));
}

#if __OPENCL_C_VERSION__ >= 200
typedef int atomic_int;
typedef uint atomic_uint;
typedef long atomic_long;
typedef ulong atomic_ulong, atomic_size_t;
#define ATOMIC_VAR_INIT(x) (x)

typedef enum {
    memory_order_relaxed = __ATOMIC_RELAXED,
    memory_order_acquire = __ATOMIC_ACQUIRE,
    memory_order_release = __ATOMIC_RELEASE,
    memory_order_acq_rel = __ATOMIC_ACQ_REL,
    memory_order_seq_cst = __ATOMIC_SEQ_CST,
} memory_order;
typedef enum { memory_scope_work_item, memory_scope_work_group, memory_scope_device } memory_scope;

inline void atomic_work_item_fence(cl_mem_fence_flags, memory_order order, memory_scope scope) {
    if (order != memory_order_relaxed) mem_fence(scope == memory_scope_device ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
}
inline void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope = memory_scope_work_group) {
    if (scope == memory_scope_device) mem_fence(flags);
    barrier(flags);
}

namespace __cl {
// An ordered operation is the relaxed one between two fences.
struct fenced {
    memory_order order;
    memory_scope scope;
    fenced(memory_order order, memory_scope scope) : order(order), scope(scope) { atomic_work_item_fence(0, order, scope); }
    ~fenced() { atomic_work_item_fence(0, order, scope); }
};
}

#define __CL_ORDERED(result, name, parameters, body, ...) \
    template <class T> result name##_explicit(volatile T* p, __CL_LIST parameters memory_order order, \
                                              memory_scope scope = memory_scope_device) { \
        __cl::fenced fences(order, scope); \
        body; \
    } \
    template <class T, class... Args> result name(volatile T* p, Args... args) { \
        return name##_explicit(p, args..., __VA_ARGS__ __VA_OPT__(,) memory_order_seq_cst); \
    }
#define __CL_LIST(...) __VA_ARGS__ __VA_OPT__(,)
#define __CL_FETCH(name) __CL_ORDERED(T, atomic_fetch_##name, (__cl::same<T> x), return atomic_##name(p, x))
#define __CL_COMPARE(name) \
    __CL_ORDERED(bool, atomic_compare_exchange_##name, (T* expected, __cl::same<T> x, memory_order success), \
                 __cl::fenced more(success, scope); const T before = *expected; \
                 return (*expected = atomic_cmpxchg(p, before, x)) == before, memory_order_seq_cst)
__CL_FETCH(add) __CL_FETCH(sub) __CL_FETCH(and) __CL_FETCH(or) __CL_FETCH(xor) __CL_FETCH(min) __CL_FETCH(max)
__CL_COMPARE(strong) __CL_COMPARE(weak)
__CL_ORDERED(T, atomic_exchange, (__cl::same<T> x), return atomic_xchg(p, x))
__CL_ORDERED(T, atomic_load, (), return __atomic_load_n(p, __ATOMIC_RELAXED))
__CL_ORDERED(void, atomic_store, (__cl::same<T> x), __atomic_store_n(p, x, __ATOMIC_RELAXED))
template <class T> void atomic_init(volatile T* p, __cl::same<T> x) { *p = x; }
#endif

// From scalars to vectors. The first parameter that has the type `V` decides the result's.

#define __CL_EACH(R, name, ...) __cl::each<R>([](auto... xs) { return name(xs...); }, __VA_ARGS__)
#define __CL_VECTOR1(name) template <class V> __cl::self<V> name(V x) { return __CL_EACH(V, name, x); }
#define __CL_VECTOR2(name) template <class V> __cl::self<V> name(V x, __cl::self<V> y) { return __CL_EACH(V, name, x, y); }
#define __CL_VECTOR3(name) \
    template <class V> __cl::self<V> name(V x, __cl::self<V> y, __cl::self<V> z) { return __CL_EACH(V, name, x, y, z); }

// The formula may call the type `T`.
#define __CL_SCALAR1(S, name, formula) inline S name(S x) { typedef S T; return formula; }
#define __CL_SCALAR2(S, name, formula) inline S name(S x, S y) { typedef S T; return formula; }
#define __CL_SCALAR3(S, name, formula) inline S name(S x, S y, S z) { typedef S T; return formula; }
#define __CL_FORMULA(set, arity, name, formula) set(__CL_SCALAR##arity, name, formula) __CL_VECTOR##arity(name)

// Math.

#define __CL_LIBRARY(arity, name, ...) \
    __CL_SCALAR##arity(float, name, __builtin_##name##f(__VA_ARGS__)) \
    __CL_SCALAR##arity(double, name, __builtin_##name(__VA_ARGS__)) \
    __CL_VECTOR##arity(name)
#define __CL_LIBRARY1(name) __CL_LIBRARY(1, name, x)
#define __CL_LIBRARY2(name) __CL_LIBRARY(2, name, x, y)
__CL_LIBRARY1(acos) __CL_LIBRARY1(acosh) __CL_LIBRARY1(asin) __CL_LIBRARY1(asinh) __CL_LIBRARY1(atan)
__CL_LIBRARY1(atanh) __CL_LIBRARY1(cbrt) __CL_LIBRARY1(ceil) __CL_LIBRARY1(cos) __CL_LIBRARY1(cosh) __CL_LIBRARY1(erf)
__CL_LIBRARY1(erfc) __CL_LIBRARY1(exp) __CL_LIBRARY1(exp2) __CL_LIBRARY1(exp10) __CL_LIBRARY1(expm1)
__CL_LIBRARY1(fabs) __CL_LIBRARY1(floor) __CL_LIBRARY1(lgamma) __CL_LIBRARY1(log) __CL_LIBRARY1(log2)
__CL_LIBRARY1(log10) __CL_LIBRARY1(log1p) __CL_LIBRARY1(logb) __CL_LIBRARY1(rint) __CL_LIBRARY1(round)
__CL_LIBRARY1(sin) __CL_LIBRARY1(sinh) __CL_LIBRARY1(sqrt) __CL_LIBRARY1(tan) __CL_LIBRARY1(tanh) __CL_LIBRARY1(tgamma)
__CL_LIBRARY1(trunc)
__CL_LIBRARY2(atan2) __CL_LIBRARY2(copysign) __CL_LIBRARY2(fdim) __CL_LIBRARY2(fmax) __CL_LIBRARY2(fmin)
__CL_LIBRARY2(fmod) __CL_LIBRARY2(hypot) __CL_LIBRARY2(nextafter) __CL_LIBRARY2(pow) __CL_LIBRARY2(remainder)
__CL_LIBRARY(3, fma, x, y, z)

// These two reduce their argument exactly, before it is multiplied by an inexact number.
#define __CL_HALF_TURNS(T, ...) \
    inline T sinpi(T x) { \
        const T turn = remainder(x, T(2)); \
        return sin(T(M_PI) * (fabs(turn) > T(0.5) ? copysign(T(1), turn) - turn : turn)); \
    } \
    inline T cospi(T x) { return sin(T(M_PI) * (T(0.5) - fabs(remainder(x, T(2))))); }
__CL_FLOATS(__CL_HALF_TURNS) __CL_VECTOR1(sinpi) __CL_VECTOR1(cospi)
__CL_FORMULA(__CL_FLOATS, 1, tanpi, sinpi(x) / cospi(x))
__CL_FORMULA(__CL_FLOATS, 1, acospi, acos(x) / T(M_PI))
__CL_FORMULA(__CL_FLOATS, 1, asinpi, asin(x) / T(M_PI))
__CL_FORMULA(__CL_FLOATS, 1, atanpi, atan(x) / T(M_PI))
__CL_FORMULA(__CL_FLOATS, 2, atan2pi, atan2(x, y) / T(M_PI))
__CL_FORMULA(__CL_FLOATS, 1, rsqrt, 1 / sqrt(x))
__CL_FORMULA(__CL_FLOATS, 2, powr, x < 0 ? T(NAN) : pow(x, y))
__CL_FORMULA(__CL_FLOATS, 2, maxmag, fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y))
__CL_FORMULA(__CL_FLOATS, 2, minmag, fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y))
__CL_FORMULA(__CL_FLOATS, 3, mad, x * y + z)

#define __CL_WITH_INT(name, single, twice) \
    inline float name(float x, int n) { return single; } \
    inline double name(double x, int n) { return twice; } \
    template <class V> __cl::self<V> name(V x, __cl::like<V, int> n) { return __CL_EACH(V, name, x, n); }
#define __CL_ROOT (x < 0 && n % 2 ? -pow(-double(x), 1.0 / n) : pow(double(x), 1.0 / n))
__CL_WITH_INT(ldexp, __builtin_ldexpf(x, n), __builtin_ldexp(x, n))
__CL_WITH_INT(pown, pow(x, float(n)), pow(x, double(n)))
__CL_WITH_INT(rootn, __CL_ROOT, __CL_ROOT)

template <class T> __cl::same<T> sincos(T x, T* cosine) { return *cosine = cos(x), sin(x); }
template <class T> __cl::same<T> modf(T x, T* whole) {
    *whole = trunc(x);
    return __cl::each<T>([](auto x) { return copysign(__builtin_isinf(x) ? 0 : x - trunc(x), x); }, x);
}
template <class T> __cl::same<T> fract(T x, T* whole) {
    *whole = floor(x);
    typedef __cl::element<T> E;
    return __cl::each<T>([](E x) { return x != x ? x : __builtin_isinf(x) ? 0 : fmin(x - floor(x), nextafter(E(1), E(0))); }, x);
}
inline float frexp(float x, int* exponent) { return __builtin_frexpf(x, exponent); }
inline double frexp(double x, int* exponent) { return __builtin_frexp(x, exponent); }
inline int ilogb(float x) { return __builtin_ilogbf(x); }
inline int ilogb(double x) { return __builtin_ilogb(x); }

// The forms that may be less accurate are not.
#define __CL_RELAXED(arity, name, formula) \
    __CL_SCALAR##arity(float, native_##name, formula) __CL_VECTOR##arity(native_##name) \
    __CL_SCALAR##arity(float, half_##name, formula) __CL_VECTOR##arity(half_##name)
#define __CL_RELAXED1(name) __CL_RELAXED(1, name, name(x))
__CL_RELAXED1(cos) __CL_RELAXED1(exp) __CL_RELAXED1(exp2) __CL_RELAXED1(exp10) __CL_RELAXED1(log) __CL_RELAXED1(log2)
__CL_RELAXED1(log10) __CL_RELAXED1(rsqrt) __CL_RELAXED1(sin) __CL_RELAXED1(sqrt) __CL_RELAXED1(tan)
__CL_RELAXED(1, recip, 1 / x) __CL_RELAXED(2, divide, x / y) __CL_RELAXED(2, powr, powr(x, y))

// Common and geometric functions.

__CL_FLOATS(__CL_SCALAR2, min, fmin(x, y)) __CL_FORMULA(__CL_INTEGERS, 2, min, y < x ? y : x)
__CL_FLOATS(__CL_SCALAR2, max, fmax(x, y)) __CL_FORMULA(__CL_INTEGERS, 2, max, x < y ? y : x)
__CL_FORMULA(__CL_SCALARS, 3, clamp, min(max(x, y), z))
__CL_FORMULA(__CL_FLOATS, 1, degrees, T(180 / M_PI) * x)
__CL_FORMULA(__CL_FLOATS, 1, radians, T(M_PI / 180) * x)
__CL_FORMULA(__CL_FLOATS, 1, sign, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0)
__CL_FORMULA(__CL_FLOATS, 3, mix, x + (y - x) * z)
__CL_FLOATS(__CL_SCALAR2, step, y < x ? 0 : 1)
__CL_FLOATS(__CL_SCALAR3, smoothstep, (z = clamp((z - x) / (y - x), T(0), T(1)), z * z * (3 - 2 * z)))
template <class V> __cl::self<V> step(__cl::self<V> edge, V x) { return __CL_EACH(V, step, edge, x); }
template <class V> __cl::self<V> smoothstep(__cl::self<V> low, __cl::self<V> high, V x) {
    return __CL_EACH(V, smoothstep, low, high, x);
}

template <class T> __cl::element<T> dot(T x, __cl::same<T> y) {
    __cl::element<T> sum = __cl::at(x, 0) * __cl::at(y, 0);
    for (int i = 1; i < __cl::width<T>; ++i) sum += __cl::at(x, i) * __cl::at(y, i);
    return sum;
}
template <class V> __cl::self<V> cross(V x, __cl::self<V> y) {
    V result = 0;
    for (int i = 0; i < 3; ++i) result[i] = x[(i + 1) % 3] * y[(i + 2) % 3] - x[(i + 2) % 3] * y[(i + 1) % 3];
    return result;
}
template <class T> __cl::element<T> fast_length(T x) { return sqrt(dot(x, x)); }
template <class T> __cl::element<T> length(T x) {
    const auto square = dot(x, x);
    if (__builtin_isnormal(square)) return sqrt(square);
    __cl::element<T> result = 0;
    for (int i = 0; i < __cl::width<T>; ++i) result = hypot(result, __cl::at(x, i));
    return result;
}
#define __CL_BY_LENGTH(prefix) \
    template <class T> __cl::element<T> prefix##distance(T x, __cl::same<T> y) { return prefix##length(x - y); } \
    template <class T> __cl::same<T> prefix##normalize(T x) { \
        const auto size = prefix##length(x); \
        return size == 0 ? x : x / size; \
    }
__CL_BY_LENGTH() __CL_BY_LENGTH(fast_)

// Integers.

#define __CL_BITS (8 * sizeof(T))
#define __CL_UNSIGNED(x) ulong(__cl::bits<T>(x))
__CL_FORMULA(__CL_INTEGERS, 2, add_sat, __cl::saturated<T>(__int128(x) + y))
__CL_FORMULA(__CL_INTEGERS, 2, sub_sat, __cl::saturated<T>(__int128(x) - y))
__CL_FORMULA(__CL_INTEGERS, 2, hadd, (x >> 1) + (y >> 1) + (x & y & 1))
__CL_FORMULA(__CL_INTEGERS, 2, rhadd, (x >> 1) + (y >> 1) + ((x | y) & 1))
__CL_FORMULA(__CL_INTEGERS, 1, popcount, __builtin_popcountl(__CL_UNSIGNED(x)))
__CL_FORMULA(__CL_INTEGERS, 1, clz, x ? __builtin_clzl(__CL_UNSIGNED(x)) - (64 - __CL_BITS) : __CL_BITS)
__CL_FORMULA(__CL_INTEGERS, 1, ctz, x ? __builtin_ctzl(x) : __CL_BITS)
__CL_FORMULA(__CL_INTEGERS, 2, rotate, __CL_UNSIGNED(x) << y % __CL_BITS | __CL_UNSIGNED(x) >> -ulong(y) % __CL_BITS)
__CL_FORMULA(__CL_INTEGERS, 2, mul_hi, (unsigned __int128)x * (unsigned __int128)y >> __CL_BITS)
__CL_FORMULA(__CL_INTEGERS, 3, mad_hi, mul_hi(x, y) + z)
#define __CL_WORDS(X, ...) X(int, __VA_ARGS__) X(uint, __VA_ARGS__)
__CL_FORMULA(__CL_WORDS, 2, mul24, uint(x) * uint(y))
__CL_FORMULA(__CL_WORDS, 3, mad24, uint(x) * uint(y) + uint(z))

#define __CL_DISTANCES(T, ...) \
    inline __cl::bits<T> abs_diff(T x, T y) { return x < y ? __cl::bits<T>(y) - x : __cl::bits<T>(x) - y; } \
    inline __cl::bits<T> abs(T x) { return abs_diff(x, T(0)); }
__CL_INTEGERS(__CL_DISTANCES)
template <class V> __cl::bits<__cl::self<V>> abs(V x) { return __CL_EACH(__cl::bits<V>, abs, x); }
template <class V> __cl::bits<V> abs_diff(V x, __cl::self<V> y) { return __CL_EACH(__cl::bits<V>, abs_diff, x, y); }

// Relations. A true scalar is 1, and a true element of a vector has all bits set.

#define __CL_TEST1(T, name, formula) inline int name(T x) { return formula; }
#define __CL_TEST2(T, name, formula) inline int name(T x, T y) { return formula; }
#define __CL_CLASS(name) \
    __CL_FLOATS(__CL_TEST1, name, __builtin_##name(x) != 0) \
    template <class V> __cl::mask<V> name(V x) { return -__CL_EACH(__cl::mask<V>, name, x); }
#define __CL_RELATION(name, formula) \
    __CL_FLOATS(__CL_TEST2, name, formula) \
    template <class V> __cl::mask<V> name(V x, __cl::self<V> y) { return -__CL_EACH(__cl::mask<V>, name, x, y); }
__CL_CLASS(isfinite) __CL_CLASS(isinf) __CL_CLASS(isnan) __CL_CLASS(isnormal) __CL_CLASS(signbit)
__CL_RELATION(isequal, x == y) __CL_RELATION(isnotequal, x != y) __CL_RELATION(isgreater, x > y)
__CL_RELATION(isgreaterequal, x >= y) __CL_RELATION(isless, x < y) __CL_RELATION(islessequal, x <= y)
__CL_RELATION(islessgreater, x < y || x > y) __CL_RELATION(isordered, x == x && y == y)
__CL_RELATION(isunordered, x != x || y != y)

namespace __cl {
template <class T> bool has_top_bit(T x) { return bits<T>(x) >> (8 * sizeof(T) - 1); }
template <class T> int top_bits(T x) {
    int count = 0;
    for (int i = 0; i < width<T>; ++i) count += has_top_bit(at(x, i));
    return count;
}
}
template <class T> int any(T x) { return __cl::top_bits(x) > 0; }
template <class T> int all(T x) { return __cl::top_bits(x) == __cl::width<T>; }
template <class T, class C> __cl::same<T> select(T x, __cl::same<T> y, C choice) {
    if constexpr (__cl::width<T> == 1) return choice ? y : x;
    else return __cl::each<T>([](auto x, auto y, auto c) { return __cl::has_top_bit(c) ? y : x; }, x, y, choice);
}
template <class T> __cl::same<T> bitselect(T x, __cl::same<T> y, __cl::same<T> choice) {
    typedef __cl::bits<T> B;
    const B chosen = __builtin_bit_cast(B, choice);
    return __builtin_bit_cast(T, B((__builtin_bit_cast(B, x) & ~chosen) | (__builtin_bit_cast(B, y) & chosen)));
}
template <class V, class M> __cl::like<M, __cl::element<V>> shuffle(V x, M indexes) {
    return __cl::each<__cl::like<M, __cl::element<V>>>([&x](auto i) { return x[i % __cl::width<V>]; }, indexes);
}

// Loads, stores and conversions.

#define __CL_MEMORY(unused, N) \
    template <class T> typename __cl::vector<T, N>::type vload##N(size_t offset, const T* p) { \
        typename __cl::vector<T, N>::type result = 0; \
        for (int i = 0; i < N; ++i) result[i] = p[offset * N + i]; \
        return result; \
    } \
    template <class T> void vstore##N(typename __cl::vector<T, N>::type x, size_t offset, T* p) { \
        for (int i = 0; i < N; ++i) p[offset * N + i] = x[i]; \
    }
__CL_WIDTHS(, __CL_MEMORY)

namespace __cl {

enum rounding { usual, nearest, to_zero, up, down };

template <class To, bool Saturates, rounding Mode, class From> To converted(From x) {
    if constexpr (is_float<To>) {
        static_assert(Mode == usual || Mode == nearest, "this rounding to a floating-point type is not supported yet");
        return x;
    } else if constexpr (is_float<From>) {
        x = Mode == nearest ? rint(x) : Mode == up ? ceil(x) : Mode == down ? floor(x) : x;
        if (Saturates && !(x > From(lowest<To>) && x < From(highest<To>))) return x != x ? 0 : x > 0 ? highest<To> : lowest<To>;
        return x;
    } else {
        return Saturates ? saturated<To>(x) : To(x);
    }
}

template <class To, bool Saturates, rounding Mode, class From> To convert(From x) {
    static_assert(width<To> == width<From>, "a conversion cannot change the number of elements");
    return each<To>([](auto x) { return converted<element<To>, Saturates, Mode>(x); }, x);
}

}

#define __CL_CONVERT(T, suffix, saturates, mode) \
    template <class From> T convert_##T##suffix(From x) { return __cl::convert<T, saturates, __cl::mode>(x); }
#define __CL_ROUNDINGS(T, sat, saturates) \
    __CL_CONVERT(T, sat, saturates, usual) __CL_CONVERT(T, sat##_rte, saturates, nearest) \
    __CL_CONVERT(T, sat##_rtz, saturates, to_zero) __CL_CONVERT(T, sat##_rtp, saturates, up) \
    __CL_CONVERT(T, sat##_rtn, saturates, down)
#define __CL_CONVERSIONS(T) \
    template <class From> T as_##T(From x) { return __builtin_bit_cast(T, x); } \
    __CL_ROUNDINGS(T, , false) __CL_ROUNDINGS(T, _sat, true)
#define __CL_VECTOR_CONVERSIONS(T, N) __CL_CONVERSIONS(T##N)
#define __CL_ALL_CONVERSIONS(T, ...) __CL_CONVERSIONS(T) __CL_WIDTHS(T, __CL_VECTOR_CONVERSIONS)
__CL_SCALARS(__CL_ALL_CONVERSIONS)
