//! The graph of product steps under a schedule.

use std::collections::BTreeSet;
use std::rc::Rc;

use insta::assert_snapshot;
use proofmark_smt::{Arithmetic, Solver};
use proofmark_symbolic::{Pauses, Spacing};

use super::Inputs::Requires;
use super::{budget, check, describe};
use crate::{Case, Invariant, Node, Product, Rejection, Schedule, Task, edges};

/// The line at which each run is paused.
fn shown(node: &Node) -> String {
    let lines = node.state.threads.iter().map(|thread| match thread.line() {
        Some(line) if thread.is_running() => line.number.to_string(),
        _ => "ended".into(),
    });
    format!("({})", Vec::from_iter(lines).join(", "))
}

/// Lists the steps between nodes, where every node has `invariant`.
fn graph(schedule: Schedule, invariant: Invariant) -> impl FnOnce(&Task) -> Vec<String> {
    move |task| {
        let (product, invariant) = (
            Product::new(task, Spacing::Exact).unwrap(),
            Rc::new(invariant),
        );
        let (mut solver, mut lines) = (Solver::new(Arithmetic::Linear, budget()), Vec::new());
        let (mut sources, mut names) = (vec![None], BTreeSet::new());
        while let Some(from) = sources.get(lines.len()).cloned() {
            let mut targets = BTreeSet::new();
            let source = from.as_ref().map(|node| (node, &invariant));
            let outcome = edges(
                &product,
                &schedule,
                source,
                &mut solver,
                &mut |_, arrival| {
                    let node = arrival.map(|arrival| arrival.node);
                    targets.insert(node.as_ref().map_or("end".into(), shown));
                    sources.extend(node.filter(|node| names.insert(node.name())).map(Some));
                    Ok(())
                },
            );
            let targets = match outcome {
                Err(Rejection::Alarm(cause)) => describe(&cause),
                outcome => outcome.map(|_| Vec::from_iter(targets).join(" ")).unwrap(),
            };
            lines.push(format!(
                "{} -> {targets}",
                from.as_ref().map_or("start".into(), shown)
            ));
        }
        lines[1..].sort();
        lines
    }
}

const COUNTS_UP: &str = "void f(int n) {
    for (int i = 0; i < n; i++) {}
}";
const COUNTS_DOWN: &str = "void f(int n) {
    int left = n;
    while (left > 0) left--;
}";

fn lockstep() -> Schedule {
    Schedule::lockstep(Pauses::Loops)
}

#[test]
fn without_an_invariant_either_loop_may_end_first() {
    let view = graph(lockstep(), Invariant::default());
    assert_snapshot!(check(Requires("1"), [COUNTS_UP, COUNTS_DOWN], view), @r"
    start -> (2, 3)
    (2, 3) -> (2, 3) (2, ended) (ended, 3) end
    (2, ended) -> (2, ended) end
    (ended, 3) -> (ended, 3) end
    ");
}

#[test]
fn runs_that_share_their_variables_end_together() {
    let schedule = Schedule {
        shares_values: true,
        ..lockstep()
    };
    assert_snapshot!(check(Requires("1"), [COUNTS_UP; 2], graph(schedule, Invariant::default())), @r"
    start -> (2, 2)
    (2, 2) -> (2, 2) end
    ");
}

#[test]
fn a_case_of_the_invariant_chooses_which_runs_move() {
    let submission_first = Invariant {
        cases: vec![Case {
            when: Vec::new(),
            movers: vec![1],
        }],
        ..Invariant::default()
    };
    assert_snapshot!(check(Requires("1"), [COUNTS_UP, COUNTS_DOWN], graph(lockstep(), submission_first)), @r"
    start -> (2, 3)
    (2, 3) -> (2, 3) (2, ended)
    (2, ended) -> (2, ended) end
    ");
}

#[test]
fn a_node_forgets_whatever_its_invariant_does_not_state() {
    let divides = "void f(int n) {
        for (int i = 1; i < n; i++)
            n -= 1 / i;
    }";
    // No real run has i == 0, so this alarm is spurious.
    let view = graph(lockstep(), Invariant::default());
    assert_snapshot!(check(Requires("1"), ["void f(int n) {}", divides], view), @r"
    start -> (ended, 2)
    (ended, 2) -> DivisionByZero in line 3
    ");
}
