//! Small pairs of programs, each with what the product makes of it.

mod pairs;
mod runs;
mod steps;

use proofmark_ctd::InputGrammar;
use proofmark_function::Interface;
use proofmark_ir::{Dialect, Program, Unit, lower};
use proofmark_model::OutputRule;
use proofmark_model::settings::{Function, Limits, Output};
use proofmark_smt::Budget;
use proofmark_symbolic::Cause;

use crate::{Domain, Task};

/// The valid inputs of a pair of programs.
#[derive(Clone, Copy)]
enum Inputs {
    /// The calls of the function `f` that meet this precondition.
    Requires(&'static str),
    /// The standard inputs that this grammar admits.
    Grammar(&'static str),
}

/// Lowers C that needs no preprocessor. Directives are dropped.
fn program(source: &str) -> Program {
    let mut text =
        "int scanf(const char *, ...), printf(const char *, ...);\n# 1 \"a.c\"\n".to_owned();
    text.extend(
        source
            .split_inclusive('\n')
            .filter(|line| !line.starts_with('#')),
    );
    lower(&[Unit::new(text.as_bytes())], &Dialect::default()).unwrap()
}

fn budget() -> Budget {
    Budget::of_seconds(0.5)
}

fn describe(cause: &Cause) -> String {
    match cause {
        Cause::Fault(kind, line) => format!("{kind:?} in line {}", line.number),
        Cause::DivisionOverflow(line) => format!("DivisionOverflow in line {}", line.number),
        Cause::Differs => "the results differ".into(),
        Cause::Unsupported(what) => format!("unsupported: {what}"),
    }
}

/// Builds the task for the reference and the submission, and returns the lines that `view` makes of it.
fn check(inputs: Inputs, sources: [&str; 2], view: impl FnOnce(&Task) -> Vec<String>) -> String {
    let [reference, submission] = &sources.map(program);
    let (grammar, interface, contract);
    let domain = match inputs {
        Inputs::Grammar(text) => {
            grammar = InputGrammar::parse(&text.into()).unwrap();
            Domain::Program(&grammar)
        }
        Inputs::Requires(requires) => {
            let function = Function {
                name: "f".into(),
                requires: Some(requires.into()),
                ..Function::default()
            };
            interface = Interface::of(reference, &function).unwrap();
            contract = program(&interface.contract_source(&[]));
            Domain::Calls {
                interface: &interface,
                contract: &contract,
            }
        }
    };
    let output = &Output::default();
    let task = Task {
        reference,
        submission,
        domain,
        property: None,
        output,
        rule: &OutputRule::new(output).unwrap(),
        result_parts: &Default::default(),
        limits: Limits::default(),
        is_exact: false,
    };
    view(&task).join("\n")
}
