//! Snapshots of lossless trees, one line for each declaration or statement.

use cumbia_syntax::{SyntaxKind, SyntaxNode};
use expect_test::{Expect, expect};

/// Leaves out the nodes that hold one token, and those that only wrap a name.
fn render(node: &SyntaxNode) -> String {
    let children = node.children_with_tokens().filter(|child| child.kind() != SyntaxKind::Trivia);
    let parts = children.map(|child| child.as_node().map_or_else(|| child.to_string(), render));
    let text = parts.collect::<Vec<_>>().join(" ");
    let is_plain = matches!(node.kind(), SyntaxKind::NameExpr | SyntaxKind::Specifiers | SyntaxKind::Initializer);
    if is_plain || node.first_token() == node.last_token() { text } else { format!("{:?}«{text}»", node.kind()) }
}

fn tree(text: &str) -> SyntaxNode {
    let tree = crate::tree(text);
    assert_eq!(tree.errors, []);
    assert_eq!(tree.root.to_string(), text);
    tree.root
}

fn lines(parent: &SyntaxNode) -> String {
    parent.children().map(|node| render(&node) + "\n").collect()
}

fn check_declarations(text: &str, expect: Expect) {
    expect.assert_eq(&lines(&tree(text)));
}

fn check_statements(text: &str, expect: Expect) {
    let tree = tree(&format!("void f() {{\n{text}\n}}"));
    expect.assert_eq(&lines(&tree.descendants().find(|node| node.kind() == SyntaxKind::Block).unwrap()));
}

#[test]
fn operators_group_by_precedence() {
    check_statements(
        "a = b += c ? d, e : f || g && h; a | b ^ c & d == e < f <=> g << h + i * j .* k; a - b - c; -*p++->q[0]; a ?: throw b;",
        expect![[r#"
            ExprStmt«AssignExpr«a = AssignExpr«b += ConditionalExpr«c ? BinaryExpr«d , e» : BinaryExpr«f || BinaryExpr«g && h»»»»» ;»
            ExprStmt«BinaryExpr«a | BinaryExpr«b ^ BinaryExpr«c & BinaryExpr«d == BinaryExpr«e < BinaryExpr«f <=> BinaryExpr«g << BinaryExpr«h + BinaryExpr«i * BinaryExpr«j .* k»»»»»»»»»» ;»
            ExprStmt«BinaryExpr«BinaryExpr«a - b» - c» ;»
            ExprStmt«UnaryExpr«- UnaryExpr«* SubscriptExpr«MemberExpr«UnaryExpr«p ++» -> q» [ 0 ]»»» ;»
            ExprStmt«ConditionalExpr«a ? : ThrowExpr«throw b»» ;»
        "#]],
    );
}

#[test]
fn a_name_decides_between_declaration_and_expression() {
    check_statements(
        "T * x; a * x; T(x); a(x); T(x).y; T(x, y); T{x}; T(*f)(int); T v(a); T g(U); T h(U(x)); T w(U(x), a); int(a) + 1;",
        expect![[r#"
            SimpleDecl«T Declarator«* x» ;»
            ExprStmt«BinaryExpr«a * x» ;»
            SimpleDecl«T Declarator«( x )» ;»
            ExprStmt«CallExpr«a ( x )» ;»
            ExprStmt«MemberExpr«CallExpr«T ( x )» . y» ;»
            ExprStmt«CallExpr«T ( x , y )» ;»
            ExprStmt«ConstructExpr«T ListExpr«{ x }»» ;»
            SimpleDecl«T Declarator«( * f ) Params«( int )»» ;»
            SimpleDecl«T v ( a ) ;»
            SimpleDecl«T Declarator«g Params«( U )»» ;»
            SimpleDecl«T Declarator«h Params«( Param«U Declarator«( x )»» )»» ;»
            SimpleDecl«T w ( CallExpr«U ( x )» , a ) ;»
            ExprStmt«BinaryExpr«ConstructExpr«int ( a )» + 1» ;»
        "#]],
    );
}

#[test]
fn a_name_decides_between_cast_and_parentheses() {
    check_statements(
        "(T)-a; (b)-a; (T)(a); (T(a)); (T())+a; (T*)&a; (T){1, .y = 2}.y; sizeof(T) * a; sizeof(a)[0]; (T(*)[2])a;",
        expect![[r#"
            ExprStmt«CastExpr«( T ) UnaryExpr«- a»» ;»
            ExprStmt«BinaryExpr«ParenExpr«( b )» - a» ;»
            ExprStmt«CastExpr«( T ) ParenExpr«( a )»» ;»
            ExprStmt«ParenExpr«( CallExpr«T ( a )» )» ;»
            ExprStmt«BinaryExpr«ParenExpr«( CallExpr«T ( )» )» + a» ;»
            ExprStmt«CastExpr«( Type«T *» ) UnaryExpr«& a»» ;»
            ExprStmt«MemberExpr«CastExpr«( T ) ListExpr«{ 1 , DesignatedExpr«. y = 2» }»» . y» ;»
            ExprStmt«BinaryExpr«QueryExpr«sizeof ( T )» * a» ;»
            ExprStmt«QueryExpr«sizeof SubscriptExpr«ParenExpr«( a )» [ 0 ]»» ;»
            ExprStmt«CastExpr«( Type«T Declarator«( * ) [ 2 ]»» ) a» ;»
        "#]],
    );
}

#[test]
fn a_name_decides_what_an_angle_bracket_is() {
    check_statements(
        "a < b > (c); get<b>(c); v.get<0>(1); v.a < b > (c); Vec<Vec<(a >> 1)>> x; get<T(), T(a), a * 2, T*>();",
        expect![[r#"
            ExprStmt«BinaryExpr«BinaryExpr«a < b» > ParenExpr«( c )»» ;»
            ExprStmt«CallExpr«Name«get TemplateArgs«< b >»» ( c )» ;»
            ExprStmt«CallExpr«MemberExpr«v . Name«get TemplateArgs«< 0 >»»» ( 1 )» ;»
            ExprStmt«BinaryExpr«BinaryExpr«MemberExpr«v . a» < b» > ParenExpr«( c )»» ;»
            SimpleDecl«Name«Vec TemplateArgs«< Name«Vec TemplateArgs«< ParenExpr«( BinaryExpr«a >> 1» )» >>»»»» x ;»
            ExprStmt«CallExpr«Name«get TemplateArgs«< Type«T Declarator«Params«( )»»» , CallExpr«T ( a )» , BinaryExpr«a * 2» , Type«T *» >»» ( )» ;»
        "#]],
    );
}

#[test]
fn launches() {
    check_statements(
        "k<<<a, b>>>(x); get<T><<<a < b ? 1 : 2, b >> 1, 0, get<T>>>>();",
        expect![[r#"
        ExprStmt«LaunchExpr«k << < a , b >> > ( x )» ;»
        ExprStmt«LaunchExpr«Name«get TemplateArgs«< T >»» << < ConditionalExpr«BinaryExpr«a < b» ? 1 : 2» , BinaryExpr«b >> 1» , 0 , Name«get TemplateArgs«< T >>»» >> ( )» ;»
    "#]],
    );
}

#[test]
fn control_flow() {
    check_statements(
        r#"
if (T x = a; x) b; else if (a) {} else c;
for (int T = 0; T < a; ++T) T * b;
#pragma unroll 2
for (auto& [a, b] : {c, d}) {}
switch (a) case 1 ... 2: default: [[fallthrough]];
do goto out; while (T{a});
try {} catch (const T& e) {} catch (...) {}
asm volatile("mov" : [r] "=r"(a) "=r"(b) :: "memory");
return ({ a; });
"#,
        expect![[r#"
            IfStmt«if ( SimpleDecl«T x = a ;» x ) ExprStmt«b ;» else IfStmt«if ( a ) Block«{ }» else ExprStmt«c ;»»»
            ForStmt«for ( SimpleDecl«int T = 0 ;» BinaryExpr«T < a» ; UnaryExpr«++ T» ) ExprStmt«BinaryExpr«T * b» ;»»
            UnrollStmt«# RangeForStmt«for ( auto Declarator«& [ a , b ]» : ListExpr«{ c , d }» ) Block«{ }»»»
            SwitchStmt«switch ( a ) LabeledStmt«case 1 ... 2 : default : EmptyStmt«Attributes«[ [ fallthrough ] ]» ;»»»
            DoStmt«do JumpStmt«goto out ;» while ( ConstructExpr«T ListExpr«{ a }»» ) ;»
            TryStmt«try Block«{ }» Handler«catch ( const T Declarator«& e» ) Block«{ }»» Handler«catch ( ... ) Block«{ }»»»
            AsmStmt«asm volatile ( "mov" : [ r ] "=r" ( a ) "=r" ( b ) :: "memory" ) ;»
            JumpStmt«return StatementsExpr«( Block«{ ExprStmt«a ;» }» )» ;»
        "#]],
    );
}

#[test]
fn allocation_and_lambdas() {
    check_statements(
        "new (a) T*[n][2]{}; ::new (T)(a); delete[] a; [=, &a, b = c, *this]<class U> __attribute__((device)) (U u) mutable -> U { U(x); };",
        expect![[r#"
            ExprStmt«NewExpr«new ( a ) Type«T * [ n ] [ 2 ]» ListExpr«{ }»» ;»
            ExprStmt«NewExpr«:: new ( T ) ( a )» ;»
            ExprStmt«DeleteExpr«delete [ ] a» ;»
            ExprStmt«LambdaExpr«[ = , Capture«& a» , Capture«b = c» , Capture«* this» ] TemplateHeader«< TemplateParam«class U» >» Attributes«__attribute__ ( ( device ) )» Params«( Param«U u» )» mutable -> U FunctionBody«Block«{ SimpleDecl«U Declarator«( x )» ;» }»»» ;»
        "#]],
    );
}

#[test]
fn classes_and_enumerations() {
    check_declarations(
        r#"
struct alignas(8) S final : virtual public B { S(int a = 1) : x{a} {} ~S() = default; private: int x : 2, y{}; };
enum class E : char { a = 1, b, };
S::operator const T*() const& noexcept(a) try {} catch (...) {}
extern "C" { int f(void) asm("g"); }
namespace a::inline b { using namespace c; using T = int; using c::operator<, c::d; }
"#,
        expect![[r#"
            SimpleDecl«Class«struct Attributes«alignas ( 8 )» S final : Base«virtual public B» Members«{ SimpleDecl«Declarator«S Params«( Param«int a = 1» )»» FunctionBody«: MemberInit«x ListExpr«{ a }»» Block«{ }»»» SimpleDecl«Declarator«Name«~ S» Params«( )»» = default ;» AccessDecl«private :» SimpleDecl«int x : 2 , y ListExpr«{ }» ;» }»» ;»
            SimpleDecl«Enum«enum class E : char { Enumerator«a = 1» , b , }» ;»
            SimpleDecl«Declarator«Name«S :: operator Type«const T *»» Params«( )» const & noexcept ( a )» FunctionBody«try Block«{ }» Handler«catch ( ... ) Block«{ }»»»»
            Namespace«extern "C" { SimpleDecl«int Declarator«f Params«( void )»» asm ( "g" ) ;» }»
            Namespace«namespace a :: inline b { UsingDecl«using namespace c ;» AliasDecl«using T = int ;» UsingDecl«using Name«c :: operator <» , Name«c :: d» ;» }»
        "#]],
    );
}

#[test]
fn templates_and_constraints() {
    check_declarations(
        "
template<class t, t n = 1, template<class> class... v, Small s> requires Small<t> && (n > 0) t f(v<t>... x);
template<class A, class B> struct Less : Vec<A::n < B::n> {};
template<class t> concept C = requires(t a) { typename t::x; { a + 1 } noexcept -> Small; requires true; };
template<class t> Vec(t) -> Vec<t>;
extern template int get<int>(int);
",
        expect![[r#"
            SimpleDecl«TemplateHeader«template < TemplateParam«class t» , TemplateParam«t n = 1» , TemplateParam«TemplateHeader«template < class >» class ... v» , TemplateParam«Small s» > RequiresClause«requires BinaryExpr«Name«Small TemplateArgs«< t >»» && ParenExpr«( BinaryExpr«n > 0» )»»»» t Declarator«f Params«( Param«Name«v TemplateArgs«< t >»» Declarator«... x»» )»» ;»
            SimpleDecl«TemplateHeader«template < TemplateParam«class A» , TemplateParam«class B» >» Class«struct Less : Base«Name«Vec TemplateArgs«< BinaryExpr«Name«A :: n» < Name«B :: n»» >»»» Members«{ }»» ;»
            ConceptDecl«TemplateHeader«template < TemplateParam«class t» >» concept C = RequiresExpr«requires Params«( Param«t a» )» { Requirement«typename Name«t :: x» ;» Requirement«{ BinaryExpr«a + 1» } noexcept -> Small ;» Requirement«requires true ;» }» ;»
            SimpleDecl«TemplateHeader«template < TemplateParam«class t» >» Declarator«Vec Params«( t )» -> Type«Name«Vec TemplateArgs«< t >»»»» ;»
            InstantiationDecl«extern template int Declarator«Name«get TemplateArgs«< int >»» Params«( int )»» ;»
        "#]],
    );
}

#[test]
fn a_tree_holds_macros_comments_and_skipped_text() {
    let text = "#define SQ(x) x * x\n#if 0\n?\n#endif\nint a = /* é */ SQ(b) + 1; // end";
    expect![[r##"
        Root@0..69
          Trivia@0..35 "#define SQ(x) x * x\n# ..."
          SimpleDecl@35..62
            Specifiers@35..38
              Keyword@35..38 "int"
            Trivia@38..39 " "
            Declarator@39..40
              Name@39..40
                Identifier@39..40 "a"
            Trivia@40..41 " "
            Initializer@41..61
              Punctuator@41..42 "="
              Trivia@42..52 " /* é */ "
              BinaryExpr@52..61
                BinaryExpr@52..57
                  NameExpr@52..57
                    Name@52..57
                      MacroCall@52..57 "SQ(b)"
                Trivia@57..58 " "
                Punctuator@58..59 "+"
                Trivia@59..60 " "
                LiteralExpr@60..61
                  Literal@60..61 "1"
            Punctuator@61..62 ";"
          Trivia@62..69 " // end"
    "##]]
    .assert_eq(&format!("{:#?}", tree(text)));
}
