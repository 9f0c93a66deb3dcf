//! Checks the reference as `check` checks a submission.
//!
//! The preparation has run it on generated inputs under the sanitizers. The interpreter also sees uninitialized
//! values, and the solver reaches inputs that chance does not.

use proofmark_analysis::{Checked, Request};
use proofmark_ir::Unit;
use proofmark_model::Digest;
use proofmark_model::verdict::{FindingKind, Refutation};
use proofmark_plan::Remark;

use crate::suspicion::ReferenceFault;
use crate::{JobError, Prepared, Workbench};

/// A fault counts only where the reference has none, so this trivial program takes the reference's role.
const FAULTLESS: &[u8] = b"# 1 \"faultless.c\"\nint main(void) { return 0; }\n";

pub(crate) fn run(bench: &Workbench, prepared: Digest) -> Result<Option<Remark>, JobError> {
    let prepared = Prepared::load(bench.blobs, prepared)?;
    let (tests, pool) = (prepared.tests(bench)?, prepared.pool(bench)?);
    let Ok(mut brief) = bench.brief(&bench.assignment.reference, &tests, &pool)? else {
        return Ok(None);
    };
    brief.reference = vec![Unit::new(FAULTLESS)];
    let seconds = bench.assignment.settings.budget.check;
    let checked: Checked = (bench.analyse(&Request::Check(brief), seconds)?).unwrap_or_default();
    for finding in checked.check.findings {
        if finding.kind != FindingKind::MemoryLeak && bench.admits(&finding.witness)? {
            let fault = ReferenceFault {
                reason: Refutation::from(&finding).reason,
                cause: finding.message,
                place: Some((finding.file, finding.line)),
                witness: finding.witness,
            };
            return fault.remark(bench).map(Some);
        }
    }
    Ok(None)
}
