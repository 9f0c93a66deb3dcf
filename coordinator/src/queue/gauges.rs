//! The gauges of the whole cluster, read from Redis at each scrape.

use std::collections::BTreeSet;
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{GaugeVec, Opts};
use proofmark_plan::JobKind;
use proofmark_proto::WorkerState;

use super::{Queue, Time};
use crate::QueueError;
use crate::metrics::WELL_FORMED;

const SCRAPE_TIMEOUT: Duration = Duration::from_secs(3);

/// While Redis does not answer, only `redis_up` is reported: a zero in the other gauges would scale
/// the workers down.
pub async fn gather(queue: &Queue) -> Vec<MetricFamily> {
    let read = tokio::time::timeout(SCRAPE_TIMEOUT, read(queue)).await;
    let read = read.ok().and_then(Result::ok);
    let up = single(
        "redis_up",
        "1 if Redis answers",
        u8::from(read.is_some()).into(),
    );
    [up, read.unwrap_or_default()].concat()
}

async fn read(queue: &Queue) -> Result<Vec<MetricFamily>, QueueError> {
    let (load, running, fleet, (used, most)) = tokio::try_join!(
        queue.load(),
        queue.running(None, None, Time::Redis),
        queue.fleet(Time::Redis),
        queue.memory()
    )?;
    let age = |kind| {
        let waits = running
            .oldest
            .iter()
            .filter_map(|batch| batch.waits.get(&kind));
        waits.max().map_or(0.0, Duration::as_secs_f64)
    };
    let slots = |kind| {
        let serving = fleet.workers().filter(|worker| worker.serves(kind));
        serving.map(|worker| f64::from(worker.slots)).sum()
    };
    let in_state = |state: WorkerState| {
        let workers = fleet.workers().filter(|worker| worker.state == state);
        (state.name(), workers.count() as f64)
    };
    let etas = running
        .oldest
        .iter()
        .filter_map(|batch| batch.status.progress.eta(batch.status.elapsed));
    let stuck = running
        .oldest
        .iter()
        .filter(|batch| !fleet.unserved(batch).is_empty());
    let toolchains = BTreeSet::from_iter(fleet.workers().map(|worker| &worker.toolchain));
    Ok([
        by_kind("jobs_pending", "Jobs queued or running", |kind| {
            load[&kind].pending as f64
        }),
        by_kind("jobs_running", "Jobs that a worker holds", |kind| {
            load[&kind].running as f64
        }),
        by_kind(
            "queue_age_seconds",
            "How long the oldest queued job has waited",
            age,
        ),
        by_kind(
            "slots",
            "Slots of the ready workers that serve this kind",
            slots,
        ),
        labelled(
            "workers",
            "Workers that send heartbeats",
            "state",
            WorkerState::LIVE.map(in_state),
        ),
        single(
            "toolchains",
            "Different toolchains among the workers",
            toolchains.len() as f64,
        ),
        single(
            "eta_seconds",
            "Until the last running batch ends",
            etas.max().unwrap_or_default().as_secs_f64(),
        ),
        single(
            "batches_running",
            "Batches that have not ended",
            running.count as f64,
        ),
        single(
            "batches_stuck",
            "Batches with queued jobs that no worker can take",
            stuck.count() as f64,
        ),
        single("redis_memory_bytes", "Redis's used_memory", used as f64),
        single(
            "redis_max_memory_bytes",
            "Redis's maxmemory, or 0",
            most as f64,
        ),
        single(
            "redis_durable",
            "1 if Redis syncs every write",
            u8::from(queue.is_durable().await).into(),
        ),
    ]
    .concat())
}

fn gauges(name: &str, help: &str, labels: &[&str]) -> GaugeVec {
    GaugeVec::new(Opts::new(name, help).namespace("proofmark"), labels).expect(WELL_FORMED)
}

fn single(name: &str, help: &str, value: f64) -> Vec<MetricFamily> {
    let gauge = gauges(name, help, &[]);
    gauge.with_label_values::<&str>(&[]).set(value);
    gauge.collect()
}

fn labelled<'a>(
    name: &str,
    help: &str,
    label: &str,
    values: impl IntoIterator<Item = (&'a str, f64)>,
) -> Vec<MetricFamily> {
    let gauges = gauges(name, help, &[label]);
    for (series, value) in values {
        // An empty sum of floats is -0.0, and adding 0.0 makes it 0.0.
        gauges.with_label_values(&[series]).set(value + 0.0);
    }
    gauges.collect()
}

fn by_kind(name: &str, help: &str, value: impl Fn(JobKind) -> f64) -> Vec<MetricFamily> {
    labelled(
        name,
        help,
        "kind",
        JobKind::ALL.map(|kind| (kind.name(), value(kind))),
    )
}
