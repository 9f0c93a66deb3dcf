//! The conditions under which two finished runs agree, apart from their output.

mod call;

use proofmark_ir::Scalar;
use proofmark_smt::{Formula, Term};
use proofmark_symbolic::{Ending, Path, Step, Value};

use crate::State;
pub(crate) use call::{same_call, sign};

/// The condition that both runs leave the same contents in each array among the first `count` arguments.
pub(crate) fn same_arrays(
    path: &mut Path,
    state: &State,
    count: usize,
    alike: fn(Scalar, Term, Term) -> Formula,
) -> Step<Formula> {
    let index = path.arbitrary(None).variable();
    path.instantiate(index)?;
    let mut same = Vec::new();
    for (position, given, length) in state.arrays().filter(|(position, ..)| *position < count) {
        let index = if length.constant() == Some(1) {
            0.into()
        } else {
            index
        };
        path.instantiate(index)?;
        let [a, b] = [0, 1].map(|run| {
            state.threads[run]
                .array(position)
                .map(|array| array.element(index).0)
        });
        same.push(
            (index.at_least(0) & index.below(length)).implies(
                a.zip(b)
                    .map_or(false.into(), |(a, b)| alike(given.element, a, b)),
            ),
        );
    }
    Ok(Formula::all(same))
}

/// Whether a program's exit status is 0, where it has one.
pub(crate) fn succeeds(ending: Option<Ending>) -> Option<Formula> {
    let (Ending::Exited(status) | Ending::Returned(Value::Number(status))) = ending? else {
        return None;
    };
    Some(status.remainder(256.into()).equals(0))
}
