//! `proofmark.v1.Blobs`.

use proofmark_model::Digest;
use proofmark_proto::chunk::{BlobChunk, Unpacker, pack};
use proofmark_proto::v1::blobs_server::Blobs;
use proofmark_proto::{Owner, digests, v1};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, Service};
use crate::{Caller, Origin, Queue, QueueError};

type Delivery = Result<BlobChunk, Status>;

#[tonic::async_trait]
impl Blobs for Service {
    async fn find_missing(&self, request: Request<v1::Digests>) -> Answer<v1::Digests> {
        let (_, owner) = self.admit(&request, |_| true)?;
        let missing = self
            .queue
            .missing(&owner, &digests(request.get_ref())?)
            .await?;
        Ok(Response::new(missing.as_slice().into()))
    }

    async fn put(&self, request: Request<Streaming<BlobChunk>>) -> Answer<v1::PutResponse> {
        let (_, owner) = self.admit(&request, Caller::may_grade)?;
        self.receive(&owner, request.into_inner(), Origin::NewBatch)
            .await
    }

    type GetStream = ReceiverStream<Delivery>;

    async fn get(&self, request: Request<v1::Digests>) -> Answer<Self::GetStream> {
        let (_, owner) = self.admit(&request, |_| true)?;
        let (queue, wanted) = (self.queue.clone(), digests(request.get_ref())?);
        let (sender, chunks) = mpsc::channel(1);
        tokio::spawn(async move {
            if let Err(status) = send(&queue, &owner, &wanted, &sender).await {
                sender.send(Err(status)).await.ok();
            }
        });
        Ok(Response::new(chunks.into()))
    }
}

impl Service {
    pub(super) async fn receive(
        &self,
        owner: &Owner,
        mut chunks: Streaming<BlobChunk>,
        origin: Origin,
    ) -> Answer<v1::PutResponse> {
        let (mut unpacker, mut received) = (Unpacker::default(), 0);
        let most = self.queue.settings().most_bytes;
        while let Some(chunk) = chunks.message().await? {
            received += chunk
                .pieces
                .iter()
                .map(|piece| piece.data.len() as u64)
                .sum::<u64>();
            if matches!(origin, Origin::NewBatch) && received > most {
                return Err(QueueError::TooLarge(most >> 20).into());
            }
            self.queue
                .store(owner, &unpacker.unpack(chunk)?, origin)
                .await?;
        }
        unpacker.finish()?;
        Ok(Response::new(v1::PutResponse {}))
    }
}

async fn send(
    queue: &Queue,
    owner: &Owner,
    mut wanted: &[Digest],
    sender: &mpsc::Sender<Delivery>,
) -> Result<(), Status> {
    while !wanted.is_empty() {
        let blobs = queue.load_some(owner, wanted).await?;
        wanted = &wanted[blobs.len()..];
        for chunk in pack(blobs) {
            let sent = sender.send(Ok(chunk)).await;
            sent.map_err(|_| Status::cancelled("the caller has gone"))?;
        }
    }
    Ok(())
}
