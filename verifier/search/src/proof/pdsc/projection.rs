//! Eliminates variables from a conjunction of literals: by substitution where there is an equality,
//! and otherwise by Fourier-Motzkin elimination. The result may be weaker than the exact projection.

use std::collections::BTreeSet;

use proofmark_product::Sign;

use super::language::{Literal, Part};

/// The most literals that one elimination keeps.
const MAX_LITERALS: usize = 120;

/// Eliminates `part`: returns literals without it that `literals` imply.
pub(super) fn eliminate(literals: &[Literal], part: &Part) -> Vec<Literal> {
    let factor = |literal: &Literal| literal.0.parts.get(part).copied().unwrap_or(0);
    let (with, without): (Vec<_>, Vec<_>) =
        literals.iter().partition(|literal| factor(literal) != 0);
    let cancel = |own: &Literal, other: &Literal| {
        let by = [factor(other).abs(), -factor(own) * factor(other).signum()];
        Literal::new(own.0.combined(&other.0, by), own.1)
    };
    let equalities = with.iter().filter(|literal| literal.1 == Sign::Zero);
    let bounds = |sign: i128| {
        with.iter().filter(move |literal| {
            literal.1 == Sign::NotNegative && factor(literal).signum() == sign
        })
    };
    let new: Vec<_> = match equalities.min_by_key(|literal| literal.0.parts.len()) {
        Some(equality) => with
            .iter()
            .filter_map(|literal| cancel(literal, equality))
            .collect(),
        None => bounds(1)
            .flat_map(|low| bounds(-1).filter_map(|high| cancel(low, high)))
            .collect(),
    };
    let mut kept: Vec<Literal> = Vec::new();
    for literal in without.into_iter().cloned().chain(new) {
        kept.extend((kept.len() < MAX_LITERALS && !kept.contains(&literal)).then_some(literal));
    }
    kept
}

pub(super) fn parts(literals: &[Literal]) -> BTreeSet<Part> {
    literals
        .iter()
        .flat_map(|literal| literal.0.parts.keys().cloned())
        .collect()
}

/// Eliminates each part that is `unwanted`.
pub(super) fn project(literals: Vec<Literal>, unwanted: impl Fn(&Part) -> bool) -> Vec<Literal> {
    parts(&literals)
        .into_iter()
        .filter(unwanted)
        .fold(literals, |literals, part| eliminate(&literals, &part))
}
