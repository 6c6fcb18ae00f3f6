// Device memory and streams owned by objects, with CUDA's errors turned into exceptions.
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace gpu {

class Error : public std::runtime_error {
public:
    Error(cudaError_t code, const std::string& action)
        : std::runtime_error(action + ": " + cudaGetErrorName(code)), code_(code) {}
    cudaError_t code() const noexcept { return code_; }

private:
    cudaError_t code_;
};

inline void require(cudaError_t code, const char* action) {
    if (code != cudaSuccess) throw Error(code, action);
}

class Stream {
public:
    Stream() { require(cudaStreamCreate(&handle_), "create a stream"); }
    ~Stream() { cudaStreamDestroy(handle_); }
    Stream(const Stream&) = delete;

    operator cudaStream_t() const { return handle_; }
    void wait() const { require(cudaStreamSynchronize(handle_), "wait for a stream"); }

private:
    cudaStream_t handle_{};
};

int live_buffers = 0;

template <class T>
class Buffer {
public:
    explicit Buffer(const std::vector<T>& values) : size_(values.size()) {
        if (values.empty()) throw std::invalid_argument("a buffer cannot be empty");
        require(cudaMalloc(&data_, bytes()), "allocate");
        ++live_buffers;
        cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice);
    }
    Buffer(Buffer&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
    ~Buffer() {
        if (!data_) return;
        cudaFree(data_);
        --live_buffers;
    }

    template <class F>
    void apply(F f, const Stream& stream, unsigned threads = 128);

    std::vector<T> download() const {
        std::vector<T> values(size_);
        require(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost), "download");
        return values;
    }

private:
    std::size_t bytes() const { return size_ * sizeof(T); }

    T* data_ = nullptr;
    std::size_t size_;
};

template <class T, class F>
__global__ void transform(T* data, std::size_t size, F f) {
    for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) data[i] = f(data[i]);
}

template <class T>
template <class F>
void Buffer<T>::apply(F f, const Stream& stream, unsigned threads) {
    transform<<<2, threads, 0, stream>>>(data_, size_, f);
    require(cudaGetLastError(), "launch");
}

}  // namespace gpu

struct Scale {
    int factor;
    __device__ int operator()(int value) const { return value * factor; }
};

static void expect(bool condition, const std::string& what) {
    if (!condition) throw std::logic_error("expected " + what);
}

static void two_streams_scale_their_buffers() {
    gpu::Stream streams[2];
    std::vector<gpu::Buffer<int>> buffers;
    for (int i = 0; i < 6; ++i) {
        buffers.emplace_back(std::vector<int>(100 * (i + 1), i + 1));
        buffers.back().apply(Scale{10 + i}, streams[i % 2]);
    }
    for (const auto& stream : streams) stream.wait();
    expect(gpu::live_buffers == 6, "six buffers");
    for (int i = 0; i < 6; ++i) {
        const std::vector<int> scaled(100 * (i + 1), (i + 1) * (10 + i));
        expect(buffers.at(i).download() == scaled, "buffer " + std::to_string(i) + " to be scaled");
    }
}

static void a_bad_launch_unwinds() {
    try {
        gpu::Stream stream;
        gpu::Buffer<int> buffer({1, 2, 3});
        try {
            buffer.apply(Scale{2}, stream, 4096);
        } catch (...) {
            expect(gpu::live_buffers == 1, "the buffer to outlive the inner handler");
            throw;
        }
    } catch (const gpu::Error& error) {
        std::cout << "caught " << error.what() << '\n';
        return expect(error.code() != cudaSuccess && std::string(error.what()).find("launch: cudaError") == 0, "a launch error");
    }
    expect(false, "a block of 4096 threads to be refused");
}

static void a_constructor_can_refuse() try {
    gpu::Buffer<float> first({1.0f}), second(std::vector<float>{});
    expect(false, "an empty buffer to be refused");
} catch (const std::invalid_argument&) {
    expect(gpu::live_buffers == 0, "the first buffer to be freed");
}

int main() {
    try {
        for (auto test : {two_streams_scale_their_buffers, a_bad_launch_unwinds, a_constructor_can_refuse}) {
            test();
            expect(gpu::live_buffers == 0, "no buffer to leak");
        }
    } catch (const std::exception& error) {
        std::cout << "FAIL: " << error.what() << std::endl;
        return 1;
    }
    std::cout << "PASS" << std::endl;
}
