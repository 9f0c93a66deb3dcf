//! Runs known inputs on the checking interpreter, before any search.

use proofmark_model::settings;
use proofmark_model::verdict::{Finding, FindingKind};
use proofmark_product::Task;
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

use crate::findings::{Attempt, Findings};
use crate::{AnalysisInput, inputs};

/// The share of the `check` budget for the tests and the pool.
pub(crate) const CHECK_SHARE: f64 = 0.7;
/// For a proof, those runs use the `proof` budget divided by this, if that is more than the `check` budget.
const PROOF_TO_CHECK: f64 = 5.0;
/// The share of the `proof` budget for inputs that only a proof runs.
pub(crate) const PROOF_SHARE: f64 = 0.15;

/// What the runs show. An input's number counts the tests and then the pool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Runs {
    /// The findings that would refute a proof, in the order in which they were found.
    pub faults: Vec<Finding>,
    /// The inputs that need no run under the sanitizers.
    pub ended: Vec<usize>,
    /// The inputs on which the real binary must give the same output as the interpreter, with that output.
    pub outputs: Vec<(usize, String)>,
}

/// Whether the runs of `check` are those of [`screen`], so that a proof can use them.
pub fn check_screens_for_proof(budget: &settings::Budget) -> bool {
    budget.check >= budget.proof / PROOF_TO_CHECK
}

/// The runs with which [`check`](crate::check) begins, under a budget that is large enough for a proof.
pub(crate) fn screen(analysis_input: &AnalysisInput) -> Runs {
    let search = |task: &Task| {
        let mut findings = Findings::new(task, analysis_input);
        findings.reports_all = true;
        let stated = &analysis_input.settings.budget;
        let budget = Budget::of_seconds(stated.check.max(stated.proof / PROOF_TO_CHECK));
        run_known(&mut findings, analysis_input, &budget.share(CHECK_SHARE))
    };
    analysis_input.with_task(search).unwrap_or_default()
}

pub(crate) fn first_fault(analysis_input: &AnalysisInput) -> Runs {
    let budget = Budget::of_seconds(analysis_input.settings.budget.proof * PROOF_SHARE);
    let search = |task: &Task| {
        run_known(
            &mut Findings::new(task, analysis_input),
            analysis_input,
            &budget,
        )
    };
    analysis_input.with_task(search).unwrap_or_default()
}

/// Runs the tests and the pool until the budget ends. Unless `findings` reports all, the first fault ends it too.
pub(crate) fn run_known(
    findings: &mut Findings,
    analysis_input: &AnalysisInput,
    budget: &Budget,
) -> Runs {
    let known = analysis_input.tests.iter().chain(&analysis_input.pool);
    let numbered: Vec<_> = known.enumerate().collect();
    let (tests, pool) = numbered.split_at(analysis_input.tests.len());
    let mut runs = Runs::default();
    for &(number, input) in tests.iter().chain(inputs::ends_first(pool)) {
        if budget.left() == 0 || !findings.reports_all && findings.refuting().is_some() {
            break;
        }
        let Attempt { is_settled, output } = findings.attempt(input, budget);
        runs.ended.extend(is_settled.then_some(number));
        runs.outputs.extend(output.map(|output| (number, output)));
    }
    let refutes = |finding: &&Finding| finding.kind != FindingKind::MemoryLeak;
    runs.faults = findings.found.iter().filter(refutes).cloned().collect();
    runs
}
