// Parses formulas on the host, and evaluates their trees on the device by recursion through a table of functions.
#include <cassert>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

enum class Kind : unsigned char { Number, Variable, Operation };

struct Node {
    Kind kind;
    union {
        float number;
        struct {
            short function, left, right;
        } operation;
    };
};

typedef float (*Binary)(float, float);

__device__ float add(float a, float b) { return a + b; }
__device__ float subtract(float a, float b) { return a - b; }
__device__ float multiply(float a, float b) { return a * b; }
__device__ float divide(float a, float b) { return a / b; }
__device__ float power(float a, float b) { return powf(a, b); }

static const std::string kSigns = "+-*/^";
__device__ Binary functions[] = {add, subtract, multiply, divide, power};

constexpr int kMaxNodes = 64, kPoints = 64;
__constant__ Node nodes[kMaxNodes];

__device__ float evaluate(int index, float x) {
    assert(index >= 0 && index < kMaxNodes);
    const Node& node = nodes[index];
    switch (node.kind) {
    case Kind::Number:
        return node.number;
    case Kind::Variable:
        return x;
    default:
        return functions[node.operation.function](evaluate(node.operation.left, x), evaluate(node.operation.right, x));
    }
}

__host__ __device__ inline float point(int i) { return 0.5f + i / 16.0f; }

__global__ void tabulate(int root, float* values) {
    values[threadIdx.x] = evaluate(root, point(threadIdx.x));
    if (threadIdx.x == 8) printf("  %d nodes, %s(%.1f) = %g\n", root + 1, "f", point(8), values[8]);
}

class Parser {
public:
    explicit Parser(std::string text) : text_(std::move(text)) { binary(0); }
    const std::vector<Node>& tree() const { return tree_; }

private:
    short add_node(Node node) {
        tree_.push_back(node);
        return static_cast<short>(tree_.size() - 1);
    }

    short operand() {
        Node node{};
        const char first = text_[at_++];
        if (first == '(') {
            const short inside = binary(0);
            ++at_;
            return inside;
        }
        node.kind = std::isdigit(first) ? Kind::Number : Kind::Variable;
        node.number = first - '0';
        return add_node(node);
    }

    // Each pair of signs in `kSigns` binds tighter than the one before.
    short binary(std::size_t level) {
        if (level == 3) return operand();
        short left = binary(level + 1);
        for (std::size_t sign; at_ < text_.size() && (sign = kSigns.find(text_[at_])) / 2 == level;) {
            ++at_;
            Node node{};
            node.kind = Kind::Operation;
            node.operation = {static_cast<short>(sign), left, binary(level + 1)};
            left = add_node(node);
        }
        return left;
    }

    std::string text_;
    std::size_t at_ = 0;
    std::vector<Node> tree_;
};

int main() {
    const struct {
        const char* text;
        double (*expected)(double);
    } formulas[] = {
        {"x", [](double x) { return x; }},
        {"1+2*x-x/4", [](double x) { return 1 + 2 * x - x / 4; }},
        {"(x+1)^3/(x*x+2)", [](double x) { return std::pow(x + 1, 3) / (x * x + 2); }},
        {"1/(1+1/(1+1/(1+x^(1/2))))", [](double x) { return 1 / (1 + 1 / (1 + 1 / (1 + std::sqrt(x)))); }},
    };
    float* values;
    cudaMallocManaged(&values, kPoints * sizeof *values);
    int wrong = 0;
    for (const auto& [text, expected] : formulas) {
        const Parser parser(text);
        const auto& tree = parser.tree();
        assert(tree.size() <= kMaxNodes);
        std::printf("%s\n", text);
        cudaMemcpyToSymbol(nodes, tree.data(), tree.size() * sizeof(Node));
        tabulate<<<1, kPoints>>>(tree.size() - 1, values);
        wrong += cudaDeviceSynchronize() != cudaSuccess;
        for (int i = 0; i < kPoints; ++i) wrong += !(std::abs(values[i] / expected(point(i)) - 1) < 1e-5);
    }
    cudaFree(values);
    std::printf("%s\n", wrong ? "FAIL" : "PASS");
    return wrong != 0;
}
