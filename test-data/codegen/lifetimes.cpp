// When objects are made and destroyed: scopes, jumps, temporaries, arrays, statics and exceptions.
#include <new>
#include "expect.h"

struct Pair { Noisy first{'a'}, second{'b'}; };
struct Fails {
    Noisy member{'m'};
    Fails() { throw 7; }
};
struct Third {
    static int count;
    Noisy member{char('a' + count)};
    Third() { if (++count == 3) throw "third"; }
};
int Third::count;

struct Error { int code; virtual ~Error() {} };
struct Extra { long padding = 1; virtual ~Extra() {} };
struct Specific : Extra, Error { Specific(int value) { code = value; } };

Noisy named() { Noisy result('n'); return result; }
Noisy either(bool first) { return first ? Noisy('f') : Noisy('s'); }
char letter_of(Noisy noisy) { return noisy.letter; }
int next() { static int counter; return ++counter; }
int once() { static int value = next(); return value; }
int retried(bool fails) { static int value = fails ? throw 1 : 5; return value; }

int early = next();
inline int shared = next();
thread_local int own = 40 + next();

void jumps() {
    for (int i = 0; i < 3; ++i) {
        Noisy outer('a');
        if (i == 0) continue;
        Noisy inner('b');
        break;
    }
    EXPECT(traced("aAabBA"));
    int rounds = 0;
again:
    {
        Noisy held('g');
        if (++rounds < 2) goto again;
        switch (rounds) {
        case 1: note('1');
        case 2: { Noisy inside('c'); }
        case 3 ... 5: note('3'); goto out;
        default: note('d');
        }
    }
out:
    EXPECT(traced("gGgcC3G"));
}

void temporaries(bool yes) {
    { Noisy kept = named(); note('.'); }
    EXPECT(traced("n.N"));
    either(!yes), note('.');
    EXPECT(traced("s.S"));
    yes && letter_of('p') && (yes || letter_of('q'));
    EXPECT(traced("pP"));
    { const Noisy& extended = Pair().second; note(extended.letter); }
    EXPECT(traced("abbBA"));
    { Noisy list[3] = {'i', 'j'}; }
    EXPECT(traced("ijxXJI"));
    delete[] new Noisy[yes + 1]{'h'};
    EXPECT(traced("hxXH"));
    alignas(Noisy) char room[sizeof(Noisy)];
    (new (room) Noisy('r'))->~Noisy();
    EXPECT(traced("rR"));
}

void exceptions() {
    try { Noisy held('h'); new Fails; } catch (long) { note('l'); } catch (int value) { note('0' + value); }
    EXPECT(traced("hmMH7"));
    try { Third all[4]; } catch (const char* text) { note(text[0]); }
    EXPECT(traced("abcCBAt"));
    try {
        try { throw Specific(9); } catch (...) { Noisy held('r'); throw; }
    } catch (const Error& error) { note('0' + error.code); }
    EXPECT(traced("rR9"));
    try { throw Noisy('e'); } catch (Noisy copy) { note('.'); }
    EXPECT(traced("e+.EE"));
    try { retried(true); } catch (int) { note('!'); }
    EXPECT(traced("!") && retried(false) == 5 && retried(true) == 5);
}

int main(int count, char**) {
    EXPECT(early == 1 && shared == 2 && own == 43);
    EXPECT(once() == 4 && once() == 4);
    jumps();
    temporaries(count > 0);
    exceptions();
    return verdict();
}
