#include "check.h"

struct Counter {
  int count = 1;
  int plus(int n) const { return count + n; }
  auto by_pointer() { return [=] { return ++count; }; }
  auto by_copy() { return [*this]() mutable { return ++count; }; }
  auto generic() { return [&](auto n) { return plus(n); }; }
  int initial = [this] { return count + 10; }();
};
template <class... T> auto sum_later(T... values) { return [values...] { return (0 + ... + values); }; }
template <class... T> int each(T... values) { return ([&] { return values * 2; }() + ...); }
template <class... F> struct Overloaded : F... { using F::operator()...; };
template <class... F> Overloaded(F...) -> Overloaded<F...>;
constexpr auto square = [](int n) { return n * n; };
template <int N> int number() { return N; }

int main() {
  int a = 1, b = 2, array[] = {3, 4};
  auto mixed = [a, &b, array, c = a + b]() mutable { return ++a + ++b + array[1] + c; };
  CHECK(mixed() == 12 && a == 1 && b == 3);
  CHECK([&] { return [=] { return [&] { return a + b; }(); }(); }() == 4);
  Counter counter; auto copy = counter.by_copy();
  CHECK(counter.by_pointer()() == 2 && copy() == 2 && counter.count == 2 && counter.generic()(3) == 5 && counter.initial == 11);
  CHECK(sum_later(1, 2, 3)() == 6 && each(1, 2) == 6);
  Overloaded visit{[](int) { return 1; }, [](const char*) { return 2; }, [](auto) { return 3; }};
  CHECK(visit(0) == 1 && visit("") == 2 && visit(1.0) == 3);
  int (*plain)(int) = square; long (*generic)(long) = [](auto n) { return n + 1; };
  CHECK(plain(3) == 9 && generic(1) == 2 && (+[] { return 1; })() == 1);
  auto factorial = [](auto& self, int n) -> int { return n ? n * self(self, n - 1) : 1; };
  constexpr int size = 4; constexpr int table[] = {5, 6};
  CHECK(factorial(factorial, 5) == 120 && [] { return size; }() == 4 && [=] { return number<size>(); }() == 4);
  CHECK([&] { return number<table[1]>(); }() == 6 && [&](auto i) { return table[i] + number<table[0]>(); }(1) == 11);
  static_assert(square(3) == 9);
  [a] { static_assert(same<decltype(a), int> && same<decltype((a)), const int&>); return a; }();
  return failures;
}
