//! Submitting, watching and cancelling a batch.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use proofmark_course::Digest;
use proofmark_plan::{Count, JobId, JobKind, Plan, Progress};
use proofmark_proto::{BatchState, BatchStatus};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use redis::Cmd;

use super::scripts::{self, Counts};
use super::{Queue, Time};
use crate::QueueError;

const ID_DIGITS: usize = 16;
const RESULTS_PAGE: isize = 2000;

/// Measured in the plans' JSON.
const PLAN_CACHE_BYTES: u64 = 128 << 20;

/// So few that the cache is not split into shards, each too small for a large plan.
const EXPECTED_PLANS: usize = 32;

/// Each with the size of its JSON.
pub type Plans = Cache<Digest, (Arc<Plan>, usize), BySize>;

#[derive(Clone)]
pub struct BySize;

impl Weighter<Digest, (Arc<Plan>, usize)> for BySize {
    /// Even the largest plan must stay, or each of its jobs would read it again.
    fn weight(&self, _: &Digest, &(_, bytes): &(Arc<Plan>, usize)) -> u64 {
        (bytes as u64).min(PLAN_CACHE_BYTES / 2)
    }
}

pub fn plans() -> Plans {
    Cache::with_weighter(EXPECTED_PLANS, PLAN_CACHE_BYTES, BySize)
}

impl Queue {
    pub(super) async fn plan(&self, digest: Digest) -> Result<Arc<Plan>, QueueError> {
        let read = async {
            let (_, json) = self.load_one(digest).await?;
            let size = json.len();
            // A large plan takes long enough to hold up other workers' renewals.
            let plan = tokio::task::spawn_blocking(move || serde_json::from_slice(&json)).await;
            let plan = plan.map_err(|error| QueueError::malformed("the plan", error))?;
            let plan = plan.map_err(|error| QueueError::malformed("the plan", error))?;
            Ok::<_, QueueError>((Arc::new(plan), size))
        };
        Ok(self.plans.get_or_insert_async(&digest, read).await?.0)
    }

    /// Starts a batch on a stored plan, unless the same arguments have started it before.
    pub async fn submit(
        &self,
        idempotency_key: &str,
        plan_digest: Digest,
        no_cache: bool,
        now: Time,
    ) -> Result<BatchStatus, QueueError> {
        let request = format!("{plan_digest} {no_cache} {idempotency_key}");
        let mut id = Digest::of(request.as_bytes()).to_string();
        id.truncate(ID_DIGITS);
        // A repeated call must find its batch even if that has filled Redis.
        match self.status(&id, now).await {
            Err(QueueError::NoBatch(_)) => {}
            known => return known,
        }
        self.check_eviction().await?;
        let plan = self.plan(plan_digest).await?;
        let mut needed = plan.blobs();
        needed.push(plan_digest);
        if let Some(&digest) = self.missing(&needed).await?.first() {
            return Err(QueueError::NoBlob(digest));
        }

        let mut counts = Counts::from([("submissions".into(), plan.submissions() as i64)]);
        for (kind, count) in plan.progress().kinds {
            counts.insert(format!("{kind}:total"), count.total as i64);
        }
        let mut script = scripts::SUBMIT.at(now);
        script.arg(&id).arg(plan_digest.to_string());
        script.arg(plan.name()).arg(!no_cache);
        scripts::add_work(&mut script, &counts, &plan.roots());
        if self.run(&script).await? {
            self.metrics.batches.inc();
            let (course, submissions) = (plan.name(), plan.submissions());
            tracing::info!(batch = %id, course, submissions, "accepted a batch");
        }
        self.status(&id, now).await
    }

    pub async fn status(&self, id: &str, now: Time) -> Result<BatchStatus, QueueError> {
        let mut script = scripts::STATUS.at(now);
        let (now, fields, mut toolchains): (u64, HashMap<String, String>, Vec<String>) =
            self.run(script.arg(checked(id)?)).await?;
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
        toolchains.sort();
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
            toolchains,
        })
    }

    pub async fn cancel(&self, id: &str, now: Time) -> Result<BatchStatus, QueueError> {
        let mut script = scripts::CANCEL.at(now);
        self.run::<()>(script.arg(checked(id)?)).await?;
        self.status(id, now).await
    }

    /// A page of finished jobs, each with the digest of its result.
    pub async fn results(
        &self,
        id: &str,
        kind: JobKind,
        offset: u64,
    ) -> Result<Vec<(JobId, Digest)>, QueueError> {
        let key = format!("proofmark:batch:{}:results:{kind}", checked(id)?);
        let first = isize::try_from(offset).unwrap_or(isize::MAX);
        let range = Cmd::lrange(key, first, first.saturating_add(RESULTS_PAGE - 1));
        let entries: Vec<String> = self.query(&range).await?;
        if entries.is_empty() {
            self.status(id, Time::Redis).await?;
        }
        let pair = |entry: &String| {
            let (job, result) = entry.split_once(' ').unwrap_or_default();
            Ok((stored_digest(job)?, stored_digest(result)?))
        };
        entries.iter().map(pair).collect()
    }
}

/// An id becomes part of a key, so it must not spell another one.
fn checked(id: &str) -> Result<&str, QueueError> {
    if id.len() != ID_DIGITS || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(QueueError::NoBatch(id.chars().take(80).collect()));
    }
    Ok(id)
}

pub(super) fn stored_digest(text: &str) -> Result<Digest, QueueError> {
    text.parse()
        .map_err(|error| QueueError::malformed("a digest", error))
}
