// Kernel parameters, and the functions that the toolkit leaves to the compiler. A failed assertion fails the program.
#include <assert.h>
#include <math.h>
#include "expect.h"

struct Nothing {};
struct alignas(16) Wide { char tag; double values[3]; };

__global__ void parameters(char a, Nothing, Wide b, bool c, short d, float3 e, const __grid_constant__ int2 f, double g) {
    b.values[threadIdx.x] += 1;
    assert(a == -1 && b.tag == 'w' && b.values[0] == 2 && b.values[2] == 3 && c && d == -2);
    assert(e.z == 6 && f.y == 8 && g == 0.5);
}

__global__ void __launch_bounds__(64) cooperation(int* totals) {
    int lane = threadIdx.x % warpSize;
    assert(__shfl_sync(~0u, lane * 1.5, 2) == 3 && __shfl_xor_sync(~0u, lane, 1) == (lane ^ 1));
    assert(__ballot_sync(~0u, lane < 4) == 15 && __any_sync(~0u, lane == 7) && !__all_sync(~0u, lane));
    assert(__match_any_sync(~0u, lane / 16) == (lane < 16 ? 0xffffu : 0xffff0000u));
    assert(__syncthreads_count(lane == 0) == 2 && __syncthreads_or(threadIdx.x == 63));
    __syncwarp();
    atomicAdd(&totals[0], 1);
    atomicMax_block(&totals[1], (int)threadIdx.x);
    atomicCAS(&totals[2], 0, 9);
    atomicInc((unsigned*)&totals[3], 9);
    __threadfence();
}

__device__ bool near(double a, double b) { return fabs(a - b) < 1e-5; }

__global__ void arithmetic(float one, int unit) {
    float sine, cosine;
    sincosf(one, &sine, &cosine);
    assert(near(sine, 0.841471) && near(cosine, 0.540302) && near(exp(double(one)), 2.718282));
    assert(near(__expf(one), 2.718282) && near(rsqrtf(4 * one), 0.5) && near(pow(2 * one, 3), 8) && isinf(one / 0));
    assert(min(unit, -2) == -2 && fmaxf(one, NAN) == 1 && __float2int_rn(2.5f * one) == 2 && int(1e20f * one) > 0);
    assert(__popc(-unit) == 32 && __clz(unit) == 31 && __brev(unit) == 1u << 31 && __umulhi(-unit, 4) == 3);
    assert(__float_as_int(one) == 0x3f800000 && __vaddus4(0xf001 * unit, 0x2002) == 0xff03);
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm("add.f32 %0, %0, %1;" : "+f"(sine) : "f"(one));
    assert(lane == 0 && near(sine, 1.841471));
}

int main() {
    int* totals;
    cudaMallocManaged(&totals, 4 * sizeof(int));
    cudaMemset(totals, 0, 4 * sizeof(int));
    parameters<<<1, 1>>>(-1, {}, {'w', {1, 2, 3}}, true, -2, {4, 5, 6}, {7, 8}, 0.5);
    cooperation<<<2, 64>>>(totals);
    arithmetic<<<1, 1>>>(1, 1);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess);
    EXPECT(totals[0] == 128 && totals[1] == 63 && totals[2] == 9 && totals[3] == 8);
    EXPECT(rsqrtf(4) == 0.5f && sinpi(1.0) == 0 && fabs(erfinv(erf(0.3)) - 0.3) < 1e-12 && max(1, 2u) == 2);
    return verdict();
}
