#include "check.h"

int order;
struct Step { Step(int digit) { order = order * 10 + digit; } };

Step last(5);
Step third __attribute__((init_priority(300)))(3);
__attribute__((constructor(400))) void fourth() { Step(4); }
Step first __attribute__((init_priority(101)))(1);
__attribute__((constructor(200))) void second() { Step(2); }

int main() {
  CHECK(order == 12345);
  return failures;
}
