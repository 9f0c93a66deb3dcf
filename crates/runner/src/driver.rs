//! All in which a function assignment differs from a whole program, for building and running.

use proofmark_course::{Files, Input};

use crate::prepared::Declared;
use crate::{Built, Generated, JobError, Workbench};

const UNAVAILABLE: &str = "function assignments are not available";

/// What a build of `files` needs beyond them.
pub(crate) fn generate(bench: &Workbench, _files: &Files) -> Result<Built<Generated>, JobError> {
    match bench.assignment.settings.function {
        None => Ok(Ok(Generated::default())),
        Some(_) => Err(JobError::internal(UNAVAILABLE)),
    }
}

/// The standard input and the arguments that give a built program this input.
pub(crate) fn invocation(
    _bench: &Workbench,
    input: &Input,
) -> Result<(Vec<u8>, Vec<String>), JobError> {
    match input {
        Input::Program { stdin, argv } => Ok((stdin.clone(), argv.clone())),
        Input::Call(_) => Err(JobError::internal(UNAVAILABLE)),
    }
}

/// The teacher's tests, in the order of the results.
pub(crate) fn tests(bench: &Workbench) -> Result<Vec<Declared>, JobError> {
    let declared = bench
        .assignment
        .tests
        .iter()
        .map(|test| Declared::from_test(bench.blobs, test));
    declared.collect()
}
