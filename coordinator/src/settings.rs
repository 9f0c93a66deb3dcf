//! What an operator decides about the queue.

use std::time::Duration;

#[derive(Clone)]
pub struct Settings {
    pub redis: String,
    /// Overrides a password in the URL.
    pub redis_password: Option<String>,
    /// A CA certificate in PEM, for a `rediss://` server whose CA the system does not trust.
    pub redis_authority: Option<Vec<u8>>,
    /// How long a lease lasts after each renewal.
    pub lease: Duration,
    /// How long a batch is kept after it ends. `None` keeps it for ever.
    pub keep: Option<Duration>,
    /// How long a batch waits for a worker with its toolchain before it restarts on another
    /// toolchain.
    pub toolchain_wait: Duration,
    /// The most submissions in one batch.
    pub most_submissions: usize,
    /// The largest total size of one batch's blobs.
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
