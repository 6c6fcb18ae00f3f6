// y = a * x + y on the GPU. The optional argument is the number of elements.
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(1);
}

int main(int argc, char** argv) {
    const int n = argc > 1 ? std::atoi(argv[1]) : 1 << 20;
    if (n <= 0) {
        std::fprintf(stderr, "the number of elements must be positive\n");
        return 2;
    }
    std::vector<float> x(n), y(n, 1.0f);
    for (int i = 0; i < n; ++i) x[i] = i % 100;

    const size_t bytes = n * sizeof(float);
    float *device_x, *device_y;
    check(cudaMalloc(&device_x, bytes));
    check(cudaMalloc(&device_y, bytes));
    check(cudaMemcpy(device_x, x.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(device_y, y.data(), bytes, cudaMemcpyHostToDevice));

    saxpy<<<(n - 1) / 256 + 1, 256>>>(n, 2.0f, device_x, device_y);
    check(cudaGetLastError());
    check(cudaMemcpy(y.data(), device_y, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(device_x));
    check(cudaFree(device_y));

    int wrong = 0;
    for (int i = 0; i < n; ++i) wrong += y[i] != 2.0f * x[i] + 1.0f;
    std::printf("saxpy: %d elements, %d wrong\n%s\n", n, wrong, wrong ? "FAIL" : "PASS");
    return wrong != 0;
}
