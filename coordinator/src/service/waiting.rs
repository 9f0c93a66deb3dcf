//! Wait queues for claims that found no job.
//!
//! Claims that could take the same jobs share a wait queue. When a job is announced only the first
//! of them asks Redis, and when that one leaves, the next asks at once. This avoids a thundering
//! herd: the cost of a job does not depend on the number of idle slots.

use std::sync::Arc;

use proofmark_plan::JobKind;
use proofmark_proto::Claimant;
use quick_cache::sync::Cache;
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};

/// The most wait queues that are kept. Evicting one is safe: new waiters start another.
const MOST_WAIT_QUEUES: usize = 256;

/// The wait queues, keyed by toolchain and job kinds.
type Queues = Cache<(String, Vec<JobKind>), Arc<Mutex<()>>>;

pub struct WaitQueues {
    pub announcements: Notify,
    queues: Queues,
}

impl WaitQueues {
    pub fn new() -> Self {
        Self {
            announcements: Notify::new(),
            queues: Cache::new(MOST_WAIT_QUEUES),
        }
    }

    /// Waits until the claimant is at the head of its wait queue. It stays there until the guard is
    /// dropped.
    pub async fn wait_for_head(&self, claimant: &Claimant) -> OwnedMutexGuard<()> {
        let key = (claimant.toolchain.clone(), claimant.kinds.clone());
        let Ok(queue) = self
            .queues
            .get_or_insert_with(&key, || Ok::<_, std::convert::Infallible>(Arc::default()));
        queue.lock_owned().await
    }
}
