//! Guesses claims about a pair of functions from runs on small arguments: which parameters
//! correspond, which one is an accumulator, and which arguments must be excluded.

use proofmark_ir::Scalar;
use proofmark_product::{
    Accumulator, Atom, Claim, Footprint, Functions, Pairing, Parameter, Product, Relation, Side,
    Sign, Sum,
};
use proofmark_smt::{Arithmetic, Budget, Function, Name, Sample, Solver, Term, key_of_float};
use proofmark_symbolic::{Explorer, Path, Step};
use rand::Rng;

use crate::proof::samples::seeded;

/// The range of the arguments in each successive group of runs. A wrong claim usually fails in the
/// first few runs.
const SPREADS: [(i128, i128); 6] = [(2, 4), (1, 7), (1, 3), (0, 2), (-2, 3), (-3, 1)];
const RUNS_PER_SPREAD: usize = 5;
const MAX_ORDERS: usize = 24;
/// The budget for one run of the reference's function, and for one of the submission's.
const RUN_SECONDS: [f64; 2] = [0.002, 0.02];

/// The relation that the argument at `position` is at least `limit` or, with the factor -1, at most
/// `limit`.
pub(super) fn bound(position: usize, factor: i64, limit: i64) -> Relation {
    Relation(
        Sum(-factor * limit, vec![(factor, Atom::Number(position))]),
        Sign::NotNegative,
    )
}

/// Finds the first matching of parameters that holds on all runs with positive arguments. Other
/// runs may contradict it, so this returns one claim for each precondition that excludes those
/// runs, the weakest first.
pub(super) fn plausible(
    pairing: &Pairing,
    base: &Product,
    functions: Functions,
    footprints: [&Footprint; 2],
    budget: &Budget,
) -> Vec<Claim> {
    let integers: Vec<_> = (0..footprints[0].parameters.len())
        .filter(|&position| {
            matches!(
                footprints[0].parameters[position],
                Parameter::Number(Scalar::Int(_))
            )
        })
        .collect();
    let mut requirements = vec![Vec::new()];
    for least in [0, 1] {
        requirements.extend(integers.iter().map(|&position| vec![(position, least)]));
        requirements.push(integers.iter().map(|&position| (position, least)).collect());
    }
    requirements.dedup();
    let of_matching = |claim: Claim| {
        let (product, mut left) = (pairing.trial(base, &claim)?, requirements.clone());
        for run in 0..SPREADS.len() * RUNS_PER_SPREAD {
            if let Some(numbers) = counterexample(&product, run, budget) {
                left.retain(|bounds| {
                    bounds
                        .iter()
                        .any(|&(position, least)| numbers[position] < least.into())
                });
            }
            (!left.is_empty() && budget.left() > 0).then_some(())?;
        }
        let with = |bounds: &Vec<(usize, i64)>| Claim {
            requires: bounds
                .iter()
                .map(|&(position, least)| bound(position, 1, least))
                .collect(),
            ..claim.clone()
        };
        Some(left.iter().map(with).collect())
    };
    matchings(functions, footprints)
        .into_iter()
        .find_map(of_matching)
        .unwrap_or_default()
}

/// Each way to match the parameters, with at most one unmatched. Those that keep the order come
/// first.
fn matchings(
    functions: Functions,
    footprints @ [reference, submission]: [&Footprint; 2],
) -> Vec<Claim> {
    let (own, others) = (reference.parameters.len(), submission.parameters.len());
    let mut orders: Vec<Vec<Option<usize>>> = vec![Vec::new()];
    for parameter in &submission.parameters {
        let longer = orders.iter().flat_map(|order| {
            let fitting = (0..own).filter(|&position| reference.parameters[position] == *parameter);
            let choices = fitting.map(Some).chain((others > own).then_some(None));
            choices
                .filter(|choice| !order.contains(choice))
                .map(|choice| [&order[..], &[choice]].concat())
        });
        orders = longer.take(MAX_ORDERS).collect();
    }
    let claims = orders.into_iter().flat_map(|arguments| {
        let plain = Claim {
            arguments,
            ..Claim::plain(functions, 0)
        };
        let spare = plain.arguments.iter().position(Option::is_none);
        let unused = (0..own).find(|&position| plain.partner(position).is_none());
        let accumulators = [
            unused.map(Accumulator::ReferenceAdds),
            spare.map(Accumulator::SubmissionAdds),
            spare.map(Accumulator::SubmissionMultiplies),
        ];
        let accumulators = accumulators
            .into_iter()
            .filter(Option::is_some)
            .chain([None]);
        accumulators.map(move |accumulator| Claim {
            accumulator,
            ..plain.clone()
        })
    });
    claims.filter(|claim| claim.fits(footprints)).collect()
}

fn sample(run: usize) -> Sample {
    let (least, greatest) = SPREADS[run / RUNS_PER_SPREAD];
    Sample::new(move |function: Function, position| {
        let mut random = seeded((run, function.name, position));
        let (low, high) = function.range.unwrap_or((least, greatest));
        let value = random.random_range(least..=greatest);
        match function.name {
            Name::Length(_) => 9,
            _ if function.range == proofmark_symbolic::range_of(Scalar::DOUBLE) => {
                key_of_float(value as f64 * 0.75)
            }
            // Make sure that a string is terminated.
            _ if position.is_some_and(|index| index % 8 == 7) => 0,
            _ => value.clamp(low, high),
        }
    })
}

/// Runs one sample, and returns the reference's arguments if the claim fails on it.
fn counterexample(product: &Product, run: usize, budget: &Budget) -> Option<Vec<i128>> {
    let [reference, submission] = RUN_SECONDS.map(Budget::of_seconds);
    let (mut solver, mut explorer) = (
        Solver::new(Arithmetic::Linear, reference.clone()),
        Explorer::new(0),
    );
    solver.sample = Some(sample(run));
    let mut path = explorer.next(&mut solver)?;
    let is_clear = |path: &Path, outcome: Step<()>| {
        outcome.is_ok() && path.alarms.is_empty()
            || path.alarms.iter().any(|alarm| alarm.cause.is_overflow())
    };
    let mut state = product
        .start(&mut path, &[Side::Reference, Side::Submission])
        .ok()?;
    let outcome = product.advance(&mut path, &mut state, 0, None);
    budget.charge(reference.spent());
    is_clear(&path, outcome).then_some(())?;
    path.solver.budget = submission.clone();
    let outcome = product.complete(&mut path, &mut state);
    budget.charge(submission.spent());
    (!is_clear(&path, outcome)).then_some(())?;
    let ([numbers, _], sample) = (product.lemma_arguments()?, solver.sample.as_mut()?);
    Some(
        numbers
            .into_iter()
            .map(|number: Term| sample.value(number))
            .collect(),
    )
}
