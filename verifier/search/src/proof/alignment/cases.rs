//! Conditional facts, such as "if `i != 0` then `max == best`".
//!
//! There are two kinds of condition. One is that a variable with few possible values has a
//! particular one. The other is that a bound is, or is not, met with equality, as in a loop's first
//! or last iteration.

use std::collections::BTreeSet;

use proofmark_product::{Fact, Relation, Sign};
use proofmark_symbolic::Kind;

use super::quantities::{Bound, Quantity, equality, relation};
use crate::proof::hull::Hull;

/// The fewest examples that a case needs. With fewer, too many facts hold by chance.
const MIN_EXAMPLES: usize = 4;
const MAX_VALUES: usize = 4;
/// The limits on the cases that come from the samples, and on all cases together.
const MAX_SAMPLED: usize = 16;
const MAX_CASES: usize = 24;
/// An equality with larger coefficients or more terms probably holds by chance.
const MAX_FACTOR: i128 = 10;
const MAX_PARTS: usize = 4;
/// A bound is used as a condition only if its limit is this close to 0. Others rarely mark a corner
/// case.
const MAX_LIMIT: i128 = 2;

/// A linear condition: a constant, pairs of a coefficient and a quantity's index, and how their sum
/// compares with 0.
#[derive(Clone, PartialEq)]
struct Condition(i128, Vec<(i128, usize)>, Sign);

struct Case {
    when: Condition,
    hull: Hull,
    /// The sign conditions on variables that hold in this case.
    signs: Vec<Condition>,
}

/// The cases of a node, or `None` if case splitting is not tried.
#[derive(Default)]
pub(super) struct Cases(Option<Vec<Case>>);

impl Condition {
    fn holds(&self, example: &[i128]) -> bool {
        let sum = self.1.iter().fold(self.0, |sum, &(factor, number)| {
            sum.saturating_add(factor.saturating_mul(example[number]))
        });
        match self.2 {
            Sign::Zero => sum == 0,
            Sign::NotZero => sum != 0,
            Sign::NotNegative => sum >= 0,
        }
    }

    fn relation(&self, quantities: &[Quantity]) -> Option<Relation> {
        relation(quantities, self.0, self.1.iter().copied(), self.2)
    }

    fn follows_from(&self, bounds: &[Bound]) -> bool {
        bounds
            .iter()
            .any(|bound| bound.limit <= self.0 && bound.parts().eq(self.1.iter().copied()))
    }
}

fn signs(quantities: &[Quantity]) -> impl Iterator<Item = Condition> {
    let variables = (0..quantities.len())
        .filter(|&number| quantities[number].is_own && quantities[number].kind == Kind::Integer);
    variables.flat_map(|number| {
        [(-1, 1), (0, 1), (-1, -1), (0, -1)].map(|(constant, factor)| {
            Condition(constant, vec![(factor, number)], Sign::NotNegative)
        })
    })
}

impl Case {
    fn admit(&mut self, example: &[i128]) {
        self.hull.add(example);
        self.signs.retain(|sign| sign.holds(example));
    }

    /// The case's relations that follow neither from the unconditional facts nor from its own
    /// condition.
    fn new_relations(
        &self,
        quantities: &[Quantity],
        base: &Hull,
        bounds: &[Bound],
    ) -> Vec<Relation> {
        let pivots: Vec<_> = base
            .rows
            .iter()
            .filter_map(|row| Hull::pivot(row))
            .collect();
        let Condition(_, own, sign) = &self.when;
        let is_new = |row: &&Vec<i128>| {
            let parts: Vec<_> = (0..quantities.len())
                .filter(|&number| row[number] != 0)
                .collect();
            let is_simple = match parts[..] {
                [one, other] if quantities[other].kind == Kind::Float => {
                    row[one] == -row[other] && row[quantities.len()] == 0
                }
                [_] => true,
                _ => {
                    parts.len() <= MAX_PARTS
                        && parts.iter().all(|&number| {
                            row[number].abs() <= MAX_FACTOR
                                && quantities[number].kind == Kind::Integer
                        })
                }
            };
            let is_condition = *sign == Sign::Zero
                && parts.len() == own.len()
                && own.iter().all(|(_, number)| parts.contains(number));
            is_simple && !is_condition && parts.last().is_some_and(|last| !pivots.contains(last))
        };
        let representatives = self.hull.representatives();
        let is_informative = |sign: &&Condition| {
            let number = sign.1[0].1;
            let is_weaker = self
                .signs
                .iter()
                .any(|other| other.1 == sign.1 && other.0 < sign.0);
            representatives[number].0 == Some(number)
                && own.iter().all(|&(_, other)| other != number)
                && !is_weaker
                && !sign.follows_from(bounds)
        };
        let equalities = self
            .hull
            .rows
            .iter()
            .filter(is_new)
            .map(|row| equality(quantities, row));
        equalities
            .chain(
                self.signs
                    .iter()
                    .filter(is_informative)
                    .map(|sign| sign.relation(quantities)),
            )
            .flatten()
            .collect()
    }
}

impl Cases {
    /// `bounds` are all of the node's bounds, and `shown` are those that appear in its invariant.
    pub fn new(
        quantities: &[Quantity],
        base: &Hull,
        [bounds, shown]: [&[Bound]; 2],
        examples: &[Vec<i128>],
        flags: &[usize],
    ) -> Self {
        let mut sums: Vec<_> = flags.iter().map(|&flag| (0, vec![(1, flag)])).collect();
        for number in
            (0..quantities.len()).filter(|&number| quantities[number].kind == Kind::Integer)
        {
            let values: BTreeSet<_> = examples.iter().map(|example| example[number]).collect();
            if values.len() <= MAX_VALUES {
                sums.extend(values.into_iter().map(|value| (-value, vec![(1, number)])));
            }
        }
        sums.extend(
            shown
                .iter()
                .map(|bound| (bound.limit, bound.parts().collect())),
        );
        let (mut cases, mut seen) = (Vec::new(), BTreeSet::new());
        for when in sums.into_iter().flat_map(|(constant, parts)| {
            [Sign::Zero, Sign::NotZero].map(|sign| Condition(constant, parts.clone(), sign))
        }) {
            let members: Vec<_> = examples
                .iter()
                .filter(|example| when.holds(example))
                .collect();
            if members.len() < MIN_EXAMPLES
                || members.len() == examples.len()
                || !seen.insert(members.clone())
            {
                continue;
            }
            let signs = signs(quantities)
                .filter(|sign| members.iter().all(|member| sign.holds(member)))
                .collect();
            let case = Case {
                when,
                hull: Hull::new(members.iter().copied(), 0..quantities.len()),
                signs,
            };
            if !case.new_relations(quantities, base, bounds).is_empty() {
                cases.push((members.len(), case));
            }
        }
        let is_flagged = |case: &Case| matches!(case.when, Condition(0, ref parts, _) if parts.len() == 1 && flags.contains(&parts[0].1));
        cases.sort_by_key(|(members, case)| std::cmp::Reverse((is_flagged(case), *members)));
        Self(Some(
            cases
                .into_iter()
                .take(MAX_SAMPLED)
                .map(|(_, case)| case)
                .collect(),
        ))
    }

    pub fn are_tried(&self) -> bool {
        self.0.is_some()
    }

    /// Adds an example. Call this before adding it to `base` and `bounds`.
    ///
    /// An example that breaks a bound near 0 may be a corner case that no sample reached. The facts
    /// known so far are then kept under the condition that the bound holds.
    pub fn admit(
        &mut self,
        quantities: &[Quantity],
        base: &Hull,
        bounds: &[Bound],
        example: &[i128],
    ) {
        let Some(cases) = &mut self.0 else { return };
        cases
            .iter_mut()
            .filter(|case| case.when.holds(example))
            .for_each(|case| case.admit(example));
        for bound in bounds
            .iter()
            .filter(|bound| bound.limit.abs() <= MAX_LIMIT && bound.value(example) > bound.limit)
        {
            let when = Condition(bound.limit, bound.parts().collect(), Sign::NotNegative);
            let is_plain = matches!(when.1[..], [(1, number)] if quantities[number].is_own && base.representatives()[number].0 == Some(number));
            if is_plain && cases.len() < MAX_CASES && cases.iter().all(|case| case.when != when) {
                cases.push(Case {
                    when,
                    hull: base.clone(),
                    signs: signs(quantities)
                        .filter(|sign| sign.follows_from(bounds))
                        .collect(),
                });
            }
        }
    }

    pub fn facts(&self, quantities: &[Quantity], base: &Hull, bounds: &[Bound]) -> Vec<Fact> {
        let of = |case: &Case| {
            let when = case.when.relation(quantities);
            case.new_relations(quantities, base, bounds)
                .into_iter()
                .filter_map(move |then| {
                    Some(Fact {
                        when: vec![when.clone()?],
                        then,
                    })
                })
        };
        self.0.iter().flatten().flat_map(of).collect()
    }
}
