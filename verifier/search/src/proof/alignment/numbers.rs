//! Candidate facts about a node's numbers: linear equalities, bounds on numbers and on their
//! differences, and equalities that hold in one case only, such as the first iteration. Single
//! elements of arrays count as numbers.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_product::{Atom, Fact, Sign};
use proofmark_symbolic::Kind;

use super::Effort;
use super::alphabets::Alphabets;
use super::cases::Cases;
use super::congruences::Congruences;
use super::quantities::{Bound, Quantity, equality, relation};
use crate::proof::constants::Constants;
use crate::proof::hull::Hull;

const ENOUGH_EXAMPLES: usize = 20;

/// The strongest facts that all examples satisfy. An example has a value for each quantity.
pub(super) struct Numbers {
    pub quantities: Vec<Quantity>,
    hull: Hull,
    bounds: Vec<Bound>,
    /// Disequalities: each quantity with a value that it has never had. The values are negative
    /// zero, zero, and characters that the programs test for.
    disequalities: Vec<(usize, i128)>,
    alphabets: Alphabets,
    cases: Cases,
    congruences: Congruences,
    distances: Vec<i128>,
}

impl Numbers {
    /// `examples` must not be empty. Each of `flags` is a number that may select one of two cases,
    /// by being zero or not.
    pub fn new(
        quantities: Vec<Quantity>,
        examples: &[Vec<i128>],
        constants: &Constants,
        effort: Effort,
        flags: &[usize],
    ) -> Self {
        let thresholds = &constants.all;
        let (count, first) = (quantities.len(), &examples[0]);
        let is_bounded = |&number: &usize| {
            !matches!(quantities[number].atom, Atom::Product(..) | Atom::Total(_))
        };
        let sides = || (0..count).filter(is_bounded).map(Some).chain([None]);
        let mut bounds = Vec::new();
        for (high, low) in sides()
            .flat_map(|high| sides().map(move |low| (high, low)))
            .filter(|(high, low)| high != low)
        {
            let bound = Bound {
                high,
                low,
                factors: [1, 1],
                limit: 0,
            };
            let widened = |bound: Bound| {
                bound.widened(
                    bound.value(first),
                    &quantities,
                    [thresholds, &constants.distances],
                )
            };
            match [high, low].map(|side| side.map(|number| &quantities[number])) {
                [Some(one), Some(other)] if one.kind != other.kind => {}
                [Some(only), None] if only.is_position => {}
                // Floats have no hull, so their bounds start by saying that they are constant.
                [Some(only), None] | [None, Some(only)] if only.kind == Kind::Float => {
                    bounds.push(Bound {
                        limit: bound.value(first),
                        ..bound
                    })
                }
                [Some(one), Some(other)]
                    if effort == Effort::Thorough
                        && one.kind == Kind::Integer
                        && one.is_own
                        && other.is_own =>
                {
                    bounds.extend(
                        [[1, 1], [2, 1], [1, 2]]
                            .into_iter()
                            .filter_map(|factors| widened(Bound { factors, ..bound })),
                    )
                }
                _ => bounds.extend(widened(bound)),
            }
        }
        let is_character = |number: usize| {
            let values = || examples.iter().map(|example| example[number]);
            values().all(|value| (-1..128).contains(&value))
                && 2 * values().filter(|&value| value >= 32).count() > examples.len()
        };
        let disequalities = (0..count).flat_map(|number| match quantities[number] {
            Quantity {
                kind: Kind::Float, ..
            } => vec![(number, -1)],
            _ if is_character(number) => constants
                .compared
                .iter()
                .map(|&excluded| (number, excluded))
                .collect(),
            Quantity { is_own: true, .. } if effort == Effort::Thorough => vec![(number, 0)],
            _ => Vec::new(),
        });
        let mut numbers = Self {
            hull: Hull::new(
                examples,
                (0..count).filter(|&number| quantities[number].kind == Kind::Integer),
            ),
            disequalities: disequalities.collect(),
            congruences: Congruences::new(&quantities, &constants.moduli, first),
            bounds,
            quantities,
            alphabets: Alphabets::default(),
            cases: Cases::default(),
            distances: constants.distances.clone(),
        };
        examples
            .iter()
            .for_each(|example| numbers.admit(example, thresholds));
        // A bound on a difference holds by chance if no example comes near it. A bound with a
        // coefficient needs several examples near it.
        numbers.bounds.retain(|bound| {
            let Some(high) = bound.high.filter(|&high| {
                bound.low.is_some() && numbers.quantities[high].kind == Kind::Integer
            }) else {
                return true;
            };
            let near = |distance| {
                examples
                    .iter()
                    .filter(move |example| bound.value(example) >= bound.limit - distance)
                    .map(|example| example[high])
            };
            if bound.factors == [1, 1] {
                examples.len() < ENOUGH_EXAMPLES || near(1).next().is_some()
            } else {
                near(1).collect::<BTreeSet<_>>().len() >= 4
            }
        });
        if effort == Effort::Thorough {
            numbers.alphabets = Alphabets::new(&numbers.quantities, examples);
            numbers.cases = Cases::new(
                &numbers.quantities,
                &numbers.hull,
                [&numbers.bounds, &numbers.shown_bounds()],
                examples,
                flags,
            );
        }
        numbers
    }

    pub fn admit(&mut self, example: &[i128], thresholds: &[i128]) {
        self.cases
            .admit(&self.quantities, &self.hull, &self.bounds, example);
        self.hull.add(example);
        self.congruences.admit(example);
        self.alphabets.admit(example);
        self.disequalities
            .retain(|&(number, excluded)| example[number] != excluded);
        self.bounds.retain_mut(|bound| match bound.value(example) {
            value if value <= bound.limit => true,
            value => bound
                .widened(value, &self.quantities, [thresholds, &self.distances])
                .map(|wider| *bound = wider)
                .is_some(),
        });
    }

    /// Drops each constant bound that `example` breaks, such as `i <= 3`, if the quantity is also
    /// bounded by one that the loop leaves unchanged (`steady`), as in `i <= n`. Widening the bound
    /// instead would take one pass over the loop for each threshold.
    pub fn release_counters(&mut self, example: &[i128], steady: &[bool]) {
        let held: Vec<_> = self
            .bounds
            .iter()
            .copied()
            .filter(|bound| bound.value(example) <= bound.limit)
            .collect();
        let has = |high, low| {
            held.iter()
                .any(|bound| (bound.high, bound.low) == (high, low))
        };
        let limits = (0..steady.len()).filter(|&number| steady[number]).map(Some);
        self.bounds.retain(|bound| {
            bound.value(example) <= bound.limit
                || !match (bound.high, bound.low) {
                    (high, None) => limits
                        .clone()
                        .any(|limit| has(high, limit) && has(limit, None)),
                    (None, low) => limits
                        .clone()
                        .any(|limit| has(limit, low) && has(None, limit)),
                    _ => false,
                }
        });
    }

    /// Each quantity that always equals an earlier one, with that one.
    pub fn duplicates(&self) -> impl Iterator<Item = (usize, usize)> {
        let representatives = self.hull.representatives().into_iter().enumerate();
        representatives.filter_map(|(number, (first, offset))| {
            first
                .filter(|&first| first != number && offset == 0)
                .map(|first| (number, first))
        })
    }

    /// Whether [`Self::facts`] may gain a fact after a later example, because it leaves out some
    /// that it does not imply.
    pub fn hides_facts(&self) -> bool {
        self.hull.hides_rows() || self.cases.are_tried()
    }

    /// The tightest bound on each pair of quantities, except those that follow from two others. One
    /// quantity represents all that the hull makes equal to it, up to a constant.
    fn shown_bounds(&self) -> Vec<Bound> {
        let representatives = self.hull.representatives();
        let of = |side: Option<usize>| side.map_or((None, 0), |number| representatives[number]);
        let mut limits = BTreeMap::new();
        for Bound {
            high,
            low,
            factors,
            limit,
        } in &self.bounds
        {
            let sides = [high, low].map(Option::is_some);
            let ((high, above), (low, below)) = (of(*high), of(*low));
            let limit = limit
                .saturating_sub(factors[0].saturating_mul(above))
                .saturating_add(factors[1].saturating_mul(below));

            // Skip a difference from a constant. It would widen in steps of one, while a bound on
            // one quantity jumps to the next threshold.
            if high != low && sides == [high, low].map(|side| side.is_some()) {
                let known = limits.entry((*factors, high, low)).or_insert(limit);
                *known = limit.min(*known);
            }
        }
        let sides: Vec<_> = (0..self.quantities.len())
            .map(Some)
            .filter(|&side| of(side).0 == side)
            .chain([None])
            .collect();
        for key @ (factors, high, low) in limits.keys().rev().copied().collect::<Vec<_>>() {
            let limit = limits.remove(&key).expect("it is a key");
            let plain = |high: Option<usize>, low: Option<usize>| {
                let range = |number: usize| self.quantities[number].range;
                let by_type = match (high, low) {
                    (Some(number), None) => range(number).map(|(_, most)| most),
                    (None, Some(number)) => range(number).map(|(least, _)| -least),
                    _ => (high == low).then_some(0),
                };
                limits
                    .get(&([1, 1], high, low))
                    .copied()
                    .into_iter()
                    .chain(by_type)
                    .min()
            };
            let is_implied = match factors {
                [1, 1] => sides.iter().any(|&middle| {
                    plain(high, middle)
                        .zip(plain(middle, low))
                        .is_some_and(|(a, b)| a.saturating_add(b) <= limit)
                }),
                _ => {
                    let once = plain(high, low).or(plain(high, None)
                        .zip(plain(None, low))
                        .map(|(a, b)| a.saturating_add(b)));
                    let again = if factors[0] == 2 {
                        plain(high, None)
                    } else {
                        plain(None, low)
                    };
                    once.zip(again)
                        .is_some_and(|(a, b)| a.saturating_add(b) <= limit)
                }
            };
            limits.extend((!is_implied).then_some((key, limit)));
        }
        limits
            .into_iter()
            .map(|((factors, high, low), limit)| Bound {
                high,
                low,
                factors,
                limit,
            })
            .collect()
    }

    pub fn facts(&self) -> Vec<Fact> {
        let (quantities, representatives) = (&self.quantities, self.hull.representatives());
        let equalities = self.hull.rows.iter().map(|row| equality(quantities, row));
        let bounds = self
            .shown_bounds()
            .into_iter()
            .map(|bound| relation(quantities, bound.limit, bound.parts(), Sign::NotNegative));
        let is_inside = |&&(number, excluded): &&(usize, i128)| {
            let excludes = |bound: &Bound| matches!(bound.parts().collect::<Vec<_>>()[..], [(factor, only)] if only == number && bound.limit + factor * excluded < 0);
            representatives[number].0 == Some(number) && !self.bounds.iter().any(excludes)
        };
        let disequalities =
            self.disequalities
                .iter()
                .filter(is_inside)
                .map(|&(number, excluded)| {
                    relation(quantities, -excluded, [(1, number)], Sign::NotZero)
                });
        equalities
            .chain(bounds)
            .chain(disequalities)
            .chain(
                self.congruences
                    .relations(quantities, &representatives)
                    .map(Some),
            )
            .flatten()
            .map(Fact::from)
            .chain(self.alphabets.facts(quantities))
            .chain(self.cases.facts(quantities, &self.hull, &self.bounds))
            .collect()
    }
}
