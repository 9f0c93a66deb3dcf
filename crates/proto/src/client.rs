//! Calls to a coordinator. Each is tried once, and each may be repeated safely.

mod batches;
mod blobs;
mod work;

use std::error::Error;
use std::time::Duration;
use std::{fmt, iter};

use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status};

use crate::KEEPALIVE;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// Connects when first used, and again after each break. Clones share the connection.
#[derive(Clone)]
pub struct Client {
    channel: Channel,
    authorization: Option<AsciiMetadataValue>,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("`{0}` is not a coordinator's URL; write it as http://HOST:PORT")]
    Url(String),
    #[error("the token must be printable ASCII")]
    Token,
}

impl Client {
    /// Needs a tokio runtime. The `http://` of `url` may be left out.
    pub fn new(url: &str, token: Option<&str>) -> Result<Self, SetupError> {
        let address = url.strip_prefix("http://").unwrap_or(url);
        let endpoint = Endpoint::from_shared(format!("http://{address}")).ok();
        let channel = endpoint
            .filter(|endpoint| endpoint.uri().path() == "/")
            .ok_or_else(|| SetupError::Url(url.into()))?
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .connect_lazy();
        let bearer = token.map(|token| format!("Bearer {}", token.trim()).parse());
        Ok(Self {
            channel,
            authorization: bearer.transpose().map_err(|_| SetupError::Token)?,
        })
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.set_timeout(CALL_TIMEOUT);
        if let Some(value) = self.authorization.clone() {
            request.metadata_mut().insert("authorization", value);
        }
        request
    }
}

#[derive(Debug)]
pub struct CallError(Status);

impl CallError {
    /// Whether the coordinator or its Redis is out of reach, so that the call may succeed later.
    /// A broken connection shows as any of these codes; the coordinator refuses with none of them.
    pub fn is_outage(&self) -> bool {
        let broken_connection = self.0.source().is_some();
        broken_connection
            || matches!(
                self.0.code(),
                Code::Unavailable
                    | Code::DeadlineExceeded
                    | Code::Cancelled
                    | Code::Aborted
                    | Code::Internal
                    | Code::Unknown
            )
    }

    pub fn code(&self) -> Code {
        self.0.code()
    }
}

impl From<Status> for CallError {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let causes = iter::successors(self.0.source(), |&error| error.source());
        match (causes.last(), self.0.message()) {
            (Some(cause), _) => write!(f, "{cause}"),
            (None, "") => self.code().fmt(f),
            (None, message) => f.write_str(message),
        }
    }
}

impl Error for CallError {}

/// The pauses between tries during an outage.
#[derive(Default)]
pub struct Backoff {
    pause: Duration,
}

impl Backoff {
    pub fn is_fresh(&self) -> bool {
        self.pause.is_zero()
    }

    pub async fn pause(&mut self) {
        self.pause = (self.pause * 2).clamp(Duration::from_millis(50), Duration::from_secs(2));
        tokio::time::sleep(self.pause).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_plain_address_is_a_url() {
        for url in ["http://127.0.0.1:1", "http://[::1]:1/", "localhost:1"] {
            assert!(Client::new(url, None).is_ok(), "{url}");
        }
        for url in ["", "https://localhost:1", "redis://localhost", "a b"] {
            assert!(Client::new(url, None).is_err(), "{url}");
        }
    }
}
