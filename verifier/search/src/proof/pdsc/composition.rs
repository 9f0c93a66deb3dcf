//! The search for a composition function, which says which runs move in each abstract state.
//!
//! It starts as lockstep. An abstract run that ends in an error rules out the last choice that it
//! made, and a state with no choice left counts as an error itself. Every choice moves a run that
//! has not ended, so every step makes progress. The proof's ranks rule out waiting on a run that
//! never ends.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use proofmark_product::Rejection;
use proofmark_smt::{Formula, Solver};
use rustc_hash::FxHashMap;

use super::abstraction::{Abstraction, ErrorState, Image, Transition};

/// A state's remaining choices of movers, and the image of the first choice once it is computed.
type Choices = (VecDeque<Vec<usize>>, Option<Rc<Image>>);

/// With more active runs than this, either all of them move or exactly one does.
const MAX_FREE_RUNS: usize = 4;

/// One step of an abstract run.
#[derive(Clone)]
pub(super) struct ProductStep {
    /// The transition that led to `state`.
    pub transition: Rc<Transition>,
    pub state: usize,
    pub movers: Vec<usize>,
}

/// An abstract run whose last step may raise an alarm.
pub(super) struct Counterexample {
    pub steps: Vec<ProductStep>,
    pub alarm: Vec<Formula>,
}

/// For each reachable abstract state, the runs that move and the resulting image.
pub(super) type Composition = BTreeMap<usize, (Vec<usize>, Rc<Image>)>;

pub(super) enum Outcome {
    Safe(Composition),
    /// No composition is safe. These counterexamples ruled out the choices.
    Unsafe(Vec<Counterexample>),
}

/// The sets of runs that may move, lockstep first.
fn choices(running: &[usize]) -> Vec<Vec<usize>> {
    if running.len() > MAX_FREE_RUNS {
        return [running.to_vec()]
            .into_iter()
            .chain(running.iter().map(|&run| vec![run]))
            .collect();
    }
    let subset = |mask: usize| {
        (0..running.len())
            .filter(|bit| mask >> bit & 1 == 1)
            .map(|bit| running[bit])
            .collect()
    };
    let mut subsets: Vec<Vec<_>> = (1..1 << running.len()).map(subset).collect();
    subsets.sort_by_key(|subset| std::cmp::Reverse(subset.len()));
    subsets
}

pub(super) fn compose(
    abstraction: &mut Abstraction,
    solver: &mut Solver,
) -> Result<Outcome, Rejection> {
    let (start, mut found) = (abstraction.image(None, solver)?, Vec::new());
    if let Some(error) = start.error {
        found.extend(counterexample(&error, Vec::new()));
        return Ok(Outcome::Unsafe(found));
    }
    let mut open: FxHashMap<usize, Choices> = FxHashMap::default();
    'repair: loop {
        let is_losing = |open: &FxHashMap<usize, Choices>, state: &usize| {
            open.get(state).is_some_and(|(left, _)| left.is_empty())
        };
        if start
            .successors
            .iter()
            .any(|(state, _)| is_losing(&open, state))
        {
            // Drop the counterexamples that a later change of the composition has avoided.
            found.retain(|found| found.steps.iter().all(|step| is_losing(&open, &step.state)));
            return Ok(Outcome::Unsafe(found));
        }
        let mut composition = Composition::new();
        let mut pending: VecDeque<_> = start
            .successors
            .iter()
            .map(|(state, transition)| (*state, transition.clone(), None))
            .collect();
        // Each step that was taken, with the index of its predecessor.
        let mut steps: Vec<(ProductStep, Option<usize>)> = Vec::new();
        while let Some((state, transition, earlier)) = pending.pop_front() {
            if composition.contains_key(&state) {
                continue;
            }
            solver.budget.spend(2)?;
            let (left, known) = open.entry(state).or_insert_with(|| {
                (
                    choices(&abstraction.node(state).state.running()).into(),
                    None,
                )
            });
            let movers = left[0].clone();
            let image = match known {
                Some(image) => image.clone(),
                None => known
                    .insert(abstraction.image(Some((state, &movers)), solver)?.into())
                    .clone(),
            };
            steps.push((
                ProductStep {
                    transition,
                    state,
                    movers: movers.clone(),
                },
                earlier,
            ));
            if image.error.is_some()
                || image
                    .successors
                    .iter()
                    .any(|(next, _)| is_losing(&open, next))
            {
                let run = std::iter::successors(steps.last(), |(_, earlier)| {
                    earlier.map(|earlier| &steps[earlier])
                });
                let mut run: Vec<_> = run.map(|(step, _)| step.clone()).collect();
                run.reverse();
                found.extend(
                    image
                        .error
                        .as_ref()
                        .and_then(|error| counterexample(error, run)),
                );
                open.entry(state)
                    .and_modify(|(left, known)| (_, *known) = (left.pop_front(), None));
                continue 'repair;
            }
            pending.extend(
                image
                    .successors
                    .iter()
                    .map(|(next, transition)| (*next, transition.clone(), Some(steps.len() - 1))),
            );
            composition.insert(state, (movers, image));
        }
        return Ok(Outcome::Safe(composition));
    }
}

fn counterexample(error: &ErrorState, steps: Vec<ProductStep>) -> Option<Counterexample> {
    match error {
        ErrorState::Alarm(facts) => Some(Counterexample {
            steps,
            alarm: facts.clone(),
        }),
        ErrorState::Diverged => None,
    }
}
