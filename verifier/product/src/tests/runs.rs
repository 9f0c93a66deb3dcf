//! Whole runs: on each concrete input, and on one symbolic input.

use insta::assert_snapshot;
use proofmark_model::Input;
use proofmark_smt::{Answer, Arithmetic, Solver};
use proofmark_symbolic::Explorer;

use super::Inputs::{Grammar, Requires};
use super::{budget, check, describe};
use crate::{Product, Side, Task, Verdict};

fn shown(input: &Input) -> String {
    match input {
        Input::Program { stdin, .. } => format!("\"{}\"", stdin.escape_ascii()),
        Input::Call(args) => format!("f({})", args["n"]),
    }
}

/// Runs both programs on each valid input, on the interpreter.
fn each_input(task: &Task) -> Vec<String> {
    let run = |input: Input| {
        let verdict = match task.compare(&input, &budget().share(0.01)) {
            Verdict::Fault(fault) => format!("{:?}", fault.kind),
            verdict => format!("{verdict:?}"),
        };
        format!("{}: {verdict}", shown(&input))
    };
    Vec::from_iter(task.domain.enumerate(1000).unwrap().into_iter().map(run))
}

/// Follows every path through both programs, and lists the alarms with an input for each.
fn alarms(task: &Task) -> Vec<String> {
    let product = Product::new(task, task.spacing()).unwrap();
    let (mut solver, mut lines) = (Solver::new(Arithmetic::Exact, budget()), Vec::new());
    let mut explorer = Explorer::new(usize::MAX);
    while let Some(mut path) = explorer.next(&mut solver) {
        let Ok(mut state) = product.start(&mut path, &[Side::Reference, Side::Submission]) else {
            continue;
        };
        _ = product.complete(&mut path, &mut state);
        for alarm in std::mem::take(&mut path.alarms) {
            assert_eq!(solver.check(&alarm.facts, alarm.condition), Ok(Answer::Sat));
            let input = product.input(&state, &mut solver.model().unwrap()).unwrap();
            lines.push(format!("{}: {}", shown(&input), describe(&alarm.cause)));
        }
    }
    lines.sort();
    lines
}

const DIVIDES: &str = "int f(int n) { return 12 / n; }";

#[test]
fn each_input_has_a_verdict() {
    let submission = "int f(int n) {
        if (n == 2) return 5;
        if (n == 3) return 12 / (n - 3);
        while (n == 4) {}
        return 12 / n;
    }";
    assert_snapshot!(check(Requires("0 <= n && n <= 4"), [DIVIDES, submission], each_input), @r"
    f(0): Invalid
    f(1): Right
    f(2): Wrong
    f(3): DivisionByZero
    f(4): Slow
    ");
}

#[test]
fn a_symbolic_run_finds_the_rare_inputs_that_go_wrong() {
    let submission = "int f(int n) {
        if (n == 123456) return 1;
        if (n == -77) return 12 / (n + 77);
        return 12 / n;
    }";
    // The submission also divides by zero in f(0). So does the reference, which makes that input invalid.
    assert_snapshot!(check(Requires("1"), [DIVIDES, submission], alarms), @r"
    f(-77): DivisionByZero in line 3
    f(123456): the results differ
    ");
    assert_snapshot!(check(Requires("n < 0"), [DIVIDES, submission], alarms), @"f(-77): DivisionByZero in line 3");
}

#[test]
fn both_kinds_of_run_compare_output_by_the_output_rule() {
    let reference = r#"int main(void) { int n; scanf("%d", &n); printf("%d\n", n); }"#;
    // The default rule ignores a blank at the end of a line, but not one at its start.
    let submission = r#"int main(void) {
        int n; scanf("%d", &n);
        if (n == 3) printf(" ");
        printf("%d", n);
        if (n == 2) printf(" ");
        printf("\n");
    }"#;
    let inputs = Grammar("INT(1, 3) NEWLINE");
    assert_snapshot!(check(inputs, [reference, submission], each_input), @r#"
    "1\n": Right
    "2\n": Right
    "3\n": Wrong
    "#);
    assert_snapshot!(check(inputs, [reference, submission], alarms), @r#""3\n": the results differ"#);
}
