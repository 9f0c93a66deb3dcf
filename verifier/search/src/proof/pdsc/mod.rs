//! `pdsc`: property-directed self-composition, with counterexample-guided refinement.
//!
//! It looks for a composition function, which chooses the runs that move in each state, and under
//! which the product's predicate abstraction is safe. If there is none, an abstract counterexample
//! is either replayed or yields a new predicate, and the search starts again. The abstract states
//! that a safe composition reaches are the invariant, which the checker verifies.

mod abstraction;
mod composition;
mod elimination;
mod examples;
mod language;
mod predicates;
mod projection;
mod refinement;
mod synthesis;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use proofmark_checker::{Alignment, Certificate, Refinement};
use proofmark_model::Input;
use proofmark_product::{Invariant, Product, Rejection, Schedule, Side, State};
use proofmark_smt::{Arithmetic, Budget, Solver};
use proofmark_symbolic::{Explorer, Halt, Path, Pauses, Step};

use super::completion::complete;
use super::ranks::CutPoint;
use crate::paths;
use abstraction::Abstraction;
use composition::{Composition, Counterexample, Outcome};
use examples::Examples;
use predicates::Predicates;

/// How many of the shortest counterexamples add predicates before the search starts again.
const REFINED_PER_ROUND: usize = 4;
/// The shares of the remaining budget for the sample runs, and for replaying one counterexample.
const EXAMPLES_SHARE: f64 = 0.1;
const REPLAY_SHARE: f64 = 0.05;

/// The base schedule. The cases of an invariant override its choice of movers.
fn schedule() -> Schedule {
    Schedule::lockstep(Pauses::Loops)
}

/// Searches for a proof. `attempt` is given each input that may be a real counterexample, and stops
/// the search if that input refutes the submission.
pub(super) fn search(
    product: &Product,
    refinement: Refinement,
    budget: &Budget,
    attempt: &mut dyn FnMut(&Input) -> ControlFlow<()>,
) -> Result<Certificate, Rejection> {
    let examples = Examples::new(product, &budget.share(EXAMPLES_SHARE));
    let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
    let mut predicates = Predicates::initial(product, &examples, &mut solver)?;
    let initial_predicates = predicates.count();
    loop {
        let mut abstraction = Abstraction::new(product, &predicates);
        let mut counterexamples = match composition::compose(&mut abstraction, &mut solver)? {
            Outcome::Unsafe(counterexamples) => counterexamples,
            Outcome::Safe(composition) => {
                return Ok(Certificate::Pdsc {
                    alignment: invariant(
                        product,
                        &abstraction,
                        &composition,
                        &examples,
                        &mut solver,
                    )?,
                    refinement,
                    initial_predicates,
                    added_predicates: predicates.count() - initial_predicates,
                });
            }
        };
        counterexamples.sort_by_key(|counterexample| counterexample.steps.len());
        let (mut refined, mut additions) = (predicates.clone(), 0);
        for counterexample in &counterexamples {
            let size = refined.size();
            match (
                refinement::find_spurious_step(&abstraction, counterexample, &mut solver)?,
                refinement,
            ) {
                (Some(problem), Refinement::Elimination) => {
                    elimination::refine(&problem, &examples, &mut refined, &mut solver)?
                }
                (Some(problem), Refinement::Synthesis) => {
                    synthesis::refine(&problem, &examples, &mut refined, &mut solver)?
                }
                (None, _)
                    if replay(
                        product,
                        &abstraction,
                        counterexample,
                        &budget.share(REPLAY_SHARE),
                        attempt,
                    )
                    .is_break() =>
                {
                    return Err(Rejection::Incomplete("a counterexample is real"));
                }
                (None, _) => {}
            }
            additions += usize::from(refined.size() > size);
            if additions == REFINED_PER_ROUND {
                break;
            }
        }
        if additions == 0 {
            return Err(Rejection::Incomplete(
                "no predicate rules out a counterexample",
            ));
        }
        predicates = refined;
    }
}

/// Replays the steps of an abstract counterexample from the real start, and offers an input for
/// each alarm.
fn replay(
    product: &Product,
    abstraction: &Abstraction,
    counterexample: &Counterexample,
    budget: &Budget,
    attempt: &mut dyn FnMut(&Input) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let sites = |state: &State| {
        state
            .threads
            .iter()
            .map(|thread| thread.is_running().then(|| thread.site()))
            .collect::<Vec<_>>()
    };
    let take_steps = |path: &mut Path, state: &mut State| -> Step<()> {
        state
            .running()
            .into_iter()
            .try_for_each(|run| product.advance(path, state, run, Some(Pauses::Loops)))?;
        product.continue_steps(path, state, Pauses::Loops)?;
        for step in &counterexample.steps {
            if sites(state) != sites(&abstraction.node(step.state).state) {
                return Err(Halt::Ended);
            }
            step.movers
                .iter()
                .try_for_each(|&run| product.advance(path, state, run, Some(Pauses::Loops)))?;
            product.continue_steps(path, state, Pauses::Loops)?;
        }
        Ok(())
    };
    let (mut solver, mut explorer) = (
        Solver::new(Arithmetic::Exact, budget.clone()),
        Explorer::new(usize::MAX),
    );
    while budget.left() > 0
        && let Some(mut path) = explorer.next(&mut solver)
    {
        let Ok(mut state) = product.start(&mut path, &[Side::Reference, Side::Submission]) else {
            continue;
        };
        _ = take_steps(&mut path, &mut state);
        for alarm in std::mem::take(&mut path.alarms) {
            if let Some(input) =
                paths::example(product, &state, &mut solver, &alarm.facts, alarm.condition)
            {
                attempt(&input)?;
            }
        }
    }
    ControlFlow::Continue(())
}

/// The states that a safe composition reaches, as the cases of each node.
fn invariant<'c>(
    product: &'c Product,
    abstraction: &Abstraction<'_, 'c>,
    composition: &Composition,
    examples: &Examples,
    solver: &mut Solver,
) -> Result<Alignment, Rejection> {
    let locations: BTreeSet<_> = composition
        .keys()
        .map(|&state| abstraction.states[state].location)
        .collect();
    let numbers: BTreeMap<_, _> = locations.iter().copied().zip(0..).collect();
    let number = |state: usize| numbers[&abstraction.states[state].location];
    let mut found = vec![(Invariant::default(), BTreeSet::new()); locations.len()];
    for (&state, (movers, image)) in composition {
        let (invariant, alone) = &mut found[number(state)];
        invariant.cases.push(abstraction.case(state, movers));
        alone.extend(
            image
                .successors
                .iter()
                .filter(|(_, transition)| !transition.reference_moved)
                .map(|(next, _)| number(*next)),
        );
    }
    let nodes: Vec<_> = locations
        .iter()
        .map(|&location| &abstraction.locations[location].node)
        .collect();
    let invariants: Vec<_> = found
        .iter()
        .map(|(invariant, ..)| Rc::new(factored(invariant)))
        .collect();
    let cut_points = found
        .iter()
        .enumerate()
        .map(|(cut_point, (_, alone))| CutPoint {
            node: nodes[cut_point],
            invariant: &invariants[cut_point],
            alone,
        });
    let cut_points: Vec<_> = cut_points.collect();
    let may_overflow = composition.values().any(|(_, image)| image.may_overflow);
    complete(
        product,
        &schedule(),
        &cut_points,
        may_overflow,
        solver,
        |_| !examples.may_hang,
    )
}

/// Factors out the relations that hold in every case.
fn factored(Invariant { cases, .. }: &Invariant) -> Invariant {
    let mut common = cases[0].when.clone();
    common.retain(|relation| cases.iter().all(|case| case.when.contains(relation)));
    let mut cases = cases.clone();
    cases
        .iter_mut()
        .for_each(|case| case.when.retain(|relation| !common.contains(relation)));
    Invariant {
        facts: common.into_iter().map(Into::into).collect(),
        cases,
        ..Invariant::default()
    }
}
