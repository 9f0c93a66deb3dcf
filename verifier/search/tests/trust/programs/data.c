/* Pointers, arrays, records, enums, typedefs and initializers. */
int printf(const char *, ...);

typedef struct point { char tag; double x; short y; } Point;
typedef int Row[3];
struct shape { Point corners[2]; struct { int id; char name[5]; } label; struct shape *next; };
union word { unsigned whole; unsigned char bytes[4]; float real; };
struct tagged { int kind; union { int number; char letter; }; };
enum colour { RED, GREEN = 5, BLUE, LAST = BLUE * 2 };
enum sign { MINUS = -1, PLUS = 1 };

int sparse[] = {[4] = 1, 2, [1] = 3, 4};
int elided[2][3] = {1, 2, 3, 4};
int partial[][3] = {{1}, 2, 3, 4, {5, 6}};
int *inside = &elided[1][0];
char exact[3] = "abc", braced[] = {"hi"}, words[][4] = {"a", "bc" "d"};
const char *names[] = {"zero", "one" + 1};
struct shape flat = {'a', 1.5, 2, 'b', 2.5, 3, 7, "flat", &flat};
struct shape named = {.corners[1] = {.y = 4}, 8, .label.name = "n", .corners[0].x = 1, 9};

Point moved(Point point, int by) { point.x += by; point.y -= by; return point; }

void show(struct shape shape) {
    for (Point *p = shape.corners; p < shape.corners + 2; p++) printf("%d %g %d ", p->tag, p->x, (*p).y);
    printf("%d %s %d\n", shape.label.id, shape.label.name, shape.next == &flat);
    shape.label.id = -1;
}

void list(const int *values, int count) {
    while (count--) printf("%d ", *values++);
    printf("\n");
}

int trace(int n, int m, int grid[n][m]) {
    int sum = sizeof *grid;
    for (int i = 0; i < n; i++) sum += grid[i][i % m];
    return sum;
}

int main(void) {
    list(sparse, sizeof sparse / sizeof(int));
    for (Row *row = partial; row != partial + 3; ++row) list(*row, 3);
    printf("%d %d %ld %c %zu %s %s\n", *inside, 1[inside], &elided[1][2] - inside, exact[2], sizeof braced, words[1], names[1]);
    show(flat); show(named);
    struct shape copy = flat, local = {{moved(flat.corners[0], 2), {'z'}}, {.id = 3}};
    copy.corners[1] = moved(moved(copy.corners[1], 1), 1);
    show(copy); show(local); show(*flat.next->next);
    printf("%zu %zu %zu %g\n", sizeof(Point), sizeof flat, sizeof(union word), moved((Point){.x = 2}, 3).x);
    printf("%d\n", (copy.label.id ? copy : local).corners[0].tag);

    union word word = {0x01020304}, real = {.real = 1.0f};
    word.bytes[1] = 255;
    struct tagged tagged = {1, {66}};
    printf("%x %d %x %c\n", word.whole, word.bytes[3], real.whole, tagged.letter);
    enum colour colour = BLUE;
    enum sign sign = PLUS;
    printf("%d %d %d %d %d\n", colour, LAST, colour - 7 < 0, BLUE - 7 < 0, sign - 7 < 0);

    for (int n = 1; n < 4; n++) {
        int m = n + 1, grid[n][m];
        for (int i = 0; i < n * m; i++) grid[i / m][i % m] = i * i;
        int sum = trace(n, m, grid);
        m = 99;
        printf("%d %zu %zu\n", sum, sizeof grid, sizeof grid[0]);
    }
    int cube[2][3][4] = {[1][2] = {1, 2}, [0][1][3] = 5, 6}, x = 1, *p = &x, **pp = &p;
    **pp += cube[1][2][1] + *(*(*cube + 2) + 0);
    void *untyped = p;
    list(untyped, 1); list((int[]){7, 8}, 2);
    { typedef char Row; Row Point = 3; printf("%zu %d\n", sizeof(Row), Point); }
    { struct point { int only; } inner = {4}; printf("%zu %d\n", sizeof inner, inner.only); }
    return 0;
}
