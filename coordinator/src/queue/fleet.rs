//! The workers as their heartbeats describe them, and the choice of a batch's toolchain.
//!
//! All results of a batch come from one toolchain. If that toolchain disappears, as after an
//! upgrade, the batch would wait for ever, so it restarts on a replacement toolchain.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proofmark_plan::{JobKind, Tool};
use proofmark_proto::{WorkerState, WorkerStatus};

use super::batches::RunningBatch;
use super::{Queue, Time, scripts};
use crate::QueueError;

/// The shortest silence after which a worker counts as gone. With a very short lease, a busy
/// machine could otherwise miss its heartbeats.
const LEAST_SILENCE: Duration = Duration::from_secs(10);

/// Each worker with its uptime, sorted by name.
pub struct Fleet(Vec<(WorkerStatus, Duration)>);

impl Fleet {
    pub fn workers(&self) -> impl Iterator<Item = &WorkerStatus> {
        self.0.iter().map(|(worker, _)| worker)
    }

    /// Keeps the workers that have all these tools.
    pub fn with_tools(&self, tools: &BTreeSet<Tool>) -> Self {
        let has_them = |(worker, _): &&(WorkerStatus, _)| {
            tools.iter().all(|tool| tool.is_in(&worker.toolchain))
        };
        Self(self.0.iter().filter(has_them).cloned().collect())
    }

    /// The toolchain that serves the most of these kinds. The number of slots breaks a tie.
    pub fn best_toolchain(&self, kinds: &[JobKind]) -> Option<&str> {
        self.best_toolchain_with_uptime(kinds, Duration::ZERO)
            .map(|(toolchain, _)| toolchain)
    }

    /// Like `best_toolchain`, among the workers with at least this `uptime`. Also returns how many
    /// of the kinds the toolchain serves.
    fn best_toolchain_with_uptime(
        &self,
        kinds: &[JobKind],
        uptime: Duration,
    ) -> Option<(&str, usize)> {
        let mut slots = BTreeMap::<&str, BTreeMap<JobKind, u64>>::new();
        for (worker, _) in self.0.iter().filter(|(_, up_for)| *up_for >= uptime) {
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

    /// The kinds for which the batch has queued jobs that no worker can take.
    pub fn unserved(&self, batch: &RunningBatch) -> Vec<JobKind> {
        let queued = batch.waits.keys().copied();
        queued.filter(|&kind| !self.serves(batch, kind)).collect()
    }

    fn serves(&self, batch: &RunningBatch, kind: JobKind) -> bool {
        self.workers()
            .any(|worker| worker.serves(kind) && worker.fits(&batch.status))
    }

    /// Finds a toolchain, among workers with at least this `uptime`, that serves both the batch's
    /// unserved kinds and those that its current toolchain still serves. Requiring both keeps two
    /// partial toolchains from passing a batch back and forth.
    pub fn replacement_toolchain(&self, batch: &RunningBatch, uptime: Duration) -> Option<&str> {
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
        let (toolchain, served) = self.best_toolchain_with_uptime(&kinds, uptime)?;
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
        for (json, up_for) in found {
            let worker = serde_json::from_str(&json)
                .map_err(|error| QueueError::malformed("a worker", error))?;
            workers.push((worker, Duration::from_millis(up_for)));
        }
        workers.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        Ok(Fleet(workers))
    }

    /// The workers that have the tools which a batch needs. There are none if its plan cannot be read.
    pub(super) async fn fleet_for(&self, fleet: &Fleet, batch: &RunningBatch) -> Fleet {
        match self.plan(&batch.status.owner, batch.status.plan).await {
            Ok(plan) => fleet.with_tools(&plan.schedule.tools()),
            Err(_) => Fleet(Vec::new()),
        }
    }

    /// Restarts each batch that has waited `toolchain_wait` for its toolchain, if a replacement has
    /// been up for all that time. So after an outage of the whole cluster, the first worker to
    /// return does not take over other toolchains' batches.
    pub async fn restart_stranded(&self, now: Time) -> Result<(), QueueError> {
        let (wait, fleet) = (self.settings.toolchain_wait, self.fleet(now).await?);
        for batch in self.running(None, None, now).await?.oldest {
            let status = &batch.status;
            if batch.idle >= wait
                && status.running == 0
                && let fleet = self.fleet_for(&fleet, &batch).await
                && let Some(toolchain) = fleet.replacement_toolchain(&batch, wait)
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
