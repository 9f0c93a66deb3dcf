/* An allocator that tells, when the program exits, which of its blocks were lost. leaks.rs links it and reads it.
 *
 * A block is lost if no pointer leads to it from a global, from a block that the C library owns, or after exit() from a
 * local that is still alive. Any bytes that look like such a pointer count as one, so a leak may be missed, and a block
 * that is still reachable is never reported.
 *
 * A program may define functions such as qsort or getline for itself. So this file calls glibc only by names that no
 * program takes, and what it defines besides the allocator is weak. */

#define _GNU_SOURCE
#include <link.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define WEAK __attribute__((weak))
#define CALLER __builtin_frame_address(0)

void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);
long __write(int descriptor, const void *bytes, size_t size);
int __vasprintf_chk(char **text, int flag, const char *format, va_list arguments);
int __real_main(int count, char **arguments, char **environment);
_Noreturn void __real_exit(int status);
extern char __executable_start[], __etext[], **__environ;
/* The linker defines this under `[check] free_all`. */
extern WEAK char __proofmark_free_all[];
extern FILE _IO_2_1_stdin_, _IO_2_1_stdout_, _IO_2_1_stderr_;

enum {
    /* How many of the calls that led to an allocation are kept, to get from a provided file to the student's. */
    CALLS = 5,
    /* A pointer this far before a block still holds it, as in `a = malloc(n) - 1` for an array that starts at 1. */
    MARGIN = 32,
    /* How many frames are walked from an allocation in search of main's. */
    MOST_FRAMES = 64,
    MOST_GROUPS = 512,
};

/* The header that precedes each block. */
struct header {
    struct header *previous, *next, *next_pending;
    void *start;
    size_t size;
    /* Return addresses, the innermost first. A block of the C library's own has none. */
    uintptr_t calls[CALLS];
    _Alignas(16) int is_reached;
    /* Whether main's locals led to it when main returned. */
    int was_held_by_main;
};

static struct header blocks = {.previous = &blocks, .next = &blocks};
/* The part of the stack that holds living locals when the program ends. */
static char *stack_top, *stack_bottom;
/* How far down main's own frame, with its arrays of variable length, was seen to reach. */
static char *main_bottom;
static int was_refused;

static int mark_reachable(char *bottom);

static struct header *header_of(void *block)
{
    return (struct header *)block - 1;
}

static void copy(volatile char *to, const char *from, size_t size)
{
    while (size--)
        *to++ = *from++;
}

/* The program is built with frame pointers, and the C library is not. */
static void note_calls(struct header *header, uintptr_t *frame)
{
    for (int depth = 0; depth < CALLS; depth++)
        header->calls[depth] = 0;
    for (int depth = 0; depth < MOST_FRAMES; depth++) {
        uintptr_t *caller = (uintptr_t *)frame[0], call = frame[1];
        if (call < (uintptr_t)__executable_start || call >= (uintptr_t)__etext)
            return;
        if (depth < CALLS)
            header->calls[depth] = call;
        if (caller <= frame || (char *)caller >= stack_top)
            return;
        if ((char *)caller[0] == stack_top && (char *)frame < main_bottom)
            main_bottom = (char *)frame;
        frame = caller;
    }
}

static void *enlist(struct header *header)
{
    header->previous = &blocks;
    header->next = blocks.next;
    blocks.next = header->next->previous = header;
    return header + 1;
}

static void delist(struct header *header)
{
    header->previous->next = header->next;
    header->next->previous = header->previous;
}

static void *refuse(void)
{
    was_refused = 1;
    return NULL;
}

/* New memory is zeroed, since a pointer that an earlier block left in it would hide a leak. */
static void *allocate(size_t size, size_t alignment, void *frame)
{
    size_t slack = alignment > _Alignof(struct header) ? alignment : 0;
    char *start = (size | slack) < SIZE_MAX / 4 ? __libc_calloc(1, sizeof(struct header) + slack + size) : NULL;
    if (!start)
        return refuse();
    char *block = start + sizeof(struct header);
    struct header *header = header_of(block + (slack ? -(uintptr_t)block % slack : 0));
    header->start = start;
    header->size = size;
    note_calls(header, frame);
    return enlist(header);
}

static void release(void *block)
{
    if (block) {
        delist(header_of(block));
        __libc_free(header_of(block)->start);
    }
}

static void *resize(void *block, size_t size, void *frame)
{
    if (!block)
        return allocate(size, 0, frame);
    if (size == 0) {
        release(block);
        return NULL;
    }
    struct header *old = header_of(block);
    if (old->start != old) {
        char *moved = allocate(size, 0, frame);
        if (moved) {
            copy(moved, block, size < old->size ? size : old->size);
            release(block);
        }
        return moved;
    }
    delist(old);
    struct header *header = size < SIZE_MAX / 4 ? __libc_realloc(old, sizeof *old + size) : NULL;
    if (!header) {
        enlist(old);
        return refuse();
    }
    for (size_t index = header->size; index < size; index++)
        ((volatile char *)(header + 1))[index] = 0;
    header->start = header;
    header->size = size;
    note_calls(header, frame);
    return enlist(header);
}

static size_t product(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

void *malloc(size_t size) { return allocate(size, 0, CALLER); }
void *calloc(size_t count, size_t size) { return allocate(product(count, size), 0, CALLER); }
void *realloc(void *block, size_t size) { return resize(block, size, CALLER); }
void *aligned_alloc(size_t alignment, size_t size) { return allocate(size, alignment, CALLER); }
void *memalign(size_t alignment, size_t size) { return allocate(size, alignment, CALLER); }
void free(void *block) { release(block); }
size_t malloc_usable_size(void *block) { return block ? header_of(block)->size : 0; }

int posix_memalign(void **block, size_t alignment, size_t size)
{
    enum { NO_MEMORY = 12 };
    void *made = allocate(size, alignment, CALLER);
    if (made)
        *block = made;
    return made ? 0 : NO_MEMORY;
}

/* What follows allocates on the program's behalf, so the blocks are the program's to free. */

WEAK void *reallocarray(void *block, size_t count, size_t size) { return resize(block, product(count, size), CALLER); }

static char *duplicate(const volatile char *text, size_t most, void *frame)
{
    size_t length = 0;
    while (length < most && text[length])
        length++;
    char *block = allocate(length + 1, 0, frame);
    if (block)
        copy(block, (const char *)text, length);
    return block;
}

WEAK char *strdup(const char *text) { return duplicate(text, SIZE_MAX, CALLER); }
WEAK char *strndup(const char *text, size_t most) { return duplicate(text, most, CALLER); }

static ssize_t read_line(char **line, size_t *size, int delimiter, FILE *file, void *frame)
{
    ssize_t length = __getdelim(line, size, delimiter, file);
    if (line && *line && !header_of(*line)->calls[0])
        note_calls(header_of(*line), frame);
    return length;
}

WEAK ssize_t getline(char **line, size_t *size, FILE *file) { return read_line(line, size, '\n', file, CALLER); }
WEAK ssize_t getdelim(char **line, size_t *size, int end, FILE *file) { return read_line(line, size, end, file, CALLER); }

WEAK int asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __vasprintf_chk(text, 0, format, arguments);
    va_end(arguments);
    if (length >= 0)
        note_calls(header_of(*text), CALLER);
    return length;
}

/* The linker's --wrap sends the calls of main and of exit here. */

int __wrap_main(int count, char **arguments, char **environment)
{
    int is_outermost = !stack_top;
    if (is_outermost)
        main_bottom = stack_top = __builtin_frame_address(0);
    int status = __real_main(count, arguments, environment);
    if (!is_outermost)
        return status;
    /* What main's locals held is still on the stack. This keeps the next call from overwriting it. */
    void *kept = __builtin_alloca(stack_top - main_bottom);
    __asm__ volatile("" : : "r"(kept) : "memory");
    was_refused |= !mark_reachable(main_bottom);
    for (struct header *header = blocks.next; header != &blocks; header = header->next) {
        header->was_held_by_main = header->is_reached;
        header->is_reached = 0;
    }
    stack_bottom = stack_top;
    return status;
}

__attribute__((noinline, noipa)) static void note_stack_bottom(void)
{
    stack_bottom = __builtin_frame_address(0);
}

void __wrap_exit(int status)
{
    /* This puts the registers that may hold a local on the stack. */
    __builtin_unwind_init();
    note_stack_bottom();
    __real_exit(status);
}

/* The search for pointers. */

struct search {
    /* All blocks, by address. */
    struct header **sorted;
    size_t count;
    /* Blocks that were reached and have not been scanned yet. */
    struct header *pending;
};

static void sift_down(struct header **heap, size_t root, size_t count)
{
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        child += child + 1 < count && heap[child] < heap[child + 1];
        if (heap[root] > heap[child])
            return;
        struct header *parent = heap[root];
        heap[root] = heap[child];
        heap[child] = parent;
    }
}

static void heapsort_by_address(struct header **items, size_t count)
{
    for (size_t root = count / 2; root-- > 0;)
        sift_down(items, root, count);
    while (count-- > 1) {
        struct header *last = items[0];
        items[0] = items[count];
        items[count] = last;
        sift_down(items, 0, count);
    }
}

static void reach(struct search *search, struct header *header)
{
    if (!header->is_reached) {
        header->is_reached = 1;
        header->next_pending = search->pending;
        search->pending = header;
    }
}

static void follow(struct search *search, uintptr_t pointer)
{
    size_t low = 0, high = search->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)(search->sorted[middle] + 1) - MARGIN <= pointer)
            low = middle;
        else
            high = middle;
    }
    struct header *header = search->sorted[low];
    if (pointer - ((uintptr_t)(header + 1) - MARGIN) <= MARGIN + header->size)
        reach(search, header);
}

/* The scan looks at every offset, since a packed struct may hold a pointer anywhere. */
static void scan(struct search *search, const void *start, size_t size)
{
    typedef uintptr_t __attribute__((aligned(1), may_alias)) word;
    const struct header *last = search->sorted[search->count - 1];
    uintptr_t lowest = (uintptr_t)search->sorted[0], highest = (uintptr_t)(last + 1) + last->size;
    for (size_t offset = 0; offset + sizeof(word) <= size; offset++) {
        const word *place = (const word *)((const char *)start + offset);
        if (*place >= lowest && *place <= highest)
            follow(search, *place);
        else if (offset + 2 * sizeof(word) <= size && !place[0] && !place[1])
            offset += sizeof(word);
    }
}

/* The first object is the program itself. */
static int scan_globals(struct dl_phdr_info *program, size_t size, void *search)
{
    for (const ElfW(Phdr) *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            scan(search, (char *)program->dlpi_addr + segment->p_vaddr, segment->p_memsz);
        if (segment->p_type == PT_TLS && program->dlpi_tls_data)
            scan(search, program->dlpi_tls_data, segment->p_memsz);
    }
    return 1;
}

/* Returns whether it had the memory to do so. */
static int mark_reachable(char *bottom)
{
    struct search search = {0};
    for (struct header *header = blocks.next; header != &blocks; header = header->next)
        search.count++;
    if (search.count == 0)
        return 1;
    if (!(search.sorted = __libc_calloc(search.count, sizeof *search.sorted)))
        return 0;
    size_t index = 0;
    for (struct header *header = blocks.next; header != &blocks; header = header->next) {
        search.sorted[index++] = header;
        if (!header->calls[0])
            reach(&search, header);
    }
    heapsort_by_address(search.sorted, search.count);

    dl_iterate_phdr(scan_globals, &search);
    scan(&search, bottom, stack_top - bottom);
    /* setvbuf and putenv leave a block with the C library. */
    scan(&search, &_IO_2_1_stdin_, sizeof(FILE));
    scan(&search, &_IO_2_1_stdout_, sizeof(FILE));
    scan(&search, &_IO_2_1_stderr_, sizeof(FILE));
    for (char **variable = __environ; variable && *variable; variable++)
        scan(&search, variable, sizeof *variable);
    while (search.pending) {
        struct header *header = search.pending;
        search.pending = header->next_pending;
        scan(&search, header + 1, header->size);
    }
    __libc_free(search.sorted);
    return 1;
}

/* The report, in hexadecimal. Each group of lost blocks has a line `==LEAK: COUNT EARLY CALL...`, where EARLY of them
 * were lost before main returned. Then `==LEAKS: LOST UNFREED` counts all of the program's blocks. */

#define SAY(text) __write(2, text, sizeof text - 1)

static void say_number(uintptr_t number)
{
    char text[1 + 2 * sizeof number] = " ";
    for (size_t index = sizeof text; --index > 0; number /= 16)
        text[index] = "0123456789abcdef"[number % 16];
    __write(2, text, sizeof text);
}

static int have_same_calls(const struct header *one, const struct header *other)
{
    int depth = 0;
    while (depth < CALLS && one->calls[depth] == other->calls[depth])
        depth++;
    return depth == CALLS;
}

/* This runs after the program's atexit handlers and destructors, which may free blocks. */
__attribute__((destructor(101))) static void report(void)
{
    /* If the C library called exit, as err() does, the living locals end somewhere above this frame. */
    char *bottom = stack_bottom ? stack_bottom : __builtin_frame_address(0);
    if (was_refused || !stack_top || !mark_reachable(bottom))
        return;
    struct { struct header *first; size_t count, early; } groups[MOST_GROUPS];
    size_t group_count = 0, lost = 0, unfreed = 0;
    for (struct header *header = blocks.previous; header != &blocks; header = header->previous) {
        unfreed += header->calls[0] != 0;
        if (header->is_reached && !(__proofmark_free_all && header->calls[0]))
            continue;
        lost++;
        size_t index = 0;
        while (index < group_count && !have_same_calls(groups[index].first, header))
            index++;
        if (index == group_count && group_count < MOST_GROUPS) {
            groups[group_count].first = header;
            groups[group_count].count = groups[group_count].early = 0;
            group_count++;
        }
        if (index < group_count) {
            groups[index].count++;
            groups[index].early += !header->is_reached && !header->was_held_by_main;
        }
    }
    for (size_t index = 0; index < group_count; index++) {
        SAY("\n==LEAK:");
        say_number(groups[index].count);
        say_number(groups[index].early);
        for (int depth = 0; depth < CALLS; depth++)
            say_number(groups[index].first->calls[depth]);
    }
    SAY("\n==LEAKS:");
    say_number(lost);
    say_number(unfreed);
    SAY("\n");
}
