//! The files of a program that waits for its jobs, in a fraction of the memory that a map takes.

use proofmark_model::{Digest, Files};

use serde::{Deserialize, Serialize};

/// It is ordered and stored as its `Files` are.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Files", into = "Files")]
pub(crate) struct Program(Box<[(Box<str>, Digest)]>);

impl Program {
    pub fn files(&self) -> Files {
        self.0
            .iter()
            .map(|(name, digest)| (name.to_string(), *digest))
            .collect()
    }
}

impl From<&Files> for Program {
    fn from(files: &Files) -> Self {
        let files = files
            .iter()
            .map(|(name, &digest)| (name.as_str().into(), digest));
        // Collecting would leave room for more, and shrinking that leaves holes in the heap.
        let mut exact = Vec::with_capacity(files.len());
        exact.extend(files);
        Self(exact.into())
    }
}

impl From<Files> for Program {
    fn from(files: Files) -> Self {
        Self::from(&files)
    }
}

impl From<Program> for Files {
    fn from(program: Program) -> Self {
        program.files()
    }
}
