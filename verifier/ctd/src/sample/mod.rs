//! Generates valid inputs that are likely to expose a faulty program.
//!
//! Independent uniform values almost never give a tie, a sorted list or a palindrome. So each
//! sample is first given a style, which then guides all of its sizes, numbers and strings.

mod backtracking;
mod choices;
mod guards;
mod largest;
mod numbers;
mod repair;
mod spelling;
mod style;
mod text;
mod writer;

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::Grammar;
use crate::draft::MAX_INPUT_BYTES;
use crate::enumerate::enumerate;
use crate::error::MismatchKind;
use crate::joined::Joined;
use crate::machine::run;
use crate::roles::Roles;
use crate::validate::validate;
use crate::work::Work;
pub(crate) use largest::largest;
pub use largest::{Largest, Values};
pub(crate) use repair::repaired;
use style::Style;
use writer::Writer;

const ATTEMPTS_PER_SAMPLE: usize = 16;
/// The step budget for writing and validating one input.
const STEPS_PER_ATTEMPT: usize = 6_000_000;

pub(crate) fn samples(grammar: &Grammar, seed: u64, count: usize, hints: &[i64]) -> Vec<Joined> {
    if let Some(all) = enumerate(grammar, count) {
        return all;
    }
    let roles = Roles::of(grammar);
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut inputs = BTreeSet::new();
    // Small and large inputs have separate budgets, so that the large ones cannot starve the small.
    let mut budgets = [
        count.saturating_mul(20_000).saturating_add(20_000_000),
        40_000_000,
    ]
    .map(Work::new);
    let mut largest_that_fits = MAX_INPUT_BYTES;
    for slot in 0..count.saturating_mul(4) {
        let mut ceiling = largest_that_fits;
        for attempt in 0..ATTEMPTS_PER_SAMPLE {
            let style = Style::new(slot, attempt, ceiling, hints, &mut random);
            let budget = &mut budgets[usize::from(style.is_large())];
            let steps = budget.left().min(STEPS_PER_ATTEMPT);
            if steps == 0 || inputs.len() == count {
                break;
            }
            let mut work = Work::new(steps);
            let mut writer = Writer::new(&roles, style);
            let written = run(grammar, &mut writer, &mut work).map_err(|(_, stop)| stop.kind);
            let (input, largest_size) = writer.finish();
            let valid = written.and_then(|()| {
                validate(grammar, &input, None, &mut work).map_err(|mismatch| mismatch.kind)
            });
            *budget = Work::new(
                budget
                    .left()
                    .saturating_sub(steps - work.left() + input.len()),
            );
            match valid {
                Ok(()) if inputs.insert((input.len(), input)) => break,
                Err(kind) if largest_size > style::MEDIUM => {
                    ceiling = largest_size / 4;
                    if kind == MismatchKind::Fault {
                        largest_that_fits = ceiling.max(style::MEDIUM);
                    }
                }
                _ => {}
            }
        }
    }
    inputs.into_iter().map(|(_, input)| input).collect()
}
