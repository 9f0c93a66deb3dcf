//! One attempt at one job, from its lease to the coordinator's acknowledgement.

use std::convert::Infallible;
use std::sync::Arc;

use backon::Retryable;
use proofmark_model::Digest;
use proofmark_plan::Finished;
use proofmark_proto::{BACKOFF, CallError, Lease, RemoteBlobs, WorkerState};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

use crate::{Fault, Grader, Worker};

/// A few renewals in a row may fail without costing the lease.
const RENEWALS_PER_LEASE: u32 = 6;

impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        Self {
            message: error.to_string(),
            is_outage: error.is_outage(),
        }
    }
}

impl<G: Grader> Worker<G> {
    /// Runs a leased job, and may return the next lease. An error has already been handled, but the
    /// slot should pause after it, so that a worker on which everything fails does not race through
    /// the whole queue.
    pub(crate) async fn attempt(self: &Arc<Self>, lease: &Lease) -> Result<Option<Lease>, Fault> {
        let attempt = async {
            let fault = match self.run_and_complete(lease).await {
                Ok(next) => return Ok(next),
                Err(fault) => fault,
            };
            let (batch, job, cause) = (&lease.batch, lease.job_id, &fault.message);
            tracing::warn!(%batch, %job, attempt = lease.attempt, cause, "a job did not finish");
            let handed_back = self.retry(lease, || async {
                match fault.is_outage {
                    true => self.client.release(lease).await,
                    false => self.client.fail(lease, cause).await,
                }
            });
            if let Err(error) = handed_back.await {
                tracing::warn!(%batch, %job, "the lease is left to expire: {error}");
            }
            Err(fault)
        };
        tokio::select! {
            ended = attempt => ended,
            never = self.keep_renewing(lease) => match never {},
        }
    }

    async fn run_and_complete(self: &Arc<Self>, lease: &Lease) -> Result<Option<Lease>, Fault> {
        let Some((finished, made)) = self.run_job(lease).await? else {
            return Ok(None);
        };
        let complete = || {
            let next = (self.state() == WorkerState::Ready).then_some(&self.claimant);
            self.client.complete(lease, &finished, &made, next)
        };
        let (was_held, next) = self.retry(lease, complete).await?;
        if !was_held {
            let (batch, job) = (&lease.batch, lease.job_id);
            tracing::info!(%batch, %job, "the lease had ended, so the result is dropped");
        }
        Ok(next)
    }

    /// Returns the job's result and the blobs that it stored, or `None` if the lease ended before
    /// the job could start.
    async fn run_job(
        self: &Arc<Self>,
        lease: &Lease,
    ) -> Result<Option<(Finished, Vec<Digest>)>, Fault> {
        let job = self.client.job(lease).await?;
        let _guard = match lease.alone {
            true => (Some(self.run_lock.write().await), None),
            false => (None, Some(self.run_lock.read().await)),
        };
        let started = self.retry(lease, || self.client.renew(lease, true));
        if lease.alone && !started.await? {
            return Ok(None);
        }

        let (metrics, kind, worker) = (&self.metrics, job.kind().name(), self.clone());
        let client = self.client.acting_for(lease.owner.clone());
        let timer = metrics.durations.with_label_values(&[kind]).start_timer();
        metrics.running.inc();
        let ran = spawn_blocking(move || {
            let blobs = RemoteBlobs::new(client, Handle::current(), worker.blobs.clone());
            Ok((worker.grader.run(&job, &blobs)?, blobs.into_made()))
        });
        let ran = ran.await;
        metrics.running.dec();
        let seconds = timer.stop_and_record();
        let ran = ran.unwrap_or_else(|_| {
            Err(Fault {
                message: "the job panicked".into(),
                is_outage: false,
            })
        });
        let outcome = match &ran {
            Ok(_) => "ran",
            Err(fault) if fault.is_outage => "outage",
            Err(_) => "failed",
        };
        metrics.attempts.with_label_values(&[kind, outcome]).inc();
        tracing::info!(batch = %lease.batch, job = %lease.job_id, kind, outcome, seconds, "a job ended");
        ran.map(Some)
    }

    /// Renews the lease for as long as it is held.
    async fn keep_renewing(&self, lease: &Lease) -> Infallible {
        loop {
            sleep(lease.duration / RENEWALS_PER_LEASE).await;
            let renewal = timeout(lease.duration / 2, self.client.renew(lease, false));
            if let Ok(answer) = renewal.await {
                self.track_connection(&answer);
                if let Ok(false) = answer {
                    return std::future::pending().await;
                }
            }
        }
    }

    /// Retries a call during an outage. A draining worker gives up after one lease period.
    async fn retry<T, F>(&self, lease: &Lease, call: impl Fn() -> F) -> Result<T, CallError>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let began = Instant::now();
        let tracked = || async {
            let answer = call().await;
            self.track_connection(&answer);
            answer
        };
        let is_out_of_time = || *self.draining.borrow() && began.elapsed() > lease.duration;
        let is_retried = |error: &CallError| error.is_outage() && !is_out_of_time();
        tracked.retry(BACKOFF).when(is_retried).await
    }
}
