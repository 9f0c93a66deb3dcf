/* Constants, layout, initializers, calls and input. */
#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

struct item { char tag; long double weight; int count; };

static long double table[4] = {1, 0.1, -1.0L / 3};
static struct item first = {'a', 2.5e-4000L, 3};

static struct item doubled(struct item item) {
    item.weight *= 2;
    return item;
}

static long double power(long double base, int n) { return n ? base * power(base, n - 1) : 1; }

int main(void) {
    long double zero = {0}, read, sum = 0, local[3] = {7}, *block = calloc(2, sizeof *block);
    printf("%zu %zu %zu\n", sizeof 1.0L, sizeof first, offsetof(struct item, weight));
    printf("%.25Lg %.25Lg %.25Lg %.25Lg\n", LDBL_MAX, LDBL_MIN, LDBL_EPSILON, LDBL_TRUE_MIN);
    printf("%.20g %.20g %.20g %.20g %.20g\n", DBL_MAX, DBL_MIN, DBL_EPSILON, DBL_TRUE_MIN, FLT_MAX);
    printf("%.20g %.20g %.25Lg %g %g\n", 0x1.000001p0f, 0X.ABCp-3, 0x1.fffffffffffffffep3L, 1., .5e1f);
    for (int i = 0; i < 4; i++) printf("%.25Lf\n", table[i]);
    printf("%Le %.22Lg %Lf %Lf\n", doubled(first).weight, power(1.1L, 50), local[2], block[1]);
    printf("%Lf %LE %Lg %Le %#.0Lf %5Lf\n", -zero, HUGE_VALL, zero, zero, 2.5L, -1 / zero);
    printf("%.0Lf %.2Le %Lg %Lg\n", 3.5L, 9.996L, 999999.5L, sqrtl(-zero));
    printf("%d %d\n", zero / zero == zero / zero, sqrtl(zero - 1) != 0);
    local[0]++;
    --local[1];
    if (local[0] && !zero && !-zero) printf("%Lf\n", zero ? 1 : local[1]);
    while (scanf("%Lf", &read) == 1) printf("%.25Lg %.25Lg\n", read, sum += read);
    free(block);
    return 0;
}
