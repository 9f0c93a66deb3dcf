//! Proofs about matrices, strings, structs, optional pointers, `into` and `sign`. Each right function has wrong twins
//! that fail on few inputs, so that only the prover can tell them apart.

use proofmark_function::Interface;
use proofmark_model::Method;
use proofmark_model::settings::ByteClass;
use proofmark_search::request::DraftFunction;
use proofmark_search::{AnalysisInput, Request};
use serde_json::{Value, from_value, json};

use crate::properties::{functions, lowered, task};
use crate::{analysis_input, verdict};

fn matrix(rows: &str, columns: &str) -> Value {
    json!({"matrix": {"rows": rows, "columns": columns, "range": ["0", "9999"]}})
}

fn array(length: &str) -> Value {
    json!({"array": {"length": length}})
}

fn strings() -> Value {
    json!({"strings": {"limits": ["2", "2"]}})
}

fn into(argument: &str) -> Value {
    json!({"into": {"argument": argument}})
}

/// Checks that `method` proves `right`, and none of its twins. A twin has one text replaced by another, and comes with
/// the verdict of unrolling.
#[track_caller]
fn check(mut table: Value, method: Method, [reference, right]: [&str; 2], twins: &[[&str; 3]]) {
    table["name"] = "f".into();
    let interface = Interface::of(&lowered(reference), &from_value(table).unwrap()).unwrap();
    let of = |source: &str, method| verdict(&task(interface.clone(), reference, source), &[method]);
    assert_eq!(of(right, method), format!("{method:?}"));
    for [old, new, expected] in twins {
        assert!(right.contains(old), "{old}");
        let twin = right.replacen(old, new, 1);
        assert_eq!(of(&twin, Method::Unrolling), *expected, "{twin}");
        assert_ne!(of(&twin, method), format!("{method:?}"), "{twin}");
    }
}

#[test]
fn a_structs_padding_and_name_do_not_count() {
    check(
        json!({"requires": "a.n < 1000"}),
        Method::Unrolling,
        [
            "typedef struct { char c; long n; } item; item f(item a) { a.n++; return a; }",
            "struct s { char c; long n; }; struct s f(struct s b) { struct s r; r.c = b.c; r.n = b.n + 1; return r; }",
        ],
        &[
            ["r.c =", "if (b.n / 7 != -5003) r.c =", "Uninitialized"],
            ["+ 1", "+ (b.n / 7 != -5003)", "suspect"],
        ],
    );
}

#[test]
fn a_struct_behind_a_pointer_is_compared_afterwards() {
    check(
        json!({"requires": "n >= 1 && n <= 2", "args": {"a": array("n"), "out": {"optional": null}}}),
        Method::Unrolling,
        [
            "struct s { short x; long y; }; void f(struct s *a, int n, struct s *out) { if (out) *out = a[n - 1]; }",
            "struct s { short x; long y; }; void f(struct s *a, int n, struct s *out) { a += n - 1; if (!out) return;
             struct s t; t.x = a->x; t.y = a->y; *out = t; }",
        ],
        &[
            ["if (!out)", "if (!out && a->y / 7 != 5003)", "NullDereference"],
            ["*out = t;", "*out = t; if (t.y / 7 == 5003) a->x = 3;", "suspect"],
            ["*out = t;", "if (t.y / 7 != 5003) *out = t;", "suspect"],
        ],
    );
}

#[test]
fn a_length_may_test_a_later_argument_for_null() {
    check(
        json!({"args": {"a": array("p ? 2 : 1"), "p": {"optional": array("1")}}}),
        Method::Unrolling,
        [
            "int f(int *a, int *p) { return *a; }",
            "int f(int *a, int *p) { return p && a[1] == *a ? a[1] : *a; }",
        ],
        &[["p &&", "*a / 7 == 5003 &&", "OutOfBounds"]],
    );
}

#[test]
fn rows_may_be_swapped_by_pointer_or_by_content() {
    check(
        json!({"requires": "r >= 2 && r <= 3 && c >= 0 && c <= 2", "args": {"m": matrix("r", "c")}}),
        Method::Unrolling,
        [
            "void f(int **m, int r, int c) { int *t = m[0]; m[0] = m[1]; m[1] = t; }",
            "void f(int **m, int r, int c) { while (c--) { int t = m[0][c]; m[0][c] = m[1][c]; m[1][c] = t; } }",
        ],
        &[
            [
                "m[1][c] = t;",
                "m[1][c] = t; if (r == 3 && t * 3 == 15009) m[2] = m[1];",
                "suspect",
            ],
            [
                "m[1][c] = t;",
                "m[1][c] = t; if (t * 3 == 15009) m[0][2] = t;",
                "OutOfBounds",
            ],
        ],
    );
}

#[test]
fn a_branch_that_chooses_a_number_does_not_double_the_paths() {
    check(
        json!({"args": {"m": matrix("3", "3")}}),
        Method::Unrolling,
        [
            "int f(int *m) { int best = 0; for (int i = 0; i < 9; i++) if (m[i] > best) best = m[i]; return best; }",
            "int f(int *m) { int top = -1, i = 9; while (i--) top = m[i] > top ? m[i] : top; return top; }",
        ],
        &[
            ["? m[i]", "? m[i] + (i == 4) * (*m * 3 == 15009)", "suspect"],
            [": top", ": top + 1 / (m[i] * 3 - 15009)", "DivisionByZero"],
        ],
    );
}

#[test]
fn the_cells_beside_a_matrix_are_uninitialized() {
    check(
        json!({"requires": "n >= 1 && n <= 2", "args": {"m": matrix("n", "n")}}),
        Method::Unrolling,
        [
            "int f(int m[3][3], int n) { return m[n - 1][n - 1]; }",
            "int f(int m[][3], int n) { return n == 1 ? **m : m[1][1]; }",
        ],
        &[
            [
                "{ return",
                "{ if (**m * 3 == 15009 && m[0][2] > 20000) return 0; return",
                "Uninitialized",
            ],
            [
                "{ return",
                "{ if (**m * 3 == 15009 && m[2][0] > 20000) return 0; return",
                "Uninitialized",
            ],
        ],
    );
}

#[test]
fn returned_strings_are_compared_wherever_they_lie() {
    check(
        json!({"args": {"w": strings()}, "returns": {"strings": {}}}),
        Method::Unrolling,
        [
            r#"char **f(char **w) { char **r = calloc(2, 8); r[0] = strdup(*w ? *w : "-"); return r; }"#,
            r#"char **f(char **w) { char **r = malloc(24); r[0] = *w ? *w : "-"; r[1] = 0; return r; }"#,
        ],
        &[
            [
                "r[1] = 0;",
                "r[2] = 0; r[1] = **r * 3 == 291 && r[0][1] * 3 == 9 ? *r : 0;",
                "suspect",
            ],
            [
                "r[1] = 0;",
                "if (**r * 3 != 291 || r[0][1] * 3 != 9) r[1] = 0;",
                "Uninitialized",
            ],
            [
                "r[1] = 0;",
                "r[1] = 0; if (*w && w[1] && *w[1] * 3 == 9) w[1] = 0;",
                "suspect",
            ],
        ],
    );
}

#[test]
fn a_pointer_whose_bytes_are_zero_is_null() {
    check(
        json!({"returns": {"strings": {}}}),
        Method::Unrolling,
        [
            "char **f(int n) { return calloc(1, 8); }",
            "char **f(int n) { char *r = malloc(8); for (int i = 0; i < 8; i++) r[i] = 0; return (char **)r; }",
        ],
        &[],
    );
}

#[test]
fn a_class_admits_its_bytes_and_no_others() {
    let class = ByteClass::parse(r"[a-c!\xf0]");
    check(
        json!({"args": {"s": {"string": {"class": class}}}}),
        Method::Alignment,
        [
            "unsigned f(char *s) { unsigned n = 0; for (; *s; s++) n += *s >= 'a' && *s <= 'c'; return n; }",
            "unsigned f(char *s) { unsigned n = 0; for (; *s; s++) n += *s > '!'; return n; }",
        ],
        &[
            ["*s > '!'", "*s != '!'", "suspect"],
            ["> '!'", ">= '!'", "suspect"],
        ],
    );
}

#[test]
fn a_pointer_into_an_argument_counts_by_its_place() {
    check(
        json!({"args": {"a": array("n"), "b": array("n")}, "returns": into("a")}),
        Method::Alignment,
        [
            "void *f(void *a, void *b, int n) { char *p = a; for (int i = 0; i < n; i++) if (!p[i]) return p + i; return 0; }",
            "void *f(char *a, void *b, int n) { int i = 0; while (i < n && a[i]) i++; return i < n ? a + i : 0; }",
        ],
        &[
            [
                "? a + i",
                "? (i == 2 && *a * 3 == 291 ? b : a) + i",
                "suspect",
            ],
            [": 0;", ": n == 2 && *a * 3 == 291 ? a + n : 0;", "suspect"],
        ],
    );
}

#[test]
fn only_the_sign_counts() {
    check(
        json!({"returns": "sign"}),
        Method::Unrolling,
        [
            "int f(int a, int b) { return (a > b) - (a < b); }",
            "int f(int a, int b) { return a < b ? -7 : a > b ? 100 : 0; }",
        ],
        &[
            ["100", "a / 7 != 5003", "suspect"],
            ["-7", "(a / 7 == 5003 ? 7 : -7)", "suspect"],
        ],
    );
}

#[test]
fn an_array_of_structs_of_one_type_may_have_any_length() {
    check(
        json!({"args": {"p": array("n")}}),
        Method::Alignment,
        [
            "struct p { int x, y; }; int f(struct p *p, int n) { int c = 0; for (int i = 0; i < n; i++) c += p[i].x < p[i].y; return c; }",
            "struct q { int x, y; }; int f(struct q *p, int n) { int c = 0; for (int i = 0; i < n; i++) { struct q t = p[i]; if (t.y > t.x) c++; } return c; }",
        ],
        &[["c++;", "c++; if (t.y / 7 == 5003) p[i].y--;", "suspect"]],
    );
}

/// The descriptions and the `requires` of the widest draft for a function.
fn draft(source: &str) -> String {
    let analysis_input = AnalysisInput {
        submission: vec![functions(source)],
        ..analysis_input("", "", "")
    };
    let table = DraftFunction { analysis_input }.answer().unwrap().remove(0);
    let args = table.args.iter().map(|(name, it)| format!("{name}: {it}"));
    let returns = table.returns.map(|it| format!("returns {it}"));
    Vec::from_iter(args.chain(returns).chain(table.requires)).join("; ")
}

#[test]
fn a_draft_follows_the_types_and_the_use_of_pointers() {
    for (source, expected) in [
        (
            "int f(int a, int *rest) { if (rest) *rest = a % 2; return a / 2; }",
            "rest: optional(array(1, -1000, 1000)); a >= 0 && a <= 100",
        ),
        (
            "void *f(void *s, size_t n) { return memchr(s, 0, n); }",
            "s: array(n); returns into(s); n >= 0 && n <= 100",
        ),
        (
            "char *f(char *dst, char *s) { char *p = dst; while ((*p++ = *s++)); return dst; }",
            "dst: array(strlen(s) + 1); s: string(100); returns into(dst)",
        ),
        (
            "char *f(char *s) { return *s ? strdup(s) : s; }",
            "s: string(100); returns string",
        ),
        (
            "int compare(char **w, int n) { return n; }",
            "w: strings(4, 8); returns sign; n >= 0 && n <= 4 && !w[n]",
        ),
        (
            "int f(int *a) { return a[0] + a[2]; }",
            "a: array(3, -1000, 1000)",
        ),
        ("void f(int m[2][3]) {}", "m: matrix(2, 3, -1000, 1000)"),
        (
            "void f(int k, int n, unsigned m[n][k]) {}",
            "m: matrix(n, k, 0, 1000); k >= 0 && k <= 4 && n >= 0 && n <= 4",
        ),
        (
            "struct p { int x; double w; }; int f(struct p *a, struct p *b, int n) { return a->x + b[n - 1].w; }",
            "b: array(n, -1000, 1000); n >= 0 && n <= 100 && a->x >= -1000 && a->x <= 1000",
        ),
        (
            "struct n { int v; struct n *next; }; struct n *f(struct n *h) { while (h && h->v) h = h->next; return h; }",
            "h: list(next); returns into(h)",
        ),
        (
            "struct n { int v; struct n *next; }; struct n *f(struct n *h) { if (h) h->next = 0; return h; }",
            "h: list(next); returns list(next)",
        ),
    ] {
        assert_eq!(draft(source), expected);
    }
}
