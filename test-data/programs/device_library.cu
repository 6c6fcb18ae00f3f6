// The C and C++ libraries on the device, and C++ that a GPU can run: virtual calls, new and delete, and recursion.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <new>
#include <tuple>
#include <utility>

struct Term {
  __device__ virtual int value() const = 0;
  __device__ virtual ~Term() {}
};

struct Number : Term {
  int number;
  __device__ explicit Number(int number) : number(number) {}
  __device__ int value() const override { return number; }
};

struct Sum : Term {
  Term *left, *right;
  __device__ Sum(Term* left, Term* right) : left(left), right(right) {}
  __device__ ~Sum() override { delete left, delete right; }
  __device__ int value() const override { return left->value() + right->value(); }
};

__device__ Term* tree(int depth) { return depth ? new Sum(tree(depth - 1), tree(depth - 1)) : static_cast<Term*>(new Number(1)); }

__global__ void evaluate(int* out, int minus_three, float half) {
  Term* term = tree(-minus_three);
  *out++ = term->value();
  delete term;
  alignas(Number) char room[sizeof(Number)];
  *out++ = (new (room) Number(5))->value();
  int* zeros = new int[-minus_three]();
  *out++ = zeros[2];
  delete[] zeros;
  *out++ = std::abs(minus_three) + std::abs(long(minus_three)) + std::abs(-2 * half);
  *out++ = std::pow(2, -minus_three) + std::floor(half) + std::isnan(half) + std::fmax(half, 1);
  *out++ = std::max(minus_three, 2) + std::clamp(9, 0, 4) + (std::numeric_limits<short>::max() == 32767);
  std::array<int, 3> values{4, 5, 6};
  auto [first, second] = std::make_pair(values[minus_three + 4], std::get<1>(std::make_tuple(half, 2)));
  *out++ = first * second;
}

int main() {
  const int expected[] = {8, 5, 0, 7, 9, 7, 10};
  int found[std::size(expected)] = {}, *device;
  cudaMalloc(&device, sizeof found);
  evaluate<<<1, 1>>>(device, -3, 0.5f);
  cudaMemcpy(found, device, sizeof found, cudaMemcpyDeviceToHost);
  const bool ok = std::equal(found, std::end(found), expected);
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
