//! Compares a program with the reference on the assignment's largest inputs.

use proofmark_analysis::Admitted;
use proofmark_model::Input;
use proofmark_model::verdict::{Proof, Refutation, Screening};
use proofmark_plan::Remark;

use super::{Largest, Oracle, Shown, WITNESS_BYTES};
use crate::sanitize::{self, Enough};
use crate::suspicion::origin;
use crate::{Binary, Invalid, JobError, Prepared, Search, Trial, Workbench};

const ENOUGH: Enough = Enough {
    findings: 1,
    timeouts: 1,
};

struct Reference<'b>(&'b Workbench<'b>);

impl Oracle for Reference<'_> {
    fn admitted(&self) -> Result<Admitted, JobError> {
        let Self(bench) = self;
        match (bench.contract(), bench.grammar_text()) {
            (Some(contract), _) => Ok(Admitted::Contract(contract.clone().into())),
            (None, Some(grammar)) => Ok(Admitted::Grammar(bench.blobs.get(grammar)?.to_vec())),
            (None, None) => Err(JobError::internal("nothing says which inputs are valid")),
        }
    }

    fn expect(&self, input: &Input) -> Result<Result<Trial, Invalid>, JobError> {
        self.0.expect(input)
    }
}

/// Tells the teacher if the largest inputs cannot be run, since no submission is then proved.
pub(crate) fn prepare(
    bench: &Workbench,
    pool: &[Trial],
    warnings: &mut Vec<Remark>,
) -> Result<Largest, JobError> {
    let has_grammar = bench.grammar_text().is_some() && bench.runs_on_stdin_alone();
    if bench.contract().is_none() && !has_grammar {
        return Ok(Largest::default());
    }
    let known: Vec<_> = pool.iter().map(|trial| &trial.input).collect();
    let largest = super::generate::prepare(bench, &Reference(bench), &known)?;
    let warning = largest
        .warning()
        .map(|what| format!("{}: {what}", origin(bench)));
    warnings.extend(warning.map(Remark::Plain));
    Ok(largest)
}

/// Runs the largest inputs on a program that no other input refutes. Returns the verdict, and the screening status that
/// decides what a later proof may claim.
pub(crate) fn conclude(
    bench: &Workbench,
    prepared: &Prepared,
    binary: &Binary,
    proof: Proof,
) -> Result<(Proof, Screening), JobError> {
    let mut judge = |trials: &[Trial], look_for_faults: bool| {
        if look_for_faults {
            let all: Vec<_> = trials.iter().collect();
            if let Some(fault) = sanitize::search(bench, &binary.files, &all, ENOUGH)?
                .findings
                .first()
            {
                return Ok(Shown::Refuted(Refutation::from(fault).into()));
            }
        }
        Ok(match bench.refute(prepared, binary, trials)? {
            Search::Passed => Shown::Passed,
            Search::Refuted(refutation) => Shown::Refuted(refutation.into()),
            Search::Inconclusive(cause) => Shown::NotRun(cause.into()),
        })
    };
    let largest = prepared.largest.as_ref();
    let shown = super::run(
        bench,
        largest,
        &Reference(bench),
        &mut judge,
        &proof,
        WITNESS_BYTES,
    )?;
    let screening = match shown {
        Shown::Passed => Screening::Complete,
        _ => Screening::Passed,
    };
    Ok((shown.applied_to(proof), screening))
}
