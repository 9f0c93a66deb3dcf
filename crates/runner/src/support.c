/* Linked into every program. All is weak, so a program may use these names for itself. */

#include <stddef.h>

#define WEAK __attribute__((weak))

/* The kernel serves time() without a system call, so the sandbox cannot fix it. */
WEAK long time(long *result)
{
    if (result)
        *result = FIXED_TIME;
    return FIXED_TIME;
}

#ifdef SANITIZED

/* The sanitizers read their environment from /proc, which a program cannot open. */
WEAK const char *__asan_default_options(void)
{
    return "abort_on_error=1:detect_leaks=0:symbolize=0:allocator_may_return_null=1:quarantine_size_mb=64";
}

WEAK const char *__ubsan_default_options(void)
{
    return "abort_on_error=1:symbolize=0";
}

WEAK const char *__lsan_default_options(void)
{
    return "detect_leaks=0";
}

#else

/* glibc's own entry points, under names that no program takes. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
long __write(int descriptor, const void *bytes, size_t size);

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
