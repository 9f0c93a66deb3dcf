//! Each slot claims a job, sees it through, and claims the next.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use prometheus::proto::MetricFamily;
use proofmark_proto::{
    Backoff, BlobCache, CallError, Claimant, Client, LONGEST_WAIT, Lease, WorkerState,
};
use tokio::sync::{RwLock, watch};
use tokio::task::JoinSet;

use crate::metrics::Metrics;
use crate::{Fault, Grader, Settings};

pub struct Worker<G> {
    pub(crate) client: Client,
    pub(crate) grader: G,
    pub(crate) blobs: Arc<BlobCache>,
    pub(crate) metrics: Metrics,
    /// Jobs share it, and one that must run alone takes it whole.
    pub(crate) floor: RwLock<()>,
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
            floor: RwLock::new(()),
            draining,
            claimant,
            slots: settings.slots,
            in_outage: AtomicBool::new(false),
        })
    }

    /// Works until it has drained. Only a coordinator that refuses this worker is an error.
    pub async fn run(self: Arc<Self>) -> Result<(), CallError> {
        let slots = (0..self.slots.get()).map(|_| self.clone().slot());
        let ends = tokio::select! {
            ends = JoinSet::from_iter(slots).join_all() => ends,
            never = self.keep_beating() => match never {},
        };
        self.beat(WorkerState::Gone).await;
        ends.into_iter().collect()
    }

    /// Whether it is in touch with a coordinator, and takes jobs.
    pub fn is_ready(&self) -> bool {
        self.metrics.connected.get() == 1 && self.state() == WorkerState::Ready
    }

    pub fn metrics(&self) -> Vec<MetricFamily> {
        self.metrics.blob_cache.set(self.blobs.bytes() as i64);
        self.metrics.disk_full.set((!self.grader.has_room()).into());
        self.metrics.gather()
    }

    async fn slot(self: Arc<Self>) -> Result<(), CallError> {
        let mut draining = self.draining.clone();
        let mut backoff = Backoff::default();
        let mut pause = false;
        loop {
            let claim = async {
                if pause {
                    backoff.pause().await;
                } else {
                    backoff = Backoff::default();
                }
                self.wait_for_room().await;
                // Out of touch, ask for an answer at once, to know when the coordinator is back.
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
            self.note(&claimed);
            pause = match claimed {
                Ok(Some(lease)) => self.follow(lease).await.is_err(),
                Ok(None) => false,
                Err(error) if error.is_outage() => true,
                Err(error) => return Err(error),
            };
        }
    }

    /// Sees a job through, and each that comes with the answer to the one before.
    async fn follow(self: &Arc<Self>, mut lease: Lease) -> Result<(), Fault> {
        while let Some(next) = self.attempt(&lease).await? {
            lease = next;
        }
        Ok(())
    }

    async fn wait_for_room(&self) {
        let mut backoff = Backoff::default();
        while !self.grader.has_room() {
            if backoff.is_fresh() {
                tracing::warn!("the disk is full, so this slot takes no job; make room in TMPDIR");
            }
            backoff.pause().await;
        }
    }

    /// Logs the beginning and the end of an outage, once for all slots.
    pub(crate) fn note<T>(&self, answer: &Result<T, CallError>) {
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
