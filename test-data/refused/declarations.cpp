// Each comment names the one diagnostic that its line must get. No other line may get one.
struct Base { virtual void run(); virtual int size() const; void plain(); virtual void quiet() noexcept; };
struct Wrong : Base { void plain() override; };  // override
struct Result : Base { long size() const; };  // override
struct Loud : Base { void quiet() override; };  // override
struct Final final {};
struct FromFinal : Final {};  // invalid-base
struct Twice : Base, Base {};  // invalid-base
struct Incomplete;
Incomplete object;  // incomplete-type
struct Recursive { Recursive inner; };  // incomplete-type
struct Abstract { virtual void run() = 0; };
Abstract abstract;  // abstract
struct HoldsAbstract { Abstract member; };  // abstract
struct NotVirtual { void run() = 0; };  // invalid-member
struct StaticVirtual { static virtual void run(); };  // invalid-member
struct StaticConst { static void run() const; };  // invalid-member
struct Repeated { void run(); void run(); };  // redefinition
struct Clash { int run; void run(); };  // redefinition
struct InClass { static int count = 0; };  // invalid-member
struct Destructor { ~Destructor(int); };  // invalid-member
struct Operator { int operator+(int, int); };  // invalid-operator
int operator+(int, int);  // invalid-operator
Final operator=(Final, Final);  // invalid-operator
void qualified() const;  // invalid-member
virtual void outside();  // invalid-member
void defaults(int a = 1, int b);  // default-argument
void twice(int a, int a);  // redefinition
int overloaded(); long overloaded();  // redefinition
int defined() { return 1; } int defined() { return 2; }  // redefinition
void throws() noexcept; void throws() {}  // redefinition
int variable; int variable;  // redefinition
int& reference;  // uninitialized
const int constant;  // uninitialized
constexpr int late = defined();  // not-constant
void nothing;  // invalid-type
int negative[-1];  // array-length
enum Color { red }; int red;  // redefinition
enum Again { variable };  // redefinition
enum Small : char { large = 300 };  // narrowing
struct Members { int a; Members() : a(1), a(2) {} };  // redefinition
struct Missing { Missing() : b(1) {} };  // undeclared
struct NeedsReference { int& r; NeedsReference() {} };  // uninitialized
union WithReference { int& r; };  // invalid-member
struct Mutable { mutable const int a; };  // invalid-member
template <class T> struct Box {}; Box<int, int> two;  // template-arguments
Box<1> value;  // template-arguments
static_assert(sizeof(int) == 8);  // static-assert
template <class T> void never_instantiated(T value) { misspelt(1), by_argument(value); }  // undeclared
template <class T> auto loops(T all) { for (auto [a, b] : all) if (int c = a) return [=](int d) { return b + c + d + e; }; }  // undeclared
template <class T> struct Later { int early() { Word w = late + one + inner; return w + absent; }  // undeclared
  using Word = T; int late; enum { one }; union { int inner; }; };
template <class T> struct Inherits : Base { int get() { return size(); } };
template <int... N> int unexpanded() { return (N + ...) + N; }  // unexpanded-pack
