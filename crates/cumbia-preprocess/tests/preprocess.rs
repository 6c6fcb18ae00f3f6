//! Source text in, tokens and diagnostics out.

use std::sync::Arc;

use cumbia_preprocess::{Cache, CudaArch, CudaOptions, MacroOption, MemoryFiles, Options, Preprocessed, preprocess};
use cumbia_source::{FileId, TokenKind};
use expect_test::{Expect, expect};

fn options() -> Options {
    Options {
        include_dirs: vec!["/user".into()],
        system_dirs: vec!["/sys".into(), "/sys2".into()],
        ..Options::default()
    }
}

fn run(files: &MemoryFiles, options: &Options, cache: &Cache) -> Preprocessed {
    preprocess(FileId::new("/main.cu"), options, files, cache)
}

fn render(view: &Preprocessed) -> String {
    let tokens = view.segments.iter().flat_map(|segment| segment.tokens.iter());
    let words = tokens.map(|token| match token.kind {
        TokenKind::PragmaUnroll => "<unroll",
        TokenKind::PragmaEnd => ">",
        _ => token.text.as_str(),
    });
    let mut text = words.collect::<Vec<_>>().join(" ");
    for diagnostic in view.diagnostics() {
        let at = diagnostic.primary.at;
        text += &format!("\n{:?} {}:{:?}: {}", diagnostic.severity, at.file, at.range(), diagnostic.message);
    }
    text
}

fn check(fixture: &str, expect: Expect) {
    expect.assert_eq(&render(&run(&MemoryFiles::from_fixture(fixture), &options(), &Cache::default())));
}

#[test]
fn lexing() {
    check(
        "\u{feff}a\\\r\nb 1'000 0x1p-3f .5e+1 R\"x(a\\\n\")x\" u8'a' \"%\"PRId \"s\"_x <% %> v<::t> +\\\n= größe // c \\\n d\n/*/ */ e",
        expect![[r#"
            ab 1'000 0x1p-3f .5e+1 R"x(a\
            ")x" u8'a' "%" PRId "s"_x <% %> v < :: t > += größe e"#]],
    );
}

#[test]
fn rescanning_follows_the_standards_example() {
    check(
        r"
#define x 3
#define f(a) f(x * (a))
#undef x
#define x 2
#define g f
#define z z[0]
#define h g(~
#define m(a) a(w)
#define w 0,1
#define t(a) a
#define p() int
#define q(x) x
#define r(x,y) x ## y
f(y+1) + f(f(z)) % t(t(g)(0) + t)(1);
g(x+(3,4)-w) | h 5) & m
(f)^m(m);
p() i[q()] = { q(1), r(2,3), r(4,), r(,5), r(,) };
",
        expect![
            "f ( 2 * ( y + 1 ) ) + f ( 2 * ( f ( 2 * ( z [ 0 ] ) ) ) ) % f ( 2 * ( 0 ) ) + t ( 1 ) ; f ( 2 * ( 2 + ( 3 , 4 ) - 0 , 1 ) ) | f ( 2 * ( ~ 5 ) ) & f ( 2 * ( 0 , 1 ) ) ^ m ( 0 , 1 ) ; int i [ ] = { 1 , 23 , 4 , 5 , } ;"
        ],
    );
}

#[test]
fn stringizing_and_variable_arguments() {
    check(
        r#"
#define S(...) #__VA_ARGS__
#define X(...) S(__VA_ARGS__)
#define E
#define LOG(f, args...) p(f, ## args)
#define OPT(a, ...) f(a __VA_OPT__(,) __VA_ARGS__) a ## __VA_OPT__(b c) #__VA_OPT__(a)
S( a  "b\n"  , 'c' ) X(a E+b) LOG(1) LOG(1, 2, 3) OPT(1) OPT(x, E) OPT(x, 2)
"#,
        expect![[
            r#""a \"b\\n\" , 'c'" "a +b" p ( 1 ) p ( 1 , 2 , 3 ) f ( 1 ) 1 "" f ( x ) x "" f ( x , 2 ) xb c "x""#
        ]],
    );
}

#[test]
fn conditions() {
    check(
        r"
#define HAS defined(HAS)
__cplusplus
#if -1 > 0u && HAS && (0 && 1 / 0 || 'a' == 97) and not false && __cplusplus > 201402L
a
#elif 1 / 0
#else
don't
#endif
#if 0
#if
#endif
#elif __has_builtin(__builtin_expect) && !__has_builtin(__type_pack_element) && __has_cpp_attribute(nodiscard) == 201907
b
#endif
",
        expect!["201703L a b"],
    );
}

#[test]
fn includes() {
    check(
        r#"
#define NAME <a.h>
#include NAME
#include "user/once.h"
#include <../user/once.h>
#if __has_include(<a.h>) && !__has_include("none.h")
__FILE__ __LINE__ __COUNTER__
#endif
#line 50 "other"
__FILE__ __LINE__
//- /user/once.h
#pragma once
once __INCLUDE_LEVEL__
//- /sys/a.h
first __COUNTER__
#include_next <a.h>
//- /sys2/a.h
second
"#,
        expect![[r#"first 0 second once 1 "/main.cu" 7 1 "other" 50"#]],
    );
}

#[test]
fn pragmas() {
    check(
        r#"
#define N 4
#define ID(x) x
#pragma push_macro("N")
#undef N
N
_Pragma("pop_macro(\"N\")")
#pragma unroll N
ID(a
#pragma nounroll
b) ID(_Pragma("unroll") c)
"#,
        expect!["N <unroll 4 > a <unroll 1 > b <unroll > c"],
    );
}

#[test]
fn errors_are_located() {
    check(
        "#define F(a) a##+\n#define F(a) a ## +\nF(1, 2) F(x) @ “\n#if 1 +\n#endif\n#endif\n#oops\n#warning it's odd\n#include <none.h>\nlost",
        expect![[r#"
            x +
            Error /main.cu:72..78: `#endif` without `#if`
            Warning /main.cu:26..27: `F` is redefined
            Error /main.cu:38..45: the macro `F` takes 1 argument, not 2
            Error /main.cu:46..50: pasting `x` and `+` does not give a token
            Error /main.cu:51..52: stray `@` in the program
            Error /main.cu:53..56: stray character U+201C in the program
            Error /main.cu:63..64: expected a value in this condition
            Error /main.cu:80..84: `#oops` is not a directive
            Warning /main.cu:86..102: #warning it's odd
            Error /main.cu:112..120: cannot find the header `none.h`"#]],
    );
    check(
        "#if 1\n#define F(a) a\nF( /*",
        expect![[r#"

        Error /main.cu:24..26: this comment is never closed
        Error /main.cu:0..3: this `#if` has no `#endif`
        Error /main.cu:21..22: the arguments of `F` are never closed"#]],
    );
    check(
        "i\0n\0t\0",
        expect![[r#"

        Error /main.cu:0..0: this file is encoded as UTF-16"#]],
    );
}

#[test]
fn runaway_input_is_stopped() {
    check(
        "#include \"main.cu\"\n#include \"main.cu\"",
        expect![[r#"

        Error /main.cu:9..18: `#include` is nested more than 200 deep"#]],
    );
    let nested = format!("#define F(a) a\n{}1{}", "F(".repeat(300), ")".repeat(300));
    let view = run(&MemoryFiles::from_fixture(&nested), &options(), &Cache::default());
    expect!["this macro expansion is nested too deeply"]
        .assert_eq(&view.diagnostics().map(|error| error.message.as_str()).collect::<String>());
}

#[test]
fn options_define_macros() {
    let arch = CudaArch { number: 90, suffix: Some('a') };
    let options = Options {
        macros: vec![
            MacroOption::Define("F(a)=a+1".into()),
            MacroOption::Define("ON".into()),
            MacroOption::Undefine("linux".into()),
        ],
        cuda: Some(CudaOptions {
            architectures: vec![arch, CudaArch { number: 80, suffix: None }],
            device: Some(arch),
        }),
        timestamp: 1_709_210_096,
        ..options()
    };
    let files =
        MemoryFiles::from_fixture("F(2) ON linux unix __CUDA_ARCH_LIST__ __CUDA_ARCH_SPECIFIC__ __DATE__ __TIME__");
    expect![[r#"2 + 1 1 linux 1 800 , 900 900 "Feb 29 2024" "12:34:56""#]].assert_eq(&render(&run(
        &files,
        &options,
        &Cache::default(),
    )));
}

#[test]
fn text_output() {
    let files = MemoryFiles::from_fixture(
        "#include <a.h>\n#define NEG -x\nint f(int x) {\n#pragma unroll 2\n  for (;;) -NEG;\n}\n//- /sys/a.h\n#pragma pack(1)\nint a;\n",
    );
    expect![[r##"
        #pragma pack(1)
        # 2 "/sys/a.h" 3
        int a;
        # 3 "/main.cu"
        int f(int x) {
        #pragma unroll 2
          for (;;) - -x ;
        }
    "##]]
    .assert_eq(&String::from_utf8(run(&files, &options(), &Cache::default()).to_text(&files)).unwrap());
}

#[test]
fn a_header_is_reused_while_what_it_read_holds() {
    let mut files = MemoryFiles::from_fixture("//- /sys/a.h\n#include <b.h>\nMODE\n#define A 1\n//- /sys2/b.h\nb\n");
    let cache = Cache::default();
    let mut previous = None;
    let mut log = String::new();
    for (path, text) in [
        ("/main.cu", "#define TILE 16\n#include <a.h>\nA TILE"),
        ("/main.cu", "#define TILE 32\n#define A 2\n#include <a.h>\nA TILE"),
        ("/main.cu", "#define MODE fast\n#include <a.h>\nA"),
        ("/main.cu", "\n\n#define MODE fast\n#include <a.h>\nA"),
        ("/sys2/b.h", "changed"),
        ("/sys/b.h", "shadowed"),
    ] {
        files.set(path, text);
        let view = run(&files, &options(), &cache);
        assert_eq!(view, run(&files, &options(), &Cache::default()));
        let header = view.segments.iter().find(|segment| segment.is_system).unwrap();
        let is_reused = previous.replace(header.clone()).is_some_and(|previous| Arc::ptr_eq(&previous, header));
        log += &format!("{}: {}\n", if is_reused { "reused" } else { "read" }, render(&view));
    }
    expect![[r#"
        read: b MODE 1 16
        reused: b MODE 1 32
        read: b fast 1
        reused: b fast 1
        read: changed fast 1
        read: shadowed fast 1
    "#]]
    .assert_eq(&log);
}

#[test]
fn skipped_text_and_comments_are_reported() {
    let text = "#if 0 // a\nb\n#elif 1\nc \"/*\" /* d */\n#else\ne\n#endif";
    let view = run(&MemoryFiles::from_fixture(text), &options(), &Cache::default());
    let skipped = view.segments.iter().flat_map(|segment| &segment.skipped).map(|span| &text[span.range()]);
    assert_eq!(skipped.collect::<Vec<_>>(), ["\nb\n", "\ne\n"]);
    let comments = cumbia_preprocess::comments(text.as_bytes()).into_iter().map(|range| &text[range]);
    assert_eq!(comments.collect::<Vec<_>>(), ["// a", "/* d */"]);
}

#[test]
fn a_header_is_a_system_dependency_whoever_includes_it() {
    let fixture = "#include <a.h>\n#include <b.h>\n//- /user/a.h\n//- /sys/b.h\n#include <c.h>\n//- /sys/c.h\n";
    let view = run(&MemoryFiles::from_fixture(fixture), &options(), &Cache::default());
    expect!["[(/main.cu, false), (/user/a.h, false), (/sys/b.h, true), (/sys/c.h, true)]"]
        .assert_eq(&format!("{:?}", view.dependencies()));
}

#[test]
fn a_universal_character_name_is_the_letter_that_it_names() {
    check("#define café 1\ncaf\\u00e9 \\U000000e9t\\u00e9 \"\\u00e9\"", expect![[r#"1 été "\u00e9""#]]);
}
