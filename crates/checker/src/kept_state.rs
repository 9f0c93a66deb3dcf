//! Every method proves a first call. That covers later calls only if none can depend on what an earlier one left behind.

use proofmark_product::{Rejection, Task};

pub(crate) fn check(task: &Task) -> Result<(), Rejection> {
    match task.kept_state() {
        Some(_) => Err(Rejection::Incomplete("a call may depend on earlier calls")),
        None => Ok(()),
    }
}
