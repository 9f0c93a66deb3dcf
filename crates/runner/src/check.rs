//! The `check` job: the analysis first, and then the sanitizers on what it could not run.

use proofmark_analysis::{Checked, Request};
use proofmark_plan::Subject;
use proofmark_plan::verdict::{Check, CheckStatus, Finding};

use crate::sanitize::{self, Enough};
use crate::{JobError, Prepared, Trial, Workbench};

const ENOUGH: Enough = Enough {
    findings: 10,
    timeouts: 2,
};

pub(crate) fn run(bench: &Workbench, subject: &Subject) -> Result<Check, JobError> {
    let prepared = Prepared::load(bench.blobs, subject.prepared)?;
    let (tests, pool) = (prepared.tests(bench)?, prepared.pool(bench)?);
    let Checked {
        mut check,
        mut ended,
    } = analysed(bench, subject, &tests, &pool)?;
    (check.warnings).retain(|warning| subject.files.contains_key(&warning.file));
    for finding in std::mem::take(&mut check.findings) {
        if bench.upholds(&finding, [&tests, &pool])? {
            check.findings.push(finding);
        }
    }
    if check.status == CheckStatus::Bugs && check.findings.is_empty() {
        check.status = CheckStatus::Unknown {
            cause: "it has faults, but on inputs where the reference fails too".into(),
        };
    }

    if matches!(check.status, CheckStatus::Unknown { .. }) {
        ended.clear();
    }
    let remaining = sanitize::remaining(&tests, &pool, &ended);
    let sanitized = sanitize::search(bench, &subject.files, &remaining, ENOUGH)?;
    let place = |finding: &Finding| (finding.file.clone(), finding.line, finding.kind);
    // The sort is stable, so the interpreter's fuller sentence is the one that stays.
    check.findings.extend(sanitized.findings);
    check.findings.sort_by_key(place);
    check.findings.dedup_by_key(|finding| place(finding));
    check.status = match check.status {
        _ if !check.findings.is_empty() => CheckStatus::Bugs,
        CheckStatus::Unknown { cause } if sanitized.exits > 0 => {
            let inputs = match (tests.is_empty(), pool.is_empty()) {
                (_, true) => "the tests",
                (true, _) => "generated inputs",
                _ => "the tests and generated inputs",
            };
            CheckStatus::Clean {
                bound: format!(
                    "no fault in the runs that ended, under the sanitizers only, on {inputs}; \
                     the full analysis stopped: {cause}"
                ),
            }
        }
        status => status,
    };
    Ok(check)
}

fn analysed(
    bench: &Workbench,
    subject: &Subject,
    tests: &[Trial],
    pool: &[Trial],
) -> Result<Checked, JobError> {
    let mut unknown = Checked::default();
    let cause = match bench.brief(&subject.files, tests, pool)? {
        Ok(brief) => {
            let warnings = Request::Warnings(brief.submission.clone());
            let seconds = bench.assignment.settings.budget.check;
            match bench.analyse(&Request::Check(brief), seconds)? {
                Ok(checked) => return Ok(checked),
                Err(cause) => {
                    unknown.check.warnings = bench.analyse(&warnings, 0.0)?.unwrap_or_default();
                    cause
                }
            }
        }
        Err(cause) => cause,
    };
    unknown.check.status = CheckStatus::Unknown { cause };
    Ok(unknown)
}
