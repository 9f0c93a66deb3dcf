//! The HTTP server of a coordinator or a worker, with the routes that both have: `/metrics`, `/healthz` and `/readyz`.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus::proto::MetricFamily;
use prometheus::{TEXT_FORMAT, TextEncoder};
use tls_listener::TlsListener;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::tls::Identity;

/// The metrics and the readiness that a server exposes.
pub trait Observed: Send + Sync + 'static {
    fn metrics(&self) -> impl Future<Output = Vec<MetricFamily>> + Send;
    fn is_ready(&self) -> impl Future<Output = bool> + Send;
}

/// Serves these routes and any `pages` in the background. Once `stop` is ready, it finishes the open requests and ends.
pub fn spawn<S: Observed>(
    listener: TcpListener,
    identity: Option<&Identity>,
    server: Arc<S>,
    pages: Router,
    stop: impl Future<Output = ()> + Send + 'static,
) -> JoinHandle<io::Result<()>> {
    let routes = Router::new()
        .route("/metrics", get(metrics::<S>))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready::<S>))
        .with_state(server)
        .merge(pages);
    match identity {
        Some(identity) => {
            let listener = TlsListener::new(identity.http.clone(), listener);
            tokio::spawn(
                axum::serve(listener, routes)
                    .with_graceful_shutdown(stop)
                    .into_future(),
            )
        }
        None => tokio::spawn(
            axum::serve(listener, routes)
                .with_graceful_shutdown(stop)
                .into_future(),
        ),
    }
}

async fn metrics<S: Observed>(State(server): State<Arc<S>>) -> impl IntoResponse {
    let text = TextEncoder::new().encode_to_string(&server.metrics().await);
    text.map(|text| ([(CONTENT_TYPE, TEXT_FORMAT)], text))
        .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

async fn ready<S: Observed>(State(server): State<Arc<S>>) -> impl IntoResponse {
    match server.is_ready().await {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
    }
}
