//! Looks for a valid input on which the real binary fails, and shrinks it.
//!
//! Every refutation comes from a run that failed under the assignment's full limits, on a test or
//! on an input that the grammar or the contract admits and the sanitized reference ends on.

use std::mem::take;

use proofmark_model::verdict::{CaseStatus, Refutation};
use proofmark_model::{Input, Obstacle};
use proofmark_sandbox::Limits;
use proofmark_search::is_oversized;

use crate::allowance::Allowance;
use crate::excuse::Failed;
use crate::judge::refutation;
use crate::{Binary, Failure, JobContext, JobError, Prepared, Trial, Variant, driver};

const SEARCH_TIMEOUTS: u32 = 4;
const SHRINK_TIMEOUTS: u32 = 3;
const SHRINK_CANDIDATES: usize = 300;
const CAREFUL_CANDIDATES: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub enum Search {
    Refuted(Box<Refutation>),
    /// The program is right on every trial, but for rounding and disputed answers.
    Passed,
    /// No trial refutes it, but not all were run and passed. This says why.
    Inconclusive((Obstacle, &'static str)),
}

impl JobContext<'_> {
    /// Tries the trials in order. A generated witness is shrunk; a test is reported as it is.
    pub fn refute(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        trials: &[Trial],
    ) -> Result<Search, JobError> {
        let (mut allowance, limits) = (
            Allowance::new(self, SEARCH_TIMEOUTS),
            self.limits(Variant::Plain),
        );
        let (mut failures, mut batch, mut is_cut_short) = (Vec::new(), 1, false);
        let mut trials = trials.iter().peekable();
        self.excuses.seen.borrow_mut().doubt = None;
        while let Some(trial) = trials.next() {
            is_cut_short = trial.test.is_none() && !allowance.take();
            let failure = if is_cut_short {
                None
            } else {
                self.attempt(binary, trial, limits)?
            };
            let is_last = is_cut_short || trials.peek().is_none();
            // Rounding may touch most inputs, so wrong outputs are examined in batches that double.
            let is_urgent = failure.as_ref().is_some_and(|it| it.output.is_none());
            failures.extend(failure.map(|failure| (trial.clone(), failure)));
            if failures.len() == batch || is_urgent || is_last {
                batch += failures.len();
                if let Some((trial, failure)) =
                    self.first_unexcused(prepared, binary, take(&mut failures))?
                {
                    return self
                        .smallest(prepared, binary, &trial, failure)
                        .map(|it| Search::Refuted(it.into()));
                }
            }
            if is_last {
                break;
            }
        }
        let slow = is_cut_short.then_some((
            Obstacle::Limits,
            "the program is too slow to be run on every generated input",
        ));
        let doubt = self.excuses.seen.borrow().doubt.clone();
        Ok(slow.or(doubt).map_or(Search::Passed, Search::Inconclusive))
    }

    /// Refutes with an input from elsewhere, such as a solver, if it is valid and the program fails.
    pub fn replay(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        input: &Input,
    ) -> Result<Option<Refutation>, JobError> {
        if self.admits(input)? {
            self.replay_admitted(prepared, binary, input)
        } else {
            Ok(None)
        }
    }

    pub(crate) fn replay_admitted(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        input: &Input,
    ) -> Result<Option<Refutation>, JobError> {
        let failed = self.fails_on(binary, input, self.limits(Variant::Plain), |_| true)?;
        let found = self.first_unexcused(prepared, binary, Vec::from_iter(failed))?;
        found
            .map(|(trial, failure)| self.smallest(prepared, binary, &trial, failure))
            .transpose()
    }

    pub(crate) fn admits(&self, input: &Input) -> Result<bool, JobError> {
        match input {
            Input::Call(args) => driver::admits(self, args),
            _ => Ok((self.grammar()?).is_some_and(|grammar| grammar.validate(input).is_ok())),
        }
    }

    /// Returns a `wanted` failure on an admitted input, if the sanitized reference ends cleanly on it. The failure may
    /// still be excused.
    fn fails_on(
        &self,
        binary: &Binary,
        input: &Input,
        limits: Limits,
        wanted: impl Fn(&Failure) -> bool,
    ) -> Result<Option<Failed>, JobError> {
        let Ok(trial) = self.expect_unconfirmed(input, limits)? else {
            return Ok(None);
        };
        let Some(failure) = self.attempt(binary, &trial, limits)?.filter(wanted) else {
            return Ok(None);
        };
        Ok(self.confirm(&trial)?.is_ok().then_some((trial, failure)))
    }

    /// The assignment's limits, with the one that `failure` exceeded cut to a tenth.
    pub(crate) fn tenth(&self, failure: &Failure) -> Limits {
        let mut tenth = self.limits(Variant::Plain);
        match failure.status {
            CaseStatus::Timeout => tenth.cpu /= 10,
            CaseStatus::Memory => tenth.memory_bytes /= 10,
            _ => {
                (tenth.output_bytes, tenth.disk_bytes) =
                    (tenth.output_bytes / 10, tenth.disk_bytes / 10)
            }
        }
        tenth
    }

    fn smallest(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        trial: &Trial,
        failure: Failure,
    ) -> Result<Refutation, JobError> {
        if trial.test.is_some() {
            return Ok(refutation(trial, failure));
        }
        let limits = self.limits(Variant::Plain);
        // An endless loop shows well before the limit, so shrinking uses a shorter one. The result is then confirmed
        // under the full limit.
        let hasty = Limits {
            cpu: limits.cpu / 20,
            ..limits
        };
        let status = failure.status;
        let fails = |candidate: &Input, limits| {
            self.fails_on(binary, candidate, limits, |found| found.status == status)
        };
        let unexcused =
            |failed: Option<Failed>| self.first_unexcused(prepared, binary, Vec::from_iter(failed));
        let searching = if status == CaseStatus::Timeout {
            hasty
        } else {
            limits
        };
        // Most failures have no excuse, so the first pass looks for one only on the smallest input. If that is excused,
        // the second pass checks each candidate, up to a limit.
        for is_careful in [false, true] {
            let mut examined = 0;
            let (small, found) = self.shrink(trial.input.clone(), None, |candidate| {
                if examined == CAREFUL_CANDIDATES {
                    return Ok(None);
                }
                let mut failed = fails(candidate, searching)?;
                if is_careful && failed.is_some() {
                    (examined, failed) = (examined + 1, unexcused(failed)?);
                }
                Ok(failed.map(Some))
            })?;
            let found = match found {
                None => break,
                Some(_) if searching != limits => fails(&small, limits)?,
                found => found,
            };
            // A smaller input that narrowly misses the limit is a worse witness.
            if found
                .as_ref()
                .is_none_or(|(_, it)| it.near_limit && !failure.near_limit)
            {
                break;
            }
            if let Some((small, failure)) = unexcused(found)? {
                return Ok(refutation(&small, failure));
            }
        }
        Ok(refutation(trial, failure))
    }

    /// A smaller admitted input for which `fault` finds something, with what it found there.
    pub fn shrink<T>(
        &self,
        input: Input,
        found: T,
        mut fault: impl FnMut(&Input) -> Result<Option<T>, JobError>,
    ) -> Result<(Input, T), JobError> {
        if !self.shrinks || is_oversized(&input) {
            return Ok((input, found));
        }
        let mut allowance = Allowance::new(self, SHRINK_TIMEOUTS);
        let mut best = Ok((input.clone(), found));
        let mut still_fails = |candidate: Input| {
            if best.is_err() || !allowance.take() {
                return false;
            }
            let Some(found) = fault(&candidate).transpose() else {
                return false;
            };
            best = found.map(|found| (candidate, found));
            best.is_ok()
        };
        match (&input, self.grammar()?) {
            (Input::Call(args), _) => driver::shrink(self, args, SHRINK_CANDIDATES, &mut |args| {
                still_fails(Input::Call(args.clone()))
            })?,
            (Input::Program { .. }, Some(grammar)) => {
                grammar.shrink(&input, SHRINK_CANDIDATES, &mut |smaller| {
                    still_fails(smaller.clone())
                });
            }
            (Input::Program { .. }, None) => {}
        }
        best
    }
}
