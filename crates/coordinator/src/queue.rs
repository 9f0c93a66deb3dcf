//! Batches, their jobs and their blobs, on Redis. `docs/cluster.md` lists the keys.

mod barrier;
mod batches;
mod blobs;
mod leases;
mod open;
mod results;
mod scripts;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use prometheus::proto::MetricFamily;
use proofmark_plan::JobKind;
use redis::aio::{ConnectionManager, PubSub};
use redis::{Cmd, FromRedisValue, RedisResult, ScriptInvocation};

use crate::QueueError;
use crate::metrics::Metrics;
pub use blobs::Origin;
pub use leases::Claim;

/// How often a job may fail or lose its worker before it ends as an internal error.
pub const ATTEMPTS: u32 = 3;

const SCRAPE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug)]
pub enum Time {
    /// Now, by the one clock on which all coordinators agree.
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
    lease: Duration,
    name: String,
    outages: AtomicU64,
    plans: batches::Plans,
    metrics: Metrics,
}

impl Queue {
    /// How long a lease lasts after each renewal.
    pub fn lease(&self) -> Duration {
        self.lease
    }

    /// Succeeds if Redis answers.
    pub async fn ping(&self) -> Result<(), QueueError> {
        self.query(&redis::cmd("PING")).await
    }

    pub async fn load(&self) -> Result<BTreeMap<JobKind, Load>, QueueError> {
        let counts: HashMap<String, i64> = self.query(&Cmd::hgetall("proofmark:load")).await?;
        let load = |kind| {
            let count = |field| counts.get(&format!("{kind}:{field}")).map_or(0, |&n| n);
            let (pending, running) = (count("pending"), count("running"));
            (kind, Load { pending, running })
        };
        Ok(JobKind::ALL.map(load).into())
    }

    pub async fn metrics(&self) -> Vec<MetricFamily> {
        let load = tokio::time::timeout(SCRAPE_TIMEOUT, self.load()).await;
        self.metrics.gather(load.ok().and_then(Result::ok))
    }

    /// A connection on which Redis announces that a kind of job has become available.
    pub(crate) async fn announcements(&self) -> RedisResult<PubSub> {
        let mut connection = self.client.get_async_pubsub().await?;
        connection.subscribe("proofmark:work").await?;
        Ok(connection)
    }

    /// Names this coordinator's present stretch of service. Each call that Redis fails begins a
    /// new one, so that no job is blamed for a lease that lapsed around it.
    fn stretch(&self) -> String {
        format!("{}-{}", self.name, self.outages.load(Ordering::Relaxed))
    }

    fn lease_millis(&self) -> u64 {
        self.lease.as_millis() as u64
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
