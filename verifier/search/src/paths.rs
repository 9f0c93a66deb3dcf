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

/// Runs `sides` along every path, the shortest first, until the budget ends.
pub(crate) fn search(
    product: &Product,
    sides: &[Side],
    budget: &Budget,
    guessing: &Budget,
    mut attempt: impl FnMut(&Input) -> ControlFlow<()>,
) -> Coverage {
    let mut search = Search::new(product, sides, Explorer::new(DEEPENING), budget);
    search.solver.guessing = Some(guessing.clone());
    let mut coverage = Coverage::default();
    for depth in (DEEPENING..).step_by(DEEPENING) {
        if search.explore(&mut attempt).is_break() {
            break;
        }
        if search.alarm.is_none() {
            coverage.depth = Some(depth);
        }
        if !search.explorer.deepen(depth + DEEPENING) {
            coverage.complete = true;
            break;
        }
    }
    Coverage {
        alarm: search.alarm,
        ..coverage
    }
}

pub(crate) struct Search<'p> {
    product: &'p Product<'p>,
    sides: &'p [Side],
    budget: Budget,
    solver: Solver,
    pub explorer: Explorer,
    /// The first alarm that names an unsupported construct, or else the first alarm.
    pub alarm: Option<Cause>,
    /// Whether the solver has given an input for an alarm. If not, it may only have given up.
    pub has_example: bool,
    /// Whether some path was followed to its end.
    pub has_ended: bool,
    /// The causes for which an input was offered: at an alarm, and at the end of its path.
    tried: Vec<Cause>,
    retried: Vec<Cause>,
}

impl<'p> Search<'p> {
    pub fn new(
        product: &'p Product<'p>,
        sides: &'p [Side],
        explorer: Explorer,
        budget: &Budget,
    ) -> Self {
        Self {
            product,
            sides,
            budget: budget.clone(),
            solver: Solver::new(Arithmetic::Exact, budget.share(1.0 - RESERVE)),
            explorer,
            alarm: None,
            has_example: false,
            has_ended: false,
            tried: Vec::new(),
            retried: Vec::new(),
        }
    }

    /// Follows the paths that the explorer allows for now, and calls `attempt` with an input for each alarm. Breaks
    /// when `attempt` does, or the budget ends. If that is inside a path, which may be an endless loop, it offers an
    /// input for that path too.
    pub fn explore(
        &mut self,
        mut attempt: impl FnMut(&Input) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        while let Some(mut path) = self.explorer.next(&mut self.solver) {
            let mut state = None;
            path.seeks_faults = self.sides == [Side::Submission];
            let outcome = run(self.product, self.sides, &mut path, &mut state);
            let (alarms, facts) = (std::mem::take(&mut path.alarms), path.facts().to_vec());
            let passed = by_cause(std::mem::take(&mut path.passed));
            self.has_ended |= outcome.is_ok();
            if outcome == Err(Halt::OutOfBudget) {
                self.solver.budget = self.budget.clone();
            }
            let mut offer = |facts: &[Formula], condition| {
                let input = (state.as_ref()).and_then(|state| {
                    example(self.product, state, &mut self.solver, facts, condition)
                });
                self.has_example |= input.is_some() && outcome != Err(Halt::OutOfBudget);
                input.map_or(ControlFlow::Continue(()), |input| attempt(&input))
            };
            for Alarm {
                cause,
                facts,
                condition,
            } in alarms
            {
                let is_unsupported = |cause: &Cause| matches!(cause, Cause::Unsupported(_));
                if (self.alarm.as_ref())
                    .is_none_or(|first| !is_unsupported(first) && is_unsupported(&cause))
                {
                    self.alarm = Some(cause.clone());
                }
                let allowed = if cause == Cause::Differs {
                    8 * MAX_TRIES
                } else {
                    MAX_TRIES
                };
                if self.tried.iter().filter(|it| **it == cause).count() < allowed {
                    self.tried.push(cause);
                    offer(&facts, condition)?;
                }
            }
            // An alarm's own input may leave the overflowed value unused. An input that follows the
            // whole path may use it.
            for (cause, condition) in passed {
                if self.retried.iter().filter(|it| **it == cause).count() < 8 * MAX_TRIES {
                    self.retried.push(cause);
                    offer(&facts, condition)?;
                }
            }
            if outcome == Err(Halt::OutOfBudget) {
                offer(&facts, true.into())?;
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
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
