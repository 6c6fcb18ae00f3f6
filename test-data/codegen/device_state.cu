// What kernels share: variables, the heap, and the addresses of functions.
#include "expect.h"

__device__ int counter = 10;
__device__ int* counter_address = &counter;
__constant__ float weights[3] = {1, 2, 3};
__managed__ int managed = 5;
static __device__ int unused_by_kernels[2] = {8, 9};
template <class T> __device__ T per_type = T(2);
constexpr int limit = 3;

__device__ int ticket() {
    static int next;
    return ++next;
}

__global__ void bump() { *counter_address += ticket(); }
__global__ void read(int* out) { *out = counter * 100 + ticket(); }
__global__ void weigh(int* out) {
    *out = managed++ + per_type<int>;
    for (int i = 0; i < limit; ++i) *out += weights[i];
}

using Operation = int (*)(int);
__device__ int twice(int x) { return 2 * x; }
__device__ int factorial(int x) { return x < 2 ? 1 : x * factorial(x - 1); }
__device__ __noinline__ int fibonacci(int x) { return x < 2 ? x : fibonacci(x - 1) + fibonacci(x - 2); }

struct Shape {
    __device__ virtual ~Shape() {}
    __device__ virtual int area() const = 0;
};
struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};
struct Handles { Operation operations[2]; Shape* shape; };

__global__ void publish(Handles* handles) { *handles = {{twice, factorial}, new Square(3)}; }
__global__ void consume(Handles* handles, int* out) {
    *out = handles->operations[0](handles->operations[1](4)) + handles->shape->area();
    delete handles->shape;
}

// Two kernels of one module with the same private function, literal and shared arrays.
__device__ int stage(int value) {
    __shared__ int fixed[2];
    extern __shared__ int dynamic[];
    fixed[threadIdx.x] = dynamic[threadIdx.x] = fibonacci(value + threadIdx.x) + "\1\2"[threadIdx.x];
    __syncthreads();
    if (value < 0) printf("negative\n");
    return fixed[1 - threadIdx.x] + dynamic[threadIdx.x];
}
__global__ void first(int* out) { *out = stage(counter - 5); }
__global__ void second(int* out) { *out = stage(counter - 4); }

int main() {
    int* out;
    Handles* handles;
    cudaMallocManaged(&out, sizeof *out);
    cudaMalloc(&handles, sizeof *handles);
    auto result = [&] { return cudaDeviceSynchronize() == cudaSuccess ? *out : -1; };

    bump<<<1, 1>>>();
    read<<<1, 1>>>(out);
    EXPECT(result() == 1102);

    float heavier = 10;
    cudaMemcpyToSymbol(weights, &heavier, sizeof heavier, sizeof(float));
    managed += 1;
    weigh<<<1, 1>>>(out);
    EXPECT(result() == 22 && managed == 7);

    int copy[2], two;
    cudaMemcpyFromSymbol(copy, unused_by_kernels, sizeof copy);
    cudaMemcpyFromSymbol(&two, per_type<int>, sizeof two);
    EXPECT(copy[1] == 9 && two == 2);

    publish<<<1, 1>>>(handles);
    consume<<<1, 1>>>(handles, out);
    EXPECT(result() == 57);

    first<<<1, 2, 2 * sizeof(int)>>>(out);
    EXPECT(result() == 24);
    second<<<1, 2, 2 * sizeof(int)>>>(out);
    EXPECT(result() == 37);
    return verdict();
}
