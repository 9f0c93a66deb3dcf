//! The abstract heaps of a shape certificate.
//!
//! They are large and repetitive, so they are stored as postcard, compressed by gzip and encoded in Base64.

use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use proofmark_shape::State;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// The most bytes that are decompressed. Longer data is truncated, and so fails to parse.
const MAX_BYTES: u64 = 256 << 20;

/// The states of the outermost call, followed by those of each recursive call. A recursive call's list begins with its
/// entry state.
#[derive(Clone, Debug, PartialEq)]
pub struct Heaps(pub Vec<Vec<State>>);

impl Serialize for Heaps {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = postcard::to_allocvec(&self.0).map_err(ser::Error::custom)?;
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(4));
        let packed = encoder.write_all(&bytes).and_then(|()| encoder.finish());
        serializer.serialize_str(&BASE64_STANDARD.encode(packed.map_err(ser::Error::custom)?))
    }
}

impl<'de> Deserialize<'de> for Heaps {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let packed = BASE64_STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(de::Error::custom)?;
        let mut bytes = Vec::new();
        GzDecoder::new(&packed[..])
            .take(MAX_BYTES)
            .read_to_end(&mut bytes)
            .map_err(de::Error::custom)?;
        postcard::from_bytes(&bytes)
            .map(Self)
            .map_err(de::Error::custom)
    }
}
