//! `proofmark.v1.Work`.

use std::time::Duration;

use proofmark_proto::chunk::BlobChunk;
use proofmark_proto::v1::work_server::Work;
use proofmark_proto::{Claimant, LONGEST_WAIT, Lease, digests, v1};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, Service};
use crate::{Caller, Claim, Origin, QueueError, Time};

const HEARTBEATS_PER_LEASE: u32 = 3;

type Found = Result<Option<Lease>, QueueError>;

#[tonic::async_trait]
impl Work for Service {
    async fn heartbeat(&self, request: Request<v1::Worker>) -> Answer<v1::HeartbeatResponse> {
        self.admit(&request, Caller::may_work)?;
        self.queue
            .heartbeat(&request.into_inner().try_into()?, Time::Redis)
            .await?;
        let interval = self.queue.settings().lease / HEARTBEATS_PER_LEASE;
        let interval_millis = interval.as_millis() as u64;
        Ok(Response::new(v1::HeartbeatResponse { interval_millis }))
    }

    async fn claim(&self, request: Request<v1::ClaimRequest>) -> Answer<v1::ClaimResponse> {
        self.admit(&request, Caller::may_work)?;

        let lease = self.lease(request.into_inner()).await?;
        Ok(Response::new(v1::ClaimResponse { lease }))
    }

    async fn renew(&self, request: Request<v1::RenewRequest>) -> Answer<v1::LeaseState> {
        self.admit(&request, Caller::may_work)?;
        let v1::RenewRequest { token, started } = request.into_inner();
        lease_state(self.queue.renew(&token, started, Time::Redis).await)
    }

    async fn complete(&self, request: Request<v1::CompleteRequest>) -> Answer<v1::LeaseState> {
        self.admit(&request, Caller::may_work)?;
        let v1::CompleteRequest {
            token,
            result,
            made,
            next,
        } = request.into_inner();
        let made = digests(&v1::Digests { digests: made })?;
        let result = result.unwrap_or_default().try_into()?;
        let held = self
            .queue
            .complete(&token, result, &made, Time::Redis)
            .await?;
        let next = match next {
            // The result is already stored, so a failed claim must not fail the call.
            Some(claim) => self
                .lease(v1::ClaimRequest {
                    wait_millis: 0,
                    ..claim
                })
                .await
                .unwrap_or_default(),
            None => None,
        };
        Ok(Response::new(v1::LeaseState { held, next }))
    }

    async fn fail(&self, request: Request<v1::FailRequest>) -> Answer<v1::LeaseState> {
        self.admit(&request, Caller::may_work)?;
        let v1::FailRequest { token, message } = request.into_inner();
        lease_state(self.queue.fail(&token, &message, Time::Redis).await)
    }

    async fn release(&self, request: Request<v1::ReleaseRequest>) -> Answer<v1::LeaseState> {
        self.admit(&request, Caller::may_work)?;
        let token = request.into_inner().token;
        lease_state(self.queue.release(&token, Time::Redis).await)
    }

    async fn put_blobs(&self, request: Request<Streaming<BlobChunk>>) -> Answer<v1::PutResponse> {
        let (_, owner) = self.admit(&request, Caller::may_work)?;
        self.receive(&owner, request.into_inner(), Origin::Job)
            .await
    }
}

fn lease_state(held: Result<bool, QueueError>) -> Answer<v1::LeaseState> {
    Ok(Response::new(v1::LeaseState {
        held: held?,
        next: None,
    }))
}

impl Service {
    async fn lease(&self, request: v1::ClaimRequest) -> Result<Option<v1::Lease>, Status> {
        let wait = Duration::from_millis(request.wait_millis).min(LONGEST_WAIT);
        let claimant = Claimant::try_from(request)?;
        let (service, (mut caller, answer)) = (self.clone(), oneshot::channel());
        // The claim runs in its own task, which outlives a caller that disconnects and then
        // releases the job at once.
        tokio::spawn(async move {
            let found = service.find(&claimant, wait, &mut caller).await;
            if let Err(Ok(Some(lease))) = caller.send(found) {
                service.queue.release(&lease.token, Time::Redis).await.ok();
            }
        });
        let found = answer.await;
        let found = found.map_err(|_| Status::unavailable("the coordinator is stopping"))?;
        Ok(found?.map(Into::into))
    }

    async fn find(
        &self,
        claimant: &Claimant,
        wait: Duration,
        caller: &mut oneshot::Sender<Found>,
    ) -> Found {
        let deadline = Instant::now() + wait;
        let (mut stopping, mut head) = (self.stopping.clone(), None);
        loop {
            // Subscribe before claiming, so that a job which arrives just after the claim is not
            // missed.
            let announced = self.waiting.announcements.notified();
            let reused = match self.queue.claim(claimant, Time::Redis).await? {
                Claim::Leased(lease) => return Ok(Some(lease)),
                Claim::Reused => true,
                Claim::Nothing => false,
            };
            // Leave the head of the wait queue, so that other claims can help with a long series of
            // cached results.
            head.take_if(|_| reused);
            tokio::select! {
                biased;
                () = caller.closed() => return Ok(None),
                _ = stopping.wait_for(|&stopping| stopping) => return Ok(None),
                () = sleep_until(deadline) => return Ok(None),
                () = async {}, if reused => {}
                first = self.waiting.wait_for_head(claimant), if head.is_none() => head = Some(first),
                () = announced, if head.is_some() => {}
            }
        }
    }
}
