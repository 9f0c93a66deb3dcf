//! Computes a fixpoint of abstract heaps: grows the set until no step leads out of it. Heaps with
//! the same skeleton are joined.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use proofmark_checker::{Heaps, Shapes};
use proofmark_function::{Clause, Interface};
use proofmark_ir::Program;
use proofmark_product::{Rejection, Task};
use proofmark_shape::{Arrival, Precision, Skeleton, State, Subject};
use proofmark_smt::Budget;
use rustc_hash::FxHashMap;

/// The share of the budget for analysing `requires`.
const REQUIRES_SHARE: f64 = 0.1;
/// The most abstract states. They must fit in the analysis's memory, and in a row of the results.
const MAX_STATES: usize = 30_000;

/// A calling context: the outermost call, or all recursive calls that start with the same skeleton.
#[derive(Default)]
struct Call {
    numbers: FxHashMap<Skeleton, usize>,
    exits: Vec<usize>,
    /// The states whose step makes this call.
    callers: BTreeSet<usize>,
}

#[derive(Default)]
struct Fixpoint {
    /// The abstract states, each with the index of its call.
    states: Vec<(usize, Rc<State>)>,
    calls: Vec<Call>,
    starts: FxHashMap<Skeleton, usize>,
    pending: VecDeque<usize>,
    is_pending: Vec<bool>,
}

impl Fixpoint {
    fn revisit(&mut self, number: usize) {
        if !std::mem::replace(&mut self.is_pending[number], true) {
            self.pending.push_back(number);
        }
    }

    fn add(&mut self, call: usize, state: State) {
        let has_returned = state.skeleton.has_returned();
        let number = match self.calls[call].numbers.get(&state.skeleton) {
            Some(&number) if self.states[number].1.covers(&state) => return,
            Some(&number) => {
                Rc::make_mut(&mut self.states[number].1).join(&state);
                number
            }
            None => {
                let number = self.states.len();
                self.calls[call]
                    .numbers
                    .insert(state.skeleton.clone(), number);
                self.calls[call]
                    .exits
                    .extend(has_returned.then_some(number));
                self.states.push((call, Rc::new(state)));
                self.is_pending.push(false);
                number
            }
        };
        match has_returned {
            true => self.calls[call]
                .callers
                .clone()
                .into_iter()
                .for_each(|caller| self.revisit(caller)),
            false => self.revisit(number),
        }
    }

    fn step(&mut self, subject: &Subject, number: usize, budget: &Budget) -> Result<(), Rejection> {
        let (call, state) = self.states[number].clone();
        let exits = |start: &Skeleton| {
            let exits = self
                .starts
                .get(start)
                .into_iter()
                .flat_map(|&call| &self.calls[call].exits);
            exits.map(|&exit| self.states[exit].1.clone()).collect()
        };
        let step = subject.successors(&state, &exits)?;
        budget.spend(step.work)?;
        for transition in step.transitions {
            let mut call = call;
            if transition.arrival == Arrival::Entry {
                call = *self
                    .starts
                    .entry(transition.state.skeleton.clone())
                    .or_insert(self.calls.len());
                self.calls
                    .resize_with(self.calls.len().max(call + 1), Call::default);
                self.calls[call].callers.insert(number);
            }
            self.add(call, transition.state);
        }
        Ok(())
    }
}

fn closure(subject: &Subject, starts: Vec<State>, budget: &Budget) -> Result<Heaps, Rejection> {
    let mut fixpoint = Fixpoint {
        calls: vec![Call::default()],
        ..Fixpoint::default()
    };
    starts.into_iter().for_each(|start| fixpoint.add(0, start));
    while let Some(number) = fixpoint.pending.pop_front() {
        fixpoint.is_pending[number] = false;
        fixpoint.step(subject, number, budget)?;
        if fixpoint.states.len() > MAX_STATES {
            return Err(Rejection::OutOfBudget);
        }
    }
    let mut heaps = vec![Vec::new(); fixpoint.calls.len()];
    for (call, state) in fixpoint.states {
        heaps[call].push(Rc::unwrap_or_clone(state));
    }
    Ok(Heaps(heaps))
}

/// Computes the abstract heaps of the submission and, with `is_pair`, those of the reference.
pub(super) fn shapes(
    task: &Task,
    (interface, contract): (&Interface, &Program),
    precision: Precision,
    is_pair: bool,
    budget: &Budget,
) -> Result<Shapes, Rejection> {
    let admitted = Clause::Requires.find(contract).and_then(|requires| {
        let subject = Subject::new(contract, interface, precision);
        closure(
            &subject,
            subject.admitting(requires).ok()?,
            &budget.share(REQUIRES_SHARE),
        )
        .ok()
    });
    let exits = admitted.as_ref().map(|heaps| {
        heaps.0[0]
            .iter()
            .filter(|state| state.skeleton.has_returned())
    });
    let exits: Option<Vec<_>> = exits.map(|exits| exits.cloned().collect());
    let heaps = |program: &Program| {
        let function = interface.find(program).map_err(Rejection::unsupported)?;
        let subject = Subject::new(program, interface, precision);
        closure(
            &subject,
            subject.starts(function, exits.as_deref())?,
            budget,
        )
    };
    Ok(Shapes {
        precision,
        reference: is_pair.then(|| heaps(task.reference)).transpose()?,
        submission: heaps(task.submission)?,
        admitted,
    })
}
