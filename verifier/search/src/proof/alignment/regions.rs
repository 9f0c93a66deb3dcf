//! Learns where a claim holds. A *region* is a conjunction of at most two literals, which bound the indices `k` and `l`
//! or the node's numbers.
//!
//! Every region that has no counterexample is a candidate. A greedy set cover picks the few that an invariant states,
//! and others take their place when the solver breaks them.

use std::rc::Rc;

use proofmark_product::{Atom, Relation, Sign, Sum};
use proofmark_smt::Point;
use rustc_hash::FxHashSet;

use super::sample_traces::evaluate;
use super::segments::holds;

/// Both indices are probed below this. A set of pairs is a mask with the bit `SIDE * k + l` for each.
pub(super) const SIDE: i128 = 8;
/// A region is stated only if it adds something in at least this many points, and in one of `RARE` points.
const MIN_POINTS: usize = 4;
const RARE: usize = 16;

/// A set of pairs of indices for each sample point.
pub(super) type Members = Vec<u64>;

pub(super) struct Literal {
    pub relation: Relation,
    pub members: Members,
}

struct Region {
    literals: Vec<usize>,
    members: Members,
}

pub(super) struct Regions {
    literals: Vec<Rc<Literal>>,
    /// The simplest come first.
    candidates: Vec<Region>,
    /// The conditions of the regions that the cover picked.
    pub shown: Vec<Vec<Relation>>,
}

pub(super) fn scaled(factor: i64, Sum(constant, parts): &Sum) -> Sum {
    let parts = parts.iter().map(|(own, atom)| (factor * own, atom.clone()));
    Sum(factor * constant, parts.collect())
}

/// The sum `one - other + constant`.
pub(super) fn difference(one: &Sum, other: &Sum, constant: i64) -> Sum {
    let other = scaled(-1, other);
    Sum(one.0 + other.0 + constant, [&one.1[..], &other.1].concat())
}

pub(super) fn only(atom: Atom) -> Sum {
    Sum(0, vec![(1, atom)])
}

/// The pairs in which `index`, which is `k` or `l`, is at least `least`.
fn from(index: &Atom, least: i128) -> u64 {
    let least = least.clamp(0, SIDE) as u32;
    match index {
        Atom::Index => u64::MAX.unbounded_shl(SIDE as u32 * least),
        _ => u64::from(u8::MAX.unbounded_shl(least)) * (u64::MAX / 255),
    }
}

impl Literal {
    /// The literals `index < limit`, `index >= limit` and `index == limit`.
    pub fn bounding(index: &Atom, limit: &Sum, points: &[&Point]) -> [Self; 3] {
        let of = |sum, sign, pairs: &dyn Fn(i128) -> u64| Self {
            relation: Relation(sum, sign),
            members: (points.iter())
                .map(|point| evaluate(limit, point, 0).map_or(0, pairs))
                .collect(),
        };
        let (variable, from) = (only(index.clone()), |least| from(index, least));
        [
            of(difference(limit, &variable, -1), Sign::NotNegative, &|at| {
                !from(at)
            }),
            of(difference(&variable, limit, 0), Sign::NotNegative, &from),
            of(difference(&variable, limit, 0), Sign::Zero, &|at| {
                from(at) & !from(at + 1)
            }),
        ]
    }

    /// A literal without an index.
    pub fn guard(relation: Relation, points: &[&Point]) -> Self {
        let all = |point: &&Point| u64::MAX * u64::from(holds(&relation, point, 0));
        Self {
            members: points.iter().map(all).collect(),
            relation,
        }
    }
}

fn both(one: &[u64], other: &[u64]) -> Members {
    one.iter().zip(other).map(|(a, b)| a & b).collect()
}

impl Regions {
    /// The regions of `domain` that have none of the members in which the claim `fails`. They have up to `size` literals.
    pub fn new(literals: &[Rc<Literal>], domain: &[u64], fails: &[u64], size: usize) -> Self {
        let least = least_points(domain);
        let (mut candidates, mut seen) = (Vec::new(), FxHashSet::default());
        let mut add = |literals: Vec<usize>, members: Members| {
            let is_common = members.iter().filter(|&&it| it != 0).count() >= least;
            if is_common && seen.insert(members.clone()) {
                candidates.push(Region { literals, members });
            }
        };
        let failing: Vec<_> = (0..domain.len())
            .filter(|&it| domain[it] & fails[it] != 0)
            .collect();
        let is_safe = |one: &Literal, other: &Literal| {
            (failing.iter())
                .all(|&it| domain[it] & fails[it] & one.members[it] & other.members[it] == 0)
        };
        if failing.is_empty() {
            add(Vec::new(), domain.to_vec());
        }
        let (safe, rest): (Vec<_>, Vec<_>) =
            (0..literals.len()).partition(|&it| is_safe(&literals[it], &literals[it]));
        for number in safe {
            add(vec![number], both(domain, &literals[number].members));
        }
        for (count, &one) in rest.iter().enumerate().filter(|_| size > 1) {
            let inside = both(domain, &literals[one].members);
            for &other in &rest[..count] {
                if is_safe(&literals[one], &literals[other]) {
                    add(vec![other, one], both(&inside, &literals[other].members));
                }
            }
        }
        let mut regions = Self {
            literals: literals.to_vec(),
            candidates,
            shown: Vec::new(),
        };
        regions.cover();
        regions
    }

    /// Drops the regions that contain a counterexample, in which `holds` says whether a literal holds.
    pub fn exclude(&mut self, mut holds: impl FnMut(&Relation) -> bool) {
        let truths: Vec<_> = self.literals.iter().map(|it| holds(&it.relation)).collect();
        (self.candidates).retain(|region| !region.literals.iter().all(|&it| truths[it]));
        self.cover();
    }

    fn cover(&mut self) {
        self.shown.clear();
        let Some(first) = self.candidates.first() else {
            return;
        };
        let (least, mut open) = (
            least_points(&first.members),
            vec![u64::MAX; first.members.len()],
        );
        let mut useful: Vec<_> = self.candidates.iter().collect();
        loop {
            let gain = |region: &Region| {
                let added = region
                    .members
                    .iter()
                    .zip(&open)
                    .map(|(own, open)| own & open);
                added.fold((0, 0), |(pairs, points), it| {
                    (pairs + it.count_ones(), points + usize::from(it != 0))
                })
            };
            useful.retain(|region| gain(region).1 >= least);
            let Some(best) = useful.iter().rev().max_by_key(|region| gain(region).0) else {
                return;
            };
            open = (open.iter().zip(&best.members))
                .map(|(open, own)| open & !own)
                .collect();
            let when = best
                .literals
                .iter()
                .map(|&it| self.literals[it].relation.clone());
            self.shown.push(when.collect());
        }
    }
}

fn least_points(members: &[u64]) -> usize {
    MIN_POINTS
        .max(members.len() / RARE)
        .min(members.len())
        .max(1)
}
