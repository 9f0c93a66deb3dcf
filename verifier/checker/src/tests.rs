//! Certificates that are written by hand, each with the checker's answer beside it.
//!
//! There is one file for each method. It starts with a proof that is accepted, and then breaks one rule at a time.

mod alignment;
mod chain;
mod exhaustive;
mod regression;
mod shape;
mod stored;
mod unrolling;

use insta::assert_snapshot;
use proofmark_function::{Contract, Interface};
use proofmark_ir::{Dialect, Unit, lower};
use proofmark_model::Settings;
use proofmark_model::settings::Output;
use proofmark_product::{Rejection, Task};
use proofmark_smt::Budget;
use proofmark_symbolic::{Cause, Spacing};
use serde_json::{from_value, json};

use crate::{Certificate, Proved, Statement};

const UNROLLING: Certificate = Certificate::unrolling(Spacing::Exact);

/// A function assignment. The function is `f`. A parameter `int *a` is an array of `n` digits, and a parameter
/// `struct node *list` is a list, as is a result of that type.
#[derive(Clone)]
struct Assignment {
    requires: &'static str,
    reference: &'static str,
    output: Output,
}

fn assignment(requires: &'static str, reference: &'static str) -> Assignment {
    Assignment {
        requires,
        reference,
        output: Output::default(),
    }
}

/// Stands in for the preprocessor, by dropping its directives.
fn unit(source: &str) -> Unit {
    let code = Vec::from_iter(source.lines().filter(|line| !line.starts_with('#')));
    Unit::new(format!("# 1 \"a.c\"\n{}\n", code.join("\n")).as_bytes())
}

fn budget() -> Budget {
    Budget::of_seconds(0.5)
}

impl Assignment {
    fn contract(&self) -> Contract {
        let list = json!({"list": {"next": "next"}});
        let mut table = json!({"name": "f", "requires": self.requires});
        if self.reference.contains("int *a") {
            table["args"]["a"] = json!({"array": {"length": "n", "range": ["0", "9"]}});
        }
        if self.reference.contains("struct node *f(struct node *list") {
            (table["args"]["list"], table["returns"]) = (list.clone(), list);
        }
        let reference = lower(&[unit(self.reference)], &Dialect::default()).unwrap();
        let interface = Interface::of(&reference, &from_value(table).unwrap()).unwrap();
        let source = interface.contract_source(&[]);
        Contract {
            unit: unit(&source),
            interface,
            source,
            hints: Vec::new(),
        }
    }

    fn with_task<T>(&self, submission: &str, analyse: impl FnOnce(&Statement, &Task) -> T) -> T {
        let statement = Statement {
            settings: &Settings {
                output: self.output.clone(),
                ..Settings::default()
            },
            reference: &[unit(self.reference)],
            submission: &[unit(submission)],
            grammar: None,
            result_parts: &Default::default(),
            contract: Some(&self.contract()),
        };
        statement
            .with_task(|task| analyse(&statement, task))
            .unwrap()
    }
}

/// The checker's answer to a certificate that `submission` is equivalent to the reference.
fn check(assignment: &Assignment, submission: &str, certificate: Certificate) -> String {
    assignment.with_task(submission, |_, task| {
        answer(crate::check(task, certificate, &budget()))
    })
}

fn answer(checked: Result<Proved, Rejection>) -> String {
    match checked {
        Ok(proved) if proved.assumes().is_empty() => "proved".into(),
        Ok(proved) => format!("proved, assuming {:?}", proved.assumes()),
        Err(Rejection::Alarm(Cause::Fault(kind, line))) => format!("{kind:?} in {line}"),
        Err(Rejection::Alarm(Cause::DivisionOverflow(line))) => {
            format!("DivisionOverflow in {line}")
        }
        Err(Rejection::Alarm(Cause::Differs)) => "the results may differ".into(),
        Err(Rejection::Alarm(Cause::Unsupported(what))) => format!("stops at {what}"),
        Err(Rejection::Input(input)) => format!("fails on {}", json!(input)["args"]),
        Err(Rejection::MayOverflow) => "may overflow".into(),
        Err(Rejection::Incomplete(why)) => why.into(),
        Err(Rejection::OutOfBudget) => "out of budget".into(),
    }
}

#[test]
fn nothing_is_proved_if_a_program_judges_the_output() {
    let source = "int f(int n) { return n; }";
    let mut identity = assignment("1", source);
    assert_snapshot!(check(&identity, source, UNROLLING), @"proved");
    identity.output.checker = Some("checker.c".into());
    assert_snapshot!(check(&identity, source, UNROLLING), @"a checker's verdicts cannot be proved");
}

#[test]
fn the_result_must_not_depend_on_the_order_of_evaluation() {
    let submission = "int g; int next(void) { return ++g; }
                      int f(int n) { g = 0; return next() - next(); }";
    assert_snapshot!(
        check(&assignment("1", "int f(int n) { return -1; }"), submission, UNROLLING),
        @"stops at an expression that may depend on the order of evaluation, at line 2 of a.c"
    );
}

#[test]
fn a_call_must_not_depend_on_earlier_calls() {
    let identity = assignment("1", "int f(int n) { return n; }");
    let accumulates = "int total; int f(int n) { total += n; return total; }";
    assert_snapshot!(check(&identity, accumulates, UNROLLING), @"a call may depend on earlier calls");
    let resets = "int total; int f(int n) { total = 0; total += n; return total; }";
    assert_snapshot!(check(&identity, resets, UNROLLING), @"proved");
}
