//! Runs a plan to its end on this machine, and shows its progress.

pub mod cache;
mod pool;

use std::num::NonZeroUsize;
use std::thread;

use proofmark_plan::{Barriers, Finished, Job, JobKind, Outcome, Plan, Record, Results};
use proofmark_report::ProgressDisplay;
use proofmark_runner::JobError;

use crate::batch::Ended;

/// The default is one for each CPU.
pub fn slots_or_cpus(slots: Option<NonZeroUsize>) -> NonZeroUsize {
    slots
        .or(thread::available_parallelism().ok())
        .unwrap_or(NonZeroUsize::MIN)
}

/// Only a job that has no `earlier` result is given to `attempt`. One that keeps failing ends as an internal
/// error. Where an outage was the cause, as with a full disk, that error is also given back.
pub fn run(
    plan: Plan,
    toolchain: &str,
    slots: Option<NonZeroUsize>,
    earlier: impl Fn(&Job) -> Option<Finished> + Sync,
    attempt: impl Fn(&Job) -> Result<Finished, JobError> + Sync,
) -> (Ended, Vec<JobError>) {
    let work = |job: &Job| match plan.reuses(job).then(|| earlier(job)).flatten() {
        Some(finished) => (Ok(finished), true),
        None => (pool::with_retries(|| attempt(job)), false),
    };

    let mut outages = Vec::new();
    let (mut results, mut progress) = (Results::new(), plan.progress());
    let (mut barriers, mut display) = (Barriers::default(), ProgressDisplay::new());
    display.notices(&plan.notices(&results));
    display.update(&progress);
    pool::drain(
        plan.roots(),
        slots_or_cpus(slots),
        work,
        |job, (ended, cached)| {
            let finished = ended.unwrap_or_else(|error| {
                let outcome = Outcome::InternalError(error.to_string());
                outages.extend(error.is_outage().then_some(error));
                Finished {
                    outcome,
                    cpu_seconds: 0.0,
                }
            });
            let mut successors = plan.successors(&job, &finished.outcome);
            progress.record(job.kind(), (!cached).then_some(finished.cpu_seconds));
            progress.forgo(&plan.forgone(&job, &finished.outcome));
            results.insert(job.id(), finished);
            successors.extend(barriers.pass(&plan, &job, &results));
            progress.announce(&successors);
            if matches!(job.kind(), JobKind::Prepare | JobKind::Similarity) {
                display.notices(&plan.notices(&results));
            }
            display.update(&progress);
            successors
        },
    );
    let record = Record {
        toolchains: vec![toolchain.into()],
        plan,
        results,
    };
    let ended = Ended {
        record,
        progress,
        display,
    };
    (ended, outages)
}
