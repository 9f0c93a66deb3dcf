//! The counters of this process.

use std::time::Duration;

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts};
use proofmark_model::verdict::{Build, CheckStatus, Proof, TestsStatus};
use proofmark_plan::{JobKind, Outcome};

const RUN_SECONDS: [f64; 10] = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0];
const WAIT_SECONDS: [f64; 10] = [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 1e4, 1e5];
const VERDICTS: [(JobKind, &[&str]); 3] = [
    (JobKind::Test, &["passed", "failed", "build_error"]),
    (JobKind::Check, &["clean", "bugs", "unknown"]),
    (JobKind::Proof, &["proved", "refuted", "bounded", "unknown"]),
];
pub const WELL_FORMED: &str = "the metric's names are well formed";

pub struct Metrics {
    pub batches: IntCounter,
    pub restarts: IntCounter,
    pub failures: IntCounterVec,
    pub releases: IntCounterVec,
    pub expiries: IntCounterVec,
    pub late_results: IntCounter,
    pub waits: HistogramVec,
    finished: IntCounterVec,
    verdicts: IntCounterVec,
    durations: HistogramVec,
}

impl Metrics {
    pub fn new() -> Self {
        let counter = |name: &str, help: &str| IntCounter::new(name, help).expect(WELL_FORMED);
        let counters = |name: &str, help: &str, labels: &[&str]| {
            IntCounterVec::new(Opts::new(name, help), labels).expect(WELL_FORMED)
        };
        let histograms = |name: &str, help: &str, buckets: &[f64]| {
            let options = HistogramOpts::new(name, help).buckets(buckets.into());
            HistogramVec::new(options, &["kind"]).expect(WELL_FORMED)
        };
        let metrics = Self {
            batches: counter("proofmark_batches_submitted_total", "Batches accepted"),
            restarts: counter(
                "proofmark_batch_restarts_total",
                "Batches that started over on another toolchain",
            ),
            finished: counters(
                "proofmark_jobs_finished_total",
                "Jobs that got their result",
                &["kind", "outcome"],
            ),
            verdicts: counters(
                "proofmark_verdicts_total",
                "What the jobs of the first round found",
                &["kind", "verdict"],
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
            durations: histograms(
                "proofmark_job_duration_seconds",
                "Time from claim to result, of jobs that ran",
                &RUN_SECONDS,
            ),
            waits: histograms(
                "proofmark_job_wait_seconds",
                "Time in the queue until a claim",
                &WAIT_SECONDS,
            ),
        };
        // Create every series at zero. Prometheus's `rate` misses an event that creates its series.
        for kind in JobKind::ALL.map(JobKind::name) {
            for outcome in ["ran", "cached", "internal_error"] {
                metrics.finished.with_label_values(&[kind, outcome]);
            }
            for counters in [&metrics.failures, &metrics.releases, &metrics.expiries] {
                counters.with_label_values(&[kind]);
            }
            metrics.durations.with_label_values(&[kind]);
            metrics.waits.with_label_values(&[kind]);
        }
        for (kind, verdicts) in VERDICTS {
            for verdict in verdicts {
                metrics.verdicts.with_label_values(&[kind.name(), verdict]);
            }
        }
        metrics
    }

    /// Counts a stored result. `took` is the job's duration, or `None` for a cached result.
    pub fn record(&self, kind: JobKind, outcome: &Outcome, took: Option<Duration>) {
        let label = match took {
            _ if outcome.has_internal_error() => "internal_error",
            None => "cached",
            Some(took) => {
                self.durations
                    .with_label_values(&[kind.name()])
                    .observe(took.as_secs_f64());
                "ran"
            }
        };
        self.finished.with_label_values(&[kind.name(), label]).inc();
        if let Some(verdict) = verdict(outcome) {
            self.verdicts
                .with_label_values(&[kind.name(), verdict])
                .inc();
        }
    }

    pub fn gather(&self) -> Vec<MetricFamily> {
        let collectors: [&dyn Collector; _] = [
            &self.batches,
            &self.restarts,
            &self.finished,
            &self.verdicts,
            &self.failures,
            &self.releases,
            &self.expiries,
            &self.late_results,
            &self.durations,
            &self.waits,
        ];
        collectors
            .into_iter()
            .flat_map(Collector::collect)
            .collect()
    }
}

fn verdict(outcome: &Outcome) -> Option<&'static str> {
    Some(match outcome {
        Outcome::Test {
            build: Build::Error { .. } | Build::Rejected { .. },
            ..
        } => "build_error",
        Outcome::Test { tests, .. } if tests.status != TestsStatus::Ran => return None,
        Outcome::Test { tests, .. } if tests.passed == tests.total => "passed",
        Outcome::Test { .. } => "failed",
        Outcome::Check(checked) => match checked.check.status {
            CheckStatus::Clean { .. } => "clean",
            CheckStatus::Bugs => "bugs",
            CheckStatus::Unknown { .. } => "unknown",
            CheckStatus::Skipped | CheckStatus::InternalError { .. } => return None,
        },
        Outcome::Proof(proofs) => match proofs.proof {
            Proof::Proved { .. } => "proved",
            Proof::Refuted(_) => "refuted",
            Proof::Bounded { .. } => "bounded",
            Proof::Unknown { .. } => "unknown",
            Proof::Skipped | Proof::InternalError { .. } => return None,
        },
        _ => return None,
    })
}
