#define OWN 10
#include "shared.h"

Floats scale(Floats floats, float factor) { return {floats.x * factor, floats.y * factor, floats.z * factor}; }
Mixed crowd(int a, int, int, int, int e, Mixed f, Mixed g, Odd h, long double i) {
    return {char(a + e + f.tag + g.tag + h.bytes[2]), double(f.value + g.value + i)};
}
Large reverse(Large large) { return {{large.parts[2], large.parts[1], large.parts[0]}}; }
Counted pass(Counted counted, bool flag, signed char small) {
    counted.copies += flag + small;
    return counted;
}

Named::~Named() {}
Item::Item() { ++uses; }
Item::~Item() { ++tally(); }
const char* Item::name() const { return "item"; }
int Item::size() const { return uses; }

int measure(const Named& named) { return dynamic_cast<const Sized&>(named).size(); }
void fail(int code) { throw Mixed{'e', double(code)}; }
int bump() { return tally() += Registry<int>::entries + own(); }
