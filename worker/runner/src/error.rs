//! The grader's own errors. None of them ever gives a student a zero.

use std::fmt::Display;
use std::io;

use proofmark_model::BlobError;

use proofmark_sandbox::{SandboxError, is_full_disk};

/// Why this machine cannot grade.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "gcc is not on the PATH; install it, on Debian and Ubuntu as the packages `gcc` and `libc6-dev`"
    )]
    NoCompiler,
    #[error(
        "the compiler cannot build and run a first program in the sandbox (is `libc6-dev` installed?):\n{0}"
    )]
    Compiler(String),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("cannot use the temporary folder: {0}")]
    Folder(#[from] io::Error),
}

/// Why a job has no outcome.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error(transparent)]
    Blob(#[from] BlobError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("cannot use the temporary folder: {0}")]
    Folder(#[source] io::Error),
    #[error("the job's own files filled the disk of the temporary folder")]
    FilledDisk,
    /// The teacher's checker gave no answer.
    #[error("{0}")]
    Checker(String),
    #[error("{0}")]
    Internal(String),
}

impl From<io::Error> for JobError {
    fn from(error: io::Error) -> Self {
        if is_full_disk(&error) {
            SandboxError::FullDisk.into()
        } else {
            Self::Folder(error)
        }
    }
}

impl From<StartError> for JobError {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Sandbox(error) => error.into(),
            StartError::Folder(error) => error.into(),
            other => Self::internal(other),
        }
    }
}

impl JobError {
    pub fn internal(message: impl Display) -> Self {
        Self::Internal(message.to_string())
    }

    /// An outage says nothing about the job, and should use up none of its attempts.
    pub fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Blob(BlobError::Unavailable(_)) | Self::Sandbox(SandboxError::FullDisk)
        )
    }
}

/// `None` if a blob is gone: it was erased, has expired, or was lost with a cache.
pub(crate) fn unless_missing<T>(result: Result<T, JobError>) -> Result<Option<T>, JobError> {
    match result {
        Err(JobError::Blob(BlobError::Missing(_))) => Ok(None),
        other => other.map(Some),
    }
}
