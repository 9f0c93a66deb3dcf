//! Runs a plan to its end on this machine, for `grade`, `bench` and `verify`.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use proofmark_model::Blobs;
use proofmark_plan::{Execution, Finished, Job, JobKind, Plan, Record, Results};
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

/// Runs the plan one job at a time, with no cache and no display. Fails if any job does.
pub fn run_quietly(plan: &Plan, runner: &Runner, blobs: &dyn Blobs) -> Result<Results> {
    let attempt = |job: &Job| runner.run(job, blobs);
    let (execution, failures) = pool::run(plan, NonZeroUsize::MIN, |_| None, attempt, |_, _| ());
    match failures.into_iter().next() {
        Some((kind, error)) => Err(error).context(format!("the {kind} job failed")),
        None => Ok(execution.results),
    }
}

/// Runs the plan on the pool, and shows its progress. Also returns the outages, such as a full disk, that left jobs undone.
pub fn run(
    plan: Plan,
    toolchain: &str,
    slots: Option<NonZeroUsize>,
    earlier: impl Fn(&Job) -> Option<Finished> + Sync,
    attempt: impl Fn(&Job) -> Result<Finished, JobError> + Sync,
) -> (Ended, Vec<JobError>) {
    let mut display = ProgressDisplay::new();
    display.notices(&plan.notices(&Results::new()));
    display.update(&plan.progress());
    let watch = |job: &Job, execution: &Execution| {
        if matches!(job.kind(), JobKind::Prepare | JobKind::Similarity) {
            display.notices(&plan.notices(&execution.results));
        }
        display.update(&execution.progress);
    };
    let (
        Execution {
            results, progress, ..
        },
        failures,
    ) = pool::run(&plan, slots_or_cpus(slots), earlier, attempt, watch);
    let record = Record {
        toolchains: vec![toolchain.into()],
        plan,
        results,
    };
    let errors = failures.into_iter().map(|(_, error)| error);
    (
        Ended {
            record,
            progress,
            display,
        },
        errors.filter(JobError::is_outage).collect(),
    )
}
