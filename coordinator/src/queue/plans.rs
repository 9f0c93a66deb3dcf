//! The parts of stored plans that the queue needs, and a cache of them.

use std::sync::Arc;

use proofmark_model::Digest;
use proofmark_plan::Schedule;
use proofmark_proto::Owner;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::Queue;
use crate::QueueError;

/// The cache's capacity, measured in bytes of the plans' JSON.
const PLAN_CACHE_BYTES: u64 = 512 << 20;

/// Kept small so that the cache is not split into shards, each too small for a large plan.
const EXPECTED_PLANS: usize = 32;

/// The minimum weight of an entry, which limits the number of small plans.
const LEAST_WEIGHT: u64 = 16 << 10;

pub struct CachedPlan {
    pub schedule: Schedule,
    /// The blobs that a batch with this plan must hold, including the plan itself.
    pub blobs: Vec<Digest>,
    json_bytes: u64,
}

pub type Plans = Cache<(Owner, Digest), Arc<CachedPlan>, BySize>;

#[derive(Clone)]
pub struct BySize;

impl Weighter<(Owner, Digest), Arc<CachedPlan>> for BySize {
    /// The weight is capped so that even the largest plan stays cached. Otherwise each of its jobs
    /// would parse it again.
    fn weight(&self, _: &(Owner, Digest), plan: &Arc<CachedPlan>) -> u64 {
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
    ) -> Result<Arc<CachedPlan>, QueueError> {
        let read = async {
            let (_, json) = self.load_one(owner, digest).await?;
            let json_bytes = json.len() as u64;
            // Parsing a large plan is slow enough to delay lease renewals, so it runs on a blocking
            // thread.
            let read = tokio::task::spawn_blocking(move || Schedule::from_json(&json)).await;
            let read = read.map_err(|error| QueueError::malformed("the plan", error))?;
            let (schedule, mut blobs) =
                read.map_err(|error| QueueError::malformed("the plan", error))?;
            blobs.push(digest);
            Ok(Arc::new(CachedPlan {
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
