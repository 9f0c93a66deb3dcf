//! Blobs, one key each, apart for each owner.

use proofmark_course::Digest;
use proofmark_proto::Owner;
use proofmark_proto::parcel::{Blob, PARCEL_BYTES};

use super::{Queue, Time, scripts};
use crate::QueueError;

/// How many blobs one round trip asks about.
const PAGE: usize = 1000;

/// How long a blob stays that no batch holds.
const UNHELD_SECONDS: u64 = 2 * 3600;

/// Who stores a blob, which decides whether a full Redis takes it.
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

    /// The first of `digests`, and as many after it as fill a parcel.
    pub async fn load_some(
        &self,
        owner: &Owner,
        digests: &[Digest],
    ) -> Result<Vec<Blob>, QueueError> {
        let mut script = scripts::LOAD.at(Time::Redis);
        script.arg(owner.name()).arg(PARCEL_BYTES);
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
