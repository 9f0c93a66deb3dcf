use proofmark_course::Input;
use proofmark_plan::verdict::CheckStatus;

use crate::brief;

const READ: &str = r#"int x; scanf("%d", &x);"#;

/// The body starts on line 2. Gives each finding with its witness, or the status.
#[track_caller]
fn check(body: &str, expected: &str) {
    let check = proofmark_analysis::check(&brief(
        "INT(-100000, 100000)",
        READ,
        &format!("{READ}\n{body}"),
    ))
    .check;
    let shown = check.findings.iter().map(|finding| {
        let Input::Program { stdin, .. } = &finding.witness else {
            panic!()
        };
        format!(
            "{:?} on {}: {}",
            finding.kind,
            String::from_utf8_lossy(stdin),
            finding.message
        )
    });
    let actual = match check.status {
        CheckStatus::Bugs => shown.collect::<Vec<_>>().join("\n"),
        CheckStatus::Clean { .. } => "clean".into(),
        other => format!("{other:?}"),
    };
    assert_eq!(actual, expected);
}

#[test]
fn each_fault_has_its_line_a_sentence_and_a_small_input() {
    check(
        "int v[10];\nif (x >= 0 && x <= 10) v[x] = 1;",
        "OutOfBounds on 10: line 3 writes v[10], but v has 10 elements, 0 to 9",
    );
    check(
        "return 100 / (x * 7 - 86415);",
        "DivisionByZero on 12345: line 2 divides by zero",
    );
    check(
        "if (x > 0 && x < 46342) return x * x;",
        "SignedOverflow on 46341: line 2 computes 46341 * 46341, which does not fit in int",
    );
    check(
        "int s, t;\nif (x * 3 != 6006) s = 1;\nt = s;\nreturn t > 0 ? 1 : 2;",
        "Uninitialized on 2002: line 4 reads s before it is given a value, and line 5 depends on it",
    );
}

#[test]
fn a_row_is_left_although_the_matrix_is_not() {
    check(
        "int m[4][4] = {0}; return x == 4 ? m[0][x] : 0;",
        "OutOfBounds on 4: line 2 reads m[0][4], but m[0] has 4 elements, 0 to 3",
    );
}

#[test]
fn what_is_defined_is_no_finding() {
    check(
        "unsigned u = x; u *= 4000000000u; char c = x; return u + c;",
        "clean",
    );
    check(
        "int unset, copy = unset; double d = x / 0.0; return d > 0;",
        "clean",
    );
    check(
        "int v[3] = {0}; return x >= 0 && x < 3 ? v[x] : &v[3] - v;",
        "clean",
    );
}

#[test]
fn an_input_on_which_the_reference_fails_is_not_valid() {
    let both = format!("{READ} return 10 / x;");
    assert!(
        proofmark_analysis::check(&brief("INT(-9, 9)", &both, &both))
            .check
            .findings
            .is_empty()
    );
}
