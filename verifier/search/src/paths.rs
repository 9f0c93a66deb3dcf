//! Bounded symbolic execution with iterative deepening, which turns each alarm into an input to
//! try.

use std::ops::ControlFlow;

use proofmark_model::Input;
use proofmark_product::{Product, Side, State};
use proofmark_smt::{Answer, Arithmetic, Budget, Formula, Solver};
use proofmark_symbolic::{Alarm, Cause, Explorer, Halt, Path, Step};

/// Each round allows this many more branches that depend on the input.
const DEEPENING: usize = 4;
/// After this many alarms with the same cause have led nowhere, that cause is not queried again.
const MAX_TRIES: usize = 6;
/// The share of the budget that is reserved for a query about the path on which the budget ends.
const RESERVE: f64 = 0.1;

/// How far a search got.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Coverage {
    /// Every path was followed to its end.
    pub complete: bool,
    /// Every path with at most this many branches that depend on the input was followed, without an alarm.
    pub depth: Option<usize>,
    /// The first alarm that names an unsupported construct, or else the first alarm.
    pub alarm: Option<Cause>,
}

impl Coverage {
    /// A clause that completes a verdict of the form "no ... on some inputs".
    pub fn clause(&self) -> String {
        let clause = |depth| {
            format!(", nor on any path with at most {depth} branches that depend on the input")
        };
        self.depth.map(clause).unwrap_or_default()
    }
}

pub(crate) fn example(
    product: &Product,
    state: &State,
    solver: &mut Solver,
    facts: &[Formula],
    condition: Formula,
) -> Option<Input> {
    // Small arguments make short witnesses, and arrays that can be written out.
    let small = Formula::all(state.scalars().map(|(term, _)| term.within((-50, 50))));
    let queries = if small == true.into() {
        vec![condition]
    } else {
        vec![condition & small, condition]
    };
    queries
        .into_iter()
        .find(|&query| solver.check(facts, query) == Ok(Answer::Sat))?;
    product.input(state, &mut solver.model()?)
}

/// Runs `sides` along every path until the budget ends, and calls `attempt` with an input for each
/// alarm. If the budget ends inside a path, which may be an endless loop, it offers an input for
/// that path too. Queries that are too hard for Z3 are charged to `guessing`.
pub(crate) fn search(
    product: &Product,
    sides: &[Side],
    budget: &Budget,
    guessing: &Budget,
    mut attempt: impl FnMut(&Input) -> ControlFlow<()>,
) -> Coverage {
    let (mut coverage, mut tried, mut depth) = (Coverage::default(), Vec::new(), DEEPENING);
    let (mut solver, mut explorer) = (
        Solver::new(Arithmetic::Exact, budget.share(1.0 - RESERVE)),
        Explorer::new(depth),
    );
    solver.guessing = Some(guessing.clone());
    let mut retried = Vec::new();
    loop {
        while let Some(mut path) = explorer.next(&mut solver) {
            let mut state = None;
            path.seeks_faults = sides == [Side::Submission];
            let outcome = run(product, sides, &mut path, &mut state);
            let (alarms, facts) = (std::mem::take(&mut path.alarms), path.facts().to_vec());
            let passed = by_cause(std::mem::take(&mut path.passed));
            if outcome == Err(Halt::OutOfBudget) {
                solver.budget = budget.clone();
            }
            let mut offer = |facts: &[Formula], condition| {
                let input = state
                    .as_ref()
                    .and_then(|state| example(product, state, &mut solver, facts, condition));
                input.is_some_and(|input| attempt(&input).is_break())
            };
            for Alarm {
                cause,
                facts,
                condition,
            } in alarms
            {
                if coverage.alarm.as_ref().is_none_or(|first| {
                    !matches!(first, Cause::Unsupported(_))
                        && matches!(cause, Cause::Unsupported(_))
                }) {
                    coverage.alarm = Some(cause.clone());
                }
                let allowed = if cause == Cause::Differs {
                    8 * MAX_TRIES
                } else {
                    MAX_TRIES
                };
                if tried.iter().filter(|earlier| **earlier == cause).count() < allowed {
                    tried.push(cause);
                    if offer(&facts, condition) {
                        return coverage;
                    }
                }
            }
            // An alarm's own input may leave the overflowed value unused. An input that follows the
            // whole path may use it.
            for (cause, condition) in passed {
                if retried.iter().filter(|earlier| **earlier == cause).count() < 8 * MAX_TRIES {
                    retried.push(cause);
                    if offer(&facts, condition) {
                        return coverage;
                    }
                }
            }
            if outcome == Err(Halt::OutOfBudget) {
                offer(&facts, true.into());
                return coverage;
            }
        }
        if coverage.alarm.is_none() {
            coverage.depth = Some(depth);
        }
        depth += DEEPENING;
        if !explorer.deepen(depth) {
            return Coverage {
                complete: true,
                ..coverage
            };
        }
    }
}

/// Joins the conditions that have the same cause.
fn by_cause(conditions: Vec<(Cause, Formula)>) -> Vec<(Cause, Formula)> {
    let mut joined: Vec<(Cause, Formula)> = Vec::new();
    for (cause, condition) in conditions {
        match joined.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, any)) => *any = *any | condition,
            None => joined.push((cause, condition)),
        }
    }
    joined
}

fn run<'c>(
    product: &'c Product,
    sides: &[Side],
    path: &mut Path,
    state: &mut Option<State<'c>>,
) -> Step<()> {
    let state = state.insert(product.start(path, sides)?);
    match sides {
        [side] => state.threads[*side as usize].advance(path, None),
        _ => product.complete(path, state),
    }
}
