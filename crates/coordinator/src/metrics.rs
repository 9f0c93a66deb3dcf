//! The coordinator's metrics. Counters are of this process; gauges are of the whole cluster.

use std::collections::BTreeMap;

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts};
use proofmark_plan::JobKind;

use crate::Load;

const SECONDS: [f64; 10] = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0];
const WELL_FORMED: &str = "the metric's names are well formed";

pub struct Metrics {
    pub batches: IntCounter,
    pub finished: IntCounterVec,
    pub failures: IntCounterVec,
    pub releases: IntCounterVec,
    pub expiries: IntCounterVec,
    pub late_results: IntCounter,
    pub durations: HistogramVec,
}

impl Metrics {
    pub fn new() -> Self {
        let counter = |name: &str, help: &str| IntCounter::new(name, help).expect(WELL_FORMED);
        let counters = |name: &str, help: &str, labels: &[&str]| {
            IntCounterVec::new(Opts::new(name, help), labels).expect(WELL_FORMED)
        };
        let durations = HistogramOpts::new(
            "proofmark_job_duration_seconds",
            "Time from claim to result, of jobs that ran",
        );
        let metrics = Self {
            batches: counter("proofmark_batches_submitted_total", "Batches accepted"),
            finished: counters(
                "proofmark_jobs_finished_total",
                "Jobs that got their result",
                &["kind", "outcome"],
            ),
            failures: counters(
                "proofmark_job_failures_total",
                "Attempts that a worker reported as failed",
                &["kind"],
            ),
            releases: counters(
                "proofmark_job_releases_total",
                "Jobs handed back without using up an attempt",
                &["kind"],
            ),
            expiries: counters(
                "proofmark_lease_expiries_total",
                "Leases that were not renewed in time",
                &["kind"],
            ),
            late_results: counter(
                "proofmark_late_results_total",
                "Results refused because their lease had ended",
            ),
            durations: HistogramVec::new(durations.buckets(SECONDS.into()), &["kind"])
                .expect(WELL_FORMED),
        };
        // A series that appears only with its first event hides that event from `rate`.
        for kind in JobKind::ALL.map(JobKind::name) {
            for outcome in ["ran", "cached", "internal_error"] {
                metrics.finished.with_label_values(&[kind, outcome]);
            }
            for counters in [&metrics.failures, &metrics.releases, &metrics.expiries] {
                counters.with_label_values(&[kind]);
            }
            metrics.durations.with_label_values(&[kind]);
        }
        metrics
    }

    /// Without `load` the gauges are left out, since a zero would scale the workers down.
    pub fn gather(&self, load: Option<BTreeMap<JobKind, Load>>) -> Vec<MetricFamily> {
        let gauges = |name: &str, help: &str| {
            IntGaugeVec::new(Opts::new(name, help), &["kind"]).expect(WELL_FORMED)
        };
        let pending = gauges("proofmark_jobs_pending", "Jobs queued or running");
        let running = gauges("proofmark_jobs_running", "Jobs that a worker holds");
        for (kind, load) in load.into_iter().flatten() {
            pending.with_label_values(&[kind.name()]).set(load.pending);
            running.with_label_values(&[kind.name()]).set(load.running);
        }
        let collectors: [&dyn Collector; _] = [
            &pending,
            &running,
            &self.batches,
            &self.finished,
            &self.failures,
            &self.releases,
            &self.expiries,
            &self.late_results,
            &self.durations,
        ];
        let families = collectors.into_iter().flat_map(Collector::collect);
        families
            .filter(|family| !family.get_metric().is_empty())
            .collect()
    }
}
