#include <initializer_list>
#include "check.h"

struct Base { int at() { return 1; } int at() const { return 2; } int take() & { return 3; } int take() && { return 4; } };
struct Middle : Base {};
struct Leaf : Middle { using Base::at; int at(int) { return 5; } };
int nearest(Base*) { return 1; } int nearest(Middle*) { return 2; } int nearest(void*) { return 3; } int nearest(bool) { return 4; }
int bind(const int&) { return 1; } int bind(int&&) { return 2; } int bind(int&) { return 3; }
int widen(int) { return 1; } int widen(long) { return 2; } int widen(double) { return 3; } int widen(unsigned char) { return 4; }
enum Plain { plain }; enum Byte : unsigned char { byte };
int list(std::initializer_list<int>) { return 1; } int list(int) { return 2; }
struct Pair { int a, b; }; int aggregate(Pair pair) { return pair.a * 10 + pair.b; } int aggregate(const char*) { return 0; }
template <int N> int length(const int (&)[N]) { return N; }

struct Stream { int operator<<(const void*) { return 1; } };
struct File : Stream {};
template <class T> int operator<<(Stream&, const T*) { return 2; }

struct Meters { double value; operator double() const { return value; } };
struct Flag { explicit operator bool() const { return true; } };
struct Strict { explicit operator int() const; };
static_assert(__is_constructible(int, Strict) && !__is_constructible(const int&, Strict));
struct Source { explicit operator Meters() const; };
static_assert(__is_constructible(Meters, Source));
struct Anything { template <class T> operator T() const { return T(7); } };
int twice(int n) { return 2 * n; } double twice(double x) { return 2 * x; }
struct Callable { using Function = int (*)(int); operator Function() const { return twice; } };
struct Cell { int value; operator int&() { return value; } };
struct Arrow { Pair pair; Pair* operator->() { return &pair; } };
struct Outer { Arrow arrow; Arrow& operator->() { return arrow; } };
enum class Mode { read = 1, write = 2 };
constexpr Mode operator|(Mode a, Mode b) { return Mode(int(a) | int(b)); }
namespace hidden { struct Key { friend int unlock(Key) { return 9; } }; }
constexpr unsigned long long operator""_kb(unsigned long long n) { return n * 1024; }
template <char... Digits> constexpr int operator""_digits() { return sizeof...(Digits); }

template <class T> int order(T) { return 1; } template <class T> int order(T*) { return 2; }
template <class T> int order(const T*) { return 3; } template <class... T> int order(T...) { return 4; }
template <auto V> struct Constant {}; template <class T, T V> struct Typed {}; template <auto V> using Of = Typed<decltype(V), V>;
template <int N, class T> int step(T, Of<N>) { return 1; } template <class T> int step(T, Of<2>) { return 2; }

int main() {
  Leaf leaf; const Leaf& fixed = leaf; int n = 0; const int c = 0; struct { unsigned bits : 3; } field{1};
  CHECK(leaf.at() == 1 && fixed.at() == 2 && leaf.at(0) == 5 && leaf.take() == 3 && Leaf().take() == 4);
  CHECK(nearest(&leaf) == 2 && nearest(&n) == 3 && nearest(&Pair::a) == 4);
  CHECK(bind(n) == 3 && bind(c) == 1 && bind(1) == 2 && bind(1.5) == 2);
  CHECK(widen('a') == 1 && widen(1.f) == 3 && widen(plain) == 1 && widen(byte) == 4 && widen(field.bits + 0) == 1);
  CHECK(list({1}) == 1 && aggregate({1, 2}) == 12 && length({1, 2, 3}) == 3);
  File file;
  CHECK((file << "text") == 2);
  Meters meters{1.5}; Cell cell{1}; cell += 2; ++cell;
  CHECK(meters * 2 == 3.0 && -meters < 0 && (Flag() ? 1 : 0) && !!Flag() && cell.value == 4);
  int seven = Anything(); double (*pick)(double) = twice;
  CHECK(seven == 7 && pick(2) == 4 && Callable()(4) == 8 && static_cast<int (*)(int)>(&twice)(1) == 2);
  CHECK(Outer{{{1, 2}}}->b == 2 && int(Mode::read | Mode::write) == 3 && unlock(hidden::Key()) == 9);
  CHECK(2_kb == 2048 && 1234_digits == 4);
  CHECK(order(1) == 1 && order(&n) == 2 && order(&c) == 3 && order(1, 2) == 4 && step(0, Of<1>()) == 1 && step(0, Of<2>()) == 2);
  static_assert(same<decltype(true ? n : c), const int&> && same<decltype(true ? n : 1L), long>);
  static_assert(same<decltype(true ? &leaf : (const Base*)nullptr), const Base*> && same<decltype(n ? throw 1 : n), int&>);
  static_assert(same<decltype(true ? (int**)0 : (const int**)0), const int* const*> && same<decltype(1u + 1L), long>);
  return failures;
}
