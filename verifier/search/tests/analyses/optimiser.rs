//! What gcc's optimiser may know or assume, which a proof must allow for.

use proofmark_model::Method;

use crate::{analysis_input, verdict};

const LIST: &str = "INT(1, 1000, n) REP(n) SPACE INT(1, 1000) END";

/// Prints `value` for each number `x` of a list.
fn printing(declarations: &str, locals: &str, value: &str) -> String {
    format!(
        r#"{declarations} int main(void) {{ int n, x = 0; {locals} scanf("%d", &n);
           for (int i = 0; i < n; i++) {{ scanf("%d", &x); printf("%.17g\n", {value}); }} }}"#
    )
}

/// Whether they are proved equal to the last digit.
fn aligned(reference: &str, submission: &str) -> bool {
    let mut analysis_input = analysis_input(LIST, reference, submission);
    analysis_input.settings.budget.proof = 1.0;
    let found = verdict(&analysis_input, &[Method::Alignment, Method::Regression]);
    found != "bounded" && found != "assuming [ExactArithmetic]"
}

#[test]
fn a_constant_may_reach_the_math_library_through_a_variable_and_a_loop() {
    for (declarations, locals, value) in [
        (
            ["double e = 2;", "static double e = 2;"],
            ["", ""],
            "pow(x / 7.0, e)",
        ),
        (
            ["double v = 10;", ""],
            ["v++;", "double v = 10; v++;"],
            "log10(v)",
        ),
        (
            ["int k = 1;", ""],
            ["k++;", "int k = 1; k++;"],
            "pow(x / 7.0, k)",
        ),
    ] {
        let [one, other] = [0, 1].map(|side| printing(declarations[side], locals[side], value));
        assert!(!aligned(&one, &other), "{other}");
    }
}

#[test]
fn a_value_from_the_input_is_unknown_to_gcc() {
    for value in [
        "log10(x)",
        "pow(x / 7.0, n)",
        "pow(x / 7.0, 3)",
        "pow(2, i)",
    ] {
        let reference = printing("", "", value);
        let submission = reference.replace("int i = 0; i < n", "int i = 0; i <= n - 1");
        assert!(aligned(&reference, &submission), "{value}");
    }
}

#[test]
fn long_and_long_long_are_two_types_under_strict_aliasing() {
    let verdict = |source: &str| {
        let mut analysis_input = analysis_input("INT(0, 9)", "", source);
        analysis_input.settings.build.flags.push("-O2".into());
        verdict(&analysis_input, &[Method::Unrolling])
    };
    for confuses in [
        "long v = 1; long long *p = &v; *p = 0;",
        "long long v[2]; size_t *p = v; *p = 0;",
        "struct { long v; } s; long long *p; p = &s.v; *p = 0;",
        "long v; __typeof__(1LL) *p = &v; *p = 0;",
        "void f(long long *p) { *p = 0; } int main(void) { long v; f(&v); }",
        "long v; long long *f(void) { return &v; } int main(void) { *f() = 0; }",
    ] {
        assert!(verdict(confuses).contains("strict aliasing"), "{confuses}");
    }
    let one_type = "void f(long long *p, size_t n) { p[n] = (long)n; } int main(void) { long long v[2]; long n = 1; f(v, n); }";
    assert_eq!(verdict(one_type), "Unrolling");
}

#[test]
fn an_input_that_reaches_an_unsupported_construct_is_left_to_the_real_binary() {
    let reference = r#"int x; scanf("%d", &x); printf("%d", x);"#;
    let submission =
        r#"int x; scanf("%d", &x); if (x * 3 == 3703701) x = rand(); printf("%d", x);"#;
    let attempted = proofmark_search::prove(
        &analysis_input("INT(0, 9999999)", reference, submission),
        &[],
    );
    let witness = proofmark_model::Input::stdin(b"1234567".to_vec());
    assert_eq!(attempted.every_input, [witness]);
}
