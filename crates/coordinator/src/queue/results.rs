//! Ending a job with its one result.
//!
//! The plan is asked for the successors outside Redis. That is safe because a plan never changes,
//! and the script that stores them checks the lease again.

use std::time::Duration;

use proofmark_course::Digest;
use proofmark_plan::{Finished, Job, JobKind, Outcome};
use proofmark_proto::Document;

use super::batches::stored_digest;
use super::scripts::{self, Counts};
use super::{Queue, Time};
use crate::QueueError;

/// Keeps a batch's sum of microseconds far from overflow, which would stop a script halfway.
const MOST_CPU_SECONDS: f64 = 1e5;

/// A lease that was held a moment ago.
pub struct Held<'a> {
    token: &'a str,
    plan: Digest,
    pub job: Job,
    pub attempt: u32,
    age: Duration,
}

impl Queue {
    /// `result` is a `Finished`. It is dropped if the lease has ended.
    pub async fn complete(
        &self,
        token: &str,
        result: Document,
        now: Time,
    ) -> Result<bool, QueueError> {
        let accepted = match self.inspect(token, now).await? {
            Some(held) => self.finish(&held, result, false, now).await?,
            None => false,
        };
        if !accepted {
            self.metrics.late_results.inc();
        }
        Ok(accepted)
    }

    pub(super) async fn reuse(
        &self,
        token: &str,
        earlier: Digest,
        now: Time,
    ) -> Result<(), QueueError> {
        if let Some(held) = self.inspect(token, now).await? {
            let result = Document::Stored(earlier);
            self.finish(&held, result, true, now).await?;
        }
        Ok(())
    }

    pub(super) async fn give_up(
        &self,
        held: &Held<'_>,
        message: &str,
        now: Time,
    ) -> Result<bool, QueueError> {
        let finished = Finished {
            outcome: Outcome::InternalError(message.into()),
            cpu_seconds: 0.0,
        };
        let json = serde_json::to_vec(&finished).expect("a result has only string keys");
        self.finish(held, Document::Inline(json), false, now).await
    }

    pub(super) async fn inspect<'a>(
        &self,
        token: &'a str,
        now: Time,
    ) -> Result<Option<Held<'a>>, QueueError> {
        let mut script = scripts::INSPECT.at(now);
        let lease: Option<(String, Vec<u8>, u32, u64)> = self.run(script.arg(token)).await?;
        let Some((plan, json, attempt, age)) = lease else {
            return Ok(None);
        };
        let job = serde_json::from_slice(&json);
        Ok(Some(Held {
            token,
            plan: stored_digest(&plan)?,
            job: job.map_err(|error| QueueError::malformed("the job", error))?,
            attempt,
            age: Duration::from_millis(age),
        }))
    }

    async fn finish(
        &self,
        held: &Held<'_>,
        result: Document,
        cached: bool,
        now: Time,
    ) -> Result<bool, QueueError> {
        let (digest, finished, unstored) = match result {
            Document::Inline(json) => (Digest::of(&json), serde_json::from_slice(&json), json),
            Document::Stored(digest) => {
                let (_, json) = self.load_one(digest).await?;
                (digest, serde_json::from_slice(&json), Vec::new())
            }
        };
        let Finished {
            outcome,
            cpu_seconds,
        } = finished.map_err(|error| QueueError::malformed("the result", error))?;
        let kind = held.job.kind();
        if !fits(kind, &outcome) {
            let message = format!("the result is not that of a {kind} job");
            return Err(QueueError::Malformed(message));
        }
        let plan = self.plan(held.plan).await?;
        let faulty = outcome.has_internal_error();

        let mut counts = Counts::from([
            (format!("{kind}:done"), 1),
            ("internal_errors".into(), faulty.into()),
        ]);
        if cached {
            counts.insert(format!("{kind}:cached"), 1);
        } else {
            let micros = cpu_seconds.clamp(0.0, MOST_CPU_SECONDS) * 1e6;
            counts.insert(format!("{kind}:cpu_micros"), micros as i64);
        }
        for (kind, jobs) in plan.forgone(&held.job, &outcome) {
            counts.insert(format!("{kind}:total"), -(jobs as i64));
        }
        let mut script = scripts::FINISH.at(now);
        script.arg(held.token).arg(digest.to_string());
        script.arg(unstored).arg(!faulty);
        scripts::add_work(&mut script, &counts, &plan.successors(&held.job, &outcome));
        let accepted = self.run(&script).await?;

        if accepted {
            let label = match (faulty, cached) {
                (true, _) => "internal_error",
                (_, true) => "cached",
                _ => "ran",
            };
            let (metrics, kind) = (&self.metrics, kind.name());
            metrics.finished.with_label_values(&[kind, label]).inc();
            if !faulty && !cached {
                let durations = metrics.durations.with_label_values(&[kind]);
                durations.observe(held.age.as_secs_f64());
            }
        }
        Ok(accepted)
    }
}

fn fits(kind: JobKind, outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Prepare(_) => kind == JobKind::Prepare,
        Outcome::Test { .. } => kind == JobKind::Test,
        Outcome::Check(_) => kind == JobKind::Check,
        Outcome::Proof(_) => kind == JobKind::Proof,
        Outcome::Similarity(_) => kind == JobKind::Similarity,
        Outcome::InternalError(_) => true,
    }
}
