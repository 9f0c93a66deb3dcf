//! Decides the verdict on a `[shape]` table. A violation that the interpreter finds is replayed on the real binary,
//! unless it is undefined behaviour.

use proofmark_function::split_transcript;
use proofmark_model::verdict::{Proof, Reason};
use proofmark_model::{Method, Obstacle};
use proofmark_plan::Subject;
use proofmark_sandbox::Ending;
use proofmark_search::request::ProveShape;
use proofmark_search::{ShapeOutcome, ShapeViolation};

use crate::{Binary, JobContext, JobError, Prepared, Variant};

pub(crate) fn decide(
    context: &JobContext,
    subject: &Subject,
    methods: &[Method],
) -> Result<Proof, JobError> {
    let prepared = Prepared::load(context.blobs, subject.prepared)?;
    let (tests, pool) = (prepared.tests(context)?, prepared.pool(context)?);
    let shaped = match context.analysis_input(&subject.files, &tests, &pool)? {
        Ok(analysis_input) => context
            .analyse(
                ProveShape {
                    analysis_input,
                    methods: methods.to_vec(),
                },
                context.assignment.settings.budget.proof,
            )?
            .map_err(|cause| Proof::unknown(Obstacle::Budget, cause)),
        Err(cause) => Err(Proof::unknown(Obstacle::Unmodelled, cause)),
    };
    let ShapeOutcome {
        breach,
        slow,
        proof,
    } = match shaped {
        Ok(shaped) => shaped,
        Err(unknown) => return Ok(unknown),
    };
    if breach.is_none() && slow.is_empty() {
        return Ok(proof);
    }
    let binary = context.binary(&subject.files)?;
    if let Some(breach) = breach
        && is_real(context, &binary, &breach)?
    {
        return Ok(Proof::Refuted(breach.refutation));
    }
    for input in &slow {
        match context.replay(&prepared, &binary, input)? {
            Some(refutation) if refutation.reason != Reason::WrongOutput => {
                return Ok(Proof::Refuted(refutation));
            }
            _ => {}
        }
    }
    Ok(proof)
}

pub(crate) fn is_real(
    context: &JobContext,
    binary: &Binary,
    ShapeViolation { refutation, result }: &ShapeViolation,
) -> Result<bool, JobError> {
    if refutation.reason == Reason::UndefinedBehaviour {
        return Ok(true);
    }
    let run = context.run(binary, &refutation.witness, context.limits(Variant::Plain))?;
    Ok(match (run.ending, refutation.reason) {
        (Ending::Exited(_), _) => result.as_deref() == Some(split_transcript(&run.stdout).0),
        (Ending::Signalled(_), Reason::Crash) => true,
        (Ending::Timeout | Ending::OutputLimit, Reason::Timeout) => true,
        _ => false,
    })
}
