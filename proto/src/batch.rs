//! The request for a batch, and a batch's status.

use std::time::Duration;

use proofmark_model::Digest;
use proofmark_plan::{Count, Progress};
use tonic::Status;

use crate::convert::{digest, job_kind, kind_number};
use crate::{Owner, v1};

/// The arguments of `Submit`.
#[derive(Clone, Debug)]
pub struct Order {
    /// The idempotency key: equal requests name the same batch.
    pub key: String,
    pub plan: Digest,
    pub no_cache: bool,
    /// Set for a batch of one learner's work.
    pub learner: Option<String>,
    /// The batch from which this one takes its assignment. It must not expire while it is in use.
    pub parent: Option<String>,
}

impl Order {
    pub fn new(key: String, plan: Digest) -> Self {
        Self {
            key,
            plan,
            no_cache: false,
            learner: None,
            parent: None,
        }
    }
}

impl From<Order> for v1::SubmitRequest {
    fn from(order: Order) -> Self {
        Self {
            idempotency_key: order.key,
            plan: order.plan.to_string(),
            no_cache: order.no_cache,
            learner: order.learner.unwrap_or_default(),
            parent: order.parent.unwrap_or_default(),
        }
    }
}

impl TryFrom<v1::SubmitRequest> for Order {
    type Error = Status;

    fn try_from(request: v1::SubmitRequest) -> Result<Self, Status> {
        let given = |text: String| (!text.is_empty()).then_some(text);
        Ok(Self {
            key: request.idempotency_key,
            plan: digest(&request.plan)?,
            no_cache: request.no_cache,
            learner: given(request.learner),
            parent: given(request.parent),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchState {
    Running,
    Finished,
    Cancelled,
}

impl BatchState {
    pub const ALL: [Self; 3] = [Self::Running, Self::Finished, Self::Cancelled];

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Cancelled => "cancelled",
        }
    }

    fn number(self) -> i32 {
        i32::from(match self {
            Self::Running => v1::BatchState::Running,
            Self::Finished => v1::BatchState::Finished,
            Self::Cancelled => v1::BatchState::Cancelled,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BatchStatus {
    pub id: String,
    pub state: BatchState,
    pub course: String,
    pub plan: Digest,
    pub submissions: u64,
    pub progress: Progress,
    /// Jobs that a worker holds now.
    pub running: u64,
    pub internal_errors: u64,
    /// From submission until now, or until the batch ended.
    pub elapsed: Duration,
    /// The toolchain of all the batch's results, once it is chosen.
    pub toolchain: Option<String>,
    pub owner: Owner,
    /// How often the batch has restarted.
    pub restarts: u32,
}

impl From<BatchStatus> for v1::Batch {
    fn from(status: BatchStatus) -> Self {
        let counts = status.progress.kinds.into_iter();
        let jobs = counts.map(|(kind, count)| v1::JobCount {
            kind: kind_number(kind),
            total: count.total,
            done: count.done,
            cached: count.cached,
            cpu_seconds: count.cpu_seconds,
        });
        Self {
            id: status.id,
            state: status.state.number(),
            course: status.course,
            plan: status.plan.to_string(),
            submissions: status.submissions,
            jobs: jobs.collect(),
            running: status.running,
            internal_errors: status.internal_errors,
            elapsed_millis: status.elapsed.as_millis() as u64,
            toolchains: Vec::from_iter(status.toolchain),
            owner: status.owner.to_string(),
            restarts: status.restarts,
        }
    }
}

impl TryFrom<v1::Batch> for BatchStatus {
    type Error = Status;

    fn try_from(batch: v1::Batch) -> Result<Self, Status> {
        let mut progress = Progress::default();
        for jobs in batch.jobs {
            let count = Count {
                total: jobs.total,
                done: jobs.done,
                cached: jobs.cached,
                cpu_seconds: jobs.cpu_seconds,
            };
            progress.kinds.insert(job_kind(jobs.kind)?, count);
        }
        let mut states = BatchState::ALL.into_iter();
        let state = states.find(|state| state.number() == batch.state);
        Ok(Self {
            id: batch.id,
            state: state.ok_or_else(|| Status::invalid_argument("unknown batch state"))?,
            course: batch.course,
            plan: digest(&batch.plan)?,
            submissions: batch.submissions,
            progress,
            running: batch.running,
            internal_errors: batch.internal_errors,
            elapsed: Duration::from_millis(batch.elapsed_millis),
            toolchain: batch.toolchains.into_iter().next(),
            owner: batch.owner.parse()?,
            restarts: batch.restarts,
        })
    }
}
