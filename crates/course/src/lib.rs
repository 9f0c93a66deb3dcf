//! A course as the teacher wrote it: assignments, settings and submissions, named by content.

mod assignment;
mod blob;
mod input;
pub mod settings;

pub use assignment::{Assignment, Course, Entry, Submission, Test};
pub use blob::{BlobError, Blobs, Digest, Files, MemoryBlobs};
pub use input::{Args, Input};
pub use settings::Settings;
