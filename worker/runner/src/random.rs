//! Decides whether `rand()` causes a wrong result. A program may call it and give the same result whatever it returns,
//! as a quicksort with a random pivot does.

use proofmark_model::verdict::Reason;

use crate::job_context::once;
use crate::{Binary, Failure, JobContext, JobError, Prepared, Trial, Variant};

/// Wraps the generators that `support.c` replaces. All others already differ from run to run.
const REPLACE: &str = "-Wl,--wrap=rand,--wrap=rand_r,--wrap=random,--wrap=random_r,--wrap=drand48,--wrap=erand48,\
                       --wrap=lrand48,--wrap=nrand48,--wrap=mrand48,--wrap=jrand48";
const SEEDS: u8 = 16;

/// Whether the submission or the reference gives another result on this trial with other random numbers.
pub(crate) fn decides(
    context: &JobContext,
    prepared: &Prepared,
    binary: &Binary,
    trial: &Trial,
    failure: &Failure,
) -> Result<bool, JobError> {
    if failure.reason() != Reason::WrongOutput {
        return Ok(false);
    }
    let attempt = |binary: &Binary| context.attempt(binary, trial, context.limits(Variant::Plain));
    Ok(varies(context, binary, |it| {
        Ok(attempt(it)?.as_ref() == Some(failure))
    })? || prepared.reference_calls_rand
        && varies(context, context.reference(Variant::Plain)?, |it| {
            Ok(attempt(it)?.is_none())
        })?)
}

/// Whether `is_same` fails for the program with some other sequence of random numbers.
pub(crate) fn varies(
    context: &JobContext,
    binary: &Binary,
    is_same: impl Fn(&Binary) -> Result<bool, JobError>,
) -> Result<bool, JobError> {
    if !binary.calls_rand {
        return Ok(false);
    }
    let build = || {
        Ok(context
            .build_once(&binary.files, Variant::Plain, &[REPLACE])?
            .ok()
            .map(Box::new))
    };
    let Some(reseeded) = once(&binary.reseeded, build)? else {
        return Ok(true);
    };
    for seed in 0..SEEDS {
        reseeded.seed.set(Some(seed));
        if !is_same(reseeded)? {
            return Ok(true);
        }
    }
    Ok(false)
}
