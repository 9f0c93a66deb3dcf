//! Storing a job's result, exactly once.
//!
//! A job's successors are computed from the plan, outside Redis. That is safe because a plan never
//! changes, and the script that stores them checks the lease again.

use std::time::Duration;

use proofmark_model::Digest;
use proofmark_plan::{Finished, Job, JobKind, Outcome, Progress, Schedule};
use proofmark_proto::Document;

use super::batches::stored_digest;
use super::leases::LeaseInfo;
use super::scripts::{self, Counts};
use super::{Queue, Time, barrier};
use crate::QueueError;

/// Caps one job's CPU time, so that a batch's sum of microseconds cannot overflow and abort a
/// script halfway.
const MOST_CPU_SECONDS: f64 = 1e5;

/// A result, and the blobs that it names.
struct Delivery<'a> {
    result: Document,
    made: &'a [Digest],
    is_cached: bool,
}

#[derive(PartialEq)]
enum Stored {
    Yes,
    LeaseEnded,
    /// A blob of the result is missing, because the batches that held it were deleted.
    BlobGone,
}

impl Queue {
    /// Stores a job's result, unless the lease has ended. `result` is the JSON of a `Finished`, and
    /// `made` lists the blobs that the job stored.
    pub async fn complete(
        &self,
        token: &str,
        result: Document,
        made: &[Digest],
        now: Time,
    ) -> Result<bool, QueueError> {
        let delivery = Delivery {
            result,
            made,
            is_cached: false,
        };
        let stored = match self.take_lease(token, now).await? {
            Some(held) => self.finish(&held, delivery, now).await?,
            None => Stored::LeaseEnded,
        };
        match stored {
            Stored::Yes => {}
            Stored::LeaseEnded => self.metrics.late_results.inc(),
            Stored::BlobGone => _ = self.release(token, now).await?,
        }
        Ok(stored == Stored::Yes)
    }

    /// Finishes a job from its cache entry, `earlier`. Returns `false` if the job must run anyway.
    pub(super) async fn reuse(
        &self,
        held: &LeaseInfo,
        earlier: &str,
        now: Time,
    ) -> Result<bool, QueueError> {
        if !self
            .plan(&held.owner, held.plan)
            .await?
            .schedule
            .reuses(&held.job)
        {
            return Ok(false);
        }
        let digests = earlier
            .split(' ')
            .map(stored_digest)
            .collect::<Result<Vec<_>, _>>()?;
        let delivery = Delivery {
            result: Document::Stored(digests[0]),
            made: &digests[1..],
            is_cached: true,
        };
        Ok(self.finish(held, delivery, now).await? != Stored::BlobGone)
    }

    pub(super) async fn give_up(
        &self,
        held: &LeaseInfo,
        cause: &str,
        now: Time,
    ) -> Result<bool, QueueError> {
        let finished = Finished {
            outcome: Outcome::InternalError(cause.into()),
            cpu_seconds: 0.0,
        };
        let json = serde_json::to_vec(&finished).expect("a result has only string keys");
        let delivery = Delivery {
            result: Document::Inline(json),
            made: &[],
            is_cached: false,
        };
        let is_stored = self.finish(held, delivery, now).await? == Stored::Yes;
        if is_stored {
            let (batch, job, kind) = (&held.batch, held.job.id(), held.job.kind().name());
            tracing::error!(%batch, %job, kind, cause, "a job ends as an internal error");
        }
        Ok(is_stored)
    }

    async fn finish(
        &self,
        held: &LeaseInfo,
        delivery: Delivery<'_>,
        now: Time,
    ) -> Result<Stored, QueueError> {
        let (digest, finished, unstored) = match delivery.result {
            Document::Inline(json) => (Digest::of(&json), serde_json::from_slice(&json), json),
            Document::Stored(digest) => match self.load_one(&held.owner, digest).await {
                Err(QueueError::NoBlob(_)) => return Ok(Stored::BlobGone),
                loaded => (digest, serde_json::from_slice(&loaded?.1), Vec::new()),
            },
        };
        let finished: Finished =
            finished.map_err(|error| QueueError::malformed("the result", error))?;
        let (kind, outcome) = (held.job.kind(), &finished.outcome);
        if !held.job.fits(outcome) {
            let message = format!("the result is not that of a {kind} job");
            return Err(QueueError::Malformed(message));
        }
        let planned = match self.plan(&held.owner, held.plan).await {
            // A batch holds its plan, so a missing plan means that the batch was deleted.
            Err(QueueError::NoBlob(_)) => return Ok(Stored::LeaseEnded),
            planned => planned?,
        };
        let plan = &planned.schedule;
        let is_reusable = !outcome.has_internal_error() && plan.keeps(&held.job);

        let arrival = plan.arrival(&held.job, outcome);
        let mut behind_barrier: Option<Vec<Job>> = None;
        let (age, answer) = loop {
            let opens = behind_barrier.is_some();
            let mut successors = plan.successors(&held.job, outcome);
            successors.extend(behind_barrier.take().into_iter().flatten());
            let counts = counts(plan, &held.job, &finished, delivery.is_cached, &successors);
            let mut script = scripts::FINISH.at(now);
            script
                .arg(&held.token)
                .arg(digest.to_string())
                .arg(&unstored);
            script.arg(scripts::list(delivery.made)).arg(is_reusable);
            barrier::add_arrival(&mut script, arrival.as_ref(), opens);
            scripts::add_work(&mut script, &counts, successors);
            let (age, answer): (u64, String) = self.run(&script).await?;
            match (answer.as_str(), &arrival) {
                ("mistaken", Some(last)) if !opens => {
                    behind_barrier =
                        Some(self.behind_barrier(held, &planned, last, &finished).await?);
                }
                // This happens only if Redis has just lost writes. Try again.
                ("mistaken", _) => {}
                ("ended", _) => return Ok(Stored::LeaseEnded),
                ("missing", _) => return Ok(Stored::BlobGone),
                _ => break (Duration::from_millis(age), answer),
            }
        };

        self.metrics
            .record(kind, outcome, (!delivery.is_cached).then_some(age));
        if answer == "closed" {
            tracing::info!(batch = %held.batch, "a batch has finished");
        }
        Ok(Stored::Yes)
    }
}

/// What the end of `job` adds to its batch's counters.
fn counts(
    plan: &Schedule,
    job: &Job,
    finished: &Finished,
    is_cached: bool,
    successors: &[Job],
) -> Counts {
    let kind = job.kind();
    let mut counts = Counts::from([(format!("{kind}:done"), 1)]);
    if finished.outcome.has_internal_error() {
        counts.insert("internal_errors".into(), 1);
    }
    if is_cached {
        counts.insert(format!("{kind}:cached"), 1);
    } else {
        let micros = finished.cpu_seconds.clamp(0.0, MOST_CPU_SECONDS) * 1e6;
        counts.insert(format!("{kind}:cpu_micros"), micros as i64);
    }
    for (kind, jobs) in plan.forgone(job, &finished.outcome) {
        counts.insert(format!("{kind}:total"), -(jobs as i64));
    }
    if let unforeseen @ 1.. = Progress::unforeseen(successors) {
        counts.insert(format!("{}:total", JobKind::Class), unforeseen as i64);
    }
    counts
}
