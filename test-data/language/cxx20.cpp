// -std=c++20
#include <algorithm>
#include <compare>
#include <concepts>
#include <ranges>
#include <span>
#include <string>
#include <vector>
#include "check.h"

struct Version { int major, parts[2]; auto operator<=>(const Version&) const = default; };
struct Weight { double value; friend auto operator<=>(Weight, Weight) = default; };
struct Name { std::string text; bool operator==(const Name&) const = default; bool operator==(int n) const { return text.size() == n; } };
static_assert(Version{1, {2, 3}} < Version{1, {2, 4}} && Version{} == Version{} && same<decltype(Weight{} <=> Weight{}), std::partial_ordering>);
template <class T> concept Small = sizeof(T) <= 4;
template <class T> concept SmallInteger = Small<T> && std::integral<T>;
int kind(auto) { return 0; } int kind(Small auto) { return 1; } int kind(SmallInteger auto) { return 2; }
template <class T> concept Sized = requires(T t) { { t.size() } -> std::convertible_to<int>; typename T::value_type; };
template <class T> struct Guard { ~Guard() = default; ~Guard() requires(sizeof(T) > 1) { ++failures, --failures; } };
static_assert(Sized<std::string> && !Sized<int> && __has_trivial_destructor(Guard<char>) && !__has_trivial_destructor(Guard<int>));
consteval int cube(int n) { return n * n * n; }
struct Ratio { int top, bottom; }; template <Ratio R> constexpr int quotient = R.top / R.bottom;
template <int N> struct Text { char letters[N]; constexpr Text(const char (&text)[N]) { std::copy_n(text, N, letters); } };
template <Text T> constexpr char initial() { return T.letters[0]; }
template <Text T> constexpr int operator""_length() { return sizeof T.letters - 1; }
template <Text T> const char* letters() { return T.letters; }
template <Text T> const char* again() { return T.letters; }
template <class T> struct Pair { T first, second; };
template <class T> using Many = std::vector<T>;
template <class... T> auto later(T... values) { return [... copies = values] { return (copies + ...); }; }
constexpr int total() { std::vector<int> values{1, 2, 3}; int* extra = new int(4); int sum = *extra; delete extra; for (int v : values) sum += v; return sum; }
static_assert(total() == 10);
enum class Color { red, green };

int main() {
  CHECK(Name{"ab"} != Name{"b"} && 2 == Name{"ab"} && Weight{1} >= Weight{0.5} && (1 <=> 2) < 0);
  CHECK(kind(1.0) == 0 && kind(1.f) == 1 && kind(1) == 2 && cube(2) == 8 && quotient<Ratio{6, 3}> == 2 && initial<"xyz">() == 'x' && "four"_length == 4);
  CHECK(std::string(letters<"kept">()) == "kept" && letters<"kept">() == again<"kept">());
  Pair pair{1, 2}; Ratio ratio(4, 2); Many many{1.5, 2.5}; std::integral auto n = 3; using enum Color;
  CHECK(pair.second == 2 && ratio.bottom == 2 && many[1] == 2.5 && later(1, n)() == 4 && int(green) == 1);
  CHECK([]<class T>(T value) { return sizeof value; }(1L) == 8 && decltype([] { return 5; }){}() == 5);
  std::vector<int> values{4, 1, 3, 2}; std::ranges::sort(values); int sum = 0;
  for (int v : std::span(values) | std::views::filter([](int v) { return v % 2 == 0; }) | std::views::transform([](int v) { return v * v; })) sum += v;
  CHECK(sum == 20 && values < std::vector{2});
  return failures;
}
