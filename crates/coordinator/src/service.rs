//! The gRPC services: each call is converted, put to the queue, and converted back.

mod batches;
mod blobs;
mod work;

use std::sync::Arc;

use tokio::sync::{Notify, watch};
use tonic::{Response, Status};

use crate::Queue;

type Answer<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Service {
    pub queue: Arc<Queue>,
    /// Wakes the claims that wait for a job.
    pub work: Arc<Notify>,
    pub stopping: watch::Receiver<bool>,
}
