//! The worker's slots. Each claims a job, runs it to its end, and claims the next.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::BackoffBuilder;
use prometheus::proto::MetricFamily;
use proofmark_proto::monitoring::Observed;
use proofmark_proto::{
    BACKOFF, BlobCache, CallError, Claimant, Client, LONGEST_WAIT, Lease, WorkerState,
};
use tokio::sync::{RwLock, watch};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::metrics::Metrics;
use crate::{Fault, Grader, Settings};

pub struct Worker<G> {
    pub(crate) client: Client,
    pub(crate) grader: G,
    pub(crate) blobs: Arc<BlobCache>,
    pub(crate) metrics: Metrics,
    /// Each running job holds a read lock. A job that must run alone holds the write lock.
    pub(crate) run_lock: RwLock<()>,
    pub(crate) draining: watch::Receiver<bool>,
    pub(crate) claimant: Claimant,
    pub(crate) slots: NonZeroUsize,
    in_outage: AtomicBool,
}

impl<G: Grader> Worker<G> {
    /// Once `draining` turns true, the worker takes no new job.
    pub fn new(
        client: Client,
        grader: G,
        settings: Settings,
        draining: watch::Receiver<bool>,
    ) -> Arc<Self> {
        let claimant = Claimant {
            kinds: settings.kinds(),
            name: settings.name,
            toolchain: grader.toolchain().into(),
        };
        let metrics = Metrics::new(&claimant.kinds);
        metrics.slots.set(settings.slots.get() as i64);
        Arc::new(Self {
            blobs: BlobCache::new(settings.blob_cache_bytes),
            client,
            grader,
            metrics,
            run_lock: RwLock::new(()),
            draining,
            claimant,
            slots: settings.slots,
            in_outage: AtomicBool::new(false),
        })
    }

    /// Runs until the worker has drained. It fails only if the coordinator rejects this worker.
    pub async fn run(self: Arc<Self>) -> Result<(), CallError> {
        let slots = (0..self.slots.get()).map(|_| self.clone().slot());
        let ends = tokio::select! {
            ends = JoinSet::from_iter(slots).join_all() => ends,
            never = self.keep_beating() => match never {},
        };
        self.beat(WorkerState::Gone).await;
        ends.into_iter().collect()
    }

    async fn slot(self: Arc<Self>) -> Result<(), CallError> {
        let mut draining = self.draining.clone();
        let (mut pauses, mut pause) = (BACKOFF.build(), None);
        loop {
            let claim = async {
                if let Some(pause) = pause {
                    sleep(pause).await;
                }
                self.wait_for_room().await;
                // While disconnected, ask for an immediate reply, to learn quickly that the
                // coordinator is back.
                let wait = match self.metrics.connected.get() == 1 {
                    true => LONGEST_WAIT,
                    false => Duration::ZERO,
                };
                self.client.claim(&self.claimant, wait).await
            };
            let claimed = tokio::select! {
                biased;
                _ = draining.wait_for(|&draining| draining) => return Ok(()),
                claimed = claim => claimed,
            };
            self.track_connection(&claimed);
            let has_failed = match claimed {
                Ok(Some(lease)) => self.run_leases(lease).await.is_err(),
                Ok(None) => false,
                Err(error) if error.is_outage() => true,
                Err(error) => return Err(error),
            };
            (pause, pauses) = match has_failed {
                true => (pauses.next(), pauses),
                false => (None, BACKOFF.build()),
            };
        }
    }

    /// Runs a job, and then each job whose lease comes with the reply to the previous one.
    async fn run_leases(self: &Arc<Self>, mut lease: Lease) -> Result<(), Fault> {
        while let Some(next) = self.attempt(&lease).await? {
            lease = next;
        }
        Ok(())
    }

    async fn wait_for_room(&self) {
        for (retries, pause) in BACKOFF.build().enumerate() {
            if self.grader.has_room() {
                break;
            }
            if retries == 0 {
                tracing::warn!("the disk is full, so this slot takes no job; make room in TMPDIR");
            }
            sleep(pause).await;
        }
    }

    /// Tracks whether the coordinator is reachable, and logs the start and end of an outage once
    /// for all slots.
    pub(crate) fn track_connection<T>(&self, answer: &Result<T, CallError>) {
        let outage = answer.as_ref().err().filter(|error| error.is_outage());
        let was_in_outage = self.in_outage.swap(outage.is_some(), Ordering::Relaxed);
        self.metrics.connected.set(answer.is_ok().into());
        match outage {
            Some(error) if !was_in_outage => tracing::warn!("waiting for the coordinator: {error}"),
            None if was_in_outage => tracing::info!("the coordinator answers"),
            _ => {}
        }
    }
}

impl<G: Grader> Observed for Worker<G> {
    /// Whether the worker is connected to a coordinator and takes jobs.
    async fn is_ready(&self) -> bool {
        self.metrics.connected.get() == 1 && self.state() == WorkerState::Ready
    }

    async fn metrics(&self) -> Vec<MetricFamily> {
        self.metrics.blob_cache.set(self.blobs.bytes() as i64);
        self.metrics.disk_full.set((!self.grader.has_room()).into());
        self.metrics.gather()
    }
}
