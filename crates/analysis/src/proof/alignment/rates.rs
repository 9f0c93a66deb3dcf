//! Candidate facts that rule out the overflow of a sum: it grows by at most so much for each step of a counter.
//!
//! The counter's limits are known from the invariants that hold already, so the rates need not be guessed. They are
//! the greatest that keep the sum in its type.

use proofmark_product::{Atom, Fact, Index, Invariant, Node, Relation, Sign, Sum};
use proofmark_symbolic::{Answer, Duty, Formula, Kind, Origin, OutOfBudget, Solver, Term};

use super::rehearsal::Rehearsal;
use crate::proof::constants::Constants;

/// Of a counter in one turn.
const MAX_STEP: i128 = 16;
/// Of sums and counters together.
const MAX_PAIRS: usize = 8;

/// That `sign * sum <= base + rate * (direction * counter + offset)`, where the bracket is never negative.
#[derive(Clone)]
pub(super) struct Rate {
    sign: i64,
    sum: usize,
    counter: usize,
    direction: i64,
    offset: i64,
    /// The rates and bases that no example has broken, the strongest last.
    ladder: Vec<(i64, i64)>,
}

impl Rate {
    pub fn fact(&self) -> Option<Fact> {
        let &(rate, base) = self.ladder.last()?;
        let parts = vec![
            (rate * self.direction, Atom::Number(self.counter)),
            (-self.sign, Atom::Number(self.sum)),
        ];
        let constant = rate.checked_mul(self.offset)?.checked_add(base)?;
        Some(Relation(Sum(constant, parts), Sign::NotNegative).into())
    }

    pub fn admit(&mut self, example: &[i128]) {
        let steps = i128::from(self.direction) * example[self.counter] + i128::from(self.offset);
        let sum = i128::from(self.sign) * example[self.sum];
        self.ladder.retain(|&(rate, base)| {
            sum <= i128::from(rate)
                .saturating_mul(steps)
                .saturating_add(base.into())
        });
    }
}

/// The submission's signed variables that change in the samples, each with its least and its greatest step.
fn changes(rehearsal: &Rehearsal) -> Vec<(Origin, i128, i128)> {
    let mut found: Vec<(Origin, i128, i128)> = Vec::new();
    for change in rehearsal.changes() {
        let cut = &rehearsal.nodes[change.node].cut;
        let origin = cut.origins[change.number];
        if origin.owner != Some(Duty::Avoid) || cut.kinds[change.number] != Kind::Integer {
            continue;
        }
        match found.iter_mut().find(|(known, ..)| *known == origin) {
            Some((_, least, most)) => {
                (*least, *most) = (change.by.min(*least), change.by.max(*most))
            }
            None => found.push((origin, change.by, change.by)),
        }
    }
    found
}

/// The least of `limits` that `direction * counter` never passes.
fn limit(
    places: &[(&Node, &Invariant)],
    (counter, direction): (Origin, i128),
    limits: &[i128],
    solver: &mut Solver,
) -> Result<Option<i128>, OutOfBudget> {
    let mut least = 0;
    for (Node { cut, .. }, invariant) in places {
        let Some(number) = cut.position(counter) else {
            continue;
        };
        let facts =
            (invariant.facts.iter()).map(|fact| fact.formula(&cut.variables, Index::none()));
        let (facts, value) = (
            [Formula::all(facts)],
            cut.variables.numbers[number] * Term::from(direction),
        );
        while let Some(&limit) = limits.get(least)
            && solver.check(&facts, !value.at_most(limit))? != Answer::Impossible
        {
            least += 1;
        }
    }
    Ok(limits.get(least).copied())
}

/// The candidates for each of the places of a proof.
pub(super) fn rates(
    places: &[(&Node, &Invariant)],
    rehearsal: &Rehearsal,
    constants: &Constants,
    solver: &mut Solver,
) -> Result<Vec<Vec<Rate>>, OutOfBudget> {
    let sizes = constants.sizes.iter().filter(|&&size| size >= 0);
    let mut limits: Vec<_> = sizes
        .flat_map(|size| [*size, 2 * size])
        .map(|limit| limit + MAX_STEP * limit.signum())
        .collect();
    limits.sort();
    limits.dedup_by(|later, earlier| {
        (*later - *earlier <= 4)
            .then(|| *earlier = *later)
            .is_some()
    });
    let (changes, mut pairs) = (changes(rehearsal), 0);
    let mut rates = vec![Vec::new(); places.len()];
    for &(counter, least, most) in &changes {
        let is_counter = least.signum() == most.signum() && least.abs().max(most.abs()) <= MAX_STEP;
        if !is_counter || least != most && least.abs().min(most.abs()) > 1 {
            continue;
        }
        let direction = least.signum();
        let (Some(ahead), Some(behind)) = (
            limit(places, (counter, direction), &limits, solver)?,
            limit(places, (counter, -direction), &limits, solver)?,
        ) else {
            continue;
        };
        let is_sum = |(sum, least, most): &&(Origin, i128, i128)| {
            *sum != counter && sum.run == counter.run && least.abs().max(most.abs()) > 1
        };
        for &(sum, ..) in changes
            .iter()
            .filter(is_sum)
            .take(MAX_PAIRS.saturating_sub(pairs))
        {
            pairs += 1;
            for ((Node { cut, .. }, _), rates) in places.iter().zip(&mut rates) {
                if let Some((sum, counter)) = cut.position(sum).zip(cut.position(counter))
                    && let Some((..0, greatest)) = cut.variables.numbers[sum].interval()
                    && let (Ok(greatest), Ok(span)) =
                        (i64::try_from(greatest), i64::try_from(ahead + behind + 2))
                {
                    let rate = greatest / span;
                    rates.extend([1, -1].map(|sign| Rate {
                        sign,
                        sum,
                        counter,
                        direction: direction as i64,
                        offset: behind as i64,
                        // For a sum that starts large, one that is ahead of its counter, and one that is added to others.
                        ladder: vec![
                            (rate / 2, greatest / 2),
                            (rate, rate),
                            (rate, 0),
                            (rate / 4, 0),
                        ],
                    }));
                }
            }
        }
    }
    Ok(rates)
}
