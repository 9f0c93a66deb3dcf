//! Deleting batches, on request or when they expire.
//!
//! A batch disappears at once. What it held goes into the trash, which any coordinator empties in
//! small steps. So a large batch never blocks Redis, and a coordinator that dies leaks nothing.

use super::batches::checked;
use super::{Queue, Time, scripts};
use crate::QueueError;

impl Queue {
    pub async fn purge(&self, batch: &str, now: Time) -> Result<(), QueueError> {
        self.run::<()>(scripts::PURGE.at(now).arg(checked(batch)?))
            .await?;
        tracing::info!(%batch, "purged a batch");
        self.empty_trash().await
    }

    /// Deletes expired batches, and also what batches held before they restarted.
    pub async fn expire(&self, now: Time) -> Result<(), QueueError> {
        while let Some(keep) = self.settings.keep {
            let mut script = scripts::PURGE.at(now);
            let expired: Vec<String> = self
                .run(script.arg("").arg(keep.as_millis() as u64))
                .await?;
            if expired.is_empty() {
                break;
            }
            for batch in expired {
                tracing::info!(%batch, "a batch expired");
            }
        }
        self.empty_trash().await
    }

    pub(super) async fn empty_trash(&self) -> Result<(), QueueError> {
        while self.run(&scripts::REAP.at(Time::Redis)).await? {}
        Ok(())
    }
}
