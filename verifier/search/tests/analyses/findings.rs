mod harmless;

use proofmark_model::Input;
use proofmark_model::verdict::CheckStatus;

use crate::analysis_input;

const READ: &str = r#"int x; scanf("%d", &x);"#;

/// Checks the findings with their witnesses, or the status if there are none. The body starts on
/// line 2.
#[track_caller]
fn check(body: &str, expected: &str) {
    let check = proofmark_search::check(&analysis_input(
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
        "if (x > 0 && x < 46342) putchar(x * x);",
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
        proofmark_search::check(&analysis_input("INT(-9, 9)", &both, &both))
            .check
            .findings
            .is_empty()
    );
}

#[test]
fn text_must_fit_its_field() {
    let body = |size| {
        format!(
            r#"struct {{ char name[{size}]; long age; }} p; sprintf(p.name, "%d", x == 31337 ? x : 0);"#
        )
    };
    check(
        &body(5),
        "OutOfBounds on 31337: line 2 writes past the end of an array of 5 bytes inside p",
    );
    check(&body(6), "clean");
}

#[test]
fn a_fault_in_provided_code_is_placed_at_the_students_call() {
    let source = format!(
        "#line 7 \"provided/at.c\"\nint at(int *p) {{ return *p; }}\n#line 3 \"a.c\"\nint main(void) {{ {READ} return at(x == 5 ? 0 : &x); }}"
    );
    let check = proofmark_search::check(&analysis_input("INT(0, 9)", READ, &source));
    let [finding] = &check.check.findings[..] else {
        panic!("{check:?}")
    };
    assert_eq!((&*finding.file, finding.line), ("a.c", 3));
    assert_eq!(
        finding.message,
        "line 3 leads to line 7 of provided/at.c, which reads through a null pointer"
    );
}

#[test]
fn the_solver_sees_through_the_library() {
    let found = |body: &str| {
        proofmark_search::check(&analysis_input("INT(100000, 999999)", READ, body))
            .check
            .findings
            .len()
    };
    let text = r#"char s[9], t[20] = "n="; scanf("%8s", s);"#;
    assert_eq!(
        found(&format!("{text} return 1 / (atoi(s) / 7 != 45678);")),
        1
    );
    assert_eq!(
        found(&format!(
            r#"{text} strcat(t, s); return 1 / !strstr(t, "=7391");"#
        )),
        1
    );
    assert_eq!(
        found(&format!(
            r#"{text} int a, b; sscanf(s, "%3d%d", &a, &b); return 1 / (a * 3 != 2001 || b != a + 5);"#
        )),
        1
    );
    let sorted = r#"int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
        int main(void) { int v[3] = {700000, 0, 5}; scanf("%d", v + 1); qsort(v, 3, sizeof *v, order); return 1 / (v[1] / 3 != 111111); }"#;
    assert_eq!(found(sorted), 1);
}

#[test]
fn the_solver_picks_a_command_line() {
    let source =
        "int main(int argc, char **argv) { return argc == 3 ? 1 / (argv[2][0] * 3 != 339) : 0; }";
    let check = proofmark_search::check(&analysis_input("INT(0, 9)", READ, source)).check;
    let [finding] = &check.findings[..] else {
        panic!("{check:?}")
    };
    assert!(
        matches!(&finding.witness, Input::Program { argv, .. } if argv.len() == 2 && argv[1].starts_with('q'))
    );
}
