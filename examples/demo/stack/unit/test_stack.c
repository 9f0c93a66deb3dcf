#include <assert.h>
#include "stack.h"

void test_empty(void)
{
    assert(pop() == -1);
}

void test_order(void)
{
    push(1);
    push(2);
    assert(pop() == 2);
    assert(pop() == 1);
}
