//! The coordinator's blobs behind the blocking `Blobs` trait, with a bounded cache in memory.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use proofmark_model::{BlobError, Blobs, Digest};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::de::Error;
use tokio::runtime::Handle;
use tonic::Code;

use crate::{CallError, Client, Owner};

/// Kept small so that the cache is not split into shards, each too small for a large blob.
const EXPECTED_BLOBS: usize = 32;

/// The overhead of a cache entry, rounded up.
const ENTRY_BYTES: u64 = 128;

/// A cache keyed by owner as well as digest, since a job must not find another owner's blob here.
pub struct BlobCache(Cache<(Owner, Digest), Arc<[u8]>, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<(Owner, Digest), Arc<[u8]>> for BySize {
    fn weight(&self, _: &(Owner, Digest), bytes: &Arc<[u8]>) -> u64 {
        bytes.len() as u64 + ENTRY_BYTES
    }
}

impl BlobCache {
    pub fn new(bytes: u64) -> Arc<Self> {
        Arc::new(Self(Cache::with_weighter(EXPECTED_BLOBS, bytes, BySize)))
    }

    pub fn bytes(&self) -> u64 {
        self.0.weight()
    }
}

/// The blobs of the owner for whom the client acts. Use it only on threads that may block.
pub struct RemoteBlobs {
    client: Client,
    runtime: Handle,
    cache: Arc<BlobCache>,
    made: Mutex<BTreeSet<Digest>>,
}

impl RemoteBlobs {
    pub fn new(client: Client, runtime: Handle, cache: Arc<BlobCache>) -> Self {
        Self {
            client,
            runtime,
            cache,
            made: Mutex::default(),
        }
    }

    /// The digests of all blobs that were stored through this value.
    pub fn into_made(self) -> Vec<Digest> {
        Vec::from_iter(
            self.made
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }

    fn key(&self, digest: Digest) -> (Owner, Digest) {
        (self.client.owner().clone(), digest)
    }
}

impl Blobs for RemoteBlobs {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        self.cache.0.get_or_insert_with(&self.key(digest), || {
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
        self.cache.0.insert(self.key(digest), bytes);
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        made.insert(digest);
        Ok(digest)
    }
}

/// Rejected content must not be reported as an outage, or its job would be retried for ever.
fn blob_error(error: &CallError) -> BlobError {
    if error.is_outage() || error.code() == Code::Unauthenticated {
        BlobError::Unavailable(error.to_string())
    } else {
        BlobError::Malformed(serde_json::Error::custom(error))
    }
}
