// Gravity between a few bodies, written with a vector class and its operators. Host and device share the physics.
#include <cmath>
#include <cstdio>
#include <vector>

namespace physics {

class Vec3 {
public:
    Vec3() = default;
    __host__ __device__ constexpr Vec3(double x, double y, double z) : v_{x, y, z} {}

    __host__ __device__ constexpr double operator[](int axis) const { return v_[axis]; }
    __host__ __device__ Vec3 operator-() const { return {-v_[0], -v_[1], -v_[2]}; }

    __host__ __device__ Vec3& operator+=(const Vec3& other) {
        for (int axis = 0; axis < 3; ++axis) v_[axis] += other[axis];
        return *this;
    }

    __host__ __device__ Vec3& operator*=(double factor) {
        for (double& component : v_) component *= factor;
        return *this;
    }

    friend __host__ __device__ Vec3 operator+(Vec3 left, const Vec3& right) { return left += right; }
    friend __host__ __device__ Vec3 operator-(const Vec3& left, const Vec3& right) { return left + -right; }
    friend __host__ __device__ Vec3 operator*(double factor, Vec3 vector) { return vector *= factor; }

    __host__ __device__ double norm() const;

private:
    double v_[3];
};

__host__ __device__ constexpr double dot(const Vec3& a, const Vec3& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

__host__ __device__ inline double Vec3::norm() const { return std::sqrt(dot(*this, *this)); }

static_assert(dot(Vec3(1, 2, 3), Vec3(4, 5, 6)) == 32, "dot products are constant expressions");

struct Body {
    Vec3 position, velocity;
    double mass;
};

struct Settings {
    double step, softening;
};

__host__ __device__ Vec3 pull(const Body& on, const Body& by, double softening) {
    const Vec3 offset = by.position - on.position;
    return by.mass * std::pow(dot(offset, offset) + softening, -1.5) * offset;
}

__host__ __device__ Body advanced(Body body, const Vec3& acceleration, double step) {
    body.velocity += step * acceleration;
    body.position += step * body.velocity;
    return body;
}

}  // namespace physics

using physics::Body;
using physics::Vec3;

constexpr int kTile = 32, kBodies = 3 * kTile, kSteps = 4;

__constant__ physics::Settings settings;

__global__ void step(const Body* before, Body* after) {
    __shared__ Body tile[kTile];
    const int self = blockIdx.x * kTile + threadIdx.x;
    Vec3 acceleration(0, 0, 0);
    for (int first = 0; first < kBodies; first += kTile) {
        tile[threadIdx.x] = before[first + threadIdx.x];
        __syncthreads();
        for (const Body& other : tile) acceleration += pull(before[self], other, settings.softening);
        __syncthreads();
    }
    after[self] = advanced(before[self], acceleration, settings.step);
}

static Vec3 momentum(const std::vector<Body>& bodies) {
    Vec3 sum(0, 0, 0);
    for (const auto& body : bodies) sum += body.mass * body.velocity;
    return sum;
}

int main() {
    const physics::Settings chosen{0.01, 0.05};
    std::vector<Body> expected;
    for (int i = 0; i < kBodies; ++i) {
        const double angle = 0.37 * i, radius = 1 + std::log1p(i);
        const Vec3 outward(std::cos(angle), std::sin(angle), std::fmod(angle, 0.5));
        expected.push_back({radius * outward, Vec3(-outward[1], outward[0], 0), std::exp(-0.01 * i)});
    }
    const Vec3 initial_momentum = momentum(expected);

    Body* buffers;
    cudaMalloc(&buffers, 2 * kBodies * sizeof(Body));
    cudaMemcpy(buffers, expected.data(), kBodies * sizeof(Body), cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(settings, &chosen, sizeof chosen);
    for (int i = 0; i < kSteps; ++i) {
        step<<<kBodies / kTile, kTile>>>(buffers + i % 2 * kBodies, buffers + (i + 1) % 2 * kBodies);
        const std::vector<Body> before = expected;
        for (Body& body : expected) {
            Vec3 acceleration(0, 0, 0);
            for (const Body& other : before) acceleration += pull(body, other, chosen.softening);
            body = advanced(body, acceleration, chosen.step);
        }
    }
    std::vector<Body> actual(kBodies);
    bool ok = cudaMemcpy(actual.data(), buffers, kBodies * sizeof(Body), cudaMemcpyDeviceToHost) == cudaSuccess;
    cudaFree(buffers);

    for (int i = 0; i < kBodies; ++i) ok &= (actual[i].position - expected[i].position).norm() < 1e-9;
    ok &= (momentum(actual) - initial_momentum).norm() < 1e-9;
    std::puts(ok ? "PASS" : "FAIL");
    return !ok;
}
