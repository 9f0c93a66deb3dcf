//! Batches, their jobs and their blobs, on Redis. `docs/cluster.md` lists the keys.

mod barrier;
mod batches;
mod blobs;
mod erasure;
mod fleet;
mod gauges;
mod leases;
mod open;
mod plans;
mod results;
mod retention;
mod scripts;
mod start;
mod survey;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use prometheus::proto::MetricFamily;
use proofmark_plan::JobKind;
use quick_cache::sync::Cache;
use redis::aio::{ConnectionManager, PubSub};
use redis::{Cmd, FromRedisValue, RedisResult, ScriptInvocation};

use crate::metrics::Metrics;
use crate::{QueueError, Settings};
pub use blobs::Origin;
pub use leases::Claim;

/// How often a job may fail before it ends as an internal error.
pub const ATTEMPTS: u32 = 3;

/// How many workers a job may lose before it ends as an internal error. Workers also die for
/// unrelated reasons, so this is more than `ATTEMPTS`.
pub const LOSSES: u32 = 5;

#[derive(Clone, Copy, Debug)]
pub enum Time {
    /// The current time on Redis's clock, which all coordinators share.
    Redis,
    Millis(u64),
}

/// The jobs of one kind, in all batches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// Queued or running.
    pub pending: i64,
    pub running: i64,
}

pub struct Queue {
    client: redis::Client,
    redis: ConnectionManager,
    settings: Settings,
    name: String,
    outages: AtomicU64,
    plans: plans::Plans,
    /// The leases that this coordinator granted, by token. This saves asking Redis for their jobs.
    granted: Cache<String, Arc<leases::LeaseInfo>>,
    metrics: Metrics,
}

impl Queue {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Succeeds if Redis answers.
    pub async fn ping(&self) -> Result<(), QueueError> {
        self.query(&redis::cmd("PING")).await
    }

    pub async fn load(&self) -> Result<BTreeMap<JobKind, Load>, QueueError> {
        let counts: Vec<(i64, i64)> = self.run(&scripts::COUNT.at(Time::Redis)).await?;
        let loads = counts
            .into_iter()
            .map(|(pending, running)| Load { pending, running });
        Ok(JobKind::ALL.into_iter().zip(loads).collect())
    }

    pub async fn metrics(&self) -> Vec<MetricFamily> {
        [gauges::gather(self).await, self.metrics.gather()].concat()
    }

    /// A connection on which Redis announces that a kind of job has become available.
    pub(crate) async fn announcements(&self) -> RedisResult<PubSub> {
        let mut connection = self.client.get_async_pubsub().await?;
        connection.subscribe("proofmark:work").await?;
        Ok(connection)
    }

    /// Names this coordinator's current epoch of unbroken service. Each call that finds Redis
    /// unavailable starts a new epoch, so that no job is blamed for a lease that expired during the
    /// outage.
    fn epoch(&self) -> String {
        format!("{}-{}", self.name, self.outages.load(Ordering::Relaxed))
    }

    fn lease_millis(&self) -> u64 {
        self.settings.lease.as_millis() as u64
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, QueueError> {
        self.noting_outage(command.query_async(&mut self.redis.clone()).await)
    }

    async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T, QueueError> {
        self.noting_outage(script.invoke_async(&mut self.redis.clone()).await)
    }

    fn noting_outage<T>(&self, answer: RedisResult<T>) -> Result<T, QueueError> {
        let answer = answer.map_err(QueueError::from);
        if let Err(QueueError::Unavailable(_)) = answer {
            self.outages.fetch_add(1, Ordering::Relaxed);
        }
        answer
    }
}
