//! Proof in exact arithmetic: the programs agree if their floats are real numbers, so they differ at most by rounding.
//!
//! That is an assumption, since rounding may still lose a number's digits. The search looks for such an input before it
//! reports the proof.

use proofmark_model::verdict::Assumption;
use proofmark_product::{Product, Rejection, Task};
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;

use crate::Certificate;

pub(crate) fn check(
    task: &Task,
    proof: &Certificate,
    budget: &Budget,
) -> Result<Vec<Assumption>, Rejection> {
    let task = task.in_exact_arithmetic().ok_or(Rejection::Incomplete(
        "the reference does not compute with floats",
    ))?;
    let product = Product::new(&task, proof.spacing().unwrap_or(Spacing::Exact))?;
    let mut assumes = proof.check_runs(&product, budget)?;
    assumes.push(Assumption::ExactArithmetic);
    Ok(assumes)
}
