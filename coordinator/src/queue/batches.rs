//! Watching, listing and cancelling batches.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use proofmark_model::Digest;
use proofmark_plan::{Count, JobId, JobKind, Progress};
use proofmark_proto::{BatchState, BatchStatus, Owner};
use redis::Cmd;

use super::{Queue, Time, scripts};
use crate::QueueError;

pub(super) const ID_DIGITS: usize = 16;
const PAGE: isize = 2000;

/// A batch's hash in Redis.
pub(super) type Fields = HashMap<String, String>;

pub struct RunningBatch {
    pub status: BatchStatus,
    /// For each kind with queued jobs, how long the first has waited.
    pub waits: BTreeMap<JobKind, Duration>,
    /// The time since a job of the batch was last claimed.
    pub idle: Duration,
}

impl Queue {
    pub async fn status(&self, id: &str, now: Time) -> Result<BatchStatus, QueueError> {
        let mut script = scripts::STATUS.at(now);
        let (now, fields) = self.run(script.arg(checked(id)?)).await?;
        status_of(id, &fields, now)
    }

    pub async fn cancel(&self, id: &str, now: Time) -> Result<BatchStatus, QueueError> {
        let mut script = scripts::CANCEL.at(now);
        self.run::<()>(script.arg(checked(id)?)).await?;
        self.status(id, now).await
    }

    /// Lists a page of one learner's batches or, with `None`, of the batches that belong to no
    /// single learner.
    pub async fn list(
        &self,
        owner: &Owner,
        learner: Option<&str>,
        offset: u64,
    ) -> Result<Vec<String>, QueueError> {
        let key = format!("proofmark:batches:{owner}:{}", scripts::tag(learner));
        let (first, last) = page(offset);
        self.query(&Cmd::zrange(key, first, last)).await
    }

    /// Returns the batch's restart count, and a page of finished jobs with the digests of their
    /// results.
    pub async fn results(
        &self,
        id: &str,
        kind: JobKind,
        offset: u64,
    ) -> Result<(u32, Vec<(JobId, Digest)>), QueueError> {
        let mut script = scripts::RESULTS.at(Time::Redis);
        script.arg(checked(id)?).arg(kind.name()).arg(page(offset));
        let found: Option<(u32, Vec<String>)> = self.run(&script).await?;
        let (restarts, entries) = found.ok_or_else(|| QueueError::NoBatch(id.into()))?;
        let pair = |entry: &String| {
            let (job, result) = entry.split_once(' ').unwrap_or_default();
            Ok((stored_digest(job)?, stored_digest(result)?))
        };
        Ok((
            restarts,
            entries
                .iter()
                .map(pair)
                .collect::<Result<_, QueueError>>()?,
        ))
    }
}

fn page(offset: u64) -> (isize, isize) {
    let first = isize::try_from(offset).unwrap_or(isize::MAX);
    (first, first.saturating_add(PAGE - 1))
}

pub(super) fn status_of(id: &str, fields: &Fields, now: u64) -> Result<BatchStatus, QueueError> {
    if fields.is_empty() {
        return Err(QueueError::NoBatch(id.into()));
    }
    let text = |field: &str| fields.get(field).map_or("", String::as_str);
    let number = |field: &str| text(field).parse::<u64>().ok();
    let (mut progress, mut running) = (Progress::default(), 0);
    for kind in JobKind::ALL {
        let of_kind = |field: &str| number(&format!("{kind}:{field}"));
        if let Some(total) = of_kind("total") {
            let count = Count {
                total,
                done: of_kind("done").unwrap_or(0),
                cached: of_kind("cached").unwrap_or(0),
                cpu_seconds: of_kind("cpu_micros").unwrap_or(0) as f64 / 1e6,
            };
            progress.kinds.insert(kind, count);
            running += of_kind("running").unwrap_or(0);
        }
    }
    let mut states = BatchState::ALL.into_iter();
    let state = states.find(|state| state.name() == text("state"));
    let [submitted, ended] = ["submitted", "ended"].map(|field| number(field).unwrap_or(now));
    Ok(BatchStatus {
        id: id.into(),
        state: state.ok_or_else(|| QueueError::malformed("the state", text("state")))?,
        course: text("course").into(),
        plan: stored_digest(text("plan"))?,
        submissions: number("submissions").unwrap_or(0),
        progress,
        running,
        internal_errors: number("internal_errors").unwrap_or(0),
        elapsed: Duration::from_millis(ended.saturating_sub(submitted)),
        toolchain: (!text("pin").is_empty()).then(|| text("toolchain").into()),
        owner: stored_owner(text("owner"))?,
        restarts: text("restarts").parse().unwrap_or(0),
    })
}

/// Validates a batch id. It becomes part of a Redis key, so it must not be able to name another
/// key.
pub(super) fn checked(id: &str) -> Result<&str, QueueError> {
    if id.len() != ID_DIGITS || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(QueueError::NoBatch(id.chars().take(80).collect()));
    }
    Ok(id)
}

pub(super) fn stored_digest(text: &str) -> Result<Digest, QueueError> {
    text.parse()
        .map_err(|error| QueueError::malformed("a digest", error))
}

pub(super) fn stored_owner(text: &str) -> Result<Owner, QueueError> {
    text.parse()
        .map_err(|error| QueueError::malformed("an owner", error))
}
