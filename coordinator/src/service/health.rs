//! `grpc.health.v1.Health`, which needs no token. A coordinator serves while its Redis answers.

use std::convert::Infallible;
use std::time::Duration;

use proofmark_proto::v1::{batches_server, blobs_server, cluster_server, work_server};
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use super::Service;

const BETWEEN_PINGS: Duration = Duration::from_secs(1);

/// The empty name stands for the whole server.
const SERVICES: [&str; 5] = [
    "",
    batches_server::SERVICE_NAME,
    blobs_server::SERVICE_NAME,
    cluster_server::SERVICE_NAME,
    work_server::SERVICE_NAME,
];

impl Service {
    pub async fn report_health(&self, reporter: HealthReporter) -> Infallible {
        let mut reported = None;
        loop {
            let is_healthy = self.queue.ping().await.is_ok() && !*self.stopping.borrow();
            let status = match is_healthy {
                true => ServingStatus::Serving,
                false => ServingStatus::NotServing,
            };
            if reported.replace(status) != Some(status) {
                for service in SERVICES {
                    reporter.set_service_status(service, status).await;
                }
            }
            tokio::time::sleep(BETWEEN_PINGS).await;
        }
    }
}
