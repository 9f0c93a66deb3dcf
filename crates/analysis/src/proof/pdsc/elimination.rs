//! Refinement by quantifier elimination, which gives predicates of any length.
//!
//! Eliminating the state before a transition gives the equalities that hold after it. The bad
//! states come from eliminating the state after it. They are generalised by eliminating further
//! variables for as long as they stay unreachable, since a predicate over fewer variables holds in
//! more iterations of a loop.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use proofmark_product::{Rejection, Sign};
use proofmark_symbolic::{Role, Solver};

use super::examples::Examples;
use super::language::{Linear, Literal, Part, Translation};
use super::predicates::Predicates;
use super::refinement::{Gap, before};

/// The most literals that one elimination keeps.
const MAX_LITERALS: usize = 120;

/// Eliminates `part`: returns literals without it that `literals` imply.
fn eliminate(literals: &[Literal], part: &Part) -> Vec<Literal> {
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

fn parts(literals: &[Literal]) -> BTreeSet<Part> {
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

/// What each equality that held before the transition says after it.
fn carried(gap: &Gap) -> Vec<Literal> {
    let Some(source) = gap.source else {
        return Vec::new();
    };
    let (mut translation, cut) = (Translation::new(source, None), &gap.transition.cut);
    gap.transition
        .facts
        .iter()
        .for_each(|&fact| translation.add(fact));
    let earlier = |linear: &Linear| linear.mapped(|part| Part::Earlier(part.clone().into()).into());
    let change = |part: Part| {
        let value = earlier(&before(&part, cut, &mut Translation::new(source, None)));
        Literal::new(value.combined(&part.into(), [1, -1]), Sign::Zero)
    };
    let changes: Vec<_> = cut
        .origins
        .iter()
        .copied()
        .map(Part::Number)
        .filter_map(change)
        .collect();
    let held = translation
        .literals
        .iter()
        .filter(|literal| literal.1 == Sign::Zero);
    let carry = |literal: &Literal| {
        let literals = changes
            .iter()
            .cloned()
            .chain([Literal(earlier(&literal.0), Sign::Zero)]);
        project(literals.collect(), |part| !part.is_sayable())
    };
    held.flat_map(carry).collect()
}

/// How many runs a literal relates. A literal about a single run usually just counts the iterations
/// of one counterexample.
fn runs(literal: &Literal, examples: &Examples) -> usize {
    let changing = literal.0.parts.keys().filter_map(|part| match part {
        Part::Number(origin) if examples.changes(*origin) || origin.role == Role::Result => {
            Some(origin.run)
        }
        _ => None,
    });
    changing.collect::<BTreeSet<_>>().len()
}

/// Drops the known literals, and sorts the rest with the most general last.
fn sort_by_worth(literals: &mut Vec<Literal>, gap: &Gap, examples: &Examples) {
    literals.retain(|literal| !gap.known.contains(literal));
    literals.sort_by_key(|literal| {
        (
            runs(literal, examples),
            Reverse(literal.0.parts.len()),
            Reverse(literal.0.constant.abs()),
        )
    });
}

/// Minimises `literals`: drops each one, from the front, if the rest still `suffices`.
fn fewest(
    mut literals: Vec<Literal>,
    mut suffices: impl FnMut(&[Literal]) -> Result<bool, Rejection>,
) -> Result<Vec<Literal>, Rejection> {
    let mut next = 0;
    while next < literals.len() {
        let dropped = literals.remove(next);
        if !suffices(&literals)? {
            literals.insert(next, dropped);
            next += 1;
        }
    }
    Ok(literals)
}

pub(super) fn refine(
    gap: &Gap,
    examples: &Examples,
    predicates: &mut Predicates,
    solver: &mut Solver,
) -> Result<(), Rejection> {
    let mut equalities = Vec::new();
    for equality in carried(gap)
        .iter()
        .filter_map(|equality| gap.without_copies(equality, examples))
    {
        let is_new = !equalities.contains(&equality) && !gap.known.contains(&equality);
        equalities
            .extend((is_new && !gap.can_reach(&[equality.negated()], solver)?).then_some(equality));
    }
    if !gap.is_doomed_with(&equalities, solver)? {
        sort_by_worth(&mut equalities, gap, examples);
        // A step that shifts one relation between the runs shifts the others too. Adding them all
        // now saves further counterexamples.
        let ties = equalities
            .iter()
            .filter(|equality| runs(equality, examples) > 1);
        ties.for_each(|tie| predicates.add(tie.clone()));
        let needed = fewest(equalities, |left| Ok(!gap.is_doomed_with(left, solver)?))?;
        needed
            .into_iter()
            .for_each(|equality| predicates.add(equality));
        return Ok(());
    }
    let mut is_unreachable = |literals: &[Literal]| Ok(!gap.can_reach(literals, solver)?);
    let mut doomed: Vec<_> = gap
        .doomed
        .iter()
        .filter_map(|literal| gap.without_copies(literal, examples))
        .collect();
    let is_steady = |part: &Part| matches!(part, Part::Number(origin) if origin.owner.is_none());
    for is_wanted in [&is_steady as &dyn Fn(&Part) -> bool, &|_| true] {
        for part in parts(&doomed).into_iter().filter(is_wanted) {
            let without = eliminate(&doomed, &part);
            if is_unreachable(&without)? {
                doomed = without;
            }
        }
        sort_by_worth(&mut doomed, gap, examples);
        doomed = fewest(doomed, &mut is_unreachable)?;
    }
    match &doomed[..] {
        [only] => predicates.add(only.negated()),
        _ => doomed
            .into_iter()
            .for_each(|literal| predicates.add_test(literal)),
    }
    Ok(())
}
