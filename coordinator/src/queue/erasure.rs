//! Erasing a learner from a class's batch.
//!
//! The caller only names the learner. The new plan and its results are derived here from the stored ones, so an
//! erasure can remove verdicts, and can never add or change one.

use std::sync::Arc;

use proofmark_model::{BlobError, Blobs, Digest, MemoryBlobs};
use proofmark_plan::{Identity, JobId, JobKind, Plan, Record, Results};
use proofmark_proto::chunk::Blob;
use proofmark_proto::{BatchState, BatchStatus};
use tokio::sync::{mpsc, oneshot};

use super::{Origin, Queue, Time, scripts};
use crate::QueueError;

/// How many blobs one script stores.
const BLOBS_PER_STORE: usize = 200;

/// A batch without the learner.
struct Remainder {
    plan: Digest,
    /// Empty for a batch that is still running.
    results: Vec<(JobId, JobKind, Digest)>,
    new_blobs: Vec<Blob>,
}

/// Lets blocking code read blobs from Redis, by asking the task that started it. New blobs stay in memory.
struct RelayedBlobs {
    requests: mpsc::Sender<(Digest, oneshot::Sender<Arc<[u8]>>)>,
    new: MemoryBlobs,
}

impl Blobs for RelayedBlobs {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        self.new.get(digest).or_else(|missing| {
            let (reply, bytes) = oneshot::channel();
            self.requests.blocking_send((digest, reply)).ok();
            bytes.blocking_recv().map_err(|_| missing)
        })
    }

    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError> {
        self.new.put(bytes)
    }
}

/// Derives the batch without the learner, or `None` if the plan does not mention them. `results` is
/// given for a finished batch.
fn remainder(
    plan: Digest,
    results: Option<Results>,
    learner: &Identity,
    relayed: &RelayedBlobs,
) -> Result<Option<Remainder>, BlobError> {
    let blobs: &dyn Blobs = relayed;
    let plan: Plan = blobs.get_json(plan)?;
    let Some(erased) = plan.without(learner, blobs)? else {
        return Ok(None);
    };
    let record = results.map(|results| Record {
        toolchains: Vec::new(),
        plan,
        results,
    });
    let results = record.map_or(Ok(Vec::new()), |it| it.store_results(&erased, blobs))?;
    let plan = blobs.put_json(&erased.plan)?;
    let needed = (erased.plan.blobs().into_iter())
        .chain([plan])
        .chain(results.iter().map(|&(.., result)| result));
    let new_blobs = needed.filter_map(|digest| Some((digest, relayed.new.get(digest).ok()?)));
    Ok(Some(Remainder {
        plan,
        new_blobs: new_blobs.collect(),
        results,
    }))
}

impl Queue {
    /// Erases a learner: amends a finished batch, or restarts a running one. A batch that does not
    /// mention the learner is unchanged, so the call is idempotent.
    pub async fn erase(
        &self,
        was: &BatchStatus,
        learner: Identity,
        now: Time,
    ) -> Result<BatchStatus, QueueError> {
        let results = match was.state {
            BatchState::Finished => Some(self.all_results(was).await?),
            BatchState::Running | BatchState::Cancelled => None,
        };
        let Some(rest) = self.derive_remainder(was, results, learner).await? else {
            return self.status(&was.id, now).await;
        };
        // A plan that is derived from an outdated one may still name a learner who has just been erased.
        let is_current = self.status(&was.id, now).await?.restarts == was.restarts;
        let is_erased = is_current && self.apply(was, &rest, now).await?;
        if is_erased {
            tracing::info!(batch = %was.id, "a learner was erased from a batch");
        }
        self.empty_trash().await?;
        let status = self.status(&was.id, now).await?;
        if status.plan != rest.plan {
            return Err(QueueError::Changed(status.id));
        }
        Ok(status)
    }

    /// Returns `false` if the batch has changed meanwhile.
    async fn apply(
        &self,
        was: &BatchStatus,
        rest: &Remainder,
        now: Time,
    ) -> Result<bool, QueueError> {
        for blobs in rest.new_blobs.chunks(BLOBS_PER_STORE) {
            self.store(&was.owner, blobs, Origin::NewBatch).await?;
        }
        let toolchain = was.toolchain.as_deref();
        match was.state {
            BatchState::Finished => self.amend(was, rest, now).await,
            BatchState::Running => self.restart(was, rest.plan, toolchain, now).await,
            BatchState::Cancelled => Ok(false),
        }
    }

    async fn all_results(&self, batch: &BatchStatus) -> Result<Results, QueueError> {
        let mut results = Results::new();
        for kind in JobKind::ALL {
            let mut offset = 0;
            loop {
                let (restarts, page) = self.results(&batch.id, kind, offset).await?;
                if restarts != batch.restarts {
                    return Err(QueueError::Changed(batch.id.clone()));
                }
                if page.is_empty() {
                    break;
                }
                offset += page.len() as u64;
                let (jobs, digests): (Vec<_>, Vec<_>) = page.into_iter().unzip();
                let mut loaded = 0;
                while loaded < digests.len() {
                    for (_, json) in self.load_some(&batch.owner, &digests[loaded..]).await? {
                        let finished = serde_json::from_slice(&json)
                            .map_err(|error| QueueError::malformed("a result", error))?;
                        results.insert(jobs[loaded], finished);
                        loaded += 1;
                    }
                }
            }
        }
        Ok(results)
    }

    /// Runs on a blocking thread, since a large class takes long enough to delay lease renewals.
    async fn derive_remainder(
        &self,
        batch: &BatchStatus,
        results: Option<Results>,
        learner: Identity,
    ) -> Result<Option<Remainder>, QueueError> {
        let ((requests, mut asked), plan) = (mpsc::channel(1), batch.plan);
        let derived = tokio::task::spawn_blocking(move || {
            let new = MemoryBlobs::default();
            remainder(plan, results, &learner, &RelayedBlobs { requests, new })
        });
        while let Some((digest, reply)) = asked.recv().await {
            reply
                .send(self.load_one(&batch.owner, digest).await?.1)
                .ok();
        }
        let derived = derived.await;
        (derived.map_err(|error| QueueError::malformed("the plan", error))?)
            .map_err(|error| QueueError::malformed("the plan", error))
    }

    async fn amend(
        &self,
        was: &BatchStatus,
        rest: &Remainder,
        now: Time,
    ) -> Result<bool, QueueError> {
        let planned = self.plan(&was.owner, rest.plan).await?;
        let results =
            (rest.results.iter()).map(|(job, kind, result)| format!("{job} {kind} {result}\n"));
        let mut script = scripts::AMEND.at(now);
        script
            .arg(&was.id)
            .arg(was.restarts)
            .arg(rest.plan.to_string())
            .arg(planned.schedule.submissions());
        script
            .arg(scripts::list(&planned.blobs))
            .arg(String::from_iter(results));
        self.has_started(&script).await
    }
}
