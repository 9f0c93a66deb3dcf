//! Equalities that hold in one case only: where a variable with few values has one of them, or where a bound
//! is or is not reached, as in the first or the last round of a loop.

use std::collections::BTreeSet;

use proofmark_checker::{Fact, Relation, Sign};
use proofmark_symbolic::Kind;

use super::hull::Hull;
use super::numbers::{Bound, Quantity, equality, relation};

/// With fewer examples, too many equalities hold by chance.
const MIN_EXAMPLES: usize = 4;
const MAX_VALUES: usize = 4;
const MAX_CASES: usize = 16;
/// An equality with greater factors or more parts is likely to be chance.
const MAX_FACTOR: i128 = 10;
const MAX_PARTS: usize = 4;

/// Where `constant` plus the multiples of quantities in `parts` is 0, or else where it is not.
struct Case {
    constant: i128,
    parts: Vec<(i128, usize)>,
    is_zero: bool,
    hull: Hull,
}

#[derive(Default)]
pub(super) struct Cases(Vec<Case>);

fn is_zero(constant: i128, parts: &[(i128, usize)], example: &[i128]) -> bool {
    parts.iter().fold(constant, |sum, &(factor, number)| {
        sum.saturating_add(factor.saturating_mul(example[number]))
    }) == 0
}

impl Case {
    /// The equalities that neither `base` nor the case's own condition gives.
    fn news(&self, quantities: &[Quantity], base: &Hull) -> Vec<Relation> {
        let pivots: Vec<_> = base
            .rows
            .iter()
            .filter_map(|row| Hull::pivot(row))
            .collect();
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
            let is_condition = self.is_zero
                && parts
                    .iter()
                    .all(|number| self.parts.iter().any(|(_, own)| own == number))
                && parts.len() == self.parts.len();
            is_simple && !is_condition && parts.last().is_some_and(|last| !pivots.contains(last))
        };
        self.hull
            .rows
            .iter()
            .filter(is_new)
            .filter_map(|row| equality(quantities, row))
            .collect()
    }
}

impl Cases {
    pub fn new(
        quantities: &[Quantity],
        base: &Hull,
        bounds: &[Bound],
        examples: &[Vec<i128>],
    ) -> Self {
        let mut conditions = Vec::new();
        for number in
            (0..quantities.len()).filter(|&number| quantities[number].kind == Kind::Integer)
        {
            let values: BTreeSet<_> = examples.iter().map(|example| example[number]).collect();
            if values.len() <= MAX_VALUES {
                conditions.extend(values.into_iter().map(|value| (-value, vec![(1, number)])));
            }
        }
        conditions.extend(
            bounds
                .iter()
                .map(|bound| (bound.limit, bound.parts().collect())),
        );
        let (mut cases, mut seen) = (Vec::new(), BTreeSet::new());
        for ((constant, parts), wanted) in conditions
            .iter()
            .flat_map(|condition| [(condition, true), (condition, false)])
        {
            let members: Vec<_> = (0..examples.len())
                .filter(|&number| is_zero(*constant, parts, &examples[number]) == wanted)
                .collect();
            if members.len() < MIN_EXAMPLES
                || members.len() == examples.len()
                || !seen.insert(members.clone())
            {
                continue;
            }
            let hull = Hull::new(
                members.iter().map(|&member| &examples[member]),
                0..quantities.len(),
            );
            let case = Case {
                constant: *constant,
                parts: parts.clone(),
                is_zero: wanted,
                hull,
            };
            if !case.news(quantities, base).is_empty() {
                cases.push((members.len(), case));
            }
        }
        cases.sort_by_key(|(members, _)| std::cmp::Reverse(*members));
        Self(
            cases
                .into_iter()
                .take(MAX_CASES)
                .map(|(_, case)| case)
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn admit(&mut self, example: &[i128]) {
        for case in self
            .0
            .iter_mut()
            .filter(|case| is_zero(case.constant, &case.parts, example) == case.is_zero)
        {
            case.hull.add(example);
        }
    }

    pub fn facts(&self, quantities: &[Quantity], base: &Hull) -> Vec<Fact> {
        let of = |case: &Case| {
            let when = relation(
                quantities,
                case.constant,
                case.parts.iter().copied(),
                if case.is_zero {
                    Sign::Zero
                } else {
                    Sign::NotZero
                },
            );
            case.news(quantities, base)
                .into_iter()
                .filter_map(move |then| {
                    Some(Fact {
                        when: vec![when.clone()?],
                        then,
                    })
                })
        };
        self.0.iter().flat_map(of).collect()
    }
}
