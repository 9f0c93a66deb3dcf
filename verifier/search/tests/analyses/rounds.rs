//! Programs that ask for a number through a course library, and ask again until it is right.

use proofmark_model::Method;

use crate::{analysis_input, verdict};

/// It reads lines into buffers that grow, and keeps a list of them for `tidy` to free.
const LIBRARY: &str = r#"
    static char **lines;
    static size_t kept;
    static char *line(void) {
        char *text = NULL;
        size_t length = 0;
        for (int c = getchar(); c != '\n' && c != EOF; c = getchar()) {
            text = realloc(text, length + 1);
            text[length++] = c;
        }
        text = realloc(text, length + 1);
        text[length] = 0;
        lines = realloc(lines, (kept + 1) * sizeof *lines);
        return lines[kept++] = text;
    }
    static long ask(void) { printf("? "); return atol(line()); }
    static void tidy(void) {
        for (size_t i = 0; i < kept; i++) free(lines[i]);
        free(lines);
    }
"#;

fn judge(grammar: &str, reference: &str, submission: &str) -> String {
    let program = |body: &str| format!("{LIBRARY} int main(void) {{ {body} tidy(); }}");
    let input = analysis_input(grammar, &program(reference), &program(submission));
    verdict(&input, &[Method::Unrolling, Method::Alignment])
}

const HEIGHTS: &str = "SET(h = 0) WHILE(h < 1 || h > 4) INT(-5, 20, h) NEWLINE END";
const ASK_HEIGHT: &str = "int h; do h = ask(); while (h < 1 || h > 4);";
const STAIRS: &str =
    r#"for (int r = 1; r <= h; r++) { for (int i = 0; i < r; i++) putchar('#'); puts(""); }"#;

fn stairs(submission: &str) -> String {
    judge(HEIGHTS, &format!("{ASK_HEIGHT} {STAIRS}"), submission)
}

#[test]
fn a_retry_loop_may_have_any_number_of_rounds() {
    let first_apart = format!("int h = ask(); while (h <= 0 || h >= 5) h = ask(); {STAIRS}");
    assert_eq!(stairs(&first_apart), "Alignment");
}

#[test]
fn a_retry_loop_may_read_with_scanf() {
    let program = |test: &str| format!(r#"int h; do scanf("%d", &h); while ({test}); {STAIRS}"#);
    let input = analysis_input(
        HEIGHTS,
        &program("h < 1 || h > 4"),
        &program("!(h > 0 && h < 5)"),
    );
    assert_eq!(verdict(&input, &[]), "Alignment");
}

#[test]
fn slow_what_happens_only_after_many_rounds_is_not_proved() {
    let faults = [
        "int h, tries = 0; do h = ask(); while ((h < 1 || h > 4) && ++tries < 500);",
        "int h; do h = ask(); while ((h < 1 || h > 4) && kept < 500);",
        "int h; do h = ask(); while (h < 1 || h > 4); if (kept > 500) free(lines[7]);",
        "int h; do h = ask(); while (h < 1 || h > 4); if (kept > 500) h += lines[0][0];",
        "int h; do h = ask(); while (h < 1 || h > 4); if (kept > 500) for (size_t i = 0; i < kept; i++) free(lines[i]);",
        "int h; do { h = ask(); if (kept > 500) lines[kept - 1] = lines[kept - 2]; } while (h < 1 || h > 4);",
    ];
    for fault in faults {
        let verdict = stairs(&format!("{fault} {STAIRS}"));
        assert!(!["Alignment", "Unrolling"].contains(&&*verdict), "{fault}");
    }
}

const CENTS: &str = "INT(0, 1000000) NEWLINE";
const BY_DIVISION: &str = r#"int c = ask(); printf("%d", c / 25 + c % 25 / 10 + c % 25 % 10);"#;

#[test]
fn a_loop_that_subtracts_is_a_division() {
    let by_loops = r#"int c = ask(), n = 0;
        while (c >= 25) { c -= 25; n++; }
        while (c > 0) { if (c >= 10) c -= 10; else c--; n++; }
        printf("%d", n);"#;
    assert_eq!(judge(CENTS, BY_DIVISION, by_loops), "Unrolling");
    let through_pointers = by_loops
        .replace("n = 0;", "n = 0, *p = &c, *q = &c;")
        .replace("c -= 25", "*p -= 20; *q -= 5");
    assert_eq!(judge(CENTS, BY_DIVISION, &through_pointers), "Unrolling");
    let short_count = by_loops.replace("int c = ask(), n = 0;", "int c = ask(); short n = 0;");
    assert_eq!(judge(CENTS, BY_DIVISION, &short_count), "suspect");
    let stops_early = by_loops.replace("c >= 25", "c >= 25 && n != 31234");
    assert_eq!(judge(CENTS, BY_DIVISION, &stops_early), "suspect");
}

#[test]
fn a_checksum_takes_no_path_for_each_digit() {
    let cards = "INT(1, 999999999999) NEWLINE";
    let checksum = |doubled: &str| {
        format!(
            r#"long n = ask(); int sum = 0;
            for (; n > 0; n /= 100) {{ int d = n / 10 % 10 * 2; sum += n % 10; {doubled} }}
            puts(sum % 10 ? "no" : "yes");"#
        )
    };
    let reference = checksum("sum += d / 10 + d % 10;");
    let branching = checksum("if (d > 9) d -= 9; sum += d;");
    assert_eq!(judge(cards, &reference, &branching), "Unrolling");
    let wrong = checksum("if (d > 10) d -= 9; sum += d;");
    assert_eq!(judge(cards, &reference, &wrong), "suspect");
}

/// Holds for one `x` alone, which no run tries.
const RARE: &str = "(x * 7 + 13 == 432109887)";

fn assert_unproved(reference: &str, submission: &str, method: Method) {
    let program = |text: &str| {
        let read = r#"int d, x; scanf("%d %d", &d, &x);"#;
        text.replace("READ", read).replace("RARE", RARE)
    };
    let grammar = "INT(0, 9) SPACE INT(10, 100000000) NEWLINE";
    let mut input = analysis_input(grammar, &program(reference), &program(submission));
    input.settings.budget.proof = 1.0;
    assert_ne!(
        verdict(&input, &[method]),
        format!("{method:?}"),
        "{submission}"
    );
}

#[test]
fn a_call_in_one_arm_does_not_vouch_for_a_call_in_both() {
    let f = "int f(int n, int a, int x) { if (n <= 0) return 1; if (a == 300) return 100 / !RARE; return f(n - 1, a + 1, x); }";
    assert_unproved(
        &format!(r#"{f} int main(void) {{ READ printf("%d", d > 4 ? f(x % 1000, 0, x) : 0); }}"#),
        &format!(
            r#"{f} int main(void) {{ READ int t = f(x % 1000, 0, x); printf("%d", d > 4 ? t : 0); }}"#
        ),
        Method::Regression,
    );
}

#[test]
fn a_merge_does_not_pass_the_return_of_a_comparator() {
    assert_unproved(
        r#"READ printf("%d", (d > 4) - RARE > 0 ? x : d);"#,
        r#"int order(const void *a, const void *b) { if (*(const int *)a > 4) return 1; return -1; }
        int other(int d, int x) { return (d > 4) - RARE; }
        int main(void) { READ int v[2] = {d, x}; qsort(v, 2, sizeof *v, order); other(d, x); printf("%d", v[0]); }"#,
        Method::Unrolling,
    );
}

#[test]
fn what_a_summary_could_lose_prevents_a_proof() {
    let ways_to_zero = [
        "struct { int *p, v; } *b = malloc(sizeof *b); b->v = 0; b->p = &b->v; if (RARE) b = realloc(b, 1 << 20); r = *b->p;",
        "struct { int lo, hi; } s = {0, 0}; long *p = (long *)&s; int *q = (int *)&s, k = RARE;
         for (int i = 0; i < k; i++) { *p = -1; *q = 0; } r = s.hi;",
        "enum { A }; goto in; { (void)(_Generic(1, int: 1) + sizeof(enum { A = 1 })); in: r = RARE & A; }",
    ];
    for way in ways_to_zero {
        let submission = format!(r#"READ int r; {way} printf("%d", r);"#);
        assert_unproved(r#"READ printf("0");"#, &submission, Method::Unrolling);
    }
}
