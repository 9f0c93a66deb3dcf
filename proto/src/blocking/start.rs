//! Sends a plan to a cluster, and starts its batch.

use anyhow::Result;
use proofmark_model::{Blobs, Digest};
use proofmark_plan::Plan;

use super::{Remote, Store, if_found};
use crate::{BatchStatus, CallError, Client, Order};

impl Remote {
    pub fn start(
        &self,
        plan: &Plan,
        blobs: &Store,
        key: String,
        no_cache: bool,
    ) -> Result<BatchStatus> {
        self.upload(plan, blobs, async |client, plan| {
            client
                .submit(&Order {
                    no_cache,
                    ..Order::new(key.clone(), plan)
                })
                .await
        })
    }

    /// Sends a plan and its blobs, as far as the coordinator lacks them, and calls `begin` with its digest.
    pub fn upload(
        &self,
        plan: &Plan,
        blobs: &Store,
        begin: impl AsyncFn(&Client, Digest) -> Result<BatchStatus, CallError>,
    ) -> Result<BatchStatus> {
        let digest = (blobs as &dyn Blobs).put_json(plan)?;
        let content = blobs.at_hand(&[plan.blobs(), vec![digest]].concat());
        let attempt = || {
            self.call(async |client| client.upload(&content).await)?;
            self.call(async |client| begin(client, digest).await)
        };
        // Retry once, since a blob that the coordinator just had may have been deleted with another batch.
        if_found(attempt())?.map_or_else(attempt, Ok)
    }
}
