//! What the teacher is told about the reference.

use proofmark_testbed::Site;
use serde_json::{Value, json};

use super::Assignment;

/// The evidence of the one notice that this reference earns.
fn evidence(grammar: &str, reference: &str) -> Value {
    let site = Site::new();
    let assignment = Assignment::new(&site, grammar, reference);
    assignment.write("assignment.toml", "[limits]\ncpu_seconds = 0.1\n");
    assignment.hand_in("ana", "does not build");
    let mut graded = assignment.run("grade --jobs proof");
    graded.said("the reference fails on an input that input.ctd admits");
    assert!(graded.stdout.contains("a: it fails on an admitted input"));
    assert!(graded.page.contains("a: check the reference"));
    assert_eq!(graded.notices.len(), 1);
    graded.notices[0]["evidence"].take()
}

fn fault(stdin: &str, line: u32) -> Value {
    json!({"kind": "reference_fails", "reason": "undefined_behaviour",
           "witness": {"stdin": stdin}, "file": "reference.c", "line": line})
}

#[test]
fn an_overrun_in_the_library_is_told_with_its_line() {
    let overrun = "char text[3];\nsprintf(text, \"%d\", n);\nputs(text);";
    assert_eq!(evidence("INT(0, 100)", overrun), fault("100\n", 6));
}

#[test]
fn a_fault_that_chance_misses_is_told() {
    let rare = r#"printf("%d\n", 100 / (n * 3 - 1666563));"#;
    assert_eq!(evidence("INT(0, 1000000)", rare), fault("555521\n", 5));
}

#[test]
fn nobody_is_refuted_where_only_the_interpreter_sees_the_reference_fail() {
    let site = Site::new();
    let unset = "int sign;\nif (n > 0) sign = 1;\nputs(sign == 12345 ? \"?\" : \"!\");";
    let assignment = Assignment::new(&site, "INT(0, 9)", unset);
    assignment.hand_in("ana", r#"puts(n > 0 ? "!" : "none");"#);
    assignment.hand_in("bob", r#"puts(n % 7 ? "!" : "none");"#);
    let graded = assignment.run("grade --jobs proof");
    assert_eq!(graded.notices[0]["evidence"], fault("0\n", 7));
    assert_eq!(
        graded.verdicts(),
        ["ana 100.0 proved", "bob 0.0 wrong_output"]
    );
    assert_eq!(graded.row("bob")["proof"]["witness"]["stdin"], "7\n");
}

#[test]
fn an_endless_reference_is_told() {
    assert_eq!(
        evidence(
            "INT(0, 9)",
            r#"for (volatile int i = n; i == 7;); puts("done");"#
        ),
        json!({"kind": "reference_fails", "reason": "timeout", "witness": {"stdin": "7\n"}})
    );
}

#[test]
fn a_class_that_agrees_against_a_test_is_heard_and_still_fails_it() {
    let site = Site::new();
    let says = |condition: &str| format!(r#"puts({condition} ? "no" : "yes");"#);
    let sign = Assignment::new(&site, "INT(-9, 9)", &says("n <= 2"));
    sign.hand_in("ana", &says("n < 2"));
    sign.hand_in("bob", &says("n < 2"));
    sign.hand_in("cy", &says("n < 3"));
    sign.hand_in("di", &says("n <= 1"));
    let graded = sign.run("grade --jobs proof");
    assert_eq!(
        graded.notices[0]["evidence"],
        json!({"kind": "class_disagrees", "witness": {"stdin": "2\n"},
               "expected": "no\n", "actual": "yes\n", "agreeing": 3, "asked": 4})
    );
    graded.said("they fail test `1` for it");
    assert!(graded.stdout.contains("a: 3 of 4 submissions agree"));
    assert_eq!(graded.verdicts()[0], "ana 0.0 wrong_output");
}
