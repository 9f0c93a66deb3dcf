//! `proofmark.v1.Batches`.

use proofmark_proto::v1::batches_server::Batches;
use proofmark_proto::{digest, job_kind, v1};
use tonic::{Request, Response};

use super::{Answer, Service};
use crate::Time;

#[tonic::async_trait]
impl Batches for Service {
    async fn submit(&self, request: Request<v1::SubmitRequest>) -> Answer<v1::Batch> {
        let request = request.get_ref();
        let (key, plan) = (&request.idempotency_key, digest(&request.plan)?);
        let status = self.queue.submit(key, plan, request.no_cache, Time::Redis);
        Ok(Response::new(status.await?.into()))
    }

    async fn get(&self, request: Request<v1::GetRequest>) -> Answer<v1::Batch> {
        let status = self.queue.status(&request.get_ref().batch, Time::Redis);
        Ok(Response::new(status.await?.into()))
    }

    async fn list_results(
        &self,
        request: Request<v1::ListResultsRequest>,
    ) -> Answer<v1::ListResultsResponse> {
        let request = request.get_ref();
        let kind = job_kind(request.kind)?;
        let page = self.queue.results(&request.batch, kind, request.offset);
        let results = page.await?.into_iter().map(|(job, result)| v1::JobResult {
            job: job.to_string(),
            result: result.to_string(),
        });
        let results = results.collect();
        Ok(Response::new(v1::ListResultsResponse { results }))
    }

    async fn cancel(&self, request: Request<v1::CancelRequest>) -> Answer<v1::Batch> {
        let status = self.queue.cancel(&request.get_ref().batch, Time::Redis);
        Ok(Response::new(status.await?.into()))
    }
}
