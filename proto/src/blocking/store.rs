//! The blobs that a command reads and makes.

use std::sync::Arc;

use anyhow::Result;
use proofmark_model::{BlobError, Blobs, Digest, MemoryBlobs};

use super::{Remote, if_found};
use crate::chunk::Blob;

/// The most blobs in one call. A retried call fetches all of them again.
const PAGE: usize = 2000;

/// Keeps new blobs in memory until a batch is started. Any other blob is fetched from the coordinator, once.
pub struct Store<'r> {
    remote: &'r Remote,
    local: MemoryBlobs,
}

impl<'r> Store<'r> {
    pub(super) fn new(remote: &'r Remote) -> Self {
        Self {
            remote,
            local: MemoryBlobs::default(),
        }
    }

    /// Returns those of these blobs that are in memory.
    pub fn at_hand(&self, digests: &[Digest]) -> Vec<Blob> {
        let blob = |&digest| Some((digest, self.local.get(digest).ok()?));
        digests.iter().filter_map(blob).collect()
    }

    /// Fetches these blobs in bulk, which saves a call for each.
    pub fn prefetch(&self, mut digests: Vec<Digest>) -> Result<()> {
        digests.retain(|&digest| self.local.get(digest).is_err());
        for page in digests.chunks(PAGE) {
            for bytes in self
                .remote
                .call(async |client| client.download(page).await)?
            {
                self.local.put(&bytes)?;
            }
        }
        Ok(())
    }
}

impl Blobs for Store<'_> {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        if_found(self.prefetch(vec![digest]))
            .map_err(|error| BlobError::Unavailable(format!("{error:#}")))?;
        self.local.get(digest)
    }

    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError> {
        self.local.put(bytes)
    }
}
