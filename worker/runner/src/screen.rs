//! Runs a submission on valid inputs: on the interpreter, under the sanitizers, and as it was built.
//!
//! Undefined behaviour is looked for first. The output of such a program is arbitrary, so a wrong output would hide the
//! real cause and differ between machines.

use proofmark_model::Files;
use proofmark_model::verdict::{Finding, Refutation};
use proofmark_search::{AnalysisInput, Request, Runs};

use crate::analysis_input::Known;
use crate::sanitize::{self, Enough};
use crate::{Binary, JobContext, JobError, Prepared, Search, Trial};

/// The search stops at the first fault, which refutes, or at the first timeout, which will refute on the plain build.
const ENOUGH: Enough = Enough {
    findings: 1,
    timeouts: 1,
};

pub(crate) enum Screened {
    Faulty(Finding),
    Wrong(Refutation),
    Inconclusive(&'static str),
    Passed {
        /// An error gives the reason why the analysis cannot handle the program.
        analysis_input: Known<Box<AnalysisInput>>,
        binary: Binary,
    },
}

/// `analysis_input` holds the inputs of `tests` and of `pool`.
pub(crate) fn run(
    context: &JobContext,
    files: &Files,
    prepared: &Prepared,
    mut analysis_input: Known<Box<AnalysisInput>>,
    [tests, pool]: [&[Trial]; 2],
) -> Result<Screened, JobError> {
    let mut runs = Runs::default();
    if let Ok(known) = &analysis_input {
        let seconds = known.settings.budget.proof;
        match context.analyse(&Request::FirstFault(known.clone()), seconds)? {
            Ok(reply) => runs = reply,
            Err(cause) => analysis_input = Err(cause),
        }
    }
    if let Some(fault) = runs.fault
        && context.upholds(&fault, [tests, pool])?
    {
        return Ok(Screened::Faulty(fault));
    }
    let remaining = sanitize::remaining(tests, pool, &runs.ended);
    let sanitized = sanitize::search(context, files, &remaining, ENOUGH)?;
    if let Some(fault) = sanitized.findings.into_iter().next() {
        return Ok(Screened::Faulty(fault));
    }

    let binary = context.rebuild(files)?;
    Ok(
        match context.refute(prepared, &binary, &[tests, pool].concat())? {
            Search::Refuted(refutation) => Screened::Wrong(refutation),
            Search::Inconclusive(cause) => Screened::Inconclusive(cause),
            Search::Passed => Screened::Passed {
                analysis_input,
                binary,
            },
        },
    )
}
