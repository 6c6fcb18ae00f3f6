#include <initializer_list>
#include <new>
#include "check.h"

int alive, copies;
struct Tracked {
  int value;
  Tracked(int value = 0) : value(value) { ++alive; }
  Tracked(const Tracked& other) : value(other.value) { ++alive, ++copies; }
  Tracked(Tracked&& other) : value(other.value) { ++alive; }
  ~Tracked() { --alive; }
};
Tracked pass(Tracked tracked) { return tracked; }
struct Holder { const Tracked& held; };
struct Point { int x, y = x + 1; };
struct Line { Point from, to; char name[4]; };
struct Derived : Point { int z; };
union Number { int whole; float real = 1.5f; };
struct Variant { int tag; union { int whole; char letter; }; };
struct Bag { int size; Bag(std::initializer_list<int> items) : size(items.size()) {} Bag(int, int) : size(-1) {} Bag() : size(-2) {} };
struct Wraps { int sum; Wraps(Point point) : sum(point.x + point.y) {} };
struct Parent { int value; Parent(int a, int b = 2) : value(a * b) {} Parent() : Parent(5) {} };
struct Child : Parent { using Parent::Parent; int extra = 3; };
struct Zeroed { int plain; Tracked tracked; };
struct alignas(64) Wide { char byte; };
struct Pooled { static inline int freed; static void* operator new(unsigned long size) { return ::operator new(size); }
                static void operator delete(void* memory, unsigned long size) { freed = size; ::operator delete(memory); } virtual ~Pooled() {} };
struct Larger : Pooled { long more; };
struct Either { operator Parent() const { return 1; } operator int() const { return 2; } };
enum class Id : int {};
auto [first, second] = Point{3};
static union { int shared_whole; char shared_letter; };

int main() {
  { const Tracked& kept = Tracked(1); Holder holder{Tracked(2)}; const int& part = Tracked(3).value;
    CHECK(alive == 3 && kept.value + holder.held.value + part == 6); }
  CHECK(alive == 0 && pass(Tracked(Tracked(4))).value == 4 && copies == 0);
  Line line = {1, 2, {3}, "ab"}; Derived derived{{1, 5}, 6}; Point grid[][2] = {1, 2, 3, 4, 5};
  CHECK(line.to.y == 4 && line.name[1] == 'b' && line.name[3] == 0 && derived.y == 5 && sizeof grid == 4 * sizeof(Point) && grid[1][0].y == 6);
  Variant variant{.tag = 1, .letter = 'x'};
  CHECK(Number{}.real == 1.5f && Number{2}.whole == 2 && variant.letter == 'x');
  CHECK(Bag{1, 2}.size == 2 && Bag(1, 2).size == -1 && Bag{}.size == -2 && Bag({}).size == 0 && Wraps({1, 2}).sum == 3);
  CHECK(Child(3).value == 6 && Child(3, 3).extra == 3 && Child().value == 10 && Zeroed().plain == 0 && int(Id{4}) == 4);
  CHECK(Parent(Either()).value == 2);
  int count = 3; Tracked* many = new Tracked[count]{7}; CHECK(alive == 3 && many[0].value == 7 && many[2].value == 0); delete[] many;
  Wide* wide = new Wide; CHECK(alive == 0 && (unsigned long)wide % 64 == 0); delete wide;
  delete static_cast<Pooled*>(new Larger); CHECK(Pooled::freed == sizeof(Larger));
  int pair[] = {1, 2}; auto [a, b] = pair; auto& [x, y] = line.from; a = 5, x = 9;
  CHECK(pair[0] == 1 && b == 2 && line.from.x == 9 && y == 2 && first == 3 && second == 4);
  shared_whole = 0, shared_letter = 1; CHECK(shared_whole == 1);
  struct Bits { int low : 4, high : 4; } bits{1, 2}; auto& [low, high] = bits; low = 3;
  CHECK(bits.low == 3 && high == 2);
  return failures;
}
