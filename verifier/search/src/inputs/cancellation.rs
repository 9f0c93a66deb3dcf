//! Looks for an input on which the submission's floats lose their digits, and the reference's do not.
//!
//! Two formulas that are equal in exact arithmetic part most where one subtracts numbers that are large and nearly
//! equal. So the search makes the input's numbers large and close, and goes on from the inputs with the greatest error.

use std::ops::ControlFlow;

use proofmark_model::Input;
use proofmark_product::Task;
use proofmark_smt::Budget;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::mutation::bring_close;
use super::mutator::{Mutator, UNITS_PER_RUN, size};
use crate::rounding::loss_on;

/// How many of the worst inputs are kept.
const KEPT: usize = 12;
/// A longer input costs too much to be mutated often.
const MAX_SIZE: u64 = 200;
/// The search ends after this many inputs in a row that are no worse than those it has.
const PATIENCE: usize = 1200;

/// Calls `candidate` with each input on which the error is more than rounding, until it breaks or the search ends.
pub(crate) fn by_cancellation<'i>(
    task: &Task,
    starts: impl Iterator<Item = &'i Input>,
    seed: u64,
    budget: &Budget,
    mut candidate: impl FnMut(&Input) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let starts = Vec::from_iter(starts.filter(|it| size(it) <= MAX_SIZE && task.domain.admits(it)));
    let (Some(mut mutator), false) = (Mutator::new(task, seed, budget), starts.is_empty()) else {
        return ControlFlow::Continue(());
    };
    let (mut random, mut worst, mut stale) = (
        ChaCha8Rng::seed_from_u64(seed),
        Vec::<(f64, Input)>::new(),
        0,
    );
    while stale < PATIENCE && budget.spend(2 * UNITS_PER_RUN).is_ok() {
        stale += 1;
        let parent = match worst.choose(&mut random) {
            Some((_, input)) if random.random() => input,
            _ => starts[random.random_range(0..starts.len())],
        };
        let input = mutator.mutated(parent, &mut random, bring_close);
        let Some(input) = input.filter(|input| worst.iter().all(|it| it.1 != *input)) else {
            continue;
        };
        let loss = loss_on(task, &input, budget).unwrap_or(0.0);
        if loss > 1.0 {
            candidate(&input)?;
        } else if loss > 0.0 {
            let place = worst.partition_point(|it| it.0 >= loss);
            stale *= usize::from(place > 0);
            worst.insert(place, (loss, input));
            worst.truncate(KEPT);
        }
    }
    ControlFlow::Continue(())
}
