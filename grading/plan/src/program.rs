//! A compact form of a waiting program's files, which takes a fraction of the memory of a map.

use proofmark_model::{Digest, Files};

use serde::{Deserialize, Serialize};

/// A program is ordered and serialized exactly like its `Files`.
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
        // `collect` would allocate spare capacity, and shrinking it would fragment the heap.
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
