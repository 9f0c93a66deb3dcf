//! Runs the gRPC server, and beside it the sweep and the wake-up calls for idle workers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use proofmark_proto::v1::batches_server::BatchesServer;
use proofmark_proto::v1::blobs_server::BlobsServer;
use proofmark_proto::v1::work_server::WorkServer;
use proofmark_proto::{Backoff, KEEPALIVE};
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use tokio_stream::StreamExt;
use tonic::service::InterceptorLayer;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Error, Server};

use crate::service::Service;
use crate::{Access, Queue, Time};

const SWEEPS_PER_LEASE: u32 = 10;

/// For the calls under way when the coordinator is told to stop.
const GRACE: Duration = Duration::from_secs(5);

/// Serves until `stopping` turns true.
pub async fn serve(
    queue: Arc<Queue>,
    listener: TcpListener,
    access: Access,
    stopping: watch::Receiver<bool>,
) -> Result<(), Error> {
    let stopped = || async {
        stopping.clone().wait_for(|&stopping| stopping).await.ok();
    };
    let service = Service {
        queue,
        work: Arc::default(),
        stopping: stopping.clone(),
    };
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let server = Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE))
        // A worker holds a waiting claim for each idle slot, and its renewals must get past them.
        .max_concurrent_streams(u32::from(u16::MAX))
        .layer(InterceptorLayer::new(access))
        .add_service(BatchesServer::new(service.clone()))
        .add_service(BlobsServer::new(service.clone()))
        .add_service(WorkServer::new(service.clone()))
        .serve_with_incoming_shutdown(incoming, stopped());
    tokio::select! {
        served = server => served,
        () = async { stopped().await; sleep(GRACE).await } => Ok(()),
        never = sweep(&service.queue) => match never {},
        never = relay_announcements(&service.queue, &service.work) => match never {},
    }
}

async fn sweep(queue: &Queue) -> Infallible {
    let mut failing = false;
    loop {
        let swept = queue.sweep(Time::Redis).await;
        match &swept {
            Err(error) if !failing => tracing::error!("{error}"),
            Ok(()) if failing => tracing::info!("Redis answers again"),
            _ => {}
        }
        failing = swept.is_err();
        sleep(queue.lease() / SWEEPS_PER_LEASE).await;
    }
}

/// An announcement that gets lost only delays a job until a waiting claim times out.
async fn relay_announcements(queue: &Queue, work: &Notify) -> Infallible {
    let mut backoff = Backoff::default();
    loop {
        if let Ok(connection) = queue.announcements().await {
            backoff = Backoff::default();
            let mut announcements = connection.into_on_message();
            work.notify_waiters();
            while announcements.next().await.is_some() {
                work.notify_waiters();
            }
        }
        backoff.pause().await;
    }
}
