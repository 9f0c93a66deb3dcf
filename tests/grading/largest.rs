//! The largest valid inputs, from the assignment to the row, with the real gcc in the real sandbox.

use proofmark_testbed::{Graded, Site, assignment};
use serde_json::Value;

const SUM: &str =
    "long f(int n, int *a) { long s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }";
const SUM_PROGRAM: &str = r#"#include <stdio.h>
int main(void) { int n, x; long s = 0; scanf("%d", &n); while (n--) { scanf("%d", &x); s += x; } printf("%ld\n", (long)s); }"#;

fn grade(folder: &Site) -> Graded {
    let graded = folder.grade("ex", "out", &["--jobs", "proof"]);
    assert!(graded.success, "{}", graded.stderr);
    graded
}

/// An assignment for a whole program.
fn program(grammar: &str, reference: &str, submissions: &[(&str, &str)]) -> Site {
    let folder = assignment("", reference, submissions);
    folder.write("ex/assignment.toml", "[budget]\nproof = 0.5\n");
    folder.write("ex/input.ctd", grammar);
    folder
}

fn text<'r>(verdict: &'r Value, key: &str) -> &'r str {
    verdict[key]
        .as_str()
        .unwrap_or_else(|| panic!("no {key} in {verdict}"))
}

#[test]
fn an_overflow_that_needs_over_a_mebibyte_is_found() {
    let grammar = "INT(1, 300000, n) NEWLINE REP(n, SPACE) INT(0, 10000) END NEWLINE";
    let narrow = SUM_PROGRAM.replace("long s", "int s");
    let rows = grade(&program(
        grammar,
        SUM_PROGRAM,
        &[("a", &narrow), ("b", SUM_PROGRAM)],
    ))
    .rows;
    assert_eq!(rows[0]["proof"]["reason"], "undefined_behaviour");
    assert!(text(&rows[0]["proof"]["witness"], "stdin").len() > 1 << 20);
    assert_eq!(rows[1]["proof"]["status"], "proved");
}

#[test]
fn a_function_and_its_property_are_run_on_over_200_000_elements() {
    let settings = "requires = 'n >= 0 && n <= 240000'\nargs = { a = 'array(n, 0, 10000)' }
[[property]]
name = 'positive'
forall = 'int n, int *a'
requires = 'n >= 0 && n <= 240000'
args = { a = 'array(n, 0, 10000)' }
ensures = 'f(n, a) >= 0'";
    // This conversion is no undefined behaviour, so only the real binary shows it.
    let narrow = SUM.replace("return s", "return (int)s");
    let rows = grade(&assignment(settings, SUM, &[("a", &narrow)])).rows;
    for verdict in [&rows[0]["proof"], &rows[0]["properties"]["positive"]] {
        assert_eq!(verdict["reason"], "wrong_output");
        assert!(verdict["witness"]["args"]["n"].as_u64() > Some(214_748));
    }
}

#[test]
fn a_program_that_passes_a_limit_only_on_the_largest_input_is_refuted() {
    let reference = "int f(const char *s) { int n = 0; while (s[n]) n++; return n; }";
    let hangs = reference.replace(
        "return n",
        "for (volatile int k = n; k > 250000;); return n",
    );
    let folder = assignment(
        "args = { s = 'string(300000)' }",
        reference,
        &[("a", &hangs)],
    );
    assert_eq!(grade(&folder).rows[0]["proof"]["reason"], "timeout");
}

#[test]
fn nothing_is_proved_where_the_largest_input_cannot_be_run() {
    let prints = r#"#include <stdio.h>
int main(void) { int n; scanf("%d", &n); while (n--) puts("a line of some length"); }"#;
    let first = "int f(int n, char *a) { return n ? a[0] : 0; }";
    let huge = "requires = 'n >= 0 && n <= 100000000'\nargs = { a = 'array(n, 0, 1)' }";
    for (folder, why) in [
        (
            program("INT(1, 100000) NEWLINE", prints, &[("a", prints)]),
            "the reference passes a limit",
        ),
        (
            assignment(huge, first, &[("a", first)]),
            "2,000,000 elements",
        ),
    ] {
        let graded = grade(&folder);
        let bound = text(&graded.rows[0]["proof"], "bound");
        assert!(
            bound.contains("within the limits") && bound.contains(why),
            "{bound}"
        );
        assert!(graded.stderr.contains("cannot be run"), "{}", graded.stderr);
    }
}

#[test]
fn a_size_without_a_limit_does_not_stand_in_the_way_of_a_proof() {
    let folder = assignment(
        "requires = 'n >= 0'\nargs = { a = 'array(n, 0, 9)' }",
        SUM,
        &[("a", SUM)],
    );
    assert_eq!(grade(&folder).rows[0]["proof"]["status"], "proved");
}

#[test]
fn a_program_that_is_slow_only_on_a_sorted_list_is_refuted() {
    let grammar = "INT(1, 40000, n) NEWLINE REP(n, SPACE) INT(0, 1000000000) END NEWLINE";
    let settings = "requires = 'n >= 0 && n <= 40000'\nargs = { a = 'array(n, 0, 1000000000)' }";
    // It stands for a quicksort that takes the first value as its pivot.
    let slow_if = |order: &str| {
        let function = SUM.replace(
            "long s = 0;",
            &format!(
                "long s = 0; int steps = 0; for (int i = 1; i < n; i++) steps += a[i - 1] {order} a[i]; \
                 for (volatile int k = steps; k > 39000;);"
            ),
        );
        let program = format!(
            r#"#include <stdio.h>
{function}
int a[40000]; int main(void) {{ int n; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d", a + i); printf("%ld\n", f(n, a)); }}"#
        );
        (function, program)
    };
    let (rising, falling) = (slow_if("<"), slow_if(">"));
    for folder in [
        assignment(settings, SUM, &[("a", &rising.0), ("b", &falling.0)]),
        program(grammar, SUM_PROGRAM, &[("a", &rising.1), ("b", &falling.1)]),
    ] {
        let limits = "[limits]\ncpu_seconds = 0.5\n";
        folder.write("course.toml", limits);
        let rows = grade(&folder).rows;
        assert_eq!(
            [&rows[0], &rows[1]].map(|row| &row["proof"]["reason"]),
            ["timeout"; 2]
        );
    }
}
