//! How a view is split into items, what each is indexed under, and which edits leave the skeleton alone.

use std::fmt::Write;

use cumbia_source::TokenKind;
use cumbia_syntax::{IndexName, ItemId, outline};
use expect_test::{Expect, expect};

use crate::view;

/// Shows each item of a system header: the identifiers that it is indexed under, its kind, and whether it is a root.
fn check(header: &str, expect: Expect) {
    let skeleton = outline(&view(&format!("#include <h>\n//- /sys/h\n{header}"))).skeleton;
    let mut text = String::new();
    for id in (0..skeleton.item_count() as u32).map(ItemId) {
        let item = skeleton.item(id);
        let tokens = &skeleton.tokens(item.tokens.source)[item.tokens.start as usize..item.tokens.end as usize];
        let mut names: Vec<_> =
            tokens.iter().filter(|token| token.kind == TokenKind::Ident).map(|token| token.text).collect();
        names.retain(|&name| skeleton.items_named(IndexName::Ident(name)).any(|other| other == id));
        names.dedup();
        let namespace = skeleton.namespaces()[item.namespace.0 as usize].name.unwrap_or_default();
        let root = if skeleton.eager_items().any(|eager| eager == id) { " root" } else { "" };
        let linkage = if item.c_linkage { " C" } else { "" };
        writeln!(text, "{namespace}::{names:?} {:?}{linkage}{root}", item.kind).unwrap();
    }
    expect.assert_eq(&text);
}

#[test]
fn items_are_indexed_under_what_they_declare() {
    check(
        r#"
typedef struct tag { int member; } alias, *pointer;
enum { first, second = f(1, 2) };
extern "C" { T (*signal(int, T handler))(int); extern T (max)(T a); }
namespace n {
template<class A, class B, bool = A::v < B::v> struct less : base<A::v < B::v> {};
template<class A> requires requires(A a) { a < a; } void sort(A a) {}
template<class A> less<A>::less(A a) : x{a}, y(a) {}
template<> struct less<int> {};
template<class A> less(A) -> less<A>;
extern template struct less<char>;
using namespace m;
static Init init;
constexpr auto one = [] { return 1; }(), two = 2;
}
"#,
        expect![[r#"
            ::[tag, alias, pointer] Ordinary
            ::[first, second] Ordinary
            ::[signal] Ordinary C
            ::[max] Ordinary C
            n::[less] Ordinary
            n::[sort] Ordinary
            n::[less] Member { qualifier: less, name: Ident(less), is_template: true }
            n::[less] Specialization
            n::[less] DeductionGuide
            n::[less] Instantiation { is_extern: true }
            n::[] UsingDirective root
            n::[init] Ordinary root
            n::[one, two] Ordinary
        "#]],
    );
}

#[test]
fn only_bodies_that_nothing_can_depend_on_leave_the_skeleton() {
    let skeleton = |plain: &str, constant: &str| {
        let text = format!(
            "struct S {{ S() : a({plain}) {{}} }}; template<class T> int f() {{ return {plain}; }}
             constexpr int g() {{ return {constant}; }}"
        );
        outline(&view(&text)).skeleton
    };
    assert_eq!(skeleton("1", "1"), skeleton("1 +\n2", "1"));
    assert_ne!(skeleton("1", "1"), skeleton("1", "2"));
    let deduced = |value: &str| outline(&view(&format!("auto f() {{ return {value}; }}"))).skeleton;
    assert_ne!(deduced("1"), deduced("1.0"));
}

#[test]
fn an_unclosed_brace_does_not_swallow_the_next_kernel() {
    let outlined = outline(&view("void f() { if (a) {\n}\n__attribute__((global)) void k() {}"));
    assert_eq!(outlined.skeleton.item_count(), 2);
    assert_eq!(
        outlined.diagnostics.iter().map(|error| &error.message).collect::<Vec<_>>(),
        ["this `{` is never closed"]
    );
}
