//! Finds the invariants of a [`HeapProduct`], which prove a function on lists or trees equal to the
//! reference.
//!
//! The invariant of a state starts as the strongest that its candidates give for one point. It is
//! weakened by each counterexample, until every step preserves it.

mod candidates;

use std::collections::BTreeSet;

use proofmark_checker::{Certificate, HeapInvariants, Proved, check};
use proofmark_model::Input;
use proofmark_product::{
    Constraint, HeapProduct, HeapState, Pause, Rejection, ResultRange, Strategy, Task,
};
use proofmark_smt::{Arithmetic, Budget, Solver, Term};
use proofmark_symbolic::Path;
use rustc_hash::FxHashMap;

use crate::shape::function_of;
use candidates::Candidates;

const MAX_STATES: usize = 500;
/// How many small heaps are tried as the example of a valid input, before the generated inputs.
const EXAMPLES: usize = 30;
/// The shares of the budget for one such run, and for the search with one strategy.
const EXAMPLE_SHARE: f64 = 0.01;
const SEARCH_SHARE: f64 = 0.6;

const TOO_MANY_STATES: Rejection = Rejection::Incomplete("the programs have too many joint states");

/// What is known of a state so far.
struct Node {
    state: HeapState,
    candidates: Candidates,
    /// The states that its steps led to when they were last followed, in that order.
    successors: Vec<usize>,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    numbers: FxHashMap<HeapState, usize>,
    /// The nodes whose invariant has changed since their steps were followed.
    pending: BTreeSet<usize>,
}

/// Tries each strategy that may matter, until one gives a proof.
pub fn prove_on_heaps(task: &Task, pool: &[Input], budget: &Budget) -> Result<Proved, Rejection> {
    let mut product = HeapProduct::new(task, Strategy::default())?;
    let example = example(task, pool, budget).ok_or(Rejection::Incomplete("no input is valid"))?;
    let options = |is_wanted: bool| [true, false].into_iter().skip((!is_wanted).into());
    let pairings = options(product.can_pair_calls());
    let strategies = options(product.requires_has_loop())
        .rev()
        .flat_map(|follows_requires| {
            pairings.clone().map(move |pairs_calls| Strategy {
                pairs_calls,
                follows_requires,
                ..Strategy::default()
            })
        });
    let mut failure = Rejection::OutOfBudget;
    for strategy in strategies {
        product.strategy = strategy;
        let checked = search(&mut product, &budget.share(SEARCH_SHARE)).and_then(|invariants| {
            let proof = HeapInvariants {
                example: example.clone(),
                strategy: product.strategy,
                invariants,
            };
            check(task, Certificate::HeapProduct(proof.into()), budget)
        });
        match checked {
            Ok(proved) => return Ok(proved),
            Err(rejection) if failure != Rejection::MayOverflow => failure = rejection,
            Err(_) => {}
        }
    }
    Err(failure)
}

fn example(task: &Task, pool: &[Input], budget: &Budget) -> Option<Input> {
    let small = function_of(task)?.0.small_heaps(None, EXAMPLES).inputs;
    let mut inputs = small
        .into_iter()
        .map(Input::Call)
        .chain(pool.iter().cloned());
    inputs.find(|input| task.is_valid(input, &budget.share(EXAMPLE_SHARE)))
}

/// Finds the invariants. It starts with the strongest claim about paired calls, and weakens that
/// where it fails.
fn search(product: &mut HeapProduct, budget: &Budget) -> Result<Vec<Vec<Constraint>>, Rejection> {
    let mut solver = Solver::new(Arithmetic::Linear, budget.clone());
    loop {
        let found = Graph::default().close(product, &mut solver);
        let strategy = &mut product.strategy;
        match found {
            Err(rejection) if rejection == HeapProduct::POISONED => strategy.may_poison = true,
            Err(rejection) if rejection == HeapProduct::RESULT_OUT_OF_RANGE => {
                strategy.results = match strategy.results {
                    ResultRange::ZeroOrOne => ResultRange::FromZero,
                    ResultRange::FromZero => ResultRange::FromMinusOne,
                    ResultRange::FromMinusOne | ResultRange::Any => ResultRange::Any,
                }
            }
            _ => return found,
        }
    }
}

impl Graph {
    /// Weakens the invariants until they hold, and returns them in the checker's order.
    fn close(
        mut self,
        product: &HeapProduct,
        solver: &mut Solver,
    ) -> Result<Vec<Vec<Constraint>>, Rejection> {
        let mut reached = self.follow(product, None, solver)?;
        while let Some(number) = self.pending.pop_first() {
            let node = &self.nodes[number];
            let (state, invariant) = (node.state.clone(), node.candidates.invariant());
            self.nodes[number].successors =
                self.follow(product, Some((&state, &invariant)), solver)?;
        }
        for next in 0.. {
            let Some(&number) = reached.get(next) else {
                break;
            };
            (self.nodes[number].successors.iter()).for_each(|&it| add_once(&mut reached, it));
        }
        Ok(reached
            .iter()
            .map(|&it| self.nodes[it].candidates.invariant())
            .collect())
    }

    /// Follows the steps from one state, and returns the states that they lead to.
    fn follow(
        &mut self,
        product: &HeapProduct,
        source: Option<(&HeapState, &[Constraint])>,
        solver: &mut Solver,
    ) -> Result<Vec<usize>, Rejection> {
        let mut successors = Vec::new();
        product.steps(source, solver, &mut |path, pause| {
            add_once(&mut successors, self.arrive(path, pause)?);
            Ok(())
        })?;
        Ok(successors)
    }

    /// Weakens the invariant of the state at which a path pauses, until the path implies it.
    fn arrive(&mut self, path: &mut Path, pause: Pause) -> Result<usize, Rejection> {
        let Pause { state, values, .. } = pause;
        let number = match self.numbers.get(&state) {
            Some(&number) => number,
            None if self.nodes.len() == MAX_STATES => return Err(TOO_MANY_STATES),
            None => {
                path.check(true.into())?.has_example()?;
                self.numbers.insert(state.clone(), self.nodes.len());
                self.pending.insert(self.nodes.len());
                self.nodes.push(Node {
                    candidates: Candidates::new(&state, point(path, &values)?),
                    state,
                    successors: Vec::new(),
                });
                self.nodes.len() - 1
            }
        };
        let candidates = &mut self.nodes[number].candidates;
        loop {
            let invariant = candidates.invariant();
            path.solver.budget.spend(2 * invariant.len() as u64)?;
            let is_broken = !Constraint::all(&invariant, &values);
            if !path.check(is_broken)?.has_example()? {
                return Ok(number);
            }
            candidates.add(point(path, &values)?);
            self.pending.insert(number);
            if candidates.invariant() == invariant {
                return Err(Rejection::Incomplete(
                    "a counterexample weakens no invariant",
                ));
            }
        }
    }
}

fn add_once(numbers: &mut Vec<usize>, number: usize) {
    if !numbers.contains(&number) {
        numbers.push(number);
    }
}

/// The values in the model of the last question.
fn point(path: &mut Path, values: &[Term]) -> Result<Vec<i128>, Rejection> {
    let mut model = path.solver.model().ok_or(Rejection::OutOfBudget)?;
    Ok(values.iter().map(|&value| model.value(value)).collect())
}
