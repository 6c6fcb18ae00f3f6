// Each program here checks one area of code generation, and prints PASS if all is well.
#pragma once
#include <stdio.h>
#include <string.h>

static int failures;

static void expect(bool holds, const char* text, int line) {
    if (holds) return;
    printf("line %d: %s\n", line, text);
    ++failures;
}

#define EXPECT(...) expect(__VA_ARGS__, #__VA_ARGS__, __LINE__)

// What constructors and destructors have noted since it was last compared.
static char trace[256];

static inline void note(char event) { trace[strlen(trace)] = event; }

static inline bool traced(const char* expected) {
    bool same = strcmp(trace, expected) == 0;
    if (!same) printf("the trace is \"%s\"\n", trace);
    memset(trace, 0, sizeof trace);
    return same;
}

// Notes its letter when it is made, the capital when it is destroyed, and `+` when it is copied.
struct Noisy {
    char letter;
    Noisy(char letter = 'x') : letter(letter) { note(letter); }
    Noisy(const Noisy& other) : letter(other.letter) { note('+'); }
    ~Noisy() { note(letter - 'a' + 'A'); }
};

static int verdict() {
    puts(failures ? "FAIL" : "PASS");
    return failures != 0;
}
