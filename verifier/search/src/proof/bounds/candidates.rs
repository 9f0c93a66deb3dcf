//! The bounds that are tried: ranges of variables, their order, and the rates at which sums grow.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_product::{Atom, Index, Relation, Sign, Sum};
use proofmark_smt::Formula;
use proofmark_symbolic::{Cut, Kind, Origin, UbPolicy, Valuation};

use super::paths::{Paths, Place};
use crate::proof::constants::Constants;
use crate::proof::ranks::CutPoint;

/// How far a counter may go past the limit of its loop.
const OVERSHOOT: i64 = 16;
/// Constants this close together give one threshold.
const CLUSTER: i64 = 4;
/// The most pairs of a sum and a counter that are tried at one place.
const MAX_RATES: usize = 12;
/// Variables are compared in pairs only at a cut point that has at most this many.
const MAX_ORDERED: usize = 16;

/// The claim that a constant plus multiples of variables is not negative.
#[derive(Clone)]
struct Bound(i64, Vec<(i64, Origin)>);

impl Bound {
    /// `None` if the node lacks one of the variables.
    fn relation(&self, cut: &Cut) -> Option<Relation> {
        let parts = (self.1.iter())
            .map(|&(factor, origin)| Some((factor, Atom::Number(integer(cut, origin)?))));
        Some(Relation(
            Sum(self.0, parts.collect::<Option<_>>()?),
            Sign::NotNegative,
        ))
    }

    fn is_broken_by(&self, cut: &Cut, example: &[i128]) -> bool {
        let total = self
            .1
            .iter()
            .try_fold(i128::from(self.0), |total, &(factor, origin)| {
                let value = example[integer(cut, origin)?];
                Some(total.saturating_add(value.saturating_mul(factor.into())))
            });
        total.is_some_and(|total| total < 0)
    }
}

/// A chain of bounds on the same variables. The candidate claims the strongest one that no example
/// has broken.
pub(super) struct Candidate {
    /// Where it applies. `None` means every cut point that has the variables.
    pub place: Option<Place>,
    /// The bounds, with the strongest last.
    bounds: Vec<Bound>,
}

impl Candidate {
    pub fn has_bound(&self) -> bool {
        !self.bounds.is_empty()
    }

    /// Whether the candidate applies to all states of that place.
    pub fn covers(&self, other: Place) -> bool {
        self.place.is_none_or(|own| {
            own.cut_point == other.cut_point && (own.case.is_none() || own == other)
        })
    }

    pub fn relation(&self, cut: &Cut) -> Option<Relation> {
        self.bounds.last()?.relation(cut)
    }

    pub fn formula(&self, cut: &Cut, values: &Valuation) -> Option<Formula> {
        Some(self.relation(cut)?.formula(values, Index::none()))
    }

    /// Drops bounds until one holds for these values of a node's numbers. Returns whether it
    /// dropped any.
    pub fn admit(&mut self, cut: &Cut, example: &[i128]) -> bool {
        let before = self.bounds.len();
        while self
            .bounds
            .pop_if(|bound| bound.is_broken_by(cut, example))
            .is_some()
        {}
        self.bounds.len() < before
    }
}

fn integer(cut: &Cut, origin: Origin) -> Option<usize> {
    cut.position(origin)
        .filter(|&number| cut.kinds[number] == Kind::Integer)
}

/// A node's integers, each with the range of its type if it has one.
fn integers(cut: &Cut) -> impl Iterator<Item = (Origin, Option<(i128, i128)>)> {
    (0..cut.kinds.len())
        .filter(|&number| cut.kinds[number] == Kind::Integer)
        .map(|number| {
            (
                cut.origins[number],
                cut.variables.numbers[number].interval(),
            )
        })
}

/// The thresholds for the range of a variable, the greatest first.
pub(super) fn thresholds(constants: &Constants) -> Vec<i64> {
    let stated = [&constants.sizes, &constants.ranges, &constants.compared];
    let magnitudes: BTreeSet<_> = (stated.into_iter().flatten())
        .filter_map(|constant| i64::try_from(constant.abs()).ok())
        .filter(|magnitude| (2..1 << 61).contains(magnitude))
        .collect();
    let mut limits: Vec<_> = magnitudes.into_iter().rev().collect();
    limits.dedup_by(|lesser, greater| *greater - *lesser <= CLUSTER);
    let near = (limits.into_iter())
        .flat_map(|limit| [limit, limit + OVERSHOOT, 2 * limit, 2 * limit + OVERSHOOT]);
    let all: BTreeSet<_> = near.chain([-1, 0, 1, OVERSHOOT]).collect();
    all.into_iter().rev().collect()
}

/// A lower and an upper bound for each variable, shared by all cut points.
pub(super) fn ranges(cut_points: &[CutPoint], thresholds: &[i64]) -> Vec<Candidate> {
    let variables: BTreeMap<_, _> = cut_points
        .iter()
        .flat_map(|cut_point| integers(&cut_point.node.cut))
        .collect();
    let mut candidates = Vec::new();
    for (origin, range) in variables {
        let (least, greatest) = range.unwrap_or((-i128::MAX, i128::MAX));
        for (sign, end) in [(1, greatest), (-1, -least)] {
            let inside = thresholds.iter().filter(|&&limit| i128::from(limit) < end);
            candidates.push(Candidate {
                place: None,
                bounds: inside
                    .map(|&limit| Bound(limit, vec![(-sign, origin)]))
                    .collect(),
            });
        }
    }
    candidates
}

/// Candidates that one variable is less than another, or at most the other. They bound a counter
/// whose loop ends on `!=`.
pub(super) fn orders(cut_points: &[CutPoint]) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (cut_point, CutPoint { node, .. }) in cut_points.iter().enumerate() {
        let own = integers(&node.cut).map(|(origin, _)| origin);
        let variables: Vec<_> = own
            .filter(|origin| origin.owner == Some(UbPolicy::Avoid))
            .collect();
        for &low in variables.iter().filter(|_| variables.len() <= MAX_ORDERED) {
            for &high in variables
                .iter()
                .filter(|&&high| high != low && high.run == low.run)
            {
                candidates.push(Candidate {
                    place: Some(Place {
                        cut_point,
                        case: None,
                    }),
                    bounds: [0, -1]
                        .map(|gap| Bound(gap, vec![(1, high), (-1, low)]))
                        .into(),
                });
            }
        }
    }
    candidates
}

/// The directions, 1 and -1, in which each variable may move in one step.
fn directions(cut_points: &[CutPoint], paths: &Paths) -> BTreeSet<(Origin, i64)> {
    let mut found = BTreeSet::new();
    for step in &paths.steps {
        let Some(source) = step.source else { continue };
        let [before, after] =
            [source.cut_point, step.target].map(|cut_point| &cut_points[cut_point].node.cut);
        for (origin, _) in integers(after) {
            let Some((old, new)) = integer(before, origin).zip(integer(after, origin)) else {
                continue;
            };
            match (step.values.numbers[new] - before.variables.numbers[old]).constant() {
                Some(0) => {}
                Some(delta) => _ = found.insert((origin, delta.signum() as i64)),
                None => found.extend([(origin, 1), (origin, -1)]),
            }
        }
    }
    found
}

/// For each signed variable of the submission that `ranges` leave unbounded, candidates that it
/// grows by at most some rate for each step of a counter. The rates need not be guessed: they are
/// the greatest that keep the sum within its type, or within a fraction of it, over the counter's
/// whole range.
pub(super) fn rates(
    cut_points: &[CutPoint],
    paths: &Paths,
    ranges: &[Candidate],
    by_case: bool,
) -> Vec<Candidate> {
    // The upper bound on `sign * variable`, keyed by variable and sign.
    let limits: BTreeMap<_, _> = (ranges.iter())
        .filter_map(|candidate| match candidate.bounds.last()? {
            Bound(limit, parts) if let [(factor, origin)] = parts[..] => {
                Some(((origin, -factor), *limit))
            }
            _ => None,
        })
        .collect();
    let counters: Vec<_> = (directions(cut_points, paths).into_iter())
        .filter_map(|(origin, direction)| {
            let [ahead, behind] = [direction, -direction].map(|sign| limits.get(&(origin, sign)));
            Some(Counter {
                origin,
                direction,
                behind: *behind?,
                span: ahead?.checked_add(*behind?)?.max(0) + 2,
            })
        })
        .collect();
    let mut candidates = Vec::new();
    for (
        cut_point,
        CutPoint {
            node, invariant, ..
        },
    ) in cut_points.iter().enumerate()
    {
        let (mut found, mut pairs) = (Vec::new(), 0);
        for (sum, range) in
            integers(&node.cut).filter(|(sum, _)| sum.owner == Some(UbPolicy::Avoid))
        {
            let Some(Ok(greatest)) = range
                .filter(|range| range.0 < 0)
                .map(|range| i64::try_from(range.1))
            else {
                continue;
            };
            let signs: Vec<_> = [1, -1]
                .into_iter()
                .filter(|&sign| !limits.contains_key(&(sum, sign)))
                .collect();
            // Add bounds without a counter too, since the counter may be gone once its loop has
            // ended.
            found.extend(signs.iter().map(|&sign| {
                Vec::from([2, 4, 16].map(|part| Bound(greatest / part, vec![(-sign, sum)])))
            }));
            let is_usable = |counter: &&Counter| {
                counter.origin != sum
                    && (counter.origin.run == sum.run
                        || counter.origin.owner != Some(UbPolicy::Avoid))
                    && integer(&node.cut, counter.origin).is_some()
            };
            let mut usable: Vec<_> = counters.iter().filter(is_usable).collect();
            usable.sort_by_key(|counter| counter.origin.owner != sum.owner);
            for counter in usable
                .into_iter()
                .filter(|_| !signs.is_empty())
                .take(MAX_RATES - pairs)
            {
                pairs += 1;
                found.extend(
                    signs
                        .iter()
                        .map(|&sign| counter.rates((sign, sum), greatest)),
                );
            }
        }
        let cases = match invariant.cases.len() {
            count @ 2.. if by_case => (0..count).map(Some).collect(),
            _ => vec![None],
        };
        for case in cases {
            let place = Some(Place { cut_point, case });
            candidates.extend(
                found
                    .iter()
                    .cloned()
                    .map(|bounds| Candidate { place, bounds }),
            );
        }
    }
    candidates
}

/// A loop counter. Its number of steps, `direction * variable + behind`, is at least 0 and less
/// than `span`.
struct Counter {
    origin: Origin,
    direction: i64,
    behind: i64,
    span: i64,
}

impl Counter {
    /// Bounds of the form `sign * sum <= base + rate * steps`, all of which keep the sum at most `greatest`.
    fn rates(&self, (sign, sum): (i64, Origin), greatest: i64) -> Vec<Bound> {
        let full = greatest / self.span;
        // The first bound is for a sum that starts large. The others leave room for adding several
        // sums, and some have a base of one step, for a sum that is ahead of its counter.
        let parts = [1, 2, 4, 16].map(|part| full / part);
        let ladder = parts.into_iter().flat_map(|rate| [(rate, rate), (rate, 0)]);
        let bound = |(rate, base): (i64, i64)| {
            let constant = rate.checked_mul(self.behind)?.checked_add(base)?;
            let parts = vec![(rate * self.direction, self.origin), (-sign, sum)];
            (rate > 0).then_some(Bound(constant, parts))
        };
        [(full / 2, greatest / 2)]
            .into_iter()
            .chain(ladder)
            .filter_map(bound)
            .collect()
    }
}
