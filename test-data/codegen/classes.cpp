// Layout, virtual calls, virtual bases, pointers to members and run-time type information.
#include <typeinfo>
#include "expect.h"

struct Root {
    int id = 1;
    Root() { note(kind()); }
    virtual ~Root() { note('~'); }
    virtual char kind() const { return 'r'; }
    virtual Root* self() { return this; }
};
struct Left : virtual Root {
    int left = 2;
    Left() { note(kind()); }
    ~Left() { note(kind()); }
    char kind() const override { return 'l'; }
};
struct Right : virtual Root {
    int right = 3;
    Right() { note(static_cast<Root*>(this)->kind()); }
    virtual int sum(int more) { return right + id + more; }
    int plain() { return right; }
};
struct Both final : Left, Right {
    Both() { note(kind()); }
    char kind() const override { return 'b'; }
    Both* self() override { return this; }
    int sum(int more) override { return left + Right::sum(more); }
};

struct Empty {};
struct AfterEmpty : Empty { char value = 5; };
struct Padded { Padded() {} int wide = 1; char narrow = 2; };
struct InTail : Padded { char tail = 3; };
struct Bits { unsigned low : 3; int middle : 7; bool flag : 1; unsigned long long wide : 40; };
union Pun { float real; unsigned bits; };
struct Defaults { int first = 4, second = first + 1; int list[3] = {second}; };

constexpr Bits constant_bits{5, -3, true, 1ull << 39};
int numbers[4] = {1, 2, 3, 4};
int* const inside = &numbers[2];

void hierarchy() {
    Root* root = new Both;
    EXPECT(traced("rlrb"));
    Right* right = dynamic_cast<Right*>(root);
    EXPECT(right && right->sum(10) == 16 && root->self() == root);
    EXPECT(dynamic_cast<void*>(right) == static_cast<Both*>(right) && typeid(*root) == typeid(Both));
    EXPECT(strcmp(typeid(const Left*).name(), "PK4Left") == 0);

    int (Both::*method)(int) = &Right::sum;
    int (Both::*plain)() = &Right::plain;
    int Both::*field = &Right::right;
    int Both::*none = nullptr;
    Both& both = static_cast<Both&>(*right);
    EXPECT((both.*method)(0) == 6 && (both.*plain)() == 3 && both.*field == 3 && !none && method != nullptr);
    delete root;
    EXPECT(traced("l~"));

    Left alone;
    try { (void)dynamic_cast<Right&>(static_cast<Root&>(alone)); } catch (const std::bad_cast&) { note('!'); }
    EXPECT(traced("rl!"));
}

void layout() {
    AfterEmpty after;
    static_cast<Empty&>(after) = Empty();
    InTail derived;
    Padded other;
    other.narrow = 9;
    static_cast<Padded&>(derived) = other;
    EXPECT(after.value == 5 && sizeof(InTail) == 8 && derived.narrow == 9 && derived.tail == 3);

    Bits bits = constant_bits;
    bits.low += 4;
    --bits.middle;
    EXPECT(bits.low == 1 && bits.middle == -4 && bits.flag && bits.wide == 1ull << 39 && (bits.low = 9) == 1);
    Pun pun{1.0f};
    Defaults defaults{7};
    EXPECT(pun.bits == 0x3f800000 && defaults.list[0] == 8 && defaults.list[2] == 0 && *inside == 3);
}

int main() {
    hierarchy();
    layout();
    return verdict();
}
