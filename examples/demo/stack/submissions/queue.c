#include "stack.h"

int items[100];
int first, last;

void push(int value) {
  items[last++] = value;
}

int pop(void) {
  if (first == last) return -1;
  return items[first++];
}
