//! The worker's metrics.

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts};
use proofmark_plan::JobKind;

const WELL_FORMED: &str = "the metric's names are well formed";

pub struct Metrics {
    pub slots: IntGauge,
    pub running: IntGauge,
    pub connected: IntGauge,
    pub disk_full: IntGauge,
    pub blob_cache: IntGauge,
    pub attempts: IntCounterVec,
    pub durations: HistogramVec,
}

impl Metrics {
    pub fn new(kinds: &[JobKind]) -> Self {
        let gauge = |name: &str, help: &str| {
            IntGauge::new(format!("proofmark_worker_{name}"), help).expect(WELL_FORMED)
        };
        let attempts = Opts::new("proofmark_worker_jobs_total", "Jobs that this worker ran");
        let seconds = prometheus::exponential_buckets(0.01, 2.0, 16).expect("the buckets grow");
        let durations = HistogramOpts::new(
            "proofmark_worker_job_duration_seconds",
            "Time that a job took to run",
        );
        let metrics = Self {
            slots: gauge("slots", "How many jobs may run at once"),
            running: gauge("jobs_running", "Jobs that run now"),
            connected: gauge("connected", "1 if the coordinator answers"),
            disk_full: gauge("disk_full", "1 if its disk has no room for a job"),
            blob_cache: gauge("blob_cache_bytes", "Size of the cached blobs"),
            attempts: IntCounterVec::new(attempts, &["kind", "outcome"]).expect(WELL_FORMED),
            durations: HistogramVec::new(durations.buckets(seconds), &["kind"]).expect(WELL_FORMED),
        };
        for kind in kinds {
            for outcome in ["ran", "failed", "outage"] {
                metrics.attempts.with_label_values(&[kind.name(), outcome]);
            }
            metrics.durations.with_label_values(&[kind.name()]);
        }
        metrics
    }

    pub fn gather(&self) -> Vec<MetricFamily> {
        let gauges = [
            &self.slots,
            &self.running,
            &self.connected,
            &self.disk_full,
            &self.blob_cache,
        ];
        let gauges = gauges.into_iter().flat_map(Collector::collect);
        gauges
            .chain(self.attempts.collect())
            .chain(self.durations.collect())
            .collect()
    }
}
