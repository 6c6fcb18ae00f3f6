// Each comment names the one diagnostic that its line must get. No other line may get one.
extern "C" int printf(const char*, ...);
class Secret { int hidden; void run(); Secret(long); using Type = int; public: Secret(); protected: int guarded; };
struct Child : Secret { int peek(Secret& other) { return other.guarded; } };  // access
struct Open { int value; void change(); explicit Open(int); };
struct Private : private Open { Private(); };
struct Unique { Unique(); Unique(const Unique&) = delete; };
enum class Scoped { one };
void both(long); void both(double); void by_reference(int&);

void a(Secret s) { s.hidden = 1; }  // access
void b(Secret s) { s.run(); }  // access
void c() { Secret s(1L); }  // access
void d() { Secret::Type t; }  // access
void e(Private p) { p.value = 1; }  // access
Open* f(Private* p) { return p; }  // access
void g(const Open o) { o.change(); }  // no-match
void h(const Open o) { o.value = 1; }  // not-assignable
Open i() { return 1; }  // no-conversion
Unique j(Unique& u) { return u; }  // deleted
int k() { return Scoped::one; }  // no-conversion
void l() { both(1); }  // ambiguous-call
void m() { by_reference(1); }  // no-match
void n() { by_reference(); }  // no-match
int* o(const int* p) { return p; }  // no-conversion
int* p(void* p) { return p; }  // no-conversion
int* q(float* p) { return static_cast<int*>(p); }  // invalid-cast
char r() { return {1000}; }  // narrowing
void s(int n) { switch (n) { case 1: case 1: break; } }  // redefinition
void t(int n) { switch (n) { case 1: int x = 0; case 2: x++; } }  // jump
void u() { goto missing; }  // undeclared
void v() { break; }  // misplaced
int w() { return; }  // return
int x(int n) { return [] { return n; }(); }  // capture
void y(int n) { [=] { n = 1; }(); }  // not-assignable
int z(int count) { return cuont + 1; }  // undeclared
int aa(Open* o) { return o.value; }  // not-a-class
int ab(double d) { return d % 2; }  // invalid-operands
auto ac(int n) { if (n) return 1; return 2.0; }  // return
void ad() { int a[2] = {1, 2, 3}; }  // initializer
void ae(int n) { int n; }  // redefinition

int unused() { int spare = 1; [[maybe_unused]] int marked; return 0; }  // unused-variable
int unset() { int total; for (int i = 0; i < 3; ++i) total += i; return total; }  // uninitialized-use
int set_later() { int last; for (int i = 0; i < 3; ++i) { if (i) printf("%d", last); last = i; } return 0; }
int falls(int n) { if (n) return 1; }  // return-type
int covered(Scoped s) { switch (s) { case Scoped::one: return 1; } }
void format(long n) { printf("%d\n", n); }  // format
void formats(long n, float f) { printf("%*ld %5.2f%% %s\n", 3, n, f, "text"); }
bool signs(int a, unsigned b) { return a < b && b > 0; }  // sign-compare
