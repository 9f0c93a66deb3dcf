//! `proofmark.v1.Work`.

use std::time::Duration;

use proofmark_proto::v1::work_server::Work;
use proofmark_proto::{Claimant, LONGEST_WAIT, Lease, v1};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, Service};
use crate::{Claim, Origin, QueueError, Time};

type Found = Result<Option<Lease>, QueueError>;

#[tonic::async_trait]
impl Work for Service {
    async fn claim(&self, request: Request<v1::ClaimRequest>) -> Answer<v1::ClaimResponse> {
        let wait = Duration::from_millis(request.get_ref().wait_millis).min(LONGEST_WAIT);
        let claimant = Claimant::try_from(request.into_inner())?;
        let (service, (mut caller, answer)) = (self.clone(), oneshot::channel());
        // A task of its own outlives a caller that hangs up, and hands its job straight back.
        tokio::spawn(async move {
            let found = service.find(&claimant, wait, &mut caller).await;
            if let Err(Ok(Some(lease))) = caller.send(found) {
                service.queue.release(&lease.token, Time::Redis).await.ok();
            }
        });
        let found = answer.await;
        let found = found.map_err(|_| Status::unavailable("the coordinator is stopping"))?;
        let lease = found?.map(Into::into);
        Ok(Response::new(v1::ClaimResponse { lease }))
    }

    async fn renew(&self, request: Request<v1::RenewRequest>) -> Answer<v1::LeaseState> {
        let v1::RenewRequest { token, started } = request.into_inner();
        lease_state(self.queue.renew(&token, started, Time::Redis).await)
    }

    async fn complete(&self, request: Request<v1::CompleteRequest>) -> Answer<v1::LeaseState> {
        let v1::CompleteRequest { token, result } = request.into_inner();
        let result = result.unwrap_or_default().try_into()?;
        lease_state(self.queue.complete(&token, result, Time::Redis).await)
    }

    async fn fail(&self, request: Request<v1::FailRequest>) -> Answer<v1::LeaseState> {
        let v1::FailRequest { token, message } = request.into_inner();
        lease_state(self.queue.fail(&token, &message, Time::Redis).await)
    }

    async fn release(&self, request: Request<v1::ReleaseRequest>) -> Answer<v1::LeaseState> {
        let token = request.into_inner().token;
        lease_state(self.queue.release(&token, Time::Redis).await)
    }

    async fn put_blobs(&self, request: Request<Streaming<v1::Parcel>>) -> Answer<v1::PutResponse> {
        self.receive(request.into_inner(), Origin::Job).await
    }
}

fn lease_state(held: Result<bool, QueueError>) -> Answer<v1::LeaseState> {
    Ok(Response::new(v1::LeaseState { held: held? }))
}

impl Service {
    async fn find(
        &self,
        claimant: &Claimant,
        wait: Duration,
        caller: &mut oneshot::Sender<Found>,
    ) -> Found {
        let deadline = Instant::now() + wait;
        let mut stopping = self.stopping.clone();
        loop {
            // Made before the claim, so that it hears of a job that comes just after.
            let announced = self.work.notified();
            let reused = match self.queue.claim(claimant, Time::Redis).await? {
                Claim::Leased(lease) => return Ok(Some(lease)),
                Claim::Reused => true,
                Claim::Nothing => false,
            };
            tokio::select! {
                biased;
                () = caller.closed() => return Ok(None),
                _ = stopping.wait_for(|&stopping| stopping) => return Ok(None),
                () = sleep_until(deadline) => return Ok(None),
                () = async {}, if reused => {}
                () = announced => {}
            }
        }
    }
}
