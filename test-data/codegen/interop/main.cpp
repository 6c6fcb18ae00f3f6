#define OWN 20
#include "../expect.h"
#include "shared.h"

struct Bigger : Item {
    long extra = 40;
    int size() const override { return Item::size() + extra; }
};

int main() {
    EXPECT(scale({1, 2, 3}, 2).z == 6 && reverse({{1, 2, 3}}).parts[0] == 3 && pass(Counted(), true, -3).copies == -1);
    Mixed sum = crowd(1, 0, 0, 0, 2, {3, 0.5}, {4, 0.25}, {{0, 0, 5}}, 8);
    EXPECT(sum.tag == 15 && sum.value == 8.75);
    EXPECT(Registry<int>::entries == 101 && bump() == 213 && tally() == 213 && own() == 21);
    Named* named = new Bigger;
    EXPECT(measure(*named) == 41 && strcmp(named->name(), "item") == 0);
    delete named;
    EXPECT(tally() == 214);
    try { Noisy held('h'); fail(3); } catch (const Mixed& error) { note(error.tag); }
    EXPECT(traced("hHe"));
    return verdict();
}
