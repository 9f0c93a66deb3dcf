//! Runs a submission on known inputs under the checks for undefined behaviour: on the interpreter, and under the
//! sanitizers where the interpreter does not finish.
//!
//! This comes before any output is compared. The output of a program with undefined behaviour is arbitrary, so a wrong
//! output would hide the real cause and differ between machines.

use proofmark_model::Files;
use proofmark_model::verdict::Finding;
use proofmark_search::request::{FirstFault, Screen};
use proofmark_search::{AnalysisInput, Runs};
use serde::{Deserialize, Serialize};

use crate::analysis_input::Known;
use crate::sanitize::{self, Enough};
use crate::{JobContext, JobError, Trial};

/// One fault refutes. An endless loop does too, on the plain build.
const ENOUGH: Enough = Enough {
    findings: 1,
    ..Enough::FOR_CHECK
};

/// The real binary is still run on one in this many of the inputs that the interpreter got right, and on this many of
/// the longest. That would show a difference between the interpreter and gcc.
const NATIVE_SAMPLE: usize = 8;

/// What the tests and the pool show. The `check` job stores it, so that the `proof` job need not run them again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Screened {
    /// The first fault that refutes.
    pub fault: Option<Finding>,
    /// The positions in the pool of the inputs on which the interpreter gave the right output, in order.
    right: Vec<usize>,
}

impl Screened {
    pub fn run(
        context: &JobContext,
        files: &Files,
        [tests, pool]: [&[Trial]; 2],
    ) -> Result<Self, JobError> {
        let budget = &context.assignment.settings.budget;
        let seconds = budget.check.max(budget.proof);
        let runs = match context.analysis_input(files, tests, pool)? {
            Ok(analysis_input) => context.analyse(Screen { analysis_input }, seconds)?,
            Err(cause) => Err(cause),
        };
        let runs = runs.unwrap_or_default();
        let fault = upheld_fault(context, files, &runs, [tests, pool])?;
        Self::new(context, fault, &runs, [tests, pool])
    }

    pub fn new(
        context: &JobContext,
        fault: Option<Finding>,
        runs: &Runs,
        [tests, pool]: [&[Trial]; 2],
    ) -> Result<Self, JobError> {
        let mut right = Vec::new();
        // A teacher's checker is a process too, so asking it here would save nothing.
        let is_needed = fault.is_none() && context.assignment.checker.is_none();
        for (number, output) in runs.outputs.iter().filter(|_| is_needed) {
            if let Some(position) = number.checked_sub(tests.len())
                && let Some(trial) = pool.get(position)
                && trial.expected.others.is_empty()
                && context.accepts(&trial.input, &trial.expected.stdout, output.as_bytes())?
            {
                right.push(position);
            }
        }
        right.sort_unstable();
        Ok(Self { fault, right })
    }

    /// The trials of the pool that the real binary need not be run on.
    pub fn settled<'t>(&self, pool: &'t [Trial]) -> Vec<&'t Trial> {
        let shorter = &self.right[..self.right.len().saturating_sub(NATIVE_SAMPLE)];
        let unsampled = shorter.chunks(NATIVE_SAMPLE).flat_map(|chunk| &chunk[1..]);
        unsampled
            .filter_map(|&position| pool.get(position))
            .collect()
    }
}

/// The first fault on generated inputs that are not the pool's.
pub(crate) fn first_fault(
    context: &JobContext,
    files: &Files,
    analysis_input: Known<AnalysisInput>,
    trials: &[Trial],
) -> Result<Option<Finding>, JobError> {
    let mut runs = Runs::default();
    if let (Ok(mut analysis_input), false) = (analysis_input, trials.is_empty()) {
        analysis_input.tests.clear();
        analysis_input.pool = trials.iter().map(|trial| trial.input.clone()).collect();
        let seconds = analysis_input.settings.budget.proof;
        runs = (context.analyse(FirstFault { analysis_input }, seconds)?).unwrap_or_default();
    }
    upheld_fault(context, files, &runs, [&[], trials])
}

/// The interpreter's first fault that is the student's, or else the sanitizers' first.
fn upheld_fault(
    context: &JobContext,
    files: &Files,
    runs: &Runs,
    [tests, pool]: [&[Trial]; 2],
) -> Result<Option<Finding>, JobError> {
    for fault in &runs.faults {
        if context.upholds(fault, [tests, pool])? {
            return Ok(Some(fault.clone()));
        }
    }
    let remaining = sanitize::remaining(tests, pool, &runs.ended);
    let sanitized = sanitize::search(context, files, &remaining, ENOUGH)?;
    Ok(sanitized.findings.into_iter().next())
}

impl JobContext<'_> {
    /// Whether the real reference agrees that a finding is the student's: its input is valid, and if that is a test,
    /// the reference shows no fault of the same kind on it.
    pub(crate) fn upholds(
        &self,
        finding: &Finding,
        [tests, pool]: [&[Trial]; 2],
    ) -> Result<bool, JobError> {
        let is_witness = |trial: &&Trial| trial.input == finding.witness;
        if let Some(test) = tests.iter().find(is_witness) {
            return Ok(!sanitize::reference_has(self, finding.kind, test)?);
        }
        Ok(pool.iter().any(|trial| is_witness(&trial)) || self.expect(&finding.witness)?.is_ok())
    }
}
