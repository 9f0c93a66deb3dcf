//! What an operator decides about the queue.

use std::time::Duration;

#[derive(Clone)]
pub struct Settings {
    pub redis: String,
    /// Goes over one in the URL.
    pub redis_password: Option<String>,
    /// In PEM, for a `rediss://` whose authority the system does not know.
    pub redis_authority: Option<Vec<u8>>,
    /// How long a lease lasts after each renewal.
    pub lease: Duration,
    /// How long a batch stays after its end. `None` is for ever.
    pub keep: Option<Duration>,
    /// How long a batch waits for a worker with its toolchain while there are others.
    pub toolchain_wait: Duration,
    /// In one batch.
    pub most_submissions: usize,
    /// Of one batch's blobs.
    pub most_bytes: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            redis: "redis://127.0.0.1:6379".into(),
            redis_password: None,
            redis_authority: None,
            lease: Duration::from_secs(30),
            keep: Some(Duration::from_hours(90 * 24)),
            toolchain_wait: Duration::from_mins(10),
            most_submissions: 200_000,
            most_bytes: 4 << 30,
        }
    }
}
