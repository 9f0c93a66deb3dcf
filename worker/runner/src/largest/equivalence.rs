//! Compares a program with the reference on the assignment's largest inputs.

use proofmark_model::Input;
use proofmark_model::verdict::{Proof, Refutation, Screening};
use proofmark_plan::{Remark, Topic};
use proofmark_search::Admitted;

use super::{Oracle, Shown, WITNESS_BYTES};
use crate::prepared::Largest;
use crate::sanitize::{self, Enough};
use crate::suspicion::origin;
use crate::{Binary, Invalid, JobContext, JobError, Prepared, Search, Trial};

const ENOUGH: Enough = Enough {
    findings: 1,
    timeouts: 1,
};

struct Reference<'b>(&'b JobContext<'b>);

impl Oracle for Reference<'_> {
    fn admitted(&self) -> Result<Admitted, JobError> {
        let Self(context) = self;
        match (context.contract(), context.grammars()?) {
            (Some(contract), _) => Ok(Admitted::Contract(contract.clone().into())),
            (None, Some(grammars)) => Ok(Admitted::Grammar(grammars)),
            (None, None) => Err(JobError::internal("nothing says which inputs are valid")),
        }
    }

    fn expect(&self, input: &Input) -> Result<Result<Trial, Invalid>, JobError> {
        self.0.expect(input)
    }
}

/// Tells the teacher if the largest inputs cannot be run, since no submission is then proved.
pub(crate) fn prepare(
    context: &JobContext,
    pool: &[Trial],
    warnings: &mut Vec<Remark>,
) -> Result<Largest, JobError> {
    if context.contract().is_none() && context.grammar()?.is_none() {
        return Ok(Largest::default());
    }
    let known: Vec<_> = pool.iter().map(|trial| &trial.input).collect();
    let largest = super::generate::prepare(context, &Reference(context), &known)?;
    let warning = largest
        .warning()
        .map(|what| format!("{}: {what}", origin(context)));
    warnings.extend(warning.map(|text| Remark::about(Topic::ValidInputs, text)));
    Ok(largest)
}

/// Runs the largest inputs on a program that no other input refutes. Returns the verdict, and the screening status that
/// decides what a later proof may claim.
pub(crate) fn conclude(
    context: &JobContext,
    prepared: &Prepared,
    binary: &Binary,
    proof: Proof,
) -> Result<(Proof, Screening), JobError> {
    let mut judge = |trials: &[Trial], look_for_faults: bool| {
        if look_for_faults {
            let all: Vec<_> = trials.iter().collect();
            if let Some(fault) = sanitize::search(context, &binary.files, &all, ENOUGH)?
                .findings
                .first()
            {
                return Ok(Shown::Refuted(Refutation::from(fault).into()));
            }
        }
        Ok(match context.refute(prepared, binary, trials)? {
            Search::Passed => Shown::Passed,
            Search::Refuted(refutation) => Shown::Refuted(refutation),
            Search::Inconclusive((_, cause)) => Shown::NotRun(cause.into()),
        })
    };
    let largest = prepared.largest.as_ref();
    let shown = super::run(
        context,
        largest,
        &Reference(context),
        &mut judge,
        &proof,
        WITNESS_BYTES,
    )?;
    let screening = match shown {
        Shown::Passed => Screening::Complete,
        _ => Screening::Passed,
    };
    Ok((shown.applied_to(proof, "no difference"), screening))
}
