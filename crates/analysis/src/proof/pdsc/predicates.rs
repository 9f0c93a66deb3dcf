//! The predicates of an abstraction, and those that the search starts with: the programs' own tests and conditions,
//! and how the variables of different runs compare before and after their loops.

use std::collections::BTreeSet;
use std::rc::Rc;

use proofmark_product::{MAX_FORKS, Node, Product, Rejection, Sign, follow};
use proofmark_symbolic::{Explorer, Halt, Origin, Solver};

use super::examples::Examples;
use super::language::{Linear, Literal, Part, Translation};
use super::schedule;

/// The nodes whose tests are looked at.
const MAX_SURVEYED: usize = 40;

#[derive(Clone, Default)]
pub(super) struct Predicates {
    /// An abstract state has those of them that hold throughout it.
    pub literals: Vec<Literal>,
    /// The numbers of a literal and its negation. Each abstract state has one of the two.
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

    /// A literal and its negation count as one.
    pub fn count(&self) -> usize {
        let negations = self
            .literals
            .iter()
            .filter(|literal| self.literals.contains(&literal.negated()));
        self.literals.len() - negations.count() / 2
    }

    /// Grows with each addition.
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

    /// Follows each path in lockstep, knowing nothing. A comparison that paths of one node take both ways is a test.
    /// Returns the variables of the nodes.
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
                // No predicate speaks of all of an array.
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

    /// The runs of a property have the same variables. Where two start apart, whose turn it is may depend on their order.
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
