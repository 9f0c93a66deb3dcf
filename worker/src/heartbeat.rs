//! Reports this worker to the coordinator, for `status` and for the choice of a batch's toolchain.

use std::convert::Infallible;
use std::time::Duration;

use proofmark_proto::{WorkerState, WorkerStatus};
use tokio::time::{sleep, timeout};

use crate::{Grader, Worker};

/// The timeout of a heartbeat, and the pause after one that failed.
const RETRY: Duration = Duration::from_secs(2);

impl<G: Grader> Worker<G> {
    pub(crate) fn state(&self) -> WorkerState {
        match () {
            () if *self.draining.borrow() => WorkerState::Draining,
            () if !self.grader.has_room() => WorkerState::DiskFull,
            () => WorkerState::Ready,
        }
    }

    pub(crate) async fn keep_beating(&self) -> Infallible {
        loop {
            sleep(self.beat(self.state()).await).await;
        }
    }

    /// Sends one heartbeat, and returns the time until the next is due.
    pub(crate) async fn beat(&self, state: WorkerState) -> Duration {
        let status = WorkerStatus {
            name: self.claimant.name.clone(),
            toolchain: self.claimant.toolchain.clone(),
            kinds: self.claimant.kinds.clone(),
            slots: self.slots.get() as u32,
            running: self.metrics.running.get() as u32,
            state,
        };
        let answer = timeout(RETRY, self.client.heartbeat(status)).await;
        answer.ok().and_then(Result::ok).unwrap_or(RETRY)
    }
}
