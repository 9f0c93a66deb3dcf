//! Proofs about programs that use a course's library, or that have an unsupported part.

use proofmark_model::Method;

use crate::{analysis_input, verdict};

const NUMBER: &str = "INT(0, 1000000000) NEWLINE";
const ECHO: &str = r#"int x; scanf("%d", &x); printf("%d", x);"#;
const HEADERS: &str = "#include <errno.h>\n#include <stdarg.h>\n";

/// The verdict on a program that runs `statement` before it prints its input.
fn echo_after(definitions: &str, statement: &str) -> String {
    let source = format!(
        r#"{HEADERS}{definitions} int main(void) {{ int x; scanf("%d", &x); {statement} printf("%d", x); }}"#
    );
    verdict(&analysis_input(NUMBER, ECHO, &source), &[])
}

#[test]
fn a_list_of_arguments_may_be_live_across_a_loop() {
    let program = |test: &str| {
        format!(
            r#"{HEADERS}int ask(const char *format, ...) {{
                va_list given; va_start(given, format);
                for (;;) {{
                    va_list copy; va_copy(copy, given); vprintf(format, copy); va_end(copy);
                    int n; scanf("%d", &n);
                    if ({test}) {{ va_end(given); return n; }}
                }}
            }}
            int main(void) {{ printf("%d", ask("%s %d: ", "Number", 1)); }}"#
        )
    };
    let grammar = "SET(n = 0) WHILE(n < 1) INT(-1000, 1000, n) NEWLINE END";
    let input = analysis_input(grammar, &program("n > 0"), &program("n * 2 >= 2"));
    assert_eq!(verdict(&input, &[Method::Alignment]), "Alignment");
}

#[test]
fn strtol_needs_no_path_for_each_digit() {
    let source = format!(
        r#"{HEADERS}int main(void) {{
            char line[16], *end; fgets(line, sizeof line, stdin); errno = 0;
            long n = strtol(line, &end, 10);
            printf("%ld", errno == 0 && *end == '\n' ? n : -1);
        }}"#
    );
    assert_eq!(
        verdict(&analysis_input(NUMBER, ECHO, &source), &[Method::Unrolling]),
        "Unrolling"
    );
}

#[test]
fn an_unsupported_part_matters_only_if_a_valid_input_reaches_it() {
    let unsure = "int unsure(void) { return getchar() - getchar(); }";
    assert_eq!(
        echo_after(unsure, "if (x < 0) { int r = rand(); x = r; }"),
        "Unrolling"
    );
    let reached = echo_after("", "if (x / 7 == 1234567) { int r = rand(); }");
    assert!(
        reached.starts_with("unknown: the library function `rand`"),
        "{reached}"
    );
}

/// Each program differs from the reference on a few inputs in a billion.
#[test]
fn none_of_these_is_proved() {
    for (definitions, statement) in [
        (r#"void late(void) { printf("!"); }"#, "atexit(late);"),
        (
            "int *kept; __attribute__((destructor)) void end(void) { free(kept); }",
            "kept = malloc(4); free(kept);",
        ),
        (
            "int first(int n, ...) { va_list l; va_start(l, n); return va_arg(l, int); }",
            "x += 0 * first(0);",
        ),
        (
            "double root(double v) { return sqrt(v); }",
            "errno = 0; root(-x); x += errno;",
        ),
        (
            "",
            r#"errno = 0; strtol("99999999999999999999", 0, 10); x += errno;"#,
        ),
        ("", r#"errno = 0; strtod("1e-999", 0); x += errno;"#),
        ("struct { int all : 24; } r;", "x = r.all = x;"),
        (
            "",
            "struct { unsigned a : 1, b : 1; } r; r.a = 1; if (r.b) x += 0;",
        ),
        ("int n, *p = &n, *q = &n;", "*p = (*q)++;"),
        (
            "int say(void) __attribute__((pure)); int say(void) { return 0; }",
            "say();",
        ),
    ] {
        let verdict = echo_after(
            definitions,
            &format!("if (x / 7 == 1234567) {{ {statement} }}"),
        );
        let is_blamed =
            ["suspect", "InvalidFree", "FormatMismatch", "Uninitialized"].contains(&&*verdict);
        assert!(
            is_blamed || verdict.starts_with("unknown"),
            "{statement}: {verdict}"
        );
    }
}
