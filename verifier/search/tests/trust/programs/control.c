/* Statements, calls and the lives of variables. */
int printf(const char *, ...);

int odd(int), calls;
int even(int n) { return n == 0 || odd(n - 1); }
int odd(int n) { return n != 0 && even(n - 1); }
long factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
int next(void) { static int count = 10; return count++; }
int noted(int value) { calls = calls * 2 + value; return value; }
char narrow(int value) { return value; }
int (*chosen(int which))(int) { return which ? odd : &even; }
struct entry { const char *name; int (*test)(int); } entries[] = {{"odd", odd}, {"even", even}};

void classify(long value) {
    switch (value) {
    case 1: printf("one ");
    default: printf("other ");
    case 'a': printf("letter "); break;
    case 4294967297: { printf("large "); return; }
    case -2: switch (value + 2) { case 0: printf("inner "); break; } printf("outer ");
    }
    printf("end\n");
}

int main(void) {
    classify(1); classify(97); classify(5); classify(4294967297); classify(-2);
    printf("%ld %d %d %d\n", factorial(20), even(31), chosen(1)(3), (*entries[1].test)(4));
    for (int i = 0; i < 9; i++) {
        int fresh[2] = {0};
        fresh[1] += next();
        switch (i % 3) { case 0: continue; case 1: break; }
        if (i == 7) break; else if (i > 3) if (i == 4) printf("four "); else printf("five ");
        printf("%d\n", fresh[1]);
    }
    int n = 7, sum = 0;
    switch (n % 3) {
    case 0: do { sum++;
    case 2: sum += 10;
    case 1: sum += 100; } while ((n -= 3) > 0);
    }
    do { if (++n < 2) continue; sum++; } while (n < 3);
again:
    for (;;) while (1) { if (n++ < 5) goto again; goto inside; }
    while (n < 9) { sum *= 2; inside: n++; }
    printf("%d %d\n", n, sum);
    noted(0) && noted(1); noted(1) || noted(1); noted(1) ? noted(0) : noted(1);
    n = (noted(1), sizeof noted(1));
    unsigned char byte = 255;
    int before = byte++, after = --byte, assigned = (byte = 300);
    printf("%d %d %d %d %d %d %s\n", calls, n, before, after, assigned, narrow(200), __func__);
    { int n = 1; { extern int calls; int n = calls; sum = n; } printf("%d %d\n", n, sum); }
    return 259;
}
