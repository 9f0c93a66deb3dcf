//! The conditions under which two finished runs agree, apart from their output.

use proofmark_function::Kind;
use proofmark_ir::Scalar;
use proofmark_smt::{Formula, Term};
use proofmark_symbolic::{Ending, ObjectId, Path, Step, Value, same_value};

use crate::State;

/// The condition that both runs of a function under test return the same result.
pub(crate) fn same_results(endings: [Option<Ending>; 2], result: Option<&Kind>) -> Formula {
    let [
        Some(Ending::Returned(expected)),
        Some(Ending::Returned(actual)),
    ] = endings
    else {
        return false.into();
    };
    match (expected, actual) {
        _ if result.is_none() => true.into(),
        (Value::Number(a), Value::Number(b)) if let Some(&Kind::Scalar(ty)) = result => {
            same_value(ty, a, b)
        }
        (Value::Pointer(one, a), Value::Pointer(other, b)) => {
            a.equals(b)
                & (one == other && matches!(one, ObjectId::Null | ObjectId::Argument(_))).into()
        }
        _ => false.into(),
    }
}

/// The condition that both runs leave the same contents in each array argument.
pub(crate) fn same_arrays(
    path: &mut Path,
    state: &State,
    alike: fn(Scalar, Term, Term) -> Formula,
) -> Step<Formula> {
    let index = path.arbitrary(None).variable();
    path.instantiate(index)?;
    let mut same = Vec::new();
    for (position, given, length) in state.arrays() {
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
