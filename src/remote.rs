//! How the commands that act on a batch reach their coordinator.

mod fetched;
mod finish;
mod start;
mod store;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use proofmark_plan::Plan;
use proofmark_proto::{Backoff, BatchStatus, CallError, Client, Owner};
use proofmark_report::printable;
use tokio::runtime::{Handle, Runtime};
use tonic::Code;

use crate::server::tls;
pub use fetched::Fetched;
pub use start::announce;
pub use store::Store;

pub const DEFAULT_COORDINATOR: &str = "127.0.0.1:7410";

/// How long an outage is retried: long enough for a restart, and short enough to notice a wrong address.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args, Clone)]
pub struct Address {
    /// The coordinator's gRPC address, with https:// for TLS
    #[arg(long, value_name = "URL", env = "PROOFMARK_COORDINATOR")]
    #[arg(default_value = DEFAULT_COORDINATOR)]
    pub coordinator: String,
    /// A course's token or the operators', if the coordinator has any
    #[arg(long, env = "PROOFMARK_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The authority behind the coordinator's certificate, in PEM [default: the system's]
    #[arg(long, value_name = "FILE", env = "PROOFMARK_TLS_CA")]
    pub tls_ca: Option<PathBuf>,
}

impl Address {
    /// Needs a tokio runtime.
    pub fn client(&self) -> Result<Client> {
        let authority = tls::read("tls-ca", self.tls_ca.as_deref())?;
        Ok(Client::new(&self.coordinator, authority.as_deref())?
            .with_token(self.token.as_deref())?)
    }
}

/// A course on a cluster.
#[derive(clap::Args)]
pub struct Course {
    /// With the operators' token: the course to act for, whose token then sees the batch
    #[arg(long, value_name = "COURSE", env = "PROOFMARK_OWNER")]
    owner: Option<Owner>,
    #[command(flatten)]
    address: Address,
}

impl Course {
    pub fn open(self) -> Result<Remote> {
        Ok(Remote::new(&self.address)?.acting_for(self.owner.unwrap_or_default()))
    }
}

/// A batch on a cluster.
#[derive(clap::Args)]
pub struct Target {
    /// The id that `submit` printed
    pub batch: String,
    #[command(flatten)]
    pub address: Address,
}

impl Target {
    pub fn open(&self) -> Result<(Remote, BatchStatus)> {
        Remote::new(&self.address)?.at(&self.batch)
    }
}

/// A blocking client of a coordinator.
pub struct Remote {
    client: Client,
    handle: Handle,
    _runtime: Option<Runtime>,
    name: String,
    /// Whether to wait out an outage of any length.
    is_persistent: AtomicBool,
}

impl Remote {
    pub fn new(address: &Address) -> Result<Self> {
        let runtime = Runtime::new()?;
        let _inside = runtime.enter();
        Ok(Self {
            name: format!("the coordinator at {}", address.coordinator),
            _runtime: Some(runtime),
            ..Self::inside(address.client()?)
        })
    }

    /// Makes a client on the tokio runtime that this thread belongs to.
    pub fn inside(client: Client) -> Self {
        Self {
            client,
            handle: Handle::current(),
            _runtime: None,
            name: "the coordinator".into(),
            is_persistent: AtomicBool::new(false),
        }
    }

    fn acting_for(mut self, owner: Owner) -> Self {
        self.client = self.client.acting_for(owner);
        self
    }

    /// Fetches the batch's status, and returns a client that acts for the batch's owner.
    pub fn at(self, batch: &str) -> Result<(Self, BatchStatus)> {
        let status = self.call(async |client| client.status(batch).await)?;
        Ok((self.acting_for(status.owner.clone()), status))
    }

    pub fn call<T>(&self, call: impl AsyncFn(&Client) -> Result<T, CallError>) -> Result<T> {
        let (mut first_failure, mut backoff) = (None, Backoff::default());
        loop {
            match self.handle.block_on(call(&self.client)) {
                Err(error) if error.is_throttled() => {}
                Err(error) if error.is_outage() => {
                    let complaint = format!("{} does not serve", self.name);
                    let is_persistent = self.is_persistent.load(Ordering::Relaxed);
                    if is_persistent && first_failure.is_none() {
                        let warning = format!("warning: {complaint}: {error}; waiting for it");
                        eprintln!("{}", printable(&warning));
                    }
                    if first_failure.get_or_insert_with(Instant::now).elapsed() > PATIENCE
                        && !is_persistent
                    {
                        return Err(anyhow::Error::new(error).context(complaint));
                    }
                }
                answer => return Ok(answer?),
            }
            self.handle.block_on(backoff.pause());
        }
    }

    pub fn plan(&self, batch: &BatchStatus) -> Result<Plan> {
        self.call(async |client| client.download_json(batch.plan).await)
    }

    /// Deletes a batch. A missing batch is not an error, since an earlier call whose reply was lost may have deleted
    /// it.
    pub fn purge(&self, batch: &str) -> Result<()> {
        if_found(self.call(async |client| client.purge(batch).await)).map(drop)
    }

    pub fn blobs(&self) -> Store<'_> {
        Store::new(self)
    }
}

pub fn if_found<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.downcast_ref().map(CallError::code) == Some(Code::NotFound) => Ok(None),
        answer => answer.map(Some),
    }
}
