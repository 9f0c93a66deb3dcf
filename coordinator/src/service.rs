//! The gRPC services. Each call is authorised, converted from its wire type and passed to the
//! queue.

mod batches;
mod blobs;
mod cluster;
mod health;
mod waiting;
mod work;

use std::sync::Arc;

use proofmark_proto::{BatchStatus, OWNER_HEADER, Owner};
use tokio::sync::watch;
use tonic::{Request, Response, Status};

use crate::{Access, Caller, Queue, QueueError, Time};
pub use waiting::WaitQueues;

type Answer<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Service {
    pub queue: Arc<Queue>,
    pub access: Access,
    pub waiting: Arc<WaitQueues>,
    pub stopping: watch::Receiver<bool>,
}

impl Service {
    /// Authorises a call. Returns the caller, and the owner on whose behalf it acts.
    pub fn admit<T>(
        &self,
        request: &Request<T>,
        is_allowed: fn(&Caller) -> bool,
    ) -> Result<(Caller, Owner), Status> {
        let header = |name| request.metadata().get(name).map(|value| value.as_bytes());
        let named = header(OWNER_HEADER).map(|name| String::from_utf8_lossy(name).parse::<Owner>());
        let caller = self.access.admit(header("authorization"), |caller| {
            is_allowed(caller) && named.iter().flatten().all(|owner| caller.sees(owner))
        })?;
        let owner = match &caller {
            Caller::Course(own) => own.clone(),
            Caller::Operator { .. } | Caller::Worker => named.transpose()?.unwrap_or_default(),
        };
        Ok((caller, owner))
    }

    /// Authorises a call on a batch. To a course, another course's batch appears not to exist.
    async fn admit_to<T>(&self, request: &Request<T>, batch: &str) -> Result<BatchStatus, Status>
    where
        T: Sync,
    {
        let (caller, _) = self.admit(request, Caller::may_grade)?;
        let status = self.queue.status(batch, Time::Redis).await?;
        if !caller.sees(&status.owner) {
            return Err(QueueError::NoBatch(status.id).into());
        }
        Ok(status)
    }
}
