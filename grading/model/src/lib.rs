//! The values that grading and the verifier share: digests, inputs, settings, the output rule and verdicts.
//!
//! The checker depends on this crate, so it holds no code that reads a course's files.

mod blob;
mod drawing;
mod excerpt;
mod grammars;
mod input;
mod method;
mod numbers;
mod obstacle;
mod output;
mod result_parts;
mod rules;
pub mod settings;
mod sources;
pub mod verdict;

pub use blob::{BlobError, Blobs, Digest, Files, MemoryBlobs};
pub use drawing::{Arrow, Drawing, Heap, HeapNode};
pub use excerpt::{excerpts, readable};
pub use grammars::{Grammars, InputSource};
pub use input::{Args, FileContents, Input};
pub use method::Method;
pub use numbers::{Number, Numbers};
pub use obstacle::Obstacle;
pub use output::{DefaultValidator, OutputRule, OutputRuleError, is_binary, is_text};
pub use result_parts::{Channel, ResultParts};
pub use rules::{BrokenRule, Construct, Rule, Rules};
pub use settings::Settings;
pub use sources::{
    SourceRule, TestPattern, archive_stem, has_extension, is_archive, is_cpp_source, is_header,
    is_makefile, is_source,
};
