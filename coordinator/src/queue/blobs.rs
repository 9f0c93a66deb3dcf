//! The blob store. Each blob has its own key, and each owner has its own namespace.

use proofmark_model::Digest;
use proofmark_proto::Owner;
use proofmark_proto::chunk::{Blob, CHUNK_BYTES};

use super::{Queue, Time, scripts};
use crate::QueueError;

/// How many blobs one round trip asks about.
const PAGE: usize = 1000;

/// The time to live of a blob that no batch holds.
const UNHELD_SECONDS: u64 = 2 * 3600;

/// Where a blob comes from, which decides whether a full Redis accepts it.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    NewBatch,
    Job,
}

impl Queue {
    pub async fn missing(
        &self,
        owner: &Owner,
        digests: &[Digest],
    ) -> Result<Vec<Digest>, QueueError> {
        let mut missing = Vec::new();
        for page in digests.chunks(PAGE) {
            let mut pipeline = redis::pipe();
            for digest in page {
                pipeline.exists(format!("proofmark:blob:{owner}:{digest}"));
            }
            let stored = pipeline.query_async(&mut self.redis.clone()).await;
            let stored: Vec<bool> = self.noting_outage(stored)?;
            let absent = page.iter().zip(stored).filter(|(_, stored)| !stored);
            missing.extend(absent.map(|(digest, _)| digest));
        }
        Ok(missing)
    }

    /// Each blob must have been checked against its digest.
    pub async fn store(
        &self,
        owner: &Owner,
        blobs: &[Blob],
        origin: Origin,
    ) -> Result<(), QueueError> {
        if blobs.is_empty() {
            return Ok(());
        }
        let mut script = match origin {
            Origin::NewBatch => scripts::STORE_NEW.at(Time::Redis),
            Origin::Job => scripts::STORE_MADE.at(Time::Redis),
        };
        script.arg(owner.name()).arg(UNHELD_SECONDS);
        for (digest, bytes) in blobs {
            script.arg(digest.to_string()).arg(&**bytes);
        }
        self.run(&script).await
    }

    /// Loads a prefix of `digests`: at least one blob, and about enough to fill a chunk.
    pub async fn load_some(
        &self,
        owner: &Owner,
        digests: &[Digest],
    ) -> Result<Vec<Blob>, QueueError> {
        let mut script = scripts::LOAD.at(Time::Redis);
        script.arg(owner.name()).arg(CHUNK_BYTES);
        for digest in digests.iter().take(PAGE) {
            script.arg(digest.to_string());
        }
        let found: Vec<Option<Vec<u8>>> = self.run(&script).await?;
        let blobs = digests.iter().zip(found);
        blobs
            .map(|(&digest, bytes)| Ok((digest, bytes.ok_or(QueueError::NoBlob(digest))?.into())))
            .collect()
    }

    pub(super) async fn load_one(&self, owner: &Owner, digest: Digest) -> Result<Blob, QueueError> {
        let blob = self.load_some(owner, &[digest]).await?.pop();
        blob.ok_or(QueueError::NoBlob(digest))
    }
}
