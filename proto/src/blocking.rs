//! A blocking client of a coordinator, which retries during an outage. The commands and the web pages use it.

mod erase;
mod fetched;
mod start;
mod store;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backon::Retryable;
use proofmark_plan::Plan;
use tokio::runtime::{Handle, Runtime};
use tonic::Code;

use crate::{BACKOFF, BatchStatus, CallError, Client, Owner};
pub use erase::{Action, Step, erase};
pub use fetched::Fetched;
pub use store::Store;

/// How long an outage is retried: long enough for a restart, and short enough to notice a wrong address.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Remote {
    client: Client,
    handle: Handle,
    _runtime: Option<Runtime>,
    name: String,
    /// Once this is set, an outage of any length is waited out, and this is told when one begins.
    on_outage: OnceLock<fn(&str)>,
}

impl Remote {
    /// Starts a runtime of its own, on which `connect` makes the client of the coordinator at `url`.
    pub fn new(url: &str, connect: impl FnOnce() -> Result<Client>) -> Result<Self> {
        let runtime = Runtime::new()?;
        let _inside = runtime.enter();
        Ok(Self {
            name: format!("the coordinator at {url}"),
            _runtime: Some(runtime),
            ..Self::inside(connect()?)
        })
    }

    /// Makes a client on the tokio runtime that this thread belongs to.
    pub fn inside(client: Client) -> Self {
        Self {
            client,
            handle: Handle::current(),
            _runtime: None,
            name: "the coordinator".into(),
            on_outage: OnceLock::new(),
        }
    }

    /// Makes every later call wait out an outage of any length. `warn` is told when one begins.
    pub fn wait_out_outages(&self, warn: fn(&str)) {
        self.on_outage.get_or_init(|| warn);
    }

    pub fn acting_for(mut self, owner: Owner) -> Self {
        self.client = self.client.acting_for(owner);
        self
    }

    /// Fetches the batch's status, and returns a client that acts for the batch's owner.
    pub fn at(self, batch: &str) -> Result<(Self, BatchStatus)> {
        let status = self.call(async |client| client.status(batch).await)?;
        Ok((self.acting_for(status.owner.clone()), status))
    }

    pub fn call<T>(&self, call: impl AsyncFn(&Client) -> Result<T, CallError>) -> Result<T> {
        let complaint = || format!("{} does not serve", self.name);
        let (warn, mut first_failure) = (self.on_outage.get(), None);
        let is_retried = |error: &CallError| {
            if error.is_throttled() || !error.is_outage() {
                return error.is_throttled();
            }
            if let (Some(warn), None) = (warn, first_failure) {
                warn(&format!("{}: {error}; waiting for it", complaint()));
            }
            first_failure.get_or_insert_with(Instant::now).elapsed() <= PATIENCE || warn.is_some()
        };
        let attempts = (|| call(&self.client)).retry(BACKOFF).when(is_retried);
        match self.handle.block_on(attempts) {
            Err(error) if error.is_outage() => Err(error).context(complaint()),
            answer => Ok(answer?),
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

fn if_found<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.downcast_ref().map(CallError::code) == Some(Code::NotFound) => Ok(None),
        answer => answer.map(Some),
    }
}
