/* What single random calls of library functions leave out: sequences of calls, aliases, macros and extreme floats. */
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *gets(char *);

#define SHOW(call) printf("%s %ld\n", #call, (long)(call))
#define FOUND(call) { char *at = call; printf("%s %s\n", #call, at ? at : "none"); }
#define CLASS(name) printf("%d%d", !!name(c), !!(name)(c))
#define MATH(name, ...) printf(#name " %.12g %.5g\n", name(__VA_ARGS__), name##f(__VA_ARGS__))

int ascending(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

void streams(void) {
    char text[32], rest[32];
    int a, b;
    double real;
    SHOW(scanf("%d%i", &a, &b));
    SHOW(fscanf(stdin, "%lf %[^,],%s", &real, text, rest));
    fprintf(stdout, "%d %d %g %s %s\n", a, b, real, text, rest);
    fprintf(stderr, "not on stdout");
    SHOW(getchar()); SHOW(fgetc(stdin)); SHOW(ungetc('z', stdin)); SHOW(getc(stdin));
    FOUND(fgets(text, 32, stdin)); FOUND(fgets(text, 5, stdin)); FOUND(gets(text)); FOUND(gets(text));
    SHOW(scanf("%d %d", &a, &b)); SHOW(feof(stdin)); SHOW(getchar()); SHOW(feof(stdin));
    SHOW(scanf("%d", &a)); SHOW(!!feof(stdin)); SHOW(getchar()); FOUND(fgets(text, 32, stdin));
    SHOW(puts("puts")); SHOW(fputs("fputs", stdout)); SHOW(putchar(321)); SHOW(fputc('b', stdout));
    SHOW(putc('c', stdout)); SHOW(fflush(stdout));
    SHOW(sprintf(text, "%05d", 42)); SHOW(snprintf(rest, 4, "%s!", text)); SHOW(snprintf(NULL, 0, "%d", 123));
    SHOW(sscanf(rest, "%2d", &a)); puts(rest);
}

void strings(void) {
    char text[32] = "hello, world";
    FOUND(memmove(text + 1, text, 4));
    FOUND(strtok(text, ", ")); FOUND(strtok(NULL, " r")); FOUND(strtok(NULL, "")); FOUND(strtok(NULL, " "));
    for (int c = EOF; c < 256; c++) {
        CLASS(isalnum); CLASS(isalpha); CLASS(isblank); CLASS(iscntrl); CLASS(isdigit); CLASS(isgraph);
        CLASS(islower); CLASS(isprint); CLASS(ispunct); CLASS(isspace); CLASS(isupper); CLASS(isxdigit);
        printf(" %d %d %d %d %d\n", isalpha(c), tolower(c), toupper(c), (tolower)(c), (toupper)(c));
    }
}

void blocks(void) {
    int *values = calloc(3, sizeof *values), key = 4;
    char *copy = strdup("copy"), *byte = malloc(1);
    values[0] = 9;
    values = realloc(values, 5 * sizeof *values);
    values[3] = 4; values[4] = -2;
    qsort(values, 5, sizeof *values, ascending);
    int *found = bsearch(&key, values, 5, sizeof *values, ascending);
    printf("%d %d %d %ld %s\n", values[0], values[1], values[4], found - values, copy);
    free(values); free(copy); free(byte); free(NULL);
}

void numbers(void) {
    SHOW(llabs(-5000000000)); SHOW(atoll("+3")); SHOW(strtoll("-010", NULL, 0)); SHOW(strtoull("-1", NULL, 16));
    for (double x = -2.5; x < 3; x += 0.75) {
        double size = fabs(x) + 0.5, unit = x / 3;
        MATH(sqrt, size); MATH(fabs, x); MATH(floor, x); MATH(ceil, x); MATH(round, x);
        MATH(trunc, x); MATH(exp, x); MATH(log, size); MATH(log2, size); MATH(log10, size); MATH(sin, x);
        MATH(cos, x); MATH(tan, x); MATH(asin, unit); MATH(acos, unit); MATH(atan, x); MATH(sinh, x);
        MATH(cosh, x); MATH(tanh, x); MATH(pow, size, x); MATH(fmod, x, 0.7); MATH(atan2, x, -1);
        MATH(hypot, x, 2); MATH(fmin, x, 1); MATH(fmax, x, 1);
        MATH(exp2, x); MATH(expm1, x); MATH(log1p, size);
    }
    volatile double edges[] = {0.0, -0.0, 1, -3, 0.1, -2.5, 5e-324, 1.5e-308, 1.7e308, INFINITY, -INFINITY};
    int powers[] = {0, 1, -1, -52, -1074, -1075, 1023, 2100, -2147483647 - 1, 2147483647};
    for (int i = 0; i < 11; i++) {
        int exponent;
        double whole, fraction = modf(edges[i], &whole), mantissa = frexp(edges[i], &exponent);
        printf("%a %a %a %d\n", whole, fraction, mantissa, exponent);
        for (int j = 0; j < 10; j++) printf(" %a", ldexp(edges[i], powers[j]));
    }
}

int main(void) {
    streams(); strings(); blocks(); numbers();
    assert(1 < 2);
    exit(3);
}
