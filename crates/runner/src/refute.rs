//! Looks for a valid input on which the real binary fails, and makes it small.
//!
//! Every refutation comes from a run that failed under the assignment's full limits, on a test or
//! on an input that the grammar or the contract admits and the sanitized reference ends on.

use proofmark_course::Input;
use proofmark_plan::verdict::{CaseStatus, Reason, Refutation};
use proofmark_sandbox::Limits;

use crate::allowance::Allowance;
use crate::{Binary, Failure, JobError, Prepared, Trial, Variant, Workbench, driver};

const SEARCH_TIMEOUTS: u32 = 4;
const SHRINK_TIMEOUTS: u32 = 3;
const SHRINK_CANDIDATES: usize = 300;

pub(crate) const DEMANDING: &str =
    "the program passes a limit where the reference needs over a tenth of it";

#[derive(Clone, Debug, PartialEq)]
pub enum Search {
    Refuted(Refutation),
    /// The program is right on every trial.
    Passed,
    /// No trial refutes it, but not all were run and passed. This says why.
    Inconclusive(&'static str),
}

impl Workbench<'_> {
    /// Tries the trials in order. A generated witness is shrunk; a test is reported as it is.
    pub fn refute(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        trials: &[Trial],
    ) -> Result<Search, JobError> {
        let mut search = Search::Passed;
        let mut allowance = Allowance::new(self, SEARCH_TIMEOUTS);
        for trial in trials {
            if trial.test.is_none() && !allowance.take() {
                return Ok(Search::Inconclusive(
                    "the program is too slow to be run on every generated input",
                ));
            }
            let Some(failure) = self.attempt(binary, trial, self.limits(Variant::Plain))? else {
                continue;
            };
            if self.is_spoilt(trial)? {
                continue;
            }
            match self.excuse(prepared, binary, trial, &failure)? {
                Some(excuse) => search = Search::Inconclusive(excuse),
                None => {
                    return self
                        .smallest(prepared, binary, trial, failure)
                        .map(Search::Refuted);
                }
            }
        }
        Ok(search)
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
        let found = self.fails_on(prepared, binary, input, self.limits(Variant::Plain), |_| {
            true
        })?;
        match found {
            Some((trial, failure)) if !self.is_spoilt(&trial)? => {
                self.smallest(prepared, binary, &trial, failure).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// A program that always gets arguments or files owes nothing without them.
    pub(crate) fn runs_on_stdin_alone(&self) -> bool {
        let tests = &self.assignment.tests;
        tests.is_empty()
            || tests
                .iter()
                .any(|test| test.argv.is_empty() && test.files.is_empty())
    }

    pub(crate) fn admits(&self, input: &Input) -> Result<bool, JobError> {
        let (stdin, argv) = match input {
            Input::Program { stdin, argv } => (stdin, argv),
            Input::Call(args) => return driver::admits(self, args),
        };
        let in_grammar = self
            .grammar()?
            .is_some_and(|grammar| grammar.validate(stdin).is_ok());
        Ok(in_grammar && argv.is_empty() && self.runs_on_stdin_alone())
    }

    /// A `wanted` failure that counts, on an admitted input. The costly checks come last.
    fn fails_on(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        input: &Input,
        limits: Limits,
        wanted: impl Fn(&Failure) -> bool,
    ) -> Result<Option<(Trial, Failure)>, JobError> {
        let Ok(trial) = self.expect_unconfirmed(input, limits)? else {
            return Ok(None);
        };
        let Some(failure) = self.attempt(binary, &trial, limits)?.filter(wanted) else {
            return Ok(None);
        };
        let counts = self.excuse(prepared, binary, &trial, &failure)?.is_none()
            && self.confirm(&trial)?.is_ok();
        Ok(counts.then_some((trial, failure)))
    }

    /// Why this failure does not refute.
    fn excuse(
        &self,
        prepared: &Prepared,
        binary: &Binary,
        trial: &Trial,
        failure: &Failure,
    ) -> Result<Option<&'static str>, JobError> {
        let random = binary.calls_rand || prepared.reference_calls_rand;
        if random && trial.test.is_none() && failure.reason() == Reason::WrongOutput {
            return Ok(Some("the output depends on rand()"));
        }
        if !failure.passed_a_limit() {
            return Ok(None);
        }
        let tenth = self.tenth(failure);
        let run = self.with_folder(|folder| {
            self.run_trial(folder, self.reference(Variant::Plain)?, trial, tenth)
        })?;
        let at_ease = Failure::of_ending(&run, tenth).is_none()
            && !run.refused_allocation
            && run.idle <= tenth.cpu;
        Ok((!at_ease).then_some(DEMANDING))
    }

    /// The limits, with a tenth of the one that was passed.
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
        // An endless loop shows well before the limit. The result is then confirmed in full.
        let hasty = Limits {
            cpu: limits.cpu / 20,
            ..limits
        };
        let status = failure.status;
        let fails = |candidate: &Input, limits| {
            self.fails_on(prepared, binary, candidate, limits, |found| {
                found.status == status
            })
        };
        let searching = if status == CaseStatus::Timeout {
            hasty
        } else {
            limits
        };
        let (small, mut found) = self.shrink(trial.input.clone(), None, |candidate| {
            Ok(fails(candidate, searching)?.map(Some))
        })?;
        if found.is_some() && searching != limits {
            found = fails(&small, limits)?;
        }
        Ok(match found {
            Some((small, failure)) if !self.is_spoilt(&small)? => refutation(&small, failure),
            _ => refutation(trial, failure),
        })
    }

    /// A smaller admitted input for which `fault` finds something, with what it found there.
    pub fn shrink<T>(
        &self,
        input: Input,
        found: T,
        mut fault: impl FnMut(&Input) -> Result<Option<T>, JobError>,
    ) -> Result<(Input, T), JobError> {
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
            (Input::Program { stdin, argv }, Some(grammar)) => {
                grammar.shrink(stdin, SHRINK_CANDIDATES, &mut |stdin| {
                    let (stdin, argv) = (stdin.to_vec(), argv.clone());
                    still_fails(Input::Program { stdin, argv })
                });
            }
            (Input::Program { .. }, None) => {}
        }
        best
    }
}

fn refutation(trial: &Trial, failure: Failure) -> Refutation {
    let reason = failure.reason();
    let (expected, actual) = failure.excerpts.unzip();
    Refutation {
        reason,
        witness: trial.input.clone(),
        message: failure.message,
        test: trial.test.clone(),
        expected,
        actual,
        drawing: None,
    }
}
