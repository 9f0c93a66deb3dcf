/* The part of the driver that is the same for every function.
 *
 * A submission may give any ordinary name to a global of its own, so this calls glibc by reserved
 * names, and copies through volatile pointers, which gcc cannot turn into memcpy or strlen. As a
 * system header it gives no warning under any flags. */
#pragma GCC system_header

long __read(int, void *, unsigned long);
long __write(int, const void *, unsigned long);
int __open(const char *, int, ...);
int _IO_fflush(void *);
void __real_free(void *);
void *__real_realloc(void *, unsigned long);
void __proofmark_call(void);

typedef unsigned long word;

enum record { ARRAY = 1, STRING, NODE, FREED, STRUCTS };
enum layout { SIZE, NUMBERS, MEMBERS, CHILDREN, OFFSETS };
/* A struct's size in the program and in the reference; its count of numbers; and for each, both offsets, both
 * sizes and both forms. */
enum conversion { OWN_SIZE, REFERENCE_SIZE, COUNT, PLACES };
enum form { UNSIGNED, SIGNED, FLOATING };
enum state { FIXED = 1, LENT = 2, RELEASED = 4, WRITTEN = 8 };
enum { CREATE_FOR_WRITING = 01101, POISON = 0xdd };

static void copy(void *to, const void *from, word size)
{
    volatile char *target = to;
    const volatile char *source = from;
    while (size--)
        *target++ = *source++;
}

static void *filled(void *block, int byte, word size)
{
    volatile char *target = block;
    while (size--)
        *target++ = byte;
    return block;
}

static void *zeroed(word size)
{
    return filled(__builtin_malloc(size), 0, size);
}

/* The arguments' blocks, and the nodes that were written out, in a hash table by address. */

static struct block { const void *address; word size, state; } *blocks;
static word capacity, used;

static struct block *slot(const void *address)
{
    word index = ((word)address * 0x9e3779b97f4a7c15ul) >> 32;
    while (blocks[index % capacity].address && blocks[index % capacity].address != address)
        index++;
    return &blocks[index % capacity];
}

static struct block *enter(const void *address)
{
    struct block *old = blocks, *found;
    word count = capacity;
    if (2 * used >= capacity) {
        capacity = capacity ? 2 * capacity : 64;
        blocks = zeroed(capacity * sizeof *blocks);
        while (count--)
            if (old[count].address)
                copy(slot(old[count].address), &old[count], sizeof *old);
        __real_free(old);
    }
    found = slot(address);
    used += !found->address;
    found->address = address;
    return found;
}

static void *lend(word size, word state)
{
    void *address = zeroed(size);
    struct block *block = enter(address);
    block->size = size;
    block->state = state;
    return address;
}

static word state_of(const void *address)
{
    return address && capacity ? slot(address)->state : 0;
}

/* A lent node keeps its address for ever, so that a new block is never taken for a freed one.
 * AddressSanitizer holds freed blocks back by itself. */
void __wrap_free(void *address)
{
    word state = state_of(address);
    if (state & LENT)
        slot(address)->state |= RELEASED;
#ifndef __SANITIZE_ADDRESS__
    if (state & LENT && !(state & RELEASED)) {
        filled(address, POISON, slot(address)->size);
        return;
    }
    if (state & RELEASED)
        state = FIXED;
#endif
    /* Every allocator aborts on a misaligned pointer. */
    __real_free((char *)address + (state & FIXED));
}

void *__wrap_realloc(void *address, word size)
{
    void *moved;
    word old_size;
    if (!(state_of(address) & (FIXED | LENT)))
        return __real_realloc(address, size);
    old_size = slot(address)->size;
    moved = size ? __builtin_malloc(size) : 0;
    if (moved)
        copy(moved, address, size < old_size ? size : old_size);
    if (moved || !size)
        __wrap_free(address);
    return moved;
}

/* The arguments, from standard input. */

static char buffer[1 << 14], *input = buffer;
static long start, end;

/* How many calls are still to come before the one whose result counts. */
static word earlier_calls;

/* Reads the arguments of all calls, so that each finds standard input empty. */
static void take_all(void)
{
    long room = sizeof buffer, count;
    input = __builtin_malloc(room);
    while ((count = __read(0, input + end, room - end)) > 0)
        if ((end += count) == room)
            input = __real_realloc(input, room *= 2);
}

static void take(void *to, word size)
{
    volatile char *target = to;
    while (size--) {
        if (start == end) {
            start = 0;
            end = __read(0, buffer, sizeof buffer);
            if (end <= 0)
                __builtin_trap();
        }
        *target++ = input[start++];
    }
}

static word take_word(void)
{
    word value;
    take(&value, sizeof value);
    return value;
}

void __proofmark_take_number(void *to, word size)
{
    word value = take_word();
    copy(to, &value, size);
}

void *__proofmark_take_array(word *size)
{
    void *array = lend(*size = take_word(), FIXED);
    take(array, *size);
    return array;
}

int __proofmark_take_flag(void)
{
    return take_word() != 0;
}

/* Converts an integer to an integer, or a float to a float, as an assignment does. `form` is that of the source. */
static void assign(char *to, word to_size, const char *from, word from_size, word form)
{
    union { word bits; float narrow; double wide; } number;
    number.bits = form == SIGNED && (signed char)from[from_size - 1] < 0 ? ~0ul : 0;
    copy(&number, from, from_size);
    if (form == FLOATING && from_size < to_size)
        number.wide = number.narrow;
    else if (form == FLOATING && from_size > to_size)
        number.narrow = number.wide;
    copy(to, &number, to_size);
}

/* Copies structs between the program's layout and the reference's. `to` is OWN_SIZE or REFERENCE_SIZE. */
static void *convert(const char *structs, word count, const word *conversion, int to)
{
    char *converted = lend(count * conversion[to], FIXED);
    word index, number;
    for (index = 0; index < count; index++)
        for (number = 0; number < conversion[COUNT]; number++) {
            const word *offset = &conversion[PLACES + 6 * number], *size = offset + 2, *form = offset + 4;
            assign(converted + index * conversion[to] + offset[to], size[to],
                   structs + index * conversion[!to] + offset[!to], size[!to], form[!to]);
        }
    return converted;
}

void *__proofmark_take_structs(word *count, const word *conversion)
{
    const char *given = __proofmark_take_array(count);
    return convert(given, *count /= conversion[REFERENCE_SIZE], conversion, OWN_SIZE);
}

void *__proofmark_as_in_reference(const void *structs, word count, const word *conversion)
{
    return structs ? convert(structs, count, conversion, REFERENCE_SIZE) : 0;
}

/* Pointers to rows or strings, and then `nulls` null pointers. `sizes` gets their count and the size of the last row. */
void *__proofmark_take_rows(word *sizes, word nulls)
{
    word count = take_word(), index;
    void **rows = lend((sizes[0] = count + nulls) * sizeof *rows, FIXED);
    for (index = 0; index < count; index++)
        rows[index] = __proofmark_take_array(&sizes[1]);
    return rows;
}

void *__proofmark_take_nodes(const word *layout)
{
    word count = take_word(), index, member, value;
    char **nodes = zeroed((count + 1) * sizeof *nodes), *root;
    for (index = 1; index <= count; index++)
        nodes[index] = lend(layout[SIZE], LENT);
    for (index = 1; index <= count; index++)
        for (member = 0; member < layout[MEMBERS]; member++) {
            const word *place = &layout[OFFSETS + 2 * member];
            value = take_word();
            if (member >= layout[NUMBERS])
                value = (word)nodes[value];
            copy(nodes[index] + place[0], &value, place[1]);
        }
    root = nodes[count != 0];
    __real_free(nodes);
    return root;
}

/* The result, to a file that is opened only once the function has returned. */

static int file = -1;
static long pending;

static void flush(void)
{
    long done = 0, written;
    if (file < 0)
        file = __open("proofmark-result", CREATE_FOR_WRITING, 0600);
    for (; done < pending; done += written)
        if ((written = __write(file, buffer + done, pending - done)) <= 0)
            __builtin_trap();
    pending = 0;
}

static void put(const void *from, word size)
{
    const volatile char *source = from;
    while (!earlier_calls && size--) {
        if (pending == sizeof buffer)
            flush();
        buffer[pending++] = *source++;
    }
}

void __proofmark_put_number(const void *from, word size)
{
    word value = 0;
    copy(&value, from, size);
    put(&value, sizeof value);
}

static void begin(word record, const void *address, word size)
{
    put(&record, sizeof record);
    put(&address, sizeof address);
    put(&size, sizeof size);
}

void __proofmark_put_array(const void *array, word size)
{
    if (!array)
        return;
    begin(ARRAY, array, size);
    put(array, size);
}

void __proofmark_put_string(const void *string)
{
    word size = 0;
    if (!string)
        return;
    while (((const volatile char *)string)[size])
        size++;
    begin(STRING, string, size);
    put(string, size);
}

void __proofmark_put_structs(const void *structs, word count, const word *conversion)
{
    if (!structs || earlier_calls)
        return;
    begin(STRUCTS, structs, count * conversion[REFERENCE_SIZE]);
    put(convert(structs, count, conversion, REFERENCE_SIZE), count * conversion[REFERENCE_SIZE]);
}

/* Both of these enter the array of pointers in the table of blocks, so that what it leads to is never taken for a leak. */

void __proofmark_put_rows(const void *matrix, word count, word size)
{
    const void *const *rows = matrix;
    word index;
    if (!rows)
        return;
    enter(rows);
    for (index = 0; size && index < count; index++)
        __proofmark_put_array(rows[index], size);
    __proofmark_put_array(rows, size ? count * sizeof *rows : 0);
}

void __proofmark_put_strings(const void *list, word room)
{
    const void *const *strings = list;
    word count = 0;
    if (!strings)
        return;
    enter(strings);
    while (count < room && strings[count++])
        __proofmark_put_string(strings[count - 1]);
    __proofmark_put_array(strings, count * sizeof *strings);
}

void __proofmark_put_nodes(const void *root, const word *layout, int may_be_freed)
{
    word room = 16, count = 1, member;
    const char **stack = zeroed(room * sizeof *stack), *node;
    stack[0] = root;
    while (count && !earlier_calls) {
        node = stack[--count];
        if (state_of(node) & RELEASED) {
            /* So that AddressSanitizer sees what a caller would do. */
            if (node != root || !may_be_freed)
                *(const volatile char *)node;
            begin(FREED, node, 0);
        } else if (node && !(state_of(node) & WRITTEN)) {
            enter(node)->state |= WRITTEN;
            begin(NODE, node, layout[MEMBERS] * sizeof(word));
            for (member = 0; member < layout[MEMBERS]; member++)
                __proofmark_put_number(node + layout[OFFSETS + 2 * member], layout[OFFSETS + 2 * member + 1]);
            if (count + layout[CHILDREN] > room)
                stack = __real_realloc(stack, (room *= 2) * sizeof *stack);
            for (member = 0; member < layout[CHILDREN]; member++)
                copy(&stack[count++], node + layout[OFFSETS + 2 * (layout[NUMBERS] + member)], sizeof node);
        }
    }
    __real_free(stack);
}

int __wrap_main(int argc, char **argv)
{
    static const char last_call_mark[] = "\0proofmark: the last call";
    const char *digit;
    if (argc > 1) {
        for (digit = argv[1]; *digit; digit++)
            earlier_calls = 10 * earlier_calls + (*digit - '0');
        for (take_all(); earlier_calls; earlier_calls--)
            __proofmark_call();
        _IO_fflush(0);
        __write(1, last_call_mark, sizeof last_call_mark);
    }
    __proofmark_call();
    flush();
    return 0;
}
