//! The facts that an invariant is drawn from: linear equalities, bounds on numbers and on their differences,
//! and claims about the elements of an array up to an index.

use proofmark_checker::{Atom, Fact, Relation, Sign};
use proofmark_symbolic::{Cut, Duty, Interval, Kind, key_of_float};

use super::hull::Hull;

/// `high - low <= limit`, where a missing side is 0.
struct Bound {
    high: Option<usize>,
    low: Option<usize>,
    limit: i128,
}

/// The strongest facts about a node's numbers that all its examples satisfy.
pub(super) struct Candidates {
    kinds: Vec<Kind>,
    ranges: Vec<Interval>,
    hull: Hull,
    bounds: Vec<Bound>,
    /// The floats that have not been negative zero.
    never_negative_zero: Vec<usize>,
}

fn relation(
    constant: i128,
    parts: impl IntoIterator<Item = (i128, Atom)>,
    sign: Sign,
) -> Option<Relation> {
    let parts = parts
        .into_iter()
        .filter(|(factor, _)| *factor != 0)
        .map(|(factor, atom)| Some((factor.try_into().ok()?, atom)));
    Some(Relation(
        constant.try_into().ok()?,
        parts.collect::<Option<_>>()?,
        sign,
    ))
}

impl Bound {
    fn value(&self, example: &[i128]) -> i128 {
        self.high.map_or(0, |high| example[high]) - self.low.map_or(0, |low| example[low])
    }

    /// The least limit worth stopping at that is at least `value`.
    fn widened(&self, value: i128, kinds: &[Kind], thresholds: &[i128]) -> Option<i128> {
        let floats = [f64::MIN, f32::MIN.into(), 0.0, f32::MAX.into(), f64::MAX].map(key_of_float);
        let of = |number: usize| {
            if kinds[number] == Kind::Float {
                &floats[..]
            } else {
                thresholds
            }
        };
        match (self.high, self.low) {
            (Some(high), None) => of(high).iter().copied().find(|&limit| limit >= value),
            (None, Some(low)) => of(low)
                .iter()
                .rev()
                .map(|limit| -limit)
                .find(|&limit| limit >= value),
            (Some(high), _) if kinds[high] == Kind::Float => (value <= 0).then_some(0),
            _ => (value <= 1).then_some(value.max(-1)),
        }
    }
}

impl Candidates {
    pub fn new(cut: &Cut, example: &[i128], thresholds: &[i128]) -> Self {
        let (kinds, count) = (cut.kinds.clone(), example.len());
        let of_kind = |kind| (0..count).filter(move |&number| cut.kinds[number] == kind);
        let sides = || (0..count).map(Some).chain([None]);
        let mut bounds = Vec::new();
        for (high, low) in sides().flat_map(|high| sides().map(move |low| (high, low))) {
            let bound = Bound {
                high,
                low,
                limit: 0,
            };
            let limit = match (high, low) {
                (Some(high), Some(low)) if high == low || kinds[high] != kinds[low] => None,
                (None, None) => None,
                // Floats have no hull, so their bounds start by saying that they are constant.
                (Some(only), None) | (None, Some(only)) if kinds[only] == Kind::Float => {
                    Some(bound.value(example))
                }
                _ => bound.widened(bound.value(example), &kinds, thresholds),
            };
            bounds.extend(limit.map(|limit| Bound { limit, ..bound }));
        }
        Self {
            ranges: cut
                .variables
                .numbers
                .iter()
                .map(|number| number.interval())
                .collect(),
            hull: Hull::new(example, of_kind(Kind::Integer)),
            never_negative_zero: of_kind(Kind::Float)
                .filter(|&number| example[number] != -1)
                .collect(),
            kinds,
            bounds,
        }
    }

    pub fn admit(&mut self, example: &[i128], thresholds: &[i128]) {
        self.hull.add(example);
        self.never_negative_zero
            .retain(|&number| example[number] != -1);
        self.bounds.retain_mut(|bound| match bound.value(example) {
            value if value <= bound.limit => true,
            value => bound
                .widened(value, &self.kinds, thresholds)
                .map(|limit| bound.limit = limit)
                .is_some(),
        });
    }

    /// Leaves out bounds that the other facts imply at a glance.
    pub fn facts(&self) -> Vec<Fact> {
        let count = self.kinds.len();
        let (mut repeats, mut constants) = (vec![false; count], Vec::new());
        let mut relations = Vec::new();
        // The least known upper bound of each number, and of its negation.
        let mut ends: Vec<[Option<i128>; 2]> = self
            .ranges
            .iter()
            .map(|range| [range.map(|(_, high)| high), range.map(|(low, _)| -low)])
            .collect();
        for row in &self.hull.rows {
            let parts: Vec<_> = (0..count).filter(|&number| row[number] != 0).collect();
            match parts[..] {
                [constant] => {
                    let value = -row[count] / row[constant];
                    constants.push(constant);
                    ends[constant] = [Some(value), Some(-value)];
                }
                [first, copy] if row[first] == -row[copy] && row[count] == 0 => {
                    repeats[copy] = true
                }
                _ => {}
            }
            let sign = parts.first().map_or(1, |&first| row[first].signum());
            relations.push(relation(
                sign * row[count],
                parts
                    .iter()
                    .map(|&number| (sign * row[number], Atom::Number(number))),
                Sign::Zero,
            ));
        }
        for Bound { high, low, limit } in &self.bounds {
            if let (Some(number), None) | (None, Some(number)) = (high, low) {
                let end = &mut ends[*number][usize::from(high.is_none())];
                *end = Some(end.map_or(*limit, |end| end.min(*limit)));
            }
        }
        for &Bound { high, low, limit } in &self.bounds {
            let implied = match (high, low) {
                (Some(high), Some(low)) => ends[high][0]
                    .zip(ends[low][1])
                    .is_some_and(|(a, b)| a + b <= limit),
                (only, other) => only
                    .or(other)
                    .is_some_and(|number| constants.contains(&number)),
            };
            if !implied && !high.into_iter().chain(low).any(|number| repeats[number]) {
                let parts = high
                    .map(|high| (-1, Atom::Number(high)))
                    .into_iter()
                    .chain(low.map(|low| (1, Atom::Number(low))));
                relations.push(relation(limit, parts, Sign::NotNegative));
            }
        }
        relations.extend(
            self.never_negative_zero
                .iter()
                .map(|&number| relation(1, [(1, Atom::Number(number))], Sign::NotZero)),
        );
        relations.into_iter().flatten().map(Fact::Holds).collect()
    }
}

/// That an array of the submission is initialized, equals one of the reference, or is zero, on a segment.
pub(super) fn of_arrays(cut: &Cut) -> Vec<Fact> {
    let (arrays, variables) = (0..cut.owners.len(), &cut.variables.arrays);
    let mut claims = Vec::new();
    for own in arrays.clone() {
        if cut.owners[own].0 == Duty::Avoid {
            claims.push(Relation(-1, vec![(1, Atom::Defined(own))], Sign::Zero));
            let alike = arrays.clone().filter(|&other| {
                cut.owners[other].0 == Duty::Assume
                    && variables[other].element == variables[own].element
            });
            claims.extend(alike.map(|other| {
                Relation(
                    0,
                    vec![(1, Atom::Element(own)), (-1, Atom::Element(other))],
                    Sign::Zero,
                )
            }));
        }
        claims.push(Relation(0, vec![(1, Atom::Element(own))], Sign::Zero));
    }
    let any =
        proofmark_symbolic::Function::new(proofmark_symbolic::Name::Arbitrary(0), None).variable();
    claims.retain(|claim| {
        Fact::Holds(claim.clone())
            .formula(&cut.variables, any)
            .constant()
            .is_none()
    });
    let mut segments = Vec::new();
    let mut seen = Vec::new();
    for (number, value) in cut.values.numbers.iter().enumerate() {
        // Numbers that arrive as one unknown term are nearly always copies of each other.
        let repeats = value.constant().is_none() && seen.contains(value);
        if cut.kinds[number] == Kind::Integer && !repeats {
            segments.push(Relation(
                -1,
                vec![(1, Atom::Number(number)), (-1, Atom::Index)],
                Sign::NotNegative,
            ));
        }
        seen.push(*value);
    }
    let lengths: std::collections::BTreeSet<_> = cut
        .owners
        .iter()
        .filter_map(|(_, length)| *length)
        .collect();
    segments.extend(
        lengths
            .into_iter()
            .filter_map(|length| relation(length - 1, [(-1, Atom::Index)], Sign::NotNegative)),
    );
    let on_segments = claims.iter().flat_map(|claim| {
        segments.iter().map(|segment| Fact::If {
            when: segment.clone(),
            then: claim.clone(),
        })
    });
    claims
        .iter()
        .cloned()
        .map(Fact::Holds)
        .chain(on_segments)
        .collect()
}
