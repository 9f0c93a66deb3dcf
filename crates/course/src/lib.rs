//! A course as the teacher wrote it: assignments, settings and submissions, named by content.

mod assignment;
mod blob;
mod drawing;
mod excerpt;
mod identity;
mod input;
mod load;
mod numbers;
mod output;
mod register;
pub mod settings;
mod sheet;
mod sources;
mod students;
pub mod text;

pub use assignment::{Assignment, Course, Entry, Submission, Test};
pub use blob::{BlobError, Blobs, Digest, Files, MemoryBlobs};
pub use drawing::{Arrow, Drawing, Heap, HeapNode};
pub use excerpt::{excerpts, readable};
pub use identity::{Groups, LostZeros, Numbering, People, letters, words};
pub use input::{Args, Input};
pub use load::names;
pub use load::{LoadError, Loaded, UNTIMED, load, load_assignments, load_files, load_submissions};
pub use numbers::{Number, Numbers};
pub use output::{DefaultValidator, OutputRule, OutputRuleError};
pub use register::{Account, Fate, Late, Override, Receipt, Register, Student, folded};
pub use settings::Settings;
pub use sheet::{Line, Sheet};
pub use sources::{SourceRule, TestPattern, is_archive, is_cpp_source, is_header, is_source};
pub use students::{EARLIER, StudentRule, is_earlier};
