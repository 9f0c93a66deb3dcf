//! The quantities that numeric facts are about, bounds on them, and their conversion to relations.

use proofmark_product::{Atom, Relation, Sign, Sum};
use proofmark_smt::{Interval, key_of_float};
use proofmark_symbolic::{Cut, Kind, Role};

/// Something that has a value in each state of a node.
#[derive(Clone)]
pub(super) struct Quantity {
    pub atom: Atom,
    pub kind: Kind,
    pub range: Interval,
    /// Whether it is a variable of one of the programs.
    pub is_own: bool,
    /// Whether it is a position in the input, on which no proof needs an upper bound.
    pub is_position: bool,
}

/// `high - low <= limit`, where a missing side is 0.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub high: Option<usize>,
    pub low: Option<usize>,
    /// The coefficients of `high` and `low`.
    pub factors: [i128; 2],
    pub limit: i128,
}

pub(super) fn relation(
    quantities: &[Quantity],
    constant: i128,
    parts: impl IntoIterator<Item = (i128, usize)>,
    sign: Sign,
) -> Option<Relation> {
    let parts = parts
        .into_iter()
        .filter(|(factor, _)| *factor != 0)
        .map(|(factor, number)| Some((factor.try_into().ok()?, quantities[number].atom.clone())));
    Some(Relation(
        Sum(constant.try_into().ok()?, parts.collect::<Option<_>>()?),
        sign,
    ))
}

/// Converts a row of a hull to an equality.
pub(super) fn equality(quantities: &[Quantity], row: &[i128]) -> Option<Relation> {
    let (constant, factors) = row.split_last()?;
    let sign = factors.iter().rfind(|&&factor| factor != 0)?.signum();
    relation(
        quantities,
        sign * constant,
        factors.iter().map(|factor| sign * factor).zip(0..),
        Sign::Zero,
    )
}

impl Quantity {
    pub fn all(cut: &Cut) -> Vec<Self> {
        let of = |number: usize| Self {
            atom: Atom::Number(number),
            kind: cut.kinds[number],
            range: cut.variables.numbers[number].interval(),
            is_position: cut.origins[number].role == Role::Position,
            is_own: cut.origins[number].role.is_variable(),
        };
        (0..cut.kinds.len()).map(of).collect()
    }
}

impl Bound {
    pub fn value(&self, example: &[i128]) -> i128 {
        self.parts()
            .map(|(factor, number)| -factor.saturating_mul(example[number]))
            .fold(0, i128::saturating_add)
    }

    /// The terms of `limit - high + low` other than the constant, each as a coefficient and a
    /// quantity's index.
    pub fn parts(&self) -> impl Iterator<Item = (i128, usize)> + use<> {
        let high = self.high.map(|high| (-self.factors[0], high));
        high.into_iter()
            .chain(self.low.map(|low| (self.factors[1], low)))
    }

    /// Widening with thresholds: the bound with the least threshold that is at least `value`, if
    /// there is one.
    pub fn widened(
        self,
        value: i128,
        quantities: &[Quantity],
        [thresholds, distances]: [&[i128]; 2],
    ) -> Option<Self> {
        let floats = [f64::MIN, f32::MIN.into(), 0.0, f32::MAX.into(), f64::MAX].map(key_of_float);
        let is_float = self
            .high
            .or(self.low)
            .is_some_and(|number| quantities[number].kind == Kind::Float);
        let thresholds = if is_float { &floats[..] } else { thresholds };
        let limit = match (self.high, self.low) {
            (Some(_), None) => thresholds.iter().copied().find(|&limit| limit >= value),
            (None, _) => thresholds
                .iter()
                .rev()
                .map(|limit| -limit)
                .find(|&limit| limit >= value),
            _ if is_float => (value <= 0).then_some(0),
            _ if value > 1 && self.factors == [1, 1] => {
                distances.iter().copied().find(|&limit| limit >= value)
            }
            _ => (value <= self.factors[0].max(self.factors[1]))
                .then_some(value.max(if self.factors == [1, 1] { -2 } else { -4 })),
        };
        limit.map(|limit| Self { limit, ..self })
    }
}
