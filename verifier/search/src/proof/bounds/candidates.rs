//! The bounds that are tried: ranges of variables, their order, and the rates at which sums grow.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_product::{Atom, Fact, Index, Relation, Sign, Sum};
use proofmark_smt::{Formula, Interval, Model, Term};
use proofmark_symbolic::{Cut, Kind, Origin, Role, UbPolicy, Valuation};

use super::paths::{Paths, Place};
use crate::proof::constants::Constants;
use crate::proof::ranks::CutPoint;

/// How far a counter may go past the limit of its loop.
const OVERSHOOT: i64 = 16;
/// Constants this close together give one threshold.
const CLUSTER: i64 = 4;
/// The most pairs of a sum and a counter that are tried at one place.
const MAX_RATES: usize = 12;
/// A counter with a longer range than this does not count the digits of a numeral.
const MAX_DIGITS: i64 = 66;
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
}

/// Bounds that are claimed together, each perhaps only where another holds.
#[derive(Clone)]
struct Claim(Vec<(Option<Bound>, Bound)>);

impl From<Bound> for Claim {
    fn from(bound: Bound) -> Self {
        Self(vec![(None, bound)])
    }
}

/// A chain of claims on the same variables. The candidate makes the strongest one that no example
/// has broken.
pub(super) struct Candidate {
    /// Where it applies. `None` means every cut point that has the variables.
    pub place: Option<Place>,
    /// The claims, with the strongest last.
    claims: Vec<Claim>,
}

impl Candidate {
    fn new(place: Option<Place>, claims: impl IntoIterator<Item = impl Into<Claim>>) -> Self {
        let claims = claims.into_iter().map(Into::into).collect();
        Self { place, claims }
    }

    pub fn has_bound(&self) -> bool {
        !self.claims.is_empty()
    }

    /// Whether the candidate applies to all states of that place.
    pub fn covers(&self, other: Place) -> bool {
        self.place.is_none_or(|own| {
            own.cut_point == other.cut_point && (own.case.is_none() || own == other)
        })
    }

    /// The facts that it claims at a node. There are none about a variable that the node lacks.
    pub fn facts(&self, cut: &Cut) -> Vec<Fact> {
        let fact = |(when, then): &(Option<Bound>, Bound)| {
            Some(Fact {
                when: (when.iter().map(|it| it.relation(cut))).collect::<Option<_>>()?,
                then: then.relation(cut)?,
            })
        };
        let bounds = self.claims.last().into_iter().flat_map(|claim| &claim.0);
        bounds.filter_map(fact).collect()
    }

    pub fn formula(&self, cut: &Cut, values: &Valuation) -> Formula {
        Formula::all((self.facts(cut).iter()).map(|fact| fact.formula(values, Index::none())))
    }

    /// Drops claims until one holds for a node's `values` in `model`. Returns whether it dropped any.
    pub fn admit(&mut self, cut: &Cut, values: &Valuation, model: &mut Model) -> bool {
        let before = self.claims.len();
        while !model.holds(self.formula(cut, values)) {
            self.claims.pop();
        }
        self.claims.len() < before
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

/// Whether it is a variable of the grammar, whose range is already as tight as the grammar makes it.
fn is_settled(origin: Origin, range: Interval) -> bool {
    matches!(origin.role, Role::Grammar(_)) && range.is_some()
}

/// A lower and an upper bound for each variable, shared by all cut points.
pub(super) fn ranges(cut_points: &[CutPoint], thresholds: &[i64]) -> Vec<Candidate> {
    let variables: BTreeMap<_, _> = cut_points
        .iter()
        .flat_map(|cut_point| integers(&cut_point.node.cut))
        .collect();
    let mut candidates = Vec::new();
    for (origin, range) in variables
        .into_iter()
        .filter(|(origin, range)| !is_settled(*origin, *range))
    {
        let (least, greatest) = range.unwrap_or((-i128::MAX, i128::MAX));
        for (sign, end) in [(1, greatest), (-1, -least)] {
            let inside = thresholds.iter().filter(|&&limit| i128::from(limit) < end);
            let bounds = inside.map(|&limit| Bound(limit, vec![(-sign, origin)]));
            candidates.push(Candidate::new(None, bounds));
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
                let place = Some(Place {
                    cut_point,
                    case: None,
                });
                let bounds = [0, -1].map(|gap| Bound(gap, vec![(1, high), (-1, low)]));
                candidates.push(Candidate::new(place, bounds));
            }
        }
    }
    candidates
}

/// Each integer that both ends of a step have, with its terms before and after that step.
fn changes(cut_points: &[CutPoint], paths: &Paths) -> Vec<(Origin, Term, Term)> {
    let mut found = Vec::new();
    for step in &paths.steps {
        let Some(source) = step.source else { continue };
        let [before, after] =
            [source.cut_point, step.target].map(|cut_point| &cut_points[cut_point].node.cut);
        found.extend(integers(after).filter_map(|(origin, _)| {
            let (old, new) = integer(before, origin).zip(integer(after, origin))?;
            Some((
                origin,
                before.variables.numbers[old],
                step.values.numbers[new],
            ))
        }));
    }
    found
}

/// The directions, 1 and -1, in which each variable may move in one step.
fn directions(cut_points: &[CutPoint], paths: &Paths) -> BTreeSet<(Origin, i64)> {
    let mut found = BTreeSet::new();
    for (origin, old, new) in changes(cut_points, paths) {
        match (new - old).constant() {
            Some(0) => {}
            Some(delta) => _ = found.insert((origin, delta.signum() as i64)),
            None => found.extend([(origin, 1), (origin, -1)]),
        }
    }
    found
}

/// The upper bound on `sign * variable`, keyed by variable and sign.
type Limits = BTreeMap<(Origin, i64), i64>;

fn limits(cut_points: &[CutPoint], ranges: &[Candidate]) -> Limits {
    let mut limits = Limits::new();
    for (origin, range) in cut_points.iter().flat_map(|it| integers(&it.node.cut)) {
        if let Some((least, greatest)) = range.filter(|_| is_settled(origin, range))
            && let (Ok(below), Ok(above)) = ((-least).try_into(), greatest.try_into())
        {
            limits.extend([((origin, -1), below), ((origin, 1), above)]);
        }
    }
    for claim in ranges.iter().filter_map(|it| it.claims.last()) {
        if let [(None, Bound(limit, parts))] = &claim.0[..]
            && let [(factor, origin)] = parts[..]
        {
            limits.insert((origin, -factor), *limit);
        }
    }
    limits
}

fn counters(cut_points: &[CutPoint], paths: &Paths, limits: &Limits) -> Vec<Counter> {
    let counter = |(origin, direction): (Origin, i64)| {
        let [ahead, behind] = [direction, -direction].map(|sign| limits.get(&(origin, sign)));
        Some(Counter {
            origin,
            direction,
            behind: *behind?,
            span: ahead?.checked_add(*behind?)?.max(0).checked_add(2)?,
        })
    };
    directions(cut_points, paths)
        .into_iter()
        .filter_map(counter)
        .collect()
}

/// Each variable that some step multiplies by a constant, with the greatest such constant.
fn factors(cut_points: &[CutPoint], paths: &Paths) -> BTreeMap<Origin, i64> {
    let mut found = BTreeMap::new();
    for (origin, old, new) in changes(cut_points, paths) {
        let own = new.parts().1.into_iter().find(|&(part, _)| part == old);
        if let Some(Ok(factor @ 2..)) = own.map(|(_, factor)| i64::try_from(factor)) {
            let greatest = found.entry(origin).or_insert(factor);
            *greatest = factor.max(*greatest);
        }
    }
    found
}

/// For each variable that `ranges` leave unbounded and that grows as a numeral does, by `x = 10 * x + digit`,
/// candidates that it has at most one digit for each step of a short loop.
pub(super) fn powers(
    cut_points: &[CutPoint],
    paths: &Paths,
    ranges: &[Candidate],
) -> Vec<Candidate> {
    let limits = limits(cut_points, ranges);
    let mut counters = counters(cut_points, paths, &limits);
    counters.retain(|counter| counter.span <= MAX_DIGITS);
    let mut candidates = Vec::new();
    for (numeral, base) in factors(cut_points, paths) {
        for sign in [1, -1]
            .into_iter()
            .filter(|&sign| !limits.contains_key(&(numeral, sign)))
        {
            let at_most = |digits: i64| {
                let limit = base.checked_pow(digits.max(0) as u32)?;
                Some(Bound(limit - 1, vec![(-sign, numeral)]))
            };
            let longest = counters.iter().map(|counter| counter.span).max();
            let all = (1..=longest.unwrap_or(0)).rev().filter_map(at_most);
            candidates.push(Candidate::new(None, all));
            for (cut_point, CutPoint { node, .. }) in cut_points.iter().enumerate() {
                let has = |origin| integer(&node.cut, origin).is_some();
                for counter in counters.iter().filter(|it| has(it.origin) && has(numeral)) {
                    let with_lead = |lead: i64| {
                        let bounds = (0..counter.span).filter_map(|steps| {
                            Some((Some(counter.at_most(steps)), at_most(steps + lead)?))
                        });
                        Claim(bounds.collect())
                    };
                    let place = Some(Place {
                        cut_point,
                        case: None,
                    });
                    candidates.push(Candidate::new(place, [2, 1, 0].map(with_lead)));
                }
            }
        }
    }
    candidates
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
    let limits = limits(cut_points, ranges);
    let counters = counters(cut_points, paths, &limits);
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
                    .map(|bounds| Candidate::new(place, bounds)),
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
    /// The bound that it has taken at most this many steps.
    fn at_most(&self, steps: i64) -> Bound {
        Bound(
            steps.saturating_sub(self.behind),
            vec![(-self.direction, self.origin)],
        )
    }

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
