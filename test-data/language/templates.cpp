#include "check.h"

template <class...> using Void = void;
template <class T, class = void> constexpr bool has_type = false;
template <class T> constexpr bool has_type<T, Void<typename T::type>> = true;
struct Open { using type = int; }; class Closed { using type = int; };
static_assert(has_type<Open> && !has_type<Closed> && !has_type<int>);

template <class T, class = void> constexpr bool has_inner = false;
template <class T> constexpr bool has_inner<T, Void<typename T::Inner::type>> = true;
struct Shows { using Inner = Open; }; class Hides { using Inner = Open; };
static_assert(has_inner<Shows> && !has_inner<Hides>);

template <class T> struct Outer {
  struct Inner; template <class U> struct Nested { static int id(); };
  template <class U> int convert(U); static int count; enum class Kind : int;
  friend bool operator==(Outer, Outer) { return true; }
};
template <class T> struct Outer<T>::Inner { int get(); };
template <class T> int Outer<T>::Inner::get() { return sizeof(T); }
template <class T> template <class U> int Outer<T>::Nested<U>::id() { return sizeof(T) + sizeof(U); }
template <class T> template <class U> int Outer<T>::convert(U) { return 1; }
template <> template <> int Outer<char>::convert(char) { return 2; }
template <class T> int Outer<T>::count = sizeof(T);
template <> int Outer<short>::count = -1;
template <class T> struct Other { struct Inner; static_assert(sizeof(T) == 1); };
template <class T> struct Other<T>::Inner { int get(); };
template <class T> int Other<T>::Inner::get() { return 0; }

int phase(long) { return 1; }
template <class T> int early(T value) { return phase(value); }
int phase(int) { return 2; }
struct Late {}; int phase(Late) { return 3; }
int shadow = 1;
template <class T> struct Dependent { int shadow = 2; };
template <class T> struct Deriving : Dependent<T> { int plain() { return shadow; } int member() { return this->shadow; } };

template <class... T> struct List {};
template <template <class...> class L, class... T> constexpr int count(L<T...>) { return sizeof...(T); }
template <class Signature> struct Call; template <class R, class... A> struct Call<R(A...)> { using Again = Call<R(A...)>; using Types = List<R, A...>; };
static_assert(count(Call<void()>::Again::Types()) == 1 && count(Call<int(int, char)>::Again::Types()) == 3);
template <int... N> constexpr int left = (100 - ... - N); template <int... N> constexpr int right = (N - ... - 100);
static_assert(left<1, 2> == 97 && right<1, 2> == 99 && left<> == 100);
template <class T, class U = T*> struct Box { T value; Box(T value) : value(value) {} template <class I> Box(I first, I) : value(*first) {} };
template <class I> Box(I, I) -> Box<long>;
static_assert(same<decltype(Box(1)), Box<int, int*>> && same<decltype(Box("a", "b")), Box<long>> && same<decltype(Box{Box(1)}), Box<int>>);
template <class T> struct Stack { Stack(T); Stack(Stack&&, int); }; template <class T> Stack(T, int) -> Stack<T>;
static_assert(same<decltype(Stack(Stack<char>('a'), 1)), Stack<char>>);
template <auto V> struct Value { using Type = decltype(V); }; template <int* P> int load() { return *P; } template <int Dependent<int>::*M> int read(Dependent<int> d) { return d.*M; }
static_assert(same<Value<'a'>::Type, char>);
template <class T> auto describe(T value) { if constexpr (sizeof(T) > 4) return value.first; else return value; }
namespace space { template <class> struct Tag {}; template <class T> struct Self : space::Tag<space::Self<T>> {}; struct Found {}; }
namespace space::inner { struct Before : space::Found {}; namespace space {} }
struct Log { enum { value = 2 }; }; enum { shift = Log::value, is_signed = same<decltype(shift - 1), int> };
template <class T> struct Same { using Type = T; };
template <class T> constexpr int both(List<T>, List<T>) { return 1; }
template <class T> constexpr int both(List<T>, typename Same<List<T>>::Type) { return 2; }
static_assert(is_signed && both(List<int>(), List<int>()) == 1);
template <class T> struct Half; template <class T> struct Whole;
template <class T> struct Half { friend Whole<T> join(Half, Half); };
template <class T> struct Whole { friend Whole join(Half<T>, Half<T>) { return {}; } };
void link() { join(Half<int>(), Half<int>()); }
struct Year {}; struct Date { Date(const Year&) noexcept(true) {} int Year(); }; Date date{Year()};
class Secret { int value = 4; template <class T> friend int peek(T); template <class> friend struct Spy; };
template <class T> int peek(T secret) { return secret.value; }
template <class> struct Spy { static int get() { return Secret().value; } };

int main() {
  CHECK(Outer<long>::Inner().get() == 8 && Outer<char>::Nested<int>::id() == 5 && Outer<int>() == Outer<int>());
  CHECK(Outer<char>().convert(1) == 1 && Outer<char>().convert('a') == 2 && Outer<int>::count == 4 && Outer<short>::count == -1);
  CHECK(early(0) == 1 && early(Late()) == 3 && Deriving<int>().plain() == 1 && Deriving<int>().member() == 2);
  struct Wide { long first; };
  CHECK(load<&shadow>() == 1 && read<&Dependent<int>::shadow>({}) == 2 && describe(Wide{5}) + describe(1) == 6);
  CHECK(sizeof(space::Self<int>) == 1 && peek(Secret()) + Spy<void>::get() == 8);
  return failures;
}
