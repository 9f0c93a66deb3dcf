//! Abstract heaps repeat each other, so a certificate holds them as JSON, compressed by gzip and then in Base64.

use std::io::BufWriter;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::Heaps;

impl Serialize for Heaps {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut packed = Vec::new();
        let writer = BufWriter::new(GzEncoder::new(&mut packed, Compression::new(4)));
        serde_json::to_writer(writer, &self.0).map_err(ser::Error::custom)?;
        serializer.serialize_str(&BASE64_STANDARD.encode(packed))
    }
}

impl<'de> Deserialize<'de> for Heaps {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let packed = BASE64_STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(de::Error::custom)?;
        let text =
            std::io::read_to_string(GzDecoder::new(&packed[..])).map_err(de::Error::custom)?;
        serde_json::from_str(&text)
            .map(Self)
            .map_err(de::Error::custom)
    }
}
