//! The calls of a course or an operator.

use std::time::Duration;

use proofmark_plan::{Finished, Identity, JobId, JobKind};

use super::blobs::parse;
use super::{CallError, Client};
use crate::convert::{digest, kind_number};
use crate::v1::batches_client::BatchesClient;
use crate::v1::cluster_client::ClusterClient;
use crate::{BatchStatus, Order, Survey, v1};

/// An erasure is slow, since the coordinator reads and rewrites every result of the batch.
const ERASURE_TIMEOUT: Duration = Duration::from_mins(30);

/// A page of the finished jobs of one kind.
pub struct ResultPage {
    pub results: Vec<(JobId, Finished)>,
    /// The batch's restart count. Pages are consistent only if they agree on it.
    pub restarts: u32,
}

impl Client {
    fn batches(&self) -> BatchesClient<tonic::transport::Channel> {
        BatchesClient::new(self.channel.clone())
    }

    /// Starts a batch. Its plan and all the plan's blobs must already be uploaded.
    pub async fn submit(&self, order: &Order) -> Result<BatchStatus, CallError> {
        let request = self.request(order.clone().into());
        Ok(self
            .batches()
            .submit(request)
            .await?
            .into_inner()
            .try_into()?)
    }

    /// Has the coordinator erase a learner from a batch that is running or has finished.
    pub async fn erase(&self, batch: &str, learner: &Identity) -> Result<BatchStatus, CallError> {
        let json = |entry| serde_json::to_string(entry).expect("a student has only string keys");
        let mut request = self.request(v1::ReplaceRequest {
            batch: batch.into(),
            learner: learner.written().into(),
            roster_entries: learner.records().iter().map(json).collect(),
        });
        request.set_timeout(ERASURE_TIMEOUT);
        Ok(self
            .batches()
            .replace(request)
            .await?
            .into_inner()
            .try_into()?)
    }

    pub async fn status(&self, batch: &str) -> Result<BatchStatus, CallError> {
        let batch = batch.into();
        let request = self.request(v1::GetRequest { batch });
        Ok(self.batches().get(request).await?.into_inner().try_into()?)
    }

    pub async fn cancel(&self, batch: &str) -> Result<BatchStatus, CallError> {
        let batch = batch.into();
        let request = self.request(v1::CancelRequest { batch });
        let batch = self.batches().cancel(request).await?;
        Ok(batch.into_inner().try_into()?)
    }

    pub async fn purge(&self, batch: &str) -> Result<(), CallError> {
        let batch = batch.into();
        let request = self.request(v1::PurgeRequest { batch });
        self.batches().purge(request).await?;
        Ok(())
    }

    /// Lists a page, from `offset`, of one learner's batches or, with `None`, of the batches that
    /// belong to no single learner.
    pub async fn list(&self, learner: Option<&str>, offset: u64) -> Result<Vec<String>, CallError> {
        let learner = learner.unwrap_or_default().into();
        let request = self.request(v1::ListRequest { learner, offset });
        Ok(self.batches().list(request).await?.into_inner().batches)
    }

    /// Reports on one batch or, with `None`, on the running batches.
    pub async fn survey(&self, batch: Option<&str>) -> Result<Survey, CallError> {
        let batch = batch.unwrap_or_default().into();
        let request = self.request(v1::SurveyRequest { batch });
        let survey = ClusterClient::new(self.channel.clone())
            .survey(request)
            .await?;
        Ok(survey.into_inner().try_into()?)
    }

    /// Fetches a page of results from `offset`. The page is empty past the end.
    pub async fn results(
        &self,
        batch: &str,
        kind: JobKind,
        offset: u64,
    ) -> Result<ResultPage, CallError> {
        let request = self.request(v1::ListResultsRequest {
            batch: batch.into(),
            kind: kind_number(kind),
            offset,
        });
        let page = self.batches().list_results(request).await?.into_inner();
        let stored = page.results.iter().map(|entry| digest(&entry.result));
        let stored = stored.collect::<Result<Vec<_>, _>>()?;
        let results = page.results.iter().zip(self.download(&stored).await?);
        let results = results.map(|(entry, json)| Ok((digest(&entry.job)?, parse(&json)?)));
        Ok(ResultPage {
            results: results.collect::<Result<_, CallError>>()?,
            restarts: page.restarts,
        })
    }
}
