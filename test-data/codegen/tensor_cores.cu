// Products on the tensor cores against plain loops, for elements of each width and for both layouts.
#include <initializer_list>
#include <mma.h>
#include "expect.h"
using namespace nvcuda::wmma;

constexpr int stride = 128;

template <int M, int N, int K, class Element, class LayoutA, class LayoutB, class Sum, class Stored>
__global__ void multiply(const Stored* a, const Stored* b, Sum* c) {
    fragment<matrix_a, M, N, K, Element, LayoutA> left;
    fragment<matrix_b, M, N, K, Element, LayoutB> right;
    fragment<accumulator, M, N, K, Sum> sum;
    load_matrix_sync(left, a, stride);
    load_matrix_sync(right, b, stride);
    load_matrix_sync(sum, c, stride, mem_row_major);
    mma_sync(sum, left, right, sum);
    __syncwarp();
    store_matrix_sync(c, sum, stride, mem_col_major);
}

int first(int row, int column) { return (row * 3 + column * 5) % 7 - 3; }
int second(int row, int column) { return (row * 2 + column) % 5 - 2; }

template <class Element, class Layout, class Stored> void put(Stored* matrix, int row, int column, int value) {
    int at = __is_same(Layout, row_major) ? row * stride + column : column * stride + row;
    if constexpr (__is_same(Element, experimental::precision::s4)) {
        matrix[at / 2] |= (value & 15) << at % 2 * 4;
    } else {
        matrix[at] = Stored(value);
    }
}

template <int M, int N, int K, class Element, class LayoutA, class LayoutB, class Sum, class Stored = Element>
bool agrees() {
    Stored *a, *b;
    Sum* c;
    for (void** matrix : {(void**)&a, (void**)&b, (void**)&c}) {
        cudaMallocManaged(matrix, 32 * stride * 4);
        memset(*matrix, 0, 32 * stride * 4);
    }
    for (int k = 0; k < K; ++k) {
        for (int m = 0; m < M; ++m) put<Element, LayoutA>(a, m, k, first(m, k));
        for (int n = 0; n < N; ++n) put<Element, LayoutB>(b, k, n, second(k, n));
    }
    for (int i = 0; i < M * N; ++i) c[i / N * stride + i % N] = Sum(i % 11);
    multiply<M, N, K, Element, LayoutA, LayoutB><<<1, 32>>>(a, b, c);
    bool same = cudaDeviceSynchronize() == cudaSuccess;
    for (int i = 0; i < M * N; ++i) {
        int expected = i % 11;
        for (int k = 0; k < K; ++k) expected += first(i / N, k) * second(k, i % N);
        same &= float(c[i % N * stride + i / N]) == expected;
    }
    return same;
}

int main() {
    EXPECT(agrees<16, 16, 16, half, row_major, col_major, float>());
    EXPECT(agrees<32, 8, 16, half, col_major, row_major, half>());
    EXPECT(agrees<8, 32, 16, signed char, row_major, row_major, int>());
    EXPECT(agrees<8, 8, 32, experimental::precision::s4, row_major, col_major, int, unsigned char>());
    return verdict();
}
