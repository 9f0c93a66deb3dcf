//! `alignment`: searches for a schedule, and for invariants that prove the two programs equal under it.
//!
//! Both are guessed from runs on small inputs. The runs show which loops belong together, which schedules
//! relate the most variables, and which facts are worth asking the solver about.

mod arrays;
mod cases;
mod claims;
mod constants;
mod elements;
mod hull;
mod inference;
mod numbers;
mod pairing;
mod ranks;
mod rehearsal;
mod samples;

use proofmark_checker::{Certificate, Product, Proved, Schedule, Task, check};
use proofmark_symbolic::{Budget, Cause, Pauses, Spacing};

use constants::Constants;
use inference::{Attempt, MAX_NODES};
use rehearsal::Rehearsal;

/// The turns of the runs that show the loops, and of those under each schedule.
const SURVEY_STEPS: usize = 300;
const REHEARSAL_STEPS: usize = 600;
/// With more, the output of one program runs away from the other's.
const MAX_DRIFT: usize = 5;
/// What one attempt may use of the budget that is left.
const ATTEMPT_SHARE: f64 = 0.5;

/// How many kinds of facts are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Effort {
    Quick,
    Thorough,
}

struct Search<'a> {
    task: &'a Task<'a>,
    product: &'a Product<'a>,
    spacing: Spacing,
    constants: Constants,
    budget: &'a Budget,
}

/// A failed attempt names no cause, since its alarm may come from a weak invariant.
pub fn align(task: &Task, budget: &Budget) -> Option<Proved> {
    let mut attempts = [Pauses::Reads, Pauses::Loops]
        .into_iter()
        .flat_map(|pauses| {
            task.spacings()
                .into_iter()
                .map(move |spacing| (pauses, spacing))
        });
    attempts.find_map(|(pauses, spacing)| {
        let product = Product::new(task, spacing).ok()?;
        Search {
            task,
            product: &product,
            spacing,
            constants: Constants::new(task, &product),
            budget,
        }
        .run(pauses)
    })
}

impl<'a> Search<'a> {
    fn rehearse(&self, schedule: &Schedule, steps: usize) -> Option<Rehearsal<'a>> {
        Rehearsal::new(
            self.product,
            &self.constants,
            schedule,
            steps,
            &self.budget.share(ATTEMPT_SHARE),
        )
        .ok()
    }

    fn run(&self, pauses: Pauses) -> Option<Proved> {
        let lockstep = Schedule {
            pauses,
            follows_output: false,
            follows_input: false,
            stages: Default::default(),
        };
        let survey = self.rehearse(&lockstep, SURVEY_STEPS)?;
        if matches!(survey.alarm, Some(Cause::Differs | Cause::Unsupported(_))) {
            return None;
        }
        let mut waiting = Vec::new();
        for schedule in pairing::schedules(&survey, pauses) {
            for follows_output in [false, true] {
                let schedule = Schedule {
                    follows_output,
                    ..schedule.clone()
                };
                let rehearsal = self.rehearse(&schedule, REHEARSAL_STEPS)?;
                let waits = rehearsal.nodes.iter().any(|node| {
                    node.state.threads.iter().any(|thread| thread.backlog() > 0)
                        && node
                            .state
                            .threads
                            .iter()
                            .all(|thread| thread.ending().is_none())
                });
                let is_new = waiting
                    .iter()
                    .all(|(_, _, other, _): &(_, _, Rehearsal, _)| other.runs != rehearsal.runs);
                if is_new
                    && rehearsal.alarm.is_none()
                    && rehearsal.nodes.len() <= MAX_NODES
                    && rehearsal.drift() <= MAX_DRIFT
                {
                    let flaws = rehearsal.loose_variables() + rehearsal.drift().saturating_sub(2);
                    // Most programs are proved under the likeliest schedule, and need no other to be rehearsed.
                    let is_tried = flaws == 0
                        && waiting
                            .iter()
                            .all(|&(.., is_tried): &(_, _, _, bool)| !is_tried);
                    if is_tried
                        && let Some(proved) = self.attempt(&schedule, &rehearsal, Effort::Quick)
                    {
                        return Some(proved);
                    }
                    waiting.push((flaws, schedule, rehearsal, is_tried));
                }
                if !waits {
                    break;
                }
            }
        }
        waiting.sort_by_key(|(flaws, ..)| *flaws);
        let mut attempts: Vec<_> = waiting
            .iter()
            .enumerate()
            .flat_map(|(rank, each)| {
                [
                    (rank, Effort::Quick, each),
                    (rank + 1, Effort::Thorough, each),
                ]
            })
            .collect();
        attempts.retain(|&(_, effort, &(.., is_tried))| effort == Effort::Thorough || !is_tried);
        attempts.sort_by_key(|&(rank, effort, _)| (rank, effort));
        attempts
            .into_iter()
            .find_map(|(_, effort, (_, schedule, rehearsal, _))| {
                self.attempt(schedule, rehearsal, effort)
            })
    }

    fn attempt(
        &self,
        schedule: &Schedule,
        rehearsal: &Rehearsal<'a>,
        effort: Effort,
    ) -> Option<Proved> {
        let attempt = Attempt {
            task: self.task,
            product: self.product,
            constants: &self.constants,
            spacing: self.spacing,
            schedule,
            rehearsal,
            effort,
        };
        let alignment = attempt.infer(&self.budget.share(ATTEMPT_SHARE));
        check(
            self.task,
            Certificate::Alignment(alignment.ok()?),
            self.budget,
        )
        .ok()
    }
}
