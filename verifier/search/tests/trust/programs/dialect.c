/* Old C and GNU C that gcc accepts. */
int printf(const char *, ...);

static count = 2;
total;
twice(n) { return 2 * n; }
double scaled(by, value, letter) double value; int letter; { return by * value + letter; }
int first(text) char *text; { return *text; }

main() {
    register i = 3;
    const limit = 4;
    int digraphs<:2:> = <% 1, 2 %>;
    switch (i) {
    case 3:
        int declared = twice(limit);
        total += declared;
    case 4 ... 6:
        total++;
    default:
    }
    goto label;
label:
    int later = total ?: 5;
    int zero = 0, fallback = zero++ ?: 7;
    printf("%d %d %d %d %d\n", later, fallback, zero, count, digraphs[1]);
    printf("%g %d %d\n", scaled(2, 0.1, 321), first("\q"), undeclared(4));
    printf("\e[0m \d \%% \1011 \x41 %d %d\n", '\e', ({ int square = i * i; square + 1; }));;
    return 0;
};

int undeclared(int n) { return n + 1; }
