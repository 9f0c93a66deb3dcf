//! `alignment`: searches for a schedule, and for invariants that prove the two programs equal under
//! it.
//!
//! Both are guessed from runs on small inputs. The runs show which loops belong together, which
//! schedules relate the most variables, and which facts are worth a solver query. If these attempts
//! fail, those of [`extended`] follow. Sorted arrays get an attempt of their own, in [`sorting`]. A
//! wrong guess only costs time, since the checker verifies the result.

mod alphabets;
mod arrays;
mod cases;
mod claims;
mod congruences;

mod derived;
mod elements;
mod extended;

mod inference;
mod location;
mod numbers;
mod orders;
mod pairing;
mod quantities;
mod regions;
mod sample_traces;
mod shared_terms;
mod sorted;
mod sorting;
mod suspects;
mod unroll_ratios;

mod segments;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::ControlFlow;

use proofmark_checker::{Alignment, Certificate, Proved, check};
use proofmark_product::{Product, Rejection, Schedule, State, Task};
use proofmark_smt::Budget;
use proofmark_symbolic::{Cause, Pauses};

use super::constants::Constants;
use inference::{Attempt, Failure, MAX_NODES};
use pairing::Loops;
use sample_traces::{SampleTraces, Steps};
use sorted::{are_sorted_alike, sorted_arrays};
use suspects::suspects;

/// The number of product steps in the sample runs that find the loops, and in those under each
/// schedule.
const LOOP_DISCOVERY_STEPS: Steps = Steps::total(300);
const SAMPLE_STEPS: Steps = Steps::total(600);

/// The share of the remaining budget that one attempt may use.
const ATTEMPT_SHARE: f64 = 0.6;
/// The shares for a quick attempt on a schedule with a penalty, and for any attempt on one whose penalty is above
/// `SMALL_PENALTY`. Such attempts succeed soon or not at all.
const IMPERFECT_SHARE: f64 = 0.4;
const DOUBTFUL_SHARE: f64 = 0.2;
const SMALL_PENALTY: usize = 2;

/// No attempt starts with a smaller budget, since it would not get far.
const MIN_UNITS: u64 = 30_000;
/// A schedule whose penalty exceeds the best one's by more than this is not tried.
const MAX_EXTRA_PENALTY: usize = 2;
/// The search ends when it has found this many alignments that allow an overflow.
const MAX_OVERFLOWING: usize = 2;

/// How many kinds of facts are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Effort {
    Quick,
    Thorough,
}

/// A schedule under which the samples raise no alarm. Its `penalty` counts the variables that no
/// equality relates, and how far the outputs drift apart. Lower is better.
struct SampledSchedule<'a> {
    schedule: Schedule,
    traces: SampleTraces<'a>,
    penalty: usize,
    /// The efforts that have not been tried with this schedule.
    untried: Vec<Effort>,
}

struct Search<'a, T> {
    product: &'a Product<'a>,
    /// Checks a certificate.
    accept: &'a dyn Fn(Alignment) -> Option<T>,
    constants: Constants,
    budget: &'a Budget,
    sampled: Vec<SampledSchedule<'a>>,
    /// The schedules that have had their extended attempts.
    extended: Vec<Schedule>,
    /// Each node at which an attempt failed, with the runs that moved there.
    failures: Vec<(State<'a>, Vec<usize>)>,
    /// Whether an attempt on whole programs has used up its share. The later ones would have smaller shares.
    is_exhausted: bool,
}

/// Searches for an alignment proof, and discards the reason for a failure.
pub fn align(task: &Task, budget: &Budget) -> Option<Proved> {
    prove(task, budget).ok()
}

/// The only alarm that a failure reports is [`Rejection::MayOverflow`], since any other may be
/// spurious.
pub(super) fn prove(task: &Task, budget: &Budget) -> Result<Proved, Rejection> {
    let overflowing = Cell::new(0);
    let accept = |alignment| match check(task, Certificate::Alignment(alignment), budget) {
        Ok(proved) => Some(Ok(proved)),
        // Under another schedule the reference may perform the same operation first, which rules
        // the overflow out.
        Err(Rejection::MayOverflow) => {
            overflowing.set(overflowing.get() + 1);
            (overflowing.get() == MAX_OVERFLOWING).then_some(Err(Rejection::MayOverflow))
        }
        Err(_) => None,
    };
    let mut spacings = task.spacings().into_iter();
    let found =
        spacings.find_map(|spacing| search(&Product::new(task, spacing).ok()?, budget, &accept));
    found.unwrap_or(Err(match overflowing.get() {
        0 => Rejection::Incomplete("no alignment was found"),
        _ => Rejection::MayOverflow,
    }))
}

/// The first alignment of `product` that is accepted.
pub(super) fn search<T>(
    product: &Product,
    budget: &Budget,
    accept: &dyn Fn(Alignment) -> Option<T>,
) -> Option<T> {
    Search {
        product,
        accept,
        constants: Constants::new(product.task(), product),
        budget,
        sampled: Vec::new(),
        extended: Vec::new(),
        failures: Vec::new(),
        is_exhausted: false,
    }
    .run()
    .break_value()
}

impl<'a, T> Search<'a, T> {
    fn run(&mut self) -> ControlFlow<T> {
        self.try_shared_terms()?;
        let Some(lockstep) = self.run_in_lockstep(Pauses::Reads) else {
            return ControlFlow::Continue(());
        };
        let loops = Loops::new(&lockstep, Pauses::Reads);
        let sorted = sorted_arrays(&lockstep, &loops);
        // No schedule relates the steps of two different sorts, so those come first.
        let sort_differently = !are_sorted_alike(&lockstep, &sorted);
        if sort_differently {
            self.try_orders(&loops, &sorted)?;
        }
        self.consider(loops.schedules())?;
        if !sort_differently {
            self.try_orders(&loops, &sorted)?;
        }
        // This is the only schedule that fits a loop which the other program has split in two.
        self.consider(vec![Schedule {
            follows_input: true,
            ..Schedule::lockstep(Pauses::Reads)
        }])?;
        // Unroll ratios are counted at loop heads. Under `Pauses::Reads`, a program that reads
        // input pauses before its reads instead, so its ratios are tried further down.
        if self.product.automaton().is_none() {
            for number in 0..self.sampled.len() {
                let SampledSchedule {
                    penalty, untried, ..
                } = &self.sampled[number];
                if *penalty == 0 && untried.contains(&Effort::Quick) {
                    self.attempt(number)?;
                }
            }
            self.extend(loops.unrolled_schedules())?;
        }
        // Try every effort on the schedules without a penalty before looking for others.
        self.attempt_up_to(0)?;
        let at_heads = self.discover_loops(Pauses::Loops);
        if let Some(loops) = &at_heads {
            self.consider(
                loops
                    .schedules()
                    .into_iter()
                    .take(2)
                    .chain(loops.repeating_schedules())
                    .collect(),
            )?;
        }
        if self.product.has_short_loops()
            && let Some(loops) = self.discover_loops(Pauses::LongLoops)
        {
            self.consider(loops.schedules())?;
        }
        let nonlinear = self.nonlinear_schedules();
        if self.product.automaton().is_none() {
            self.extend(nonlinear.clone())?;
        }
        self.attempt_up_to(
            self.sampled
                .iter()
                .map(|each| each.penalty)
                .min()
                .unwrap_or(0)
                + MAX_EXTRA_PENALTY,
        )?;
        let unrolled = at_heads
            .iter()
            .flat_map(|loops| [loops.unrolled_schedules(), loops.waiting_schedules()]);
        self.extend(
            unrolled
                .flatten()
                .chain(nonlinear)
                .chain(self.best_schedule())
                .collect(),
        )
    }

    fn run_samples(&self, schedule: &Schedule, steps: Steps) -> Option<SampleTraces<'a>> {
        if self.is_exhausted {
            return None;
        }
        SampleTraces::new(
            self.product,
            &self.constants,
            schedule,
            steps,
            &self.budget.share(ATTEMPT_SHARE),
        )
        .ok()
    }

    /// Runs samples in lockstep. Returns `None` if they show that no schedule can succeed.
    fn run_in_lockstep(&self, pauses: Pauses) -> Option<SampleTraces<'a>> {
        let traces = self.run_samples(&Schedule::lockstep(pauses), LOOP_DISCOVERY_STEPS)?;
        (!matches!(traces.alarm, Some(Cause::Differs | Cause::Unsupported(_)))).then_some(traces)
    }

    fn discover_loops(&self, pauses: Pauses) -> Option<Loops> {
        Some(Loops::new(&self.run_in_lockstep(pauses)?, pauses))
    }

    /// Runs the samples under each schedule. If output builds up a backlog, it also tries the
    /// variant in which the programs wait for each other's output.
    fn consider(&mut self, schedules: Vec<Schedule>) -> ControlFlow<T> {
        for schedule in schedules {
            for follows_output in [false, true] {
                let schedule = Schedule {
                    follows_output,
                    ..schedule.clone()
                };
                let Some(traces) = self.run_samples(&schedule, SAMPLE_STEPS) else {
                    break;
                };
                let (drift, has_backlog) = (traces.drift(), traces.has_backlog());
                let is_new = self
                    .sampled
                    .iter()
                    .all(|other| !other.traces.is_same_as(&traces));
                if is_new && traces.alarm.is_none() && traces.nodes.len() <= MAX_NODES {
                    let penalty = traces.unrelated_variables(
                        schedule.repeat.as_ref().map(|repeat| repeat.side),
                        |_| BTreeSet::new(),
                    ) + drift.saturating_sub(2);
                    let is_first =
                        penalty == 0 && self.sampled.iter().all(|other| other.penalty > 0);
                    self.sampled.push(SampledSchedule {
                        schedule,
                        traces,
                        penalty,
                        untried: vec![Effort::Thorough, Effort::Quick],
                    });
                    // The first schedule without a penalty proves most programs, so try it before
                    // sampling any other.
                    if is_first {
                        self.attempt(self.sampled.len() - 1)?;
                    }
                }
                if !has_backlog {
                    break;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Attempts the schedules with at most this penalty, the lowest first.
    fn attempt_up_to(&mut self, penalty: usize) -> ControlFlow<T> {
        let mut numbers: Vec<_> = (0..self.sampled.len())
            .filter(|&number| self.sampled[number].penalty <= penalty)
            .collect();
        numbers.sort_by_key(|&number| self.sampled[number].penalty);
        numbers
            .into_iter()
            .flat_map(|number| [number; 2])
            .try_for_each(|number| self.attempt(number))
    }

    fn attempt(&mut self, number: usize) -> ControlFlow<T> {
        let can_go_on = !self.is_exhausted && self.budget.left() > MIN_UNITS;
        let SampledSchedule {
            schedule,
            traces,
            penalty,
            untried,
        } = &mut self.sampled[number];
        let Some(effort) = untried.pop().filter(|_| can_go_on) else {
            return ControlFlow::Continue(());
        };
        let attempt = Attempt {
            product: self.product,
            constants: &self.constants,
            schedule,
            traces,
            effort,
            sorted: &[],
            suspects: &suspects(traces, &self.failures, *penalty > 0),
        };
        let budget = self.budget.share(match (*penalty, effort) {
            (0, _) | (..=SMALL_PENALTY, Effort::Thorough) => ATTEMPT_SHARE,
            (..=SMALL_PENALTY, Effort::Quick) => IMPERFECT_SHARE,
            _ => DOUBTFUL_SHARE,
        });
        let (outcome, schedule) = (attempt.infer(&budget), schedule.clone());
        // A function may still have an extended attempt that costs less.
        self.is_exhausted = budget.left() == 0 && self.product.automaton().is_some();
        self.conclude(&schedule, outcome)
    }

    fn conclude(
        &mut self,
        schedule: &Schedule,
        outcome: Result<Alignment, Failure<'a>>,
    ) -> ControlFlow<T> {
        match outcome.map(self.accept) {
            Ok(Some(proved)) => return ControlFlow::Break(proved),
            Err(Failure { node: Some(node) }) => {
                let movers = schedule.movers(&node);
                self.failures.push((node, movers));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}
