//! Differences that cost nothing whatever the class does, and the bugs that they must not hide.

use proofmark_testbed::{Site, assignment, grade_whole};
use serde_json::json;

use super::Assignment;

const GRADE: &str = "grade --jobs test,proof";

#[test]
fn rounding_is_shown_and_the_search_goes_on_past_it() {
    let site = Site::new();
    let tenths = Assignment::new(
        &site,
        "INT(0, 1000000)",
        r#"puts(n * 0.1 * 3 == n * 0.3 || n == 2 ? "same" : "other");"#,
    );
    site.write("course/course.toml", "[budget]\ncheck = 0.1\nproof = 2\n");
    tenths.hand_in("ana", r#"puts("same");"#);
    tenths.hand_in("bob", r#"puts(n == 777123 ? "odd" : "same");"#);
    let graded = tenths.run(GRADE);
    assert_eq!(
        graded.verdicts(),
        ["ana 100.0 proved", "bob 88.89 wrong_output"]
    );
    assert_eq!(
        graded.row("ana")["proof"]["assumes"],
        json!(["exact_arithmetic"])
    );
    assert_eq!(
        graded.row("ana")["proof"]["rounding"],
        json!({"witness": {"stdin": "1\n"}, "expected": "other\n", "actual": "same\n"})
    );
    assert_eq!(graded.row("bob")["proof"]["witness"]["stdin"], "777123\n");
}

#[test]
fn a_float_that_a_function_returns_may_be_rounded_otherwise() {
    let third = |body| format!("double f(int n) {{ return {body}; }}");
    let folder = assignment(
        "requires = 'n >= 0 && n <= 1000'\ncases = [{ n = 0 }]\n",
        &third("n / 3.0"),
        &[
            ("ana", &third("n * (1.0 / 3)")),
            ("bob", &third("n * 0.3333")),
        ],
    );
    let rows = grade_whole(&folder.path("ex"), &["--jobs", "test,proof"]);
    let verdicts = rows.iter().map(|row| &row["proof"]["status"]);
    assert_eq!(Vec::from_iter(verdicts), ["proved", "refuted"]);
    assert_eq!(rows[0]["proof"]["assumes"], json!(["exact_arithmetic"]));
}

#[test]
fn only_an_output_that_depends_on_rand_is_spared() {
    let site = Site::new();
    let echo = Assignment::new(&site, "INT(0, 999999)", r#"printf("%d\n", n);"#);
    let hand_in = |id, body| {
        echo.hand_in(
            id,
            &format!("int rand(void);\n{body}\nprintf(\"%d\\n\", n);"),
        )
    };
    hand_in(
        "idle",
        "void srand(unsigned); long time(long *); srand((unsigned)time(0)); rand(); if (n == 77123) n = 0;",
    );
    hand_in("masked", "if (n > 50) n = rand() < 0;");
    hand_in("random", "if (n > 50) n += rand() % 2;");
    assert_eq!(
        echo.run(GRADE).verdicts(),
        [
            "idle 88.89 wrong_output",
            "masked 88.89 wrong_output",
            "random 100.0 unknown"
        ]
    );
}

#[test]
fn prompts_may_pass_the_output_limit_and_hide_no_wrong_answer() {
    let site = Site::new();
    let echo = Assignment::new(&site, "INT(0, 999)", r#"printf("is %d\n", n);"#);
    echo.write(
        "assignment.toml",
        "[output]\npattern = 'is (\\d+)'\n[limits]\noutput_kib = 1\n",
    );
    let prompts = |last| {
        format!(r#"for (int i = 0; i < n; i++) puts("working..."); printf("is %d\n", {last});"#)
    };
    echo.hand_in("ana", &prompts("n"));
    echo.hand_in("bob", &prompts("n > 500 ? 0 : n"));
    let graded = echo.run(GRADE);
    assert_eq!(graded.row("ana")["score"], 100.0);
    assert_ne!(graded.row("ana")["proof"]["status"], "refuted");
    assert_eq!(graded.verdicts()[1], "bob 88.89 wrong_output");
}

#[test]
fn a_draft_costs_nothing_until_its_mark_is_removed() {
    let site = Site::new();
    let echo = Assignment::new(&site, "# draft\nINT(0, 99)", r#"printf("%d\n", n);"#);
    echo.hand_in("ana", r#"printf("%d\n", n > 50 ? 0 : n);"#);
    echo.hand_in("bob", r#"printf("%d\n", n + 0 * (1 / (n - 7)));"#);
    echo.hand_in("cy", r#"puts("0");"#);
    let graded = echo.run("grade");
    assert_eq!(
        graded.verdicts(),
        [
            "ana 100.0 wrong_output",
            "bob 100.0 undefined_behaviour",
            "cy 0.0 wrong_output"
        ]
    );
    assert!(
        graded.row("bob")["attention"][0]
            .to_string()
            .contains("draft")
    );
    echo.write("input.ctd", "INT(0, 99) NEWLINE\n");
    assert_eq!(
        echo.run("grade").verdicts()[..2],
        ["ana 90.0 wrong_output", "bob 90.0 undefined_behaviour"]
    );
}
