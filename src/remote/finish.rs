//! Waits for a batch on a cluster, and fetches its results.

use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use proofmark_model::Blobs;
use proofmark_plan::{JobKind, Plan, Record};
use proofmark_proto::{BatchState, BatchStatus};
use proofmark_report::{ProgressDisplay, printable};

use super::{Fetched, Remote};
use crate::batch::{Ended, Graded};

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);

/// After this long without progress, the coordinator is asked what is stuck.
const STANDSTILL: Duration = Duration::from_secs(15);

impl Remote {
    /// Shows the progress of a batch that was started on `plan`, until it has ended.
    pub fn wait(&self, batch: &BatchStatus, mut plan: Plan, blobs: &dyn Blobs) -> Result<Graded> {
        let (mut display, mut fetched) = (ProgressDisplay::new(), Fetched::default());
        display.notices(&plan.notices(&fetched.results));
        // From here on it waits out any outage.
        self.is_persistent.store(true, Ordering::Relaxed);
        let (mut status, mut moved, mut causes) = (batch.clone(), Instant::now(), Vec::new());
        // If the batch has restarted, its plan may have been replaced before this run of `submit --key` found it.
        let mut planned = (batch.restarts == 0).then_some(batch.plan);
        loop {
            if planned.replace(status.plan) != Some(status.plan) {
                plan = self.plan(&status)?;
            }
            let known = fetched.results.len();
            fetched.catch_up(self, &status, &[JobKind::Prepare, JobKind::Similarity])?;
            if fetched.results.len() > known {
                display.notices(&plan.notices(&fetched.results));
            }
            display.update(&status.progress);
            if status.state != BatchState::Running {
                break;
            }
            if moved.elapsed() > STANDSTILL {
                moved = Instant::now();
                let survey = self.call(async |client| client.survey(Some(&batch.id)).await)?;
                for stuck in survey
                    .stuck
                    .iter()
                    .filter(|stuck| status.running == 0 && !causes.contains(*stuck))
                {
                    display.print(&printable(&format!("warning: {}", stuck.cause)));
                }
                causes = survey.stuck;
            }
            thread::sleep(BETWEEN_LOOKS);
            let next = self.call(async |client| client.status(&batch.id).await)?;
            if next.restarts != status.restarts {
                display.print("warning: the batch has started over");
            }
            if next.progress != status.progress {
                moved = Instant::now();
            }
            status = next;
        }

        let ended = Ended {
            record: self.record(&status, plan, fetched)?,
            progress: status.progress,
            display,
        };
        ended.graded(blobs)
    }

    /// Fails unless the batch has finished.
    pub fn graded(&self, status: &BatchStatus, blobs: &dyn Blobs) -> Result<Graded> {
        require_finished(status)?;
        let plan = self.plan(status)?;
        Graded::new(self.record(status, plan, Fetched::default())?, blobs)
    }

    /// Fetches the results that are still missing.
    pub fn record(&self, status: &BatchStatus, plan: Plan, mut fetched: Fetched) -> Result<Record> {
        require_finished(status)?;
        ensure!(
            fetched.catch_up(self, status, &JobKind::ALL)?,
            "a learner has just been erased from batch {}; export it again",
            status.id
        );
        Ok(Record {
            toolchains: Vec::from_iter(status.toolchain.clone()),
            plan,
            results: fetched.results,
        })
    }
}

fn require_finished(status: &BatchStatus) -> Result<()> {
    let (id, jobs) = (&status.id, status.progress.sum());
    let (done, total) = (jobs.done, jobs.total);
    match status.state {
        BatchState::Finished => Ok(()),
        BatchState::Running => bail!(
            "batch {id} has not finished: {done} of {total} jobs are done; \
             export it when `proofmark status {id}` says `finished`"
        ),
        BatchState::Cancelled => bail!(
            "batch {id} was cancelled after {done} of {total} jobs; \
             submit the course again, under a new `--key` if it had one, which reuses their results"
        ),
    }
}
