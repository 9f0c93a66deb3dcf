//! A teacher's calls.

use proofmark_course::Digest;
use proofmark_plan::{Finished, JobId, JobKind};

use super::blobs::parse;
use super::{CallError, Client};
use crate::convert::{digest, kind_number};
use crate::v1::batches_client::BatchesClient;
use crate::{BatchStatus, v1};

impl Client {
    fn batches(&self) -> BatchesClient<tonic::transport::Channel> {
        BatchesClient::new(self.channel.clone())
    }

    /// Starts a batch on a plan that is uploaded, with all its blobs.
    pub async fn submit(
        &self,
        idempotency_key: &str,
        plan: Digest,
        no_cache: bool,
    ) -> Result<BatchStatus, CallError> {
        let request = self.request(v1::SubmitRequest {
            idempotency_key: idempotency_key.into(),
            plan: plan.to_string(),
            no_cache,
        });
        let batch = self.batches().submit(request).await?;
        Ok(batch.into_inner().try_into()?)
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

    /// Some of the finished jobs of one kind that follow the first `offset`; none past the end.
    pub async fn results(
        &self,
        batch: &str,
        kind: JobKind,
        offset: u64,
    ) -> Result<Vec<(JobId, Finished)>, CallError> {
        let request = self.request(v1::ListResultsRequest {
            batch: batch.into(),
            kind: kind_number(kind),
            offset,
        });
        let page = self.batches().list_results(request).await?.into_inner();
        let stored = page.results.iter().map(|entry| digest(&entry.result));
        let stored = stored.collect::<Result<Vec<_>, _>>()?;
        let results = page.results.iter().zip(self.download(&stored).await?);
        results
            .map(|(entry, json)| Ok((digest(&entry.job)?, parse(&json)?)))
            .collect()
    }
}
