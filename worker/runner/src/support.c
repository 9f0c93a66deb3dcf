/* Linked into every program. Every symbol is weak, so a program may define these names itself. */

#include <stddef.h>

#define WEAK __attribute__((weak))

/* The kernel serves time() without a system call, so the sandbox cannot fix it. */
WEAK long time(long *result)
{
    if (result)
        *result = FIXED_TIME;
    return FIXED_TIME;
}

/* glibc's own entry point, under a name that no program takes. */
long __write(int descriptor, const void *bytes, size_t size);

/* Replacement random numbers, for a program that is linked with --wrap. The seed is the one byte of a file. */
int __open(const char *path, int flags, ...);
long __read(int descriptor, void *bytes, size_t size);
int __close(int descriptor);

static unsigned long long random_bits(void)
{
    static unsigned long long state;
    if (!state) {
        int file = __open("proofmark-seed", 0);
        __read(file, &state, 1);
        __close(file);
    }
    /* SplitMix64 */
    unsigned long long bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

#define WRAP(type, name, value) WEAK type __wrap_##name(void) { return value; }
WRAP(int, rand, random_bits() >> 33)
WRAP(int, rand_r, random_bits() >> 33)
WRAP(long, random, random_bits() >> 33)
WRAP(long, lrand48, random_bits() >> 33)
WRAP(long, nrand48, random_bits() >> 33)
WRAP(long, mrand48, (int)random_bits())
WRAP(long, jrand48, (int)random_bits())
WRAP(double, drand48, (random_bits() >> 16) * 0x1p-48)
WRAP(double, erand48, (random_bits() >> 16) * 0x1p-48)

WEAK int __wrap_random_r(void *buffer, int *result)
{
    *result = random_bits() >> 33;
    return 0;
}

#ifdef SANITIZED

/* The sanitizers read their environment from /proc, which a program cannot open. */
WEAK const char *__asan_default_options(void)
{
    return "abort_on_error=1:detect_leaks=0:symbolize=0:allocator_may_return_null=1:quarantine_size_mb=64";
}

WEAK const char *__ubsan_default_options(void)
{
    return "abort_on_error=1:symbolize=0:print_stacktrace=1";
}

WEAK const char *__tsan_default_options(void)
{
    return "symbolize=0:atexit_sleep_ms=0:report_thread_leaks=0:allocator_may_return_null=1:"
           "stack_trace_format='    #%n %p '";
}

WEAK const char *__lsan_default_options(void)
{
    return "detect_leaks=0";
}

WEAK void __sanitizer_print_stack_trace(void);

static void say(const char *text)
{
    for (; *text; text++)
        __write(2, text, 1);
}

/* Reports like a sanitizer, since glibc gives no stack, and the assert may be in a provided file. */
WEAK void __assert_fail(const char *condition, const char *file, unsigned line, const char *function)
{
    say("==ERROR: assert: ");
    say(condition);
    say("\n");
    if (__sanitizer_print_stack_trace)
        __sanitizer_print_stack_trace();
    __builtin_abort();
}

/* What follows is used only by a build that goes on after an overflow; see sanitize/tolerant.rs. There -ftrapv
 * makes each signed operation a call, and the linker's --wrap sends the call here. */

enum { MOST_SITES = 16, EVERY_SITE = 255 };
enum { WRAPPED, ZERO, LARGEST, SMALLEST };

/* Reports the first overflow at each site, and gives the value that the run goes on with. */
static long overflowed(void *site, const char *type, long wrapped, long largest)
{
    static void *sites[MOST_SITES];
    static int count;
    static struct { unsigned char site, value; } substitute;
    if (count == 0) {
        int file = __open("proofmark-substitute", 0);
        if (file >= 0) {
            __read(file, &substitute, sizeof substitute);
            __close(file);
        }
    }
    int number = 0;
    while (number < count && sites[number] != site)
        number++;
    if (number == count && count < MOST_SITES) {
        sites[count++] = site;
        say("==ERROR: overflow: ");
        say(type);
        say("\n");
        if (__sanitizer_print_stack_trace)
            __sanitizer_print_stack_trace();
    }
    if (substitute.value == WRAPPED || (substitute.site != EVERY_SITE && substitute.site != number))
        return wrapped;
    return substitute.value == ZERO ? 0 : substitute.value == LARGEST ? largest : -largest - 1;
}

#define OPERATION(type, largest, name, parameters, overflows)                         \
    WEAK type __wrap___##name parameters                                              \
    {                                                                                 \
        type result;                                                                  \
        if (overflows)                                                                \
            return overflowed(__builtin_return_address(0), #type, result, largest);   \
        return result;                                                                \
    }

#define OPERATIONS(type, largest, mode)                                                                 \
    OPERATION(type, largest, addv##mode##3, (type a, type b), __builtin_add_overflow(a, b, &result))    \
    OPERATION(type, largest, subv##mode##3, (type a, type b), __builtin_sub_overflow(a, b, &result))    \
    OPERATION(type, largest, mulv##mode##3, (type a, type b), __builtin_mul_overflow(a, b, &result))    \
    OPERATION(type, largest, negv##mode##2, (type a), __builtin_sub_overflow(0, a, &result))            \
    OPERATION(type, largest, absv##mode##2, (type a), __builtin_mul_overflow(a, a < 0 ? -1 : 1, &result))

OPERATIONS(int, __INT_MAX__, si)
OPERATIONS(long, __LONG_MAX__, di)

/* clang computes the operation itself, and calls this only after an overflow. */
WEAK long __proofmark_overflow(long a, long b, char operation, char bits)
{
    enum { SUM = 1, DIFFERENCE, PRODUCT } kind = operation >> 1;
    unsigned long left = a, right = b;
    long wrapped = kind == SUM ? left + right : kind == DIFFERENCE ? left - right : left * right;
    if (bits == 32)
        return overflowed(__builtin_return_address(0), "int", wrapped, __INT_MAX__);
    return overflowed(__builtin_return_address(0), "long", wrapped, __LONG_MAX__);
}

#else

/* glibc's own entry points, under names that no program takes. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static void *noted(void *block, int wanted)
{
    static const unsigned long long one = 1;
    if (!block && wanted)
        __write(REFUSAL_DESCRIPTOR, &one, sizeof one);
    return block;
}

WEAK void *malloc(size_t size)
{
    return noted(__libc_malloc(size), size != 0);
}

WEAK void *calloc(size_t count, size_t size)
{
    return noted(__libc_calloc(count, size), count != 0 && size != 0);
}

WEAK void *realloc(void *block, size_t size)
{
    return noted(__libc_realloc(block, size), size != 0);
}

#endif
