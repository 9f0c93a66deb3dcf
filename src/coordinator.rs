//! `proofmark coordinator`: the queue's only way in.

use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use prometheus::proto::MetricFamily;
use proofmark_coordinator::{Access, OpenError, Queue, QueueError};
use proofmark_proto::Backoff;
use serde::Deserialize;

use crate::remote::DEFAULT_COORDINATOR;
use crate::server::{self, http};
use crate::web;

const LEASE_SECONDS: RangeInclusive<u64> = 1..=3600;

/// Redis may be starting at the same moment.
const REDIS_PATIENCE: Duration = Duration::from_secs(10);

pub type Args = server::Args<Settings>;

#[derive(clap::Args, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// [default: redis://127.0.0.1:6379]
    #[arg(
        long,
        value_name = "URL",
        env = "PROOFMARK_REDIS",
        hide_env_values = true
    )]
    redis: Option<String>,
    /// Where to serve gRPC [default: 127.0.0.1:7410]
    #[arg(long, value_name = "ADDR", env = "PROOFMARK_LISTEN")]
    listen: Option<String>,
    /// Where to serve the web pages, /metrics, /healthz and /readyz [default: 127.0.0.1:7411]
    #[arg(long, value_name = "ADDR", env = "PROOFMARK_HTTP")]
    http: Option<String>,
    /// What every gRPC call and every web page asks for. Needed on any address but loopback
    #[arg(long, env = "PROOFMARK_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// How long a silent worker keeps its job [default: 30]
    #[arg(long, value_name = "N", env = "PROOFMARK_LEASE_SECONDS")]
    #[serde(alias = "lease-seconds")]
    lease_seconds: Option<u64>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (file, flags) = (args.file()?, args.flags);
    let (redis, token) = (flags.redis.or(file.redis), flags.token.or(file.token));
    let (listen, http) = (flags.listen.or(file.listen), flags.http.or(file.http));
    let listen = server::resolve("listen", listen.as_deref().unwrap_or(DEFAULT_COORDINATOR))?;
    let http = server::resolve("http", http.as_deref().unwrap_or("127.0.0.1:7411"))?;
    let access = Access::new(&[listen, http], token.as_deref())?;
    let lease = flags.lease_seconds.or(file.lease_seconds).unwrap_or(30);
    let (least, most) = LEASE_SECONDS.into_inner();
    ensure!(
        LEASE_SECONDS.contains(&lease),
        "--lease-seconds must be from {least} to {most}"
    );

    server::run(async |stopping| {
        let redis = redis.as_deref().unwrap_or("redis://127.0.0.1:6379");
        let queue = open(redis, Duration::from_secs(lease)).await;
        let queue = Arc::new(queue.context("cannot use the Redis that --redis names")?);
        if !queue.is_durable().await {
            tracing::warn!(
                "Redis can lose accepted batches in a crash unless it has \
                 `appendonly yes` and `appendfsync always`"
            );
        }
        let listener = server::bind("gRPC", listen).await?;
        let pages = web::pages(listener.local_addr()?, token, access.clone());
        http::spawn(server::bind("HTTP", http).await?, queue.clone(), pages);
        Ok(proofmark_coordinator::serve(queue, listener, access, stopping).await?)
    })?;
    Ok(ExitCode::SUCCESS)
}

async fn open(redis: &str, lease: Duration) -> Result<Queue, OpenError> {
    let (began, mut backoff) = (Instant::now(), Backoff::default());
    loop {
        match Queue::open(redis, lease).await {
            Err(OpenError::Queue(QueueError::Unavailable(error)))
                if began.elapsed() < REDIS_PATIENCE =>
            {
                if backoff.is_fresh() {
                    tracing::warn!("waiting for Redis: {error}");
                }
                backoff.pause().await;
            }
            opened => return opened,
        }
    }
}

impl http::Observed for Queue {
    async fn metrics(&self) -> Vec<MetricFamily> {
        self.metrics().await
    }

    async fn is_ready(&self) -> bool {
        self.ping().await.is_ok()
    }
}
