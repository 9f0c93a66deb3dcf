//! Whoever a request was admitted for, and their share of the threads that may block.
//!
//! Such a thread waits for gRPC calls, which may themselves need one. So requests must never take them all.

use std::sync::Arc;

use anyhow::Result;
use axum::http::StatusCode;
use proofmark_proto::Client;
use tokio::sync::Semaphore;

use super::Failure;
use crate::remote::Remote;

pub const THREADS_EACH: usize = 8;

/// Half of tokio's.
static THREADS: Semaphore = Semaphore::const_new(256);

#[derive(Clone)]
pub struct Visitor {
    /// With the request's token.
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
        // They go with the work, which outlives a request that hangs up.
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
