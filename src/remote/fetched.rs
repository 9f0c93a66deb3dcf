//! The results of one batch that have been fetched so far.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use proofmark_plan::{JobKind, Results};
use proofmark_proto::BatchStatus;

use super::Remote;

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
