// What CUDA device code can use when it is compiled for an AMD GPU. This takes the place of NVIDIA's headers.
//
// A warp is 32 threads here too: a wavefront of 64 is two warps. The threads of a wavefront run in step, so the masks
// of the `_sync` functions only select the result.
#pragma once
#pragma GCC system_header

#undef __NVCC__
#define __AMDGPU__ 1
#define __AMDGCN__ 1

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define __grid_constant__ __attribute__((grid_constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define __CUMBIA_BUILTIN extern "C" __device__ __attribute__((device_builtin))
#define __CUMBIA_LIBRARY extern "C" __host__ __device__ __attribute__((device_builtin))
#define __CUMBIA_DEVICE static __device__ __forceinline__
#define __CUMBIA_BOTH static __host__ __device__ __forceinline__

// Host code is not compiled, but its declarations may name these.
typedef enum cudaError { cudaSuccess } cudaError_t;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };
struct cudaExtent { size_t width, height, depth; };

#define __CUMBIA_VECTORS(name, T) \
    struct name##1 { T x; }; \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    __CUMBIA_BOTH name##1 make_##name##1(T x) { return {x}; } \
    __CUMBIA_BOTH name##2 make_##name##2(T x, T y) { return {x, y}; } \
    __CUMBIA_BOTH name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    __CUMBIA_BOTH name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__CUMBIA_VECTORS(char, signed char)
__CUMBIA_VECTORS(uchar, unsigned char)
__CUMBIA_VECTORS(short, short)
__CUMBIA_VECTORS(ushort, unsigned short)
__CUMBIA_VECTORS(int, int)
__CUMBIA_VECTORS(uint, unsigned)
__CUMBIA_VECTORS(long, long)
__CUMBIA_VECTORS(ulong, unsigned long)
__CUMBIA_VECTORS(longlong, long long)
__CUMBIA_VECTORS(ulonglong, unsigned long long)
__CUMBIA_VECTORS(float, float)
__CUMBIA_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 other) : x(other.x), y(other.y), z(other.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

extern const __attribute__((device_builtin)) uint3 threadIdx, blockIdx;
extern const __attribute__((device_builtin)) dim3 blockDim, gridDim;
extern const __attribute__((device_builtin)) int warpSize;

// Barriers and warps.

__CUMBIA_BUILTIN void __syncthreads();
__CUMBIA_BUILTIN void __threadfence();
__CUMBIA_BUILTIN void __threadfence_block();
__CUMBIA_BUILTIN void __threadfence_system();
__CUMBIA_BUILTIN void __trap();
__CUMBIA_BUILTIN long long clock64();
// These four work on a whole wavefront.
__CUMBIA_BUILTIN void __amdgpu_wave_barrier();
__CUMBIA_BUILTIN int __amdgpu_lane();
__CUMBIA_BUILTIN int __amdgpu_read_lane(int lane, int value);
__CUMBIA_BUILTIN unsigned long long __amdgpu_ballot(bool predicate);

__CUMBIA_DEVICE void __syncwarp(unsigned = ~0u) { __amdgpu_wave_barrier(); }
__CUMBIA_DEVICE unsigned __ballot_sync(unsigned mask, int predicate) {
    return unsigned(__amdgpu_ballot(predicate) >> (__amdgpu_lane() & 32)) & mask;
}
__CUMBIA_DEVICE unsigned __activemask() { return __ballot_sync(~0u, 1); }
__CUMBIA_DEVICE int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
__CUMBIA_DEVICE int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

template <class T> __CUMBIA_DEVICE T __cumbia_shuffle(T value, int lane) {
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    for (int& word : words) word = __amdgpu_read_lane(lane, word);
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}
template <class T> __CUMBIA_DEVICE T __shfl_sync(unsigned, T value, int source, int width = 32) {
    return __cumbia_shuffle(value, (__amdgpu_lane() & -width) + (source & (width - 1)));
}
template <class T> __CUMBIA_DEVICE T __shfl_up_sync(unsigned, T value, unsigned delta, int width = 32) {
    int lane = __amdgpu_lane();
    return __cumbia_shuffle(value, unsigned(lane & (width - 1)) < delta ? lane : lane - delta);
}
template <class T> __CUMBIA_DEVICE T __shfl_down_sync(unsigned, T value, unsigned delta, int width = 32) {
    int lane = __amdgpu_lane();
    return __cumbia_shuffle(value, (lane & (width - 1)) + delta >= unsigned(width) ? lane : lane + delta);
}
template <class T> __CUMBIA_DEVICE T __shfl_xor_sync(unsigned, T value, int mask, int width = 32) {
    int lane = __amdgpu_lane(), other = lane ^ (mask & 31);
    return __cumbia_shuffle(value, other >= (lane & -width) + width ? lane : other);
}

// Atomics, each for the GPU, the block and the whole system.

#define __CUMBIA_ATOMIC_IN(scope, operation, code, T) \
    __CUMBIA_BUILTIN T __##code##Atomic##operation##scope(T*, T); \
    __CUMBIA_DEVICE T atomic##operation##scope(T* target, T value) { \
        return __##code##Atomic##operation##scope(target, value); \
    }
#define __CUMBIA_CAS_IN(scope, code, T) \
    __CUMBIA_BUILTIN T __##code##AtomicCAS##scope(T*, T, T); \
    __CUMBIA_DEVICE T atomicCAS##scope(T* target, T expected, T value) { \
        return __##code##AtomicCAS##scope(target, expected, value); \
    }
#define __CUMBIA_INTEGER_ATOMICS_IN(scope, code, T) \
    __CUMBIA_ATOMIC_IN(scope, Add, code, T) \
    __CUMBIA_ATOMIC_IN(scope, Exch, code, T) \
    __CUMBIA_ATOMIC_IN(scope, Min, code, T) \
    __CUMBIA_ATOMIC_IN(scope, Max, code, T) \
    __CUMBIA_ATOMIC_IN(scope, And, code, T) \
    __CUMBIA_ATOMIC_IN(scope, Or, code, T) \
    __CUMBIA_ATOMIC_IN(scope, Xor, code, T) \
    __CUMBIA_CAS_IN(scope, code, T) \
    __CUMBIA_DEVICE T atomicSub##scope(T* target, T value) { return atomicAdd##scope(target, T(0ull - value)); }
#define __CUMBIA_ATOMICS_IN(scope) \
    __CUMBIA_INTEGER_ATOMICS_IN(scope, i, int) \
    __CUMBIA_INTEGER_ATOMICS_IN(scope, u, unsigned) \
    __CUMBIA_INTEGER_ATOMICS_IN(scope, ll, long long) \
    __CUMBIA_INTEGER_ATOMICS_IN(scope, ull, unsigned long long) \
    __CUMBIA_ATOMIC_IN(scope, Inc, u, unsigned) \
    __CUMBIA_ATOMIC_IN(scope, Dec, u, unsigned) \
    __CUMBIA_ATOMIC_IN(scope, Add, f, float) \
    __CUMBIA_ATOMIC_IN(scope, Exch, f, float) \
    __CUMBIA_ATOMIC_IN(scope, Add, d, double)
__CUMBIA_ATOMICS_IN()
__CUMBIA_ATOMICS_IN(_block)
__CUMBIA_ATOMICS_IN(_system)

__CUMBIA_DEVICE int __syncthreads_count(int predicate) {
    __shared__ int count;
    if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) count = 0;
    __syncthreads();
    if (predicate) atomicAdd_block(&count, 1);
    __syncthreads();
    int result = count;
    __syncthreads();
    return result;
}
__CUMBIA_DEVICE int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
__CUMBIA_DEVICE int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }

// Integers and bits.

#define __CUMBIA_MIN_MAX(Result, A, B) \
    __CUMBIA_BOTH Result min(A a, B b) { return Result(b) < Result(a) ? b : a; } \
    __CUMBIA_BOTH Result max(A a, B b) { return Result(a) < Result(b) ? b : a; }
#define __CUMBIA_INTEGER_MIN_MAX(T) \
    __CUMBIA_MIN_MAX(T, T, T) \
    __CUMBIA_MIN_MAX(unsigned T, unsigned T, unsigned T) \
    __CUMBIA_MIN_MAX(unsigned T, T, unsigned T) \
    __CUMBIA_MIN_MAX(unsigned T, unsigned T, T)
__CUMBIA_INTEGER_MIN_MAX(int)
__CUMBIA_INTEGER_MIN_MAX(long)
__CUMBIA_INTEGER_MIN_MAX(long long)

__CUMBIA_LIBRARY int abs(int) noexcept;
__CUMBIA_LIBRARY long labs(long) noexcept;
__CUMBIA_LIBRARY long long llabs(long long) noexcept;
__CUMBIA_LIBRARY void* memcpy(void*, const void*, size_t) noexcept;
__CUMBIA_LIBRARY void* memset(void*, int, size_t) noexcept;
__CUMBIA_LIBRARY void __assert_fail(const char*, const char*, unsigned, const char*) noexcept;
// These need a runtime that cumbia does not have, so a call is reported as not supported.
__CUMBIA_LIBRARY int printf(const char*, ...);
__CUMBIA_LIBRARY void* malloc(size_t) noexcept;
__CUMBIA_LIBRARY void free(void*) noexcept;
__CUMBIA_BUILTIN unsigned __brev(unsigned);
__CUMBIA_BUILTIN unsigned long long __brevll(unsigned long long);
__CUMBIA_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
__CUMBIA_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__CUMBIA_DEVICE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__CUMBIA_DEVICE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__CUMBIA_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
__CUMBIA_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
__CUMBIA_DEVICE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
__CUMBIA_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
__CUMBIA_DEVICE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
__CUMBIA_DEVICE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__CUMBIA_DEVICE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__CUMBIA_DEVICE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__CUMBIA_DEVICE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
__CUMBIA_DEVICE long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
__CUMBIA_DEVICE double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
template <class T> __CUMBIA_DEVICE T __ldg(const T* source) { return *source; }

// Math. In the lists, `T` is `double` for the plain name and `float` for the one that ends in `f`.

#define __CUMBIA_MATH(T, suffix) \
    __CUMBIA_LIBRARY T acos##suffix(T) noexcept, acosh##suffix(T) noexcept, asin##suffix(T) noexcept, \
        asinh##suffix(T) noexcept, atan##suffix(T) noexcept, atanh##suffix(T) noexcept, cbrt##suffix(T) noexcept, \
        ceil##suffix(T) noexcept, cos##suffix(T) noexcept, cosh##suffix(T) noexcept, cospi##suffix(T) noexcept, \
        erf##suffix(T) noexcept, erfc##suffix(T) noexcept, exp##suffix(T) noexcept, exp10##suffix(T) noexcept, \
        exp2##suffix(T) noexcept, expm1##suffix(T) noexcept, fabs##suffix(T) noexcept, floor##suffix(T) noexcept, \
        lgamma##suffix(T) noexcept, log##suffix(T) noexcept, log10##suffix(T) noexcept, log1p##suffix(T) noexcept, \
        log2##suffix(T) noexcept, logb##suffix(T) noexcept, nearbyint##suffix(T) noexcept, rint##suffix(T) noexcept, \
        round##suffix(T) noexcept, rsqrt##suffix(T) noexcept, sin##suffix(T) noexcept, sinh##suffix(T) noexcept, \
        sinpi##suffix(T) noexcept, sqrt##suffix(T) noexcept, tan##suffix(T) noexcept, tanh##suffix(T) noexcept, \
        tgamma##suffix(T) noexcept, trunc##suffix(T) noexcept; \
    __CUMBIA_LIBRARY T atan2##suffix(T, T) noexcept, copysign##suffix(T, T) noexcept, fdim##suffix(T, T) noexcept, \
        fmax##suffix(T, T) noexcept, fmin##suffix(T, T) noexcept, fmod##suffix(T, T) noexcept, \
        hypot##suffix(T, T) noexcept, nextafter##suffix(T, T) noexcept, pow##suffix(T, T) noexcept, \
        remainder##suffix(T, T) noexcept, fma##suffix(T, T, T) noexcept, ldexp##suffix(T, int) noexcept, \
        scalbn##suffix(T, int) noexcept, frexp##suffix(T, int*) noexcept, modf##suffix(T, T*) noexcept, \
        remquo##suffix(T, T, int*) noexcept; \
    __CUMBIA_LIBRARY int ilogb##suffix(T) noexcept; \
    __CUMBIA_LIBRARY void sincos##suffix(T, T*, T*) noexcept; \
    __CUMBIA_BOTH T min(T a, T b) { return fmin##suffix(a, b); } \
    __CUMBIA_BOTH T max(T a, T b) { return fmax##suffix(a, b); }
__CUMBIA_MATH(double, )
__CUMBIA_MATH(float, f)

// glibc has the names of CUDA's approximate functions too.
__CUMBIA_LIBRARY float __sinf(float) noexcept, __cosf(float) noexcept, __expf(float) noexcept, __exp10f(float) noexcept,
    __logf(float) noexcept, __log2f(float) noexcept, __log10f(float) noexcept, __powf(float, float) noexcept;
__CUMBIA_DEVICE float __fdividef(float a, float b) { return a / b; }
__CUMBIA_DEVICE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
__CUMBIA_DEVICE int __float2int_rn(float x) { return rintf(x); }
__CUMBIA_DEVICE int __float2int_rz(float x) { return x; }
__CUMBIA_DEVICE int __float2int_rd(float x) { return floorf(x); }
__CUMBIA_DEVICE int __float2int_ru(float x) { return ceilf(x); }
