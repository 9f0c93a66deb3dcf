//! Content-addressed bytes. Jobs and results name files by digest, so each is stored and sent once.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The BLAKE3 hash of some bytes, written in hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest([u8; 32]);

/// Files by relative path, with `/` between folders.
pub type Files = BTreeMap<String, Digest>;

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// A seed for random choices that must be the same wherever this content is graded.
    pub fn seed(&self) -> u64 {
        self.0[..8]
            .iter()
            .fold(0, |seed, &byte| seed << 8 | u64::from(byte))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = blake3::HexError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        blake3::Hash::from_hex(hex).map(|hash| Self(hash.into()))
    }
}

impl TryFrom<String> for Digest {
    type Error = blake3::HexError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        hex.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error("content {0} is missing from the store")]
    Missing(Digest),
    #[error("stored content is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
    /// The store cannot be reached. This is not the fault of the job that tried to use it.
    #[error("the content store is unavailable: {0}")]
    Unavailable(String),
}

/// A store of bytes by digest: a folder for `grade`, the coordinator for a worker.
pub trait Blobs: Send + Sync {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError>;
    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError>;
}

impl dyn Blobs + '_ {
    pub fn get_json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T, BlobError> {
        Ok(serde_json::from_slice(&self.get(digest)?)?)
    }

    pub fn put_json<T: Serialize>(&self, value: &T) -> Result<Digest, BlobError> {
        self.put(&serde_json::to_vec(value)?)
    }
}

#[derive(Default)]
pub struct MemoryBlobs(Mutex<HashMap<Digest, Arc<[u8]>>>);

impl Blobs for MemoryBlobs {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        let blobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        blobs
            .get(&digest)
            .cloned()
            .ok_or(BlobError::Missing(digest))
    }

    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError> {
        let digest = Digest::of(bytes);
        let mut blobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        blobs.entry(digest).or_insert_with(|| bytes.into());
        Ok(digest)
    }
}
