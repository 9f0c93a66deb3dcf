//! Lines of the source, and the constructs on them that cannot be modelled.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A line of the source, as an index into [`crate::Program::lines`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At(pub u16);

impl At {
    /// The maximum number of lines with code. The interpreter uses higher values as its own
    /// markers.
    pub const LIMIT: usize = 30_000;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub number: u32,
}

/// A construct that proofmark cannot model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct Unsupported {
    pub what: String,
    /// It has no file if the construct stands on no one line.
    pub line: Line,
    #[serde(default)]
    pub kind: UnsupportedKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnsupportedKind {
    /// A call of a library function that does not match its prototype. The real program gets garbage from it.
    MismatchedCall,
    /// A compiler flag, for which the line is not to blame.
    Flag,
    #[default]
    Other,
}

impl Unsupported {
    pub fn new(what: impl Into<String>, line: Line) -> Self {
        let (what, kind) = (what.into(), UnsupportedKind::Other);
        Self { what, line, kind }
    }
}

impl From<String> for Unsupported {
    fn from(what: String) -> Self {
        Self::new(what, Line::default())
    }
}

impl From<&str> for Unsupported {
    fn from(what: &str) -> Self {
        what.to_owned().into()
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line.file.is_empty() {
            true => f.write_str(&self.what),
            false => write!(f, "{}, at {}", self.what, self.line),
        }
    }
}

/// Where a build keeps the teacher's files.
pub const PROVIDED_FOLDER: &str = "provided";

impl Line {
    /// Whether the line is in one of the author's own files, rather than a provided file or a
    /// system header.
    pub fn is_own(&self) -> bool {
        !self
            .file
            .strip_prefix(PROVIDED_FOLDER)
            .unwrap_or(&self.file)
            .starts_with('/')
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} of {}", self.number, self.file)
    }
}
