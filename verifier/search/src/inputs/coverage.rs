//! Coverage-guided fuzzing of both programs.
//!
//! Both programs run on the interpreter with tracing. An input is kept if it takes a new branch,
//! gives a comparison a new outcome, or brings the two sides of a comparison closer. New inputs are
//! mutations of kept ones. Nothing here is a verdict: the caller runs each candidate again.

use std::ops::ControlFlow;

use proofmark_function::same_result;
use proofmark_interp::{Ending, Limits, Run, Trace};
use proofmark_model::Input;
use proofmark_product::{Domain, Side, Task};
use proofmark_smt::Budget;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashSet;

use super::goals::Goals;
use super::mutation;
use super::mutator::{Mutator, UNITS_PER_RUN, size};

/// The share of the budget for running the seed inputs.
const STARTS_SHARE: f64 = 0.25;
/// The part of the budget that one run may take.
const RUN_SHARE: f64 = 0.01;
/// A traced step is slower than a plain one.
const STEPS_PER_UNIT: u64 = 30;
/// The search ends after this many mutations in a row that give no new input.
const MAX_REPEATS: usize = 2000;
/// The submission is suspected of not terminating if it is stopped after this many times the
/// reference's steps.
const SLOW_FACTOR: u64 = 50;
/// The most such suspects that are reported, since each may be costly for the caller.
const MAX_SLOW: usize = 2;

/// Calls `candidate` with each new admitted input that is kept, and with each input on which the
/// programs seem to differ, until it breaks or `budget` is spent. `starts` are the seed inputs, and
/// should have the shortest first.
pub fn by_coverage<'i>(
    task: &Task,
    starts: impl IntoIterator<Item = &'i Input>,
    seed: u64,
    budget: &Budget,
    candidate: impl FnMut(&Input) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let Some(mutator) = Mutator::new(task, seed, budget) else {
        return ControlFlow::Continue(());
    };
    let mut search = Search {
        task,
        budget,
        candidate,
        steps_per_run: (budget.left() as f64 * RUN_SHARE) as u64 * STEPS_PER_UNIT,
        random: ChaCha8Rng::seed_from_u64(seed),
        mutator,
        trace: Trace::default(),
        goals: Goals::default(),
        seen: FxHashSet::default(),
        slow: 0,
    };
    search.start(starts)?;
    search.explore()
}

struct Search<'t, F> {
    task: &'t Task<'t>,
    budget: &'t Budget,
    candidate: F,
    steps_per_run: u64,
    random: ChaCha8Rng,
    mutator: Mutator<'t>,
    trace: Trace,
    goals: Goals,
    seen: FxHashSet<Input>,
    slow: usize,
}

/// What running an input showed.
#[derive(PartialEq)]
enum Observation {
    Nothing,
    Progress,
    Difference,
}

impl<F: FnMut(&Input) -> ControlFlow<()>> Search<'_, F> {
    fn start<'i>(&mut self, starts: impl IntoIterator<Item = &'i Input>) -> ControlFlow<()> {
        let share = self.budget.share(STARTS_SHARE);
        for input in starts.into_iter().take_while(|_| share.left() > 0) {
            share.charge(size(input));
            if self.task.domain.admits(input)
                && self.seen.insert(input.clone())
                && self.examine(input) == Observation::Difference
            {
                (self.candidate)(input)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn explore(&mut self) -> ControlFlow<()> {
        let mut repeats = 0;
        while self.budget.left() > 0
            && repeats < MAX_REPEATS
            && let Some(goal) = self.goals.pick(&mut self.random)
        {
            let before = self.budget.spent();
            let input = self.changed(goal);
            let input = input.filter(|input| self.seen.insert(input.clone()));
            repeats = if input.is_some() { 0 } else { repeats + 1 };
            let input = input.filter(|input| self.examine(input) != Observation::Nothing);
            self.goals.charge(goal, self.budget.spent() - before);
            if let Some(input) = input {
                (self.candidate)(&input)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Mutates the best input for this goal. Returns `None` unless the result is admitted.
    fn changed(&mut self, goal: usize) -> Option<Input> {
        let (input, lead) = self.goals.attempt(goal, &mut self.random);
        self.mutator
            .mutated(input, &mut self.random, |parts, random| {
                mutation::mutate(parts, lead, random)
            })
    }

    fn examine(&mut self, input: &Input) -> Observation {
        let before = self.budget.spent();
        let (expected, wanted) = self.run(Side::Reference, input);
        if !matches!(expected.ending, Ending::Exit(_)) {
            // The input may be invalid, so discard its trace.
            self.trace.take();
            return Observation::Nothing;
        }
        let (actual, given) = self.run(Side::Submission, input);
        let differs = match actual.ending {
            Ending::Exit(_) => {
                let tolerance = self.task.output.float_tolerance;
                !self.task.accepts_outputs(&expected, &actual)
                    || wanted
                        .zip(given)
                        .is_some_and(|(wanted, given)| !same_result(&wanted, &given, tolerance))
            }
            Ending::Fault(_) | Ending::Abort => true,
            Ending::Exhausted if expected.steps < self.steps_per_run / SLOW_FACTOR => {
                self.slow += 1;
                self.slow <= MAX_SLOW
            }
            Ending::Exhausted | Ending::Unsupported(_) => false,
        };
        let probes = self.trace.take();
        self.budget.charge(probes.len() as u64 / 4);
        let cost = self.budget.spent() - before + size(input);
        match (self.goals.record(input, cost, probes), differs) {
            (_, true) => Observation::Difference,
            (true, _) => Observation::Progress,
            (false, _) => Observation::Nothing,
        }
    }

    /// The traced run, and a function's result.
    fn run(&mut self, side: Side, input: &Input) -> (Run, Option<String>) {
        let (program, trace) = (self.task.program(side), Some(&mut self.trace));
        // These limits are far below a verdict's, since a run that needs more is too costly to fuzz
        // from.
        let limits = Limits {
            steps: self.steps_per_run,
            memory: self.task.limits.memory_mib.min(64) << 20,
            output: 1 << 20,
            depth: 2000,
        };
        let (run, result) = match (input, self.task.domain) {
            (
                Input::Call(args),
                Domain::Calls {
                    interface,
                    contract,
                },
            ) => interface.call_traced(contract, program, args, limits, trace),
            (Input::Program { argv, .. }, _) => {
                let machine = self.task.machine(program, input, limits);
                (machine.traced(trace).run(argv), None)
            }
            (Input::Call(_), _) => unreachable!("only admitted inputs are run"),
        };
        self.budget
            .charge(UNITS_PER_RUN + run.steps / STEPS_PER_UNIT);
        (run, result)
    }
}
