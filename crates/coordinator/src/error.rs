//! Why the queue does not open, or a call on it fails.

use proofmark_course::Digest;
use redis::{ErrorKind, RedisError, ServerErrorKind};
use tonic::{Code, Status};

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("the Redis URL is malformed; write it as redis://HOST:PORT")]
    Url,
    #[error("this is Redis {0}, but proofmark needs 7.0 or later")]
    Version(String),
    #[error(
        "Redis holds proofmark's data in format {found}, but this version reads format {known}; \
         run the version that wrote it, or use an empty database"
    )]
    Format { found: String, known: u32 },
    #[error(transparent)]
    Queue(#[from] QueueError),
}

#[derive(Debug, thiserror::Error)]
pub enum QueueError {
    #[error("Redis is unavailable: {0}")]
    Unavailable(RedisError),
    #[error("Redis refused a command: {0}")]
    Refused(RedisError),
    #[error("Redis is full and takes no new batch; raise its `maxmemory`")]
    Full,
    #[error(
        "Redis has `maxmemory-policy {0}`, which drops jobs silently; set `maxmemory-policy noeviction`"
    )]
    Evicting(String),
    #[error("there is no batch `{0}`; give the id that `submit` printed")]
    NoBatch(String),
    #[error("content {0} is missing from the store")]
    NoBlob(Digest),
    #[error("{0}; use one version of proofmark on the whole cluster")]
    Malformed(String),
}

impl QueueError {
    pub(crate) fn malformed(what: &str, error: impl std::fmt::Display) -> Self {
        Self::Malformed(format!("cannot read {what}: {error}"))
    }
}

impl From<RedisError> for QueueError {
    fn from(error: RedisError) -> Self {
        match (error.code(), error.kind()) {
            (Some("OOM"), _) => Self::Full,
            (Some("NOAUTH" | "WRONGTYPE"), _)
            | (
                _,
                ErrorKind::AuthenticationFailed
                | ErrorKind::Server(ServerErrorKind::ResponseError | ServerErrorKind::NoPerm),
            ) => Self::Refused(error),
            _ => Self::Unavailable(error),
        }
    }
}

/// Clients try again after `Unavailable`, and after none of the others.
impl From<QueueError> for Status {
    fn from(error: QueueError) -> Self {
        let code = match error {
            QueueError::Unavailable(_) | QueueError::Refused(_) => Code::Unavailable,
            QueueError::Full => Code::ResourceExhausted,
            QueueError::Evicting(_) => Code::FailedPrecondition,
            QueueError::NoBatch(_) | QueueError::NoBlob(_) => Code::NotFound,
            QueueError::Malformed(_) => Code::InvalidArgument,
        };
        Self::new(code, error.to_string())
    }
}
