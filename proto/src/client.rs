//! Calls to a coordinator. Each is tried once, and each may be repeated safely.

mod batches;
mod blobs;
mod work;

use std::error::Error;
use std::time::Duration;
use std::{fmt, io, iter};

use backon::ExponentialBuilder;
use hyper_util::rt::TokioIo;
use tokio::io::DuplexStream;
use tokio::sync::mpsc;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Code, Request, Status};

use crate::chunk::CHUNK_BYTES;
use crate::{KEEPALIVE, OWNER_HEADER, Owner};
pub use batches::ResultPage;

/// The header that tells a rate-limited caller how many seconds to wait.
pub const RETRY_AFTER: &str = "retry-after";

/// The pauses between retries during an outage. They never run out, so each caller decides when to give up.
pub const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(2))
    .without_max_times();

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// A gRPC client. It connects on first use, and reconnects when the connection breaks. Clones share
/// the connection.
#[derive(Clone)]
pub struct Client {
    channel: Channel,
    authorization: Option<AsciiMetadataValue>,
    owner: Owner,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("`{0}` is not a coordinator's URL; write it as http://HOST:PORT or https://HOST:PORT")]
    Url(String),
    #[error("the token must be printable ASCII")]
    Token,
    #[error("--tls-ca is given, but `{0}` does not use TLS; write it as https://HOST:PORT")]
    Plain(String),
    #[error("cannot set up TLS; give the coordinator's authority, in PEM, with --tls-ca")]
    Tls(#[from] tonic::transport::Error),
}

impl Client {
    /// Needs a tokio runtime. `url` may omit `http://`. An `https://` coordinator must have a
    /// certificate from the CA `authority`, given in PEM, or with `None` from a CA that the system
    /// trusts.
    pub fn new(url: &str, authority: Option<&[u8]>) -> Result<Self, SetupError> {
        let (scheme, address) = url.split_once("://").unwrap_or(("http", url));
        let endpoint = Endpoint::from_shared(format!("{scheme}://{address}")).ok();
        let endpoint = endpoint
            .filter(|endpoint| endpoint.uri().path() == "/")
            .ok_or_else(|| SetupError::Url(url.into()))?
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE);
        let tls = ClientTlsConfig::new().timeout(CONNECT_TIMEOUT);
        let endpoint = match (scheme, authority.map(Certificate::from_pem)) {
            ("https", Some(authority)) => endpoint.tls_config(tls.ca_certificate(authority))?,
            ("https", None) => endpoint.tls_config(tls.with_native_roots())?,
            ("http", None) => endpoint,
            ("http", Some(_)) => return Err(SetupError::Plain(url.into())),
            _ => return Err(SetupError::Url(url.into())),
        };
        Ok(Self::over(endpoint.connect_lazy()))
    }

    /// Makes a client for a coordinator in this process. The coordinator must serve each pipe that
    /// the receiver yields.
    pub fn in_process() -> (Self, mpsc::UnboundedReceiver<DuplexStream>) {
        let (sender, pipes) = mpsc::unbounded_channel();
        let connect = tower::service_fn(move |_| {
            let (near, far) = tokio::io::duplex(CHUNK_BYTES);
            let sent = sender
                .send(far)
                .map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe));
            std::future::ready(sent.map(|()| TokioIo::new(near)))
        });
        let endpoint = Endpoint::from_static("http://localhost");
        (
            Self::over(endpoint.connect_with_connector_lazy(connect)),
            pipes,
        )
    }

    fn over(channel: Channel) -> Self {
        Self {
            channel,
            authorization: None,
            owner: Owner::default(),
        }
    }

    pub fn with_token(mut self, token: Option<&str>) -> Result<Self, SetupError> {
        let bearer = token.map(|token| format!("Bearer {}", token.trim()).parse());
        self.authorization = bearer.transpose().map_err(|_| SetupError::Token)?;
        Ok(self)
    }

    /// A client whose calls act for `owner`. A course's token already implies its owner.
    pub fn acting_for(&self, owner: Owner) -> Self {
        Self {
            owner,
            ..self.clone()
        }
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.owner
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.set_timeout(CALL_TIMEOUT);
        if let Some(value) = self.authorization.clone() {
            request.metadata_mut().insert("authorization", value);
        }
        if self.owner != Owner::default() {
            let owner = self.owner.name().parse().expect("an owner's name is plain");
            request.metadata_mut().insert(OWNER_HEADER, owner);
        }
        request
    }
}

#[derive(Debug)]
pub struct CallError(Status);

impl CallError {
    /// Whether the call may succeed later, because the coordinator or its Redis is unreachable or
    /// the caller is rate-limited. A broken connection can show as any of the codes below, and the
    /// coordinator uses none of them to reject a request.
    pub fn is_outage(&self) -> bool {
        let broken_connection = self.0.source().is_some();
        broken_connection
            || self.is_throttled()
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

    pub fn is_throttled(&self) -> bool {
        self.0.metadata().contains_key(RETRY_AFTER)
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

#[cfg(test)]
mod tests {
    use backon::BackoffBuilder;

    use super::*;

    #[test]
    fn the_pauses_grow_to_a_limit_and_go_on() {
        let pause = |retry| BACKOFF.build().nth(retry);
        assert_eq!(pause(0), Some(Duration::from_millis(50)));
        assert!(pause(1) > pause(0));
        assert_eq!(pause(100_000), Some(Duration::from_secs(2)));
    }

    #[tokio::test]
    async fn only_a_plain_address_is_a_url() {
        for url in ["http://127.0.0.1:1", "http://[::1]:1/", "localhost:1"] {
            assert!(Client::new(url, None).is_ok(), "{url}");
        }
        for url in ["", "https://localhost:1/a", "redis://localhost", "a b"] {
            assert!(Client::new(url, None).is_err(), "{url}");
        }
    }
}
