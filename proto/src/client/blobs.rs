//! Sending and fetching blobs.

use std::sync::Arc;
use std::time::Duration;

use proofmark_model::Digest;
use serde::de::DeserializeOwned;
use tonic::Status;

use super::{CALL_TIMEOUT, CallError, Client};
use crate::chunk::{Blob, Unpacker, check_size, pack};
use crate::convert::{MOST_DIGESTS, digests};
use crate::v1::blobs_client::BlobsClient;
use crate::v1::work_client::WorkClient;

/// Blobs that arrive before the timeout are kept, so a repeated upload resumes from there.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(1800);

impl Client {
    /// Uploads the blobs of a new batch that the coordinator lacks, and returns their number.
    pub async fn upload(&self, blobs: &[Blob]) -> Result<usize, CallError> {
        self.send(blobs, false).await
    }

    /// Sends a blob that a job made, unless the coordinator has it.
    pub async fn upload_made(&self, bytes: Arc<[u8]>) -> Result<Digest, CallError> {
        let digest = Digest::of(&bytes);
        self.send(&[(digest, bytes)], true).await?;
        Ok(digest)
    }

    async fn send(&self, blobs: &[Blob], made: bool) -> Result<usize, CallError> {
        let mut service = BlobsClient::new(self.channel.clone());
        let mut sent = 0;
        for page in blobs.chunks(MOST_DIGESTS) {
            let offered: Vec<_> = page.iter().map(|(digest, _)| *digest).collect();
            let request = self.request(offered.as_slice().into());
            let mut missing = digests(service.find_missing(request).await?.get_ref())?;
            if missing.is_empty() {
                continue;
            }
            missing.sort();
            let mut page = page.to_vec();
            page.retain(|(digest, _)| missing.binary_search(digest).is_ok());
            page.iter().try_for_each(|blob| check_size(blob.1.len()))?;
            sent += page.len();
            let mut request = self.request(tokio_stream::iter(pack(page)));
            request.set_timeout(UPLOAD_TIMEOUT);
            if made {
                let mut service = WorkClient::new(self.channel.clone());
                service.put_blobs(request).await?;
            } else {
                service.put(request).await?;
            }
        }
        Ok(sent)
    }

    /// Downloads blobs in the given order, and checks each against its digest.
    pub async fn download(&self, wanted: &[Digest]) -> Result<Vec<Arc<[u8]>>, CallError> {
        let mut service = BlobsClient::new(self.channel.clone());
        let mut blobs = Vec::with_capacity(wanted.len());
        for page in wanted.chunks(MOST_DIGESTS) {
            let mut chunks = service.get(self.request(page.into())).await?.into_inner();
            let mut unpacker = Unpacker::default();
            while let Some(chunk) = tokio::time::timeout(CALL_TIMEOUT, chunks.message())
                .await
                .map_err(|_| Status::deadline_exceeded("the transfer stalled"))??
            {
                blobs.extend(unpacker.unpack(chunk)?);
            }
        }
        if !blobs.iter().map(|(digest, _)| digest).eq(wanted) {
            return Err(Status::aborted("the transfer was incomplete").into());
        }
        Ok(blobs.into_iter().map(|(_, bytes)| bytes).collect())
    }

    pub async fn download_json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T, CallError> {
        parse(&self.download(&[digest]).await?[0])
    }
}

pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, CallError> {
    serde_json::from_slice(json).map_err(|error| {
        let advice = "use one version of proofmark on the whole cluster";
        Status::data_loss(format!(
            "cannot read the coordinator's answer: {error}; {advice}"
        ))
        .into()
    })
}
