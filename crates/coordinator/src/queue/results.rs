//! Ending a job with its one result.
//!
//! The plan is asked for the successors outside Redis. That is safe because a plan never changes,
//! and the script that stores them checks the lease again.

use std::time::Duration;

use proofmark_course::Digest;
use proofmark_plan::{Finished, Job, JobKind, Outcome, Progress};
use proofmark_proto::Document;

use super::batches::stored_digest;
use super::scripts::{self, Counts};
use super::{Queue, Time, barrier};
use crate::QueueError;

/// Keeps a batch's sum of microseconds far from overflow, which would stop a script halfway.
const MOST_CPU_SECONDS: f64 = 1e5;

/// A lease that was held a moment ago.
pub struct Held<'a> {
    token: &'a str,
    batch: String,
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

    /// Says `false` if the job must run although it has an earlier result.
    pub(super) async fn reuse(
        &self,
        token: &str,
        earlier: Digest,
        now: Time,
    ) -> Result<bool, QueueError> {
        if let Some(held) = self.inspect(token, now).await? {
            if !self.plan(held.plan).await?.reuses(&held.job) {
                return Ok(false);
            }
            let result = Document::Stored(earlier);
            self.finish(&held, result, true, now).await?;
        }
        Ok(true)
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
        let lease: Option<(String, String, Vec<u8>, u32, u64)> =
            self.run(script.arg(token)).await?;
        let Some((batch, plan, json, attempt, age)) = lease else {
            return Ok(None);
        };
        let job = serde_json::from_slice(&json);
        Ok(Some(Held {
            token,
            batch,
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
        let finished: Finished =
            finished.map_err(|error| QueueError::malformed("the result", error))?;
        let (kind, outcome) = (held.job.kind(), &finished.outcome);
        if !held.job.fits(outcome) {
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
            let micros = finished.cpu_seconds.clamp(0.0, MOST_CPU_SECONDS) * 1e6;
            counts.insert(format!("{kind}:cpu_micros"), micros as i64);
        }
        for (kind, jobs) in plan.forgone(&held.job, outcome) {
            counts.insert(format!("{kind}:total"), -(jobs as i64));
        }
        let arrival = plan.arrival(&held.job, outcome);
        let mut behind_barrier: Option<Vec<Job>> = None;
        let accepted = loop {
            let mut successors = plan.successors(&held.job, outcome);
            successors.extend(behind_barrier.iter().flatten().cloned());
            let mut counts = counts.clone();
            if let unforeseen @ 1.. = Progress::unforeseen(&successors) {
                counts.insert(format!("{}:total", JobKind::Class), unforeseen as i64);
            }
            let mut script = scripts::FINISH.at(now);
            script.arg(held.token).arg(digest.to_string());
            script.arg(&unstored).arg(!faulty);
            barrier::add_arrival(&mut script, arrival.as_ref(), behind_barrier.is_some());
            scripts::add_work(&mut script, &counts, &successors);
            let answer: String = self.run(&script).await?;
            behind_barrier = match (answer.as_str(), &arrival, behind_barrier) {
                ("mistaken", Some(last), None) => Some(
                    self.behind_barrier(&held.batch, &plan, last, &finished)
                        .await?,
                ),
                // Only a Redis that has just lost writes can answer so.
                ("mistaken", ..) => None,
                (answer, ..) => break answer == "stored",
            };
        };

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
