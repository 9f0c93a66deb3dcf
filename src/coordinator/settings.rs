//! The coordinator's flags, and the setup that is derived from them.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use proofmark_coordinator::{Access, Tokens};
use proofmark_proto::tls::{self, Identity};
use serde::Deserialize;

use crate::remote::DEFAULT_COORDINATOR;
use crate::server::{self, LogFormat};

const LEASE_SECONDS: RangeInclusive<u64> = 1..=3600;
const RATE: u32 = 200;

#[derive(clap::Args, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// With rediss:// for TLS [default: redis://127.0.0.1:6379]
    #[arg(
        long,
        value_name = "URL",
        env = "PROOFMARK_REDIS",
        hide_env_values = true
    )]
    redis: Option<String>,
    /// Goes over one in the URL
    #[arg(
        long,
        value_name = "PASSWORD",
        env = "PROOFMARK_REDIS_PASSWORD",
        hide_env_values = true
    )]
    #[serde(alias = "redis-password")]
    redis_password: Option<String>,
    /// The authority behind Redis's certificate, in PEM [default: the system's]
    #[arg(long, value_name = "FILE", env = "PROOFMARK_REDIS_CA")]
    #[serde(alias = "redis-ca")]
    redis_ca: Option<PathBuf>,
    /// Where to serve gRPC [default: 127.0.0.1:7410]
    #[arg(long, value_name = "ADDR", env = "PROOFMARK_LISTEN")]
    listen: Option<String>,
    /// Where to serve the web pages, the JSON API, /metrics, /healthz and /readyz [default: 127.0.0.1:7411]
    #[arg(long, value_name = "ADDR", env = "PROOFMARK_HTTP")]
    http: Option<String>,
    /// The operators' token, which sees every batch. Needed on any address but loopback
    #[arg(
        long,
        value_name = "TOKEN",
        env = "PROOFMARK_TOKEN",
        hide_env_values = true
    )]
    token: Option<String>,
    /// The workers' token [default: the operators']
    #[arg(
        long,
        value_name = "TOKEN",
        env = "PROOFMARK_WORKER_TOKEN",
        hide_env_values = true
    )]
    #[serde(alias = "worker-token")]
    worker_token: Option<String>,
    /// Each as COURSE=TOKEN. A course sees only its own batches
    #[arg(
        long,
        value_name = "LIST",
        env = "PROOFMARK_COURSE_TOKENS",
        hide_env_values = true
    )]
    #[arg(value_delimiter = ',')]
    #[serde(default, deserialize_with = "server::list")]
    #[serde(alias = "course-tokens")]
    course_tokens: Option<Vec<String>>,
    /// How long a silent worker keeps its job [default: 30]
    #[arg(long, value_name = "N", env = "PROOFMARK_LEASE_SECONDS")]
    #[serde(alias = "lease-seconds")]
    lease_seconds: Option<u64>,
    /// How long a batch waits for a worker with its toolchain, before it starts over on another [default: 600]
    #[arg(long, value_name = "N", env = "PROOFMARK_TOOLCHAIN_WAIT_SECONDS")]
    #[serde(alias = "toolchain-wait-seconds")]
    toolchain_wait_seconds: Option<u32>,
    /// How long a batch stays after its end; 0 is for ever [default: 90]
    #[arg(long, value_name = "N", env = "PROOFMARK_KEEP_DAYS")]
    #[serde(alias = "keep-days")]
    keep_days: Option<u16>,
    /// In one batch [default: 200000]
    #[arg(long, value_name = "N", env = "PROOFMARK_MAX_SUBMISSIONS")]
    #[serde(alias = "max-submissions")]
    max_submissions: Option<usize>,
    /// Of one batch's files [default: 4096]
    #[arg(long, value_name = "N", env = "PROOFMARK_MAX_BATCH_MIB")]
    #[serde(alias = "max-batch-mib")]
    max_batch_mib: Option<u32>,
    /// Calls a second for each course; 0 is any number [default: 200]
    #[arg(long, value_name = "N", env = "PROOFMARK_RATE")]
    rate: Option<u32>,
    /// The certificate of both ports, in PEM, which turns TLS on
    #[arg(long, value_name = "FILE", env = "PROOFMARK_TLS_CERT")]
    #[serde(alias = "tls-cert")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", env = "PROOFMARK_TLS_KEY")]
    #[serde(alias = "tls-key")]
    tls_key: Option<PathBuf>,
    /// [default: text]
    #[arg(long, value_name = "FORMAT", env = "PROOFMARK_LOG_FORMAT")]
    #[serde(alias = "log-format")]
    log_format: Option<LogFormat>,
}

pub struct Setup {
    pub listen: SocketAddr,
    pub http: SocketAddr,
    pub identity: Option<Identity>,
    pub access: Access,
    pub queue: proofmark_coordinator::Settings,
    pub log_format: LogFormat,
}

impl Setup {
    pub fn new(file: Settings, flags: Settings) -> Result<Self> {
        macro_rules! given {
            ($setting:ident) => {
                flags.$setting.or(file.$setting)
            };
        }
        let listen = server::resolve(
            "listen",
            given!(listen).as_deref().unwrap_or(DEFAULT_COORDINATOR),
        )?;
        let http = server::resolve("http", given!(http).as_deref().unwrap_or("127.0.0.1:7411"))?;
        let tokens = Tokens {
            operator: given!(token),
            worker: given!(worker_token),
            courses: given!(course_tokens).unwrap_or_default(),
        };
        let rate = NonZeroU32::new(given!(rate).unwrap_or(RATE));

        let usual = proofmark_coordinator::Settings::default();
        let days = |days: u16| (days > 0).then(|| Duration::from_hours(24 * u64::from(days)));
        let queue = proofmark_coordinator::Settings {
            redis: given!(redis).unwrap_or(usual.redis),
            redis_password: given!(redis_password),
            redis_authority: tls::read("redis-ca", given!(redis_ca).as_deref())?,
            lease: given!(lease_seconds).map_or(usual.lease, Duration::from_secs),
            keep: given!(keep_days).map_or(usual.keep, days),
            toolchain_wait: given!(toolchain_wait_seconds)
                .map_or(usual.toolchain_wait, |n| Duration::from_secs(n.into())),
            most_submissions: given!(max_submissions).unwrap_or(usual.most_submissions),
            most_bytes: given!(max_batch_mib).map_or(usual.most_bytes, |mib| u64::from(mib) << 20),
        };
        let (least, most) = LEASE_SECONDS.into_inner();
        ensure!(
            LEASE_SECONDS.contains(&queue.lease.as_secs()),
            "--lease-seconds must be from {least} to {most}"
        );
        Ok(Self {
            listen,
            http,
            identity: Identity::load(given!(tls_cert), given!(tls_key))?,
            access: Access::new(&[listen, http], &tokens, rate)?,
            queue,
            log_format: given!(log_format).unwrap_or_default(),
        })
    }
}
