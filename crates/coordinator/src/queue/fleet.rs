//! The workers, as their heartbeats tell of them, and the choice of a batch's toolchain.
//!
//! All results of a batch come from one toolchain. A batch whose toolchain is gone, as after an upgrade,
//! would wait for ever, so it starts over on one that is there.

use std::collections::BTreeMap;
use std::time::Duration;

use proofmark_plan::JobKind;
use proofmark_proto::{WorkerState, WorkerStatus};

use super::survey::Watched;
use super::{Queue, Time, scripts};
use crate::QueueError;

/// A busy machine may miss the heartbeats of a very short lease.
const LEAST_SILENCE: Duration = Duration::from_secs(10);

/// Each worker, and how long it has been there. Sorted by name.
pub struct Fleet(Vec<(WorkerStatus, Duration)>);

impl Fleet {
    pub fn workers(&self) -> impl Iterator<Item = &WorkerStatus> {
        self.0.iter().map(|(worker, _)| worker)
    }

    /// The toolchain that serves the most of these kinds, and of those the one with the most slots.
    pub fn leading(&self, kinds: &[JobKind]) -> Option<&str> {
        self.leading_since(kinds, Duration::ZERO)
            .map(|(toolchain, _)| toolchain)
    }

    /// Among the workers that have been there for `long`. Also gives how many kinds it serves.
    fn leading_since(&self, kinds: &[JobKind], long: Duration) -> Option<(&str, usize)> {
        let mut slots = BTreeMap::<&str, BTreeMap<JobKind, u64>>::new();
        for (worker, _) in self.0.iter().filter(|(_, there)| *there >= long) {
            for &kind in kinds.iter().filter(|&&kind| worker.serves(kind)) {
                *slots
                    .entry(&worker.toolchain)
                    .or_default()
                    .entry(kind)
                    .or_default() += u64::from(worker.slots);
            }
        }
        let best = slots
            .into_iter()
            .max_by_key(|(_, slots)| (slots.len(), slots.values().sum::<u64>()));
        best.map(|(toolchain, slots)| (toolchain, slots.len()))
    }

    /// The kinds of which the batch has queued jobs that no worker can take.
    pub fn unserved(&self, batch: &Watched) -> Vec<JobKind> {
        let queued = batch.waits.keys().copied();
        queued.filter(|&kind| !self.serves(batch, kind)).collect()
    }

    fn serves(&self, batch: &Watched, kind: JobKind) -> bool {
        self.workers()
            .any(|worker| worker.serves(kind) && worker.fits(&batch.status))
    }

    /// A toolchain that has been there for `long`, and serves what the batch lacks and all that its own
    /// still serves. So two that each serve a part never hand a batch back and forth.
    pub fn heir(&self, batch: &Watched, long: Duration) -> Option<&str> {
        let mut kinds = self.unserved(batch);
        if kinds.is_empty() {
            return None;
        }
        kinds.extend(
            batch
                .status
                .progress
                .kinds
                .keys()
                .filter(|&&kind| self.serves(batch, kind)),
        );
        let (toolchain, served) = self.leading_since(&kinds, long)?;
        (served == kinds.len()).then_some(toolchain)
    }
}

impl Queue {
    fn silence_millis(&self) -> u64 {
        self.settings.lease.max(LEAST_SILENCE).as_millis() as u64
    }

    pub async fn heartbeat(&self, worker: &WorkerStatus, now: Time) -> Result<(), QueueError> {
        let json = match worker.state {
            WorkerState::Gone => String::new(),
            _ => serde_json::to_string(worker).expect("a worker has only string keys"),
        };
        let mut script = scripts::HEARTBEAT.at(now);
        self.run(
            script
                .arg(&worker.name)
                .arg(json)
                .arg(self.silence_millis()),
        )
        .await
    }

    pub(crate) async fn fleet(&self, now: Time) -> Result<Fleet, QueueError> {
        let mut script = scripts::WORKERS.at(now);
        let found: Vec<(String, u64)> = self.run(script.arg(self.silence_millis())).await?;
        let mut workers = Vec::<(WorkerStatus, _)>::new();
        for (json, there) in found {
            let worker = serde_json::from_str(&json)
                .map_err(|error| QueueError::malformed("a worker", error))?;
            workers.push((worker, Duration::from_millis(there)));
        }
        workers.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        Ok(Fleet(workers))
    }

    /// Starts over each batch that has waited long for its toolchain, if another has been there all that
    /// time. After an outage of the whole cluster, the first worker to come back thus takes no batch away.
    pub async fn rescue(&self, now: Time) -> Result<(), QueueError> {
        let (wait, fleet) = (self.settings.toolchain_wait, self.fleet(now).await?);
        for batch in self.running(None, None, now).await?.oldest {
            let status = &batch.status;
            if batch.idle >= wait
                && status.running == 0
                && let Some(toolchain) = fleet.heir(&batch, wait)
                && self
                    .restart(status, status.plan, Some(toolchain), now)
                    .await?
            {
                self.metrics.restarts.inc();
                let (batch, gone) = (&status.id, status.toolchain.as_deref());
                tracing::warn!(%batch, gone, toolchain, "a batch starts over on another toolchain");
            }
        }
        Ok(())
    }
}
