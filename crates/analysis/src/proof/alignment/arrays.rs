//! Candidate facts about a node's arrays: each claim, on the largest segments where the samples bear it out.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proofmark_checker::{AnyIndex, Atom, Fact, Relation, Sign, Sum};
use proofmark_symbolic::{Budget, Cut, Kind, Model, OutOfBudget, Point};
use rustc_hash::FxHashSet;

use super::Effort;
use super::claims::{Claims, Gist};
use super::constants::Constants;
use super::indices::{Indices, Use};
use super::rehearsal::{evaluate, value};

/// How many points are looked at, and how many make a node well known.
const MAX_POINTS: usize = 40;
const ENOUGH_POINTS: usize = 10;
/// The indices that are looked at in every array, and in every row of a matrix.
const FIRST_INDICES: i128 = 14;
const FIRST_COLUMNS: i128 = 6;
/// A number that mostly lies beyond this is no index.
const MAX_INDEX: i128 = 130;

const MIN_EVIDENCE: u32 = 9;

/// A set of indices.
struct Segment {
    when: Vec<Relation>,
    /// For each point, the probes that lie in it. Empty where it was not tried on any.
    members: Vec<u64>,
}

struct Candidate {
    claim: Fact,
    gist: Gist,
    segments: Vec<Rc<Segment>>,
}

#[derive(Default)]
pub(super) struct Arrays(Vec<Candidate>);

fn holds(Relation(sum, sign): &Relation, point: &Point, index: i128) -> bool {
    evaluate(sum, point, index).is_some_and(|value| match sign {
        Sign::Zero => value == 0,
        Sign::NotZero => value != 0,
        Sign::NotNegative => value >= 0,
    })
}

fn mask(probes: &[i128], test: impl Fn(i128) -> bool) -> u64 {
    probes
        .iter()
        .rfold(0, |mask, &index| mask << 1 | u64::from(test(index)))
}

/// `factor * (part - end) >= 0`.
fn limit(part: &Atom, factor: i64, end: &Sum) -> Relation {
    let parts = end
        .1
        .iter()
        .map(|(each, atom)| (-factor * each, atom.clone()));
    Relation(
        Sum(
            -factor * end.0,
            [(factor, part.clone())].into_iter().chain(parts).collect(),
        ),
        Sign::NotNegative,
    )
}

impl Segment {
    fn covers(&self, other: &Self) -> bool {
        !self.members.is_empty()
            && self.members.len() == other.members.len()
            && self
                .members
                .iter()
                .zip(&other.members)
                .all(|(own, other)| other & !own == 0)
    }
}

/// The integers of a node that may be indices. Of those that are always equal one is enough.
fn indices(cut: &Cut, points: &[&Point], uses: &Indices) -> Vec<usize> {
    let mut seen = BTreeSet::new();
    let mut is_index = |number: usize| {
        let values: Vec<_> = points.iter().map(|point| point.numbers[number]).collect();
        4 * values
            .iter()
            .filter(|value| (-1..=MAX_INDEX).contains(value))
            .count()
            >= 3 * values.len()
            && (points.len() < ENOUGH_POINTS || seen.insert(values))
    };
    let mut numbers: Vec<_> = (0..cut.kinds.len())
        .filter(|&number| cut.kinds[number] == Kind::Integer)
        .collect();
    numbers.sort_by_key(|&number| !cut.origins[number].role.is_variable());
    numbers.retain(|&number| uses.use_of(cut.origins[number]) != Use::Other && is_index(number));
    numbers
}

/// The conditions on an index that are tried for one array, the simplest first.
fn conditions(cut: &Cut, array: usize, indices: &[usize], points: usize) -> Vec<Vec<Relation>> {
    let (extent, constant) = (cut.extents[array], |value: i64| Sum(value, Vec::new()));
    let near = |steps: &[i64]| -> Vec<_> {
        steps
            .iter()
            .flat_map(|&step| {
                indices
                    .iter()
                    .map(move |&number| Sum(step, vec![(1, Atom::Number(number))]))
            })
            .collect()
    };
    let length = extent
        .size
        .constant()
        .map(|size| size / i128::from(cut.variables.arrays[array].element.size()));
    let whole = length
        .and_then(|length| i64::try_from(length - 1).ok())
        .map(constant);
    if let Some(columns) = extent.columns {
        let [row, column] = [Atom::Row, Atom::Column].map(|part| part(columns as u32));
        let is_own = |end: &Sum| matches!(end.1[..], [(_, Atom::Number(number))] if cut.origins[number].role.is_variable());
        let mut found = vec![Vec::new()];
        // Rows and columns may be counted from 0 or from 1. With few points, facts are inherited.
        for ([major, minor], first) in [[&row, &column], [&column, &row]]
            .into_iter()
            .flat_map(|order| [(order, 0), (order, 1)])
            .filter(|_| points >= 3)
        {
            let ends: Vec<_> = near(&[-1, 0][..=first])
                .into_iter()
                .filter(is_own)
                .collect();
            let starts = [major, minor].map(|part| limit(part, 1, &constant(1)));
            let all = constant(
                if minor == &column {
                    columns as i64
                } else {
                    length.unwrap_or(0) as i64 / columns.max(1) as i64
                } - 1,
            );
            for (last, end) in ends
                .iter()
                .flat_map(|last| ends.iter().chain([&all]).map(move |end| (last, end)))
            {
                let current = Relation(
                    limit(major, 1, &Sum(last.0 + 1, last.1.clone())).0,
                    Sign::Zero,
                );
                found.extend(
                    [limit(major, -1, last), current].map(|rows| {
                        [&[rows, limit(minor, -1, end)], &starts[..2 * first]].concat()
                    }),
                );
            }
        }
        return found;
    }
    let lasts: Vec<_> = whole
        .into_iter()
        .chain(near(&[-1, 0, -2][..if points == 0 { 2 } else { 3 }]))
        .map(|last| limit(&Atom::Index, -1, &last))
        .collect();
    let firsts = [constant(1)]
        .into_iter()
        .chain(near(if points < 2 { &[] } else { &[0, 1] }))
        .map(|first| limit(&Atom::Index, 1, &first));
    let firsts = [None].into_iter().chain(firsts.map(Some));
    firsts
        .flat_map(|first| {
            [None]
                .into_iter()
                .chain(lasts.iter().map(Some))
                .map(move |last| first.iter().chain(last).cloned().collect())
        })
        .collect()
}

/// The indices of an array at which claims are tried: the first, and others that were written.
fn probes(cut: &Cut, array: usize, points: &[&Point]) -> Vec<i128> {
    let mut probes: Vec<_> = match cut.extents[array].columns.map(i128::from) {
        Some(columns) => (0..FIRST_COLUMNS)
            .flat_map(|row| {
                (0..FIRST_COLUMNS.min(columns)).map(move |column| row * columns + column)
            })
            .collect(),
        None => (0..FIRST_INDICES).collect(),
    };
    for index in points
        .iter()
        .flat_map(|point| point.arrays[array].written().rev().take(2))
    {
        if probes.len() < 40 && !probes.contains(&index) {
            probes.push(index);
        }
    }
    probes
}

impl Arrays {
    pub fn new(
        cut: &Cut,
        points: &[Point],
        constants: &Constants,
        effort: Effort,
        budget: &Budget,
    ) -> Result<Self, OutOfBudget> {
        let mut points: Vec<_> = points
            .iter()
            .step_by(points.len().div_ceil(MAX_POINTS).max(1))
            .collect();
        let (indices, mut candidates) = (indices(cut, &points, &constants.indices), Vec::new());
        for array in
            (0..cut.extents.len()).filter(|&array| cut.extents[array].origin.owner.is_some())
        {
            // Most claims fail on the first point, if that is a full one.
            points.sort_by_key(|point| std::cmp::Reverse(point.arrays[array].written().count()));
            let (probes, mut seen) = (probes(cut, array, &points), BTreeSet::new());
            let mut segments = Vec::new();
            for when in conditions(cut, array, &indices, points.len()) {
                budget.spend(1 + (points.len() * probes.len() / 60) as u64)?;
                let members: Vec<_> = points
                    .iter()
                    .map(|point| {
                        mask(&probes, |index| {
                            when.iter().all(|relation| holds(relation, point, index))
                        })
                    })
                    .collect();
                // One element of a long array is a number, unless it is all that there is so far.
                let least = if when.len() < 2 || cut.extents[array].columns.is_some() {
                    1
                } else {
                    2
                };
                let is_worth = 5 * members
                    .iter()
                    .filter(|members| members.count_ones() >= least)
                    .count()
                    >= points.len();
                if is_worth && (points.len() < ENOUGH_POINTS || seen.insert(members.clone())) {
                    segments.push(Rc::new(Segment { when, members }));
                }
            }
            let claims = Claims {
                cut,
                array,
                indices: &indices,
                points: &points,
                probes: &probes,
                constants,
                effort,
            };
            for claim in claims.all() {
                // A claim about what is initialized has its segment in that.
                let is_whole = claim
                    .when
                    .iter()
                    .any(|when| matches!(when.0.1[..], [(_, Atom::Defined(..))]));
                let segments = borne_out(
                    &claim,
                    &segments[..if is_whole { 1 } else { segments.len() }],
                    &points,
                    &probes,
                    budget,
                )?;
                candidates.extend((!segments.is_empty()).then_some(Candidate {
                    gist: Gist::of(&claim, cut),
                    claim,
                    segments,
                }));
            }
        }
        Ok(Self(candidates))
    }

    /// Adds the facts of the node that leads to this one, if samples have seldom come here. Small samples
    /// tell few rectangles apart, so those about a matrix are always added.
    pub fn inherit(&mut self, facts: &[Fact], [source, cut]: [&Cut; 2], points: &[Point]) {
        for fact in facts
            .iter()
            .filter(|fact| points.len() < ENOUGH_POINTS || fact.columns().is_some())
        {
            let moved = |Relation(sum, sign): &Relation| {
                Some(Relation(renumbered(sum, source, cut)?, *sign))
            };
            if let Some((when, then)) = fact
                .when
                .iter()
                .map(moved)
                .collect::<Option<Vec<_>>>()
                .zip(moved(&fact.then))
            {
                self.0.push(Candidate {
                    claim: Fact { when, then },
                    gist: Gist::Other,
                    segments: vec![Rc::new(Segment {
                        when: Vec::new(),
                        members: Vec::new(),
                    })],
                });
            }
        }
    }

    /// Drops what a model breaks at its index.
    pub fn admit(&mut self, model: &mut Model, cut: &Cut, any: AnyIndex) {
        let point = Point {
            numbers: cut
                .values
                .numbers
                .iter()
                .map(|&number| model.value(number))
                .collect(),
            arrays: Vec::new(),
        };
        self.0.retain_mut(
            |Candidate {
                 claim, segments, ..
             }| {
                // The index at which the claim is broken, if it is, by the width of the matrix.
                let mut broken = BTreeMap::new();
                segments.retain(|segment| {
                    let columns = segment
                        .when
                        .iter()
                        .find_map(|relation| relation.0.columns())
                        .or(claim.columns());
                    let at = broken.entry(columns).or_insert_with(|| {
                        let index = any.of(columns);
                        (!model.holds(claim.formula(&cut.values, index)))
                            .then(|| model.value(index.whole))
                    });
                    at.is_none_or(|at| {
                        !segment
                            .when
                            .iter()
                            .all(|relation| holds(relation, &point, at))
                    })
                });
                !segments.is_empty()
            },
        );
    }

    /// Leaves out each fact that another implied in all samples. It comes back if that other one fails.
    pub fn facts(&self) -> Vec<Fact> {
        let mut shown: Vec<(&Candidate, &Segment)> = Vec::new();
        for candidate in &self.0 {
            for segment in &candidate.segments {
                let hides = |(one, larger): (&Candidate, &Segment),
                             (other, smaller): (&Candidate, &Segment)| {
                    (std::ptr::eq(one, other)
                        || one.gist.implies(other.gist)
                        || one.claim.when.is_empty() && one.claim.then == other.claim.then)
                        && larger.covers(smaller)
                };
                if !shown
                    .iter()
                    .any(|&other| hides(other, (candidate, segment)))
                {
                    shown.retain(|&other| !hides((candidate, segment), other));
                    shown.push((candidate, segment));
                }
            }
        }
        let mut seen = FxHashSet::default();
        shown
            .into_iter()
            .map(|(Candidate { claim, .. }, segment)| Fact {
                when: [&segment.when[..], &claim.when].concat(),
                then: claim.then.clone(),
            })
            .filter(|fact| seen.insert(fact.clone()))
            .collect()
    }
}

/// The segments on which a claim holds at every point, and does so too often to be chance.
fn borne_out(
    claim: &Fact,
    segments: &[Rc<Segment>],
    points: &[&Point],
    probes: &[i128],
    budget: &Budget,
) -> Result<Vec<Rc<Segment>>, OutOfBudget> {
    // Each has a bit for every index and value that bore the claim out, as far as 64 bits tell them apart.
    let mut left: Vec<_> = segments.iter().map(|segment| (segment, 0u64)).collect();
    for (number, point) in points.iter().enumerate() {
        budget.spend(1 + left.len() as u64 / 100)?;
        // An element that has no value may have any, so a condition on it excludes nothing.
        let applies = mask(probes, |index| {
            claim.when.iter().all(|relation| {
                holds(relation, point, index) || evaluate(&relation.0, point, index).is_none()
            })
        });
        let is_true = mask(probes, |index| holds(&claim.then, point, index));
        left.retain(|(segment, _)| segment.members[number] & applies & !is_true == 0);
        if left.is_empty() {
            break;
        }
        for (probe, &index) in probes
            .iter()
            .enumerate()
            .filter(|(probe, _)| (applies & is_true) >> probe & 1 == 1)
        {
            let element = value(&claim.then.0.1[0].1, point, index).unwrap_or(0);
            let bit = 1 << (element % 61 + 11 * index).rem_euclid(64);
            left.iter_mut()
                .filter(|(segment, _)| segment.members[number] >> probe & 1 == 1)
                .for_each(|(_, seen)| *seen |= bit);
        }
    }
    // There are many ways to index another array, so one of them needs more evidence.
    let is_far = |(_, atom): &(i64, Atom)| matches!(atom, Atom::Element(_, Sum(_, parts)) if parts[..] != [(1, Atom::Index)]);
    let least = if claim.then.0.1.iter().any(is_far) || claim.then.0.1.len() > 2 {
        MIN_EVIDENCE
    } else {
        (!points.is_empty()).into()
    };
    Ok(left
        .into_iter()
        .filter(|(_, seen)| seen.count_ones() >= least)
        .map(|(segment, _)| segment.clone())
        .collect())
}

/// A sum over the variables of one node as one over those of another, if that has them all.
fn renumbered(sum: &Sum, from: &Cut, to: &Cut) -> Option<Sum> {
    let number = |number: usize| {
        to.origins
            .iter()
            .position(|origin| *origin == from.origins[number])
    };
    let array = |array: usize| {
        to.extents
            .iter()
            .position(|extent| extent.origin == from.extents[array].origin)
    };
    let part = |(factor, atom): &(i64, Atom)| {
        let atom = match *atom {
            Atom::Number(old) => Atom::Number(number(old)?),
            Atom::Remainder(ref sum, modulus) => {
                Atom::Remainder(renumbered(sum, from, to)?, modulus)
            }
            Atom::Element(old, ref place) => {
                Atom::Element(array(old)?, renumbered(place, from, to)?)
            }
            Atom::Defined(old, ref place) => {
                Atom::Defined(array(old)?, renumbered(place, from, to)?)
            }
            Atom::Index | Atom::Row(_) | Atom::Column(_) => atom.clone(),
        };
        Some((*factor, atom))
    };
    Some(Sum(sum.0, sum.1.iter().map(part).collect::<Option<_>>()?))
}
