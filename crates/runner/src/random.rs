//! Whether a wrong output is the doing of `rand()`. A program may call it and give the same output whatever it returns,
//! as a quicksort with a random pivot does.

use proofmark_plan::verdict::Reason;

use crate::workbench::once;
use crate::{Binary, Failure, JobError, Prepared, Trial, Variant, Workbench, driver};

/// The generators that `support.c` replaces. All others differ from run to run by themselves.
const REPLACE: &str = "-Wl,--wrap=rand,--wrap=rand_r,--wrap=random,--wrap=random_r,--wrap=drand48,--wrap=erand48,\
                       --wrap=lrand48,--wrap=nrand48,--wrap=mrand48,--wrap=jrand48";
/// `support.c` reads its one byte.
const SEED_FILE: &str = "proofmark-seed";
const SEEDS: u8 = 16;

/// Whether the submission or the reference gives another result on this trial with other random numbers.
pub(crate) fn decides(
    bench: &Workbench,
    prepared: &Prepared,
    binary: &Binary,
    trial: &Trial,
    failure: &Failure,
) -> Result<bool, JobError> {
    if failure.reason() != Reason::WrongOutput {
        return Ok(false);
    }
    Ok(
        binary.calls_rand && varies(bench, binary, trial, Some(failure))?
            || prepared.reference_calls_rand
                && varies(bench, bench.reference(Variant::Plain)?, trial, None)?,
    )
}

/// Whether some seed makes the program fare otherwise than it did.
fn varies(
    bench: &Workbench,
    binary: &Binary,
    trial: &Trial,
    failure: Option<&Failure>,
) -> Result<bool, JobError> {
    let build = || {
        Ok(
            driver::build(bench, &binary.files, Variant::Plain, &[REPLACE])?
                .ok()
                .map(Box::new),
        )
    };
    let Some(reseeded) = once(&binary.reseeded, build)? else {
        return Ok(true);
    };
    let limits = bench.limits(Variant::Plain);
    for seed in 0..SEEDS {
        let again = bench.with_folder(|folder| {
            folder.write(SEED_FILE, &[seed])?;
            let run = bench.run_trial(folder, reseeded, trial, limits)?;
            bench.judge(&run, folder, trial, limits)
        })?;
        if again.as_ref() != failure {
            return Ok(true);
        }
    }
    Ok(false)
}
