//! A proposed test, and the choice of a few among many.

use std::collections::BTreeSet;

use proofmark_runner::Trial;

/// A new test, with what it is good for.
pub type Proposal = (Trial, String);

/// Greedy set cover: picks up to `most` sets, each time the first that adds the most to `covered`. Returns their
/// positions, and how much each adds.
pub fn cover<T: Ord + Clone>(
    sets: &[BTreeSet<T>],
    covered: &mut BTreeSet<T>,
    most: usize,
) -> Vec<(usize, usize)> {
    let pick = || {
        let gains = sets
            .iter()
            .map(|set| set.difference(covered).count())
            .enumerate();
        let (best, gain) = gains
            .rev()
            .max_by_key(|&(_, gain)| gain)
            .filter(|&(_, gain)| gain > 0)?;
        covered.extend(sets[best].iter().cloned());
        Some((best, gain))
    };
    std::iter::from_fn(pick).take(most).collect()
}
