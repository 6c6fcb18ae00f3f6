// Arithmetic, conversions, variadic functions, builtins and inline assembly on the host.
#include <stdarg.h>
#include "expect.h"

struct Mixed { long whole; double real; };

double total(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = 0;
    for (int i = 0; i < count; ++i) sum += va_arg(list, int) * va_arg(list, double);
    Mixed last = va_arg(list, Mixed);
    sum += last.whole + last.real + va_arg(list, long double);
    va_end(list);
    return sum;
}

int main(int one, char**) {
    signed char narrow = 127;
    narrow += one;
    unsigned short wraps = 0;
    wraps--;
    EXPECT(narrow == -128 && wraps == 65535 && -7 / (one + 1) == -3 && -7 % (one + 1) == -1 && -8 >> one == -4);
    EXPECT((unsigned)-one > 0 && (long)(unsigned)-one == 4294967295 && (int)(2.9 * -one) == -2);
    __int128 huge = (__int128)one << 100;
    EXPECT((long)(huge / ((__int128)1 << 98)) == 4 && (long double)huge == 0x1p100L);
    EXPECT(total(1, 2, 1.5, Mixed{1, 0.5}, 0.25L) == 4.75);
    EXPECT(total(9, 1, 1., 1, 1., 1, 1., 1, 1., 1, 1., 1, 1., 1, 1., 1, 1., 1, 1., Mixed{1, 0.5}, 0.25L) == 10.75);

    int product;
    EXPECT(__builtin_mul_overflow(one << 30, 2, &product) && !__builtin_add_overflow(one, 2, &product) && product == 3);
    EXPECT(__builtin_popcountll(-one) == 64 && __builtin_clz(one) == 31 && __builtin_bswap16(one) == 256);
    EXPECT(__builtin_isnan(__builtin_nanf("")) && __builtin_signbit(-0.0 * one) && __builtin_sqrt(4.0 * one) == 2);
    int expected = 3;
    EXPECT(__atomic_compare_exchange_n(&product, &expected, 5, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    EXPECT(__atomic_add_fetch(&product, 2, __ATOMIC_RELAXED) == 7 && __sync_fetch_and_sub(&product, 1) == 7);

    __complex__ double number = one;
    __imag__ number = 2;
    number *= number;
    EXPECT(__real__ number == -3 && __imag__ number == 4);
    asm("addl %1, %0" : "+r"(product) : "r"(one));
    EXPECT(({ int twice = product * 2; twice; }) == 14);
    return verdict();
}
