//! Blobs that are stored compressed.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use proofmark_model::{Blobs, Digest};

use crate::JobError;

pub(crate) fn put(blobs: &dyn Blobs, bytes: &[u8]) -> Result<Digest, JobError> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes)?;
    Ok(blobs.put(&encoder.finish()?)?)
}

pub(crate) fn get(blobs: &dyn Blobs, digest: Digest) -> Result<Vec<u8>, JobError> {
    let mut bytes = Vec::new();
    DeflateDecoder::new(&blobs.get(digest)?[..]).read_to_end(&mut bytes)?;
    Ok(bytes)
}
