//! The local scheduler. It runs a plan's jobs on threads, the earliest kind first.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;

use proofmark_plan::{Execution, Finished, Job, JobKind, Outcome, Plan};
use proofmark_runner::JobError;

const ATTEMPTS: usize = 3;

/// The default is one for each CPU.
pub fn slots_or_cpus(slots: Option<NonZeroUsize>) -> NonZeroUsize {
    slots
        .or(thread::available_parallelism().ok())
        .unwrap_or(NonZeroUsize::MIN)
}

/// Runs every job of the plan, and calls `watch` after each. Only a job that has no `earlier` result is given to
/// `attempt`. A job that keeps failing ends as an internal error, and its last error is returned too.
pub fn run<'p>(
    plan: &'p Plan,
    slots: NonZeroUsize,
    earlier: impl Fn(&Job) -> Option<Finished> + Sync,
    attempt: impl Fn(&Job) -> Result<Finished, JobError> + Sync,
    mut watch: impl FnMut(&Job, &Execution),
) -> (Execution<'p>, Vec<(JobKind, JobError)>) {
    let work = |job: &Job| match plan.reuses(job).then(|| earlier(job)).flatten() {
        Some(finished) => (Ok(finished), true),
        None => (with_retries(|| attempt(job)), false),
    };
    let (mut execution, mut failures) = (Execution::new(plan), Vec::new());
    drain(plan.roots(), slots, work, |job, (ended, is_cached)| {
        let finished = ended.unwrap_or_else(|error| {
            let outcome = Outcome::InternalError(error.to_string());
            failures.push((job.kind(), error));
            Finished {
                outcome,
                cpu_seconds: 0.0,
            }
        });
        let released = execution.finish(&job, finished, is_cached);
        watch(&job, &execution);
        released
    });
    (execution, failures)
}

/// Runs `roots` and all that `on_done` returns. `work` must not panic.
///
/// Nothing else starts while a preparation runs, so that the teacher hears of a broken assignment
/// before any student is graded.
fn drain<Done: Send>(
    roots: Vec<Job>,
    slots: NonZeroUsize,
    work: impl Fn(&Job) -> Done + Sync,
    mut on_done: impl FnMut(Job, Done) -> Vec<Job>,
) {
    let (preparations, mut later): (Vec<_>, _) = roots
        .into_iter()
        .partition(|job| job.kind() == JobKind::Prepare);
    run_on_threads(preparations, slots, &work, |job, done| {
        later.extend(on_done(job, done));
        Vec::new()
    });
    run_on_threads(later, slots, &work, on_done);
}

fn run_on_threads<Done: Send>(
    mut ready: Vec<Job>,
    slots: NonZeroUsize,
    work: &(impl Fn(&Job) -> Done + Sync),
    mut on_done: impl FnMut(Job, Done) -> Vec<Job>,
) {
    let (report, reports) = mpsc::channel();
    let (mut queue, mut arrivals, mut running) = (BTreeMap::new(), 0_u64.., 0);
    thread::scope(|scope| {
        loop {
            queue.extend(
                ready
                    .drain(..)
                    .map(|job| ((job.kind(), arrivals.next()), job)),
            );
            while running < slots.get()
                && let Some((_, job)) = queue.pop_first()
            {
                running += 1;
                let report = report.clone();
                scope.spawn(move || report.send((work(&job), job)).ok());
            }
            if running == 0 {
                break;
            }
            let (done, job) = reports.recv().expect("this thread holds a sender");
            running -= 1;
            ready = on_done(job, done);
        }
    });
}

/// Tries again after an error or a panic, and in the end gives the last error.
fn with_retries<T>(attempt: impl Fn() -> Result<T, JobError>) -> Result<T, JobError> {
    let attempt = || {
        let ended = panic::catch_unwind(AssertUnwindSafe(&attempt));
        ended.unwrap_or_else(|_| Err(JobError::internal("the job panicked")))
    };
    (1..ATTEMPTS)
        .find_map(|_| attempt().ok())
        .map_or_else(attempt, Ok)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proofmark_model::{Digest, Files};
    use proofmark_plan::Subject;

    use super::*;

    #[test]
    fn earlier_kinds_go_first() {
        let prepare = |name: &[u8]| Job::Prepare {
            assignment: Digest::of(name),
            inputs: true,
        };
        let mut order = Vec::new();
        drain(
            vec![prepare(b"a"), prepare(b"b")],
            NonZeroUsize::MIN,
            |_| (),
            |job, ()| {
                order.push(job.kind().name());
                match job {
                    Job::Prepare { assignment, .. } => {
                        let subject = Subject {
                            assignment,
                            prepared: assignment,
                            files: Files::new(),
                        };
                        vec![Job::Test { subject, run: true }]
                    }
                    Job::Test { subject, .. } => vec![Job::Check {
                        subject,
                        artifacts: Default::default(),
                    }],
                    _ => Vec::new(),
                }
            },
        );
        assert_eq!(
            order,
            ["prepare", "prepare", "test", "test", "check", "check"]
        );
    }

    #[test]
    fn a_failing_job_gets_three_attempts() {
        let outcome_after = |failures| {
            let attempts = Cell::new(0);
            let attempt = || match attempts.replace(attempts.get() + 1) {
                0 => panic!("a bug"),
                earlier if earlier < failures => Err(JobError::internal("no space")),
                _ => Ok(()),
            };
            with_retries(attempt).map_err(|error| error.to_string())
        };
        assert_eq!(outcome_after(2), Ok(()));
        assert_eq!(outcome_after(3), Err("no space".into()));
    }
}
