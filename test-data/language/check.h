// Each program here exits with 0 if every CHECK holds, as it does when g++ compiles it.
#pragma once

extern "C" int printf(const char*, ...);
inline int failures = 0;
#define CHECK(...) ((__VA_ARGS__) ? void() : void((printf("line %d: %s\n", __LINE__, #__VA_ARGS__), ++failures)))

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
