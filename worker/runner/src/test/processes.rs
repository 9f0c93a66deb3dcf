//! Tells the teacher when `[limits] processes` may be why a submission fails.

use crate::{Binary, JobContext, JobError, Variant};

/// `system` is left out, since students mostly call it to clear the screen.
#[rustfmt::skip]
const STARTING: [&str; 8] =
    ["fork", "vfork", "popen", "posix_spawn", "posix_spawnp", "pthread_create", "thrd_create", "GOMP_parallel"];

/// A sentence for the `attention` of a submission that fails a test. `reached_limit` says whether it was refused a
/// process in such a test, which is seen only where it may have several.
pub(super) fn attention(
    context: &JobContext,
    binary: &Binary,
    reached_limit: bool,
) -> Result<Option<String>, JobError> {
    if context.limits(Variant::Plain).allow_several() {
        let sentence = "It fails a test in which it needs more processes and threads than `[limits] processes` allows.";
        return Ok(reached_limit.then(|| sentence.into()));
    }
    Ok(binary.imported(&STARTING)?.first().map(|function| {
        format!("It fails a test and uses `{function}`, which works only with `[limits] processes` above 1.")
    }))
}
