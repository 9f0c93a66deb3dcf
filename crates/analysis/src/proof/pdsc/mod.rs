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
use proofmark_course::Input;
use proofmark_product::{Invariant, Product, Rejection, Schedule, Side, State};
use proofmark_symbolic::{Arithmetic, Budget, Explorer, Halt, Path, Pauses, Solver, Step};

use super::completion::complete;
use super::ranks::Stop;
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

/// `attempt` is called with each input on which a counterexample may be real, and breaks if the
/// input refutes.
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
        counterexamples.sort_by_key(|counterexample| counterexample.turns.len());
        let (mut refined, mut additions) = (predicates.clone(), 0);
        for counterexample in &counterexamples {
            let size = refined.size();
            match (
                refinement::find_gap(&abstraction, counterexample, &mut solver)?,
                refinement,
            ) {
                (Some(gap), Refinement::Elimination) => {
                    elimination::refine(&gap, &examples, &mut refined, &mut solver)?
                }
                (Some(gap), Refinement::Synthesis) => {
                    synthesis::refine(&gap, &examples, &mut refined, &mut solver)?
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
    let take_turns = |path: &mut Path, state: &mut State| -> Step<()> {
        state
            .running()
            .into_iter()
            .try_for_each(|run| product.advance(path, state, run, Some(Pauses::Loops)))?;
        product.continue_turns(path, state, Pauses::Loops)?;
        for turn in &counterexample.turns {
            if sites(state) != sites(&abstraction.node(turn.state).state) {
                return Err(Halt::Ended);
            }
            turn.movers
                .iter()
                .try_for_each(|&run| product.advance(path, state, run, Some(Pauses::Loops)))?;
            product.continue_turns(path, state, Pauses::Loops)?;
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
        _ = take_turns(&mut path, &mut state);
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
    let places: BTreeSet<_> = composition
        .keys()
        .map(|&state| abstraction.states[state].place)
        .collect();
    let numbers: BTreeMap<_, _> = places.iter().copied().zip(0..).collect();
    let number = |state: usize| numbers[&abstraction.states[state].place];
    let mut found = vec![(Invariant::default(), BTreeSet::new()); places.len()];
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
    let nodes: Vec<_> = places
        .iter()
        .map(|&place| &abstraction.places[place].node)
        .collect();
    let invariants: Vec<_> = found
        .iter()
        .map(|(invariant, ..)| Rc::new(factored(invariant)))
        .collect();
    let stops = found.iter().enumerate().map(|(stop, (_, alone))| Stop {
        node: nodes[stop],
        invariant: &invariants[stop],
        alone,
    });
    let stops: Vec<_> = stops.collect();
    let may_overflow = composition.values().any(|(_, image)| image.may_overflow);
    complete(product, &schedule(), &stops, may_overflow, solver, |_| {
        !examples.may_hang
    })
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
