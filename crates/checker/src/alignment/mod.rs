//! Proof by an alignment: the two programs take turns, and an invariant holds whenever both pause.
//!
//! The paused states fall into finitely many nodes. If each node's invariant leads, along every path to the
//! next pause, into the next node's invariant and to no alarm, then by induction the submission has no fault
//! and prints what the reference does. Any schedule is sound, since each turn moves a program that has not
//! ended. The reference ends on a valid input, so it takes finitely many turns; the submission then ends too,
//! if every cycle on which it runs alone has a rank.

mod invariant;

use std::rc::Rc;

use petgraph::algo::is_cyclic_directed;
use petgraph::graph::DiGraph;
use proofmark_course::Digest;
use proofmark_ir::FaultKind;
use proofmark_plan::verdict::Assumption;
use proofmark_symbolic::{
    Answer, Arithmetic, Budget, Cause, Cut, Explorer, Halt, Path, Pauses, Solver, Step, Thread,
    Valuation,
};
use rustc_hash::FxHashMap;

use crate::{Product, Rejection, Side, State};
pub use invariant::{Alignment, Atom, Fact, Invariant, Rank, Relation, Schedule, Sign};

const SIDES: [Side; 2] = [Side::Reference, Side::Submission];
/// From one pause to the next.
const MAX_FORKS: usize = 64;
/// The extra turns that a program which has read less may take before the next node.
const MAX_CATCH_UP: usize = 4;

/// A set of paused states that differ only in their numbers and arrays.
#[derive(Clone)]
pub struct Node<'c> {
    pub state: State<'c>,
    pub variables: Valuation,
}

impl Node<'_> {
    /// What certificates call it. Two nodes with one name merely share an invariant.
    pub fn name(&self) -> String {
        Digest::of(format!("{:?}", self.state).as_bytes()).to_string()[..10].to_owned()
    }
}

/// The node that a path leads to. A path without one ends both programs, with the same result.
pub struct Arrival<'c> {
    pub state: State<'c>,
    pub cut: Cut,
    pub reference_moved: bool,
}

/// The side that has read less and can go on, if that is known.
fn behind(state: &State) -> Option<Side> {
    let [reference, submission] = &state.threads;
    let lead = (submission.position() - reference.position())
        .constant()
        .filter(|&lead| lead != 0)?;
    let side = if lead > 0 {
        Side::Reference
    } else {
        Side::Submission
    };
    state.threads[side as usize]
        .ending()
        .is_none()
        .then_some(side)
}

/// Those whose turn it is. They have not ended, and there is one unless both have.
fn movers(state: &State, schedule: Schedule) -> Vec<Side> {
    let waits = |thread: &Thread| {
        (
            thread.ending().is_some(),
            schedule.follows_output && thread.backlog() > 0,
            thread.activity(),
        )
    };
    let first = state.threads.iter().map(waits).min();
    let is_due = |thread: &Thread| thread.ending().is_none() && Some(waits(thread)) == first;
    SIDES
        .into_iter()
        .filter(|&side| is_due(&state.threads[side as usize]))
        .collect()
}

fn follow<'c>(
    product: &'c Product,
    schedule: Schedule,
    source: Option<(&Node<'c>, &Rc<Invariant>)>,
    path: &mut Path,
) -> Step<Option<Arrival<'c>>> {
    let (mut state, mut turns) = match source {
        None => {
            let turns = SIDES
                .into_iter()
                .flat_map(|side| vec![side; 1 + usize::from(schedule.head_start[side as usize])]);
            (product.start(path, &SIDES)?, turns.collect())
        }
        Some((node, invariant)) => {
            path.assume(invariant.of_numbers(&node.variables))?;
            let (invariant, variables) = (invariant.clone(), node.variables.clone());
            path.assume_for_all(Rc::new(move |index| invariant.of_arrays(&variables, index)));
            (node.state.clone(), movers(&node.state, schedule))
        }
    };
    for &side in &turns {
        product.advance(path, &mut state, side, Some(schedule.pauses))?;
    }
    for _ in 0..MAX_CATCH_UP {
        let Some(side) = behind(&state).filter(|_| schedule.pauses == Pauses::Reads) else {
            break;
        };
        product.advance(path, &mut state, side, Some(schedule.pauses))?;
        turns.push(side);
    }
    if state.threads.iter().all(|thread| thread.ending().is_some()) {
        return product.compare_results(path, &state).map(|()| None);
    }
    Ok(Some(Arrival {
        cut: state.cut(),
        state,
        reference_moved: turns.contains(&Side::Reference),
    }))
}

/// Visits each path from a node, or from the start, to the next pause. Fails on any alarm but a possible
/// overflow, and returns whether there was one of those.
pub fn edges<'c>(
    product: &'c Product,
    schedule: Schedule,
    source: Option<(&Node<'c>, &Rc<Invariant>)>,
    solver: &mut Solver,
    mut visit: impl FnMut(&mut Path, Option<Arrival<'c>>) -> Result<(), Rejection>,
) -> Result<bool, Rejection> {
    let (mut explorer, mut may_overflow) = (Explorer::new(MAX_FORKS), false);
    while let Some(mut path) = explorer.next(solver) {
        let outcome = follow(product, schedule, source, &mut path);
        for alarm in path.alarms.drain(..) {
            match alarm.cause {
                Cause::Fault(FaultKind::SignedOverflow, _) => may_overflow = true,
                cause => return Err(Rejection::Alarm(cause)),
            }
        }
        match outcome {
            Ok(arrival) => visit(&mut path, arrival)?,
            Err(Halt::Ended) => {}
            Err(Halt::Deferred) => {
                return Err(Rejection::Incomplete(
                    "too many paths lie between two pauses",
                ));
            }
            Err(Halt::OutOfBudget) => return Err(Rejection::OutOfBudget),
        }
    }
    Ok(may_overflow)
}

/// Whether `invariant` holds of the state in which `path` arrives.
fn is_established(
    path: &mut Path,
    invariant: &Invariant,
    values: &Valuation,
) -> Result<bool, Rejection> {
    let index = path.arbitrary(None).variable();
    let claim = path
        .for_all(index)
        .implies(invariant.of_numbers(values) & invariant.of_arrays(values, index));
    Ok(path.check(!claim)? == Answer::Impossible)
}

pub(crate) fn check_alignment(
    product: &Product,
    alignment: &Alignment,
    budget: &Budget,
) -> Result<Vec<Assumption>, Rejection> {
    let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
    let mut nodes: Vec<(Node, Rc<Invariant>)> = Vec::new();
    let mut numbers = FxHashMap::default();
    let (mut alone, mut may_overflow, mut any_valid) = (Vec::new(), false, false);
    let mut current = None;
    loop {
        let source = current.map(|number: usize| nodes[number].clone());
        let source = source.as_ref().map(|(node, invariant)| (node, invariant));
        let mut is_ranked = false;
        let overflows = edges(
            product,
            alignment.schedule,
            source,
            &mut solver,
            |path, arrival| {
                let Some(Arrival {
                    state,
                    cut,
                    reference_moved,
                }) = arrival
                else {
                    any_valid = any_valid || path.check(true.into())? == Answer::Possible;
                    return Ok(());
                };
                if !numbers.contains_key(&state) {
                    let node = Node {
                        state: state.clone(),
                        variables: cut.variables,
                    };
                    let Some(invariant) = alignment.invariants.get(&node.name()) else {
                        let unreachable = path.check(true.into())? == Answer::Impossible;
                        return if unreachable {
                            Ok(())
                        } else {
                            Err(Rejection::Incomplete("a node has no invariant"))
                        };
                    };
                    numbers.insert(state.clone(), nodes.len());
                    nodes.push((node, Rc::new(invariant.clone())));
                }
                let target = numbers[&state];
                let (node, invariant) = &nodes[target];
                if !is_established(path, invariant, &cut.values)? {
                    return Err(Rejection::Incomplete("an invariant does not hold"));
                }
                match current.filter(|_| !reference_moved) {
                    Some(source) if source == target => {
                        is_ranked = true;
                        let progress = invariant.rank.map_or(false.into(), |rank| {
                            rank.progress(&node.variables, &cut.values)
                        });
                        if path.check(!progress)? != Answer::Impossible {
                            return Err(Rejection::MAY_NOT_END);
                        }
                    }
                    Some(source) => alone.push((source as u32, target as u32)),
                    None => {}
                }
                Ok(())
            },
        )?;
        // A counter that is only assumed not to overflow would rank a loop that never ends.
        if is_ranked && overflows {
            return Err(Rejection::MAY_NOT_END);
        }
        may_overflow |= overflows;
        current = Some(current.map_or(0, |number| number + 1));
        if current == Some(nodes.len()) {
            break;
        }
    }
    if is_cyclic_directed(&DiGraph::<(), ()>::from_edges(alone)) {
        return Err(Rejection::MAY_NOT_END);
    }
    if any_valid {
        Ok(may_overflow
            .then_some(Assumption::NoSignedOverflow)
            .into_iter()
            .collect())
    } else {
        Err(Rejection::NO_VALID_INPUT)
    }
}
