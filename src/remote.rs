//! How the commands that act on a batch reach their coordinator.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use proofmark_course::{BlobError, Blobs, Digest, MemoryBlobs};
use proofmark_plan::{JobKind, Results};
use proofmark_proto::{Backoff, BatchStatus, CallError, Client, RemoteBlobs};
use proofmark_report::printable;
use tokio::runtime::Runtime;

pub const DEFAULT_COORDINATOR: &str = "127.0.0.1:7410";

/// Long enough for a restart, and short enough to notice a wrong address.
const PATIENCE: Duration = Duration::from_secs(5);

const BLOB_CACHE_BYTES: u64 = 256 << 20;

#[derive(clap::Args, Clone)]
pub struct Address {
    /// The coordinator's gRPC address
    #[arg(long, value_name = "URL", env = "PROOFMARK_COORDINATOR")]
    #[arg(default_value = DEFAULT_COORDINATOR)]
    pub coordinator: String,
    /// The coordinator's token, if it has one
    #[arg(long, env = "PROOFMARK_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
}

/// A batch on a cluster.
#[derive(clap::Args)]
pub struct Target {
    /// The id that `submit` printed
    pub batch: String,
    #[command(flatten)]
    pub address: Address,
}

/// A coordinator, called from code that blocks.
pub struct Remote {
    client: Client,
    runtime: Runtime,
    url: String,
    /// Whether to wait out an outage of any length.
    is_persistent: AtomicBool,
}

impl Remote {
    pub fn new(address: &Address) -> Result<Self> {
        let runtime = Runtime::new()?;
        let _inside = runtime.enter();
        Ok(Self {
            client: Client::new(&address.coordinator, address.token.as_deref())?,
            runtime,
            url: address.coordinator.clone(),
            is_persistent: AtomicBool::new(false),
        })
    }

    /// From now on it waits out any outage.
    pub fn persist(&self) {
        self.is_persistent.store(true, Ordering::Relaxed);
    }

    pub fn call<T>(&self, call: impl AsyncFn(&Client) -> Result<T, CallError>) -> Result<T> {
        self.retry(CallError::is_outage, || {
            self.runtime.block_on(call(&self.client))
        })
    }

    fn retry<T, E: std::error::Error + Send + Sync + 'static>(
        &self,
        is_outage: impl Fn(&E) -> bool,
        attempt: impl Fn() -> Result<T, E>,
    ) -> Result<T> {
        let (mut first_failure, mut backoff) = (None, Backoff::default());
        loop {
            let error = match attempt() {
                Err(error) if is_outage(&error) => error,
                answer => return Ok(answer?),
            };
            let outage = first_failure.get_or_insert_with(Instant::now).elapsed();
            let complaint = format!("the coordinator at {} does not serve", self.url);
            let is_persistent = self.is_persistent.load(Ordering::Relaxed);
            if !is_persistent && outage > PATIENCE {
                return Err(anyhow::Error::new(error).context(complaint));
            }
            if is_persistent && backoff.is_fresh() {
                let warning = format!("warning: {complaint}: {error}; waiting for it");
                eprintln!("{}", printable(&warning));
            }
            self.runtime.block_on(backoff.pause());
        }
    }

    pub fn blobs(&self) -> Store<'_> {
        let runtime = self.runtime.handle().clone();
        Store {
            remote: self,
            local: MemoryBlobs::default(),
            far: RemoteBlobs::new(self.client.clone(), runtime, BLOB_CACHE_BYTES),
        }
    }
}

/// Keeps what is put here until a batch is started, and asks the coordinator for all else.
pub struct Store<'r> {
    remote: &'r Remote,
    pub local: MemoryBlobs,
    far: RemoteBlobs,
}

impl Blobs for Store<'_> {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        let is_outage = |error: &BlobError| matches!(error, BlobError::Unavailable(_));
        let far = || self.remote.retry(is_outage, || self.far.get(digest));
        self.local.get(digest).or_else(|_| {
            far().map_err(|error| {
                error
                    .downcast()
                    .unwrap_or_else(|other| BlobError::Unavailable(format!("{other:#}")))
            })
        })
    }

    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError> {
        self.local.put(bytes)
    }
}

/// The results of one batch that have been fetched so far.
#[derive(Default)]
pub struct Fetched {
    pub results: Results,
    counts: BTreeMap<JobKind, u64>,
}

impl Fetched {
    /// Catches up with `status` on the jobs of these kinds. Says whether any were new.
    pub fn update(
        &mut self,
        remote: &Remote,
        status: &BatchStatus,
        kinds: &[JobKind],
    ) -> Result<bool> {
        let before = self.results.len();
        for (&kind, jobs) in &status.progress.kinds {
            let count = self.counts.entry(kind).or_default();
            while kinds.contains(&kind) && *count < jobs.done {
                let page =
                    remote.call(async |client| client.results(&status.id, kind, *count).await)?;
                anyhow::ensure!(
                    !page.is_empty(),
                    "Redis has lost results of batch {}; submit the course again",
                    status.id
                );
                *count += page.len() as u64;
                self.results.extend(page);
            }
        }
        Ok(self.results.len() > before)
    }
}
