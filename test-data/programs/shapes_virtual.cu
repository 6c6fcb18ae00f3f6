// Rasterises shapes through virtual calls. The device builds its own objects, and the host paints the same scene.
#include <cassert>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

class Shape {
public:
    __host__ __device__ explicit Shape(int* census) : census_(census) { ++*census_; }
    __host__ __device__ virtual ~Shape() { --*census_; }
    Shape(const Shape&) = delete;
    Shape& operator=(const Shape&) = delete;

    __host__ __device__ virtual bool contains(int x, int y) const = 0;
    __host__ __device__ virtual char ink() const { return '#'; }

private:
    int* census_;
};

class Disc : public Shape {
public:
    __host__ __device__ Disc(int* census, int x, int y, float radius) : Shape(census), x_(x), y_(y), radius_(radius) {}
    __host__ __device__ bool contains(int x, int y) const override { return distance(x, y) <= radius_; }

protected:
    __host__ __device__ float distance(int x, int y) const { return hypotf(x - x_, y - y_); }

private:
    int x_, y_;
    float radius_;
};

class Ring final : public Disc {
public:
    __host__ __device__ Ring(int* census, int x, int y, float outer, float inner) : Disc(census, x, y, outer), inner_(inner) {}
    __host__ __device__ bool contains(int x, int y) const override { return Disc::contains(x, y) && distance(x, y) > inner_; }
    __host__ __device__ char ink() const override { return 'o'; }

private:
    float inner_;
};

struct Labelled {
    __host__ __device__ virtual ~Labelled() {}
    __host__ __device__ virtual char label() const { return '?'; }
};

// `Shape` is the second base, so calls through it must adjust `this`.
class Box : public Labelled, public Shape {
public:
    __host__ __device__ Box(int* census, int2 low, int2 high) : Shape(census), low_(low), high_(high) {}
    __host__ __device__ bool contains(int x, int y) const override {
        return low_.x <= x && x < high_.x && low_.y <= y && y < high_.y;
    }
    __host__ __device__ char label() const override { return 'B'; }
    __host__ __device__ char ink() const override { return label(); }

private:
    int2 low_, high_;
};

struct Scene {
    enum { kShapes = 3, kWidth = 48, kHeight = 16 };
    Shape* shapes[kShapes];
    int census;

    __host__ __device__ void fill() {
        census = 0;
        shapes[0] = new Ring(&census, 10, 8, 6.5f, 3.5f);
        shapes[1] = new Box(&census, make_int2(14, 2), make_int2(30, 7));
        shapes[2] = new Disc(&census, 34, 9, 5.5f);
    }

    __host__ __device__ char at(int x, int y) const {
        for (const Shape* shape : shapes)
            if (shape->contains(x, y)) return shape->ink();
        return '.';
    }

    __host__ __device__ void clear() {
        assert(census == kShapes);
        for (Shape* shape : shapes) delete shape;
    }
};

__device__ Scene scene;
__managed__ int survivors = -1;

__global__ void set_up() { scene.fill(); }

__global__ void paint(char* canvas) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    canvas[y * Scene::kWidth + x] = scene.at(x, y);
}

__global__ void tear_down() {
    scene.clear();
    survivors = scene.census;
}

int main() {
    std::vector<char> pixels(Scene::kWidth * Scene::kHeight);
    char* canvas = nullptr;
    cudaMalloc(&canvas, pixels.size());
    set_up<<<1, 1>>>();
    paint<<<dim3(Scene::kWidth / 16, Scene::kHeight / 8), dim3(16, 8)>>>(canvas);
    tear_down<<<1, 1>>>();
    bool ok = cudaMemcpy(pixels.data(), canvas, pixels.size(), cudaMemcpyDeviceToHost) == cudaSuccess;
    cudaFree(canvas);

    Scene reference;
    reference.fill();
    std::string expected;
    for (int y = 0; y < Scene::kHeight; ++y)
        for (int x = 0; x < Scene::kWidth; ++x) expected += reference.at(x, y);
    const auto* labelled = dynamic_cast<const Labelled*>(reference.shapes[1]);
    ok = ok && labelled && labelled->label() == 'B' && !dynamic_cast<const Ring*>(reference.shapes[2]);
    reference.clear();

    const std::string actual(pixels.begin(), pixels.end());
    for (int y = 0; y < Scene::kHeight; ++y) std::cout << actual.substr(y * Scene::kWidth, Scene::kWidth) << '\n';
    for (char ink : std::string("oB#.")) ok = ok && actual.find(ink) != std::string::npos;
    ok = ok && actual == expected && survivors == 0 && reference.census == 0;
    std::cout << (ok ? "PASS" : "FAIL") << std::endl;
    return ok ? 0 : 1;
}
