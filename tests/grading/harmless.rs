//! Faults that cost no points, from the course to the row: under the sanitizers, on tests, and in properties.

use proofmark_testbed::{Site, assignment, grade_whole, items};
use serde_json::Value;

/// `_Generic` keeps the interpreter from running the program.
const OPAQUE: &str = "n += _Generic(n, int: 0);";

/// The body is on line 4.
fn program(start: &str, body: &str) -> String {
    format!(
        "#include <stdio.h>\n#include <stdlib.h>\n\
         int main(void) {{ int n; if (scanf(\"%d\", &n) != 1) return 1; {start}\n\
         {body}\nprintf(\"%d\\n\", n); return 0; }}\n"
    )
}

/// Grades programs that repeat a number from 0 to 9. The one test is 2.
fn rows(settings: &str, reference: &str, submissions: &[String]) -> Vec<Value> {
    let folder = Site::new();
    let write = |path: &str, text: &str| folder.write(&format!("echo/{path}"), text);
    let budget = "[budget]\ncheck = 0.2\nproof = 0.5\n";
    write("assignment.toml", &format!("{budget}{settings}"));
    write("reference.c", reference);
    write("input.ctd", "INT(0, 9) NEWLINE\n");
    write("tests/1.in", "2\n");
    for (number, source) in submissions.iter().enumerate() {
        write(&format!("submissions/s{number}.c"), source);
    }
    grade_whole(&folder.path(""), &["--jobs", "test,check,proof"])
}

/// The score, the findings, and in brackets the warnings, each with its line.
fn summary(row: &Value) -> String {
    let place = |it: &Value| format!("{}:{}", it["kind"].as_str().unwrap(), it["line"]);
    let findings = items(&row["check"]["findings"]).iter().map(place);
    let warnings = items(&row["check"]["warnings"]).iter();
    let warnings = warnings.map(|it| format!("({})", place(it)));
    let all = [row["score"].to_string()].into_iter().chain(findings);
    all.chain(warnings).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check_natively(settings: &str, reference: &str, cases: &[(&str, &str)]) {
    let sources: Vec<_> = cases.iter().map(|case| program(OPAQUE, case.0)).collect();
    let rows = rows(settings, &program(OPAQUE, reference), &sources);
    assert_eq!(rows.len(), cases.len());
    for (row, (body, expected)) in rows.iter().zip(cases) {
        assert_eq!(summary(row), *expected, "{body}\n{row}");
    }
}

#[test]
fn the_sanitizers_charge_an_overflow_only_if_its_value_matters() {
    #[rustfmt::skip]
    check_natively("", "", &[
        ("n = (n << 30 >> 30) * 0 + n; int sign = n << 31;", "100.0 (invalid_shift:4)"),
        ("int unused = n * 1000000000;", "100.0 (signed_overflow:4)"),
        ("int unused = n * 1e9;", "100.0 (signed_overflow:4)"),
        ("int unused = n * 1000000000;\nint v[9]; v[n] = 1;", "90.0 out_of_bounds:5 (signed_overflow:4)"),
        ("int unused = n * 1000000000;\nint sum = n + 2147483640; n = sum - 2147483640L;", "90.0 signed_overflow:5 (signed_overflow:4)"),
        ("int large = n * 1e9; n = large / 1000000000;", "90.0 signed_overflow:4"),
    ]);
}

#[test]
fn the_sanitizers_charge_an_overflow_in_the_exit_status_only_if_that_counts() {
    let exits = r#"printf("%d\n", n); int large = n * 1073741824; exit(large);"#;
    check_natively("", "", &[(exits, "100.0 (signed_overflow:4)")]);
    let must_be_zero = "[output]\nexit_code = 'zero'\n";
    check_natively(must_be_zero, "", &[(exits, "90.0 signed_overflow:4")]);
}

#[test]
fn a_strict_teacher_charges_what_the_sanitizers_see_unless_the_reference_has_it() {
    #[rustfmt::skip]
    check_natively("[check]\nstrict = true\n", "volatile int sign = n << 31;", &[
        ("int sign = n << 31;", "100.0 (invalid_shift:4)"),
        ("int unused = n * 1000000000;", "90.0 signed_overflow:4"),
    ]);
}

#[test]
fn only_an_overflow_that_the_reference_uses_makes_an_input_invalid() {
    let wrong = "if (n == 7) n = 0;";
    let unused = "volatile int unused = n * 1000000000;";
    check_natively(
        "",
        unused,
        &[(wrong, "90.0"), (unused, "100.0 (signed_overflow:4)")],
    );
    let used = "volatile int large = n * 1000000000; n = large / 1000000000;";
    check_natively("", used, &[(wrong, "100.0"), (used, "100.0")]);
}

#[test]
fn a_copy_of_a_faulty_reference_scores_100() {
    #[rustfmt::skip]
    let faults = [
        ("int v[2]; v[n] = 1;", "out_of_bounds"),
        ("int *p = calloc(1, 4); if (!p) return 1; free(p); int stale = *p;", "use_after_free"),
        ("int zero = n - 2; int quotient = 1 / zero;", "division_by_zero"),
    ];
    for (body, kind) in faults {
        let copies = ["", OPAQUE].map(|start| format!("\n{}", program(start, body)));
        // The interpreter runs one reference and one copy, and the sanitizers the others.
        for start in ["", OPAQUE] {
            for row in rows("", &program(start, body), &copies) {
                assert_eq!(summary(&row), format!("100.0 ({kind}:5)"), "{row}");
            }
        }
    }
}

#[test]
fn a_copy_of_a_reference_with_an_unused_overflow_is_bounded() {
    let source = program("", "int unused = n * 1000000000;");
    let row = &rows("", &source, std::slice::from_ref(&source))[0];
    assert_eq!(summary(row), "100.0 (signed_overflow:4)");
    assert_eq!(row["proof"]["status"], "bounded");
}

#[test]
fn a_property_is_charged_only_where_the_reference_keeps_it() {
    let settings = "requires = 'x == 0'\n[[property]]\nname = 'grows'\nforall = 'int v'\n\
                    requires = 'v >= 0 && v <= 20'\nensures = 'f(v) > v'";
    let reference = "int f(int x) { return 2 * x; }";
    let worse = "int f(int x) { return x == 15 ? 0 : 2 * x; }";
    let folder = assignment(
        settings,
        reference,
        &[("same", reference), ("worse", worse)],
    );
    let graded = folder.grade("ex", "out", &["--jobs", "test,check,proof"]);
    let [same, worse] = &graded.rows[..] else {
        panic!("{}", graded.stderr)
    };
    assert_eq!(same["score"], 100.0, "{same}");
    assert_eq!(same["properties"]["grows"]["status"], "unknown");
    assert_eq!(worse["score"], 90.0, "{worse}");
    assert_eq!(worse["properties"]["grows"]["witness"]["args"]["v"], 15);
}

#[test]
fn the_sanitizers_allow_the_end_of_a_matrix_and_no_access_to_it() {
    #[rustfmt::skip]
    check_natively("", "", &[
        ("int m[2][2]; for (int *p = &m[0][0]; p < &m[2][0]; p++) *p = n;", "100.0"),
        ("int m[2][2]; m[n / 4][0] = n;", "90.0 out_of_bounds:4"),
        ("int m[2][2]; int *end = &m[2][0];\nm[0][n / 4] = n;", "90.0 out_of_bounds:5"),
    ]);
}
