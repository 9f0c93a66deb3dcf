//! A node during inference, with its candidate facts. Samples give the first invariant, and the solver's
//! counterexamples weaken it.

use std::collections::BTreeSet;
use std::rc::Rc;

use proofmark_product::{AnyIndex, Index, Invariant, Node, Rejection, Sum};
use proofmark_smt::{Formula, Point, Term};
use proofmark_symbolic::{Cut, Kind, Origin, Path, Role};

use super::Effort;
use super::arrays::{Arrays, Predecessor};
use super::derived::{derived, remainders};
use super::elements::elements;
use super::inference::Attempt;
use super::numbers::Numbers;
use super::orders::Orders;
use super::quantities::Quantity;
use super::sample_traces::value;

const STUCK: Rejection = Rejection::Incomplete("the solver's example breaks no candidate");

pub(super) struct Location<'c> {
    pub node: Node<'c>,
    pub numbers: Numbers,
    arrays: Arrays,
    orders: Orders,
    pub invariant: Rc<Invariant>,

    /// Its [phase](super::SampleTraces::phases), or that of its first predecessor if no sample reached it.
    pub phase: usize,
    pub widenings: usize,
    /// The predecessors of this location. `None` is the start.
    pub sources: BTreeSet<Option<usize>>,
    /// The successors that are reached by a step of the submission alone.
    pub alone: BTreeSet<usize>,
    pub may_overflow: bool,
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

/// Replaces facts after a counterexample, which must have changed them.
fn replace<T: PartialEq>(old: &mut Vec<T>, new: Vec<T>) -> Result<(), Rejection> {
    (std::mem::replace(old, new) != *old)
        .then_some(())
        .ok_or(STUCK)
}

impl Location<'_> {
    /// Weakens the invariant until it holds at the end of `path`, which arrives with `cut`.
    pub fn weaken(
        &mut self,
        path: &mut Path,
        cut: &Cut,
        steady: &[bool],
        thresholds: &[i128],
    ) -> Result<(), Rejection> {
        let Self {
            numbers,
            arrays,
            orders,
            invariant,
            ..
        } = self;
        let (terms, values) = (terms(&numbers.quantities, cut), &cut.values);
        while has_example(path, invariant.numbers_break(path, values))? {
            path.solver
                .budget
                .spend(100 + invariant.facts.len() as u64 * 4)?;
            let example = example(path, &terms)?;
            numbers.release_counters(&example, steady);
            numbers.admit(&example, thresholds);
            replace(&mut Rc::make_mut(invariant).facts, numbers.facts())?;
        }
        let index = AnyIndex::new(path);
        while has_example(path, invariant.arrays_break(path, values, index))? {
            path.solver
                .budget
                .spend(100 + invariant.for_all.len() as u64 * 15)?;
            arrays.admit(&mut path.solver.model().ok_or(STUCK)?, cut, index);
            replace(&mut Rc::make_mut(invariant).for_all, arrays.facts())?;
        }
        while has_example(path, invariant.orders_break(path, values, index))? {
            path.solver.budget.spend(500)?;
            orders.admit_orders(&mut path.solver.model().ok_or(STUCK)?, values, index);
            replace(&mut Rc::make_mut(invariant).orders, orders.orders())?;
        }
        while has_example(path, invariant.permutations_break(path, values, index))? {
            let broken = orders.broken_permutations(path, values, index);
            orders.admit_permutations(&mut path.solver.model().ok_or(STUCK)?, values, &broken);
            replace(
                &mut Rc::make_mut(invariant).permutations,
                orders.permutations(),
            )?;
        }
        Ok(())
    }

    /// The numbers that equal an earlier one here, where the path to `next` changes neither of the two.
    fn duplicates(&self, next: &Cut) -> Vec<Origin> {
        let own = &self.node.cut;
        let kept = |number: usize| {
            let origin = *own.origins.get(number)?;
            (next.values.numbers[next.position(origin)?] == own.variables.numbers[number])
                .then_some(origin)
        };
        let duplicates = self.numbers.duplicates();
        duplicates
            .filter_map(|(number, first)| kept(first).and(kept(number)))
            .collect()
    }
}

impl<'c> Attempt<'_, 'c> {
    pub fn points(&self, node: &Node<'c>) -> &[Point] {
        let number = self.traces.numbers.get(&node.state);
        number.map_or(&[], |&number| &self.traces.points[number])
    }

    /// A new location, with the strongest invariant that its samples allow. A node without samples gets an example from
    /// `path`, or `None` if that is infeasible.
    pub fn guess(
        &self,
        node: &Node<'c>,
        source: Option<&Location>,
        path: &mut Path,
    ) -> Result<Option<Location<'c>>, Rejection> {
        let (constants, effort, points) = (self.constants, self.effort, self.points(node));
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
        let duplicates = source.map_or(Vec::new(), |source| source.duplicates(&node.cut));
        let predecessor = source.map(|source| Predecessor {
            cut: &source.node.cut,
            facts: &source.invariant.for_all,
            duplicates: &duplicates,
        });
        let arrays = Arrays::new(&node.cut, points, predecessor, constants, effort, budget)?;
        let sampled = self.traces.numbers.get(&node.state);
        let orders = sampled.map_or(Ok(Orders::default()), |&it| Orders::new(self, it, budget))?;
        let invariant = Rc::new(Invariant {
            facts: numbers.facts(),
            for_all: arrays.facts(),
            orders: orders.orders(),
            permutations: orders.permutations(),
            ..Invariant::default()
        });
        Ok(Some(Location {
            node: node.clone(),
            numbers,
            arrays,
            orders,
            invariant,
            phase: source.map_or(0, |source| source.phase),
            widenings: 0,
            sources: BTreeSet::new(),
            alone: BTreeSet::new(),
            may_overflow: false,
        }))
    }
}
