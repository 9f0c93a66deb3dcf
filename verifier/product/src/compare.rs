//! Compares both programs on one concrete input, on the checking interpreter.

use proofmark_interp::{Ending, Fault, Run};
use proofmark_ir::Unsupported;
use proofmark_model::Input;
use proofmark_smt::Budget;

use crate::{Observation, Side, Task};

/// What running both programs on one admitted input shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Right,
    /// The reference has a fault on it.
    Invalid,
    Fault(Fault),
    /// The submission gave a different result, or aborted.
    Wrong,
    /// The reference ended, and the submission did not within the budget.
    Slow,
    /// The reference did not end within the budget.
    TooLong,
    Unsupported(Unsupported),
}

/// The verdict on an input, if the reference's run on it gave no result.
pub(crate) fn verdict_without_result(reference: &Run) -> Option<Verdict> {
    match &reference.ending {
        Ending::Exit(_) => None,
        Ending::Fault(_) | Ending::Abort => Some(Verdict::Invalid),
        Ending::Exhausted => Some(Verdict::TooLong),
        Ending::Unsupported(cause) => Some(Verdict::Unsupported(cause.clone())),
    }
}

impl Task<'_> {
    pub fn compare(&self, input: &Input, budget: &Budget) -> Verdict {
        let expected = self.observe(Side::Reference, input, budget);
        verdict_without_result(&expected.run).unwrap_or_else(|| {
            self.verdict(&expected, &self.observe(Side::Submission, input, budget))
        })
    }

    /// The verdict on an input on which the reference gave a result.
    pub(crate) fn verdict(&self, expected: &Observation, actual: &Observation) -> Verdict {
        match &actual.run.ending {
            Ending::Exit(_) if self.accepts(expected, actual) => {
                (actual.run.doubt.clone()).map_or(Verdict::Right, Verdict::Unsupported)
            }
            Ending::Exit(_) | Ending::Abort => Verdict::Wrong,
            Ending::Fault(fault) => Verdict::Fault(fault.clone()),
            Ending::Exhausted => Verdict::Slow,
            Ending::Unsupported(cause) => Verdict::Unsupported(cause.clone()),
        }
    }
}
