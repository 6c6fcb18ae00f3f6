//! The constant evaluator: programs that assert their own results, and the reasons that it gives for refusing.

use cumbia_db::Options;
use expect_test::expect;

use crate::support::TestDb;

#[track_caller]
fn check(source: &str) {
    TestDb::with_options(source, Options::default()).compile();
}

#[test]
fn integers() {
    check(
        "
static_assert(-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4);
static_assert(0u - 1 == 4294967295u && (unsigned char)300 == 44 && (signed char)200 == -56);
static_assert((unsigned __int128)-1 / 3 >> 126 == 1 && -1 < 0u == false);
static_assert(__builtin_clz(1) == 31 && __builtin_popcountll(~0ull) == 64 && __builtin_bswap32(1) == 1 << 24);
constexpr bool overflows(int a, int b) { int sum = 0; return __builtin_add_overflow(a, b, &sum); }
static_assert(overflows(2147483647, 1) && !overflows(-1, 1));",
    );
}

#[test]
fn floating_point() {
    check(
        "
static_assert(0.1f + 0.2f == 0.3f && 0.1 + 0.2 != 0.3 && 0x1.8p1 == 3);
static_assert(1.0L + 0x1p-63L != 1 && 1.0 + 0x1p-63 == 1);
static_assert((int)-2.9 == -2 && (float)16777217 == 16777216);
static_assert(__builtin_nan(\"\") != __builtin_nan(\"\") && __builtin_huge_val() > 1e308 && __builtin_fabs(-2.0) == 2);
static_assert(__builtin_bit_cast(unsigned, 1.0f) == 0x3f800000);",
    );
}

#[test]
fn statements() {
    check(
        "
constexpr int steps(unsigned n) { int count = 0; for (; n != 1; count++) n = n % 2 ? 3 * n + 1 : n / 2; return count; }
constexpr int fall(int n) {
    int sum = 0;
    switch (n) { case 1: sum += 1; default: sum += 10; break; case 2: do { sum += 100; case 3: sum++; } while (sum < 150); }
    return sum;
}
constexpr int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static_assert(steps(27) == 111 && fibonacci(15) == 610);
static_assert(fall(1) == 11 && fall(7) == 10 && fall(2) == 202 && fall(3) == 203);",
    );
}

#[test]
fn objects_and_pointers() {
    check(
        "
struct Base { int a = 1; };
struct Derived : Base { int b; unsigned bits : 2; constexpr Derived(int b) : b(a + b), bits(b) {} };
struct Table { int cells[5] = {}; constexpr Table() { int n = 0; for (int& cell : cells) { cell = n * n; n++; } } };
union Either { int i; float f; };
constexpr Derived derived(7);
constexpr Table table;
constexpr const Base* base = &derived;
constexpr int Derived::*member = &Derived::b;
constexpr void swap(int& a, int& b) { int old = a; a = b; b = old; }
constexpr int swapped() { int a = 1, b = 2; swap(a, b); return a * 10 + b; }
constexpr int length(const char* text) { const char* end = text; while (*end) end++; return end - text; }
static_assert(derived.*member == 8 && derived.bits == 3 && static_cast<const Derived*>(base)->b == 8);
static_assert(table.cells[4] == 16 && Either{3}.i == 3 && swapped() == 21 && length(\"four\") == 4);
static_assert([](int n) { auto add = [&](int k) { n += k; }; add(2); return n; }(1) == 3);",
    );
}

#[test]
fn a_constant_reference_may_bind_a_temporary() {
    check("constexpr const int& answer = 42;\nstatic_assert(answer == 42);\nconst int* address() { return &answer; }");
}

#[test]
fn what_is_undefined_or_unknown_is_refused() {
    let source = "
int variable;
int runtime();
union Either { int i; float f; };
constexpr int pair[2] = {1, 2};
constexpr int forever() { for (;;) {} }
constexpr int bottomless(int n) { return bottomless(n + 1); }
constexpr const int* dangling() { int local = 1; return &local; }
constexpr int a = 2147483647 + 1;
constexpr int b = 1 / 0;
constexpr int c = 1 << 32;
constexpr int d = variable;
constexpr int e = runtime();
constexpr int f = pair[2];
constexpr float g = Either{1}.f;
constexpr int h = bottomless(0);
constexpr int i = *dangling();
constexpr int j = (int)1e10;
constexpr int k = forever();";
    expect![[r#"
        /main.cu:8 `+` error[not-constant]: this is not a constant expression: it overflows
        /main.cu:9 `/` error[not-constant]: this is not a constant expression: it divides by zero
        /main.cu:10 `<<` error[not-constant]: this is not a constant expression: it shifts by a negative count, or by the width of the type or more
        /main.cu:11 `variable` error[not-constant]: this is not a constant expression: it reads a variable that is not constant
        /main.cu:12 `runtime` error[not-constant]: this is not a constant expression: it calls a function that is not constexpr
        /main.cu:13 `[` error[not-constant]: this is not a constant expression: it goes outside the bounds of an object
        /main.cu:14 `f` error[not-constant]: this is not a constant expression: it reads a member of a union that is not the active one
        /main.cu:15 `bottomless` error[not-constant]: this is not a constant expression: calls are nested too deeply
        /main.cu:16 `*` error[not-constant]: this is not a constant expression: it reads an object whose lifetime has ended
        /main.cu:17 `1e10` error[not-constant]: this is not a constant expression: it overflows
        /main.cu:18 `forever` error[not-constant]: this is not a constant expression: its evaluation takes too many steps
    "#]].assert_eq(&TestDb::with_options(source, Options::default()).diagnostics());
}
