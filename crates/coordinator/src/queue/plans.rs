//! What the queue needs of stored plans, and a cache of that.

use std::sync::Arc;

use proofmark_course::Digest;
use proofmark_plan::Schedule;
use proofmark_proto::Owner;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::Queue;
use crate::QueueError;

/// Measured in the plans' JSON.
const PLAN_CACHE_BYTES: u64 = 512 << 20;

/// So few that the cache is not split into shards, each too small for a large plan.
const EXPECTED_PLANS: usize = 32;

/// Keeps the number of small plans in bounds.
const LEAST_WEIGHT: u64 = 16 << 10;

pub struct Planned {
    pub schedule: Schedule,
    /// What a batch on it must hold, with the plan itself.
    pub blobs: Vec<Digest>,
    json_bytes: u64,
}

pub type Plans = Cache<(Owner, Digest), Arc<Planned>, BySize>;

#[derive(Clone)]
pub struct BySize;

impl Weighter<(Owner, Digest), Arc<Planned>> for BySize {
    /// Even the largest plan must stay, or each of its jobs would read it again.
    fn weight(&self, _: &(Owner, Digest), plan: &Arc<Planned>) -> u64 {
        plan.json_bytes.clamp(LEAST_WEIGHT, PLAN_CACHE_BYTES / 2)
    }
}

pub fn cache() -> Plans {
    Cache::with_weighter(EXPECTED_PLANS, PLAN_CACHE_BYTES, BySize)
}

impl Queue {
    pub(super) async fn plan(
        &self,
        owner: &Owner,
        digest: Digest,
    ) -> Result<Arc<Planned>, QueueError> {
        let read = async {
            let (_, json) = self.load_one(owner, digest).await?;
            let json_bytes = json.len() as u64;
            // A large plan takes long enough to hold up other workers' renewals.
            let read = tokio::task::spawn_blocking(move || Schedule::from_json(&json)).await;
            let read = read.map_err(|error| QueueError::malformed("the plan", error))?;
            let (schedule, mut blobs) =
                read.map_err(|error| QueueError::malformed("the plan", error))?;
            blobs.push(digest);
            Ok(Arc::new(Planned {
                schedule,
                blobs,
                json_bytes,
            }))
        };
        self.plans
            .get_or_insert_async(&(owner.clone(), digest), read)
            .await
    }
}
