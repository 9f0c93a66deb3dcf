//! The errors from opening the queue and from calls on it.

use proofmark_model::Digest;
use redis::{ErrorKind, RedisError, ServerErrorKind};
use tonic::{Code, Status};

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("the Redis URL is malformed; write it as redis://HOST:PORT, or with rediss:// for TLS")]
    Url,
    #[error("--redis-ca needs a certificate in PEM, and a URL that begins with rediss://: {0}")]
    Tls(RedisError),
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
    #[error("Redis is full and takes nothing new; purge a batch, or raise its `maxmemory`")]
    Full,
    #[error(
        "Redis has `maxmemory-policy {0}`, which drops jobs silently; set `maxmemory-policy noeviction`"
    )]
    Evicting(String),
    #[error(
        "there is no batch `{0}`; give the id that `submit` printed, unless it has expired or was purged"
    )]
    NoBatch(String),
    #[error(
        "the batch has {found} submissions, and this cluster takes {most}; split the course, or raise --max-submissions"
    )]
    TooMany { found: usize, most: usize },
    #[error(
        "the batch has more than the {0} MiB that this cluster takes; split the course, or raise --max-batch-mib"
    )]
    TooLarge(u64),
    #[error("this learner's key was used for another solution; a new solution takes a new key")]
    KeyTaken,
    #[error("batch {0} has changed meanwhile; try again")]
    Changed(String),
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

/// Clients retry after `Unavailable`, and after no other code given here.
impl From<QueueError> for Status {
    fn from(error: QueueError) -> Self {
        let code = match error {
            QueueError::Unavailable(_) | QueueError::Refused(_) => Code::Unavailable,
            QueueError::Full => Code::ResourceExhausted,
            QueueError::Evicting(_) | QueueError::Changed(_) => Code::FailedPrecondition,
            QueueError::TooMany { .. } | QueueError::TooLarge(_) => Code::OutOfRange,
            QueueError::KeyTaken => Code::AlreadyExists,
            QueueError::NoBatch(_) | QueueError::NoBlob(_) => Code::NotFound,
            QueueError::Malformed(_) => Code::InvalidArgument,
        };
        Self::new(code, error.to_string())
    }
}
