/* Reports the library calls that the sandbox refuses. Each WATCH line that follows goes with a --wrap of the linker. */

int *__errno_location(void);
long __write(int descriptor, const void *bytes, unsigned long size);

enum { ACCESS_DENIED = 13, NO_SUCH_CALL = 38 };

static void say(const char *text)
{
    unsigned long size = 0;
    while (text[size])
        size++;
    __write(2, text, size);
}

/* Commands that only clear the screen or wait for a key, which no output depends on. */
static int is_cosmetic(const char *command)
{
    static const char *const starts[] = { "cls", "clear", "pause", "chcp", "color", "title", "mode ", "sleep", 0 };
    int i, at;
    for (i = 0; command && starts[i]; i++) {
        for (at = 0; starts[i][at] && (command[at] | 32) == starts[i][at]; at++)
            ;
        if (!starts[i][at])
            return 1;
    }
    return !command;
}

/* Every watched function takes and returns only integers and pointers, so one signature serves for all. */
#define WATCH(name, is_harmless)                                        \
    long __real_##name(long, long, long, long, long, long);             \
    long __wrap_##name(long a, long b, long c, long d, long e, long f)  \
    {                                                                   \
        int *error = __errno_location(), before = *error;               \
        long result;                                                    \
        *error = 0;                                                     \
        result = __real_##name(a, b, c, d, e, f);                       \
        if (*error == NO_SUCH_CALL && !(is_harmless))                   \
            say("\nproofmark-refused call " #name "\n");                \
        if (*error == ACCESS_DENIED)                                    \
            say("\nproofmark-refused file " #name "\n");                \
        if (!*error)                                                    \
            *error = before;                                            \
        return result;                                                  \
    }
