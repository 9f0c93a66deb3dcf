//! `proofmark.v1.Batches`.

use proofmark_plan::Identity;
use proofmark_proto::v1::batches_server::Batches;
use proofmark_proto::{job_kind, v1};
use tonic::{Request, Response, Status};

use super::{Answer, Service};
use crate::{Caller, QueueError, Time};

#[tonic::async_trait]
impl Batches for Service {
    async fn submit(&self, request: Request<v1::SubmitRequest>) -> Answer<v1::Batch> {
        let (_, owner) = self.admit(&request, Caller::may_grade)?;
        let order = request.into_inner().try_into()?;
        Ok(Response::new(
            self.queue.submit(&owner, &order, Time::Redis).await?.into(),
        ))
    }

    async fn get(&self, request: Request<v1::GetRequest>) -> Answer<v1::Batch> {
        let status = self.admit_to(&request, &request.get_ref().batch).await?;
        Ok(Response::new(status.into()))
    }

    async fn list_results(
        &self,
        request: Request<v1::ListResultsRequest>,
    ) -> Answer<v1::ListResultsResponse> {
        let v1::ListResultsRequest {
            batch,
            kind,
            offset,
        } = request.get_ref();
        self.admit_to(&request, batch).await?;
        let (restarts, page) = self.queue.results(batch, job_kind(*kind)?, *offset).await?;
        let results = page.into_iter().map(|(job, result)| v1::JobResult {
            job: job.to_string(),
            result: result.to_string(),
        });
        let results = results.collect();
        Ok(Response::new(v1::ListResultsResponse { results, restarts }))
    }

    async fn cancel(&self, request: Request<v1::CancelRequest>) -> Answer<v1::Batch> {
        let status = self.admit_to(&request, &request.get_ref().batch).await?;
        Ok(Response::new(
            self.queue.cancel(&status.id, Time::Redis).await?.into(),
        ))
    }

    async fn list(&self, request: Request<v1::ListRequest>) -> Answer<v1::ListResponse> {
        let (_, owner) = self.admit(&request, Caller::may_grade)?;
        let v1::ListRequest { learner, offset } = request.get_ref();
        let learner = Some(learner.as_str()).filter(|learner| !learner.is_empty());
        let batches = self.queue.list(&owner, learner, *offset).await?;
        Ok(Response::new(v1::ListResponse { batches }))
    }

    async fn replace(&self, request: Request<v1::ReplaceRequest>) -> Answer<v1::Batch> {
        let v1::ReplaceRequest {
            batch,
            learner,
            roster_entries,
        } = request.get_ref();
        let was = self.admit_to(&request, batch).await?;
        if learner.is_empty() {
            return Err(Status::invalid_argument(
                "name the `learner` to erase; the coordinator takes no plan or results from a caller",
            ));
        }
        let entries = roster_entries.iter().map(|json| serde_json::from_str(json));
        let entries = (entries.collect::<Result<_, _>>())
            .map_err(|error| QueueError::malformed("a roster entry", error))?;
        let learner = Identity::with_records(learner, entries);
        let status = self.queue.erase(&was, learner, Time::Redis).await?;
        Ok(Response::new(status.into()))
    }

    async fn purge(&self, request: Request<v1::PurgeRequest>) -> Answer<v1::PurgeResponse> {
        let status = self.admit_to(&request, &request.get_ref().batch).await?;
        self.queue.purge(&status.id, Time::Redis).await?;
        Ok(Response::new(v1::PurgeResponse {}))
    }
}
