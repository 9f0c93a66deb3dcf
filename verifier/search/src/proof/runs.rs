//! The screening before any proof method: runs the tests and the pool to find undefined behaviour.

use proofmark_model::verdict::Finding;
use proofmark_product::Task;
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

use crate::AnalysisInput;
use crate::findings::Findings;

/// The part of the proof's budget that goes to [`first_fault`].
pub(super) const RUNS_SHARE: f64 = 0.15;

/// What running the tests and the pool on the checking interpreter shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Runs {
    pub fault: Option<Finding>,
    /// The indices of the inputs on which the submission ran to its end, counting the tests and
    /// then the pool.
    pub ended: Vec<usize>,
}

pub fn first_fault(analysis_input: &AnalysisInput) -> Runs {
    let search = |task: &Task| {
        let (budget, mut findings) = (
            Budget::of_seconds(analysis_input.settings.budget.proof * RUNS_SHARE),
            Findings::new(task, analysis_input),
        );
        let ended =
            findings.attempt_known(analysis_input, &budget, |found| found.refuting().is_some());
        Runs {
            fault: findings.refuting().cloned(),
            ended,
        }
    };
    analysis_input.with_task(search).unwrap_or_default()
}
