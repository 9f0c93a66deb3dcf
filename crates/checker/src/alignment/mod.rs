//! Proof by an alignment: the runs take turns, and an invariant holds whenever all pause.
//!
//! The paused states fall into finitely many nodes. If each node's invariant leads, along every path to the
//! next pause, into the next node's invariant and to no alarm, then by induction the submission has no fault
//! and prints what the reference does. Any schedule is sound, since each turn moves a program that has not
//! ended. The reference ends on a valid input, so it takes finitely many turns; the submission then ends too,
//! if a rank falls in each turn that it takes alone. A property has no reference, so there a rank falls in every turn.

mod explanation;
mod index;
mod invariant;
mod repeat;
mod schedule;

use std::collections::BTreeMap;
use std::rc::Rc;

use proofmark_course::Digest;
use proofmark_ir::{FaultKind, Float, Scalar};
use proofmark_plan::verdict::Assumption;
use proofmark_symbolic::{
    Activity, Answer, Arithmetic, Array, Budget, Cause, Choice, Cut, Duty, Explorer, Halt, Path,
    Role, Solver, Spacing, Step, Time,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Product, Rejection, Side, State};
pub use explanation::Legend;
pub use index::{AnyIndex, Index};
pub use invariant::{Atom, Case, Fact, Invariant, Rank, Relation, Sign, Sum, Total};
pub use repeat::{Pass, Repeat};

pub use schedule::{Pace, Round, Schedule, Stage};

/// From one pause to the next.
const MAX_FORKS: usize = 64;
/// The extra turns that a program which lags may take before the next node.
const MAX_CATCH_UP: usize = 8;

/// How two programs take turns, and what holds whenever both pause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alignment {
    pub spacing: Spacing,
    pub schedule: Schedule,
    /// By [`Node::name`].
    pub invariants: BTreeMap<String, Invariant>,
    /// Whether the ranks show that the submission ends. If not, that is assumed.
    pub is_ranked: bool,
}

/// A set of paused states that differ only in their numbers and arrays.
#[derive(Clone)]
pub struct Node<'c> {
    pub state: State<'c>,
    /// Its `values` are those of the state that arrived.
    pub cut: Cut,
}

impl Node<'_> {
    /// What certificates call it. Two nodes with one name merely share an invariant.
    pub fn name(&self) -> String {
        Digest::of(format!("{:?}", self.state).as_bytes()).to_string()[..10].to_owned()
    }
}

/// The node that a path leads to. A path without one ends both programs, with the same result.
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
    let mut cut = Cut::new(schedule.follows_input).sharing(schedule.shares_values);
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
        .recipe()
        .iter()
        .flat_map(|recipe| recipe.choices())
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

/// The turns that lead from a node, or from the start, to the next one.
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
            path.spend((invariant.facts.len() + 3 * invariant.for_all.len()) as u64)?;
            path.assume(invariant.of_numbers(&cut.variables))?;
            let (kept, variables) = (invariant.clone(), cut.variables.clone());
            path.assume_for_all(Rc::new(move |index| kept.of_arrays(&variables, index)))?;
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
    let mut turn = |state: &mut State<'c>, run: usize| {
        let thread = &state.threads[run];
        reference_moved |= thread.duty() == Duty::Assume && thread.is_running();
        match schedule.repeat_of(run) {
            Some(repeat) => repeat
                .advance(path, state, schedule.pauses)
                .and_then(|()| product.settle(path, state)),
            None => product.advance(path, state, run, Some(schedule.pauses)),
        }
    };
    for run in movers {
        turn(&mut state, run)?;
    }
    if let Some(reached) = schedule
        .shared_stage(&state)
        .filter(|&reached| Some(reached) != stage)
    {
        for run in 0..state.threads.len() {
            for _ in 0..schedule.stage(&state, run).head_start {
                if schedule.stage(&state, run).number == reached {
                    turn(&mut state, run)?;
                }
            }
        }
    }
    // Two programs that keep overtaking each other would never be level.
    let (mut last, mut changes) = (None, 0);
    for _ in 0..MAX_CATCH_UP {
        let Some(run) = schedule.lagging(&state) else {
            break;
        };
        changes += usize::from(last.replace(run) != Some(run));
        let (backlogs, activity) = (state.backlogs(), state.threads[run].activity());
        if changes > 2 || activity == Some(Activity::Computing) {
            break;
        }
        turn(&mut state, run)?;
        // So would one that goes round a loop without printing.
        changes +=
            usize::from(activity == Some(Activity::Printing) && backlogs == state.backlogs());
    }
    if !product.continue_turns(path, &mut state, schedule.pauses)? {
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

pub(crate) fn check_alignment(
    product: &Product,
    alignment: &Alignment,
    budget: &Budget,
) -> Result<Vec<Assumption>, Rejection> {
    let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
    let mut nodes: Vec<(Node, Rc<Invariant>)> = Vec::new();
    let mut numbers = FxHashMap::default();
    let (mut may_overflow, mut any_valid) = (false, false);
    // The start and the end are `None`.
    let mut steps: Vec<[Option<usize>; 2]> = Vec::new();
    let mut source = None;
    for next in 0usize.. {
        let number = next.checked_sub(1);
        let current: Source = source.as_ref().map(|(node, invariant)| (node, invariant));
        may_overflow |= edges(
            product,
            &alignment.schedule,
            current,
            &mut solver,
            &mut |path, arrival| {
                let Some(Arrival {
                    node,
                    reference_moved,
                }) = arrival
                else {
                    steps.push([number, None]);
                    any_valid = any_valid || path.check(true.into())? == Answer::Possible;
                    return Ok(());
                };
                if !numbers.contains_key(&node.state) {
                    let Some(invariant) = alignment.invariants.get(&node.name()) else {
                        return refute(path, true.into(), Rejection::NO_INVARIANT);
                    };
                    numbers.insert(node.state.clone(), nodes.len());
                    nodes.push((node.clone(), Rc::new(invariant.clone())));
                }
                let (
                    invariant,
                    Cut {
                        variables, values, ..
                    },
                ) = (&nodes[numbers[&node.state]].1, &node.cut);
                steps.push([number, Some(numbers[&node.state])]);
                let index = AnyIndex::new(path);
                for broken in [
                    invariant.numbers_break(path, values),
                    invariant.arrays_break(path, values, index),
                ] {
                    refute(
                        path,
                        broken,
                        Rejection::Incomplete("an invariant does not hold"),
                    )?;
                }
                match current {
                    Some((Node { cut: earlier, .. }, held))
                        if alignment.is_ranked && !reference_moved =>
                    {
                        let falls = Rank::falls([
                            (&held.rank, &earlier.variables, &earlier.variables),
                            (&invariant.rank, variables, values),
                        ]);
                        refute(path, !falls, Rejection::MAY_NOT_END)
                    }
                    _ => Ok(()),
                }
            },
        )?;
        source = nodes.get(next).cloned();
        if source.is_none() {
            break;
        }
    }
    if has_trap(nodes.len(), &steps) {
        return Err(Rejection::Incomplete("the programs cannot leave a loop"));
    }
    if (may_overflow || !alignment.is_ranked) && !product.may_assume() {
        return Err(Rejection::Incomplete("this proof may assume nothing"));
    }
    let assumes = [
        (!alignment.is_ranked, Assumption::Termination),
        (may_overflow, Assumption::NoSignedOverflow),
    ];
    if any_valid {
        Ok(assumes
            .into_iter()
            .filter_map(|(needed, assumption)| needed.then_some(assumption))
            .collect())
    } else {
        Err(Rejection::NO_VALID_INPUT)
    }
}

/// Whether some node leads only round cycles. If the reference really hangs there, its inputs are not valid and the
/// proof would stand. But so would a proof of anything behind a turn that wrongly made no progress.
fn has_trap(count: usize, steps: &[[Option<usize>; 2]]) -> bool {
    let mut is_left: Vec<_> = (0..count)
        .map(|node| steps.iter().all(|[from, _]| *from != Some(node)))
        .collect();
    while let Some(from) = steps.iter().find_map(|&[from, to]| {
        from.filter(|&from| !is_left[from] && to.is_none_or(|to| is_left[to]))
    }) {
        is_left[from] = true;
    }
    is_left.contains(&false)
}

/// Fails unless `question` is impossible on `path`.
fn refute(
    path: &mut Path,
    question: proofmark_symbolic::Formula,
    otherwise: Rejection,
) -> Result<(), Rejection> {
    if path.check(question)? == Answer::Impossible {
        Ok(())
    } else {
        Err(otherwise)
    }
}
