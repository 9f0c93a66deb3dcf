//! `proofmark worker`: runs a coordinator's jobs on this machine.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{self, ExitCode};

use anyhow::{Context, Result};
use proofmark_local::slots_or_cpus;
use proofmark_model::Blobs;
use proofmark_plan::{Finished, Job, JobKind};
use proofmark_proto::monitoring;
use proofmark_proto::tls::Identity;
use proofmark_runner::Runner;
use proofmark_worker::{Fault, Grader, Worker};
use serde::{Deserialize, Deserializer, de};

use crate::remote::{Address, DEFAULT_COORDINATOR};
use crate::server::{self, LogFormat};

pub type Args = server::Args<Settings>;

#[derive(clap::Args, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// [default: http://127.0.0.1:7410]
    #[arg(long, value_name = "URL", env = "PROOFMARK_COORDINATOR")]
    coordinator: Option<String>,
    /// The workers' token, if the coordinator has any
    #[arg(long, env = "PROOFMARK_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The authority behind the coordinator's certificate, in PEM [default: the system's]
    #[arg(long, value_name = "FILE", env = "PROOFMARK_TLS_CA")]
    #[serde(alias = "tls-ca")]
    tls_ca: Option<PathBuf>,
    /// How many jobs run at once [default: one for each CPU]
    #[arg(long, value_name = "N", env = "PROOFMARK_SLOTS")]
    slots: Option<NonZeroUsize>,
    /// The kinds of job to serve [default: all]
    #[arg(long, value_name = "LIST", env = "PROOFMARK_JOBS")]
    #[arg(value_delimiter = ',')]
    #[serde(default, deserialize_with = "job_list")]
    jobs: Option<Vec<JobKind>>,
    /// Where to serve /metrics, /healthz and /readyz [default: nowhere]
    #[arg(long, value_name = "ADDR", env = "PROOFMARK_HTTP")]
    http: Option<String>,
    /// Memory for sources and tests that it has fetched [default: 256]
    #[arg(long, value_name = "N", env = "PROOFMARK_BLOB_CACHE_MIB")]
    #[serde(alias = "blob-cache-mib")]
    blob_cache_mib: Option<u32>,
    /// The certificate of --http, in PEM, which turns TLS on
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

fn job_list<'de, D: Deserializer<'de>>(file: D) -> Result<Option<Vec<JobKind>>, D::Error> {
    let names = server::list(file)?.unwrap_or_default();
    let kinds = names.iter().map(|name| name.trim().parse::<JobKind>());
    let kinds = kinds.collect::<Result<_, _>>();
    kinds.map(Some).map_err(de::Error::custom)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (file, flags) = (args.file()?, args.flags);
    let address = Address {
        coordinator: flags
            .coordinator
            .or(file.coordinator)
            .unwrap_or(DEFAULT_COORDINATOR.into()),
        token: flags.token.or(file.token),
        tls_ca: flags.tls_ca.or(file.tls_ca),
    };
    let identity = Identity::load(
        flags.tls_cert.or(file.tls_cert),
        flags.tls_key.or(file.tls_key),
    )?;
    let http = flags.http.or(file.http);
    let http = http.map(|at| server::resolve("http", &at)).transpose()?;

    let blob_cache_mib = flags.blob_cache_mib.or(file.blob_cache_mib).unwrap_or(256);
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let settings = proofmark_worker::Settings {
        name: format!("{}:{}", host.trim(), process::id()),
        slots: slots_or_cpus(flags.slots.or(file.slots)),
        jobs: flags.jobs.or(file.jobs).unwrap_or_default(),
        blob_cache_bytes: u64::from(blob_cache_mib) << 20,
    };
    let grader = Sandboxed(Runner::new()?);
    // Any other worker runs `Prepare` jobs, which need the sanitizers.
    if settings.jobs != [JobKind::Similarity] {
        grader.0.require_sanitizers()?;
    }

    server::run(
        flags.log_format.or(file.log_format).unwrap_or_default(),
        async |draining| {
            let (client, url) = (address.client()?, &address.coordinator);
            let (name, toolchain) = (&settings.name, grader.toolchain());
            tracing::info!(name, slots = settings.slots, toolchain, "working for {url}");
            let worker = Worker::new(client, grader, settings, draining);
            if let Some(http) = http {
                monitoring::spawn(
                    server::bind("HTTP", http).await?,
                    identity.as_ref(),
                    worker.clone(),
                    Default::default(),
                    std::future::pending(),
                );
            }
            let ended = worker.run().await;
            ended.with_context(|| format!("the coordinator at {url} refuses this worker"))
        },
    )?;
    Ok(ExitCode::SUCCESS)
}

struct Sandboxed(Runner);

impl Grader for Sandboxed {
    fn toolchain(&self) -> &str {
        self.0.toolchain()
    }

    fn has_room(&self) -> bool {
        self.0.has_room()
    }

    fn run(&self, job: &Job, blobs: &dyn Blobs) -> Result<Finished, Fault> {
        self.0.run(job, blobs).map_err(|error| Fault {
            message: error.to_string(),
            is_outage: error.is_outage(),
        })
    }
}
