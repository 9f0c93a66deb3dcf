//! Infers the invariants for one schedule, in the style of Houdini.
//!
//! Each node's invariant starts as strong as its samples allow. Whenever the solver finds a state
//! that reaches the node and breaks the invariant, the invariant is weakened, until it is
//! inductive. Invariants only get weaker, so the first alarm ends the attempt. The checker verifies
//! the result.

use std::collections::BTreeSet;

use proofmark_checker::Alignment;
use proofmark_product::{Arrival, Node, Product, Rejection, Schedule, State, edges};
use proofmark_smt::{Arithmetic, Budget, Solver, Term};
use proofmark_symbolic::{Explorer, Origin, Path, Role};
use rustc_hash::FxHashMap;

use super::Effort;
use super::location::Location;
use super::sample_traces::SampleTraces;
use super::sorted::Sorted;
use crate::proof::completion::complete;
use crate::proof::constants::Constants;
use crate::proof::ranks::CutPoint;

pub(super) const MAX_NODES: usize = 150;
/// A larger output backlog means that one program prints in a loop while the other does not.
const MAX_BACKLOG: usize = 120;

/// How often a loop's back edge may weaken its invariant with the full list of thresholds. After
/// that, bounds widen straight to likely sizes.
const FINE_WIDENINGS: usize = 1;

/// One schedule to try, with its sample traces and the effort to spend on it.
pub(super) struct Attempt<'a, 'c> {
    pub product: &'c Product<'c>,
    pub constants: &'a Constants,

    pub schedule: &'a Schedule,
    pub traces: &'a SampleTraces<'c>,
    pub effort: Effort,
    /// The arrays about whose order facts are tried.
    pub sorted: &'a [Sorted],
    /// The sampled nodes to [try first](super::suspects).
    pub suspects: &'a [usize],
}

struct Inference<'a, 'c> {
    attempt: &'a Attempt<'a, 'c>,
    locations: Vec<Location<'c>>,
    phases: Vec<usize>,
    /// The locations that were guessed before any path arrived there.
    guessed: FxHashMap<State<'c>, Location<'c>>,
    numbers: FxHashMap<State<'c>, usize>,
    /// The worklist: locations whose invariant has changed since their paths were last followed.
    /// The earliest goes first, so that a loop stabilises before the code after it is examined.
    pending: BTreeSet<Option<usize>>,
    /// Locations to revisit because a successor's invariant may have gained a fact.
    stale: BTreeSet<Option<usize>>,
}

fn gained<T: PartialEq>(old: &[T], new: &[T]) -> bool {
    new.iter().any(|fact| !old.contains(fact))
}

/// Why an attempt failed.
pub(super) struct Failure<'c> {
    /// The node from which the solver found a path that no invariant could rule out.
    pub node: Option<State<'c>>,
}

impl<'c> Attempt<'_, 'c> {
    pub fn infer(&self, budget: &Budget) -> Result<Alignment, Failure<'c>> {
        let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
        let mut inference = Inference {
            attempt: self,
            locations: Vec::new(),
            phases: self.traces.phases(),
            guessed: FxHashMap::default(),
            numbers: FxHashMap::default(),
            pending: BTreeSet::from([None]),
            stale: BTreeSet::new(),
        };
        inference.try_suspects(&mut solver)?;
        inference.make_inductive(&mut solver)?;
        (inference.alignment(&mut solver)).map_err(|_| Failure { node: None })
    }
}

impl<'c> Inference<'_, 'c> {
    /// Follows the paths from each suspect, under its strongest invariant.
    fn try_suspects(&mut self, solver: &mut Solver) -> Result<(), Failure<'c>> {
        let attempt = self.attempt;
        for node in attempt.suspects.iter().map(|&it| &attempt.traces.nodes[it]) {
            let mut explorer = Explorer::new(0);
            let mut path = explorer.next(solver).expect("a new explorer has a path");
            let Ok(Some(location)) = attempt.guess(node, None, &mut path) else {
                continue;
            };
            let source = Some((node, &location.invariant));
            let outcome = edges(
                attempt.product,
                attempt.schedule,
                source,
                solver,
                &mut |_, _| Ok(()),
            );
            if let Err(Rejection::Alarm(_)) = outcome {
                return Err(Failure {
                    node: Some(node.state.clone()),
                });
            }
            self.guessed.insert(node.state.clone(), location);
        }
        Ok(())
    }

    /// A key that orders the locations as the programs reach them.
    fn position(&self, source: Option<usize>) -> Option<(usize, usize)> {
        source.map(|number| (self.locations[number].phase, number))
    }

    fn next_source(&self) -> Option<Option<usize>> {
        let earliest = |set: &BTreeSet<_>| set.iter().copied().min_by_key(|&it| self.position(it));
        earliest(&self.pending).or_else(|| earliest(&self.stale))
    }

    /// Weakens the invariants until they are inductive.
    fn make_inductive(&mut self, solver: &mut Solver) -> Result<(), Failure<'c>> {
        let Attempt {
            product, schedule, ..
        } = *self.attempt;
        while let Some(source) = self.next_source() {
            self.pending.remove(&source);
            self.stale.remove(&source);
            let location = source.map(|number| &self.locations[number]);
            let held = location.map(|location| (location.node.clone(), location.invariant.clone()));
            let current = held.as_ref().map(|(node, invariant)| (node, invariant));
            let may_overflow = edges(product, schedule, current, solver, &mut |path, arrival| {
                arrival.map_or(Ok(()), |arrival| self.arrive(source, path, arrival))
            });
            let may_overflow = may_overflow.map_err(|rejection| Failure {
                node: (held.map(|(node, _)| node.state))
                    .filter(|_| matches!(rejection, Rejection::Alarm(_))),
            })?;
            source.inspect(|&number| self.locations[number].may_overflow = may_overflow);
        }
        Ok(())
    }

    fn arrive(
        &mut self,
        source: Option<usize>,
        path: &mut Path,
        Arrival {
            node,
            reference_moved,
        }: Arrival<'c>,
    ) -> Result<(), Rejection> {
        let Some(target) = self.location(source, path, &node)? else {
            return Ok(());
        };
        if let Some(source) = source.filter(|_| !reference_moved) {
            self.locations[source].alone.insert(target);
        }
        let is_back_edge = self.position(source) >= self.position(Some(target));
        let earlier = source
            .filter(|_| is_back_edge)
            .map(|source| &self.locations[source].node.cut);
        let is_steady = |(origin, value): (&Origin, &Term)| {
            !matches!(origin.role, Role::Length(_))
                && earlier.is_some_and(|cut| {
                    cut.origins
                        .iter()
                        .zip(&cut.variables.numbers)
                        .any(|old| old == (origin, value))
                })
        };
        let steady: Vec<_> = node
            .cut
            .origins
            .iter()
            .zip(&node.cut.values.numbers)
            .map(is_steady)
            .collect();
        let (location, cut, constants) = (
            &mut self.locations[target],
            &node.cut,
            self.attempt.constants,
        );
        let before = location.invariant.clone();
        let thresholds = if is_back_edge && location.widenings >= FINE_WIDENINGS {
            &constants.sizes
        } else {
            &constants.all
        };
        location.weaken(path, cut, &steady, thresholds)?;
        location.sources.insert(source);
        if location.invariant != before {
            location.widenings += usize::from(is_back_edge);
            self.pending.insert(Some(target));
            if gained(&before.for_all, &location.invariant.for_all)
                || gained(&before.orders, &location.invariant.orders)
                || gained(&before.permutations, &location.invariant.permutations)
                || location.numbers.hides_facts()
                    && gained(&before.facts, &location.invariant.facts)
            {
                self.stale.extend(&location.sources);
            }
        }
        Ok(())
    }

    /// The location of a node, which is created when a path first arrives there. Returns `None` if
    /// this path is infeasible.
    fn location(
        &mut self,
        source: Option<usize>,
        path: &mut Path,
        node: &Node<'c>,
    ) -> Result<Option<usize>, Rejection> {
        if let Some(&known) = self.numbers.get(&node.state) {
            return Ok(Some(known));
        }
        let guessed = match self.guessed.remove(&node.state) {
            Some(location) => Some(location),
            None => self
                .attempt
                .guess(node, source.map(|number| &self.locations[number]), path)?,
        };
        let Some(mut location) = guessed else {
            return Ok(None);
        };
        if self.locations.len() == MAX_NODES || node.state.has_diverged(MAX_BACKLOG) {
            return Err(Rejection::Incomplete(
                "the programs drift apart under this schedule",
            ));
        }
        if let Some(&sampled) = self.attempt.traces.numbers.get(&node.state) {
            location.phase = self.phases[sampled];
        }
        self.numbers
            .insert(node.state.clone(), self.locations.len());
        self.pending.insert(Some(self.locations.len()));
        self.locations.push(location);
        Ok(Some(self.locations.len() - 1))
    }

    fn alignment(&self, solver: &mut Solver) -> Result<Alignment, Rejection> {
        let Attempt {
            product,
            schedule,
            traces,
            ..
        } = *self.attempt;
        let cut_points: Vec<_> = self
            .locations
            .iter()
            .map(|location| CutPoint {
                node: &location.node,
                invariant: &location.invariant,
                alone: &location.alone,
            })
            .collect();
        let may_overflow = self.locations.iter().any(|location| location.may_overflow);
        complete(
            product,
            schedule,
            &cut_points,
            may_overflow,
            solver,
            |state| traces.always_leaves(state),
        )
    }
}
