//! The `check` job: looks for faults on the tests, on generated inputs, and on inputs from the solver.

use std::ops::ControlFlow;

use proofmark_model::verdict::{Check, CheckStatus};
use proofmark_product::{Domain, Product, Side, Task};
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;
use serde::{Deserialize, Serialize};

use crate::findings::Findings;
use crate::paths::{self, Coverage};
use crate::{AnalysisInput, Runs, command_lines, inputs, screening, warnings};

const NEAR_CONSTANTS: usize = 40;
const GUESSING_SHARE: f64 = 0.8;
/// The share of the whole budget for symbolic execution. The number of paths explodes, so more
/// would add little depth.
const PATHS_SHARE: f64 = 0.06;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub check: Check,
    /// What the tests and the pool alone show.
    pub runs: Runs,
}

/// Searches for faults. Each finding's input is valid, unless the real reference fails on it where
/// the interpreted one does not.
pub fn check(analysis_input: &AnalysisInput) -> Checked {
    let unknown = |cause| Check {
        status: CheckStatus::Unknown { cause },
        ..Check::default()
    };
    let mut runs = Runs::default();
    let mut check = analysis_input
        .with_task(|task| search(task, analysis_input, &mut runs))
        .unwrap_or_else(unknown);
    check
        .warnings
        .extend(warnings::of(&analysis_input.submission));
    Checked { check, runs }
}

fn search(task: &Task, analysis_input: &AnalysisInput, known: &mut Runs) -> Check {
    let budget = Budget::of_seconds(analysis_input.settings.budget.check);
    let mut findings = Findings::new(task, analysis_input);
    findings.reports_all = true;
    let (near, runs) = (
        inputs::near_constants(task, analysis_input.seed, NEAR_CONSTANTS),
        budget.share(screening::CHECK_SHARE),
    );
    let fresh = near
        .iter()
        .filter(|input| !analysis_input.pool.contains(input));
    *known = screening::run_known(&mut findings, analysis_input, &runs);
    for input in fresh.take_while(|_| runs.left() > 0) {
        findings.attempt(input, &runs);
    }
    for input in command_lines::of(task, analysis_input)
        .iter()
        .take_while(|_| runs.left() > 0)
    {
        findings.attempt(input, &runs);
    }
    let (inputs, mut coverage) = (findings.ended, Coverage::default());
    let argv_is_open = command_lines::are_open(task, analysis_input);
    if let Ok(mut product) = Product::new(task, Spacing::Exact) {
        let is_described = matches!(task.domain, Domain::Program(it) if it.describes_arguments());
        product.with_command_line = argv_is_open && !is_described;
        // The path search has its own budget, so that a long run on a solver's input does not end
        // the search.
        let searching = Budget::of_seconds(analysis_input.settings.budget.check * PATHS_SHARE);
        coverage = paths::search(
            &product,
            &[Side::Submission],
            &searching,
            &budget.share(GUESSING_SHARE),
            |input| {
                if task.domain.admits(input)
                    || product.with_command_line
                        && task.domain.admits(&input.clone().with_argv(Vec::new()))
                {
                    findings.attempt(input, &budget);
                }
                ControlFlow::Continue(())
            },
        );
    }
    if argv_is_open {
        // Only short command lines were explored, so no coverage may be claimed.
        coverage = Coverage::default();
    }
    let status = match (&findings.unsupported, &coverage) {
        _ if !findings.found.is_empty() => CheckStatus::Bugs,
        (Some(cause), _) => CheckStatus::Unknown {
            cause: cause.to_string(),
        },
        _ if inputs == 0 && findings.unfinished > 0 => CheckStatus::Unknown {
            cause: "the budget ended before any run did".into(),
        },
        _ if inputs == 0 => CheckStatus::Unknown {
            cause: "the assignment has no valid input to run it on".into(),
        },
        (
            None,
            Coverage {
                complete: true,
                alarm: None,
                ..
            },
        ) => CheckStatus::Clean {
            bound: format!(
                "no undefined behaviour on any valid input, and no leak on {inputs} inputs"
            ),
        },
        (None, _) => CheckStatus::Clean {
            bound: format!("no fault on {inputs} inputs{}", coverage.clause()),
        },
    };
    findings
        .found
        .sort_by(|a, b| (&a.file, a.line, a.kind).cmp(&(&b.file, b.line, b.kind)));
    Check {
        status,
        findings: findings.found,
        warnings: findings.warnings,
    }
}
