//! Claims, with which a worker asks for a job, and leases, which entitle it to finish one.

use std::time::Duration;

use proofmark_model::Digest;
use proofmark_plan::{JobId, JobKind};
use tonic::Status;

use crate::Owner;
use crate::convert::{digest, job_kind};
use crate::v1::{self, document::Content};

/// A worker, as the queue sees it.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub name: String,
    pub toolchain: String,
    pub kinds: Vec<JobKind>,
}

#[derive(Clone, Debug)]
pub struct Lease {
    /// The fencing token.
    pub token: String,
    pub batch: String,
    pub owner: Owner,
    pub job_id: JobId,
    pub job: Document,
    /// The number of this attempt, counted from 1.
    pub attempt: u32,
    /// No other job may run on the worker meanwhile.
    pub alone: bool,
    /// How long the lease lasts after each renewal.
    pub duration: Duration,
}

/// JSON that may be too large for one message.
#[derive(Clone, Debug)]
pub enum Document {
    Inline(Vec<u8>),
    Stored(Digest),
}

impl TryFrom<v1::ClaimRequest> for Claimant {
    type Error = Status;

    fn try_from(request: v1::ClaimRequest) -> Result<Self, Status> {
        let kinds = request.kinds.into_iter().map(job_kind);
        Ok(Self {
            name: request.worker,
            toolchain: request.toolchain,
            kinds: kinds.collect::<Result<_, _>>()?,
        })
    }
}

impl From<Lease> for v1::Lease {
    fn from(lease: Lease) -> Self {
        Self {
            token: lease.token,
            batch: lease.batch,
            owner: lease.owner.to_string(),
            job_id: lease.job_id.to_string(),
            job: Some(lease.job.into()),
            attempt: lease.attempt,
            alone: lease.alone,
            duration_millis: lease.duration.as_millis() as u64,
        }
    }
}

impl TryFrom<v1::Lease> for Lease {
    type Error = Status;

    fn try_from(lease: v1::Lease) -> Result<Self, Status> {
        Ok(Self {
            token: lease.token,
            batch: lease.batch,
            owner: lease.owner.parse()?,
            job_id: digest(&lease.job_id)?,
            job: lease.job.unwrap_or_default().try_into()?,
            attempt: lease.attempt,
            alone: lease.alone,
            duration: Duration::from_millis(lease.duration_millis),
        })
    }
}

impl From<Document> for v1::Document {
    fn from(document: Document) -> Self {
        let content = Some(match document {
            Document::Inline(json) => Content::Json(json),
            Document::Stored(digest) => Content::Digest(digest.to_string()),
        });
        Self { content }
    }
}

impl TryFrom<v1::Document> for Document {
    type Error = Status;

    fn try_from(document: v1::Document) -> Result<Self, Status> {
        match document.content {
            Some(Content::Json(json)) => Ok(Self::Inline(json)),
            Some(Content::Digest(text)) => digest(&text).map(Self::Stored),
            None => Err(Status::invalid_argument("the document is missing")),
        }
    }
}
