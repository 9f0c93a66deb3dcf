//! The admitted caller of a request, and their share of the blocking threads.
//!
//! Such a thread waits for gRPC calls, which may themselves need one. So requests must never take them all.

use std::sync::Arc;

use anyhow::Result;
use axum::http::StatusCode;
use proofmark_proto::Client;
use proofmark_proto::blocking::Remote;
use tokio::sync::Semaphore;

use crate::Failure;

pub const THREADS_EACH: usize = 8;

/// Half of tokio's blocking threads.
static THREADS: Semaphore = Semaphore::const_new(256);

#[derive(Clone)]
pub struct Visitor {
    /// A client that sends the request's token.
    pub client: Client,
    /// Shared by all requests of one course.
    pub threads: Arc<Semaphore>,
}

impl Visitor {
    /// Runs work that blocks. A failure that the coordinator did not cause gets the status `otherwise`.
    pub async fn blocking<T: Send + 'static>(
        &self,
        otherwise: StatusCode,
        work: impl FnOnce(Remote) -> Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        // The permits move into the task, which keeps running if the client disconnects.
        let permits = (
            self.threads.clone().acquire_owned().await,
            THREADS.acquire().await,
        );
        let client = self.client.clone();
        let done = tokio::task::spawn_blocking(move || {
            let _permits = permits;
            work(Remote::inside(client))
        });
        match done.await {
            Ok(done) => done.map_err(|error| Failure::of(&error, otherwise)),
            Err(panic) => Err(Failure::new(StatusCode::INTERNAL_SERVER_ERROR, panic)),
        }
    }
}
