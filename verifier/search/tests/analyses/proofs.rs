use proofmark_checker::Certificate;
use proofmark_model::Method;
use proofmark_model::settings::{Compare, ExitCode};
use proofmark_product::Task;
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;

use crate::{analysis_input, verdict};

const ONE: &str = "INT(-1000000000, 1000000000) NEWLINE";
const COUNT: &str = "INT(0, 1000000) NEWLINE";
const LIST: &str = "INT(1, 1000, n) NEWLINE REP(n, SPACE) INT(-1000, 1000) END NEWLINE";
const FLOATS: &str = "REP(3, SPACE) FLOATP(-1000, 1000, 2, 2, x, FIXED) END NEWLINE";
const SUM: &str = r#"int n, x, s = 0; scanf("%d", &n); for (int i = 0; i < n; i++) { scanf("%d", &x); s += x; } printf("%d\n", s);"#;

#[track_caller]
fn check(grammar: &str, reference: &str, submission: &str, expected: &str) {
    assert_eq!(
        verdict(&analysis_input(grammar, reference, submission), &[]),
        expected
    );
}

fn of_x(body: &str) -> String {
    format!(r#"int x; scanf("%d", &x); {body}"#)
}

#[test]
fn division_truncates() {
    let half = of_x(r#"printf("%d %d", x / 2, x % 2);"#);
    check(
        ONE,
        &half,
        &of_x(r#"printf("%d %d", x < 0 ? -(-x >> 1) : x >> 1, x - x / 2 * 2);"#),
        "Unrolling",
    );
    check(
        ONE,
        &half,
        &of_x(r#"printf("%d %d", x >> 1, x % 2);"#),
        "suspect",
    );
    check(
        ONE,
        &half,
        &of_x(r#"printf("%d %d", x / 2, x & 1);"#),
        "suspect",
    );
}

#[test]
fn the_solver_finds_a_value_that_no_constant_gives_away() {
    check(
        ONE,
        &of_x(r#"puts("a");"#),
        &of_x(r#"puts(x / 7 == 1234567 && x % 5 == 3 ? "b" : "a");"#),
        "suspect",
    );
}

#[test]
fn a_fault_of_the_reference_excuses_the_submission() {
    let triple = of_x(r#"printf("%d", x * 3);"#);
    check(
        ONE,
        &triple,
        &of_x(r#"printf("%d", x + x + x);"#),
        "Unrolling",
    );
    check(
        ONE,
        &triple,
        &of_x(r#"printf("%d", x * 4 - x);"#),
        "SignedOverflow",
    );
}

#[test]
fn nothing_is_proved_without_a_valid_input() {
    let fails = of_x("int zero = 0; return x / zero;");
    check(ONE, &fails, &of_x(""), "bounded");
    check(
        "INT(1, 5, a) ASSERT(a > 9)",
        &of_x(""),
        &of_x(r#"puts("x");"#),
        "bounded",
    );
}

#[test]
fn output_may_be_split_differently() {
    let clock = of_x(r#"printf("%02d:x\n", x % 60);"#);
    check(
        COUNT,
        &clock,
        &of_x(r#"x %= 60; if (x < 10) putchar('0'); printf("%d", x); puts(":x");"#),
        "Unrolling",
    );
    check(
        COUNT,
        &clock,
        &of_x(r#"printf("%2d:x\n", x % 60);"#),
        "suspect",
    );
}

#[test]
fn only_the_output_rule_forgives_spacing_and_status() {
    let mut spaced = analysis_input(
        ONE,
        &of_x(r#"printf("%d\n", x);"#),
        &of_x(r#"printf("%d \n\n", x); return x == 77;"#),
    );
    assert_eq!(verdict(&spaced, &[]), "suspect");
    spaced.settings.output.compare = Compare::Lines;
    assert_eq!(verdict(&spaced, &[]), "Unrolling");
    spaced.settings.output.exit_code = ExitCode::Zero;
    assert_eq!(verdict(&spaced, &[]), "suspect");
}

#[test]
fn floats_commute_and_do_not_associate() {
    let with = |body| {
        format!(r#"double a, b, c; scanf("%lf%lf%lf", &a, &b, &c); printf("%.17g", {body});"#)
    };
    check(
        FLOATS,
        &with("a + b + c"),
        &with("c + (b + a)"),
        "Unrolling",
    );
    check(
        FLOATS,
        &with("a + b + c"),
        &with("a + (b + c)"),
        "assuming [ExactArithmetic]",
    );
    check(
        FLOATS,
        &with("sqrt(a) <= b ? 1. : 0."),
        &with("sqrt(a) > b ? 0. : 1."),
        "suspect",
    );
    check(
        FLOATS,
        &with("0 - a"),
        &with("-a"),
        "assuming [ExactArithmetic]",
    );
}

#[test]
fn loops_may_count_differently() {
    let down = r#"int n, x, s = 0; scanf("%d", &n); while (n--) { scanf("%d", &x); s = x + s; } printf("%d\n", s);"#;
    let peeled = r#"int n, x, s, i = 1; scanf("%d %d", &n, &s); while (i != n) { scanf("%d ", &x); s += x; i++; } printf("%d\n", s);"#;
    check(LIST, SUM, down, "Alignment");
    check(LIST, SUM, peeled, "Alignment");
}

#[test]
fn arrays_are_related_element_by_element() {
    let with = |size, second| {
        format!(
            r#"int n, v[{size}]; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d", v + i); {second}"#
        )
    };
    let reference = with(
        1000,
        r#"for (int i = n - 1; i >= 0; i--) printf("%d ", v[i]);"#,
    );
    check(
        LIST,
        &reference,
        &with(1000, r#"while (n > 0) printf("%d ", v[--n]);"#),
        "Alignment",
    );
    assert_ne!(
        verdict(
            &analysis_input(
                LIST,
                &reference,
                &with(999, r#"while (n > 0) printf("%d ", v[--n]);"#)
            ),
            &[Method::Alignment]
        ),
        "Alignment"
    );
}

#[test]
fn reading_ahead_does_not_break_the_alignment() {
    let reference =
        "int c; while ((c = getchar()) != EOF) putchar(c >= 'a' && c <= 'z' ? c - 32 : c);";
    check(
        r#"REGEX("[ -~]{0,500}")"#,
        reference,
        "for (int c = getchar(); c != EOF; c = getchar()) putchar(toupper(c));",
        "Alignment",
    );
}

#[test]
fn a_difference_that_no_run_reaches_is_not_proved_away() {
    let with = |extra| {
        of_x(&format!(
            r#"long s = 0; for (int i = 0; i < x; i++) s += 2{extra}; printf("%ld", s);"#
        ))
    };
    let mut rare = analysis_input(
        COUNT,
        &with(""),
        &with(" + (s % 77773 == 77770 && x % 1009 == 500)"),
    );
    rare.settings.budget.proof = 3.0;
    assert!(["bounded", "suspect"].contains(&&*verdict(&rare, &[])));
}

#[test]
fn slow_a_loop_that_the_submission_runs_alone_must_end() {
    let spin = |test| {
        of_x(&format!(
            r#"unsigned i = 0; while (i {test} x + (x / 3 == 33331)) i += 1 + (x / 3 == 33331) * 4095; puts("a");"#
        ))
    };
    let alone = |test| {
        verdict(
            &analysis_input(COUNT, &of_x(r#"puts("a");"#), &spin(test)),
            &[Method::Alignment, Method::Unrolling],
        )
    };
    assert_eq!(alone("<"), "Alignment");
    assert!(["bounded", "suspect"].contains(&&*alone("!=")));
}

#[test]
fn long_double_is_never_taken_for_double() {
    let third = |ty| of_x(&format!(r#"{ty} y = x; printf("%d", y / 3 == x / 3.0);"#));
    let (narrow, wide) = (third("double"), third("long double"));
    check("INT(0, 300)", &narrow, &wide, "suspect");
    let reworded = wide.replace("y / 3 == x / 3.0", "x / 3.0 == y / 3");
    check("INT(0, 300)", &wide, &reworded, "Exhaustive");
    let same = verdict(&analysis_input(ONE, &wide, &reworded), &[]);
    assert!(same.starts_with("unknown: long double"), "{same}");
}

#[test]
fn few_inputs_are_all_run() {
    let reference =
        of_x(r#"int s = 0; for (int i = 1; i <= x; i++) s += i * i * i; printf("%d", s);"#);
    let closed = analysis_input(
        "INT(0, 300)",
        &reference,
        &of_x(r#"int t = x * (x + 1) / 2; printf("%d", t * t);"#),
    );
    assert_eq!(verdict(&closed, &[Method::Exhaustive]), "Exhaustive");
    assert_eq!(verdict(&closed, &[Method::Alignment]), "bounded");
}

#[test]
fn calls_that_only_count_a_global_up_may_run_in_any_order() {
    let depends_on_order = |body: &str, expression: &str| {
        let submission = format!(
            r#"int g, *p = &g; int f(int x) {{ {body} return x > 0; }} int get(void) {{ return *p; }}
            int main(void) {{ int x; scanf("%d", &x); {expression}; printf("%d", x); }}"#
        );
        let pair = analysis_input("INT(-9, 9)", &of_x(r#"printf("%d", x);"#), &submission);
        verdict(&pair, &[Method::Unrolling]).contains("order of evaluation")
    };
    for counts in [
        "g++;",
        "g = g + 2;",
        "int is_odd = x % 2 != 0; g += is_odd;",
    ] {
        assert!(!depends_on_order(counts, "f(x) + f(1)"), "{counts}");
        for observes in [
            "f(x) + g",
            "get() + f(x)",
            "g += f(x) > 0",
            "f(x) + (g = 0)",
        ] {
            assert!(depends_on_order(counts, observes), "{counts} {observes}");
        }
    }
    for does_more in [
        "x = g++;",
        "g += x;",
        "g += g > x;",
        "g++; if (g > 1) x = 0;",
        "if (x > 1) g++; else g = 0;",
        "int step = 1; if (x > 1) step = -1; g += step;",
    ] {
        assert!(depends_on_order(does_more, "f(x) + f(1)"), "{does_more}");
    }
}

#[test]
fn what_may_mean_something_else_to_gcc_is_unknown() {
    let plain = of_x(r#"printf("%d", x);"#);
    check(
        ONE,
        &plain,
        &of_x(r#"printf("%d", x++ + 0 * x);"#),
        "unknown: an expression that may depend on the order of evaluation, at line 1 of a.c",
    );
    check(
        ONE,
        &plain,
        &of_x(r#"printf("%d", x + 0 * mblen("", 1));"#),
        "unknown: the library function `mblen`, at line 1 of a.c",
    );
    let mut flagged = analysis_input(ONE, &plain, &plain);
    flagged.settings.build.flags.push("-ffast-math".into());
    assert!(verdict(&flagged, &[]).starts_with("unknown: the flag -ffast-math"));
}

/// Each call against a loop that does the same, and against a near miss.
#[test]
fn library_functions_equal_their_loops() {
    let with = |body: &str| {
        format!(
            r#"int order(const void *a, const void *b) {{ return *(char *)a - *(char *)b; }}
        int main(void) {{ char s[9] = "", t[9] = "aB"; int n = 0; fgets(s, 9, stdin); {body}; printf("%d", n); }}"#
        )
    };
    for (call, same) in [
        (
            "n = !strcasecmp(s, t)",
            "n = s[0] == 'a' && (s[1] == 'b' || s[1] == 'B') && !s[2]",
        ),
        (
            "n = memcmp(s, t, 2) < 0",
            "n = s[0] < 'a' || s[0] == 'a' && s[1] < 'B'",
        ),
        (
            "n = memchr(s, 'b', 2) != 0",
            "n = s[0] == 'b' || s[1] == 'b'",
        ),
        (
            "n = strcspn(s, t)",
            "while (s[n] && s[n] != 'a' && s[n] != 'B') n++",
        ),
        (
            "n = strrchr(s, 'a') ? strrchr(s, 'a') - s : 7",
            "n = 7; for (int i = 0; s[i]; i++) if (s[i] == 'a') n = i",
        ),
        (
            r#"for (char *p = strtok(s, " "); p; p = strtok(0, " ")) n++"#,
            "for (int i = 0; s[i]; i++) n += s[i] != ' ' && s[i + 1] <= ' '",
        ),
        (
            r#"n = bsearch(s, " Ba", 3, 1, order) != 0"#,
            "n = s[0] != 'b'",
        ),
        (
            "qsort(s, 2, 1, order); n = s[0]",
            "n = s[0] < s[1] ? s[0] : s[1]",
        ),
        (
            "strncpy(t, s, 2); strncat(t, s, 1); n = strlen(t)",
            "n = s[1] ? 3 : 2",
        ),
        (
            "memmove(s + 1, s, 2); memset(s, 0, 1); n = s[0] + s[2]",
            "n = s[1]",
        ),
    ] {
        let proves = |submission: &str| {
            let certificate = Certificate::unrolling(Spacing::Exact);
            let check = |task: &Task| {
                proofmark_checker::check(task, certificate, &Budget::of_seconds(5.0)).is_ok()
            };
            analysis_input(r#"REGEX("[ aBb]{1,3}")"#, &with(same), &with(submission))
                .with_task(check)
                .unwrap()
        };
        assert!(proves(call), "{call}");
        assert!(
            !proves(&format!(
                "int odd = s[0] == 'b' && s[2] == 'B'; {call}; n += odd"
            )),
            "{call}"
        );
    }
}
