//! Product steps. A step leads from one state in which all runs are paused to the next. The searches and the checker
//! share this code, so they take the same steps.
//!
//! The paused states are grouped into nodes. A path from a node starts in any of its states that satisfies its
//! invariant.

mod name;
mod repeat;
mod schedule;
mod unroll_ratio;

use std::rc::Rc;

use proofmark_ir::{Float, Scalar};
use proofmark_smt::Solver;
use proofmark_symbolic::{
    Activity, Array, Choice, Cut, Explorer, Halt, Path, Pauses, Role, Step, Thread, Time, UbPolicy,
};

use crate::{Index, Invariant, Product, Rejection, Side, State, invariant};
pub use repeat::Repeat;
pub use schedule::{Schedule, Stage};
pub use unroll_ratio::{Round, UnrollRatio};

/// A path from one pause to the next may fork at most this often.
pub const MAX_FORKS: usize = 64;
/// A lagging run may take at most this many extra steps before the next node.
const MAX_CATCH_UP: usize = 8;

/// A set of paused states that differ only in their numbers and arrays.
#[derive(Clone)]
pub struct Node<'c> {
    pub state: State<'c>,
    /// The node's variables. The cut's `values` are those of the state that reached the node.
    pub cut: Cut,
}

/// The node that a path leads to. A path without an arrival ends both programs, with the same result.
pub struct Arrival<'c> {
    pub node: Node<'c>,
    pub reference_moved: bool,
}

pub type Source<'s, 'c> = Option<(&'s Node<'c>, &'s Rc<Invariant>)>;

type Visitor<'v, 'c> = dyn FnMut(&mut Path, Option<Arrival<'c>>) -> Result<(), Rejection> + 'v;

/// Turns `state` into the node that it is an instance of.
fn node<'c>(
    product: &Product,
    schedule: &Schedule,
    path: &mut Path,
    mut state: State<'c>,
) -> Step<Node<'c>> {
    let mut cut = Cut::new(schedule.follows_input)
        .sharing(schedule.shares_values)
        .keeping_constants(schedule.pauses == Pauses::Rounds);
    for (position, (term, kind)) in state.scalars().enumerate() {
        cut.mention(position, term, kind);
    }
    for (position, array, length) in state.arrays() {
        cut.mention_array(
            Role::Argument(position),
            array.clone(),
            length * i128::from(array.element.size()).into(),
        );
    }
    for (number, (draw, choice)) in product
        .automaton()
        .iter()
        .flat_map(|automaton| automaton.choices())
        .filter(|(_, choice)| *choice != Choice::Branch)
        .enumerate()
    {
        let element = if choice == Choice::Float {
            Scalar::Float(Float::F64)
        } else {
            Scalar::LONG
        };
        cut.mention_array(Role::Choice(number), Array::given(element, draw), 0.into());
    }
    for (run, thread) in state.threads.iter_mut().enumerate() {
        cut.thread(path, thread, run, Time::Now)?;
    }
    if let Some(pass) = &mut state.pass {
        pass.cut(path, &mut cut)?;
    }
    path.spend(20 + cut.kinds.len() as u64)?;
    Ok(Node { state, cut })
}

/// Follows one path from a node, or from the start, to the next node. `None` if all runs end.
pub fn follow<'c>(
    product: &'c Product,
    schedule: &Schedule,
    source: Source<'_, 'c>,
    path: &mut Path,
) -> Step<Option<Arrival<'c>>> {
    let (mut state, movers, stage) = match source {
        None => {
            let mut state = product.start(path, &[Side::Reference, Side::Submission])?;
            if !product.proceed(path, &mut state, true)? {
                return Ok(None);
            }
            let movers = state.running();
            (state, movers, None)
        }
        Some((Node { state, cut }, invariant)) => {
            invariant.assume(path, &cut.variables)?;
            cut.define(path)?;
            for place in invariant::places(&invariant.facts, &cut.variables, |_| Index::none()) {
                path.instantiate(place)?;
            }
            let mut movers = Vec::new();
            if let [case] = &invariant.cases[..] {
                path.assume(case.formula(&cut.variables))?;
                movers = case.movers.clone();
                movers.retain(|&run| {
                    state
                        .threads
                        .get(run)
                        .is_some_and(|thread| thread.is_running())
                });
            }
            if movers.is_empty() {
                movers = schedule.movers(state);
            }
            (state.clone(), movers, schedule.shared_stage(state))
        }
    };
    let mut reference_moved = false;
    let mut step = |state: &mut State<'c>, run: usize| {
        let thread = &state.threads[run];
        reference_moved |= thread.ub_policy() == UbPolicy::Assume && thread.is_running();
        match schedule.special_step(run) {
            Some(special) => special
                .advance(path, state, schedule.pauses)
                .and_then(|()| product.compare_outputs(path, state)),
            None => product.advance(path, state, run, Some(schedule.pauses)),
        }
    };
    for run in movers {
        step(&mut state, run)?;
    }
    if let Some(reached) = schedule
        .shared_stage(&state)
        .filter(|&reached| Some(reached) != stage)
    {
        for run in 0..state.threads.len() {
            for _ in 0..schedule.stage(&state, run).head_start {
                if schedule.stage(&state, run).number == reached {
                    step(&mut state, run)?;
                }
            }
        }
    }
    // Let a lagging run catch up. Stop if the runs keep overtaking each other, since they would never be level.
    let (mut last, mut changes) = (None, 0);
    for _ in 0..MAX_CATCH_UP {
        let Some(run) = schedule.lagging(&state) else {
            break;
        };
        changes += usize::from(last.replace(run) != Some(run));
        let (backlogs, activity) = (state.backlogs(), state.threads[run].activity());
        // A slice has any length, so catching up with one takes a node of its own.
        let is_far_behind = state.threads.iter().any(Thread::is_far_ahead);
        if changes > 2 || activity == Some(Activity::Computing) || is_far_behind {
            break;
        }
        step(&mut state, run)?;
        // A run that iterates without printing would never catch up either.
        changes +=
            usize::from(activity == Some(Activity::Printing) && backlogs == state.backlogs());
    }
    if !product.continue_steps(path, &mut state, schedule.pauses)? {
        return Ok(None);
    }
    Ok(Some(Arrival {
        node: node(product, schedule, path, state)?,
        reference_moved,
    }))
}

/// Visits each path from a node, or from the start, to the next pause. Fails on any alarm but a possible
/// overflow, and returns whether there was one of those.
pub fn edges<'c>(
    product: &'c Product,
    schedule: &Schedule,
    source: Source<'_, 'c>,
    solver: &mut Solver,
    visit: &mut Visitor<'_, 'c>,
) -> Result<bool, Rejection> {
    if let Some((node, invariant)) = source.filter(|(_, invariant)| invariant.cases.len() > 1) {
        let mut may_overflow = false;
        for single in invariant.by_case() {
            may_overflow |= edges(
                product,
                schedule,
                Some((node, &Rc::new(single))),
                solver,
                visit,
            )?;
        }
        return Ok(may_overflow);
    }
    let (mut explorer, mut may_overflow) = (Explorer::new(MAX_FORKS), false);
    while let Some(mut path) = explorer.next(solver) {
        let outcome = follow(product, schedule, source, &mut path);
        for alarm in path.alarms.drain(..) {
            if !alarm.cause.is_overflow() {
                return Err(Rejection::Alarm(alarm.cause));
            }
            may_overflow = true;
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
