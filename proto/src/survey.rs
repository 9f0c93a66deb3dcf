//! The cluster's status: its workers, its running batches, and what is stuck.

use proofmark_plan::JobKind;
use serde::{Deserialize, Serialize};
use tonic::Status;

use crate::convert::{job_kind, kind_number};
use crate::{BatchStatus, v1};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkerState {
    Ready,
    Draining,
    DiskFull,
    /// Sent in a worker's last heartbeat, as it exits.
    Gone,
}

impl WorkerState {
    pub const LIVE: [Self; 3] = [Self::Ready, Self::Draining, Self::DiskFull];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Draining => "draining",
            Self::DiskFull => "disk_full",
            Self::Gone => "gone",
        }
    }

    fn number(self) -> i32 {
        i32::from(match self {
            Self::Ready => v1::WorkerState::Ready,
            Self::Draining => v1::WorkerState::Draining,
            Self::DiskFull => v1::WorkerState::DiskFull,
            Self::Gone => v1::WorkerState::Gone,
        })
    }
}

/// The content of a heartbeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerStatus {
    pub name: String,
    pub toolchain: String,
    pub kinds: Vec<JobKind>,
    pub slots: u32,
    pub running: u32,
    pub state: WorkerState,
}

impl WorkerStatus {
    /// Whether the worker has the batch's toolchain, or the batch has none yet.
    pub fn fits(&self, batch: &BatchStatus) -> bool {
        batch
            .toolchain
            .as_ref()
            .is_none_or(|own| *own == self.toolchain)
    }

    /// Whether the worker would take a job of this kind now.
    pub fn serves(&self, kind: JobKind) -> bool {
        self.state == WorkerState::Ready && self.kinds.contains(&kind)
    }
}

pub use v1::Stuck;

#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    /// Sorted by name.
    pub workers: Vec<WorkerStatus>,
    pub batches: Vec<BatchStatus>,
    pub stuck: Vec<Stuck>,
}

impl From<WorkerStatus> for v1::Worker {
    fn from(worker: WorkerStatus) -> Self {
        Self {
            name: worker.name,
            toolchain: worker.toolchain,
            kinds: worker.kinds.into_iter().map(kind_number).collect(),
            slots: worker.slots,
            running: worker.running,
            state: worker.state.number(),
        }
    }
}

impl TryFrom<v1::Worker> for WorkerStatus {
    type Error = Status;

    fn try_from(worker: v1::Worker) -> Result<Self, Status> {
        let mut states = WorkerState::LIVE.into_iter().chain([WorkerState::Gone]);
        let state = states.find(|state| state.number() == worker.state);
        let kinds = worker.kinds.into_iter().map(job_kind);
        Ok(Self {
            name: worker.name,
            toolchain: worker.toolchain,
            kinds: kinds.collect::<Result<_, _>>()?,
            slots: worker.slots,
            running: worker.running,
            state: state.ok_or_else(|| Status::invalid_argument("unknown worker state"))?,
        })
    }
}

impl From<Survey> for v1::SurveyResponse {
    fn from(survey: Survey) -> Self {
        Self {
            workers: survey.workers.into_iter().map(Into::into).collect(),
            batches: survey.batches.into_iter().map(Into::into).collect(),
            stuck: survey.stuck,
        }
    }
}

impl TryFrom<v1::SurveyResponse> for Survey {
    type Error = Status;

    fn try_from(survey: v1::SurveyResponse) -> Result<Self, Status> {
        let workers = survey.workers.into_iter().map(TryInto::try_into);
        let batches = survey.batches.into_iter().map(TryInto::try_into);
        Ok(Self {
            workers: workers.collect::<Result<_, _>>()?,
            batches: batches.collect::<Result<_, _>>()?,
            stuck: survey.stuck,
        })
    }
}
