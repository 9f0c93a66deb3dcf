//! Alternatives that depend on the input.

use proofmark_smt::Formula;

use crate::{Halt, Path, Step};

/// Alternatives, each with the condition under which it applies. The conditions are exhaustive.
pub(super) type Cases<T> = Vec<(Formula, T)>;

/// Forks into one path for each feasible case.
pub(super) fn choose<T>(path: &mut Path, mut cases: Cases<T>) -> Step<T> {
    cases.retain(|(when, _)| when.constant() != Some(false));
    let (_, last) = cases.pop().ok_or(Halt::Ended)?;
    for (when, case) in cases {
        if path.decide(when)? {
            return Ok(case);
        }
    }
    Ok(last)
}
