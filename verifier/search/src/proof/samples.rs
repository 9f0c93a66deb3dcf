//! Small inputs to run the product on. Each value depends only on the run and on its position in
//! the input.

use std::hash::{BuildHasher, Hash};

use proofmark_product::Product;
use proofmark_smt::{Cells, Function, Name, Sample, key_of_float};
use proofmark_symbolic::Choice;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxBuildHasher;

use super::constants::Constants;

/// How far counts and values may lie from zero, or from the nearest end of their range, in
/// successive runs.
const SPREADS: [(i128, i128); 9] = [
    (0, 0),
    (4, 4),
    (6, 9),
    (3, 3),
    (5, 40),
    (7, 5),
    (2, 12),
    (4, 3000),
    (9, 1 << 24),
];

/// A generator that is seeded by `place`, so that values do not depend on the order in which they
/// are requested.
pub(super) fn seeded(place: impl Hash) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(FxBuildHasher.hash_one(place))
}

pub(super) fn sample(product: &Product, constants: &Constants, run: usize) -> Sample {
    Sample::new(chooser(product, constants, run))
}

pub fn chooser(
    product: &Product,
    constants: &Constants,
    run: usize,
) -> impl FnMut(Function, Option<i128>) -> i128 + use<> {
    let choices = product
        .automaton()
        .map(|automaton| automaton.choices())
        .unwrap_or_default();
    let (compared, (counts, values)) = (
        constants.compared.clone(),
        SPREADS[(run + 1) % SPREADS.len()],
    );
    let is_extended = constants.is_extended;
    // Make the input long enough for a loop to take more than two of its longest strides.
    let counts = match constants.distances.last() {
        Some(stride) if run % 3 == 1 => counts.max(2 * stride + 3).min(Cells::KEPT - 2),
        _ => counts,
    };
    move |function: Function, position| {
        let mut random = seeded((run, function.name, position));
        let (low, high) = function.range.unwrap_or((0, counts));
        let origin = 0.clamp(low, high);
        let mut near = |below: i128, above: i128| {
            random.random_range(low.max(origin - below)..=high.min(origin + above))
        };
        let known = choices
            .iter()
            .find(|(draw, _)| *draw == function)
            .map(|(_, choice)| choice.clone());
        let choice = known.unwrap_or_else(|| match (function.name, position) {
            (Name::Length(_), _) => Choice::Count,
            // A scalar argument may be the length of an array.
            (Name::Argument(_), None) if values < 100 => Choice::Count,
            (Name::Argument(_), Some(_)) if (low, high) == (-128, 127) => {
                Choice::Byte(vec![(32, 126)])
            }
            _ => Choice::Integer,
        });
        match choice {
            // A scalar argument may be a flag.
            Choice::Count | Choice::Integer
                if is_extended && position.is_none() && near(0, 1000) % 5 == 1 =>
            {
                origin
            }
            // A number that the grammar remembers is no count if it may be far below zero.
            Choice::Count if low < -100 && position > Some(0) => near(counts, counts),
            Choice::Count => near(0, counts).max(near(counts.min(1), counts)),
            Choice::Branch => (!random.random_ratio(1, 4)).into(),
            Choice::Float => {
                let whole = random.random_range(if low < 0 { -values } else { 0 }..=values);
                key_of_float(whole as f64 / 4.0).clamp(low, high)
            }
            Choice::Integer => {
                let value = near(if run.is_multiple_of(2) { 1 } else { values }, values);
                let special = compared.choose(&mut random).filter(|special| {
                    (low..=high).contains(special) && special.abs() <= values.max(10)
                });
                special
                    .filter(|_| random.random_ratio(1, 5))
                    .map_or(value, |special| *special)
            }
            Choice::Byte(ranges) => {
                let members: Vec<_> = ranges.iter().flat_map(|&(low, high)| low..=high).collect();
                let special: Vec<_> = members
                    .iter()
                    .copied()
                    .filter(|byte| compared.contains(byte))
                    .collect();
                // A small alphabet makes repeats and palindromes likely.
                let few = &members[members.len() * 3 / 4..];
                let pool = match random.random_range(0..6) {
                    _ if values == 3 => &few[..few.len().min(2)],
                    0 if members.contains(&32) => &[32][..],
                    1 | 2 if !special.is_empty() => &special,
                    _ => &members,
                };
                pool.choose(&mut random).copied().unwrap_or(low)
            }
        }
    }
}
