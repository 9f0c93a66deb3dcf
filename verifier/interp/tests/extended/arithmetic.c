/* Seeded operands of every size, through each operation, conversion and format. */
#include <math.h>
#include <stdio.h>

static unsigned long state = 1;

static unsigned long next(void) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

union view {
    long double number;
    struct { unsigned long significand; unsigned short high; } parts;
};

static long double draw(void) {
    union view view;
    unsigned long kind = next() % 16, spread = next(), bits = next() | 1UL << 63;
    unsigned short exponent = 16383 - 70 + spread % 140;
    if (kind == 0) exponent = 1 + spread % 32766;
    if (kind == 1) { exponent = 0; bits >>= 1 + spread % 63; }
    if (kind == 2) exponent = 32766 - spread % 3;
    if (kind == 3) exponent = 16383 - 1080 + spread % 70;
    if (kind == 4) exponent = 16383 - 155 + spread % 40;
    if (kind > 11) { exponent = 16383 - 4 + spread % 12; bits &= ~0UL << 54; }
    view.parts.significand = bits;
    view.parts.high = exponent | (next() & 0x8000);
    return view.number;
}

static void show(long double number) {
    union view view;
    view.number = number;
    printf("%04x:%016lx ", view.parts.high, view.parts.significand);
}

int main(void) {
    for (int round = 0; round < 1500; round++) {
        long double a = draw();
        long double b = draw();
        unsigned long whole = next();
        int precision = next() % 25;
        show(a + b); show(a - b); show(a * b); show(a / b); show(-a);
        show(sqrtl(fabsl(a))); show(floorl(a)); show(ceill(a));
        show((double)a); show((float)a); show(whole); show((long)whole); show((short)whole);
        printf("%d%d%d%d%d%d%d ", a < b, a <= b, a == a, a != b, a > b, !a, (_Bool)b);
        if (fabsl(a) < 0x1p63L) printf("%ld ", (long)a);
        if (a > -1 && a < 0x1p64L) printf("%lu ", (unsigned long)a);
        if (fabsl(a) < 128) printf("%d ", (signed char)a);
        printf("%.*Lf %+.*Le %.*LG %012.2Lf %-9Lg|\n", precision, a, precision, a, precision, a, b, b);
    }
    return 0;
}
