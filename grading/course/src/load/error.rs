//! Why a course does not load.

use std::io;
use std::path::Path;

use proofmark_model::BlobError;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{place}: {problem}\n  help: {fix}")]
    Mistake {
        /// A path, with `:LINE` where there is one.
        place: String,
        problem: String,
        fix: String,
    },
    #[error(transparent)]
    Store(#[from] BlobError),
}

/// A file of the teacher's, or a line of it.
#[derive(Clone, Debug)]
pub struct Place(String);

impl Place {
    pub fn of(path: &Path) -> Self {
        Self(path.display().to_string())
    }

    pub fn at(path: &Path, line: usize) -> Self {
        Self(format!("{}:{line}", path.display()))
    }

    pub fn at_byte(path: &Path, text: &[u8], offset: usize) -> Self {
        let before = text.iter().take(offset);
        Self::at(path, 1 + before.filter(|&&byte| byte == b'\n').count())
    }

    pub fn mistake(&self, problem: impl Into<String>, fix: impl Into<String>) -> LoadError {
        LoadError::Mistake {
            place: self.0.clone(),
            problem: problem.into(),
            fix: fix.into(),
        }
    }
}

pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> LoadError {
    move |error| {
        let fix = "check that it exists, and that you may read it";
        Place::of(path).mistake(format!("cannot be read: {error}"), fix)
    }
}
