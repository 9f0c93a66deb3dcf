//! `proofmark.v1.Blobs`.

use proofmark_course::Digest;
use proofmark_proto::parcel::{Unpacker, pack};
use proofmark_proto::v1::blobs_server::Blobs;
use proofmark_proto::{digests, v1};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, Service};
use crate::{Origin, Queue};

type Delivery = Result<v1::Parcel, Status>;

#[tonic::async_trait]
impl Blobs for Service {
    async fn find_missing(&self, request: Request<v1::Digests>) -> Answer<v1::Digests> {
        let missing = self.queue.missing(&digests(request.get_ref())?).await?;
        Ok(Response::new(missing.as_slice().into()))
    }

    async fn put(&self, request: Request<Streaming<v1::Parcel>>) -> Answer<v1::PutResponse> {
        self.receive(request.into_inner(), Origin::NewBatch).await
    }

    type GetStream = ReceiverStream<Delivery>;

    async fn get(&self, request: Request<v1::Digests>) -> Answer<Self::GetStream> {
        let (queue, wanted) = (self.queue.clone(), digests(request.get_ref())?);
        let (sender, parcels) = mpsc::channel(1);
        tokio::spawn(async move {
            if let Err(status) = send(&queue, &wanted, &sender).await {
                sender.send(Err(status)).await.ok();
            }
        });
        Ok(Response::new(parcels.into()))
    }
}

impl Service {
    pub(super) async fn receive(
        &self,
        mut parcels: Streaming<v1::Parcel>,
        origin: Origin,
    ) -> Answer<v1::PutResponse> {
        let mut unpacker = Unpacker::default();
        while let Some(parcel) = parcels.message().await? {
            self.queue.store(&unpacker.unpack(parcel)?, origin).await?;
        }
        unpacker.finish()?;
        Ok(Response::new(v1::PutResponse {}))
    }
}

async fn send(
    queue: &Queue,
    mut wanted: &[Digest],
    sender: &mpsc::Sender<Delivery>,
) -> Result<(), Status> {
    while !wanted.is_empty() {
        let blobs = queue.load_some(wanted).await?;
        wanted = &wanted[blobs.len()..];
        for parcel in pack(blobs) {
            let sent = sender.send(Ok(parcel)).await;
            sent.map_err(|_| Status::cancelled("the caller has gone"))?;
        }
    }
    Ok(())
}
