/* The main of a program of unit tests. It runs one test, or a whole TAP suite, and tells report.rs what happened.
 *
 * The report is a file that is mapped, closed and unlinked before any code of the submission runs. So the submission
 * has no descriptor or path with which to write it, and what was written survives a crash. */

#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "prelude.h"

#define WEAK __attribute__((weak))

enum { UNFINISHED, RETURNED, FAILED, IGNORED };

/* report.rs has the same layout. */
static struct {
    unsigned test, state, passed_an_ignore, length;
    char assertion[ASSERTION_BYTES];
    /* What the tests themselves printed to standard output. */
    char text[TEXT_BYTES];
} *report;
static long process;

/* This precedes every constructor. It makes the system calls itself, since the tests may replace `open`. */
static void open_report(void)
{
    long file = syscall(SYS_openat, AT_FDCWD, REPORT_FILE, O_RDWR);
    report = (void *)syscall(SYS_mmap, 0L, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0L);
    syscall(SYS_close, file);
    syscall(SYS_unlinkat, AT_FDCWD, REPORT_FILE, 0);
    process = syscall(SYS_getpid);
}

__attribute__((used, section(".preinit_array"))) static void (*const first)(void) = open_report;

/* The first outcome counts, and only that of the test's own process. */
static void conclude(unsigned state)
{
    if (report->state == UNFINISHED && syscall(SYS_getpid) == process)
        report->state = state;
}

void proofmark_unit_conclude(int has_failed, int is_ignored)
{
    if (has_failed || is_ignored)
        conclude(has_failed ? FAILED : IGNORED);
}

void proofmark_unit_TEST_IGNORE(void)
{
    report->passed_an_ignore = 1;
}

/* The tests' `__assert_fail`. */
void proofmark_unit_assert_fail(const char *condition, const char *file, unsigned line, const char *function)
{
    snprintf(report->assertion, ASSERTION_BYTES, "%s:%u: `assert(%s)` failed", file, line, condition);
    conclude(FAILED);
    _exit(1);
}

static void record(int descriptor, const void *bytes, size_t size)
{
    const char *next = bytes;
    while (descriptor == STDOUT_FILENO && size-- > 0 && report->length < TEXT_BYTES)
        report->text[report->length++] = *next++;
}

/* A diagnostic may quote a string that the submission made. No line of that string may pass for a result of TAP. */
static void join_quoted_results(const char *format, char *text)
{
    if (strcmp(format, "%s") == 0 || strcmp(format, "%s\n") == 0 || strstr(format, "\nok") || strstr(format, "\n%s"))
        return;
    while ((text = strstr(text, "\nok")))
        *text = ' ';
}

static void record_format(int descriptor, const char *format, va_list arguments)
{
    if (descriptor != STDOUT_FILENO || report->length >= TEXT_BYTES)
        return;
    va_list copy;
    va_copy(copy, arguments);
    int room = TEXT_BYTES - report->length, length = vsnprintf(report->text + report->length, room, format, copy);
    va_end(copy);
    if (length <= 0)
        return;
    join_quoted_results(format, report->text + report->length);
    report->length += length < room ? length : room;
}

/* The tests print through these. Each also prints for real, since a test may capture standard output. */

int proofmark_unit_vfprintf(FILE *file, const char *format, va_list arguments)
{
    record_format(fileno(file), format, arguments);
    return vfprintf(file, format, arguments);
}

int proofmark_unit_vprintf(const char *format, va_list arguments)
{
    return proofmark_unit_vfprintf(stdout, format, arguments);
}

#define RETURN_WITH_ARGUMENTS(call) \
    va_list arguments;              \
    va_start(arguments, format);    \
    int length = call;              \
    va_end(arguments);              \
    return length

int proofmark_unit_printf(const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(proofmark_unit_vprintf(format, arguments));
}

int proofmark_unit_fprintf(FILE *file, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(proofmark_unit_vfprintf(file, format, arguments));
}

int proofmark_unit_dprintf(int descriptor, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS((record_format(descriptor, format, arguments), vdprintf(descriptor, format, arguments)));
}

int proofmark_unit_puts(const char *text) { return proofmark_unit_printf("%s\n", text); }
int proofmark_unit_fputs(const char *text, FILE *file) { return proofmark_unit_fprintf(file, "%s", text); }
int proofmark_unit_putchar(int byte) { return proofmark_unit_fputc(byte, stdout); }
int proofmark_unit_putc(int byte, FILE *file) { return proofmark_unit_fputc(byte, file); }

int proofmark_unit_fputc(int byte, FILE *file)
{
    return proofmark_unit_fprintf(file, "%c", byte) == 1 ? (unsigned char)byte : EOF;
}

size_t proofmark_unit_fwrite(const void *items, size_t size, size_t count, FILE *file)
{
    record(fileno(file), items, size * count);
    return fwrite(items, size, count, file);
}

long proofmark_unit_write(int descriptor, const void *bytes, size_t size)
{
    record(descriptor, bytes, size);
    return write(descriptor, bytes, size);
}

/* Unity asks for both, and the tests may have neither. */
WEAK void setUp(void) {}
WEAK void tearDown(void) {}

/* A suite has one of the two: the `main` that prints TAP, or the chain that sources.rs appends to its sources. */
WEAK int proofmark_unit_main(int count, char **arguments, char **environment);
WEAK void proofmark_unit_run_0(unsigned test);

int main(int count, char **arguments, char **environment)
{
    if (proofmark_unit_main)
        proofmark_unit_main(count, arguments, environment);
    else
        proofmark_unit_run_0(report->test);
    conclude(RETURNED);
    return 0;
}
