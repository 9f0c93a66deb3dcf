//! The predicates of an abstraction. The initial ones are the programs' own branch conditions, and
//! comparisons of different runs' variables before and after their loops.

use std::collections::BTreeSet;
use std::rc::Rc;

use proofmark_product::{MAX_FORKS, Node, Product, Rejection, Sign, follow};
use proofmark_smt::Solver;
use proofmark_symbolic::{Explorer, Halt, Origin};

use super::examples::Examples;
use super::language::{Linear, Literal, Part, Translation};
use super::schedule;

/// The most nodes whose tests are collected.
const MAX_SURVEYED: usize = 40;

#[derive(Clone, Default)]
pub(super) struct Predicates {
    /// An abstract state records which of these hold throughout it.
    pub literals: Vec<Literal>,
    /// The tests, each as the indices of a literal and of its negation. Every abstract state has
    /// one of the two.
    pub tests: Vec<[usize; 2]>,
}

impl Predicates {
    fn number(&mut self, literal: Literal) -> usize {
        self.literals
            .iter()
            .position(|known| *known == literal)
            .unwrap_or_else(|| {
                self.literals.push(literal);
                self.literals.len() - 1
            })
    }

    pub fn add(&mut self, literal: Literal) {
        self.number(literal);
    }

    pub fn add_test(&mut self, literal: Literal) {
        let mut test = [literal.negated(), literal].map(|literal| self.number(literal));
        test.sort();
        self.tests
            .extend((!self.tests.contains(&test)).then_some(test));
    }

    /// The number of predicates. A literal and its negation count as one.
    pub fn count(&self) -> usize {
        let negations = self
            .literals
            .iter()
            .filter(|literal| self.literals.contains(&literal.negated()));
        self.literals.len() - negations.count() / 2
    }

    /// A measure that grows with each addition, to detect progress.
    pub fn size(&self) -> usize {
        self.literals.len() + self.tests.len()
    }

    pub fn initial(
        product: &Product,
        examples: &Examples,
        solver: &mut Solver,
    ) -> Result<Self, Rejection> {
        let mut predicates = Self::default();
        let origins = predicates.survey(product, solver)?;
        let tests: Vec<_> = predicates
            .tests
            .iter()
            .map(|&[test, _]| predicates.literals[test].clone())
            .collect();
        examples
            .equalities(&origins, &tests)
            .into_iter()
            .for_each(|literal| predicates.add(literal));
        if product.task().property.is_some() {
            predicates.compare_copies(&origins, examples);
        }
        Ok(predicates)
    }

    /// Follows each path in lockstep, under empty invariants. A comparison that goes both ways on
    /// the paths of one node becomes a test. Returns the variables of the nodes.
    fn survey(
        &mut self,
        product: &Product,
        solver: &mut Solver,
    ) -> Result<BTreeSet<Origin>, Rejection> {
        let (mut nodes, nothing, schedule) = (Vec::<Node>::new(), Rc::default(), schedule());
        for next in 0..=MAX_SURVEYED {
            if next > nodes.len() {
                break;
            }
            let source = next.checked_sub(1).map(|number| nodes[number].clone());
            let (mut explorer, mut seen) = (Explorer::new(MAX_FORKS), Vec::new());
            while let Some(mut path) = explorer.next(solver) {
                let outcome = follow(
                    product,
                    &schedule,
                    source.as_ref().map(|node| (node, &nothing)),
                    &mut path,
                );
                let reached = match outcome {
                    Err(Halt::OutOfBudget) => return Err(Rejection::OutOfBudget),
                    outcome => outcome.ok().flatten().map(|arrival| arrival.node),
                };
                // At the start there are only the arguments, which every node has.
                if let Some(Node { cut, .. }) = source.as_ref().or(reached.as_ref()) {
                    let mut translation = Translation::new(cut, None);
                    path.facts().iter().for_each(|&fact| translation.add(fact));
                    seen.extend(translation.literals);
                }
                // No predicate can quantify over an array.
                if reached
                    .iter()
                    .flat_map(|node| &node.cut.extents)
                    .any(|extent| extent.origin.owner.is_some())
                {
                    return Err(Rejection::Incomplete(
                        "a loop has an array that was written",
                    ));
                }
                nodes.extend(
                    reached.filter(|node| nodes.iter().all(|known| known.state != node.state)),
                );
            }
            seen.retain(|literal| {
                literal
                    .0
                    .parts
                    .keys()
                    .all(|part| matches!(part, Part::Number(_)))
            });
            for literal in &seen {
                if seen.contains(&literal.negated()) {
                    self.add_test(literal.clone());
                } else {
                    self.add(literal.clone());
                }
            }
        }
        Ok(nodes
            .iter()
            .flat_map(|node| node.cut.origins.clone())
            .collect())
    }

    /// Adds comparisons between the copies of a variable in the runs of a property. If two copies
    /// start with different values, their order may decide which run should move, so it becomes a
    /// test.
    fn compare_copies(&mut self, origins: &BTreeSet<Origin>, examples: &Examples) {
        let changing = || {
            origins
                .iter()
                .copied()
                .filter(|&origin| examples.changes(origin))
        };
        for one in changing() {
            for other in changing().filter(|other| other.role == one.role && other.run != one.run) {
                let difference =
                    Linear::new(0, [(Part::Number(one), 1), (Part::Number(other), -1)]);
                let Some(order) = Literal::new(difference, Sign::NotNegative) else {
                    continue;
                };
                if examples.start_apart([one, other]) {
                    self.add_test(order);
                } else {
                    self.add(order);
                }
            }
        }
    }
}
