//! A build that fails by the fault of the files' author, and not of the grader.

use proofmark_model::verdict::Build;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildFailure {
    #[error("{0}")]
    Error(String),
    #[error("{0}")]
    Rejected(String),
}

pub type Built<T> = Result<T, BuildFailure>;

impl From<BuildFailure> for Build {
    fn from(failure: BuildFailure) -> Self {
        match failure {
            BuildFailure::Error(message) => Self::Error { message },
            BuildFailure::Rejected(message) => Self::Rejected { message },
        }
    }
}
