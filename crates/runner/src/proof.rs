//! The `proof` job: refute if a run can, and otherwise prove.
//!
//! Undefined behaviour is looked for first. What such a program prints is chance, so a wrong output would
//! be neither the cause nor the same on every machine.

use proofmark_analysis::{Attempted, Brief, Request, Runs};
use proofmark_plan::verdict::{Proof, Proofs, Refutation};
use proofmark_plan::{Method, Subject};

use crate::brief::Known;
use crate::sanitize::{self, Enough};
use crate::{JobError, Prepared, Search, Trial, Workbench};

/// One fault refutes, and so will a timeout, on the plain build.
const ENOUGH: Enough = Enough {
    findings: 1,
    timeouts: 1,
};

pub(crate) fn run(
    bench: &Workbench,
    subject: &Subject,
    methods: &[Method],
) -> Result<Proofs, JobError> {
    let settings = &bench.assignment.settings;
    let unknown = |cause: &str| Proof::Unknown {
        cause: cause.to_owned(),
    };
    let properties = settings.properties.iter().map(|property| {
        (
            property.name.clone(),
            unknown("no method here proves a property of several runs"),
        )
    });
    Ok(Proofs {
        proof: equivalence(bench, subject, methods)?,
        properties: properties.collect(),
        shape: settings
            .shape
            .as_ref()
            .map_or(Proof::Skipped, |_| unknown("no method here proves a shape")),
    })
}

fn equivalence(
    bench: &Workbench,
    subject: &Subject,
    methods: &[Method],
) -> Result<Proof, JobError> {
    let prepared = Prepared::load(bench.blobs, subject.prepared)?;
    let (tests, pool) = (prepared.tests(bench)?, prepared.pool(bench)?);
    let seconds = bench.assignment.settings.budget.proof;
    let mut brief: Known<Box<Brief>> = bench.brief(subject, &tests, &pool)?;
    let mut runs = Runs::default();
    if let Ok(known) = &brief {
        match bench.analyse(&Request::FirstFault(known.clone()), seconds)? {
            Ok(reply) => runs = reply,
            Err(cause) => brief = Err(cause),
        }
    }
    if let Some(fault) = &runs.fault
        && bench.upholds(fault, [&tests, &pool])?
    {
        return Ok(Proof::Refuted(Refutation::from(fault)));
    }
    let remaining = sanitize::remaining(&tests, &pool, &runs.ended);
    let sanitized = sanitize::search(bench, &subject.files, &remaining, ENOUGH)?;
    if let Some(fault) = sanitized.findings.first() {
        return Ok(Proof::Refuted(Refutation::from(fault)));
    }

    let binary = bench.rebuild(&subject.files)?;
    match bench.refute(&prepared, &binary, &[&tests[..], &pool].concat())? {
        Search::Refuted(refutation) => return Ok(Proof::Refuted(refutation)),
        Search::Inconclusive(cause) => {
            return Ok(Proof::Unknown {
                cause: cause.into(),
            });
        }
        Search::Passed => {}
    }
    if bench.assignment.grammar.is_none() && bench.contract().is_none() {
        return Ok(Proof::Unknown {
            cause: "the assignment has no input.ctd to say which inputs are valid".into(),
        });
    }

    let attempted: Known<Attempted> = match brief {
        Ok(brief) => bench.analyse(&Request::Prove(brief, methods.to_vec()), seconds)?,
        Err(cause) => Err(cause),
    };
    let Attempted {
        fault,
        suspects,
        every_input,
        proof,
    } = match attempted {
        Ok(attempted) => attempted,
        Err(cause) => return Ok(Proof::Unknown { cause }),
    };
    if let Some(fault) = &fault
        && bench.upholds(fault, [&tests, &pool])?
    {
        return Ok(Proof::Refuted(Refutation::from(fault)));
    }
    for suspect in &suspects {
        if let Some(refutation) = bench.replay(&prepared, &binary, suspect)? {
            return Ok(Proof::Refuted(refutation));
        }
    }
    for input in every_input
        .iter()
        .filter(|input| pool.iter().all(|trial| trial.input != **input))
    {
        if let Some(refutation) = bench.replay_admitted(&prepared, &binary, input)? {
            return Ok(Proof::Refuted(refutation));
        }
    }
    Ok(within_reach(proof, &runs, &tests))
}

/// Takes back a proof that says less than `proved` promises.
fn within_reach(proof: Proof, runs: &Runs, tests: &[Trial]) -> Proof {
    let needs_more = |test: &Trial| {
        !test.files.is_empty()
            || matches!(&test.input, proofmark_course::Input::Program { argv, .. } if !argv.is_empty())
    };
    let bound = match &proof {
        Proof::Proved { .. } if tests.iter().any(needs_more) => {
            "no difference on the tests, nor on any valid input without arguments and files"
        }
        // The largest inputs are the likeliest to overflow, so the assumption is made only once they were seen not to.
        Proof::Proved { assumes, .. } if !assumes.is_empty() && !runs.complete => {
            "no difference on any valid input on which it does not overflow"
        }
        _ => return proof,
    };
    Proof::Bounded {
        bound: bound.into(),
    }
}
