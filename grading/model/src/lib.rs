//! The values that grading and the verifier share: digests, inputs, settings, the output rule and verdicts.
//!
//! The checker depends on this crate, so it holds no code that reads a course's files.

mod blob;
mod drawing;
mod excerpt;
mod input;
mod method;
mod numbers;
mod output;
pub mod settings;
mod sources;
pub mod verdict;

pub use blob::{BlobError, Blobs, Digest, Files, MemoryBlobs};
pub use drawing::{Arrow, Drawing, Heap, HeapNode};
pub use excerpt::{excerpts, readable};
pub use input::{Args, Input};
pub use method::Method;
pub use numbers::{Number, Numbers};
pub use output::{DefaultValidator, OutputRule, OutputRuleError};
pub use settings::Settings;
pub use sources::{
    SourceRule, TestPattern, archive_stem, has_extension, is_archive, is_cpp_source, is_header,
    is_source,
};
