#include "check.h"

typedef float Floats __attribute__((vector_size(16)));
typedef int Ints __attribute__((vector_size(16)));
typedef int Aligned __attribute__((aligned(32)));
struct Padded { char before; Aligned value; };
static_assert(sizeof(Floats) == 16 && alignof(Floats) == 16 && __builtin_offsetof(Padded, value) == 32);
struct Wire {
#pragma pack(push, 1)
  struct Header { char kind; int length; };
#pragma pack(pop)
};
static_assert(sizeof(Wire::Header) == 5);
Floats scale(Floats v, float by) { return v * by; }
int closed; void close(int* handle) { closed += *handle; }
int calls; int next() { return ++calls; }
int sum(int count, ...) {
  __builtin_va_list list; __builtin_va_start(list, count);
  int total = 0; while (count--) total += __builtin_va_arg(list, int);
  __builtin_va_end(list); return total;
}
int grade(int n) { switch (n) { case 0 ... 4: return 1; case 5 ... 9: return 2; default: return 3; } }

int main() {
  Floats v = {1, 2, 3, 4}; v += scale(v, 2); v[0] = -v[0]; Ints mask = v > 6.f; Floats picked = mask ? v : Floats{};
  CHECK(v[0] == -3 && mask[1] == 0 && mask[2] == -1 && picked[1] == 0 && picked[3] == 12 && ((Ints)Floats{1})[0] == 0x3f800000);
  for (int round = 0; round < 100000; ++round) {
    int length = 1000 + round % 2, total = 0; long values[length];
    if (round > 1) continue;
    for (long& value : values) value = 1, ++total;
    CHECK(sizeof values == 8 * length && total == length);
  }
  { int handle __attribute__((cleanup(close))) = 5; CHECK(closed == 0); }
  CHECK(closed == 5 && (next() ?: 7) == 1 && calls == 1 && ({ int t = 2; t * t; }) == 4);
  CHECK(&(calls ?: closed) == &calls);
  __int128 large = (__int128)1 << 100; __typeof__(large) half = large / 2; _Complex double z = 1 + 2.0i;
  CHECK(half >> 99 == 1 && __imag__(z * z) == 4 && sum(3, 1, 2, 3) == 6 && grade(7) == 2);
  _Complex double endless = -__builtin_inf(); endless /= 2.0; long zeros[calls + 1] = {0};
  CHECK(__imag__ endless == 0 && zeros[1] == 0);
  register long pinned asm("r10") = 41; long copied;
  asm("incq %%r10; movq %%r10, %1" : "+r"(pinned), "=r"(copied));
  CHECK(pinned == 42 && copied == 42);
  return failures;
}
