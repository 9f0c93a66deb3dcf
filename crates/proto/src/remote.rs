//! The coordinator's blobs behind the blocking `Blobs` trait, with a bounded cache in memory.

use std::sync::Arc;

use proofmark_course::{BlobError, Blobs, Digest};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::de::Error;
use tokio::runtime::Handle;
use tonic::Code;

use crate::{CallError, Client};

/// So few that the cache is not split into shards, each too small for a large blob.
const EXPECTED_BLOBS: usize = 32;

/// What the cache spends on an entry beside its bytes, rounded up.
const ENTRY_BYTES: u64 = 128;

/// To be called only on threads that may block.
pub struct RemoteBlobs {
    client: Client,
    runtime: Handle,
    cache: Cache<Digest, Arc<[u8]>, BySize>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, Arc<[u8]>> for BySize {
    fn weight(&self, _: &Digest, bytes: &Arc<[u8]>) -> u64 {
        bytes.len() as u64 + ENTRY_BYTES
    }
}

impl RemoteBlobs {
    pub fn new(client: Client, runtime: Handle, cache_bytes: u64) -> Self {
        Self {
            client,
            runtime,
            cache: Cache::with_weighter(EXPECTED_BLOBS, cache_bytes, BySize),
        }
    }

    pub fn cached_bytes(&self) -> u64 {
        self.cache.weight()
    }
}

impl Blobs for RemoteBlobs {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        self.cache.get_or_insert_with(&digest, || {
            match self.runtime.block_on(self.client.download(&[digest])) {
                Ok(mut blobs) => Ok(blobs.remove(0)),
                Err(error) if error.code() == Code::NotFound => Err(BlobError::Missing(digest)),
                Err(error) => Err(blob_error(&error)),
            }
        })
    }

    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError> {
        let bytes = Arc::<[u8]>::from(bytes);
        let sent = self
            .runtime
            .block_on(self.client.upload_made(bytes.clone()));
        let digest = sent.map_err(|error| blob_error(&error))?;
        self.cache.insert(digest, bytes);
        Ok(digest)
    }
}

/// A refusal of the content must not pass for an outage, or its job would be tried for ever.
fn blob_error(error: &CallError) -> BlobError {
    if error.is_outage() || error.code() == Code::Unauthenticated {
        BlobError::Unavailable(error.to_string())
    } else {
        BlobError::Malformed(serde_json::Error::custom(error))
    }
}
