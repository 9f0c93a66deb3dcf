//! Candidate facts about a node's arrays. Each claim about an element is quantified over the
//! largest index ranges (segments) on which it holds in the samples.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proofmark_product::{AnyIndex, Atom, Fact, Relation, Sum};
use proofmark_smt::{Budget, Model, OutOfBudget, Point};
use proofmark_symbolic::{Cut, Origin, Role};
use rustc_hash::FxHashSet;

use super::Effort;
use super::claims::{ClaimKind, Claims};
use super::sample_traces::{evaluate, value};
use super::segments::{ENOUGH_POINTS, Segment, conditions, holds, indices, mask, probes};
use crate::proof::constants::Constants;

/// At most this many sample points are examined.
const MAX_POINTS: usize = 40;

/// How many distinct elements must support a claim that could hold by chance.
const MIN_EVIDENCE: u32 = 9;
/// With this many points, an element that always has one value is taken to be constant.
const MIN_POINTS: usize = 4;

struct Candidate {
    claim: Fact,
    kind: ClaimKind,
    segments: Vec<Rc<Segment>>,
}

#[derive(Default)]
pub(super) struct Arrays(Vec<Candidate>);

/// The node from which a path first arrives at a new one.
#[derive(Clone, Copy)]
pub(super) struct Predecessor<'a> {
    pub cut: &'a Cut,
    pub facts: &'a [Fact],
    /// The numbers that always equal an earlier one there.
    pub duplicates: &'a [Origin],
}

impl Arrays {
    pub fn new(
        cut: &Cut,
        points: &[Point],
        predecessor: Option<Predecessor>,
        constants: &Constants,
        effort: Effort,
        budget: &Budget,
    ) -> Result<Self, OutOfBudget> {
        let sampled = points.len();
        let mut points: Vec<_> = points
            .iter()
            .step_by(points.len().div_ceil(MAX_POINTS).max(1))
            .collect();
        let (mut indices, mut candidates) = (indices(cut, &points, &constants.indices), Vec::new());
        // Without samples nothing rules a candidate out, so only those like the predecessor's facts are tried.
        let model = predecessor.filter(|_| points.is_empty());
        let mut known = Vec::new();
        if let Some(model) = model {
            indices.retain(|&number| {
                let origin = cut.origins[number];
                !matches!(origin.role, Role::Grammar(_) | Role::Position)
                    && !model.duplicates.contains(&origin)
            });
            known.extend(
                model
                    .facts
                    .iter()
                    .filter_map(|it| moved(&it.then, model.cut, cut)),
            );
        }
        for array in
            (0..cut.extents.len()).filter(|&array| cut.extents[array].origin.owner.is_some())
        {
            // Put the fullest arrays first, so that most false claims fail on the first point.
            points.sort_by_key(|point| std::cmp::Reverse(point.arrays[array].written().count()));
            let (probes, mut seen) = (probes(cut, array, &points), BTreeSet::new());
            let mut segments = Vec::new();
            for when in conditions(cut, array, &indices, &points) {
                budget.spend(1 + (points.len() * probes.len() / 60) as u64)?;
                let members: Vec<_> = points
                    .iter()
                    .map(|point| {
                        mask(&probes, |index| {
                            when.iter().all(|relation| holds(relation, point, index))
                        })
                    })
                    .collect();
                // A segment with a lower and an upper bound must hold at least two elements. A
                // single element is treated as a number instead, unless it is the only one written
                // so far.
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
                // No probe may lie past a constant end, but a claim that holds up to there need not hold beyond it.
                let is_fixed = matches!(&when[..], [Relation(Sum(_, parts), _)] if parts[..] == [(-1, Atom::Index)]);
                if is_worth
                    && (points.len() < ENOUGH_POINTS || seen.insert(members.clone()) || is_fixed)
                {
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
            let is_about = |Relation(sum, _): &Relation| matches!(sum.1.first(), Some((_, Atom::Element(own, _) | Atom::Defined(own, _))) if *own == array);
            let mut claims = claims.all();
            if known.iter().any(is_about) {
                claims.retain(|claim| known.contains(&claim.then));
            }
            for claim in claims {
                // A claim of the form "if the element is initialized" already says where it
                // applies, so it is tried only on the whole array.
                let is_whole = claim
                    .when
                    .iter()
                    .any(|when| matches!(when.0.1[..], [(_, Atom::Defined(..))]));
                let segments = supported_segments(
                    &claim,
                    &segments[..if is_whole { 1 } else { segments.len() }],
                    &points,
                    &probes,
                    budget,
                )?;
                candidates.extend((!segments.is_empty()).then_some(Candidate {
                    kind: ClaimKind::of(&claim, cut),
                    claim,
                    segments,
                }));
            }
        }
        let mut arrays = Self(candidates);
        predecessor.inspect(|it| arrays.inherit(it.facts, [it.cut, cut], sampled));
        Ok(arrays)
    }

    /// Adds the predecessor node's facts as candidates, if few samples reached this node. Facts
    /// about a matrix are always added, since small samples distinguish few rectangles.
    fn inherit(&mut self, facts: &[Fact], [source, cut]: [&Cut; 2], points: usize) {
        for fact in facts
            .iter()
            .filter(|fact| points < ENOUGH_POINTS || fact.columns().is_some())
        {
            let moved = |relation| moved(relation, source, cut);
            if let Some((when, then)) = fact
                .when
                .iter()
                .map(moved)
                .collect::<Option<Vec<_>>>()
                .zip(moved(&fact.then))
            {
                self.0.push(Candidate {
                    claim: Fact { when, then },
                    kind: ClaimKind::Other,
                    segments: vec![Rc::new(Segment {
                        when: Vec::new(),
                        members: Vec::new(),
                    })],
                });
            }
        }
    }

    /// Weakens the candidates with a counterexample: drops each segment that contains an index at
    /// which `model` breaks the claim.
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
                // For each matrix width, the index at which the model falsifies the claim, if it
                // does.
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

    /// The candidates as facts. A fact is left out while a stronger one subsumes it on all samples,
    /// and comes back if the stronger one is dropped.
    pub fn facts(&self) -> Vec<Fact> {
        let mut shown: Vec<(&Candidate, &Segment)> = Vec::new();
        for candidate in &self.0 {
            for segment in &candidate.segments {
                let hides = |(one, larger): (&Candidate, &Segment),
                             (other, smaller): (&Candidate, &Segment)| {
                    (std::ptr::eq(one, other)
                        || one.kind.implies(other.kind)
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

/// The segments on which a claim holds at every point, with enough evidence to rule out chance.
fn supported_segments(
    claim: &Fact,
    segments: &[Rc<Segment>],
    points: &[&Point],
    probes: &[i128],
    budget: &Budget,
) -> Result<Vec<Rc<Segment>>, OutOfBudget> {
    // For each segment, the distinct (index, value) pairs that support the claim are counted
    // approximately, in a 64-bit mask of their hashes. So are the distinct values.
    let mut left: Vec<_> = segments
        .iter()
        .map(|segment| (segment, 0u64, 0u64))
        .collect();
    for (number, point) in points.iter().enumerate() {
        budget.spend(1 + left.len() as u64 / 100)?;
        // An uninitialized element may have any value, so a condition on it excludes nothing.
        let applies = mask(probes, |index| {
            claim.when.iter().all(|relation| {
                holds(relation, point, index) || evaluate(&relation.0, point, index).is_none()
            })
        });
        let is_true = mask(probes, |index| holds(&claim.then, point, index));
        left.retain(|(segment, ..)| segment.members[number] & applies & !is_true == 0);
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
                .filter(|(segment, ..)| segment.members[number] >> probe & 1 == 1)
                .for_each(|(_, seen, values)| {
                    (*seen, *values) = (*seen | bit, *values | 1 << element.rem_euclid(61))
                });
        }
    }
    // There are many ways to index another array, so a claim with a computed index needs more
    // evidence.
    let is_far = |(_, atom): &(i64, Atom)| matches!(atom, Atom::Element(_, Sum(_, parts)) if parts[..] != [(1, Atom::Index)]);
    let least = if claim.then.0.1.iter().any(is_far) || claim.then.0.1.len() > 2 {
        MIN_EVIDENCE
    } else {
        (!points.is_empty()).into()
    };
    // Any two tables of zeros agree, however they are indexed.
    let is_shifted = |(_, atom): &(i64, Atom)| matches!(atom, Atom::Element(_, place) if place.0 != 0 || place.1.len() > 1);
    let least_values =
        2 * u32::from(points.len() >= MIN_POINTS && claim.then.0.1.iter().any(is_shifted));
    Ok(left
        .into_iter()
        .filter(|(_, seen, values)| {
            seen.count_ones() >= least && values.count_ones() >= least_values
        })
        .map(|(segment, ..)| segment.clone())
        .collect())
}

fn moved(Relation(sum, sign): &Relation, from: &Cut, to: &Cut) -> Option<Relation> {
    Some(Relation(renumbered(sum, from, to)?, *sign))
}

/// Rewrites a sum over one node's variables as a sum over another's. Returns `None` if the other
/// node lacks one of them.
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
            Atom::Index | Atom::Other | Atom::Row(_) | Atom::Column(_) => atom.clone(),
            Atom::Product(..) | Atom::Total(_) => return None,
        };
        Some((*factor, atom))
    };
    Some(Sum(sum.0, sum.1.iter().map(part).collect::<Option<_>>()?))
}
