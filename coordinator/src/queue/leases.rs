//! Granting leases on jobs, and taking back the jobs that did not finish.

use std::sync::Arc;

use proofmark_model::Digest;
use proofmark_plan::{Job, JobKind};
use proofmark_proto::chunk::CHUNK_BYTES;
use proofmark_proto::{Claimant, Document, Lease, Owner};

use super::batches::{stored_digest, stored_owner};
use super::{ATTEMPTS, LOSSES, Origin, Queue, Time, scripts};
use crate::QueueError;

/// How many leases a coordinator caches, and the largest job JSON for which it does so.
pub(super) const CACHED_LEASES: usize = 10_000;
const CACHED_JOB_BYTES: usize = 2048;

/// After this many failures or losses, a job runs alone. So a job that kills its worker costs the
/// jobs beside it at most this many losses.
const RUN_ALONE_AFTER: u32 = 2;

#[derive(Debug)]
pub enum Claim {
    Leased(Lease),
    /// A job was finished from the result cache. More jobs may be queued.
    Reused,
    Nothing,
}

/// The immutable part of a lease. Only Redis knows whether the lease is still held.
pub struct LeaseInfo {
    pub token: String,
    pub batch: String,
    pub owner: Owner,
    pub plan: Digest,
    pub job: Job,
    failures: u32,
    losses: u32,
}

/// What `describe` in `queues.lua` returns.
type Described = (String, String, String, String, Vec<u8>, u32, u32);

impl LeaseInfo {
    /// Parses a lease's description, and also returns the job's JSON.
    fn read(
        (token, batch, owner, plan, json, failures, losses): Described,
    ) -> Result<(Arc<Self>, Vec<u8>), QueueError> {
        let held = Self {
            token,
            batch,
            owner: stored_owner(&owner)?,
            plan: stored_digest(&plan)?,
            job: serde_json::from_slice(&json)
                .map_err(|error| QueueError::malformed("the job", error))?,
            failures,
            losses,
        };
        Ok((Arc::new(held), json))
    }

    fn attempt(&self) -> u32 {
        self.failures + self.losses + 1
    }
}

impl Queue {
    pub async fn claim(&self, claimant: &Claimant, now: Time) -> Result<Claim, QueueError> {
        let mut script = scripts::CLAIM.at(now);
        script.arg(self.epoch()).arg(self.lease_millis());
        script.arg(&claimant.name).arg(&claimant.toolchain);
        script.arg(scripts::tag(Some(&claimant.toolchain)));
        for kind in JobKind::ALL {
            if claimant.kinds.contains(&kind) {
                script.arg(kind.name());
            }
        }
        let claimed: Option<(Described, u64, Option<String>)> = self.run(&script).await?;
        let Some((described, waited, earlier)) = claimed else {
            return Ok(Claim::Nothing);
        };
        let (held, json) = LeaseInfo::read(described)?;
        let waits = self
            .metrics
            .waits
            .with_label_values(&[held.job.kind().name()]);
        waits.observe(waited as f64 / 1e3);
        if let Some(earlier) = earlier {
            match self.reuse(&held, &earlier, now).await {
                Ok(true) => return Ok(Claim::Reused),
                Ok(false) | Err(QueueError::NoBlob(_) | QueueError::Malformed(_)) => {}
                Err(error) => return Err(error),
            }
        }
        if json.len() <= CACHED_JOB_BYTES {
            self.granted.insert(held.token.clone(), held.clone());
        }
        let job = if json.len() > CHUNK_BYTES {
            let digest = Digest::of(&json);
            self.store(&held.owner, &[(digest, json.into())], Origin::Job)
                .await?;
            Document::Stored(digest)
        } else {
            Document::Inline(json)
        };
        Ok(Claim::Leased(Lease {
            token: held.token.clone(),
            batch: held.batch.clone(),
            owner: held.owner.clone(),
            job_id: held.job.id(),
            job,
            attempt: held.attempt(),
            alone: held.failures.max(held.losses) >= RUN_ALONE_AFTER,
            duration: self.settings.lease,
        }))
    }

    /// Looks up a lease for a call that ends it, and drops it from the cache. Returns `None` if it
    /// is known to have ended.
    pub(super) async fn take_lease(
        &self,
        token: &str,
        now: Time,
    ) -> Result<Option<Arc<LeaseInfo>>, QueueError> {
        if let Some((_, held)) = self.granted.remove(token) {
            return Ok(Some(held));
        }
        let described: Option<Described> = self.run(scripts::INSPECT.at(now).arg(token)).await?;
        Ok(described
            .map(LeaseInfo::read)
            .transpose()?
            .map(|(held, _)| held))
    }

    /// Extends a lease. Like every call on a lease, it returns whether the lease was still held.
    pub async fn renew(&self, token: &str, started: bool, now: Time) -> Result<bool, QueueError> {
        let mut script = scripts::RENEW.at(now);
        script.arg(token).arg(self.epoch());
        self.run(script.arg(self.lease_millis()).arg(started)).await
    }

    /// Puts the job back without using up an attempt.
    pub async fn release(&self, token: &str, now: Time) -> Result<bool, QueueError> {
        self.granted.remove(token);
        let kind = self.requeue(token, 0, now).await?;
        if let Some(kind) = &kind {
            self.metrics.releases.with_label_values(&[kind]).inc();
        }
        Ok(kind.is_some())
    }

    /// Puts the job back, or after its last attempt ends it as an internal error.
    pub async fn fail(&self, token: &str, message: &str, now: Time) -> Result<bool, QueueError> {
        let Some(held) = self.take_lease(token, now).await? else {
            return Ok(false);
        };
        let was_held = match held.failures + 1 {
            ATTEMPTS.. => self.give_up(&held, message, now).await?,
            _ => self.requeue(token, 1, now).await?.is_some(),
        };
        if was_held {
            let (batch, job, kind) = (&held.batch, held.job.id(), held.job.kind().name());
            self.metrics.failures.with_label_values(&[kind]).inc();
            tracing::warn!(%batch, %job, kind, attempt = held.attempt(), cause = message, "a job failed");
        }
        Ok(was_held)
    }

    async fn requeue(
        &self,
        token: &str,
        failures: u32,
        now: Time,
    ) -> Result<Option<String>, QueueError> {
        self.run(scripts::REQUEUE.at(now).arg(token).arg(failures))
            .await
    }

    /// Takes back the jobs of expired leases. A pause of over half a lease between two sweeps
    /// counts as an outage of this coordinator.
    pub async fn sweep(&self, now: Time) -> Result<(), QueueError> {
        let mut script = scripts::SWEEP.at(now);
        script
            .arg(self.epoch())
            .arg(self.lease_millis())
            .arg(RUN_ALONE_AFTER)
            .arg(LOSSES);
        let expired: Vec<(String, String, String, String, String, bool)> =
            self.run(&script).await?;
        let mut swept = Ok(());
        for (token, batch, job, kind, worker, is_last) in expired {
            self.metrics.expiries.with_label_values(&[&kind]).inc();
            tracing::warn!(%batch, %job, kind, worker, "a lease expired");
            if is_last {
                swept = swept.and(self.abandon(&token, now).await);
            }
        }
        swept
    }

    async fn abandon(&self, token: &str, now: Time) -> Result<(), QueueError> {
        if let Some(held) = self.take_lease(token, now).await? {
            let message = format!("its worker was lost {LOSSES} times");
            self.give_up(&held, &message, now).await?;
        }
        Ok(())
    }
}
