//! `proofmark worker`: runs a coordinator's jobs on this machine.

use std::fs;
use std::num::NonZeroUsize;
use std::process::{self, ExitCode};

use anyhow::{Context, Result};
use proofmark_local::slots_or_cpus;
use proofmark_model::Blobs;
use proofmark_plan::{Finished, Job, JobKind};
use proofmark_proto::monitoring;
use proofmark_runner::Runner;
use proofmark_worker::{Fault, Grader, Worker};

use crate::remote::Address;
use crate::server::{self, Server};

#[derive(clap::Args)]
#[command(mut_arg("token", |arg| arg.help("The workers' token, if the coordinator has any")))]
pub struct Args {
    #[command(flatten)]
    address: Address,
    /// How many jobs run at once [default: one for each CPU]
    #[arg(long, value_name = "N", env = "PROOFMARK_SLOTS")]
    slots: Option<NonZeroUsize>,
    /// The kinds of job to serve [default: all]
    #[arg(long, value_name = "LIST", env = "PROOFMARK_JOBS")]
    #[arg(value_delimiter = ',')]
    jobs: Vec<JobKind>,
    /// Where to serve /metrics, /healthz and /readyz [default: nowhere]
    #[arg(long, value_name = "ADDR", env = "PROOFMARK_HTTP")]
    http: Option<String>,
    /// Memory for sources and tests that it has fetched
    #[arg(long, value_name = "N", env = "PROOFMARK_BLOB_CACHE_MIB")]
    #[arg(default_value_t = 256)]
    blob_cache_mib: u32,
    #[command(flatten)]
    server: Server,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (address, identity) = (args.address, args.server.identity()?);
    let http = args
        .http
        .map(|at| server::resolve("http", &at))
        .transpose()?;
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let settings = proofmark_worker::Settings {
        name: format!("{}:{}", host.trim(), process::id()),
        slots: slots_or_cpus(args.slots),
        jobs: args.jobs,
        blob_cache_bytes: u64::from(args.blob_cache_mib) << 20,
    };
    let grader = Sandboxed(Runner::new()?);
    // Any other worker runs `Prepare` jobs, which need the sanitizers.
    if settings.jobs != [JobKind::Similarity] {
        grader.0.require_sanitizers()?;
    }

    args.server.run(async |draining| {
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
    })?;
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
