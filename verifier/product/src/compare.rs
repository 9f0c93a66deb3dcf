//! Compares both programs on one concrete input, on the checking interpreter.

use proofmark_interp::{Ending, Fault};
use proofmark_ir::{FaultKind, Unsupported};
use proofmark_model::Input;
use proofmark_smt::Budget;

use crate::{Side, Task};

/// The cost of one input, including its run on the real binaries. It limits how many inputs a budget can cover.
const UNITS_PER_INPUT: u64 = 700;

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

impl Task<'_> {
    pub fn compare(&self, input: &Input, budget: &Budget) -> Verdict {
        self.compare_noting_overflow(input, budget, &mut false)
    }

    /// Like [`Self::compare`], but also sets `overflows` if the submission has a signed overflow whose value it does
    /// not use.
    pub fn compare_noting_overflow(
        &self,
        input: &Input,
        budget: &Budget,
        overflows: &mut bool,
    ) -> Verdict {
        let expected = self.observe(Side::Reference, input, budget);
        match expected.run.ending {
            Ending::Exit(_) => {}
            Ending::Fault(_) | Ending::Abort => return Verdict::Invalid,
            Ending::Exhausted => return Verdict::TooLong,
            Ending::Unsupported(cause) => return Verdict::Unsupported(cause),
        }
        let actual = self.observe(Side::Submission, input, budget);
        *overflows |= (actual.run.harmless.iter()).any(|it| it.kind == FaultKind::SignedOverflow);
        match actual.run.ending {
            Ending::Exit(_) if self.accepts(&expected, &actual) => actual
                .run
                .doubt
                .map_or(Verdict::Right, Verdict::Unsupported),
            Ending::Exit(_) | Ending::Abort => Verdict::Wrong,
            Ending::Fault(fault) => Verdict::Fault(fault),
            Ending::Exhausted => Verdict::Slow,
            Ending::Unsupported(cause) => Verdict::Unsupported(cause),
        }
    }

    /// Every admitted input, if `budget` may be enough to run them.
    pub fn all_inputs(&self, budget: &Budget) -> Option<Vec<Input>> {
        self.domain
            .enumerate((budget.left() / UNITS_PER_INPUT) as usize)
    }
}
