//! Infers the invariants for one schedule, in the style of Houdini.
//!
//! Each node's invariant starts as strong as its samples allow. Whenever the solver finds a state
//! that reaches the node and breaks the invariant, the invariant is weakened, until it is
//! inductive. Invariants only get weaker, so the first alarm ends the attempt. The checker verifies
//! the result.

use std::collections::BTreeSet;
use std::rc::Rc;

use proofmark_checker::Alignment;
use proofmark_product::{
    AnyIndex, Arrival, Index, Invariant, Node, Product, Rejection, Schedule, State, Sum, edges,
};
use proofmark_smt::{Arithmetic, Budget, Formula, Point, Solver, Term};
use proofmark_symbolic::{Cut, Kind, Origin, Path, Role};
use rustc_hash::FxHashMap;

use super::Effort;
use super::arrays::Arrays;
use super::derived::{derived, remainders};
use super::elements::elements;
use super::numbers::Numbers;
use super::quantities::Quantity;
use super::sample_traces::{SampleTraces, value};
use crate::proof::completion::complete;
use crate::proof::constants::Constants;
use crate::proof::ranks::CutPoint;

pub(super) const MAX_NODES: usize = 150;
/// A larger output backlog means that one program prints in a loop while the other does not.
const MAX_BACKLOG: usize = 120;

/// How often a loop's back edge may weaken its invariant with the full list of thresholds. After
/// that, bounds widen straight to likely sizes.
const FINE_WIDENINGS: usize = 1;

const STUCK: Rejection = Rejection::Incomplete("the solver's example breaks no candidate");

struct Location<'c> {
    node: Node<'c>,
    numbers: Numbers,
    arrays: Arrays,
    invariant: Rc<Invariant>,

    widenings: usize,
    /// The predecessors of this location. `None` is the start.
    sources: BTreeSet<Option<usize>>,
    /// The successors that are reached by a step of the submission alone.
    alone: BTreeSet<usize>,
    may_overflow: bool,
}

/// One schedule to try, with its sample traces and the effort to spend on it.
pub(super) struct Attempt<'a, 'c> {
    pub product: &'c Product<'c>,
    pub constants: &'a Constants,

    pub schedule: &'a Schedule,
    pub traces: &'a SampleTraces<'c>,
    pub effort: Effort,
}

struct Inference<'a, 'c> {
    attempt: &'a Attempt<'a, 'c>,
    locations: Vec<Location<'c>>,
    numbers: FxHashMap<State<'c>, usize>,
    /// The worklist: locations whose invariant has changed since their paths were last followed.
    /// The earliest goes first, so that a loop stabilises before the code after it is examined.
    pending: BTreeSet<Option<usize>>,
    /// Locations to revisit because a successor's invariant may have gained a fact.
    stale: BTreeSet<Option<usize>>,
}

/// Whether `query` is satisfiable on the path, in which case the solver has a model.
fn has_example(path: &mut Path, query: Formula) -> Result<bool, Rejection> {
    Ok(path.check(query)?.has_example()?)
}

fn terms(quantities: &[Quantity], cut: &Cut) -> Vec<Term> {
    quantities
        .iter()
        .map(|quantity| Sum(0, vec![(1, quantity.atom.clone())]).term(&cut.values, Index::none()))
        .collect()
}

fn example(path: &mut Path, terms: &[Term]) -> Result<Vec<i128>, Rejection> {
    let mut model = path.solver.model().ok_or(STUCK)?;
    Ok(terms.iter().map(|&term| model.value(term)).collect())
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
            numbers: FxHashMap::default(),
            pending: BTreeSet::from([None]),
            stale: BTreeSet::new(),
        };
        inference.make_inductive(&mut solver)?;
        (inference.alignment(&mut solver)).map_err(|_| Failure { node: None })
    }
}

impl<'c> Inference<'_, 'c> {
    /// Weakens the invariants until they are inductive.
    fn make_inductive(&mut self, solver: &mut Solver) -> Result<(), Failure<'c>> {
        let Attempt {
            product, schedule, ..
        } = *self.attempt;
        while let Some(source) = self.pending.pop_first().or_else(|| self.stale.pop_first()) {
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
        let earlier = source
            .filter(|&source| source >= target)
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
        let (is_back_edge, before) = (source >= Some(target), location.invariant.clone());
        let thresholds = if is_back_edge && location.widenings >= FINE_WIDENINGS {
            &constants.sizes
        } else {
            &constants.all
        };
        let terms = terms(&location.numbers.quantities, cut);
        while has_example(path, location.invariant.numbers_break(path, &cut.values))? {
            path.solver
                .budget
                .spend(100 + location.invariant.facts.len() as u64 * 4)?;
            let example = example(path, &terms)?;
            location.numbers.release_counters(&example, &steady);
            location.numbers.admit(&example, thresholds);
            let facts = Some(location.numbers.facts())
                .filter(|facts| *facts != location.invariant.facts)
                .ok_or(STUCK)?;
            Rc::make_mut(&mut location.invariant).facts = facts;
        }
        let index = AnyIndex::new(path);
        while has_example(
            path,
            location.invariant.arrays_break(path, &cut.values, index),
        )? {
            path.solver
                .budget
                .spend(100 + location.invariant.for_all.len() as u64 * 15)?;
            location
                .arrays
                .admit(&mut path.solver.model().ok_or(STUCK)?, cut, index);
            let for_all = Some(location.arrays.facts())
                .filter(|for_all| *for_all != location.invariant.for_all)
                .ok_or(STUCK)?;
            Rc::make_mut(&mut location.invariant).for_all = for_all;
        }
        location.sources.insert(source);
        if location.invariant != before {
            location.widenings += usize::from(is_back_edge);
            self.pending.insert(Some(target));
            let gained = |old: &[_], new: &[_]| new.iter().any(|fact| !old.contains(fact));
            if gained(&before.for_all, &location.invariant.for_all)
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
        let Attempt {
            constants,
            traces,
            effort,
            ..
        } = *self.attempt;
        let points: &[Point] = traces
            .numbers
            .get(&node.state)
            .map_or(&[], |&number| &traces.points[number]);
        let mut quantities = [
            Quantity::all(&node.cut),
            elements(&node.cut, points, &constants.indices, effort),
        ]
        .concat();
        if constants.is_extended {
            quantities.extend(remainders(&node.cut, constants));
            quantities.extend(derived(&node.cut, points, constants).0);
        }
        let mut examples: Vec<_> = points
            .iter()
            .filter_map(|point| {
                quantities
                    .iter()
                    .map(|quantity| value(&quantity.atom, point, 0))
                    .collect()
            })
            .collect();
        if examples.is_empty() {
            // The query mentions every quantity, so that the model gives each a feasible value.
            let terms = terms(&quantities, &node.cut);
            let named = Formula::all(
                terms
                    .iter()
                    .map(|term| term.equals(path.arbitrary(None).variable())),
            );
            if !has_example(path, named)? {
                return Ok(None);
            }
            examples.push(example(path, &terms)?);
        }
        if self.locations.len() == MAX_NODES || node.state.has_diverged(MAX_BACKLOG) {
            return Err(Rejection::Incomplete(
                "the programs drift apart under this schedule",
            ));
        }
        let budget = &path.solver.budget;
        budget.spend(
            (examples.len() * quantities.len().pow(2)
                / if effort == Effort::Quick { 100 } else { 20 }) as u64,
        )?;
        let is_flag = |&number: &usize| {
            constants.is_extended
                && matches!(node.cut.origins[number].role, Role::Argument(_))
                && node.cut.kinds[number] == Kind::Integer
        };
        let flags: Vec<_> = (0..node.cut.kinds.len()).filter(is_flag).collect();
        let numbers = Numbers::new(quantities, &examples, constants, effort, &flags);
        let mut arrays = Arrays::new(&node.cut, points, constants, effort, budget)?;
        if let Some(source) = source.map(|number| &self.locations[number]) {
            arrays.inherit(
                &source.invariant.for_all,
                [&source.node.cut, &node.cut],
                points,
            );
        }
        let invariant = Rc::new(Invariant {
            facts: numbers.facts(),
            for_all: arrays.facts(),
            ..Invariant::default()
        });
        self.numbers
            .insert(node.state.clone(), self.locations.len());
        self.pending.insert(Some(self.locations.len()));
        self.locations.push(Location {
            node: node.clone(),
            numbers,
            arrays,
            invariant,

            widenings: 0,
            sources: BTreeSet::new(),
            alone: BTreeSet::new(),
            may_overflow: false,
        });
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
