//! Generates inputs for one submission, and shrinks inputs.

mod arguments;
mod cancellation;
mod coverage;
mod goals;
mod mutation;
mod mutator;

use proofmark_function::hints;
use proofmark_model::Input;
use proofmark_product::{Domain, Task};

pub(crate) use cancellation::by_cancellation;
pub use coverage::by_coverage;

const SHRINK_TRIES: usize = 300;

/// Admitted inputs that are biased towards the constants in the submission's source.
pub(crate) fn near_constants(task: &Task, seed: u64, count: usize) -> Vec<Input> {
    let hints = hints(task.submission);
    match task.domain {
        Domain::Tests => Vec::new(),
        Domain::Program(grammar) => grammar.samples_near(seed, count, &hints),
        Domain::Calls {
            interface,
            contract,
        } => interface
            .samples(contract, seed, count, &hints)
            .into_iter()
            .map(Input::Call)
            .collect(),
    }
}

/// A smaller admitted input on which `still_fails` holds, or else `input`.
pub(crate) fn shrink(
    task: &Task,
    input: &Input,
    mut still_fails: impl FnMut(&Input) -> bool,
) -> Input {
    match (task.domain, input) {
        _ if crate::is_oversized(input) || !task.domain.admits(input) => input.clone(),
        (Domain::Program(grammar), _) => grammar.shrink(input, SHRINK_TRIES, &mut still_fails),
        (
            Domain::Calls {
                interface,
                contract,
            },
            Input::Call(args),
        ) => Input::Call(
            interface.shrink(contract, args, SHRINK_TRIES, &mut |smaller| {
                still_fails(&Input::Call(smaller.clone()))
            }),
        ),
        _ => input.clone(),
    }
}

/// The shortest inputs, then the longest, then the rest, so that a budget that ends early has seen both ends.
pub(crate) fn ends_first<T>(inputs: &[T]) -> impl Iterator<Item = &T> {
    let (shortest, rest) = inputs.split_at(inputs.len().min(30));
    let (middle, longest) = rest.split_at(rest.len().saturating_sub(8));
    shortest.iter().chain(longest.iter().rev()).chain(middle)
}
