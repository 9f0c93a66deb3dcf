//! Keeps a program from being built twice. A runner holds its recent builds, which mostly serves the references, and
//! the `test` job stores a submission's build for the `proof` job, which may run on another machine.

use std::sync::Arc;

use proofmark_model::{Digest, Files};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::error::unless_missing;
use crate::{Binary, Built, JobContext, JobError, Variant, deflate, driver};

/// The size of the cache. An introductory program takes about 10 KiB.
const KEPT_BYTES: u64 = 16 << 20;
const KEPT_PROGRAMS: usize = 1000;
/// A larger program, such as a static one, is built again where it is needed.
const STORED_BYTES: usize = 256 << 10;

type Kept = (Variant, Arc<[u8]>);

/// The cache, keyed by a hash of everything that gcc is given.
pub(crate) struct Builds(Cache<Digest, Kept, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<Digest, Kept> for BySize {
    fn weight(&self, _: &Digest, (_, bytes): &Kept) -> u64 {
        (size_of::<Digest>() + bytes.len()) as u64
    }
}

impl Default for Builds {
    fn default() -> Self {
        Self(Cache::with_weighter(KEPT_PROGRAMS, KEPT_BYTES, BySize))
    }
}

impl JobContext<'_> {
    /// Builds a submission or the reference, unless that was done before. `flags` follow the assignment's.
    pub(crate) fn build_once(
        &self,
        files: &Files,
        variant: Variant,
        flags: &[&str],
    ) -> Result<Built<Binary>, JobError> {
        if variant == Variant::Plain
            && flags.is_empty()
            && let Some(mut binary) = self.opaque_binary(files)?
        {
            binary.files = files.clone();
            return Ok(Ok(binary));
        }
        let given = (
            self.build_key(files)?,
            variant as u8,
            flags,
            self.contract(),
        );
        let key = Digest::of(&serde_json::to_vec(&given).map_err(JobError::internal)?);
        let mut known = self.runner.builds.0.get(&key);
        if known.is_none() && variant == Variant::Plain && flags.is_empty() {
            known = self.load_build(files)?;
        }
        let mut built = match known {
            Some((variant, bytes)) => Ok(Binary::restore(self.folder()?, variant, &bytes)?),
            None => driver::build(self, files, variant, flags)?,
        };
        if let Ok(binary) = &mut built {
            binary.files = files.clone();
            (self.runner.builds.0).insert(key, (binary.variant, binary.bytes()?.into()));
        }
        Ok(built)
    }

    /// Stores a plain build for a later job, which finds it in its `stored_build`.
    pub(crate) fn store_build(&self, binary: &Binary) -> Result<Option<Digest>, JobError> {
        let bytes = binary.bytes()?;
        // Workers of one toolchain can run each other's programs, unless those are built for one processor.
        let is_portable = !self.flags().iter().any(|flag| flag.ends_with("=native"));
        let is_worth_it = binary.variant == Variant::Plain && bytes.len() <= STORED_BYTES;
        ((is_portable && is_worth_it).then(|| deflate::put(self.blobs, &bytes))).transpose()
    }

    fn load_build(&self, files: &Files) -> Result<Option<Kept>, JobError> {
        let Some((_, digest)) = self.stored_build.as_ref().filter(|(own, _)| own == files) else {
            return Ok(None);
        };
        let bytes = unless_missing(deflate::get(self.blobs, *digest))?;
        Ok(bytes.map(|bytes| (Variant::Plain, bytes.into())))
    }
}
