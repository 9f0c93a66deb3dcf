//! Candidate congruences: a variable, or the difference of two, keeps its remainder by a modulus.
//! They are needed when one program reduces a sum in every iteration and the other only once at the
//! end.

use proofmark_product::{Atom, Relation, Sign};
use proofmark_symbolic::Kind;

use super::quantities::{Quantity, relation};

struct Congruence {
    parts: Vec<(i128, usize)>,
    modulus: u32,
    remainder: i128,
}

pub(super) struct Congruences(Vec<Congruence>);

fn remainder(parts: &[(i128, usize)], modulus: u32, example: &[i128]) -> i128 {
    parts
        .iter()
        .map(|&(factor, number)| factor * example[number].rem_euclid(modulus.into()))
        .sum::<i128>()
        .rem_euclid(modulus.into())
}

impl Congruences {
    pub fn new(quantities: &[Quantity], moduli: &[u32], example: &[i128]) -> Self {
        let variables = || {
            (0..quantities.len()).filter(|&number| {
                quantities[number].is_own && quantities[number].kind == Kind::Integer
            })
        };
        let sums = variables().flat_map(|one| {
            variables()
                .filter(move |&other| other < one)
                .map(move |other| vec![(1, one), (-1, other)])
                .chain([vec![(1, one)]])
        });
        let of = |parts: Vec<_>| {
            moduli.iter().map(move |&modulus| Congruence {
                remainder: remainder(&parts, modulus, example),
                parts: parts.clone(),
                modulus,
            })
        };
        Self(sums.flat_map(of).collect())
    }

    pub fn admit(&mut self, example: &[i128]) {
        self.0
            .retain(|each| remainder(&each.parts, each.modulus, example) == each.remainder);
    }

    /// The congruences that no equality implies. `representatives` comes from
    /// [`Hull::representatives`](crate::proof::hull::Hull::representatives).
    pub fn relations(
        &self,
        quantities: &[Quantity],
        representatives: &[(Option<usize>, i128)],
    ) -> impl Iterator<Item = Relation> {
        let is_free = |each: &&Congruence| {
            let bases: Vec<_> = each
                .parts
                .iter()
                .map(|&(_, number)| representatives[number].0)
                .collect();
            !bases.contains(&None) && bases.first() != bases.get(1)
        };
        self.0.iter().filter(is_free).filter_map(|each| {
            let Relation(sum, _) = relation(
                quantities,
                -each.remainder,
                each.parts.iter().copied(),
                Sign::Zero,
            )?;
            Some(Relation(
                proofmark_product::Sum(0, vec![(1, Atom::Remainder(sum, each.modulus))]),
                Sign::Zero,
            ))
        })
    }
}
