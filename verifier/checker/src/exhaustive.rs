//! Proof by running both programs on every valid input, on the checking interpreter.
//!
//! That shows the absence of faults. Where C leaves a result unspecified, such as the magnitude of `strcmp`'s, the real
//! binary may still print something else. So the runner also runs the binary on each of these inputs.

use proofmark_product::{Rejection, Task, Verdict};
use proofmark_smt::Budget;

use crate::NO_VALID_INPUT;

pub(crate) fn check(task: &Task, budget: &Budget) -> Result<(), Rejection> {
    let (mut any_valid, mut overflows) = (false, false);
    for input in task.all_inputs(budget).ok_or(Rejection::Incomplete(
        "the valid inputs are too many to run",
    ))? {
        match task.compare_noting_overflow(&input, budget, &mut overflows) {
            Verdict::Right => any_valid = true,
            Verdict::Invalid => {}
            Verdict::Fault(_) | Verdict::Wrong | Verdict::Slow => {
                return Err(Rejection::Input(input));
            }
            Verdict::TooLong => return Err(Rejection::OutOfBudget),
            Verdict::Unsupported(cause) => return Err(cause.into()),
        }
    }
    match (any_valid, overflows) {
        (false, _) => Err(NO_VALID_INPUT),
        (true, true) => Err(Rejection::MayOverflow),
        (true, false) => Ok(()),
    }
}
