//! Pairs that print differently: those that the `[output]` rule accepts are proved, and near misses
//! are not.
//!
//! No input is run, so only the proof can reject a near miss.

use proofmark_checker::{Certificate, check};
use proofmark_model::Method;
use proofmark_product::Task;
use proofmark_search::align;
use proofmark_smt::Budget;
use serde_json::{Value, json};

use crate::analysis_input;

const ONE: &str = "INT(-1000000, 1000000) NEWLINE";
const NATURAL: &str = "INT(0, 1000000) NEWLINE";
const LIST: &str = "INT(1, 1000, n) NEWLINE REP(n, SPACE) INT(-1000, 1000) END NEWLINE";
const REAL: &str = "FLOATP(-1000, 1000, 2, 2, x, FIXED) NEWLINE";
const LINE: &str = r#"REGEX("[a-z]{1,500}") NEWLINE"#;

/// Programs that differ only in what stands for `@` in `frame`.
struct Family<'f> {
    rule: Value,
    grammar: &'f str,
    frame: &'f str,
    method: Method,
}

impl Family<'_> {
    #[track_caller]
    fn check(&self, reference: &str, right: &[&str], wrong: &[&str]) {
        let is_proved = |submission: &str| {
            let [reference, submission] =
                [reference, submission].map(|part| self.frame.replace('@', part));
            let mut analysis_input = analysis_input(self.grammar, &reference, &submission);
            analysis_input.settings.output = serde_json::from_value(self.rule.clone()).unwrap();
            let budget = Budget::of_seconds(2.0);
            let prove = |task: &Task| {
                let spacing = task.spacing();
                match self.method {
                    Method::Alignment => align(task, &budget).is_some(),
                    _ => check(task, Certificate::unrolling(spacing), &budget).is_ok(),
                }
            };
            analysis_input.with_task(prove).unwrap()
        };
        let missed: Vec<_> = right.iter().filter(|each| !is_proved(each)).collect();
        let accepted: Vec<_> = wrong.iter().filter(|each| is_proved(each)).collect();
        assert!(accepted.is_empty(), "wrongly proved: {accepted:#?}");
        assert!(missed.is_empty(), "not proved: {missed:#?}");
    }
}

fn of_int(rule: Value, grammar: &str) -> Family<'_> {
    let (frame, method) = (r#"int x; scanf("%d", &x); @"#, Method::Unrolling);
    Family {
        rule,
        grammar,
        frame,
        method,
    }
}

fn of_double(rule: Value) -> Family<'static> {
    Family {
        frame: r#"double x; scanf("%lf", &x); @"#,
        ..of_int(rule, REAL)
    }
}

fn in_loops<'f>(rule: Value, grammar: &'f str, frame: &'f str) -> Family<'f> {
    Family {
        rule,
        grammar,
        frame,
        method: Method::Alignment,
    }
}

fn exact() -> Value {
    json!({"compare": "exact"})
}

fn pattern(pattern: &str) -> Value {
    json!({"pattern": pattern, "ignore_case": true})
}

#[test]
fn prompts_may_differ_around_a_number() {
    of_int(pattern(r"(-?\d+) is the"), ONE).check(
        r#"printf("Number? %d is the double\n", 2 * x);"#,
        &[
            r#"printf("You gave %d.\n%5d IS THE result", x, x + x);"#,
            r#"printf("%.2f, so %ld is the one", x / 3.0, 2L * x);"#,
        ],
        &[
            r#"printf("%d is the double", x);"#,
            r#"printf("1%d is the", 2 * x);"#,
            r#"printf("%d  is the", 2 * x);"#,
            r#"printf("%d is the, %d is the", 2 * x, 2 * x);"#,
        ],
    );
    of_int(pattern(r"(?:sum|total)\D*(-?\d+)"), ONE).check(
        r#"printf("Sum: %d\n", x);"#,
        // `\D*` takes the sign.
        &[
            r#"printf("The total of it is %8d", x);"#,
            r#"printf("sum%d", x < 0 ? -x : x);"#,
        ],
        &[
            r#"printf("The sum of 1 number: %d", x);"#,
            r#"printf("sum %02d", x);"#,
        ],
    );
    of_int(pattern(r"(-?\d+)\s*$"), ONE).check(
        r#"printf("%d\n", x + 1);"#,
        &[r#"printf("After %d comes %-6d\n\n", x, x + 1);"#],
        &[r#"printf("%d.", x + 1);"#, r#"printf("%d%d", x, x + 1);"#],
    );
}

#[test]
fn groups_keep_their_places_and_assertions_hold() {
    of_int(pattern(r"has an? ([A-F]) grade|(failed)"), NATURAL).check(
        r#"if (x > 4) puts("Failed"); else printf("Student has a %c grade", 'A' + x);"#,
        &[r#"if (x < 5) printf("%d: he has an %c grade!", x, 'a' + x); else puts("he FAILED");"#],
        &[r#"if (x > 5) puts("failed"); else printf("has a %c grade", 'A' + x);"#],
    );
    of_int(pattern("a(1)|b(1)"), ONE).check(
        r#"puts("a1");"#,
        &[r#"puts("ba1");"#],
        &[r#"puts("b1");"#],
    );
    of_int(pattern(r"(?m)^(\d)$"), NATURAL).check(
        r#"printf("Digits:\n%d\n", x);"#,
        &[r#"if (x < 10) printf("%c", '0' + x);"#],
        &[
            r#"printf("Digits: %d\n", x);"#,
            r#"printf("%d\n", x % 10);"#,
        ],
    );
    of_int(pattern(r"\b(yes|no)\b"), ONE).check(
        r#"puts(x ? "yes" : "no");"#,
        &[r#"printf("Is %d not zero? %s.", x, x ? "Yes" : "No");"#],
        &[r#"printf("%d%s", x, x ? "yes" : "no");"#],
    );
    of_int(pattern(r"check ?sum is (.)"), NATURAL).check(
        r#"printf("Check sum is %c\n", x % 64 + 32);"#,
        &[r#"printf("'%c': the checksum is %c.", x % 26 + 'a', 32 + x % 64);"#],
        &[r#"printf("checksum is '%c'", x % 64 + 32);"#],
    );
}

#[test]
fn case_matters_where_the_pattern_says_so() {
    of_int(pattern(r"(?-i)a(\d)"), ONE).check(r#"puts("a1");"#, &[], &[r#"puts("A1");"#]);
    of_int(pattern(r"(?-i)(?u:\b)a(\d)"), ONE).check(
        r#"puts("a1");"#,
        &[r#"puts("a1");"#],
        &[r#"puts("A1");"#],
    );
    of_int(json!({"pattern": "=(.)"}), ONE).check(
        r#"puts("=a");"#,
        &[r#"puts("x=a");"#],
        &[r#"puts("=A");"#],
    );
}

#[test]
fn floats_pass_through_patterns() {
    let reference = r#"printf("Area: %.2f\n", x * x / 3);"#;
    let right = [r#"printf("2 sides give %9.2f m2", x * x / 3);"#];
    let wrong = [
        r#"printf("%.3f", x * x / 3);"#,
        r#"printf("%.2f gives %.2f", x, x * x / 3);"#,
    ];
    of_double(pattern(r"(-?\d+\.\d+)")).check(reference, &right, &wrong);
    of_double(pattern(r"(\d+)\.(\d)")).check(reference, &right, &wrong);
    of_double(pattern(r"is (-?\d+\.?\d*)")).check(
        r#"printf("It is %g\n", x * 7);"#,
        &[r#"printf("Seven times %g is %g units", x, 7 * x);"#],
        &[r#"printf("It is %f\n", x * 7);"#],
    );
}

#[test]
fn prompts_and_matches_may_be_inside_loops() {
    let frame = r#"int n, x, s = 0; scanf("%d", &n); for (int i = 0; i < n; i++) { @ }"#;
    in_loops(pattern(r"(?:sum|total) is (-?\d+)"), LIST, frame).check(
        r#"printf("Next: "); scanf("%d", &x); s += x; printf("Sum is %d\n", s);"#,
        &[
            r#"printf("Enter number %d of %d: ", i + 1, n); scanf("%d", &x); s += x; printf("With %d the total is %d", x, s); putchar('.');"#,
            r#"scanf("%d", &x); s += x; printf(" sum is %d", s);"#,
        ],
        &[r#"printf("%d: ", i); scanf("%d", &x); s += x; printf("sum is %d", s);"#, r#"scanf("%d", &x); s += x; if (i != 700) printf("sum is %d\n", s);"#],
    );
}

#[test]
fn a_capture_may_grow_in_a_loop() {
    let frame = r#"int c; @"#;
    let echo = |before, each, after| {
        format!(
            r#"printf("{before}"); while ((c = getchar()) != '\n') {{ {each} }} printf("{after}");"#
        )
    };
    in_loops(pattern(r"<(\w+)>"), LINE, frame).check(
        &echo("<", "putchar(c);", ">"),
        &[&echo("Your word: <", "putchar(toupper(c));", ">.")],
        &[
            &echo("<", "putchar(c);", ""),
            &echo("<", "putchar(c == 'q' ? 'p' : c);", ">"),
            &echo("<a", "putchar(c);", ">"),
        ],
    );
    in_loops(pattern(r"(\w+) is done"), LINE, frame).check(
        &echo("", "", "all is done"),
        &[&echo("Read ", "putchar(c);", ", and all is done")],
        &[&echo("Read ", "putchar(c);", "all is done")],
    );
}

#[test]
fn white_space_may_be_printed_in_a_loop() {
    let frame = r#"int n; scanf("%d", &n); for (int i = 0; i < n; i++) @"#;
    let star = r#"putchar(' '); puts("*");"#;
    in_loops(json!({}), NATURAL, frame).check(
        star,
        &[r#"putchar(' '); printf("* ");"#],
        &[r#"putchar('\t'); puts("*");"#, r#"; puts("*");"#],
    );
    in_loops(json!({}), NATURAL, frame).check(
        r#"; puts("\n*");"#,
        &[r#"putchar(' '); puts("\n*");"#],
        &[r#"putchar('\n'); puts("\n*");"#],
    );
    in_loops(json!({"compare": "tokens"}), NATURAL, frame).check(
        star,
        &[r#"; puts("*");"#],
        &[r#"putchar('.'); puts("*");"#],
    );
}

#[test]
fn integers_may_be_padded_by_hand() {
    let padded = r#"printf("%02d:", x);"#;
    let by_hand = r#"if (x < 10) printf("0%d:", x); else printf("%d:", x);"#;
    let precise = r#"printf("%.2d:", x);"#;
    of_int(exact(), NATURAL).check(
        padded,
        &[by_hand, precise, r#"printf("%d%d:", x / 10, x % 10);"#],
        &[&by_hand.replace('<', "<="), r#"printf("%2d:", x);"#],
    );
    of_int(exact(), ONE).check(padded, &[], &[by_hand, precise]);
    of_int(exact(), ONE).check(
        r#"printf("%d", x);"#,
        &[r#"if (x < 0) printf("-%d", -x); else if (x) printf("%1d", x); else putchar('0');"#],
        &[r#"printf("%.0d", x);"#],
    );
    of_int(exact(), "INT(0, 255) NEWLINE").check(
        r#"printf("%02X", x);"#,
        &[r#"printf("%X%X", x / 16, x % 16);"#],
        &[r#"printf("%02x", x);"#],
    );
}

#[test]
fn a_long_number_may_be_printed_digit_by_digit() {
    let frame = r#"long x; scanf("%ld", &x); @"#;
    let digits = "char d[20]; int n = 0; do d[n++] = '0' + x % 10; while (x /= 10); while (n) putchar(d[--n]);";
    Family {
        frame,
        ..of_int(exact(), "INT(0, 999999999999) NEWLINE")
    }
    .check(
        r#"printf("%ld", x);"#,
        &[digits],
        &[&digits.replace("n = 0;", "n = 0; x %= 100000000000;")],
    );
}

#[test]
fn a_field_is_white_space() {
    let plain = r#"printf("%d %d\n", x, x / 2);"#;
    of_int(json!({"compare": "tokens"}), ONE).check(
        plain,
        &[
            r#"printf("%5d %-5d", x, x / 2);"#,
            r#"printf("\n%d%9d", x, x / 2);"#,
        ],
        &[r#"printf("%d%7d", x, x / 2);"#],
    );
    of_int(json!({}), ONE).check(
        plain,
        &[r#"printf("%d %-5d\n", x, x / 2);"#],
        &[r#"printf("%-2d %d\n", x, x / 2);"#],
    );
    of_double(json!({"compare": "tokens"})).check(
        r#"printf("= %.1f", x);"#,
        &[r#"printf("=%8.1f", x);"#],
        &[r#"printf("=%6.1f", x);"#],
    );
}

#[test]
fn a_float_may_be_printed_as_text_or_as_an_integer() {
    of_double(exact()).check(
        r#"printf("%.2f", x);"#,
        &[r#"if (x > 0 && x < 0.004) printf("0.00"); else printf("%.2f", x);"#],
        &[r#"if (x > -0.1 && x < 0.004) printf("0.00"); else printf("%.2f", x);"#],
    );
    of_int(exact(), NATURAL).check(
        r#"printf("%d.0", x);"#,
        &[
            r#"printf("%.1f", (float)x);"#,
            r#"printf("%.0f.0", (double)x);"#,
        ],
        &[r#"printf("%g.0", (double)x);"#],
    );
}

#[test]
fn a_tolerance_forgives_precision() {
    let reference = r#"printf("is %.4f\n0.50", x / 3);"#;
    let coarse = r#"printf("is %.2f\n0.5", x / 3);"#;
    of_double(json!({"float_tolerance": 0.01})).check(
        reference,
        &[coarse, r#"printf("is %f\n.5", x / 3);"#],
        &[r#"printf("is %.1f\n0.5", x / 3);"#],
    );
    of_double(json!({"float_tolerance": 0.001})).check(reference, &[], &[coarse]);
    let tolerant = || of_double(json!({"float_tolerance": 0.01}));
    tolerant().check(
        r#"printf("%.4f", x);"#,
        &[r#"printf("%.3f", (float)x);"#],
        &[],
    );
    tolerant().check(r#"printf("=%.4f", x);"#, &[], &[r#"printf("=%.3f", x);"#]);
    tolerant().check(r#"printf("%.4fm", x);"#, &[], &[r#"printf("%.3fm", x);"#]);
    of_double(json!({"float_tolerance": 0.01, "pattern": r"=(-?[\d.]+)"})).check(
        r#"printf("=%.4fm", x);"#,
        &[r#"printf("x=%.3f", x);"#],
        &[r#"printf("x=%.1f", x);"#],
    );
}

#[test]
fn small_integers_are_exact_as_floats() {
    let family = of_int(exact(), ONE);
    family.check(
        r#"printf("%d %d", 3 * x + 1, x > 2);"#,
        &[
            r#"float f = x; printf("%.0f %d", f + f + f + 1, f > 2.5);"#,
            r#"printf("%d %d", (int)(3.0 * x + 1), x / 3.0 >= 1);"#,
        ],
        &[
            r#"printf("%.0f %d", (300.0f * x + 1) - 297.0f * x, x > 2);"#,
            r#"printf("%d %d", 3 * x + 1, x / 3.0 > 1);"#,
        ],
    );
    family.check(
        r#"printf("%04d", -2 * x);"#,
        &[r#"printf("%04.0f", 1 - 2.0 * x - 1);"#],
        &[r#"printf("%04.0f", -2.0 * x);"#],
    );
    family.check(
        r#"printf("%.2f", (double)x / 7);"#,
        &[r#"printf("%.2f", 1.0 * x / 7);"#],
        &[r#"printf("%.2f", x / 7.0f);"#],
    );
    of_int(exact(), NATURAL).check(
        r#"printf("%d %d %ld %d", x / 10, (x + 1) / 2, (long)x * x, x >= 49);"#,
        &[r#"printf("%d %.0f %.0f %d", (int)(x / 10.0), ceil(x / 2.0), pow(x, 2), 7 <= sqrt(x));"#],
        &[r#"printf("%d %.0f %.0f %d", (int)(x / 10.0), ceil(x / 2.0), pow(x, 2), 7 < sqrt(x));"#],
    );
}

#[test]
fn floats_obey_the_laws_that_hold_and_no_others() {
    of_double(exact()).check(
        r#"printf("%f %f %f", x, x * 0.5, 2 * x);"#,
        &[r#"printf("%f %f %f", x * 1, x / 2, x + x);"#],
        &[r#"printf("%f %f %f", x / 3 * 3, x / 2, x + x);"#],
    );
    of_double(exact()).check(
        r#"printf("%a", x * x);"#,
        &[],
        &[r#"printf("%a", pow(x, 2));"#],
    );
    Family {
        frame: r#"float x, y; scanf("%f", &x); @; printf("%a", y);"#,
        ..of_double(exact())
    }
    .check(
        "y = x * x / 3",
        &[
            "y = pow(x, 2); y = y / 3.0",
            "double d = x; y = d; y *= y; y /= 3",
        ],
        &["y = pow(x, 2) / 3", "y = x * x * (1 / 3.0f)"],
    );
}
