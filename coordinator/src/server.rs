//! Runs the gRPC server and the background tasks: queue maintenance, and waking idle workers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use backon::Retryable;
use proofmark_proto::v1::batches_server::BatchesServer;
use proofmark_proto::v1::blobs_server::BlobsServer;
use proofmark_proto::v1::cluster_server::ClusterServer;
use proofmark_proto::v1::work_server::WorkServer;
use proofmark_proto::{BACKOFF, KEEPALIVE, v1};
use tokio::io::DuplexStream;
use tokio::net::TcpListener;
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::sleep;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Request;
use tonic::service::Routes;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Error, Identity, Server, ServerTlsConfig};

use crate::service::{Service, WaitQueues};
use crate::{Access, Queue, QueueError, Time};

const SWEEPS_PER_LEASE: u32 = 10;

/// The interval between checks for batches that have expired or lost their toolchain.
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(2);

/// Keeps a subscription that Redis drops at once from spinning.
const RESUBSCRIBE_PAUSE: Duration = Duration::from_millis(50);

/// How long calls in flight may take once the coordinator is told to stop.
const GRACE: Duration = Duration::from_secs(5);

/// The connections on which the coordinator takes calls.
pub struct Listeners {
    pub listener: TcpListener,
    /// If this is set, the listener accepts only TLS.
    pub identity: Option<Identity>,
    /// Connections from `Client::in_process`. Their calls do not count against a course's rate.
    pub pipes: mpsc::UnboundedReceiver<DuplexStream>,
}

/// Serves until `stopping` turns true.
pub async fn serve(
    queue: Arc<Queue>,
    listeners: Listeners,
    access: Access,
    stopping: watch::Receiver<bool>,
) -> Result<(), Error> {
    let stopped = || async {
        stopping.clone().wait_for(|&stopping| stopping).await.ok();
    };
    let service = Service {
        queue: queue.clone(),
        access,
        waiting: Arc::new(WaitQueues::new()),
        stopping: stopping.clone(),
    };
    let unmetered = Service {
        access: service.access.unmetered(),
        ..service.clone()
    };
    let pipes = UnboundedReceiverStream::new(listeners.pipes).map(Ok::<_, Infallible>);
    tokio::spawn(
        Server::builder()
            .add_routes(routes(&unmetered))
            .serve_with_incoming(pipes),
    );

    let mut server = Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE))
        .http2_keepalive_timeout(Some(KEEPALIVE))
        // A worker has a waiting claim open for each idle slot, and these must not block its
        // renewals.
        .max_concurrent_streams(u32::from(u16::MAX));
    if let Some(identity) = listeners.identity {
        server = server.tls_config(ServerTlsConfig::new().identity(identity).timeout(KEEPALIVE))?;
    }
    let (reporter, health) = tonic_health::server::health_reporter();
    let incoming = TcpIncoming::from(listeners.listener).with_nodelay(Some(true));
    let server = server
        .add_routes(with_reflection(routes(&service), &service).add_service(health))
        .serve_with_incoming_shutdown(incoming, stopped());
    let tidy = || async {
        queue
            .expire(Time::Redis)
            .await
            .and(queue.restart_stranded(Time::Redis).await)
    };
    tokio::select! {
        served = server => served,
        () = async { stopped().await; sleep(GRACE).await } => Ok(()),
        never = repeat("sweep", queue.settings().lease / SWEEPS_PER_LEASE, || queue.sweep(Time::Redis)) => match never {},
        never = repeat("tidy", MAINTENANCE_INTERVAL, tidy) => match never {},
        never = service.report_health(reporter) => match never {},
        never = relay_announcements(&queue, &service.waiting.announcements) => match never {},
    }
}

fn routes(service: &Service) -> Routes {
    Routes::new(BatchesServer::new(service.clone()))
        .add_service(BlobsServer::new(service.clone()))
        .add_service(ClusterServer::new(service.clone()))
        .add_service(WorkServer::new(service.clone()))
}

/// Adds gRPC reflection, in both versions that clients use. Any valid token gives access.
fn with_reflection(routes: Routes, service: &Service) -> Routes {
    const COMPILED: &str = "the descriptors were compiled with this crate";
    let service = service.clone();
    let admit = move |request: Request<()>| service.admit(&request, |_| true).map(|_| request);
    let described = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    routes
        .add_service(InterceptedService::new(
            described().build_v1().expect(COMPILED),
            admit.clone(),
        ))
        .add_service(InterceptedService::new(
            described().build_v1alpha().expect(COMPILED),
            admit,
        ))
}

/// Runs `step` periodically. Logs only when it starts to fail and when it recovers.
async fn repeat<F>(task: &str, pause: Duration, step: impl Fn() -> F) -> Infallible
where
    F: Future<Output = Result<(), QueueError>>,
{
    let mut failing = false;
    loop {
        let stepped = step().await;
        match &stepped {
            Err(error) if !failing => tracing::error!(task, "{error}"),
            Ok(()) if failing => tracing::info!(task, "Redis answers again"),
            _ => {}
        }
        failing = stepped.is_err();
        sleep(pause).await;
    }
}

/// Wakes waiting claims when Redis announces a job. A lost announcement only delays the job until a
/// waiting claim times out.
async fn relay_announcements(queue: &Queue, work: &Notify) -> Infallible {
    loop {
        if let Ok(connection) = (|| queue.announcements()).retry(BACKOFF).await {
            let mut announcements = connection.into_on_message();
            work.notify_waiters();
            while announcements.next().await.is_some() {
                work.notify_waiters();
            }
        }
        sleep(RESUBSCRIBE_PAUSE).await;
    }
}
