//! How far a batch has come, as plain counters that any queue can keep.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Job, JobKind};

/// The counters start as `Plan::progress`. Each finished job is recorded, lowers the totals by
/// `Plan::forgone`, and raises them by its successors that no plan can foresee.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub kinds: BTreeMap<JobKind, Count>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub done: u64,
    /// How many of the `done` jobs came from a cache.
    pub cached: u64,
    pub total: u64,
    /// The CPU time of the jobs that were not cached.
    pub cpu_seconds: f64,
}

impl Count {
    /// The expected CPU seconds of each remaining job. A typical figure counts as the first sample.
    fn mean(&self, kind: JobKind) -> f64 {
        let typical = match kind {
            JobKind::Test => 0.05,
            JobKind::Prepare | JobKind::Similarity | JobKind::Check => 0.3,
            JobKind::Proof | JobKind::Class => 1.0,
        };
        (self.cpu_seconds + typical) / (self.done.saturating_sub(self.cached) + 1) as f64
    }
}

impl Progress {
    pub(crate) fn expect(&mut self, kind: JobKind, jobs: usize) {
        if jobs > 0 {
            self.kinds.entry(kind).or_default().total += jobs as u64;
        }
    }

    /// How many of these jobs the totals do not hold yet. They are all of the kind `Class`.
    pub fn unforeseen(successors: &[Job]) -> usize {
        let kinds = successors.iter().map(Job::kind);
        kinds.filter(|&kind| kind == JobKind::Class).count()
    }

    pub fn announce(&mut self, successors: &[Job]) {
        self.expect(JobKind::Class, Self::unforeseen(successors));
    }

    /// Counts one finished job: with the CPU seconds that it took, or `None` if it was cached.
    pub fn record(&mut self, kind: JobKind, cpu_seconds: Option<f64>) {
        let count = self.kinds.entry(kind).or_default();
        count.done += 1;
        count.cached += u64::from(cpu_seconds.is_none());
        count.cpu_seconds += cpu_seconds.unwrap_or(0.0);
    }

    pub fn forgo(&mut self, forgone: &[(JobKind, u64)]) {
        for (kind, jobs) in forgone {
            if let Some(count) = self.kinds.get_mut(kind) {
                count.total = count.total.saturating_sub(*jobs);
            }
        }
    }

    /// The sum over all kinds.
    pub fn sum(&self) -> Count {
        self.kinds
            .values()
            .fold(Count::default(), |sum, count| Count {
                done: sum.done + count.done,
                cached: sum.cached + count.cached,
                total: sum.total + count.total,
                cpu_seconds: sum.cpu_seconds + count.cpu_seconds,
            })
    }

    /// The time still needed, if CPU time keeps being spent at the rate seen over `elapsed`.
    pub fn eta(&self, elapsed: Duration) -> Option<Duration> {
        let left = self
            .kinds
            .iter()
            .map(|(&kind, count)| count.total.saturating_sub(count.done) as f64 * count.mean(kind));
        let share = left.sum::<f64>() / self.sum().cpu_seconds;
        Duration::try_from_secs_f64(elapsed.as_secs_f64() * share).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_eta_leaves_out_cached_jobs() {
        let mut progress = Progress::default();
        progress.expect(JobKind::Proof, 50);
        (0..10).for_each(|_| progress.record(JobKind::Proof, None));
        assert_eq!(progress.eta(Duration::from_secs(1)), None);
        (0..10).for_each(|_| progress.record(JobKind::Proof, Some(1.0)));
        assert_eq!(
            progress.eta(Duration::from_secs(5)),
            Some(Duration::from_secs(15))
        );
    }
}
