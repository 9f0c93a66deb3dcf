//! Repeats a run that narrowly misses its time limit, since CPU time varies from one run to the next.
//!
//! A run may continue a little past the limit, to distinguish a narrow miss from an endless loop. Such a run still
//! fails.

use std::time::Duration;

use proofmark_sandbox::{Ending, Folder, Limits, Run};

use crate::{Binary, Failure, JobContext, JobError, Trial, Variant};

/// A run may go on past its limit for this long, or for the limit again if that is less.
const OVERTIME: Duration = Duration::from_secs(1);
const MAX_RUNS: usize = 3;

/// Chooses the run of a trial that counts: the first that stays within the limit, or else the last.
struct Repeats {
    limit: Duration,
    runs: usize,
    /// The time of the quickest run that exited past the limit.
    narrow_miss: Option<Duration>,
}

impl Repeats {
    /// Whether this is the run that counts. A run that exceeded the limit becomes a timeout.
    fn counts(&mut self, run: &mut Run) -> bool {
        self.runs += 1;
        if run.cpu <= self.limit {
            return true;
        }
        if matches!(run.ending, Ending::Exited(_)) {
            self.narrow_miss = Some(self.narrow_miss.map_or(run.cpu, |it| it.min(run.cpu)));
        }
        run.ending = Ending::Timeout;
        self.narrow_miss.is_none() || self.runs == MAX_RUNS
    }
}

impl JobContext<'_> {
    /// Runs a trial, again after a narrow miss, and calls `judge` with the run that counts and its folder.
    /// Also returns how long the program takes to exit, if it was seen to.
    pub(crate) fn run_repeatedly<T>(
        &self,
        binary: &Binary,
        trial: &Trial,
        limits: Limits,
        mut judge: impl FnMut(&Run, &Folder) -> Result<T, JobError>,
    ) -> Result<(T, Option<Duration>), JobError> {
        let mut extended = limits;
        // A shorter limit only serves a search, whose result is confirmed under the assignment's own.
        if limits.cpu == self.limits(Variant::Plain).cpu {
            extended.cpu = limits.cpu.saturating_add(limits.cpu.min(OVERTIME));
        }
        let mut repeats = Repeats {
            limit: limits.cpu,
            runs: 0,
            narrow_miss: None,
        };
        loop {
            let judged = self.with_folder(|folder| {
                let mut run = self.run_trial(folder, binary, trial, extended)?;
                if !repeats.counts(&mut run) {
                    return Ok(None);
                }
                let time = matches!(run.ending, Ending::Exited(_)).then_some(run.cpu);
                Ok(Some((judge(&run, folder)?, repeats.narrow_miss.or(time))))
            })?;
            if let Some(judged) = judged {
                return Ok(judged);
            }
        }
    }

    /// Runs the program on a trial, and says how it failed, if it did.
    pub fn attempt(
        &self,
        binary: &Binary,
        trial: &Trial,
        limits: Limits,
    ) -> Result<Option<Failure>, JobError> {
        let judge = |run: &Run, folder: &Folder| self.judge(run, folder, trial, limits);
        let (failure, time) = self.run_repeatedly(binary, trial, limits, judge)?;
        Ok(failure.map(|failure| Failure {
            near_limit: failure.passed_a_limit() && time.is_some_and(|time| time > limits.cpu),
            ..failure
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Offers runs of these milliseconds under a limit of 100, and returns how many were taken and the last one's ending.
    fn taken(runs: &[(u64, Ending)]) -> (usize, Ending) {
        let mut repeats = Repeats {
            limit: Duration::from_millis(100),
            runs: 0,
            narrow_miss: None,
        };
        let mut runs = runs.iter().map(|&(milliseconds, ending)| Run {
            ending,
            stdout: Vec::new(),
            stderr: Vec::new(),
            cpu: Duration::from_millis(milliseconds),
            idle: Duration::ZERO,
            refused_allocation: false,
            refused_process: false,
        });
        let ending = runs.find_map(|mut run| repeats.counts(&mut run).then_some(run.ending));
        (repeats.runs, ending.unwrap())
    }

    #[test]
    fn only_a_narrow_miss_is_repeated() {
        let (quick, late, endless) = (
            (90, Ending::Exited(0)),
            (110, Ending::Exited(0)),
            (201, Ending::Timeout),
        );
        assert_eq!(taken(&[quick, late]), (1, Ending::Exited(0)));
        assert_eq!(taken(&[endless, quick]), (1, Ending::Timeout));
        assert_eq!(
            taken(&[(150, Ending::Signalled(11)), quick]),
            (1, Ending::Timeout)
        );
        assert_eq!(taken(&[late, endless, quick]), (3, Ending::Exited(0)));
        assert_eq!(taken(&[late, late, late, quick]), (3, Ending::Timeout));
    }
}
