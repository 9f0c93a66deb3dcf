//! Fetches a batch's results, while it runs or when it has finished.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use proofmark_plan::{JobKind, Plan, Record, Results};

use super::Remote;
use crate::{BatchState, BatchStatus};

/// The results of one batch that have been fetched so far.
#[derive(Default)]
pub struct Fetched {
    pub results: Results,
    counts: BTreeMap<JobKind, u64>,
    restarts: u32,
}

impl Fetched {
    /// Catches up with `status` on the jobs of these kinds. Returns `false` if the batch has restarted since, in which
    /// case the caller needs a new status. Results from before and after a restart are never mixed.
    pub fn catch_up(
        &mut self,
        remote: &Remote,
        status: &BatchStatus,
        kinds: &[JobKind],
    ) -> Result<bool> {
        if self.restarts != status.restarts {
            *self = Self {
                restarts: status.restarts,
                ..Self::default()
            };
        }
        for (&kind, jobs) in &status.progress.kinds {
            let count = self.counts.entry(kind).or_default();
            while kinds.contains(&kind) && *count < jobs.done {
                let page =
                    remote.call(async |client| client.results(&status.id, kind, *count).await)?;
                if page.restarts != self.restarts {
                    return Ok(false);
                }
                ensure!(
                    !page.results.is_empty(),
                    "Redis has lost results of batch {}; submit the course again",
                    status.id
                );
                *count += page.results.len() as u64;
                self.results.extend(page.results);
            }
        }
        Ok(true)
    }
}

impl Remote {
    /// Fetches the plan and the results of a batch. Fails unless the batch has finished.
    pub fn record(&self, status: &BatchStatus) -> Result<Record> {
        require_finished(status)?;
        self.complete_record(status, self.plan(status)?, Fetched::default())
    }

    /// Like `record`, but fetches only the results that are still missing.
    pub fn complete_record(
        &self,
        status: &BatchStatus,
        plan: Plan,
        mut fetched: Fetched,
    ) -> Result<Record> {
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
