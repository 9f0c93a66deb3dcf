//! Decides the verdict on a `[shape]` table. A violation that the interpreter finds is replayed on the real binary,
//! unless it is undefined behaviour.

use proofmark_analysis::{Request, ShapeOutcome, ShapeViolation};
use proofmark_function::split_transcript;
use proofmark_model::verdict::{Proof, Reason};
use proofmark_model::{Files, Method};
use proofmark_plan::Subject;
use proofmark_sandbox::Ending;

use crate::{Binary, JobError, Prepared, Variant, Workbench};

pub(crate) fn decide(
    bench: &Workbench,
    subject: &Subject,
    methods: &[Method],
) -> Result<Proof, JobError> {
    let prepared = Prepared::load(bench.blobs, subject.prepared)?;
    let (tests, pool) = (prepared.tests(bench)?, prepared.pool(bench)?);
    let shaped = match bench.brief(&subject.files, &tests, &pool)? {
        Ok(brief) => bench.analyse(
            &Request::Shape(brief, methods.to_vec()),
            bench.assignment.settings.budget.proof,
        )?,
        Err(cause) => Err(cause),
    };
    let ShapeOutcome {
        breach,
        slow,
        proof,
    } = match shaped {
        Ok(shaped) => shaped,
        Err(cause) => return Ok(Proof::Unknown { cause }),
    };
    if breach.is_none() && slow.is_empty() {
        return Ok(proof);
    }
    let binary = bench.rebuild(&subject.files)?;
    if let Some(breach) = breach
        && is_real(bench, &binary, &breach)?
    {
        return Ok(Proof::Refuted(breach.refutation));
    }
    for input in &slow {
        match bench.replay(&prepared, &binary, input)? {
            Some(refutation) if refutation.reason != Reason::WrongOutput => {
                return Ok(Proof::Refuted(refutation));
            }
            _ => {}
        }
    }
    Ok(proof)
}

pub(crate) fn is_real(
    bench: &Workbench,
    binary: &Binary,
    ShapeViolation { refutation, result }: &ShapeViolation,
) -> Result<bool, JobError> {
    if refutation.reason == Reason::UndefinedBehaviour {
        return Ok(true);
    }
    let run = bench.run(
        binary,
        &refutation.witness,
        &Files::new(),
        bench.limits(Variant::Plain),
    )?;
    Ok(match (run.ending, refutation.reason) {
        (Ending::Exited(_), _) => result.as_deref() == Some(split_transcript(&run.stdout).0),
        (Ending::Signalled(_), Reason::Crash) => true,
        (Ending::Timeout | Ending::OutputLimit, Reason::Timeout) => true,
        _ => false,
    })
}
