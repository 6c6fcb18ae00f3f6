//! What the checker's compact tree says beyond the shape of the text.

use cumbia_syntax::ast::{DeclarationKind, DeclaratorOp, ExprKind, StmtKind};
use cumbia_syntax::parse::{self, DeclarationContext};
use expect_test::{Expect, expect};

use crate::{Conventions, input, tokens};

/// Shows each line of `text` beside what `show` makes of it.
fn check(text: &str, show: impl Fn(&str) -> String, expect: Expect) {
    expect.assert_eq(&text.trim().lines().map(|line| format!("{line}  =>  {}\n", show(line))).collect::<String>());
}

fn show_expression(text: &str) -> String {
    let parsed = parse::initializer_clause(input(&tokens(text)), &mut Conventions::default());
    let Some(expression) = parsed.node else { return parsed.errors[0].message.clone() };
    match &expression.kind {
        ExprKind::UserLiteral { literal, spelling, suffix } => format!("{:?} {spelling} {suffix}", literal.kind),
        ExprKind::Fold { packs, init, is_left, .. } => format!("{packs:?} left={is_left} init={}", init.is_some()),
        ExprKind::List(elements) if let ExprKind::Expansion(_, packs) = &elements[0].kind => format!("{packs:?}"),
        kind => format!("{kind:?}"),
    }
}

#[test]
fn literals_have_the_types_of_lp64() {
    let text = r#"
2147483647
2147483648
0xffff'ffff
0x1'0000'0000u
017lU
0b11ll
18446744073709551615
18446744073709551616
09
1'0.5e-3f
0x1.8p1L
0x1.8
1e+
1.2.3
12_km
'\xff'
u'é'
'ab'
''
"a" u"b"
u"a" U"b"
"a" "b"_s
"#;
    check(
        text,
        show_expression,
        expect![[r#"
        2147483647  =>  Int(2147483647, Int)
        2147483648  =>  Int(2147483648, Long)
        0xffff'ffff  =>  Int(4294967295, UnsignedInt)
        0x1'0000'0000u  =>  Int(4294967296, UnsignedLong)
        017lU  =>  Int(15, UnsignedLong)
        0b11ll  =>  Int(3, LongLong)
        18446744073709551615  =>  Int(18446744073709551615, UnsignedLong)
        18446744073709551616  =>  this number is too large for any integer type
        09  =>  an octal number has no digit above 7
        1'0.5e-3f  =>  Float(10.5e-3, Float)
        0x1.8p1L  =>  Float(0x1.8p1, LongDouble)
        0x1.8  =>  a hexadecimal floating-point number needs an exponent
        1e+  =>  this exponent has no digits
        1.2.3  =>  this is not a number
        12_km  =>  Int(12, UnsignedLongLong) 12 _km
        '\xff'  =>  Int(-1, Char)
        u'é'  =>  Int(233, Char16)
        'ab'  =>  Int(24930, Int)
        ''  =>  this character literal is empty
        "a" u"b"  =>  String([97, 0, 98, 0], Char16)
        u"a" U"b"  =>  these strings differ in prefix or suffix, and cannot be joined
        "a" "b"_s  =>  String([97, 98], Char) "a" _s
    "#]],
    );
}

#[test]
fn an_expansion_lists_the_names_that_may_be_its_packs() {
    let text = "
(xs + ...)
(... , f(xs))
(a << ... << xs)
(xs && ... && a)
(a + ... - xs)
{f(xs, g(ys...), sizeof...(zs), a.b, n::c)...}
";
    check(
        text,
        show_expression,
        expect![[r#"
        (xs + ...)  =>  [xs] left=false init=false
        (... , f(xs))  =>  [f, xs] left=true init=false
        (a << ... << xs)  =>  [xs] left=true init=true
        (xs && ... && a)  =>  [xs] left=false init=true
        (a + ... - xs)  =>  expected the fold's operator, found `-`
        {f(xs, g(ys...), sizeof...(zs), a.b, n::c)...}  =>  [f, xs, g, a, n]
    "#]],
    );
}

#[test]
fn declarator_operators_are_in_the_order_that_they_apply() {
    let show = |text: &str| {
        let parsed =
            parse::declaration(input(&tokens(text)), DeclarationContext::Namespace, &mut Conventions::default());
        let DeclarationKind::Simple(simple) = &parsed.node.kind else { return parsed.errors[0].message.clone() };
        let ops = simple.declarators[0].declarator.ops.iter().map(|op| match op {
            DeclaratorOp::Pointer(_) => "pointer".to_owned(),
            DeclaratorOp::LvalueRef | DeclaratorOp::RvalueRef => "reference".to_owned(),
            DeclaratorOp::MemberPointer(..) => "member".to_owned(),
            DeclaratorOp::Array(bound) => format!("{:?}", bound.as_ref().map(|bound| &bound.kind)),
            DeclaratorOp::Function(function) => format!("function/{}/{}", function.params.len(), function.is_variadic),
        });
        ops.collect::<Vec<_>>().join(", ")
    };
    let text = "
int *a[1][2];
int (&a)[];
int *(*f(void))(int, ...);
int (T::*const p)(T);
int *p(a);
long short x;
";
    check(
        text,
        show,
        expect![[r#"
        int *a[1][2];  =>  pointer, Some(Int(2, Int)), Some(Int(1, Int))
        int (&a)[];  =>  None, reference
        int *(*f(void))(int, ...);  =>  pointer, function/1/true, pointer, function/0/false
        int (T::*const p)(T);  =>  function/1/false, member
        int *p(a);  =>  pointer
        long short x;  =>  this does not go with the type before it
    "#]],
    );
}

#[test]
fn the_oracle_is_asked_only_where_the_grammar_leaves_a_choice() {
    let show = |text: &str| {
        let mut oracle = Conventions::default();
        assert_eq!(parse::statement(input(&tokens(text)), &mut oracle).errors, []);
        format!("{:?}", oracle.asked)
    };
    let text = "
T x = a[i] + f(b, c) * (T)d;
for (int i = 0; i < n; ++i) x;
f(a, b);
f(a);
Vec<T> x;
x = p->a < b && c > d;
x = (a) - get<T>(b);
";
    check(
        text,
        show,
        expect![[r#"
        T x = a[i] + f(b, c) * (T)d;  =>  [T]
        for (int i = 0; i < n; ++i) x;  =>  []
        f(a, b);  =>  []
        f(a);  =>  [f]
        Vec<T> x;  =>  [Vec]
        x = p->a < b && c > d;  =>  [b]
        x = (a) - get<T>(b);  =>  [a, get]
    "#]],
    );
}

#[test]
fn a_template_that_is_not_declared_is_left_for_the_checker_to_report() {
    let parsed = parse::statement(input(&tokens("std::unknown<int> v;")), &mut Conventions::default());
    assert!(matches!((parsed.node.kind, &parsed.errors[..]), (StmtKind::Declaration(_), [])));
}

#[test]
fn a_substatement_waits_for_the_names_of_its_head() {
    let show = |text: &str| match parse::statement(input(&tokens(text)), &mut Conventions::default()).node.kind {
        StmtKind::If { then: body, .. } | StmtKind::For { body, .. } => {
            matches!(body.kind, StmtKind::Deferred(_)).to_string()
        }
        kind => format!("{kind:?}"),
    };
    check(
        "if (a) b;\nif (T x = a) b;\nif constexpr (a) b;\nfor (T x;;) b;\nfor (x = 0;;) b;",
        show,
        expect![[r#"
        if (a) b;  =>  false
        if (T x = a) b;  =>  true
        if constexpr (a) b;  =>  true
        for (T x;;) b;  =>  true
        for (x = 0;;) b;  =>  false
    "#]],
    );
}
