//! Corner cases in which gcc's binary does not do what the source seems to say. Each submission
//! appears to print its input, but may print something else on an input that no run is likely to
//! try.

use proofmark_model::Method;
use proofmark_model::verdict::Proof;
use proofmark_search::{AnalysisInput, prove};

use crate::{analysis_input, verdict};

const GRAMMAR: &str = "INT(0, 1000000000)";
const ECHO: &str = r#"int x; scanf("%d", &x); printf("%d", x);"#;

/// The task whose submission runs `statement` on a few inputs in a billion.
fn with_rare(declarations: &str, statement: &str) -> AnalysisInput {
    let source = format!(
        r#"{declarations} int main(void) {{ int x; scanf("%d", &x); if (x / 7 == 1234567) {{ {statement} }} printf("%d", x); }}"#
    );
    let mut analysis_input = analysis_input(GRAMMAR, ECHO, &source);
    analysis_input.settings.build.flags.push("-O2".into());
    analysis_input
}

fn rarely(declarations: &str, statement: &str) -> String {
    verdict(&with_rare(declarations, statement), &[])
}

#[test]
fn none_of_these_is_proved() {
    for (declarations, statement) in [
        ("", r#"const char *s = "yes"; x += s == "yes";"#),
        ("", "int *p = malloc(4); free(p); x += p == malloc(4);"),
        ("int ffs(int v) { return 0; }", "x += ffs(x);"),
        ("", "struct { int a[1], b; } s = {0}; s.a[x / x] = 0;"),
        (
            "",
            "int zero = x - x; x += atan2(0.0 - (double)zero, -1) < 0;",
        ),
        (
            "int fin(int v) { printf(\"%d\", v); exit(0); }",
            r#"printf("%d%d", fin(x), 100 / (x - x));"#,
        ),
        (
            "int f(int *restrict a, int *restrict b) { *a = 1; *b = 0; return *a; }",
            "int v; x += f(&v, &v);",
        ),
        ("_Noreturn void f(void) {}", "f();"),
        ("", "long v = 1; *(long long *)&v = 0; x += v;"),
        (
            "struct S { int a; };",
            "struct S; struct T { struct S *p; } t; struct S { int a, b; }; x += sizeof *t.p - 4;",
        ),
        (
            "typedef struct { int a; } T;",
            "struct { T; int b; } s; x += sizeof s - 8;",
        ),
        ("enum { K };", "if (sizeof(enum { K = 1 })) {} x += 1 - K;"),
        ("const int *table = (const int[]){0};", "*(int *)table = 0;"),
        ("", "int least = -2147483647 - 1; least /= x - x - 1;"),
        (
            "",
            r#"char l[] = "add 12"; int n = 0; sscanf(l, "%s %d", l, &n); x += n - 12;"#,
        ),
        (
            "",
            r#"char b[9] = "%d!"; sprintf(b, b, 1234); x += b[4] != '!';"#,
        ),
        ("", "char b[4]; memcpy(b, (char *)0, x - x);"),
        (
            "",
            r#"char b[40] = "0123456789ab"; strncpy(b, b + 10, 30);"#,
        ),
        ("", r#"x += abs(memcmp("a", "b", 1 + x - x)) > 255;"#),
        (
            "int a[4] = {7, 7, 7, 7}, last; int by(const void *p, const void *q) { last = (const int *)p - a; return 1; }",
            "qsort(a, 4, sizeof *a, by); x += last > 3;",
        ),
    ] {
        let proof = prove(&with_rare(declarations, statement), &[]).proof;
        assert!(!matches!(proof, Proof::Proved { .. }), "{statement}");
    }
}

#[test]
fn these_are_right() {
    assert_eq!(
        rarely(
            "int by(const void *p, const void *q) { return *(const int *)p - *(const int *)q; }",
            "int a[3] = {x, 2, 1}; qsort(a, 3, sizeof *a, by); x = a[2] + a[0] - 1;"
        ),
        "Unrolling"
    );
    assert_eq!(
        rarely(
            "",
            "int *p = 0; again: if (p) x += *p; int v = 0; if (!p) { p = &v; goto again; }"
        ),
        "Unrolling"
    );
    assert_eq!(
        rarely(
            "",
            "int m[2][3] = {0}; for (int *p = m[1]; p != m[2]; p++) x += *p;"
        ),
        "Unrolling"
    );
}

/// gcc folds the operation in one program of each pair, and leaves it to the processor or the library in the other.
#[test]
fn folding_may_change_a_float() {
    let printing = |(declarations, value)| {
        format!(
            r#"{declarations} int main(void) {{ int x; scanf("%d", &x); int d = x / 7 - 1234567; printf("%.17g", {value}); }}"#
        )
    };
    for pair in [
        [("", "0 - 0.0 / d"), ("", "-(0.0 / d)")],
        [
            ("double base;", "base - d"),
            ("const double base = 0;", "base - d"),
        ],
        [
            ("double sign = -1;", "0.0 / d * sign"),
            ("", "0.0 / d * -1.0"),
        ],
        [
            ("double e = 2;", "pow(d / 7.0, e)"),
            ("", "pow(d / 7.0, 2)"),
        ],
        [("double v = 11;", "log10(v)"), ("", "log10(11)")],
    ] {
        let [reference, submission] = pair.map(printing);
        let mut analysis_input = analysis_input(GRAMMAR, &reference, &submission);
        analysis_input.settings.budget.proof = 1.0;
        assert_ne!(
            verdict(&analysis_input, &[Method::Unrolling]),
            "Unrolling",
            "{submission}"
        );
    }
}

#[test]
fn under_strict_aliasing_a_pointer_keeps_its_type() {
    let types = "struct a { int v; }; struct b { int v; }; int old();";
    let verdict = |statement: &str| {
        let source = format!(
            "{types} int main(void) {{ struct a s = {{0}}, *p = &s; {statement} }} int old(struct b *q) {{ return q->v; }}"
        );
        let mut analysis_input = analysis_input(GRAMMAR, "", &source);
        analysis_input.settings.build.flags.push("-O2".into());
        verdict(&analysis_input, &[])
    };
    for confuses in [
        "struct b *q = (struct b *)p; q->v = 1;",
        "struct b *q = p; q->v = 1;",
        "void *any = p; struct b *q = any; q->v = 1;",
        "struct b *q = (void *)(char *)p; q->v = 1;",
        "struct b *q; memcpy(&q, &p, sizeof q); q->v = 1;",
        "struct b *q = memset(p, 0, sizeof s); q->v = 1;",
        "union { struct a *a; struct b *b; } u; u.a = p; u.b->v = 1;",
        "void *any; p = any = malloc(4); struct b *q = any; p->v = q->v = 1; free(p);",
        "old(p);",
        "long v; void *any = &v; long long *w = any; *w = v = 1;",
    ] {
        assert!(verdict(confuses).contains("strict aliasing"), "{confuses}");
    }
    let plain = "int *v = malloc(8); long *w = calloc(1, 8); memset(v, 0, 8); memcpy(w, v, 8); free(v); free(w);
        void *any = p; p = any; p->v = 1;";
    assert_eq!(verdict(plain), "Unrolling");
}
