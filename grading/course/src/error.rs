//! Why a course does not load.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use proofmark_model::BlobError;

/// The limit for a submission's id, which is that for a folder's name.
pub const MOST_ID_BYTES: usize = 255;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("{place}: {problem}\n  help: {fix}")]
    Mistake {
        place: Place,
        problem: String,
        fix: String,
    },
    #[error(
        "the submission's id: it could not be a folder's name\n  \
         help: use 1 to {MOST_ID_BYTES} bytes, without `/` or a control character"
    )]
    InvalidId,
    #[error(transparent)]
    Store(#[from] BlobError),
}

impl LoadError {
    /// Changes the path that the message names, for a course that was loaded from a temporary folder.
    pub fn map_path(mut self, rename: impl FnOnce(&Path) -> Option<PathBuf>) -> Self {
        if let Self::Mistake { place, .. } = &mut self
            && let Some(path) = rename(&place.path)
        {
            place.path = path;
        }
        self
    }
}

/// A file of the teacher's, or a line of it.
#[derive(Clone, Debug)]
pub struct Place {
    pub path: PathBuf,
    line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

impl Place {
    pub fn of(path: &Path) -> Self {
        Self {
            path: path.into(),
            line: None,
        }
    }

    pub fn at(path: &Path, line: usize) -> Self {
        Self {
            path: path.into(),
            line: Some(line),
        }
    }

    pub fn at_byte(path: &Path, text: &[u8], offset: usize) -> Self {
        let before = text.iter().take(offset);
        Self::at(path, 1 + before.filter(|&&byte| byte == b'\n').count())
    }

    pub fn mistake(&self, problem: impl Into<String>, fix: impl Into<String>) -> LoadError {
        LoadError::Mistake {
            place: self.clone(),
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
