//! The predicate abstraction of the product. An abstract state consists of a node, the outcome of
//! each branch condition (test), and the other literals that are known to hold. Successors are
//! computed on demand.

use std::rc::Rc;

use proofmark_product::{
    Arrival, Case, Index, Invariant, MAX_FORKS, Node, Product, Rejection, Relation, State, follow,
};
use proofmark_smt::{Answer, Formula, Solver};
use proofmark_symbolic::{Cut, Explorer, Halt, Path};
use rustc_hash::FxHashMap;

use super::predicates::Predicates;
use super::schedule;

const MAX_NODES: usize = 100;
/// A larger output backlog means that one run prints on its own.
const MAX_BACKLOG: usize = 60;

pub(super) struct Location<'c> {
    pub node: Node<'c>,
    /// Each literal as a relation, or `None` if the node lacks one of its variables.
    relations: Vec<Option<Relation>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct AbstractState {
    pub location: usize,
    pub literals: Vec<usize>,
}

/// One path to the next pause.
pub(super) struct Transition {
    pub facts: Vec<Formula>,
    /// The cut of the node at which the path arrives.
    pub cut: Cut,
    pub reference_moved: bool,
}

pub(super) enum ErrorState {
    /// An alarm, with the path condition under which it is raised.
    Alarm(Vec<Formula>),
    /// The runs exceed the limits of the search, and no predicate would help.
    Diverged,
}

/// The abstract post-image of one step of some runs.
#[derive(Default)]
pub(super) struct Image {
    pub successors: Vec<(usize, Rc<Transition>)>,
    pub error: Option<ErrorState>,
    pub may_overflow: bool,
}

pub(super) struct Abstraction<'a, 'c> {
    product: &'c Product<'c>,
    pub predicates: &'a Predicates,
    pub locations: Vec<Location<'c>>,
    location_numbers: FxHashMap<State<'c>, usize>,
    pub states: Vec<AbstractState>,
    state_numbers: FxHashMap<AbstractState, usize>,
}

impl<'a, 'c> Abstraction<'a, 'c> {
    pub fn new(product: &'c Product<'c>, predicates: &'a Predicates) -> Self {
        Self {
            product,
            predicates,
            locations: Vec::new(),
            location_numbers: FxHashMap::default(),
            states: Vec::new(),
            state_numbers: FxHashMap::default(),
        }
    }

    pub fn node(&self, state: usize) -> &Node<'c> {
        &self.locations[self.states[state].location].node
    }

    pub fn case(&self, state: usize, movers: &[usize]) -> Case {
        let AbstractState { location, literals } = &self.states[state];
        let when = literals
            .iter()
            .filter_map(|&literal| self.locations[*location].relations[literal].clone());
        Case {
            when: when.collect(),
            movers: movers.to_vec(),
        }
    }

    /// Computes the image of a state under a step of the given runs or, with `None`, the image of
    /// the start. It stops at the first error.
    pub fn image(
        &mut self,
        source: Option<(usize, &[usize])>,
        solver: &mut Solver,
    ) -> Result<Image, Rejection> {
        let source = source.map(|(state, movers)| {
            let invariant = Invariant {
                cases: vec![self.case(state, movers)],
                ..Invariant::default()
            };
            (self.node(state).clone(), Rc::new(invariant))
        });
        let (mut image, mut explorer, schedule) =
            (Image::default(), Explorer::new(MAX_FORKS), schedule());
        while image.error.is_none()
            && let Some(mut path) = explorer.next(solver)
        {
            let source = source.as_ref().map(|(node, invariant)| (node, invariant));
            let outcome = follow(self.product, &schedule, source, &mut path);
            for mut alarm in path.alarms.drain(..).rev() {
                if alarm.cause.is_overflow() && self.product.may_assume() {
                    image.may_overflow = true;
                } else {
                    alarm.facts.push(alarm.condition);
                    image.error = Some(ErrorState::Alarm(alarm.facts));
                }
            }
            match outcome {
                Err(Halt::OutOfBudget) => return Err(Rejection::OutOfBudget),
                _ if image.error.is_some() => {}
                Ok(Some(arrival)) => self.arrive(&mut path, arrival, &mut image)?,
                Err(Halt::Deferred) => image.error = Some(ErrorState::Diverged),
                Ok(None) | Err(Halt::Ended) => {}
            }
        }
        Ok(image)
    }

    fn location(&mut self, node: &Node<'c>) -> Option<usize> {
        let is_far = node.state.has_diverged(MAX_BACKLOG);
        if !self.location_numbers.contains_key(&node.state)
            && self.locations.len() < MAX_NODES
            && !is_far
        {
            self.location_numbers
                .insert(node.state.clone(), self.locations.len());
            let relations = self
                .predicates
                .literals
                .iter()
                .map(|literal| literal.relation(&node.cut));
            self.locations.push(Location {
                node: node.clone(),
                relations: relations.collect(),
            });
        }
        self.location_numbers.get(&node.state).copied()
    }

    /// Adds each abstract state that `path` can arrive in.
    fn arrive(
        &mut self,
        path: &mut Path,
        Arrival {
            node,
            reference_moved,
        }: Arrival<'c>,
        image: &mut Image,
    ) -> Result<(), Rejection> {
        let Some(location) = self.location(&node) else {
            image.error = Some(ErrorState::Diverged);
            return Ok(());
        };
        let formula = |relation: &Option<Relation>| {
            Some(relation.as_ref()?.formula(&node.cut.values, Index::none()))
        };
        let formulas: Vec<_> = self.locations[location]
            .relations
            .iter()
            .map(formula)
            .collect();
        let transition = Rc::new(Transition {
            facts: path.facts().to_vec(),
            cut: node.cut,
            reference_moved,
        });
        let all = |literals: &[usize]| {
            Formula::all(literals.iter().filter_map(|&literal| formulas[literal]))
        };
        // If `query` is satisfiable, keeps only the `literals` that hold in its model. Returns
        // `false` if it is not.
        let narrow = |path: &mut Path, query: Formula, literals: &mut Vec<usize>| {
            path.solver.budget.spend(3 * literals.len() as u64)?;
            match (path.check(query)?, path.solver.model()) {
                (Answer::Unsat, _) => Ok(false),
                (Answer::Sat, Some(mut model)) => {
                    literals.retain(|&literal| {
                        formulas[literal].is_some_and(|formula| model.holds(formula))
                    });
                    Ok(true)
                }
                _ => Err(Rejection::OutOfBudget),
            }
        };
        let mut uncovered = Formula::from(true);
        loop {
            let mut literals: Vec<_> = (0..formulas.len()).collect();
            if !narrow(path, uncovered, &mut literals)? {
                return Ok(());
            }
            let outcomes = self
                .predicates
                .tests
                .iter()
                .flatten()
                .copied()
                .filter(|test| literals.contains(test));
            let outcomes = all(&outcomes.collect::<Vec<_>>());
            let mut count = literals.len();
            while narrow(path, outcomes & !all(&literals), &mut literals)? {
                if std::mem::replace(&mut count, literals.len()) == literals.len() {
                    return Err(Rejection::Incomplete(
                        "the solver's example breaks no predicate",
                    ));
                }
            }
            uncovered = uncovered & !outcomes;
            let state = AbstractState { location, literals };
            let number = *self.state_numbers.entry(state.clone()).or_insert_with(|| {
                self.states.push(state);
                self.states.len() - 1
            });
            image.successors.push((number, transition.clone()));
        }
    }
}
