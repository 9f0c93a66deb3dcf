/* Every arithmetic type converted to every other, and the types of constants. */
int printf(const char *, ...);

#define TO_INTEGERS(x) \
    printf("%d %d %d %d %d %d %d %u %ld %lu %lld %llu ", (_Bool)x, (char)x, (signed char)x, (unsigned char)x, \
           (short)x, (unsigned short)x, (int)x, (unsigned)x, (long)x, (unsigned long)x, (long long)x, \
           (unsigned long long)x)
#define TO_FLOATS(x) printf("%.9g %.17g\n", (float)x, (double)x)
#define FROM(type) { type x = values[i]; TO_INTEGERS(x); TO_FLOATS(x); }
#define CONSTANT(c) printf("%zu %d %llu\n", sizeof(c), (c) * 0 - 1 < 0, (unsigned long long)(c))

long values[] = {0, 1, -1, 127, 128, 256, -129, 32768, 65535, 16777217, 2147483648, -2147483649,
                 9007199254740993, 0x4000004000000001, 9223372036854775807, -9223372036854775807 - 1};
double fractions[] = {0.0, -0.0, -0.99, 0.1, 1.5, 126.999, 1e-50};

int main(void) {
    for (int i = 0; i < sizeof values / sizeof *values; i++) {
        FROM(_Bool) FROM(char) FROM(signed char) FROM(unsigned char) FROM(short) FROM(unsigned short)
        FROM(int) FROM(unsigned) FROM(long) FROM(unsigned long) FROM(long long) FROM(unsigned long long)
    }
    for (int i = 0; i < 7; i++) {
        double d = fractions[i];
        float f = d;
        TO_INTEGERS(d); TO_FLOATS(d); TO_INTEGERS(f); TO_FLOATS(f);
    }
    double large = 1.8e19, least = -2147483648.9;
    printf("%lu %d %.17g %.17g %.17g\n", (unsigned long)large, (int)least, .5e1, 0.1f, 1.00000005960464477539062501f);
    CONSTANT(2147483647); CONSTANT(2147483648); CONSTANT(0x80000000); CONSTANT(037777777777); CONSTANT(1u);
    CONSTANT(0x8000000000000000); CONSTANT(4294967296u); CONSTANT('a'); CONSTANT('\377'); CONSTANT('\x80');
    CONSTANT(1 ? 1 : 1ul); CONSTANT((char)1 << 1l); CONSTANT(1u + 1l); CONSTANT(!1.0); CONSTANT(0b101);
    return 0;
}
