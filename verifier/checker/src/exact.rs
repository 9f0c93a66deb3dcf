//! Proof in exact arithmetic: the programs agree if their floats are real numbers, so they differ at most by rounding.
//!
//! That is an assumption, since rounding may still lose a number's digits. The search looks for such an input before it
//! reports the proof. Nothing is assumed about faults: where rounding may turn one of the submission's branches, it must
//! also end without one when its floats are rounded.

use proofmark_model::verdict::Assumption;
use proofmark_product::{Product, Rejection, Task};
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;

use crate::{Certificate, unrolling};

pub(crate) fn check(
    task: &Task,
    proof: &Certificate,
    budget: &Budget,
) -> Result<Vec<Assumption>, Rejection> {
    let exact = task.in_exact_arithmetic().ok_or(Rejection::Incomplete(
        "the reference does not compute with floats",
    ))?;
    let spacing = proof.spacing().unwrap_or(Spacing::Exact);
    if task.may_turn_by_rounding() {
        let &Certificate::Unrolling { merges, .. } = proof else {
            return Err(Rejection::Incomplete(
                "rounding may turn a branch in a loop",
            ));
        };
        let rounded = Task {
            is_exact: false,
            ..exact
        };
        let product = Product::new(&rounded, spacing)?;
        unrolling::explore(merges, budget, |path| product.run_without_comparing(path))?;
    }
    let mut assumes = proof.check_runs(&Product::new(&exact, spacing)?, budget)?;
    assumes.push(Assumption::ExactArithmetic);
    Ok(assumes)
}
