// Every family of tensor-core operation, in shapes and layouts that tell the operands apart.
#include <mma.h>
using namespace nvcuda::wmma;
using namespace nvcuda::wmma::experimental;

template <int M, int N, int K, class Element, class LayoutA, class LayoutB, class C, class D, class Stored, class Multiply>
__device__ void product(const Stored* in, void* out, Multiply multiply) {
    fragment<matrix_a, M, N, K, Element, LayoutA> a;
    fragment<matrix_b, M, N, K, Element, LayoutB> b;
    fragment<accumulator, M, N, K, C> c;
    fragment<accumulator, M, N, K, D> d;
    load_matrix_sync(a, in, 128);
    load_matrix_sync(b, in, 256);
    load_matrix_sync(c, (const C*)out, 64, mem_col_major);
    multiply(d, a, b, c);
    store_matrix_sync((D*)out, d, 32, mem_row_major);
}

__global__ void matrices(const void* in, void* out) {
    auto plain = [](auto&... fragments) { mma_sync(fragments...); };
    auto saturating = [](auto&... fragments) { mma_sync(fragments..., true); };
    product<16, 16, 16, half, row_major, col_major, float, float>((const half*)in, out, plain);
    product<32, 8, 16, half, col_major, row_major, half, float>((const half*)in, out, plain);
    product<8, 32, 16, half, col_major, col_major, float, half>((const half*)in, out, plain);
    product<32, 8, 16, signed char, row_major, row_major, int, int>((const signed char*)in, out, saturating);
    product<8, 32, 16, unsigned char, row_major, col_major, int, int>((const unsigned char*)in, out, plain);
    product<32, 8, 16, __nv_bfloat16, row_major, col_major, float, float>((const __nv_bfloat16*)in, out, plain);
    product<16, 16, 8, nvcuda::wmma::precision::tf32, col_major, row_major, float, float>((const float*)in, out, plain);
    product<8, 8, 4, double, row_major, col_major, double, double>((const double*)in, out, plain);
    product<8, 8, 32, experimental::precision::u4, row_major, col_major, int, int>(in, out, saturating);
    product<8, 8, 128, experimental::precision::b1, row_major, col_major, int, int>(in, out, [](auto&... fragments) {
        bmma_sync(fragments..., bmmaBitOpAND);
    });
}
