// The boundary between two objects, of which one is compiled by cumbia and the other by g++.
#pragma once

struct Floats { float x, y, z; };
struct Mixed { char tag; double value; };
struct Large { long parts[3]; };
struct Odd { char bytes[3]; };
struct Counted {
    int copies = 0;
    Counted() = default;
    Counted(const Counted& other) : copies(other.copies + 1) {}
};

Floats scale(Floats floats, float factor);
Mixed crowd(int a, int b, int c, int d, int e, Mixed f, Mixed g, Odd h, long double i);
Large reverse(Large large);
Counted pass(Counted counted, bool flag, signed char small);

struct Named { virtual ~Named(); virtual const char* name() const = 0; int uses = 0; };
struct Sized { virtual ~Sized() {} virtual int size() const { return 0; } };
struct Item : Sized, virtual Named {
    Item();
    ~Item();
    const char* name() const override;
    int size() const override;
};

int measure(const Named& named);
void fail(int code);
inline int& tally() { static int value = 100; return value; }
template <class T> struct Registry { static inline int entries = ++tally(); };
int bump();
static int own() { return 1 + OWN; }
