//! Proof by following every path of the reference to its end, and for each, every path of the submission.
//!
//! If the exploration finishes, both programs end on every valid input. The reference goes first, so that
//! the submission is excused wherever the reference has a fault. With `merges`, a path has one value of each count
//! of the input, and takes both arms of a branch at once.

use proofmark_product::{Product, Rejection};
use proofmark_smt::{Answer, Arithmetic, Budget, Solver};
use proofmark_symbolic::{Explorer, Halt, Path, Step};

use crate::NO_VALID_INPUT;

pub(crate) fn check(product: &Product, merges: bool, budget: &Budget) -> Result<(), Rejection> {
    explore(merges, budget, |path| product.run_to_end(path))
}

/// Succeeds if `run` ends on every path without an alarm, and some path is feasible.
pub(crate) fn explore(
    merges: bool,
    budget: &Budget,
    run: impl Fn(&mut Path) -> Step<()>,
) -> Result<(), Rejection> {
    let (mut solver, mut explorer) = (
        Solver::new(Arithmetic::Exact, budget.clone()),
        if merges {
            Explorer::by_size(i128::MAX)
        } else {
            Explorer::new(usize::MAX)
        },
    );
    let mut any_valid = false;
    while let Some(mut path) = explorer.next(&mut solver) {
        let outcome = run(&mut path);
        if let Some(alarm) = path.alarms.pop() {
            return Err(Rejection::Alarm(alarm.cause));
        }
        match outcome {
            Ok(()) => any_valid = any_valid || path.check(true.into())? == Answer::Sat,
            Err(Halt::Ended) => {}
            Err(Halt::Deferred | Halt::OutOfBudget) => return Err(Rejection::OutOfBudget),
        }
    }
    if any_valid {
        Ok(())
    } else {
        Err(NO_VALID_INPUT)
    }
}
