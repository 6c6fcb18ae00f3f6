//! Bad text gives one clear error for each fault, and never a panic or a hang.

use cumbia_syntax::outline;
use cumbia_syntax::parse::{self, DeclarationContext};
use expect_test::{Expect, expect};

use crate::{input, spell, tokens, tree, view};

fn check(text: &str, expect: Expect) {
    let lines = tree(text).errors.into_iter().map(|error| {
        let end = error.primary.at.end as usize;
        format!("{} at `{}`: {}\n", error.code, text[end.saturating_sub(8)..end].trim(), error.message)
    });
    expect.assert_eq(&lines.collect::<String>());
}

#[test]
fn parsing_goes_on_after_an_error() {
    check(
        "
int a = ;
int f(int a, int b c);
struct S { int x y; void g() { h(1, ; int k = 2 return k; } int z }
int main() { if (a) else b; for (int i = 0; i < 2) {} k<<<1, 2>>(a); void g() {} x = [] 1; }
",
        expect![[r#"
            syntax at `nt a = ;`: expected an expression, found `;`
            syntax at `int b c`: expected `)`, found `c`
            syntax at `{ int x`: expected `;` before `y`
            syntax at `{ h(1, ;`: expected an expression, found `;`
            syntax at `nt k = 2`: expected `;` before `return`
            syntax at `} int z`: expected `;` before `}`
            syntax at `int z }`: expected `;` before `int`
            syntax at `(a) else`: this `else` has no `if`
            syntax at `0; i < 2`: expected `;` before `)`
            syntax at `2>>(a);`: expected `>>>`, found `;`
            syntax at `id g() {`: a function cannot be defined inside another
        "#]],
    );
}

#[test]
fn what_is_not_supported_says_so() {
    check(
        "export module m; import n; void f() { goto *p; int a[] = {[1] = 2}; int (^b)(); }",
        expect![[r#"
            unsupported at `export`: modules are not supported yet
            unsupported at `; import`: modules are not supported yet
            unsupported at `{ goto *`: a computed `goto` is not supported yet
            unsupported at `a[] = {[`: an array designator is not supported yet
            unsupported at `; int (^`: blocks are not supported yet
        "#]],
    );
}

#[test]
fn text_that_some_meaning_of_its_names_allows_passes_the_check() {
    let body = tokens(
        "{ a<b, c> d; x = a < b, c > d; t (*f)(u, v w); x = v<int> + 1; f(a < b, c > -d); x = (t)++y + (u*)z;
           typename t::template u<a::b < 3> y; x = sizeof(t*) + sizeof(a * b); p->template f<int>(); t{1}.g(); }",
    );
    assert_eq!(parse::check_function_body(input(&body)), []);
    let class = tokens("template<class T> struct S { int f() { return g<T>(1) +; } };");
    let errors = parse::check_declaration(input(&class), DeclarationContext::Namespace);
    assert_eq!(errors.iter().map(|error| &error.message).collect::<Vec<_>>(), ["expected an expression, found `;`"]);
}

#[test]
fn nesting_has_a_limit() {
    let nestings = [
        ("(", "1", ")"),
        ("-", "1", ""),
        ("a + ", "1", ""),
        ("a ? b : ", "1", ""),
        ("f(", "1", ")"),
        ("Vec<", "int", ">"),
        ("decltype(", "1", "){}"),
        ("sizeof(int[", "1", "])"),
        ("[] { return ", "1", "; }"),
        ("", "a", ".b"),
    ];
    let work = move || {
        for (open, middle, close) in nestings {
            let errors = |depth| {
                let text = format!("auto x = {}{middle}{};", open.repeat(depth), close.repeat(depth));
                tree(&text).errors
            };
            assert_eq!(errors(60), [], "{open}");
            assert_eq!(errors(10_000).first().map(|error| error.code), Some("limit"), "{open}");
        }
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn readings_do_not_multiply_without_bound() {
    let text = format!("int x = {}+{};", "(int[".repeat(40), "])1".repeat(40));
    assert_eq!(tree(&text).errors.len(), 1);
}

#[test]
fn damaged_text_is_all_in_its_tree() {
    let original = tokens(
        r#"namespace n { template<class T, int N = (1 > 2), class... R> requires C<T> struct S : B<T<N>>, R... {
           S(int a = 1) noexcept(N) try : x{a} {} catch (...) {} operator T*() const; enum E : int { a = 1 }; int b : 2; };
           extern "C" [[nodiscard]] auto f(int (*g)(int), T S::*p) -> decltype(g(1)) { for (auto& [a, b] : v) if (T x = 1) do
           k<<<1, sizeof...(R)>>>(new (p) T[2]{.a = 1}, [&, x = 1](auto... y) { return (y + ... + 0); }); while (0);
           else switch (a) { case 1: asm("" : "=r"(a)); } using U = typename T::template V<'a', "b">; } }"#,
    );
    let mut state = 1u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for _ in 0..3000 {
        let mut tokens = original.to_vec();
        for _ in 0..1 + random(4) {
            let (at, other) = (random(tokens.len()), original[random(original.len())]);
            match random(10) {
                0 => tokens.truncate(at + 4),
                1..4 if tokens.len() > 1 => _ = tokens.remove(at),
                4..7 => tokens.insert(at, other),
                _ => tokens[at] = other,
            }
        }
        let text = spell(&tokens);
        assert_eq!(tree(&text).root.to_string(), text);
        parse::check_function_body(input(&tokens));
        outline(&view(&text));
    }
}
