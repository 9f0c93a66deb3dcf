//! Where claims wait for a job.
//!
//! Claims that could take the same jobs stand in one line. Only the first asks Redis when a job is
//! announced, and when it leaves, the next asks at once. So a job costs the same among any number of idle slots.

use std::sync::Arc;

use proofmark_plan::JobKind;
use proofmark_proto::Claimant;
use quick_cache::sync::Cache;
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};

/// A line that is forgotten only splits in two.
const MOST_LINES: usize = 256;

/// By toolchain and kinds.
type Lines = Cache<(String, Vec<JobKind>), Arc<Mutex<()>>>;

pub struct WaitingRoom {
    pub announcements: Notify,
    lines: Lines,
}

impl WaitingRoom {
    pub fn new() -> Self {
        Self {
            announcements: Notify::new(),
            lines: Cache::new(MOST_LINES),
        }
    }

    /// Waits until the claimant is the first of its line, which it then is until it drops the guard.
    pub async fn turn(&self, claimant: &Claimant) -> OwnedMutexGuard<()> {
        let key = (claimant.toolchain.clone(), claimant.kinds.clone());
        let Ok(line) = self
            .lines
            .get_or_insert_with(&key, || Ok::<_, std::convert::Infallible>(Arc::default()));
        line.lock_owned().await
    }
}
