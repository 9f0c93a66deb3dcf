//! `proofmark coordinator`: the server through which all access to the queue goes.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use prometheus::proto::MetricFamily;
use proofmark_coordinator::{Access, Listeners, Queue, Settings, Tokens};
use proofmark_proto::monitoring::{self, Observed};
use proofmark_proto::{Client, tls};

use crate::remote::DEFAULT_COORDINATOR;
use crate::server::{self, Server};

const LEASE_SECONDS: RangeInclusive<u64> = 1..=3600;
const DAY: Duration = Duration::from_hours(24);

/// How long open requests get to finish once the coordinator is told to stop.
const GRACE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Redis's address, with rediss:// for TLS
    #[arg(long, value_name = "URL", env = "PROOFMARK_REDIS")]
    #[arg(default_value_t = Settings::default().redis, hide_env_values = true)]
    redis: String,
    /// Redis's password, which overrides one in the URL
    #[arg(long, value_name = "PASSWORD", env = "PROOFMARK_REDIS_PASSWORD")]
    #[arg(hide_env_values = true)]
    redis_password: Option<String>,
    /// The authority behind Redis's certificate, in PEM [default: the system's]
    #[arg(long, value_name = "FILE", env = "PROOFMARK_REDIS_CA")]
    redis_ca: Option<PathBuf>,
    /// Where to serve gRPC
    #[arg(long, value_name = "ADDR", env = "PROOFMARK_LISTEN")]
    #[arg(default_value = DEFAULT_COORDINATOR)]
    listen: String,
    /// Where to serve the web pages, the JSON API, /metrics, /healthz and /readyz
    #[arg(long, value_name = "ADDR", env = "PROOFMARK_HTTP")]
    #[arg(default_value = "127.0.0.1:7411")]
    http: String,
    /// The operators' token, which sees every batch. Needed on any address but loopback
    #[arg(long, value_name = "TOKEN", env = "PROOFMARK_TOKEN")]
    #[arg(hide_env_values = true)]
    token: Option<String>,
    /// The workers' token [default: the operators']
    #[arg(long, value_name = "TOKEN", env = "PROOFMARK_WORKER_TOKEN")]
    #[arg(hide_env_values = true)]
    worker_token: Option<String>,
    /// The courses' tokens, each as COURSE=TOKEN. A course sees only its own batches
    #[arg(long, value_name = "LIST", env = "PROOFMARK_COURSE_TOKENS")]
    #[arg(hide_env_values = true, value_delimiter = ',')]
    course_tokens: Vec<String>,
    /// How long a silent worker keeps its job
    #[arg(long, value_name = "N", env = "PROOFMARK_LEASE_SECONDS")]
    #[arg(default_value_t = Settings::default().lease.as_secs())]
    lease_seconds: u64,
    /// How long a batch waits for a worker with its toolchain, before it starts over on another
    #[arg(long, value_name = "N", env = "PROOFMARK_TOOLCHAIN_WAIT_SECONDS")]
    #[arg(default_value_t = Settings::default().toolchain_wait.as_secs() as u32)]
    toolchain_wait_seconds: u32,
    /// How long a batch stays after its end; 0 is for ever
    #[arg(long, value_name = "N", env = "PROOFMARK_KEEP_DAYS")]
    #[arg(default_value_t = Settings::default().keep.map_or(0, |keep| keep.as_secs() / DAY.as_secs()) as u16)]
    keep_days: u16,
    /// The most submissions that one batch may have
    #[arg(long, value_name = "N", env = "PROOFMARK_MAX_SUBMISSIONS")]
    #[arg(default_value_t = Settings::default().most_submissions)]
    max_submissions: usize,
    /// The largest total size of one batch's files
    #[arg(long, value_name = "N", env = "PROOFMARK_MAX_BATCH_MIB")]
    #[arg(default_value_t = (Settings::default().most_bytes >> 20) as u32)]
    max_batch_mib: u32,
    /// How many calls a second each course may make; 0 is any number
    #[arg(long, value_name = "N", env = "PROOFMARK_RATE")]
    #[arg(default_value_t = 200)]
    rate: u32,
    #[command(flatten)]
    server: Server,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let listen = server::resolve("listen", &args.listen)?;
    let http = server::resolve("http", &args.http)?;
    let (least, most) = LEASE_SECONDS.into_inner();
    ensure!(
        LEASE_SECONDS.contains(&args.lease_seconds),
        "--lease-seconds must be from {least} to {most}"
    );
    let settings = Settings {
        redis: args.redis,
        redis_password: args.redis_password,
        redis_authority: tls::read("redis-ca", args.redis_ca.as_deref())?,
        lease: Duration::from_secs(args.lease_seconds),
        keep: (args.keep_days > 0).then(|| DAY * args.keep_days.into()),
        toolchain_wait: Duration::from_secs(args.toolchain_wait_seconds.into()),
        most_submissions: args.max_submissions,
        most_bytes: u64::from(args.max_batch_mib) << 20,
    };
    let tokens = Tokens {
        operator: args.token,
        worker: args.worker_token,
        courses: args.course_tokens,
    };
    let identity = args.server.identity()?;
    let access = Access::new(&[listen, http], &tokens, NonZeroU32::new(args.rate))?;
    args.server.run(async |stopping| {
        let queue = Queue::open_patiently(settings).await;
        let queue = Arc::new(queue.context("cannot use the Redis that --redis names")?);
        if !queue.is_durable().await {
            tracing::warn!(
                "Redis can lose accepted batches in a crash unless it has \
                 `appendonly yes` and `appendfsync always`"
            );
        }
        let (client, pipes) = Client::in_process();
        let listener = server::bind("gRPC", listen).await?;
        let observed = Arc::new(Coordinator(queue.clone(), access.clone()));
        let routes = proofmark_web::routes(client, access.clone(), stopping.clone());
        let mut stop = stopping.clone();
        let pages = monitoring::spawn(
            server::bind("HTTP", http).await?,
            identity.as_ref(),
            observed,
            routes,
            async move {
                stop.wait_for(|&stop| stop)
                    .await
                    .map(drop)
                    .unwrap_or_default()
            },
        );
        let listeners = Listeners {
            listener,
            identity: identity.map(|identity| identity.grpc),
            pipes,
        };
        proofmark_coordinator::serve(queue, listeners, access, stopping).await?;
        tokio::time::timeout(GRACE, pages).await.ok();
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

struct Coordinator(Arc<Queue>, Access);

impl Observed for Coordinator {
    async fn metrics(&self) -> Vec<MetricFamily> {
        [self.0.metrics().await, self.1.metrics()].concat()
    }

    async fn is_ready(&self) -> bool {
        self.0.ping().await.is_ok()
    }
}
