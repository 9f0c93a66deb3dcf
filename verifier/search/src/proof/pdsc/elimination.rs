//! Refinement by quantifier elimination, which gives predicates of any length.
//!
//! Eliminating the state before a transition gives the equalities that hold after it. The bad
//! states come from eliminating the state after it. They are generalised by eliminating further
//! variables for as long as they stay unreachable, since a predicate over fewer variables holds in
//! more iterations of a loop.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use proofmark_product::{Rejection, Sign};
use proofmark_smt::Solver;
use proofmark_symbolic::Role;

use super::examples::Examples;
use super::language::{Linear, Literal, Part, Translation};
use super::predicates::Predicates;
use super::projection::{eliminate, parts, project};
use super::refinement::{Abduction, before};

/// Rewrites each equality that held before the transition in terms of the variables after it.
fn carried(problem: &Abduction) -> Vec<Literal> {
    let Some(source) = problem.source else {
        return Vec::new();
    };
    let (mut translation, cut) = (Translation::new(source, None), &problem.transition.cut);
    problem
        .transition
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
        project(literals.collect(), |part| !part.is_expressible())
    };
    held.flat_map(carry).collect()
}

/// Counts the runs whose changing variables occur in a literal. A literal about a single run
/// usually just counts the iterations of one counterexample, and so is of little use.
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
fn sort_by_worth(literals: &mut Vec<Literal>, problem: &Abduction, examples: &Examples) {
    literals.retain(|literal| !problem.known.contains(literal));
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
    problem: &Abduction,
    examples: &Examples,
    predicates: &mut Predicates,
    solver: &mut Solver,
) -> Result<(), Rejection> {
    let mut equalities = Vec::new();
    for equality in carried(problem)
        .iter()
        .filter_map(|equality| problem.without_copies(equality, examples))
    {
        let is_new = !equalities.contains(&equality) && !problem.known.contains(&equality);
        equalities.extend(
            (is_new && !problem.can_reach(&[equality.negated()], solver)?).then_some(equality),
        );
    }
    if !problem.has_bad_state_with(&equalities, solver)? {
        sort_by_worth(&mut equalities, problem, examples);
        // If a step changes one equality between the runs, it usually changes the others too.
        // Adding them all at once saves further counterexamples.
        let ties = equalities
            .iter()
            .filter(|equality| runs(equality, examples) > 1);
        ties.for_each(|tie| predicates.add(tie.clone()));
        let needed = fewest(equalities, |left| {
            Ok(!problem.has_bad_state_with(left, solver)?)
        })?;
        needed
            .into_iter()
            .for_each(|equality| predicates.add(equality));
        return Ok(());
    }
    let mut is_unreachable = |literals: &[Literal]| Ok(!problem.can_reach(literals, solver)?);
    let mut bad: Vec<_> = problem
        .bad
        .iter()
        .filter_map(|literal| problem.without_copies(literal, examples))
        .collect();
    let is_steady = |part: &Part| matches!(part, Part::Number(origin) if origin.owner.is_none());
    for is_wanted in [&is_steady as &dyn Fn(&Part) -> bool, &|_| true] {
        for part in parts(&bad).into_iter().filter(is_wanted) {
            let without = eliminate(&bad, &part);
            if is_unreachable(&without)? {
                bad = without;
            }
        }
        sort_by_worth(&mut bad, problem, examples);
        bad = fewest(bad, &mut is_unreachable)?;
    }
    match &bad[..] {
        [only] => predicates.add(only.negated()),
        _ => bad
            .into_iter()
            .for_each(|literal| predicates.add_test(literal)),
    }
    Ok(())
}
