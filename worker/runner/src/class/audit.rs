//! Checks the reference as `check` checks a submission.
//!
//! The preparation has run it on generated inputs under the sanitizers. The interpreter also sees uninitialized
//! values, and the solver reaches inputs that chance does not.

use proofmark_ir::Unit;
use proofmark_model::Digest;
use proofmark_model::verdict::{FindingKind, Refutation};
use proofmark_plan::Remark;
use proofmark_search::request::Check;

use crate::suspicion::ReferenceFault;
use crate::{JobContext, JobError, Prepared};

/// A fault counts only where the reference has none, so this trivial program takes the reference's role.
const FAULTLESS: &[u8] = b"# 1 \"faultless.c\"\nint main(void) { return 0; }\n";

pub(crate) fn run(context: &JobContext, prepared: Digest) -> Result<Option<Remark>, JobError> {
    let prepared = Prepared::load(context.blobs, prepared)?;
    let (tests, pool) = (prepared.tests(context)?, prepared.pool(context)?);
    let Ok(mut analysis_input) =
        context.analysis_input(&context.assignment.reference, &tests, &pool)?
    else {
        return Ok(None);
    };
    analysis_input.reference = vec![Unit::new(FAULTLESS)];
    let seconds = context.assignment.settings.budget.check;
    let checked = (context.analyse(Check { analysis_input }, seconds)?).unwrap_or_default();
    for finding in checked.check.findings {
        if finding.kind != FindingKind::MemoryLeak && context.admits(&finding.witness)? {
            let fault = ReferenceFault {
                reason: Refutation::from(&finding).reason,
                cause: finding.message,
                place: Some((finding.file, finding.line)),
                witness: finding.witness,
            };
            return fault.remark(context).map(Some);
        }
    }
    Ok(None)
}
