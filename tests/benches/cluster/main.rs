//! What one coordinator and its Redis cost, with 200 workers whose jobs do nothing.
//!
//! usage: cargo bench --bench cluster [-- SUBMISSIONS...]

mod night;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use proofmark_proto::{BatchState, BatchStatus, Client, Order, fresh_id};
use proofmark_testbed::{RedisServer, Site, free_address};
use proofmark_worker::{Settings, Worker};
use redis::InfoDict;
use tokio::sync::watch;

use night::{Batch, NoOp};

const WORKERS: usize = 200;

/// The unit of the times in `/proc/PID/stat`, on every Linux that is in use.
const TICKS_PER_SECOND: f64 = 100.0;

#[tokio::main]
async fn main() -> Result<()> {
    let sizes: Vec<usize> = env::args()
        .skip(1)
        .filter_map(|word| word.parse().ok())
        .collect();
    println!(
        "submissions     jobs  seconds  jobs/s  coordinator CPU s  MiB  Redis CPU s  peak B/submission  at rest  one more, s"
    );
    for submissions in if sizes.is_empty() {
        vec![10_000, 100_000]
    } else {
        sizes
    } {
        measure(submissions).await?;
    }
    Ok(())
}

async fn measure(submissions: usize) -> Result<()> {
    // As in `deploy/`.
    let redis = RedisServer::start_at(free_address(), &["--auto-aof-rewrite-min-size", "1gb"]);
    let site = Site::new();
    let coordinator = site.spawn(&format!(
        "coordinator --redis {} --listen 127.0.0.1:0 --http 127.0.0.1:0",
        redis.url()
    ));
    let url = coordinator.address("gRPC");
    let (drain, draining) = watch::channel(false);
    let mut workers = tokio::task::JoinSet::new();
    for number in 0..WORKERS {
        let settings = Settings {
            name: format!("worker {number}"),
            slots: NonZeroUsize::MIN,
            jobs: Vec::new(),
            blob_cache_bytes: 0,
        };
        workers
            .spawn(Worker::new(Client::new(&url, None)?, NoOp, settings, draining.clone()).run());
    }

    let (client, night, late) = (
        Client::new(&url, None)?,
        Batch::of(0..submissions)?,
        Batch::of(submissions..submissions + 1)?,
    );
    let began = Instant::now();
    let batch = submit(&client, &night).await?;
    let (finished, one_more) = tokio::try_join!(wait(&client, &batch, 1.0), async {
        wait(&client, &batch, 0.1).await?;
        let began = Instant::now();
        wait(&client, &submit(&client, &late).await?, 1.0).await?;
        Ok(began.elapsed().as_secs_f64())
    })?;
    let (seconds, jobs) = (began.elapsed().as_secs_f64(), finished.progress.sum().done);
    ensure!(
        finished.internal_errors == 0 && jobs > 3 * submissions as u64,
        "{finished:?}"
    );
    drain.send_replace(true);
    workers
        .join_all()
        .await
        .into_iter()
        .collect::<Result<(), _>>()?;

    let info: InfoDict =
        redis::cmd("INFO").query(&mut redis::Client::open(redis.url())?.get_connection()?)?;
    let field = |name| info.get::<f64>(name).context("Redis lacks a figure");
    let redis_cpu = field("used_cpu_user")? + field("used_cpu_sys")?;
    let each = |name| {
        Ok::<_, anyhow::Error>((field(name)? - field("used_memory_startup")?) / submissions as f64)
    };
    let (peak, rest) = (each("used_memory_peak")?, each("used_memory")?);
    let (cpu, mib) = usage(coordinator.id()).context("cannot read the coordinator's usage")?;
    let rate = jobs as f64 / seconds;
    println!(
        "{submissions:11} {jobs:8} {seconds:8.1} {rate:7.0} {cpu:18.1} {mib:4} {redis_cpu:12.1} {peak:18.0} {rest:8.0} {one_more:12.2}"
    );
    Ok(())
}

async fn submit(client: &Client, batch: &Batch) -> Result<String> {
    client.upload(&batch.blobs).await?;
    Ok(client.submit(&Order::new(fresh_id(), batch.plan)).await?.id)
}

/// Until the batch has ended, or more than this share of its jobs.
async fn wait(client: &Client, batch: &str, share: f64) -> Result<BatchStatus> {
    loop {
        let status = client.status(batch).await?;
        let jobs = status.progress.sum();
        if status.state != BatchState::Running || jobs.done as f64 > share * jobs.total as f64 {
            return Ok(status);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// A process's CPU seconds, and its peak of resident memory in MiB.
fn usage(process: u32) -> Option<(f64, u64)> {
    let read = |file| fs::read_to_string(format!("/proc/{process}/{file}")).ok();
    let (stat, status) = (read("stat")?, read("status")?);
    let ticks: f64 = stat
        .split(' ')
        .skip(13)
        .take(2)
        .flat_map(str::parse::<f64>)
        .sum();
    let peak: u64 = status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some((ticks / TICKS_PER_SECOND, peak >> 10))
}
