// A block-wide prefix scan, generic over the element, the operation and the block's size, built on warp shuffles.
#include <cstdio>
#include <limits>
#include <type_traits>
#include <vector>

constexpr unsigned kAllLanes = 0xffffffffu;

constexpr __host__ __device__ int log2_of(int n) { return n <= 1 ? 0 : 1 + log2_of(n / 2); }

template <typename T>
struct Sum {
    static constexpr T identity = T(0);
    __host__ __device__ T operator()(T a, T b) const { return a + b; }
};

template <typename T>
struct Max {
    static constexpr T identity = std::numeric_limits<T>::lowest();
    __host__ __device__ T operator()(T a, T b) const { return a < b ? b : a; }
};

// The functions x -> scale * x + shift, whose composition does not commute.
struct Affine {
    unsigned scale, shift;
    bool operator!=(const Affine& other) const { return scale != other.scale || shift != other.shift; }
};

template <typename T>
struct Compose;

template <>
struct Compose<Affine> {
    static constexpr Affine identity{1, 0};
    __host__ __device__ Affine operator()(Affine f, Affine g) const { return {f.scale * g.scale, f.shift * g.scale + g.shift}; }
};

template <typename T, typename = void>
struct Lanes;

template <typename T>
struct Lanes<T, std::enable_if_t<std::is_arithmetic<T>::value>> {
    static __device__ T up(T value, int distance) { return __shfl_up_sync(kAllLanes, value, distance); }
};

template <typename T>
struct Lanes<T, std::void_t<decltype(T::scale)>> {
    using Part = Lanes<decltype(T::scale)>;
    static __device__ T up(T value, int distance) { return {Part::up(value.scale, distance), Part::up(value.shift, distance)}; }
};

template <int Step = 0, typename T, typename Op>
__device__ __forceinline__ T warp_scan(T value, Op op) {
    if constexpr (Step == log2_of(32)) {
        return value;
    } else {
        const T before = Lanes<T>::up(value, 1 << Step);
        return warp_scan<Step + 1>(threadIdx.x % 32 >= 1 << Step ? op(before, value) : value, op);
    }
}

template <int Threads, template <typename> class Op, typename T>
__global__ void __launch_bounds__(Threads) scan(T* data, int count, int* live_lanes) {
    static_assert(Threads % 32 == 0 && Threads <= 1024, "a block is whole warps");
    __shared__ T totals[Threads / 32];
    constexpr T identity = Op<T>::identity;
    const Op<T> op{};
    const int warp = threadIdx.x / 32;
    const bool is_live = threadIdx.x < count;

    const unsigned live = __ballot_sync(kAllLanes, is_live);
    if (threadIdx.x % 32 + 1 == __ffs(live)) atomicAdd(live_lanes, __popc(live));

    T value = warp_scan(is_live ? data[threadIdx.x] : identity, op);
    if (threadIdx.x % 32 == 31) totals[warp] = value;
    __syncthreads();
    for (int earlier = warp - 1; earlier >= 0; --earlier) value = op(totals[earlier], value);
    if (is_live) data[threadIdx.x] = value;
}

template <int Threads, template <typename> class Op, typename Make>
bool check(int count, Make make) {
    using T = decltype(make(0));
    T* data;
    int* live_lanes;
    cudaMallocManaged(&data, count * sizeof(T));
    cudaMallocManaged(&live_lanes, sizeof(int));
    *live_lanes = 0;
    std::vector<T> expected;
    T running = Op<T>::identity;
    for (int i = 0; i < count; ++i) expected.push_back(running = Op<T>()(running, data[i] = make(i)));

    scan<Threads, Op><<<1, Threads>>>(data, count, live_lanes);
    bool ok = cudaDeviceSynchronize() == cudaSuccess && *live_lanes == count;
    for (int i = 0; i < count; ++i) ok = ok && !(data[i] != expected[i]);
    cudaFree(data);
    cudaFree(live_lanes);
    return ok;
}

template <typename... Results>
int count_failures(Results... results) {
    return (0 + ... + !results);
}

int main() {
    const int failures = count_failures(
        check<32, Sum>(32, [](int i) { return i - 7; }),
        check<256, Sum>(250, [](int i) { return 0.25 * i; }),
        check<128, Max>(100, [](int i) { return float(i * 37 % 101) - 90; }),
        check<64, Max>(33, [](int i) { return (1LL << 40) * (i % 9); }),
        check<96, Compose>(90, [](unsigned i) { return Affine{2 * i + 3, i}; }));
    std::puts(failures == 0 ? "PASS" : "FAIL");
    return failures;
}
