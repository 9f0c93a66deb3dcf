//! Rejects a proof about a function that keeps state between calls. Every method proves only a first call, which covers
//! later calls only if they cannot depend on what an earlier one left behind.

use proofmark_product::{Rejection, Task};

pub(crate) fn check(task: &Task) -> Result<(), Rejection> {
    match task.kept_state() {
        Some(_) => Err(Rejection::Incomplete("a call may depend on earlier calls")),
        None => Ok(()),
    }
}
