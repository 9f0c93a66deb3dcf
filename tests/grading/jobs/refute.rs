//! Which failures refute, and how small their witnesses get.

use proofmark_model::Input;
use proofmark_model::verdict::{Reason, Refutation};

use proofmark_runner::{Prepared, Search, Variant};

use super::*;

/// Reads `n`, does this, and prints `n`.
fn echo(between: &str) -> String {
    format!(r#"int n; scanf("%d", &n); {between} printf("%d\n", n);"#)
}

fn numbers(reference: &str) -> Assignment {
    Assignment {
        tests: vec![test("1\n", None)],
        grammar: Some(blob("INT(0, 20) NEWLINE")),
        ..assignment(&echo(reference))
    }
}

fn search(assignment: &Assignment, submission: &str) -> Search {
    let context = context(assignment);
    let prepared = Prepared::load(&*BLOBS, ready(assignment).0).unwrap();
    let binary = context
        .build(&program(&echo(submission)), Variant::Plain)
        .unwrap()
        .unwrap();
    // The largest first, so that there is something to shrink.
    let mut trials = prepared.tests(&context).unwrap();
    trials.extend(prepared.pool(&context).unwrap().into_iter().rev());
    context.refute(&prepared, &binary, &trials).unwrap()
}

#[track_caller]
fn check_refuted(
    assignment: &Assignment,
    submission: &str,
    reason: Reason,
    witness: &str,
) -> Refutation {
    let Search::Refuted(refutation) = search(assignment, submission) else {
        panic!("not refuted");
    };
    assert_eq!(
        (refutation.reason, &refutation.witness),
        (reason, &Input::stdin(witness))
    );
    *refutation
}

#[test]
fn a_right_program_passes() {
    assert_eq!(search(&numbers(""), "n = n * 2 / 2;"), Search::Passed);
}

#[test]
fn witnesses_are_shrunk() {
    let mut assignment = numbers("");
    let wrong = check_refuted(&assignment, "if (n > 6) n = 6;", Reason::WrongOutput, "7\n");
    assert_eq!(
        (wrong.expected.as_deref(), wrong.actual.as_deref()),
        (Some("7\n"), Some("6\n"))
    );
    check_refuted(&assignment, "if (n > 6) abort();", Reason::Crash, "7\n");
    assignment.settings.limits.cpu_seconds = 1.0;
    check_refuted(&assignment, "if (n > 6) for (;;);", Reason::Timeout, "7\n");
}

#[test]
fn a_failed_test_is_its_own_witness() {
    let refutation = check_refuted(&numbers(""), "n++;", Reason::WrongOutput, "1\n");
    assert_eq!(refutation.test.as_deref(), Some("1"));
}

#[test]
fn shrinking_avoids_inputs_on_which_the_reference_is_undefined() {
    let reference = "volatile int big = 2147483647; if (n > 1 && n < 9) n += big;";
    check_refuted(
        &numbers(reference),
        "if (n > 1) n = 0;",
        Reason::WrongOutput,
        "9\n",
    );
}

#[test]
fn generated_inputs_never_refute_the_output_of_rand() {
    let dice = "if (n > 1) n = rand();";
    assert!(matches!(
        search(&numbers(""), dice),
        Search::Inconclusive(_)
    ));
    assert!(matches!(
        search(&numbers(dice), ""),
        Search::Inconclusive(_)
    ));
    check_refuted(
        &numbers(""),
        "if (n > 6 && rand()) abort();",
        Reason::Crash,
        "7\n",
    );
}

#[test]
fn a_limit_refutes_only_where_the_reference_needs_a_tenth() {
    let needs = |mib| format!("if (n == 20) *(volatile char *)malloc({mib} << 20) = 1;");
    check_refuted(&numbers(&needs(10)), &needs(300), Reason::Crash, "20\n");
    assert!(matches!(
        search(&numbers(&needs(50)), &needs(300)),
        Search::Inconclusive(_)
    ));
}

#[test]
fn a_slow_program_is_not_run_on_everything() {
    let slow = "int usleep(unsigned); usleep(2400000);";
    assert!(matches!(
        search(&numbers(""), slow),
        Search::Inconclusive(_)
    ));
}

#[test]
fn only_a_valid_input_that_fails_replays() {
    let assignment = numbers("volatile int big = 2147483647; if (n == 9) n += big;");
    let context = context(&assignment);
    let prepared = Prepared::load(&*BLOBS, ready(&assignment).0).unwrap();
    let binary = context
        .build(&program(&echo("if (n > 8) n = 0;")), Variant::Plain)
        .unwrap()
        .unwrap();
    let replays = |stdin: &&str| {
        context
            .replay(&prepared, &binary, &Input::stdin(*stdin))
            .unwrap()
            .is_some()
    };
    assert_eq!(
        ["8\n", "9\n", "10\n", "21\n", "10"]
            .into_iter()
            .filter(replays)
            .collect::<Vec<_>>(),
        ["10\n"]
    );
}

#[test]
fn a_program_that_always_gets_arguments_is_not_run_without() {
    let mut assignment = numbers("");
    assignment.tests[0].argv = vec!["a".into()];
    assert_eq!(
        search(&assignment, "if (argc < 2) abort();"),
        Search::Passed
    );
}
