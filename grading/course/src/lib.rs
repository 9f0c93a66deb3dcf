//! A course as the teacher wrote it: assignments, settings and submissions, named by content.

mod assignment;
mod error;
mod folder;
mod identity;
mod load;
mod register;
mod sheet;
mod students;
pub mod text;
mod valid_inputs;

pub use assignment::{Assignment, Course, Entry, Submission, Test};
pub use error::LoadError;
pub use identity::{Groups, LostZeros, Numbering, People, letters, words};
pub use load::names;
pub use load::{Loaded, load, load_assignments, load_files, load_submissions, unpack};
pub use register::{Account, Fate, Late, Override, Receipt, Register, Student, folded};
pub use sheet::{Line, Sheet};
pub use students::{EARLIER, StudentRule, is_earlier};
pub use valid_inputs::{GrammarTexts, Undescribed};
