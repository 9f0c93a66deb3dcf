//! Handing jobs out, and taking back those that did not finish.

use proofmark_course::Digest;
use proofmark_plan::JobKind;
use proofmark_proto::parcel::PARCEL_BYTES;
use proofmark_proto::{Claimant, Document, Lease};

use super::batches::stored_digest;
use super::{ATTEMPTS, Origin, Queue, Time, scripts};
use crate::QueueError;

#[derive(Debug)]
pub enum Claim {
    Leased(Lease),
    /// A job was finished with an earlier result, and there may be more.
    Reused,
    Nothing,
}

/// What `claim.lua` returns.
type Claimed = (String, String, Vec<u8>, u32, Option<String>);

impl Queue {
    pub async fn claim(&self, claimant: &Claimant, now: Time) -> Result<Claim, QueueError> {
        let cache = Digest::of(claimant.toolchain.as_bytes()).to_string();
        let mut script = scripts::CLAIM.at(now);
        script.arg(self.stretch()).arg(self.lease_millis());
        script.arg(&claimant.name).arg(&claimant.toolchain);
        script.arg(cache);
        for kind in JobKind::ALL {
            if claimant.kinds.contains(&kind) {
                script.arg(kind.name());
            }
        }
        let claimed: Option<Claimed> = self.run(&script).await?;
        let Some((token, batch, json, attempt, earlier)) = claimed else {
            return Ok(Claim::Nothing);
        };
        if let Some(earlier) = earlier {
            match self.reuse(&token, stored_digest(&earlier)?, now).await {
                Ok(true) => return Ok(Claim::Reused),
                Ok(false) | Err(QueueError::NoBlob(_) | QueueError::Malformed(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let job_id = Digest::of(&json);
        let job = if json.len() > PARCEL_BYTES {
            self.store(&[(job_id, json.into())], Origin::Job).await?;
            Document::Stored(job_id)
        } else {
            Document::Inline(json)
        };
        Ok(Claim::Leased(Lease {
            token,
            batch,
            job_id,
            job,
            attempt,
            // The jobs beside one that kills its worker lose attempts too, but never their last.
            alone: attempt >= ATTEMPTS,
            duration: self.lease,
        }))
    }

    /// Like each call on a lease, says whether it was still held.
    pub async fn renew(&self, token: &str, started: bool, now: Time) -> Result<bool, QueueError> {
        let mut script = scripts::RENEW.at(now);
        script.arg(token).arg(self.stretch());
        self.run(script.arg(self.lease_millis()).arg(started)).await
    }

    /// Puts the job back without using up an attempt.
    pub async fn release(&self, token: &str, now: Time) -> Result<bool, QueueError> {
        let kind = self.requeue(token, false, now).await?;
        if let Some(kind) = &kind {
            self.metrics.releases.with_label_values(&[kind]).inc();
        }
        Ok(kind.is_some())
    }

    /// Puts the job back, or after its last attempt ends it as an internal error.
    pub async fn fail(&self, token: &str, message: &str, now: Time) -> Result<bool, QueueError> {
        let Some(held) = self.inspect(token, now).await? else {
            return Ok(false);
        };
        let kind = held.job.kind().name();
        self.metrics.failures.with_label_values(&[kind]).inc();
        tracing::warn!(lease = %token, kind, attempt = held.attempt, cause = message, "a job failed");
        if held.attempt >= ATTEMPTS {
            return self.give_up(&held, message, now).await;
        }
        Ok(self.requeue(token, true, now).await?.is_some())
    }

    async fn requeue(
        &self,
        token: &str,
        failed: bool,
        now: Time,
    ) -> Result<Option<String>, QueueError> {
        let mut script = scripts::REQUEUE.at(now);
        self.run(script.arg(token).arg(failed)).await
    }

    /// Takes back the jobs of expired leases. A pause of over half a lease between two sweeps
    /// counts as an outage of this coordinator.
    pub async fn sweep(&self, now: Time) -> Result<(), QueueError> {
        let mut script = scripts::SWEEP.at(now);
        script.arg(self.stretch()).arg(self.lease_millis());
        let expired: Vec<(String, String, String, bool)> = self.run(&script).await?;
        let mut swept = Ok(());
        for (token, kind, worker, last_attempt) in expired {
            self.metrics.expiries.with_label_values(&[&kind]).inc();
            tracing::warn!(lease = %token, kind, worker, "a lease expired");
            if last_attempt {
                swept = swept.and(self.abandon(&token, now).await);
            }
        }
        swept
    }

    async fn abandon(&self, token: &str, now: Time) -> Result<(), QueueError> {
        if let Some(held) = self.inspect(token, now).await? {
            let message = format!("its worker was lost on the last of {ATTEMPTS} attempts");
            self.give_up(&held, &message, now).await?;
        }
        Ok(())
    }
}
