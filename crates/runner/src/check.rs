//! The `check` job.

use proofmark_analysis::Request;
use proofmark_plan::Subject;
use proofmark_plan::verdict::{Check, CheckStatus};

use crate::{JobError, Prepared, Workbench};

pub(crate) fn run(bench: &Workbench, subject: &Subject) -> Result<Check, JobError> {
    let unknown = |cause| Check {
        status: CheckStatus::Unknown { cause },
        ..Check::default()
    };
    let prepared = Prepared::load(bench.blobs, subject.prepared)?;
    let (tests, pool) = (prepared.tests(bench)?, prepared.pool(bench)?);
    let reply = match bench.brief(subject, &tests, &pool)? {
        Ok(brief) => bench.analyse(
            &Request::Check(brief),
            bench.assignment.settings.budget.check,
        )?,
        Err(cause) => Err(cause),
    };
    let mut check: Check = reply.unwrap_or_else(unknown);
    for finding in std::mem::take(&mut check.findings) {
        if bench.upholds(&finding, [&tests, &pool])? {
            check.findings.push(finding);
        }
    }
    if check.status == CheckStatus::Bugs && check.findings.is_empty() {
        return Ok(unknown(
            "it has faults, but on inputs where the reference fails too".into(),
        ));
    }
    Ok(check)
}
