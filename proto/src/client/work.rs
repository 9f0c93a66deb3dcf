//! A worker's calls. Each call on a lease returns whether the lease was still held.

use std::time::Duration;

use proofmark_model::Digest;

use proofmark_plan::{Finished, Job};

use super::blobs::parse;
use super::{CallError, Client};
use crate::chunk::CHUNK_BYTES;
use crate::convert::kind_number;
use crate::v1::work_client::WorkClient;
use crate::{Claimant, Document, Lease, WorkerStatus, v1};

const LONGEST_MESSAGE: usize = 10_000;

fn claim_request(claimant: &Claimant, wait: Duration) -> v1::ClaimRequest {
    v1::ClaimRequest {
        worker: claimant.name.clone(),
        toolchain: claimant.toolchain.clone(),
        kinds: claimant.kinds.iter().copied().map(kind_number).collect(),
        wait_millis: wait.as_millis() as u64,
    }
}

impl Client {
    fn work(&self) -> WorkClient<tonic::transport::Channel> {
        WorkClient::new(self.channel.clone())
    }

    /// Returns the time until the next heartbeat is due.
    pub async fn heartbeat(&self, status: WorkerStatus) -> Result<Duration, CallError> {
        let answer = self.work().heartbeat(self.request(status.into())).await?;
        Ok(Duration::from_millis(answer.get_ref().interval_millis))
    }

    pub async fn claim(
        &self,
        claimant: &Claimant,
        wait: Duration,
    ) -> Result<Option<Lease>, CallError> {
        let request = self.request(claim_request(claimant, wait));
        let lease = self.work().claim(request).await?.into_inner().lease;
        Ok(lease.map(Lease::try_from).transpose()?)
    }

    pub async fn job(&self, lease: &Lease) -> Result<Job, CallError> {
        match &lease.job {
            Document::Inline(json) => parse(json),
            Document::Stored(digest) => {
                self.acting_for(lease.owner.clone())
                    .download_json(*digest)
                    .await
            }
        }
    }

    pub async fn renew(&self, lease: &Lease, started: bool) -> Result<bool, CallError> {
        let token = lease.token.clone();
        let request = self.request(v1::RenewRequest { token, started });
        Ok(self.work().renew(request).await?.get_ref().held)
    }

    /// Delivers a job's result. `made` lists the blobs that the job stored. If `next` is given, the
    /// call may also return a new lease for that claimant.
    pub async fn complete(
        &self,
        lease: &Lease,
        finished: &Finished,
        made: &[Digest],
        next: Option<&Claimant>,
    ) -> Result<(bool, Option<Lease>), CallError> {
        let json = serde_json::to_vec(finished).expect("a result has only string keys");
        let result = if json.len() > CHUNK_BYTES {
            let client = self.acting_for(lease.owner.clone());
            Document::Stored(client.upload_made(json.into()).await?)
        } else {
            Document::Inline(json)
        };
        let request = self.request(v1::CompleteRequest {
            token: lease.token.clone(),
            result: Some(result.into()),
            made: made.iter().map(Digest::to_string).collect(),
            next: next.map(|claimant| claim_request(claimant, Duration::ZERO)),
        });
        let v1::LeaseState { held, next } = self.work().complete(request).await?.into_inner();
        Ok((held, next.map(Lease::try_from).transpose()?))
    }

    pub async fn fail(&self, lease: &Lease, message: &str) -> Result<bool, CallError> {
        let request = self.request(v1::FailRequest {
            token: lease.token.clone(),
            message: message.chars().take(LONGEST_MESSAGE).collect(),
        });
        Ok(self.work().fail(request).await?.get_ref().held)
    }

    pub async fn release(&self, lease: &Lease) -> Result<bool, CallError> {
        let token = lease.token.clone();
        let request = self.request(v1::ReleaseRequest { token });
        Ok(self.work().release(request).await?.get_ref().held)
    }
}
