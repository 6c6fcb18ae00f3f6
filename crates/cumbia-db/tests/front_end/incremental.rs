//! Which queries an edit reruns, and the edits after which a kept checker would answer wrongly.

use expect_test::{Expect, expect};

use crate::support::TestDb;

const PROGRAM: &str = "
__device__ int bias() { return 10; }
__global__ void fill(int* out) { *out = 1 + bias(); }
__global__ void clear(int* out) { *out = 0; }
template <class T> __global__ void scale(T* out) { *out *= 3; }
template <class F> __global__ void apply(F f, int* out) { *out = f(); }
int report(int status) { return status + 100; }
void with_lambda(int* out) { apply<<<1, 1>>>([] __device__ { return 5; }, out); }
int main() {
    int* out = nullptr;
    fill<<<1, 32>>>(out);
    scale<<<1, 1>>>(out);
    scale<<<1, 1>>>((float*)out);
    return report(7);
}";

/// Lists the checkers that the edit replaces, the declarations that it checks or lowers again, and the device
/// definitions that come out different. The result must be that of a cold build.
fn check(fixture: &str, old: &str, new: &str, expected: Expect) {
    let mut test = TestDb::new(fixture);
    let before = test.analyze();
    test.db.take_executions();
    test.replace(old, new);
    let after = test.analyze();

    let (db, executions) = (&test.db, test.db.take_executions());
    let mut lines = Vec::new();
    match executions.iter().filter(|execution| execution.query == "declarations").count() {
        0 => {
            for execution in
                executions.iter().filter(|execution| matches!(execution.query, "check_body" | "function_ir"))
            {
                let decl = execution.decl.unwrap();
                lines.push(format!("{} {} {}\n", decl.view(db).target(db), execution.query, decl.text(db)));
            }
            lines.sort();
        }
        count => lines.push(format!("{count} new checkers\n")),
    }
    let changed =
        after.devices[0].definitions.iter().filter(|definition| !before.devices[0].definitions.contains(definition));
    lines.extend(changed.map(|definition| format!("changes {}\n", definition.name())));
    expected.assert_eq(&lines.concat());
    assert_eq!(after, TestDb::new(&fixture.replace(old, new)).analyze());
}

#[test]
fn nothing_runs_without_an_edit() {
    let mut test = TestDb::new(PROGRAM);
    test.compile();
    test.db.take_executions();
    test.replace("return 10", "return 10");
    test.analyze();
    assert_eq!(test.db.take_executed().len(), 0);
}

#[test]
fn a_comment_that_moves_every_line_checks_nothing() {
    check(PROGRAM, "__device__ int bias", "// One.\n// Two.\n__device__ int bias", expect![[""]]);
}

#[test]
fn a_host_edit_leaves_the_device_alone() {
    check(
        PROGRAM,
        "return status + 100;",
        "\n\nstatus++;\nreturn status;",
        expect![[r#"
        host check_body report
        host function_ir report
    "#]],
    );
}

#[test]
fn editing_a_launch_leaves_its_kernel_alone() {
    check(
        PROGRAM,
        "<<<1, 32>>>",
        "<<<2, 64>>>",
        expect![[r#"
        host check_body main
        host function_ir main
    "#]],
    );
}

#[test]
fn a_kernel_edit_that_moves_later_lines_redoes_that_kernel() {
    check(
        PROGRAM,
        "*out = 0;",
        "\n\nout[1] = 0;\n",
        expect![[r#"
        sm_75 check_body clear
        sm_75 function_ir clear
        changes _Z5clearPi
    "#]],
    );
}

#[test]
fn editing_a_device_function_leaves_its_callers_alone() {
    check(
        PROGRAM,
        "return 10",
        "return 11",
        expect![[r#"
        sm_75 check_body bias
        sm_75 function_ir bias
        changes _Z4biasv
    "#]],
    );
}

#[test]
fn editing_a_template_redoes_its_instances() {
    check(
        PROGRAM,
        "*= 3",
        "*= 4",
        expect![[r#"
        sm_75 check_body scale<float>
        sm_75 check_body scale<int>
        sm_75 function_ir scale<float>
        sm_75 function_ir scale<int>
        changes _Z5scaleIiEvPT_
        changes _Z5scaleIfEvPT_
    "#]],
    );
}

#[test]
fn a_new_launch_adds_one_instance() {
    check(
        PROGRAM,
        "return report(7);",
        "scale<<<1, 1>>>((char*)out);",
        expect![[r#"
        host check_body main
        host function_ir main
        host function_ir scale<char>
        sm_75 check_body scale<char>
        sm_75 function_ir scale<char>
        changes _Z5scaleIcEvPT_
    "#]],
    );
}

#[test]
fn editing_a_lambda_redoes_what_is_built_on_it() {
    check(
        PROGRAM,
        "return 5",
        "return 6",
        expect![[r#"
        host check_body with_lambda
        host function_ir apply<with_lambda()::<lambda>>
        host function_ir with_lambda
        sm_75 check_body apply<with_lambda()::<lambda>>
        sm_75 check_body with_lambda()::<lambda>::operator()
        sm_75 function_ir apply<with_lambda()::<lambda>>
        sm_75 function_ir with_lambda()::<lambda>::operator()
        changes _ZZ11with_lambdaPiENKUlvE_clEv
    "#]],
    );
}

#[test]
fn editing_around_a_lambda_changes_no_device_code() {
    check(
        PROGRAM,
        "{ apply<<<",
        "{ out++; apply<<<",
        expect![[r#"
        host check_body with_lambda
        host function_ir apply<with_lambda()::<lambda>>
        host function_ir with_lambda
        sm_75 check_body apply<with_lambda()::<lambda>>
        sm_75 check_body with_lambda()::<lambda>::operator()
        sm_75 function_ir apply<with_lambda()::<lambda>>
        sm_75 function_ir with_lambda()::<lambda>::operator()
    "#]],
    );
}

#[test]
fn a_new_declaration_replaces_the_checkers_and_changes_no_device_code() {
    check(
        PROGRAM,
        "int report(",
        "struct Added {};\nint report(",
        expect![[r#"
        2 new checkers
    "#]],
    );
}

#[test]
fn an_error_in_a_body_keeps_the_checkers() {
    check(
        PROGRAM,
        "status + 100",
        "statos + 100",
        expect![[r#"
        host check_body report
    "#]],
    );
}

#[test]
fn a_variable_depends_on_the_constructor_that_lowering_looked_into() {
    check(
        "struct S { int x; __device__ S() {} };\n__device__ S s;",
        "S() {}",
        "S() { x = 1; }",
        expect![[r#"
        sm_75 check_body S::S
        sm_75 function_ir s
    "#]],
    );
}

#[test]
fn a_header_that_appears_is_seen() {
    let mut test = TestDb::new("#include \"late.h\"\nint main() { return LATE; }");
    assert!(test.analyze().has_errors());
    assert!(test.db.known_files().contains(&(cumbia_source::FileId::new("/late.h"), false)));
    test.set("/late.h", "#define LATE 3");
    test.compile();
}

/// Adds a use to `early`, which is checked first in a cold build but last after the edit, and then takes it away.
#[track_caller]
fn check_order(before: &str, added: &str, after: &str) {
    let [plain, edited] = ["", added].map(|added| format!("{before}\nint early() {{ {added} return 0; }}\n{after}"));
    let mut test = TestDb::new(&plain);
    test.analyze();
    for text in [&edited, &plain] {
        test.set("/main.cu", text);
        assert_eq!(test.analyze(), TestDb::new(text).analyze());
    }
}

#[test]
fn a_completeness_test_keeps_its_first_answer() {
    check_order(
        "template <class T, class = void> struct Complete { static constexpr bool value = false; };
         template <class T> struct Complete<T, decltype(void(sizeof(T)))> { static constexpr bool value = true; };
         struct Late;",
        "return Complete<Late>::value;",
        "struct Late {}; int main() { return Complete<Late>::value; }",
    );
}

#[test]
fn a_use_may_come_before_a_specialization() {
    check_order(
        "template <class T> struct Box { int one; };",
        "return sizeof(Box<int>);",
        "template <> struct Box<int> { int four[4]; }; int main() { return sizeof(Box<int>); }",
    );
}

#[test]
fn a_cycle_of_classes_may_be_entered_at_either_one() {
    check_order(
        "template <class T, class = void> struct Done { static constexpr int size = 1; };
         template <class T> struct Done<T, decltype(void(sizeof(typename T::last)))> { static constexpr int size = 8; };
         template <class T> struct Hen;
         template <class T> struct Egg { char bytes[Done<Hen<T>>::size]; using last = int; };
         template <class T> struct Hen { char bytes[Done<Egg<T>>::size]; using last = int; };",
        "return sizeof(Hen<int>);",
        "int main() { return sizeof(Egg<int>); }",
    );
}

#[test]
fn a_cycle_counts_even_where_every_lookup_succeeded() {
    check_order(
        "template <class T, class = void> struct Done { static constexpr int size = 1; };
         template <class T> struct Done<T, decltype(void(sizeof(typename T::mark)))> { static constexpr int size = 8; };
         template <class T> struct Hen;
         template <class T> struct Egg { using mark = int; char bytes[Done<Hen<T>>::size]; };
         template <class T> struct Hen { char bytes[Done<Egg<T>>::size]; using mark = int; };",
        "return sizeof(Hen<int>);",
        "int main() { return sizeof(Egg<int>); }",
    );
}

#[test]
fn the_depth_limit_counts_from_what_is_instantiated_already() {
    check_order(
        "template <int N> struct Chain : Chain<N - 1> {}; template <> struct Chain<0> {};",
        "Chain<800> first;",
        "int main() { Chain<1500> second; }",
    );
}

#[test]
fn a_failed_instantiation_is_reported_at_its_first_use() {
    check_order(
        "template <class T> struct Bad { typename T::type member; };",
        "Bad<int> first;",
        "int main() { Bad<int> second; }",
    );
}

#[test]
fn a_declaration_in_a_block_goes_away_with_it() {
    check_order("int unrelated;", "int helper(); helper();", "int main() { long helper(); return helper(); }");
}

#[test]
fn a_line_number_follows_the_edit_that_moves_it() {
    let mut test = TestDb::new(
        "
constexpr int line(int at = __builtin_LINE()) { return at; }
constexpr int through(int at = line()) { return at; }
constexpr int own() { return line(); }
void moves() {}
static_assert(through() == 5 && own() == 3 && __builtin_COLUMN() == 47);
static_assert(__builtin_strcmp(__builtin_FILE(), \"/main.cu\") == 0);",
    );
    test.compile();
    test.replace("moves() {}", "moves() {\n}");
    assert!(test.analyze().has_errors());
    test.replace("== 5", "== 6");
    test.compile();
}
