//! Runs a plan to its end on this machine, and shows its progress.

pub mod cache;
mod pool;

use std::num::NonZeroUsize;
use std::thread;

use proofmark_plan::{Barriers, Finished, Job, JobKind, Plan, Record, Results};
use proofmark_report::ProgressDisplay;
use proofmark_runner::JobError;

use crate::batch::Ended;
use pool::Done;

/// The default is one for each CPU.
pub fn slots_or_cpus(slots: Option<NonZeroUsize>) -> NonZeroUsize {
    slots
        .or(thread::available_parallelism().ok())
        .unwrap_or(NonZeroUsize::MIN)
}

/// Only a job that has no `earlier` result is given to `attempt`.
pub fn run(
    plan: Plan,
    toolchain: &str,
    slots: Option<NonZeroUsize>,
    earlier: impl Fn(&Job) -> Option<Finished> + Sync,
    attempt: impl Fn(&Job) -> Result<Finished, JobError> + Sync,
) -> Ended {
    let work = |job: &Job| {
        let earlier = plan.reuses(job).then(|| earlier(job)).flatten();
        Done {
            cached: earlier.is_some(),
            finished: earlier.unwrap_or_else(|| pool::with_retries(|| attempt(job))),
        }
    };

    let (mut results, mut progress) = (Results::new(), plan.progress());
    let (mut barriers, mut display) = (Barriers::default(), ProgressDisplay::new());
    display.notices(&plan.notices(&results));
    display.update(&progress);
    pool::drain(
        plan.roots(),
        slots_or_cpus(slots),
        work,
        |job, Done { finished, cached }| {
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
    Ended {
        record,
        progress,
        display,
    }
}
