//! Runs a plan to its end on this machine, and shows its progress.

use std::num::NonZeroUsize;

use proofmark_plan::{Barriers, Finished, Job, JobKind, Outcome, Plan, Record, Results};
use proofmark_report::{Ended, ProgressDisplay};
use proofmark_runner::{JobError, Runner};

use crate::cache::Cache;
use crate::pool::{self, slots_or_cpus};

/// Runs the plan, and keeps each result in the cache. With `earlier`, a result from the cache or from those records is
/// reused. Also returns the outages that left jobs undone.
pub fn grade(
    plan: Plan,
    runner: &Runner,
    cache: &Cache,
    slots: Option<NonZeroUsize>,
    earlier: Option<&[Record]>,
) -> (Ended, Vec<JobError>) {
    let earlier_result = |job: &Job| {
        let mut records = earlier?.iter();
        cache.result(job).or_else(|| {
            let finished = records.find_map(|record| record.result(job, runner.toolchain()))?;
            // Anybody may have edited the results folder, so a proof from there is checked first.
            let is_accepted = runner.accepts_proofs(job, &finished.outcome, cache);
            is_accepted.ok()?.then_some(finished)
        })
    };
    let attempt = |job: &Job| cache.run(job, |blobs| runner.run(job, blobs));
    run(plan, runner.toolchain(), slots, earlier_result, attempt)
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
