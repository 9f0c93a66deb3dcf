//! `proofmark.v1.Cluster`.

use proofmark_proto::v1;
use proofmark_proto::v1::cluster_server::Cluster;
use tonic::{Request, Response};

use super::{Answer, Service};
use crate::{Caller, QueueError, Time};

#[tonic::async_trait]
impl Cluster for Service {
    async fn survey(&self, request: Request<v1::SurveyRequest>) -> Answer<v1::SurveyResponse> {
        let (caller, owner) = self.admit(&request, Caller::may_grade)?;
        let only = Some(request.get_ref().batch.as_str()).filter(|batch| !batch.is_empty());
        let survey = self
            .queue
            .survey(
                only,
                matches!(caller, Caller::Course(_)).then_some(&owner),
                Time::Redis,
            )
            .await?;
        if let Some(batch) = only.filter(|_| survey.batches.is_empty()) {
            return Err(QueueError::NoBatch(batch.into()).into());
        }
        Ok(Response::new(survey.into()))
    }
}
