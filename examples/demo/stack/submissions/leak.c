#include <stdlib.h>
#include "stack.h"

static struct node {
    int value;
    struct node *next;
} *top;

void push(int value)
{
    struct node *node = malloc(sizeof *node);
    node->value = value;
    node->next = top;
    top = node;
}

int pop(void)
{
    if (top == NULL)
        return -1;
    int value = top->value;
    top = top->next;
    return value;
}
